//! The walk that adds up an expression's worst case, and the sizes that it works out on the way.
//!
//! Sizes must be asked for in the server's order, because a path can change under a node. See
//! [`super::paths`].

use super::paths::{Path, Paths, Step};
use super::size::{EntrySizes, Size, widen};
use super::{Endless, Estimate, LIST_COST, MAP_COST, MESSAGE_COST};
use crate::program::Program;
use crate::syntax::{Access, Expr, ExprId, LiteralItem, MapEntry, Select};
use crate::types::{Declaration, Type};
use crate::value::Value;
use crdvet_base::kube::Feature;

/// What is known of the size of a node, or of a macro's variable.
#[derive(Clone, Copy, Default)]
pub struct KnownSizes {
    /// The way to the value's declaration.
    pub path: Path,
    pub size: Option<Size>,
    pub entries: Option<EntrySizes>,
}

/// What the estimate knows of a variable in scope.
#[derive(Clone, Copy)]
pub enum Variable {
    /// Only its name is known, which starts a path.
    Named,
    /// A macro declares it.
    Local(KnownSizes),
    /// It runs over this node, on a server that does not track sizes yet.
    RunsOver(ExprId),
}

pub struct Estimator<'a> {
    pub program: &'a Program,
    root: &'a Declaration,
    size_of: &'a mut (dyn FnMut(&Declaration) -> u64 + Send),
    pub paths: Paths<'a>,
    by_node: Vec<KnownSizes>,
    /// The variables in scope, by their slots.
    pub scope: Vec<Variable>,
    /// Whether the server follows sizes through the lists and maps that an expression builds.
    pub tracks_sizes: bool,
    /// The first node whose endless size went into a cost.
    pub endless: Option<Endless>,
}

pub fn estimate(
    program: &Program,
    root: &Declaration,
    size_of: &mut (dyn FnMut(&Declaration) -> u64 + Send),
) -> Estimate {
    let mut estimator = Estimator {
        program,
        root,
        size_of,
        paths: Paths::default(),
        by_node: vec![KnownSizes::default(); program.terms()],
        scope: vec![Variable::Named; program.variable_count()],
        tracks_sizes: program.dialect.has(Feature::CostSizeTracking),
        endless: None,
    };
    let cost = estimator.cost(program.tree.root);
    Estimate {
        cost,
        endless: estimator.endless,
    }
}

impl<'a> Estimator<'a> {
    pub fn has(&self, feature: Feature) -> bool {
        self.program.dialect.has(feature)
    }

    /// Nothing is known of an id that names no node.
    pub fn known(&self, id: ExprId) -> KnownSizes {
        self.by_node.get(id).copied().unwrap_or_default()
    }

    pub fn set_path(&mut self, id: ExprId, path: Path) {
        if let Some(known) = self.by_node.get_mut(id) {
            known.path = path;
        }
    }

    pub fn set_size(&mut self, id: ExprId, size: Option<Size>) {
        if let Some(known) = self.by_node.get_mut(id) {
            known.size = size;
        }
    }

    pub fn set_entry_sizes(&mut self, id: ExprId, entries: Option<EntrySizes>) {
        if let Some(known) = self.by_node.get_mut(id) {
            known.entries = entries;
        }
    }

    pub fn path_below(&mut self, id: ExprId, step: Step<'a>) -> Path {
        self.paths.append(self.known(id).path, step)
    }

    pub fn cost(&mut self, id: ExprId) -> u64 {
        match self.program.tree.expr(id) {
            Expr::Literal(_) => 0,
            Expr::Variable(slot) => {
                let variable = self.scope.get(*slot).copied().unwrap_or(Variable::Named);
                self.cost_of_variable(id, variable)
            }
            Expr::Name(_) | Expr::TypeName(_) => self.cost_of_variable(id, Variable::Named),
            Expr::Select(select) => self.cost_of_select(id, select),
            Expr::Call(call) => self.cost_of_call(id, call),
            Expr::Logic { operands, .. } => self.cost_of_all(operands.iter().copied()),
            Expr::List(items) => self.cost_of_list(id, items),
            Expr::Map(entries) => self.cost_of_map(id, entries),
            Expr::Message(message) => {
                let values = message.fields.iter().map(|field| field.item.value);
                self.cost_of_all(values).saturating_add(MESSAGE_COST)
            }
            Expr::Comprehension(comprehension) => self.cost_of_comprehension(id, comprehension),
        }
    }

    pub fn cost_of_all(&mut self, ids: impl IntoIterator<Item = ExprId>) -> u64 {
        let mut total = 0_u64;
        for id in ids {
            total = total.saturating_add(self.cost(id));
        }
        total
    }

    fn cost_of_variable(&mut self, id: ExprId, variable: Variable) -> u64 {
        let path = match variable {
            Variable::Named => self.paths.append(Path::default(), Step::Other),
            Variable::Local(known) => known.path,
            Variable::RunsOver(range) => match self.program.type_of(range) {
                Type::List(_) => self.path_below(range, Step::Element),
                Type::Map(..) => self.path_below(range, Step::Key),
                _ => Path::default(),
            },
        };
        self.set_path(id, path);
        1
    }

