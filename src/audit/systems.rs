//! The marked systems that only one question needs.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::Arc;

use super::rules::Rules;
use super::{Arbiter, Held};
use crate::budget::Budget;
use crate::gates::Lit;
use crate::ir::{Alphabet, Coins, Halt, Loaded, Machine, Monitored, Path, StepCost, Stepper, as_bits};
use crate::limits::{Limit, Limits, Stop};
use crate::marked::{HeldInput, Mark, Marked, MarkedGates};
use crate::number::Rational;
use crate::quotient::Quotient;

/// For a state and an input, the probability that it is true, unless the adversary sets it.
pub type Chances = Coins<Box<dyn Fn(&[u64], u32) -> Option<Rational> + Send + Sync>>;

impl Arbiter<'_> {
    /// None if the ports have all the inputs.
    pub fn chances_of_other_inputs(&self) -> Option<Chances> {
        let own = self.bus.own_inputs();
        let has_others = own.len() < self.machine.alphabet().inputs.len();
        let chance = move |_: &[u64], input: u32| own.binary_search(&input).is_err().then(|| Rational::new(1, 2));
        has_others.then(|| Coins(Box::new(chance) as _))
    }
}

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
        let chances = held.arbiter.chances_of_other_inputs()?;
        let random = held.machine().alphabet().inputs.all().filter(|&input| chances.0(&[], input).is_some()).collect();
        Some(Halved { held, random, chances })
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

/// Latches that count up for each of the first steps, and down for each of the second. It gives those out of range.
fn add_count(rules: &mut Rules, name: &str, digits: usize, [ups, downs]: [&[Lit]; 2]) -> Lit {
    let count: Vec<Lit> = (0..digits).map(|place| rules.latch(format!("{name}[{place}]"))).collect();
    // With one more digit, that one is set by either way out of the range.
    let mut sum = [&count[..], &[Lit::FALSE]].concat();
    for (mut carry, is_down) in ups.iter().map(|&it| (it, false)).chain(downs.iter().map(|&it| (it, true))) {
        for digit in &mut sum {
            (*digit, carry) = (rules.aig.xor(*digit, carry), rules.aig.and(digit.inverted_if(is_down), carry));
        }
    }
    for (&latch, &digit) in count.iter().zip(&sum) {
        let next = rules.aig.and(digit, !sum[digits]);
        rules.set_next(latch, next);
    }
    sum[digits]
}

/// An arbiter with a count of the transfers that have been served and have not left.
pub struct Counted<'m> {
    held: Arc<Held<'m>>,
    machine: Monitored<'m, Rules>,
    /// The count goes below 0, or beyond its digits.
    pub leaves_range: Mark,
}

impl<'m> Counted<'m> {
    /// The digits must be enough for the number of ports, and for that of the outputs. If it `is_by_output`, each
    /// output has a count of the transfers whose target is its number, and any other transfer leaves the range.
    pub fn new(held: Arc<Held<'m>>, digits: usize, is_by_output: bool) -> Counted<'m> {
        let bus = &held.arbiter.bus;
        let mut rules = Rules::new(bus, held.machine().alphabet().outputs.len());
        let served: Vec<Lit> = bus.ports.iter().map(|port| rules.aig.and(port.asks, port.is_granted)).collect();
        let (mut uncounted, mut overflows) = (served.clone(), Vec::new());
        for (output, sinks) in bus.sinks.chunks(if is_by_output { 1 } else { bus.sinks.len() }).enumerate() {
            let number = bus.targets.get(output).map_or(output as u64, |target| target.0);
            let mut entering = served.clone();
            for ((enters, port), uncounted) in entering.iter_mut().zip(&bus.ports).zip(&mut uncounted) {
                let is_set = |place: usize| place < 64 && number >> place & 1 == 1;
                let fits = (0..port.target.len().max(64))
                    .filter(|_| is_by_output)
                    .map(|place| port.target.get(place).copied().unwrap_or(Lit::FALSE).inverted_if(!is_set(place)));
                *enters = rules.aig.all(fits.chain([*enters]));
                *uncounted = rules.aig.and(*uncounted, !*enters);
            }
            overflows.push(add_count(&mut rules, &format!("(under way)[{output}]"), digits, [&entering, sinks]));
        }
        let leaves_range = rules.aig.any(overflows.into_iter().chain(uncounted));
        let leaves_range = rules.output(leaves_range);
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
