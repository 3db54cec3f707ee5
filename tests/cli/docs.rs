//! The manual's examples run, and its generated page is fresh.

use std::fs;
use std::path::{Path, PathBuf};

use assert_cmd::Command;

use crate::images::support::has_programs;
use crate::support::{CRD, Run, Scratch};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    docs.chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(|name| root().join(name)))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn blocks_of_page(text: &str, language: &str) -> Vec<String> {
    text.split(&format!("```{language}\n"))
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap().to_owned())
        .collect()
}

/// The fenced blocks of one language, from every page.
fn blocks(language: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (_, text) in pages() {
        found.extend(blocks_of_page(&text, language));
    }
    assert!(!found.is_empty(), "no {language} block");
    found
}

fn copy_of_testdata() -> Scratch {
    let scratch = Scratch::new(&[]);
    for entry in fs::read_dir(root().join("testdata")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        if entry.path().is_dir() && name != "conformance" {
            scratch.copy(&name, &format!("testdata/{name}"));
        }
    }
    scratch
}

/// The commands of one page run in order and in one folder, as a reader would run them.
#[test]
fn a_console_block_shows_what_the_command_prints() {
    for (path, text) in pages() {
        let transcript = format!("\n{}", blocks_of_page(&text, "console").concat());
        let scratch = copy_of_testdata();
        for example in transcript.split("\n$ ").skip(1) {
            let (line, shown) = example.split_once('\n').unwrap_or((example, ""));
            if line.contains("overlays") && !has_programs(&["kustomize"]) {
                continue;
            }
            let run = match line.strip_prefix("crdvet ") {
                Some(arguments) => scratch.run(arguments),
                None => Run::of(
                    Command::new("sh")
                        .current_dir(scratch.path())
                        .args(["-c", line]),
                ),
            };
            // A terminal shows the notes of standard error between the lines of standard output.
            let (notes, report): (Vec<_>, Vec<_>) = shown
                .lines()
                .partition(|line| line.starts_with("note: ") || line.starts_with("skipped: "));
            let place = format!("{}: {line}", path.display());
            assert_eq!(
                run.stdout.trim_end(),
                report.join("\n").trim_end(),
                "{place}"
            );
            assert_eq!(run.stderr.trim_end(), notes.join("\n"), "{place}");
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

/// The anchors that GitHub gives to a page's headings.
fn anchors_of(text: &str) -> Vec<String> {
    let mut anchors = Vec::new();
    for heading in text.lines().filter(|line| line.starts_with('#')) {
        let mut anchor = heading
            .trim_start_matches('#')
            .trim()
            .to_lowercase()
            .replace(' ', "-");
        anchor.retain(|character| character.is_alphanumeric() || character == '-');
        anchors.push(anchor);
    }
    anchors
}

#[test]
fn links_between_pages_lead_somewhere() {
    let mut broken = Vec::new();
    for (path, text) in pages() {
        for rest in text.split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" if !anchor.is_empty() => path.clone(),
                _ if file.contains(':') => continue,
                _ if file.ends_with(".md") || file.ends_with(".svg") => path.with_file_name(file),
                _ => continue,
            };
            let exists = fs::read_to_string(target).is_ok_and(|page| {
                anchor.is_empty() || anchors_of(&page).contains(&anchor.to_owned())
            });
            if !exists {
                broken.push(format!("{} links to {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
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
