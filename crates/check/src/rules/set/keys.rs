//! A pod that needs a key which its ConfigMap or its Secret lacks.

use super::{STREAM, only_these, write_instead};
use crate::bundle::fields::{at, entries, field, is_true, items, text};
use crate::finding::{Findings, declare_rules};
use crate::set::{ObjectSet, SetObject, Workload};
use crdvet_base::wording::{closest, code};
use crdvet_yaml::Node;

declare_rules! {
    /// A variable or a volume needs a key that the shipped ConfigMap or Secret lacks, so its container never starts.
    ///
    /// This is not reported for an `optional` key, or for an object that is empty or asks some controller to fill it.
    KEY_MISSING = Warning "key-missing" in Other(STREAM),
    bad "- kind: ConfigMap\n  metadata: {name: widget-settings}\n  data: {region: east}\n- kind: Deployment\n  metadata: {name: widget-operator}\n  spec:\n    template:\n      spec:\n        volumes:\n        - {name: settings, configMap: {name: widget-settings, items: [{key: zone, path: zone}]}}",
    good "- kind: ConfigMap\n  metadata: {name: widget-settings}\n  data: {zone: east}\n- kind: Deployment\n  metadata: {name: widget-operator}\n  spec:\n    template:\n      spec:\n        volumes:\n        - {name: settings, configMap: {name: widget-settings, items: [{key: zone, path: zone}]}}";
}

const DATA_KEYS: [&str; 3] = ["data", "binaryData", "stringData"];
/// A label or an annotation with one of these in its key asks a controller to add keys.
const FILLING_WORDS: [&str; 6] = [
    "inject",
    "replicat",
    "reflect",
    "generat",
    "cert-manager.io",
    "service-account.name",
];

pub fn check(set: &ObjectSet<'_>, out: &mut Findings) {
    for workload in &set.workloads.all {
        for variable in workload
            .containers()
            .flat_map(|container| items(container, "env"))
        {
            for (kind, path) in [
                ("ConfigMap", "valueFrom.configMapKeyRef"),
                ("Secret", "valueFrom.secretKeyRef"),
            ] {
                if let Some(source) = at(variable, path) {
                    check_keys(
                        set,
                        workload,
                        kind,
                        source,
                        std::slice::from_ref(source),
                        out,
                    );
                }
            }
        }
        for volume in items(workload.pod, "volumes") {
            for holder in [volume]
                .into_iter()
                .chain(items(volume, "projected.sources"))
            {
                for (kind, key) in [("ConfigMap", "configMap"), ("Secret", "secret")] {
                    if let Some(source) = field(holder, key) {
                        check_keys(set, workload, kind, source, items(source, "items"), out);
                    }
                }
            }
        }
    }
}

/// `source` names the object, and each of the `readers` has a `key`.
fn check_keys<'s>(
    set: &ObjectSet<'s>,
    workload: &Workload<'s>,
    kind: &'s str,
    source: &Node,
    readers: &[Node],
    out: &mut Findings,
) {
    let name = field(source, "name")
        .or(field(source, "secretName"))
        .map_or("", Node::text);
    let Some(named) = set.find(("", kind), workload.namespace, name) else {
        return;
    };
    let Some(object) = named
        .object
        .filter(|object| object.is_readable && !is_true(source, "optional"))
    else {
        return;
    };
    let all_keys = || {
        DATA_KEYS
            .iter()
            .flat_map(|data| entries(object.node, data))
            .map(|entry| &*entry.key)
    };
    for key in readers.iter().filter_map(|reader| field(reader, "key")) {
        let is_there = DATA_KEYS.iter().any(|data| {
            field(object.node, data).is_some_and(|data| data.get(key.text()).is_some())
        });
        if is_there || all_keys().next().is_none() || is_filled_later(set, object) {
            continue;
        }
        let message = format!(
            "the {kind} {} has no key {}, so the pod of {} never starts",
            code(name),
            code(key.text()),
            workload.title()
        );
        let finding = out.add(&KEY_MISSING, key, message);
        finding.related(named.name, format!("the {kind}"));
        if let Some(meant) = closest(key.text(), all_keys()) {
            finding.help(write_instead(key, meant));
        } else if let Some(keys) = only_these(all_keys()) {
            finding.help(format!("add the key to the {kind}, or write {keys}"));
        } else {
            finding.help(format!(
                "add the key to the {kind}, or mark it `optional: true`"
            ));
        }
    }
}

fn is_filled_later(set: &ObjectSet<'_>, object: SetObject<'_>) -> bool {
    let labels = entries(object.node, "metadata.labels");
    let annotations = entries(object.node, "metadata.annotations");
    !set.steps.spend(labels.len() + annotations.len())
        || text(object.node, "type") == "kubernetes.io/service-account-token"
        || labels
            .iter()
            .chain(annotations)
            .any(|entry| FILLING_WORDS.iter().any(|word| entry.key.contains(word)))
}
