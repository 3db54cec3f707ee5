//! Tells whether a test harness uses a file. A folder's name is not enough, since `clusters/test`
//! is an environment.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::is_never_walked;
use crdvet_base::source::{EntryKind, Source, above};

pub struct FixtureFinder<'s> {
    source: &'s dyn Source,
    /// For each folder that was looked at, whether all that is under it belongs to tests.
    holds_tests: HashMap<PathBuf, bool>,
}

impl<'s> FixtureFinder<'s> {
    pub fn new(source: &'s dyn Source) -> Self {
        Self {
            source,
            holds_tests: HashMap::new(),
        }
    }

    /// Only the folders in `path_in_folder` count, because whoever names a folder of tests wants it
    /// checked.
    pub fn is_fixture(&mut self, file: &Path, path_in_folder: &Path) -> bool {
        // The outermost folder comes first, since its answer serves the most files.
        for levels in (1..path_in_folder.iter().count()).rev() {
            let known = self.holds_tests.entry(above(file, levels));
            if *known.or_insert_with_key(|folder| holds_tests(self.source, folder)) {
                return true;
            }
        }
        false
    }
}

fn holds_tests(source: &dyn Source, folder: &Path) -> bool {
    if has_file(source, folder, is_test_case) {
        return true;
    }
    // These are samples for `crdvet test --valid … --invalid …`, or for a harness like it.
    if folder.ends_with("invalid") && source.is_folder(&above(folder, 1).join("valid")) {
        return true;
    }
    // Such a folder holds data for the code beside it. Go reserves the name `testdata` for that.
    if name_has_word(folder, &["testdata", "fixtures"])
        && has_file(source, &above(folder, 1), is_code)
    {
        return true;
    }
    name_has_word(folder, &["test", "tests", "testing", "e2e"]) && has_harness_below(source, folder)
}

fn has_file(source: &dyn Source, folder: &Path, has_wanted_name: fn(&str) -> bool) -> bool {
    let entries = source.entries(folder).unwrap_or_default();
    entries.iter().any(|entry| {
        entry.kind == EntryKind::File && has_wanted_name(&entry.name.to_string_lossy())
    })
}

fn name_has_word(folder: &Path, words: &[&str]) -> bool {
    let name = folder
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    name.split(['-', '_', '.'])
        .any(|word| words.contains(&word))
}

fn is_code(name: &str) -> bool {
    is_test_code(name) || name.ends_with(".go") || name == "go.mod"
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

/// Whether the file makes its folder one test case of chainsaw, of Kyverno's CLI, or of kuttl
/// (`01-assert.yaml`).
fn is_test_case(name: &str) -> bool {
    let Some(stem) = yaml_stem(name) else {
        return false;
    };
    if matches!(stem, "chainsaw-test" | "kyverno-test") {
        return true;
    }
    let mut words = stem.split('-');
    let is_numbered = words
        .next()
        .is_some_and(|number| number.parse::<u32>().is_ok());
    is_numbered && matches!(words.next(), Some("assert" | "errors"))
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
                    .any(|start| stem.starts_with(start))
        }
        _ => false,
    }
}
