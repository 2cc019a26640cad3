//! Orders for a model's gates, whose text says what each latch belongs to.

use super::order::{Anchor, Cone};
use crate::budget::Budget;
use crate::gates::{Gate, Gates, Index, Lit};
use crate::group::SortId;
use crate::ir::Signals;
use crate::limits::Limit;

fn indices_of(signals: &Signals, signal: u32) -> Vec<Index> {
    let (family, position) = signals.locate(signal);
    let on_axes = signals.families()[family].axes.iter().zip(position);
    on_axes.map(|(axis, at)| Index { at, extent: signals.extent(axis), sort: axis.sort() }).collect()
}

/// The element of a sort that something belongs to. An array over a range is taken to have an element for each stretch
/// of the sort, if that comes out even.
fn owner(indices: &[Index], sort: SortId, size: usize) -> Option<usize> {
    let is_even = |it: &&Index| it.sort.is_none() && it.extent > 1 && size.is_multiple_of(it.extent);
    let index = indices.iter().find(|index| index.sort == Some(sort)).or(indices.first().filter(is_even))?;
    Some(index.at * size / index.extent)
}

/// What belongs to no element of the sort comes first, and then each element's own, the arrays with fewer axes first.
/// A coin, or a latch that a question has added, stays with what the gates combine it with.
fn by_sort(gates: &Gates, cone: &Cone, sort: SortId, budget: &mut Budget) -> Result<Option<Vec<usize>>, Limit> {
    let (netlist, alphabet) = (&gates.netlist, &gates.alphabet);
    let (size, inputs) = (alphabet.sorts().size(sort), &alphabet.inputs);
    let signals = inputs.all().map(|signal| (gates.input(signal), indices_of(inputs, signal)));
    let latches = netlist.latches.iter().zip(&netlist.indices).map(|(latch, indices)| (latch.lit, indices.clone()));
    let known: Vec<(Lit, Vec<Index>)> = signals.chain(latches).collect();
    let outputs = alphabet.outputs.all().map(|signal| (gates.output(signal), indices_of(&alphabet.outputs, signal)));
    let anchor = |(lit, indices): (Lit, Vec<Index>)| Some((lit, owner(&indices, sort, size)? as u32));
    let anchors: Vec<Anchor> = known.iter().cloned().chain(outputs).filter_map(anchor).collect();
    if anchors.is_empty() && sort > 0 {
        return Ok(None);
    }
    let mut places = vec![None; netlist.aig.gates.len()];
    for (lit, indices) in &known {
        let is_mover =
            matches!(netlist.aig.gates[lit.gate()], Gate::Input(at) if netlist.inputs[at].name.starts_with('('));
        let others: Vec<usize> =
            indices.iter().filter(|it| it.sort.is_some_and(|it| it != sort)).map(|it| it.at).collect();
        let is_own = indices.iter().any(|index| index.sort == Some(sort));
        places[lit.gate()] = Some((!is_mover, owner(indices, sort, size).filter(|_| !is_mover), is_own, others));
    }
    let (mut order, mut last) = (cone.order(&anchors, budget)?, (true, None, false, Vec::new()));
    for &source in &order {
        last = places[source].get_or_insert(last).clone();
    }
    order.sort_by(|&a, &b| places[a].cmp(&places[b]));
    Ok(Some(order))
}

/// One for each sort that has arrays. There is none for a circuit.
pub fn orders_by_arrays(gates: &Gates, cone: &Cone, budget: &mut Budget) -> Result<Vec<Vec<usize>>, Limit> {
    let sorts = gates.alphabet.sorts().all().filter(|_| !gates.netlist.indices.is_empty());
    sorts.filter_map(|sort| by_sort(gates, cone, sort, budget).transpose()).collect()
}
