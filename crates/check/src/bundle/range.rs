//! Version ranges such as `>=1.0.0 <1.2.0 || 2.x`.
//!
//! OLM parses them with `blang/semver`, which accepts some texts without doing what they seem to
//! say. This parser has the same quirks, and records the first one that it meets as the range's
//! `surprise`.

use std::fmt;
use std::mem;
use std::ops::Range as Span;

use crdvet_base::semver::Version;
use crdvet_base::wording::code;

/// A range of versions: alternatives that are joined by `||`.
#[derive(Clone, Debug, PartialEq)]
pub struct Range {
    alternatives: Vec<Alternative>,
    /// The first part of the text that is accepted, but does not mean what it seems to.
    pub surprise: Option<Remark>,
}

/// Why a part of a range's text does not parse, or is surprising.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// The bytes of the text that the remark is about.
    pub span: Span<usize>,
    pub why: String,
    pub help: &'static str,
}

/// A [`Remark`] that has no span yet.
struct Problem {
    why: String,
    help: &'static str,
}

/// Comparisons that are joined by spaces, and must all hold.
#[derive(Clone, Debug, Default, PartialEq)]
struct Alternative {
    comparisons: Vec<Comparison>,
}

#[derive(Clone, Debug, PartialEq)]
struct Comparison {
    operator: Operator,
    version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    Below,
    AtMost,
    Above,
    AtLeast,
}

const HOW_TO_WRITE: &str = "write comparisons with spaces between them, as in `>=1.0.0 <1.2.0`";

impl Range {
    pub fn parse(text: &str) -> Result<Self, Remark> {
        let mut alternatives = Vec::new();
        let mut current = Alternative::default();
        let mut surprise = None;
        for span in word_spans(text) {
            let word = text[span.clone()].replace(' ', "");
            if word == "||" {
                if current.comparisons.is_empty() {
                    return Err(
                        Problem::new("`||` has no comparison before it", HOW_TO_WRITE).at(span),
                    );
                }
                alternatives.push(mem::take(&mut current));
                continue;
            }
            let result = if span.len() == 1 {
                // `blang/semver` drops a word of one byte, such as the dash of `1.0.0 - 1.1.0`.
                Ok(Some(Problem::new(
                    format!("{} is skipped", code(word)),
                    HOW_TO_WRITE,
                )))
            } else {
                current.add_word(&word)
            };
            match result {
                Err(problem) => return Err(problem.at(span)),
                Ok(Some(problem)) if surprise.is_none() => surprise = Some(problem.at(span)),
                Ok(_) => {}
            }
        }

        if current.comparisons.is_empty() {
            let why = if alternatives.is_empty() {
                "it has no comparison"
            } else {
                "it ends in `||`"
            };
            return Err(Problem::new(why, HOW_TO_WRITE).at(0..text.len()));
        }
        alternatives.push(current);

        if surprise.is_none() && alternatives.iter().any(Alternative::is_contradictory) {
            let problem = Problem::new(
                "no version meets all the comparisons that are joined by spaces",
                "put `||` between alternatives, and the lower bound after `>=`",
            );
            surprise = Some(problem.at(0..text.len()));
        }
        Ok(Self {
            alternatives,
            surprise,
        })
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.alternatives
            .iter()
            .any(|alternative| alternative.contains(version))
    }

    /// Returns the lower and the upper bound of each alternative, which contains no version outside
    /// them. It need not contain the bounds themselves, or every version between them.
    pub fn bounds(&self) -> impl Iterator<Item = (Option<&Version>, Option<&Version>)> {
        self.alternatives
            .iter()
            .map(|alternative| (alternative.lower_bound(), alternative.upper_bound()))
    }
}

/// Splits the text at spaces, except those after `<`, `>` or `=`, so that `>= 1.0.0` is one word.
fn word_spans(text: &str) -> Vec<Span<usize>> {
    let mut spans = Vec::new();
    let mut word_start = 0;
    let mut follows_operator = false;
    for (offset, byte) in text.bytes().enumerate() {
        if byte != b' ' {
            follows_operator = matches!(byte, b'<' | b'>' | b'=');
        } else if !follows_operator {
            spans.push(word_start..offset);
            word_start = offset + 1;
        }
    }
    spans.push(word_start..text.len());
    spans.retain(|span| !span.is_empty());
    spans
}

impl Problem {
    fn new(why: impl Into<String>, help: &'static str) -> Self {
        Self {
            why: why.into(),
            help,
        }
    }

    fn at(self, span: Span<usize>) -> Remark {
        Remark {
            span,
            why: self.why,
            help: self.help,
        }
    }
}

