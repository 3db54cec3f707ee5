//! Replays the recorded cases that are a folder of files and a command line.

use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::Value;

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
    if let Some(files) = case["finds_in"].as_array() {
        let report = run.json();
        let diagnostics = report["diagnostics"].as_array().unwrap();
        assert!(
            diagnostics
                .iter()
                .any(|found| files.contains(&found["file"])),
            "{context}"
        );
    }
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
