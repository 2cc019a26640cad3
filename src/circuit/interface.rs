//! The top module as its source declares it, which a simulator needs to know.

use rustc_hash::FxHashSet;

use crate::gates::Netlist;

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
    /// Those that the design was read with, each as `NAME` or `NAME=TEXT`.
    pub macros: Vec<String>,
    pub ports: Vec<Declared>,
    pub registers: Vec<Register>,
    /// The vectors declared as `[0:n]`, whose pins are listed from the lowest bit of a number, at index n.
    pub ascending: FxHashSet<String>,
    /// The inputs that clock a register, if the source says which they are.
    pub clocks: Option<Vec<usize>>,
    /// The inputs whose falling edge clocks the registers.
    pub falling_clocks: Vec<usize>,
    /// For each latch, the input that clocks it.
    pub latch_clocks: Vec<Option<usize>>,
    /// The inputs that clock an assertion, an assumption or a cover.
    pub check_clocks: Vec<usize>,
    /// The pins that are parts of structs: whether each is an output, its position, and its name with the member.
    pub members: Vec<(bool, usize, String)>,
    /// The inputs that are constant where it is an instance, with their levels.
    pub constants: Vec<(usize, bool)>,
}

impl Interface {
    pub fn name_members(&self, netlist: &mut Netlist) {
        for (is_output, pin, name) in &self.members {
            let pins = if *is_output { &mut netlist.outputs } else { &mut netlist.inputs };
            pins[*pin].name.clone_from(name);
        }
    }
}
