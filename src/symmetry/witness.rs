//! Turns a claimed difference into a witness, by running both sides in exact rationals on the machines themselves.

use std::collections::BTreeMap;

use super::{Difference, Notion, Observation};
use crate::ir::{Explorer, Input, Letter, Path, Renaming, Runner, Spread, Trace, Transition};
use crate::limits::{Limit, Stop};
use crate::number::Rational;

/// One side of a witness, in that side's own signals.
#[derive(Clone, Debug)]
pub struct Run {
    pub inputs: Vec<Input>,
    pub observation: Observation,
    /// After each step: the probability of the outputs so far, or the expected count so far. For counts, the
    /// probability that none has been exceeded, and in the end that all are met.
    pub values: Vec<Rational>,
    /// The first step, from 1, in which an `assume` can be false.
    pub breaks_assume: Option<usize>,
    /// For a circuit: a real run on these inputs, after a way from reset, that keeps to the observation if it can.
    pub from_reset: Option<Trace>,
}

#[derive(Clone, Debug)]
pub struct Witness {
    /// The position of the renaming.
    pub renaming: usize,
    pub left: Run,
    pub right: Run,
    /// False only if the model is too wide for all shorter words to be tried.
    pub is_shortest: bool,
}

impl Observation {
    pub fn renamed(&self, renaming: &Renaming) -> Observation {
        let image = |signal: &u32| renaming.outputs[*signal as usize];
        match self {
            Observation::Outputs(word) => {
                Observation::Outputs(word.iter().map(|letter| renaming.output(letter)).collect())
            }
            Observation::Counts(counts) => {
                Observation::Counts(counts.iter().map(|(signal, n)| (image(signal), *n)).collect())
            }
            Observation::Signal(signal) => Observation::Signal(image(signal)),
        }
    }

    /// Whether a run with these outputs counts towards it.
    pub fn is_shown_by(&self, word: &[Letter]) -> bool {
        match self {
            Observation::Outputs(outputs) => outputs == word,
            Observation::Signal(signal) => word.iter().any(|letter| letter.contains(signal)),
            Observation::Counts(counts) => {
                let owed = word.iter().try_fold(counts.clone(), |owed, letter| self.after(0, letter, &owed));
                owed.is_some_and(|owed| owed.is_empty())
            }
        }
    }

    /// What is still to be emitted after `letter`, or `None` if the letter rules the observation out.
    fn after(&self, step: usize, letter: &[u32], owed: &Owed) -> Option<Owed> {
        match self {
            Observation::Outputs(word) => (word[step] == letter).then(Owed::new),
            Observation::Signal(_) => Some(Owed::new()),
            Observation::Counts(_) => letter.iter().try_fold(owed.clone(), |mut owed, signal| {
                let left = owed.remove(signal)? - 1;
                owed.extend((left > 0).then_some((*signal, left)));
                Some(owed)
            }),
        }
    }
}

type Owed = BTreeMap<u32, usize>;

impl Run {
    pub fn replay(side: &Explorer, inputs: Vec<Input>, observation: Observation) -> Result<Run, Stop> {
        Run::replay_from(Runner::new(side.machine, &side.limits), side.transducer().start_spread(), inputs, observation)
    }

    pub fn replay_from(
        mut runner: Runner,
        start: Spread,
        inputs: Vec<Input>,
        observation: Observation,
    ) -> Result<Run, Stop> {
        let owed = if let Observation::Counts(counts) = &observation { counts.clone() } else { Owed::new() };
        let mut spreads: BTreeMap<Owed, Spread> = BTreeMap::from([(owed, start)]);
        let (mut values, mut breaks_assume, mut expected) = (Vec::new(), None, Rational::ZERO);
        for step in 0..inputs.len() {
            for (owed, spread) in std::mem::take(&mut spreads) {
                for (letter, after) in runner.advance(&spread, &inputs[..=step])? {
                    breaks_assume = breaks_assume.or(after.contains_key(&None).then_some(step + 1));
                    if matches!(&observation, Observation::Signal(signal) if letter.contains(signal)) {
                        expected += &after.values().sum();
                    }
                    if let Some(owed) = observation.after(step, &letter, &owed) {
                        let merged = spreads.entry(owed).or_default();
                        after.into_iter().for_each(|(place, mass)| *merged.entry(place).or_default() += &mass);
                    }
                }
            }
            let counted = spreads.iter().filter(|(owed, _)| owed.is_empty() || step + 1 < inputs.len());
            values.push(match observation {
                Observation::Signal(_) => expected.clone(),
                _ => counted.flat_map(|(_, spread)| spread.values()).sum(),
            });
        }
        Ok(Run { inputs, observation, values, breaks_assume, from_reset: None })
    }

