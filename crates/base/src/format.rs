//! The string formats that the server checks, such as `format: date-time`. It ignores every other.
//!
//! The checks mirror the `strfmt` package of kube-openapi, including where that is looser or
//! stricter than the format's standard.

use std::net::IpAddr;

use crate::gostd::time::{fixed_digits, is_two_digits_up_to, split_digits};
use crate::gostd::{mail, net, regexp, time, url};
use crate::kube::{Feature, KubeVersion};
use crate::names;

pub struct Format {
    pub name: &'static str,
    /// A valid value, for help texts and sample objects.
    pub example: &'static str,
    check: fn(&str) -> bool,
}

const fn format(name: &'static str, example: &'static str, check: fn(&str) -> bool) -> Format {
    Format {
        name,
        example,
        check,
    }
}

pub const FORMATS: &[Format] = &[
    format("bsonobjectid", "507f1f77bcf86cd799439011", is_object_id),
    format("byte", "aGk=", is_base64),
    format("cidr", "192.0.2.0/24", net::is_cidr_sloppy),
    format("creditcard", "4111111111111111", is_credit_card),
    format("date", "2006-01-02", time::is_date),
    format("date-time", "2006-01-02T15:04:05Z", is_date_time),
    format("duration", "1h30m", is_duration),
    format("email", "team@example.com", mail::is_address),
    format("hexcolor", "#ff8800", is_hex_color),
    format("hostname", "example.com", is_hostname),
    format("ipv4", "192.0.2.1", is_ipv4),
    format("ipv6", "2001:db8::1", is_ipv6),
    format("isbn", "0321751043", is_isbn),
    format("isbn10", "0321751043", is_isbn10),
    format("isbn13", "978-0321751041", is_isbn13),
    format("k8s-long-name", "my.name", is_long_name),
    format("k8s-short-name", "my-name", is_short_name),
    format("mac", "00:00:5e:00:53:01", net::is_mac),
    format("password", "text", |_| true),
    format("rgbcolor", "rgb(255,136,0)", is_rgb_color),
    format("ssn", "000-00-0000", is_ssn),
    format("uri", "https://example.com/a", is_uri),
    format("uuid", "123e4567-e89b-12d3-a456-426614174000", is_uuid),
    format("uuid3", "123e4567-e89b-32d3-a456-426614174000", is_uuid3),
    format("uuid4", "123e4567-e89b-42d3-a456-426614174000", is_uuid4),
    format("uuid5", "123e4567-e89b-52d3-a456-426614174000", is_uuid5),
];

/// Finds the format of that name, in any release. The server ignores dashes when it compares names.
pub fn named(name: &str) -> Option<&'static Format> {
    FORMATS
        .iter()
        .find(|format| without_dashes(format.name).eq(without_dashes(name)))
}

fn without_dashes(name: &str) -> impl Iterator<Item = u8> {
    name.bytes().filter(|&byte| byte != b'-')
}

impl Format {
    pub fn accepts(&self, text: &str) -> bool {
        (self.check)(text)
    }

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

fn is_object_id(text: &str) -> bool {
    text.len() == 24 && is_hex(text)
}

fn is_duration(text: &str) -> bool {
    parse_duration(text).is_some()
}

fn is_ipv4(text: &str) -> bool {
    text.contains('.') && net::parse_ip_sloppy(text).is_some()
}

fn is_ipv6(text: &str) -> bool {
    text.contains(':') && text.parse::<IpAddr>().is_ok()
}

fn is_long_name(text: &str) -> bool {
    names::dns_subdomain(text).is_ok()
}

fn is_short_name(text: &str) -> bool {
    names::dns_label(text).is_ok()
}

fn is_uri(text: &str) -> bool {
    url::parse_request_uri(text).is_ok()
}

fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    let padding = text.len() - data.len();
    if text.is_empty() || !text.len().is_multiple_of(4) || padding > 2 {
        return false;
    }
    data.bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
}

/// This is looser than RFC 3339: letter case is free, and whatever follows a second `t` is ignored.
fn is_date_time(text: &str) -> bool {
    let lower_case = text.to_ascii_lowercase();
    let mut parts = lower_case.split('t');
    let (Some(date), Some(time_and_zone)) = (parts.next(), parts.next()) else {
        return false;
    };
    let Some(time) = strip_time_zone(time_and_zone) else {
        return false;
    };
    let Some((clock, fraction)) = time.split_at_checked("15:04:05".len()) else {
        return false;
    };
    time::is_date(date) && is_clock(clock) && is_fraction_or_empty(fraction)
}

