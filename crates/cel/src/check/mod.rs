//! The type checker. It also resolves each name and call in the tree.

mod advice;
mod calls;
mod constants;
mod literals;
mod unify;

use std::sync::Arc;

use super::Dialect;
use super::error::{CompileError, Compiled, Mistake, Span};
use super::escape::is_reserved;
use super::syntax::{Access, Expr, Id, Loop, Select, Tree};
use super::types::{Object, Type};
use super::value::Value;
use crdvet_base::kube::Feature;
use crdvet_base::limits::CEL_TYPE_PARTS;
use unify::Unifier;

pub use constants::{constant, fold_constants};

/// The clauses after this many failures go unchecked, since advice is dear.
const SHOWN_FAILURES: usize = 8;

pub struct Checked {
    /// The type of each node.
    pub types: Vec<Type>,
    /// For each of the caller's variables, where its name is first used.
    pub first_uses: Vec<Option<Span>>,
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
        scope: variables
            .iter()
            .map(|(name, ty)| (Arc::from(*name), ty.clone()))
            .collect(),
        first_uses: vec![None; variables.len()],
        uniform_literals: Vec::new(),
        open_formats: 0,
        has_seen_loop: false,
        failures: 0,
        errors: Vec::new(),
    };
    checker.recovering(|checker| checker.check(checker.tree.root).map(drop));
    let finish = |ty: &Option<Type>| {
        ty.as_ref()
            .map_or(Type::Dyn, |ty| checker.unifier.finish(ty))
    };
    let types: Vec<Type> = checker.types.iter().map(finish).collect();
    if checker.errors.is_empty() {
        checker.recovering(|checker| checker.check_literals(&types));
    }
    if checker.errors.is_empty() {
        Ok(Checked {
            types,
            first_uses: checker.first_uses,
        })
    } else {
        Err(checker.errors)
    }
}

/// A node that was given no type is `dyn`, of which nothing is assumed.
pub fn type_of(types: &[Type], id: Id) -> &Type {
    types.get(id).unwrap_or(&Type::Dyn)
}

struct Checker<'a> {
    tree: &'a mut Tree,
    source: &'a str,
    dialect: Dialect,
    types: Vec<Option<Type>>,
    unifier: Unifier,
    scope: Vec<(Arc<str>, Type)>,
    first_uses: Vec<Option<Span>>,
    /// The list and map literals whose items must have one type.
    uniform_literals: Vec<Id>,
    /// Calls of `format` around the present node. Literals in them may mix types.
    open_formats: usize,
    /// From its first loop on, the server forgets that it may not compare numbers of two types.
    has_seen_loop: bool,
    failures: usize,
    errors: Vec<CompileError>,
}

fn type_error(span: Span, message: impl Into<String>) -> Box<CompileError> {
    CompileError::new(Mistake::Type, span, message)
}

