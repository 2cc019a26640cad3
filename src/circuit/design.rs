//! A design as a reader gives it, before its ports have roles.

use std::ops::Deref;

use super::interface::Interface;
use crate::diagnostic::Diagnostic;
use crate::gates::Netlist;

/// An assertion or an assumption that could not be turned into gates.
#[derive(Clone, Debug)]
pub struct Unread {
    pub is_assumption: bool,
    pub warning: Diagnostic,
}

#[derive(Clone, Default)]
pub struct Design {
    pub netlist: Netlist,
    pub interface: Interface,
    pub unread: Vec<Unread>,
    /// The source has some that the reader left out, since the question has no use for them.
    pub ignores_assertions: bool,
    pub ignores_assumptions: bool,
}

impl From<Netlist> for Design {
    fn from(netlist: Netlist) -> Design {
        Design { netlist, ..Design::default() }
    }
}

impl Deref for Design {
    type Target = Netlist;

    fn deref(&self) -> &Netlist {
        &self.netlist
    }
}

impl Interface {
    /// Only Verilog says what clocks its registers.
    pub fn is_aiger(&self) -> bool {
        self.clocks.is_none()
    }
}
