//! A CRD's own metadata, group, names and scope.

use super::object_field;
use crate::finding::{At, Finding, Findings, declare_rules};
use crdvet_base::gostd::url;
use crdvet_base::names;
use crdvet_base::wording::code;
use crdvet_kube::admit::metadata;
use crdvet_kube::crd::{Api, Crd};
use crdvet_yaml::{Node, Pointer};

declare_rules! {
    /// A CRD is not named `<plural>.<group>`.
    CRD_NAME = Error "crd-name" in Crd,
    bad "metadata:\n  name: widget.example.com",
    good "metadata:\n  name: widgets.example.com";

    /// An object's name, label, annotation, owner or finalizer is not valid.
    ///
    /// Keys are names of up to 63 characters, with an optional domain and `/` before them. Label
    /// values are as short and as plain. Annotations may hold 256 KiB in all.
    INVALID_METADATA = Error "invalid-metadata" in Crd,
    bad "metadata:\n  labels:\n    app: my widget",
    good "metadata:\n  labels:\n    app: my-widget";

    /// A CRD's group is missing, or is not a lower-case domain with a dot in it.
    CRD_GROUP = Error "crd-group" in Crd,
    bad "metadata:\n  name: widgets.example\nspec:\n  group: example",
    good "metadata:\n  name: widgets.example.com\nspec:\n  group: example.com";

    /// A name under `spec.names` is missing or not valid.
    ///
    /// `kind` and `plural` are required. Every name starts with a letter and has at most 63 letters,
    /// digits and dashes. Only `kind` and `listKind` may have capitals, and they must differ.
    CRD_NAMES = Error "crd-names" in Crd,
    bad "spec:\n  names:\n    shortNames: [Wd]",
    good "spec:\n  names:\n    shortNames: [wd]";

    /// A CRD's scope is neither `Namespaced` nor `Cluster`.
    CRD_SCOPE = Error "crd-scope" in Crd,
    bad "spec:\n  scope: Namespace",
    good "spec:\n  scope: Namespaced";

    /// A CRD in a group of the Kubernetes project lacks the approval annotation.
    ///
    /// Groups under `k8s.io` and `kubernetes.io` need `api-approved.kubernetes.io`: the URL of the API
    /// review, or a reason that starts with `unapproved`. v1beta1 is exempt.
    API_APPROVAL = Error "api-approval" in Crd,
    bad "metadata:\n  name: widgets.demo.k8s.io\nspec:\n  group: demo.k8s.io",
    good "metadata:\n  name: widgets.demo.k8s.io\n  annotations:\n    api-approved.kubernetes.io: unapproved, an experiment\nspec:\n  group: demo.k8s.io";
}

pub fn check(crd: &Crd<'_>, out: &mut Findings) {
    if let Some(metadata) = crd.root.get("metadata") {
        check_metadata(metadata, out);
    }
    let Some(spec) = object_field(crd.root, "spec") else {
        out.add(
            &CRD_GROUP,
            At::field(crd.root, "spec"),
            "the CRD has no `spec`",
        )
        .help("add `spec` with `group`, `names`, `scope` and `versions`");
        return;
    };
    let group_is_valid = check_group(crd, spec, out);
    check_spec_names(crd, spec, out);
    let plural_is_valid = names::dns_1035_label(crd.plural).is_ok();
    check_crd_name(crd, group_is_valid && plural_is_valid, out);
    check_scope(crd, spec, out);
    check_approval(crd, out);
}

fn check_metadata(metadata: &Node, out: &mut Findings) {
    for violation in metadata::check_contents(metadata, &Pointer::default()) {
        let at = At::violation(metadata, &violation);
        out.add(&INVALID_METADATA, at, violation.sentence("`metadata`"))
            .help(violation.advice());
    }
}