/// Removes a final `z` or an offset such as `+02:00`. Returns None if there is neither.
fn strip_time_zone(text: &str) -> Option<&str> {
    if let Some(time) = text.strip_suffix('z') {
        return Some(time);
    }
    let (time, offset) = text.rsplit_once(['+', '-'])?;
    let (hours, minutes) = offset.split_once(':')?;
    fixed_digits(hours, 2)?;
    fixed_digits(minutes, 2)?;
    Some(time)
}

fn is_clock(text: &str) -> bool {
    let [hour, minute, second] = text.split(':').collect::<Vec<_>>()[..] else {
        return false;
    };
    is_two_digits_up_to(hour, 23)
        && is_two_digits_up_to(minute, 59)
        && is_two_digits_up_to(second, 59)
}

/// The server's pattern has an unescaped dot before the digits, so any character but a line break
/// may stand there.
fn is_fraction_or_empty(text: &str) -> bool {
    let mut characters = text.chars();
    let Some(separator) = characters.next() else {
        return true;
    };
    let (digits, rest) = split_digits(characters.as_str());
    separator != '\n' && !digits.is_empty() && rest.is_empty()
}

/// Reads a `duration` as nanoseconds. It is in Go's own form, or any text with counts and units in
/// it, such as `3 days`.
pub fn parse_duration(text: &str) -> Option<i64> {
    if let Some(nanoseconds) = time::parse_duration(text) {
        return Some(nanoseconds);
    }
    let mut total = None;
    let mut rest = text;
    while let Some(start) = rest.find(|next: char| next.is_ascii_digit()) {
        let (digits, after_digits) = split_digits(&rest[start..]);
        let unit_and_rest = after_digits.trim_ascii_start();
        rest = unit_and_rest
            .trim_start_matches(|next: char| next.is_ascii_alphabetic() || next == 'µ');
        let unit = &unit_and_rest[..unit_and_rest.len() - rest.len()];
        if unit.is_empty() {
            continue;
        }
        let count: i64 = digits.parse().ok()?;
        if let Some(nanoseconds) = nanoseconds_in_unit(&unit.to_ascii_lowercase()) {
            // Go's integers wrap around, and the server does not check for that.
            total = Some(
                count
                    .wrapping_mul(nanoseconds)
                    .wrapping_add(total.unwrap_or(0)),
            );
        }
    }
    total
}

/// A unit is an abbreviation, or any word that starts with the unit's stem.
fn nanoseconds_in_unit(unit: &str) -> Option<i64> {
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
    for (abbreviations, stem, nanoseconds) in UNITS {
        if abbreviations.contains(&unit) || unit.starts_with(stem) {
            return Some(nanoseconds);
        }
    }
    None
}

fn is_hex_color(text: &str) -> bool {
    let digits = text.strip_prefix('#').unwrap_or(text);
    matches!(digits.len(), 3 | 6) && is_hex(digits)
}

fn is_rgb_color(text: &str) -> bool {
    let Some(arguments) = text.strip_prefix("rgb(") else {
        return false;
    };
    let Some(channels) = arguments.strip_suffix(')') else {
        return false;
    };
    channels.split(',').count() == 3 && channels.split(',').all(is_color_channel)
}

/// A channel is a number up to 255, with no sign and no leading zero.
fn is_color_channel(text: &str) -> bool {
    let text = text.trim_ascii();
    text.parse::<u8>()
        .is_ok_and(|level| level.to_string() == text)
}

fn is_hostname(text: &str) -> bool {
    if text.is_empty() || text.len() > 255 || text.split('.').any(|label| label.len() > 63) {
        return false;
    }
    if let Some((labels, top_level)) = text.rsplit_once('.') {
        return labels.split('.').all(is_host_label)
            && top_level.chars().count() >= 2
            && top_level.chars().all(char::is_alphabetic);
    }
    // The server's pattern lets a name with no dot have a dash only in second place.
    for (position, character) in text.chars().enumerate() {
        let is_allowed_dash = position == 1 && character == '-';
        if !is_allowed_dash && !is_host_character(character) {
            return false;
        }
    }
    true
}

fn is_host_label(label: &str) -> bool {
    label.starts_with(is_host_character)
        && label.ends_with(is_host_character)
        && label
            .chars()
            .all(|character| character == '-' || is_host_character(character))
}

