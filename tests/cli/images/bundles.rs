//! `bundle validate` and `bundle unpack` on the example bundle as an image.

use std::fs;

use serde_json::Value;

use super::support::{Certificate, Registry, Sandbox, TestImage, digest, tar};
use crate::support::{CRD, testdata};

const FILES: [&str; 3] = [
    "manifests/widget.clusterserviceversion.yaml",
    "manifests/widgets.crd.yaml",
    "metadata/annotations.yaml",
];

fn example(path: &str) -> String {
    fs::read_to_string(testdata("bundle").join(path)).unwrap()
}

/// The example's files, with more or other ones.
fn layer(changes: &[(&str, String)]) -> Vec<u8> {
    tar(&[&FILES.map(|path| (path, example(path))), changes].concat())
}

fn image(layers: &[Vec<u8>]) -> TestImage {
    TestImage::new(layers, &Value::Null)
}

fn broken_crd() -> String {
    CRD.replace("type: array\n", "type: array\n                uniqueItems: true\n")
}

#[test]
fn a_tag_gives_a_verdict_at_the_line() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::plain(&sandbox) else { return };
    let good = registry.push(&image(&[layer(&[])]), "widget:good", "");
    for command in ["bundle validate --tag", "bundle validate", "alpha bundle validate -b none -t"] {
        sandbox.crdvet(&format!("{command} {good}")).exits(0).says("passed");
    }

    let bad = registry.push(&image(&[layer(&[(FILES[1], broken_crd())])]), "widget:bad", "");
    let report = sandbox.crdvet(&format!("bundle validate --output json --tag {bad}")).exits(1).json();
    let line = broken_crd().lines().position(|line| line.contains("uniqueItems")).unwrap() + 1;
    assert_eq!(report["summary"]["errors"], 1);
    assert_eq!(report["diagnostics"][0]["file"], FILES[1]);
    assert_eq!(report["diagnostics"][0]["line"], line);

    let missing = sandbox.crdvet(&format!("bundle validate --output json --tag {good}-not")).exits(2);
    assert_eq!(missing.says("has no tag `good-not`").json()["passed"], false);
}

#[test]
fn a_private_image_whose_second_layer_deletes_a_broken_crd_passes() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::private(&sandbox, Certificate::FromAuthority) else { return };
    let lower = layer(&[("manifests/gadgets.crd.yaml", broken_crd().replace("idget", "adget"))]);
    let upper = tar(&[("manifests/.wh.gadgets.crd.yaml", "")]);
    let broken = registry.push(&image(std::slice::from_ref(&lower)), "team/widget:broken", "");
    let mended = registry.push(&image(&[lower, upper]), "team/widget:mended", "");
    let validate = |name: &str| sandbox.crdvet(&format!("bundle validate --root-ca ca.crt --tag {name}"));

    validate(&mended).exits(2).says("without a login");
    sandbox.log_in("run/containers/auth.json", &registry.host);
    validate(&broken).exits(1).says("uniqueItems");
    validate(&mended).exits(0).says("passed");
}

#[test]
fn a_mistyped_folder_is_not_pulled() {
    let sandbox = Sandbox::new();
    sandbox.install("docker", "touch called");
    for folder in ["bundel", "./x/y", "operators/widget/1.2.3"] {
        sandbox.crdvet(&format!("bundle validate -b docker {folder}")).exits(2).says("does not exist");
    }
    assert!(!sandbox.path("called").exists());
}

#[test]
fn unpack_writes_a_good_bundle() {
    let sandbox = Sandbox::new();
    let image = image(&[layer(&[])]);
    let name = image.write_layout(&sandbox);
    for (command, out) in [("bundle unpack", "."), ("alpha bundle unpack -d -o new/folder", "new/folder")] {
        let note = format!("wrote 3 files of {} to `{out}`", digest(&image.manifest()));
        sandbox.crdvet(&format!("{command} {name}")).exits(0).says(&note);
        for path in FILES {
            assert_eq!(sandbox.read(&format!("{out}/{path}")), example(path));
        }
    }
    sandbox.write("file", "");
    sandbox.crdvet(&format!("bundle unpack {name} -o file")).exits(2).says("`file`: it is not a folder");
}

#[test]
fn unpack_validates_first() {
    let sandbox = Sandbox::new();
    let name = image(&[layer(&[(FILES[1], broken_crd())])]).write_layout(&sandbox);
    for flag in ["", "--skip-validation=false"] {
        sandbox.crdvet(&format!("bundle unpack {name} -o out {flag}")).exits(1).says("nothing was written");
        assert!(!sandbox.path("out").exists());
    }
    let run = sandbox.crdvet(&format!("bundle unpack -v {name} -o out")).exits(0);
    assert!(!run.text.contains("passed"), "{}", run.text);
    assert_eq!(sandbox.read(&format!("out/{}", FILES[1])), broken_crd());
}
