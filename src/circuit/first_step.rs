//! Whether a circuit's assumptions allow a first step.

use rustc_hash::{FxHashMap, FxHashSet};

use super::bdd::{BOTTOM, Bdd, Bdds};
use super::gates::{Gates, Start};
use super::logic::{Logic, Origin, Scratch};
use super::netlist::{Check, CheckKind, Lit, Netlist};
use super::order::sources_in_order;
use crate::diagnostic::Diagnostic;
use crate::ir::has_bit;
use crate::limits::{Limit, Limits};

/// Whether some input makes the condition true in some start. A start has a bit for each of the `kept` latches.
fn can_meet(netlist: &Netlist, condition: Lit, kept: &[usize], start: &Start, limits: &Limits) -> Result<bool, Limit> {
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
    pub fn has_first_step(&self, limits: &Limits) -> Result<bool, Limit> {
        let all: Vec<usize> = (0..self.netlist.latches.len()).collect();
        can_meet(&self.netlist, self.constraint(), &all, &self.start, limits)
    }
}

/// For a subject whose assumptions, whatever their source, allow no first step.
pub fn no_first_step() -> Diagnostic {
    Diagnostic::error("E0604", "no input meets the assumptions in the first step, so there is no run to ask about")
}

/// The error, if the design's own assumptions allow no first step. It shows one that is to blame.
pub fn refusal(running: &Netlist, kept: &[usize], start: &Start, limits: &Limits) -> Result<Option<Diagnostic>, Limit> {
    if can_meet(running, running.constraint, kept, start, limits)? {
        return Ok(None);
    }
    let (mut netlist, mut so_far, mut blamed) = (running.clone(), Lit::TRUE, None);
    for check in running.checks.iter().filter(|check| check.kind == CheckKind::Assumption) {
        so_far = netlist.aig.and(so_far, !check.broken);
        if !can_meet(&netlist, so_far, kept, start, limits)? {
            blamed = Some(check);
            break;
        }
    }
    let mut error = no_first_step();
    if let Some(Check { name, place, broken, .. }) = blamed {
        let company =
            if can_meet(running, !*broken, kept, start, limits)? { " along with those before it" } else { "" };
        error = error.note(format!("`{name}` cannot be met{company}"));
        if let Some((span, source)) = place.as_ref().and_then(|place| place.span().zip(place.source.as_ref())) {
            error = error.at(span, "").in_source(source);
        }
    }
    Ok(Some(error.note("the reset is released then, and the ties are in place")))
}
