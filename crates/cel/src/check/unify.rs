//! Decides which types fit one another, and infers the type variables on the way.
//!
//! This mirrors `internalIsAssignable` and `isValidTypeSubstitution` in cel-go's
//! `checker/types.go`.

use std::mem::{self, discriminant};

use crate::types::Type;

#[derive(Default)]
pub struct Unifier {
    /// What each type variable has been found to be, by its number.
    solutions: Vec<Option<Type>>,
    /// The changes of the present attempt, so that one which fails leaves nothing behind.
    changes: Vec<Change>,
}

struct Change {
    variable: usize,
    earlier_solution: Option<Type>,
}

impl Unifier {
    pub fn new_variable(&mut self) -> Type {
        self.solutions.push(None);
        Type::Variable(self.solutions.len() - 1)
    }

    fn solution(&self, variable: usize) -> Option<&Type> {
        self.solutions.get(variable)?.as_ref()
    }

    fn replace_solution(&mut self, variable: usize, solution: Option<Type>) -> Option<Type> {
        mem::replace(self.solutions.get_mut(variable)?, solution)
    }

    /// Returns the type with all that is known so far filled in.
    pub fn resolve(&self, ty: &Type) -> Type {
        ty.replace_variables(&|variable| match self.solution(variable) {
            Some(solution) => self.resolve(solution),
            None => Type::Variable(variable),
        })
    }

    /// Like [`Self::resolve`], with `dyn` for whatever is still unknown.
    pub fn finish(&self, ty: &Type) -> Type {
        ty.replace_variables(&|variable| match self.solution(variable) {
            Some(solution) => self.finish(solution),
            None => Type::Dyn,
        })
    }

    /// Whether the two types fit. If they do, what that shows about their variables is kept.
    pub fn unify(&mut self, left: &Type, right: &Type) -> bool {
        self.changes.clear();
        let fits = self.fits(left, right);
        if !fits {
            self.undo_changes();
        }
        fits
    }

    /// Returns the result of a signature, if it accepts the arguments.
    pub fn apply(&mut self, parameters: &[Type], result: &Type, args: &[Type]) -> Option<Type> {
        if parameters.len() != args.len() {
            return None;
        }
        // A signature has the variables 0 and 1, and each call needs two of its own in their place.
        let first_variable = self.solutions.len();
        self.solutions.extend([None, None]);
        let renumber = |variable| Type::Variable(first_variable + variable);

        self.changes.clear();
        for (arg, parameter) in args.iter().zip(parameters) {
            if !self.fits(arg, &parameter.replace_variables(&renumber)) {
                self.undo_changes();
                self.solutions.truncate(first_variable);
                return None;
            }
        }
        Some(self.resolve(&result.replace_variables(&renumber)))
    }

    fn undo_changes(&mut self) {
        while let Some(change) = self.changes.pop() {
            self.replace_solution(change.variable, change.earlier_solution);
        }
    }

    fn fits(&mut self, left: &Type, right: &Type) -> bool {
        if let Type::Variable(variable) = *right {
            if self.solve(variable, left) {
                return true;
            }
            if self.solution(variable).is_some() {
                return false;
            }
        }
        match (left, right) {
            (Type::Variable(variable), _) => self.solve(*variable, right),
            (Type::Dyn, _) | (_, Type::Dyn) | (Type::TypeOf(_), Type::TypeOf(_)) => true,
            (Type::Null, other) | (other, Type::Null) => may_be_null(other),
            _ => {
                is_same_kind(left, right)
                    && left
                        .parameters()
                        .zip(right.parameters())
                        .all(|(left, right)| self.fits(left, right))
            }
        }
    }

    /// Takes `ty` as evidence for a variable. If that has a solution already, it gets the more
    /// general of the two.
    fn solve(&mut self, variable: usize, ty: &Type) -> bool {
        if *ty == Type::Variable(variable) {
            return true;
        }
        let solution = match self.solution(variable).cloned() {
            Some(known) if known == *ty => return true,
            Some(known) if self.fits(ty, &known) => more_general(ty, &known).clone(),
            Some(_) => return false,
            None => ty.clone(),
        };
        // A variable that contained itself would be an endless type.
        if !self.mentions(&solution, variable) {
            let earlier_solution = self.replace_solution(variable, Some(solution));
            self.changes.push(Change {
                variable,
                earlier_solution,
            });
        }
        self.solution(variable).is_some()
    }

    fn mentions(&self, ty: &Type, wanted: usize) -> bool {
        match *ty {
            Type::Variable(variable) => {
                variable == wanted
                    || self
                        .solution(variable)
                        .is_some_and(|solution| self.mentions(solution, wanted))
            }
            _ => ty
                .parameters()
                .any(|parameter| self.mentions(parameter, wanted)),
        }
    }
}

/// Whether the types are the same apart from their parameters.
fn is_same_kind(left: &Type, right: &Type) -> bool {
    if matches!(left, Type::Object(_) | Type::Opaque(_)) {
        left == right
    } else {
        discriminant(left) == discriminant(right)
    }
}

fn may_be_null(ty: &Type) -> bool {
    !matches!(
        ty,
        Type::Bool
            | Type::Int
            | Type::Uint
            | Type::Double
            | Type::String
            | Type::Bytes
            | Type::List(_)
            | Type::Map(..)
            | Type::TypeOf(_)
            | Type::Variable(_)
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
        (Type::Dyn | Type::Variable(_), _) | (Type::TypeOf(_), Type::TypeOf(_)) => true,
        _ => {
            is_same_kind(left, right)
                && left
                    .parameters()
                    .zip(right.parameters())
                    .all(|(left, right)| is_as_general(left, right))
        }
    }
}
