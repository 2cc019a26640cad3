//! The state that a circuit is in when its reset is released, if its inputs were at rest.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::miter::tainted;
use super::roles::Roles;
use crate::diagnostic::Diagnostic;
use crate::gates::bdd::{BOTTOM, Bdd, Bdds};
use crate::gates::logic::{Logic, Origin, Scratch, pack, toss};
use crate::gates::names::abridge;
use crate::gates::order::sources_in_order;
use crate::gates::{Gate, MAX_START_STATES, Netlist, Start, too_many_starts};
use crate::limits::{Limit, Limits, Stop};
use crate::number::Rational;

/// The reset is held until the latches stop changing. If they still change after so many cycles, it may end at any time.
pub const SETTLING_CYCLES: usize = 64;

/// The positions of the functions that are one variable, which no other reads.
fn lone_coins(bdds: &Bdds, functions: &[Bdd]) -> Vec<usize> {
    let is_variable =
        |f: Bdd| !f.is_constant() && bdds.cofactors(f, bdds.level(f)).iter().all(|side| side.is_constant());
    let (variables, mut waiting): (Vec<Bdd>, Vec<Bdd>) = functions.iter().partition(|&&f| is_variable(f));
    let (mut readers, mut seen) = (FxHashMap::<u32, usize>::default(), FxHashSet::default());
    variables.into_iter().for_each(|f| *readers.entry(bdds.level(f)).or_default() += 1);
    while let Some(f) = waiting.pop() {
        if !f.is_constant() && seen.insert(f) {
            *readers.entry(bdds.level(f)).or_default() += 1;
            waiting.extend(bdds.cofactors(f, bdds.level(f)));
        }
    }
    let is_lone = |f: Bdd| is_variable(f) && readers[&bdds.level(f)] == 1;
    (0..functions.len()).filter(|&place| is_lone(functions[place])).collect()
}

/// The values of the functions that have some probability, packed. The `lone` ones are left 0.
fn outcomes(bdds: &Bdds, mut functions: Vec<Bdd>, lone: &[usize]) -> Result<Vec<(Vec<u64>, Rational)>, Limit> {
    lone.iter().for_each(|&place| functions[place] = Bdd::FALSE);
    let mut states = Vec::new();
    toss(bdds, &functions, MAX_START_STATES, |values, probability| {
        let mut state = vec![0; values.len().div_ceil(64).max(1)];
        pack(values, &mut state);
        states.push((state, probability));
        Ok(())
    })?;
    Ok(states)
}

/// The latches at the end of the reset.
///
/// The simulation is symbolic: a latch with no initial value is a coin, and so is a random input in each cycle. Other
/// inputs rest.
pub struct Reset {
    pub bdds: Bdds,
    pub values: Vec<Bdd>,
    /// A cycle earlier.
    before: Vec<Bdd>,
    /// The latches that bear on the kept ones. Their levels begin at `first_latch`.
    pub moving: Vec<usize>,
    /// The random inputs that those read. They have the first levels, cycle by cycle.
    pub coins: Vec<usize>,
    pub first_latch: usize,
    pub cycles: usize,
}

impl Reset {
    pub fn hold(
        netlist: &Netlist,
        roles: &Roles,
        resting: &[bool],
        kept: &[usize],
        limits: &Limits,
    ) -> Result<Reset, Limit> {
        let held = netlist.with_fixed(&roles.held(), &[]);
        let roots: Vec<_> = kept.iter().map(|&latch| held.latches[latch].lit).collect();
        let latch_at = |gate: usize| if let Gate::Latch(latch) = held.aig.gates[gate] { Some(latch) } else { None };
        let moving: Vec<usize> = sources_in_order(&held, &roots, true).into_iter().filter_map(latch_at).collect();
        let logic = Logic::new(&held, &moving.iter().map(|&latch| held.latches[latch].next).collect::<Vec<_>>());
        let is_read = held.cone(roots.iter().copied()).inputs;
        let coins: Vec<usize> = roles.coins.iter().copied().filter(|&pin| is_read[pin]).collect();

        // With the random inputs as coins, `first_signal` tells whether a value depends on the power-up.
        let first_latch = coins.len() * SETTLING_CYCLES;
        let (mut bdds, mut scratch) = (Bdds::new(first_latch as u32, limits), Scratch::default());
        let mut inputs = Vec::from_iter(resting.iter().copied().map(Bdd::from));
        let mut values = vec![Bdd::FALSE; held.latches.len()];
        for (&latch, level) in moving.iter().zip(first_latch as u32..) {
            values[latch] = held.latches[latch].initial.map_or_else(|| bdds.variable(level), Bdd::from);
        }
        let mut reset = Reset { bdds, before: values.clone(), values, moving, coins, first_latch, cycles: 0 };
        while !roles.resets.is_empty() && reset.cycles < SETTLING_CYCLES {
            limits.check()?;
            let Reset { bdds, values, before, moving, coins, cycles, .. } = &mut reset;
            coins.iter().zip(*cycles * coins.len()..).for_each(|(&pin, at)| inputs[pin] = bdds.variable(at as u32));
            before.clone_from(values);
            let origin = |origin| match origin {
                Origin::Input(pin) => inputs[pin],
                Origin::Latch(latch) => before[latch],
            };
            let next = logic.evaluate(bdds, &mut scratch, origin)?;
            moving.iter().zip(next).for_each(|(&latch, value)| values[latch] = value);
            *cycles += 1;
            // What takes a new coin in each cycle never stands still, but its distribution may. Values from the
            // power-up get time to go first.
            let is_due = !coins.is_empty() && cycles.is_power_of_two();
            let is_fading = |&at: &usize| values[at] != before[at] && bdds.first_signal(values[at]) != BOTTOM;
            if values == before || is_due && !moving.iter().any(is_fading) && reset.is_steady(&reset.moving)? {
                break;
            }
        }
        Ok(reset)
    }

