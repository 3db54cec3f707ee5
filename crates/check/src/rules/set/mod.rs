//! The rules about objects that the server accepts one by one, and that do not fit each other.
//!
//! All are warnings, since nothing rejects such a set, and each needs evidence in the set itself.

mod bindings;
pub mod copies;
mod descriptors;
pub mod images;
mod keys;
mod pod_security;
mod ports;
mod references;
mod repeated;
mod resources;
mod rights;

use crate::finding::{Check, Families, Findings};
use crate::rules::bundle::BundledCrd;
use crate::set::{Miss, ObjectSet};
use crdvet_base::kube::KubeVersion;
use crdvet_base::wording::{Help, code};
use crdvet_yaml::Node;

pub static FAMILIES: Families = &[
    rights::RULES,
    resources::RULES,
    bindings::RULES,
    ports::RULES,
    references::RULES,
    keys::RULES,
    repeated::RULES,
    descriptors::RULES,
    pod_security::RULES,
    images::RULES,
];

/// What the examples of most of these rules stand for. In the manual, it ends the sentence "The
/// examples show …".
pub const STREAM: &str = "objects that change or join an operator in the namespace `shop`, which has the CRD `widgets.example.com` and whose other objects are all named `widget-operator`";

pub fn has_rule(id: &str) -> bool {
    super::members(FAMILIES).any(|rule| rule.id == id)
}

/// The cluster that a set is meant for.
#[derive(Clone, Copy)]
pub struct Target {
    pub kube: KubeVersion,
    pub is_openshift: bool,
}

type SetCheck = fn(&ObjectSet<'_>, Target, &mut Findings);

static CHECKS: &[Check<SetCheck>] = &[
    (rights::RULES, |set, _, out| rights::check(set, out)),
    (resources::RULES, |set, _, out| resources::check(set, out)),
    (bindings::RULES, |set, _, out| bindings::check(set, out)),
    (ports::RULES, |set, _, out| ports::check(set, out)),
    (references::RULES, |set, _, out| references::check(set, out)),
    (keys::RULES, |set, _, out| keys::check(set, out)),
    (repeated::RULES, |set, _, out| repeated::check(set, out)),
    (pod_security::RULES, pod_security::check),
    (images::RULES, |set, _, out| images::check(set, out)),
];

/// `bundled_crds` are the full models of a bundle's CRDs. A stream has none.
pub fn check(
    set: &ObjectSet<'_>,
    bundled_crds: &[BundledCrd<'_>],
    target: Target,
    out: &mut Findings,
) {
    for check in out.plan(CHECKS) {
        check(set, target, out);
    }
    if let Some(csv) = set.csv
        && out.wants(descriptors::RULES)
    {
        descriptors::check(csv, bundled_crds, out);
    }
}

/// Says to write another value. The fix needs a look, since it may be the other end that is wrong, and
/// since it may give rights or traffic to what had none.
fn write_instead(written: &Node, meant: &str) -> Help {
    Help::from(format!("write {}", code(meant)))
        .replacing(written.text(), meant)
        .sure_if(false)
}

/// A name and a namespace that stand for an object.
#[derive(Clone, Copy)]
struct Reference<'s> {
    name: &'s Node,
    namespace: Option<&'s Node>,
}

impl<'s> Reference<'s> {
    /// Returns the value to correct, and how.
    fn correction(self, miss: &Miss<'_>) -> (&'s Node, Help) {
        let name = miss.meant.name.text();
        let namespace = miss.meant.namespace;
        match self.namespace {
            Some(written) if !miss.has_wrong_name => (written, write_instead(written, namespace)),
            _ if miss.has_wrong_namespace => {
                let help = format!(
                    "write {}, with the namespace {}",
                    code(name),
                    code(namespace)
                );
                (self.name, help.into())
            }
            _ => (self.name, write_instead(self.name, name)),
        }
    }

    /// Names what it asks for, as in "Service `web` in `shop`".
    fn describe(self, kind: &str, miss: &Miss<'_>) -> String {
        let name = code(self.name.text());
        match self.namespace {
            Some(namespace) if miss.has_wrong_namespace => {
                format!("{kind} {name} in {}", code(namespace.text()))
            }
            _ => format!("{kind} {name}"),
        }
    }
}

/// Says that a name is not among a few, and lists those.
fn only_these<'n>(names: impl IntoIterator<Item = &'n str>) -> Option<String> {
    const SHOWN_NAMES: usize = 6;
    let names: Vec<_> = names.into_iter().take(SHOWN_NAMES + 1).collect();
    (1..=SHOWN_NAMES)
        .contains(&names.len())
        .then(|| crdvet_base::wording::one_of(names))
}
