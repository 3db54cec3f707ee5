//! The estimated cost of a call, and the size of its result.

use super::estimator::Estimator;
use super::paths::Step;
use super::size::{EntrySizes, Size, widen};
use super::{
    ENDLESS, PER_CHARACTER, Price, address_cost, new_list_cost, pattern_cost, scaled, scan,
    sort_factor,
};
use crate::syntax::{Call, ExprId};
use crate::types::Type;
use crdvet_base::kube::Feature;

/// The bytes of an IPv6 address.
const ADDRESS_SIZE: u64 = 16;
const FORMAT_NAME_SIZE: u64 = 64;
/// The states that any named format's pattern is assumed to have.
const FORMAT_PATTERN_STATES: f64 = 32.0;

/// What one overload costs apart from its arguments, and how large its result is.
pub struct CallEstimate {
    pub cost: u64,
    pub size: Option<Size>,
}

impl CallEstimate {
    pub fn sized(cost: u64, size: Size) -> Self {
        Self {
            cost,
            size: Some(size),
        }
    }

    fn new_list(size: Size, cost_per_item: f64) -> Self {
        Self::sized(new_list_cost(size.max, cost_per_item), size)
    }
}

impl Estimator<'_> {
    pub fn cost_of_call(&mut self, id: ExprId, call: &Call) -> u64 {
        let argument_costs = self.costs_of_arguments(call);
        let mut own_cost = 0;
        let mut size = None;
        for overload in &call.overloads {
            let estimate = self.estimate_overload(id, overload.price, call);
            own_cost = own_cost.max(estimate.cost);
            if let Some(result_size) = estimate.size {
                size = Some(widen(size, result_size));
            }
            if matches!(overload.price, Price::ListIndex | Price::MapIndex) {
                size = self.entry_sizes(call.arg(0)).map(|entries| entries.values);
                let path = self.path_below(call.arg(0), Step::Element);
                self.set_path(id, path);
            }
            if self.tracks_sizes && size.is_none() {
                size = self.size(id);
            }
        }
        if size.is_some() {
            self.set_size(id, size);
        }
        if own_cost >= ENDLESS {
            self.blame_call(id, call);
        }
        if call.is_conditional()
            && let [condition, then, otherwise] = argument_costs[..]
        {
            return condition.saturating_add(then.max(otherwise));
        }
        argument_costs
            .into_iter()
            .fold(own_cost, u64::saturating_add)
    }

    /// As on the server, the receiver comes last and each size is taken at once, since a later
    /// argument can change the path of an earlier one.
    fn costs_of_arguments(&mut self, call: &Call) -> Vec<u64> {
        let arguments = call.args.iter().copied().skip(usize::from(call.is_method));
        let mut costs = Vec::with_capacity(call.args.len());
        for arg in arguments.chain(call.receiver()) {
            costs.push(self.cost(arg));
            if self.tracks_sizes {
                self.size(arg);
            }
        }
        costs
    }

    fn estimate_overload(&mut self, id: ExprId, price: Price, call: &Call) -> CallEstimate {
        match price {
            Price::Dyn if self.tracks_sizes => {
                self.copy_sizes(call.arg(0), id);
                CallEstimate {
                    cost: 1,
                    size: None,
                }
            }
            Price::Conditional => {
                let then = call.arg(1);
                let otherwise = call.arg(2);
                self.unite_entry_sizes(id, then, otherwise);
                CallEstimate::sized(
                    0,
                    self.size_or_endless(then)
                        .union(self.size_or_endless(otherwise)),
                )
            }
            Price::Concatenate | Price::JoinLists => {
                let left = call.arg(0);
                let right = call.arg(1);
                self.unite_entry_sizes(id, left, right);
                let size = self.size_or_endless(left).plus(self.size_or_endless(right));
                let cost = if price == Price::JoinLists {
                    1
                } else {
                    scan(size.max)
                };
                CallEstimate::sized(cost, size)
            }
            Price::Slice | Price::Range | Price::Reverse | Price::Flatten | Price::Sort { .. } => {
                self.estimate_new_list(price, call)
            }
            _ => match self.estimate_text_function(price, call) {
                Some(estimate) if self.has(Feature::CostResultSizes) => estimate,
                Some(CallEstimate { cost, .. }) => CallEstimate { cost, size: None },
                None => CallEstimate {
                    cost: self.cost_with_no_size(price, call),
                    size: None,
                },
            },
        }
    }

    fn unite_entry_sizes(&mut self, id: ExprId, left: ExprId, right: ExprId) {
        let united = EntrySizes::union(self.entry_sizes(left), self.entry_sizes(right));
        self.set_entry_sizes(id, united);
    }

    /// Prices the functions for whose result the server works out no size.
    fn cost_with_no_size(&mut self, price: Price, call: &Call) -> u64 {
        let first = call.arg(0);
        let second = call.arg(1);
        if price == Price::Equal
            && let Some(cost) = self.cost_of_library_equality(first, second)
        {
            return cost;
        }
        match price {
            Price::Equal | Price::Compare => scan(self.max_size(first).min(self.max_size(second))),
            Price::InList => scaled(self.max_size(second), 1.0),
            Price::Affix => scan(self.max_size(second)),
            Price::Contains => {
                scan(self.max_size(first)).saturating_mul(scan(self.max_size(second)))
            }
            Price::GlobalMatches if !self.has(Feature::CostGlobalMatches) => 1,
            Price::Matches | Price::GlobalMatches => {
                pattern_cost(self.max_size(first), self.max_size(second))
            }
            Price::Quantity if !self.has(Feature::CostQuantityParsing) => 1,
            Price::Scan | Price::Quantity | Price::Url => scan(self.max_size(first)),
            Price::ScanTwice => scaled(self.max_size(first), 2.0 * PER_CHARACTER),
            Price::Traverse => self.cost_of_traversal(first),
            Price::ContainsAddress {
                is_network,
                is_text,
            } => {
                let text_size = is_text.then(|| self.max_size(second));
                address_cost(ADDRESS_SIZE, is_network, text_size)
            }
            Price::Validate => scaled(scan(self.max_size(second)), FORMAT_PATTERN_STATES),
            Price::Pairs(times) => {
                let pairs = self.max_size(first).saturating_mul(self.max_size(second));
                scaled(pairs, times.into()).saturating_add(1)
            }
            _ => 1,
        }
    }

    fn cost_of_traversal(&mut self, list_or_text: ExprId) -> u64 {
        let size = self.max_size(list_or_text);
        match self.program.type_of(list_or_text).parameters().next() {
            None => scan(size),
            Some(Type::String | Type::Bytes) => {
                size.saturating_mul(scan(self.item_size(list_or_text).max) + 1)
            }
            Some(_) => size,
        }
    }

    /// Newer servers have their own price for `==` on the types of their libraries.
    fn cost_of_library_equality(&mut self, left: ExprId, right: ExprId) -> Option<u64> {
        let ty = self.program.type_of(left);
        if !self.has(Feature::CostLibraryEquality) || ty != self.program.type_of(right) {
            return None;
        }
        match ty {
            Type::Ip | Type::Cidr | Type::Quantity | Type::Semver => Some(1),
            Type::Format => Some(scan(FORMAT_NAME_SIZE)),
            Type::Url => Some(scan(self.evident_size(right).map_or(1, |size| size.max))),
            _ => None,
        }
    }

    fn estimate_new_list(&mut self, price: Price, call: &Call) -> CallEstimate {
        let list = self.size_or_endless(call.arg(0));
        match price {
            Price::Slice => {
                let start = self.count_literal(call.arg(1)).unwrap_or(0);
                let end = self.count_literal(call.arg(2)).unwrap_or(list.max);
                // The server's subtraction wraps around too.
                CallEstimate::new_list(Size::exactly(end.wrapping_sub(start)), 1.0)
            }
            Price::Range => {
                let length = self.count_literal(call.arg(0)).unwrap_or(u64::MAX);
                CallEstimate::new_list(Size::exactly(length), 1.0)
            }
            Price::Flatten => {
                let depth = match call.args.get(1) {
                    Some(&depth) => self.count_literal(depth).unwrap_or(u64::MAX),
                    None => 1,
                };
                CallEstimate::new_list(list, depth as f64)
            }
            Price::Sort { of_text } => {
                // The server takes the number of comparisons for the size of the result.
                let keys = self.size_or_endless(call.arg(call.args.len().saturating_sub(1)));
                CallEstimate::new_list(keys.times(keys), sort_factor(of_text))
            }
            _ => CallEstimate::new_list(list, 1.0),
        }
    }

    /// A negative number counts as zero.
    fn count_literal(&self, id: ExprId) -> Option<u64> {
        Some(u64::try_from(self.int_literal(id)?).unwrap_or(0))
    }
}