impl Alternative {
    /// Adds the comparisons that a word such as `>=1.0.0` stands for. Returns the surprise, if they
    /// are not what the word seems to mean.
    fn add_word(&mut self, word: &str) -> Result<Option<Problem>, Problem> {
        let Some(first_digit) = word.find(|character: char| character.is_ascii_digit()) else {
            return Err(Problem::new(
                format!("{} has no version", code(word)),
                HOW_TO_WRITE,
            ));
        };
        let (sign, version) = word.split_at(first_digit);
        let sign = sign.trim();
        // Any `x` makes the word a wildcard, even one in the name of a pre-release.
        if word.contains('x') {
            return self.add_wildcard(sign, version);
        }
        let Some(operator) = Operator::from_sign(sign) else {
            return Err(unknown_operator(sign));
        };
        self.add(operator, parse_version(version)?);
        Ok(None)
    }

    /// Does what [`Self::add_word`] does, for a `pattern` such as `1.2.x`.
    fn add_wildcard(&mut self, sign: &str, pattern: &str) -> Result<Option<Problem>, Problem> {
        let start = wildcard_start(pattern)?;
        let Some(operator) = Operator::from_sign(sign) else {
            self.add(Operator::Equal, start);
            let why = format!("{} is skipped", code(sign));
            return Ok(Some(Problem::new(why, unknown_operator(sign).help)));
        };
        match operator {
            Operator::AtLeast | Operator::Below => {
                // These two need only the start, which is right for any pattern.
                self.add(operator, start);
                return Ok(None);
            }
            Operator::Above => self.add(Operator::AtLeast, wildcard_end(pattern, &start)?),
            Operator::AtMost => self.add(Operator::Below, wildcard_end(pattern, &start)?),
            Operator::Equal => {
                let end = wildcard_end(pattern, &start)?;
                self.add(Operator::AtLeast, start);
                self.add(Operator::Below, end);
            }
            Operator::NotEqual => {
                let end = wildcard_end(pattern, &start)?;
                self.add(Operator::Below, start);
                self.add(Operator::AtLeast, end);
            }
        }
        if pattern.ends_with(".x.x") {
            let why = format!("the first `x` of {} is read as 0", code(pattern));
            return Ok(Some(Problem::new(why, "write one `x`, as in `1.x`")));
        }
        Ok(None)
    }

    fn add(&mut self, operator: Operator, version: Version) {
        self.comparisons.push(Comparison { operator, version });
    }

    fn contains(&self, version: &Version) -> bool {
        self.comparisons
            .iter()
            .all(|comparison| comparison.holds_for(version))
    }

    fn lower_bound(&self) -> Option<&Version> {
        self.versions_compared_by([Operator::Above, Operator::AtLeast, Operator::Equal])
            .max()
    }

    fn upper_bound(&self) -> Option<&Version> {
        self.versions_compared_by([Operator::Below, Operator::AtMost, Operator::Equal])
            .min()
    }

    fn versions_compared_by(&self, operators: [Operator; 3]) -> impl Iterator<Item = &Version> {
        self.comparisons
            .iter()
            .filter(move |comparison| operators.contains(&comparison.operator))
            .map(|comparison| &comparison.version)
    }

    /// Whether the bounds leave room for no version.
    fn is_contradictory(&self) -> bool {
        let (Some(lower), Some(upper)) = (self.lower_bound(), self.upper_bound()) else {
            return false;
        };
        lower > upper || (lower == upper && !self.contains(lower))
    }
}

/// Returns the first version that a wildcard covers: 1.2.0 for `1.2.x`.
fn wildcard_start(pattern: &str) -> Result<Version, Problem> {
    let mut text = pattern.replacen(".x.x", ".x", 1).replacen(".x", ".0", 1);
    if text.matches('.').count() == 1 {
        text += ".0";
    }
    parse_version(&text)
}

/// Returns the first version after those that a wildcard covers: 1.3.0 for `1.2.x`.
fn wildcard_end(pattern: &str, start: &Version) -> Result<Version, Problem> {
    let dots = pattern.matches('.').count();
    let mut end = start.clone();
    if pattern.ends_with(".x") && dots == 1 {
        end.major = end.major.saturating_add(1);
    } else if pattern.ends_with(".x") && dots == 2 {
        end.minor = end.minor.saturating_add(1);
    } else {
        return Err(Problem::new(
            format!("the `x` in {} is read as a wildcard", code(pattern)),
            "compare with `>=` or `<`, which accept such a version",
        ));
    }
    Ok(end)
}

fn parse_version(text: &str) -> Result<Version, Problem> {
    match Version::parse(text) {
        Ok(version) => Ok(version),
        Err(_) if text.contains([',', '<', '>', '|']) => Err(Problem::new(
            format!("{} runs into what follows it", code(text)),
            HOW_TO_WRITE,
        )),
        Err(why) => Err(Problem::new(
            format!("{} is no version: {why}", code(text)),
            "write a whole version, as in `>=1.2.0`",
        )),
    }
}

