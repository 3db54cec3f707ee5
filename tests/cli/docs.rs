//! The manual's examples run, and its generated page is fresh.

use std::fs;
use std::path::{Path, PathBuf};

use crate::images::support::has_programs;
use crate::support::{CRD, Run, Scratch};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    docs.chain([root().join("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The fenced blocks of one language, from every page.
fn blocks(language: &str) -> Vec<String> {
    let opening = format!("```{language}\n");
    let of_page = |(_, text): (PathBuf, String)| -> Vec<String> {
        text.split(&opening)
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap().to_owned())
            .collect()
    };
    let found: Vec<_> = pages().into_iter().flat_map(of_page).collect();
    assert!(!found.is_empty(), "no {language} block");
    found
}

#[test]
fn a_console_block_shows_what_the_command_prints() {
    let scratch = Scratch::new(&[]);
    for folder in fs::read_dir(root().join("testdata"))
        .unwrap()
        .map(Result::unwrap)
        .filter(|entry| entry.path().is_dir())
    {
        let name = folder.file_name().into_string().unwrap();
        scratch.copy(&name, &format!("testdata/{name}"));
    }
    for block in blocks("console") {
        for example in format!("\n{block}").split("\n$ crdvet ").skip(1) {
            let (arguments, shown) = example.split_once('\n').unwrap_or((example, ""));
            if arguments.contains("overlays") && !has_programs(&["kustomize"]) {
                continue;
            }
            let run = scratch.run(arguments);
            assert_eq!(
                (run.stdout + &run.stderr).trim_end(),
                shown.trim_end(),
                "crdvet {arguments}"
            );
        }
    }
}

/// With `--help` last, the flags before it are parsed and nothing is run, so no image is pulled.
#[test]
fn every_command_line_has_only_flags_that_exist() {
    let scratch = Scratch::new(&[]);
    let text = [blocks("sh"), blocks("yaml")]
        .concat()
        .join("\n")
        .replace("\\\n", " ");
    let commands = text.lines().flat_map(|line| line.split(" | "));
    let commands = commands.filter_map(|line| {
        line.trim_start_matches([' ', '-'])
            .trim_start_matches("run: ")
            .strip_prefix("crdvet ")
    });
    for command in commands {
        let words = command
            .split_whitespace()
            .take_while(|word| !["#", ">", "&&", "||"].contains(word));
        let run = Run::of(
            scratch
                .command()
                .args(words.map(|word| word.trim_matches(['\'', '"'])))
                .arg("--help"),
        );
        assert_eq!(run.status, 0, "crdvet {command}: {}", run.stderr);
    }
}

#[test]
fn every_configuration_loads() {
    for block in blocks("toml") {
        let run = Scratch::new(&[("crdvet.toml", &block), ("a.yaml", CRD)]).run("lint a.yaml");
        assert!(
            !run.stderr.contains("crdvet.toml"),
            "{block}: {}",
            run.stderr
        );
    }
}

#[test]
fn links_between_pages_lead_somewhere() {
    for (path, text) in pages() {
        let targets = text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next());
        for target in targets.filter(|target| target.ends_with(".md") && !target.contains(':')) {
            assert!(
                path.with_file_name(target).is_file(),
                "{} links to {target}",
                path.display()
            );
        }
    }
}

#[test]
fn the_rule_reference_is_fresh() {
    let written = fs::read_to_string(root().join("docs/rules.md")).unwrap();
    let is_fresh = written == Scratch::new(&[]).run("rules --output markdown").stdout;
    assert!(
        is_fresh,
        "run `cargo run -- rules --output markdown > docs/rules.md`"
    );
}
