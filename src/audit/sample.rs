//! A run that shows the shares of a set of ports.

use rustc_hash::FxHashMap;

use super::{Arbiter, SetRates};
use crate::ir::{Dice, Draft, Halt, Input, Path, Runner, State, Step, Trace, Transition, as_bits};
use crate::limits::{Limits, Stop};

/// A sample has the first number of steps. A set's only run is cut off after the second if it has not come round.
const SAMPLE_STEPS: usize = 16;
const MOST_STEPS: usize = 1 << 12;
const SAMPLES: u64 = 16;
/// After so many inputs that break an assumption, the whole step is worked out, with at most so many branches.
const GUESSES: usize = 64;
const STEP_BRANCHES: usize = 1 << 20;

/// An input with these levels that keeps to the assumptions.
fn allowed_input(
    arbiter: &Arbiter,
    state: &[u64],
    levels: &[Option<bool>],
    mut choose: impl FnMut(u64) -> u64,
    limits: &Limits,
) -> Result<Input, Stop> {
    let mut draft = Draft::new(arbiter.machine, limits);
    draft.given = (0..).zip(levels).filter_map(|(signal, &level)| Some((signal, level?))).collect();
    draft.max_branches = STEP_BRANCHES;
    arbiter.machine.stepper().step(state, None, &mut draft).map_err(|halt| match halt {
        Halt::Fault(error, _) => Stop::Error(error),
        Halt::Limit(limit) => Stop::Limit(limit),
    })?;
    let step = Step { roots: &draft.roots, nodes: &draft.nodes, leaf_ends: &draft.leaf_ends, edges: &[] };
    let mut inputs = step.inputs_given(&draft.given);
    inputs.retain(|(leaf, _)| !draft.leaf(*leaf).is_empty());
    (!inputs.is_empty())
        .then(|| inputs.swap_remove(choose(inputs.len() as u64) as usize).1)
        .ok_or(Trace::refusal().into())
}

impl SetRates {
    /// The set's only run, or else a sample, if possible one in which the favoured port does get more.
    pub fn run(&self, arbiter: &Arbiter, limits: &Limits) -> Result<Path, Stop> {
        let words = arbiter.machine.alphabet().letter_words();
        let grants = |run: &Path, port: usize| {
            run.steps.iter().filter(|step| arbiter.ports[port].is_granted(&as_bits(&step.letter, words))).count()
        };
        let [(favoured, _), (slighted, _)] = self.extremes();
        let mut run = self.sample(arbiter, 0, limits)?;
        for seed in 1..SAMPLES {
            if self.is_certain || grants(&run, favoured) > grants(&run, slighted) {
                break;
            }
            run = self.sample(arbiter, seed, limits)?;
        }
        Ok(run)
    }

    fn sample(&self, arbiter: &Arbiter, seed: u64, limits: &Limits) -> Result<Path, Stop> {
        let (levels, mut dice) = (arbiter.levels(&self.ports), Dice::new(2 * seed));
        let mut runner = Runner::sampling(arbiter.machine, limits, Dice::new(2 * seed + 1));
        let start: State = match arbiter.circuit {
            Some(circuit) => circuit.gates().start.states[0].0.clone().into(),
            None => runner.start()?.into_keys().flatten().next().expect("a machine starts somewhere"),
        };
        // Where there is one run, the other inputs change nothing, and are best left low.
        let mut choose = |choices| if self.is_certain { 0 } else { dice.below(choices) };
        let most_steps = if self.is_certain { MOST_STEPS } else { SAMPLE_STEPS };
        let (mut path, mut word, mut first_seen) = (Path::at(start), Vec::new(), FxHashMap::default());
        loop {
            path.repeats_from = first_seen.insert(path.end().clone(), word.len()).filter(|_| self.is_certain);
            if path.repeats_from.is_some() || word.len() == most_steps {
                return Ok(path);
            }
            for guess in 0..=GUESSES {
                let high = (0..).zip(&levels).filter(|(_, level)| level.unwrap_or_else(|| choose(2) == 1));
                let mut input = Input { mover: 0, signals: high.map(|(signal, _)| signal).collect() };
                if guess == GUESSES || guess > 0 && self.is_certain {
                    input = allowed_input(arbiter, path.end(), &levels, &mut choose, limits)?;
                }
                word.push(input.clone());
                if let (letter, Some(next), _) = runner.step(&Some(path.end().clone()), &word)?.swap_remove(0) {
                    path.steps.push(Transition { input, letter, next });
                    break;
                }
                word.pop();
            }
            if word.len() < first_seen.len() {
                return Err(Trace::refusal().into());
            }
        }
    }
}
