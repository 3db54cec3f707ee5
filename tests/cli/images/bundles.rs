//! `bundle validate` and `bundle unpack` on the example bundle as an image.

use std::collections::HashSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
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
    CRD.replace(
        "type: array\n",
        "type: array\n                uniqueItems: true\n",
    )
}

#[test]
fn a_tag_gives_a_verdict_at_the_line() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::plain(&sandbox) else {
        return;
    };
    let good = registry.push(&image(&[layer(&[])]), "widget:good", "");
    for command in [
        "bundle validate --tag",
        "bundle validate",
        "alpha bundle validate -b none -t",
    ] {
        sandbox
            .crdvet(&format!("{command} {good}"))
            .exits(0)
            .says("passed");
    }

    let bad = registry.push(
        &image(&[layer(&[(FILES[1], broken_crd())])]),
        "widget:bad",
        "",
    );
    let report = sandbox
        .crdvet(&format!("bundle validate --output json --tag {bad}"))
        .exits(1)
        .json();
    let line = broken_crd()
        .lines()
        .position(|line| line.contains("uniqueItems"))
        .unwrap()
        + 1;
    assert_eq!(report["summary"]["errors"], 1);
    assert_eq!(report["diagnostics"][0]["file"], FILES[1]);
    assert_eq!(report["diagnostics"][0]["line"], line);

    let missing = sandbox
        .crdvet(&format!("bundle validate --output json --tag {good}-not"))
        .exits(2);
    assert_eq!(
        missing.says("has no tag `good-not`").json()["passed"],
        false
    );
}

#[test]
fn a_private_image_whose_second_layer_deletes_a_broken_crd_passes() {
    let sandbox = Sandbox::new();
    let Some(registry) = Registry::private(&sandbox, Certificate::FromAuthority) else {
        return;
    };
    let lower = layer(&[(
        "manifests/gadgets.crd.yaml",
        broken_crd().replace("idget", "adget"),
    )]);
    let upper = tar(&[("manifests/.wh.gadgets.crd.yaml", "")]);
    let broken = registry.push(
        &image(std::slice::from_ref(&lower)),
        "team/widget:broken",
        "",
    );
    let fixed = registry.push(&image(&[lower, upper]), "team/widget:fixed", "");
    let validate =
        |name: &str| sandbox.crdvet(&format!("bundle validate --root-ca ca.crt --tag {name}"));

    validate(&fixed).exits(2).says("without a login");
    sandbox.log_in("run/containers/auth.json", &registry.host);
    validate(&broken).exits(1).says("uniqueItems");
    validate(&fixed).exits(0).says("passed");
}

#[test]
fn a_mistyped_folder_is_not_pulled() {
    let sandbox = Sandbox::new();
    sandbox.install("docker", "touch called");
    for folder in ["bundel", "./x/y", "operators/widget/1.2.3"] {
        sandbox
            .crdvet(&format!("bundle validate -b docker {folder}"))
            .exits(2)
            .says("does not exist");
    }
    assert!(!sandbox.path("called").exists());
}

#[test]
fn unpack_writes_a_good_bundle() {
    let sandbox = Sandbox::new();
    let image = image(&[layer(&[])]);
    let name = image.write_layout(&sandbox);
    for (command, out) in [
        ("bundle unpack", "."),
        ("alpha bundle unpack -d -o new/folder", "new/folder"),
    ] {
        let note = format!("wrote 3 files of {} to `{out}`", digest(&image.manifest()));
        sandbox
            .crdvet(&format!("{command} {name}"))
            .exits(0)
            .says(&note);
        for path in FILES {
            assert_eq!(sandbox.read(&format!("{out}/{path}")), example(path));
        }
    }
    sandbox.write("file", "");
    sandbox
        .crdvet(&format!("bundle unpack {name} -o file"))
        .exits(2)
        .says("`file`: it is not a folder");
}

#[test]
fn unpack_validates_first() {
    let sandbox = Sandbox::new();
    let name = image(&[layer(&[(FILES[1], broken_crd())])]).write_layout(&sandbox);
    for flag in ["", "--skip-validation=false"] {
        sandbox
            .crdvet(&format!("bundle unpack {name} -o out {flag}"))
            .exits(1)
            .says("nothing was written");
        assert!(!sandbox.path("out").exists());
    }
    let run = sandbox
        .crdvet(&format!("bundle unpack -v {name} -o out"))
        .exits(0);
    assert!(!run.text.contains("passed"), "{}", run.text);
    assert_eq!(sandbox.read(&format!("out/{}", FILES[1])), broken_crd());
}

