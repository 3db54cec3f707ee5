//! A custom resource against its CRD.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use super::Context;
use super::document::INPUT_LIMIT;
use crate::finding::{At, Families, Findings, Rule, Severity, Subject, declare_rules};
use crate::project::group_and_version;
use crdvet_base::kube::KubeVersion;
use crdvet_base::limits::OLD_OBJECTS;
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_kube::admit::cel::Sites;
use crdvet_kube::admit::{Admitted, Endpoint, Unknowns, Violation, ViolationKind, Write};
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

/// A CRD as a server serves it. Its CEL rules are compiled when a write first needs them, and serve
/// all later writes.
pub struct ServedCrd<'a> {
    pub crd: &'a Crd<'a>,
    /// The rules of each of the CRD's versions, by the version's node.
    rules: HashMap<NodeId, OnceLock<RulesByRelease<'a>>>,
}

/// The rules of one schema as each release of Kubernetes compiles them. The index is the release's
/// minor number.
type RulesByRelease<'a> = Vec<OnceLock<Sites<'a, 'a>>>;

impl<'a> ServedCrd<'a> {
    pub fn new(crd: &'a Crd<'a>) -> Self {
        let rules = crd
            .versions
            .iter()
            .map(|version| (version.node.id(), OnceLock::new()))
            .collect();
        Self { crd, rules }
    }

    /// Serves a CRD for a single write, which compiles only the rules that its resource reaches.
    pub fn for_one_write(crd: &'a Crd<'a>) -> Self {
        Self {
            crd,
            rules: HashMap::new(),
        }
    }

    pub fn endpoint(&self, version: &'a Version<'a>, kube: KubeVersion) -> Endpoint<'_, 'a, 'a> {
        let mut endpoint = Endpoint::new(self.crd.definition(version), kube);
        if let Some(rules) = self.rules.get(&version.node.id()) {
            let by_release = rules.get_or_init(|| {
                (0..=KubeVersion::NEWEST.minor())
                    .map(|_| OnceLock::new())
                    .collect()
            });
            endpoint.rules = by_release.get(usize::from(kube.minor()));
        }
        endpoint
    }
}

/// What a resource replaces when it is written.
#[derive(Clone, Copy)]
pub enum Replaces<'o> {
    Nothing,
    Object(&'o Node),
    /// The old object has another version, and only the CRD's webhook knows what it is in this one.
    UnconvertedObject,
}

/// Checks a resource of the CRD's group and kind, and returns all that came of the write. It
/// returns `None` if the resource's version is not served.
pub fn check(
    resource: &Node,
    replaces: Replaces<'_>,
    served: &ServedCrd<'_>,
    context: Context,
    out: &mut Findings,
) -> Option<Admitted> {
    let version = served_version(resource, served.crd, out)?;
    if out.has_overflowed() {
        return None;
    }
    let old = match replaces {
        Replaces::Object(old) => Some(old),
        Replaces::Nothing | Replaces::UnconvertedObject => None,
    };
    let unknowns = unknown_values(resource, old, out);
    let endpoint = Endpoint {
        unknowns: &unknowns,
        ..served.endpoint(version, context.kube)
    };
    let admitted = endpoint.write(resource, old.map_or(Write::Create, Write::Update));

    let mark = out.mark();
    let keeps_status = old.is_some() && endpoint.definition.has_status();
    report(
        resource,
        old,
        &admitted.violations,
        served.crd.kind,
        keeps_status,
        context,
        out,
    );
    if matches!(replaces, Replaces::UnconvertedObject) {
        for finding in out.since(mark) {
            finding.note("it was checked as a create, since only the CRD's webhook can convert the old object to this version");
        }
    }
    Some(admitted)
}

/// Returns the values that `out` has marked as filled in or decrypted later.
pub fn unknown_values(resource: &Node, old: Option<&Node>, out: &Findings) -> Unknowns {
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
            .any(|entry| entry.key != "sops" && out.has_unknown_key(&entry.value));
        if has_unknown_key || out.is_unknown(node) {
            unknowns.insert(node);
        }
        pending.extend(node.children());
    }
    unknowns
}

