//! One circuit of a comparison, and its sets of states. Each is found when it is first needed.

use std::cell::OnceCell;

use num_bigint::BigUint;

use crate::budget::Budget;
use crate::gates::{Gates, Lit};
use crate::ir::{self, Input, Machine, Trace, Transition};
use crate::limits::{Limit, Stop};
use crate::number::Rational;
use crate::symbolic::diagram::Bdd;
use crate::symbolic::encoding::Encoding;
use crate::symbolic::relation::Relation;
use crate::symbolic::runs::bit;
use crate::symbolic::search::{Path, Rings, State, lost};
use crate::symmetry::Start;

/// A circuit as gates, and the machine with the same states on which its runs are replayed.
#[derive(Clone, Copy)]
pub struct Compared<'a> {
    pub gates: &'a Gates,
    pub machine: &'a dyn Machine,
}

/// Disjoint sets of states, each with its probability, which its states share equally.
pub type Distribution = Vec<(Bdd, Rational)>;

pub struct Side<'a> {
    pub design: Compared<'a>,
    pub start: Start,
    /// With no constraint: the sink is a state like any other, the one in which `sunk` is true.
    pub gates: Gates,
    pub sunk: Lit,
    pub encoding: Encoding,
    relation: OnceCell<Relation>,
    reached: OnceCell<Rings>,
    counted: OnceCell<Bdd>,
}

pub fn cached<T>(cell: &OnceCell<T>, compute: impl FnOnce() -> Result<T, Limit>) -> Result<&T, Limit> {
    if let Some(known) = cell.get() {
        return Ok(known);
    }
    let value = compute()?;
    Ok(cell.get_or_init(|| value))
}

fn with_sink_as_state(gates: &Gates) -> (Gates, Lit) {
    let mut gates = gates.clone();
    if gates.constraint() == Lit::TRUE {
        return (gates, Lit::FALSE);
    }
    let sunk = gates.add_latch("sink".to_owned(), false);
    let netlist = &mut gates.netlist;
    let goes_on = netlist.aig.and(std::mem::take(&mut netlist.constraint), !sunk);
    let outputs = netlist.outputs.iter_mut().map(|pin| &mut pin.lit);
    for lit in outputs.chain(netlist.latches.iter_mut().map(|latch| &mut latch.next)) {
        *lit = netlist.aig.and(*lit, goes_on);
    }
    gates.set_next(sunk, !goes_on);
    (gates, sunk)
}

