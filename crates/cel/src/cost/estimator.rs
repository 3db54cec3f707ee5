//! The walk that adds up an expression's worst case, and the sizes that it works out on the way.

use super::paths::{Path, Paths, Step};
use super::{ENDLESS, Endless, LIST_COST, MAP_COST, MESSAGE_COST};

use crate::syntax::{Access, Expr, Id, Item, Loop, Select};
use crate::types::{Declaration, Type};
use crate::value::Value;
use crate::{Estimate, Program};
use crdvet_base::kube::Feature;

/// The least and the most that a value can hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Size {
    pub min: u64,
    pub max: u64,
}

impl Size {
    pub const ENDLESS: Self = Self::up_to(u64::MAX);

    pub const fn exactly(size: u64) -> Self {
        Self {
            min: size,
            max: size,
        }
    }

    pub const fn up_to(max: u64) -> Self {
        Self { min: 0, max }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            min: self.min.min(other.min),
            max: self.max.max(other.max),
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self {
            min: self.min.saturating_add(other.min),
            max: self.max.saturating_add(other.max),
        }
    }

    pub fn times(self, other: Self) -> Self {
        Self {
            min: self.min.saturating_mul(other.min),
            max: self.max.saturating_mul(other.max),
        }
    }
}

/// The sizes of what a literal list or map holds.
#[derive(Clone, Copy)]
pub struct Contents {
    is_list: bool,
    keys: Size,
    pub values: Size,
}

impl Contents {
    pub fn union(left: Option<Self>, right: Option<Self>) -> Option<Self> {
        let (left, right) = (left?, right?);
        Some(Self {
            keys: left.keys.union(right.keys),
            values: left.values.union(right.values),
            ..left
        })
    }
}

/// What is known of a node, or of a macro's variable.
#[derive(Clone, Copy, Default)]
pub struct SizeKnowledge {
    pub path: Path,
    pub size: Option<Size>,
    pub contents: Option<Contents>,
}

/// A variable's place in the stack.
#[derive(Clone, Copy)]
enum Slot {
    /// Known only by its name, which starts a path.
    Named,
    Local(SizeKnowledge),
    /// Before sizes were tracked: the items or keys of this node.
    Within(Id),
}

pub struct Estimator<'a> {
    pub program: &'a Program,
    root: &'a Declaration,
    size_of: &'a mut (dyn FnMut(&Declaration) -> u64 + Send),
    pub paths: Paths<'a>,
    facts: Vec<SizeKnowledge>,
    slots: Vec<Slot>,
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
        facts: vec![SizeKnowledge::default(); program.types.len()],
        slots: vec![Slot::Named; program.first_uses.len()],
        tracks_sizes: program.dialect.has(Feature::CostSizeTracking),
        endless: None,
    };
    Estimate {
        cost: estimator.cost(program.tree.root),
        endless: estimator.endless,
    }
}

impl<'a> Estimator<'a> {
    pub fn has(&self, feature: Feature) -> bool {
        self.program.dialect.has(feature)
    }

    /// Nothing is known of an id that names no node.
    pub fn facts(&self, id: Id) -> SizeKnowledge {
        self.facts.get(id).copied().unwrap_or_default()
    }

    pub fn set_path(&mut self, id: Id, path: Path) {
        if let Some(facts) = self.facts.get_mut(id) {
            facts.path = path;
        }
    }

    pub fn set_size(&mut self, id: Id, size: Option<Size>) {
        if let Some(facts) = self.facts.get_mut(id) {
            facts.size = size;
        }
    }

    pub fn set_contents(&mut self, id: Id, contents: Option<Contents>) {
        if let Some(facts) = self.facts.get_mut(id) {
            facts.contents = contents;
        }
    }

    pub fn path_below(&mut self, id: Id, step: Step<'a>) -> Path {
        self.paths.append(self.facts(id).path, step)
    }

