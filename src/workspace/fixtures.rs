//! Whether a test harness uses a file. A folder's name is not enough: `clusters/test` is an environment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::is_never_walked;
use crdvet_base::source::{EntryKind, Source, above};

pub struct Harnesses<'s> {
    source: &'s dyn Source,
    /// Whether all under the folder belongs to tests.
    folders: HashMap<PathBuf, bool>,
}

impl<'s> Harnesses<'s> {
    pub fn new(source: &'s dyn Source) -> Self {
        Self {
            source,
            folders: HashMap::new(),
        }
    }

    /// Only the folders in `below` count: whoever names a folder of tests wants it checked.
    pub fn uses(&mut self, file: &Path, below: &Path) -> bool {
        (1..below.iter().count()).rev().any(|levels| {
            *self
                .folders
                .entry(above(file, levels))
                .or_insert_with_key(|it| holds_tests(self.source, it))
        })
    }
}

fn holds_tests(source: &dyn Source, folder: &Path) -> bool {
    let has = |folder: &Path, is_wanted: fn(&str) -> bool| {
        let entries = source.entries(folder).unwrap_or_default();
        entries
            .iter()
            .any(|entry| entry.kind == EntryKind::File && is_wanted(&entry.name.to_string_lossy()))
    };
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    let has_word = |words: &[&str]| {
        name.split(['-', '_', '.'])
            .any(|word| words.contains(&word))
    };
    has(folder, is_test_case)
        // Data for the code beside it. Go reserves the name `testdata` for that.
        || has_word(&["testdata", "fixtures"]) && has(&above(folder, 1), |it| is_test_code(it) || it.ends_with(".go") || it == "go.mod")
        || has_word(&["test", "tests", "testing", "e2e"]) && has_harness_below(source, folder)
}

fn has_harness_below(source: &dyn Source, folder: &Path) -> bool {
    const SUITES: [&str; 4] = ["kuttl-test", ".chainsaw", "chainsaw-config", "molecule"];
    let mut found = false;
    source.walk(folder, |path, entry| {
        let name = entry.name.to_string_lossy();
        let is_suite = yaml_stem(&name).is_some_and(|stem| SUITES.contains(&stem));
        // `helm unittest` reads `*_test.yaml`, and Go code in a folder of tests is their framework.
        let is_code = is_test_code(&name)
            || name.ends_with("_test.yaml")
            || path.extension() == Some("go".as_ref());
        found |= entry.kind == EntryKind::File && (is_suite || is_code || is_test_case(&name));
        !found && !entry.is_link && !is_never_walked(&entry.name)
    });
    found
}

fn yaml_stem(name: &str) -> Option<&str> {
    name.strip_suffix(".yaml").or(name.strip_suffix(".yml"))
}

/// A file that makes its folder one case of chainsaw, Kyverno's CLI, or kuttl, as `01-assert.yaml` does.
fn is_test_case(name: &str) -> bool {
    let is_kuttl_step = |(number, rest): (&str, &str)| {
        number.parse::<u32>().is_ok() && matches!(rest.split('-').next(), Some("assert" | "errors"))
    };
    yaml_stem(name).is_some_and(|stem| {
        matches!(stem, "chainsaw-test" | "kyverno-test")
            || stem.split_once('-').is_some_and(is_kuttl_step)
    })
}

fn is_test_code(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return false;
    };
    match extension {
        "bats" | "feature" | "robot" | "rs" => true,
        "go" | "py" | "rb" | "rego" => {
            stem.ends_with("_test") || stem.starts_with("test_") || stem == "conftest"
        }
        "js" | "ts" => stem.ends_with(".test") || stem.ends_with(".spec"),
        "java" | "kt" | "cs" => ["Test", "Tests", "IT"]
            .iter()
            .any(|end| stem.ends_with(end)),
        "sh" => {
            stem.ends_with("_test")
                || ["test", "run-test", "e2e"]
                    .iter()
                    .any(|it| stem.starts_with(it))
        }
        _ => false,
    }
}
