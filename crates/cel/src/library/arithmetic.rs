//! `+`, `-`, `*`, `/` and `%`, on numbers, times, texts and lists.

use super::operators::NUMBERS;
use super::{Args, EvalResult, Library, Timestamp};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::{List, Value};
use crdvet_base::limits::CEL_VALUES;

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// The order of an operator's overloads is the server's, because a value whose type is still open
/// takes the first.
pub fn declare(library: &mut Library) {
    library.add("+(bytes, bytes) bytes", Price::Concatenate, |args| {
        Ok(Value::Bytes(
            [args.bytes(0)?, args.bytes(1)?].concat().into(),
        ))
    });
    for ty in NUMBERS {
        declare_sum_and_difference(library, &format!("({ty}, {ty}) {ty}"));
    }
    declare_sum_and_difference(library, "(duration, duration) duration");
    declare_sum_and_difference(library, "(timestamp, duration) timestamp");
    library.add("+(duration, timestamp) timestamp", Price::Unit, |args| {
        add(args.get(1), args.get(0))
    });
    library.add("-(timestamp, timestamp) duration", Price::Unit, |args| {
        let nanos = args.timestamp(0)?.nanos - args.timestamp(1)?.nanos;
        i64::try_from(nanos)
            .map(Value::Duration)
            .map_err(|_| out_of_range("a duration"))
    });
    for ty in NUMBERS {
        library.add(&format!("*({ty}, {ty}) {ty}"), Price::Unit, |args| {
            Operator::Multiply.call(args)
        });
        library.add(&format!("/({ty}, {ty}) {ty}"), Price::Unit, |args| {
            Operator::Divide.call(args)
        });
    }
    for ty in ["int", "uint"] {
        library.add(&format!("%({ty}, {ty}) {ty}"), Price::Unit, |args| {
            // The remainder fails wherever the quotient does.
            Operator::Divide.call(args)?;
            Operator::Remainder.call(args)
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
        concatenate_lists,
    );
}

fn declare_sum_and_difference(library: &mut Library, types: &str) {
    library.add(&format!("+{types}"), Price::Unit, |args| {
        Operator::Add.call(args)
    });
    library.add(&format!("-{types}"), Price::Unit, |args| {
        Operator::Subtract.call(args)
    });
}

fn concatenate_lists(args: &mut Args) -> EvalResult {
    // This is checked before the copy is made, which could be twice the limit.
    if args.get(0).weight().saturating_add(args.get(1).weight()) > CEL_VALUES {
        return Err(EvalError::TooCostly);
    }
    match (args.take(0), args.get(1)) {
        (Value::List(left), Value::List(right)) => Ok(Value::List(List::concatenate(left, right))),
        _ => Err(args.wrong_type(1)),
    }
}

pub fn add(left: &Value, right: &Value) -> EvalResult {
    Operator::Add.apply(left, right)
}

fn out_of_range(what: &str) -> EvalError {
    EvalError::new(format!("the result is out of range for {what}"))
}

impl Operator {
    fn call(self, args: &Args) -> EvalResult {
        self.apply(args.get(0), args.get(1))
    }

    /// Whole numbers are worked out in 128 bits, and fail if the result does not fit their own
    /// type.
    fn apply(self, left: &Value, right: &Value) -> EvalResult {
        let result = match (left, right) {
            (&Value::Double(left), &Value::Double(right)) => {
                Some(Value::Double(self.on_doubles(left, right)))
            }
            (&Value::Int(left), &Value::Int(right)) => {
                let exact = self.on_integers(left.into(), right.into())?;
                i64::try_from(exact).ok().map(Value::Int)
            }
            (&Value::Uint(left), &Value::Uint(right)) => {
                let exact = self.on_integers(left.into(), right.into())?;
                u64::try_from(exact).ok().map(Value::Uint)
            }
            (&Value::Duration(left), &Value::Duration(right)) => {
                let exact = self.on_integers(left.into(), right.into())?;
                i64::try_from(exact).ok().map(Value::Duration)
            }
            (&Value::Timestamp(time), &Value::Duration(duration)) => {
                let nanos = self.on_integers(time.nanos, duration.into())?;
                Timestamp { nanos, ..time }.in_range().map(Value::Timestamp)
            }
            _ => {
                return Err(EvalError::new(format!(
                    "{left} and {right} cannot be combined"
                )));
            }
        };
        result.ok_or_else(|| out_of_range(&left.outer_type().described()))
    }

    fn on_doubles(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left % right,
        }
    }

    fn on_integers(self, left: i128, right: i128) -> Result<i128, EvalError> {
        let result = match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div(right),
            Self::Remainder => left.checked_rem(right),
        };
        match result {
            Some(result) => Ok(result),
            None if right == 0 => Err(EvalError::new("it divides by zero")),
            // Only the product of two uints can overflow 128 bits.
            None => Err(out_of_range("a uint")),
        }
    }
}
