//! The types that rules, the engine and the reports share. They know of no particular rule.

mod at;
mod diagnostic;
mod findings;
mod fix;
mod outcome;
mod rule;
mod skip;
mod summaries;

pub use at::At;
pub(crate) use diagnostic::bulk_bytes;
pub use diagnostic::{
    Diagnostic, Excerpt, ObjectContext, Origin, OriginKind, Place, Related, Severity,
};
pub use findings::{ALWAYS, Check, Doubt, Finding, Findings, Subject, Withheld};
pub use fix::{Edit, Fix, Keyword};
pub use outcome::{Counts, Outcome, Section};
pub(crate) use rule::declare_rules;
pub use rule::{ExampleOf, Families, Rule, Selection};
pub use skip::{Skip, Skipped};
pub use summaries::{
    BuildStatus, BuildSummary, CrdChange, CrdFate, ExpressionCost, SchemaCost, UnitSummary,
};
