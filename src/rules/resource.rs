//! A custom resource against its CRD.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::Context;
use super::document::INPUT_LIMIT;
use crate::finding::{At, Families, Findings, Rule, Severity, declare_rules};
use crate::workspace::group_and_version;
use crdvet_base::kube::KubeVersion;
use crdvet_base::limits::OLD_OBJECTS;
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_kube::admit::cel::Sites;
use crdvet_kube::admit::{
    Admitted, Endpoint, RulesNotRun, Unknowns, Violation, ViolationKind, Write,
};
use crdvet_kube::crd::{Crd, Version};
use crdvet_yaml::{Node, NodeId};

pub static FAMILIES: Families = &[RULES, super::typos::RULES];

declare_rules! {
    /// A resource's version is not one that its CRD serves.
    VERSION_NOT_SERVED = Error "version-not-served" in Resource("type: object"),
    bad "apiVersion: example.com/v2",
    good "apiVersion: example.com/v1";

    /// A resource uses a version that its CRD marks as deprecated.
    VERSION_DEPRECATED = Warning "version-deprecated" in Resource("type: object"),
    bad "apiVersion: example.com/v1alpha1",
    good "apiVersion: example.com/v1";

    /// A resource has a field that its schema does not.
    ///
    /// The server rejects it under strict field validation. Where nothing is strict, the field is pruned,
    /// and this is a warning.
    RESOURCE_UNKNOWN_FIELD = Error "resource-unknown-field" in Resource("type: object\nproperties:\n  replicas: {type: integer}"),
    bad "spec: {replica: 3}",
    good "spec: {replicas: 3}";

    /// A resource lacks a field that its schema requires.
    ///
    /// Defaults are filled in first. A `null` counts as missing unless the field is nullable.
    RESOURCE_MISSING_FIELD = Error "resource-missing-field" in Resource("type: object\nrequired: [image]\nproperties:\n  image: {type: string}"),
    bad "spec: {}",
    good "spec: {image: example.com/widget}";

    /// A value in a resource does not fit its schema.
    ///
    /// That covers types, formats, enums, bounds, lengths, patterns, `anyOf`, `oneOf` and `not`, and the
    /// counts that the scale subresource reads.
    RESOURCE_VALUE = Error "resource-value" in Resource("type: object\nproperties:\n  replicas: {type: integer, minimum: 1}"),
    bad "spec: {replicas: 0}",
    good "spec: {replicas: 1}";

    /// A list of type `set` or `map` holds the same item or key twice.
    RESOURCE_DUPLICATE_ITEM = Error "resource-duplicate-item" in Resource("type: array\nx-kubernetes-list-type: set\nitems: {type: string}"),
    bad "spec: [a, b, a]",
    good "spec: [a, b]";

    /// The name or other metadata of a resource, or of one embedded in it, is not valid.
    RESOURCE_METADATA = Error "resource-metadata" in Resource("type: object"),
    bad "metadata: {name: My_Widget}",
    good "metadata: {name: my-widget}";

    /// A resource fails a CEL rule of its schema.
    ///
    /// Rules that compare with `oldSelf` run on an update, which `--old` or `--against` makes of it. As on
    /// the server, no rule runs while a type, an enum, a required field or an upper limit of size is wrong.
    RESOURCE_RULE = Error "resource-rule" in Described,
    bad "`spec: {min: 3, max: 2}` under the rule `self.min <= self.max`.",
    good "`spec: {min: 2, max: 3}` under the same rule.";

    /// A resource has no known CRD, in a group that `--require-crds` names.
    CRD_NOT_FOUND = Error "crd-not-found" in Described,
    bad "A `Widgit` of `example.com`, with `--require-crds example.com` and only the CRD of `Widget`.",
    good "A `Widget` of `example.com`, with the same flag and CRD.";

    /// Several old objects have a resource's kind and name, and the update is not allowed for all of them.
    ///
    /// A manifest with no namespace may replace the object of that name in any namespace. It is checked
    /// against each, up to 100. If the server rejects every one of those updates, that is an error instead.
    OLD_AMBIGUOUS = Warning "old-ambiguous" in Described,
    bad "A `cache` with no namespace, and `--old` with one in `dev` that it may replace and one in `prod` that it may not.",
    good "The same `cache` with `namespace: dev`.";
}

/// The CEL rules of each version of a CRD that has been used, for each release of Kubernetes.
#[derive(Default)]
pub struct CompiledRules<'s, 'a>(HashMap<(NodeId, KubeVersion), OnceLock<Sites<'s, 'a>>>);

impl<'s, 'a> CompiledRules<'s, 'a> {
    /// One whose writes share the work of compiling the version's rules.
    pub fn endpoint(
        &mut self,
        crd: &'s Crd<'a>,
        version: &'s Version<'a>,
        kube: KubeVersion,
    ) -> Endpoint<'_, 's, 'a> {
        let rules = Some(&*self.0.entry((version.node.id(), kube)).or_default());
        Endpoint {
            rules,
            ..Endpoint::new(crd.definition(version), kube)
        }
    }
}

