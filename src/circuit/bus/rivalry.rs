//! Whether a design is an arbiter at all.

use super::guess::{READY, VALID, prefix};
use crate::circuit::design::Design;
use crate::circuit::names::is_handshake_of_payload;
use crate::circuit::ports::{Port, Ports};
use crate::circuit::processes::{is_grant, is_grant_of_payload, is_request};
use crate::circuit::roles::index_width;
use crate::gates::Netlist;
use crate::limits::{Limit, Limits};

/// How one port's grant depends on another's request. The later ones say more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rivalry {
    None,
    /// Only an output that numbers the winner does.
    Indexed,
    /// No register has a say, so it may be a part of an arbiter.
    Stateless,
    Stateful,
}

/// Each input that is named as the requests of two or more ports are, with each output that may be their grants or
/// the number of the winner.
fn pairs(netlist: &Netlist, limits: &Limits) -> Result<Vec<[Port; 2]>, Limit> {
    let ports = Ports::new(netlist, netlist.outputs.len(), limits)?;
    let vectors = || ports.wires.iter().chain(&ports.families).filter(|port| port.width() == port.count());
    let asks = |port: &&Port| {
        let is_carried = prefix(&port.name, "data addr mask byteen strb tag flags").is_some()
            && !is_handshake_of_payload(&port.name);
        let is_named = is_request(port) || port.has_word(VALID) || prefix(&port.name, "stb").is_some();
        !port.is_output && port.width() > 1 && !is_carried && is_named
    };
    let answers = |[request, grant]: &[&Port; 2]| match grant.width() == request.width() {
        true => {
            is_grant(grant)
                || is_grant_of_payload(grant)
                || grant.has_word(READY)
                || prefix(&grant.name, "stall ack").is_some()
        }
        false => grant.width() == index_width(request.width()) && grant.has_word("gnt grant granted winner"),
    };
    let outputs = || vectors().filter(|port| port.is_output);
    let all = vectors().filter(asks).flat_map(|request| outputs().map(move |grant| [request, grant]));
    Ok(all.filter(answers).map(|pair| pair.map(Port::clone)).collect())
}

/// As far as the names of its pins tell.
pub fn may_compete(pins: &Netlist, limits: &Limits) -> Result<bool, Limit> {
    Ok(!pairs(pins, limits)?.is_empty())
}

pub fn rivalry(design: &Design, limits: &Limits) -> Result<Rivalry, Limit> {
    let (constants, mut netlist) = (&design.interface.constants, design.with_fixed(&design.interface.constants, &[]));
    design.interface.name_members(&mut netlist);
    let mut rivalry = Rivalry::None;
    for [request, grant] in pairs(&netlist, limits)? {
        let whole = netlist.cone_of_outputs(grant.pins.iter().copied());
        if grant.width() != request.width() {
            let askers = request.pins.iter().filter(|&&pin| whole.inputs[pin]).count();
            rivalry = rivalry.max(if askers > 1 { Rivalry::Indexed } else { Rivalry::None });
            continue;
        }
        for port in (0..request.width()).filter(|&port| !constants.contains(&(request.pins[port], false))) {
            limits.check()?;
            let read = netlist.cone_of_outputs([grant.pins[port]]).inputs;
            if request.pins.iter().enumerate().any(|(other, &pin)| other != port && read[pin]) {
                rivalry =
                    rivalry.max(if whole.latches.contains(&true) { Rivalry::Stateful } else { Rivalry::Stateless });
                break;
            }
        }
    }
    Ok(rivalry)
}
