//! URLs, as Go's `net/url` reads them.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Args, Availability, EvalResult, Library};
use crate::cost::Price;
use crate::value::{Key, Map, Value};
use crdvet_base::gostd::url::{parse, parse_request_uri};

#[derive(Debug, PartialEq, Eq)]
pub struct Url {
    scheme: String,
    host: String,
    escaped_path: String,
    query: String,
    /// The parts that only equality sees.
    rest: [Option<String>; 3],
}

pub fn declare(library: &mut Library) {
    library.availability = Availability::Kubernetes;
    library.add("url(string) URL", Price::Url, read);
    library.add("isURL(string) bool", Price::Unit, |args| {
        Ok(parse_request_uri(args.text(0)?).is_ok().into())
    });
    library.add("URL.getScheme() string", Price::Unit, |args| {
        Ok(args.url(0)?.scheme.as_str().into())
    });
    library.add("URL.getHost() string", Price::Unit, |args| {
        Ok(args.url(0)?.host.as_str().into())
    });
    library.add("URL.getHostname() string", Price::Unit, |args| {
        Ok(args.url(0)?.name_and_port().0.into())
    });
    library.add("URL.getPort() string", Price::Unit, |args| {
        Ok(args.url(0)?.name_and_port().1.into())
    });
    library.add("URL.getEscapedPath() string", Price::Unit, |args| {
        Ok(args.url(0)?.escaped_path.as_str().into())
    });
    library.add(
        "URL.getQuery() map<string, list<string>>",
        Price::Unit,
        |args| Ok(args.url(0)?.query().into()),
    );
}

fn read(args: &mut Args) -> EvalResult {
    let text = args.text(0)?;
    let url = parse_request_uri(text)
        .and_then(|_| parse(text))
        .map_err(|why| args.conversion_error(&format!("a URL: {why}")))?;
    Ok(Value::Url(Arc::new(Url {
        host: decode_text(url.host).unwrap_or_default(),
        escaped_path: escape_path(url.path),
        query: url.query.into(),
        rest: [url.user, Some(url.opaque), Some(url.fragment)].map(|part| part.map(String::from)),
        scheme: url.scheme,
    })))
}

impl Url {
    fn name_and_port(&self) -> (&str, &str) {
        let (name, port) = match self.host.rsplit_once(':') {
            Some((name, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => (name, port),
            _ => (self.host.as_str(), ""),
        };
        let without_brackets = name
            .strip_prefix('[')
            .and_then(|name| name.strip_suffix(']'));
        (without_brackets.unwrap_or(name), port)
    }

    /// Go leaves out the pairs that it cannot read.
    fn query(&self) -> Map {
        let mut values: BTreeMap<Key, Vec<String>> = BTreeMap::new();
        for pair in self
            .query
            .split('&')
            .filter(|pair| !pair.is_empty() && !pair.contains(';'))
        {
            let pair = pair.replace('+', " ");
            let (key, value) = pair.split_once('=').unwrap_or((&pair, ""));
            if let Some((key, value)) = decode_text(key).zip(decode_text(value)) {
                values
                    .entry(Key::String(key.into()))
                    .or_default()
                    .push(value);
            }
        }
        Map::new(
            values
                .into_iter()
                .map(|(key, values)| (key, Value::list(values)))
                .collect(),
        )
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        // `from_str_radix` would accept a sign.
        if digits.starts_with('+') {
            return None;
        }
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

fn decode_text(text: &str) -> Option<String> {
    decode(text).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// Returns the path as written if that is a valid spelling, and else Go's own, as `URL.EscapedPath`
/// does.
fn escape_path(path: &str) -> String {
    if path
        .bytes()
        .all(|byte| needs_no_escape(byte) || b"!'()*[]%".contains(&byte))
    {
        return path.into();
    }
    let mut escaped = String::new();
    for byte in decode(path).unwrap_or_default() {
        if needs_no_escape(byte) {
            escaped.push(char::from(byte));
        } else {
            escaped += &format!("%{byte:02X}");
        }
    }
    escaped
}

fn needs_no_escape(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte)
}
