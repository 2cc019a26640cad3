//! The facts that come with a design's source. A model has the plain answer to each.

use std::ops::Range;
use std::sync::Arc;

use super::spec::Specified;
use super::{Kind, Subject, unknowns};
use crate::circuit::bus::BusFlags;
use crate::circuit::{Fact, Harness, Purpose, Stimulus, Unread, Wired, Wiring};
use crate::gates::{Bus, Circuit};
use crate::ir::Trace;
use crate::limits::{Limit, Limits, Stop};

/// How a design's ports and latches were understood.
pub struct Reading<'s> {
    pub facts: &'s [Fact],
    pub latches: usize,
    /// Those that never change, copy another, or reach no named output.
    pub dropped_latches: usize,
}

impl Subject {
    pub(super) fn design(&self) -> Option<&Arc<Wired>> {
        if let Kind::Circuit { design, .. } = &self.kind { Some(design) } else { None }
    }

    /// None if its text declares all there is to know.
    pub fn reading(&self) -> Option<Reading<'_>> {
        self.design().map(|design| Reading {
            facts: design.facts(),
            latches: design.circuit.own_latches,
            dropped_latches: design.dropped_latches(),
        })
    }

    /// Whether its signals are pins: flags give them roles and tie them, and their bits have no labels.
    pub fn has_pins(&self) -> bool {
        self.design().is_some()
    }

    /// Whether its start is where a reset ends, and no one's choice.
    pub fn starts_from_reset(&self) -> bool {
        self.design().is_some()
    }

    /// The assertions and assumptions that the question needs, and that could not be read.
    pub fn unread(&self) -> &[Unread] {
        self.design().map_or(&[], |design| &design.unread)
    }

    /// Some free input may or may not belong to the processes, so symmetry is no fact to report.
    pub fn has_doubtful_input(&self) -> bool {
        self.design().is_some_and(|design| design.has_doubtful_input())
    }

    /// The input signals that are no ports, but bits that the source leaves open.
    pub fn unknown_signals(&self) -> Range<u32> {
        self.design().map_or(0..0, |design| design.unknown_signals())
    }

    /// An arbiter's ports, if they were settled when it was loaded.
    pub fn bus(&self) -> Option<&Bus> {
        self.design()?.bus.as_ref()
    }

    /// The inputs of its specification whose signals are true when their pins are low.
    pub fn opposite_inputs(&self) -> Vec<usize> {
        let [inputs, _] = self.design().map(|design| design.opposite_families()).unwrap_or_default();
        inputs
    }

    /// The names of its bus's channels, if it has several.
    pub fn channels(&self) -> &[String] {
        self.design().map_or(&[], |design| design.channels())
    }

    /// An arbiter that has pins, as it is read with other flags for its ports.
    pub fn with_bus(&self, change: impl FnOnce(&mut BusFlags), limits: &Limits) -> Result<Subject, Stop> {
        let change = |wiring: &mut Wiring| {
            if let Purpose::Arbiter(flags) = &mut wiring.purpose {
                change(flags);
            }
        };
        let design = self.design().expect("it has pins").rewired(change, limits)?;
        Ok(self.with_circuit(design.circuit.clone(), design.into()))
    }

    /// Whether some of its machine's starts only stand there to be ruled out in the first step.
    pub fn has_false_starts(&self) -> bool {
        self.design().is_some_and(|design| design.has_false_starts())
    }

    /// The signals of a process, if they go by other names than its number.
    pub fn own_names(&self, process: usize) -> Vec<String> {
        self.design().map(|design| design.signals_of(process)).unwrap_or_default()
    }

    /// Whether `run` has the same starts and inputs, and so can repeat a witness.
    pub fn can_be_run(&self) -> bool {
        !self.design().is_some_and(|design| design.has_unknown_values())
    }

    /// For each cycle of a reset before this run, the free inputs that are high. It is empty if no input has a say.
    pub fn inputs_during_reset(&self, trace: &Trace, limits: &Limits) -> Result<Vec<Vec<String>>, Limit> {
        self.design().map_or(Ok(Vec::new()), |design| design.inputs_during_reset(trace, limits))
    }

    /// What a simulator needs to repeat these runs, if it has pins.
    pub fn stimuli(&self, traces: &[&Trace], limits: &Limits) -> Result<Option<(Harness, Vec<Stimulus>)>, Stop> {
        let Some(design) = self.design() else { return Ok(None) };
        let stimuli = traces.iter().map(|trace| design.stimulus(trace, limits)).collect::<Result<_, _>>()?;
        Ok(Some((design.harness(), stimuli)))
    }

    /// An audit's subject as it is read for rates, with the same signals and latches. None if that is this one.
    /// It is an error if an unknown value can change an output.
    pub fn for_rates(&self, limits: &Limits) -> Result<Option<Subject>, Stop> {
        let Some(design) = self.design().filter(|design| design.has_unknown_values()) else { return Ok(None) };
        unknowns::refuse_if_they_matter(design, self.assumed(), limits)?;
        Ok(Some(self.with_circuit(design.at_rest().into(), design.clone())))
    }

    /// As it is read with more values of `--tie`, if it has pins. Signals and latches may get other numbers.
    pub fn with_ties(&self, ties: impl Iterator<Item = String>, limits: &Limits) -> Result<Option<Subject>, Stop> {
        let Some(design) = self.design() else { return Ok(None) };
        let design = design.rewired(|wiring| wiring.tie.extend(ties), limits)?;
        let tied = self.with_circuit(design.circuit.clone(), design.into());
        tied.require_first_step(limits)?;
        Ok(Some(tied))
    }

    /// In its source, or in its specification.
    pub fn has_own_assumptions(&self) -> bool {
        self.assumed().is_some_and(|model| !model.written_assumes().is_empty())
            || self.design().is_some_and(|design| design.has_constraints())
    }

    /// As it is read on all inputs, if its source has assumptions.
    pub fn without_own_assumptions(&self, limits: &Limits) -> Result<Option<Subject>, Stop> {
        let Some(design) = self.design().filter(|design| design.has_own_assumptions()) else { return Ok(None) };
        let design = design.rewired(|wiring| wiring.ignores_assumptions = true, limits)?;
        unknowns::refuse_if_they_matter(&design, self.assumed(), limits)?;
        Ok(Some(self.with_circuit(design.circuit.clone(), design.into())))
    }

    /// The circuit has the signals that the specification declares.
    fn with_circuit(&self, circuit: Arc<Circuit>, design: Arc<Wired>) -> Subject {
        let specified = self.model().map(|model| Specified::fitted(&circuit, model.clone()).into());
        let (name, arguments, constants) = (self.name.clone(), self.arguments.clone(), self.constants.clone());
        Subject { name, kind: Kind::Circuit { circuit, design, specified }, arguments, constants, ..*self }
    }
}
