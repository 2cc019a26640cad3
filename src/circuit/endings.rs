//! Every state in which a reset can end, when the adversary chooses the inputs afresh in each of its cycles, and
//! its length too if the latches do not settle.
//!
//! The netlist has the reset held, and its outputs are the assumptions. One that nothing can meet in a cycle, such as
//! `assume (!rst)`, is not about that cycle.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::reset::SETTLING_CYCLES;
use super::ternary::{Ternary, Values, lasting};
use crate::gates::bdd::{BOTTOM, Bdd, Bdds, too_many_nodes};
use crate::gates::logic::{Logic, Origin, Scratch};
use crate::gates::names::abridge;
use crate::gates::order::sources_in_order;
use crate::gates::{Aig, Gate, Gates, Lit, Netlist, Start};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

const MAX_NODES: usize = 1 << 21;
/// A reset that still leads to new states after so many cycles is not followed further.
const MOST_CYCLES: usize = 1 << 17;
/// More starts than this are described by a condition. Small circuits test both forms.
const MOST_LISTED: usize = if cfg!(test) { 2 } else { 1 << 10 };

/// The states of the `start` that meet the condition, if there is one.
pub struct Starts {
    pub start: Start,
    /// Its latches are the bits of a state.
    pub condition: Option<(Aig, Lit)>,
}

impl Starts {
    /// A start that fails the condition is left without a step, so that no run begins there. That takes one more latch.
    /// `latch_at` gives the gates' latch for a bit of the condition.
    pub fn impose_on(self, gates: &mut Gates, latch_at: impl Fn(usize) -> usize) {
        gates.start = self.start;
        let Some((aig, condition)) = self.condition else { return };
        let Netlist { aig: own, latches, .. } = &mut gates.netlist;
        let images = own.import(&aig, |source| match source {
            Gate::Latch(place) => latches[latch_at(place)].lit,
            _ => unreachable!("it reads no input"),
        });
        let has_started = gates.add_hidden_latch("(started)".to_owned());
        gates.set_next(has_started, Lit::TRUE);
        let is_allowed = gates.netlist.aig.or(has_started, images.of(condition));
        gates.constrain(is_allowed);
    }
}

/// The part of a netlist that bears on some latches during the reset.
pub struct Bearing {
    /// Those latches, and then the assumptions that share an input or a latch with them or with each other.
    roots: Vec<Lit>,
    assumptions: usize,
    pub inputs: Vec<usize>,
}

impl Bearing {
    pub fn on(netlist: &Netlist, latches: impl IntoIterator<Item = usize>) -> Bearing {
        let mut roots: Vec<Lit> = latches.into_iter().map(|latch| netlist.latches[latch].lit).collect();
        let assumptions = || netlist.outputs.iter().map(|pin| pin.lit).filter(|lit| !lit.is_constant());
        let reached = netlist.reached(roots.iter().copied().chain(assumptions()), true);
        let mut neighbours = vec![Vec::new(); reached.len()];
        for gate in (0..reached.len()).filter(|&gate| reached[gate]) {
            let operands = match netlist.aig.gates[gate] {
                Gate::And(a, b) => [a, b],
                Gate::Latch(latch) => [netlist.latches[latch].next, Lit::FALSE],
                Gate::False | Gate::Input(_) | Gate::Forward(_) => continue,
            };
            for operand in operands.into_iter().filter(|operand| !operand.is_constant()) {
                neighbours[gate].push(operand.gate());
                neighbours[operand.gate()].push(gate);
            }
        }
        let (mut is_joined, mut waiting) =
            (vec![false; reached.len()], Vec::from_iter(roots.iter().map(|it| it.gate())));
        while let Some(gate) = waiting.pop() {
            is_joined[gate] = true;
            waiting.append(&mut neighbours[gate]);
        }
        let latches = roots.len();
        roots.extend(assumptions().filter(|lit| is_joined[lit.gate()]));
        let inputs = (0..netlist.inputs.len()).filter(|&pin| is_joined[netlist.inputs[pin].lit.gate()]).collect();
        Bearing { assumptions: roots.len() - latches, roots, inputs }
    }

    pub fn has_assumptions(&self) -> bool {
        self.assumptions > 0
    }
}

