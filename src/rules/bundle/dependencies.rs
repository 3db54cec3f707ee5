//! `dependencies.yaml`, `properties.yaml`, and the CSV's `olm.properties`.

use super::embedded::Embedded;
use super::{CSV, FILES, layout, place};
use crate::bundle::fields::{field, items, text};
use crate::bundle::openshift::Release;
use crate::bundle::{Bundle, BundleObject, Range, base_name};
use crate::finding::{At, Doubt, Findings, Rule, Severity, declare_rules};
use crate::rules::cel;
use crdvet_base::limits::FINDINGS_IN_ANNOTATION;
use crdvet_base::wording::{closest, code, one_of, suggest_or};
use crdvet_cel::compile_olm_constraint;
use crdvet_yaml::Node;

const LISTS: [&str; 2] = ["dependencies", "properties"];
const TYPES: [&str; 4] = ["olm.package", "olm.gvk", "olm.label", "olm.constraint"];
const CONSTRAINTS: [&str; 6] = ["cel", "package", "gvk", "all", "any", "not"];
pub const OPENSHIFT_CEILING: &str = "olm.maxOpenShiftVersion";

declare_rules! {
    /// An entry of `dependencies.yaml` has an unknown type, lacks a field, or has a range that does not parse.
    DEPENDENCY = Error "dependency" in Other(FILES),
    bad "metadata/dependencies.yaml:\n  dependencies:\n  - {type: olm.package, value: {packageName: etcd, version: '>0.9'}}",
    good "metadata/dependencies.yaml:\n  dependencies:\n  - {type: olm.package, value: {packageName: etcd, version: '>0.9.0'}}";

    /// An `olm.constraint` is malformed.
    ///
    /// It holds one of `cel`, `package`, `gvk`, `all`, `any` and `not`, and no unknown key. A CEL rule sees
    /// `properties`, has the standard functions and `semver_compare`, and must give a boolean; its mistakes
    /// have the `cel-` rules' ids.
    CONSTRAINT = Error "constraint" in Other(FILES),
    bad "metadata/dependencies.yaml:\n  dependencies:\n  - type: olm.constraint\n    value: {cel: 'properties.exists(p, p.type == \"certified\")'}",
    good "metadata/dependencies.yaml:\n  dependencies:\n  - type: olm.constraint\n    value: {cel: {rule: 'properties.exists(p, p.type == \"certified\")'}}";

    /// A property, in `properties.yaml` or the CSV's `olm.properties`, is malformed.
    ///
    /// The mistake shows only once the bundle is in a catalog. It is an error where `opm` or OLM's resolver
    /// cannot decode the value: that of a package or an API, or of a requirement for one.
    PROPERTY = Warning "property" in Other(CSV),
    bad "metadata:\n  annotations:\n    olm.properties: '[{\"type\": \"olm.maxOpenShiftVersion\"}]'",
    good "metadata:\n  annotations:\n    olm.properties: '[{\"type\": \"olm.maxOpenShiftVersion\", \"value\": \"4.16\"}]'";

    /// `dependencies.yaml` or `properties.yaml` cannot be decoded, so OLM skips all of it in silence.
    METADATA_IGNORED = Warning "metadata-ignored" in Other(FILES),
    bad "metadata/dependencies.yaml:\n  dependencies:\n    type: olm.label\n    value: {label: stable}",
    good "metadata/dependencies.yaml:\n  dependencies:\n  - type: olm.label\n    value: {label: stable}";
}

pub fn check(bundle: &Bundle, out: &mut Findings) {
    entries(bundle, "dependencies", out)
        .iter()
        .for_each(|entry| check_dependency(entry, out));
    entries(bundle, "properties", out)
        .iter()
        .for_each(|entry| check_property(entry, out));
    let annotation = bundle
        .csv()
        .and_then(|csv| csv.annotation("olm.properties"));
    annotation
        .filter(|it| !it.text().is_empty())
        .inspect(|annotation| check_annotation(annotation, out));
}

/// Those of the list under this key, if OLM reads it.
fn entries<'b>(bundle: &'b Bundle, key: &str, out: &mut Findings) -> &'b [Node] {
    let mut ignore = |at: At, why: String| {
        out.add(
            &METADATA_IGNORED,
            at,
            format!("OLM will see no {key}, since {why}"),
        )
        .help(format!(
            "write a list under `{key}`, with a `type` and a `value` in each entry"
        ));
        &[][..]
    };
    let Some((object, list)) = bundle.metadata_with(key) else {
        let Some(file) = bundle
            .metadata
            .files
            .iter()
            .find(|file| base_name(file).split('.').next() == Some(key))
        else {
            return &[];
        };
        return match (BundleObject::first_of(file), file.errors.first()) {
            (None, Some(error)) => ignore(
                At::Text(file.name.clone(), error.span),
                format!("the file does not parse: {}", error.message),
            ),
            (Some(BundleObject { root, .. }), _)
                if root.children().next().is_some()
                    && !LISTS.iter().any(|it| root.get(it).is_some()) =>
            {
                ignore(root.into(), format!("the file has no `{key}` at its top"))
            }
            _ => &[],
        };
    };
    let is_collection = |node: &Node| node.as_list().is_some() || node.as_map().is_some();
    let is_bad = |it: &&Node| {
        !it.is_null() && it.as_map().is_none() || field(it, "type").is_some_and(is_collection)
    };
    if list.as_list().is_none() {
        return ignore(list.into(), format!("`{key}` is {}", list.describe()));
    }
    if let Some(entry) = list.items().iter().find(is_bad) {
        return ignore(
            entry.into(),
            "this entry is not an object with a string as its `type`".to_owned(),
        );
    }
    if object.root.get("annotations").is_none() {
        layout::check_documents(object, Severity::Warning, out);
    }
    list.items()
}