impl Checker<'_> {
    /// Notes a failure and goes on. Only whole clauses recover, so that no error follows from another.
    fn recovering(&mut self, check: impl FnOnce(&mut Self) -> Compiled<()>) {
        if self.failures == SHOWN_FAILURES {
            return;
        }
        let outer = (self.scope.len(), self.open_formats);
        let Err(error) = check(self) else { return };
        self.failures = SHOWN_FAILURES.min(self.failures + 1);
        self.scope.truncate(outer.0);
        self.open_formats = outer.1;
        if self
            .errors
            .iter()
            .all(|earlier| earlier.message != error.message)
        {
            self.errors.push(*error);
        }
    }

    fn excerpt(&self, id: Id) -> String {
        self.tree.span(id).excerpt(self.source)
    }

    fn check(&mut self, id: Id) -> Compiled<Type> {
        // Macros use some nodes twice.
        if let Some(Some(ty)) = self.types.get(id) {
            return Ok(ty.clone());
        }
        let Some(mut expr) = self.tree.replace(id, Expr::Literal(Value::Null)) else {
            return Ok(Type::Dyn);
        };
        let ty = self.check_expr(id, &mut expr);
        self.tree.replace(id, expr);
        if let Some(known) = self.types.get_mut(id) {
            *known = ty.as_ref().ok().cloned();
        }
        ty
    }

    fn check_expr(&mut self, id: Id, expr: &mut Expr) -> Compiled<Type> {
        if let Some((resolved, ty)) = self.resolve_name(id, expr)? {
            *expr = resolved;
            return Ok(ty);
        }
        match expr {
            Expr::Literal(value) => Ok(value.outer_type()),
            Expr::Name(_) | Expr::Variable(_) | Expr::TypeName(_) => Ok(Type::Dyn),
            Expr::Select(select) => self.check_select(select),
            Expr::Call(call) => self.check_call(id, call),
            Expr::Logic { terms, .. } => {
                for &term in terms.iter() {
                    self.recovering(|checker| checker.check_condition(term));
                }
                Ok(Type::Bool)
            }
            Expr::List(items) => self.check_list(id, items),
            Expr::Map(entries) => self
                .check_map(id, entries)
                .and_then(|ty| self.limited(id, ty)),
            Expr::Message(message) => self.check_message(id, message),
            Expr::Loop(fold) => self.check_loop(fold).and_then(|ty| self.limited(id, ty)),
        }
    }

    fn limited(&self, id: Id, ty: Type) -> Compiled<Type> {
        fn size(ty: &Type) -> usize {
            1 + ty.parameters().map(size).sum::<usize>()
        }
        if size(&self.unifier.resolve(&ty)) > CEL_TYPE_PARTS {
            let message =
                format!("the type of this value has more than the limit of {CEL_TYPE_PARTS} parts");
            return Err(type_error(self.tree.span(id), message));
        }
        Ok(ty)
    }

    fn check_condition(&mut self, id: Id) -> Compiled<()> {
        let ty = self.check(id)?;
        if self.unifier.unify(&ty, &Type::Bool) {
            Ok(())
        } else {
            Err(self.not_a_condition(id, &ty))
        }
    }

    /// `a.b.c`, if the node is no more than that, and short enough to name a type or a function.
    fn dotted_name(&self, expr: &Expr, most_dots: usize) -> Option<String> {
        match expr {
            Expr::Name(name) => Some(name.to_string()),
            Expr::Select(select) if select.access == Access::Required => {
                let prefix =
                    self.dotted_name(self.tree.expr(select.operand), most_dots.checked_sub(1)?)?;
                Some(format!("{prefix}.{}", select.field))
            }
            _ => None,
        }
    }

    fn resolve_name(&mut self, id: Id, expr: &Expr) -> Compiled<Option<(Expr, Type)>> {
        let named_type = |name: &str| {
            let (name, ty) = named_type(name, self.dialect)?;
            Some((Expr::TypeName(name), Type::Of(Arc::new(ty))))
        };
        match expr {
            Expr::Name(name) => {
                let span = self.tree.span(id);
                let innermost = self
                    .scope
                    .iter()
                    .enumerate()
                    .rfind(|(_, (declared, _))| declared == name);
                let Some((slot, (_, ty))) = innermost else {
                    return named_type(name)
                        .map(Some)
                        .ok_or_else(|| self.unknown_variable(name, span));
                };
                // The server goes by the name alone, even where a macro's variable hides the caller's.
                let outermost = self.scope.iter().position(|(declared, _)| declared == name);
                if let Some(first_use) = outermost.and_then(|slot| self.first_uses.get_mut(slot)) {
                    first_use.get_or_insert(span);
                }
                Ok(Some((Expr::Variable(slot), ty.clone())))
            }
            Expr::Select(select)
                if select
                    .field
                    .starts_with(|first: char| first.is_ascii_uppercase()) =>
            {
                Ok(self.dotted_name(expr, 2).and_then(|name| named_type(&name)))
            }
            _ => Ok(None),
        }
    }

    fn check_select(&mut self, select: &Select) -> Compiled<Type> {
        let operand = self.check(select.operand)?;
        let operand = self.unifier.resolve(&operand);
        let (holder, is_optional) = match &operand {
            Type::Optional(inner) => (&**inner, true),
            other => (other, select.access == Access::Optional),
        };
        let field = match holder {
            Type::Map(_, values) => Type::clone(values),
            Type::Object(object) => self.field_type(object, select)?,
            Type::Dyn | Type::Unknown(_) => {
                self.unifier.unify(&Type::Dyn, holder);
                Type::Dyn
            }
            _ => return Err(self.has_no_fields(select, holder)),
        };
        Ok(match select.access {
            Access::Test => Type::Bool,
            _ if is_optional => Type::optional(field),
            _ => field,
        })
    }

    fn field_type(&self, object: &Object, select: &Select) -> Compiled<Type> {
        let name = &*select.field;
        if let Some(field) = object.field(name) {
            return Ok(field.ty.clone());
        }
        let escaped = format!("__{name}__");
        let field = object.field(&escaped).filter(|_| is_reserved(name));
        let field = field.ok_or_else(|| self.unknown_field(object, select))?;
        self.dialect
            .require(
                Feature::KeywordFields,
                select.field_span,
                &format!("the keyword `{name}` as a field's name"),
            )
            .map_err(|error| {
                error.help(format!("write `{escaped}`, which every version accepts"))
            })?;
        Ok(field.ty.clone())
    }

    fn check_loop(&mut self, fold: &Loop) -> Compiled<Type> {
        let (range, start) = (self.check(fold.range)?, self.check(fold.start)?);
        let range = self.unifier.resolve(&range);
        let variable_types = match &range {
            Type::List(items) if fold.variables.len() == 1 => [Type::clone(items), Type::Dyn],
            Type::List(items) => [Type::Int, Type::clone(items)],
            Type::Map(keys, values) => [Type::clone(keys), Type::clone(values)],
            Type::Dyn | Type::Unknown(_) => {
                self.unifier.unify(&Type::Dyn, &range);
                [Type::Dyn, Type::Dyn]
            }
            _ => return Err(self.not_a_range(fold.range, &range)),
        };
        let outer = self.scope.len();
        self.has_seen_loop = true;
        self.scope.push((fold.accumulator.clone(), start.clone()));
        self.scope
            .extend(fold.variables.iter().cloned().zip(variable_types));
        self.check_condition(fold.condition)?;
        let step = self.check(fold.step)?;
        self.unifier.unify(&start, &step);
        self.scope.truncate(outer + 1);
        let result = self.check(fold.result)?;
        self.scope.truncate(outer);
        Ok(self.unifier.resolve(&result))
    }
}

/// The type that a name such as `int` stands for.
fn named_type(name: &str, dialect: Dialect) -> Option<(&'static str, Type)> {
    let (ty, needs) = match name {
        "bool" => (Type::Bool, None),
        "int" => (Type::Int, None),
        "uint" => (Type::Uint, None),
        "double" => (Type::Double, None),
        "string" => (Type::String, None),
        "bytes" => (Type::Bytes, None),
        "null_type" => (Type::Null, None),
        "list" => (Type::list(Type::Dyn), None),
        "map" => (Type::map(Type::Dyn, Type::Dyn), None),
        "type" => (Type::Of(Arc::new(Type::Dyn)), None),
        "google.protobuf.Duration" => (Type::Duration, None),
        "google.protobuf.Timestamp" => (Type::Timestamp, None),
        "optional_type" => (Type::optional(Type::Dyn), Some(Feature::Optionals)),
        "net.IP" => (Type::Ip, Some(Feature::NetworkLibrary)),
        "net.CIDR" => (Type::Cidr, Some(Feature::NetworkLibrary)),
        _ => return None,
    };
    needs
        .is_none_or(|feature| dialect.has(feature))
        .then(|| (ty.runtime_name(), ty))
}
