//! Comparisons of small CRDs, from files to diagnostics.

mod changes;
mod properties;
mod rules;

use serde_json::{Value, json};

use super::project_of;
use crate::commands::bundle::{BundleRequest, validate};
use crate::commands::diff::{Sides, diff};
use crate::commands::tests::examples::{assert_examples_hold, crd, patched, version};
use crdvet_base::kube::KubeVersion;
use crdvet_check::finding::{Diagnostic, ExampleOf, Severity};
use crdvet_check::project::bundles::BundleTarget;
use crdvet_check::rules::bundle::upgrade;
use crdvet_check::rules::diff::FAMILIES;
use crdvet_check::rules::members;
use crdvet_check::settings::Settings;
use crdvet_kube::admit::{self, Definition, Endpoint, Write};
use crdvet_kube::crd::Crd;
use crdvet_yaml::testing::node;

fn with_spec(schema: Value) -> Value {
    crd(json!([version(
        json!({"type": "object", "properties": {"spec": schema}})
    )]))
}

fn run(old: &Value, new: &Value, resource: Option<Value>, settings: &Settings) -> Vec<Diagnostic> {
    let resources = Vec::from_iter(resource.as_ref().map(|_| "resource.json".into()));
    let files = [
        ("old.json", old),
        ("new.json", new),
        ("resource.json", &resource.unwrap_or_default()),
    ];
    let sides = Sides::Named {
        old: "old.json".as_ref(),
        new: "new.json".as_ref(),
    };
    let files = files.map(|(name, value)| (name, format!("{value:#}")));
    let outcome = diff(project_of(&files, settings), sides, &resources).unwrap();
    assert_eq!(outcome.failures, []);
    // These CRDs have only what the comparison needs, so a server would reject many of them.
    let is_about_change = |found: &Diagnostic| members(FAMILIES).any(|rule| rule.id == found.rule);
    outcome
        .diagnostics
        .into_iter()
        .filter(is_about_change)
        .collect()
}

fn extra<'d>(diagnostic: &'d Diagnostic, key: &str) -> Option<&'d Value> {
    diagnostic
        .extra
        .iter()
        .find(|(name, _)| *name == key)
        .map(|(_, value)| value)
}

/// Compares, checks each failing example afresh, and gives the findings as
/// `testdata/diff/changes.yaml` writes them.
fn findings(old: &Value, new: &Value) -> String {
    let brief = |found: &Diagnostic| {
        let witness = extra(found, "witness").map(|witness| assert_holds(witness, old, new, false));
        let witness = witness
            .or(extra(found, "statusWitness").map(|witness| assert_holds(witness, old, new, true)));
        let witness = witness
            .or(extra(found, "updateWitness").map(|pair| assert_update_holds(pair, old, new)));
        let witness = witness
            .or(extra(found, "storedWitness").map(|stored| assert_is_stranded(stored, found, new)));
        assert!(
            found
                .place
                .iter()
                .chain(found.related.iter().map(|old| &old.place))
                .all(|place| place.excerpt.is_some())
        );
        assert_eq!(
            found.related.len(),
            usize::from(found.rule != "crd-removed"),
            "{found:#?}"
        );
        let mark = match (found.severity, witness) {
            (Severity::Warning, _) => "?",
            (Severity::Error, None) => "!",
            (Severity::Error, Some(())) => "",
        };
        format!("{mark}{}", found.rule)
    };
    let mut all: Vec<_> = run(old, new, None, &Settings::default())
        .iter()
        .map(brief)
        .collect();
    all.sort();
    all.join(" ")
}

fn with_definition<T>(crd: &Value, version: &str, run: impl FnOnce(Definition<'_, '_>) -> T) -> T {
    let root = node(&crd.to_string());
    let crd = Crd::read(&root).unwrap();
    run(crd.definition(crd.version(version.rsplit('/').next().unwrap()).unwrap()))
}

fn is_accepted(crd: &Value, version: &str, resource: &Value, stored: Option<&Value>) -> bool {
    let stored = stored.map(|stored| node(&stored.to_string()));
    let write = stored.as_ref().map_or(Write::Create, Write::Update);
    with_definition(crd, version, |definition| {
        let endpoint = Endpoint::new(definition, KubeVersion::DEFAULT);
        endpoint
            .write(&node(&resource.to_string()), write)
            .violations
            .is_empty()
    })
}

fn assert_update_holds(pair: &Value, old: &Value, new: &Value) {
    let stored = &pair["old"];
    let updated = &pair["new"];
    assert!(
        is_accepted(old, "v1", stored, None) && is_accepted(old, "v1", updated, Some(stored)),
        "{pair}"
    );
    assert!(!is_accepted(new, "v1", updated, Some(stored)), "{pair}");
}

