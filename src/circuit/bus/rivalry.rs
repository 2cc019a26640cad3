//! Whether a design is an arbiter at all.

use super::guess::{READY, VALID, prefix};
use crate::circuit::design::Design;
use crate::circuit::ports::{Port, Ports};
use crate::circuit::processes::{is_grant, is_request};
use crate::gates::Netlist;
use crate::limits::{Limit, Limits};

/// Each input that is named as the requests of two or more ports are, with each output that may be their grants.
fn pairs(netlist: &Netlist, limits: &Limits) -> Result<Vec<[Port; 2]>, Limit> {
    let ports = Ports::new(netlist, netlist.outputs.len(), limits)?;
    let vectors =
        || ports.wires.iter().chain(&ports.families).filter(|port| port.width() > 1 && port.width() == port.count());
    let asks = |port: &&Port| {
        let is_carried = prefix(&port.name, "data addr mask byteen strb tag flags").is_some();
        !port.is_output
            && !is_carried
            && (is_request(port) || port.has_word(VALID) || prefix(&port.name, "stb").is_some())
    };
    let answers = |port: &&Port| {
        is_grant(port) || port.is_output && (port.has_word(READY) || prefix(&port.name, "stall ack").is_some())
    };
    let all = vectors().filter(asks).flat_map(|request| vectors().filter(answers).map(move |grant| [request, grant]));
    Ok(all.filter(|[request, grant]| request.width() == grant.width()).map(|pair| pair.map(Port::clone)).collect())
}

/// As far as the names of its pins tell.
pub fn may_compete(pins: &Netlist, limits: &Limits) -> Result<bool, Limit> {
    Ok(!pairs(pins, limits)?.is_empty())
}

/// Whether one port's grant depends on another's request.
pub fn competes(design: &Design, limits: &Limits) -> Result<bool, Limit> {
    let (constants, mut netlist) = (&design.interface.constants, design.with_fixed(&design.interface.constants, &[]));
    design.interface.name_members(&mut netlist);
    for [request, grant] in pairs(&netlist, limits)? {
        for port in (0..request.width()).filter(|&port| !constants.contains(&(request.pins[port], false))) {
            limits.check()?;
            let read = netlist.cone([netlist.outputs[grant.pins[port]].lit]).inputs;
            if request.pins.iter().enumerate().any(|(other, &pin)| other != port && read[pin]) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
