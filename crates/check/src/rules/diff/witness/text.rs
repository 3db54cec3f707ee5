//! Finds text that matches some patterns and not another, or proves that there is none.
//!
//! The search walks the patterns' automata side by side, one character of each kind at a time.

use std::cell::Cell;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::start;

use crdvet_base::gostd::regexp::alphabet::{Ranges, edges, holds};
use crdvet_base::gostd::regexp::{self, Pattern};

/// Of one search.
const STEP_BUDGET: usize = 400_000;
/// Of all the searches that share a count. Once it is spent, each still gets `LEAST_STEPS`.
const SHARED_STEPS: usize = 2_000_000;
const LEAST_STEPS: usize = 5_000;
/// For the states of one automaton. Making room would renumber those that the search holds.
const STATE_BYTES: usize = 16 << 20;
/// In the order that makes a failing example easiest to read.
const READABLE: &str = "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ-_./:@+=,;!?#$%&*~^|()[]{}<>'\"`\\ é";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Found {
    Text(String),
    /// No such text exists.
    Nothing,
    /// The search gave up, or a pattern does not compile.
    Unknown,
}

impl Found {
    pub fn text(self) -> Option<String> {
        if let Self::Text(text) = self {
            Some(text)
        } else {
            None
        }
    }
}

/// Short text of one of the lengths, in characters. It is empty only if nothing else will do.
pub fn find(
    matching: &[&str],
    avoiding: Option<&str>,
    lengths: RangeInclusive<usize>,
    spent: &Cell<usize>,
) -> Found {
    let (least, most) = lengths.into_inner();
    let attempt = |least, most| match Search::new(matching, avoiding) {
        _ if least > most => Found::Nothing,
        Some(search) => {
            let granted = SHARED_STEPS
                .saturating_sub(spent.get())
                .clamp(LEAST_STEPS, STEP_BUDGET);
            let mut steps = granted;
            let found = search.run(least, most, &mut steps);
            spent.update(|spent| spent + granted - steps);
            found.unwrap_or(Found::Unknown)
        }
        None => Found::Unknown,
    };
    match attempt(least.max(1), most) {
        Found::Nothing if least == 0 => attempt(0, 0),
        found => found,
    }
}

/// A pattern matches anywhere in the text, so a match, once seen, holds whatever follows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum State {
    Open(LazyStateID),
    Settled(bool),
}

struct Automaton {
    pattern: Arc<Pattern>,
    dfa: DFA,
    cache: Cache,
    must_match: bool,
}

impl Automaton {
    fn step(&mut self, state: State, character: char) -> Option<State> {
        self.pattern
            .encode(character.encode_utf8(&mut [0; 4]))
            .iter()
            .try_fold(state, |state, &byte| {
                let State::Open(id) = state else {
                    return Some(state);
                };
                let next = self.dfa.next_state(&mut self.cache, id, byte).ok()?;
                Some(if next.is_match() || next.is_dead() {
                    State::Settled(next.is_match())
                } else {
                    State::Open(next)
                })
            })
    }

    fn is_content(&mut self, state: State) -> Option<bool> {
        let matches = match state {
            State::Open(id) => self
                .dfa
                .next_eoi_state(&mut self.cache, id)
                .ok()?
                .is_match(),
            State::Settled(matches) => matches,
        };
        Some(matches == self.must_match)
    }
}

struct Search {
    automata: Vec<Automaton>,
    alphabet: Vec<char>,
}

struct Visit {
    states: Vec<State>,
    /// The visit before, and the character that led here.
    from: Option<(usize, char)>,
}

impl Search {
    fn new(matching: &[&str], avoiding: Option<&str>) -> Option<Self> {
        // Anchors and `\b` tell these apart without naming them.
        let mut classes = BTreeSet::from([
            vec![('\n', '\n')],
            vec![('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')],
        ]);
        let mut automata = Vec::new();
        for (pattern, must_match) in matching
            .iter()
            .map(|&pattern| (pattern, true))
            .chain(avoiding.zip(Some(false)))
        {
            let pattern = regexp::compile(pattern).ok()?;
            classes.extend(pattern.classes.iter().cloned());
            let dfa = pattern.automaton(STATE_BYTES)?;
            automata.push(Automaton {
                pattern,
                cache: dfa.create_cache(),
                dfa,
                must_match,
            });
        }
        Some(Self {
            automata,
            alphabet: alphabet(&classes)?,
        })
    }

