//! A failing example as people read it. What is long is cut, and the JSON report has the whole.

use crdvet_yaml::{self as document, Node};

const SHOWN_CHARACTERS: usize = 300;
const SHOWN_CHILDREN: usize = 20;

pub fn to_yaml(value: &Node) -> String {
    lines(value).join("\n")
}

fn lines(value: &Node) -> Vec<String> {
    let total = value.children().count();
    if total == 0 {
        return vec![value.as_str().map_or_else(|| value.to_string(), scalar)];
    }
    let shown = if total > SHOWN_CHILDREN && value.weight() > 3 * SHOWN_CHILDREN {
        3
    } else {
        total
    };
    let mut all = Vec::new();
    for item in value.items().iter().take(shown) {
        let marks = ["- "].into_iter().chain(std::iter::repeat("  "));
        all.extend(
            marks
                .zip(lines(item))
                .map(|(mark, line)| format!("{mark}{line}")),
        );
    }
    for entry in value.entries().iter().take(shown) {
        let (key, below) = (scalar(&entry.key), lines(&entry.value));
        if entry.value.children().next().is_none() {
            all.push(format!("{key}: {}", below.concat()));
        } else {
            all.push(format!("{key}:"));
            all.extend(below.iter().map(|line| format!("  {line}")));
        }
    }
    all.extend((shown < total).then(|| format!("# and so on, {total} in all")));
    all
}

fn scalar(text: &str) -> String {
    if let Some((cut, _)) = text
        .char_indices()
        .nth(20)
        .filter(|_| text.chars().nth(SHOWN_CHARACTERS).is_some())
    {
        return format!(
            "{} # and so on, {} characters in all",
            scalar(&text[..cut]),
            text.chars().count()
        );
    }
    let reads_back = || {
        document::parse(text)
            .documents
            .first()
            .is_some_and(|first| first.root.as_str() == Some(text))
    };
    let is_plain = text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .chars()
            .all(|next| next.is_ascii_alphanumeric() || "-_./".contains(next));
    if is_plain && reads_back() {
        text.to_owned()
    } else {
        Node::from(text).to_string()
    }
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
        assert_eq!(node(&to_yaml(&value)), value);
    }

    #[test]
    fn cuts_what_is_long() {
        let long = Node::from("a".repeat(1000).as_str());
        assert_eq!(
            to_yaml(&long),
            "aaaaaaaaaaaaaaaaaaaa # and so on, 1000 characters in all"
        );
        let many = Value::List(vec![1.into(); 100]).into();
        assert_eq!(to_yaml(&many), "- 1\n- 1\n- 1\n# and so on, 100 in all");
    }
}
