//! The functions by which an admission policy asks what the requesting user may do.
//!
//! They mirror `Authz` in k8s.io/apiserver/pkg/cel/library. Only a cluster knows the answers, so
//! every call type-checks and none has a value.

use super::{Args, Availability, EvalResult, Library};
use crate::cost::Price;
use crate::error::EvalError;
use crdvet_base::kube::Feature;

pub fn declare(library: &mut Library) {
    library.availability = Availability::Since(Feature::AuthorizerLibrary);
    for signature in [
        "Authorizer.path(string) PathCheck",
        "Authorizer.group(string) GroupCheck",
        "Authorizer.serviceAccount(string, string) Authorizer",
        "GroupCheck.resource(string) ResourceCheck",
        "ResourceCheck.subresource(string) ResourceCheck",
        "ResourceCheck.namespace(string) ResourceCheck",
        "ResourceCheck.name(string) ResourceCheck",
        "PathCheck.check(string) Decision",
        "ResourceCheck.check(string) Decision",
        "Decision.allowed() bool",
        "Decision.reason() string",
        "Decision.errored() bool",
        "Decision.error() string",
    ] {
        library.add(signature, Price::Unit, ask_the_cluster);
    }

    library.availability = Availability::Since(Feature::AuthorizerSelectors);
    for signature in [
        "ResourceCheck.fieldSelector(string) ResourceCheck",
        "ResourceCheck.labelSelector(string) ResourceCheck",
    ] {
        library.add(signature, Price::Unit, ask_the_cluster);
    }
}

fn ask_the_cluster(_: &mut Args) -> EvalResult {
    Err(EvalError::Unknown)
}