    fn cost_of_select(&mut self, id: ExprId, select: &'a Select) -> u64 {
        let is_charged = match select.access {
            Access::Test if !self.has(Feature::CostPresenceOperand) => return 0,
            Access::Test => self.has(Feature::CostPresenceTest),
            Access::Optional => true,
            Access::Required => matches!(
                self.program.type_of(select.operand),
                Type::Map(..) | Type::Object(_)
            ),
        };
        let operand_cost = self.cost(select.operand);
        if select.access == Access::Required {
            let path = self.path_below(select.operand, Step::Field(&select.field));
            self.set_path(id, path);
        }
        operand_cost.saturating_add(u64::from(is_charged))
    }

    fn cost_of_list(&mut self, id: ExprId, items: &[LiteralItem]) -> u64 {
        let mut cost = LIST_COST;
        let mut values = None;
        for item in items {
            cost = cost.saturating_add(self.cost(item.value));
            if self.tracks_sizes {
                values = Some(widen(values, self.size_or_endless(item.value)));
            }
        }
        if self.tracks_sizes {
            let values = values.unwrap_or(Size::exactly(0));
            self.set_entry_sizes(
                id,
                Some(EntrySizes {
                    is_list: true,
                    keys: Size::exactly(1),
                    values,
                }),
            );
        }
        cost
    }

    fn cost_of_map(&mut self, id: ExprId, entries: &[MapEntry]) -> u64 {
        let mut cost = MAP_COST;
        let mut keys = None;
        let mut values = None;
        for entry in entries {
            cost = cost.saturating_add(self.cost_of_all([entry.key, entry.item.value]));
            if self.tracks_sizes {
                keys = Some(widen(keys, self.size_or_endless(entry.key)));
                values = Some(widen(values, self.size_or_endless(entry.item.value)));
            }
        }
        if self.tracks_sizes {
            let keys = keys.unwrap_or(Size::exactly(0));
            let values = values.unwrap_or(Size::exactly(0));
            self.set_entry_sizes(
                id,
                Some(EntrySizes {
                    is_list: false,
                    keys,
                    values,
                }),
            );
        }
        cost
    }

    pub fn copy_sizes(&mut self, from: ExprId, to: ExprId) {
        let size = self.size(from);
        self.set_size(to, size);
        self.set_entry_sizes(to, self.entry_sizes(from));
    }

    /// Returns what is known of the node, if it reads a macro's variable.
    fn local_variable(&self, id: ExprId) -> Option<KnownSizes> {
        let Expr::Variable(slot) = self.program.tree.expr(id) else {
            return None;
        };
        match self.scope.get(*slot)? {
            Variable::Local(known) => Some(*known),
            _ => None,
        }
    }

    pub fn entry_sizes(&self, id: ExprId) -> Option<EntrySizes> {
        self.known(id)
            .entries
            .or_else(|| self.local_variable(id)?.entries)
    }

    pub fn declared_size(&mut self, path: Path) -> Option<Size> {
        let declaration = self.paths.follow(path, self.root)?;
        Some(Size::up_to((self.size_of)(declaration)))
    }

    /// Returns the size that a call or a macro gave the node, or that its text shows.
    pub fn evident_size(&self, id: ExprId) -> Option<Size> {
        if let Some(size) = self.known(id).size {
            return Some(size);
        }
        let size = match self.program.tree.expr(id) {
            // Older servers count a literal's bytes, and not its characters.
            Expr::Literal(Value::String(text)) if !self.has(Feature::CostLiteralCharacters) => {
                text.len() as u64
            }
            Expr::Literal(value) => value.size(),
            Expr::List(items) => items.len() as u64,
            Expr::Map(entries) => entries.len() as u64,
            _ => return None,
        };
        Some(Size::exactly(size))
    }

    pub fn size(&mut self, id: ExprId) -> Option<Size> {
        if let Some(size) = self.evident_size(id) {
            return Some(size);
        }
        if let Some(size) = self.declared_size(self.known(id).path) {
            if self.tracks_sizes {
                self.set_size(id, Some(size));
            }
            return Some(size);
        }
        if self.is_scalar(self.program.type_of(id)) {
            return Some(Size::exactly(1));
        }
        self.local_variable(id)?.size
    }

    pub fn size_or_endless(&mut self, id: ExprId) -> Size {
        self.size(id).unwrap_or(Size::ENDLESS)
    }

    pub fn max_size(&mut self, id: ExprId) -> u64 {
        self.size_or_endless(id).max
    }

    /// Returns the size of a list's items, which is known only for a list that was read from a
    /// variable.
    pub fn item_size(&mut self, list: ExprId) -> Size {
        let path = self.known(list).path;
        if path.is_empty() {
            return Size::ENDLESS;
        }
        let items = self.paths.copy_and_append(path, Step::Element);
        self.declared_size(items).unwrap_or(Size::ENDLESS)
    }

    pub fn int_literal(&self, id: ExprId) -> Option<i64> {
        match self.program.tree.literal(id)? {
            Value::Int(number) => Some(*number),
            _ => None,
        }
    }

    fn is_scalar(&self, ty: &Type) -> bool {
        match ty {
            Type::Optional(inner) => self.tracks_sizes && self.is_scalar(inner),
            _ => matches!(
                ty,
                Type::Bool
                    | Type::Int
                    | Type::Uint
                    | Type::Double
                    | Type::Duration
                    | Type::Timestamp
            ),
        }
    }
}
