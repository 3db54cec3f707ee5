//! Semantic versions as `blang/semver` reads them, which is how OLM and the API server do.

use std::cmp::Ordering;
use std::fmt;

/// Build metadata is kept for display, and plays no part in comparisons.
#[derive(Clone, Debug)]
pub struct Version {
    pub major: u64,
    pub minor: u64,
    pub patch: u64,
    pre_release: Vec<Identifier>,
    build: Option<String>,
}

/// A number sorts before any word.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    /// Reads exactly `1.2.3`, with any `-pre.release` and `+build`. The error says why not.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (text, build) = text
            .split_once('+')
            .map_or((text, None), |(text, build)| (text, Some(build)));
        let (core, pre_release) = text
            .split_once('-')
            .map_or((text, None), |(core, rest)| (core, Some(rest)));
        let [major, minor, patch] = core.split('.').collect::<Vec<_>>()[..] else {
            return Err("it needs three numbers, as in 1.2.3");
        };
        let (major, minor, patch) = (number(major)?, number(minor)?, number(patch)?);
        if ![pre_release, build]
            .into_iter()
            .flatten()
            .flat_map(|text| text.split('.'))
            .all(is_word)
        {
            return Err("each part after `-` or `+` must be letters, digits and hyphens");
        }
        let pre_release = pre_release
            .into_iter()
            .flat_map(|text| text.split('.'))
            .map(|part| {
                if is_number(part) {
                    number(part).map(Identifier::Number)
                } else {
                    Ok(Identifier::Word(part.into()))
                }
            });
        let pre_release = pre_release.collect::<Result<_, _>>()?;
        Ok(Self {
            major,
            minor,
            patch,
            pre_release,
            build: build.map(String::from),
        })
    }

    /// Also accepts a leading `v`, leading zeros, and a missing minor or patch number.
    pub fn parse_tolerant(text: &str) -> Result<Self, &'static str> {
        let mut parts: Vec<&str> = text
            .strip_prefix('v')
            .unwrap_or(text)
            .splitn(3, '.')
            .collect();
        for part in &mut parts {
            while part.starts_with('0') && part.as_bytes().get(1).is_some_and(u8::is_ascii_digit) {
                *part = &part[1..];
            }
        }
        if parts.len() < 3 && text.contains(['-', '+']) {
            return Err("it needs three numbers before `-` or `+`");
        }
        let [major, minor, patch] = [0, 1, 2].map(|index| parts.get(index).copied().unwrap_or("0"));
        let lacks_patch = patch.len() > 1 && patch.starts_with(['-', '+']);
        Self::parse(&format!(
            "{major}.{minor}.{}{patch}",
            if lacks_patch { "0" } else { "" }
        ))
    }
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

fn number(text: &str) -> Result<u64, &'static str> {
    match text {
        _ if !is_number(text) => Err("its major, minor and patch parts must be digits alone"),
        _ if text.len() > 1 && text.starts_with('0') => Err("a number in it has a leading zero"),
        _ => text.parse().map_err(|_| "a number in it is too large"),
    }
}

impl Ord for Version {
    fn cmp(&self, other: &Self) -> Ordering {
        let rank = |it: &Self| (it.major, it.minor, it.patch, it.pre_release.is_empty());
        rank(self)
            .cmp(&rank(other))
            .then_with(|| self.pre_release.cmp(&other.pre_release))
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
        self.build
            .as_ref()
            .map_or(Ok(()), |build| write!(out, "+{build}"))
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
