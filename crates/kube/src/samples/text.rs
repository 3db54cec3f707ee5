//! Finds text that matches some patterns and not another, or proves that there is none.
//!
//! The search walks the patterns' automata side by side. Of all the characters that no pattern
//! tells apart, it tries only one.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet};
use std::sync::Arc;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::start;

use super::shape::SizeRange;
use crdvet_base::gostd::regexp::alphabet::{Ranges, class_boundaries, class_contains};
use crdvet_base::gostd::regexp::{self, Pattern};

/// How many characters one search may try.
const STEPS_PER_SEARCH: usize = 400_000;
/// How many characters all the searches of one `TextFinder` may try. After that, each still gets
/// `MIN_STEPS`.
const SHARED_STEPS: usize = 2_000_000;
const MIN_STEPS: usize = 5_000;
/// The memory for the states of one automaton. It is never cleared to make room, since that would
/// renumber the states that the search holds.
const STATE_BYTES: usize = 16 << 20;
/// The characters that are tried first, in the order that makes an example easiest to read.
const READABLE: &str = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-_./:@+=,;!?#$%&*~^|()[]{}<>'\"`\\ é";

/// The result of a search for text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TextOutcome {
    Found(String),
    /// No such text exists.
    Impossible,
    /// The search gave up, or a pattern does not compile.
    Unknown,
}

impl TextOutcome {
    pub fn into_text(self) -> Option<String> {
        match self {
            Self::Found(text) => Some(text),
            Self::Impossible | Self::Unknown => None,
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
struct TextQuery {
    required: Vec<String>,
    avoided: Option<String>,
    lengths: SizeRange,
}

/// Runs searches that share one budget.
#[derive(Default)]
pub struct TextFinder {
    /// Generated CRDs repeat a handful of patterns hundreds of times. To search again for each
    /// would use up the shared budget.
    outcomes: RefCell<HashMap<TextQuery, TextOutcome>>,
    steps_spent: Cell<usize>,
}

impl TextFinder {
    /// Finds short text that matches all `required` patterns and not the `avoided` one, and has one
    /// of the lengths, in characters. The text is empty only if nothing else will do.
    pub fn find(
        &self,
        required: &[&str],
        avoided: Option<&str>,
        lengths: SizeRange,
    ) -> TextOutcome {
        let query = TextQuery {
            required: required.iter().map(|&pattern| pattern.to_owned()).collect(),
            avoided: avoided.map(str::to_owned),
            lengths: lengths.clone(),
        };
        if let Some(known) = self.outcomes.borrow().get(&query) {
            return known.clone();
        }
        let (shortest, longest) = lengths.into_inner();
        let mut outcome = self.search(required, avoided, shortest.max(1)..=longest);
        if outcome == TextOutcome::Impossible && shortest == 0 {
            outcome = self.search(required, avoided, 0..=0);
        }
        self.outcomes.borrow_mut().insert(query, outcome.clone());
        outcome
    }

    fn search(&self, required: &[&str], avoided: Option<&str>, lengths: SizeRange) -> TextOutcome {
        if lengths.is_empty() {
            return TextOutcome::Impossible;
        }
        let Some(search) = TextSearch::new(required, avoided) else {
            return TextOutcome::Unknown;
        };
        let granted = SHARED_STEPS
            .saturating_sub(self.steps_spent.get())
            .clamp(MIN_STEPS, STEPS_PER_SEARCH);
        let mut steps_left = granted;
        let outcome = search.run(&lengths, &mut steps_left);
        self.steps_spent
            .update(|spent| spent + granted - steps_left);
        outcome.unwrap_or(TextOutcome::Unknown)
    }
}

/// Where one automaton stands after some text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum MatchState {
    Undecided(LazyStateID),
    /// A pattern matches anywhere in the text, so a match, once seen, holds whatever follows.
    Matched,
    /// Nothing that follows can make the pattern match.
    Failed,
}

/// The automaton of one pattern. A method returns None once the states have outgrown `STATE_BYTES`.
struct Automaton {
    pattern: Arc<Pattern>,
    dfa: DFA,
    cache: Cache,
    /// False for the pattern that the text must avoid.
    must_match: bool,
}

impl Automaton {
    /// Returns None if the pattern does not compile.
    fn new(pattern: &str, must_match: bool) -> Option<Self> {
        let pattern = regexp::compile(pattern).ok()?;
        let dfa = pattern.automaton(STATE_BYTES)?;
        Some(Self {
            pattern,
            cache: dfa.create_cache(),
            dfa,
            must_match,
        })
    }

    fn start(&mut self) -> Option<MatchState> {
        let config = start::Config::new();
        let id = self.dfa.start_state(&mut self.cache, &config).ok()?;
        Some(MatchState::Undecided(id))
    }

    fn advance(&mut self, mut state: MatchState, character: char) -> Option<MatchState> {
        let mut buffer = [0; 4];
        let bytes = self.pattern.encode(character.encode_utf8(&mut buffer));
        for &byte in bytes.iter() {
            let MatchState::Undecided(id) = state else {
                break;
            };
            let next = self.dfa.next_state(&mut self.cache, id, byte).ok()?;
            state = if next.is_match() {
                MatchState::Matched
            } else if next.is_dead() {
                MatchState::Failed
            } else {
                MatchState::Undecided(next)
            };
        }
        Some(state)
    }

    /// Whether text that ends in this state is what the search wants of this pattern.
    fn is_satisfied(&mut self, state: MatchState) -> Option<bool> {
        let matches = match state {
            MatchState::Undecided(id) => {
                let end = self.dfa.next_eoi_state(&mut self.cache, id).ok()?;
                end.is_match()
            }
            MatchState::Matched => true,
            MatchState::Failed => false,
        };
        Some(matches == self.must_match)
    }

    /// Whether no continuation of the text can satisfy this pattern.
    fn is_hopeless(&self, state: MatchState) -> bool {
        match state {
            MatchState::Undecided(_) => false,
            MatchState::Matched => !self.must_match,
            MatchState::Failed => self.must_match,
        }
    }
}

struct TextSearch {
    automata: Vec<Automaton>,
    alphabet: Vec<char>,
}

/// A text that the search has reached.
struct Prefix {
    /// The state of each automaton.
    states: Vec<MatchState>,
    /// The index of the prefix that this one extends, and the character that it adds.
    extends: Option<(usize, char)>,
}

/// A prefix that waits to be extended. The order of the fields is the order of the search: it goes
/// deep until the text is long enough, and from there broad.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct QueuedPrefix {
    /// How many characters it lacks to the shortest length.
    lacking: usize,
    length: usize,
    index: usize,
}

impl TextSearch {
    /// Returns None if a pattern does not compile, or the patterns tell too many characters apart.
    fn new(required: &[&str], avoided: Option<&str>) -> Option<Self> {
        let mut automata = Vec::new();
        for pattern in required {
            automata.push(Automaton::new(pattern, true)?);
        }
        if let Some(pattern) = avoided {
            automata.push(Automaton::new(pattern, false)?);
        }
        // Anchors and `\b` tell these two classes apart without naming them.
        let mut classes = BTreeSet::from([
            vec![('\n', '\n')],
            vec![('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')],
        ]);
        for automaton in &automata {
            classes.extend(automaton.pattern.classes.iter().cloned());
        }
        Some(Self {
            automata,
            alphabet: alphabet(&classes)?,
        })
    }

