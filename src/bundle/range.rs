//! Version ranges as `blang/semver` reads them, slips included, since that is how OLM does.

use std::fmt;
use std::ops::Range as Span;

use crdvet_base::semver::Version;
use crdvet_base::wording::code;

/// Alternatives joined by `||`, each a list of comparisons that must all hold.
#[derive(Clone, Debug)]
pub struct Range {
    alternatives: Vec<Vec<Comparison>>,
    /// The first part that is accepted, but not as it reads.
    pub surprise: Option<Remark>,
}

/// What there is to say about a part of a range's text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    pub span: Span<usize>,
    pub why: String,
    pub help: &'static str,
}

#[derive(Clone, Debug)]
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
        let mut range = Self {
            alternatives: Vec::new(),
            surprise: None,
        };
        let mut current = Vec::new();
        for span in words(text) {
            let word = text[span.clone()].replace(' ', "");
            let remark = |(why, help)| Remark {
                span: span.clone(),
                why,
                help,
            };
            if span.len() == 1 {
                range
                    .surprise
                    .get_or_insert(remark((format!("{} is skipped", code(word)), HOW_TO_WRITE)));
            } else if word != "||" {
                let surprise = read_word(&word, &mut current).map_err(remark)?;
                range.surprise = range.surprise.or(surprise.map(remark));
            } else if current.is_empty() {
                return Err(remark((
                    "`||` has no comparison before it".to_owned(),
                    HOW_TO_WRITE,
                )));
            } else {
                range.alternatives.push(std::mem::take(&mut current));
            }
        }
        if current.is_empty() {
            let why = if range.alternatives.is_empty() {
                "it has no comparison"
            } else {
                "it ends in `||`"
            };
            return Err(Remark {
                span: 0..text.len(),
                why: why.to_owned(),
                help: HOW_TO_WRITE,
            });
        }
        range.alternatives.push(current);
        if range.surprise.is_none() && range.alternatives.iter().any(|all| is_contradictory(all)) {
            let why = "no version meets all the comparisons that are joined by spaces".to_owned();
            let help = "put `||` between alternatives, and the lower bound after `>=`";
            range.surprise = Some(Remark {
                span: 0..text.len(),
                why,
                help,
            });
        }
        Ok(range)
    }

    pub fn contains(&self, version: &Version) -> bool {
        self.alternatives
            .iter()
            .any(|all| all.iter().all(|comparison| comparison.holds(version)))
    }

    /// For each alternative, the versions below and above which it holds nothing.
    pub fn bounds(&self) -> impl Iterator<Item = (Option<&Version>, Option<&Version>)> {
        self.alternatives.iter().map(|all| bounds(all))
    }
}

/// Cuts at spaces, except those after `<`, `>` or `=`.
fn words(text: &str) -> Vec<Span<usize>> {
    let (mut words, mut start, mut last) = (Vec::new(), 0, b' ');
    for (at, byte) in text.bytes().enumerate() {
        if byte != b' ' {
            last = byte;
        } else if !b"<>=".contains(&last) {
            words.push(start..at);
            start = at + 1;
        }
    }
    words.push(start..text.len());
    words.retain(|word| !word.is_empty());
    words
}

