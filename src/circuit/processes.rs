//! Guesses which ports have a part for each process. Where two readings fit, it asks.

use super::names::{self, is_among, qualifiers, terms};
use super::ports::Port;
use super::roles::{Assigner, ask, index_width};
use crate::diagnostic::Diagnostic;
use crate::limits::Stop;

/// Each reading takes a pass over the circuit.
const MOST_WIDTHS: usize = 64;

pub fn is_request(port: &Port) -> bool {
    !port.is_output && port.has_word(names::REQUEST)
}

pub fn is_grant(port: &Port) -> bool {
    port.is_output && port.has_word(names::GRANT) && !port.has_word(names::ENCODED)
}

/// Such an output is the grant only where no other can be.
pub fn is_grant_of_payload(port: &Port) -> bool {
    port.is_output && port.has_word(names::GRANT) && names::is_handshake_of_payload(&port.name)
}

/// Whether its name puts it on another interface than the request, as a crossbar's `out_ready` is.
fn is_across(port: &Port, request: &Port) -> bool {
    let (own, known) = (terms(&port.name), terms(&request.name));
    let is_side =
        |word: &str| is_among(word, names::SIDE) || !port.is_output && is_among(word, "out o ready rdy gnt grant");
    own.iter().any(|word| is_side(word) && !known.contains(word))
}

/// Whether the names show that an input of a fitting width goes with the request.
pub fn goes_with(port: &Port, request: &Port) -> bool {
    let (own, wanted) = (qualifiers(&port.name), qualifiers(&request.name));
    let is_known = [names::REQUEST, names::COMPANION, names::FIELD].into_iter().any(|known| port.has_word(known));
    let shares_prefix = wanted.first().is_some_and(|word| own.contains(word));
    port.is(request) || !is_across(port, request) && (is_known || shares_prefix || !port.parts.is_empty())
}

/// A guess at the processes.
struct Reading {
    processes: usize,
    /// Those named like a request first.
    inputs: Vec<Port>,
    outputs: Vec<Port>,
    has_request: bool,
    has_grant: bool,
}

impl Reading {
    fn rank(&self) -> (usize, bool) {
        let is_selected = self.outputs.iter().any(|port| port.has_word(names::SELECT));
        let grant = if self.has_grant { 2 } else { usize::from(is_selected) };
        (grant + if self.has_request { 2 } else { 0 }, !self.inputs.is_empty())
    }

    fn ports(&self) -> impl Iterator<Item = &Port> {
        self.inputs.iter().chain(&self.outputs)
    }

    /// Those that have the width of the requests, and may yet be something else.
    fn doubtful(&self) -> Vec<&Port> {
        let Some(request) = self.inputs.first() else { return Vec::new() };
        let fits = |port: &Port| if port.is_output { !is_across(port, request) } else { goes_with(port, request) };
        let has_rival = |port: &Port| !port.is_output || self.outputs.len() > 1;
        self.ports().filter(|port| !fits(port) && has_rival(port)).collect()
    }
}

