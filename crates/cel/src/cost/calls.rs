//! The estimated cost of a call, and the size of its result.

use super::estimator::{Contents, Estimator, Size};
use super::paths::Step;
use super::{
    ENDLESS, PER_CHARACTER, Price, address_cost, new_list_cost, pattern_cost, scaled, scan,
    sort_factor,
};
use crate::syntax::{Call, Id};
use crate::types::Type;
use crate::value::Value;
use crdvet_base::kube::Feature;

/// The bytes of an IPv6 address.
const ADDRESS_SIZE: u64 = 16;
const FORMAT_NAME_SIZE: u64 = 64;
/// The states that any named format's pattern is assumed to have.
const FORMAT_PATTERN_STATES: f64 = 32.0;

impl Estimator<'_> {
    pub fn call(&mut self, id: Id, call: &Call) -> u64 {
        // The receiver comes last, and each size is taken at once: paths can change under them.
        let mut costs = Vec::with_capacity(call.args.len());
        let first = usize::from(call.is_method);
        let (receiver, rest) = (call.args.iter().take(first), call.args.iter().skip(first));
        for &arg in rest.chain(receiver) {
            costs.push(self.cost(arg));
            if self.tracks_sizes {
                self.size(arg);
            }
        }
        let (mut own, mut size) = (0, None::<Size>);
        for overload in &call.overloads {
            let (cost, result) = self.price(id, overload.price, call);
            own = own.max(cost);
            size = size
                .zip(result)
                .map(|(size, result)| size.union(result))
                .or(size)
                .or(result);
            if matches!(overload.price, Price::ListIndex | Price::MapIndex) {
                size = self.contents(call.arg(0)).map(|contents| contents.values);
                let path = self.path_below(call.arg(0), Step::Element);
                self.set_path(id, path);
            }
            if self.tracks_sizes && size.is_none() {
                size = self.size(id);
            }
        }
        self.set_size(id, size.or(self.facts(id).size));
        if own >= ENDLESS {
            self.blame_call(id, call);
        }
        match (&*call.name, costs.as_slice()) {
            ("?:", &[condition, then, otherwise]) => condition.saturating_add(then.max(otherwise)),
            _ => costs.into_iter().fold(own, u64::saturating_add),
        }
    }

    fn max(&mut self, id: Id) -> u64 {
        self.size_or_endless(id).max
    }

    fn int_literal(&self, id: Id) -> Option<i64> {
        match self.program.tree.literal(id)? {
            Value::Int(number) => Some(*number),
            _ => None,
        }
    }

    fn count_literal(&self, id: Id) -> Option<u64> {
        self.int_literal(id)
            .map(|count| u64::try_from(count).unwrap_or(0))
    }

    /// The size of a list's items, which is known only for a list that was read from a variable.
    fn item_size(&mut self, list: Id) -> Size {
        let path = self.facts(list).path;
        let items = (!path.is_empty()).then(|| self.paths.copy_and_append(path, Step::Element));
        items
            .and_then(|items| self.declared_size(items))
            .unwrap_or(Size::ENDLESS)
    }

    /// The cost of one overload without its arguments, and the size of its result.
    fn price(&mut self, id: Id, price: Price, call: &Call) -> (u64, Option<Size>) {
        match price {
            Price::Dyn if self.tracks_sizes => {
                self.copy_sizes(call.arg(0), id);
                (1, None)
            }
            Price::Conditional => {
                self.set_contents(
                    id,
                    Contents::union(self.contents(call.arg(1)), self.contents(call.arg(2))),
                );
                (
                    0,
                    Some(
                        self.size_or_endless(call.arg(1))
                            .union(self.size_or_endless(call.arg(2))),
                    ),
                )
            }
            Price::Concatenate | Price::JoinLists => {
                self.set_contents(
                    id,
                    Contents::union(self.contents(call.arg(0)), self.contents(call.arg(1))),
                );
                let size = self
                    .size_or_endless(call.arg(0))
                    .plus(self.size_or_endless(call.arg(1)));
                (
                    if price == Price::JoinLists {
                        1
                    } else {
                        scan(size.max)
                    },
                    Some(size),
                )
            }
            Price::Slice | Price::Range | Price::Reverse | Price::Flatten | Price::Sort { .. } => {
                let (size, factor) = self.new_list(price, call);
                (new_list_cost(size.max, factor), Some(size))
            }
            _ => match self.text_price(price, call) {
                Some((cost, size)) => (cost, self.has(Feature::CostResultSizes).then_some(size)),
                None => (self.sizeless_price(price, call), None),
            },
        }
    }

    fn sizeless_price(&mut self, price: Price, call: &Call) -> u64 {
        match price {
            Price::Equal | Price::Compare => {
                let special = (price == Price::Equal)
                    .then(|| self.library_equality(call.arg(0), call.arg(1)))
                    .flatten();
                special.unwrap_or_else(|| scan(self.max(call.arg(0)).min(self.max(call.arg(1)))))
            }
            Price::InList => scaled(self.max(call.arg(1)), 1.0),
            Price::Affix => scan(self.max(call.arg(1))),
            Price::Contains => {
                scan(self.max(call.arg(0))).saturating_mul(scan(self.max(call.arg(1))))
            }
            Price::GlobalMatches if !self.has(Feature::CostGlobalMatches) => 1,
            Price::Matches | Price::GlobalMatches => {
                pattern_cost(self.max(call.arg(0)), self.max(call.arg(1)))
            }
            Price::Quantity if !self.has(Feature::CostQuantityParsing) => 1,
            Price::Scan | Price::Quantity | Price::Url => scan(self.max(call.arg(0))),
            Price::ScanTwice => scaled(self.max(call.arg(0)), 2.0 * PER_CHARACTER),
            Price::Traverse => match self.program.type_of(call.arg(0)).parameters().next() {
                None => scan(self.max(call.arg(0))),
                Some(Type::String | Type::Bytes) => self
                    .max(call.arg(0))
                    .saturating_mul(scan(self.item_size(call.arg(0)).max) + 1),
                Some(_) => self.max(call.arg(0)),
            },
            Price::ContainsAddress {
                is_network,
                is_text,
            } => address_cost(
                ADDRESS_SIZE,
                is_network,
                is_text.then(|| self.max(call.arg(1))),
            ),
            Price::Validate => scaled(scan(self.max(call.arg(1))), FORMAT_PATTERN_STATES),
            Price::Pairs(times) => scaled(
                self.max(call.arg(0)).saturating_mul(self.max(call.arg(1))),
                times.into(),
            )
            .saturating_add(1),
            _ => 1,
        }
    }

    fn library_equality(&mut self, left: Id, right: Id) -> Option<u64> {
        let ty = self.program.type_of(left);
        match ty {
            _ if ty != self.program.type_of(right) || !self.has(Feature::CostLibraryEquality) => {
                None
            }
            Type::Ip | Type::Cidr | Type::Quantity | Type::Semver => Some(1),
            Type::Format => Some(scan(FORMAT_NAME_SIZE)),
            Type::Url => Some(scan(self.evident_size(right).map_or(1, |size| size.max))),
            _ => None,
        }
    }

    /// The functions on text whose result has a size that follows from the first argument's.
    fn text_price(&mut self, price: Price, call: &Call) -> Option<(u64, Size)> {
        use Price::{Find, FromBytes, Join, Quote, Replace, Rewrite, Split, ToBytes, Url};
        let gives_size = matches!(
            price,
            ToBytes | FromBytes | Quote | Rewrite | Replace | Split | Join | Find
        );
        if !(gives_size || (price == Url && self.has(Feature::CostLibraryEquality))) {
            return None;
        }
        let text = self.size_or_endless(call.arg(0));
        let (once, twice) = (scan(text.max), scaled(text.max, 2.0 * PER_CHARACTER));
        // The server's own products wrap around.
        Some(match price {
            ToBytes => (
                once,
                Size {
                    max: text.max.wrapping_mul(4),
                    ..text
                },
            ),
            FromBytes => (
                once,
                Size {
                    min: text.min / 4,
                    ..text
                },
            ),
            Quote => (
                once,
                Size {
                    min: text.min.wrapping_add(2),
                    max: text.max.wrapping_mul(2).wrapping_add(2),
                },
            ),
            Replace => (twice, self.replaced_size(text, call.arg(1), call.arg(2))),
            Split => {
                let limit = call.args.get(2).and_then(|&limit| self.int_literal(limit));
                (
                    twice,
                    Size::up_to(limit.map_or(text.max, i64::cast_unsigned)),
                )
            }
            Find => (
                pattern_cost(text.max, self.max(call.arg(1))),
                Size::up_to(text.max),
            ),
            Join => {
                let is_typed = self
                    .program
                    .type_of(call.arg(0))
                    .parameters()
                    .next()
                    .is_some();
                let items = if is_typed {
                    text.times(self.item_size(call.arg(0)))
                } else {
                    Size::exactly(0)
                };
                let gaps = Size {
                    min: text.min.saturating_sub(1),
                    max: text.max.saturating_sub(1),
                };
                let size = call.args.get(1).map_or(items, |&glue| {
                    items.plus(self.size_or_endless(glue).times(gaps))
                });
                (scan(size.max), size)
            }
            _ => (once, text),
        })
    }

    fn replaced_size(&mut self, text: Size, old: Id, new: Id) -> Size {
        let (old, new) = (self.size_or_endless(old), self.size_or_endless(new));
        let bound = |text: u64, old: u64, new: u64, keeps_length: bool| match old {
            0 => text
                .saturating_add(1)
                .saturating_mul(new)
                .saturating_add(text),
            _ if keeps_length => text,
            _ => ((text as f64 / old as f64).ceil() as u64).saturating_mul(new),
        };
        Size {
            min: bound(text.min, old.max, new.min, old.max <= new.min),
            max: bound(text.max, old.min, new.max, new.max <= old.min),
        }
    }

    /// The size that the server gives a new list, and the cost of each item.
    fn new_list(&mut self, price: Price, call: &Call) -> (Size, f64) {
        let list = self.size_or_endless(call.arg(0));
        match price {
            Price::Slice => {
                let end = self.count_literal(call.arg(2)).unwrap_or(list.max);
                (
                    Size::exactly(end.wrapping_sub(self.count_literal(call.arg(1)).unwrap_or(0))),
                    1.0,
                )
            }
            Price::Range => (
                Size::exactly(self.count_literal(call.arg(0)).unwrap_or(u64::MAX)),
                1.0,
            ),
            Price::Flatten => (
                list,
                call.args
                    .get(1)
                    .map_or(1, |&depth| self.count_literal(depth).unwrap_or(u64::MAX))
                    as f64,
            ),
            Price::Sort { of_text } => {
                let keys = self.size_or_endless(call.arg(call.args.len().saturating_sub(1)));
                (keys.times(keys), sort_factor(of_text))
            }
            _ => (list, 1.0),
        }
    }
}
