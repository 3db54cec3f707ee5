//! The rules about OLM bundles.

use super::Families;

pub static FAMILIES: Families = &[];
