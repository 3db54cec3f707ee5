//! Times crdvet beside its peers and baselines in one run, and prints ratios. See
//! docs/performance.md.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing
)]

mod measure;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/cli/images/support/mod.rs"]
mod support;

use std::fs;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Instant;

use clap::Parser;
use measure::{command, peak_memory};
use serde::Deserialize;
use support::{Registry, Sandbox, TestImage, has_programs, tar};

const CRDVET: &str = env!("CARGO_BIN_EXE_crdvet");

#[derive(Parser)]
struct Arguments {
    /// A bundle's folder, to be validated as an image
    #[arg(long, default_value = "testdata/bundle")]
    bundle: PathBuf,
    /// A folder of large CRDs, to be added to that bundle for a second image
    #[arg(long)]
    large_crds: Option<PathBuf>,
    /// A tree of bundles
    #[arg(long)]
    catalog: Option<PathBuf>,
    /// Another build of crdvet, to be timed on that tree too
    #[arg(long, requires = "catalog")]
    other_build: Option<String>,
    /// A folder of valid resources of those large CRDs, to be copied and checked beside
    /// `kubeconform`
    #[arg(long, requires = "large_crds")]
    resources: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let arguments = Arguments::parse();
    println!("| Work | crdvet | Beside | That took | Ratio |\n| --- | --- | --- | --- | --- |");
    let crd = "testdata/bundle/manifests/widgets.crd.yaml";
    compare(
        "`lint` on one small CRD",
        200,
        &mut || run(CRDVET, &["lint", crd]),
        &mut [("`crdvet --version`", &mut || run(CRDVET, &["--version"]))],
    );

    let sandbox = Sandbox::new();
    if let Some(registry) = Registry::plain(&sandbox) {
        let mut manifests = layer(&arguments.bundle.join("manifests"), "manifests");
        let metadata = layer(&arguments.bundle.join("metadata"), "metadata");
        image(
            "the bundle",
            &sandbox,
            &registry,
            "small",
            &manifests,
            &metadata,
        );
        if let Some(folder) = &arguments.large_crds {
            manifests.extend(layer(folder, "manifests"));
            image(
                "with the large CRDs",
                &sandbox,
                &registry,
                "large",
                &manifests,
                &metadata,
            );
        }
    }
    if let Some((crds, samples)) = arguments
        .large_crds
        .as_ref()
        .zip(arguments.resources.as_ref())
    {
        resources(crds.to_str().unwrap(), samples);
    }
    if let Some(tree) = &arguments.catalog {
        catalog(tree, arguments.other_build.as_deref());
    }
}

type Files = Vec<(String, Vec<u8>)>;
type Work<'a> = &'a mut dyn FnMut();

fn layer(folder: &Path, name: &str) -> Files {
    let named = |path: PathBuf| {
        (
            format!("{name}/{}", path.file_name().unwrap().display()),
            fs::read(path).unwrap(),
        )
    };
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| named(entry.unwrap().path()))
        .collect()
}

