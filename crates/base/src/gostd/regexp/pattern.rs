//! A compiled pattern, and matching within a limit.
//!
//! A lazy DFA does the matching, at one step for each character. Some patterns need more states
//! than the DFA has room for. The NFA is then simulated, which may take a step for each character
//! and state, so that work is charged before it is done.

use std::borrow::Cow;
use std::collections::BTreeSet;

use regex_automata::Input;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::pool::Pool;

use super::alphabet::{Alphabet, Ranges, collect_classes};
use super::{PatternError, PatternErrorKind, parse};
use crate::limits::{COMPILED_PATTERN_BYTES, STEPS};

/// The room for the states of one pattern's DFA, on one thread.
const STATE_BYTES: usize = 2 << 20;
/// The part of that room that most patterns use.
const USUAL_STATE_BYTES: usize = 64 << 10;
/// The number of moves of the NFA that take about as long as one step of validation.
const MOVES_PER_STEP: usize = 8;

#[derive(Debug)]
pub struct Pattern {
    /// The classes of characters that the pattern tells apart.
    pub classes: BTreeSet<Ranges>,
    /// The encoding that the automata read. If there is none, they read UTF-8.
    alphabet: Option<Alphabet>,
    dfa: DFA,
    /// The states that the DFA has built so far, for each thread.
    states: Pool<Option<Cache>>,
    simulation: PikeVM,
}

/// Building an automaton from a valid pattern fails only if the pattern is too large.
fn too_large<E>(_: E) -> PatternError {
    PatternErrorKind::TooLarge.into()
}

impl Pattern {
    pub(super) fn build(pattern: &str) -> Result<Self, PatternError> {
        let mut hir = parse(pattern)?;
        let mut classes = BTreeSet::new();
        collect_classes(&hir, &mut classes);
        let alphabet = Alphabet::of(&classes);
        let config = thompson::Config::new()
            .utf8(alphabet.is_none())
            .which_captures(WhichCaptures::Implicit)
            .nfa_size_limit(Some(COMPILED_PATTERN_BYTES));
        if let Some(alphabet) = &alphabet {
            hir = alphabet.rewrite(&hir);
        }
        let nfa = NFA::compiler()
            .configure(config)
            .build_from_hir(&hir)
            .map_err(too_large)?;
        let dfa = lazy_dfa(&nfa, STATE_BYTES).ok_or(PatternErrorKind::TooLarge)?;
        let simulation = PikeVM::new_from_nfa(nfa).map_err(too_large)?;
        Ok(Self {
            classes,
            alphabet,
            dfa,
            states: Pool::new(|| None),
            simulation,
        })
    }

    /// Returns the number of states of the NFA, which is also a measure of the work of compiling
    /// it.
    pub fn size(&self) -> usize {
        self.dfa.get_nfa().states().len()
    }

    /// Estimates the memory that the pattern needs.
    pub(super) fn memory(&self) -> usize {
        let classes = self
            .classes
            .iter()
            .map(|class| size_of_val(class.as_slice()))
            .sum::<usize>();
        2 * (self.dfa.get_nfa().memory_usage() + classes) + USUAL_STATE_BYTES
    }

