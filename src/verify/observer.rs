//! A machine whose last outputs are a claim's marks.
//!
//! A claim is a monitor of the machine. On a model it is compiled into the program, where it can read the variables.

use super::claims::{Marked, for_some, objective, premise};
use super::marks::{Marks, Objective};
use crate::diagnostic::Diagnostic;
use crate::group::Group;
use crate::ir::{Family, Machine, Monitor, Monitored, Pause, Seen, Watcher};
use crate::lower::{Program, Specification};
use crate::model::{Claim, Expr, Model, Property, Type};
use crate::quotient::Quotient;

/// What properties are about: a model, or a design under a model that is its specification.
#[derive(Clone, Copy)]
pub struct System<'s> {
    pub model: &'s Model,
    pub design: Option<&'s dyn Machine>,
}

impl<'s> From<&'s Model> for System<'s> {
    fn from(model: &'s Model) -> System<'s> {
        System { model, design: None }
    }
}

pub enum Observed<'s> {
    Model(Box<Program>),
    Design(Box<Monitored<'s, Specification>>),
    Assertion(Box<Monitored<'s, Assertion>>),
}

impl<'s> Observed<'s> {
    /// The model is derived from the system's.
    pub fn new(system: System<'s>, model: Model) -> Observed<'s> {
        match system.design {
            None => Observed::Model(Program::new(model).into()),
            Some(design) => {
                Observed::Design(Monitored::new(design, Specification::new(model, design.alphabet())).into())
            }
        }
    }

    pub fn machine(&self) -> &dyn Machine {
        match self {
            Observed::Model(program) => &**program,
            Observed::Design(monitored) => &**monitored,
            Observed::Assertion(monitored) => &**monitored,
        }
    }
}

/// Marks each step as a premise, and as decisive if it has this output.
#[derive(Clone, Copy)]
pub struct Assertion(pub u32);

impl Monitor for Assertion {
    fn signals(&self) -> Vec<Family> {
        Marks::families()
    }

    fn reads(&self, _: u32) -> bool {
        false
    }

    fn memory_words(&self) -> usize {
        0
    }

    fn watcher(&self) -> Box<dyn Watcher + '_> {
        Box::new(*self)
    }

    fn describe(&self, _: &[u64]) -> Vec<(String, String)> {
        Vec::new()
    }
}

impl Watcher for Assertion {
    fn step(&mut self, _: &[u64], seen: &Seen, _: &mut [u64], letter: &mut [u64]) -> Result<(), Pause> {
        letter[0] = u64::from(seen.output(self.0)) << Marks::DECISIVE.position() | 1 << Marks::PREMISE.position();
        Ok(())
    }
}

pub struct Observer<'s> {
    pub observed: Observed<'s>,
    pub objective: Objective,
    /// How many of the last variables are the claim's own, which a run does not show.
    pub(super) hidden_variables: usize,
    /// Whether a counterexample is about a premise in an earlier step.
    pub(super) waits: bool,
}

impl<'s> Observer<'s> {
    fn of_marked(system: System<'s>, marked: Marked, objective: Objective, waits: bool) -> Observer<'s> {
        let added = &marked.model.variables[system.model.variables.len()..];
        let hidden_variables = added.iter().map(|variable| marked.model.elements(&variable.axes)).sum();
        Observer { observed: Observed::new(system, marked.model), objective, hidden_variables, waits }
    }

    /// Of one case.
    pub fn new(
        system: impl Into<System<'s>>,
        property: &Property,
        binding: &[i64],
    ) -> Result<Observer<'s>, Diagnostic> {
        let (system, claim) = (system.into(), &property.claim);
        let marked = Marked::by_case(system.model, claim, &property.binders, binding)?;
        Ok(Observer::of_marked(system, marked, objective(claim), !matches!(claim, Claim::Always(_))))
    }

    /// Of all cases of an invariant that has no `past`.
    pub fn of_all_cases(system: System<'s>, property: &Property, invariant: &Expr) -> Observer<'s> {
        let mut marked = Marked::new(system.model);
        let premise = premise(&property.claim).map(|premise| (Marks::PREMISE, premise.clone()));
        for (mark, condition) in premise.into_iter().chain([(Marks::DECISIVE, invariant.clone().negated())]) {
            // A program evaluates an aggregate once for each state. As gates, a loop is far smaller than a count.
            match system.design {
                None => marked.mark_if(mark, for_some(&property.binders, condition)),
                Some(_) => marked.mark_if_any(mark, &property.binders, condition),
            }
        }
        Observer::of_marked(system, marked, Objective::Never, false)
    }

    /// Of `true leadsto false`, which holds exactly when every run enters the sink.
    pub fn of_survival(system: System<'s>) -> Observer<'s> {
        let mut marked = Marked::new(system.model);
        marked.mark_if(Marks::PREMISE, Expr::literal(Type::Bool, 1, system.model.name_span));
        Observer::of_marked(system, marked, Objective::Eventually, true)
    }

    /// That the design never emits this output.
    pub fn of_assertion(design: &'s dyn Machine, signal: u32) -> Observer<'s> {
        let observed = Observed::Assertion(Monitored::new(design, Assertion(signal)).into());
        Observer { observed, objective: Objective::Never, hidden_variables: 0, waits: false }
    }

    /// As [`Observer::of_survival`], for a design with no specification.
    pub fn of_design_survival(design: &'s dyn Machine) -> Observer<'s> {
        Observer { objective: Objective::Eventually, ..Observer::of_assertion(design, 0) }
    }

    pub fn machine(&self) -> &dyn Machine {
        self.observed.machine()
    }

    pub fn first_mark(&self) -> u32 {
        (self.machine().alphabet().outputs.len() - Marks::NAMES.len()) as u32
    }

    pub fn marks_among(&self, signals: impl IntoIterator<Item = u32>) -> Marks {
        Marks::among(signals, self.first_mark())
    }

    pub fn may_fail(&self) -> bool {
        match &self.observed {
            Observed::Model(program) => program.may_fail,
            Observed::Design(monitored) => monitored.monitor.program.may_fail,
            Observed::Assertion(_) => false,
        }
    }

    /// The group must permute a model's states and keep the marks. A design's states are never renamed.
    pub fn quotient(&self, group: &Group) -> Quotient<'_> {
        let marks = self.first_mark()..self.machine().alphabet().outputs.len() as u32;
        let quotient = match &self.observed {
            Observed::Model(program) => Quotient::of_program(&**program, program, group, marks),
            Observed::Design(_) | Observed::Assertion(_) => Quotient::trivial(self.machine(), marks),
        };
        match self.objective {
            Objective::Never | Objective::Sometimes | Objective::Within(_) => quotient.merging_choices(),
            Objective::Eventually => quotient,
        }
    }
}