fn image(
    title: &str,
    sandbox: &Sandbox,
    registry: &Registry<'_>,
    name: &str,
    manifests: &Files,
    metadata: &Files,
) {
    let image = TestImage::new(&[tar(manifests), tar(metadata)], &serde_json::json!({}));
    let tag = registry.push(&image, &format!("{name}:v1"), "");
    // This command of opm's ignores `--use-http`, and exits with 1 whether the bundle or the pull
    // was at fault.
    let insecure = format!(
        "[[registry]]\nlocation = '{}'\ninsecure = true\n",
        registry.host
    );
    sandbox.write(".config/containers/registries.conf", insecure);
    let mut opm = || {
        let arguments = ["alpha", "bundle", "validate", "-b", "none", "--tag", &tag];
        let log = String::from_utf8(
            sandbox
                .command("opm")
                .args(arguments)
                .output()
                .unwrap()
                .stderr,
        )
        .unwrap();
        assert!(
            log.contains("Unpacked"),
            "opm did not pull the image: {log}"
        );
    };
    let mut parse = || {
        for (_, bytes) in manifests.iter().chain(metadata) {
            parse_with_serde_yaml(bytes);
        }
    };
    let mut peers: Vec<(&str, Work<'_>)> = vec![("`serde_yaml` parsing its files", &mut parse)];
    if has_programs(&["opm"]) {
        peers.push(("`opm alpha bundle validate -b none`", &mut opm));
    }
    compare(
        &format!("`bundle validate --tag`, {title}"),
        21,
        &mut || run(CRDVET, &["bundle", "validate", "--tag", &tag]),
        &mut peers,
    );
}

fn manifests_in(tree: &Path) -> Vec<PathBuf> {
    let is_manifest = |path: &PathBuf| {
        path.is_file()
            && path
                .extension()
                .is_some_and(|kind| kind == "yaml" || kind == "yml" || kind == "json")
    };
    let paths = walkdir::WalkDir::new(tree)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    paths.filter(is_manifest).collect()
}

fn resources(crds: &str, samples: &Path) {
    const COPIES: usize = 100;
    if command("kubeconform", &["-v"]).status().is_err() {
        return eprintln!("skipped the resources: `kubeconform` is not on PATH");
    }
    let scratch = tempfile::tempdir().unwrap();
    let [folder, schemas] =
        ["resources", "schemas"].map(|name| format!("{}/{name}", scratch.path().display()));
    fs::create_dir(&folder).unwrap();
    for (number, path) in manifests_in(samples).iter().enumerate() {
        let text = fs::read_to_string(path).unwrap();
        for copy in 0..COPIES {
            // No two files are equal, since crdvet would parse those only once.
            fs::write(
                format!("{folder}/{number}-{copy}.yaml"),
                format!("# copy {copy}\n{text}"),
            )
            .unwrap();
        }
    }
    run(CRDVET, &["export", "json-schema", crds, "--out", &schemas]);
    let ours = ["lint", &folder, "--crds", crds, "--output", "json"];
    let report = std::process::Command::new(CRDVET)
        .args(ours)
        .output()
        .unwrap()
        .stdout;
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    let location = schemas + "/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json";
    let theirs = [
        "-ignore-missing-schemas",
        "-schema-location",
        &location,
        &folder,
    ];
    compare(
        &format!("`lint` on {} resources", report["summary"]["resources"]),
        11,
        &mut || run(CRDVET, &ours),
        &mut [("`kubeconform`, which runs no CEL", &mut || {
            run("kubeconform", &theirs)
        })],
    );
}

fn catalog(tree: &Path, other_build: Option<&str>) {
    let files = manifests_in(tree);
    let arguments = [
        "bundle",
        "validate",
        tree.to_str().unwrap(),
        "--output",
        "json",
    ];
    let mut parse = || {
        for path in &files {
            parse_with_serde_yaml(&fs::read(path).unwrap());
        }
    };
    let peer: (&str, Work<'_>) = match other_build {
        Some(program) => ("The other build", &mut || run(program, &arguments)),
        None => ("`serde_yaml` parsing it on one thread", &mut parse),
    };
    compare(
        "The catalog",
        3,
        &mut || run(CRDVET, &arguments),
        &mut [peer],
    );
    if let (_, Some(kilobytes)) = peak_memory(CRDVET, &arguments) {
        println!(
            "\nThe catalog: {} files, checked in at most {} MB of memory.",
            files.len(),
            kilobytes * 1024 / 1_000_000
        );
    }
}

fn parse_with_serde_yaml(bytes: &[u8]) {
    for document in serde_yaml::Deserializer::from_slice(bytes) {
        if black_box(serde_yaml::Value::deserialize(document)).is_err() {
            break;
        }
    }
}

/// Either verdict will do, but there must be one.
fn run(program: &str, arguments: &[&str]) {
    let status = command(program, arguments).status().unwrap();
    assert!(
        matches!(status.code(), Some(0 | 1)),
        "{program} {arguments:?}: {status}"
    );
}

/// Times crdvet and its peers, and prints a row for each peer. They take turns, so that a busy
/// moment slows all alike, and their medians are compared.
fn compare(title: &str, rounds: usize, ours: Work<'_>, peers: &mut [(&str, Work<'_>)]) {
    let mut our_times = Vec::new();
    let mut peer_times = vec![Vec::new(); peers.len()];
    for _ in 0..rounds {
        our_times.push(milliseconds(ours));
        for ((_, peer), times) in peers.iter_mut().zip(&mut peer_times) {
            times.push(milliseconds(*peer));
        }
    }
    let ours = measure::median(our_times);
    for ((name, _), times) in peers.iter().zip(peer_times) {
        let theirs = measure::median(times);
        let ratio = if ours < theirs {
            format!("{:.1}× faster", theirs / ours)
        } else {
            format!("{:.1}× as long", ours / theirs)
        };
        println!("| {title} | {ours:.1} ms | {name} | {theirs:.1} ms | {ratio} |");
    }
}

fn milliseconds(work: Work<'_>) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}
