//! The decision graph of a step, over the inputs that it reads.

use super::diagrams::FEW_PATHS;
use super::{Flow, ModelStepper, Request};
use crate::ir::{Draft, Ref};
use crate::lower::cache::{Found, Reached};
use crate::lower::frame::NOBODY;
use crate::lower::outcomes::Outcomes;
use crate::number::Rational;

/// The cache's tree is followed by recursion for at most this many inputs.
const MAX_FOLLOWED_INPUTS: usize = 64;

impl ModelStepper<'_> {
    /// A mover's decision graph. If one instance moves and nothing is assumed, its tree in the cache shows the way.
    #[inline(always)]
    pub(super) fn graph(&mut self, state: &[u64], mover: u32, follows_cache: bool, draft: &mut Draft) -> Flow<Ref> {
        (self.frame.mover, self.paths, self.patience) = (mover, 0, FEW_PATHS);
        if follows_cache { self.graph_below(mover as usize, state, draft) } else { self.enumerated_graph(state, draft) }
    }

    /// The same as [`Self::enumerated_graph`], for the inputs that lead to a cell of the cache.
    #[inline(always)]
    fn graph_below(&mut self, cell: usize, state: &[u64], draft: &mut Draft) -> Flow<Ref> {
        let cache = &self.product.as_ref().expect("there is a cache").cache;
        match cache.follow(cell, state) {
            Reached::Known(Found { outcomes, .. }) if outcomes.is_empty() => Ok(draft.end_leaf()),
            Reached::Known(Found { outcomes, are_distinct: true })
                if self.program.epilogue.is_none() && cache.outcomes.width == Outcomes::SHORT =>
            {
                let masses = &cache.outcomes.masses[outcomes.clone()];
                draft.add_new_branches(cache.outcomes.short_keys(outcomes, state[0]), masses)?;
                self.count_paths(masses.len(), Request { state, input: None }, draft)?;
                Ok(draft.end_leaf())
            }
            Reached::Known(Found { outcomes, .. }) if outcomes.len() == 1 && !self.program.epilogue_reads_inputs => {
                let (frame, outcome) = (&mut self.frame, outcomes.start);
                frame.instance = NOBODY;
                frame.begin_path(state);
                cache.outcomes.apply(outcome, state, frame);
                self.program.epilogue.iter().try_for_each(|epilogue| epilogue(frame))?;
                draft.add_new_branch(&frame.letter, &frame.next, Rational::ONE)?;
                self.count_paths(1, Request { state, input: None }, draft)?;
                Ok(draft.end_leaf())
            }
            Reached::Input { signal, when_false } if self.frame.input_trail.len() < MAX_FOLLOWED_INPUTS => {
                self.split_on(signal, when_false, state, draft)
            }
            _ => self.enumerated_graph(state, draft),
        }
    }

    fn split_on(&mut self, signal: u32, when_false: usize, state: &[u64], draft: &mut Draft) -> Flow<Ref> {
        self.frame.input_trail.push(signal);
        self.frame.set_input(signal, Some(false));
        let low = self.graph_below(when_false, state, draft)?;
        self.frame.set_input(signal, Some(true));
        let high = self.graph_below(when_false + 1, state, draft)?;
        self.frame.set_input(signal, None);
        self.frame.input_trail.pop();
        Ok(draft.node(signal, low, high))
    }

    /// The graph over the inputs that are not yet on the trail.
    fn enumerated_graph(&mut self, state: &[u64], draft: &mut Draft) -> Flow<Ref> {
        let settled = self.frame.input_trail.len();
        loop {
            let mut done = self.leaf(Request { state, input: None }, draft)?;
            loop {
                let Some(&signal) = self.frame.input_trail[settled..].last() else { return Ok(done) };
                if !self.frame.is_true(signal) {
                    self.false_sides.push(done);
                    self.frame.set_input(signal, Some(true));
                    break;
                }
                done = draft.node(signal, self.false_sides.pop().expect("the false side came first"), done);
                self.frame.set_input(signal, None);
                self.frame.input_trail.pop();
            }
        }
    }
}
