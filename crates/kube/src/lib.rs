//! What the Kubernetes API server does with an object. It gives violations, and knows nothing of
//! findings.
//!
//! [`crd::Crd::read`] models a CRD, and [`schema::Schema`] its OpenAPI schemas.
//! [`admit::Endpoint::write`] creates or updates a custom resource under one of them.
//! [`builtin::review`] does the same for a built-in kind. [`samples::SampleBuilder`] goes the other
//! way, and builds values that a schema accepts. [`rbac`] and [`pod_security`] say what the server
//! authorizes, and which pods it admits.

pub mod admit;
pub mod builtin;
pub mod crd;
pub mod pod_security;
pub mod policy;
pub mod rbac;
pub mod samples;
pub mod schema;
