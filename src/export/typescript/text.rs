//! Writes users' text into TypeScript as literals, keys and comments, so that it can never become
//! code.

use crdvet_yaml::Node;

/// Whether a character could end a line, steer a terminal, or make a reviewer read other code than
/// the compiler does.
fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
        )
        || matches!(
            character,
            '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

fn push_visibly(character: char, out: &mut String) {
    if is_hidden(character) {
        out.push_str(&format!("\\u{:04x}", u32::from(character)));
    } else {
        out.push(character);
    }
}

/// JSON is TypeScript too. Its hidden characters can only be inside strings.
pub fn literal(value: &Node) -> String {
    let mut out = String::new();
    for character in value.to_string().chars() {
        push_visibly(character, &mut out);
    }
    out
}

pub fn quoted(text: &str) -> String {
    literal(&text.into())
}

/// A keyword needs no quotes as the name of a property.
pub fn key(name: &str) -> String {
    let is_identifier = name.starts_with(is_letter)
        && name
            .chars()
            .all(|character| is_letter(character) || character.is_ascii_digit());
    if is_identifier {
        name.to_owned()
    } else {
        quoted(name)
    }
}

fn is_letter(character: char) -> bool {
    character.is_ascii_alphabetic() || matches!(character, '_' | '$')
}

pub fn indent(depth: usize, out: &mut String) {
    out.extend(std::iter::repeat_n("  ", depth));
}

pub fn write_line(text: &str, depth: usize, out: &mut String) {
    indent(depth, out);
    out.push_str(text);
    out.push('\n');
}

/// A doc comment.
#[derive(Default)]
pub struct Comment {
    lines: Vec<String>,
}

impl Comment {
    /// Adds a paragraph.
    pub fn add(&mut self, text: &str) {
        let text = text.trim();
        if !text.is_empty() && !self.lines.is_empty() {
            self.lines.push(String::new());
        }
        self.lines.extend(lines(text));
    }

    pub fn add_tag(&mut self, tag: &str, text: &str) {
        let words: Vec<_> = std::iter::once(format!("@{tag}"))
            .chain(lines(text.trim()))
            .collect();
        self.lines.push(words.join(" "));
    }

    pub fn write(&self, depth: usize, out: &mut String) {
        match &self.lines[..] {
            [] => {}
            [line] => write_line(&format!("/** {line} */"), depth, out),
            lines => {
                write_line("/**", depth, out);
                for line in lines {
                    let prefix = if line.is_empty() { " *" } else { " * " };
                    write_line(&format!("{prefix}{line}"), depth, out);
                }
                write_line(" */", depth, out);
            }
        }
    }
}

fn lines(text: &str) -> impl Iterator<Item = String> {
    text.lines()
        .flat_map(|line| line.split(['\r', '\u{2028}', '\u{2029}']))
        .map(inert)
}

/// Escapes a line so that it neither ends the comment nor holds a tag, such as `@deprecated` or
/// `@ts-expect-error`.
fn inert(line: &str) -> String {
    let mut safe = String::with_capacity(line.len());
    let mut previous = ' ';
    for character in line.trim_end().chars() {
        match character {
            '/' if previous == '*' => safe.push_str("\\/"),
            '@' if previous.is_whitespace() || matches!(previous, '{' | '*' | '/') => {
                safe.push_str("\\@")
            }
            '\t' => safe.push(character),
            _ => push_visibly(character, &mut safe),
        }
        previous = character;
    }
    safe
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn comment(text: &str) -> String {
        let mut comment = Comment::default();
        let mut out = String::new();
        comment.add(text);
        comment.write(0, &mut out);
        out
    }

    #[test]
    fn a_description_stays_text() {
        assert_eq!(comment("*/5 * * * *"), "/** *\\/5 * * * * */\n");
        assert_eq!(
            comment("@ts-ignore me@example.com"),
            "/** \\@ts-ignore me@example.com */\n"
        );
        assert_eq!(
            comment("a\r\n\n  b\u{2028}/c\0\n"),
            "/**\n * a\n *\n *   b\n * /c\\u0000\n */\n"
        );
        assert_eq!(comment(" \n"), "");
    }

    #[test]
    fn hidden_characters_are_escaped_everywhere() {
        for hidden in [
            '\u{1b}', '\u{7f}', '\u{9b}', '\u{200f}', '\u{202e}', '\u{2066}', '\u{feff}',
        ] {
            let text = format!("a{hidden}b");
            let shown = format!("a\\u{:04x}b", u32::from(hidden));
            assert_eq!(comment(&text), format!("/** {shown} */\n"));
            assert_eq!(key(&text), format!("\"{shown}\""));
            assert_eq!(
                serde_json::from_str::<String>(&quoted(&text)).unwrap(),
                text
            );
        }
    }

    #[test]
    fn quotes_the_keys_that_need_it() {
        let keys = [
            "class",
            "$ref",
            "a-b",
            "1st",
            "",
            "a\"\\\n\u{2028}",
            "größe",
        ]
        .map(key);
        assert_eq!(
            keys,
            [
                "class",
                "$ref",
                "\"a-b\"",
                "\"1st\"",
                "\"\"",
                r#""a\"\\\n\u2028""#,
                "\"größe\""
            ]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Default::default() })]

        #[test]
        fn only_its_end_ends_a_comment(text in "a[*/\\\\@ \r\n\u{2028}a]{0,12}") {
            let written = comment(&text);
            prop_assert_eq!(written.find("*/"), Some(written.len() - 3));
        }
    }
}
