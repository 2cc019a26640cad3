//! Wishbone. Short runs show whether its ports have buffers, and which slave has an address. They only choose a reading.

use super::guess::{ADDRESS, prefix};
use super::{BusFlags, Recognised};
use crate::circuit::names::reset_level;
use crate::circuit::ports::Port;
use crate::circuit::roles::{Assigner, Fact};
use crate::circuit::ternary::Values;
use crate::limits::Limit;

/// The reset takes so many, and as many idle ones follow.
const RESET_STEPS: usize = 2;
/// A request gets to its slave within so many.
const STEPS: usize = 8;
/// Each value of the bits that choose the slave is tried, and each that no slave has is named in an assumption.
const MOST_DECODED_BITS: usize = 8;
const MOST_UNMAPPED: usize = 8;

/// The wires of the masters' side.
struct Masters {
    strobe: Port,
    cycle: Port,
    address: Option<Port>,
}

/// Which slave each value of some bits of an address leads to.
struct Map {
    /// The lowest of those bits.
    low: usize,
    slaves: Vec<Option<usize>>,
}

impl Map {
    /// The narrowest slice that has one value for each slave, and what must be assumed for every address to have one.
    fn terms(&self, address: &str) -> Option<Vec<(&'static str, String)>> {
        let bits = self.slaves.len().ilog2() as usize;
        let slice = |low: usize, width: usize| format!("{address}[{}:{}]", self.low + low + width - 1, self.low + low);
        let mapped = Vec::from_iter((0..).zip(&self.slaves).filter(|(_, slave)| slave.is_some()));
        let numbers_slaves = |&(low, width): &(usize, usize)| {
            let is_same = |a: usize, b: usize| (a ^ b) >> low & ((1 << width) - 1) == 0;
            mapped.iter().all(|a| mapped.iter().all(|b| is_same(a.0, b.0) == (a.1 == b.1)))
        };
        let mut slices = (1..=bits).flat_map(|width| (0..=bits - width).map(move |low| (low, width)));
        let (low, width) = slices.find(numbers_slaves).filter(|_| mapped.len() > 1)?;
        let end = mapped.last()?.0 + 1;
        let gaps = (0..end).filter(|&value| self.slaves[value].is_none()).map(|value| format!("!= {value}"));
        let tests = gaps.chain((end < self.slaves.len()).then(|| format!("< {end}")));
        let tests = Vec::from_iter(tests.map(|test| format!("{} {test}", slice(0, bits))));
        let assumption = (!tests.is_empty()).then(|| ("assume", tests.join(" && ")));
        (tests.len() <= MOST_UNMAPPED).then(|| [("target", slice(low, width))].into_iter().chain(assumption).collect())
    }
}