/// Checks a resource of the CRD's group and kind, as an update of `old` or else as a create. With `compiled`,
/// many resources share the work of compiling their rules. Gives the CEL rules that could not run.
pub fn check<'s, 'a>(
    resource: &Node,
    old: Option<&Node>,
    crd: &'s Crd<'a>,
    context: Context,
    compiled: Option<&mut CompiledRules<'s, 'a>>,
    out: &mut Findings,
) -> RulesNotRun {
    write(resource, old, crd, context, compiled, out)
        .map(|admitted| admitted.not_run)
        .unwrap_or_default()
}

/// As `check`, and gives all that came of the write. None if its version is not served.
pub fn write<'s, 'a>(
    resource: &Node,
    old: Option<&Node>,
    crd: &'s Crd<'a>,
    context: Context,
    compiled: Option<&mut CompiledRules<'s, 'a>>,
    out: &mut Findings,
) -> Option<Admitted> {
    let version = served_version(resource, crd, out).filter(|_| !out.has_overflowed())?;
    let endpoint = match compiled {
        Some(compiled) => compiled.endpoint(crd, version, context.kube),
        None => Endpoint::new(crd.definition(version), context.kube),
    };
    let needs_webhook = old.is_some_and(|old| needs_webhook(crd, old, resource));
    let old = old.filter(|_| !needs_webhook);
    let unknowns = unknown_values(resource, old, out);
    let admitted = Endpoint {
        unknowns: &unknowns,
        ..endpoint
    }
    .write(resource, old.map_or(Write::Create, Write::Update));
    let mark = out.mark();
    report(
        resource,
        old,
        &admitted.violations,
        crd,
        endpoint.definition.has_status(),
        context,
        out,
    );
    for finding in out.since(mark).iter_mut().filter(|_| needs_webhook) {
        finding.note("it was checked as a create, since only the CRD's webhook can convert the old object to this version");
    }
    Some(admitted)
}

/// The values that `out` has marked as filled in or decrypted later.
fn unknown_values(resource: &Node, old: Option<&Node>, out: &Findings) -> Unknowns {
    let mut unknowns = Unknowns::default();
    if !out.has_doubts() {
        return unknowns;
    }
    let mut pending = vec![resource];
    pending.extend(old);
    while let Some(node) = pending.pop() {
        // An unknown key may turn out to be any field. The `sops` key is only removed.
        let has_unknown_key = node
            .entries()
            .iter()
            .any(|it| it.key != "sops" && out.has_unknown_key(&it.value));
        if has_unknown_key || out.is_unknown(node) {
            unknowns.insert(node);
        }
        pending.extend(node.children());
    }
    unknowns
}

/// Whether only the CRD's conversion webhook knows what the old resource is in the new one's version.
pub fn needs_webhook(crd: &Crd<'_>, old: &Node, new: &Node) -> bool {
    old.text_of("apiVersion") != new.text_of("apiVersion")
        && crd
            .root
            .at(&["spec", "conversion", "strategy"])
            .is_some_and(|it| it.text() == "Webhook")
}

fn report(
    resource: &Node,
    old: Option<&Node>,
    violations: &[Violation],
    crd: &Crd<'_>,
    keeps_status: bool,
    context: Context,
    out: &mut Findings,
) {
    let dropped_by = context.dropped_by();
    // A misspelt field is also a missing one, and that is one mistake.
    let misspelt: HashSet<_> = violations
        .iter()
        .filter(|_| dropped_by.is_none())
        .filter_map(Violation::meant)
        .collect();
    for violation in violations {
        match &violation.kind {
            ViolationKind::Required(key) if misspelt.contains(&violation.path.join(&**key)) => {
                continue;
            }
            // These look at a whole object or item, and what is filled in there may well satisfy them.
            ViolationKind::Combinator | ViolationKind::Duplicate
                if out.doubts_within(resource.descend(&violation.path).0) =>
            {
                continue;
            }
            _ => {}
        }
        let message = describe(violation, resource, crd.kind, keeps_status && old.is_some());
        let finding = out.add(
            rule_of(&violation.kind),
            At::violation(resource, violation),
            message,
        );
        finding.help(violation.advice());
        if let Some((old, path)) = old.zip(violation.old.as_ref()) {
            match old.descend(path) {
                (value, []) => finding.related(value, "the old value"),
                (above, _) => finding.related(above, "the old value comes from a default"),
            };
        }
        if let Some(keyword) = violation.keyword {
            finding.related(At::Node(keyword), "in the schema");
        }
        if violation.kind == ViolationKind::UnknownField {
            finding.about_key();
        }
        if violation.kind == ViolationKind::UnknownField && dropped_by.is_some() {
            finding.severity(Severity::Warning).message += ", so the server drops it";
        }
    }
}

