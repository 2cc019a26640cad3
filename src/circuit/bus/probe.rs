//! Sampled runs of a circuit. They only choose a reading.

use super::PROBED_STEPS;
use super::contests::{Kind, Levels, Vector, WINNER, may_be_handshake, other_handshake};
use super::guess::loop_of_grants;
use crate::circuit::names::{self, reset_level, words};
use crate::circuit::ports::Port;
use crate::circuit::roles::Assigner;
use crate::circuit::ternary::{Ternary, Values};
use crate::ir::Dice;
use crate::limits::Stop;

impl Assigner<'_> {
    /// The latches before each step after the reset, and the outputs in it. The inputs that are not `fixed` are random.
    fn sampled_run(&self, fixed: Vec<(usize, bool)>) -> impl Iterator<Item = (Vec<Ternary>, Vec<bool>)> {
        let named = self.free_single_inputs().filter_map(|port| Some((port.pins[0], reset_level(&port.name)?)));
        let resets = Vec::from_iter(named.chain(self.roles.resets.iter().copied()));
        let (netlist, mut dice) = (self.netlist, Dice::new(0));
        let mut latches = Vec::from_iter(netlist.latches.iter().map(|latch| latch.initial.or(Some(false))));
        let take_step = move |step| {
            let mut inputs = Vec::from_iter(netlist.inputs.iter().map(|_| Some(dice.below(2) == 1)));
            let resetting = resets.iter().map(|&(pin, active)| (pin, active == (step == 0)));
            let fixed = resetting.chain(fixed.iter().chain(&self.roles.ties).copied());
            fixed.for_each(|(pin, level)| inputs[pin] = Some(level));
            let values = Values::new(netlist, &inputs, &latches);
            let outputs = netlist.outputs.iter().map(|output| values.of(output.lit) == Some(true)).collect();
            (std::mem::replace(&mut latches, values.next_latches()), outputs)
        };
        (0..PROBED_STEPS).map(take_step).skip(1)
    }

    /// Whether a run in which all ports ask, and this input stays low, has a loop with a grant.
    pub(super) fn grants_without(&self, input: &Port) -> bool {
        let Some([request, grant]) = &self.roles.handshake else { return false };
        let matters = self.netlist.cone_of_outputs(grant.pins.iter().copied()).latches;
        let asking = request.pins.iter().map(|&pin| (pin, self.roles.low_inputs.is_empty()));
        let mut closes_loop = loop_of_grants();
        self.sampled_run(asking.chain(input.pins.iter().map(|&pin| (pin, false))).collect()).any(
            |(latches, outputs)| {
                let state = Vec::from_iter(latches.into_iter().zip(&matters).filter(|it| *it.1).map(|it| it.0));
                closes_loop(state, grant.pins.iter().any(|&pin| outputs[pin] == self.roles.low_outputs.is_empty()))
            },
        )
    }

    /// The output that may say when an index is valid.
    fn valid_of(&self, index: &Port) -> Option<String> {
        let is_flag = |wire: &&Port| wire.is_output && wire.width() == 1 && self.is_free(wire) && !wire.is(index);
        let mut flags = Vec::from_iter(self.ports.wires.iter().filter(is_flag));
        flags.retain(|wire| wire.has_word("valid vld any active busy"));
        names::prefer(&mut flags, |wire| words(&wire.name).first() == words(&index.name).first());
        flags.first().map(|wire| wire.name.clone())
    }

    /// Whether every other input that could be a vector of requests is named as a part of this one's bus.
    ///
    /// A `data_req` or a `cmdvalid` is as often a side channel, so it is taken for the request only then.
    pub fn stands_alone(&self, request: &Port) -> bool {
        let bus = names::bus_of(&request.name);
        let is_rival = |port: &Port| {
            let is_its = !bus.is_empty() && words(&port.name).concat().contains(&bus);
            !port.is_output && !port.is(request) && !is_its && may_be_handshake(&port.name)
        };
        !self.vectors().iter().any(is_rival)
    }

    /// A handshake among the free vectors that are `open`, beside the `chosen` one, which has these `requests`.
    pub fn handshake_beside(
        &self,
        (chosen, requests): (&str, &[usize]),
        open: impl Fn(&Port) -> bool,
    ) -> Result<Option<[Vector; 2]>, Stop> {
        let kind = |port: &Port| if port.is_output { Kind::Output } else { Kind::Input };
        let may_be_index = |wire: &&Port| wire.is_output && self.is_free(wire) && wire.has_word(WINNER);
        let indices =
            self.ports.wires.iter().filter(may_be_index).map(|wire| (Kind::Index(self.valid_of(wire)), wire.clone()));
        let mut ports = Vec::from_iter(self.vectors().into_iter().map(|port| (kind(&port), port)).chain(indices));
        ports.retain(|(_, port)| open(port));
        let cone = self.cone_of(ports.iter().filter(|it| it.1.is_output).flat_map(|it| it.1.pins.clone()));
        ports.retain(|(_, port)| port.is_output || cone.reads(port));
        let vector = |(kind, port): (Kind, Port)| Vector {
            spelling: self.ports.spell([&port]),
            bits: if matches!(kind, Kind::Index(_)) { port.digits(self.interface) } else { port.pins },
            name: port.name,
            kind,
        };
        let sample = |fixed: &[(usize, bool)]| -> Result<Levels, Stop> {
            let fixed = requests.iter().map(|&pin| (pin, false)).chain(fixed.iter().copied()).collect();
            self.sampled_run(fixed).map(|(_, outputs)| Ok(self.limits.check().map(|()| outputs)?)).collect()
        };
        let vectors = Vec::from_iter(ports.into_iter().map(vector));
        Ok(other_handshake(chosen, &vectors, sample)?.map(|pair| pair.map(Vector::clone)))
    }
}
