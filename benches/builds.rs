//! Times `check` on a repository, beside the builds that it runs there.
//!
//! `cargo bench --bench builds -- REPOSITORY`, with `kustomize` and `helm` on `PATH`.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod measure;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use clap::Parser;
use rayon::prelude::*;
use serde_json::Value;

const ROUNDS: usize = 5;
const MOST_RATIO: f64 = 1.3;

#[derive(Parser)]
struct Arguments {
    repository: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let Some(repository) = Arguments::parse().repository else {
        println!("skipped: give a repository with kustomizations or charts");
        return ExitCode::SUCCESS;
    };
    let output = check(&repository).stdout(Stdio::piped()).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    // Only the builds that worked count, so one that crdvet tried in vain counts against it.
    let mut builds = report["builds"].as_array().unwrap().clone();
    builds.retain(|build| build["status"] == "built");
    assert!(!builds.is_empty(), "nothing was built");

    let mut check_times = Vec::new();
    let mut build_times = Vec::new();
    for _ in 0..ROUNDS {
        check_times.push(seconds(|| {
            assert!(matches!(
                check(&repository).status().unwrap().code(),
                Some(0 | 1)
            ));
        }));
        // These run on all cores, as they do in `check`.
        build_times.push(seconds(|| {
            builds.par_iter().with_max_len(1).for_each(|build| {
                let status = build_alone(build).current_dir(&repository).status();
                assert!(status.unwrap().success(), "{build}");
            });
        }));
    }
    let checked = measure::median(check_times);
    let built = measure::median(build_times);
    let ratio = checked / built;
    println!("| Work | crdvet | Beside | That took | Ratio |\n| --- | --- | --- | --- | --- |");
    println!(
        "| `check` | {checked:.2} s | Its {} builds alone | {built:.2} s | {ratio:.2}× as long |",
        builds.len()
    );
    if ratio <= MOST_RATIO {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn check(repository: &Path) -> Command {
    let arguments = [
        "check",
        "--no-config",
        "--output=json",
        "--external-timeout=600",
    ];
    let mut command = measure::command(env!("CARGO_BIN_EXE_crdvet"), &arguments);
    command.current_dir(repository);
    command
}

fn build_alone(build: &Value) -> Command {
    let folder = format!("./{}", build["path"].as_str().unwrap());
    if build["tool"] == "kustomize" {
        return measure::command("kustomize", &["build", &folder]);
    }
    let mut helm = measure::command(
        "helm",
        &[
            "template",
            "--include-crds",
            "--kube-version=1.34.0",
            &folder,
        ],
    );
    for values in build["values"].as_array().unwrap() {
        helm.arg("--values").arg(values.as_str().unwrap());
    }
    helm
}

fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}