/// The error for a resource of this kind, as it was written. `keeps_status` says that its `status` is the stored one.
pub fn describe(violation: &Violation, resource: &Node, kind: &str, keeps_status: bool) -> String {
    let is_in_status = violation.path.steps().first() == Some(&"status".into());
    let origin = match violation.kind {
        ViolationKind::UnknownField => "",
        _ if keeps_status && is_in_status => " (the update keeps the stored `status`)",
        _ if !resource.descend(&violation.path).1.is_empty() => " (it comes from a default)",
        _ => "",
    };
    violation.sentence(&format!("the {kind}")) + origin
}

/// `known` has the kinds of its group that have a CRD.
pub fn report_missing_crd<'k>(
    resource: &Node,
    known: impl Iterator<Item = &'k str>,
    out: &mut Findings,
) {
    let (group, kind) = (group_and_version(resource).0, resource.text_of("kind"));
    let meant = closest(kind, known);
    out.add(
        &CRD_NOT_FOUND,
        At::field(resource, "kind"),
        format!("there is no CRD of {} in {}", code(kind), code(group)),
    )
    .help(suggest_or(kind, meant, "name its CRD with `--crds PATH`"));
}

/// The server accepts the resource as an update of `allowed`. `rejected` is an old object for which it does not,
/// or None if there were too many to try them all.
pub fn report_ambiguous_old(
    resource: &Node,
    matches: usize,
    allowed: &Node,
    rejected: Option<&Node>,
    out: &mut Findings,
) {
    let consequence = match rejected {
        Some(_) => "and the server rejects the update of some of them".to_owned(),
        None => format!("and only the first {OLD_OBJECTS} were checked"),
    };
    let message = format!("{matches} old objects have this kind and name, {consequence}");
    let name_of = |object| At::path(object, &["metadata", "name"]);
    let finding = out.add(&OLD_AMBIGUOUS, name_of(resource), message);
    finding.help(
        "set `metadata.namespace`, or give only the objects of one namespace as the old side",
    );
    if let Some(rejected) = rejected {
        finding.related(name_of(rejected), "its update is rejected");
        finding.related(name_of(allowed), "its update is allowed");
    }
}

fn rule_of(kind: &ViolationKind) -> &'static Rule {
    match kind {
        ViolationKind::UnknownField => &RESOURCE_UNKNOWN_FIELD,
        ViolationKind::Required(_) => &RESOURCE_MISSING_FIELD,
        ViolationKind::Duplicate => &RESOURCE_DUPLICATE_ITEM,
        ViolationKind::Metadata => &RESOURCE_METADATA,
        ViolationKind::Limit => &INPUT_LIMIT,
        ViolationKind::Cel => &RESOURCE_RULE,
        _ => &RESOURCE_VALUE,
    }
}

fn served_version<'c, 'a>(
    resource: &Node,
    crd: &'c Crd<'a>,
    out: &mut Findings,
) -> Option<&'c Version<'a>> {
    let (_, name) = group_and_version(resource);
    let at = At::field(resource, "apiVersion");
    let advice = || {
        let served = || {
            crd.versions
                .iter()
                .filter(|version| version.served && version.name != name)
        };
        let current: Vec<_> = served().filter(|version| !version.deprecated).collect();
        let choices = if current.is_empty() {
            served().collect()
        } else {
            current
        };
        match choices.is_empty() {
            true => "the CRD serves no other version".to_owned(),
            false => format!(
                "use {}",
                one_of(
                    choices
                        .iter()
                        .map(|version| format!("{}/{}", crd.group, version.name))
                )
            ),
        }
    };
    match crd.version(name) {
        Some(version) if version.served => {
            if version.deprecated {
                let note = Some(version.node.text_of("deprecationWarning"))
                    .filter(|note| !note.is_empty());
                out.add(
                    &VERSION_DEPRECATED,
                    at,
                    format!("version {} of {} is deprecated", code(name), crd.kind),
                )
                .related(At::field(version.node, "deprecated"), "deprecated here")
                .help(note.map_or_else(advice, |note| format!("the CRD says: {note}")));
            }
            return Some(version);
        }
        Some(version) => out
            .add(
                &VERSION_NOT_SERVED,
                at,
                format!("version {} of {} is not served", code(name), crd.kind),
            )
            .related(At::field(version.node, "served"), "turned off here"),
        None => out
            .add(
                &VERSION_NOT_SERVED,
                at,
                format!("{} has no version {}", crd.kind, code(name)),
            )
            .related(
                At::path(crd.root, &["spec", "versions"]),
                "the CRD's versions",
            ),
    }
    .help(advice());
    None
}