#[test]
fn unpack_spares_git_and_names_what_it_replaced() {
    let sandbox = Sandbox::new();
    let extra = [".git/config", "README.md"].map(|path| (path, "theirs".to_owned()));
    let name = image(&[layer(&extra)]).write_layout(&sandbox);
    for (path, _) in extra.iter() {
        sandbox.write(path, "mine");
    }
    sandbox.write(FILES[0], example(FILES[0]));
    let run = sandbox
        .crdvet(&format!("bundle unpack {name}"))
        .exits(0)
        .says("wrote 4 files");
    let run = run
        .says("replaced `README.md`")
        .says("skipped 1 file in the image's `.git`");
    assert_eq!(run.text.matches("replaced").count(), 1);

    std::os::unix::fs::symlink(".git", sandbox.path("link")).unwrap();
    for out in [".git", "link/new"] {
        sandbox
            .crdvet(&format!("bundle unpack {name} -o {out}"))
            .exits(2)
            .says("never writes into");
    }
    assert_eq!(
        [sandbox.read(".git/config"), sandbox.read("README.md")],
        ["mine", "theirs"]
    );
    assert_eq!(fs::read_dir(sandbox.path(".git")).unwrap().count(), 1);
}

/// Sends SIGTERM as soon as `is_time` holds. A run that is quicker than that succeeds.
fn interrupt(sandbox: &Sandbox, line: &str, is_time: impl Fn() -> bool) {
    let mut command = sandbox.command(env!("CARGO_BIN_EXE_crdvet"));
    command
        .env("TMPDIR", sandbox.path("tmp"))
        .args(line.split(' '))
        .stderr(Stdio::null());
    let mut run = command.spawn().unwrap();
    while run.try_wait().unwrap().is_none() {
        if is_time() {
            kill_process(Pid::from_child(&run), Signal::TERM).unwrap();
            break;
        }
        std::thread::yield_now();
    }
    let status = run.wait().unwrap();
    assert!(
        status.signal() == Some(Signal::TERM.as_raw()) || status.success(),
        "{status}"
    );
}

#[test]
fn a_signal_leaves_all_files_old_or_all_new() {
    let sandbox = Sandbox::new();
    let paths: Vec<_> = (0..1000).map(|number| format!("extra/{number}")).collect();
    let name = image(&[tar(&Vec::from_iter(
        paths.iter().map(|path| (&**path, "new")),
    ))])
    .write_layout(&sandbox);
    let entries = || fs::read_dir(sandbox.path("out")).unwrap().count();
    // Reading would panic if the file were ever missing.
    let moments: [&dyn Fn() -> bool; 2] =
        [&|| entries() > 1, &|| sandbox.read("out/extra/0") == "new"];
    for is_time in moments {
        for path in paths.iter() {
            sandbox.write(&format!("out/{path}"), "old");
        }
        interrupt(
            &sandbox,
            &format!("bundle unpack -v {name} -o out"),
            is_time,
        );
        let contents: HashSet<_> = paths
            .iter()
            .map(|path| sandbox.read(&format!("out/{path}")))
            .collect();
        assert_eq!((entries(), contents.len()), (1, 1));
    }
}

#[test]
fn a_signal_ends_a_validator_and_removes_its_copy_of_the_image() {
    let sandbox = Sandbox::new();
    let name = image(&[layer(&[])]).write_layout(&sandbox);
    sandbox.install(
        "slow",
        "trap 'touch ended; exit' TERM; sleep 600 & touch started; wait",
    );
    fs::create_dir(sandbox.path("tmp")).unwrap();
    let line = format!("bundle validate {name} --alpha-select-external bin/slow");
    interrupt(&sandbox, &line, || sandbox.path("started").exists());
    assert!(sandbox.path("ended").exists());
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}

#[test]
fn the_images_of_a_template_are_pulled_only_on_request() {
    let sandbox = Sandbox::new();
    let name = image(&[layer(&[])]).write_layout(&sandbox);
    let template = format!(
        "schema: olm.template.basic\nentries:\n\
         - {{schema: olm.package, name: widget, defaultChannel: stable}}\n\
         - {{schema: olm.channel, package: widget, name: stable, entries: [{{name: widget.1.1.0}}]}}\n\
         - {{schema: olm.bundle, image: '{name}'}}\n"
    );
    sandbox.write("basic.yaml", template);
    for command in ["catalog validate basic.yaml", "check basic.yaml"] {
        sandbox.crdvet(command).exits(0).says("what is in 1 image");
        sandbox
            .crdvet(&format!("{command} --pull"))
            .exits(1)
            .says("did you mean `widget.v1.1.0`");
    }
    sandbox.crdvet("check basic.yaml --pull --offline").exits(0);
}
