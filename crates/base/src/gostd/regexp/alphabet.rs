//! Gives one byte to each group of characters that a pattern does not tell apart.
//!
//! In UTF-8, `\pL` is an automaton of hundreds of states, and `{0,256}` copies it each time.
//! Over such bytes it is one state.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, HirKind, Repetition};

/// ASCII stands for itself, and the groups get the bytes from here on.
const FIRST_GROUP: u8 = 0x80;
/// Of a character with a class, to find the groups.
const COMPARISONS: usize = 1_000_000;

/// A class, in order.
pub type Ranges = Vec<(char, char)>;

pub fn holds(class: &Ranges, character: char) -> bool {
    let after = class.partition_point(|&(_, last)| last < character);
    class
        .get(after)
        .is_some_and(|&(first, _)| first <= character)
}

/// The characters at which the class starts or stops holding.
pub fn edges(class: &Ranges) -> impl Iterator<Item = char> {
    class
        .iter()
        .flat_map(|&(first, last)| [Some(first), (last..=char::MAX).nth(1)])
        .flatten()
}

fn ranges(class: &Class) -> Ranges {
    match class {
        Class::Unicode(class) => class
            .iter()
            .map(|range| (range.start(), range.end()))
            .collect(),
        Class::Bytes(class) => class
            .iter()
            .map(|range| (range.start().into(), range.end().into()))
            .collect(),
    }
}

/// Each character of a literal counts as a class.
pub fn collect_classes(hir: &Hir, classes: &mut BTreeSet<Ranges>) {
    match hir.kind() {
        HirKind::Literal(literal) => {
            classes.extend(
                String::from_utf8_lossy(&literal.0)
                    .chars()
                    .map(|one| vec![(one, one)]),
            );
        }
        HirKind::Class(class) => _ = classes.insert(ranges(class)),
        other => other
            .subs()
            .iter()
            .for_each(|part| collect_classes(part, classes)),
    }
}

#[derive(Debug)]
pub struct Alphabet {
    /// The first character of each run beyond ASCII, and the byte of its group.
    runs: Vec<(char, u8)>,
    /// One member of each group.
    members: Vec<char>,
}

impl Alphabet {
    /// None if there are more groups than bytes.
    pub fn of(classes: &BTreeSet<Ranges>) -> Option<Self> {
        let is_wide = |class: &&Ranges| class.last().is_some_and(|(_, last)| !last.is_ascii());
        let classes: Vec<_> = classes.iter().filter(is_wide).collect();
        let starts = classes
            .iter()
            .copied()
            .flat_map(edges)
            .filter(|start| !start.is_ascii());
        let starts: BTreeSet<_> = starts.chain([char::from(FIRST_GROUP)]).collect();
        if starts.len() * classes.len() > COMPARISONS {
            return None;
        }
        let (mut runs, mut members, mut groups) = (Vec::new(), Vec::new(), HashMap::new());
        for start in starts {
            let answers: Vec<_> = classes.iter().map(|class| holds(class, start)).collect();
            let group = *groups.entry(answers).or_insert_with(|| {
                members.push(start);
                members.len() - 1
            });
            runs.push((start, FIRST_GROUP.checked_add(group.try_into().ok()?)?));
        }
        Some(Self { runs, members })
    }

    /// One byte for each character.
    pub fn encode<'t>(&self, text: &'t str) -> Cow<'t, [u8]> {
        let byte = |character: char| {
            let after = self.runs.partition_point(|&(start, _)| start <= character);
            after
                .checked_sub(1)
                .and_then(|run| self.runs.get(run))
                .map_or(character as u8, |&(_, byte)| byte)
        };
        if text.is_ascii() {
            text.as_bytes().into()
        } else {
            text.chars().map(byte).collect()
        }
    }

    /// The pattern that matches the encoded text.
    pub fn rewrite(&self, hir: &Hir) -> Hir {
        let each = |parts: &[Hir]| parts.iter().map(|part| self.rewrite(part)).collect();
        match hir.kind() {
            HirKind::Literal(literal) => {
                Hir::literal(self.encode(&String::from_utf8_lossy(&literal.0)))
            }
            HirKind::Class(class) => {
                let class = ranges(class);
                let ascii = class.iter().take_while(|(first, _)| first.is_ascii());
                let ascii = ascii.map(|&(first, last)| (first as u8, last.min('\x7f') as u8));
                let groups = self.members.iter().zip(FIRST_GROUP..=u8::MAX);
                let groups = groups
                    .filter(|(member, _)| holds(&class, **member))
                    .map(|(_, byte)| (byte, byte));
                let bytes = ascii
                    .chain(groups)
                    .map(|(first, last)| ClassBytesRange::new(first, last));
                Hir::class(Class::Bytes(ClassBytes::new(bytes)))
            }
            &HirKind::Repetition(Repetition {
                min,
                max,
                greedy,
                ref sub,
            }) => Hir::repetition(Repetition {
                min,
                max,
                greedy,
                sub: Box::new(self.rewrite(sub)),
            }),
            HirKind::Capture(group) => self.rewrite(&group.sub),
            HirKind::Concat(parts) => Hir::concat(each(parts)),
            HirKind::Alternation(parts) => Hir::alternation(each(parts)),
            HirKind::Empty | HirKind::Look(_) => hir.clone(),
        }
    }
}
