//! List, map and message literals, and the arguments of a literal format string.

use super::unify::more_general;
use super::{Checker, type_error, type_of};
use crate::error::{CompileError, Compiled, Mistake};
use crate::library::interpolate::{Clause, Piece, pieces};
use crate::library::message_type;
use crate::syntax::{Expr, Id, Item, Message};
use crate::types::Type;
use crate::value::Value;
use crdvet_base::kube::Feature;

impl Checker<'_> {
    pub fn check_list(&mut self, id: Id, items: &[Item]) -> Compiled<Type> {
        let mut joined = None;
        for item in items {
            let ty = self.check_item(*item)?;
            joined = Some(self.join(joined, item.value, ty)?);
        }
        self.hold_to_one_type(id);
        Ok(Type::list(joined.unwrap_or_else(|| self.unifier.unknown())))
    }

    pub fn check_map(&mut self, id: Id, entries: &[(Id, Item)]) -> Compiled<Type> {
        let (mut keys, mut values) = (None, None);
        for &(key, item) in entries {
            let ty = self.check(key)?;
            keys = Some(self.join(keys, key, ty)?);
            let ty = self.check_item(item)?;
            values = Some(self.join(values, item.value, ty)?);
        }
        self.hold_to_one_type(id);
        let mut known = |ty: Option<Type>| ty.unwrap_or_else(|| self.unifier.unknown());
        Ok(Type::map(known(keys), known(values)))
    }

    pub fn check_message(&mut self, id: Id, message: &Message) -> Compiled<Type> {
        let Some(ty) = message_type(&message.name) else {
            let error = type_error(
                self.tree.span(id),
                format!("there is no type `{}` to build", message.name),
            );
            return Err(error.help("for a map, write `{'key': value}`"));
        };
        for (field, item) in &message.fields {
            let wanted = match (&ty, &**field) {
                (Type::Duration | Type::Timestamp, "seconds" | "nanos") => Some(&Type::Int),
                (Type::Duration | Type::Timestamp, _) => None,
                (_, field) => (field == "value").then_some(&ty),
            };
            let found = self.check_item(*item)?;
            if !wanted.is_some_and(|wanted| self.unifier.unify(wanted, &found)) {
                let message = format!(
                    "`{}` has no field `{field}` that accepts {}",
                    message.name,
                    found.described()
                );
                return Err(type_error(self.tree.span(item.value), message));
            }
        }
        Ok(ty)
    }

    fn check_item(&mut self, item: Item) -> Compiled<Type> {
        match self.check(item.value)? {
            ty if !item.is_optional => Ok(ty),
            Type::Optional(inner) => Ok(Type::clone(&inner)),
            Type::Dyn => Ok(Type::Dyn),
            other => {
                let message = format!("`?` needs an optional, but this is {}", other.described());
                Err(type_error(self.tree.span(item.value), message).help("drop the `?`"))
            }
        }
    }

    fn join(&mut self, earlier: Option<Type>, id: Id, ty: Type) -> Compiled<Type> {
        match earlier {
            None => Ok(ty),
            Some(earlier) if self.unifier.unify(&earlier, &ty) => {
                Ok(more_general(&earlier, &ty).clone())
            }
            Some(_)
                if self.dialect.is_olm() || self.dialect.has(Feature::IdenticalLiteralItems) =>
            {
                Ok(Type::Dyn)
            }
            Some(earlier) => Err(self.mixed_items(id, &earlier, &ty)),
        }
    }

    fn hold_to_one_type(&mut self, id: Id) {
        if self.open_formats == 0 && self.dialect.has(Feature::IdenticalLiteralItems) {
            self.uniform_literals.push(id);
        }
    }

    fn mixed_items(&self, id: Id, first: &Type, ty: &Type) -> Box<CompileError> {
        let message = match (first, ty) {
            (Type::Object(_), Type::Object(_)) => {
                "a literal cannot mix objects from two places in the schema".into()
            }
            _ => {
                format!(
                    "a literal cannot mix types: this is {}, after {}",
                    ty.described(),
                    first.described()
                )
            }
        };
        type_error(self.tree.span(id), message)
            .help("give every item one type, or wrap each in `dyn(…)`")
    }

    /// The checks that need every node's final type.
    pub fn check_literals(&self, types: &[Type]) -> Compiled<()> {
        for &id in &self.uniform_literals {
            match self.tree.expr(id) {
                Expr::List(items) => self.check_uniform(items.iter().copied(), types)?,
                Expr::Map(entries) => {
                    self.check_uniform(
                        entries.iter().map(|&(value, _)| Item {
                            value,
                            is_optional: false,
                        }),
                        types,
                    )?;
                    self.check_uniform(entries.iter().map(|(_, item)| *item), types)?;
                }
                _ => {}
            }
        }
        for node in self
            .tree
            .nodes
            .iter()
            .filter(|_| self.dialect.has(Feature::FormatStringCheck))
        {
            if let Expr::Call(call) = &node.expr
                && let ("format", &[text, list]) = (&*call.name, call.args.as_slice())
                && let (Some(Value::String(template)), Expr::List(args)) =
                    (self.tree.literal(text), self.tree.expr(list))
            {
                self.check_format(text, template, args, types)?;
            }
        }
        Ok(())
    }

    fn check_uniform(&self, items: impl Iterator<Item = Item>, types: &[Type]) -> Compiled<()> {
        let mut first = None;
        for item in items {
            let ty = match type_of(types, item.value) {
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

    fn check_format(
        &self,
        text: Id,
        template: &str,
        args: &[Item],
        types: &[Type],
    ) -> Compiled<()> {
        let error =
            |id, message: String| CompileError::new(Mistake::Literal, self.tree.span(id), message);
        let pieces = pieces(template)
            .map_err(|message| error(text, message).help("for a percent sign, write `%%`"))?;
        let clauses: Vec<Clause> = pieces.iter().filter_map(Piece::clause).collect();
        if clauses.len() != args.len() {
            let message = format!(
                "the format string has places for {}, but is given {}",
                clauses.len(),
                args.len()
            );
            return Err(error(text, message).help("give one value for each `%` clause"));
        }
        for (clause, arg) in clauses.iter().zip(args) {
            if let Some(id) = self.unprintable(*clause, arg.value, types) {
                let message = format!(
                    "`%{}` cannot print {}",
                    clause.verb,
                    type_of(types, id).described()
                );
                let help = Clause::PLAIN
                    .accepts(type_of(types, id))
                    .then_some("use `%s`");
                return Err(error(id, message).maybe_help(help));
            }
        }
        Ok(())
    }

    fn unprintable(&self, clause: Clause, id: Id, types: &[Type]) -> Option<Id> {
        let within = |id| self.unprintable(clause, id, types);
        match self.tree.expr(id) {
            _ if !clause.accepts(type_of(types, id)) => Some(id),
            Expr::List(items) => items.iter().find_map(|item| within(item.value)),
            Expr::Map(entries) => entries
                .iter()
                .find_map(|(key, item)| within(*key).or_else(|| within(item.value))),
            _ => None,
        }
    }
}
