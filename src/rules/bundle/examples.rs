//! The sample resources in the CSV's `alm-examples`, which consoles offer to users.

use std::collections::{HashMap, HashSet};

use super::embedded::Embedded;
use super::owned::Unsettled;
use super::{CSV, Subject, place};
use crate::bundle::Csv;
use crate::bundle::fields::{items, text};
use crate::finding::{At, Finding, Findings, Severity, declare_rules};
use crate::rules::resource;
use crate::workspace::group_and_version;
use crdvet_base::limits::FINDINGS_IN_ANNOTATION;
use crdvet_base::wording::{code, one_of, series};
use crdvet_kube::crd::Crd;
use crdvet_yaml::{Node, parse};

const KEYS: [&str; 2] = ["alm-examples", "olm.examples"];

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

pub struct Examples<'b> {
    key: &'static str,
    parsed: Result<Embedded<'b>, (At, String)>,
}

impl<'b> Examples<'b> {
    /// None if the annotation is missing or empty.
    pub fn of(csv: Csv<'b>) -> Option<Self> {
        let (key, annotation) = KEYS
            .into_iter()
            .find_map(|key| Some((key, csv.annotation(key)?)))?;
        (!annotation.text().is_empty()).then(|| Self {
            key,
            parsed: Embedded::parse(annotation),
        })
    }
}

/// A group, a version and a kind.
type Api<'a> = (&'a str, &'a str, &'a str);

fn api_of(example: &Node) -> Api<'_> {
    let (group, version) = group_and_version(example);
    (group, version, example.text_of("kind"))
}

/// Each with its entry in the CSV.
fn provided(csv: Csv<'_>) -> impl Iterator<Item = (Api<'_>, &Node)> {
    let crds = csv
        .owned_crds()
        .iter()
        .map(|it| (text(it, "name").split_once('.').unwrap_or_default().1, it));
    let services = items(csv.root, "spec.apiservicedefinitions.owned")
        .iter()
        .map(|it| (text(it, "group"), it));
    crds.chain(services)
        .map(|(group, entry)| ((group, text(entry, "version"), text(entry, "kind")), entry))
}

pub fn check(
    subject: &Subject<'_>,
    csv: Csv<'_>,
    unsettled: Option<&Unsettled>,
    out: &mut Findings,
) {
    if let [Some(_), Some(unread)] = KEYS.map(|key| csv.annotation(key)) {
        out.add(
            &EXAMPLES_SYNTAX,
            At::key(unread),
            "`olm.examples` is not read, since there is `alm-examples`",
        )
        .severity(Severity::Warning)
        .help("move its entries to `alm-examples`");
    }
    let mark = out.mark();
    let embedded = subject
        .examples
        .as_ref()
        .and_then(|examples| check_syntax(examples, out));
    let Some(unsettled) = unsettled.filter(|_| out.mark() == mark) else {
        return;
    };
    let is_settled = |kind: &str| !unsettled.contains(&kind.to_lowercase());
    let examples = embedded.map_or(&[][..], |embedded| embedded.root.items());
    let apis: HashSet<_> = provided(csv).map(|(api, _)| api).collect();
    let strangers = examples
        .iter()
        .filter(|it| !apis.contains(&api_of(it)) && is_settled(it.text_of("kind")));
    for (example, embedded) in strangers
        .take(FINDINGS_IN_ANNOTATION)
        .filter_map(|example| Some((example, embedded?)))
    {
        let kind = example.text_of("kind");
        let same_kind: Vec<_> = provided(csv)
            .filter(|(api, _)| api.2 == kind)
            .map(|(api, _)| format!("{}/{}", api.0, api.1))
            .collect();
        let (key, help) = match same_kind.is_empty() {
            true => (
                "kind",
                "remove the example, or add its kind to `customresourcedefinitions.owned`"
                    .to_owned(),
            ),
            false => ("apiVersion", format!("use {}", one_of(same_kind))),
        };
        let message = format!(
            "the CSV does not own {} of {}",
            code(kind),
            code(example.text_of("apiVersion"))
        );
        out.add(
            &EXAMPLE_NOT_PROVIDED,
            embedded.outward(At::field(example, key)),
            message,
        )
        .help(help);
    }
    if out.mark() == mark && unsettled.is_empty() {
        check_coverage(csv, examples, out);
    }
}

