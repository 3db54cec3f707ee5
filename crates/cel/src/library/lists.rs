//! Functions on lists, and on lists taken as sets.

use std::cmp::Ordering;

use super::arithmetic::add;
use super::operators::order_of;
use super::{Args, Availability, EvalResult, Library, ORDERED};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;

pub fn declare(library: &mut Library) {
    library.availability = Availability::Kubernetes;
    for ty in ORDERED {
        library.add(
            &format!("list<{ty}>.isSorted() bool"),
            Price::Traverse,
            |args| {
                Ok(args
                    .items(0)?
                    .is_sorted_by(|left, right| left.compare(right) != Some(Ordering::Greater))
                    .into())
            },
        );
        library.add(&format!("list<{ty}>.min() {ty}"), Price::Traverse, |args| {
            extreme(args, Ordering::Less)
        });
        library.add(&format!("list<{ty}>.max() {ty}"), Price::Traverse, |args| {
            extreme(args, Ordering::Greater)
        });
    }
    library.add("list<int>.sum() int", Price::Traverse, |args| {
        sum(args, Value::Int(0))
    });
    library.add("list<uint>.sum() uint", Price::Traverse, |args| {
        sum(args, Value::Uint(0))
    });
    library.add("list<double>.sum() double", Price::Traverse, |args| {
        sum(args, Value::Double(0.0))
    });
    library.add("list<duration>.sum() duration", Price::Traverse, |args| {
        sum(args, Value::Duration(0))
    });
    library.add("list<A>.indexOf(A) int", Price::Traverse, |args| {
        Ok(position(
            args.items(0)?
                .iter()
                .position(|item| item.equals(args.get(1))),
        ))
    });
    library.add("list<A>.lastIndexOf(A) int", Price::Traverse, |args| {
        Ok(position(
            args.items(0)?
                .iter()
                .rposition(|item| item.equals(args.get(1))),
        ))
    });

    library.availability = Availability::Since(Feature::SetsLibrary);
    library.add(
        "sets.contains(list<A>, list<A>) bool",
        Price::Pairs(1),
        |args| Ok(contains_all(args.items(0)?, args.items(1)?).into()),
    );
    library.add(
        "sets.equivalent(list<A>, list<A>) bool",
        Price::Pairs(2),
        |args| {
            let left = args.items(0)?;
            let right = args.items(1)?;
            Ok((contains_all(left, right) && contains_all(right, left)).into())
        },
    );
    library.add(
        "sets.intersects(list<A>, list<A>) bool",
        Price::Pairs(1),
        |args| {
            let left = args.items(0)?;
            let right = args.items(1)?;
            Ok(left.iter().any(|item| contains(right, item)).into())
        },
    );

    library.availability = Availability::Since(Feature::ListsExtension);
    library.add("list<A>.slice(int, int) list<A>", Price::Slice, slice);
    library.add("list<list<A>>.flatten() list<A>", Price::Flatten, flatten);
    library.add("list<dyn>.flatten(int) list<dyn>", Price::Flatten, flatten);
    library.add("lists.range(int) list<int>", Price::Range, |args| {
        Ok(Value::list(0..args.int(0)?))
    });
    library.add("list<A>.reverse() list<A>", Price::Reverse, |args| {
        Ok(Value::list(args.items(0)?.iter().rev().cloned()))
    });
    library.add(
        "list<A>.distinct() list<A>",
        Price::Sort { of_text: false },
        distinct,
    );
    for ty in ORDERED {
        let price = Price::Sort {
            of_text: matches!(ty, "string" | "bytes"),
        };
        library.add(&format!("list<{ty}>.sort() list<{ty}>"), price, |args| {
            sort(args.items(0)?, args.items(0)?)
        });
        library.add(
            &format!("list<A>.@sortByKeys(list<{ty}>) list<A>"),
            price,
            |args| sort(args.items(0)?, args.items(1)?),
        );
    }
}

fn position(index: Option<usize>) -> Value {
    index.map_or(-1, |index| index as i64).into()
}

fn contains(items: &[Value], wanted: &Value) -> bool {
    items.iter().any(|item| item.equals(wanted))
}

fn contains_all(items: &[Value], wanted: &[Value]) -> bool {
    wanted.iter().all(|wanted| contains(items, wanted))
}

fn sum(args: &Args, zero: Value) -> EvalResult {
    args.items(0)?
        .iter()
        .try_fold(zero, |total, item| add(&total, item))
}

/// Returns the first item that no other beats. `better` is `Less` for the minimum, and `Greater`
/// for the maximum.
fn extreme(args: &Args, better: Ordering) -> EvalResult {
    let Some((mut best, others)) = args.items(0)?.split_first() else {
        return Err(EvalError::new("an empty list has no `min` or `max`"));
    };
    for item in others {
        if item.compare(best) == Some(better) {
            best = item;
        }
    }
    best.read()
}

fn distinct(args: &mut Args) -> EvalResult {
    let items = args.items(0)?;
    let mut kept = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let (earlier, _) = items.split_at(index);
        if !contains(earlier, item) {
            kept.push(item.clone());
        }
    }
    Ok(Value::list(kept))
}

fn slice(args: &mut Args) -> EvalResult {
    let items = args.items(0)?;
    let start = args.int(1)?;
    let end = args.int(2)?;
    if let (Ok(start), Ok(end)) = (usize::try_from(start), usize::try_from(end))
        && let Some(part) = items.get(start..end)
    {
        return Ok(Value::list(part.iter().cloned()));
    }
    Err(EvalError::new(format!(
        "a list of {} has no slice from {start} to {end}",
        items.len()
    )))
}

fn flatten(args: &mut Args) -> EvalResult {
    let depth = u64::try_from(args.optional_int(1).unwrap_or(1)).map_err(|_| args.wrong_type(1))?;
    let mut flat = Vec::new();
    flatten_into(&mut flat, args.items(0)?, depth);
    Ok(Value::list(flat))
}

fn flatten_into(flat: &mut Vec<Value>, items: &[Value], depth: u64) {
    for item in items {
        match item {
            Value::List(inner) if depth > 0 => flatten_into(flat, inner.items(), depth - 1),
            _ => flat.push(item.clone()),
        }
    }
}

fn sort(items: &[Value], keys: &[Value]) -> EvalResult {
    // Rust's sort may panic unless the order is total, so the keys must have one type and no NaN.
    for key in keys {
        if let Some(first) = keys.first()
            && key.outer_type() != first.outer_type()
        {
            return Err(EvalError::new(format!(
                "{key} and {first} cannot be sorted together"
            )));
        }
        order_of(key, key)?;
    }
    let mut pairs: Vec<_> = keys.iter().zip(items).collect();
    pairs.sort_by(|left, right| left.0.compare(right.0).unwrap_or(Ordering::Equal));
    Ok(Value::list(pairs.into_iter().map(|(_, item)| item.clone())))
}
