//! Runs crdvet on generated inputs of two sizes, and prints what ten times the input costs. See
//! docs/performance.md.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing
)]

mod inputs;
#[allow(dead_code, reason = "the other benchmarks use the rest")]
#[path = "../measure/mod.rs"]
mod measure;
mod shapes;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use shapes::{SHAPES, Shape};

const MAX_RATIO: f64 = 12.0;

#[derive(Parser)]
struct Arguments {
    /// Only the shapes whose name holds this
    #[arg(default_value = "")]
    filter: String,
    /// The crdvet to measure
    #[arg(long, default_value = env!("CARGO_BIN_EXE_crdvet"))]
    binary: PathBuf,
    /// The size of the smaller inputs
    #[arg(long, default_value_t = 2000)]
    size: usize,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

/// The CPU time of the children that have ended, in ms. Unlike a clock, it does not count other
/// programs.
fn children_time() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").expect("this benchmark needs Linux");
    let ticks = stat
        .rsplit_once(')')
        .unwrap()
        .1
        .split_whitespace()
        .skip(13)
        .take(2);
    ticks
        .map(|ticks| ticks.parse::<f64>().unwrap() * 10.0)
        .sum()
}

/// Mean CPU time in ms, and peak memory in MB.
fn cost(binary: &str, &(name, command, status, input): &Shape, size: usize) -> [f64; 2] {
    /// The kernel counts in steps of 10 ms.
    const LEAST_TOTAL_MS: f64 = 300.0;
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    for (text, name) in input(size).split("=\n").zip(["OLD", "NEW"]) {
        fs::write(path(name), text).unwrap();
        for (below, text) in text
            .split('\0')
            .skip(1)
            .filter_map(|file| file.split_once('\n'))
        {
            let target = PathBuf::from(path("TREE")).join(below);
            fs::create_dir_all(target.parent().unwrap())
                .and_then(|()| fs::write(&target, text))
                .unwrap();
        }
        if name == "NEW" && command.contains("FOLDER") {
            fs::create_dir(path("FOLDER")).unwrap();
            for (number, document) in text.split("---\n").enumerate() {
                fs::write(path(&format!("FOLDER/{number}.yaml")), document).unwrap();
            }
        }
    }
    let is_path =
        |word: &str| matches!(word, "OLD" | "NEW" | "FOLDER" | "OUT") || word.starts_with("TREE");
    let words = Vec::from_iter(command.split(' ').map(|word| {
        if is_path(word) {
            path(word)
        } else {
            word.into()
        }
    }));
    let start = children_time();
    let mut runs = 0.0;
    let mut peak = 0;
    while children_time() - start < LEAST_TOTAL_MS {
        let (ended, kilobytes) =
            measure::peak_memory(binary, &Vec::from_iter(words.iter().map(String::as_str)));
        assert_eq!(ended.code(), Some(status), "{name}");
        runs += 1.0;
        peak = peak.max(kilobytes.unwrap_or(0));
    }
    [(children_time() - start) / runs, peak as f64 * 1024.0 / 1e6]
}

fn main() -> ExitCode {
    let Arguments {
        filter,
        binary,
        size,
        ..
    } = Arguments::parse();
    println!(
        "| Ten times the | CPU time, ms | Ratio | Memory, MB | Ratio |\n| --- | --- | --- | --- | --- |"
    );
    let mut worst = 0.0_f64;
    for shape in SHAPES.iter().filter(|shape| shape.0.contains(&filter)) {
        let [small, large] =
            [size, size * 10].map(|size| cost(binary.to_str().unwrap(), shape, size));
        let columns = [0, 1].map(|at| {
            worst = worst.max(large[at] / small[at]);
            format!(
                "{:.0} → {:.0} | {:.1}",
                small[at],
                large[at],
                large[at] / small[at]
            )
        });
        println!("| {} | {} |", shape.0, columns.join(" | "));
    }
    println!("\nThe highest ratio is {worst:.1}, and the most allowed is {MAX_RATIO}.");
    if worst <= MAX_RATIO {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
