//! Functions on lists, and on lists taken as sets.

use std::cmp::Ordering;

use super::operators::{add, order_of};
use super::{Args, Library, ORDERED, Offer, Outcome};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;

pub fn declare(library: &mut Library) {
    library.offer = Offer::Kubernetes;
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

    library.offer = Offer::Since(Feature::SetsLibrary);
    library.add(
        "sets.contains(list<A>, list<A>) bool",
        Price::Pairs(1),
        |args| Ok(holds_all(args.items(0)?, args.items(1)?).into()),
    );
    library.add(
        "sets.equivalent(list<A>, list<A>) bool",
        Price::Pairs(2),
        |args| {
            let (left, right) = (args.items(0)?, args.items(1)?);
            Ok((holds_all(left, right) && holds_all(right, left)).into())
        },
    );
    library.add(
        "sets.intersects(list<A>, list<A>) bool",
        Price::Pairs(1),
        |args| {
            let (left, right) = (args.items(0)?, args.items(1)?);
            Ok(left.iter().any(|item| holds(right, item)).into())
        },
    );

    library.offer = Offer::Since(Feature::ListsExtension);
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
        |args| {
            let items = args.items(0)?;
            let firsts = items.iter().enumerate().filter(|(index, item)| {
                items
                    .get(..*index)
                    .is_some_and(|earlier| !holds(earlier, item))
            });
            Ok(Value::list(firsts.map(|(_, item)| item.clone())))
        },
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

fn holds(items: &[Value], wanted: &Value) -> bool {
    items.iter().any(|item| item.equals(wanted))
}

fn holds_all(items: &[Value], wanted: &[Value]) -> bool {
    wanted.iter().all(|wanted| holds(items, wanted))
}

fn sum(args: &Args, zero: Value) -> Outcome {
    args.items(0)?
        .iter()
        .try_fold(zero, |total, item| add(&total, item))
}

fn extreme(args: &Args, better: Ordering) -> Outcome {
    let best = args.items(0)?.iter().reduce(|best, item| {
        if item.compare(best) == Some(better) {
            item
        } else {
            best
        }
    });
    best.ok_or_else(|| EvalError::new("an empty list has no `min` or `max`"))?
        .read()
}

fn slice(args: &mut Args) -> Outcome {
    let (items, start, end) = (args.items(0)?, args.int(1)?, args.int(2)?);
    let range = usize::try_from(start).ok().zip(usize::try_from(end).ok());
    let part = range.and_then(|(start, end)| items.get(start..end));
    let part = part.ok_or_else(|| {
        EvalError::new(format!(
            "a list of {} has no slice from {start} to {end}",
            items.len()
        ))
    })?;
    Ok(Value::list(part.iter().cloned()))
}

fn flatten(args: &mut Args) -> Outcome {
    fn gather(items: &[Value], depth: u64, flat: &mut Vec<Value>) {
        for item in items {
            match item {
                Value::List(inner) if depth > 0 => gather(inner.items(), depth - 1, flat),
                _ => flat.push(item.clone()),
            }
        }
    }
    let depth = u64::try_from(args.extra_int(1).unwrap_or(1)).map_err(|_| args.unfit(1))?;
    let mut flat = Vec::new();
    gather(args.items(0)?, depth, &mut flat);
    Ok(Value::list(flat))
}

fn sort(items: &[Value], keys: &[Value]) -> Outcome {
    // With this, the order below is total.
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
