//! The operators, `size`, and the functions that macros expand to.

use std::cmp::Ordering;
use std::sync::Arc;

use super::{Args, Body, Form, Library, Offer, Outcome, Timestamp};
use crate::compare::join_lists;
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;
use crdvet_base::limits::CEL_VALUES;

const NUMBERS: [&str; 3] = ["double", "int", "uint"];

pub fn declare(library: &mut Library) {
    library.add_body(
        "?:(bool, A, A) A",
        Price::Conditional,
        Body::Form(Form::Conditional),
    );
    library.add_body(
        "@unlessFalse(bool) bool",
        Price::Unit,
        Body::Form(Form::UnlessFalse),
    );
    library.add_body(
        "[](list<A>, int) A",
        Price::ListIndex,
        Body::Form(Form::Index { is_optional: false }),
    );
    library.add_body(
        "[](map<A, B>, A) B",
        Price::MapIndex,
        Body::Form(Form::Index { is_optional: false }),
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
    // A value whose type is still open, as an item of `[]` is, gets that of the first overload that fits.
    // So overloads are declared in the server's order.
    for sized in ["bytes", "list<A>", "map<A, B>", "string"] {
        for signature in [format!("size({sized}) int"), format!("{sized}.size() int")] {
            library.add(&signature, Price::Unit, |args| {
                Ok(args.get(0).size().cast_signed().into())
            });
        }
    }
    declare_arithmetic(library);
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
        library.offer = Offer::Standard;
        declare_order(library, left, left, price);
        library.offer = Offer::Since(Feature::MixedNumberComparisons);
        for right in NUMBERS
            .into_iter()
            .filter(|right| *right != left && NUMBERS.contains(&left))
        {
            declare_order(library, left, right, Price::Unit);
        }
    }
    library.offer = Offer::Since(Feature::TwoVariableMacros);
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

fn declare_arithmetic(library: &mut Library) {
    library.add("+(bytes, bytes) bytes", Price::Concatenate, |args| {
        Ok(Value::Bytes(
            [args.bytes(0)?, args.bytes(1)?].concat().into(),
        ))
    });
    let times = [
        "(duration, duration) duration",
        "(timestamp, duration) timestamp",
    ]
    .map(String::from);
    let numbers = NUMBERS.map(|ty| format!("({ty}, {ty}) {ty}"));
    for operands in numbers.iter().chain(&times) {
        library.add(&format!("+{operands}"), Price::Unit, |args| {
            add(args.get(0), args.get(1))
        });
        library.add(&format!("-{operands}"), Price::Unit, subtract);
    }
    library.add("+(duration, timestamp) timestamp", Price::Unit, |args| {
        add(args.get(1), args.get(0))
    });
    library.add("-(timestamp, timestamp) duration", Price::Unit, |args| {
        let nanos = args.timestamp(0)?.nanos - args.timestamp(1)?.nanos;
        i64::try_from(nanos)
            .map(Value::Duration)
            .map_err(|_| out_of_range("a duration"))
    });
    for operands in &numbers {
        library.add(&format!("*{operands}"), Price::Unit, |args| {
            calculate(
                args.get(0),
                args.get(1),
                i128::checked_mul,
                |left, right| left * right,
            )
        });
        library.add(&format!("/{operands}"), Price::Unit, |args| {
            calculate(
                args.get(0),
                args.get(1),
                i128::checked_div,
                |left, right| left / right,
            )
        });
    }
    for operands in &numbers[1..] {
        library.add(&format!("%{operands}"), Price::Unit, |args| {
            // The remainder fails wherever the quotient does.
            calculate(
                args.get(0),
                args.get(1),
                i128::checked_div,
                |left, right| left / right,
            )?;
            calculate(
                args.get(0),
                args.get(1),
                i128::checked_rem,
                |left, right| left % right,
            )
        });
    }
    library.add("-(double) double", Price::Unit, |args| {
        Ok((-args.double(0)?).into())
    });
    library.add("-(int) int", Price::Unit, |args| {
        args.int(0)?
            .checked_neg()
            .map(Value::Int)
            .ok_or_else(|| out_of_range("an int"))
    });
    library.add("+(string, string) string", Price::Concatenate, |args| {
        Ok([args.text(0)?, args.text(1)?].concat().into())
    });
    library.add(
        "+(list<A>, list<A>) list<A>",
        Price::JoinLists,
        |args| match (args.take(0), args.get(1)) {
            // Before the copy is made, which could be twice the limit.
            (left, right) if left.weight().saturating_add(right.weight()) > CEL_VALUES => {
                Err(EvalError::TooCostly)
            }
            (Value::List(left), Value::List(right)) => Ok(Value::List(join_lists(left, right))),
            _ => Err(args.unfit(1)),
        },
    );
}

fn out_of_range(what: &str) -> EvalError {
    EvalError::new(format!("the result is out of range for {what}"))
}

pub fn add(left: &Value, right: &Value) -> Outcome {
    calculate(left, right, i128::checked_add, |left, right| left + right)
}

fn subtract(args: &mut Args) -> Outcome {
    calculate(
        args.get(0),
        args.get(1),
        i128::checked_sub,
        |left, right| left - right,
    )
}

fn calculate(
    left: &Value,
    right: &Value,
    whole: fn(i128, i128) -> Option<i128>,
    real: fn(f64, f64) -> f64,
) -> Outcome {
    let exact = |left: i128, right: i128| {
        whole(left, right).ok_or_else(|| {
            if right == 0 {
                EvalError::new("it divides by zero")
            } else {
                out_of_range("a uint")
            }
        })
    };
    let result = match (left, right) {
        (&Value::Double(left), &Value::Double(right)) => Some(real(left, right).into()),
        (&Value::Int(left), &Value::Int(right)) => exact(left.into(), right.into())?
            .try_into()
            .ok()
            .map(Value::Int),
        (&Value::Uint(left), &Value::Uint(right)) => exact(left.into(), right.into())?
            .try_into()
            .ok()
            .map(Value::Uint),
        (&Value::Duration(left), &Value::Duration(right)) => exact(left.into(), right.into())?
            .try_into()
            .ok()
            .map(Value::Duration),
        (&Value::Timestamp(time), &Value::Duration(nanos)) => Timestamp {
            nanos: exact(time.nanos, nanos.into())?,
            ..time
        }
        .in_range()
        .map(Value::Timestamp),
        _ => {
            return Err(EvalError::new(format!(
                "{left} and {right} cannot be combined"
            )));
        }
    };
    result.ok_or_else(|| out_of_range(&left.outer_type().described()))
}

fn insert<'v>(map: Value, entries: impl IntoIterator<Item = (Value, &'v Value)>) -> Outcome {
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
