//! Kubernetes quantities, such as `1.5Gi` and `100m`.

use std::cmp::Ordering;

use super::operators::declare_order_methods;
use super::{Args, Availability, EvalResult, Library};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::gostd::time::split_digits;
use crdvet_base::kube::Feature;

/// Nothing is finer than a billionth.
const FINEST: i64 = -9;
/// The digits that are kept: enough for any 64-bit amount in billionths.
const KEPT_DIGITS: usize = 36;
/// Fewer are kept before a suffix such as `Ei`, which multiplies them by up to 2⁶⁰.
const KEPT_DIGITS_IF_BINARY: usize = 19;

/// `digits` × 10^`exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    digits: i128,
    exponent: i64,
    /// Whether the server holds it in 64 bits. No other form counts as an integer, whatever its
    /// value.
    is_compact: bool,
    /// The server cannot tell what the result of `add` or `sub` is equal to.
    pub(crate) is_sum: bool,
}

pub fn declare(library: &mut Library) {
    library.availability = Availability::Since(Feature::QuantityLibrary);
    library.add("quantity(string) Quantity", Price::Quantity, |args| {
        Quantity::parse(args.text(0)?)
            .map(Value::from)
            .ok_or_else(|| args.conversion_error("a quantity"))
    });
    library.add("isQuantity(string) bool", Price::Quantity, |args| {
        Ok(Quantity::parse(args.text(0)?).is_some().into())
    });
    library.add("sign(Quantity) int", Price::Unit, |args| {
        Ok((args.quantity(0)?.digits.signum() as i64).into())
    });
    library.add("Quantity.isInteger() bool", Price::Unit, |args| {
        Ok(args.quantity(0)?.as_integer().is_some().into())
    });
    library.add("Quantity.asInteger() int", Price::Unit, |args| {
        args.quantity(0)?
            .as_integer()
            .map(Value::Int)
            .ok_or_else(|| EvalError::new("the quantity is not an integer"))
    });
    library.add(
        "Quantity.asApproximateFloat() double",
        Price::Unit,
        |args| {
            let Quantity {
                digits, exponent, ..
            } = *args.quantity(0)?;
            Ok((digits as f64 * format!("1e{exponent}").parse().unwrap_or(f64::NAN)).into())
        },
    );
    declare_order_methods(library, "Quantity");
    for other in ["Quantity", "int"] {
        library.add(
            &format!("Quantity.add({other}) Quantity"),
            Price::Unit,
            |args| sum(args, second_operand(args)?),
        );
        library.add(
            &format!("Quantity.sub({other}) Quantity"),
            Price::Unit,
            |args| sum(args, second_operand(args)?.negated()),
        );
    }
}

fn sum(args: &Args, other: Quantity) -> EvalResult {
    let sum = args.quantity(0)?.plus(other);
    Ok(Quantity {
        is_sum: true,
        ..sum
    }
    .into())
}

fn second_operand(args: &Args) -> Result<Quantity, EvalError> {
    match args.optional_int(1) {
        Some(number) => Ok(Quantity {
            digits: number.into(),
            exponent: 0,
            is_compact: true,
            is_sum: false,
        }),
        None => args.quantity(1).copied(),
    }
}

/// The power of two and the power of ten that a suffix stands for.
fn powers(suffix: &str) -> Option<(u32, i64)> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    if let Some(index) = BINARY.iter().position(|known| *known == suffix) {
        return Some((10 * (index as u32 + 1), 0));
    }
    if let Some(index) = DECIMAL.iter().position(|known| *known == suffix) {
        return Some((0, 3 * index as i64 + FINEST));
    }
    // The server cuts the exponent to 32 bits.
    suffix
        .strip_prefix(['e', 'E'])?
        .parse::<i64>()
        .ok()
        .map(|exponent| (0, (exponent as i32).into()))
}

fn power_of_ten(exponent: i64) -> Option<i128> {
    10_i128.checked_pow(exponent.try_into().ok()?)
}

/// Divides by a power of ten, and rounds away from zero.
fn drop_digits(digits: i128, count: i64) -> i128 {
    let unit = power_of_ten(count).unwrap_or(i128::MAX);
    digits / unit + (digits % unit).signum()
}

