//! Semantic versions, for Kubernetes and for OLM.

use super::convert::to_text;
use super::operators::declare_order_methods;
use super::{Args, Availability, Library};
use crate::cost::Price;
use crate::error::EvalError;
use crate::value::Value;
use crdvet_base::kube::Feature;
use crdvet_base::semver::Version;

pub fn declare(library: &mut Library) {
    library.availability = Availability::Since(Feature::SemverLibrary);
    for extra in ["", ", bool"] {
        library.add(
            &format!("semver(string{extra}) Semver"),
            Price::Scan,
            |args| read(args).map(Value::from),
        );
        library.add(
            &format!("isSemver(string{extra}) bool"),
            Price::Scan,
            |args| Ok(read(args).is_ok().into()),
        );
    }
    library.add("Semver.major() int", Price::Unit, |args| {
        Ok(args.semver(0)?.major.cast_signed().into())
    });
    library.add("Semver.minor() int", Price::Unit, |args| {
        Ok(args.semver(0)?.minor.cast_signed().into())
    });
    library.add("Semver.patch() int", Price::Unit, |args| {
        Ok(args.semver(0)?.patch.cast_signed().into())
    });
    declare_order_methods(library, "Semver");

    library.availability = Availability::Olm;
    library.add("semver_compare(dyn, dyn) int", Price::Unit, |args| {
        let read = |value| {
            Version::parse_tolerant(to_text(value)?.trim()).map_err(|why| not_a_version(value, why))
        };
        Ok((read(args.get(0))?.cmp(&read(args.get(1))?) as i64).into())
    });
}

fn read(args: &Args) -> Result<Version, EvalError> {
    let parse = if args.bool(1) == Ok(true) {
        Version::parse_tolerant
    } else {
        Version::parse
    };
    parse(args.text(0)?).map_err(|why| not_a_version(args.get(0), why))
}

fn not_a_version(value: &Value, why: &str) -> EvalError {
    EvalError::new(format!("{value} is not a semantic version: {why}"))
}