    pub fn cost(&mut self, id: Id) -> u64 {
        match self.program.tree.expr(id) {
            Expr::Literal(_) => 0,
            Expr::Variable(slot) => {
                self.name(id, self.slots.get(*slot).copied().unwrap_or(Slot::Named))
            }
            Expr::Name(_) | Expr::TypeName(_) => self.name(id, Slot::Named),
            Expr::Select(select) => self.select(id, select),
            Expr::Call(call) => self.call(id, call),
            Expr::Logic { terms, .. } => self.total(terms.iter().copied()),
            Expr::List(items) => self
                .literal(id, items.iter().map(|item| (None, *item)))
                .saturating_add(LIST_COST),
            Expr::Map(entries) => self
                .literal(id, entries.iter().map(|(key, item)| (Some(*key), *item)))
                .saturating_add(MAP_COST),
            Expr::Message(message) => self
                .total(message.fields.iter().map(|(_, item)| item.value))
                .saturating_add(MESSAGE_COST),
            Expr::Loop(fold) => self.fold(id, fold),
        }
    }

    fn total(&mut self, ids: impl IntoIterator<Item = Id>) -> u64 {
        ids.into_iter()
            .map(|id| self.cost(id))
            .fold(0, u64::saturating_add)
    }

    fn name(&mut self, id: Id, slot: Slot) -> u64 {
        let path = match slot {
            Slot::Named => self.paths.append(Path::default(), Step::Other),
            Slot::Local(facts) => facts.path,
            Slot::Within(range) => match self.program.type_of(range) {
                Type::List(_) => self.path_below(range, Step::Element),
                Type::Map(..) => self.path_below(range, Step::Key),
                _ => Path::default(),
            },
        };
        self.set_path(id, path);
        1
    }

    fn select(&mut self, id: Id, select: &'a Select) -> u64 {
        let own = match select.access {
            Access::Test if !self.has(Feature::CostPresenceOperand) => return 0,
            Access::Test => self.has(Feature::CostPresenceTest),
            Access::Optional => true,
            Access::Required => {
                let ty = self.program.type_of(select.operand);
                matches!(ty, Type::Map(..) | Type::Object(_))
            }
        };
        let operand = self.cost(select.operand);
        if select.access == Access::Required {
            let path = self.path_below(select.operand, Step::Field(&select.field));
            self.set_path(id, path);
        }
        operand.saturating_add(own.into())
    }

    fn literal(&mut self, id: Id, entries: impl Iterator<Item = (Option<Id>, Item)>) -> u64 {
        let (mut cost, mut keys, mut values) = (0_u64, None, None);
        let widen =
            |known: Option<Size>, size: Size| Some(known.map_or(size, |known| known.union(size)));
        for (key, item) in entries {
            cost = cost.saturating_add(self.total(key.into_iter().chain([item.value])));
            if self.tracks_sizes {
                keys = widen(
                    keys,
                    key.map_or(Size::exactly(1), |key| self.size_or_endless(key)),
                );
                values = widen(values, self.size_or_endless(item.value));
            }
        }
        let is_list = matches!(self.program.tree.expr(id), Expr::List(_));
        let (keys, values) = (
            keys.unwrap_or(Size::exactly(is_list.into())),
            values.unwrap_or(Size::exactly(0)),
        );
        self.set_contents(
            id,
            self.tracks_sizes.then_some(Contents {
                is_list,
                keys,
                values,
            }),
        );
        cost
    }

