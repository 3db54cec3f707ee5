//! Type-checks a policy's expressions against the kinds that it matches.

use crate::finding::{At, Families, Findings, declare_rules};
use crate::project::{CrdIndex, group_and_version};
use crdvet_base::kube::KubeVersion;
use crdvet_cel::{Mistake, Type};
use crdvet_kube::builtin::BuiltIn;
use crdvet_kube::policy::{Environment, FieldTypes};
use crdvet_yaml::Node;

pub static FAMILIES: Families = &[RULES];

declare_rules! {
    /// An expression of a ValidatingAdmissionPolicy reads a field that does not exist, or mistakes its type.
    ///
    /// The field must be missing from every kind that the policy matches. The server accepts the policy.
    /// The expression then fails on each object, or `has()` is always false.
    /// Nothing is checked if the policy matches a wildcard, or a resource whose CRD is not known.
    POLICY_FIELD = Warning "policy-field" in Described,
    bad "`object.spec.replica <= 5`, in a policy for Deployments.",
    good "`object.spec.replicas <= 5`, in the same policy.";
}

/// A policy that matches more kinds than this is not checked, which bounds the work.
const MOST_KINDS: usize = 32;

/// Checks a policy that the server accepts.
pub fn check(policy: &Node, crds: &CrdIndex, kube: KubeVersion, out: &mut Findings) {
    let Some(spec) = policy.get("spec").filter(|_| out.wants(&[&POLICY_FIELD])) else {
        return;
    };
    let mut environment = Environment::of_policy(spec, kube);
    environment.object = matched_types(spec, crds, kube).map_or(Type::Dyn, |types| types.to_cel());
    if let Some(types) = spec
        .field("paramKind")
        .and_then(|kind| param_types(kind, crds, kube))
    {
        environment.params = Some(types.to_cel());
    }

    for expression in environment.compile_policy(spec) {
        for error in expression.errors() {
            // Other type errors, such as joining lists of two types, do no harm when it runs.
            if matches!(
                error.mistake,
                Mistake::UnknownField | Mistake::ScalarOperands
            ) {
                let at = At::inside(expression.string_in(spec), error.span.range());
                out.add(&POLICY_FIELD, at, &error.message)
                    .help
                    .clone_from(&error.help);
            }
        }
    }
}

/// Returns the fields of all the resources that the policy matches, or `None` if any is not known.
fn matched_types(spec: &Node, crds: &CrdIndex, kube: KubeVersion) -> Option<FieldTypes> {
    let mut all = Vec::new();
    for rule in spec.get("matchConstraints")?.items_of("resourceRules") {
        let groups = rule.items_of("apiGroups");
        let resources = rule.items_of("resources");
        if groups.len().max(resources.len()) > MOST_KINDS
            || groups.iter().any(|group| group.text() == "*")
        {
            return None;
        }
        // A rule may list several groups, of which each has only some of the resources.
        for resource in resources {
            let known_before = all.len();
            for group in groups {
                all.extend(resource_types(group.text(), resource.text(), crds, kube));
            }
            if all.len() == known_before || all.len() > MOST_KINDS {
                return None;
            }
        }
    }
    all.into_iter().reduce(FieldTypes::or)
}

/// Returns the fields of a resource in all its versions. An object may be written in any of them.
fn resource_types(
    group: &str,
    plural: &str,
    crds: &CrdIndex,
    kube: KubeVersion,
) -> Option<FieldTypes> {
    let mut all = Vec::new();
    for kind in BuiltIn::all() {
        if kind.group() == group && kind.is_served_in(kube) && kind.resource() == plural {
            all.push(FieldTypes::of_built_in(kind.shape, kube));
        }
    }
    if let Some(copies) = crds.named(&format!("{plural}.{group}")) {
        for copy in copies.all().iter().take(MOST_KINDS) {
            let crd = copy.model().ok()?.crd();
            for version in &crd.versions {
                let definition = crd.definition(version);
                all.push(FieldTypes::of_resource(
                    definition.schema.filter(|_| definition.prunes)?,
                    kube,
                ));
            }
        }
    }
    all.into_iter().reduce(FieldTypes::or)
}

fn param_types(param_kind: &Node, crds: &CrdIndex, kube: KubeVersion) -> Option<FieldTypes> {
    if let Some(kind) = BuiltIn::of(param_kind) {
        return Some(FieldTypes::of_built_in(kind.shape, kube));
    }
    let (group, _) = group_and_version(param_kind);
    let copy = crds
        .of_kind(group, param_kind.text_of("kind"))?
        .all()
        .first()?;
    resource_types(group, copy.names.text_of("plural"), crds, kube)
}