impl Quantity {
    /// This follows `ParseQuantity` in k8s.io/apimachinery's `pkg/api/resource`.
    pub fn parse(text: &str) -> Option<Self> {
        if text.is_empty() {
            return None;
        }
        let (written_whole, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (binary_exponent, decimal_exponent) = powers(suffix)?;
        let is_binary = binary_exponent > 0;
        let whole = written_whole.trim_start_matches('0');
        let exponent = decimal_exponent - fraction.len() as i64;

        // This is the server's guess at whether the amount fits in 64 bits.
        let digit_count = whole.len().max(1) + fraction.len();
        let fits = if is_binary {
            fraction.is_empty() && digit_count + binary_exponent as usize * 3 / 10 < 15
        } else {
            digit_count <= 18
        };
        let is_compact = fits && exponent >= FINEST;
        // A suffix with no digits is zero in the compact form, and an error in the other.
        if !is_compact && written_whole.is_empty() && fraction.is_empty() {
            return None;
        }

        let all_digits = [whole, fraction].concat();
        let significant = all_digits.trim_start_matches('0');
        let kept_count = significant.len().min(if is_binary {
            KEPT_DIGITS_IF_BINARY
        } else {
            KEPT_DIGITS
        });
        let mut amount = Self {
            digits: significant[..kept_count].parse::<i128>().unwrap_or(0) << binary_exponent,
            exponent: exponent + (significant.len() - kept_count) as i64,
            is_compact,
            is_sum: false,
        };
        if !is_compact {
            amount = amount.in_billionths();
            let largest = Self {
                digits: i64::MAX.into(),
                exponent: 0,
                ..amount
            };
            if is_binary && amount.compare(&largest).is_gt() {
                amount = largest;
            }
        }
        Some(if text.starts_with('-') {
            amount.negated()
        } else {
            amount
        })
    }

    /// Returns the amount in thousandths, rounded away from zero, as the server stores a
    /// resource's. It saturates.
    pub fn thousandths(self) -> i128 {
        if self.exponent < -3 {
            return drop_digits(self.digits, -3 - self.exponent);
        }
        self.digits_at(-3)
            .unwrap_or(self.digits.signum() * i128::MAX)
    }

    /// Rounds a positive amount up to the finest unit. One that is too large for that stays as it
    /// is.
    fn in_billionths(self) -> Self {
        let digits = if self.exponent < FINEST {
            Some(drop_digits(self.digits, FINEST - self.exponent))
        } else {
            self.digits_at(FINEST)
        };
        match digits {
            Some(digits) => Self {
                digits,
                exponent: FINEST,
                ..self
            },
            None => self,
        }
    }

    /// The digits for an exponent no larger than its own, if they fit.
    fn digits_at(self, exponent: i64) -> Option<i128> {
        if self.digits == 0 {
            Some(0)
        } else {
            self.digits
                .checked_mul(power_of_ten(self.exponent - exponent)?)
        }
    }

    fn negated(self) -> Self {
        Self {
            digits: self.digits.saturating_neg(),
            ..self
        }
    }

    fn as_integer(self) -> Option<i64> {
        if !self.is_compact || self.exponent < 0 {
            return None;
        }
        self.digits_at(0)?.try_into().ok()
    }

    fn plus(self, other: Self) -> Self {
        let is_compact = self.is_compact && other.is_compact;
        if other.digits == 0 {
            return Self { is_compact, ..self };
        }
        if self.digits == 0 {
            return Self {
                is_compact,
                ..other
            };
        }
        let exponent = self.exponent.min(other.exponent);
        if let Some(left) = self.digits_at(exponent)
            && let Some(right) = other.digits_at(exponent)
            && let Some(digits) = left.checked_add(right)
        {
            let fits_64_bits = [left, right, digits]
                .iter()
                .all(|&term| i64::try_from(term).is_ok());
            return Self {
                digits,
                exponent,
                is_compact: is_compact && fits_64_bits,
                ..self
            };
        }
        // The two are so far apart that the finer one is lost in the other's last digit.
        let coarser = if self.exponent > other.exponent {
            self
        } else {
            other
        };
        Self {
            is_compact: false,
            ..coarser
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        self.plus(other.negated()).digits.cmp(&0)
    }
}
