//! `--select-optional`: a Kubernetes label selector over each validator's `name` and `suite`.

use super::{SUITE, VALIDATORS, Validator};
use crdvet_base::names;
use crdvet_base::wording::code;

struct Requirement<'a> {
    key: &'a str,
    /// None if any value will do.
    values: Option<Vec<&'a str>>,
    is_negated: bool,
}

/// The validators that meet every requirement. An empty selector selects none.
pub fn select(selector: &str) -> Result<Vec<&'static Validator>, String> {
    if selector.trim().is_empty() {
        return Ok(Vec::new());
    }
    let mut in_set = false;
    let parts = selector.split(|next| {
        in_set = next == '(' || in_set && next != ')';
        next == ',' && !in_set
    });
    let read = |part| {
        Requirement::parse(part)
            .ok_or_else(|| format!("{} is not a label selector", code(selector)))
    };
    let requirements: Vec<_> = parts.map(read).collect::<Result<_, _>>()?;
    let selected: Vec<_> = VALIDATORS
        .iter()
        .filter(|it| requirements.iter().all(|all| all.holds(it)))
        .collect();
    if selected.is_empty() {
        Err(format!("no optional validator matches {}", code(selector)))
    } else {
        Ok(selected)
    }
}

impl<'a> Requirement<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let text = text.trim();
        let (key, values, is_negated) = if let Some((head, set)) = text.split_once('(') {
            let (key, operator) = head.trim().split_once(' ')?;
            let is_negated = ["in", "notin"]
                .iter()
                .position(|known| *known == operator.trim())?
                == 1;
            (
                key,
                Some(set.strip_suffix(')')?.split(',').map(str::trim).collect()),
                is_negated,
            )
        } else if let Some((key, value)) = text.split_once('=') {
            let value = value.strip_prefix('=').unwrap_or(value).trim();
            (
                key.strip_suffix('!').unwrap_or(key),
                Some(vec![value]),
                key.ends_with('!'),
            )
        } else {
            (
                text.strip_prefix('!').unwrap_or(text),
                None,
                text.starts_with('!'),
            )
        };
        names::qualified_name(key.trim()).ok().map(|()| Self {
            key: key.trim(),
            values,
            is_negated,
        })
    }

    fn holds(&self, validator: &Validator) -> bool {
        let label = match self.key {
            "name" => Some(validator.name),
            "suite" => validator.in_suite.then_some(SUITE),
            _ => None,
        };
        label.is_some_and(|label| {
            self.values
                .as_ref()
                .is_none_or(|values| values.contains(&label))
        }) != self.is_negated
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn selects_as_kubernetes_does() {
        let names = |text| {
            super::select(text)
                .map(|all| all.iter().map(|it| it.name).collect::<Vec<_>>().join(" "))
        };
        assert_eq!(names("name == community").unwrap(), "community");
        assert_eq!(
            names("name in (categories, multiarch),!suite").unwrap(),
            "multiarch"
        );
        assert_eq!(
            names("suite,name!=capabilities,name notin (categories,operatorhubv2)").unwrap(),
            "alpha-deprecated-apis good-practices"
        );
        assert_eq!(names(" ").unwrap(), "");
        assert!(
            names("name=a,name=b")
                .unwrap_err()
                .starts_with("no optional validator")
        );
        assert!(
            names("name in (a")
                .unwrap_err()
                .ends_with("not a label selector")
        );
    }
}
