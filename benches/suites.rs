//! Times `test` on all suites of a checkout of openshift/api, beside `lint` on their CRDs alone.
//!
//! `cargo bench --bench suites -- CHECKOUT PAIRS`. Each line of PAIRS has the path of a suite, a
//! tab, and the path of its CRD, both from the checkout's root.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod measure;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use clap::Parser;

const ROUNDS: usize = 21;
const MOST_RATIO: f64 = 3.0;

#[derive(Parser)]
struct Arguments {
    checkout: Option<PathBuf>,
    pairs: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let Arguments {
        checkout: Some(checkout),
        pairs: Some(pairs),
        ..
    } = Arguments::parse()
    else {
        println!(
            "skipped: give a checkout of openshift/api, and a file that pairs its suites with their CRDs"
        );
        return ExitCode::SUCCESS;
    };
    let pairs = fs::read_to_string(pairs).unwrap();
    let (suites, crds): (Vec<_>, BTreeSet<_>) = pairs
        .lines()
        .map(|line| line.split_once('\t').unwrap())
        .unzip();
    let test: Vec<_> = ["test"]
        .into_iter()
        .chain(suites)
        .chain(crds.iter().flat_map(|crd| ["--crds", crd]))
        .collect();
    let lint: Vec<_> = ["lint"].into_iter().chain(crds.iter().copied()).collect();

    // A run that is quick because its tests do not pass would prove nothing.
    let report = crdvet(&checkout, &test)
        .args(["--output", "json"])
        .stdout(Stdio::piped())
        .output()
        .unwrap();
    let summary = &serde_json::from_slice::<serde_json::Value>(&report.stdout).unwrap()["summary"];
    let [tests, passed] = ["tests", "testsPassed"].map(|key| summary[key].as_u64().unwrap());
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| [&test, &lint].map(|arguments| milliseconds(crdvet(&checkout, arguments))))
        .collect();
    let [tested, linted] =
        [0, 1].map(|column| measure::median(rounds.iter().map(|round| round[column]).collect()));
    let ratio = tested / linted;
    let crds = crds.len();
    println!("| Work | crdvet | Beside | That took | Ratio |\n| --- | --- | --- | --- | --- |");
    println!(
        "| `test`: {passed} of {tests} pass | {tested:.1} ms | `lint` on their {crds} CRDs | {linted:.1} ms | {ratio:.1}× as long |"
    );
    if ratio <= MOST_RATIO && passed * 1000 >= tests * 995 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn crdvet(folder: &Path, arguments: &[&str]) -> Command {
    let mut command = measure::command(env!("CARGO_BIN_EXE_crdvet"), arguments);
    command.current_dir(folder).arg("--no-config");
    command
}

fn milliseconds(mut command: Command) -> f64 {
    let start = Instant::now();
    assert!(matches!(command.status().unwrap().code(), Some(0 | 1)));
    start.elapsed().as_secs_f64() * 1000.0
}
