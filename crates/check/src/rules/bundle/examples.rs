//! Checks the sample resources in the CSV's `alm-examples`, which consoles offer to users.
//!
//! `operator-sdk` checks them in `validateExamplesAnnotations`, but not against their CRDs.

use std::collections::{HashMap, HashSet};

use super::embedded::{EmbeddedJson, JsonError};
use super::owned::MisdeclaredKinds;
use super::{CSV, Subject, place};
use crate::bundle::Csv;
use crate::bundle::fields::text;
use crate::finding::{At, Finding, Findings, Severity, declare_rules};
use crate::project::group_and_version;
use crate::rules::resource;
use crdvet_base::limits::FINDINGS_IN_ANNOTATION;
use crdvet_base::wording::{code, one_of, series};
use crdvet_kube::crd::Crd;
use crdvet_yaml::{Node, NodeId, parse};

const ALM_EXAMPLES: &str = "alm-examples";
/// The annotation that is read if there is no `alm-examples`.
const OLM_EXAMPLES: &str = "olm.examples";
const INTERNAL_OBJECTS: &str = "operators.operatorframework.io/internal-objects";

declare_rules! {
    /// `alm-examples` is not a JSON list of objects that each have a `kind`.
    ///
    /// `olm.examples` is read in its absence. To have both is a warning.
    EXAMPLES_SYNTAX = Error "examples-syntax" in Other(CSV),
    bad "metadata:\n  annotations:\n    alm-examples: '[{\"apiVersion\": \"example.com/v1\", \"kind\": \"Widget\"},]'",
    good "metadata:\n  annotations:\n    alm-examples: '[{\"apiVersion\": \"example.com/v1\", \"kind\": \"Widget\"}]'";

    /// An example is of a kind and version that the CSV does not own.
    EXAMPLE_NOT_PROVIDED = Error "example-not-provided" in Other(CSV),
    bad "metadata:\n  annotations:\n    alm-examples: '[{\"apiVersion\": \"example.com/v1beta1\", \"kind\": \"Widget\"}]'",
    good "metadata:\n  annotations:\n    alm-examples: '[{\"apiVersion\": \"example.com/v1\", \"kind\": \"Widget\"}]'";

    /// An example does not fit its CRD.
    ///
    /// The bundle installs, but a user who creates the example is rejected, or loses a field. It gets
    /// the checks that `lint` gives a resource, except that its version may be deprecated.
    EXAMPLE_INVALID = Warning "example-invalid" in Other(CSV),
    bad "metadata:\n  annotations:\n    alm-examples: |\n      [{\"apiVersion\": \"example.com/v1\", \"kind\": \"Widget\", \"metadata\": {\"name\": \"a\"},\n        \"spec\": {\"image\": \"a\", \"replicas\": 0}}]",
    good "metadata:\n  annotations:\n    alm-examples: |\n      [{\"apiVersion\": \"example.com/v1\", \"kind\": \"Widget\", \"metadata\": {\"name\": \"a\"},\n        \"spec\": {\"image\": \"a\", \"replicas\": 1}}]";

    /// A kind that the CSV owns has no example.
    ///
    /// Kinds that `operators.operatorframework.io/internal-objects` lists need none.
    EXAMPLE_MISSING = Warning "example-missing" in Other(CSV),
    bad "metadata:\n  annotations:\n    alm-examples: '[]'",
    good "metadata:\n  annotations:\n    alm-examples: '[]'\n    operators.operatorframework.io/internal-objects: '[\"widgets.example.com\"]'";
}

/// The CSV's annotation of examples.
pub struct Examples<'b> {
    /// Which of the two annotations was read.
    key: &'static str,
    parsed: Result<EmbeddedJson<'b>, JsonError>,
}

