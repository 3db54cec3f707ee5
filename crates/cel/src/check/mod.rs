//! The type checker, which follows `checker/checker.go` of cel-go. It also resolves each name and
//! call in the tree.

mod advice;
mod call_advice;
mod calls;
mod constants;
mod format_strings;
mod literals;
mod names;
mod unify;

use std::sync::Arc;

use crate::dialect::Dialect;
use crate::error::{CompileError, CompileResult, Span};
use crate::escape::is_reserved;
use crate::syntax::{Access, Comprehension, Expr, ExprId, Select, Tree};
use crate::types::{ObjectType, Type};
use crate::value::Value;
use crdvet_base::kube::Feature;
use crdvet_base::limits::CEL_TYPE_PARTS;
use unify::Unifier;

pub use constants::{Constants, fold_constants};

/// After this many failures the remaining clauses are not checked, because working out the help for
/// each is slow.
const MAX_FAILURES: usize = 8;

pub struct Checked {
    pub types: NodeTypes,
    /// For each of the caller's variables, where its name is first used.
    pub first_uses: Vec<Option<Span>>,
}

/// The type of each node of a tree.
#[derive(Debug)]
pub struct NodeTypes(Vec<Type>);

impl NodeTypes {
    /// A node that was given no type is `dyn`, of which nothing is assumed.
    pub fn get(&self, id: ExprId) -> &Type {
        self.0.get(id).unwrap_or(&Type::Dyn)
    }
}

pub fn check(
    tree: &mut Tree,
    source: &str,
    dialect: Dialect,
    variables: &[(&str, Type)],
) -> Result<Checked, Vec<CompileError>> {
    let mut checker = Checker {
        types: vec![None; tree.nodes.len()],
        tree,
        source,
        dialect,
        unifier: Unifier::default(),
        scope: Vec::new(),
        first_uses: vec![None; variables.len()],
        has_dotted_variable: variables.iter().any(|(name, _)| name.contains('.')),
        uniform_literals: Vec::new(),
        open_format_calls: 0,
        has_seen_loop: false,
        failures: 0,
        errors: Vec::new(),
    };
    for (name, ty) in variables {
        checker.declare(Arc::from(*name), ty.clone());
    }
    if let Err(error) = checker.check(checker.tree.root) {
        checker.record(*error);
    }
    if !checker.errors.is_empty() {
        return Err(checker.errors);
    }

    let types = checker.final_types();
    checker
        .check_uniform_literals(&types)
        .map_err(|error| vec![*error])?;
    if dialect.has(Feature::FormatStringCheck) {
        format_strings::check(checker.tree, &types).map_err(|error| vec![*error])?;
    }
    Ok(Checked {
        types,
        first_uses: checker.first_uses,
    })
}

struct Checker<'a> {
    tree: &'a mut Tree,
    source: &'a str,
    dialect: Dialect,
    /// The type of each node that has been checked.
    types: Vec<Option<Type>>,
    unifier: Unifier,
    /// The variables in scope, by their slots.
    scope: Vec<Variable>,
    first_uses: Vec<Option<Span>>,
    has_dotted_variable: bool,
    /// The list and map literals whose items must have one type.
    uniform_literals: Vec<ExprId>,
    /// How many calls of `format` are around the present node. Literals in them may mix types.
    open_format_calls: usize,
    /// From its first loop on, the server forgets that it may not compare numbers of two types.
    has_seen_loop: bool,
    /// How many clauses have failed, including those whose message repeats an earlier one.
    failures: usize,
    errors: Vec<CompileError>,
}

struct Variable {
    name: Arc<str>,
    ty: Type,
}