fn assert_is_stranded(stored: &Value, found: &Diagnostic, new: &Value) {
    let [from, to] = [&stored["apiVersion"], extra(found, "version").unwrap()]
        .map(|version| version.as_str().unwrap());
    assert!(
        is_accepted(new, from, stored, None) && !is_accepted(new, to, stored, None),
        "{stored}"
    );
}

fn assert_holds(witness: &Value, old: &Value, new: &Value, writes_status: bool) {
    let [before, after] = [old, new].map(|side| {
        with_definition(
            side,
            witness["apiVersion"].as_str().unwrap(),
            |definition| {
                let subresources = definition.subresources.filter(|_| !writes_status);
                let definition = Definition {
                    subresources,
                    ..definition
                };
                admit::create(
                    &node(&witness.to_string()),
                    definition,
                    KubeVersion::DEFAULT,
                )
            },
        )
    });
    assert!(
        before.violations.is_empty(),
        "{witness} under {old}: {:#?}",
        before.violations
    );
    let nulls = |stored: &crdvet_yaml::Node| stored.to_string().matches("null").count();
    assert!(
        !after.violations.is_empty() || nulls(&after.stored) < nulls(&before.stored),
        "{witness} under {new}"
    );
}

#[test]
fn each_bad_example_breaks_its_rule_and_each_good_one_does_not() {
    for rule in crdvet_check::rules::members(crdvet_check::rules::diff::FAMILIES) {
        let ExampleOf::Other(setting) = rule.examples else {
            // This one needs a history of releases, and `tests/cli/sets.rs` has that.
            assert_eq!(rule.id, "stored-version-removed");
            continue;
        };
        assert_examples_hold(rule, |example| {
            if setting.contains("CSV") {
                return follow(example);
            }
            let example = node(example).to_json();
            let plain = version(json!({"type": "object"}));
            let [old, new] = ["old", "new"].map(|side| {
                match example.get(side).map_or("{}".to_owned(), Value::to_string) {
                    _ if setting.contains("schema of") => with_spec(example[side].clone()),
                    fields if setting.contains("spec.versions") => {
                        crd(json!([patched(plain.clone(), &fields)]))
                    }
                    fields => patched(crd(json!([plain])), &fields),
                }
            });
            let widget = |spec| json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "spec": spec});
            run(
                &old,
                &new,
                example.get("resource").map(widget),
                &Settings::default(),
            )
        });
    }
}

/// The findings on a bundle whose CSV has these fields, and which follows version 1.0.0.
fn follow(fields: &str) -> Vec<Diagnostic> {
    let files = [("1.0.0", "{}"), ("1.1.0", fields)].map(|(version, fields)| {
        let csv = json!({"kind": "ClusterServiceVersion", "metadata": {"name": format!("widget.v{version}")}, "spec": {"version": version}});
        (format!("{version}/manifests/csv.json"), patched(csv, fields))
    });
    let request = BundleRequest {
        targets: vec![BundleTarget::Argument("1.1.0".into())],
        previous: Some("1.0.0".into()),
        ..BundleRequest::default()
    };
    let mut found = validate(project_of(&files, &Settings::default()), &request, &|_| {})
        .unwrap()
        .diagnostics;
    // These bundles have only what the comparison needs, so they have many other faults.
    let about_upgrades: Vec<_> = members(FAMILIES)
        .chain(upgrade::RULES.iter().copied())
        .map(|rule| rule.id)
        .collect();
    found.retain(|diagnostic| about_upgrades.contains(&diagnostic.rule));
    found
}

#[test]
fn any_of_the_three_edges_reaches_the_previous_bundle() {
    for (fields, expected) in [
        (
            "spec: {replaces: widget.v0.9.0, skips: [widget.v1.0.0]}",
            None,
        ),
        (
            "metadata: {annotations: {olm.skipRange: '>=0.9.0 <1.1.0'}}",
            None,
        ),
        (
            "{metadata: {name: widget.v1.0.0}, spec: {version: 1.0.0}}",
            Some(Severity::Warning),
        ),
        (
            "metadata: {annotations: {olm.skipRange: '>1.0.0 <1.1.0'}}",
            Some(Severity::Error),
        ),
        ("spec: {skips: [widget.v0.9.0]}", Some(Severity::Error)),
        ("{}", Some(Severity::Warning)),
    ] {
        assert_eq!(
            follow(fields).first().map(|found| found.severity),
            expected,
            "{fields}"
        );
    }
}
