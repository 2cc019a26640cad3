//! Can an unknown value change an output? Two copies of a circuit get the same inputs and coins, and power up alike. In
//! the first the unknown values are at rest, and in the second they are the adversary's.
//!
//! The second copy's latches are stored as their differences from the first's, so that what is alike stays 0.

use rustc_hash::{FxHashMap, FxHashSet};

use super::endings::{Bearing, Endings, Starts};
use super::wired::Wired;
use crate::diagnostic::Diagnostic;
use crate::gates::names::{grouped, vector_of};
use crate::gates::{Gate, Gates, Images, Lit, Netlist, Start};
use crate::ir::has_bit;
use crate::limits::{Limit, Limits};

pub enum Cause {
    /// The name of an input, which is read during the reset.
    Input(String),
    /// A remark that shows an `x`, an undriven net or a read out of range.
    Source(Diagnostic),
}

/// Unknown values with one cause.
pub struct Doubt {
    pub cause: Cause,
    pub(super) pins: Vec<usize>,
}

/// How far a miter follows a difference.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Follow {
    /// One in a latch counts already. This takes no further latches, and is mostly enough to show that there is none.
    ToLatches,
    ToOutputs,
}

/// The gates have the first copy's signals.
pub struct Miter {
    pub gates: Gates,
    /// True in a step in which the copies differ.
    pub differs: Lit,
}

/// The latches that differ already, and those that they or these inputs reach.
pub(super) fn tainted(netlist: &Netlist, pins: &[usize], differing: &[usize]) -> Vec<usize> {
    let mut readers = vec![Vec::new(); netlist.aig.gates.len()];
    for (position, gate) in netlist.aig.gates.iter().enumerate() {
        match *gate {
            Gate::And(a, b) => [a, b].iter().for_each(|operand| readers[operand.gate()].push(position)),
            Gate::Latch(latch) => readers[netlist.latches[latch].next.gate()].push(position),
            Gate::False | Gate::Input(_) | Gate::Forward(_) => {}
        }
    }
    let sources = pins.iter().map(|&pin| netlist.inputs[pin].lit);
    let sources = sources.chain(differing.iter().map(|&latch| netlist.latches[latch].lit));
    let (mut is_tainted, mut waiting) = (vec![false; readers.len()], Vec::from_iter(sources.map(Lit::gate)));
    while let Some(gate) = waiting.pop() {
        is_tainted[gate] = true;
        waiting.append(&mut readers[gate]);
    }
    (0..netlist.latches.len()).filter(|&latch| is_tainted[netlist.latches[latch].lit.gate()]).collect()
}

/// The two copies, with no outputs. A latch for each of the `differing` ones follows the first copy's. The inputs at
/// `rest` are constant, but for the `free` ones in the second copy.
fn doubled(netlist: &Netlist, rest: &[(usize, bool)], free: &[usize], differing: &[usize]) -> (Netlist, [Images; 2]) {
    let mut both = Netlist { name: netlist.name.clone(), ..Netlist::default() };
    let inputs: Vec<Lit> = netlist.inputs.iter().map(|pin| both.add_input(pin.name.clone())).collect();
    let latches: Vec<Lit> = netlist.latches.iter().map(|it| both.add_latch(it.name.clone(), it.initial)).collect();
    let name = |latch: usize| netlist.latches[latch].name.clone();
    let differences: Vec<Lit> = differing.iter().map(|&latch| both.add_latch(name(latch), Some(false))).collect();
    let mut first = (inputs.clone(), latches);
    rest.iter().for_each(|&(pin, level)| first.0[pin] = level.into());
    let mut second = first.clone();
    free.iter().for_each(|&pin| second.0[pin] = inputs[pin]);
    for (&latch, difference) in differing.iter().zip(differences) {
        second.1[latch] = both.aig.xor(first.1[latch], difference);
    }
    let copies = [first, second].map(|(inputs, latches)| {
        both.aig.import(&netlist.aig, |source| match source {
            Gate::Input(pin) => inputs[pin],
            Gate::Latch(latch) => latches[latch],
            _ => unreachable!("a source is an input or a latch"),
        })
    });
    netlist.latches.iter().zip(&mut both.latches).for_each(|(latch, copy)| copy.next = copies[0].of(latch.next));
    for (&latch, place) in differing.iter().zip(netlist.latches.len()..) {
        let [first, second] = copies.each_ref().map(|copy| copy.of(netlist.latches[latch].next));
        both.latches[place].next = both.aig.xor(first, second);
    }
    (both, copies)
}

impl Wired {
    /// The unknown values that have a path to an output, if the processes are idle during the reset.
    pub fn doubts(&self) -> Vec<Doubt> {
        let coins: FxHashSet<&usize> = self.roles.coins.iter().collect();
        let sampled = self.resetting.with_idle_processes().1.inputs.into_iter().filter(|pin| !coins.contains(pin));
        let open: FxHashSet<usize> = sampled.chain(self.unknown_pins.iter().copied()).collect();
        let name = |pin: &usize| vector_of(&self.design.inputs[*pin].name);
        let inputs = grouped((0..self.design.port_inputs()).filter(|pin| open.contains(pin)), name);
        let inputs = inputs.into_iter().map(|pins| Doubt { cause: Cause::Input(name(&pins[0]).to_owned()), pins });
        let unknowns = self.design.unknowns.iter().filter(|unknown| open.contains(&unknown.pin));
        let places = grouped(unknowns, |it| (it.place.file(), it.place.span().map(|span| span.start)));
        let places = places.into_iter().map(|bits| Doubt {
            cause: Cause::Source(bits[0].place.clone()),
            pins: bits.iter().map(|unknown| unknown.pin).collect(),
        });
        inputs.chain(places).collect()
    }

