//! The estimates of the functions on text whose result has a size that follows from that of the
//! first argument.

use super::calls::CallEstimate;
use super::estimator::Estimator;
use super::size::Size;
use super::{PER_CHARACTER, Price, pattern_cost, scaled, scan};
use crate::syntax::Call;
use crdvet_base::kube::Feature;

/// A character of UTF-8 takes up to this many bytes.
const MAX_BYTES_PER_CHARACTER: u64 = 4;

impl Estimator<'_> {
    /// Returns `None` if the price is not that of such a function.
    pub fn estimate_text_function(&mut self, price: Price, call: &Call) -> Option<CallEstimate> {
        let gives_size = match price {
            Price::ToBytes
            | Price::FromBytes
            | Price::Quote
            | Price::Rewrite
            | Price::Replace
            | Price::Split
            | Price::Join
            | Price::Find => true,
            Price::Url => self.has(Feature::CostLibraryEquality),
            _ => false,
        };
        if !gives_size {
            return None;
        }
        let text = self.size_or_endless(call.arg(0));
        let one_pass = scan(text.max);
        let two_passes = scaled(text.max, 2.0 * PER_CHARACTER);
        // Where the arithmetic below wraps around, the server's does too.
        let (cost, size) = match price {
            Price::ToBytes => (
                one_pass,
                Size {
                    min: text.min,
                    max: text.max.wrapping_mul(MAX_BYTES_PER_CHARACTER),
                },
            ),
            Price::FromBytes => (
                one_pass,
                Size {
                    min: text.min / MAX_BYTES_PER_CHARACTER,
                    max: text.max,
                },
            ),
            Price::Quote => (
                one_pass,
                Size {
                    min: text.min.wrapping_add(2),
                    max: text.max.wrapping_mul(2).wrapping_add(2),
                },
            ),
            Price::Replace => {
                let old = self.size_or_endless(call.arg(1));
                let new = self.size_or_endless(call.arg(2));
                (two_passes, size_after_replace(text, old, new))
            }
            Price::Split => {
                let limit = call.args.get(2).and_then(|&limit| self.int_literal(limit));
                (
                    two_passes,
                    Size::up_to(limit.map_or(text.max, i64::cast_unsigned)),
                )
            }
            Price::Find => (
                pattern_cost(text.max, self.max_size(call.arg(1))),
                Size::up_to(text.max),
            ),
            Price::Join => {
                let size = self.size_after_join(call, text);
                (scan(size.max), size)
            }
            _ => (one_pass, text),
        };
        Some(CallEstimate::sized(cost, size))
    }

    fn size_after_join(&mut self, call: &Call, list: Size) -> Size {
        let mut size = Size::exactly(0);
        let has_item_type = self
            .program
            .type_of(call.arg(0))
            .parameters()
            .next()
            .is_some();
        if has_item_type {
            size = list.times(self.item_size(call.arg(0)));
        }
        if let Some(&separator) = call.args.get(1) {
            let gaps = Size {
                min: list.min.saturating_sub(1),
                max: list.max.saturating_sub(1),
            };
            size = size.plus(self.size_or_endless(separator).times(gaps));
        }
        size
    }
}

/// The result is shortest if the longest `old` becomes the shortest `new`, and longest in the
/// reverse case.
fn size_after_replace(text: Size, old: Size, new: Size) -> Size {
    Size {
        min: length_after_replace(text.min, old.max, new.min, old.max <= new.min),
        max: length_after_replace(text.max, old.min, new.max, new.max <= old.min),
    }
}

/// `keeps_bound` says that no replacement can take the text past its own length, in the direction
/// that is asked for.
fn length_after_replace(text: u64, old: u64, new: u64, keeps_bound: bool) -> u64 {
    if old == 0 {
        // The empty string is found before each character, and at the end.
        return text
            .saturating_add(1)
            .saturating_mul(new)
            .saturating_add(text);
    }
    if keeps_bound {
        return text;
    }
    let matches = (text as f64 / old as f64).ceil() as u64;
    matches.saturating_mul(new)
}
