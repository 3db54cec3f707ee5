//! The Common Expression Language as Kubernetes has it: parse, check, estimate the cost, evaluate.
//!
//! The caller declares the variables and supplies their values. Nothing here knows of schemas.

mod check;
mod compare;
mod cost;
mod error;
mod escape;
mod eval;
mod library;
mod syntax;
mod term;
#[cfg(test)]
mod tests;
mod types;
mod value;

use std::{panic, thread};

use crdvet_base::kube::{Feature, KubeVersion};
use error::Compiled;
use library::{Offer, Overload};
use syntax::{Id, Tree};

pub use cost::ENDLESS;
pub use error::{CompileError, EvalError, Mistake, Span, one_line};
pub use escape::escape;
pub use eval::Evaluation;
pub use library::{Quantity, Timestamp};
pub use syntax::Access;
pub use term::{Form, Term};
pub use types::{Declaration, Type};
pub use value::{Key, List, ListKind, Map, Value};

/// Whose CEL an expression is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// A rule of a CRD that is sent to a server of this release.
    Kubernetes(KubeVersion),
    /// An `olm.constraint`: the standard library and `semver_compare`.
    Olm,
}

impl Dialect {
    fn is_olm(self) -> bool {
        self == Self::Olm
    }

    fn has(self, feature: Feature) -> bool {
        match self {
            Self::Kubernetes(version) => version.has(feature),
            Self::Olm => matches!(feature, Feature::GlobalMatches | Feature::SurrogateCheck),
        }
    }

    fn offers(self, overload: &Overload) -> bool {
        match overload.offer {
            Offer::Standard => true,
            Offer::Kubernetes => !self.is_olm(),
            Offer::Since(feature) => self.has(feature),
            Offer::Olm => self.is_olm(),
        }
    }

    fn owner(self) -> &'static str {
        if self.is_olm() { "OLM" } else { "Kubernetes" }
    }

    fn require(self, feature: Feature, span: Span, what: &str) -> Compiled<()> {
        match self {
            _ if self.has(feature) => Ok(()),
            Self::Kubernetes(_) => Err(CompileError::too_new(span, what, feature)),
            Self::Olm => Err(CompileError::new(
                Mistake::Type,
                span,
                format!("OLM does not offer {what}"),
            )),
        }
    }
}

/// An expression that compiles.
#[derive(Debug)]
pub struct Program {
    source: Box<str>,
    dialect: Dialect,
    tree: Tree,
    types: Vec<Type>,
    constants: Vec<Option<Value>>,
    first_uses: Vec<Option<Span>>,
}

impl Program {
    /// Compiles an expression that must give a `result`. Each error is a mistake of its own.
    pub fn compile(
        source: &str,
        dialect: Dialect,
        variables: &[(&str, Type)],
        result: &Type,
    ) -> Result<Self, Vec<CompileError>> {
        let program = Self::compile_any(source, dialect, variables)?;
        let (found, span) = (
            program.type_of(program.tree.root),
            program.tree.span(program.tree.root),
        );
        if found == result {
            return Ok(program);
        }
        let help = match (found, result) {
            (Type::Optional(_), _) => "unwrap the optional with `.orValue(…)`",
            (_, Type::Bool) => "compare it with something",
            _ => "convert it with `string(…)`",
        };
        let message = format!(
            "the expression gives {}, but must give {}",
            found.described(),
            result.described()
        );
        Err(vec![
            *CompileError::new(Mistake::Type, span, message).help(help),
        ])
    }

    fn compile_any(
        source: &str,
        dialect: Dialect,
        variables: &[(&str, Type)],
    ) -> Result<Self, Vec<CompileError>> {
        let mut tree = syntax::parse(source, dialect).map_err(|error| vec![*error])?;
        with_stack_for(tree.depth, || {
            let check::Checked { types, first_uses } =
                check::check(&mut tree, source, dialect, variables)?;
            let constants = check::fold_constants(&tree, dialect).map_err(|error| vec![*error])?;
            Ok(Self {
                source: source.into(),
                dialect,
                tree,
                types,
                constants,
                first_uses,
            })
        })
    }

    fn type_of(&self, id: Id) -> &Type {
        check::type_of(&self.types, id)
    }

    fn constant(&self, id: Id) -> Option<&Value> {
        check::constant(&self.constants, id)
    }

    /// The size of its tree, with macros expanded.
    pub fn terms(&self) -> usize {
        self.tree.nodes.len()
    }

    /// Where a variable, by its position among those declared, is first used.
    pub fn first_use(&self, variable: usize) -> Option<Span> {
        *self.first_uses.get(variable)?
    }

    /// The server's estimate of the most that one evaluation costs, where `root` declares each variable.
    ///
    /// `size_of` is asked for each size that the estimate reads, so it can note them or try others.
    pub fn estimate(
        &self,
        root: &Declaration,
        size_of: &mut (dyn FnMut(&Declaration) -> u64 + Send),
    ) -> Estimate {
        with_stack_for(self.tree.depth, || cost::estimate(self, root, size_of))
    }

    /// Runs the expression on the variables' values, in their declared order, until it costs `limit`.
    pub fn evaluate(&self, variables: &[Value], limit: u64) -> Evaluation {
        with_stack_for(self.tree.depth, || eval::evaluate(self, variables, limit))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub cost: u64,
    pub endless: Option<cost::Endless>,
}

/// Why the expression does not parse, for a caller that cannot declare its variables.
pub fn syntax_error(source: &str, dialect: Dialect) -> Option<CompileError> {
    syntax::parse(source, dialect).err().map(|error| *error)
}

/// Compiles the rule of an `olm.constraint`, which sees the properties of a candidate bundle.
pub fn compile_olm_constraint(rule: &str) -> Result<Program, Vec<CompileError>> {
    let properties = Type::list(Type::map(Type::String, Type::Dyn));
    Program::compile(
        rule,
        Dialect::Olm,
        &[("properties", properties)],
        &Type::Bool,
    )
}

/// Runs a recursive pass. The rare expression near the server's depth limit gets a stack of its own.
fn with_stack_for<T: Send>(depth: usize, pass: impl FnOnce() -> T + Send) -> T {
    const SHALLOW: usize = 40;
    const DEEP_STACK_BYTES: usize = 128 << 20;
    if depth <= SHALLOW {
        return pass();
    }
    thread::scope(|scope| {
        let spawned = thread::Builder::new()
            .stack_size(DEEP_STACK_BYTES)
            .spawn_scoped(scope, pass);
        // Failing to get a stack is running out of memory, which nothing else survives either.
        let outcome = spawned
            .map_err(|error| Box::new(error) as _)
            .and_then(|running| running.join());
        outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
    })
}