    /// Whether the last cycle is known to have left the distribution of these latches as it was.
    fn is_steady(&self, latches: &[usize]) -> Result<bool, Limit> {
        let [before, after] = [&self.before, &self.values].map(|all| Vec::from_iter(latches.iter().map(|&at| all[at])));
        if before == after {
            return Ok(true);
        }
        if before.iter().zip(&after).any(|(f, g)| f != g && (f.is_constant() || g.is_constant())) {
            return Ok(false);
        }
        let (mut lone, still_lone) = (lone_coins(&self.bdds, &before), lone_coins(&self.bdds, &after));
        lone.retain(|place| still_lone.binary_search(place).is_ok());
        let listed = |functions| outcomes(&self.bdds, functions, &lone).map(BTreeMap::from_iter);
        match listed(before).and_then(|before| Ok(before == listed(after)?)) {
            Err(Limit::Branches) => Ok(false),
            is_steady => is_steady,
        }
    }

    /// Those of the `open` latches that may end otherwise if the reset is longer. The netlist has it `held`.
    pub fn restless(&self, held: &Netlist, open: &[usize]) -> Result<Vec<usize>, Limit> {
        let bearing = |latches: &[usize]| {
            let cone = held.cone(latches.iter().map(|&latch| held.latches[latch].lit)).latches;
            Vec::from_iter(self.moving.iter().copied().filter(|&latch| cone[latch]))
        };
        if self.cycles < SETTLING_CYCLES || self.is_steady(&bearing(open))? {
            return Ok(Vec::new());
        }
        let changed = Vec::from_iter(self.moving.iter().copied().filter(|&at| self.values[at] != self.before[at]));
        let reached = tainted(held, &[], &changed);
        Ok(open.iter().copied().filter(|latch| reached.binary_search(latch).is_ok()).collect())
    }

    /// The distribution of the `kept` latches, and a warning about those that the reset does not decide.
    pub fn start(&self, netlist: &Netlist, kept: &[usize]) -> Result<(Start, Option<Diagnostic>), Stop> {
        let Reset { bdds, values, .. } = self;
        let unknown = kept.iter().filter(|&&latch| bdds.first_signal(values[latch]) != BOTTOM);
        let names: Vec<String> = unknown.map(|&latch| netlist.latches[latch].name.clone()).collect();
        let functions: Vec<Bdd> = kept.iter().map(|&latch| values[latch]).collect();
        let unknown = lone_coins(bdds, &functions);
        match outcomes(bdds, functions, &unknown) {
            Err(Limit::Branches) => Err(too_many_starts(&names).into()),
            states => Ok((Start { states: states?, unknown }, left_unknown(&names, self.cycles > 0))),
        }
    }
}

fn left_unknown(names: &[String], has_reset: bool) -> Option<Diagnostic> {
    let cause = if has_reset { "the reset leaves" } else { "there is no reset, which leaves" };
    (!names.is_empty()).then(|| {
        Diagnostic::warning("W0601", format!("{cause} these latches unknown: {}", abridge(names)))
            .note("the result takes each to power up as 0 or 1 with equal probability")
            .help(if has_reset {
                "reset them, or give them an initial value"
            } else {
                "name the reset with `--reset PORT` or `--reset-low PORT`"
            })
    })
}