    fn fold(&mut self, id: Id, fold: &Loop) -> u64 {
        let (outer, setup) = (self.slots.len(), self.total([fold.range, fold.start]));
        self.declare(fold);
        let is_binding = self.tracks_sizes && fold.variables.is_empty();
        let turn = if is_binding {
            0
        } else {
            self.total([fold.condition, fold.step])
        };
        self.slots.truncate(outer + 1);
        let finish = self.cost(fold.result);
        self.slots.truncate(outer);
        if is_binding {
            self.copy_sizes(fold.result, id);
            return setup.saturating_add(finish);
        }
        let turns = self.size_or_endless(fold.range);
        if turns.max >= ENDLESS {
            self.blame(fold.range);
        }
        match self.program.tree.expr(fold.start) {
            _ if !self.tracks_sizes => {
                self.set_size(id, self.has(Feature::CostMacroResultSize).then_some(turns))
            }
            Expr::Literal(_) => self.set_size(id, Some(Size::exactly(1))),
            _ => {
                self.set_size(id, Some(turns));
                self.set_contents(id, self.contents(fold.step));
            }
        }
        setup
            .saturating_add(finish)
            .saturating_add(turns.max.saturating_mul(turn))
    }

    /// Puts a loop's accumulator and variables on the stack.
    fn declare(&mut self, fold: &Loop) {
        if !self.tracks_sizes {
            self.slots.push(if fold.variables.is_empty() {
                Slot::Named
            } else {
                Slot::Local(SizeKnowledge::default())
            });
            self.slots
                .extend(fold.variables.iter().map(|_| Slot::Within(fold.range)));
            return;
        }
        let (size, contents) = (self.size(fold.start), self.contents(fold.start));
        self.slots.push(Slot::Local(SizeKnowledge {
            path: self.facts(fold.start).path,
            size,
            contents,
        }));
        let contents = self.contents(fold.range);
        let is_list = contents.map_or(
            matches!(self.program.type_of(fold.range), Type::List(_)),
            |it| it.is_list,
        );
        let keys = (
            if is_list { Step::Other } else { Step::Key },
            contents.map(|it| it.keys),
        );
        let values = (Step::Element, contents.map(|it| it.values));
        let variables = if is_list && fold.variables.len() == 1 {
            [values, keys]
        } else {
            [keys, values]
        };
        for (step, size) in variables.into_iter().take(fold.variables.len()) {
            let path = self.path_below(fold.range, step);
            self.slots.push(Slot::Local(SizeKnowledge {
                path,
                size,
                contents: None,
            }));
        }
    }

    pub fn copy_sizes(&mut self, from: Id, to: Id) {
        let size = self.size(from);
        self.set_size(to, size);
        self.set_contents(to, self.contents(from));
    }

    fn local(&self, id: Id) -> Option<SizeKnowledge> {
        let Expr::Variable(slot) = self.program.tree.expr(id) else {
            return None;
        };
        match self.slots.get(*slot)? {
            Slot::Local(facts) => Some(*facts),
            _ => None,
        }
    }

    pub fn contents(&self, id: Id) -> Option<Contents> {
        self.facts(id).contents.or_else(|| self.local(id)?.contents)
    }

    pub fn declared_size(&mut self, path: Path) -> Option<Size> {
        self.paths
            .follow(path, self.root)
            .map(|declaration| Size::up_to((self.size_of)(declaration)))
    }

    /// The size that a call or a macro gave the node, or that its text shows.
    pub fn evident_size(&self, id: Id) -> Option<Size> {
        self.facts(id).size.or_else(|| {
            Some(Size::exactly(match self.program.tree.expr(id) {
                Expr::Literal(Value::String(text)) if !self.has(Feature::CostLiteralCharacters) => {
                    text.len() as u64
                }
                Expr::Literal(value) => value.size(),
                Expr::List(items) => items.len() as u64,
                Expr::Map(entries) => entries.len() as u64,
                _ => return None,
            }))
        })
    }

    pub fn size(&mut self, id: Id) -> Option<Size> {
        if let Some(size) = self.evident_size(id) {
            return Some(size);
        }
        if let Some(size) = self.declared_size(self.facts(id).path) {
            self.set_size(id, self.tracks_sizes.then_some(size));
            return Some(size);
        }
        if self.is_scalar(self.program.type_of(id)) {
            Some(Size::exactly(1))
        } else {
            self.local(id)?.size
        }
    }

    pub fn size_or_endless(&mut self, id: Id) -> Size {
        self.size(id).unwrap_or(Size::ENDLESS)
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
