//! A compiled pattern, and matching within a limit.
//!
//! A lazy DFA takes one step for each character. Where its states outgrow their room, the NFA runs instead,
//! which may take a step for each character and state, and that is counted beforehand.

use std::borrow::Cow;
use std::collections::BTreeSet;

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::pool::Pool;

use super::alphabet::{Alphabet, Ranges, collect_classes};
use super::{Fault, PatternError, tree};
use crate::limits::{COMPILED_PATTERN_BYTES, STEPS};

/// For the states of one pattern's DFA, on one thread.
const STATE_BYTES: usize = 2 << 20;
/// What most patterns use of that.
const USUAL_STATE_BYTES: usize = 64 << 10;
/// So many moves of the NFA take about as long as a step of validation.
const MOVES_PER_STEP: usize = 8;

#[derive(Debug)]
pub struct Pattern {
    pub classes: BTreeSet<Ranges>,
    /// With none, the automata read UTF-8.
    alphabet: Option<Alphabet>,
    dfa: DFA,
    states: Pool<Option<Cache>>,
    simulation: PikeVM,
}

/// None of these tells more than that the pattern is too large.
fn too_large<E>(_: E) -> PatternError {
    Fault::TooLarge.into()
}

impl Pattern {
    pub(super) fn build(pattern: &str) -> Result<Self, PatternError> {
        let hir = tree(pattern)?;
        let mut classes = BTreeSet::new();
        collect_classes(&hir, &mut classes);
        let alphabet = Alphabet::of(&classes);
        let config = thompson::Config::new()
            .utf8(alphabet.is_none())
            .which_captures(WhichCaptures::Implicit)
            .nfa_size_limit(Some(COMPILED_PATTERN_BYTES));
        let hir = alphabet
            .as_ref()
            .map(|alphabet| alphabet.rewrite(&hir))
            .unwrap_or(hir);
        let nfa = NFA::compiler()
            .configure(config)
            .build_from_hir(&hir)
            .map_err(too_large)?;
        let dfa = lazy_dfa(&nfa, STATE_BYTES).ok_or(Fault::TooLarge)?;
        let simulation = PikeVM::new_from_nfa(nfa).map_err(too_large)?;
        Ok(Self {
            classes,
            alphabet,
            dfa,
            states: Pool::new(|| None),
            simulation,
        })
    }

    /// How many states it has, which is also the work of compiling it.
    pub fn size(&self) -> usize {
        self.dfa.get_nfa().states().len()
    }

    pub(super) fn memory(&self) -> usize {
        let classes = self
            .classes
            .iter()
            .map(|class| size_of_val(class.as_slice()))
            .sum::<usize>();
        2 * (self.dfa.get_nfa().memory_usage() + classes) + USUAL_STATE_BYTES
    }

    /// The bytes that the automata read for a text.
    pub fn encode<'t>(&self, text: &'t str) -> Cow<'t, [u8]> {
        self.alphabet
            .as_ref()
            .map_or(text.as_bytes().into(), |alphabet| alphabet.encode(text))
    }

    /// An automaton to walk by hand, with so much room for its states.
    pub fn automaton(&self, bytes: usize) -> Option<DFA> {
        lazy_dfa(self.dfa.get_nfa(), bytes)
    }

    /// For crdvet's own patterns, which are too small to meet the limit.
    pub fn is_match(&self, text: &str) -> bool {
        self.matches(text, &mut 0) == Ok(true)
    }

    /// Adds to `steps`, and fails once they pass the limit.
    pub fn matches(&self, text: &str, steps: &mut usize) -> Result<bool, PatternError> {
        let bytes = self.encode(text);
        let input = Input::new(&bytes).earliest(true);
        if let Some((matches, _)) = self.scan(&input, steps) {
            return Ok(matches);
        }
        self.charge(bytes.len(), steps)?;
        Ok(self
            .simulation
            .is_match(&mut self.simulation.create_cache(), input))
    }

    /// The first matches, up to `most` of them. An empty one that touches the one before is left out.
    pub fn find<'t>(
        &self,
        text: &'t str,
        most: usize,
        steps: &mut usize,
    ) -> Result<Vec<&'t str>, PatternError> {
        let bytes = self.encode(text);
        let starts: Vec<_> = match bytes.len() == text.len() {
            true => Vec::new(),
            false => text
                .char_indices()
                .map(|(at, _)| at)
                .chain([text.len()])
                .collect(),
        };
        let offset = |at: usize| starts.get(at).copied().unwrap_or(at);
        let (mut found, mut cache) = (Vec::new(), self.simulation.create_cache());
        let (mut from, mut last_end) = (0, None);
        while found.len() < most && from <= bytes.len() {
            let input = Input::new(&bytes).range(from..);
            let (may_match, reach) = self.scan(&input, steps).unwrap_or((true, bytes.len()));
            if !may_match {
                break;
            }
            self.charge(reach - from, steps)?;
            let Some(next) = self.simulation.find(&mut cache, input) else {
                break;
            };
            if !next.is_empty() || last_end != Some(next.end()) {
                found.extend(text.get(offset(next.start())..offset(next.end())));
            }
            (from, last_end) = (next.end() + usize::from(next.is_empty()), Some(next.end()));
        }
        Ok(found)
    }

    fn charge(&self, length: usize, steps: &mut usize) -> Result<(), PatternError> {
        *steps = steps.saturating_add(self.size().saturating_mul(length) / MOVES_PER_STEP);
        if *steps > STEPS {
            Err(Fault::TooSlow.into())
        } else {
            Ok(())
        }
    }

    /// Whether there is a match, and how far the text had to be read. None if the DFA ran out of room.
    fn scan(&self, input: &Input<'_>, steps: &mut usize) -> Option<(bool, usize)> {
        let mut states = self.states.get();
        let cache = states.get_or_insert_with(|| self.dfa.create_cache());
        let mut walk = || {
            let (mut state, mut matches) =
                (self.dfa.start_state_forward(cache, input).ok()?, false);
            for (at, &byte) in input.haystack().iter().enumerate().skip(input.start()) {
                state = self.dfa.next_state(cache, state, byte).ok()?;
                // A match shows one byte late. One inside a character is none.
                matches |=
                    state.is_match() && (self.alphabet.is_some() || input.is_char_boundary(at));
                if state.is_dead() || matches && input.get_earliest() {
                    return Some((matches, at));
                }
            }
            Some((
                matches || self.dfa.next_eoi_state(cache, state).ok()?.is_match(),
                input.end(),
            ))
        };
        let result = walk();
        if result.is_none() {
            *states = None;
            *steps += STATE_BYTES / MOVES_PER_STEP;
        }
        result
    }
}

