//! The orders that are worth a trial, the likeliest first.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::order::{Anchor, Cone};
use crate::budget::Budget;
use crate::gates::{Gate, Gates, Lit, Naming};
use crate::ir::Signals;
use crate::limits::Limit;

/// Where a circuit has no processes, so many widths of its inputs are tried as their number.
const MOST_WIDTHS: usize = 3;
/// A narrower vector costs little wherever it stands.
const NARROWEST_WORD: usize = 6;

/// An input or a latch whose name ends in an index.
struct Bit {
    lit: Lit,
    index: usize,
    /// Of its vector.
    width: usize,
}

fn bits_of_vectors(gates: &Gates, cone: &Cone) -> Vec<Bit> {
    let inputs = gates.netlist.inputs.iter().map(|pin| (&pin.name, pin.lit));
    let named = inputs.chain(gates.netlist.latches.iter().map(|latch| (&latch.name, latch.lit)));
    let indexed = named.filter_map(|(name, lit)| {
        let (stem, index) = name.strip_suffix(']')?.rsplit_once('[')?;
        Some((stem, index.parse::<u16>().ok()?.into(), lit))
    });
    let indexed: Vec<(&str, usize, Lit)> = indexed.collect();
    let mut widths: FxHashMap<&str, usize> = FxHashMap::default();
    for &(stem, index, _) in &indexed {
        let width = widths.entry(stem).or_default();
        *width = (*width).max(index + 1);
    }
    let read = indexed.into_iter().filter(|&(.., lit)| cone.has(lit));
    read.map(|(stem, index, lit)| Bit { lit, index, width: widths[stem] }).collect()
}

fn anchors_by(gates: &Gates, position: impl Fn(&Signals, u32) -> Option<usize>) -> Vec<Anchor> {
    let (inputs, outputs) = (&gates.alphabet.inputs, &gates.alphabet.outputs);
    let of_inputs = inputs.all().filter_map(|signal| Some((gates.input(signal), position(inputs, signal)? as u32)));
    let of_outputs = outputs.all().filter_map(|signal| Some((gates.output(signal), position(outputs, signal)? as u32)));
    of_inputs.chain(of_outputs).collect()
}

/// The likeliest numbers of ports, each with the signals that belong to them. Where the circuit has no processes, the
/// bits of input vectors of one width may stand for them.
fn ports(gates: &Gates, cone: &Cone) -> Vec<(usize, Vec<Anchor>)> {
    let by_process = anchors_by(gates, |signals, signal| signals.processes_of(signal).first().copied());
    if let Some(last) = by_process.iter().map(|&(_, port)| port).max() {
        return vec![(last as usize + 1, by_process)];
    }
    let width = |signals: &Signals, family: usize| signals.first(family + 1) - signals.first(family);
    let inputs = &gates.alphabet.inputs;
    let read = inputs.all().filter(|&signal| cone.has(gates.input(signal)));
    let widths: BTreeSet<usize> =
        read.map(|signal| width(inputs, inputs.locate(signal).0)).filter(|&it| it > 1).collect();
    let by_bit = |wanted: usize| {
        anchors_by(gates, |signals, signal| {
            let family = signals.locate(signal).0;
            (width(signals, family) == wanted).then(|| signal as usize - signals.first(family))
        })
    };
    widths.into_iter().rev().take(MOST_WIDTHS).map(|width| (width, by_bit(width))).collect()
}

/// Words that are compared with each other need their bits of equal weight together, below or above all else. A vector
/// is one word, or one for each port.
fn interleaving_words(order: &[usize], bits: &[Bit], ports: usize) -> Vec<Vec<usize>> {
    let words: FxHashMap<usize, &Bit> = bits
        .iter()
        .filter(|bit| bit.width >= NARROWEST_WORD && bit.width != ports)
        .map(|bit| (bit.lit.gate(), bit))
        .collect();
    let Some(widest) = words.values().map(|bit| bit.width).max() else { return Vec::new() };
    let (mut data, control): (Vec<usize>, Vec<usize>) = order.iter().partition(|gate| words.contains_key(gate));
    let mut orders = Vec::new();
    for length in widest.is_multiple_of(ports).then_some(widest / ports).into_iter().chain([widest]) {
        data.sort_by_key(|gate| Reverse(words[gate].index % length));
        orders.push([&control[..], &data].concat());
        data.sort_by_key(|gate| words[gate].index % length);
        orders.push([&data[..], &control].concat());
    }
    orders
}

/// Units that all read all ports, as in a crossbar, each need their latches together, below the inputs. Latches come in
/// the order of their names, and so of their instances. Hidden ones stay with the inputs.
fn by_instance(order: &[usize], gates: &Gates) -> Vec<usize> {
    let mut order = order.to_vec();
    order.sort_by_key(|&gate| match gates.netlist.aig.gates[gate] {
        Gate::Latch(latch) if gates.netlist.latches[latch].naming != Naming::Hidden => Some(latch),
        _ => None,
    });
    order
}

/// Each lists the inputs and latches of the cone, as gates, from the top.
pub fn candidates(gates: &Gates, cone: &Cone, budget: &mut Budget) -> Result<Vec<Vec<usize>>, Limit> {
    let (readings, bits) = (ports(gates, cone), bits_of_vectors(gates, cone));
    let mut orders = Vec::new();
    for (ports, anchors) in &readings {
        let reversed: Vec<Anchor> = anchors.iter().map(|&(lit, port)| (lit, *ports as u32 - 1 - port)).collect();
        orders.extend([cone.order(anchors, budget)?, cone.order(&reversed, budget)?]);
    }
    orders.push(cone.order(&[], budget)?);
    // The gates hide where things belong if each port's logic reads all others, as in a search for the greatest.
    for (ports, anchors) in readings.iter().chain(&[(1, Vec::new())]).take(readings.len().max(1)) {
        let fields = bits.iter().filter(|bit| bit.width.is_multiple_of(*ports));
        let fields = fields.map(|bit| (bit.lit, (bit.index * ports / bit.width) as u32));
        let by_index = cone.order(&anchors.iter().copied().chain(fields).collect::<Vec<_>>(), budget)?;
        let interleaved = interleaving_words(&by_index, &bits, *ports);
        orders.splice(1..1, [by_index].into_iter().chain(interleaved));
    }
    orders.push(by_instance(&orders[0], gates));
    let mut seen = BTreeSet::new();
    orders.retain(|order| seen.insert(order.clone()));
    Ok(orders)
}