/// Explains what is wrong with `sign`, which is all that comes before a word's first digit.
fn unknown_operator(sign: &str) -> Problem {
    if let Some(before_v) = sign.strip_suffix(['v', 'V'])
        && Operator::from_sign(before_v).is_some()
    {
        return Problem::new(
            "a version in it starts with `v`",
            "leave out the `v`, as in `>=1.0.0 <1.2.0`",
        );
    }
    Problem::new(
        format!("{} is no operator", code(sign)),
        "use `<`, `<=`, `>`, `>=`, `=` or `!=`",
    )
}

impl Comparison {
    fn holds_for(&self, version: &Version) -> bool {
        let order = version.cmp(&self.version);
        match self.operator {
            Operator::Equal => order.is_eq(),
            Operator::NotEqual => order.is_ne(),
            Operator::Below => order.is_lt(),
            Operator::AtMost => order.is_le(),
            Operator::Above => order.is_gt(),
            Operator::AtLeast => order.is_ge(),
        }
    }
}

impl Operator {
    fn from_sign(sign: &str) -> Option<Self> {
        match sign {
            "" | "=" | "==" => Some(Self::Equal),
            "!" | "!=" => Some(Self::NotEqual),
            "<" => Some(Self::Below),
            "<=" => Some(Self::AtMost),
            ">" => Some(Self::Above),
            ">=" => Some(Self::AtLeast),
            _ => None,
        }
    }

    fn sign(self) -> &'static str {
        match self {
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Below => "<",
            Self::AtMost => "<=",
            Self::Above => ">",
            Self::AtLeast => ">=",
        }
    }
}

/// Shows what the range means, with its wildcards written out.
impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let alternatives: Vec<_> = self
            .alternatives
            .iter()
            .map(Alternative::to_string)
            .collect();
        out.write_str(&alternatives.join(" || "))
    }
}

impl fmt::Display for Alternative {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let comparisons: Vec<_> = self
            .comparisons
            .iter()
            .map(|comparison| format!("{}{}", comparison.operator.sign(), comparison.version))
            .collect();
        out.write_str(&comparisons.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn reads_what_olm_reads() {
        for (text, meaning, surprises) in [
            (">= 1.0.0  < 1.1.0", ">=1.0.0 <1.1.0", false),
            ("1.2.x || >2.x", ">=1.2.0 <1.3.0 || >=3.0.0", false),
            ("<=1.2.x !1.0.1", "<1.3.0 !=1.0.1", false),
            (">=1.0.0-fix", ">=1.0.0-fix", false),
            (">=1.0.0 <=1.0.0", ">=1.0.0 <=1.0.0", false),
            ("1.0.0 - 1.1.0", "=1.0.0 =1.1.0", true),
            ("~1.2.x", "=1.2.0", true),
            ("1.x.x", ">=1.0.0 <1.1.0", true),
            ("!=1.x", "<1.0.0 >=2.0.0", true),
            (">=1.0.0 <1.0.0", ">=1.0.0 <1.0.0", true),
        ] {
            let range = Range::parse(text).unwrap();
            assert_eq!(
                (range.to_string(), range.surprise.is_some()),
                (meaning.to_owned(), surprises)
            );
        }
    }

    #[test]
    fn points_at_the_part_that_does_not_parse() {
        for (text, part) in [
            (">=1.0.0 <v1.1.0", "<v1.1.0"),
            (">=1.0.0, <2.0.0", ">=1.0.0,"),
            ("^1.0.0", "^1.0.0"),
            (">1.0", ">1.0"),
            ("<=1.0.0-fix", "<=1.0.0-fix"),
            ("|| 1.0.0", "||"),
            ("1.0.0 ||", "1.0.0 ||"),
            ("*", "*"),
        ] {
            assert_eq!(&text[Range::parse(text).unwrap_err().span], part);
        }
    }

    #[test]
    fn holds_pre_releases_below_their_release() {
        let range = Range::parse(">=1.0.0 <1.1.0 || 0.9.0").unwrap();
        let holds = |text| range.contains(&Version::parse(text).unwrap());
        assert_eq!(
            ["0.9.0", "1.0.0-a", "1.1.0-a", "1.1.0"].map(holds),
            [true, false, true, false]
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_range_means_what_it_prints(text in r"(([<>]=?|!|~|é|\|\| )? ?[01]\.[01x](\.[01x])? ?){1,3}") {
            match Range::parse(&text) {
                Ok(range) => prop_assert_eq!(Range::parse(&range.to_string()).unwrap().to_string(), range.to_string()),
                Err(remark) => prop_assert!(text.get(remark.span).is_some()),
            }
        }
    }
}
