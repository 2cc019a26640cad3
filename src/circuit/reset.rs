//! The state that a circuit is in when its reset is released, if its inputs were at rest.

use rustc_hash::{FxHashMap, FxHashSet};

use super::roles::Roles;
use crate::diagnostic::Diagnostic;
use crate::gates::bdd::{Bdd, Bdds};
use crate::gates::logic::{Logic, Origin, Scratch, pack, toss};
use crate::gates::names::abridge;
use crate::gates::order::sources_in_order;
use crate::gates::{Gate, MAX_START_STATES, Netlist, Start, too_many_starts};
use crate::limits::{Limit, Limits, Stop};

/// The reset is held until the latches stop changing, or for this many cycles.
pub const LONGEST_RESET: usize = 64;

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

/// The latches at the end of the reset.
///
/// The simulation is symbolic: a random input and a latch with no initial value are each a coin. Other inputs rest.
pub struct Reset {
    pub bdds: Bdds,
    pub values: Vec<Bdd>,
    /// The latches that bear on the kept ones. Their levels follow those of the random inputs.
    pub moving: Vec<usize>,
    pub cycles: usize,
    restless: Vec<bool>,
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

        // With the random inputs as coins, `first_signal` tells whether a value depends on the power-up.
        let coins = roles.coins.len() as u32;
        let (mut bdds, mut scratch) = (Bdds::new(coins, limits), Scratch::default());
        let mut inputs = Vec::from_iter(resting.iter().copied().map(Bdd::from));
        roles.coins.iter().zip(0..).for_each(|(&pin, level)| inputs[pin] = bdds.variable(level));
        let mut values = vec![Bdd::FALSE; held.latches.len()];
        for (&latch, level) in moving.iter().zip(coins..) {
            values[latch] = held.latches[latch].initial.map_or_else(|| bdds.variable(level), Bdd::from);
        }
        let (mut restless, mut cycles) = (vec![false; values.len()], 0);
        for cycle in 0..if roles.resets.is_empty() { 0 } else { LONGEST_RESET } {
            limits.check()?;
            cycles += 1;
            let origin = |origin| match origin {
                Origin::Input(pin) => inputs[pin],
                Origin::Latch(latch) => values[latch],
            };
            let (next, mut changed) = (logic.evaluate(&mut bdds, &mut scratch, origin)?, false);
            for (&latch, value) in moving.iter().zip(next) {
                let differs = std::mem::replace(&mut values[latch], value) != value;
                changed |= differs;
                restless[latch] |= differs && cycle >= LONGEST_RESET / 2;
            }
            if !changed {
                restless.fill(false);
                break;
            }
        }

        Ok(Reset { bdds, values, moving, cycles, restless })
    }
}

/// The distribution of the `kept` latches after reset, and warnings about those that it does not decide.
pub fn start(
    netlist: &Netlist,
    roles: &Roles,
    resting: &[bool],
    kept: &[usize],
    limits: &Limits,
) -> Result<(Start, Vec<Diagnostic>), Stop> {
    let Reset { bdds, values, restless, .. } = Reset::hold(netlist, roles, resting, kept, limits)?;
    let is_unknown = |latch: usize| bdds.first_signal(values[latch]) != crate::gates::bdd::BOTTOM;
    let names = |pick: &dyn Fn(usize) -> bool| -> Vec<String> {
        kept.iter().filter(|&&latch| pick(latch)).map(|&latch| netlist.latches[latch].name.clone()).collect()
    };
    let (unknown, restless) = (names(&is_unknown), names(&|latch| restless[latch] && !is_unknown(latch)));
    let mut functions: Vec<Bdd> = kept.iter().map(|&latch| values[latch]).collect();
    let mut start = Start { states: Vec::new(), unknown: lone_coins(&bdds, &functions) };
    start.unknown.iter().for_each(|&place| functions[place] = Bdd::FALSE);
    let tossed = toss(&bdds, &functions, MAX_START_STATES, |values, probability| {
        let mut state = vec![0; kept.len().div_ceil(64).max(1)];
        pack(values, &mut state);
        start.states.push((state, probability));
        Ok(())
    });
    match tossed {
        Err(Limit::Branches) => Err(too_many_starts(&unknown).into()),
        Err(limit) => Err(limit.into()),
        Ok(()) => Ok((start, warnings(&unknown, &restless, !roles.resets.is_empty()))),
    }
}

fn warnings(unknown: &[String], restless: &[String], has_reset: bool) -> Vec<Diagnostic> {
    let cause = if has_reset { "the reset leaves" } else { "there is no reset, which leaves" };
    let unknown = (!unknown.is_empty()).then(|| {
        Diagnostic::warning("W0601", format!("{cause} these latches unknown: {}", abridge(unknown)))
            .note("the result takes each to power up as 0 or 1 with equal probability")
            .help(if has_reset {
                "reset them, or give them an initial value"
            } else {
                "name the reset with `--reset PORT` or `--reset-low PORT`"
            })
    });
    let restless = (!restless.is_empty()).then(|| {
        Diagnostic::warning("W0602", format!("these latches keep changing during reset: {}", abridge(restless)))
            .note(format!("the result is for a reset of {LONGEST_RESET} cycles"))
    });
    unknown.into_iter().chain(restless).collect()
}
