//! `crdvet catalog`, and `bundle validate --catalog`.

use serde_json::json;

use crate::support::{Run, Scratch};

const GOOD: &str = include_str!("../../testdata/catalog/good/lamp/catalog.yaml");
const TWO_HEADS: &str = include_str!("../../testdata/catalog/two-heads/lamp/catalog.yaml");

#[test]
fn each_version_folder_is_a_catalog_of_its_own() {
    let scratch = Scratch::new(&[
        ("catalogs/README.md", "Catalogs"),
        ("catalogs/v4.16/lamp/catalog.yaml", GOOD),
        ("catalogs/v4.17/lamp/catalog.yaml", TWO_HEADS),
    ]);
    let run = scratch.run("validate catalogs -o json");
    assert_eq!(
        run.findings(),
        ["error channel-heads catalogs/v4.17/lamp/catalog.yaml:11"]
    );
    assert_eq!(
        (run.status, &run.json()["catalogs"][0]["passed"]),
        (1, &json!(true))
    );
    assert_eq!(scratch.run("catalog validate catalogs/v4.16").status, 0);
    assert_eq!(scratch.run("catalog validate catalogs/v4.18").status, 2);
    assert_eq!(
        scratch
            .run("catalog validate --skip-unrelated catalogs/README.md")
            .status,
        0
    );
}

#[test]
fn all_errors_come_in_one_run() {
    let broken = TWO_HEADS
        .replace("defaultChannel: stable", "defaultChannel: stabel")
        .replace("version: 1.0.0", "version: v1.0.0")
        .replace(
            "image: example.com/lamp-bundle:v1.1.0",
            "image: example.com/Lamp-bundle:v1.1.0",
        );
    let scratch = Scratch::new(&[
        ("catalog/lamp.yaml", &broken),
        ("catalog/README.md", "A lamp.\n"),
    ]);
    insta::assert_snapshot!(scratch.run("catalog validate catalog").transcript());
}

#[test]
fn a_finding_in_standard_input_has_its_line_and_can_be_ignored() {
    let scratch = Scratch::new(&[]);
    let run = |text: &str| {
        Run::of(
            scratch
                .command()
                .args(["validate", "-", "-o", "json"])
                .write_stdin(text),
        )
    };
    assert_eq!(
        run(TWO_HEADS).findings(),
        ["error channel-heads <stdin>:11"]
    );
    let ignored = TWO_HEADS.replace(
        "- name: lamp.v1.1.0",
        "- name: lamp.v1.1.0 # crdvet: ignore[channel-heads]",
    );
    assert_eq!(run(&ignored).status, 0);
}

#[test]
fn the_graph_is_drawn_in_mermaid_with_names_as_text() {
    let scratch = Scratch::new(&[("c/a.yaml", &GOOD.replace("stable", "'a\"]<b>'"))]);
    insta::assert_snapshot!(
        scratch
            .run("catalog graph c --package lamp --format mermaid")
            .transcript()
    );
    let run = scratch.run("catalog graph c --package lamb");
    assert!(
        run.status == 2 && run.stderr.contains("did you mean `lamp`?"),
        "{}",
        run.stderr
    );
}

#[test]
fn the_upgrade_path_may_come_from_the_catalog() {
    let scratch = Scratch::new(&[("good/a.yaml", GOOD), ("bad/a.yaml", TWO_HEADS)]);
    for version in ["1.0.0", "1.1.1", "1.2.0", "2.0.0"] {
        let csv = format!(
            "kind: ClusterServiceVersion\nmetadata: {{name: lamp.v{version}}}\nspec: {{version: {version}}}"
        );
        scratch.write(&format!("{version}/manifests/csv.yaml"), csv);
    }
    let path_findings = |arguments: &str| {
        let found = scratch
            .run(&format!(
                "bundle validate --previous 1.0.0 -o json {arguments}"
            ))
            .findings();
        found
            .into_iter()
            .filter(|finding| finding.contains("no-upgrade-path"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        path_findings("1.2.0"),
        ["warning no-upgrade-path 1.2.0/manifests/csv.yaml:3"]
    );
    assert_eq!(path_findings("1.2.0 --catalog good"), [""; 0]);
    assert_eq!(path_findings("1.1.1 --catalog good"), [""; 0]);
    assert_eq!(
        path_findings("1.2.0 --catalog bad"),
        ["error no-upgrade-path bad/a.yaml:13"]
    );
    assert_eq!(
        path_findings("2.0.0 --catalog good"),
        ["warning no-upgrade-path 2.0.0/manifests/csv.yaml:3"]
    );
}

#[cfg(unix)]
mod images {
    use super::*;
    use crate::images::support::{Registry, Sandbox, TestImage, tar};

    /// Its base has more files than a bundle image may, and a catalog that the next layer deletes.
    fn image(catalog: &str, folder: &str) -> TestImage {
        let mut base: Vec<_> = (0..20_001)
            .map(|number| (format!("usr/share/{number}"), ""))
            .collect();
        base.push(("configs/old/catalog.yaml".to_owned(), "not a catalog"));
        let own = tar(&[
            ("configs/.wh.old", ""),
            ("configs/lamp/catalog.yaml", catalog),
            ("tmp/cache/db", "not a catalog"),
        ]);
        TestImage::new(
            &[tar(&base), own],
            &json!({"operators.operatorframework.io.index.configs.v1": folder}),
        )
    }

    #[test]
    fn a_catalog_image_in_a_registry_is_checked() {
        let sandbox = Sandbox::new();
        let Some(registry) = Registry::plain(&sandbox) else {
            return;
        };
        let good = registry.push(&image(GOOD, "/configs"), "catalog:good", "");
        sandbox
            .crdvet(&format!("catalog validate --tag {good}"))
            .exits(0)
            .says("checked 1 catalog in 1 file");
        let broken = registry.push(&image(TWO_HEADS, "/configs"), "catalog:broken", "");
        sandbox
            .crdvet(&format!("catalog validate --tag {broken}"))
            .exits(1)
            .says("configs/lamp/catalog.yaml:11:9");
    }

    #[test]
    fn an_image_without_its_catalog_cannot_be_checked() {
        let sandbox = Sandbox::new();
        let labelled = |folder| {
            TestImage::new(
                &[tar(&[("configs/a.yaml", GOOD)])],
                &json!({"operators.operatorframework.io.index.configs.v1": folder}),
            )
        };
        let run = |image: TestImage| {
            sandbox.crdvet(&format!(
                "catalog validate --tag {}",
                image.write_layout(&sandbox)
            ))
        };
        run(labelled("configs/")).exits(0);
        run(labelled("/catalog"))
            .exits(2)
            .says("the folder `/catalog`, which it lacks");
        run(TestImage::greeting("hello"))
            .exits(2)
            .says("it has no label");
        let mut corrupt = labelled("/configs");
        corrupt.blobs.get_mut(&corrupt.layer_digest(0)).unwrap()[20] ^= 1;
        run(corrupt).exits(2).says("layer 1 of 1 is corrupt");
    }
}
