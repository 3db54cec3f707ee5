//! Gives one byte to each group of characters that a pattern does not tell apart.
//!
//! An automaton that reads UTF-8 needs hundreds of states for `\pL`, and `\pL{0,256}` has 256
//! copies of them. If the text is first encoded with these bytes, `\pL` needs one state.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, Hir, HirKind};

/// The byte of the first group. ASCII characters stand for themselves.
const FIRST_GROUP: u8 = 0x80;
/// The limit on the tests of a character against a class that are made to find the groups.
const COMPARISONS: usize = 1_000_000;

/// A class of characters, as sorted ranges that include both ends.
pub type Ranges = Vec<(char, char)>;

pub fn class_contains(class: &Ranges, character: char) -> bool {
    let position = class.partition_point(|&(_, last)| last < character);
    class
        .get(position)
        .is_some_and(|&(first, _)| first <= character)
}

/// Returns the first character of each range of the class, and the character after each range.
pub fn class_boundaries(class: &Ranges) -> Vec<char> {
    let mut boundaries = Vec::new();
    for &(first, last) in class {
        boundaries.push(first);
        if let Some(after_last) = (last..=char::MAX).nth(1) {
            boundaries.push(after_last);
        }
    }
    boundaries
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

/// Collects the classes that a pattern uses. Each character of a literal counts as a class.
pub fn collect_classes(hir: &Hir, classes: &mut BTreeSet<Ranges>) {
    match hir.kind() {
        HirKind::Literal(literal) => {
            for character in String::from_utf8_lossy(&literal.0).chars() {
                classes.insert(vec![(character, character)]);
            }
        }
        HirKind::Class(class) => {
            classes.insert(ranges(class));
        }
        other => {
            for part in other.subs() {
                collect_classes(part, classes);
            }
        }
    }
}

#[derive(Debug)]
pub struct Alphabet {
    /// The characters beyond ASCII, as runs that belong to one group. Each entry has the run's
    /// first character and the group's byte.
    runs: Vec<(char, u8)>,
    /// One member of each group.
    members: Vec<char>,
}

impl Alphabet {
    /// Groups the characters. Returns None if there are more groups than bytes.
    pub fn of(classes: &BTreeSet<Ranges>) -> Option<Self> {
        let mut non_ascii_classes = Vec::new();
        let mut run_starts = BTreeSet::from([char::from(FIRST_GROUP)]);
        for class in classes {
            if class.last().is_some_and(|(_, last)| !last.is_ascii()) {
                non_ascii_classes.push(class);
                run_starts.extend(class_boundaries(class));
            }
        }
        run_starts.retain(|start| !start.is_ascii());
        if run_starts.len() * non_ascii_classes.len() > COMPARISONS {
            return None;
        }

        // Two runs are in one group if they are in the same classes.
        let mut group_by_membership = HashMap::new();
        let mut runs = Vec::new();
        let mut members = Vec::new();
        for start in run_starts {
            let membership: Vec<bool> = non_ascii_classes
                .iter()
                .map(|class| class_contains(class, start))
                .collect();
            let group = *group_by_membership
                .entry(membership)
                .or_insert(members.len());
            if group == members.len() {
                members.push(start);
            }
            let byte = FIRST_GROUP.checked_add(u8::try_from(group).ok()?)?;
            runs.push((start, byte));
        }
        Some(Self { runs, members })
    }

    /// Encodes the text with one byte for each character.
    pub fn encode<'t>(&self, text: &'t str) -> Cow<'t, [u8]> {
        if text.is_ascii() {
            return Cow::Borrowed(text.as_bytes());
        }
        text.chars()
            .map(|character| self.byte_of(character))
            .collect()
    }

    fn byte_of(&self, character: char) -> u8 {
        let next_run = self.runs.partition_point(|&(start, _)| start <= character);
        if let Some(run) = next_run.checked_sub(1)
            && let Some(&(_, byte)) = self.runs.get(run)
        {
            return byte;
        }
        // Only ASCII comes before the first run.
        character as u8
    }

    /// Rewrites a pattern so that it matches the encoded text.
    pub fn rewrite(&self, hir: &Hir) -> Hir {
        match hir.kind() {
            HirKind::Literal(literal) => {
                Hir::literal(self.encode(&String::from_utf8_lossy(&literal.0)))
            }
            HirKind::Class(class) => Hir::class(Class::Bytes(self.rewrite_class(&ranges(class)))),
            HirKind::Repetition(repetition) => {
                Hir::repetition(repetition.with(self.rewrite(&repetition.sub)))
            }
            HirKind::Capture(group) => self.rewrite(&group.sub),
            HirKind::Concat(parts) => Hir::concat(self.rewrite_each(parts)),
            HirKind::Alternation(parts) => Hir::alternation(self.rewrite_each(parts)),
            HirKind::Empty | HirKind::Look(_) => hir.clone(),
        }
    }

    fn rewrite_each(&self, parts: &[Hir]) -> Vec<Hir> {
        parts.iter().map(|part| self.rewrite(part)).collect()
    }

    fn rewrite_class(&self, class: &Ranges) -> ClassBytes {
        let mut byte_ranges = Vec::new();
        for &(first, last) in class {
            if !first.is_ascii() {
                break;
            }
            byte_ranges.push(ClassBytesRange::new(first as u8, last.min('\x7f') as u8));
        }
        for (&member, byte) in self.members.iter().zip(FIRST_GROUP..=u8::MAX) {
            if class_contains(class, member) {
                byte_ranges.push(ClassBytesRange::new(byte, byte));
            }
        }
        ClassBytes::new(byte_ranges)
    }
}