fn check_dependency(entry: &Node, out: &mut Findings) {
    let kind = text(entry, "type");
    if !TYPES.contains(&kind) {
        let help = suggest_or(kind, closest(kind, TYPES), format!("use {}", one_of(TYPES)));
        out.add(
            &DEPENDENCY,
            place(entry, "type"),
            format!("{} is no type of dependency", code(kind)),
        )
        .help(help);
        return;
    }
    let Some(value) = object_under(&DEPENDENCY, entry, "value", out) else {
        return;
    };
    match kind {
        "olm.package" => check_package(&DEPENDENCY, value, "version", out),
        "olm.gvk" => require(&DEPENDENCY, value, &["group", "version", "kind"], out),
        "olm.label" => require(&DEPENDENCY, value, &["label"], out),
        _ => {
            check_constraint(value, out);
            if field(value, "cel").is_none()
                && CONSTRAINTS.iter().any(|key| field(value, key).is_some())
            {
                let message = "OLM accepts this constraint, but `opm` and `operator-sdk` validate only those with `cel`";
                out.add(&CONSTRAINT, value, message)
                    .severity(Severity::Warning)
                    .help("if those tools must pass, move it to `properties.yaml`");
            }
        }
    }
}

fn check_property(entry: &Node, out: &mut Findings) {
    require(&PROPERTY, entry, &["type"], out);
    let Some(value) = field(entry, "value") else {
        out.add(
            &PROPERTY,
            place(entry, "value"),
            "the property has no `value`",
        )
        .help("add `value`");
        return;
    };
    let kind = text(entry, "type");
    let fields: &[&str] = match kind {
        OPENSHIFT_CEILING if Release::parse(&value.unquoted()).is_none() => {
            out.add(
                &PROPERTY,
                value,
                format!(
                    "`{OPENSHIFT_CEILING}` is {}, which is no version",
                    value.describe()
                ),
            )
            .help("write one like `\"4.16\"`");
            return;
        }
        "olm.package" => &["packageName", "version"],
        "olm.gvk" | "olm.gvk.required" => &["version", "kind"],
        "olm.label" | "olm.label.required" => &["label"],
        "olm.package.required" | "olm.constraint" => &[],
        _ => return,
    };
    let mark = out.mark();
    match (kind, object_under(&PROPERTY, entry, "value", out)) {
        (_, None) => {}
        ("olm.constraint", _) => return check_constraint(value, out),
        ("olm.package.required", _) => check_package(&PROPERTY, value, "versionRange", out),
        _ => require(&PROPERTY, value, fields, out),
    }
    if is_undecodable(kind, value) {
        out.since(mark)
            .iter_mut()
            .for_each(|finding| finding.severity = Severity::Error);
    }
}

/// A missing field decodes as an empty one, and nothing decodes an `olm.label` before it is asked for.
fn is_undecodable(kind: &str, value: &Node) -> bool {
    let keys: &[&str] = match kind {
        "olm.package" => &["packageName", "version"],
        "olm.gvk" | "olm.gvk.required" => &["version", "kind"],
        "olm.label.required" => &["label"],
        "olm.package.required" if Range::parse(text(value, "versionRange")).is_err() => {
            return true;
        }
        "olm.package.required" => &["packageName"],
        "olm.constraint" => &[],
        _ => return false,
    };
    value.as_map().is_none()
        || keys
            .iter()
            .filter_map(|key| field(value, key))
            .any(|it| it.as_str().is_none())
}

fn check_annotation(annotation: &Node, out: &mut Findings) {
    const HELP: &str = "write a JSON list, with a `type` and a `value` in each entry";
    match Embedded::parse(annotation) {
        Err((at, why)) => {
            out.add(
                &PROPERTY,
                at,
                format!("`olm.properties` is not JSON: {why}"),
            )
            .help(HELP);
        }
        Ok(embedded) if embedded.root.as_list().is_none() => {
            out.add(
                &PROPERTY,
                annotation,
                format!("`olm.properties` holds {}", embedded.root.describe()),
            )
            .help(HELP);
        }
        Ok(embedded) => {
            let mark = out.mark();
            embedded
                .root
                .items()
                .iter()
                .for_each(|entry| check_property(entry, out));
            for (index, found) in out.since(mark).iter_mut().enumerate() {
                found.at = if index < FINDINGS_IN_ANNOTATION {
                    embedded.outward(found.at.clone())
                } else {
                    annotation.into()
                };
            }
        }
    }
}

