//! How long a server lets a copy be used without asking again (RFC 9111, section 4.2).
//!
//! Only what the server states counts. A browser would guess a lifetime from `Last-Modified`, but a
//! guess here could pass a resource that the current CRD rejects.

use jiff::Timestamp;
use reqwest::header::{AGE, CACHE_CONTROL, HeaderMap, HeaderName, VARY};
use serde::{Deserialize, Serialize};

use crate::http::{Served, date_header};

/// All times are in seconds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Freshness {
    /// When the server last sent or confirmed the copy, since the Unix epoch.
    checked_at: i64,
    /// How long the answer had then been in other caches, such as a CDN.
    initial_age: i64,
    /// The age up to which the copy may be used.
    lifetime: i64,
    /// The lifetime that `Cache-Control` gave. Unlike the date in `Expires`, it starts again with
    /// each 304.
    max_age: Option<i64>,
}

impl Freshness {
    /// For an answer that has to be confirmed on every run.
    pub fn expired(now: Timestamp) -> Self {
        Self {
            checked_at: now.as_second(),
            initial_age: 0,
            lifetime: 0,
            max_age: None,
        }
    }

    /// `earlier` is that of the copy which a 304 confirms. Its `Cache-Control` holds unless the 304
    /// has one.
    pub fn of(served: &Served, earlier: Option<Self>, now: Timestamp) -> Self {
        // The headers are those of the redirect's target. They do not say that `/latest` still
        // leads there.
        if served.was_redirected {
            return Self::expired(now);
        }
        let mut max_age = stated_max_age(&served.headers);
        if max_age.is_none() && !served.headers.contains_key(CACHE_CONTROL) {
            max_age = earlier.and_then(|earlier| earlier.max_age);
        }
        Self {
            checked_at: now.as_second(),
            initial_age: initial_age(&served.headers, now),
            lifetime: max_age.unwrap_or_else(|| time_until_expires(&served.headers, now)),
            max_age,
        }
    }

    pub fn is_fresh(self, now: Timestamp) -> bool {
        let time_in_cache = now.as_second().saturating_sub(self.checked_at);
        // A negative time means that the clock was set back, or that the cache is from another
        // machine.
        time_in_cache >= 0 && self.initial_age.saturating_add(time_in_cache) < self.lifetime
    }

    pub fn checked_at(self) -> Timestamp {
        Timestamp::from_second(self.checked_at).unwrap_or_default()
    }
}

pub fn forbids_storing(served: &Served) -> bool {
    list_items(&served.headers, CACHE_CONTROL)
        .iter()
        .any(|directive| directive == "no-store")
}

/// The comma-separated items of every header of that name, in lower case.
fn list_items(headers: &HeaderMap, name: HeaderName) -> Vec<String> {
    let mut items = Vec::new();
    for value in headers.get_all(name) {
        for item in String::from_utf8_lossy(value.as_bytes()).split(',') {
            items.push(item.trim().to_ascii_lowercase());
        }
    }
    items
}

/// Zero if the server wants to be asked every time, or if its `max-age` is malformed.
fn stated_max_age(headers: &HeaderMap) -> Option<i64> {
    let directives = list_items(headers, CACHE_CONTROL);
    let varies_by_anything = list_items(headers, VARY).iter().any(|name| name == "*");
    if varies_by_anything || directives.iter().any(|directive| directive == "no-cache") {
        return Some(0);
    }
    let max_ages = directives
        .iter()
        .filter_map(|directive| directive.strip_prefix("max-age="));
    max_ages.map(|text| parse_seconds(text).unwrap_or(0)).min()
}

/// Zero if `Expires` is absent or malformed.
fn time_until_expires(headers: &HeaderMap, now: Timestamp) -> i64 {
    let Some(expires) = date_header(headers, "expires") else {
        return 0;
    };
    let sent_at = date_header(headers, "date").unwrap_or(now);
    expires.as_second() - sent_at.as_second()
}

