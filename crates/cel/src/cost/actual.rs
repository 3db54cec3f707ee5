//! The cost of a call at run time. Most of it is charged first, so that an expensive call never
//! runs.

use super::{
    PER_CHARACTER, Price, address_cost, new_list_cost, pattern_cost, scaled, scan, sort_factor,
};
use crate::value::Value;

pub fn before_call(price: Price, args: &[Value]) -> u64 {
    let size = |index: usize| args.get(index).map_or(0, Value::size);
    match (price, args) {
        (Price::Equal, [Value::Ip(_) | Value::Cidr(_), _]) => 1,
        (Price::Equal | Price::Compare, _) => scan(size(0).min(size(1))),
        (Price::InList, _) => size(1),
        (Price::Concatenate, _) => scan(size(0) + size(1)),
        (
            Price::ToBytes
            | Price::FromBytes
            | Price::Quote
            | Price::Affix
            | Price::Scan
            | Price::Rewrite
            | Price::Url
            | Price::Quantity,
            _,
        ) => scan(size(0)),
        (Price::ScanTwice | Price::Replace | Price::Split, _) => scan(2 * size(0)),
        (Price::Contains, _) => scan(size(0)).saturating_mul(scan(size(1))),
        (Price::Matches | Price::Find, _) => pattern_cost(size(0), size(1)),
        (Price::Validate, [Value::Format(format), _]) => pattern_cost(size(1), format.pattern_size),
        (Price::Traverse, [first, ..]) => traversal(first),
        (
            Price::ContainsAddress {
                is_network,
                is_text,
            },
            _,
        ) => address_cost(size(0), is_network, is_text.then(|| size(1))),
        (Price::Pairs(times), _) => 1 + size(0) * size(1) * u64::from(times),
        (Price::Range, [Value::Int(count)]) => {
            new_list_cost(u64::try_from(*count).unwrap_or(0), 1.0)
        }
        (Price::Flatten, [_, Value::Int(depth)]) => new_list_cost(size(0), *depth as f64),
        (Price::Flatten | Price::Reverse, _) => new_list_cost(size(0), 1.0),
        (Price::Sort { .. }, [.., Value::List(keys)]) => {
            let of_text = matches!(
                keys.items().first(),
                Some(Value::String(_) | Value::Bytes(_))
            );
            new_list_cost(size(args.len() - 1).pow(2), sort_factor(of_text))
        }
        (Price::Join | Price::Slice, _) => 0,
        _ => 1,
    }
}

/// The cost of the few calls that are priced by their result.
pub fn after_call(price: Price, result: &Value) -> u64 {
    match price {
        Price::Join => scaled(2 * result.size(), PER_CHARACTER),
        Price::Slice => new_list_cost(result.size(), 1.0),
        _ => 0,
    }
}

/// The cost of a pass over a value and all that it holds.
fn traversal(value: &Value) -> u64 {
    match value {
        Value::String(text) => text.len() as u64 / 10,
        Value::Bytes(bytes) => bytes.len() as u64 / 10,
        Value::List(list) => list.items().iter().map(traversal).sum(),
        Value::Map(map) => map
            .iter()
            .map(|(key, value)| traversal(&key) + traversal(value))
            .sum(),
        _ => 1,
    }
}
