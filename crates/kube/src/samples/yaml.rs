//! Prints a sample for people to read.

use crdvet_yaml::Node;

/// A longer string is cut to `KEPT_CHARACTERS`.
const MAX_CHARACTERS: usize = 300;
const KEPT_CHARACTERS: usize = 20;
/// A list or an object that exceeds both of these is cut to `KEPT_CHILDREN`.
const MAX_CHILDREN: usize = 20;
const MAX_WEIGHT: usize = 60;
const KEPT_CHILDREN: usize = 3;

/// Prints the value as block YAML. Long strings, lists and objects are cut, with a comment that
/// says so.
pub fn to_short_yaml(value: &Node) -> String {
    lines_of(value).join("\n")
}

fn lines_of(value: &Node) -> Vec<String> {
    if let Some(text) = value.as_str() {
        return vec![string_scalar(text)];
    }
    let total = value.children().count();
    if total == 0 {
        return vec![value.to_string()];
    }
    let is_cut = total > MAX_CHILDREN && value.weight() > MAX_WEIGHT;
    let shown = if is_cut { KEPT_CHILDREN } else { total };

    let mut lines = Vec::new();
    for item in value.items().iter().take(shown) {
        for (index, line) in lines_of(item).iter().enumerate() {
            let indent = if index == 0 { "- " } else { "  " };
            lines.push(format!("{indent}{line}"));
        }
    }
    for entry in value.entries().iter().take(shown) {
        let key = string_scalar(&entry.key);
        let value_lines = lines_of(&entry.value);
        if entry.value.children().next().is_none() {
            lines.push(format!("{key}: {}", value_lines.concat()));
        } else {
            lines.push(format!("{key}:"));
            lines.extend(value_lines.iter().map(|line| format!("  {line}")));
        }
    }
    if is_cut {
        lines.push(format!("# and so on, {total} in all"));
    }
    lines
}

fn string_scalar(text: &str) -> String {
    let length = text.chars().count();
    if length > MAX_CHARACTERS {
        let start: String = text.chars().take(KEPT_CHARACTERS).collect();
        let start = string_scalar(&start);
        return format!("{start} # and so on, {length} characters in all");
    }
    if needs_quotes(text) {
        Node::from(text).to_string()
    } else {
        text.to_owned()
    }
}

fn needs_quotes(text: &str) -> bool {
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .chars()
            .all(|character| character.is_ascii_alphanumeric() || "-_./".contains(character));
    if !is_word {
        return true;
    }
    // Some words, such as `yes` and `null`, are not strings in YAML.
    let parsed = crdvet_yaml::parse(text);
    let first = parsed.documents.first();
    first.is_none_or(|document| document.root.as_str() != Some(text))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crdvet_yaml::Value;
    use crdvet_yaml::testing::node;

    #[test]
    fn reads_back_as_the_same_value() {
        let value = node(
            r#"{a: [{b: "yes", "n": [[1, 2], []]}, null], "x y": {c: "", d: "1", e: "a\nb", f: {}}, g: 1.5}"#,
        );
        assert_eq!(node(&to_short_yaml(&value)), value);
    }

    #[test]
    fn cuts_what_is_long() {
        let long = Node::from("a".repeat(1000).as_str());
        assert_eq!(
            to_short_yaml(&long),
            "aaaaaaaaaaaaaaaaaaaa # and so on, 1000 characters in all"
        );
        let many = Value::List(vec![1.into(); 100]).into();
        assert_eq!(
            to_short_yaml(&many),
            "- 1\n- 1\n- 1\n# and so on, 100 in all"
        );
    }
}