    /// Runs the search to its end. Returns None if it runs out of steps or memory first.
    fn run(self, lengths: &SizeRange, steps_left: &mut usize) -> Option<TextOutcome> {
        let Self {
            mut automata,
            alphabet,
        } = self;
        let start_states = automata.iter_mut().map(Automaton::start);
        let mut prefixes = vec![Prefix {
            states: start_states.collect::<Option<_>>()?,
            extends: None,
        }];
        let mut queue = BinaryHeap::from([Reverse(QueuedPrefix {
            lacking: *lengths.start(),
            length: 0,
            index: 0,
        })]);
        // Of two texts that lead to the same states and lack as much, only the shorter is worth
        // extending.
        let mut shortest_lengths = HashMap::new();

        while let Some(Reverse(current)) = queue.pop() {
            let states = prefixes.get(current.index)?.states.clone();
            if current.lacking == 0 && are_all_satisfied(&mut automata, &states)? {
                return Some(TextOutcome::Found(spell(&prefixes, current.index)?));
            }
            if current.length >= *lengths.end() {
                continue;
            }
            for &character in &alphabet {
                *steps_left = steps_left.checked_sub(1)?;
                let next_states = advance_all(&mut automata, &states, character)?;
                if is_any_hopeless(&automata, &next_states) {
                    continue;
                }
                let next = QueuedPrefix {
                    lacking: current.lacking.saturating_sub(1),
                    length: current.length + 1,
                    index: prefixes.len(),
                };
                let shortest = shortest_lengths
                    .entry((next_states.clone(), next.lacking))
                    .or_insert(usize::MAX);
                if next.length < *shortest {
                    *shortest = next.length;
                    queue.push(Reverse(next));
                    prefixes.push(Prefix {
                        states: next_states,
                        extends: Some((current.index, character)),
                    });
                }
            }
        }
        Some(TextOutcome::Impossible)
    }
}

fn advance_all(
    automata: &mut [Automaton],
    states: &[MatchState],
    character: char,
) -> Option<Vec<MatchState>> {
    automata
        .iter_mut()
        .zip(states)
        .map(|(automaton, &state)| automaton.advance(state, character))
        .collect()
}

fn are_all_satisfied(automata: &mut [Automaton], states: &[MatchState]) -> Option<bool> {
    for (automaton, &state) in automata.iter_mut().zip(states) {
        if !automaton.is_satisfied(state)? {
            return Some(false);
        }
    }
    Some(true)
}

fn is_any_hopeless(automata: &[Automaton], states: &[MatchState]) -> bool {
    automata
        .iter()
        .zip(states)
        .any(|(automaton, &state)| automaton.is_hopeless(state))
}

/// Returns the text of the prefix with that index.
fn spell(prefixes: &[Prefix], mut index: usize) -> Option<String> {
    let mut backwards = Vec::new();
    while let Some((shorter, character)) = prefixes.get(index)?.extends {
        backwards.push(character);
        index = shorter;
    }
    Some(backwards.into_iter().rev().collect())
}

/// Returns one character for each group of those that no class tells apart, or None if that is too
/// much work.
fn alphabet(classes: &BTreeSet<Ranges>) -> Option<Vec<char>> {
    let mut characters: Vec<char> = READABLE.chars().collect();
    characters.extend(classes.iter().flat_map(class_boundaries));
    characters.push('\0');
    if characters.len().saturating_mul(classes.len()) > STEPS_PER_SEARCH {
        return None;
    }
    let mut seen = HashSet::new();
    characters.retain(|&character| {
        let memberships: Vec<bool> = classes
            .iter()
            .map(|class| class_contains(class, character))
            .collect();
        seen.insert(memberships)
    });
    Some(characters)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::shape::ANY_SIZE;

    fn find(required: &[&str], avoided: Option<&str>, lengths: SizeRange) -> TextOutcome {
        TextFinder::default().find(required, avoided, lengths)
    }

    #[test]
    fn searches_share_a_budget() {
        let wider = r"^[\pL\pN_.:/=+@-]{0,700}$";
        let narrower = r"^[\pL\pN_.:/=+@-]{0,699}$";
        assert_eq!(
            find(&[wider], Some(narrower), ANY_SIZE),
            TextOutcome::Found("a".repeat(700))
        );

        let exhausted = TextFinder::default();
        exhausted.steps_spent.set(SHARED_STEPS);
        assert_eq!(
            exhausted.find(&["^a[ab]{30}"], Some("a[ab]{29}$|b.{20}x"), ANY_SIZE),
            TextOutcome::Unknown
        );
        assert_eq!(exhausted.steps_spent.get(), SHARED_STEPS + MIN_STEPS);
        assert_eq!(
            exhausted.find(&["^[ab]$"], Some("a"), 0..=1),
            TextOutcome::Found("b".into())
        );
    }

    #[test]
    fn finds_what_one_pattern_accepts_and_another_rejects() {
        for (required, avoided, expected) in [
            ("^[a-z0-9]+$", "^[a-z]+$", "1"),
            ("^[a-z]*$", "^[a-z]+$", ""),
            (r"^v\d+\.\d+(-rc\d)?$", r"^v\d+\.\d+$", "v1.1-rc1"),
            ("[a-z]+", "^[a-z]+$", "a1"),
            (r"^\pL$", "^[a-zA-Z]$", "é"),
            ("^a{1,5}$", "^a{1,4}$", "aaaaa"),
            ("^a-?b$", r"a\b", "ab"),
        ] {
            assert_eq!(
                find(&[required], Some(avoided), ANY_SIZE),
                TextOutcome::Found(expected.into()),
                "{required} and not {avoided}"
            );
        }
    }

    #[test]
    fn proves_that_a_pattern_is_no_tighter() {
        for (required, avoided) in [
            ("^[a-z]+$", "^[a-z0-9]+$"),
            (r"^\d+$", "^[0-9][0-9]*$"),
            ("^(a|b)$", "(?i)[AB]"),
            ("", ".*"),
        ] {
            assert_eq!(
                find(&[required], Some(avoided), ANY_SIZE),
                TextOutcome::Impossible,
                "{required} and not {avoided}"
            );
        }
        assert_eq!(
            find(&["^a+$"], Some("^a{1,5}$"), 0..=5),
            TextOutcome::Impossible
        );
    }

    #[test]
    fn meets_a_length() {
        let text = find(&["^x(ab)+$"], None, 300..=400).into_text().unwrap();
        assert_eq!(text.len(), 301);
        assert_eq!(
            find(&["^[a-z]{1,10}$"], None, 11..=usize::MAX),
            TextOutcome::Impossible
        );
        assert_eq!(find(&["(?!a)"], None, 0..=1), TextOutcome::Unknown);
    }
}
