//! The pods of a set, each as the template that a workload makes it from.

use std::collections::HashMap;

use super::{Account, KindKey, SetObject, Steps};
use crate::bundle::Csv;
use crate::bundle::fields::{at, entries, field, items, non_empty_string, strings, text};
use crdvet_base::wording::code;
use crdvet_yaml::{Entry, Node};

#[derive(Clone, Copy)]
pub struct Workload<'s> {
    pub kind: &'s str,
    pub name: &'s str,
    pub namespace: &'s str,
    /// The pod's `metadata` and `spec`.
    pub template: &'s Node,
    /// That `spec`.
    pub pod: &'s Node,
}

/// Returns where a kind has its pod's template. That of a Pod is the object itself.
pub(super) fn template_path(kind: KindKey<'_>) -> Option<&'static [&'static str]> {
    match kind {
        ("", "Pod") => Some(&[]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template"]),
        ("", "ReplicationController")
        | ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job") => Some(&["spec", "template"]),
        _ => None,
    }
}

impl<'s> Workload<'s> {
    /// Names it in a message, as in "the Deployment `web`".
    pub fn title(&self) -> String {
        format!("the {} {}", self.kind, code(self.name))
    }

    /// Returns the containers, and then the init containers.
    pub fn containers(&self) -> impl Iterator<Item = &'s Node> + use<'s> {
        items(self.pod, "containers")
            .iter()
            .chain(items(self.pod, "initContainers"))
    }

    pub fn ports(&self) -> impl Iterator<Item = &'s Node> + use<'s> {
        self.containers()
            .flat_map(|container| items(container, "ports"))
    }

    pub fn labels(&self) -> &'s [Entry] {
        entries(self.template, "metadata.labels")
    }

    pub fn label(&self, key: &str) -> Option<&'s Node> {
        at(self.template, "metadata.labels")?.get(key)
    }

    /// Returns the value that names the pod's account, unless it runs as `default` by omission.
    pub fn account_name(&self) -> Option<&'s Node> {
        non_empty_string(self.pod, "serviceAccountName")
            .or(non_empty_string(self.pod, "serviceAccount"))
    }

    pub fn account(&self) -> Account<'s> {
        Account {
            namespace: self.namespace,
            name: self.account_name().map_or("default", Node::text),
        }
    }

    /// Whether a container's command, arguments or variables have this text in them.
    pub fn mentions(&self, wanted: &str) -> bool {
        self.containers().any(|container| {
            let values = items(container, "env")
                .iter()
                .map(|variable| text(variable, "value"));
            let mut words = strings(container, "command")
                .chain(strings(container, "args"))
                .chain(values);
            words.any(|word| word.contains(wanted))
        })
    }
}

/// A namespace, a label's key and its value. The namespace is None for the pods of all.
type LabelKey<'s> = (Option<&'s str>, &'s str, &'s str);

#[derive(Default)]
pub struct Workloads<'s> {
    pub all: Vec<Workload<'s>>,
    /// Whether the set has a workload that is not readable, and so is not among those.
    pub is_incomplete: bool,
    by_label: HashMap<LabelKey<'s>, Vec<usize>>,
    by_namespace: HashMap<&'s str, Vec<usize>>,
}

impl<'s> Workloads<'s> {
    pub(super) fn new(objects: &[SetObject<'s>], csv: Option<Csv<'s>>) -> Self {
        let mut workloads = Self::default();
        for object in objects {
            let Some(path) = template_path(object.kind) else {
                continue;
            };
            if object.is_readable {
                workloads.add(
                    object.kind.1,
                    object.namespace,
                    object.name,
                    object.node.at(path),
                );
            } else {
                workloads.is_incomplete = true;
            }
        }
        for entry in csv.iter().flat_map(Csv::deployments) {
            workloads.add(
                "Deployment",
                "",
                text(entry, "name"),
                at(entry, "spec.template"),
            );
        }
        workloads
    }

    fn add(
        &mut self,
        kind: &'s str,
        namespace: &'s str,
        name: &'s str,
        template: Option<&'s Node>,
    ) {
        let Some((template, pod)) =
            template.and_then(|template| Some((template, field(template, "spec")?)))
        else {
            return;
        };
        let workload = Workload {
            kind,
            name,
            namespace,
            template,
            pod,
        };
        let position = self.all.len();
        for label in workload.labels() {
            for scope in [None, Some(namespace)] {
                self.by_label
                    .entry((scope, &label.key, label.value.text()))
                    .or_default()
                    .push(position);
            }
        }
        self.by_namespace
            .entry(namespace)
            .or_default()
            .push(position);
        self.all.push(workload);
    }

    /// Returns the workloads whose pods a Service's selector selects, or None past the limit on work.
    pub fn selected_by(
        &self,
        namespace: &'s str,
        selector: &'s [Entry],
        steps: &Steps,
    ) -> Option<Vec<Workload<'s>>> {
        let mut scopes = vec![None];
        if !namespace.is_empty() {
            scopes = vec![Some(namespace), Some("")];
        }
        let mut selected = Vec::new();
        for scope in scopes {
            let with_label = |label: &'s Entry| {
                let positions = self.by_label.get(&(scope, &*label.key, label.value.text()));
                positions.map_or(&[][..], Vec::as_slice)
            };
            let mut rarest: Option<&[usize]> = None;
            for positions in selector.iter().map(with_label) {
                if rarest.is_none_or(|rarest| positions.len() < rarest.len()) {
                    rarest = Some(positions);
                }
            }
            let candidates = rarest.unwrap_or_default();
            if !steps.spend(candidates.len() * selector.len()) {
                return None;
            }
            for workload in candidates
                .iter()
                .filter_map(|&position| self.all.get(position))
            {
                let has_label = |wanted: &Entry| {
                    workload
                        .label(&wanted.key)
                        .is_some_and(|value| value.text() == wanted.value.text())
                };
                if selector.iter().all(has_label) {
                    selected.push(*workload);
                }
            }
        }
        Some(selected)
    }

    /// Returns the workloads that may be in a namespace.
    pub fn in_namespace(&self, namespace: &'s str) -> Box<dyn Iterator<Item = &Workload<'s>> + '_> {
        if namespace.is_empty() {
            return Box::new(self.all.iter());
        }
        let lists = [self.by_namespace.get(namespace), self.by_namespace.get("")];
        let positions = lists.into_iter().flatten().flatten();
        Box::new(positions.filter_map(|&position| self.all.get(position)))
    }
}