/// The server's pattern allows digits, and whatever Unicode calls a letter or a symbol.
fn is_host_character(character: char) -> bool {
    if character.is_ascii() {
        return character.is_ascii_alphanumeric() || "$+<=>^`|~".contains(character);
    }
    regexp::compile(r"[\pL\pS]").is_ok_and(|class| class.is_match(&character.to_string()))
}

fn is_isbn(text: &str) -> bool {
    is_isbn10(text) || is_isbn13(text)
}

fn isbn_characters(text: &str) -> Vec<char> {
    text.chars()
        .filter(|&character| character != '-' && !character.is_ascii_whitespace())
        .collect()
}

fn is_isbn10(text: &str) -> bool {
    let characters = isbn_characters(text);
    if characters.len() != 10 {
        return false;
    }
    let mut checksum = 0;
    for (character, weight) in characters.into_iter().zip(1..) {
        match character.to_digit(10) {
            Some(digit) => checksum += digit * weight,
            // An `X` in the last place stands for ten.
            None if character == 'X' && weight == 10 => checksum += 10 * weight,
            None => return false,
        }
    }
    checksum % 11 == 0
}

fn is_isbn13(text: &str) -> bool {
    let characters = isbn_characters(text);
    if characters.len() != 13 {
        return false;
    }
    let mut checksum = 0;
    for (position, character) in characters.into_iter().enumerate() {
        let Some(digit) = character.to_digit(10) else {
            return false;
        };
        let weight = if position % 2 == 0 { 1 } else { 3 };
        checksum += digit * weight;
    }
    checksum % 10 == 0
}

/// The server ignores every character that is not a digit.
fn is_credit_card(text: &str) -> bool {
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let issuer_prefixes: &[&str] = match number.len() {
        13 => &["4"],
        14 => &["300", "301", "302", "303", "304", "305", "36", "38"],
        15 => &["34", "37", "2131", "1800"],
        16 => &["4", "51", "52", "53", "54", "55", "6011", "65", "35"],
        _ => return false,
    };
    issuer_prefixes
        .iter()
        .any(|prefix| number.starts_with(prefix))
        && passes_luhn_check(&number)
}

fn passes_luhn_check(digits: &str) -> bool {
    let mut checksum = 0;
    for (position, byte) in digits.bytes().rev().enumerate() {
        let mut value = u32::from(byte - b'0');
        if position % 2 == 1 {
            value *= 2;
        }
        checksum += value / 10 + value % 10;
    }
    checksum % 10 == 0
}

fn is_ssn(text: &str) -> bool {
    if text.len() != "000-00-0000".len() {
        return false;
    }
    text.bytes()
        .enumerate()
        .all(|(position, byte)| match position {
            3 | 6 => byte == b'-' || byte == b' ',
            _ => byte.is_ascii_digit(),
        })
}

fn is_uuid(text: &str) -> bool {
    uuid_groups(text).is_some()
}

/// Unlike the later versions, version 3 may be of any variant.
fn is_uuid3(text: &str) -> bool {
    uuid_groups(text).is_some_and(|[_, _, version, _, _]| version.starts_with('3'))
}

fn is_uuid4(text: &str) -> bool {
    is_standard_uuid(text, '4')
}

fn is_uuid5(text: &str) -> bool {
    is_standard_uuid(text, '5')
}

fn is_standard_uuid(text: &str, version: char) -> bool {
    let Some([_, _, version_group, variant_group, _]) = uuid_groups(text) else {
        return false;
    };
    version_group.starts_with(version) && variant_group.starts_with(['8', '9', 'a', 'b', 'A', 'B'])
}

/// Splits a UUID into its five groups of hexadecimal digits. The dashes between them are optional.
fn uuid_groups(text: &str) -> Option<[&str; 5]> {
    let mut groups = Vec::new();
    let mut rest = text;
    for width in [8, 4, 4, 4, 12] {
        if !groups.is_empty() {
            rest = rest.strip_prefix('-').unwrap_or(rest);
        }
        let (group, after) = rest.split_at_checked(width)?;
        if !is_hex(group) {
            return None;
        }
        groups.push(group);
        rest = after;
    }
    if !rest.is_empty() {
        return None;
    }
    groups.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_accepts_its_example_and_rejects_other_text() {
        for format in FORMATS {
            assert!(format.accepts(format.example), "{}", format.name);
            assert_eq!(
                format.accepts("not this!"),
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
                named(name).unwrap().accepts(text),
                expected,
                "{name} on {text}"
            );
        }
    }
}
