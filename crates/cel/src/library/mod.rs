//! Every function and operator: its signature, who offers it, what it costs and what it does.
//!
//! Each file declares one family in its `declare`, with signatures such as
//! `list<A>.first() optional<A>`. The type checker, the cost estimate and the evaluator all read
//! these declarations.

mod args;
mod arithmetic;
mod authorizer;
mod convert;
mod formats;
pub mod interpolate;
mod lists;
mod network;
mod operators;
mod optional;
mod quantity;
mod semver;
mod signature;
mod strings;
mod time;
mod url;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::cost::Price;
use crate::error::EvalError;
use crate::syntax::Call;
use crate::types::Type;
use crate::value::{EvalResult, Value};
use crdvet_base::gostd::regexp::{Pattern, PatternError};
use crdvet_base::kube::Feature;

pub use args::Args;
pub use convert::{build_message, message_type};
pub use formats::NamedFormat;
pub use network::Cidr;
pub use quantity::Quantity;
pub use time::Timestamp;
pub use url::Url;

/// The types that have an order.
const ORDERED: [&str; 8] = [
    "int",
    "uint",
    "double",
    "bool",
    "duration",
    "timestamp",
    "string",
    "bytes",
];

#[derive(Debug)]
pub struct Overload {
    pub name: String,
    pub is_method: bool,
    /// A method's receiver comes first.
    pub parameters: Vec<Type>,
    pub result: Type,
    pub availability: Availability,
    pub price: Price,
    pub implementation: Implementation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Availability {
    /// It is in CEL's standard library, which every dialect has.
    Standard,
    /// Every server that has CEL offers it.
    Kubernetes,
    Since(Feature),
    Olm,
}

/// Runs a pattern on a text, and adds the work that it took to a count of steps.
pub type PatternFunction = fn(&Pattern, &str, &Args, &mut usize) -> Result<Value, PatternError>;

#[derive(Clone, Copy, Debug)]
pub enum Implementation {
    Plain(fn(&mut Args) -> EvalResult),
    /// The second argument is a pattern, which the evaluator compiles and keeps.
    Pattern(PatternFunction),
    Format(&'static NamedFormat),
    Special(SpecialForm),
}

/// A call that the evaluator runs itself, because it does not simply evaluate all its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecialForm {
    /// `a ? b : c`
    Conditional,
    /// This is true unless its argument is false, so that a failure does not end a loop.
    UnlessFalse,
    /// `a[b]`
    Index,
    /// `a[?b]`
    OptionalIndex,
    Or,
    OrValue,
}

impl Overload {
    fn accepts(&self, args: &Args) -> bool {
        let mut pairs = args.values.iter().zip(&self.parameters);
        self.parameters.len() == args.values.len() && pairs.all(|(arg, ty)| arg.fits(ty))
    }

    /// How a call is written: `string.split(string, int)`.
    pub fn usage(&self) -> String {
        usage(&self.name, self.is_method, &self.parameters)
    }
}

pub fn usage(name: &str, is_method: bool, types: &[Type]) -> String {
    let names: Vec<String> = types.iter().map(Type::to_string).collect();
    match names.split_first() {
        Some((receiver, rest)) if is_method => format!("{receiver}.{name}({})", rest.join(", ")),
        _ => format!("{name}({})", names.join(", ")),
    }
}

struct Library {
    overloads: BTreeMap<String, Vec<Overload>>,
    /// Who offers the overloads that are added next.
    availability: Availability,
}

impl Library {
    fn add(&mut self, signature: &str, price: Price, function: fn(&mut Args) -> EvalResult) {
        self.add_with(signature, price, Implementation::Plain(function));
    }

    fn add_with(&mut self, signature: &str, price: Price, implementation: Implementation) {
        let overload = signature::parse(signature, self.availability, price, implementation);
        debug_assert!(overload.is_some(), "bad signature: {signature}");
        if let Some(overload) = overload {
            self.overloads
                .entry(overload.name.clone())
                .or_default()
                .push(overload);
        }
    }
}

static LIBRARY: LazyLock<Library> = LazyLock::new(|| {
    let mut library = Library {
        overloads: BTreeMap::new(),
        availability: Availability::Standard,
    };
    for declare in [
        operators::declare,
        arithmetic::declare,
        convert::declare,
        time::declare,
        strings::declare,
        lists::declare,
        optional::declare,
        url::declare,
        quantity::declare,
        network::declare,
        formats::declare,
        semver::declare,
        authorizer::declare,
    ] {
        library.availability = Availability::Standard;
        declare(&mut library);
    }
    library
});

pub fn overloads(name: &str) -> &'static [Overload] {
    LIBRARY.overloads.get(name).map_or(&[], Vec::as_slice)
}

/// The names that an expression can call.
pub fn names() -> impl Iterator<Item = &'static str> {
    LIBRARY
        .overloads
        .keys()
        .map(String::as_str)
        .filter(|name| name.starts_with(char::is_alphabetic))
}

/// Returns the first of a call's overloads that accepts these values.
pub fn choose_overload(call: &Call, args: &Args) -> Result<&'static Overload, EvalError> {
    if let Some(&overload) = call
        .overloads
        .iter()
        .find(|overload| overload.accepts(args))
    {
        return Ok(overload);
    }
    // The checker rules out too much if an operand's type was yet to be inferred. That does no harm
    // to operators and `size`, which cel-go dispatches on the values alone.
    let goes_by_values =
        matches!(&*call.name, "size" | "in") || !call.name.starts_with(char::is_alphabetic);
    if goes_by_values
        && let Some(overload) = overloads(&call.name)
            .iter()
            .find(|overload| overload.accepts(args))
    {
        return Ok(overload);
    }
    let types: Vec<String> = args
        .values
        .iter()
        .map(|arg| arg.outer_type().described())
        .collect();
    Err(EvalError::new(format!(
        "`{}` does not accept {}",
        call.name,
        types.join(" and ")
    )))
}
