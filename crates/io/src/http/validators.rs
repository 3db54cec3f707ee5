//! What lets a server answer "not modified" instead of sending a file again (RFC 9110, section 13).

use crdvet_base::image::Digest;
use jiff::Timestamp;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderValue, IF_MODIFIED_SINCE, IF_NONE_MATCH};
use serde::{Deserialize, Serialize};

use super::{Response, date_header};

/// The `ETag` and `Last-Modified` of a downloaded file. The cache stores them with its copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Validators {
    /// The digest of the URL where the redirects ended. The URL itself is not kept, since it may
    /// hold a token.
    url_digest: String,
    etag: Option<String>,
    last_modified: Option<String>,
}

impl Validators {
    pub(super) fn of(response: &Response) -> Self {
        let mut last_modified = None;
        // A date has whole seconds. A file that was sent in the second of its last change may have
        // changed again in that second, and its date would not show it.
        let sent_at = date_header(&response.headers, "date").unwrap_or_else(Timestamp::now);
        let modified_at = date_header(&response.headers, "last-modified");
        if modified_at.is_some_and(|modified_at| modified_at.as_second() < sent_at.as_second()) {
            last_modified = response.header("last-modified").map(str::to_owned);
        }
        Self {
            url_digest: digest_of(&response.url),
            etag: response.header("etag").map(str::to_owned),
            last_modified,
        }
    }

    /// Returns the headers that make a request for `url` conditional.
    ///
    /// There are none for another URL. A redirect such as `/latest` may now lead to a different
    /// file, which can have an older date or the same `ETag`.
    pub(super) fn conditions_for(&self, url: &Url) -> HeaderMap {
        let mut conditions = HeaderMap::new();
        if self.url_digest != digest_of(url) {
            return conditions;
        }
        for (name, value) in [
            (IF_NONE_MATCH, &self.etag),
            (IF_MODIFIED_SINCE, &self.last_modified),
        ] {
            if let Some(value) = value
                && let Ok(value) = HeaderValue::from_str(value)
            {
                conditions.insert(name, value);
            }
        }
        conditions
    }
}

fn digest_of(url: &Url) -> String {
    Digest::of(url.as_str().as_bytes()).to_string()
}