fn check_constraint(constraint: &Node, out: &mut Findings) {
    let present: Vec<_> = CONSTRAINTS
        .into_iter()
        .filter(|key| field(constraint, key).is_some())
        .collect();
    let mark = out.mark();
    check_keys(
        constraint,
        &[&CONSTRAINTS[..], &["failureMessage"]].concat(),
        out,
    );
    if present.is_empty() && out.mark() == mark {
        out.add(&CONSTRAINT, constraint, "the constraint demands nothing")
            .help(format!("add {}", one_of(CONSTRAINTS)));
    }
    if let Some(message) =
        field(constraint, "failureMessage").filter(|message| message.as_str().is_none())
    {
        out.add(
            &CONSTRAINT,
            message,
            format!(
                "`failureMessage` is {}, but must be a string",
                message.describe()
            ),
        )
        .help("put it in quotes");
    }
    for key in present {
        let Some(body) = object_under(&CONSTRAINT, constraint, key, out) else {
            continue;
        };
        let known: &[&str] = match key {
            "cel" => &["rule"],
            "package" => &["packageName", "versionRange"],
            "gvk" => &["group", "version", "kind"],
            _ => &["constraints"],
        };
        check_keys(body, known, out);
        match key {
            "cel" => check_rule(body, out),
            "package" => check_package(&CONSTRAINT, body, "versionRange", out),
            "gvk" => require(&CONSTRAINT, body, &["version", "kind"], out),
            _ => items(body, "constraints")
                .iter()
                .for_each(|inner| check_constraint(inner, out)),
        }
    }
}

/// The resolver decodes a constraint strictly, and one that fails stops it for the whole catalog.
fn check_keys(object: &Node, known: &[&str], out: &mut Findings) {
    for entry in object
        .entries()
        .iter()
        .filter(|it| !known.iter().any(|key| key.eq_ignore_ascii_case(&it.key)))
    {
        let absent = || {
            known
                .iter()
                .copied()
                .filter(|key| field(object, key).is_none())
        };
        let is_started = |key: &&str| key.starts_with(&*entry.key);
        let meant = closest(&entry.key, absent()).or(absent().find(is_started));
        out.add(
            &CONSTRAINT,
            At::key(&entry.value),
            format!(
                "OLM rejects a constraint with the unknown key {}",
                code(&entry.key)
            ),
        )
        .help(suggest_or(
            &entry.key,
            meant,
            format!("use only {}", one_of(known)),
        ));
        meant.inspect(|meant| out.doubt_absence(object, meant, Doubt::Undecodable));
    }
}

fn check_rule(body: &Node, out: &mut Findings) {
    require(&CONSTRAINT, body, &["rule"], out);
    let Some(rule) = field(body, "rule").filter(|rule| !rule.text().is_empty()) else {
        return;
    };
    if let Err(errors) = compile_olm_constraint(rule.text()) {
        cel::report_errors(rule, &errors, out);
    }
}

fn check_package(rule: &'static Rule, package: &Node, range_key: &str, out: &mut Findings) {
    require(rule, package, &["packageName", range_key], out);
    let Some(node) = field(package, range_key).filter(|range| !range.text().is_empty()) else {
        return;
    };
    let (severity, remark, verdict) = match Range::parse(node.text()) {
        Err(remark) => (rule.severity, remark, "does not parse".to_owned()),
        Ok(range) => match range.surprise.clone() {
            Some(remark) => (Severity::Warning, remark, format!("means {}", code(range))),
            None => return,
        },
    };
    out.add(
        rule,
        At::inside(node, remark.span),
        format!("the range {verdict}: {}", remark.why),
    )
    .severity(severity)
    .help(remark.help);
}

fn object_under<'a>(
    rule: &'static Rule,
    holder: &'a Node,
    key: &str,
    out: &mut Findings,
) -> Option<&'a Node> {
    let value = field(holder, key);
    if value.and_then(Node::as_map).is_none() {
        let found = value.map_or("missing".to_owned(), Node::describe);
        out.add(
            rule,
            place(holder, key),
            format!("`{key}` is {found}, but must be an object"),
        )
        .help(format!("write its fields under `{key}`"));
        return None;
    }
    value
}

/// Each of the keys must hold a string that is not empty.
fn require(rule: &'static Rule, object: &Node, keys: &[&str], out: &mut Findings) {
    for key in keys.iter().filter(|key| text(object, key).is_empty()) {
        let (message, help) = match field(object, key).filter(|value| value.as_str().is_none()) {
            Some(value) => (
                format!("`{key}` is {}, but must be a string", value.describe()),
                "put it in quotes".into(),
            ),
            None => (
                format!("`{key}` is missing or empty"),
                format!("set `{key}`"),
            ),
        };
        out.add(rule, place(object, key), message).help(help);
    }
}
