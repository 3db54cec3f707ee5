//! The string formats that the server checks. It ignores every other.

use std::net::IpAddr;

use crate::gostd::time::{fixed_digits, split_digits};
use crate::gostd::{mail, net, time, url};
use crate::kube::{Feature, KubeVersion};
use crate::names;

pub struct Format {
    pub name: &'static str,
    pub example: &'static str,
    pub holds: fn(&str) -> bool,
}

const fn format(name: &'static str, example: &'static str, holds: fn(&str) -> bool) -> Format {
    Format {
        name,
        example,
        holds,
    }
}

pub const FORMATS: &[Format] = &[
    format("bsonobjectid", "507f1f77bcf86cd799439011", |text| {
        text.len() == 24 && is_hex(text)
    }),
    format("byte", "aGk=", is_base64),
    format("cidr", "192.0.2.0/24", net::is_cidr_sloppy),
    format("creditcard", "4111111111111111", is_credit_card),
    format("date", "2006-01-02", time::is_date),
    format("date-time", "2006-01-02T15:04:05Z", is_date_time),
    format("duration", "1h30m", |text| parse_duration(text).is_some()),
    format("email", "team@example.com", mail::is_address),
    format("hexcolor", "#ff8800", is_hex_color),
    format("hostname", "example.com", is_hostname),
    format("ipv4", "192.0.2.1", |text| {
        text.contains('.') && net::parse_ip_sloppy(text).is_some()
    }),
    format("ipv6", "2001:db8::1", |text| {
        text.contains(':') && text.parse::<IpAddr>().is_ok()
    }),
    format("isbn", "0321751043", |text| {
        is_isbn10(text) || is_isbn13(text)
    }),
    format("isbn10", "0321751043", is_isbn10),
    format("isbn13", "978-0321751041", is_isbn13),
    format("k8s-long-name", "my.name", |text| {
        names::dns_subdomain(text).is_ok()
    }),
    format("k8s-short-name", "my-name", |text| {
        names::dns_label(text).is_ok()
    }),
    format("mac", "00:00:5e:00:53:01", net::is_mac),
    format("password", "text", |_| true),
    format("rgbcolor", "rgb(255,136,0)", is_rgb_color),
    format("ssn", "000-00-0000", is_ssn),
    format("uri", "https://example.com/a", |text| {
        url::parse_request_uri(text).is_ok()
    }),
    format("uuid", "123e4567-e89b-12d3-a456-426614174000", |text| {
        is_uuid(text, None)
    }),
    format("uuid3", "123e4567-e89b-32d3-a456-426614174000", |text| {
        is_uuid(text, Some(b'3'))
    }),
    format("uuid4", "123e4567-e89b-42d3-a456-426614174000", |text| {
        is_uuid(text, Some(b'4'))
    }),
    format("uuid5", "123e4567-e89b-52d3-a456-426614174000", |text| {
        is_uuid(text, Some(b'5'))
    }),
];

/// The format of that name, on any version. The server leaves dashes out when it compares names.
pub fn named(name: &str) -> Option<&'static Format> {
    let undashed = |name| str::bytes(name).filter(|&byte| byte != b'-');
    FORMATS
        .iter()
        .find(|format| undashed(format.name).eq(undashed(name)))
}

impl Format {
    pub fn exists_in(&self, kube: KubeVersion) -> bool {
        !self.name.starts_with("k8s-") || kube.has(Feature::NameFormats)
    }

    /// A new format applies to resources one release late, so that a cluster can roll back.
    pub fn checks_resources_in(&self, kube: KubeVersion) -> bool {
        self.exists_in(KubeVersion::v1(kube.minor().saturating_sub(1)))
    }
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && text.len() - data.len() <= 2
        && data
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
}