    /// Goes deep until the text is long enough, and from there broad.
    fn run(mut self, least: usize, most: usize, steps: &mut usize) -> Option<Found> {
        let start = |automaton: &mut Automaton| {
            automaton
                .dfa
                .start_state(&mut automaton.cache, &start::Config::new())
                .ok()
                .map(State::Open)
        };
        let mut visits = vec![Visit {
            states: self.automata.iter_mut().map(start).collect::<Option<_>>()?,
            from: None,
        }];
        let mut queue = BinaryHeap::from([Reverse((least, 0_usize, 0))]);
        let mut shortest = HashMap::new();
        while let Some(Reverse((lacking, length, index))) = queue.pop() {
            let visit = visits.get(index)?;
            let states = visit.states.clone();
            let mut is_goal = lacking == 0;
            for (automaton, &state) in self.automata.iter_mut().zip(&states) {
                is_goal = is_goal && automaton.is_content(state)?;
            }
            if is_goal {
                let backwards =
                    std::iter::successors(visit.from, |&(before, _)| visits.get(before)?.from);
                let characters: Vec<_> = backwards.map(|(_, character)| character).collect();
                return Some(Found::Text(characters.into_iter().rev().collect()));
            }
            for &character in self.alphabet.iter().filter(|_| length < most) {
                *steps = steps.checked_sub(1)?;
                let step = |(automaton, &state): (&mut Automaton, &State)| {
                    automaton.step(state, character)
                };
                let next: Vec<_> = self
                    .automata
                    .iter_mut()
                    .zip(&states)
                    .map(step)
                    .collect::<Option<_>>()?;
                if self
                    .automata
                    .iter()
                    .zip(&next)
                    .any(|(automaton, &state)| state == State::Settled(!automaton.must_match))
                {
                    continue;
                }
                let lacking = lacking.saturating_sub(1);
                let known = shortest
                    .entry((next.clone(), lacking))
                    .or_insert(usize::MAX);
                if length < *known {
                    *known = length;
                    queue.push(Reverse((lacking, length + 1, visits.len())));
                    visits.push(Visit {
                        states: next,
                        from: Some((index, character)),
                    });
                }
            }
        }
        Some(Found::Nothing)
    }
}

/// One character for each group of those that no pattern tells apart.
fn alphabet(classes: &BTreeSet<Ranges>) -> Option<Vec<char>> {
    let mut characters: Vec<_> = READABLE
        .chars()
        .chain(classes.iter().flat_map(edges))
        .chain(['\0'])
        .collect();
    if characters.len().saturating_mul(classes.len()) > STEP_BUDGET {
        return None;
    }
    let mut seen = HashSet::new();
    characters.retain(|&character| {
        seen.insert(
            classes
                .iter()
                .map(|class| holds(class, character))
                .collect::<Vec<_>>(),
        )
    });
    Some(characters)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(matching: &[&str], avoiding: Option<&str>, lengths: RangeInclusive<usize>) -> Found {
        super::find(matching, avoiding, lengths, &Cell::default())
    }

    #[test]
    fn searches_share_a_budget() {
        let (old, new) = (r"^[\pL\pN_.:/=+@-]{0,700}$", r"^[\pL\pN_.:/=+@-]{0,699}$");
        assert_eq!(
            find(&[old], Some(new), 0..=usize::MAX),
            Found::Text("a".repeat(700))
        );
        let spent = Cell::new(SHARED_STEPS);
        assert_eq!(
            super::find(
                &["^a[ab]{30}"],
                Some("a[ab]{29}$|b.{20}x"),
                0..=usize::MAX,
                &spent
            ),
            Found::Unknown
        );
        assert_eq!(spent.get(), SHARED_STEPS + LEAST_STEPS);
        assert_eq!(
            super::find(&["^[ab]$"], Some("a"), 0..=1, &spent),
            Found::Text("b".into())
        );
    }

    #[test]
    fn finds_what_one_pattern_accepts_and_another_rejects() {
        for (old, new, expected) in [
            ("^[a-z0-9]+$", "^[a-z]+$", "1"),
            ("^[a-z]*$", "^[a-z]+$", ""),
            (r"^v\d+\.\d+(-rc\d)?$", r"^v\d+\.\d+$", "v1.1-rc1"),
            ("[a-z]+", "^[a-z]+$", "a1"),
            (r"^\pL$", "^[a-zA-Z]$", "é"),
            ("^a{1,5}$", "^a{1,4}$", "aaaaa"),
            ("^a-?b$", r"a\b", "ab"),
        ] {
            assert_eq!(
                find(&[old], Some(new), 0..=usize::MAX),
                Found::Text(expected.into()),
                "{old} to {new}"
            );
        }
    }

    #[test]
    fn proves_that_a_pattern_is_no_tighter() {
        for (old, new) in [
            ("^[a-z]+$", "^[a-z0-9]+$"),
            (r"^\d+$", "^[0-9][0-9]*$"),
            ("^(a|b)$", "(?i)[AB]"),
            ("", ".*"),
        ] {
            assert_eq!(
                find(&[old], Some(new), 0..=usize::MAX),
                Found::Nothing,
                "{old} to {new}"
            );
        }
        assert_eq!(find(&["^a+$"], Some("^a{1,5}$"), 0..=5), Found::Nothing);
    }

    #[test]
    fn meets_a_length() {
        assert_eq!(
            find(&["^x(ab)+$"], None, 300..=400).text().unwrap().len(),
            301
        );
        assert_eq!(
            find(&["^[a-z]{1,10}$"], None, 11..=usize::MAX),
            Found::Nothing
        );
        assert_eq!(find(&["(?!a)"], None, 0..=1), Found::Unknown);
    }
}
