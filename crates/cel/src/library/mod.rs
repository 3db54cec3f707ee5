//! Every function and operator: its signature, who offers it, what it costs and what it does.

mod args;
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

use super::cost::Price;
use super::error::EvalError;
use super::syntax::Call;
use super::types::Type;
use super::value::Value;
use crdvet_base::gostd::regexp::{Pattern, PatternError};
use crdvet_base::kube::Feature;

pub use args::Args;
pub use convert::{build_message, message_type};
pub use formats::NamedFormat;
pub use network::Cidr;
pub use quantity::Quantity;
pub use time::Timestamp;
pub use url::Url;

pub type Outcome = Result<Value, EvalError>;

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
    /// With a method's receiver first.
    pub parameters: Vec<Type>,
    pub result: Type,
    pub offer: Offer,
    pub price: Price,
    pub body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Standard,
    Kubernetes,
    Since(Feature),
    Olm,
}

/// Runs a pattern on a text, and adds to a count of steps.
pub type Search = fn(&Pattern, &str, &Args, &mut usize) -> Result<Value, PatternError>;

#[derive(Clone, Copy, Debug)]
pub enum Body {
    Plain(fn(&mut Args) -> Outcome),
    /// The second argument is a pattern, which the evaluator compiles and keeps.
    Pattern(Search),
    Format(&'static NamedFormat),
    Form(Form),
}

/// A call that the evaluator runs itself.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Conditional,
    /// True, unless its argument is false: a failure does not end a loop.
    UnlessFalse,
    Index {
        is_optional: bool,
    },
    Or {
        unwraps: bool,
    },
}

impl Overload {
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
    offer: Offer,
}

impl Library {
    fn add(&mut self, signature: &str, price: Price, run: fn(&mut Args) -> Outcome) {
        self.add_body(signature, price, Body::Plain(run));
    }

    fn add_body(&mut self, signature: &str, price: Price, body: Body) {
        let overload = signature::parse(signature, self.offer, price, body);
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
        offer: Offer::Standard,
    };
    for declare in [
        operators::declare,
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
    ] {
        library.offer = Offer::Standard;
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

/// The first of a call's overloads that accepts these values.
pub fn choose(call: &Call, args: &Args) -> Result<&'static Overload, EvalError> {
    let accepts = |overload: &&Overload| {
        args.0
            .iter()
            .zip(&overload.parameters)
            .all(|(arg, ty)| arg.fits(ty))
    };
    call.overloads.iter().copied().find(accepts).ok_or_else(|| {
        let types: Vec<String> = args
            .0
            .iter()
            .map(|arg| arg.outer_type().described())
            .collect();
        EvalError::new(format!(
            "`{}` does not accept {}",
            call.name,
            types.join(" and ")
        ))
    })
}
