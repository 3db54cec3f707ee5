//! Two objects that are one object to the server.

use std::collections::HashMap;

use super::STREAM;
use crate::bundle::CSV_KIND;
use crate::bundle::fields::at;
use crate::finding::{At, Findings, declare_rules};
use crate::set::{CRD, ObjectSet, SetObject};
use crdvet_base::wording::code;
use crdvet_kube::builtin::BuiltIn;

declare_rules! {
    /// Two different objects have one kind, name and namespace, so only one of them lasts.
    ///
    /// Custom resources are compared only in a set that has a workload, since samples often share a name.
    OBJECT_REPEATED = Warning "object-repeated" in Other(STREAM),
    bad "- {kind: ConfigMap, metadata: {name: settings}, data: {zone: east}}\n- {kind: ConfigMap, metadata: {name: settings}, data: {zone: west}}",
    good "- {kind: ConfigMap, metadata: {name: east}, data: {zone: east}}\n- {kind: ConfigMap, metadata: {name: west}, data: {zone: west}}";
}

pub fn check(set: &ObjectSet<'_>, out: &mut Findings) {
    let mut by_identity: HashMap<_, SetObject<'_>> = HashMap::new();
    for &object in &set.objects {
        // CRDs and CSVs have rules of their own, and Helm creates each hook at a time of its own.
        let is_hook = at(object.node, "metadata.annotations")
            .is_some_and(|all| all.get("helm.sh/hook").is_some());
        if object.name.is_empty()
            || !object.is_readable
            || object.kind == CRD
            || object.kind.1 == CSV_KIND
            || is_hook
        {
            continue;
        }
        let built_in = BuiltIn::of(object.node);
        // A file of samples often shows one resource in several ways.
        if built_in.is_none() && set.workloads.all.is_empty() {
            continue;
        }
        let is_cluster_wide = built_in.is_some_and(|kind| !kind.is_namespaced);
        let namespace = if is_cluster_wide {
            ""
        } else {
            object.namespace
        };
        if let Some(earlier) = by_identity.insert((object.kind, namespace, object.name), object)
            && earlier.digest != object.digest
        {
            let message = format!(
                "another {} is named {} too, and differs from this one, so only one of them lasts",
                object.kind.1,
                code(object.name)
            );
            out.add(
                &OBJECT_REPEATED,
                At::path(object.node, &["metadata", "name"]),
                message,
            )
            .related(
                At::path(earlier.node, &["metadata", "name"]),
                "the other one",
            )
            .help("merge the two, or rename one");
        }
    }
}
