//! Compiles an expression into a [`Program`], which can then be estimated and evaluated.

use crate::check::{self, Constants, NodeTypes};
use crate::cost::{self, Estimate};
use crate::dialect::Dialect;
use crate::error::{CompileError, Span};
use crate::eval::{self, Evaluation};
use crate::stack::with_stack_for;
use crate::syntax::{self, ExprId, Tree};
use crate::types::{Declaration, Type};
use crate::value::Value;

/// An expression that has been parsed and type-checked.
#[derive(Debug)]
pub struct Program {
    pub(crate) source: Box<str>,
    pub(crate) dialect: Dialect,
    pub(crate) tree: Tree,
    types: NodeTypes,
    constants: Constants,
    /// For each declared variable, where the expression first uses it.
    first_uses: Vec<Option<Span>>,
}

impl Program {
    /// Compiles an expression whose value must have the type `result`.
    ///
    /// Each error that is returned is a separate mistake: none follows from another.
    pub fn compile(
        source: &str,
        dialect: Dialect,
        variables: &[(&str, Type)],
        result: &Type,
    ) -> Result<Self, Vec<CompileError>> {
        Self::compile_any_type(source, dialect, variables)?.giving(result)
    }

    /// Returns the program if its value has the type `result`, and otherwise an error that says so.
    pub fn giving(self, result: &Type) -> Result<Self, Vec<CompileError>> {
        let found = self.result_type();
        if found == result {
            return Ok(self);
        }

        let help = match (found, result) {
            (Type::Optional(_), _) => "unwrap the optional with `.orValue(…)`",
            (Type::Dyn, Type::Bool) => "its type is known only when it runs, so add `== true`",
            (Type::Opaque("Decision"), _) => "end it with `.allowed()`",
            (_, Type::Bool) => "compare it with something",
            _ => "convert it with `string(…)`",
        };
        let message = format!(
            "the expression gives {}, but must give {}",
            found.described(),
            result.described()
        );
        let span = self.tree.span(self.tree.root);
        Err(vec![*CompileError::type_error(span, message).help(help)])
    }

    /// Compiles an expression whose value may have any type.
    pub fn compile_any_type(
        source: &str,
        dialect: Dialect,
        variables: &[(&str, Type)],
    ) -> Result<Self, Vec<CompileError>> {
        let mut tree = syntax::parse(source, dialect).map_err(|error| vec![*error])?;
        with_stack_for(tree.depth, || {
            let checked = check::check(&mut tree, source, dialect, variables)?;
            let constants = check::fold_constants(&tree, dialect).map_err(|error| vec![*error])?;
            Ok(Self {
                source: source.into(),
                dialect,
                tree,
                types: checked.types,
                constants,
                first_uses: checked.first_uses,
            })
        })
    }

    /// Returns the type of the expression's value.
    pub fn result_type(&self) -> &Type {
        self.type_of(self.tree.root)
    }

    pub(crate) fn type_of(&self, id: ExprId) -> &Type {
        self.types.get(id)
    }

    /// Returns the node's value if that is known without running the program.
    pub(crate) fn constant(&self, id: ExprId) -> Option<&Value> {
        self.constants.get(id)
    }

    /// Returns how many variables the caller declared.
    pub(crate) fn variable_count(&self) -> usize {
        self.first_uses.len()
    }

    /// Returns the number of nodes in the syntax tree, with macros expanded.
    pub fn terms(&self) -> usize {
        self.tree.nodes.len()
    }

    /// Returns where a variable is first used, if it is. `variable` is its position among the
    /// declared variables.
    pub fn first_use(&self, variable: usize) -> Option<Span> {
        *self.first_uses.get(variable)?
    }

    /// Returns the server's estimate of the most that one evaluation can cost.
    ///
    /// `root` declares the sizes within every variable, as `self` and `oldSelf` share one schema.
    /// The estimate reads each size through `size_of`, so the caller can record which sizes matter
    /// or try out other ones.
    pub fn estimate(
        &self,
        root: &Declaration,
        size_of: &mut (dyn FnMut(&Declaration) -> u64 + Send),
    ) -> Estimate {
        with_stack_for(self.tree.depth, || cost::estimate(self, root, size_of))
    }

    /// Runs the expression, and stops it once its cost exceeds `limit`.
    ///
    /// `variables` holds the variables' values in the order in which they were declared.
    pub fn evaluate(&self, variables: &[Value], limit: u64) -> Evaluation {
        with_stack_for(self.tree.depth, || eval::evaluate(self, variables, limit))
    }
}

/// Returns the expression's syntax error, if it has one. This is for a caller that cannot declare
/// the variables.
pub fn syntax_error(source: &str, dialect: Dialect) -> Option<CompileError> {
    syntax::parse(source, dialect).err().map(|error| *error)
}

/// Compiles the rule of an `olm.constraint`, which sees the properties of a candidate bundle.
pub fn compile_olm_constraint(rule: &str) -> Result<Program, Vec<CompileError>> {
    let properties = Type::list(Type::map(Type::String, Type::Dyn));
    let variables = [("properties", properties)];
    Program::compile(rule, Dialect::Olm, &variables, &Type::Bool)
}
