//! Rules about input that the API server accepts on create, but that `kubectl apply`, server-side
//! apply or Helm fails to install. They do not apply to bundles, because OLM uses none of these.

pub mod chart;
pub mod server_side;
pub mod size;

use crate::finding::Families;

pub static FAMILIES: Families = &[size::RULES, chart::RULES, server_side::RULES];
