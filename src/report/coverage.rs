//! `test --coverage`: the CEL rules that no test made fail.

use serde_json::json;

use super::json::source;
use crate::finding::{Place, Section};
use crate::suite::{Coverage, UntestedRule};
use crdvet_base::wording::{code, count};
use crdvet_cel::one_line;

/// `sources` has the Go place of each untested rule.
pub fn section(coverage: &Coverage, sources: &[Option<Place>]) -> Section {
    let (covered, percent) = (coverage.covered(), coverage.percent());
    let untested = coverage.untested.iter().zip(sources).map(|(it, place)| {
        let mut entry = json!({"file": it.file, "line": it.line, "crd": it.crd, "version": it.version, "field": it.field, "rule": it.rule});
        if let Some((entry, (key, value))) = entry.as_object_mut().zip(place.as_ref().map(source)) {
            entry.insert(key.to_owned(), value);
        }
        entry
    });
    let json = json!({"rules": coverage.rules, "covered": covered, "percent": percent, "untested": Vec::from_iter(untested)});
    let total = match coverage.rules {
        0 => "coverage: 100%, since there is no CEL rule".to_owned(),
        rules => {
            format!(
                "coverage: {percent}%; the tests made {covered} of {} fail",
                count(rules, "CEL rule")
            )
        }
    };
    let lines = coverage
        .untested
        .iter()
        .zip(sources)
        .map(|(rule, source)| line(rule, source.as_ref()));
    Section {
        key: "coverage",
        json,
        text: lines.chain([total]).collect(),
    }
}

fn line(
    UntestedRule {
        file,
        line,
        version,
        field,
        rule,
        ..
    }: &UntestedRule,
    source: Option<&Place>,
) -> String {
    let in_go = source.and_then(|place| Some((&place.file, &place.excerpt.as_ref()?.line)));
    let (file, line) = in_go.unwrap_or((file, line));
    let field = if field.is_empty() {
        "the root".to_owned()
    } else {
        format!("`{field}`")
    };
    format!(
        "{file}:{line}: no test fails {} on {field} of {version}\n",
        code(one_line(rule))
    )
}
