//! Optional values.

use super::time::NANOS_PER_SECOND;
use super::{Args, Availability, EvalResult, Implementation, Library, SpecialForm};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;

/// Go's zero time, at the start of the year 1.
const ZERO_TIME: i128 = -62_135_596_800 * NANOS_PER_SECOND;

pub fn declare(library: &mut Library) {
    library.availability = Availability::Since(Feature::Optionals);
    library.add("optional.none() optional<A>", Price::Unit, |_| {
        Ok(Value::Optional(None))
    });
    library.add("optional.of(A) optional<A>", Price::Unit, |args| {
        Ok(Value::optional(Some(args.take(0))))
    });
    library.add(
        "optional.ofNonZeroValue(A) optional<A>",
        Price::Unit,
        |args| {
            Ok(Value::optional(
                Some(args.take(0)).filter(|value| !is_zero(value)),
            ))
        },
    );
    library.add("optional<A>.hasValue() bool", Price::Unit, |args| {
        Ok(args.optional(0)?.is_some().into())
    });
    library.add("optional<A>.value() A", Price::Unit, |args| {
        args.optional(0)?
            .cloned()
            .ok_or_else(|| EvalError::new("`value()` is called on an empty optional"))
    });
    library.add_with(
        "optional<A>.or(optional<A>) optional<A>",
        Price::Unit,
        Implementation::Special(SpecialForm::Or),
    );
    library.add_with(
        "optional<A>.orValue(A) A",
        Price::Unit,
        Implementation::Special(SpecialForm::OrValue),
    );
    for signature in [
        "[?](list<A>, int) optional<A>",
        "[?](optional<list<A>>, int) optional<A>",
        "[?](map<A, B>, A) optional<B>",
        "[?](optional<map<A, B>>, A) optional<B>",
        "[](optional<list<A>>, int) optional<A>",
        "[](optional<map<A, B>>, A) optional<B>",
    ] {
        let form = if signature.starts_with("[?]") {
            SpecialForm::OptionalIndex
        } else {
            SpecialForm::Index
        };
        library.add_with(signature, Price::Unit, Implementation::Special(form));
    }

    library.availability = Availability::Since(Feature::OptionalListFunctions);
    library.add("list<A>.first() optional<A>", Price::Unit, |args| {
        Ok(Value::optional(args.items(0)?.first().cloned()))
    });
    library.add("list<A>.last() optional<A>", Price::Unit, |args| {
        Ok(Value::optional(args.items(0)?.last().cloned()))
    });
    library.add(
        "optional.unwrap(list<optional<A>>) list<A>",
        Price::Unit,
        unwrap_all,
    );
    library.add(
        "list<optional<A>>.unwrapOpt() list<A>",
        Price::Unit,
        unwrap_all,
    );
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Duration(0) => true,
        Value::String(_) | Value::Bytes(_) | Value::List(_) | Value::Map(_) => value.size() == 0,
        Value::Timestamp(time) => time.nanos == ZERO_TIME,
        _ => value.as_whole_number() == Some(0),
    }
}

fn unwrap_all(args: &mut Args) -> EvalResult {
    let mut present = Vec::new();
    for item in args.items(0)? {
        let Value::Optional(inner) = item else {
            return Err(EvalError::new(format!("{item} is not an optional")));
        };
        present.extend(inner.as_deref().cloned());
    }
    Ok(Value::list(present))
}
