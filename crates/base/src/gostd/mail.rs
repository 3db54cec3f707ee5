//! Go's `net/mail` address parser.

/// Whether `mail.ParseAddress` accepts the text: `a@b`, `a@b (Name)`, `Name <a@b>` or a group of one.
pub fn is_address(text: &str) -> bool {
    address(text, true).and_then(skip_comments) == Some("")
}

// Each parser below returns what follows its part.

fn address(text: &str, may_be_group: bool) -> Option<&str> {
    let text = skip_blanks(text);
    if let Some(rest) = mailbox(text) {
        return Some(rest);
    }
    let rest = if text.starts_with('<') {
        text
    } else {
        skip_blanks(phrase(text)?)
    };
    if may_be_group && let Some(member) = rest.strip_prefix(':') {
        return skip_comments(address(member, false)?)?.strip_prefix(';');
    }
    mailbox(rest.strip_prefix('<')?)?.strip_prefix('>')
}

fn mailbox(text: &str) -> Option<&str> {
    let text = skip_blanks(text);
    let rest = if text.starts_with("\"\"") {
        None
    } else {
        quoted(text).or_else(|| dotted(text))
    }?;
    let domain = skip_blanks(rest.strip_prefix('@')?);
    match domain.strip_prefix('[') {
        Some(literal) => {
            let (address, rest) = literal.split_once(']')?;
            address.parse::<std::net::IpAddr>().ok().map(|_| rest)
        }
        None => dotted(domain),
    }
}

fn phrase(text: &str) -> Option<&str> {
    let word = |text| quoted(text).or_else(|| atom(text).map(|(_, rest)| rest));
    let mut rest = word(text)?;
    loop {
        rest = skip_comments(rest)?;
        match word(rest) {
            Some(after) => rest = after,
            None => return Some(rest),
        }
    }
}

fn atom(text: &str) -> Option<(&str, &str)> {
    let ends = |next: char| {
        next.is_ascii() && (!next.is_ascii_graphic() || "()<>[]:;@\\,\"".contains(next))
    };
    Some(text.split_at(text.find(ends).unwrap_or(text.len()))).filter(|(atom, _)| !atom.is_empty())
}

fn dotted(text: &str) -> Option<&str> {
    atom(text)
        .filter(|(atom, _)| !atom.split('.').any(str::is_empty))
        .map(|(_, rest)| rest)
}

fn quoted(text: &str) -> Option<&str> {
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
            Some('\\') => drop(characters.next()),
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
