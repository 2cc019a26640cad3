//! Whether the constraint allows a first step.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bdd::{BOTTOM, Bdd, Bdds};
use super::logic::{Logic, Origin, Scratch};
use super::order::sources_in_order;
use super::{Gates, Lit, Netlist, Start};
use crate::ir::has_bit;
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// Whether some input makes the condition true in some start. A start has a bit for each of the `kept` latches.
pub fn can_meet(
    netlist: &Netlist,
    condition: Lit,
    kept: &[usize],
    start: &Start,
    limits: &Limits,
) -> Result<bool, Limit> {
    if condition.is_constant() {
        return Ok(condition == Lit::TRUE);
    }
    let unknown: FxHashSet<&usize> = start.unknown.iter().collect();
    let known = kept.iter().enumerate().filter(|(place, _)| !unknown.contains(place));
    let places: FxHashMap<usize, u32> = known.map(|(place, &latch)| (latch, place as u32)).collect();
    let (logic, mut bdds, mut scratch) =
        (Logic::new(netlist, &[condition]), Bdds::new(BOTTOM, limits), Scratch::default());
    let sources = sources_in_order(netlist, &[condition], false).into_iter().zip(0..);
    let variables: FxHashMap<usize, Bdd> = sources.map(|(gate, level)| (gate, bdds.variable(level))).collect();
    // Most assumptions are met when all that is open is low, and that takes no diagram.
    for is_low in [true, false] {
        for (state, _) in &start.states {
            limits.check()?;
            let open = |lit: Lit| if is_low { Bdd::FALSE } else { variables[&lit.gate()] };
            let origin = |origin| match origin {
                Origin::Latch(latch) if let Some(&place) = places.get(&latch) => has_bit(state, place).into(),
                Origin::Latch(latch) => open(netlist.latches[latch].lit),
                Origin::Input(pin) => open(netlist.inputs[pin].lit),
            };
            if logic.evaluate(&mut bdds, &mut scratch, origin)? != [Bdd::FALSE] {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

impl Gates {
    pub fn can_start_in(&self, state: &[u64], limits: &Limits) -> Result<bool, Limit> {
        let (mut known, all) = (state.to_vec(), Vec::from_iter(0..self.netlist.latches.len()));
        self.start.unknown.iter().for_each(|&latch| known[latch / 64] &= !(1 << (latch % 64)));
        let only = Start { states: vec![(state.to_vec(), Rational::ONE)], unknown: Vec::new() };
        Ok(self.start.states.iter().any(|(latches, _)| *latches == known)
            && can_meet(&self.netlist, self.netlist.start_condition, &all, &only, limits)?)
    }

    pub fn has_first_step(&self, limits: &Limits) -> Result<bool, Limit> {
        let all: Vec<usize> = (0..self.netlist.latches.len()).collect();
        can_meet(&self.netlist, self.constraint(), &all, &self.start, limits)
    }
}
