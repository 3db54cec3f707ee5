//! What an expression costs: the server's estimate beforehand, and its count at run time.
//!
//! The estimate mirrors `checker/cost.go` of cel-go, and `pkg/cel/library/cost.go` of
//! k8s.io/apiserver for the functions that Kubernetes adds. Their quirks decide verdicts, so they
//! are kept.

mod actual;
mod calls;
mod comprehension;
mod endless;
mod estimator;
mod paths;
mod size;
mod text;

pub use actual::{after_call, before_call};
pub use endless::Endless;
pub use estimator::estimate;

/// The most that one evaluation of an expression can cost.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub cost: u64,
    /// Why the cost has no bound, if it has none.
    pub endless: Option<Endless>,
}

/// A size or a cost from here on stands for one that the server could not bound.
pub const ENDLESS: u64 = u64::MAX / 100;

// What it costs to create a list, a map and a message, apart from their contents.
pub const LIST_COST: u64 = 10;
pub const MAP_COST: u64 = 30;
pub const MESSAGE_COST: u64 = 40;

/// The cost of passing over one character or byte.
const PER_CHARACTER: f64 = 0.1;
/// The states that one character of a pattern is assumed to add.
const PER_PATTERN_CHARACTER: f64 = 0.25;

/// How the cost of an overload follows from its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Price {
    /// The cost is 1, whatever the arguments are.
    Unit,
    Conditional,
    Dyn,
    ListIndex,
    MapIndex,
    Equal,
    /// A pass over the shorter operand.
    Compare,
    InList,
    Concatenate,
    JoinLists,
    ToBytes,
    FromBytes,
    Quote,
    /// `startsWith` and `endsWith`.
    Affix,
    Contains,
    Matches,
    /// `matches(text, pattern)`, for which older servers have no price.
    GlobalMatches,
    Find,
    /// A pass over the first argument.
    Scan,
    ScanTwice,
    /// A pass over a string that gives one no longer.
    Rewrite,
    Replace,
    Split,
    Join,
    /// A pass over a list's items, or over a string.
    Traverse,
    Url,
    Quantity,
    ContainsAddress {
        is_network: bool,
        is_text: bool,
    },
    Validate,
    /// Each item of one list is compared with each of the other, this many times.
    Pairs(u8),
    Slice,
    Range,
    Reverse,
    Flatten,
    /// Each item of the last argument is compared with each other one.
    Sort {
        of_text: bool,
    },
}

/// Rounds up, in the server's floating-point arithmetic. The cast saturates.
fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

/// The cost of one pass over a text.
fn scan(size: u64) -> u64 {
    scaled(size, PER_CHARACTER)
}

fn pattern_cost(text: u64, pattern: u64) -> u64 {
    scan(text.saturating_add(1)).saturating_mul(scaled(pattern, PER_PATTERN_CHARACTER))
}

/// The cost of `containsIP`, or of `containsCIDR` if `is_network`. `text_size` is given if the
/// argument must be parsed.
fn address_cost(address_size: u64, is_network: bool, text_size: Option<u64>) -> u64 {
    let masking = if is_network {
        scan(address_size) + 1
    } else {
        0
    };
    (scan(address_size * 2) + masking).saturating_add(text_size.map_or(0, scan))
}

fn sort_factor(of_text: bool) -> f64 {
    if of_text { 2.0 + PER_CHARACTER } else { 2.0 }
}

fn new_list_cost(size: u64, cost_per_item: f64) -> u64 {
    scaled(size, cost_per_item).saturating_add(1 + LIST_COST)
}
