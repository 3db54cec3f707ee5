//! Which types fit one another, and what the unknown ones turn out to be.

use std::mem::{self, discriminant};

use crate::types::Type;

#[derive(Default)]
pub struct Unifier {
    solutions: Vec<Option<Type>>,
    /// What each change replaced, so that a failed attempt leaves nothing behind.
    undo: Vec<(usize, Option<Type>)>,
}

impl Unifier {
    pub fn unknown(&mut self) -> Type {
        self.solutions.push(None);
        Type::Unknown(self.solutions.len() - 1)
    }

    fn solution(&self, index: usize) -> Option<&Type> {
        self.solutions.get(index)?.as_ref()
    }

    fn replace(&mut self, index: usize, solution: Option<Type>) -> Option<Type> {
        mem::replace(self.solutions.get_mut(index)?, solution)
    }

    /// The type with all that is known so far filled in.
    pub fn resolve(&self, ty: &Type) -> Type {
        ty.replace_unknowns(&|index| {
            self.solution(index)
                .map_or(Type::Unknown(index), |solution| self.resolve(solution))
        })
    }

    /// As `resolve`, with `dyn` for whatever is still unknown.
    pub fn finish(&self, ty: &Type) -> Type {
        ty.replace_unknowns(&|index| {
            self.solution(index)
                .map_or(Type::Dyn, |found| self.finish(found))
        })
    }

    pub fn unify(&mut self, left: &Type, right: &Type) -> bool {
        self.attempt(|unifier| unifier.fits(left, right))
    }

    /// The result of a signature, if it accepts the arguments. Its own unknowns are 0 and 1.
    pub fn apply(&mut self, parameters: &[Type], result: &Type, args: &[Type]) -> Option<Type> {
        let first = self.solutions.len();
        self.solutions.extend([None, None]);
        let fresh = |ty: &Type| ty.replace_unknowns(&|index| Type::Unknown(first + index));
        let accepts = |unifier: &mut Self| {
            args.iter()
                .zip(parameters)
                .all(|(arg, it)| unifier.fits(arg, &fresh(it)))
        };
        if parameters.len() == args.len() && self.attempt(accepts) {
            return Some(self.resolve(&fresh(result)));
        }
        self.solutions.truncate(first);
        None
    }

    fn attempt(&mut self, test: impl FnOnce(&mut Self) -> bool) -> bool {
        self.undo.clear();
        let holds = test(self);
        while !holds && let Some((index, earlier)) = self.undo.pop() {
            self.replace(index, earlier);
        }
        holds
    }

    fn fits(&mut self, left: &Type, right: &Type) -> bool {
        if let Type::Unknown(index) = *right {
            if self.solve(index, left) {
                return true;
            }
            if self.solution(index).is_some() {
                return false;
            }
        }
        match (left, right) {
            (Type::Unknown(index), _) => self.solve(*index, right),
            (Type::Dyn, _) | (_, Type::Dyn) | (Type::Of(_), Type::Of(_)) => true,
            (Type::Null, other) | (other, Type::Null) => may_be_null(other),
            _ if is_same_kind(left, right) => left
                .parameters()
                .zip(right.parameters())
                .all(|(a, b)| self.fits(a, b)),
            _ => false,
        }
    }

    /// Takes `ty` as evidence for an unknown, which widens to the more general of the two.
    fn solve(&mut self, index: usize, ty: &Type) -> bool {
        if *ty == Type::Unknown(index) {
            return true;
        }
        let solution = match self.solution(index).cloned() {
            Some(known) if known == *ty => return true,
            Some(known) if self.fits(ty, &known) => more_general(ty, &known).clone(),
            Some(_) => return false,
            None => ty.clone(),
        };
        if !self.mentions(&solution, index) {
            let earlier = self.replace(index, Some(solution));
            self.undo.push((index, earlier));
        }
        self.solution(index).is_some()
    }

    fn mentions(&self, ty: &Type, wanted: usize) -> bool {
        match *ty {
            Type::Unknown(index) => {
                index == wanted
                    || self
                        .solution(index)
                        .is_some_and(|it| self.mentions(it, wanted))
            }
            _ => ty
                .parameters()
                .any(|parameter| self.mentions(parameter, wanted)),
        }
    }
}

fn is_same_kind(left: &Type, right: &Type) -> bool {
    if matches!(left, Type::Object(_)) {
        left == right
    } else {
        discriminant(left) == discriminant(right)
    }
}

fn may_be_null(ty: &Type) -> bool {
    use Type::{Bool, Bytes, Double, Int, List, Map, Of, String, Uint, Unknown};
    !matches!(
        ty,
        Bool | Int | Uint | Double | String | Bytes | List(_) | Map(..) | Of(_) | Unknown(_)
    )
}

pub fn more_general<'t>(left: &'t Type, right: &'t Type) -> &'t Type {
    if is_as_general(left, right) {
        left
    } else {
        right
    }
}

fn is_as_general(left: &Type, right: &Type) -> bool {
    match (left, right) {
        (Type::Dyn | Type::Unknown(_), _) | (Type::Of(_), Type::Of(_)) => true,
        _ => {
            is_same_kind(left, right)
                && left
                    .parameters()
                    .zip(right.parameters())
                    .all(|(a, b)| is_as_general(a, b))
        }
    }
}