fn check_syntax<'e>(examples: &'e Examples<'_>, out: &mut Findings) -> Option<&'e Embedded<'e>> {
    const HELP: &str = "write a JSON list of resources, each with `apiVersion` and `kind`";
    let key = examples.key;
    let mut report = |at: At, message: String| {
        out.add(&EXAMPLES_SYNTAX, at, message).help(HELP);
    };
    let embedded = examples.parsed.as_ref();
    let embedded = embedded
        .map_err(|(at, why)| report(at.clone(), format!("`{key}` is not JSON: {why}")))
        .ok()?;
    let root = &*embedded.root;
    if root.as_list().is_none() && !root.is_null() {
        report(
            embedded.outward(root),
            format!("`{key}` holds {}, but must hold a list", root.describe()),
        );
    }
    for example in root
        .items()
        .iter()
        .filter(|example| example.text_of("kind").is_empty())
        .take(FINDINGS_IN_ANNOTATION)
    {
        report(
            embedded.outward(example),
            "the example has no `kind`".to_owned(),
        );
    }
    Some(embedded)
}

fn check_coverage(csv: Csv<'_>, examples: &[Node], out: &mut Findings) {
    let internal = csv.annotation("operators.operatorframework.io/internal-objects");
    let internal = parse(internal.map_or("", Node::text)).documents;
    let internal: HashSet<_> = internal
        .iter()
        .flat_map(|list| list.root.items())
        .map(Node::text)
        .collect();
    let mut covered: HashSet<_> = examples
        .iter()
        .map(api_of)
        .map(|(group, _, kind)| (group, kind))
        .collect();
    let lacking: Vec<_> = provided(csv)
        .filter(|((group, _, kind), entry)| {
            !internal.contains(text(entry, "name")) && covered.insert((group, kind))
        })
        .collect();
    if let Some((_, first)) = lacking.first() {
        let kinds = series(lacking.iter().map(|(api, _)| code(api.2)), "or");
        out.add(&EXAMPLE_MISSING, place(first, "kind"), format!("`alm-examples` has no example of {kinds}"))
            .because(place(csv.root, "metadata.annotations.alm-examples"))
            .help("add one, or list a CRD that users never create in `operators.operatorframework.io/internal-objects`");
    }
}

/// An example whose CRD is in the bundle and is not broken.
pub struct Example<'s, 'b> {
    pub node: &'s Node,
    pub crd: &'s Crd<'b>,
    embedded: &'s Embedded<'b>,
}

pub fn with_crds<'s, 'b>(subject: &'s Subject<'b>) -> Vec<Example<'s, 'b>> {
    let Some(Ok(embedded)) = subject.examples.as_ref().map(|examples| &examples.parsed) else {
        return Vec::new();
    };
    let usable = subject
        .crds
        .iter()
        .filter(|crd| !crd.is_broken)
        .map(|crd| &crd.model);
    let crds: HashMap<_, _> = usable
        .flat_map(|crd| {
            crd.versions
                .iter()
                .map(move |it| ((crd.group, it.name, crd.kind), crd))
        })
        .collect();
    let example = |node| {
        Some(Example {
            node,
            crd: crds.get(&api_of(node))?,
            embedded,
        })
    };
    embedded.root.items().iter().filter_map(example).collect()
}

impl Example<'_, '_> {
    /// `found` is what is wrong with it as a resource.
    pub fn report(&self, found: Findings, out: &mut Findings) {
        let mut found = found.into_certain();
        // Each version that a CSV owns is expected to have an example.
        found.retain(|finding| finding.rule.id != resource::VERSION_DEPRECATED.id);
        let outward = |at| self.embedded.outward(at);
        for (finding, alike) in fold_missing(found)
            .into_iter()
            .take(FINDINGS_IN_ANNOTATION.saturating_sub(out.mark()))
        {
            let more = if alike > 0 {
                format!(", and {alike} more")
            } else {
                String::new()
            };
            let message = format!(
                "in the example of {}, {}{more}",
                code(self.crd.kind),
                finding.message
            );
            let added = out.add(&EXAMPLE_INVALID, outward(finding.at), message);
            (added.help, added.notes) = (finding.help, finding.notes);
            added.related = finding
                .related
                .into_iter()
                .map(|(at, label)| (outward(at), label))
                .collect();
        }
    }
}

/// A stub such as `"spec": {}` is one mistake, however many fields it lacks. Each comes with how many others it stands for.
fn fold_missing(found: Vec<Finding>) -> Vec<(Finding, usize)> {
    let (mut folded, mut positions) = (Vec::<(Finding, usize)>::new(), HashMap::new());
    for finding in found {
        let next = folded.len();
        if let At::Missing(object, key) = &finding.at
            && finding.rule.id == resource::RESOURCE_MISSING_FIELD.id
            && let Some((first, alike)) = folded.get_mut(*positions.entry(*object).or_insert(next))
        {
            *alike += 1;
            first
                .help
                .get_or_insert_default()
                .text
                .push_str(&format!(", {}", code(key)));
        } else {
            folded.push((finding, 0));
        }
    }
    folded
}