    /// A run for [`Run::from_reset`], with a shortest way to its first state.
    pub fn example(&self, side: &Explorer) -> Result<Trace, Stop> {
        let (transducer, last) = (side.transducer(), self.inputs.len() - 1);
        let possible = self.values.iter().take_while(|value| !value.is_zero()).count();
        let all_owed = if let Observation::Counts(counts) = &self.observation { counts.clone() } else { Owed::new() };
        let watch = |step: usize, owed: &Option<Owed>, letter: &Vec<u32>| match &self.observation {
            Observation::Signal(signal) => {
                let can_emit =
                    step == last && self.values[step] > *self.values[..step].last().unwrap_or(&Rational::ZERO);
                (!can_emit || letter.contains(signal)).then_some(None)
            }
            _ if step >= possible => Some(None),
            observation => {
                let owed = observation.after(step, letter, owed.as_ref().unwrap_or(&all_owed))?;
                (step < last || owed.is_empty()).then_some(Some(owed))
            }
        };
        let packed = |state| Box::from(transducer.states.get(state));
        let starts = transducer.start.iter().map(|&(state, _)| Some(packed(state)));
        let run = Trace::search(side.machine, starts, &self.inputs, &side.limits, watch)?.ok_or_else(Trace::refusal)?;
        let first = run.state(0).and_then(|state| transducer.states.find(&state.packed)).ok_or_else(Trace::refusal)?;
        let way = side.path_to(first);
        let reset = packed(way.first().map_or(first, |&(state, ..)| state));
        let steps = way.into_iter().map(|(_, input, edge)| Transition {
            input,
            letter: transducer.signals(transducer.label(edge).letter).collect(),
            next: packed(edge.next),
        });
        let way = Trace::replay(side.machine, &Path { steps: steps.collect(), ..Path::at(reset) }, &side.limits)?.steps;
        Ok(Trace { prefix: way.len(), steps: [way, run.steps].concat(), ..run })
    }

    pub fn value(&self) -> &Rational {
        self.values.last().expect("a witness has a step")
    }
}

impl Witness {
    /// It is refused, and the question left undecided, unless the two values really differ.
    pub fn replay(
        left: &Explorer,
        right: &Explorer,
        renamings: &[Renaming],
        claim: Difference,
    ) -> Result<Witness, Stop> {
        let renaming = &renamings[claim.renaming];
        let inputs = claim.inputs.iter().map(|input| renaming.input(input)).collect();
        let right = Run::replay(right, inputs, claim.observation.renamed(renaming))?;
        let left = Run::replay(left, claim.inputs, claim.observation)?;
        if left.value() == right.value() {
            return Err(Witness::refusal().into());
        }
        Ok(Witness { renaming: claim.renaming, left, right, is_shortest: true })
    }

    /// Refuses values that are no difference for the notion. `own` is the renaming, if both runs are of one machine.
    pub fn confirmed(mut self, notion: Notion, own: Option<&Renaming>) -> Result<Witness, Limit> {
        let (left, right) = (self.left.value(), self.right.value());
        if left == right || (notion == Notion::Qualitative && !left.is_zero() && !right.is_zero()) {
            return Err(Witness::refusal());
        }
        // Under a swap either run can come first, and the one with the lower numbers reads better.
        if own.is_some_and(|renaming| *renaming == renaming.inverse()) && self.right.inputs < self.left.inputs {
            std::mem::swap(&mut self.left, &mut self.right);
        }
        Ok(self)
    }

    pub fn refusal() -> Limit {
        Limit::Other("a witness did not survive its replay, which is a fault in ptxc; please report it".to_owned())
    }

    pub fn steps(&self) -> usize {
        self.left.inputs.len()
    }
}