/// It fails when its room is used up, rather than start again.
fn lazy_dfa(nfa: &NFA, bytes: usize) -> Option<DFA> {
    let config = DFA::config()
        .cache_capacity(bytes)
        .skip_cache_capacity_check(true);
    DFA::builder()
        .configure(config.minimum_cache_clear_count(Some(0)))
        .build_from_nfa(nfa.clone())
        .ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_repeated_unicode_class_takes_two_states_a_copy() {
        let tag = Pattern::build(r"^[\p{L}\p{Z}\p{N}_.:/=+\-@]{0,1000}$").unwrap();
        assert!(
            tag.size() < 2_100 && tag.memory() < 1 << 20,
            "{} in {}",
            tag.size(),
            tag.memory()
        );
        assert!(tag.is_match(&"é٣ 語".repeat(250)));
        assert!(!tag.is_match(&"é".repeat(1001)) && !tag.is_match("é€"));
    }

    #[test]
    fn matching_is_limited_only_where_it_is_slow() {
        // Each run of 20 letters differs from all before it, so no state of the DFA is met twice.
        let bits = (0..20_000_u32).flat_map(|count| (0..20).map(move |bit| count >> bit & 1));
        let text: String = bits.map(|bit| if bit == 1 { 'a' } else { 'b' }).collect();
        let matches = |pattern, text: &str| Pattern::build(pattern).unwrap().matches(text, &mut 0);
        assert_eq!(matches("a[ab]{900}c", &text), Err(Fault::TooSlow.into()));
        assert_eq!(matches("^(?:[ab]{1000})*$", &text), Ok(true));
        assert_eq!(
            matches(
                "a[ab]{60}c",
                &format!("{}a{}c", &text[..30_000], "b".repeat(60))
            ),
            Ok(true)
        );
    }

    #[test]
    fn finding_counts_what_is_read_again() {
        let (pattern, text) = (Pattern::build("a*x|a").unwrap(), "a".repeat(300));
        assert_eq!(pattern.find(&text, usize::MAX, &mut 0).unwrap().len(), 300);
        assert!(pattern.find(&text, 1, &mut (STEPS - 5_000)).is_ok());
        assert!(
            pattern
                .find(&text, usize::MAX, &mut (STEPS - 5_000))
                .is_err()
        );
    }

    #[test]
    fn more_groups_than_bytes_are_read_as_utf_8() {
        let word: String = ('一'..).take(200).collect();
        let pattern = Pattern::build(&format!("{word}|é+")).unwrap();
        assert!(pattern.alphabet.is_none());
        assert_eq!(
            pattern.find(&format!("aéé{word}"), 9, &mut 0).unwrap(),
            ["éé", &word]
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn finds_what_the_regex_crate_finds(
            source in r"(\(\?i\))?((a|é|k|\.|\\p\{Greek\}|\[\^é\]|\[a-ü\]|\(a\|éα\))(\*|\+\?|\?|\{2\})?(\^|\$|\||\\b)??){1,4}",
            text in "[aéÉαk\u{212a}語 ]{0,8}",
        ) {
            let plain = regex::Regex::new(&super::super::translate::translate(&source).unwrap().rust).unwrap();
            let expected: Vec<_> = plain.find_iter(&text).map(|found| found.as_str()).collect();
            let pattern = Pattern::build(&source).unwrap();
            prop_assert_eq!(pattern.is_match(&text), !expected.is_empty());
            prop_assert_eq!(pattern.find(&text, usize::MAX, &mut 0).unwrap(), expected);
        }
    }
}
