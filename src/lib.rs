//! Tells you, with no cluster, whether Kubernetes CRDs and OLM bundles will install.

mod cel;
mod image;
mod kube;
