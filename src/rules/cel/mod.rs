//! The rules about `x-kubernetes-validations`.

use super::{Context, Families, Findings};
use crate::crd::Crd;

pub static FAMILIES: Families = &[];

pub fn check(_crd: &Crd<'_>, _context: Context, _out: &mut Findings) {}
