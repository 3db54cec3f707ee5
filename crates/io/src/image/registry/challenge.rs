//! Parses `WWW-Authenticate` headers (RFC 9110, section 11.6.1).

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};

/// One way to log in that a server offers, such as `Bearer realm="…",service="…"`.
pub struct Challenge {
    /// The scheme, in lower case.
    pub scheme: String,
    /// The parameters, with their names in lower case.
    parameters: BTreeMap<String, String>,
}

impl Challenge {
    /// Reads the challenges of every `WWW-Authenticate` header.
    pub fn all_in(headers: &HeaderMap) -> Vec<Self> {
        let mut challenges = Vec::new();
        for header in headers.get_all(WWW_AUTHENTICATE) {
            if let Ok(text) = header.to_str() {
                challenges.extend(parse_challenges(text));
            }
        }
        challenges
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }
}

/// Reads one header, which may hold several challenges: `Bearer realm="…", Basic realm="…"`.
fn parse_challenges(header: &str) -> Vec<Challenge> {
    let mut challenges: Vec<Challenge> = Vec::new();
    let mut rest = header;
    loop {
        rest = rest.trim_start_matches([' ', '\t', ',']);
        if rest.is_empty() {
            return challenges;
        }
        let word_end = rest.find([' ', '\t', ',', '=']).unwrap_or(rest.len());
        let word = rest[..word_end].to_ascii_lowercase();
        rest = rest[word_end..].trim_start();

        // A word before `=` names a parameter. Any other word starts a new challenge.
        if let Some(after_equals) = rest.strip_prefix('=') {
            let (value, after_value) = split_value(after_equals.trim_start());
            rest = after_value;
            if let Some(challenge) = challenges.last_mut() {
                challenge.parameters.insert(word, value);
            }
        } else {
            challenges.push(Challenge {
                scheme: word,
                parameters: BTreeMap::new(),
            });
        }
    }
}

/// Reads the quoted or plain value at the start of `text`. Returns it and the text after it.
fn split_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once(',').unwrap_or((text, ""));
        return (value.trim().to_owned(), rest);
    };
    let mut value = String::new();
    let mut characters = quoted.chars();
    while let Some(character) = characters.next() {
        match character {
            '"' => break,
            '\\' => {
                if let Some(escaped) = characters.next() {
                    value.push(escaped);
                }
            }
            _ => value.push(character),
        }
    }
    (value, characters.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_challenges() {
        let header = r#"Basic realm="a \"b\"", BEARER Realm="https://a/t?x=1,2",service = plain ,scope="open"#;
        let read: Vec<_> = parse_challenges(header)
            .iter()
            .map(|found| format!("{} {:?}", found.scheme, found.parameters))
            .collect();
        let bearer =
            r#"bearer {"realm": "https://a/t?x=1,2", "scope": "open", "service": "plain"}"#;
        assert_eq!(read, [r#"basic {"realm": "a \"b\""}"#, bearer]);
    }
}
