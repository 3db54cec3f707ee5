//! The Deployments, ServiceAccounts and roles of the CSV's install strategy.

use std::collections::HashSet;

use super::{Built, Origin, RBAC, Source, child, list, map, ports, slot, steps};
use crate::bundle::fields::{at, field, items, text};
use crate::bundle::{Csv, decode};
use crdvet_yaml::{Entry, Node, Value};

const POD_ANNOTATIONS: &str = "spec.template.metadata.annotations";
/// The volumes that OLM adds to a Deployment that serves a webhook or an API, and where it mounts them.
const CERTIFICATES: [(&str, &str); 2] = [
    ("apiservice-cert", "/apiserver.local.config/certificates"),
    ("webhook-cert", "/tmp/k8s-webhook-server/serving-certs"),
];

pub fn deployments(csv: Csv<'_>) -> impl Iterator<Item = Built<'_>> {
    // OLM copies all of the CSV's annotations to each pod, and the server reads only a few of Kubernetes' own.
    const MOST_INHERITED: usize = 100;
    let annotations = at(csv.root, "metadata.annotations")
        .map_or(&[][..], Node::entries)
        .iter();
    let inherited: Vec<_> = annotations
        .filter(|it| it.key.contains("kubernetes.io/"))
        .take(MOST_INHERITED)
        .collect();
    let serving: HashSet<_> = ports(csv).map(|port| port.deployment).collect();
    csv.deployments().iter().map(move |entry| {
        let mut built = Built::new(Source::Strategy, entry, "apps/v1", "Deployment");
        let mut sent = decode::respelled(entry, "spec.install.spec.deployments");
        for (to, from) in [
            ("metadata.name", "name"),
            ("metadata.labels", "label"),
            ("spec", "spec"),
        ] {
            if let Some(value) = child(&mut sent, from) {
                built.set(to, std::mem::replace(value, Value::Null.into()));
            }
            built.trace(to, entry, from, None);
        }
        built.set("spec.revisionHistoryLimit", 1.into());
        inherited
            .iter()
            .for_each(|annotation| inherit(annotation, &mut built));
        if let Some(pod) = slot(&mut built.object, "spec.template.spec") {
            members(pod, "containers")
                .iter_mut()
                .for_each(name_condition);
            if serving.contains(text(entry, "name")) {
                CERTIFICATES
                    .iter()
                    .for_each(|(name, path)| add_certificate(pod, name, path));
            }
        }
        built
    })
}

fn inherit<'b>(Entry { key, value, .. }: &'b Entry, built: &mut Built<'b>) {
    let Some(annotations) = slot(&mut built.object, POD_ANNOTATIONS) else {
        return;
    };
    if annotations.is_null() {
        *annotations = map([]);
    }
    if let Some(annotations) = annotations.as_map_mut() {
        annotations.insert(key, value.text().into());
    }
    let path = steps(POD_ANNOTATIONS)
        .into_iter()
        .chain([(**key).into()])
        .collect();
    built.origins.insert(
        path,
        Origin {
            holder: value,
            path: Vec::new(),
            derivation: None,
        },
    );
}

fn members<'n>(object: &'n mut Node, key: &str) -> &'n mut [Node] {
    match child(object, key).map(|node| &mut node.value) {
        Some(Value::List(items)) => items,
        _ => &mut [],
    }
}

fn append(object: &mut Node, key: &str, item: Node) {
    match slot(object, key) {
        Some(Node {
            value: Value::List(items),
            ..
        }) => items.push(item),
        Some(other) => *other = list([item]),
        None => {}
    }
}

/// OLM sets this variable, in place of any that the container has.
fn name_condition(container: &mut Node) {
    const NAME: &str = "OPERATOR_CONDITION_NAME";
    for variable in members(container, "env")
        .iter_mut()
        .filter(|it| it.text_of("name") == NAME)
    {
        *variable = map([("name", NAME.into())]);
    }
}

/// It replaces a volume of the same name, and a mount at the same path. Init containers get no mount.
fn add_certificate(pod: &mut Node, name: &str, path: &str) {
    let volume = map([
        ("name", name.into()),
        ("secret", map([("secretName", "certificate".into())])),
    ]);
    match members(pod, "volumes")
        .iter_mut()
        .find(|it| it.text_of("name") == name)
    {
        Some(own) => *own = volume,
        None => append(pod, "volumes", volume),
    }
    for container in members(pod, "containers") {
        let mount = map([("name", name.into()), ("mountPath", path.into())]);
        let is_taken =
            |it: &&mut Node| it.text_of("name") == name || it.text_of("mountPath") == path;
        match members(container, "volumeMounts").iter_mut().find(is_taken) {
            Some(own) if own.text_of("name") == name => {}
            Some(own) => *own = mount,
            None => append(container, "volumeMounts", mount),
        }
    }
}

/// The bindings are left out, since they hold only the names of the other two.
pub fn accounts_and_roles(csv: Csv<'_>) -> Vec<Built<'_>> {
    let (mut built, mut accounts) = (Vec::new(), HashSet::new());
    for (kind, path) in [
        ("Role", "spec.install.spec.permissions"),
        ("ClusterRole", "spec.install.spec.clusterPermissions"),
    ] {
        for entry in items(csv.root, path) {
            let name = text(entry, "serviceAccountName");
            if accounts.insert(name) {
                let account =
                    built.push_mut(Built::new(Source::Strategy, entry, "v1", "ServiceAccount"));
                account.set("metadata.name", name.into());
                account.trace("metadata.name", entry, "serviceAccountName", None);
            }
            if field(entry, "rules").is_some() {
                let role = built.push_mut(Built::new(Source::Strategy, entry, RBAC, kind));
                role.set("metadata.name", "generated".into());
                if let Some(rules) = child(&mut decode::respelled(entry, path), "rules") {
                    role.set("rules", std::mem::replace(rules, Value::Null.into()));
                }
            }
        }
    }
    built
}
