//! Resolves a name to a variable or a type.

use std::sync::Arc;

use super::Checker;
use crate::dialect::Dialect;
use crate::error::{CompileResult, Span};
use crate::syntax::{Access, Expr, ExprId};
use crate::types::Type;
use crdvet_base::kube::Feature;

/// The longest name of a type, `google.protobuf.Duration`, has this many dots.
const MAX_DOTS_IN_TYPE_NAME: usize = 2;

/// What takes the place of a name in the tree.
pub struct ResolvedName {
    pub expr: Expr,
    pub ty: Type,
}

impl Checker<'_> {
    /// Returns `None` if the expression is not a name.
    pub fn resolve_name(&mut self, id: ExprId, expr: &Expr) -> CompileResult<Option<ResolvedName>> {
        match expr {
            Expr::Name(name) => {
                let span = self.tree.span(id);
                let resolved = self
                    .resolve_variable(name, span)
                    .or_else(|| resolve_type_name(name, self.dialect));
                match resolved {
                    Some(resolved) => Ok(Some(resolved)),
                    None => Err(self.unknown_variable(name, span)),
                }
            }
            // A type's name with dots ends in a word with a capital. The test saves joining the
            // names of plain fields.
            Expr::Select(select)
                if select
                    .field
                    .starts_with(|first: char| first.is_ascii_uppercase()) =>
            {
                let name = self.dotted_name(expr, MAX_DOTS_IN_TYPE_NAME);
                Ok(name.and_then(|name| resolve_type_name(&name, self.dialect)))
            }
            // A variable's own name may have a dot in it, as `authorizer.requestResource` does.
            Expr::Select(_) if self.has_dotted_variable => {
                let span = self.tree.span(id);
                let name = self.dotted_name(expr, 1);
                Ok(name.and_then(|name| self.resolve_variable(&name, span)))
            }
            _ => Ok(None),
        }
    }

    fn resolve_variable(&mut self, name: &str, span: Span) -> Option<ResolvedName> {
        let innermost = self
            .scope
            .iter()
            .rposition(|variable| *variable.name == *name)?;
        // For whether `oldSelf` is used, the server goes by the name alone, even where a macro's
        // variable hides it.
        let outermost = self
            .scope
            .iter()
            .position(|variable| *variable.name == *name)?;
        if let Some(first_use) = self.first_uses.get_mut(outermost) {
            first_use.get_or_insert(span);
        }
        Some(ResolvedName {
            expr: Expr::Variable(innermost),
            ty: self.scope.get(innermost)?.ty.clone(),
        })
    }

    /// Returns `a.b.c` if the expression is no more than that, and has at most `max_dots` dots.
    fn dotted_name(&self, expr: &Expr, max_dots: usize) -> Option<String> {
        match expr {
            Expr::Name(name) => Some(name.to_string()),
            Expr::Select(select) if select.access == Access::Required && max_dots > 0 => {
                let prefix = self.dotted_name(self.tree.expr(select.operand), max_dots - 1)?;
                Some(format!("{prefix}.{}", select.field))
            }
            _ => None,
        }
    }
}

fn resolve_type_name(name: &str, dialect: Dialect) -> Option<ResolvedName> {
    let ty = match name {
        "bool" => Type::Bool,
        "int" => Type::Int,
        "uint" => Type::Uint,
        "double" => Type::Double,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "null_type" => Type::Null,
        "list" => Type::list(Type::Dyn),
        "map" => Type::map(Type::Dyn, Type::Dyn),
        "type" => Type::TypeOf(Arc::new(Type::Dyn)),
        "google.protobuf.Duration" => Type::Duration,
        "google.protobuf.Timestamp" => Type::Timestamp,
        "optional_type" if dialect.has(Feature::Optionals) => Type::optional(Type::Dyn),
        "net.IP" if dialect.has(Feature::NetworkLibrary) => Type::Ip,
        "net.CIDR" if dialect.has(Feature::NetworkLibrary) => Type::Cidr,
        _ => return None,
    };
    Some(ResolvedName {
        expr: Expr::TypeName(ty.runtime_name()),
        ty: Type::TypeOf(Arc::new(ty)),
    })
}
