//! What the client is asked to send, and what it returns.

use std::collections::HashMap;
use std::fs::File;
use std::time::Duration;

use crdvet_base::image::excerpt;
use indicatif::ProgressBar;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{StatusCode, Url};
use serde_json::Value;
use url::Origin;

use super::Validators;

/// `Authorization` headers by origin. After a redirect, a header is never sent to another origin.
pub type Authorizations = HashMap<Origin, HeaderValue>;

pub struct Request<'a> {
    pub url: Url,
    pub accept: &'static str,
    pub authorizations: Authorizations,
    /// A form makes the request a POST. It is sent only to the origin of `url`.
    pub form: Option<String>,
    /// Validators make the request conditional, once the redirects reach the URL they came from.
    pub validators: Option<&'a Validators>,
    /// Whether the caller verifies the body by a digest, so that it may come over plain HTTP.
    pub is_verified_by_digest: bool,
    /// Whether the caller will try the other scheme if this one seems wrong. If so, the client does
    /// not spend time on retrying this one.
    pub has_other_scheme_to_try: bool,
    pub max_body_bytes: u64,
    /// A file to write the body of a successful response to. [`Response::body`] is then empty.
    pub body_file: Option<&'a File>,
    /// A bar that counts the bytes of a successful response.
    pub progress: Option<&'a ProgressBar>,
}

impl Request<'_> {
    /// Makes a plain GET request.
    pub fn new(url: Url, max_body_bytes: u64) -> Self {
        Self {
            url,
            accept: "*/*",
            authorizations: Authorizations::new(),
            form: None,
            validators: None,
            is_verified_by_digest: false,
            has_other_scheme_to_try: false,
            max_body_bytes,
            body_file: None,
            progress: None,
        }
    }
}

pub struct Response {
    /// Where the redirects ended. The query may be a signature, so messages name only the host.
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// Whether the body passed its limit, and so was not read to its end.
    pub is_too_large: bool,
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// Returns a field of the first error in a body of the form `{"errors": [{…}]}`, which is how
    /// registries report errors.
    pub fn error_field(&self, field: &str) -> Option<String> {
        let body: Value = serde_json::from_slice(&self.body).ok()?;
        let first_error = body.get("errors")?.get(0)?;
        first_error.get(field)?.as_str().map(excerpt)
    }

    /// Returns how long `Retry-After` says to wait. The header holds either a number of seconds or
    /// a date by the server's own clock.
    pub(super) fn retry_after(&self) -> Option<Duration> {
        if let Ok(seconds) = self.header("retry-after")?.parse() {
            return Some(Duration::from_secs(seconds));
        }
        let retry_at = date_header(&self.headers, "retry-after")?;
        let now = date_header(&self.headers, "date").unwrap_or_else(Timestamp::now);
        retry_at.duration_since(now).try_into().ok()
    }
}

/// Reads a header that holds a date. Returns `None` if it is absent or malformed.
pub fn date_header(headers: &HeaderMap, name: &str) -> Option<Timestamp> {
    let text = headers.get(name)?.to_str().ok()?;
    DateTimeParser::new().parse_timestamp(text).ok()
}
