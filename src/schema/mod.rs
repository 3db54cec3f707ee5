//! Kubernetes' OpenAPI dialect.

pub mod format;
