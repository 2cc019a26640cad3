//! Says which registers and inputs made the diagrams too large.

use std::collections::BTreeMap;

use super::encoding::{Encoding, Role};
use crate::gates::Naming;
use crate::limits::Limit;

/// So many are named.
const MAX_NAMED: usize = 3;

/// A name without its indices, which stands for all the bits and copies of a register or a port.
fn stem(name: &str) -> String {
    let mut pieces = name.split(['[', ']']).step_by(2).collect::<Vec<_>>();
    pieces.retain(|piece| !piece.is_empty());
    pieces.join("[*]")
}

#[derive(Default)]
struct Cost {
    bits: usize,
    /// How many times the width of the diagrams doubles across its variables, in sixteenths.
    doublings: u32,
}

fn sixteenths_of_log(width: usize) -> u32 {
    let width = width as u64 + 1;
    16 * width.ilog2() + ((16 * width) >> width.ilog2()) as u32 - 16
}

impl Encoding {
    /// As [`Encoding::explain`], with a clause that says how far the work got.
    pub fn explain_at(&self, limit: Limit, reach: &str) -> Limit {
        match limit {
            Limit::Work(_) | Limit::Cancelled => limit,
            _ => self.explain(limit.explained(format!("; {reach}"))),
        }
    }

    /// Adds to a limit what was the cost, and what would help. Running out of work is left for the caller to see.
    pub fn explain(&self, limit: Limit) -> Limit {
        if matches!(limit, Limit::Work(_) | Limit::Cancelled) {
            return limit;
        }
        // A variable is to blame if the diagrams are wider below it than at it, since they then remember its value.
        let mut widths = self.diagrams.widths();
        widths.retain(|&(variable, _)| !matches!(self.roles[variable as usize], Role::Next(_)));
        let mut costs: BTreeMap<(bool, String), Cost> = BTreeMap::new();
        let mut widest = 0;
        for (position, &(variable, width)) in widths.iter().enumerate() {
            let key = match self.roles[variable as usize] {
                Role::Input(input) | Role::Coin(input) => (true, stem(&self.netlist.inputs[input].name)),
                Role::State(latch) | Role::Next(latch) => (false, stem(&self.netlist.latches[latch].name)),
            };
            widest = widest.max(sixteenths_of_log(width));
            let below = widths.get(position + 1).map_or(0, |&(_, width)| sixteenths_of_log(width));
            if matches!(self.roles[variable as usize], Role::State(it) if self.netlist.latches[it].naming == Naming::Hidden)
            {
                continue;
            }
            let cost = costs.entry(key).or_default();
            cost.bits += 1;
            cost.doublings += below.saturating_sub(widest);
        }
        let mut costs: Vec<_> = costs.into_iter().filter(|(_, cost)| cost.doublings > 0).collect();
        costs.sort_by_key(|(_, cost)| std::cmp::Reverse(cost.doublings));
        let most = costs.first().map_or(0, |(_, cost)| cost.doublings);
        costs.retain(|(_, cost)| 4 * cost.doublings >= most);
        costs.truncate(MAX_NAMED);
        if costs.is_empty() {
            return limit;
        }
        let described = costs.iter().map(|((is_input, name), cost)| {
            let kind = if *is_input { "input" } else { "register" };
            format!("the {kind} `{name}` ({} bit{})", cost.bits, if cost.bits == 1 { "" } else { "s" })
        });
        let is_optional =
            |name: &str| !self.essential.iter().any(|&input| stem(&self.netlist.inputs[input].name) == name);
        // A model has no `--tie`, and only its gates have arrays or name an input in brackets.
        let can_tie = |name: &str| self.netlist.indices.is_empty() && !name.starts_with('(') && is_optional(name);
        let tie = costs.iter().find(|((is_input, name), _)| *is_input && can_tie(name));
        let tie = tie.map_or(String::new(), |((_, name), _)| format!("`--tie {name}=VALUE`, or "));
        limit.explained(format!(
            ". Most of the cost is in {}: try {tie}a smaller instance with `-D`",
            described.collect::<Vec<_>>().join(", ")
        ))
    }
}
