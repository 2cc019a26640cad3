//! The top module as its source declares it, which a simulator needs to know.

use super::netlist::{Latch, Netlist};
use super::ports::{grouped, split_index};

#[derive(Clone)]
pub struct Declared {
    pub name: String,
    pub is_output: bool,
    /// Positions among the netlist's inputs or outputs, lowest bit first.
    pub pins: Vec<usize>,
    /// The left and the right bound, if it is an unpacked array.
    pub elements: Option<(i64, i64)>,
}

/// A variable that holds state, or a word of a memory.
#[derive(Clone)]
pub struct Register {
    /// Its path from the top module.
    pub name: String,
    /// For each bit that has one, lowest first.
    pub latches: Vec<Option<usize>>,
}

#[derive(Clone, Default)]
pub struct Interface {
    /// Those that `-D` sets, each with a Verilog constant.
    pub parameters: Vec<(String, String)>,
    pub ports: Vec<Declared>,
    pub registers: Vec<Register>,
    /// The inputs whose falling edge clocks the registers.
    pub falling_clocks: Vec<usize>,
}

impl Interface {
    /// An AIGER file has only the names of its bits to go by.
    pub fn of(design: &Netlist) -> Interface {
        if design.clocks.is_some() {
            return (*design.interface).clone();
        }
        let mut interface = Interface::default();
        for is_output in [false, true] {
            let pins = design.pins(is_output);
            let split = |pin: &usize| split_index(&pins[*pin].name).unwrap_or((&pins[*pin].name, 0));
            for mut pins in grouped(0..pins.len(), |pin| split(pin).0) {
                pins.sort_by_key(|pin| split(pin).1);
                interface.ports.push(Declared { name: split(&pins[0]).0.to_owned(), is_output, pins, elements: None });
            }
        }
        let named = design.latches.iter().enumerate().filter(|(_, latch)| !latch.name.starts_with("latch["));
        let register =
            |(index, latch): (usize, &Latch)| Register { name: latch.name.clone(), latches: vec![Some(index)] };
        Interface { registers: named.map(register).collect(), ..interface }
    }
}