    /// The latches that matter and keep changing during the reset, so that its length decides where they start.
    pub fn restless(&self) -> Vec<String> {
        self.resetting.restless.iter().map(|&latch| self.design.latches[latch].name.clone()).collect()
    }

    /// The pairs of states that the reset can leave: the kept latches and then their differences. None if they are
    /// always alike.
    fn start_of_pairs(&self, free: &[usize], limits: &Limits) -> Result<Option<Starts>, Limit> {
        let (netlist, bearing) = self.resetting.with_idle_processes();
        if !bearing.inputs.iter().any(|pin| free.contains(pin)) {
            return Ok(None);
        }
        let rest = (0..netlist.inputs.len()).filter(|pin| !self.roles.coins.contains(pin));
        let rest: Vec<_> = rest.map(|pin| (pin, self.resting[pin])).collect();
        let differing = tainted(&netlist, free, &[]);
        let (mut both, [_, second]) = doubled(&netlist, &rest, free, &differing);
        both.outputs.clone_from(&netlist.outputs);
        both.outputs.iter_mut().for_each(|assumption| assumption.lit = second.of(assumption.lit));

        let difference_of: FxHashMap<usize, usize> = differing.into_iter().zip(netlist.latches.len()..).collect();
        let [open, unread] = [&self.resetting.open, &self.resetting.unread].map(FxHashSet::from_iter);
        let own = self.kept.iter().map(|latch| (!unread.contains(latch)).then_some(*latch));
        let differences =
            self.kept.iter().map(|latch| difference_of.get(latch).copied().filter(|_| open.contains(latch)));
        let differences: Vec<_> = differences.collect();
        let wanted = self.resetting.open.iter().chain(differences.iter().flatten()).copied();
        let mut endings = Endings::new(&both, &Bearing::on(&both, wanted), limits)?;
        let apart = endings.starts(&differences)?.start;
        if apart.unknown.is_empty() && apart.states.iter().all(|(state, _)| state.iter().all(|&word| word == 0)) {
            return Ok(None);
        }
        endings.starts(&own.chain(differences).collect::<Vec<_>>()).map(Some)
    }

    /// With only these doubts left to the adversary. None if the copies cannot differ.
    pub fn miter(&self, doubts: &[&Doubt], follow: Follow, limits: &Limits) -> Result<Option<Miter>, Limit> {
        let (netlist, count) = (&self.open.netlist, self.kept.len());
        let pins: Vec<usize> = doubts.iter().flat_map(|doubt| doubt.pins.iter().copied()).collect();
        let pairs = self.start_of_pairs(&pins, limits)?;
        let is_free: FxHashSet<usize> = pins.into_iter().collect();
        let signals = self.unknown_pins.iter().zip(self.open.alphabet.inputs.len() - self.unknown_pins.len()..);
        let rest: Vec<_> = signals.clone().map(|(_, signal)| (signal, false)).collect();
        let free: Vec<_> = signals.filter(|(pin, _)| is_free.contains(pin)).map(|(_, signal)| signal).collect();

        let bit = |state: &[u64], place: usize| has_bit(state, place as u32);
        let starts_apart = |latch: &usize| {
            let is_set = |pairs: &Start| pairs.states.iter().any(|(state, _)| bit(state, count + latch));
            pairs
                .as_ref()
                .is_some_and(|Starts { start: pairs, .. }| pairs.unknown.contains(&(count + latch)) || is_set(pairs))
        };
        let apart: Vec<usize> = (0..count).filter(starts_apart).collect();
        let differing = if follow == Follow::ToOutputs { tainted(netlist, &free, &apart) } else { apart };
        let (mut both, copies) = doubled(netlist, &rest, &free, &differing);
        let mut watched: Vec<Lit> = netlist.outputs.iter().map(|pin| pin.lit).chain([netlist.constraint]).collect();
        let stored: FxHashSet<&usize> = differing.iter().collect();
        watched.extend((0..count).filter(|latch| !stored.contains(latch)).map(|latch| netlist.latches[latch].next));
        let differences: Vec<Lit> =
            watched.into_iter().map(|lit| both.aig.xor(copies[0].of(lit), copies[1].of(lit))).collect();
        let differs = both.aig.any(differences);
        both.constraint = both.aig.or(copies[0].of(netlist.constraint), copies[1].of(netlist.constraint));
        both.outputs.clone_from(&netlist.outputs);
        both.outputs.iter_mut().for_each(|pin| pin.lit = copies[0].of(pin.lit));

        let (alphabet, start) = (self.open.alphabet.clone(), self.open.start.clone());
        let mut gates = Gates { netlist: both, alphabet, start, bad: Vec::new(), chance: Vec::new() };
        let words = gates.state_words();
        gates.start.states.iter_mut().for_each(|(state, _)| state.resize(words, 0));
        if let Some(mut pairs) = pairs {
            let places: Vec<usize> = (0..count).chain(differing.iter().map(|latch| count + latch)).collect();
            let latch_at = |place: usize| places.binary_search(&place).expect("what can differ has a latch");
            for (state, _) in &mut pairs.start.states {
                let word =
                    |places: &[usize]| places.iter().rev().fold(0, |word, &at| word << 1 | u64::from(bit(state, at)));
                *state = places.chunks(64).map(word).collect();
            }
            pairs.start.unknown.iter_mut().for_each(|place| *place = latch_at(*place));
            pairs.impose_on(&mut gates, latch_at);
        }
        Ok((differs != Lit::FALSE).then_some(Miter { gates, differs }))
    }
}
