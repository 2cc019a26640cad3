//! A design as a reader gives it, before its ports have roles.

use std::ops::Deref;

use super::interface::Interface;
use crate::diagnostic::Diagnostic;
use crate::gates::{CheckKind, Netlist};
use crate::limits::{Limit, Limits};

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

impl Design {
    /// The checks that depend on these latches count as unread, so that the others can be decided. None if none does.
    pub fn without_checks_on(&self, latches: &[usize], why: &Limit, limits: &Limits) -> Result<Option<Design>, Limit> {
        let mut rest = self.clone();
        for check in std::mem::take(&mut rest.netlist.checks) {
            limits.check()?;
            let cone = self.cone([check.broken, check.premise]).latches;
            if !latches.iter().any(|&latch| cone[latch]) {
                rest.netlist.checks.push(check);
                continue;
            }
            let is_assumption = check.kind == CheckKind::Assumption;
            let code = if is_assumption { "W0614" } else { "W0613" };
            let warning = Diagnostic::warning(code, format!("`{}` is left out", check.name)).note(why.to_string());
            rest.unread.push(Unread { is_assumption, warning: warning.placed_as(check.place.as_ref(), "") });
        }
        Ok((rest.checks.len() < self.checks.len()).then_some(rest))
    }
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