pub fn report(
    resource: &Node,
    old: Option<&Node>,
    violations: &[Violation],
    kind: &str,
    keeps_status: bool,
    context: Context,
    out: &mut Findings,
) {
    let dropped_by = context.dropped_by();
    // A misspelt field is also a missing one, and that is one mistake. Where the field is only
    // dropped, the missing one is the error.
    let mut misspelt = HashSet::new();
    if dropped_by.is_none() {
        misspelt.extend(violations.iter().filter_map(Violation::meant));
    }
    for violation in violations {
        match &violation.kind {
            ViolationKind::Required(key) if misspelt.contains(&violation.path.join(&**key)) => {
                continue;
            }
            // These look at a whole object or item, and what is filled in there may well satisfy
            // them.
            ViolationKind::Combinator | ViolationKind::Duplicate
                if out.doubts_within(resource.descend(&violation.path).0) =>
            {
                continue;
            }
            _ => {}
        }
        let message = describe(violation, resource, kind, keeps_status);
        let finding = out.add(
            rule_of(&violation.kind),
            At::violation(resource, violation),
            message,
        );
        finding.help(violation.advice());
        // A scaffolded sample has `spec:` with only a comment under it.
        if let ViolationKind::Required(key) = &violation.kind
            && let (holder, []) = resource.descend(&violation.path)
            && holder.get(key).is_some_and(Node::is_null)
        {
            finding.help(format!(
                "fill in {}: the server drops a key that has no value",
                code(key)
            ));
        }
        if let Some((old, path)) = old.zip(violation.old.as_ref()) {
            match old.descend(path) {
                (value, []) => finding.related(value, "the old value"),
                (above, _) => finding.related(above, "the old value comes from a default"),
            };
        }
        if let Some(keyword) = violation.keyword {
            finding.related(At::Node(keyword), "in the schema");
        }
        if violation.kind == ViolationKind::Type {
            finding.subject(Subject::Type);
        }
        if violation.kind == ViolationKind::UnknownField {
            finding.about_key();
        }
        if violation.kind == ViolationKind::UnknownField && dropped_by.is_some() {
            finding.severity(Severity::Warning).message += ", so the server drops it";
        }
    }
}

/// Words a violation for a resource of this kind, as it was written. `keeps_status` says that its
/// `status` is the stored one.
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
    let group = group_and_version(resource).0;
    let kind = resource.text_of("kind");
    let meant = closest(kind, known);
    out.add(
        &CRD_NOT_FOUND,
        At::field(resource, "kind"),
        format!("there is no CRD of {} in {}", code(kind), code(group)),
    )
    .help(suggest_or(kind, meant, "name its CRD with `--crds PATH`"));
}

/// The server accepts the resource as an update of `allowed`. `rejected` is an old object for which
/// it does not, or None if there were too many to try them all.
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

/// Returns the resource's version if the CRD serves it, and reports a version that is missing, off
/// or deprecated.
fn served_version<'a>(
    resource: &Node,
    crd: &'a Crd<'a>,
    out: &mut Findings,
) -> Option<&'a Version<'a>> {
    let (_, name) = group_and_version(resource);
    let at = At::field(resource, "apiVersion");
    let Some(version) = crd.version(name) else {
        out.add(
            &VERSION_NOT_SERVED,
            at,
            format!("{} has no version {}", crd.kind, code(name)),
        )
        .related(
            At::path(crd.root, &["spec", "versions"]),
            "the CRD's versions",
        )
        .help(advise_other_version(crd, name));
        return None;
    };
    if !version.served {
        out.add(
            &VERSION_NOT_SERVED,
            at,
            format!("version {} of {} is not served", code(name), crd.kind),
        )
        .related(At::field(version.node, "served"), "turned off here")
        .help(advise_other_version(crd, name));
        return None;
    }
    if version.deprecated {
        let help = match version.node.text_of("deprecationWarning") {
            "" => advise_other_version(crd, name),
            warning => format!("the CRD says: {warning}"),
        };
        out.add(
            &VERSION_DEPRECATED,
            at,
            format!("version {} of {} is deprecated", code(name), crd.kind),
        )
        .related(At::field(version.node, "deprecated"), "deprecated here")
        .help(help);
    }
    Some(version)
}

fn advise_other_version(crd: &Crd<'_>, written: &str) -> String {
    let mut choices: Vec<_> = crd
        .versions
        .iter()
        .filter(|version| version.served && version.name != written)
        .collect();
    if choices.is_empty() {
        return "the CRD serves no other version".to_owned();
    }
    if choices.iter().any(|version| !version.deprecated) {
        choices.retain(|version| !version.deprecated);
    }
    format!(
        "use {}",
        one_of(
            choices
                .iter()
                .map(|version| format!("{}/{}", crd.group, version.name))
        )
    )
}