/// The larger of what `Age` says and of the time since `Date`. A malformed `Age` makes the copy
/// stale.
fn initial_age(headers: &HeaderMap, now: Timestamp) -> i64 {
    let stated = match list_items(headers, AGE).first() {
        Some(text) => parse_seconds(text).unwrap_or(i64::MAX),
        None => 0,
    };
    let sent_at = date_header(headers, "date").unwrap_or(now);
    stated.max(now.as_second() - sent_at.as_second())
}

fn parse_seconds(text: &str) -> Option<i64> {
    text.trim_matches('"')
        .parse()
        .ok()
        .filter(|seconds| *seconds >= 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn seconds_after_noon(seconds: i64) -> Timestamp {
        let noon: Timestamp = "2024-05-01T12:00:00Z".parse().unwrap();
        Timestamp::from_second(noon.as_second() + seconds).unwrap()
    }

    fn served(lines: &'static str) -> Served {
        let mut headers = HeaderMap::new();
        for line in lines.lines() {
            let (name, value) = line.split_once(": ").unwrap();
            headers.append(name, value.parse().unwrap());
        }
        Served {
            headers,
            was_redirected: false,
        }
    }

    fn fresh_seconds(freshness: Freshness) -> usize {
        (0..1000)
            .filter(|seconds| freshness.is_fresh(seconds_after_noon(*seconds)))
            .count()
    }

    #[test]
    fn a_copy_is_fresh_only_as_long_as_the_headers_say() {
        for (headers, expected) in [
            ("", 0),
            ("last-modified: Wed, 01 Jan 2020 00:00:00 GMT", 0),
            ("cache-control: public, Max-Age=300", 300),
            ("cache-control: max-age=\"300\"", 300),
            ("cache-control: max-age=300, max-age=10", 10),
            ("cache-control: max-age=soon", 0),
            ("cache-control: s-maxage=300", 0),
            ("cache-control: max-age=300\ncache-control: no-cache", 0),
            ("cache-control: max-age=300\nvary: *", 0),
            ("cache-control: max-age=300\nage: 100", 200),
            ("cache-control: max-age=300\nage: -5", 0),
            (
                "cache-control: max-age=300\ndate: Wed, 01 May 2024 11:59:00 GMT",
                240,
            ),
            ("cache-control: max-age=300\nexpires: 0", 300),
            ("expires: Wed, 01 May 2024 12:02:00 GMT", 120),
            ("expires: 0", 0),
        ] {
            let freshness = Freshness::of(&served(headers), None, seconds_after_noon(0));
            assert_eq!(fresh_seconds(freshness), expected, "{headers}");
        }
    }

    #[test]
    fn a_confirmation_keeps_the_lifetime_unless_it_states_one() {
        let earlier = Freshness::of(
            &served("cache-control: max-age=300"),
            None,
            seconds_after_noon(-5000),
        );
        for (headers, expected) in [
            ("", 300),
            ("cache-control: max-age=5", 5),
            ("cache-control: private", 0),
        ] {
            let freshness = Freshness::of(&served(headers), Some(earlier), seconds_after_noon(0));
            assert_eq!(fresh_seconds(freshness), expected, "{headers}");
        }
    }

    #[test]
    fn a_confirmation_neither_moves_expires_nor_lifts_no_cache() {
        for (first, confirmation) in [
            ("expires: Wed, 01 May 2024 11:59:00 GMT", ""),
            (
                "cache-control: no-cache",
                "expires: Wed, 01 May 2024 12:02:00 GMT",
            ),
        ] {
            let earlier = Freshness::of(&served(first), None, seconds_after_noon(-500));
            let freshness =
                Freshness::of(&served(confirmation), Some(earlier), seconds_after_noon(0));
            assert_eq!(fresh_seconds(freshness), 0, "{first}");
        }
    }

    #[test]
    fn a_copy_from_the_future_is_stale() {
        let freshness = Freshness::of(
            &served("cache-control: max-age=300"),
            None,
            seconds_after_noon(1),
        );
        assert!(!freshness.is_fresh(seconds_after_noon(0)));
    }
}
