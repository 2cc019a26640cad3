//! Latches that never change after reset, such as a register for a tied setting. What they cut off need not be kept.

use super::netlist::Netlist;
use super::reset::LONGEST_RESET;
use super::roles::Roles;
use super::ternary::{Ternary, Values};
use crate::limits::{Limit, Limits};

/// The search gives up, and finds no latch, if changes are still spreading after this many cycles.
const LONGEST_SEARCH: usize = 256;

fn next_latches(netlist: &Netlist, fixed: &[(usize, bool)], latches: &[Ternary]) -> Vec<Ternary> {
    let mut inputs = vec![None; netlist.inputs.len()];
    fixed.iter().for_each(|&(input, value)| inputs[input] = Some(value));
    Values::new(netlist, &inputs, latches).next_latches()
}

/// Each such latch with its value, as far as a three-valued simulation shows.
pub fn stuck_latches(netlist: &Netlist, roles: &Roles, limits: &Limits) -> Result<Vec<(usize, bool)>, Limit> {
    let mut latches: Vec<Ternary> = netlist.latches.iter().map(|latch| latch.initial).collect();
    for _ in 0..if roles.resets.is_empty() { 0 } else { LONGEST_RESET } {
        limits.check()?;
        let next = next_latches(netlist, &roles.held(), &latches);
        if std::mem::replace(&mut latches, next) == latches {
            break;
        }
    }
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
