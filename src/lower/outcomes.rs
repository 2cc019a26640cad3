//! What an instance may do in a step, apart from the state that it does it to.

use std::ops::Range;

use super::frame::{Eval, Frame};
use super::movers::Instance;
use super::program::Program;
use crate::number::Rational;

/// An instance with more paths than this is not listed.
const MAX_PATHS: usize = 256;
/// Up to this many outcomes are compared in pairs.
const MAX_COMPARED: usize = 32;

/// Each outcome is a probability and a row of words: the bits of the state that it clears, those that it sets, and
/// the outputs that it emits. What several instances do together is the bitwise or of their rows.
pub struct Outcomes {
    state_words: usize,
    pub width: usize,
    pub rows: Vec<u64>,
    pub masses: Vec<Rational>,
}

impl Outcomes {
    /// The width when a state and a letter are one word each.
    pub const SHORT: usize = 3;

    pub fn new(program: &Program) -> Outcomes {
        let state_words = program.layout.words;
        let width = 2 * state_words + program.alphabet.letter_words();
        Outcomes { state_words, width, rows: Vec::new(), masses: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.masses.len()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.rows[..]) + size_of_val(&self.masses[..])
    }

    #[inline(always)]
    pub fn row(&self, outcome: usize) -> &[u64] {
        &self.rows[outcome * self.width..][..self.width]
    }

    pub fn truncate(&mut self, len: usize) {
        self.rows.truncate(len * self.width);
        self.masses.truncate(len);
    }

    pub fn extend_from(&mut self, other: &Outcomes, outcomes: Range<usize>) {
        self.rows.extend_from_slice(&other.rows[outcomes.start * self.width..outcomes.end * self.width]);
        self.masses.extend_from_slice(&other.masses[outcomes]);
    }

    /// Appends the outcome `own` together with each of `others`.
    pub fn extend_with_products(
        &mut self,
        own: usize,
        other: &Outcomes,
        others: Range<usize>,
        frame: &mut Frame,
    ) -> Eval<()> {
        let (start, width) = (self.rows.len(), self.width);
        self.rows.extend_from_slice(&other.rows[others.start * width..others.end * width]);
        for word in 0..width {
            let bits = self.rows[own * width + word];
            self.rows[start..].chunks_exact_mut(width).for_each(|row| row[word] |= bits);
        }
        for equal in other.masses[others].chunk_by(PartialEq::eq) {
            let product = &self.masses[own] * &equal[0];
            frame.spend_on(&product)?;
            self.masses.resize(self.masses.len() + equal.len(), product);
        }
        Ok(())
    }

    /// Appends an outcome for each path of an instance, and none for a move that is not enabled. There is no result
    /// if it has too many paths.
    pub fn list(
        &mut self,
        program: &Program,
        frame: &mut Frame,
        state: &[u64],
        instance: usize,
    ) -> Eval<Option<Range<usize>>> {
        let (first, Instance { process, own }) = (self.len(), program.instances[instance]);
        frame.instance = instance as u32;
        let rule = program.rule_taken(frame, instance)?;
        if rule.is_none() && !program.moves.is_empty() {
            return Ok(Some(first..first));
        }
        for _ in 0..MAX_PATHS {
            frame.undo_effects(state);
            if let Some(rule) = rule {
                program.processes[process].run(frame, own, rule)?;
            }
            self.push_row(frame);
            self.masses.extend_from_slice(std::slice::from_ref(frame.draws.mass()));
            if !frame.draws.advance() {
                return Ok(Some(first..self.len()));
            }
        }
        frame.draws.clear();
        self.truncate(first);
        Ok(None)
    }

    /// The effect of the frame's path.
    #[inline(always)]
    fn push_row(&mut self, frame: &Frame) {
        if let (&[written], &[next], &[letter]) = (&*frame.written, &*frame.next, &*frame.letter) {
            return self.rows.extend_from_slice(&[written & !next, written & next, letter]);
        }
        self.rows.extend(frame.written.iter().zip(&frame.next).map(|(written, next)| written & !next));
        self.rows.extend(frame.written.iter().zip(&frame.next).map(|(written, next)| written & next));
        self.rows.extend(frame.letter.iter().copied());
    }

    /// Whether one row clears a bit that the other sets.
    #[inline]
    pub fn contradict(&self, a: &[u64], b: &[u64]) -> bool {
        if let (&[a_clears, a_sets, _], &[b_clears, b_sets, _]) = (a, b) {
            return a_clears & b_sets | b_clears & a_sets != 0;
        }
        let words = self.state_words;
        (0..words).any(|word| a[word] & b[words + word] | b[word] & a[words + word] != 0)
    }

    /// True only if no two of them can lead to the same state.
    pub fn are_distinct(&self, outcomes: Range<usize>) -> bool {
        let mut rest = &self.rows[outcomes.start * self.width..outcomes.end * self.width];
        while let Some((row, later)) = rest.split_at_checked(self.width) {
            if outcomes.len() > MAX_COMPARED || !later.chunks(self.width).all(|other| self.contradict(row, other)) {
                return false;
            }
            rest = later;
        }
        true
    }

    /// Each outcome's letter and next state, if both are one word long.
    #[inline(always)]
    pub fn short_keys(&self, outcomes: Range<usize>, state: u64) -> impl Iterator<Item = [u64; 2]> {
        let rows = &self.rows.as_chunks().0[outcomes];
        rows.iter().map(move |&[cleared, set, emitted]| [emitted, state & !cleared | set])
    }

    /// Makes an outcome the effect of the frame's path.
    #[inline(always)]
    pub fn apply(&self, outcome: usize, state: &[u64], frame: &mut Frame) {
        let row = self.row(outcome);
        if let (&[cleared, set, emitted], [next], [letter]) = (row, &mut *frame.next, &mut *frame.letter) {
            (*next, *letter) = (state[0] & !cleared | set, emitted);
            return;
        }
        let (cleared, rest) = row.split_at(self.state_words);
        let (set, emitted) = rest.split_at(self.state_words);
        for (((next, state), cleared), set) in frame.next.iter_mut().zip(state).zip(cleared).zip(set) {
            *next = state & !cleared | set;
        }
        frame.letter.iter_mut().zip(emitted).for_each(|(letter, &emitted)| *letter = emitted);
    }
}
