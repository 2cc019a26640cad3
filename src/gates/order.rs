//! An order of inputs and latches for the diagrams that loading a circuit takes.

use super::{Gate, Lit, Netlist};

/// A latch finds its input through at most so many other latches.
const LONGEST_PIPELINE: usize = 8;

/// For each gate, the input that it reads by the fewest gates, and how many those are.
fn nearest_inputs(netlist: &Netlist) -> Vec<Option<(usize, usize)>> {
    let mut nearest = vec![None; netlist.aig.gates.len()];
    for _ in 0..LONGEST_PIPELINE {
        for (position, gate) in netlist.aig.gates.iter().enumerate() {
            let by_way_of = |lit: Lit| nearest[lit.gate()].map(|(distance, input)| (distance + 1, input));
            nearest[position] = match *gate {
                Gate::Input(_) => Some((0, position)),
                Gate::Latch(latch) => by_way_of(netlist.latches[latch].next),
                Gate::And(a, b) => by_way_of(a).into_iter().chain(by_way_of(b)).min(),
                Gate::False | Gate::Forward(_) => None,
            };
        }
    }
    nearest
}

/// The gates of those that the roots read, depth first. If it reads `through_latches`, each follows what it samples.
pub fn sources_in_order(netlist: &Netlist, roots: &[Lit], through_latches: bool) -> Vec<usize> {
    let (mut positions, mut sources) = (vec![None; netlist.aig.gates.len()], Vec::new());
    let mut waiting: Vec<Lit> = roots.iter().rev().copied().collect();
    while let Some(gate) = waiting.pop().map(Lit::gate) {
        if positions[gate].is_some() {
            continue;
        }
        positions[gate] = Some(sources.len());
        match netlist.aig.gates[gate] {
            Gate::And(a, b) => waiting.extend([b, a]),
            Gate::Input(_) => sources.push(gate),
            Gate::Latch(latch) => {
                sources.push(gate);
                waiting.extend(through_latches.then_some(netlist.latches[latch].next));
            }
            Gate::False | Gate::Forward(_) => {}
        }
    }
    if through_latches {
        let nearest = nearest_inputs(netlist);
        sources.sort_by_key(|&gate| {
            let (distance, input) = nearest[gate].unwrap_or((0, gate));
            (positions[input], distance)
        });
    }
    sources
}
