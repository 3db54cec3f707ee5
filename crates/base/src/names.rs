//! The shapes that Kubernetes demands of names, as in apimachinery's `util/validation`.
//!
//! Each check's error ends the sentence "… is not valid: ".

pub type NameCheck = Result<(), String>;

fn check_length(text: &str, limit: usize) -> NameCheck {
    if text.len() > limit {
        Err(format!(
            "it is {} characters long, and the limit is {limit}",
            text.len()
        ))
    } else {
        Ok(())
    }
}

/// Checks that a name starts and ends with characters that `is_allowed`, and has only those and the
/// `separators` in between. `description` lists both for the message.
fn check_characters(
    text: &str,
    is_allowed: fn(char) -> bool,
    separators: &str,
    description: &str,
) -> NameCheck {
    for character in text.chars() {
        if !is_allowed(character) && !separators.contains(character) {
            return Err(format!(
                "it holds {character:?}, and may hold only {description}"
            ));
        }
    }
    if text.is_empty() {
        return Err("it is empty".to_owned());
    }
    if !text.starts_with(is_allowed) || !text.ends_with(is_allowed) {
        return Err("it must start and end with a letter or digit".to_owned());
    }
    Ok(())
}

fn is_letter_or_digit(character: char) -> bool {
    character.is_ascii_alphanumeric()
}

fn is_lower_or_digit(character: char) -> bool {
    character.is_ascii_lowercase() || character.is_ascii_digit()
}

/// An RFC 1123 label, such as a namespace.
pub fn dns_label(text: &str) -> NameCheck {
    check_characters(
        text,
        is_lower_or_digit,
        "-",
        "lower-case letters, digits and `-`",
    )?;
    check_length(text, 63)
}

/// An RFC 1035 label, such as a plural or a version: it starts with a letter.
pub fn dns_1035_label(text: &str) -> NameCheck {
    dns_label(text)?;
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        Err("it must start with a letter".to_owned())
    } else {
        Ok(())
    }
}

/// A kind: an RFC 1035 label in any letter case.
pub fn kind(text: &str) -> NameCheck {
    check_characters(text, is_letter_or_digit, "-", "letters, digits and `-`")?;
    dns_1035_label(&text.to_ascii_lowercase())
}

/// An RFC 1123 subdomain, such as a group or most objects' names.
pub fn dns_subdomain(text: &str) -> NameCheck {
    check_characters(
        text,
        is_lower_or_digit,
        "-.",
        "lower-case letters, digits, `-` and `.`",
    )?;
    if !text
        .split('.')
        .all(|part| part.starts_with(is_lower_or_digit) && part.ends_with(is_lower_or_digit))
    {
        return Err("each part between dots must start and end with a letter or digit".to_owned());
    }
    check_length(text, 253)
}

/// The key of a label or an annotation, or a finalizer. It is a name with an optional domain and
/// `/` before it.
pub fn qualified_name(text: &str) -> NameCheck {
    let Some((prefix, name)) = text.split_once('/') else {
        return label_name(text);
    };
    dns_subdomain(prefix).map_err(|why| format!("before its `/`, {why}"))?;
    label_name(name).map_err(|why| format!("after its `/`, {why}"))
}

pub fn label_value(text: &str) -> NameCheck {
    if text.is_empty() {
        Ok(())
    } else {
        label_name(text)
    }
}

fn label_name(text: &str) -> NameCheck {
    check_characters(
        text,
        is_letter_or_digit,
        "-_.",
        "letters, digits, `-`, `_` and `.`",
    )?;
    check_length(text, 63)
}

/// The loosest kind of object name: anything that fits in one segment of a URL.
pub fn path_segment(text: &str) -> NameCheck {
    match text.chars().find(|&next| next == '/' || next == '%') {
        Some(odd) => Err(format!("it holds {odd:?}")),
        None if text == "." || text == ".." => Err("it is only dots".to_owned()),
        None => Ok(()),
    }
}

/// The name of a container's port: an IANA service name.
pub fn port_name(text: &str) -> NameCheck {
    check_characters(
        text,
        is_lower_or_digit,
        "-",
        "lower-case letters, digits and `-`",
    )?;
    if text.contains("--") {
        return Err("it has two dashes in a row".to_owned());
    }
    if !text.contains(char::is_lowercase) {
        return Err("it has no letter".to_owned());
    }
    check_length(text, 15)
}

/// A key of a ConfigMap or a Secret, which may become a file's name.
pub fn config_key(text: &str) -> NameCheck {
    file_name(text)?;
    check_length(text, 253)
}

/// The name of an environment variable, before Kubernetes allowed nearly any.
pub fn variable(text: &str) -> NameCheck {
    file_name(text)?;
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        Err("it starts with a digit".to_owned())
    } else {
        Ok(())
    }
}

fn file_name(text: &str) -> NameCheck {
    let fits = |next: char| next.is_ascii_alphanumeric() || "-_.".contains(next);
    check_characters(text, fits, "", "letters, digits, `-`, `_` and `.`")?;
    if text == "." || text.starts_with("..") {
        Err("it is `.` or starts with `..`".to_owned())
    } else {
        Ok(())
    }
}

/// A kernel parameter, with dots or slashes between its parts.
pub fn sysctl(text: &str) -> NameCheck {
    for part in text.split(['.', '/']) {
        check_characters(
            part,
            is_lower_or_digit,
            "-_",
            "lower-case letters, digits, `-` and `_`",
        )
        .map_err(|why| format!("in one of its parts, {why}"))?;
    }
    check_length(text, 253)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shape_has_its_edges() {
        assert!(dns_label("1a").is_ok() && dns_1035_label("1a").is_err());
        assert!(dns_label(&"a".repeat(63)).is_ok() && dns_label(&"a".repeat(64)).is_err());
        assert!(
            dns_subdomain(&"a".repeat(253)).is_ok() && dns_subdomain(&"a".repeat(254)).is_err()
        );
        assert!(dns_subdomain("a.-b").is_err() && dns_subdomain("a..b").is_err());
        assert!(qualified_name("example.com/A_b").is_ok() && qualified_name("a/b/c").is_err());
        assert!(label_value("").is_ok() && label_value("a b").is_err());
        assert!(kind("My-Widget").is_ok() && kind("My_Widget").is_err());
        assert!(
            port_name("h2c").is_ok()
                && ["80", "a--b", "metrics-over-tls"]
                    .iter()
                    .all(|name| port_name(name).is_err())
        );
        assert!(
            config_key(".env").is_ok()
                && config_key("..data").is_err()
                && config_key("a/b").is_err()
        );
        assert!(variable("_a.b").is_ok() && variable("1a").is_err());
        assert!(sysctl("net/ipv4.ip_forward").is_ok() && sysctl("net..a").is_err());
    }
}