/// A cycle as diagrams. It serves for as long as the same latches have the same sure values.
struct Step {
    nexts: Vec<Bdd>,
    assumptions: Vec<Bdd>,
    relation: Bdd,
}

/// One way through the reset.
pub struct Way {
    /// The latches that bear on where it ends, as they power up.
    pub power_up: Vec<(usize, bool)>,
    /// For each cycle, the level of every input.
    pub inputs: Vec<Vec<bool>>,
}

pub struct Endings<'n> {
    netlist: &'n Netlist,
    bdds: Bdds,
    /// For each gate that is an input or a latch, and bears on the end. A latch's next value has the level after it.
    levels: FxHashMap<usize, u32>,
    /// The latches among them, from the first level on.
    moving: Vec<usize>,
    /// For each cycle, its states with the inputs that are allowed in them, and its step.
    cycles: Vec<(Bdd, Rc<Step>)>,
    /// Where the reset can end: in the last cycle, and in those just before it.
    ends: Vec<Bdd>,
    /// All of those.
    states: Bdd,
    /// The latches that end the same whatever happens.
    sure: Vec<Ternary>,
}

impl<'n> Endings<'n> {
    pub fn new(netlist: &'n Netlist, bearing: &Bearing, limits: &Limits) -> Result<Endings<'n>, Limit> {
        let (mut levels, mut moving) = (FxHashMap::default(), Vec::new());
        for (gate, level) in sources_in_order(netlist, &bearing.roots, true).into_iter().zip((0..).step_by(2)) {
            levels.insert(gate, level);
            if let Gate::Latch(latch) = netlist.aig.gates[gate] {
                moving.push(latch);
            }
        }
        let mut bdds = Bdds::new(BOTTOM, limits);
        bdds.max_nodes = MAX_NODES;
        let sure = netlist.latches.iter().map(|latch| latch.initial).collect();
        let mut endings =
            Endings { netlist, bdds, levels, moving, cycles: Vec::new(), ends: Vec::new(), states: Bdd::TRUE, sure };
        match endings.hold(&bearing.roots[bearing.roots.len() - bearing.assumptions..]) {
            Err(limit) if limit == too_many_nodes() => {
                endings.moving.sort_unstable();
                let unsure = endings.moving.iter().filter(|&&latch| endings.sure[latch].is_none());
                let names: Vec<String> = unsure.map(|&latch| netlist.latches[latch].name.clone()).collect();
                let remedy = if endings.ends.is_empty() { "" } else { ", which it does not stop; reset them" };
                Err(Limit::Other(format!("the reset can leave too many values in {}{remedy}", abridge(&names))))
            }
            held => held.map(|()| endings),
        }
    }

    fn level(&self, latch: usize) -> u32 {
        self.levels[&self.netlist.latches[latch].lit.gate()]
    }

    fn sure_values(&self) -> Vec<Ternary> {
        self.moving.iter().map(|&latch| self.sure[latch]).collect()
    }

    fn step(&mut self, logic: &Logic) -> Result<Step, Limit> {
        let variable = |origin: &Origin| match *origin {
            Origin::Input(pin) => self.bdds.variable(self.levels[&self.netlist.inputs[pin].lit.gate()]),
            Origin::Latch(latch) => {
                let level = self.levels[&self.netlist.latches[latch].lit.gate()];
                self.sure[latch].map_or_else(|| self.bdds.variable(level), Bdd::from)
            }
        };
        let mut origins = logic.origins.iter().map(variable).collect::<Vec<_>>().into_iter();
        let mut nexts =
            logic.evaluate(&mut self.bdds, &mut Scratch::default(), |_| origins.next().expect("each has one"))?;
        let (assumptions, mut relation) = (nexts.split_off(self.moving.len()), Bdd::TRUE);
        for (&latch, &next) in self.moving.iter().zip(&nexts).rev() {
            let after = self.bdds.variable(self.level(latch) + 1);
            let update = self.bdds.equal(after, next)?;
            relation = self.bdds.and(update, relation)?;
        }
        Ok(Step { nexts, assumptions, relation })
    }

    fn allowed(&mut self, assumptions: &[Bdd]) -> Result<Bdd, Limit> {
        let mut allowed = self.states;
        for &assumption in assumptions {
            if self.bdds.and(self.states, assumption)? != Bdd::FALSE {
                allowed = self.bdds.and(allowed, assumption)?;
            }
        }
        Ok(if allowed == Bdd::FALSE { self.states } else { allowed })
    }

    fn advance(&mut self, step: Rc<Step>) -> Result<(), Limit> {
        self.bdds.limits.check()?;
        let allowed = self.allowed(&step.assumptions)?;
        let moves = self.bdds.and(allowed, step.relation)?;
        self.states = self.bdds.project(moves, |level| (level % 2 == 1).then(|| level - 1))?;
        self.cycles.push((allowed, step));
        Ok(())
    }

    /// Until the set of states stops changing, or else until no longer reset ends in a new one.
    fn hold(&mut self, assumptions: &[Lit]) -> Result<(), Limit> {
        let netlist = self.netlist;
        let nexts = self.moving.iter().map(|&latch| netlist.latches[latch].next);
        let logic = Logic::new(netlist, &nexts.chain(assumptions.iter().copied()).collect::<Vec<_>>());
        for &latch in self.moving.iter().rev() {
            if let Some(initial) = self.sure[latch] {
                let variable = self.bdds.variable(self.level(latch));
                self.states = self.bdds.and(variable.inverted_if(!initial), self.states)?;
            }
        }
        let (mut steps, free) = (FxHashMap::default(), vec![None; netlist.inputs.len()]);
        for _ in 0..SETTLING_CYCLES {
            let (key, states) = (self.sure_values(), self.states);
            if !steps.contains_key(&key) {
                steps.insert(key.clone(), Rc::new(self.step(&logic)?));
            }
            self.advance(steps[&key].clone())?;
            let sure = Values::new(netlist, &free, &self.sure).next_latches();
            if std::mem::replace(&mut self.sure, sure) == self.sure && states == self.states {
                self.ends.push(states);
                return Ok(());
            }
        }
        self.sure = lasting(netlist, &[], self.sure.clone(), &self.bdds.limits)?;
        let (step, mut all) = (Rc::new(self.step(&logic)?), Bdd::FALSE);
        while self.cycles.len() < MOST_CYCLES {
            self.ends.push(self.states);
            let more = self.bdds.or(all, self.states)?;
            if std::mem::replace(&mut all, more) == more {
                self.states = all;
                return Ok(());
            }
            self.advance(step.clone())?;
        }
        Err(too_many_nodes())
    }

    /// A state has a bit for each of `latches`, which is 0 where there is none. Its probability means nothing.
    pub fn starts(&mut self, latches: &[Option<usize>]) -> Result<Starts, Limit> {
        let (mut state, mut open) = (vec![0; latches.len().div_ceil(64).max(1)], Vec::new());
        for (place, latch) in latches.iter().enumerate().filter_map(|(place, latch)| Some((place, (*latch)?))) {
            match self.sure[latch] {
                Some(value) => state[place / 64] |= u64::from(value) << (place % 64),
                None => open.push((self.level(latch), place)),
            }
        }
        let wanted: FxHashSet<u32> = open.iter().map(|&(level, _)| level).collect();
        let states = self.bdds.project(self.states, |level| wanted.contains(&level).then_some(level))?;
        let support = self.bdds.support(states);
        let (mut listed, mut unknown): (Vec<_>, Vec<_>) =
            open.into_iter().partition(|(level, _)| support.contains(level));
        listed.sort_unstable();
        let (mut found, mut waiting) = (Vec::new(), vec![(states, 0, state.clone())]);
        while let Some((rest, depth, state)) = waiting.pop() {
            let Some(&(level, place)) = listed.get(depth) else {
                found.push(state);
                if found.len() > MOST_LISTED {
                    break;
                }
                continue;
            };
            let [low, high] = self.bdds.cofactors(rest, level);
            if high != Bdd::FALSE {
                let mut set = state.clone();
                set[place / 64] |= 1 << (place % 64);
                waiting.push((high, depth + 1, set));
            }
            waiting.extend((low != Bdd::FALSE).then_some((low, depth + 1, state)));
        }
        let mut condition = None;
        if found.len() > MOST_LISTED {
            let mut aig = Aig::default();
            let bits = listed.iter().map(|&(level, place)| (level, aig.push(Gate::Latch(place)))).collect();
            let lit = self.as_gates(states, &bits, &mut aig);
            (found, condition) = (vec![state], Some((aig, lit)));
            unknown.extend(listed);
        }
        found.sort_unstable();
        unknown.sort_unstable_by_key(|&(_, place)| place);
        let each = Rational::new(1, found.len() as i64);
        let states = found.into_iter().map(|state| (state, each.clone())).collect();
        Ok(Starts {
            start: Start { states, unknown: unknown.into_iter().map(|(_, place)| place).collect() },
            condition,
        })
    }

    /// A gate for each node says that the bits lead there. Built from the leaves up, the gates would pair bits that have
    /// nothing to do with each other, and mislead the search for an order.
    fn as_gates(&self, f: Bdd, bits: &FxHashMap<u32, Lit>, aig: &mut Aig) -> Lit {
        let mut waiting = BTreeMap::from([((self.bdds.level(f), f), Lit::TRUE)]);
        while let Some(entry) = waiting.first_entry().filter(|entry| entry.key().0 != BOTTOM) {
            let ((level, f), leads_here) = entry.remove_entry();
            for (side, is_low) in self.bdds.cofactors(f, level).into_iter().zip([true, false]) {
                if side != Bdd::FALSE {
                    let leads_there = aig.and(leads_here, bits[&level].inverted_if(is_low));
                    let so_far = waiting.entry((self.bdds.level(side), side)).or_insert(Lit::FALSE);
                    *so_far = aig.or(*so_far, leads_there);
                }
            }
        }
        waiting[&(BOTTOM, Bdd::TRUE)]
    }

    /// A way that ends with these latches so, if there is one. Inputs keep their `resting` levels where they can.
    pub fn way_to(&mut self, ending: &[(usize, bool)], resting: &[bool]) -> Result<Option<Way>, Limit> {
        if ending.iter().any(|&(latch, value)| self.sure[latch] == Some(!value)) {
            return Ok(None);
        }
        let pins = self.netlist.inputs.iter().enumerate();
        let pins: Vec<_> =
            pins.filter_map(|(pin, it)| Some((pin, *self.levels.get(&it.lit.gate())? as usize))).collect();
        let mut chosen = vec![false; 2 * self.levels.len()];
        pins.iter().for_each(|&(pin, level)| chosen[level] = resting[pin]);
        let mut open = Vec::from_iter(ending.iter().filter(|&&(latch, _)| self.sure[latch].is_none()));
        open.sort_unstable_by_key(|&&(latch, _)| self.level(latch));
        let mut wanted = Bdd::TRUE;
        for &(latch, value) in open.into_iter().rev() {
            let variable = self.bdds.variable(self.level(latch));
            wanted = self.bdds.and(wanted, variable.inverted_if(!value))?;
        }
        let mut length = None;
        for (&end, cycles) in self.ends.iter().zip(self.cycles.len() + 1 - self.ends.len()..) {
            let end = self.bdds.and(end, wanted)?;
            if end != Bdd::FALSE && self.bdds.satisfy(end, &mut chosen) {
                length = Some(cycles);
                break;
            }
        }
        let Some(length) = length else { return Ok(None) };
        let mut inputs = vec![resting.to_vec(); length];
        for ((allowed, step), inputs) in self.cycles[..length].iter().zip(&mut inputs).rev() {
            let mut arrives = Bdd::TRUE;
            for (&latch, &next) in self.moving.iter().zip(&step.nexts).rev() {
                arrives = self.bdds.and(next.inverted_if(!chosen[self.level(latch) as usize]), arrives)?;
            }
            let moves = self.bdds.and(*allowed, arrives)?;
            assert!(self.bdds.satisfy(moves, &mut chosen), "each state of a cycle comes from the one before");
            pins.iter().for_each(|&(pin, level)| inputs[pin] = chosen[level]);
        }
        let power_up = self.moving.iter().map(|&latch| (latch, chosen[self.level(latch) as usize])).collect();
        Ok(Some(Way { power_up, inputs }))
    }
}
