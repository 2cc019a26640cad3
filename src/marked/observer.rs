//! A model or a design, with the outputs that a claim or a measure has added to the model's text.

use std::borrow::Cow;

use super::scheduled::with_schedule;
use super::{Added, MarkedGates, add_specification};
use crate::budget::Budget;
use crate::gates::{Circuit, Gates, Lit};
use crate::group::Group;
use crate::ir::{Machine, Monitor, Monitored};
use crate::limits::Limit;
use crate::lower::{Program, Specification};
use crate::model::Model;
use crate::quotient::Quotient;
use crate::synthesis::{Coins, synthesize};

/// What claims and measures are about: a model, or a design of which the model is a specification.
#[derive(Clone, Copy)]
pub struct System<'s> {
    pub model: &'s Model,
    pub design: Option<&'s Circuit>,
}

impl<'s> From<&'s Model> for System<'s> {
    fn from(model: &'s Model) -> System<'s> {
        System { model, design: None }
    }
}

pub enum Observed<'s> {
    /// The conditions are compiled into the program, where they can read its variables.
    Model(Box<Program>),
    Specified(&'s Circuit, Box<Monitored<'s, Specification>>),
    /// Its own outputs are the marks.
    Design(&'s Circuit),
}

impl<'s> Observed<'s> {
    /// The model is the system's, with more outputs.
    pub fn new(system: System<'s>, model: Model) -> Observed<'s> {
        let Some(design) = system.design else { return Observed::Model(Program::new(model).into()) };
        let specification = Specification::new(model, design.alphabet());
        Observed::Specified(design, Monitored::new(design as &dyn Machine, specification).into())
    }

    pub fn machine(&self) -> &dyn Machine {
        match self {
            Observed::Model(program) => &**program,
            Observed::Specified(_, monitored) => &**monitored,
            Observed::Design(design) => *design,
        }
    }

    pub fn may_fail(&self) -> bool {
        match self {
            Observed::Model(program) => program.may_fail,
            Observed::Specified(_, monitored) => monitored.monitor.program.may_fail,
            Observed::Design(_) => false,
        }
    }

    /// Of its machine, or of one with the same states and signals. The group must permute a model's states and fix the
    /// `kept` outputs. A design's states are never renamed.
    pub fn quotient<'q>(
        &'q self,
        machine: &'q dyn Machine,
        group: &Group,
        kept: impl IntoIterator<Item = u32>,
    ) -> Quotient<'q> {
        match self {
            Observed::Model(program) => Quotient::of_program(machine, program, group, kept),
            Observed::Specified(..) | Observed::Design(_) => Quotient::trivial(machine, kept),
        }
    }

    /// Adds the specification, if any, to the design's gates, and gives the literals of all outputs and of a run-time
    /// error. `added` is as for [`add_specification`].
    pub fn add_to(
        &self,
        gates: &mut Gates,
        added: Option<&Added>,
        budget: &mut Budget,
    ) -> Result<(Vec<Lit>, Lit), Limit> {
        let own = gates.netlist.outputs.iter().map(|pin| pin.lit).collect();
        let Observed::Specified(_, monitored) = self else { return Ok((own, Lit::FALSE)) };
        let Added { emitted, error, .. } = add_specification(gates, &monitored.monitor, added, budget)?;
        Ok(([own, emitted].concat(), error))
    }

    pub fn gates(&self, budget: &mut Budget) -> Result<MarkedGates<'s>, Limit> {
        let design = match self {
            Observed::Model(program) => {
                return Ok(with_schedule(program.alphabet(), synthesize(program, Coins::Support, budget)?));
            }
            Observed::Specified(design, _) | Observed::Design(design) => design.gates(),
        };
        let Observed::Specified(_, monitored) = self else {
            return Ok(MarkedGates { gates: Cow::Borrowed(design), error: Lit::FALSE });
        };
        let mut gates = design.clone();
        let (outputs, error) = self.add_to(&mut gates, None, budget)?;
        let all = &monitored.alphabet().outputs;
        for family in monitored.monitor.signals() {
            let position = gates.alphabet.outputs.families().len();
            gates.add_output(family, outputs[all.first(position)..all.first(position + 1)].iter().copied());
        }
        Ok(MarkedGates { gates: Cow::Owned(gates), error })
    }
}
