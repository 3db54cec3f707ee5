//! Catalog templates, from files in memory to diagnostics.

use super::examples::assert_examples_hold;
use super::{project_of, run_both_ways};
use crate::commands::catalog::{CatalogTarget, find_package, validate};
use crdvet_check::finding::{ExampleOf, Outcome};
use crdvet_check::rules::{self, template};
use crdvet_check::settings::Settings;

const PATH: &str = "operators/lamp/catalog-templates/basic.yaml";

const CHANNELS: &str = "\
- {schema: olm.package, name: lamp, defaultChannel: stable}
- {schema: olm.channel, package: lamp, name: stable, entries: [{name: lamp.v1.0.0}]}
";

/// A catalog whose only bundle is in this image.
fn catalog(image: &str) -> String {
    let blobs = CHANNELS.replace("- {", "---\n{");
    let properties = "[{type: olm.package, value: {packageName: lamp, version: 1.0.0}}]";
    format!(
        "{blobs}---\n{{schema: olm.bundle, package: lamp, name: lamp.v1.0.0, image: '{image}', properties: {properties}}}\n"
    )
}

fn basic(images: &[&str]) -> String {
    let mut text = format!("schema: olm.template.basic\nentries:\n{CHANNELS}");
    for image in images {
        text += &format!("- {{schema: olm.bundle, image: '{image}'}}\n");
    }
    text
}

fn check(files: &[(&str, &str)]) -> Outcome {
    run_both_ways(files, &Settings::default(), |project| {
        validate(project, CatalogTarget::Paths(&[PATH.into()]), &[], false)
    })
}

fn rules_in(files: &[(&str, &str)]) -> Vec<&'static str> {
    let outcome = check(files);
    assert_eq!(outcome.failures, []);
    outcome.diagnostics.iter().map(|found| found.rule).collect()
}

#[test]
fn each_bad_example_breaks_its_rule_and_each_good_one_does_not() {
    let rendered = catalog("example.com/lamp:1.0.0");
    for rule in rules::members(template::FAMILIES) {
        assert_examples_hold(rule, |example| {
            let mut files = vec![(PATH, example)];
            if matches!(rule.examples, ExampleOf::Other(template::RENDERED)) {
                files.push(("catalog/lamp/catalog.yaml", &rendered));
            }
            check(&files).diagnostics
        });
    }
}

#[test]
fn images_that_nothing_tells_of_are_only_counted() {
    let one = check(&[(PATH, &basic(&["example.com/a@sha256:1"]))]);
    assert_eq!(one.diagnostics, []);
    assert!(one.gaps[0].contains("1 image"), "{:?}", one.gaps);
    assert_eq!(rules_in(&[(PATH, &basic(&[]))]), ["entry-without-bundle"]);
    let two = basic(&["example.com/a@sha256:1", "example.com/a@sha256:2"]);
    assert_eq!(rules_in(&[(PATH, &two)]), ["bundle-without-channel"]);
}

#[test]
fn a_rendered_catalog_tells_what_a_digest_holds_but_not_a_tag_that_moves() {
    for (image, expected) in [
        ("example.com/a@sha256:1", "entry-without-bundle"),
        ("example.com/a:latest", "catalog-stale"),
    ] {
        let misspelt = basic(&[image]).replace("lamp.v1.0.0", "lamp.1.0.0");
        let files = [
            (PATH, &*misspelt),
            ("catalogs/v4.18/lamp/catalog.yaml", &*catalog(image)),
        ];
        assert_eq!(rules_in(&files), [expected], "{image}");
    }
}

#[test]
fn only_the_catalogs_that_ci_maps_to_a_template_can_be_stale() {
    let rules_for = |mapped: &str| {
        let ci = format!(
            "fbc: {{catalog_mapping: [{{template_name: basic.yaml, catalog_names: [{mapped}]}}]}}"
        );
        rules_in(&[
            (PATH, &basic(&["example.com/lamp:1.0.0"])),
            ("operators/lamp/ci.yaml", &ci),
            (
                "catalogs/v4.17/lamp/catalog.yaml",
                &catalog("example.com/other:1.0.0"),
            ),
            (
                "catalogs/v4.18/lamp/catalog.yaml",
                &catalog("example.com/lamp:1.0.0"),
            ),
        ])
    };
    assert!(rules_for("v4.18").is_empty());
    assert_eq!(rules_for("v4.17, v4.18"), ["catalog-stale"]);
}

#[test]
fn a_semver_template_gets_the_channels_and_edges_that_opm_makes() {
    let mut text =
        "schema: olm.semver\ngenerateMajorChannels: true\nstable:\n  bundles:\n".to_owned();
    for version in ["1.1.1", "1.0.0", "2.0.0", "1.0.1", "1.1.0"] {
        text += &format!("  - image: example.com/lamp:{version}\n");
    }
    let project = project_of(&[(PATH, text)], &Settings::default());
    let package = find_package(&**project.source(), PATH.as_ref(), None)
        .unwrap()
        .package;
    assert_eq!(package.default_channel(), "stable-v2");
    let mut edges = Vec::new();
    for channel in &package.channels {
        for entry in &channel.entries {
            let edge = format!(
                "{} {} <{}> {}",
                channel.name,
                entry.name,
                entry.replaces,
                entry.skips.join(",")
            );
            edges.push(edge.replace("lamp:", "").trim().to_owned());
        }
    }
    let expected = [
        "stable-v1 1.0.0 <>",
        "stable-v1 1.0.1 <> 1.0.0",
        "stable-v1 1.1.0 <>",
        "stable-v1 1.1.1 <1.0.1> 1.0.0,1.1.0",
        "stable-v2 2.0.0 <>",
    ];
    assert_eq!(edges, expected);
}
