//! A safety question as AIGER 1.9, with a bad state for each output of a netlist.

use std::io::{self, Write};

use flussab::DeferredWriter;
use flussab_aiger::aig::{OrderedAig, OrderedAndGate, OrderedLatch, Symbol, SymbolTarget};
use flussab_aiger::{ascii, binary};

use crate::gates::{Gate, Lit, Netlist};

/// A settled netlist numbers its gates as AIGER does: the inputs, the latches, and each other after those that it reads.
fn ordered(netlist: &Netlist) -> OrderedAig<usize> {
    let code = |lit: Lit| 2 * lit.gate() + usize::from(lit.is_inverted());
    let and_gates = netlist.aig.gates.iter().filter_map(|gate| match *gate {
        Gate::And(a, b) => Some(OrderedAndGate { inputs: [code(a.max(b)), code(a.min(b))] }),
        Gate::False | Gate::Input(_) | Gate::Latch(_) | Gate::Forward(_) => None,
    });
    let latches =
        netlist.latches.iter().map(|it| OrderedLatch { next_state: code(it.next), initialization: it.initial });
    let names = (netlist.inputs.iter().enumerate().map(|(at, pin)| (SymbolTarget::Input(at), &pin.name)))
        .chain(netlist.latches.iter().enumerate().map(|(at, latch)| (SymbolTarget::Latch(at), &latch.name)))
        .chain(netlist.outputs.iter().enumerate().map(|(at, pin)| (SymbolTarget::BadStateProperty(at), &pin.name)));
    let on_one_line = |name: &String| name.replace(|c: char| c.is_whitespace() || c.is_control(), "_");
    OrderedAig {
        max_var_index: netlist.aig.gates.len() - 1,
        input_count: netlist.inputs.len(),
        latches: latches.collect(),
        outputs: Vec::new(),
        bad_state_properties: netlist.outputs.iter().map(|pin| code(pin.lit)).collect(),
        invariant_constraints: Vec::new(),
        justice_properties: Vec::new(),
        fairness_constraints: Vec::new(),
        and_gates: and_gates.collect(),
        symbols: names.map(|(target, name)| Symbol { target, name: on_one_line(name).into() }).collect(),
        comment: None,
    }
}

pub fn write_ascii(out: &mut dyn Write, netlist: &Netlist) -> io::Result<()> {
    let mut out = DeferredWriter::from_write(out);
    ascii::Writer::new(&mut out).write_ordered_aig(&ordered(netlist));
    out.flush()
}

pub fn write_binary(out: &mut dyn Write, netlist: &Netlist) -> io::Result<()> {
    let mut writer = binary::Writer::new(DeferredWriter::from_write(out));
    writer.write_ordered_aig(&ordered(netlist));
    writer.flush()
}
