//! Buses whose handshakes are a valid and a ready: the address channels of AXI, and TileLink's first.

use super::guess::{READY, VALID, channel, interface};
use super::{BusFlags, Recognised};
use crate::circuit::ports::Port;
use crate::circuit::roles::Assigner;
use crate::circuit::ternary::{Values, lasting};
use crate::limits::Stop;

impl Assigner<'_> {
    /// The free ports that have one bit for each of two or more requesters.
    pub(super) fn vectors(&self) -> Vec<Port> {
        let vectors =
            |count| self.free_ports(count).into_iter().filter(move |it| it.width() == count && it.count() == count);
        self.counts().into_iter().flat_map(vectors).collect()
    }

    /// Each valid with its ready.
    pub(super) fn valid_pairs(&self) -> Vec<[Port; 2]> {
        let (vectors, mut pairs) = (self.vectors(), Vec::new());
        for valid in vectors.iter().filter(|port| !port.is_output && port.has_word(VALID)) {
            let is_its =
                |ready: &&Port| ready.width() == valid.width() && interface(&ready.name) == interface(&valid.name);
            let readies = vectors.iter().filter(|port| port.is_output && port.has_word(READY)).filter(is_its);
            pairs.extend(readies.map(|ready| [valid.clone(), ready.clone()]));
        }
        pairs
    }

    /// Whether no address is ever taken while no data is offered. It only chooses a reading.
    fn needs(&self, ready: &Port, data: &Port) -> Result<bool, Stop> {
        let fixed = Vec::from_iter(data.pins.iter().map(|&pin| (pin, false)).chain(self.roles.ties.iter().copied()));
        let start = self.netlist.latches.iter().map(|latch| latch.initial.or(Some(false))).collect();
        let (latches, mut inputs) =
            (lasting(self.netlist, &fixed, start, self.limits)?, vec![None; self.netlist.inputs.len()]);
        fixed.iter().for_each(|&(pin, level)| inputs[pin] = Some(level));
        let values = Values::new(self.netlist, &inputs, &latches);
        Ok(ready.pins.iter().all(|&pin| values.of(self.netlist.outputs[pin].lit) == Some(false)))
    }

    /// The request and the grant.
    fn sides(&self, [valid, ready]: &[Port; 2]) -> Result<[String; 2], Stop> {
        let mut request = self.ports.spell([valid]);
        let is_data = |port: &Port| !port.is_output && port.has_word(VALID) && channel(&port.name) == ["w"];
        if let Some(data) = self.vectors().into_iter().find(|port| is_data(port) && port.width() == valid.width())
            && channel(&valid.name) == ["aw"]
            && self.needs(ready, &data)?
        {
            request += &format!(" && {}", self.ports.spell([&data]));
        }
        Ok([request, self.ports.spell([ready])])
    }

    /// A flag that names a wire of one address channel means its like in the other.
    fn for_channel(&self, text: &str, [own, other]: [&str; 2]) -> String {
        let is_in_name = |c: char| c.is_alphanumeric() || "_.$*".contains(c);
        let like = |word: &str| {
            let name = word.trim_end_matches(|c| !is_in_name(c));
            let spellings = [(other.to_owned(), own.to_owned()), (other.to_uppercase(), own.to_uppercase())];
            let mut likes = spellings.iter().flat_map(|(other, own)| {
                name.match_indices(other).map(move |(at, _)| format!("{}{own}{}", &name[..at], &name[at + own.len()..]))
            });
            let like = likes.find(|like| self.is_name(like) && self.is_name(name));
            like.map_or(word.to_owned(), |like| like + &word[name.len()..])
        };
        text.split_inclusive(|c| !is_in_name(c)).map(like).collect()
    }

    /// The channel that the flags mean.
    pub(super) fn address_channel(&mut self, flags: &mut BusFlags) -> Result<Option<Recognised>, Stop> {
        let pairs = self.valid_pairs();
        let on = |name: &str| Vec::from_iter(pairs.iter().filter(|[valid, _]| channel(&valid.name) == [name]));
        let is_tilelink = self.ports.wires.iter().any(|wire| wire.has_word(VALID) && channel(&wire.name) == ["d"]);
        let names = ["aw", "ar", "a"].into_iter().filter(|&name| !on(name).is_empty() && (name != "a" || is_tilelink));
        let names: Vec<&str> = names.collect();
        let Some(&name) = names.get(flags.channel).filter(|_| names.iter().all(|name| on(name).len() == 1)) else {
            return Ok(None);
        };
        let mut found = Recognised { sides: self.sides(on(name)[0])?, terms: Vec::new() };
        if names == ["aw", "ar"] {
            let other = names[1 - flags.channel];
            for text in [&mut flags.target, &mut flags.sink].into_iter().flatten() {
                *text = self.for_channel(text, [name, other]);
            }
            if self.cone_of(on(name)[0][1].pins.iter().copied()).reads(&on(other)[0][0]) {
                found.terms.extend(["other request", "other grant"].into_iter().zip(self.sides(on(other)[0])?));
            }
        }
        self.roles.bus.channels = names.iter().filter(|_| names.len() > 1).map(|&name| name.to_owned()).collect();
        Ok(Some(found))
    }
}