/// Why, and what to write instead.
type Reason = (String, &'static str);

/// Adds the word's comparisons, and says so if they are not what it seems to mean.
fn read_word(word: &str, all: &mut Vec<Comparison>) -> Result<Option<Reason>, Reason> {
    let Some(digit) = word.find(|next: char| next.is_ascii_digit()) else {
        return Err((format!("{} has no version", code(word)), HOW_TO_WRITE));
    };
    let (sign, version) = (word[..digit].trim(), &word[digit..]);
    let operator = Operator::named(sign);
    if word.contains('x') {
        return read_wildcard(sign, operator, version, all);
    }
    let operator = operator.ok_or_else(|| bad_operator(sign))?;
    all.push(Comparison {
        operator,
        version: read_version(version)?,
    });
    Ok(None)
}

/// Any `x` makes a word a wildcard, even one in a pre-release's name.
fn read_wildcard(
    sign: &str,
    operator: Option<Operator>,
    written: &str,
    all: &mut Vec<Comparison>,
) -> Result<Option<Reason>, Reason> {
    let mut flat = written.replacen(".x.x", ".x", 1).replacen(".x", ".0", 1);
    if flat.matches('.').count() == 1 {
        flat += ".0";
    }
    let first = read_version(&flat)?;
    let dots = written
        .ends_with(".x")
        .then(|| written.matches('.').count());
    let after = || {
        let mut after = first.clone();
        match dots {
            Some(1) => after.major = after.major.saturating_add(1),
            Some(2) => after.minor = after.minor.saturating_add(1),
            _ => {
                let why = format!("the `x` in {} is read as a wildcard", code(written));
                return Err((why, "compare with `>=` or `<`, which accept such a version"));
            }
        }
        Ok(after)
    };
    let mut add = |operator, version| all.push(Comparison { operator, version });
    match operator {
        Some(operator @ (Operator::AtLeast | Operator::Below)) => {
            add(operator, first);
            return Ok(None);
        }
        Some(Operator::Above) => add(Operator::AtLeast, after()?),
        Some(Operator::AtMost) => add(Operator::Below, after()?),
        Some(Operator::Equal) => {
            add(Operator::AtLeast, first.clone());
            add(Operator::Below, after()?);
        }
        Some(Operator::NotEqual) => {
            add(Operator::Below, first.clone());
            add(Operator::AtLeast, after()?);
        }
        None => {
            add(Operator::Equal, first);
            return Ok(Some((
                format!("{} is skipped", code(sign)),
                bad_operator(sign).1,
            )));
        }
    }
    let why = || format!("the first `x` of {} is read as 0", code(written));
    Ok(written
        .ends_with(".x.x")
        .then(|| (why(), "write one `x`, as in `1.x`")))
}

fn read_version(text: &str) -> Result<Version, Reason> {
    Version::parse(text).map_err(|why| {
        if text.contains([',', '<', '>', '|']) {
            (
                format!("{} runs into what follows it", code(text)),
                HOW_TO_WRITE,
            )
        } else {
            (
                format!("{} is no version: {why}", code(text)),
                "write a whole version, as in `>=1.2.0`",
            )
        }
    })
}

fn bad_operator(sign: &str) -> Reason {
    match sign.strip_suffix(['v', 'V']).and_then(Operator::named) {
        Some(_) => (
            "a version in it starts with `v`".to_owned(),
            "leave out the `v`, as in `>=1.0.0 <1.2.0`",
        ),
        None => (
            format!("{} is no operator", code(sign)),
            "use `<`, `<=`, `>`, `>=`, `=` or `!=`",
        ),
    }
}

fn bounds(all: &[Comparison]) -> (Option<&Version>, Option<&Version>) {
    use Operator::{Above, AtLeast, AtMost, Below, Equal};
    let bounds = |wanted: [Operator; 3]| {
        all.iter()
            .filter(move |it| wanted.contains(&it.operator))
            .map(|it| &it.version)
    };
    (
        bounds([Above, AtLeast, Equal]).max(),
        bounds([Below, AtMost, Equal]).min(),
    )
}

fn is_contradictory(all: &[Comparison]) -> bool {
    match bounds(all) {
        (Some(low), Some(high)) => low > high || low == high && !all.iter().all(|it| it.holds(low)),
        _ => false,
    }
}

impl Comparison {
    fn holds(&self, version: &Version) -> bool {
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
    const SIGNS: [(&str, Self); 9] = [
        ("=", Self::Equal),
        ("", Self::Equal),
        ("==", Self::Equal),
        ("!=", Self::NotEqual),
        ("!", Self::NotEqual),
        ("<", Self::Below),
        ("<=", Self::AtMost),
        (">", Self::Above),
        (">=", Self::AtLeast),
    ];

    fn named(sign: &str) -> Option<Self> {
        Self::SIGNS
            .iter()
            .find(|known| known.0 == sign)
            .map(|known| known.1)
    }

    fn sign(self) -> &'static str {
        Self::SIGNS
            .iter()
            .find(|known| known.1 == self)
            .map_or("", |known| known.0)
    }
}

/// What the range means, with wildcards written out.
impl fmt::Display for Range {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let one = |it: &Comparison| format!("{}{}", it.operator.sign(), it.version);
        let all = |all: &Vec<Comparison>| all.iter().map(one).collect::<Vec<_>>().join(" ");
        out.write_str(
            &self
                .alternatives
                .iter()
                .map(all)
                .collect::<Vec<_>>()
                .join(" || "),
        )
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