/// Looser than RFC 3339: any character may appear before the fraction, and a second `t` ends the text.
fn is_date_time(text: &str) -> bool {
    let up_to = |digits, most| fixed_digits(digits, 2).is_some_and(|number| number <= most);
    let lower = text.to_ascii_lowercase();
    let mut parts = lower.split('t');
    let mut valid = || {
        let (date, time) = (parts.next()?, parts.next()?);
        let time = time.strip_suffix('z').or_else(|| {
            let (time, offset) = time.rsplit_once(['+', '-'])?;
            offset
                .split_once(':')
                .filter(|&(hours, minutes)| up_to(hours, 99) && up_to(minutes, 99))
                .map(|_| time)
        })?;
        let (clock, fraction) = time.split_at_checked(8)?;
        let mut digits = fraction.chars();
        let fraction_holds = digits.next().is_none_or(|mark| {
            mark != '\n'
                && matches!(split_digits(digits.as_str()), (number, "") if !number.is_empty())
        });
        let (hour, rest) = clock.split_once(':')?;
        let (minute, second) = rest.split_once(':')?;
        Some(
            time::is_date(date)
                && up_to(hour, 23)
                && up_to(minute, 59)
                && up_to(second, 59)
                && fraction_holds,
        )
    };
    valid() == Some(true)
}

