//! The one spelling in which the server writes a quantity, as `Quantity.CanonicalizeBytes` has it.

use crate::builtin::decode::scalars::quantity_in_thousandths;
use crdvet_yaml::Node;

const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL_SUFFIXES: [&str; 8] = ["m", "", "k", "M", "G", "T", "P", "E"];

/// Returns `1536Mi` for `1.5Gi`, and `500m` for `0.5`. It keeps the family of the suffix, and uses
/// the largest one that leaves a whole number.
///
/// Returns `None` for an amount that is too large for us to be exact about, and for an odd
/// spelling such as `1.Gi` or `+1`, some of which the server keeps as they are.
pub fn canonical(node: &Node) -> Option<String> {
    let thousandths = quantity_in_thousandths(node)?;
    if thousandths == 0 {
        return Some("0".to_owned());
    }
    if thousandths.unsigned_abs() > 1000 * u128::from(i64::MAX.unsigned_abs()) {
        return None;
    }
    let written = node.text().trim();
    let number = written.trim_end_matches(|last: char| last.is_ascii_alphabetic());
    if number.ends_with('.') || number.starts_with('+') {
        return None;
    }
    let is_whole = thousandths % 1000 == 0;
    if written.ends_with('i') && is_whole && thousandths.abs() >= 1024 * 1000 {
        let (number, power) = divide_out(thousandths / 1000, 1024);
        return Some(format!("{number}{}", BINARY_SUFFIXES.get(power)?));
    }

    let (number, power) = divide_out(thousandths, 1000);
    let has_exponent =
        written.contains(['e', 'E']) && written.ends_with(|last: char| last.is_ascii_digit());
    if has_exponent && power != 1 {
        return Some(format!("{number}e{}", 3 * (power as i64 - 1)));
    }
    Some(format!("{number}{}", DECIMAL_SUFFIXES.get(power)?))
}

/// Divides a number that is not 0 by the base as often as that goes. Returns the rest and how often.
fn divide_out(mut number: i128, base: i128) -> (i128, usize) {
    let mut power = 0;
    while number % base == 0 {
        number /= base;
        power += 1;
    }
    (number, power)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn respells_as_the_server_does() {
        for (written, stored) in [
            ("0.5", "500m"),
            ("1000m", "1"),
            ("1500", "1500"),
            ("2000", "2k"),
            ("1.5Gi", "1536Mi"),
            ("1024Mi", "1Gi"),
            ("0.5Ki", "512"),
            ("0.1Gi", "107374182400m"),
            ("1e3", "1e3"),
            ("15e2", "1500"),
            ("0Gi", "0"),
            ("-2048Ki", "-2Mi"),
        ] {
            assert_eq!(
                canonical(&written.into()).as_deref(),
                Some(stored),
                "{written}"
            );
        }
        for written in ["1e40", "1.Gi", "1.", "+1"] {
            assert_eq!(canonical(&written.into()), None, "{written}");
        }
    }
}
