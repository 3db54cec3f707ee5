//! Go's `net/mail` address parser.
//!
//! Each `skip_` function reads one part of the grammar from the start of the text. It returns what
//! follows the part, or None if the part is not there.

/// Whether `mail.ParseAddress` accepts the text: `a@b`, `a@b (Name)`, `Name <a@b>`, or a group with
/// one member.
pub fn is_address(text: &str) -> bool {
    let Some(rest) = skip_single_address(text).or_else(|| skip_group(text)) else {
        return false;
    };
    skip_comments(rest) == Some("")
}

/// Skips `a@b` or `Name <a@b>`.
fn skip_single_address(text: &str) -> Option<&str> {
    let mut rest = skip_blanks(text);
    if let Some(after_mailbox) = skip_mailbox(rest) {
        return Some(after_mailbox);
    }
    if !rest.starts_with('<') {
        rest = skip_phrase(rest)?;
    }
    rest = rest.strip_prefix('<')?;
    rest = skip_mailbox(rest)?;
    rest.strip_prefix('>')
}

/// Skips `Name: a@b;`.
fn skip_group(text: &str) -> Option<&str> {
    let mut rest = skip_phrase(skip_blanks(text))?;
    rest = rest.strip_prefix(':')?;
    rest = skip_single_address(rest)?;
    rest = skip_comments(rest)?;
    rest.strip_prefix(';')
}

/// Skips `a@b`. The part before the `@` may be in quotes, and the part after it may be an IP
/// address in brackets.
fn skip_mailbox(text: &str) -> Option<&str> {
    let text = skip_blanks(text);
    if text.starts_with("\"\"") {
        return None;
    }
    let after_local_part = skip_quoted(text).or_else(|| skip_dotted_name(text))?;
    let domain = skip_blanks(after_local_part.strip_prefix('@')?);
    let Some(bracketed) = domain.strip_prefix('[') else {
        return skip_dotted_name(domain);
    };
    let (address, rest) = bracketed.split_once(']')?;
    address.parse::<std::net::IpAddr>().ok()?;
    Some(rest)
}

/// Skips one or more words, with the blanks and comments after each.
fn skip_phrase(text: &str) -> Option<&str> {
    let mut rest = skip_comments(skip_word(text)?)?;
    while let Some(after_word) = skip_word(rest) {
        rest = skip_comments(after_word)?;
    }
    Some(rest)
}

fn skip_word(text: &str) -> Option<&str> {
    skip_quoted(text).or_else(|| skip_atom(text))
}

fn skip_atom(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(is_atom_character);
    if rest.len() == text.len() {
        return None;
    }
    Some(rest)
}

fn is_atom_character(character: char) -> bool {
    if !character.is_ascii() {
        return true;
    }
    character.is_ascii_graphic() && !"()<>[]:;@\\,\"".contains(character)
}

/// Skips an atom that has no dot at either end, and no two dots in a row.
fn skip_dotted_name(text: &str) -> Option<&str> {
    let rest = skip_atom(text)?;
    let name = &text[..text.len() - rest.len()];
    if name.split('.').any(str::is_empty) {
        return None;
    }
    Some(rest)
}

fn skip_quoted(text: &str) -> Option<&str> {
    let mut characters = text.strip_prefix('"')?.chars();
    loop {
        let next = match characters.next()? {
            '"' => return Some(characters.as_str()),
            '\\' => characters.next()?,
            plain => plain,
        };
        if next.is_ascii_control() && next != '\t' {
            return None;
        }
    }
}

fn skip_blanks(text: &str) -> &str {
    text.trim_start_matches([' ', '\t'])
}

/// Skips blanks and comments in brackets, which may nest. Returns None if a comment is never
/// closed.
fn skip_comments(text: &str) -> Option<&str> {
    let mut characters = text.chars();
    let mut depth = 0_usize;
    loop {
        let rest = characters.as_str();
        match characters.next() {
            Some('(') => depth += 1,
            Some(' ' | '\t') => {}
            _ if depth == 0 => return Some(rest),
            Some(')') => depth -= 1,
            Some('\\') => {
                characters.next();
            }
            Some(_) => {}
            None => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::is_address;

    #[test]
    fn addresses() {
        for good in [
            "a@b",
            " a.b+c@example.com ",
            "The Team <a@b>",
            "\"a b\"@c",
            "a@b (Team)",
            "é@ü.example",
        ] {
            assert!(is_address(good), "{good}");
        }
        for bad in [
            "",
            "a",
            "a@",
            "@b",
            "a..b@c",
            "a@b.",
            "a@b, c@d",
            "a b@c",
            "Team <a@b",
            "a@b@c",
        ] {
            assert!(!is_address(bad), "{bad}");
        }
    }
}