impl Checker<'_> {
    fn declare(&mut self, name: Arc<str>, ty: Type) {
        self.scope.push(Variable { name, ty });
    }

    fn record(&mut self, error: CompileError) {
        self.failures += 1;
        if self
            .errors
            .iter()
            .all(|earlier| earlier.message != error.message)
        {
            self.errors.push(error);
        }
    }

    fn final_types(&self) -> NodeTypes {
        let types = self
            .types
            .iter()
            .map(|ty| self.unifier.finish(ty.as_ref().unwrap_or(&Type::Dyn)));
        NodeTypes(types.collect())
    }

    fn excerpt(&self, id: ExprId) -> String {
        self.tree.span(id).excerpt(self.source)
    }

    fn check(&mut self, id: ExprId) -> CompileResult<Type> {
        // Macros use some nodes twice.
        if let Some(Some(ty)) = self.types.get(id) {
            return Ok(ty.clone());
        }
        // The expression is taken out of the tree for a moment, so that it can be changed while its
        // operands are.
        let Some(mut expr) = self.tree.replace(id, Expr::Literal(Value::Null)) else {
            return Ok(Type::Dyn);
        };
        let result = self.check_expr(id, &mut expr);
        self.tree.replace(id, expr);
        let ty = result?;
        if let Some(known) = self.types.get_mut(id) {
            *known = Some(ty.clone());
        }
        Ok(ty)
    }

    fn check_expr(&mut self, id: ExprId, expr: &mut Expr) -> CompileResult<Type> {
        if let Some(resolved) = self.resolve_name(id, expr)? {
            *expr = resolved.expr;
            return Ok(resolved.ty);
        }
        match expr {
            Expr::Literal(value) => Ok(value.outer_type()),
            Expr::Name(_) | Expr::Variable(_) | Expr::TypeName(_) => Ok(Type::Dyn),
            Expr::Select(select) => self.check_select(select),
            Expr::Call(call) => self.check_call(id, call),
            Expr::Logic { operands, .. } => {
                for &operand in operands.iter() {
                    self.check_clause(operand);
                }
                Ok(Type::Bool)
            }
            Expr::List(items) => self.check_list(id, items),
            Expr::Map(entries) => {
                let ty = self.check_map(id, entries)?;
                self.limit_size(id, ty)
            }
            Expr::Message(message) => self.check_message(id, message),
            Expr::Comprehension(comprehension) => {
                let ty = self.check_comprehension(comprehension)?;
                self.limit_size(id, ty)
            }
        }
    }

    /// Checks an operand of `&&` or `||`, and goes on after a failure. Only these recover, because
    /// their type is known whatever is wrong inside, so no error follows from another.
    fn check_clause(&mut self, id: ExprId) {
        if self.failures >= MAX_FAILURES {
            return;
        }
        let scope_length = self.scope.len();
        let open_format_calls = self.open_format_calls;
        if let Err(error) = self.check_condition(id) {
            self.scope.truncate(scope_length);
            self.open_format_calls = open_format_calls;
            self.record(*error);
        }
    }

    /// A chain of macros can double a type at each link.
    fn limit_size(&self, id: ExprId, ty: Type) -> CompileResult<Type> {
        if count_parts(&self.unifier.resolve(&ty)) > CEL_TYPE_PARTS {
            let message =
                format!("the type of this value has more than the limit of {CEL_TYPE_PARTS} parts");
            return Err(CompileError::type_error(self.tree.span(id), message));
        }
        Ok(ty)
    }

    fn check_condition(&mut self, id: ExprId) -> CompileResult<()> {
        let ty = self.check(id)?;
        if !self.unifier.unify(&ty, &Type::Bool) {
            return Err(self.not_a_condition(id, &ty));
        }
        Ok(())
    }

    fn check_select(&mut self, select: &Select) -> CompileResult<Type> {
        let operand = self.check(select.operand)?;
        let operand = self.unifier.resolve(&operand);
        let (container, is_optional) = match &operand {
            Type::Optional(inner) => (&**inner, true),
            other => (other, select.access == Access::Optional),
        };
        let field = match container {
            Type::Map(_, values) => Type::clone(values),
            Type::Object(object) => self.field_type(object, select)?,
            Type::Dyn | Type::Variable(_) => {
                self.unifier.unify(&Type::Dyn, container);
                Type::Dyn
            }
            _ => return Err(self.has_no_fields(select, container)),
        };
        if select.access == Access::Test {
            Ok(Type::Bool)
        } else if is_optional {
            Ok(Type::optional(field))
        } else {
            Ok(field)
        }
    }

    fn field_type(&self, object: &ObjectType, select: &Select) -> CompileResult<Type> {
        let name = &*select.field;
        if let Some(field) = object.field(name) {
            return Ok(field.ty.clone());
        }
        // A field that is named like a keyword is declared in its escaped form. Newer servers
        // accept both.
        let escaped = format!("__{name}__");
        let field = match object.field(&escaped) {
            Some(field) if is_reserved(name) => field,
            _ => return Err(self.unknown_field(object, select)),
        };
        let what = format!("the keyword `{name}` as a field's name");
        if let Err(error) = self
            .dialect
            .require(Feature::KeywordFields, select.field_span, &what)
        {
            return Err(error.help(format!("write `{escaped}`, which every version accepts")));
        }
        Ok(field.ty.clone())
    }

    fn check_comprehension(&mut self, comprehension: &Comprehension) -> CompileResult<Type> {
        let range = self.check(comprehension.range)?;
        let initial = self.check(comprehension.initial)?;
        let range = self.unifier.resolve(&range);
        let variable_types = match &range {
            Type::List(items) if comprehension.variables.len() == 1 => vec![Type::clone(items)],
            Type::List(items) => vec![Type::Int, Type::clone(items)],
            Type::Map(keys, values) => vec![Type::clone(keys), Type::clone(values)],
            Type::Dyn | Type::Variable(_) => {
                self.unifier.unify(&Type::Dyn, &range);
                vec![Type::Dyn, Type::Dyn]
            }
            _ => return Err(self.not_a_range(comprehension.range, &range)),
        };
        self.has_seen_loop = true;

        let outer_scope = self.scope.len();
        self.declare(comprehension.accumulator.clone(), initial.clone());
        for (name, ty) in comprehension.variables.iter().zip(variable_types) {
            self.declare(name.clone(), ty);
        }
        self.check_condition(comprehension.condition)?;
        let step = self.check(comprehension.step)?;
        self.unifier.unify(&initial, &step);

        // The result sees the accumulator, and not the loop's variables.
        self.scope.truncate(outer_scope + 1);
        let result = self.check(comprehension.result)?;
        self.scope.truncate(outer_scope);
        Ok(self.unifier.resolve(&result))
    }
}

fn count_parts(ty: &Type) -> usize {
    1 + ty.parameters().map(count_parts).sum::<usize>()
}