impl Assigner<'_> {
    /// The free ports, with the families that have a part for each of so many processes.
    pub fn free_ports(&self, processes: usize) -> Vec<Port> {
        self.ports.for_processes(processes).into_iter().filter(|port| self.is_free(port)).collect()
    }

    /// The numbers of processes that some port suggests.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts: Vec<usize> = self.ports.wires.iter().chain(&self.ports.families).map(Port::count).collect();
        counts.retain(|&count| count > 1);
        counts.sort_unstable();
        counts.dedup();
        counts.truncate(MOST_WIDTHS);
        counts
    }

    fn reading(&self, processes: usize) -> Option<Reading> {
        let fitting = self.free_ports(processes).into_iter().filter(|port| port.count() == processes);
        let (mut outputs, mut inputs): (Vec<Port>, Vec<Port>) = fitting.partition(|port| port.is_output);
        let indexed = self.roles.indices.iter().any(|index| index.can_number(processes));
        let has_grant = indexed || outputs.iter().any(is_grant);
        let is_alone = inputs.iter().any(|port| is_request(port) && self.stands_alone(port));
        let may_be_grant = |port: &Port| !port.has_word(names::ENCODED) || is_grant_of_payload(port) && is_alone;
        outputs.retain(|port| if has_grant { is_grant(port) } else { may_be_grant(port) });
        names::prefer(&mut outputs, |port| !is_grant_of_payload(port));
        let is_selected = outputs.iter().any(|port| port.has_word(names::SELECT));
        outputs.retain(|port| has_grant || !is_selected || port.has_word(names::SELECT));
        if !indexed && outputs.is_empty() {
            return None;
        }
        let cone = self.cone_of(outputs.iter().flat_map(|port| port.pins.clone()).chain(self.roles.observed()));
        inputs.retain(|port| cone.reads(port) && !port.has_word(names::RANDOM) && !port.has_word(names::SETTING));
        inputs.sort_by_key(|port| !is_request(port));
        let has_request = inputs.iter().any(is_request);
        (!inputs.is_empty() || (has_grant || is_selected) && !outputs.is_empty()).then_some(Reading {
            processes,
            inputs,
            outputs,
            has_request,
            has_grant,
        })
    }

    /// Outputs that look like grants, and that the reading has no place for.
    fn grants_left_out(&self, reading: &Reading) -> Vec<Port> {
        let free = self.free_ports(reading.processes);
        let requests: Vec<_> = free.iter().filter(|port| is_request(port)).map(|port| qualifiers(&port.name)).collect();
        let is_left = |port: &Port| is_grant(port) && !reading.outputs.iter().any(|output| output.is(port));
        let left = free.into_iter().filter(|port| is_left(port) && !port.has_word(names::SUMMARY));
        let (singles, mut vectors): (Vec<Port>, Vec<Port>) = left.partition(|port| port.width() == 1);
        vectors.retain(|port| port.width() != index_width(reading.processes));
        let is_asked_for =
            |port: &Port| !qualifiers(&port.name).is_empty() && requests.contains(&qualifiers(&port.name));
        let is_someones = |port: &Port| matches!(&terms(&port.name)[..], [_, .., last] if is_among(last, "gnt grant"));
        let are_several = singles.len() > 1;
        vectors.extend(singles.into_iter().filter(|port| are_several || is_asked_for(port) || is_someones(port)));
        vectors
    }

    pub fn infer_processes(&mut self) -> Result<(), Stop> {
        let mut readings = Vec::new();
        for count in self.counts() {
            self.limits.check()?;
            readings.extend(self.reading(count));
        }
        let best = readings.iter().map(Reading::rank).max();
        let (mut likely, others): (Vec<_>, Vec<_>) = readings.into_iter().partition(|r| Some(r.rank()) == best);
        if likely.len() != 1 || !self.is_clear(&likely[0]) {
            return Err(self.ask_for_ports(&likely).into());
        }
        let left_out = self.grants_left_out(&likely[0]);
        if !left_out.is_empty() {
            let note = format!("`{}` may be grants too", self.ports.spell(&left_out));
            likely.extend(others.into_iter().filter(|reading| reading.has_grant));
            return Err(self.ask_for_ports(&likely).note(note).into());
        }
        let reading = likely.remove(0);
        if !reading.doubtful().is_empty() {
            return Err(self.ask_about_sides(&reading).into());
        }
        self.ask_about_other_grants(&reading)?;
        self.roles.processes = reading.processes;
        let mut ports: Vec<Port> = reading.ports().cloned().collect();
        ports.sort_by_key(|port| (port.is_output, port.pins.iter().min().copied()));
        Ok(ports.into_iter().try_for_each(|port| self.add_per_process(port, true))?)
    }

    /// A reading that leaves out a second handshake would say nothing of its symmetry.
    fn ask_about_other_grants(&self, reading: &Reading) -> Result<(), Stop> {
        let mut requests = Vec::from_iter(&reading.inputs);
        let is_answered =
            |it: &&Port| reading.outputs.iter().any(|grant| qualifiers(&grant.name) == qualifiers(&it.name));
        names::prefer(&mut requests, is_answered);
        let request = requests.first().copied();
        let is_open = |port: &Port| !reading.outputs.iter().chain(request).any(|known| known.is(port));
        let Some(other) = self.handshake_beside(request.map_or(("", &[]), |it| (&it.name, &it.pins)), is_open)? else {
            return Ok(());
        };
        let own = self.ports.spell(reading.ports());
        let [input, output] = other.each_ref().map(|vector| &*vector.spelling);
        let output = other[1].as_index().map_or(format!(",{output}"), |index| format!(" --index {index}"));
        let both = match other[0].bits.len() == reading.processes {
            true if reading.inputs.iter().any(|known| known.pins == other[0].bits) => {
                format!("`--ports {own}{output}` renames both")
            }
            true => format!("`--ports {own},{input}{output}` renames both"),
            false => format!("`--ports {input}{output}` asks about that one"),
        };
        let error = ask(format!("`{}` and `{}` are a second handshake", other[0].name, other[1].name));
        Err(error.note(both).note(format!("`--ports {own}` leaves it out")).help("add one of these").into())
    }

    fn is_clear(&self, reading: &Reading) -> bool {
        // A `winner` beside wider requests is more likely a process's number than a vector of grants.
        let is_numbered = |port: &Port| is_request(port) && index_width(port.width()) == reading.processes;
        (reading.has_grant || reading.outputs.len() == 1)
            && (reading.has_request || !self.ports.wires.iter().any(is_numbered))
    }

    fn ask_about_sides(&self, reading: &Reading) -> Diagnostic {
        let doubtful = reading.doubtful();
        let sure = self.ports.spell(reading.ports().filter(|port| !doubtful.iter().any(|other| other.is(port))));
        let inputs = self.ports.spell(doubtful.iter().copied().filter(|port| !port.is_output));
        let shared = if inputs.is_empty() { inputs } else { format!(" --shared {inputs}") };
        let (names, all) = (self.ports.spell(doubtful), self.ports.spell(reading.ports()));
        ask(format!("cannot tell whether `{names}` has a bit for each process, or only the same width"))
            .note(format!("`--ports {all}` renames it with the processes"))
            .note(format!("`--ports {sure}{shared}` does not"))
            .help("add one of these")
    }

    fn ask_for_ports(&self, readings: &[Reading]) -> Diagnostic {
        let wires = || self.ports.wires.iter().filter(|wire| self.is_free(wire));
        let indexed = wires().find(|wire| wire.width() > 1 && is_request(wire)).and_then(|request| {
            let index = self.likely_index(request.width())?;
            let has_grants = readings.iter().any(|reading| reading.has_grant && reading.has_request);
            (!has_grants).then(|| format!("`--ports {} --index {index}`", request.name))
        });
        let flags = readings.iter().filter(|reading| !reading.inputs.is_empty());
        let flags = flags.map(|reading| format!("`--ports {}`", self.ports.spell(reading.ports())));
        let guesses: Vec<String> = indexed.into_iter().chain(flags).collect();
        let example = if guesses.is_empty() { "`--ports req,gnt`".to_owned() } else { guesses.join(" or ") };
        let error = ask(format!("cannot tell which ports of `{}` have one bit for each process", self.netlist.name));
        self.ports.listed(error).help(format!("name them, as in {example}"))
    }

    /// A value for `--index`, if some output has the width of a process's number.
    pub fn likely_index(&self, processes: usize) -> Option<String> {
        let outputs = || self.ports.wires.iter().filter(|wire| wire.is_output && self.is_free(wire));
        let index = outputs().find(|wire| wire.width() == index_width(processes))?;
        let valid = outputs().find(|wire| wire.width() == 1 && wire.name != index.name);
        Some(valid.iter().fold(index.name.clone(), |name, valid| format!("{name}:{}", valid.name)))
    }
}
