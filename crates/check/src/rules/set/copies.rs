//! A bundle that was not generated again after `config/` changed.

use crate::bundle::Csv;
use crate::bundle::fields::at;
use crate::finding::{At, Families, Findings, declare_rules};
use crate::set::{Role, Steps};
use crdvet_base::wording::{code, count};
use crdvet_yaml::{Node, Value};

pub static FAMILIES: Families = &[RULES];

declare_rules! {
    /// A bundle's CRD differs from the one in `config/crd`.
    ///
    /// `make bundle` was not run, so OLM installs an older schema than the operator expects. Descriptions,
    /// metadata and conversion are not compared. Only `check` runs this rule, and not on a bundle whose path has a
    /// version in it.
    STALE_BUNDLE_CRD = Warning "stale-bundle-crd" in Described,
    bad "A field in `config/crd/bases` that the CRD under `bundle/manifests` lacks.",
    good "The bundle after `make bundle`.";

    /// A role in `config/rbac` gives the operator a right that its CSV does not.
    ///
    /// `make bundle` was not run, so the operator works in development and is forbidden under OLM. Only `check`
    /// runs this rule, and not on a bundle whose path has a version in it.
    STALE_BUNDLE_ROLE = Warning "stale-bundle-role" in Described,
    bad "A rule for `statefulsets` in `config/rbac/role.yaml`, and none in the CSV.",
    good "The bundle after `make bundle`.";
}

const HELP: &str = "generate the bundle again, as `make bundle` does";

/// The first place at which two copies of a CRD differ.
pub struct Difference {
    /// The properties on the way there, as in `spec.rules.name`.
    path: Vec<String>,
    predicate: String,
    in_bundle: At,
    in_source: At,
}

/// Returns None if the two CRDs give every resource the same verdict.
pub fn first_difference(bundled: &Node, source: &Node) -> Option<Difference> {
    let (bundled, source) = (bundled.get("spec")?, source.get("spec")?);
    let mut keys = ["scope", "versions"].into_iter();
    keys.find_map(|key| compare_entry(bundled, source, key, false))
}

/// `is_property` says that the key is a name which the author chose, and no keyword.
fn compare_entry(
    bundled: &Node,
    source: &Node,
    key: &str,
    is_property: bool,
) -> Option<Difference> {
    let predicate = match (bundled.field(key), source.field(key)) {
        (Some(own), Some(other)) => {
            let mut difference = compare(own, other, key, !is_property && key == "properties")?;
            if is_property {
                difference.path.insert(0, key.to_owned());
            }
            return Some(difference);
        }
        (Some(only), None) | (None, Some(only)) if !is_property && is_dropped_by_go(key, only) => {
            return None;
        }
        (None, None) => return None,
        (Some(_), None) => format!("has {} only in the bundle", code(key)),
        (None, Some(_)) => format!("lacks {} in the bundle", code(key)),
    };
    Some(Difference {
        path: Vec::new(),
        predicate,
        in_bundle: At::field(bundled, key),
        in_source: At::field(source, key),
    })
}

/// `operator-sdk` reads a CRD into Go's types, which do not write their zero values back.
fn is_dropped_by_go(key: &str, value: &Node) -> bool {
    let is_zero = match &value.value {
        Value::Bool(flag) => !flag,
        Value::String(text) => text.is_empty(),
        Value::List(items) => items.is_empty(),
        Value::Map(map) => map.entries().is_empty() && key != "status",
        _ => key == "priority" && value.as_i64() == Some(0),
    };
    is_zero && key != "default"
}

fn compare(bundled: &Node, source: &Node, key: &str, holds_properties: bool) -> Option<Difference> {
    if bundled.as_map().is_some() && source.as_map().is_some() {
        let only_in_bundle = bundled
            .entries()
            .iter()
            .filter(|entry| source.get(&entry.key).is_none());
        let mut keys = source
            .entries()
            .iter()
            .chain(only_in_bundle)
            .map(|entry| &*entry.key);
        // Many projects shorten or strip the descriptions, to keep a bundle small.
        return keys.find_map(|key| {
            let is_compared = holds_properties || key != "description";
            is_compared.then(|| compare_entry(bundled, source, key, holds_properties))?
        });
    }
    let predicate = match (&bundled.value, &source.value) {
        (Value::List(own), Value::List(other)) if own.len() == other.len() => {
            return own
                .iter()
                .zip(other)
                .find_map(|(own, other)| compare(own, other, key, false));
        }
        (Value::List(own), Value::List(other)) => {
            format!(
                "has {} in the bundle's {}, and {} in its source's",
                count(own.len(), "item"),
                code(key),
                other.len()
            )
        }
        (Value::Number(own), Value::Number(other)) if own.as_f64() == other.as_f64() => {
            return None;
        }
        _ if bundled == source => return None,
        _ => format!(
            "has {} in the bundle, and {} in its source",
            code(format!("{key}: {}", bundled.unquoted())),
            code(source.unquoted())
        ),
    };
    Some(Difference {
        path: Vec::new(),
        predicate,
        in_bundle: bundled.into(),
        in_source: source.into(),
    })
}

pub fn report_crd(name: &str, difference: Difference, out: &mut Findings) {
    let mut subject = "it".to_owned();
    if !difference.path.is_empty() {
        subject = code(difference.path.join("."));
    }
    let message = format!(
        "the bundle's copy of {} is out of date: {subject} {}",
        code(name),
        difference.predicate
    );
    out.add(&STALE_BUNDLE_CRD, difference.in_bundle, message)
        .related(difference.in_source, "its source")
        .help(HELP);
}

/// `source` is a role in `config/rbac`, and `bundled` has all rules of the bundle.
pub fn check_role(
    csv: Csv<'_>,
    source: &Role<'_>,
    bundled: &Role<'_>,
    steps: &Steps,
    out: &mut Findings,
) {
    let mut lacking = source
        .rules
        .iter()
        .filter_map(|rule| Some((rule, bundled.first_not_allowed(&rule.policy, steps)?)));
    let Some((rule, request)) = lacking.next() else {
        return;
    };
    let mut resource = request.resource.to_owned();
    if !request.group.is_empty() {
        resource = format!("{resource}.{}", request.group);
    }
    let message = format!(
        "the CSV is out of date: it lacks the right to {} {}",
        code(request.verb),
        code(resource)
    );
    let key = if source.node.text_of("kind") == "Role" {
        "permissions"
    } else {
        "clusterPermissions"
    };
    let strategy = at(csv.root, "spec.install.spec").unwrap_or(csv.root);
    let finding = out.add(&STALE_BUNDLE_ROLE, At::field(strategy, key), message);
    finding
        .related(At::field(rule.node, "resources"), "this rule gives it")
        .help(HELP);
    let others = lacking.count();
    if others > 0 {
        finding.note(format!(
            "it also lacks rights of {} in that role",
            count(others, "more rule")
        ));
    }
}
