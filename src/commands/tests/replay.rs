//! Replays the verdicts that were recorded from real programs, without starting a process for each.

use std::io::{BufRead, BufReader};
use std::path::Path;

use rayon::prelude::*;
use serde_json::Value;

use super::lint_files;
use crdvet_check::finding::{Diagnostic, Severity};
use crdvet_check::settings::Settings;

pub fn cases(suite: &str) -> Vec<Value> {
    let path = format!(
        "{}/testdata/conformance/{suite}.jsonl.gz",
        env!("CARGO_MANIFEST_DIR")
    );
    let lines = BufReader::new(flate2::read::GzDecoder::new(
        std::fs::File::open(path).unwrap(),
    ))
    .lines();
    lines
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

/// Exactly the known differences may disagree. Name the test `replays_…`, which `.ci/run` leaves to
/// the release build.
pub fn assert_agrees(suite: &str, run: impl Fn(&Value) -> Vec<Diagnostic> + Sync) {
    let known: Vec<_> = include_str!("../../../testdata/known-differences.txt")
        .lines()
        .filter_map(|line| line.split(' ').next())
        .collect();
    let surprise = |case: &Value| {
        let id = case["id"].as_str().unwrap();
        let found = run(case);
        let first = found.first().map(|diagnostic| &diagnostic.message);
        (agrees(case, &found) == known.contains(&id))
            .then(|| format!("{id}: valid is {}, found {first:?}", case["valid"]))
    };
    let cases = cases(suite);
    let surprises: Vec<_> = cases.par_iter().filter_map(surprise).collect();
    assert!(!cases.is_empty() && surprises.is_empty(), "{surprises:#?}");
}

fn agrees(case: &Value, found: &[Diagnostic]) -> bool {
    let errors: Vec<_> = found
        .iter()
        .filter(|diagnostic| diagnostic.severity == Severity::Error)
        .collect();
    let places = case["places"].as_array().map_or(&[][..], Vec::as_slice);
    case["valid"] == errors.is_empty()
        && (places.is_empty()
            || places
                .iter()
                .any(|place| errors.iter().any(|error| is_at(error, place))))
        && case
            .get("warns_at")
            .is_none_or(|place| found.iter().any(|warning| is_at(warning, place)))
}

fn is_at(found: &Diagnostic, wanted: &Value) -> bool {
    let text = |key: &str| wanted[key].as_str().unwrap();
    let [first, last] = [0, 1].map(|end| wanted["lines"][end].as_u64().unwrap() as usize);
    found.place.as_ref().is_some_and(|place| {
        place
            .excerpt
            .as_ref()
            .is_some_and(|excerpt| (first..=last).contains(&excerpt.line))
            && Path::new(&place.file).file_name() == Path::new(text("file")).file_name()
            && format!("{}/", place.pointer.as_deref().unwrap_or_default())
                .starts_with(&format!("{}/", text("pointer")))
    })
}

fn lint_case(case: &Value) -> Vec<Diagnostic> {
    let kube = case["kube"].as_str().unwrap().parse().ok();
    let crds = Vec::from_iter(case.get("crd").map(|_| "crd.yaml".into()));
    let text = |key| case[key].as_str().unwrap_or_default();
    let files = [("case.yaml", text("text")), ("crd.yaml", text("crd"))];
    let outcome = lint_files(
        &files,
        "case.yaml",
        &Settings {
            kube,
            crds,
            ..Settings::default()
        },
    );
    assert_eq!(outcome.failures, [], "{}", case["id"]);
    outcome.diagnostics
}

#[test]
fn replays_crd_v1() {
    assert_agrees("crd-v1", lint_case);
}

#[test]
fn replays_crd_v1beta1() {
    assert_agrees("crd-v1beta1", lint_case);
}

#[test]
fn replays_yaml() {
    assert_agrees("yaml", lint_case);
}

#[test]
fn replays_resources() {
    assert_agrees("resources", lint_case);
}

#[test]
fn replays_cel_compile() {
    assert_agrees("cel-compile", lint_case);
}

#[test]
fn replays_cel_cost() {
    assert_agrees("cel-cost", lint_case);
}

#[test]
fn replays_cel_eval() {
    assert_agrees("cel-eval", lint_case);
}

#[test]
fn replays_edges() {
    assert_agrees("edges", lint_case);
}

#[test]
fn replays_kube_versions() {
    assert_agrees("kube-versions", lint_case);
}

#[test]
fn each_recorded_cost_is_met_to_the_unit() {
    // The server names an estimate only where it could be made to reject the rule.
    cases("cel-cost")
        .par_iter()
        .filter(|case| !case["cost"].is_null())
        .for_each(|case| {
            let settings = Settings {
                explain_cost: true,
                ..Settings::default()
            };
            let outcome = lint_files(
                &[("a.yaml", case["text"].as_str().unwrap())],
                "a.yaml",
                &settings,
            );
            assert_eq!(
                case["cost"], outcome.costs[0].expressions[0].cost,
                "{}",
                case["id"]
            );
        });
}