impl<'b> Examples<'b> {
    /// Parses the CSV's examples. Returns `None` if the annotation is missing or empty.
    pub fn of(csv: Csv<'b>) -> Option<Self> {
        let key = if csv.annotation(ALM_EXAMPLES).is_some() {
            ALM_EXAMPLES
        } else {
            OLM_EXAMPLES
        };
        let annotation = csv.non_empty_annotation(key)?;
        Some(Self {
            key,
            parsed: EmbeddedJson::parse(annotation),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct GroupVersionKind<'a> {
    group: &'a str,
    version: &'a str,
    kind: &'a str,
}

impl<'a> GroupVersionKind<'a> {
    fn of_resource(resource: &'a Node) -> Self {
        let (group, version) = group_and_version(resource);
        Self {
            group,
            version,
            kind: resource.text_of("kind"),
        }
    }
}

/// An API that the CSV owns, as a CRD or as an APIService.
struct OwnedApi<'b> {
    gvk: GroupVersionKind<'b>,
    /// The CSV's entry for it.
    entry: &'b Node,
}

impl<'b> OwnedApi<'b> {
    fn new(group: &'b str, entry: &'b Node) -> Self {
        let gvk = GroupVersionKind {
            group,
            version: text(entry, "version"),
            kind: text(entry, "kind"),
        };
        Self { gvk, entry }
    }
}

fn owned_apis(csv: Csv<'_>) -> Vec<OwnedApi<'_>> {
    let mut apis = Vec::new();
    for entry in csv.owned_crds() {
        let (_plural, group) = text(entry, "name").split_once('.').unwrap_or_default();
        apis.push(OwnedApi::new(group, entry));
    }
    for entry in csv.owned_api_services() {
        apis.push(OwnedApi::new(text(entry, "group"), entry));
    }
    apis
}

/// Checks that the examples parse, and that they match the APIs that the CSV owns. Each step runs
/// only if the one before it found nothing. `misdeclared` is `None` if what the CSV owns is
/// unknown.
pub fn check(
    subject: &Subject<'_>,
    csv: Csv<'_>,
    misdeclared: Option<&MisdeclaredKinds>,
    out: &mut Findings,
) {
    if csv.annotation(ALM_EXAMPLES).is_some()
        && let Some(unread) = csv.annotation(OLM_EXAMPLES)
    {
        let message = "`olm.examples` is not read, since there is `alm-examples`";
        out.add(&EXAMPLES_SYNTAX, At::key(unread), message)
            .severity(Severity::Warning)
            .help("move its entries to `alm-examples`");
    }

    let mark = out.mark();
    if let Some(examples) = &subject.examples {
        check_syntax(examples, out);
    }
    if out.mark() > mark {
        return;
    }
    let Some(misdeclared) = misdeclared else {
        return;
    };

    let apis = owned_apis(csv);
    let mut examples: &[Node] = &[];
    if let Some(json) = parsed_examples(subject) {
        check_examples_are_owned(json, &apis, misdeclared, out);
        examples = json.root.items();
    }
    if out.mark() == mark && misdeclared.is_empty() {
        check_kinds_have_examples(csv, &apis, examples, out);
    }
}

/// Returns the examples' JSON, if the CSV has any and it parses.
fn parsed_examples<'s, 'b>(subject: &'s Subject<'b>) -> Option<&'s EmbeddedJson<'b>> {
    subject.examples.as_ref()?.parsed.as_ref().ok()
}

fn check_syntax(examples: &Examples<'_>, out: &mut Findings) {
    const HELP: &str = "write a JSON list of resources, each with `apiVersion` and `kind`";
    let key = examples.key;
    let json = match &examples.parsed {
        Ok(json) => json,
        Err(error) => {
            let message = format!("`{key}` is not JSON: {}", error.why);
            out.add(&EXAMPLES_SYNTAX, error.at.clone(), message)
                .help(HELP);
            return;
        }
    };
    let root = &*json.root;
    if root.as_list().is_none() && !root.is_null() {
        let message = format!("`{key}` holds {}, but must hold a list", root.describe());
        out.add(&EXAMPLES_SYNTAX, json.place_in_annotation(root), message)
            .help(HELP);
    }
    let without_kind = root
        .items()
        .iter()
        .filter(|example| example.text_of("kind").is_empty());
    for example in without_kind.take(FINDINGS_IN_ANNOTATION) {
        let at = json.place_in_annotation(example);
        out.add(&EXAMPLES_SYNTAX, at, "the example has no `kind`")
            .help(HELP);
    }
}

fn check_examples_are_owned(
    json: &EmbeddedJson<'_>,
    apis: &[OwnedApi<'_>],
    misdeclared: &MisdeclaredKinds,
    out: &mut Findings,
) {
    let owned: HashSet<_> = apis.iter().map(|api| api.gvk).collect();
    let not_owned = json.root.items().iter().filter(|example| {
        let gvk = GroupVersionKind::of_resource(example);
        !owned.contains(&gvk) && !misdeclared.contains(gvk.kind)
    });
    for example in not_owned.take(FINDINGS_IN_ANNOTATION) {
        let kind = example.text_of("kind");
        let message = format!(
            "the CSV does not own {} of {}",
            code(kind),
            code(example.text_of("apiVersion"))
        );
        let owned_api_versions: Vec<_> = apis
            .iter()
            .filter(|api| api.gvk.kind == kind)
            .map(|api| format!("{}/{}", api.gvk.group, api.gvk.version))
            .collect();
        if owned_api_versions.is_empty() {
            let at = json.place_in_annotation(At::field(example, "kind"));
            out.add(&EXAMPLE_NOT_PROVIDED, at, message)
                .help("remove the example, or add its kind to `customresourcedefinitions.owned`");
        } else {
            let at = json.place_in_annotation(At::field(example, "apiVersion"));
            out.add(&EXAMPLE_NOT_PROVIDED, at, message)
                .help(format!("use {}", one_of(owned_api_versions)));
        }
    }
}

/// Reports, in one finding, the owned kinds that have no example in any version.
fn check_kinds_have_examples(
    csv: Csv<'_>,
    apis: &[OwnedApi<'_>],
    examples: &[Node],
    out: &mut Findings,
) {
    let internal_objects = parse(csv.annotation(INTERNAL_OBJECTS).map_or("", Node::text));
    let internal_names: HashSet<_> = internal_objects
        .documents
        .iter()
        .flat_map(|list| list.root.items())
        .map(Node::text)
        .collect();

    let mut seen_kinds: HashSet<_> = examples
        .iter()
        .map(GroupVersionKind::of_resource)
        .map(|gvk| (gvk.group, gvk.kind))
        .collect();
    let mut without_example = Vec::new();
    for api in apis {
        if internal_names.contains(text(api.entry, "name")) {
            continue;
        }
        if seen_kinds.insert((api.gvk.group, api.gvk.kind)) {
            without_example.push(api);
        }
    }

    let Some(first) = without_example.first() else {
        return;
    };
    let kinds = series(without_example.iter().map(|api| code(api.gvk.kind)), "or");
    let message = format!("`alm-examples` has no example of {kinds}");
    let help = format!("add one, or list a CRD that users never create in `{INTERNAL_OBJECTS}`");
    out.add(&EXAMPLE_MISSING, place(first.entry, "kind"), message)
        .because(place(csv.root, "metadata.annotations.alm-examples"))
        .help(help);
}

/// An example, and the bundle's CRD that defines its kind and version.
pub struct Example<'s, 'b> {
    pub node: &'s Node,
    pub crd: &'s Crd<'b>,
    json: &'s EmbeddedJson<'b>,
}

/// Returns the examples that can be validated: those whose CRD is in the bundle and is not broken.
pub fn with_crds<'s, 'b>(subject: &'s Subject<'b>) -> Vec<Example<'s, 'b>> {
    let Some(json) = parsed_examples(subject) else {
        return Vec::new();
    };
    let mut crds = HashMap::new();
    for bundled in subject.crds.iter().filter(|crd| !crd.is_broken) {
        let crd = &bundled.model;
        for version in &crd.versions {
            let gvk = GroupVersionKind {
                group: crd.group,
                version: version.name,
                kind: crd.kind,
            };
            crds.insert(gvk, crd);
        }
    }

    let mut examples = Vec::new();
    for node in json.root.items() {
        if let Some(crd) = crds.get(&GroupVersionKind::of_resource(node)) {
            examples.push(Example { node, crd, json });
        }
    }
    examples
}

impl Example<'_, '_> {
    /// Takes what the resource rules found in the example, and reports it as `example-invalid` at
    /// its place in the annotation.
    pub fn report(&self, resource_findings: Findings, out: &mut Findings) {
        let mut findings = resource_findings.into_certain();
        // Each version that a CSV owns is expected to have an example, even a deprecated one.
        findings.retain(|finding| finding.rule.id != resource::VERSION_DEPRECATED.id);

        let room = FINDINGS_IN_ANNOTATION.saturating_sub(out.mark());
        for MergedFinding { finding, others } in
            merge_missing_fields(findings).into_iter().take(room)
        {
            let mut message = format!(
                "in the example of {}, {}",
                code(self.crd.kind),
                finding.message
            );
            if others > 0 {
                message += &format!(", and {others} more");
            }
            let added = out.add(
                &EXAMPLE_INVALID,
                self.json.place_in_annotation(finding.at),
                message,
            );
            added.help = finding.help;
            added.notes = finding.notes;
            for (at, label) in finding.related {
                added.related(self.json.place_in_annotation(at), label);
            }
        }
    }
}

struct MergedFinding {
    finding: Finding,
    /// How many more findings this one stands for.
    others: usize,
}

/// Merges the findings about the fields that one object lacks into the first of them, whose help
/// then names them all. A stub such as `"spec": {}` is one mistake, however many fields it lacks.
fn merge_missing_fields(findings: Vec<Finding>) -> Vec<MergedFinding> {
    let mut merged: Vec<MergedFinding> = Vec::new();
    let mut position_by_object: HashMap<NodeId, usize> = HashMap::new();
    for finding in findings {
        if finding.rule.id == resource::RESOURCE_MISSING_FIELD.id
            && let At::Missing(object, key) = &finding.at
        {
            if let Some(&position) = position_by_object.get(object)
                && let Some(first) = merged.get_mut(position)
            {
                first.others += 1;
                let help = first.finding.help.get_or_insert_default();
                help.text += &format!(", {}", code(key));
                continue;
            }
            position_by_object.insert(*object, merged.len());
        }
        merged.push(MergedFinding { finding, others: 0 });
    }
    merged
}
