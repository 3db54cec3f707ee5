//! Go's `net/url` parser.

use std::net::Ipv6Addr;

/// The parts as written, still percent-encoded. Only the scheme is changed, to lower case.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Url<'a> {
    pub scheme: String,
    /// What follows the scheme when that is no path, as in `mailto:a@example.com`.
    pub opaque: &'a str,
    pub user: Option<&'a str>,
    /// With its port and any brackets.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

/// `url.Parse`. The error says why not.
pub fn parse(text: &str) -> Result<Url<'_>, &'static str> {
    let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
    let url = parse_reference(text, false)?;
    check_escapes(fragment)?;
    Ok(Url { fragment, ..url })
}

/// `url.ParseRequestURI`: an absolute URL or an absolute path.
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
        if rest
            .split('/')
            .next()
            .is_some_and(|segment| segment.contains(':'))
        {
            return Err("what is before its `:` is no scheme");
        }
    }
    if (!scheme.is_empty() || !as_request && !rest.starts_with("///"))
        && let Some(after) = rest.strip_prefix("//")
    {
        let authority;
        (authority, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
        (url.user, url.host) = authority
            .rsplit_once('@')
            .map_or((None, authority), |(user, host)| (Some(user), host));
        check_host(url.host)?;
        let user = url.user.unwrap_or_default();
        if !user
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(&byte))
        {
            return Err("its user name holds a character that needs escaping");
        }
        check_escapes(user)?;
    }
    check_escapes(rest)?;
    Ok(Url { path: rest, ..url })
}

fn split_scheme(text: &str) -> Result<(&str, &str), &'static str> {
    match text.split_once(':') {
        Some(("", _)) => Err("it starts with `:`"),
        Some((scheme, rest))
            if scheme.starts_with(|first: char| first.is_ascii_alphabetic())
                && scheme
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte)) =>
        {
            Ok((scheme, rest))
        }
        _ => Ok(("", text)),
    }
}

fn check_host(host: &str) -> Result<(), &'static str> {
    let mut name = host;
    let port = if let Some(bracketed) = host.strip_prefix('[') {
        let (address, after) = bracketed
            .rsplit_once(']')
            .ok_or("the `[` of its host is never closed")?;
        name = address.split("%25").next().unwrap_or_default();
        name.parse::<Ipv6Addr>()
            .map_err(|_| "its brackets hold no IPv6 address")?;
        if after.is_empty() {
            Some("")
        } else {
            after.strip_prefix(':')
        }
    } else {
        Some(host.rsplit_once(':').map_or("", |(_, port)| port))
    };
    if !port.is_some_and(|port| port.bytes().all(|byte| byte.is_ascii_digit())) {
        return Err("its port is not a number");
    }
    check_escapes(name)?;
    let escapes_ascii = name
        .split('%')
        .skip(1)
        .any(|escape| escape < "8" && !escape.starts_with("25"));
    let allowed = |byte: u8| {
        !byte.is_ascii()
            || byte.is_ascii_alphanumeric()
            || b"-_.~!$&'()*+,;=:[]<>\"%".contains(&byte)
    };
    if escapes_ascii || !name.bytes().all(allowed) {
        return Err("its host holds a character that no host name has");
    }
    Ok(())
}

fn check_escapes(text: &str) -> Result<(), &'static str> {
    let is_escape = |after: &str| {
        after
            .as_bytes()
            .get(..2)
            .is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
    };
    text.split('%')
        .skip(1)
        .all(is_escape)
        .then_some(())
        .ok_or("a `%` is not followed by two hexadecimal digits")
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