    /// Returns the bytes that the automata read for a text.
    pub fn encode<'t>(&self, text: &'t str) -> Cow<'t, [u8]> {
        match &self.alphabet {
            Some(alphabet) => alphabet.encode(text),
            None => Cow::Borrowed(text.as_bytes()),
        }
    }

    /// Builds a DFA that the caller can step through, with `bytes` of room for its states.
    pub fn automaton(&self, bytes: usize) -> Option<DFA> {
        lazy_dfa(self.dfa.get_nfa(), bytes)
    }

    /// Matches without a limit. This is for crdvet's own patterns, which are too small to meet it.
    pub fn is_match(&self, text: &str) -> bool {
        self.matches(text, &mut 0) == Ok(true)
    }

    /// Whether the pattern matches anywhere in the text. It adds its work to `steps`, and fails
    /// once they pass the limit.
    pub fn matches(&self, text: &str, steps: &mut usize) -> Result<bool, PatternError> {
        let bytes = self.encode(text);
        let input = Input::new(&bytes).earliest(true);
        if let Some(scan) = self.scan(&input, steps) {
            return Ok(scan.has_match);
        }
        self.charge(bytes.len(), steps)?;
        Ok(self
            .simulation
            .is_match(&mut self.simulation.create_cache(), input))
    }

    /// Finds the first matches, up to `most` of them. As in Go, an empty match that touches the
    /// match before it is left out.
    pub fn find<'t>(
        &self,
        text: &'t str,
        most: usize,
        steps: &mut usize,
    ) -> Result<Vec<&'t str>, PatternError> {
        let bytes = self.encode(text);
        // Where a character became one byte, offsets in `bytes` count characters.
        let mut character_offsets = Vec::new();
        if bytes.len() != text.len() {
            character_offsets.extend(text.char_indices().map(|(offset, _)| offset));
            character_offsets.push(text.len());
        }

        let mut found = Vec::new();
        let mut cache = self.simulation.create_cache();
        let mut search_start = 0;
        let mut previous_end = None;
        while found.len() < most && search_start <= bytes.len() {
            let input = Input::new(&bytes).range(search_start..);
            // The DFA cannot say where a match starts, but it says how far the NFA has to read.
            let search_end = match self.scan(&input, steps) {
                Some(scan) if scan.has_match => scan.end,
                Some(_) => break,
                None => bytes.len(),
            };
            self.charge(search_end - search_start, steps)?;
            let Some(next) = self.simulation.find(&mut cache, input) else {
                break;
            };
            let touches_previous = next.is_empty() && previous_end == Some(next.end());
            let start = *character_offsets.get(next.start()).unwrap_or(&next.start());
            let end = *character_offsets.get(next.end()).unwrap_or(&next.end());
            if !touches_previous && let Some(matched) = text.get(start..end) {
                found.push(matched);
            }
            previous_end = Some(next.end());
            search_start = next.end();
            if next.is_empty() {
                search_start += 1;
            }
        }
        Ok(found)
    }

    /// Adds the work of simulating the NFA over `length` bytes to `steps`.
    fn charge(&self, length: usize, steps: &mut usize) -> Result<(), PatternError> {
        *steps = steps.saturating_add(self.size().saturating_mul(length) / MOVES_PER_STEP);
        if *steps > STEPS {
            return Err(PatternErrorKind::TooSlow.into());
        }
        Ok(())
    }

    /// Runs the DFA. If it runs out of room, this charges for the wasted work and returns None.
    fn scan(&self, input: &Input<'_>, steps: &mut usize) -> Option<Scan> {
        let mut states = self.states.get();
        let cache = states.get_or_insert_with(|| self.dfa.create_cache());
        let scan = self.run_dfa(input, cache);
        if scan.is_none() {
            *states = None;
            *steps += STATE_BYTES / MOVES_PER_STEP;
        }
        scan
    }

    fn run_dfa(&self, input: &Input<'_>, cache: &mut Cache) -> Option<Scan> {
        let mut state = self.dfa.start_state_forward(cache, input).ok()?;
        let mut has_match = false;
        for (offset, &byte) in input.haystack().iter().enumerate().skip(input.start()) {
            state = self.dfa.next_state(cache, state, byte).ok()?;
            // The DFA reports a match one byte after its end. An empty match inside a UTF-8
            // character does not count.
            if state.is_match() && (self.alphabet.is_some() || input.is_char_boundary(offset)) {
                has_match = true;
            }
            if state.is_dead() || (has_match && input.get_earliest()) {
                return Some(Scan {
                    has_match,
                    end: offset,
                });
            }
        }
        if !has_match {
            has_match = self.dfa.next_eoi_state(cache, state).ok()?.is_match();
        }
        Some(Scan {
            has_match,
            end: input.end(),
        })
    }
}

/// The result of a run of the DFA.
struct Scan {
    has_match: bool,
    /// How far the text had to be read.
    end: usize,
}

/// Builds a DFA that fails when its room is used up. By default it would clear its states and go
/// on, which has no bound on time.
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
        assert_eq!(
            matches("a[ab]{900}c", &text),
            Err(PatternErrorKind::TooSlow.into())
        );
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
        let pattern = Pattern::build("a*x|a").unwrap();
        let text = "a".repeat(300);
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
