//! A CRD's own metadata, group, names and scope.

use crate::finding::{At, Findings, declare_rules};
use crdvet_base::gostd::url;
use crdvet_base::names::{self, NameCheck};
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
    if let Some(object) = crd.root.get("metadata") {
        for violation in metadata::check_contents(object, &Pointer::default()) {
            out.add(
                &INVALID_METADATA,
                At::violation(object, &violation),
                violation.sentence("`metadata`"),
            )
            .help(violation.advice());
        }
    }
    let Some(spec) = crd.root.get("spec").filter(|spec| spec.as_map().is_some()) else {
        out.add(
            &CRD_GROUP,
            At::field(crd.root, "spec"),
            "the CRD has no `spec`",
        )
        .help("add `spec` with `group`, `names`, `scope` and `versions`");
        return;
    };
    let parts_hold = check_group(crd, spec, out) & check_names(crd, spec, out);
    check_name(crd, parts_hold, out);
    if !matches!(crd.scope, "Namespaced" | "Cluster") {
        let message = if crd.scope.is_empty() {
            "the CRD has no `scope`".to_owned()
        } else {
            format!("{} is not a scope", code(crd.scope))
        };
        out.add(&CRD_SCOPE, At::field(spec, "scope"), message)
            .help("write `scope: Namespaced` or `scope: Cluster`")
            .marker("write `// +kubebuilder:resource:scope=Namespaced` or `scope=Cluster`");
    }
    check_approval(crd, out);
}

fn check_name(crd: &Crd<'_>, parts_hold: bool, out: &mut Findings) {
    let expected = format!("{}.{}", crd.plural, crd.group);
    let help = if parts_hold {
        format!("write {}", code(format!("name: {expected}")))
    } else {
        "name it `<plural>.<group>`".to_owned()
    };
    let at = At::path(crd.root, &["metadata", "name"]);
    if crd.name.is_empty() {
        out.add(&CRD_NAME, at, "the CRD has no `metadata.name`")
            .help(help);
    } else if parts_hold && crd.name != expected {
        out.add(
            &CRD_NAME,
            at,
            format!(
                "the CRD is named {}, but its plural and group make {}",
                code(crd.name),
                code(&expected)
            ),
        )
        .help(help)
        .because(At::path(crd.root, &["spec", "group"]))
        .because(At::path(crd.root, &["spec", "names", "plural"]));
    } else if let (true, Err(why)) = (parts_hold, names::dns_subdomain(crd.name)) {
        out.add(&CRD_NAME, at, format!("the CRD's name is not valid: {why}"))
            .help("shorten the plural or the group");
    }
    if let Some(prefix) = crd
        .root
        .at(&["metadata", "generateName"])
        .filter(|prefix| !["", &expected].contains(&prefix.text()))
    {
        out.add(&CRD_NAME, prefix, "a CRD's name cannot be generated")
            .help("remove `generateName`");
    }
}

fn check_group(crd: &Crd<'_>, spec: &Node, out: &mut Findings) -> bool {
    let message = match names::dns_subdomain(crd.group) {
        _ if crd.group.is_empty() => "the CRD has no `group`".to_owned(),
        Err(why) => format!("the group {} is not valid: {why}", code(crd.group)),
        Ok(()) if !crd.group.contains('.') => {
            format!("the group {} has no dot in it", code(crd.group))
        }
        Ok(()) => return true,
    };
    out.add(&CRD_GROUP, At::field(spec, "group"), message)
        .help("write a domain that you own, such as `group: apps.example.com`")
        .marker("write a domain that you own, as in `// +groupName=apps.example.com`");
    false
}

/// Returns whether the plural is good.
fn check_names(crd: &Crd<'_>, spec: &Node, out: &mut Findings) -> bool {
    let Some(all) = spec.get("names").filter(|all| all.as_map().is_some()) else {
        out.add(
            &CRD_NAMES,
            At::field(spec, "names"),
            "the CRD has no `names`",
        )
        .help("add, for example, `names: {kind: Widget, plural: widgets}`");
        return false;
    };
    for (key, example) in [("kind", "Widget"), ("plural", "widgets")]
        .into_iter()
        .filter(|(key, _)| all.text_of(key).is_empty())
    {
        out.add(
            &CRD_NAMES,
            At::field(all, key),
            format!("`names` has no `{key}`"),
        )
        .help(format!("add, for example, `{key}: {example}`"));
    }
    let mut check = |name: &Node, what: &str, rule: fn(&str) -> NameCheck, marker: &str| {
        if let Err(why) = rule(name.text()) {
            let finding = out.add(
                &CRD_NAMES,
                name,
                format!("the {what} {} is not valid: {why}", code(name.text())),
            );
            finding.help("start with a letter, and use at most 63 letters, digits and dashes");
            if !marker.is_empty() {
                finding.marker(format!(
                    "write a lower-case name in `// +kubebuilder:resource:{marker}=`"
                ));
            }
        }
    };
    let lower: fn(&str) -> NameCheck = names::dns_1035_label;
    for (key, what, rule, marker) in [
        ("plural", "plural", lower, "path"),
        ("singular", "singular", lower, "singular"),
        ("kind", "kind", names::kind, ""),
        ("listKind", "list kind", names::kind, ""),
    ] {
        all.get(key)
            .filter(|name| !name.text().is_empty())
            .inspect(|name| check(name, what, rule, marker));
    }
    all.items_of("shortNames")
        .iter()
        .for_each(|name| check(name, "short name", lower, "shortName"));
    all.items_of("categories")
        .iter()
        .for_each(|name| check(name, "category", lower, "categories"));
    let list_kind = all.text_of("listKind");
    if !list_kind.is_empty() && list_kind == crd.kind {
        out.add(
            &CRD_NAMES,
            At::field(all, "listKind"),
            "`listKind` is the same as `kind`",
        )
        .help(format!(
            "write {}, or leave it out",
            code(format!("{list_kind}List"))
        ));
    } else if list_kind.is_empty()
        && names::kind(crd.kind).is_ok()
        && names::kind(&format!("{}List", crd.kind)).is_err()
    {
        out.add(
            &CRD_NAMES,
            At::field(all, "kind"),
            "with `List` added for its list kind, the kind is over 63 characters",
        )
        .help("shorten it to 59 characters, or set a shorter `listKind`");
    }
    lower(crd.plural).is_ok()
}

fn check_approval(crd: &Crd<'_>, out: &mut Findings) {
    const KEY: &str = "api-approved.kubernetes.io";
    let is_under = |domain| {
        crd.group
            .strip_suffix(domain)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    };
    if crd.api != Api::V1 || !(is_under("k8s.io") || is_under("kubernetes.io")) {
        return;
    }
    let keys = ["metadata", "annotations", KEY];
    let approval = crd.root.at(&keys).map_or("", Node::text);
    let is_url = url::parse_request_uri(approval)
        .is_ok_and(|url| !url.scheme.is_empty() && !url.host.is_empty());
    if is_url || approval.starts_with("unapproved") {
        return;
    }
    let message = match approval {
        "" => format!(
            "the group {} belongs to the Kubernetes project, and needs the annotation `{KEY}`",
            code(crd.group)
        ),
        _ => format!("`{KEY}` is neither a URL nor a reason that starts with `unapproved`"),
    };
    out.add(&API_APPROVAL, At::path(crd.root, &keys), message)
        .help("use a group under your own domain, or set the annotation to the URL of the API review")
        .marker(format!(
            "use a group under your own domain, or add `// +kubebuilder:metadata:annotations=\"{KEY}=URL\"`"
        ))
        .because(At::path(crd.root, &["spec", "group"]));
}
