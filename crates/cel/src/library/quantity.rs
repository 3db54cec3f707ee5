//! Kubernetes quantities, such as `1.5Gi` and `100m`.

use std::cmp::Ordering;

use super::operators::declare_order_methods;
use super::{Library, Offer};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::gostd::time::split_digits;
use crdvet_base::kube::Feature;

/// Nothing is finer than a billionth.
const FINEST: i64 = -9;
/// The digits that are kept: enough for any 64-bit amount in billionths.
const KEPT_DIGITS: usize = 36;

/// `digits` × 10^`exponent`.
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    digits: i128,
    exponent: i64,
    /// Whether the server holds it in 64 bits. No other form counts as an integer, whatever its value.
    is_compact: bool,
    /// The server cannot tell what the result of `add` or `sub` is equal to.
    pub(super) is_sum: bool,
}

pub fn declare(library: &mut Library) {
    library.offer = Offer::Since(Feature::QuantityLibrary);
    library.add("quantity(string) Quantity", Price::Quantity, |args| {
        Quantity::parse(args.text(0)?)
            .map(Value::from)
            .ok_or_else(|| args.is_not("a quantity"))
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
            |args| {
                Ok(Quantity {
                    is_sum: true,
                    ..args.quantity(0)?.plus(operand(args)?)
                }
                .into())
            },
        );
        library.add(
            &format!("Quantity.sub({other}) Quantity"),
            Price::Unit,
            |args| {
                Ok(Quantity {
                    is_sum: true,
                    ..args.quantity(0)?.plus(operand(args)?.negated())
                }
                .into())
            },
        );
    }
}

fn operand(args: &super::Args) -> Result<Quantity, EvalError> {
    let whole = args.extra_int(1).map(|number| Quantity {
        digits: number.into(),
        exponent: 0,
        is_compact: true,
        is_sum: false,
    });
    whole.map_or_else(|| args.quantity(1).copied(), Ok)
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

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        let (written, rest) = split_digits(text.strip_prefix(['-', '+']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (binary, decimal) = powers(suffix).filter(|_| !text.is_empty())?;
        let whole = written.trim_start_matches('0');
        let length = whole.len().max(1) + fraction.len();
        let exponent = decimal - fraction.len() as i64;
        let fits = if binary == 0 {
            length <= 18
        } else {
            fraction.is_empty() && length + binary as usize * 3 / 10 < 15
        };
        let is_compact = fits && exponent >= FINEST;
        if !is_compact && written.is_empty() && fraction.is_empty() {
            return None;
        }
        let all = [whole, fraction].concat();
        let all = all.trim_start_matches('0');
        let kept = &all[..all.len().min(if binary == 0 { KEPT_DIGITS } else { 19 })];
        let digits = kept.parse::<i128>().unwrap_or(0) << binary;
        let mut amount = Self {
            digits,
            exponent: exponent + (all.len() - kept.len()) as i64,
            is_compact,
            is_sum: false,
        };
        if !is_compact {
            amount = amount.in_billionths();
            let most = Self {
                digits: i64::MAX.into(),
                exponent: 0,
                ..amount
            };
            amount = if binary > 0 && amount.compare(&most).is_gt() {
                most
            } else {
                amount
            };
        }
        Some(if text.starts_with('-') {
            amount.negated()
        } else {
            amount
        })
    }

    /// In thousandths, rounded away from zero, as the server stores a resource's amount. It saturates.
    pub fn thousandths(self) -> i128 {
        let unit = power_of_ten(-3 - self.exponent).unwrap_or(i128::MAX);
        match self.exponent < -3 {
            true => self.digits / unit + (self.digits % unit).signum(),
            false => self
                .digits_at(-3)
                .unwrap_or(self.digits.signum() * i128::MAX),
        }
    }

    /// Rounds a positive amount up to the finest unit.
    fn in_billionths(self) -> Self {
        let digits = if self.exponent < FINEST {
            let unit = power_of_ten(FINEST - self.exponent).unwrap_or(i128::MAX);
            Some(self.digits / unit + (self.digits % unit).signum())
        } else {
            self.digits_at(FINEST)
        };
        digits.map_or(self, |digits| Self {
            digits,
            exponent: FINEST,
            ..self
        })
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
        self.digits_at(0)
            .filter(|_| self.is_compact && self.exponent >= 0)?
            .try_into()
            .ok()
    }

    fn plus(self, other: Self) -> Self {
        let is_compact = self.is_compact && other.is_compact;
        if other.digits == 0 || self.digits == 0 {
            return Self {
                is_compact,
                ..if other.digits == 0 { self } else { other }
            };
        }
        let exponent = self.exponent.min(other.exponent);
        let aligned = self.digits_at(exponent).zip(other.digits_at(exponent));
        match aligned.and_then(|(left, right)| Some([left, right, left.checked_add(right)?])) {
            Some(terms @ [.., digits]) => {
                let is_compact =
                    is_compact && terms.iter().all(|&term| i64::try_from(term).is_ok());
                Self {
                    digits,
                    exponent,
                    is_compact,
                    ..self
                }
            }
            // So far apart that the finer one is lost in the other's last digit.
            None => Self {
                is_compact: false,
                ..if self.exponent > other.exponent {
                    self
                } else {
                    other
                }
            },
        }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        self.plus(other.negated()).digits.cmp(&0)
    }
}
