//! Changes between two CRDs that break resources or clients.

use crate::rules::Families;

pub static FAMILIES: Families = &[];
