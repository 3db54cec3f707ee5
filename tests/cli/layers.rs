//! The shape that docs/architecture.md draws: a module imports only those below it.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// From the top. Modules of one layer do not import each other either.
const LAYERS: &[&[&str]] = &[
    &["cli", "fuzz"],
    &["server"],
    &["commands"],
    &["engine"],
    &["rules"],
    &["workspace", "report", "export"],
    &["config"],
    &["finding"],
    &["catalog", "suite"],
    &["bundle", "gosource"],
    &["crd", "builtin"],
    &["admit"],
    &["cel"],
    &["schema"],
    &["document", "fetch"],
    &["source", "image", "folder"],
    &["capped", "child", "names", "semver", "gostd"],
    &["failure", "interrupt", "kube", "limits", "wording"],
    &["masking"],
];

/// What a module must know nothing of, though it is below it.
const FORBIDDEN: &[(&str, &[&str])] = &[
    ("commands", &["indicatif"]),
    (
        "engine",
        &["crate::report", "crate::export", "indicatif", "std::fs"],
    ),
    (
        "rules",
        &[
            "crate::report",
            "crate::export",
            "crate::source",
            "crate::config",
            "rayon",
            "std::fs",
            "std::env",
        ],
    ),
    ("workspace", &["std::fs"]),
    ("gosource", &["std::fs"]),
    ("cel", &["crate::document"]),
];

/// The modules that the text names after `crate::`.
fn imports(text: &str) -> BTreeSet<&str> {
    fn first_word(text: &str) -> &str {
        text.trim_start()
            .split(|it: char| !it.is_alphanumeric() && it != '_')
            .next()
            .unwrap()
    }
    let names = text
        .split("crate::")
        .skip(1)
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => list
                .split(';')
                .next()
                .unwrap()
                .split(',')
                .map(first_word)
                .collect(),
            None => vec![first_word(rest)],
        });
    names.collect()
}

fn breaches(module: &str, text: &str) -> Vec<String> {
    let depth = |module: &str| LAYERS.iter().position(|layer| layer.contains(&module));
    let own = depth(module).unwrap_or_else(|| panic!("`{module}` is in no layer"));
    let imports = imports(text);
    let upward = imports
        .iter()
        .filter(|it| **it != module && depth(it).is_some_and(|other| other <= own));
    let forbidden = FORBIDDEN
        .iter()
        .filter(|(holder, _)| *holder == module)
        .flat_map(|(_, names)| *names);
    let is_used = |name: &&&str| {
        name.strip_prefix("crate::")
            .map_or(text.contains(**name), |it| imports.contains(it))
    };
    upward
        .chain(forbidden.filter(is_used))
        .map(ToString::to_string)
        .collect()
}

#[test]
fn no_module_imports_one_that_it_must_not() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(&src).into_iter().map(Result::unwrap) {
        let below = entry.path().strip_prefix(&src).unwrap().with_extension("");
        let is_source = entry.path().extension().is_some_and(|it| it == "rs")
            && below.iter().all(|it| it != "tests");
        let module = below.iter().next().unwrap_or_default().to_str().unwrap();
        if is_source && !["lib", "main"].contains(&module) {
            let text = fs::read_to_string(entry.path()).unwrap();
            let code = text
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .lines();
            let code: Vec<_> = code
                .filter(|line| !line.trim_start().starts_with("//"))
                .collect();
            found.extend(
                breaches(module, &code.join("\n"))
                    .iter()
                    .map(|name| format!("{}: {name}", below.display())),
            );
        }
    }
    assert_eq!(found, [""; 0]);
}

#[test]
fn a_breach_is_found() {
    assert_eq!(
        breaches("rules", "use crate::{crd, engine}; use rayon::prelude::*;"),
        ["engine", "rayon"]
    );
    assert_eq!(
        breaches("report", "crate::workspace::Object"),
        ["workspace"]
    );
}
