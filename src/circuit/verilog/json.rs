//! The flat, word-level design as Yosys writes it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::gates::names::pin_name;

/// The cells that hold state.
pub const REGISTERS: &str = "$dff $adff $aldff $dffsr $dlatch $adlatch $dlatchsr $sr $ff";
pub const CHECKS: &str = "$check $assert $assume $live $fair";
pub const MEMORY: &str = "$mem_v2";
/// The attribute of a variable that holds state, as opposed to a wire that shows it.
pub const REGISTER: &str = "ptxc_register";

#[derive(Deserialize, Clone, Copy, PartialEq, Eq, Hash)]
#[serde(untagged)]
pub enum Bit {
    Net(u32),
    Constant(char),
}

impl Bit {
    pub fn is_open(self) -> bool {
        matches!(self, Bit::Constant('x' | 'z'))
    }
}

#[derive(Deserialize)]
pub struct Wire {
    pub bits: Vec<Bit>,
    #[serde(default)]
    pub direction: String,
    #[serde(default)]
    pub offset: i64,
    #[serde(default)]
    pub upto: u8,
    #[serde(default)]
    pub attributes: BTreeMap<String, Value>,
}

impl Wire {
    pub fn bounds(&self) -> (i64, i64) {
        let (low, high) = (self.offset, self.offset + self.bits.len() as i64 - 1);
        if self.upto == 1 { (low, high) } else { (high, low) }
    }

    /// As the source would write it, given the bounds of the outermost dimension. Inner ones count from 0 as one.
    pub fn bit_name(&self, name: &str, place: usize, (left, right): (i64, i64)) -> String {
        let field = (self.bits.len() / (left.abs_diff(right) as usize + 1)).max(1);
        let index = right + (left - right).signum() * (place / field) as i64;
        match (self.bits.len(), field) {
            (1, _) => pin_name(name),
            (_, 1) => format!("{}[{index}]", pin_name(name)),
            _ => format!("{}[{index}][{}]", pin_name(name), place % field),
        }
    }
}

#[derive(Deserialize)]
pub struct Cell {
    #[serde(rename = "type")]
    pub kind: String,
    pub parameters: BTreeMap<String, Value>,
    #[serde(default)]
    attributes: BTreeMap<String, Value>,
    connections: BTreeMap<String, Vec<Bit>>,
}

pub fn unreadable(error: serde_json::Error) -> Diagnostic {
    Diagnostic::error("E0610", format!("cannot read what Yosys wrote: {error}"))
}

/// A bit of a constant, which Yosys writes highest bit first. Nothing if it is neither 0 nor 1.
pub fn digit(constant: Option<&Value>, place: usize) -> Option<bool> {
    constant?.as_str()?.bytes().nth_back(place).filter(|digit| b"01".contains(digit)).map(|digit| digit == b'1')
}

impl Cell {
    pub fn port(&self, name: &str) -> &[Bit] {
        self.connections.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn flag(&self, name: &str) -> bool {
        digit(self.parameters.get(name), 0) == Some(true)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.parameters.get(name)?.as_str()
    }

    /// A parameter of 32 bits.
    pub fn number(&self, name: &str) -> i64 {
        self.text(name)
            .and_then(|digits| u32::from_str_radix(digits, 2).ok())
            .map_or(0, |number| (number as i32).into())
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name)?.as_str()
    }

    /// Where it comes from.
    pub fn source(&self) -> &str {
        self.attribute("src").unwrap_or_default()
    }

    pub fn is_check(&self) -> bool {
        CHECKS.split(' ').any(|kind| kind == self.kind)
    }

    pub fn is_level_sensitive(&self) -> bool {
        self.kind.contains("dlatch") || self.kind == "$sr"
    }

    pub fn is_register(&self) -> bool {
        REGISTERS.split(' ').any(|kind| kind == self.kind)
    }

    pub fn result(&self) -> &[Bit] {
        self.port(if self.is_register() {
            "Q"
        } else if self.kind == MEMORY {
            "RD_DATA"
        } else {
            "Y"
        })
    }

    /// What the result depends on within a step.
    pub fn reads(&self) -> impl Iterator<Item = &Bit> {
        ["A", "B", "S", "ARST", "ALOAD", "AD", "SET", "CLR", "EN", "E", "RD_ADDR"]
            .iter()
            .flat_map(|name| self.port(name))
    }
}

#[derive(Deserialize)]
pub struct Module {
    /// In the order of their declaration.
    pub ports: serde_json::Map<String, Value>,
    pub cells: BTreeMap<String, Cell>,
    pub netnames: BTreeMap<String, Wire>,
}

#[derive(Deserialize)]
pub struct Dump {
    pub modules: BTreeMap<String, Module>,
}