/// Nanoseconds of a `duration`: Go's own form, or any text with counts and units in it (`3 days`).
pub fn parse_duration(text: &str) -> Option<i64> {
    const SECOND: i64 = 1_000_000_000;
    const UNITS: [(&[&str], &str, i64); 8] = [
        (&["ns"], "nano", 1),
        (&["us", "µs"], "micro", 1_000),
        (&["ms"], "milli", 1_000_000),
        (&["s"], "sec", SECOND),
        (&["m"], "min", 60 * SECOND),
        (&["h", "hr"], "hour", 3_600 * SECOND),
        (&["d"], "day", 86_400 * SECOND),
        (&["w", "wk"], "week", 604_800 * SECOND),
    ];
    if let Some(nanos) = time::parse_duration(text) {
        return Some(nanos);
    }
    let mut total = None;
    let mut rest = text;
    while let Some(start) = rest.find(|next: char| next.is_ascii_digit()) {
        let (count, after) = split_digits(&rest[start..]);
        let after = after.trim_start_matches([' ', '\t', '\n', '\r', '\x0c']);
        let unit;
        (unit, rest) = after.split_at(
            after
                .find(|next: char| !next.is_ascii_alphabetic() && next != 'µ')
                .unwrap_or(after.len()),
        );
        if unit.is_empty() {
            continue;
        }
        let (count, unit) = (count.parse::<i64>().ok()?, unit.to_ascii_lowercase());
        if let Some((_, _, nanos)) = UNITS
            .iter()
            .find(|(short, stem, _)| short.contains(&&*unit) || unit.starts_with(stem))
        {
            total = Some(count.wrapping_mul(*nanos).wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

fn is_hex_color(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    matches!(digits.len(), 3 | 6) && is_hex(digits)
}

fn is_rgb_color(text: &str) -> bool {
    let is_channel = |part: &str| {
        part.trim_ascii()
            .parse::<u8>()
            .is_ok_and(|level| level.to_string() == part.trim_ascii())
    };
    let channels = text
        .strip_prefix("rgb(")
        .and_then(|rest| rest.strip_suffix(')'));
    channels.is_some_and(|channels| {
        channels.split(',').count() == 3 && channels.split(',').all(is_channel)
    })
}

/// Symbols count as letters, and a name with no dot may have a dash only in second place.
fn is_hostname(text: &str) -> bool {
    let is_letter = |next: char| {
        next.is_ascii_alphanumeric()
            || "$+<=>^`|~".contains(next)
            || !next.is_ascii()
                && crate::gostd::regexp::compile(r"[\pL\pS]")
                    .is_ok_and(|class| class.is_match(&next.to_string()))
    };
    let is_label = |label: &str| {
        label.starts_with(is_letter)
            && label.ends_with(is_letter)
            && label.chars().all(|next| next == '-' || is_letter(next))
    };
    text.len() <= 255
        && text.split('.').all(|label| label.len() <= 63)
        && match text.rsplit_once('.') {
            Some((labels, top)) => {
                labels.split('.').all(is_label)
                    && top.chars().count() >= 2
                    && top.chars().all(char::is_alphabetic)
            }
            None => {
                !text.is_empty()
                    && text
                        .chars()
                        .enumerate()
                        .all(|(index, next)| is_letter(next) || (index, next) == (1, '-'))
            }
        }
}

fn isbn_digits(text: &str, length: usize) -> Option<Vec<u32>> {
    let marks = text
        .chars()
        .filter(|&next| next != '-' && !next.is_ascii_whitespace());
    let digits = marks.enumerate().map(|(index, mark)| {
        if (length, index, mark) == (10, 9, 'X') {
            Some(10)
        } else {
            mark.to_digit(10)
        }
    });
    digits
        .collect::<Option<Vec<_>>>()
        .filter(|digits| digits.len() == length)
}

fn is_isbn10(text: &str) -> bool {
    isbn_digits(text, 10).is_some_and(|digits| {
        digits
            .iter()
            .zip(1..)
            .map(|(digit, weight)| digit * weight)
            .sum::<u32>()
            % 11
            == 0
    })
}

fn is_isbn13(text: &str) -> bool {
    isbn_digits(text, 13).is_some_and(|digits| {
        digits
            .iter()
            .zip([1, 3].iter().cycle())
            .map(|(digit, weight)| digit * weight)
            .sum::<u32>()
            % 10
            == 0
    })
}

fn is_credit_card(text: &str) -> bool {
    const ISSUERS: [(&[&str], usize); 4] = [
        (&["4"], 13),
        (&["300", "301", "302", "303", "304", "305", "36", "38"], 14),
        (&["34", "37", "2131", "1800"], 15),
        (&["4", "51", "52", "53", "54", "55", "6011", "65", "35"], 16),
    ];
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let luhn = |(index, digit): (usize, u8)| {
        let weighted = usize::from(digit - b'0') << (index % 2);
        weighted / 10 + weighted % 10
    };
    ISSUERS.iter().any(|(prefixes, length)| {
        number.len() == *length && prefixes.iter().any(|prefix| number.starts_with(prefix))
    }) && number.bytes().rev().enumerate().map(luhn).sum::<usize>() % 10 == 0
}

fn is_ssn(text: &str) -> bool {
    text.len() == 11
        && text.bytes().enumerate().all(|(index, byte)| {
            if index == 3 || index == 6 {
                b"- ".contains(&byte)
            } else {
                byte.is_ascii_digit()
            }
        })
}

/// The dashes are optional. Version 3 leaves the variant open.
fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let mut rest = text;
    for (index, width) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        if index > 0 {
            rest = rest.strip_prefix('-').unwrap_or(rest);
        }
        let Some((group, after)) = rest
            .split_at_checked(width)
            .filter(|(group, _)| is_hex(group))
        else {
            return false;
        };
        let marked = match (index, version) {
            (2, Some(version)) => group.starts_with(char::from(version)),
            (3, Some(b'4' | b'5')) => group.starts_with(['8', '9', 'a', 'b', 'A', 'B']),
            _ => true,
        };
        if !marked {
            return false;
        }
        rest = after;
    }
    rest.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_accepts_its_example_and_rejects_other_text() {
        for format in FORMATS {
            assert!((format.holds)(format.example), "{}", format.name);
            assert_eq!(
                (format.holds)("not this!"),
                format.name == "password",
                "{}",
                format.name
            );
        }
    }

    #[test]
    fn name_formats_reach_defaults_a_release_before_resources() {
        let format = named("k8s-short-name").unwrap();
        let releases = [33, 34, 35].map(KubeVersion::v1);
        assert_eq!(
            releases.map(|kube| format.exists_in(kube)),
            [false, true, true]
        );
        assert_eq!(
            releases.map(|kube| format.checks_resources_in(kube)),
            [false, false, true]
        );
    }

    #[test]
    fn keeps_the_servers_oddities() {
        for (name, text, expected) in [
            ("ipv4", "010.0.0.1", true),
            ("ipv6", "::ffff:1.2.3.4", true),
            ("byte", "", false),
            ("datetime", "2006-01-02t15:04:05,5z", true),
            ("date-time", "2006-01-02T15:04:05", false),
            ("duration", "about 3 days", true),
            ("duration", "3 years", false),
            ("hostname", "my-host", false),
            ("hostname", "my-host.example", true),
            ("uuid", "123E4567E89B12D3A456426614174000", true),
        ] {
            assert_eq!(
                (named(name).unwrap().holds)(text),
                expected,
                "{name} on {text}"
            );
        }
    }
}
