//! What an expression costs: the server's estimate beforehand, and its count at run time.

mod actual;
mod calls;
mod endless;
mod estimator;
mod paths;

pub use actual::{of_arguments, of_result};
pub use endless::Endless;
pub use estimator::estimate;

/// A size or a cost from here on stands for one that the server could not bound.
pub const ENDLESS: u64 = u64::MAX / 100;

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
    /// Each item of one list against each of the other, so many times.
    Pairs(u8),
    Slice,
    Range,
    Reverse,
    Flatten,
    /// Each item of the last argument against each other.
    Sort {
        of_text: bool,
    },
}

/// Rounds up, in the server's floating-point arithmetic. The cast saturates.
fn scaled(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

fn scan(size: u64) -> u64 {
    scaled(size, PER_CHARACTER)
}

fn pattern_cost(text: u64, pattern: u64) -> u64 {
    scan(text.saturating_add(1)).saturating_mul(scaled(pattern, PER_PATTERN_CHARACTER))
}

fn address_cost(network: u64, is_network: bool, text: Option<u64>) -> u64 {
    let masking = if is_network { scan(network) + 1 } else { 0 };
    (scan(network * 2) + masking).saturating_add(text.map_or(0, scan))
}

fn sort_factor(of_text: bool) -> f64 {
    if of_text { 2.0 + PER_CHARACTER } else { 2.0 }
}

fn new_list_cost(size: u64, factor: f64) -> u64 {
    scaled(size, factor).saturating_add(1 + LIST_COST)
}
