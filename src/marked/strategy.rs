//! How the adversary keeps a wait going: real states, each with the inputs to choose among at random.

use crate::ir::{Input, Machine, Rows, Runner, State, Trace};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::Mark;

#[derive(Clone, Debug)]
pub struct Strategy {
    /// The run ends in the first.
    pub states: Vec<StrategyState>,
    /// False if there are more states than are listed.
    pub is_whole: bool,
}

#[derive(Clone, Debug)]
pub struct StrategyState {
    pub packed: State,
    /// The variables as the user reads them, once the run has been confirmed.
    pub values: Vec<String>,
    /// Each input, and the positions of the states that it can lead to.
    pub inputs: Vec<(Input, Vec<u32>)>,
}

impl Strategy {
    /// One is listed up to about this many states.
    pub const MAX_STATES: usize = 10_000;

    /// Replays an input on which a wait is sure to last, and gives the numbers of the states that it can lead to.
    pub fn targets(
        runner: &mut Runner,
        (state, input): (&[u64], &Input),
        lasts: Mark,
        mut number: impl FnMut(&[u64]) -> u32,
    ) -> Result<Vec<u32>, Stop> {
        let mut targets = Vec::new();
        for (letter, next, _) in runner.step(&Some(state.into()), std::slice::from_ref(input))? {
            targets.push(number(&next.filter(|_| lasts.is_among(&letter)).ok_or_else(Trace::refusal)?));
        }
        targets.sort_unstable();
        targets.dedup();
        Ok(targets)
    }

    /// Of a synchronous machine, where `choose` knows an input for each state of a trap.
    pub fn following(
        entry: &[u64],
        machine: &dyn Machine,
        lasts: Mark,
        choose: impl Fn(&[u64]) -> Result<Input, Limit>,
        limits: &Limits,
    ) -> Result<Strategy, Stop> {
        let (mut runner, mut found, mut states) = (Runner::new(machine, limits), Rows::new(entry.len()), Vec::new());
        found.intern(entry);
        while states.len() < found.len() && found.len() <= Strategy::MAX_STATES {
            let packed = State::from(found.get(states.len() as u32));
            let input = choose(&packed)?;
            let targets = Strategy::targets(&mut runner, (&packed, &input), lasts, |next| found.intern(next))?;
            states.push(StrategyState { packed, values: Vec::new(), inputs: vec![(input, targets)] });
        }
        Ok(Strategy { is_whole: states.len() == found.len(), states })
    }

    /// A way from the first state until one comes again: each input and its next state. If that way left no choice, also
    /// how many of its steps come before those that repeat for ever.
    pub fn tour(&self) -> (Vec<(&Input, &State)>, Option<usize>) {
        let (mut steps, mut met_after, mut is_forced) = (Vec::new(), vec![None; self.states.len()], true);
        let mut at = 0;
        while met_after[at].is_none() {
            met_after[at] = Some(steps.len());
            let inputs = &self.states[at].inputs;
            let (input, targets) = &inputs[0];
            is_forced &= inputs.len() == 1 && targets.len() == 1;
            at = targets[0] as usize;
            let Some(next) = self.states.get(at) else { return (steps, None) };
            steps.push((input, &next.packed));
        }
        (steps, met_after[at].filter(|_| is_forced))
    }
}
