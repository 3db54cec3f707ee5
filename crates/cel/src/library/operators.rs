//! The operators that are not arithmetic, `size`, and the functions that macros expand to.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Args, Availability, EvalResult, Implementation, Library, SpecialForm};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;

pub const NUMBERS: [&str; 3] = ["double", "int", "uint"];

pub fn declare(library: &mut Library) {
    library.add_with(
        "?:(bool, A, A) A",
        Price::Conditional,
        Implementation::Special(SpecialForm::Conditional),
    );
    library.add_with(
        "@unlessFalse(bool) bool",
        Price::Unit,
        Implementation::Special(SpecialForm::UnlessFalse),
    );
    library.add_with(
        "[](list<A>, int) A",
        Price::ListIndex,
        Implementation::Special(SpecialForm::Index),
    );
    library.add_with(
        "[](map<A, B>, A) B",
        Price::MapIndex,
        Implementation::Special(SpecialForm::Index),
    );
    library.add("!(bool) bool", Price::Unit, |args| {
        Ok((!args.bool(0)?).into())
    });
    library.add("==(A, A) bool", Price::Equal, |args| match args.get(1) {
        Value::Quantity(quantity) if quantity.is_sum => Err(EvalError::new(
            "on the right of `==`, the result of `add` or `sub` fails: use `compareTo`",
        )),
        _ => Ok(args.get(0).equals(args.get(1)).into()),
    });
    library.add("!=(A, A) bool", Price::Compare, |args| {
        Ok((!args.get(0).equals(args.get(1))).into())
    });
    library.add("in(A, list<A>) bool", Price::InList, |args| {
        Ok(args
            .items(1)?
            .iter()
            .any(|item| item.equals(args.get(0)))
            .into())
    });
    library.add("in(A, map<A, B>) bool", Price::Unit, |args| {
        Ok(args.map(1)?.get(args.get(0)).is_some().into())
    });
    // A value whose type is still open, as an item of `[]` is, gets that of the first overload that
    // fits. So overloads are declared in the server's order.
    for sized in ["bytes", "list<A>", "map<A, B>", "string"] {
        for signature in [format!("size({sized}) int"), format!("{sized}.size() int")] {
            library.add(&signature, Price::Unit, |args| {
                Ok(args.get(0).size().cast_signed().into())
            });
        }
    }
    for left in [
        "bool",
        "int",
        "uint",
        "double",
        "string",
        "bytes",
        "timestamp",
        "duration",
    ] {
        let price = if matches!(left, "string" | "bytes") {
            Price::Compare
        } else {
            Price::Unit
        };
        library.availability = Availability::Standard;
        declare_order(library, left, left, price);
        library.availability = Availability::Since(Feature::MixedNumberComparisons);
        for right in NUMBERS {
            if NUMBERS.contains(&left) && right != left {
                declare_order(library, left, right, Price::Unit);
            }
        }
    }
    library.availability = Availability::Since(Feature::TwoVariableMacros);
    library.add("@insert(map<A, B>, A, B) map<A, B>", Price::Unit, |args| {
        insert(args.take(0), [(args.get(1).clone(), args.get(2))])
    });
    library.add(
        "@insert(map<A, B>, map<A, B>) map<A, B>",
        Price::Unit,
        |args| insert(args.take(0), args.map(1)?.iter()),
    );
}

fn declare_order(library: &mut Library, left: &str, right: &str, price: Price) {
    library.add(&format!("<({left}, {right}) bool"), price, |args| {
        Ok(order(args)?.is_lt().into())
    });
    library.add(&format!("<=({left}, {right}) bool"), price, |args| {
        Ok(order(args)?.is_le().into())
    });
    library.add(&format!(">({left}, {right}) bool"), price, |args| {
        Ok(order(args)?.is_gt().into())
    });
    library.add(&format!(">=({left}, {right}) bool"), price, |args| {
        Ok(order(args)?.is_ge().into())
    });
}

/// The order of the first two arguments.
pub fn order(args: &Args) -> Result<Ordering, EvalError> {
    order_of(args.get(0), args.get(1))
}

pub fn order_of(left: &Value, right: &Value) -> Result<Ordering, EvalError> {
    left.compare(right)
        .ok_or_else(|| EvalError::new(format!("{left} and {right} have no order")))
}

/// The methods by which a library's own type is compared.
pub fn declare_order_methods(library: &mut Library, ty: &str) {
    library.add(
        &format!("{ty}.isLessThan({ty}) bool"),
        Price::Unit,
        |args| Ok(order(args)?.is_lt().into()),
    );
    library.add(
        &format!("{ty}.isGreaterThan({ty}) bool"),
        Price::Unit,
        |args| Ok(order(args)?.is_gt().into()),
    );
    library.add(&format!("{ty}.compareTo({ty}) int"), Price::Unit, |args| {
        Ok((order(args)? as i64).into())
    });
}

fn insert<'v>(map: Value, entries: impl IntoIterator<Item = (Value, &'v Value)>) -> EvalResult {
    let Value::Map(mut map) = map else {
        return Err(EvalError::new(format!("{map} is not a map")));
    };
    for (key, value) in entries {
        if !Arc::make_mut(&mut map).insert(&key, value.read()?)? {
            return Err(EvalError::new(format!("the key {key} is made twice")));
        }
    }
    Ok(Value::Map(map))
}