impl<'a> Side<'a> {
    pub fn new(design: Compared<'a>, start: Start, budget: Budget) -> Result<Side<'a>, Limit> {
        let (gates, sunk) = with_sink_as_state(design.gates);
        let roots: Vec<Lit> = gates.netlist.outputs.iter().map(|pin| pin.lit).chain([sunk]).collect();
        let encoding = Encoding::new(&gates, &roots, budget)?;
        let (relation, reached, counted) = Default::default();
        Ok(Side { design, start, gates, sunk, encoding, relation, reached, counted })
    }

    /// Whether an input word has only one run.
    pub fn is_deterministic(&self) -> bool {
        let start = &self.gates.start;
        self.start == Start::Initial
            && start.states.len() == 1
            && start.unknown.is_empty()
            && self.encoding.coins.is_true()
    }

    fn relation(&self) -> Result<&Relation, Limit> {
        cached(&self.relation, || self.encoding.relation(&self.encoding.diagrams.constant(true)))
    }

    fn reached(&self) -> Result<&Rings, Limit> {
        cached(&self.reached, || self.encoding.reach(self.relation()?))
    }

    /// The states that a uniform or a steady start is among; otherwise all that are reached. The sink is not one.
    pub fn counted(&self) -> Result<&Bdd, Limit> {
        cached(&self.counted, || {
            let states = self.encoding.diagrams.and_not(&self.reached()?.all, &self.encoding.function(self.sunk)?)?;
            if self.start == Start::Steady { self.steady(states) } else { Ok(states) }
        })
    }

    /// The states that a run can be in.
    pub fn visited(&self) -> Result<Bdd, Limit> {
        let sink = self.encoding.diagrams.and(&self.reached()?.all, &self.encoding.function(self.sunk)?)?;
        self.encoding.diagrams.or(self.counted()?, &sink)
    }

    pub fn state_count(&self) -> Result<BigUint, Limit> {
        self.encoding.diagrams.count(&self.reached()?.all, self.encoding.latches().count())
    }

    /// The bottom components. All that reach a state are removed with it, so the rest stay closed under steps.
    fn steady(&self, mut rest: Bdd) -> Result<Bdd, Limit> {
        let (encoding, diagrams, relation) = (&self.encoding, &self.encoding.diagrams, self.relation()?);
        let (mut steady, mut below) = (diagrams.constant(false), diagrams.and(self.reached()?.last(), &rest)?);
        while let Some(state) = encoding.pick_state(&below).or_else(|| encoding.pick_state(&rest)) {
            let mut later = Rings::new(encoding.only(&state)?);
            let earlier = encoding.explore_back(&later.all, relation, &rest)?.all;
            while later.add(encoding, &diagrams.and(&encoding.image(relation, later.last())?, &rest)?)? {}
            rest = diagrams.and_not(&rest, &earlier)?;
            below = diagrams.and(&later.all, &rest)?;
            if below.is_false() {
                steady = diagrams.or(&steady, &later.all)?;
            } else if diagrams.intersects(later.last(), &below)? {
                below = diagrams.and(later.last(), &below)?;
            }
        }
        Ok(steady)
    }

    /// The circuit's own, when its reset is released.
    pub fn initial_distribution(&self) -> Result<Distribution, Limit> {
        let start = &self.gates.start;
        if self.gates.netlist.start_condition != Lit::TRUE {
            // It is a model, all of whose starts are as likely wherever that matters.
            return Ok(vec![(self.encoding.start.clone(), Rational::ONE)]);
        }
        let mut masses: Distribution = Vec::new();
        for (state, mass) in &start.states {
            self.encoding.diagrams.spend(masses.len() as u64)?;
            let known = self.encoding.latches().filter(|(latch, _)| !start.unknown.contains(latch));
            let states = self.encoding.diagrams.cube(known.map(|(latch, variable)| (variable, bit(state, latch))))?;
            // Two may differ only in latches that reach no output.
            match masses.iter_mut().find(|(other, _)| *other == states) {
                Some((_, sum)) => *sum += mass,
                None => masses.push((states, mass.clone())),
            }
        }
        Ok(masses)
    }

    /// Replays a run on the machine, after a shortest way from reset to its first state. `taken` has the inputs and
    /// the coins of the steps before any that enters the sink.
    pub fn replay(&self, first: State, taken: &[Vec<bool>], word: &[Input]) -> Result<Trace, Stop> {
        let (encoding, Compared { gates, machine }) = (&self.encoding, self.design);
        let mut path = match self.start {
            Start::Initial => Path::at(first),
            Start::Uniform | Start::Steady => {
                let anything = encoding.diagrams.constant(true);
                encoding.path_to(self.reached()?, &anything, &encoding.only(&first)?)?.ok_or_else(lost)?
            }
        };
        let prefix = path.inputs.len();
        path.inputs.extend_from_slice(taken);
        let (path, limits) = (encoding.whole_path(gates, &path)?, encoding.diagrams.budget().limits);
        let packed = |state: &[u64]| -> Box<[u64]> {
            state.iter().copied().chain(std::iter::repeat(0)).take(machine.state_words()).collect()
        };
        let steps = path.steps.iter().map(|step| Transition { next: packed(&step.next), ..step.clone() }).collect();
        let run = Trace::replay(machine, &ir::Path { steps, ..ir::Path::at(packed(&path.start)) }, &limits)?;
        let sinking =
            Trace::search(machine, [Some(packed(path.end()))], &word[taken.len()..], &limits, |_, (), _| Some(()))?;
        let sinking = sinking.ok_or_else(Trace::refusal)?;
        Ok(Trace { prefix, steps: [run.steps, sinking.steps].concat(), ..sinking })
    }
}
