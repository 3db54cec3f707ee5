//! Checks list, map and message literals.

use super::unify::more_general;
use super::{Checker, NodeTypes};
use crate::error::{CompileError, CompileResult};
use crate::library::message_type;
use crate::syntax::{Expr, ExprId, LiteralItem, MapEntry, Message, MessageField};
use crate::types::Type;
use crdvet_base::kube::Feature;

impl Checker<'_> {
    pub fn check_list(&mut self, id: ExprId, items: &[LiteralItem]) -> CompileResult<Type> {
        let mut item_type = None;
        for &item in items {
            item_type = Some(self.join_item(item_type, item)?);
        }
        self.require_one_type(id);
        Ok(Type::list(self.or_new_variable(item_type)))
    }

    pub fn check_map(&mut self, id: ExprId, entries: &[MapEntry]) -> CompileResult<Type> {
        let mut key_type = None;
        let mut value_type = None;
        for entry in entries {
            key_type = Some(self.join_item(key_type, LiteralItem::required(entry.key))?);
            value_type = Some(self.join_item(value_type, entry.item)?);
        }
        self.require_one_type(id);
        Ok(Type::map(
            self.or_new_variable(key_type),
            self.or_new_variable(value_type),
        ))
    }

    /// The items of an empty literal get their type from how it is used.
    fn or_new_variable(&mut self, ty: Option<Type>) -> Type {
        ty.unwrap_or_else(|| self.unifier.new_variable())
    }

    pub fn check_message(&mut self, id: ExprId, message: &Message) -> CompileResult<Type> {
        let Some(ty) = message_type(&message.name) else {
            let text = format!("there is no type `{}` to build", message.name);
            return Err(CompileError::type_error(self.tree.span(id), text)
                .help("for a map, write `{'key': value}`"));
        };
        for MessageField { name, item } in &message.fields {
            let found = self.check_item(*item)?;
            let is_accepted = match (&ty, &**name) {
                (Type::Duration | Type::Timestamp, "seconds" | "nanos") => {
                    self.unifier.unify(&Type::Int, &found)
                }
                (Type::Duration | Type::Timestamp, _) => false,
                // The other messages are wrappers of one scalar.
                (_, "value") => self.unifier.unify(&ty, &found),
                _ => false,
            };
            if !is_accepted {
                let text = format!(
                    "`{}` has no field `{name}` that accepts {}",
                    message.name,
                    found.described()
                );
                return Err(CompileError::type_error(self.tree.span(item.value), text));
            }
        }
        Ok(ty)
    }

    /// Returns the type of what the item adds to its literal, which for `?x` is the type inside the
    /// optional.
    fn check_item(&mut self, item: LiteralItem) -> CompileResult<Type> {
        let ty = self.check(item.value)?;
        if !item.is_optional {
            return Ok(ty);
        }
        match ty {
            Type::Optional(inner) => Ok(Type::clone(&inner)),
            Type::Dyn => Ok(Type::Dyn),
            other => {
                let message = format!("`?` needs an optional, but this is {}", other.described());
                Err(
                    CompileError::type_error(self.tree.span(item.value), message)
                        .help("drop the `?`"),
                )
            }
        }
    }

    /// Checks an item, and returns the type that covers it and the items before it.
    fn join_item(&mut self, earlier: Option<Type>, item: LiteralItem) -> CompileResult<Type> {
        let ty = self.check_item(item)?;
        let Some(earlier) = earlier else {
            return Ok(ty);
        };
        if self.unifier.unify(&earlier, &ty) {
            return Ok(more_general(&earlier, &ty).clone());
        }
        // OLM allows mixed types. Newer servers do too at this point, and reject them once all
        // types are known.
        if self.dialect.is_olm() || self.dialect.has(Feature::IdenticalLiteralItems) {
            return Ok(Type::Dyn);
        }
        Err(self.mixed_items(item.value, &earlier, &ty))
    }

    fn require_one_type(&mut self, literal: ExprId) {
        if self.open_format_calls == 0 && self.dialect.has(Feature::IdenticalLiteralItems) {
            self.uniform_literals.push(literal);
        }
    }

    /// This mirrors `ValidateHomogeneousAggregateLiterals` of cel-go, which runs once every node
    /// has its final type.
    pub fn check_uniform_literals(&self, types: &NodeTypes) -> CompileResult<()> {
        for &id in &self.uniform_literals {
            match self.tree.expr(id) {
                Expr::List(items) => self.check_uniform(items.iter().copied(), types)?,
                Expr::Map(entries) => {
                    self.check_uniform(
                        entries.iter().map(|entry| LiteralItem::required(entry.key)),
                        types,
                    )?;
                    self.check_uniform(entries.iter().map(|entry| entry.item), types)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn check_uniform(
        &self,
        items: impl Iterator<Item = LiteralItem>,
        types: &NodeTypes,
    ) -> CompileResult<()> {
        let mut first = None;
        for item in items {
            let ty = match types.get(item.value) {
                Type::Optional(inner) if item.is_optional => inner,
                other => other,
            };
            let first = *first.get_or_insert(ty);
            if first != ty {
                return Err(self.mixed_items(item.value, first, ty));
            }
        }
        Ok(())
    }

    fn mixed_items(&self, id: ExprId, first: &Type, ty: &Type) -> Box<CompileError> {
        let message = match (first, ty) {
            (Type::Object(_), Type::Object(_)) => {
                "a literal cannot mix objects from two places in the schema".into()
            }
            _ => format!(
                "a literal cannot mix types: this is {}, after {}",
                ty.described(),
                first.described()
            ),
        };
        CompileError::type_error(self.tree.span(id), message)
            .help("give every item one type, or wrap each in `dyn(…)`")
    }
}
