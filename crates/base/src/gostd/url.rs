//! Go's `net/url` parser.

use std::net::Ipv6Addr;

const BAD_PORT: &str = "its port is not a number";

/// The parts of a URL as written, still percent-encoded. Only the scheme is changed, to lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Url<'a> {
    pub scheme: String,
    /// What follows the scheme when that is no path, as in `mailto:a@example.com`.
    pub opaque: &'a str,
    pub user: Option<&'a str>,
    /// The host, with its port and any brackets.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

/// Mirrors `url.Parse`. The error says why Go rejects the text.
pub fn parse(text: &str) -> Result<Url<'_>, &'static str> {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let url = parse_reference(text, false)?;
    check_escapes(fragment)?;
    Ok(Url { fragment, ..url })
}

/// Mirrors `url.ParseRequestURI`, which accepts an absolute URL or an absolute path.
pub fn parse_request_uri(text: &str) -> Result<Url<'_>, &'static str> {
    parse_reference(text, true)
}

fn parse_reference(text: &str, as_request: bool) -> Result<Url<'_>, &'static str> {
    if text.bytes().any(|byte| byte.is_ascii_control()) {
        return Err("it holds a control character");
    }
    if text == "*" {
        return Ok(Url {
            path: text,
            ..Url::default()
        });
    }
    let (scheme, rest) = split_scheme(text)?;
    let (mut rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut url = Url {
        scheme: scheme.to_ascii_lowercase(),
        query,
        ..Url::default()
    };
    if !rest.starts_with('/') {
        if !scheme.is_empty() {
            return Ok(Url {
                opaque: rest,
                ..url
            });
        }
        if as_request {
            return Err("it starts with neither a scheme nor `/`");
        }
        let first_segment = rest.split('/').next().unwrap_or_default();
        if first_segment.contains(':') {
            return Err("what is before its `:` is no scheme");
        }
    }
    // With no scheme, `//` starts a path in a request, and `///` does so anywhere.
    let may_have_host = !scheme.is_empty() || (!as_request && !rest.starts_with("///"));
    if may_have_host && let Some(after_slashes) = rest.strip_prefix("//") {
        let path_start = after_slashes.find('/').unwrap_or(after_slashes.len());
        let (authority, path) = after_slashes.split_at(path_start);
        rest = path;
        url.host = authority;
        if let Some((user, host)) = authority.rsplit_once('@') {
            url.user = Some(user);
            url.host = host;
        }
        check_host(url.host)?;
        if let Some(user) = url.user {
            check_user(user)?;
        }
    }
    check_escapes(rest)?;
    Ok(Url { path: rest, ..url })
}

/// Returns the scheme, which is empty if there is none, and the rest of the text.
fn split_scheme(text: &str) -> Result<(&str, &str), &'static str> {
    match text.split_once(':') {
        Some(("", _)) => Err("it starts with `:`"),
        Some((scheme, rest)) if is_scheme(scheme) => Ok((scheme, rest)),
        _ => Ok(("", text)),
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))
}

fn check_user(user: &str) -> Result<(), &'static str> {
    for byte in user.bytes() {
        if !byte.is_ascii_alphanumeric() && !b"-._:~!$&'()*+,;=%@".contains(&byte) {
            return Err("its user name holds a character that needs escaping");
        }
    }
    check_escapes(user)
}

fn check_host(host: &str) -> Result<(), &'static str> {
    let mut name = host;
    let mut port = "";
    if let Some(bracketed) = host.strip_prefix('[') {
        let Some((address, after_bracket)) = bracketed.rsplit_once(']') else {
            return Err("the `[` of its host is never closed");
        };
        // An escaped `%` starts the address's zone, which may be anything.
        name = address.split("%25").next().unwrap_or_default();
        if name.parse::<Ipv6Addr>().is_err() {
            return Err("its brackets hold no IPv6 address");
        }
        if !after_bracket.is_empty() {
            port = after_bracket.strip_prefix(':').ok_or(BAD_PORT)?;
        }
    } else if let Some((_, after_colon)) = host.rsplit_once(':') {
        port = after_colon;
    }
    if !port.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(BAD_PORT);
    }
    check_escapes(name)?;
    if escapes_ascii(name) || !name.bytes().all(is_host_byte) {
        return Err("its host holds a character that no host name has");
    }
    Ok(())
}

/// In a host, Go allows an escape only for `%` itself and for the bytes from `%80` on.
fn escapes_ascii(name: &str) -> bool {
    name.split('%')
        .skip(1)
        .any(|after_percent| after_percent < "8" && !after_percent.starts_with("25"))
}

fn is_host_byte(byte: u8) -> bool {
    !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"-_.~!$&'()*+,;=:[]<>\"%".contains(&byte)
}

fn check_escapes(text: &str) -> Result<(), &'static str> {
    for after_percent in text.split('%').skip(1) {
        match after_percent.as_bytes() {
            [high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => {}
            _ => return Err("a `%` is not followed by two hexadecimal digits"),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_into_parts() {
        let url = parse("HTTPS://me@[::1]:8443/a%20b?x=1#top").unwrap();
        assert_eq!(
            (url.scheme.as_str(), url.user, url.host),
            ("https", Some("me"), "[::1]:8443")
        );
        assert_eq!(
            (url.path, url.query, url.fragment),
            ("/a%20b", "x=1", "top")
        );
        assert_eq!(
            parse("mailto:a@example.com").unwrap().opaque,
            "a@example.com"
        );
    }

    #[test]
    fn rejects_what_go_rejects() {
        for bad in [
            ":a",
            "https://a b/",
            "https://a:b/",
            "/%zz",
            "1a:b",
            "https://[a/",
            "a\nb",
        ] {
            assert!(parse(bad).is_err(), "{bad}");
        }
        assert!(parse("a/b").is_ok());
        assert!(parse_request_uri("a/b").is_err());
        assert!(parse_request_uri("").is_err());
    }
}
