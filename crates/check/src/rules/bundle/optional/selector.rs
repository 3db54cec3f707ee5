//! Evaluates `--select-optional`, a Kubernetes label selector over each validator's `name` and
//! `suite`.

use super::{SUITE, VALIDATORS, Validator};
use crdvet_base::names;
use crdvet_base::wording::code;

/// One part of a selector, such as `name=community` or `!suite`.
struct Requirement<'a> {
    key: &'a str,
    /// The values that the label may have, or `None` if it only has to exist.
    values: Option<Vec<&'a str>>,
    is_negated: bool,
}

/// Returns the validators that meet every requirement. An empty selector selects none, and any
/// other that selects none is an error.
pub fn select(selector: &str) -> Result<Vec<&'static Validator>, String> {
    if selector.trim().is_empty() {
        return Ok(Vec::new());
    }
    let Some(requirements) = parse_selector(selector) else {
        return Err(format!("{} is not a label selector", code(selector)));
    };
    let selected: Vec<_> = VALIDATORS
        .iter()
        .filter(|validator| {
            requirements
                .iter()
                .all(|requirement| requirement.is_met_by(validator))
        })
        .collect();
    if selected.is_empty() {
        return Err(format!("no optional validator matches {}", code(selector)));
    }
    Ok(selected)
}

fn parse_selector(selector: &str) -> Option<Vec<Requirement<'_>>> {
    // A comma ends a requirement, unless it is inside a set such as `(a, b)`.
    let mut is_in_set = false;
    let parts = selector.split(|character| {
        match character {
            '(' => is_in_set = true,
            ')' => is_in_set = false,
            _ => {}
        }
        character == ',' && !is_in_set
    });
    parts.map(Requirement::parse).collect()
}

impl<'a> Requirement<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let requirement = if let Some((before, after)) = text.split_once('(') {
            Self::parse_set(before, after)?
        } else if let Some((before, after)) = text.split_once('=') {
            Self::parse_equality(before, after)
        } else {
            Self::parse_existence(text)
        };
        names::qualified_name(requirement.key).ok()?;
        Some(requirement)
    }

    /// Parses `key in (a, b)` or `key notin (a, b)`, from the text before and after the `(`.
    fn parse_set(before: &'a str, after: &'a str) -> Option<Self> {
        let (key, operator) = before.trim().split_once(' ')?;
        let is_negated = match operator.trim() {
            "in" => false,
            "notin" => true,
            _ => return None,
        };
        let values = after.strip_suffix(')')?.split(',').map(str::trim).collect();
        Some(Self {
            key: key.trim(),
            values: Some(values),
            is_negated,
        })
    }

    /// Parses `key=a`, `key==a` or `key!=a`, from the text before and after the first `=`.
    fn parse_equality(before: &'a str, after: &'a str) -> Self {
        let key = before.strip_suffix('!').unwrap_or(before);
        let value = after.strip_prefix('=').unwrap_or(after);
        Self {
            key: key.trim(),
            values: Some(vec![value.trim()]),
            is_negated: before.ends_with('!'),
        }
    }

    /// Parses `key` or `!key`.
    fn parse_existence(text: &'a str) -> Self {
        let key = text.strip_prefix('!').unwrap_or(text);
        Self {
            key: key.trim(),
            values: None,
            is_negated: text.starts_with('!'),
        }
    }

    fn is_met_by(&self, validator: &Validator) -> bool {
        let is_match = match (label_of(validator, self.key), &self.values) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some(label), Some(values)) => values.contains(&label),
        };
        if self.is_negated { !is_match } else { is_match }
    }
}

fn label_of(validator: &Validator, key: &str) -> Option<&'static str> {
    match key {
        "name" => Some(validator.name),
        "suite" if validator.in_suite => Some(SUITE),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::select;

    fn selected_names(selector: &str) -> Vec<&'static str> {
        let validators = select(selector).unwrap();
        validators.iter().map(|validator| validator.name).collect()
    }

    #[test]
    fn selects_as_kubernetes_does() {
        assert_eq!(selected_names("name == community"), ["community"]);
        assert_eq!(
            selected_names("name in (categories, multiarch),!suite"),
            ["multiarch"]
        );
        assert_eq!(
            selected_names("suite,name!=capabilities,name notin (categories,operatorhubv2)"),
            ["alpha-deprecated-apis", "good-practices"]
        );
    }

    #[test]
    fn an_empty_selector_selects_nothing() {
        assert!(selected_names(" ").is_empty());
    }

    #[test]
    fn rejects_a_selector_that_matches_nothing() {
        let error = select("name=a,name=b").unwrap_err();
        assert!(error.starts_with("no optional validator"));
    }

    #[test]
    fn rejects_a_selector_that_does_not_parse() {
        let error = select("name in (a").unwrap_err();
        assert!(error.ends_with("not a label selector"));
    }
}
