//! Latches that never change after reset, such as a register for a tied setting. What they cut off need not be kept.

use super::roles::Roles;
use super::ternary::{Ternary, after_reset, next_latches};
use crate::gates::Netlist;
use crate::limits::{Limit, Limits};

/// The search gives up, and finds no latch, if changes are still spreading after this many cycles.
const LONGEST_SEARCH: usize = 256;

/// Each such latch with its value, as far as a three-valued simulation shows.
pub fn stuck_latches(netlist: &Netlist, roles: &Roles, limits: &Limits) -> Result<Vec<(usize, bool)>, Limit> {
    let mut latches = after_reset(netlist, roles, limits)?;
    for _ in 0..LONGEST_SEARCH {
        limits.check()?;
        let next = next_latches(netlist, &roles.released(), &latches);
        let steady: Vec<Ternary> = latches.iter().zip(next).map(|(&now, next)| now.filter(|_| now == next)).collect();
        if std::mem::replace(&mut latches, steady) == latches {
            return Ok(latches.into_iter().enumerate().filter_map(|(latch, value)| Some((latch, value?))).collect());
        }
    }
    Ok(Vec::new())
}