impl Assigner<'_> {
    /// The levels of some outputs in each step of a run. The slaves stall, and other inputs are low unless it lists them.
    fn stalled_run(&self, run: &[&[usize]], watched: &[usize]) -> Result<Vec<Vec<bool>>, Limit> {
        let named = self.free_single_inputs().filter_map(|port| Some((port.pins[0], reset_level(&port.name)?)));
        let resets = Vec::from_iter(named.chain(self.roles.resets.iter().copied()));
        let stalls = self.ports.wires.iter().filter(|wire| !wire.is_output && prefix(&wire.name, "stall").is_some());
        let stalls = Vec::from_iter(stalls.flat_map(|wire| &wire.pins));
        let mut latches = Vec::from_iter(self.netlist.latches.iter().map(|latch| latch.initial.or(Some(false))));
        let step = |(step, high): (usize, &[usize])| {
            self.limits.check()?;
            let mut inputs = vec![Some(false); self.netlist.inputs.len()];
            let resetting = resets.iter().map(|&(pin, active)| (pin, active == (step < RESET_STEPS)));
            let fixed = stalls.iter().copied().chain(high).map(|&pin| (pin, true)).chain(resetting);
            fixed.chain(self.roles.ties.iter().copied()).for_each(|(pin, level)| inputs[pin] = Some(level));
            let values = Values::new(self.netlist, &inputs, &latches);
            latches = values.next_latches();
            Ok(Vec::from_iter(watched.iter().map(|&pin| values.of(self.netlist.outputs[pin].lit) == Some(true))))
        };
        let steps = [&[][..]; 2 * RESET_STEPS].into_iter().chain(run.iter().copied());
        Ok(steps.enumerate().map(step).collect::<Result<Vec<_>, _>>()?.split_off(2 * RESET_STEPS))
    }

    /// The pins that are high while so many masters ask for an address with this value in its bits from `low` on.
    fn asking(&self, masters: &Masters, count: usize, (low, value): (usize, usize)) -> Vec<usize> {
        let Masters { strobe, cycle, address } = masters;
        let fields = address.iter().flat_map(|it| it.pins.chunks(it.width() / strobe.width()).take(count));
        let digits = fields.flat_map(|field| field[low..].iter().take(MOST_DECODED_BITS).enumerate());
        let set = digits.filter(|(place, _)| value >> place & 1 == 1).map(|(_, pin)| pin);
        strobe.pins[..count].iter().chain(&cycle.pins[..count]).chain(set).copied().collect()
    }

    /// As the first master finds it, if there are several slaves.
    fn address_map(&self, masters: &Masters, slaves: &Port) -> Result<Option<Map>, Limit> {
        let Some(address) = &masters.address else { return Ok(None) };
        let (cone, field) = (self.cone_of(slaves.pins.iter().copied()), address.width() / masters.strobe.width());
        let read = (0..address.width()).filter(|&place| cone.inputs[address.pins[place]]).map(|place| place % field);
        let Some((low, high)) = read.clone().min().zip(read.max()).filter(|(low, high)| high - low < MOST_DECODED_BITS)
        else {
            return Ok(None);
        };
        let slave = |value: usize| {
            let run = self.stalled_run(&[&self.asking(masters, 1, (low, value))[..]; STEPS], &slaves.pins)?;
            Ok(run.iter().find_map(|strobes| strobes.iter().position(|&is_high| is_high)))
        };
        Ok(Some(Map { low, slaves: (0..2 << (high - low)).map(slave).collect::<Result<_, Limit>>()? }))
    }

    /// Whether all masters can hand over a request for one slave at once, and each gets there when the others have left.
    fn has_buffers(&self, masters: &Masters, stall: &Port, map: Option<&Map>) -> Result<bool, Limit> {
        let address = map.and_then(|map| Some((map.low, map.slaves.iter().position(Option::is_some)?)));
        let (asking, cycles) = (self.asking(masters, stall.width(), address.unwrap_or_default()), &masters.cycle.pins);
        let strobes = self.ports.wires.iter().filter(|wire| wire.is_output && prefix(&wire.name, "stb").is_some());
        let strobes = Vec::from_iter(strobes.flat_map(|wire| wire.pins.iter().copied()));
        let mut is_kept = !self.stalled_run(&[&asking], &stall.pins)?[0].contains(&true);
        for own in cycles.chunks(1) {
            let run = [&[&asking[..]][..], &[&cycles[..]; STEPS], &[own; STEPS]].concat();
            is_kept = is_kept && self.stalled_run(&run, &strobes)?[2 * STEPS].contains(&true);
        }
        Ok(is_kept)
    }

    pub(super) fn wishbone(&mut self, flags: &BusFlags) -> Result<Option<Recognised>, Limit> {
        let vectors = self.vectors();
        let only = |is_output: bool, word, width: Option<usize>| {
            let fits = |port: &&Port| port.is_output == is_output && width.is_none_or(|width| port.width() == width);
            let mut found = vectors.iter().filter(fits).filter(|port| prefix(&port.name, word).is_some());
            found.next().filter(|_| found.next().is_none())
        };
        let Some(strobe) = only(false, "stb", None) else { return Ok(None) };
        let own = |is_output, word| only(is_output, word, Some(strobe.width()));
        let Some(cycle) = own(false, "cyc").filter(|_| own(true, "gnt grant").is_none()) else { return Ok(None) };
        let is_address = |port: &Port| {
            !port.is_output && port.width().is_multiple_of(strobe.width()) && prefix(&port.name, ADDRESS).is_some()
        };
        let address = self.free_ports(strobe.width()).into_iter().find(is_address);
        let masters = Masters { strobe: strobe.clone(), cycle: cycle.clone(), address };
        let map = only(true, "stb", None).map(|slaves| self.address_map(&masters, slaves)).transpose()?.flatten();
        let spell = |port: &Port| self.ports.spell([port]);
        let terms = map.as_ref().zip(masters.address.as_ref()).filter(|_| flags.target.is_none());
        let terms = terms.and_then(|(map, address)| map.terms(&spell(address))).unwrap_or_default();
        let answers = own(true, "ack").map(|ack| Vec::from_iter([ack].into_iter().chain(own(true, "err")).map(spell)));
        let (request, stall) = (spell(strobe), own(true, "stall").map(|stall| (stall, spell(stall))));
        let grant = match (stall, answers) {
            (Some((stall, name)), Some(answers)) if self.has_buffers(&masters, stall, map.as_ref())? => {
                let ports = format!("`{name}` is low before a port has its slave, so the answer is the grant");
                self.roles.facts.push(Fact { role: "buffered", ports, is_inferred: true });
                answers.join(" || ")
            }
            (Some((_, name)), _) => format!("!{name}"),
            (None, Some(answers)) => answers.join(" || "),
            (None, None) => return Ok(None),
        };
        Ok(Some(Recognised { sides: [request, grant], terms }))
    }
}
