//! Semantic versions as `blang/semver` reads them, which is how OLM and the API server do.

use std::cmp::Ordering;
use std::fmt;

/// A semantic version. Build metadata is kept for display, and plays no part in comparisons.
#[derive(Clone, Debug)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    pre_release: Vec<Identifier>,
    build: Option<String>,
}

/// One part of a pre-release, between dots. A number sorts before any word.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    /// Whether the version has a part after `-`, as `1.0.0-rc.1` has.
    pub fn is_pre_release(&self) -> bool {
        !self.pre_release.is_empty()
    }

    /// Reads exactly `1.2.3`, with an optional `-pre.release` and `+build`. The error says what is
    /// wrong with any other text.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (before_build, build) = split_suffix(text, '+');
        let (numbers, pre_release) = split_suffix(before_build, '-');
        let [major, minor, patch] = numbers.split('.').collect::<Vec<_>>()[..] else {
            return Err("it needs three numbers, as in 1.2.3");
        };
        let mut version = Self {
            major: parse_number(major)?,
            minor: parse_number(minor)?,
            patch: parse_number(patch)?,
            pre_release: Vec::new(),
            build: build.map(String::from),
        };
        for suffix in [pre_release, build].into_iter().flatten() {
            if !suffix.split('.').all(is_word) {
                return Err("each part after `-` or `+` must be letters, digits and hyphens");
            }
        }
        if let Some(pre_release) = pre_release {
            for part in pre_release.split('.') {
                version.pre_release.push(Identifier::parse(part)?);
            }
        }
        Ok(version)
    }

    /// Mirrors `ParseTolerant`, which also accepts a leading `v`, leading zeros, and a missing
    /// minor or patch number.
    pub fn parse_tolerant(text: &str) -> Result<Self, &'static str> {
        let without_prefix = text.strip_prefix('v').unwrap_or(text);
        let parts: Vec<&str> = without_prefix
            .splitn(3, '.')
            .map(trim_leading_zeros)
            .collect();
        if parts.len() < 3 && text.contains(['-', '+']) {
            return Err("it needs three numbers before `-` or `+`");
        }
        let [major, minor, patch] = [0, 1, 2].map(|index| parts.get(index).copied().unwrap_or("0"));
        let lacks_patch_number = patch.len() > 1 && patch.starts_with(['-', '+']);
        if lacks_patch_number {
            return Self::parse(&format!("{major}.{minor}.0{patch}"));
        }
        Self::parse(&format!("{major}.{minor}.{patch}"))
    }

    /// A release sorts after its pre-releases, which are compared part by part.
    fn sort_key(&self) -> impl Ord {
        let is_release = self.pre_release.is_empty();
        (
            self.major,
            self.minor,
            self.patch,
            is_release,
            &self.pre_release,
        )
    }
}

impl Identifier {
    fn parse(text: &str) -> Result<Self, &'static str> {
        if is_number(text) {
            return Ok(Self::Number(parse_number(text)?));
        }
        Ok(Self::Word(text.into()))
    }
}

/// Splits the text at the first separator, if it has one.
fn split_suffix(text: &str, separator: char) -> (&str, Option<&str>) {
    match text.split_once(separator) {
        Some((before, suffix)) => (before, Some(suffix)),
        None => (text, None),
    }
}

/// Removes each leading zero that another digit follows.
fn trim_leading_zeros(mut text: &str) -> &str {
    while let Some(rest) = text.strip_prefix('0')
        && rest.starts_with(|next: char| next.is_ascii_digit())
    {
        text = rest;
    }
    text
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn parse_number(text: &str) -> Result<u64, &'static str> {
    if !is_number(text) {
        return Err("its major, minor and patch parts must be digits alone");
    }
    if text.len() > 1 && text.starts_with('0') {
        return Err("a number in it has a leading zero");
    }
    text.parse().map_err(|_| "a number in it is too large")
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        self.sort_key().cmp(&other.sort_key())
    }
}

impl PartialOrd for Version {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Version {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Version {}

impl fmt::Display for Version {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{}.{}", self.major, self.minor, self.patch)?;
        for (index, identifier) in self.pre_release.iter().enumerate() {
            out.write_str(if index == 0 { "-" } else { "." })?;
            match identifier {
                Identifier::Number(number) => write!(out, "{number}")?,
                Identifier::Word(word) => out.write_str(word)?,
            }
        }
        if let Some(build) = &self.build {
            write!(out, "+{build}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Version;

    #[test]
    fn orders_pre_releases_before_their_release() {
        let texts = [
            "1.0.0-2",
            "1.0.0-10",
            "1.0.0-alpha",
            "1.0.0-alpha.1",
            "1.0.0+b-1",
            "1.2.0",
            "1.10.0",
        ];
        let versions = texts.map(|text| Version::parse(text).unwrap());
        assert!(versions.is_sorted_by(|older, newer| older < newer));
        assert_eq!(versions.map(|version| version.to_string()), texts);
    }

    #[test]
    fn only_the_tolerant_reader_fixes_a_version() {
        for (text, fixed) in [
            ("v1.2", "1.2.0"),
            ("01.002.00-a", "1.2.0-a"),
            ("3", "3.0.0"),
        ] {
            assert!(Version::parse(text).is_err());
            assert_eq!(Version::parse_tolerant(text).unwrap().to_string(), fixed);
        }
        for text in ["", "1.2-a", "1.2.3-01", "1.2.3-", "1.2.3+a_b", "1.2.3.4"] {
            assert!(Version::parse_tolerant(text).is_err(), "{text}");
        }
    }
}
