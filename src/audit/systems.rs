//! The marked systems that only one question needs.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use super::Held;
use super::rules::Rules;
use crate::budget::Budget;
use crate::gates::Lit;
use crate::ir::{Alphabet, Coins, Halt, Loaded, Machine, Monitored, Path, StepCost, Stepper, as_bits};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::{HeldInput, Mark, Marked, MarkedGates};
use crate::number::Rational;
use crate::quotient::Quotient;

/// For a state and an input, the probability that it is true, unless the adversary sets it.
pub type Chances = Coins<Box<dyn Fn(&[u64], u32) -> Option<Rational> + Send + Sync>>;

/// An arbiter of which the adversary has only the ports' own inputs. The others are random.
pub struct Halved<'m> {
    held: Arc<Held<'m>>,
    /// In increasing order.
    random: Vec<u32>,
    chances: Chances,
}

impl<'m> Halved<'m> {
    /// None if the ports have all the inputs.
    pub fn new(held: Arc<Held<'m>>) -> Option<Halved<'m>> {
        let own = held.arbiter.bus.own_inputs();
        let random: Vec<u32> =
            held.machine().alphabet().inputs.all().filter(|input| own.binary_search(input).is_err()).collect();
        let chance = move |_: &[u64], input: u32| own.binary_search(&input).is_err().then(|| Rational::new(1, 2));
        (!random.is_empty()).then(|| Halved { held, random, chances: Coins(Box::new(chance)) })
    }

    fn loaded(&self) -> Loaded<'_> {
        Loaded::within_assumptions(self.held.machine(), &self.chances)
    }

    /// Gives each step of a run values of the random inputs that make it.
    pub fn completed(&self, mut run: Path, limits: &Limits) -> Result<Path, Stop> {
        for position in 0..run.steps.len() {
            let step = &run.steps[position];
            let outcome = (&as_bits(&step.letter, self.alphabet().letter_words())[..], &step.next[..]);
            let input = self.loaded().complete(run.state(position), &step.input, outcome, limits);
            run.steps[position].input = input.map_err(|halt| match halt {
                Halt::Fault(error, _) => Stop::Error(error),
                Halt::Limit(limit) => Stop::Limit(limit),
            })?;
        }
        Ok(run)
    }
}

impl Machine for Halved<'_> {
    fn alphabet(&self) -> &Alphabet {
        self.held.machine().alphabet()
    }

    fn state_words(&self) -> usize {
        self.held.machine().state_words()
    }

    fn stepper(&self) -> Box<dyn Stepper + '_> {
        self.loaded().into_stepper()
    }

    fn step_cost(&self) -> StepCost {
        self.loaded().step_cost()
    }

    fn describe(&self, state: &[u64]) -> Vec<(String, String)> {
        self.held.machine().describe(state)
    }
}

impl<'m> Marked<'m> for Halved<'m> {
    fn machine(&self) -> &dyn Machine {
        self
    }

    fn marks(&self) -> Vec<u32> {
        self.held.marks()
    }

    fn may_fail(&self) -> bool {
        false
    }

    fn quotient(&self, _: Option<usize>) -> Quotient<'_> {
        Quotient::trivial(self, self.marks())
    }

    fn has_gates(&self) -> bool {
        self.held.has_gates()
    }

    fn gates(&self, budget: &mut Budget) -> Result<MarkedGates<'m>, Limit> {
        let mut marked = self.held.gates(budget)?;
        let chance = &mut marked.gates.to_mut().chance;
        chance.extend(&self.random);
        chance.sort_unstable();
        chance.dedup();
        Ok(marked)
    }

    fn held_inputs(&self) -> &[HeldInput] {
        self.held.held_inputs()
    }

    fn shows_loops(&self) -> bool {
        true
    }
}

struct Whole<'m>(Arc<Held<'m>>);

impl<'m> Deref for Whole<'m> {
    type Target = dyn Machine + 'm;

    fn deref(&self) -> &Self::Target {
        self.0.whole()
    }
}

/// An arbiter with a count of the transfers that have been served and have not left.
pub struct Counted<'m> {
    held: Arc<Held<'m>>,
    machine: Monitored<'m, Rules>,
    /// The count goes below 0, or beyond its digits.
    pub leaves_range: Mark,
}

impl<'m> Counted<'m> {
    /// The digits must be enough for the number of ports, and for that of the outputs.
    pub fn new(held: Arc<Held<'m>>, digits: usize) -> Counted<'m> {
        let bus = &held.arbiter.bus;
        let mut rules = Rules::new(bus, held.machine().alphabet().outputs.len());
        let count: Vec<Lit> = (0..digits).map(|place| rules.latch(format!("(under way)[{place}]"))).collect();
        let served: Vec<Lit> = bus.ports.iter().map(|port| rules.aig.and(port.asks, port.is_granted)).collect();
        // With one more digit, that one is set by either way out of the range.
        let mut sum = [&count[..], &[Lit::FALSE]].concat();
        for (mut carry, is_down) in
            served.into_iter().map(|it| (it, false)).chain(bus.sinks.iter().map(|&it| (it, true)))
        {
            for digit in &mut sum {
                (*digit, carry) = (rules.aig.xor(*digit, carry), rules.aig.and(digit.inverted_if(is_down), carry));
            }
        }
        for (&latch, &digit) in count.iter().zip(&sum) {
            let next = rules.aig.and(digit, !sum[digits]);
            rules.set_next(latch, next);
        }
        let leaves_range = rules.output(sum[digits]);
        Counted { machine: Monitored::new(Whole(held.clone()), rules), held, leaves_range }
    }
}

impl<'m> Marked<'m> for Counted<'m> {
    fn machine(&self) -> &dyn Machine {
        &self.machine
    }

    fn marks(&self) -> Vec<u32> {
        self.held.marks().into_iter().chain(self.leaves_range.output()).collect()
    }

    fn may_fail(&self) -> bool {
        false
    }

    fn quotient(&self, _: Option<usize>) -> Quotient<'_> {
        Quotient::trivial(&self.machine, self.leaves_range.output())
    }

    fn has_gates(&self) -> bool {
        self.held.has_gates()
    }

    fn gates(&self, budget: &mut Budget) -> Result<MarkedGates<'m>, Limit> {
        let MarkedGates { gates, error } = self.held.gates(budget)?;
        let mut gates = gates.into_owned();
        self.machine.monitor.add_to(&mut gates);
        Ok(MarkedGates { gates: Cow::Owned(gates), error })
    }

    fn held_inputs(&self) -> &[HeldInput] {
        self.held.held_inputs()
    }

    fn shows_loops(&self) -> bool {
        true
    }
}
