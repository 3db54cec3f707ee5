//! Tells you, with no cluster, whether Kubernetes CRDs and OLM bundles will install.

mod cel;
mod gostd;
mod image;
mod kube;
mod names;
mod schema;
mod semver;
