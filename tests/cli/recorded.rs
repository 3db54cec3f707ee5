//! Replays the recorded cases that are a folder of files and a command line.

use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::Value;

use crate::images::support::has_programs;
use crate::support::{Run, Scratch, testdata};

/// `valid` is null where a case asks only for a finding, of either level, in the files of
/// `finds_in`.
fn assert_agrees(case: &Value) {
    let scratch = Scratch::new(&[]);
    for (name, text) in case["files"].as_object().unwrap() {
        scratch.write(name, text.as_str().unwrap());
    }
    let arguments = case["args"]
        .as_array()
        .unwrap()
        .iter()
        .map(|argument| argument.as_str().unwrap());
    let run = Run::of(scratch.command().args(arguments).args(["--output", "json"]));
    let context = format!("{}: {}", case["id"], run.transcript());
    match case["valid"].as_bool() {
        Some(is_valid) => assert_eq!(run.status, i32::from(!is_valid), "{context}"),
        None => assert!(run.status < 2, "{context}"),
    }
    let report = run.json();
    let diagnostics = report["diagnostics"].as_array().unwrap();
    if let Some(files) = case["finds_in"].as_array() {
        let is_in_files = |found: &Value| {
            files.contains(&found["file"]) || files.contains(&found["source"]["file"])
        };
        assert!(diagnostics.iter().any(is_in_files), "{context}");
    }
    if let Some(places) = case["finds_at"].as_array() {
        let is_at_a_place = |found: &Value| {
            places
                .iter()
                .any(|place| is_at(found, place) || is_at(&found["source"], place))
        };
        assert!(diagnostics.iter().any(is_at_a_place), "{context}");
    }
    if case["quiet"] == true {
        assert_eq!(
            diagnostics.is_empty(),
            !is_known_difference(case),
            "{context}"
        );
    }
}

fn is_known_difference(case: &Value) -> bool {
    let list = include_str!("../../testdata/known-differences.txt");
    list.lines()
        .any(|line| line.split(' ').next() == case["id"].as_str())
}

fn is_at(found: &Value, place: &Value) -> bool {
    let lines = place["lines"][0].as_u64()..=place["lines"][1].as_u64();
    found["file"] == place["file"] && lines.contains(&found["line"].as_u64())
}

fn replay(suite: &str) {
    let packed = File::open(testdata(&format!("conformance/{suite}.jsonl.gz"))).unwrap();
    let lines: Vec<_> = BufReader::new(GzDecoder::new(packed)).lines().collect();
    assert!(!lines.is_empty());
    for line in lines {
        assert_agrees(&serde_json::from_str(&line.unwrap()).unwrap());
    }
}

#[test]
fn replays_misses() {
    replay("misses");
}

#[test]
fn replays_alike() {
    replay("alike");
}

#[test]
fn replays_renders() {
    if has_programs(&["kustomize", "helm"]) {
        replay("renders");
    }
}

#[test]
fn replays_markers() {
    replay("markers");
}

#[test]
fn replays_wiring() {
    replay("wiring");
}

#[test]
fn replays_submissions() {
    replay("submissions");
}

#[test]
fn replays_templates() {
    replay("templates");
}

#[test]
fn replays_kinds() {
    replay("kinds");
}

#[test]
fn replays_policies() {
    replay("policies");
}
