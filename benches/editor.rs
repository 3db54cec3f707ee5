//! Times the answer to an edit of a resource, beside a `lint` run on the same folder.
//!
//! `cargo bench --bench editor -- CRDS`, where CRDS is `config/crd/standard` of the Gateway API.
//! The folder that is served has only those and one resource, which is the least that `lint` can be
//! given.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/cli/editor/client.rs"]
mod client;
#[allow(dead_code, reason = "the other benchmarks use the rest")]
mod measure;

use std::fs;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use clap::Parser;
use client::Client;
use serde_json::json;

const ROUNDS: usize = 21;
const LEAST_RATIO: f64 = 5.0;
const ROUTE: &str = "\
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: shop
spec:
  parentRefs:
  - name: edge
  hostnames: [shop.example.com]
  rules:
  - matches:
    - path: {type: PathPrefix, value: /cart}
    backendRefs:
    - {name: cart, port: 8080}
";

#[derive(Parser)]
struct Arguments {
    crds: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let Some(crds) = Arguments::parse().crds else {
        println!("skipped: give the folder of the Gateway API's CRDs");
        return ExitCode::SUCCESS;
    };
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(crds).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    fs::write(folder.path().join("route.yaml"), ROUTE).unwrap();
    let mut lint = measure::command(env!("CARGO_BIN_EXE_crdvet"), &["lint", "."]);
    lint.current_dir(folder.path());
    let mut client = Client::start(folder.path());
    let first = milliseconds(|| assert!(client.edit("route.yaml", ROUTE).is_empty()));
    // Only a CEL rule finds this, so an answer that skipped any step would be wrong.
    let broken = ROUTE.replace("/cart", "//cart");
    let field = json!({"textDocument": {"uri": client.uri("route.yaml")}, "position": {"line": 5, "character": 4}});
    let mut round = || {
        [
            milliseconds(|| assert!(lint.status().unwrap().success())),
            milliseconds(|| assert_eq!(client.edit("route.yaml", &broken).len(), 1)),
            milliseconds(|| assert!(client.edit("route.yaml", ROUTE).is_empty())),
            milliseconds(|| {
                assert!(
                    client
                        .ask("textDocument/completion", field.clone())
                        .unwrap()["items"][0]
                        .is_object()
                )
            }),
        ]
    };
    let mut rounds: Vec<_> = (0..ROUNDS).map(|_| round()).collect();
    let [linted, breaks, fixes, completes] = [0, 1, 2, 3].map(|column| {
        rounds
            .select_nth_unstable_by(ROUNDS / 2, |a, b| a[column].total_cmp(&b[column]))
            .1[column]
    });
    println!("| Work | The server | `lint .` | Ratio |\n| --- | --- | --- | --- |");
    for (work, time) in [
        ("An edit that breaks a resource", breaks),
        ("An edit that fixes it", fixes),
        ("Completion", completes),
        ("Opening the first file", first),
    ] {
        println!(
            "| {work} | {time:.2} ms | {linted:.1} ms | {:.1}× as fast |",
            linted / time
        );
    }
    if linted / breaks.max(fixes) >= LEAST_RATIO {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}
