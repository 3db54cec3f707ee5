//! Go's `time` parsers.

/// Mirrors `time.ParseDuration`, and returns nanoseconds.
pub fn parse_duration(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total: i128 = 0;
    loop {
        let (nanoseconds, after_term) = parse_duration_term(rest)?;
        total = total.checked_add(nanoseconds)?;
        rest = after_term;
        if rest.is_empty() {
            break;
        }
    }
    if text.starts_with('-') {
        total = -total;
    }
    i64::try_from(total).ok()
}

/// Reads one number with its unit, such as `1.5h`. Returns its nanoseconds and the rest of the
/// text.
fn parse_duration_term(text: &str) -> Option<(i128, &str)> {
    let (whole, after_whole) = split_digits(text);
    let (fraction, after_number) = match after_whole.strip_prefix('.') {
        Some(after_dot) => split_digits(after_dot),
        None => ("", after_whole),
    };
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let next_number = after_number.find(|next: char| next == '.' || next.is_ascii_digit());
    let (unit, rest) = after_number.split_at(next_number.unwrap_or(after_number.len()));
    let unit_nanoseconds: i128 = match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };

    let mut nanoseconds = 0;
    if !whole.is_empty() {
        nanoseconds += i128::from(whole.parse::<u64>().ok()?) * unit_nanoseconds;
    }
    // Go ignores the digits that do not fit in an integer, and computes the fraction as a float.
    let fraction = &fraction[..fraction.len().min(18)];
    let numerator = fraction.parse::<u64>().unwrap_or(0) as f64;
    let denominator = 10f64.powi(fraction.len() as i32);
    nanoseconds += (numerator * (unit_nanoseconds as f64 / denominator)) as i128;
    Some((nanoseconds, rest))
}

/// Splits the text after its leading digits.
pub fn split_digits(text: &str) -> (&str, &str) {
    let first_other = text.find(|next: char| !next.is_ascii_digit());
    text.split_at(first_other.unwrap_or(text.len()))
}

/// Reads a number that is written with exactly `width` digits.
pub fn fixed_digits(text: &str, width: usize) -> Option<u16> {
    if text.len() != width || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse().ok()
}

pub fn is_two_digits_up_to(text: &str, maximum: u16) -> bool {
    fixed_digits(text, 2).is_some_and(|number| number <= maximum)
}

/// Whether the text is a day of the calendar, written as `2006-01-02`.
pub fn is_date(text: &str) -> bool {
    parse_date(text).is_some()
}

fn parse_date(text: &str) -> Option<jiff::civil::Date> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    let year = i16::try_from(fixed_digits(year, 4)?).ok()?;
    let month = i8::try_from(fixed_digits(month, 2)?).ok()?;
    let day = i8::try_from(fixed_digits(day, 2)?).ok()?;
    jiff::civil::Date::new(year, month, day).ok()
}

/// Whether `time.Parse` accepts the text as RFC 3339. Go is looser than the RFC: the hour may have
/// one digit, and a comma may start the fraction.
pub fn is_rfc3339(text: &str) -> bool {
    let Some((date, time)) = text.split_once('T') else {
        return false;
    };
    let [hour, minute, rest] = time.splitn(3, ':').collect::<Vec<_>>()[..] else {
        return false;
    };
    let Some((second, mut zone)) = rest.split_at_checked(2) else {
        return false;
    };
    if let Some(after_separator) = zone.strip_prefix(['.', ',']) {
        let (fraction, after_fraction) = split_digits(after_separator);
        if fraction.is_empty() {
            return false;
        }
        zone = after_fraction;
    }
    let is_hour = is_two_digits_up_to(hour, 23) || fixed_digits(hour, 1).is_some();
    is_date(date)
        && is_hour
        && is_two_digits_up_to(minute, 59)
        && is_two_digits_up_to(second, 59)
        && is_time_zone(zone)
}

/// Go lets an offset reach 24 hours and 60 minutes.
fn is_time_zone(text: &str) -> bool {
    let Some(offset) = text.strip_prefix(['+', '-']) else {
        return text == "Z";
    };
    let Some((hours, minutes)) = offset.split_once(':') else {
        return false;
    };
    is_two_digits_up_to(hours, 24) && is_two_digits_up_to(minutes, 60)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
        assert_eq!(parse_duration("1h30m"), Some(5_400_000_000_000));
        assert_eq!(parse_duration("-.5s"), Some(-500_000_000));
        assert_eq!(parse_duration("-9223372036854775808ns"), Some(i64::MIN));
        for bad in ["", "1", "1d", ".s", "1s 2ms", "9223372036854775808ns"] {
            assert_eq!(parse_duration(bad), None, "{bad}");
        }
    }

    #[test]
    fn times() {
        assert!(is_rfc3339("2024-02-29T23:59:59.5+01:00"));
        for bad in [
            "2023-02-29T00:00:00Z",
            "2024-01-01T00:00:00",
            "2024-01-01t00:00:00z",
            "2024-01-01",
        ] {
            assert!(!is_rfc3339(bad), "{bad}");
        }
    }
}