/// Checks that `metadata.name` is `<plural>.<group>`. If one of those two is invalid, that has been
/// reported, and the name is not compared with them.
fn check_crd_name(crd: &Crd<'_>, parts_are_valid: bool, out: &mut Findings) {
    let expected = format!("{}.{}", crd.plural, crd.group);
    let help = if parts_are_valid {
        format!("write {}", code(format!("name: {expected}")))
    } else {
        "name it `<plural>.<group>`".to_owned()
    };
    let at = At::path(crd.root, &["metadata", "name"]);
    if crd.name.is_empty() {
        out.add(&CRD_NAME, at, "the CRD has no `metadata.name`")
            .help(help);
    } else if parts_are_valid && crd.name != expected {
        let message = format!(
            "the CRD is named {}, but its plural and group make {}",
            code(crd.name),
            code(&expected)
        );
        out.add(&CRD_NAME, at, message)
            .help(help)
            .because(At::path(crd.root, &["spec", "group"]))
            .because(At::path(crd.root, &["spec", "names", "plural"]));
    } else if parts_are_valid && let Err(why) = names::dns_subdomain(crd.name) {
        out.add(&CRD_NAME, at, format!("the CRD's name is not valid: {why}"))
            .help("shorten the plural or the group");
    }
    // The server validates `generateName` like the name, so only the expected name itself passes.
    if let Some(prefix) = crd.root.at(&["metadata", "generateName"])
        && !prefix.text().is_empty()
        && prefix.text() != expected
    {
        out.add(&CRD_NAME, prefix, "a CRD's name cannot be generated")
            .help("remove `generateName`");
    }
}

/// Checks `spec.group`, and returns whether it is valid.
fn check_group(crd: &Crd<'_>, spec: &Node, out: &mut Findings) -> bool {
    let message = if crd.group.is_empty() {
        "the CRD has no `group`".to_owned()
    } else if let Err(why) = names::dns_subdomain(crd.group) {
        format!("the group {} is not valid: {why}", code(crd.group))
    } else if !crd.group.contains('.') {
        format!("the group {} has no dot in it", code(crd.group))
    } else {
        return true;
    };
    out.add(&CRD_GROUP, At::field(spec, "group"), message)
        .help("write a domain that you own, such as `group: apps.example.com`")
        .marker("write a domain that you own, as in `// +groupName=apps.example.com`");
    false
}

/// Checks `spec.names`. Mirrors `ValidateCustomResourceDefinitionNames`.
fn check_spec_names(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    let Some(spec_names) = object_field(spec, "names") else {
        out.add(
            &CRD_NAMES,
            At::field(spec, "names"),
            "the CRD has no `names`",
        )
        .help("add, for example, `names: {kind: Widget, plural: widgets}`");
        return;
    };
    for (key, example) in [("kind", "Widget"), ("plural", "widgets")] {
        if spec_names.text_of(key).is_empty() {
            let message = format!("`names` has no `{key}`");
            out.add(&CRD_NAMES, At::field(spec_names, key), message)
                .help(format!("add, for example, `{key}: {example}`"));
        }
    }
    if let Some(plural) = non_empty_string(spec_names, "plural") {
        check_resource_name(plural, "plural", "path", out);
    }
    if let Some(singular) = non_empty_string(spec_names, "singular") {
        check_resource_name(singular, "singular", "singular", out);
    }
    if let Some(kind) = non_empty_string(spec_names, "kind") {
        check_kind_name(kind, "kind", out);
    }
    if let Some(list_kind) = non_empty_string(spec_names, "listKind") {
        check_kind_name(list_kind, "list kind", out);
    }
    for short_name in spec_names.items_of("shortNames") {
        check_resource_name(short_name, "short name", "shortName", out);
    }
    for category in spec_names.items_of("categories") {
        check_resource_name(category, "category", "categories", out);
    }
    check_list_kind(crd.kind, spec_names, out);
}

fn non_empty_string<'a>(parent: &'a Node, key: &str) -> Option<&'a Node> {
    parent.get(key).filter(|value| !value.text().is_empty())
}

