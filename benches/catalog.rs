//! Times `crdvet catalog validate` beside `opm validate` in one run, and prints ratios. See
//! docs/performance.md.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    clippy::indexing_slicing
)]

#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod measure;

use std::time::{Duration, Instant};

use clap::Parser;
use measure::{command, peak_memory};

const CRDVET: &str = env!("CARGO_BIN_EXE_crdvet");

#[derive(Parser)]
struct Arguments {
    /// The folders of catalogs
    #[arg(default_value = "testdata/catalog/good")]
    catalogs: Vec<String>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Arguments { catalogs, runs, .. } = Arguments::parse();
    if command("opm", &["version"]).status().is_err() {
        return println!("skipped the catalog benchmark: `opm` is not on PATH");
    }
    println!("| Catalog | Size | crdvet | `opm validate` | Times as fast | Share of the memory |");
    println!("| --- | --- | --- | --- | --- | --- |");
    for catalog in &catalogs {
        let arguments = ["validate", catalog];
        // These runs also fill the page cache.
        let [(our_status, our_peak), (their_status, their_peak)] =
            [CRDVET, "opm"].map(|program| peak_memory(program, &arguments));
        assert_eq!(
            our_status.code(),
            their_status.code(),
            "the verdicts on {catalog} differ"
        );
        // In turns, so that a busy machine slows both alike.
        let times: Vec<_> = (0..runs)
            .map(|_| [CRDVET, "opm"].map(|program| time(program, &arguments)))
            .collect();
        let [ours, theirs] =
            [0, 1].map(|side| median(times.iter().map(|pair| pair[side]).collect()));
        let [our_peak, their_peak] =
            [our_peak, their_peak].map(|peak| peak.map_or(f64::NAN, |kib| kib as f64 / 1024.0));
        println!(
            "| {catalog} | {:.1} MB | {ours:.2?}, {our_peak:.0} MiB | {theirs:.2?}, {their_peak:.0} MiB | {:.1} | {:.2} |",
            bytes_in(catalog) as f64 / 1e6,
            theirs.div_duration_f64(ours),
            our_peak / their_peak,
        );
    }
}

fn time(program: &str, arguments: &[&str]) -> Duration {
    let start = Instant::now();
    command(program, arguments).status().unwrap();
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

fn bytes_in(folder: &str) -> u64 {
    let sizes = walkdir::WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.unwrap().metadata().unwrap());
    sizes
        .filter(|about| about.is_file())
        .map(|about| about.len())
        .sum()
}
