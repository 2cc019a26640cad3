//! The error for assumptions that allow no first step.

use crate::diagnostic::Diagnostic;
use crate::gates::{Check, CheckKind, Lit, Netlist, Start, can_meet};
use crate::limits::{Limit, Limits};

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
        error = error.note(format!("`{name}` cannot be met{company}")).placed_as(place.as_ref(), "");
    }
    Ok(Some(error.note("the reset is released then, and the ties are in place")))
}