/// Checks a name that must be in lower case. `marker_argument` sets it in
/// `// +kubebuilder:resource`.
fn check_resource_name(name: &Node, noun: &str, marker_argument: &str, out: &mut Findings) {
    if let Err(why) = names::dns_1035_label(name.text()) {
        let marker =
            format!("write a lower-case name in `// +kubebuilder:resource:{marker_argument}=`");
        report_invalid_name(name, noun, &why, out).marker(marker);
    }
}

fn check_kind_name(name: &Node, noun: &str, out: &mut Findings) {
    if let Err(why) = names::kind(name.text()) {
        report_invalid_name(name, noun, &why, out);
    }
}

fn report_invalid_name<'f>(
    name: &Node,
    noun: &str,
    why: &str,
    out: &'f mut Findings,
) -> &'f mut Finding {
    let message = format!("the {noun} {} is not valid: {why}", code(name.text()));
    out.add(&CRD_NAMES, name, message)
        .help("start with a letter, and use at most 63 letters, digits and dashes")
}

/// Checks `listKind` against the kind. If it is absent, the server defaults it to the kind with
/// `List` added.
fn check_list_kind(kind: &str, spec_names: &Node, out: &mut Findings) {
    let list_kind = spec_names.text_of("listKind");
    if list_kind.is_empty() {
        if names::kind(kind).is_ok() && names::kind(&format!("{kind}List")).is_err() {
            let message = "with `List` added for its list kind, the kind is over 63 characters";
            out.add(&CRD_NAMES, At::field(spec_names, "kind"), message)
                .help("shorten it to 59 characters, or set a shorter `listKind`");
        }
    } else if list_kind == kind {
        let message = "`listKind` is the same as `kind`";
        let help = format!("write {}, or leave it out", code(format!("{kind}List")));
        out.add(&CRD_NAMES, At::field(spec_names, "listKind"), message)
            .help(help);
    }
}

fn check_scope(crd: &Crd<'_>, spec: &Node, out: &mut Findings) {
    let message = match crd.scope {
        "Namespaced" | "Cluster" => return,
        "" => "the CRD has no `scope`".to_owned(),
        other => format!("{} is not a scope", code(other)),
    };
    out.add(&CRD_SCOPE, At::field(spec, "scope"), message)
        .help("write `scope: Namespaced` or `scope: Cluster`")
        .marker("write `// +kubebuilder:resource:scope=Namespaced` or `scope=Cluster`");
}

/// Checks the annotation that a v1 CRD needs in a group of the Kubernetes project. Mirrors
/// `validateAPIApproval`.
fn check_approval(crd: &Crd<'_>, out: &mut Findings) {
    const KEY: &str = "api-approved.kubernetes.io";
    let is_protected =
        is_in_domain(crd.group, "k8s.io") || is_in_domain(crd.group, "kubernetes.io");
    if crd.api != Api::V1 || !is_protected {
        return;
    }
    let keys = ["metadata", "annotations", KEY];
    let approval = crd.root.at(&keys).map_or("", Node::text);
    let is_url = url::parse_request_uri(approval)
        .is_ok_and(|url| !url.scheme.is_empty() && !url.host.is_empty());
    if is_url || approval.starts_with("unapproved") {
        return;
    }
    let message = if approval.is_empty() {
        format!(
            "the group {} belongs to the Kubernetes project, and needs the annotation `{KEY}`",
            code(crd.group)
        )
    } else {
        format!("`{KEY}` is neither a URL nor a reason that starts with `unapproved`")
    };
    let help =
        "use a group under your own domain, or set the annotation to the URL of the API review";
    let marker = format!(
        "use a group under your own domain, or add `// +kubebuilder:metadata:annotations=\"{KEY}=URL\"`"
    );
    out.add(&API_APPROVAL, At::path(crd.root, &keys), message)
        .help(help)
        .marker(marker)
        .because(At::path(crd.root, &["spec", "group"]));
}

/// Whether the group is the domain, or a subdomain of it.
fn is_in_domain(group: &str, domain: &str) -> bool {
    group
        .strip_suffix(domain)
        .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
}
