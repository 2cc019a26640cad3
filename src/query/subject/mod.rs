//! What a question is about. Only this module knows whether that is a model or a circuit.
//!
//! Others ask for what they need: its machine, its gates, its text, or a fact of its `design`.

mod design;
pub mod first_step;
mod loading;
mod spec;
pub mod unknowns;

use std::borrow::Cow;
use std::sync::Arc;

pub use self::design::Reading;
pub use self::loading::{File, Loading};
use self::spec::Specified;
use super::Context;
use super::model_engines::is_wide;
use super::model_inquiry::has_no_error;
use crate::budget::Budget;
use crate::circuit::Wired;
use crate::gates::{Circuit, Gates, Lit};
use crate::group::Group;
use crate::ir::{Alphabet, Machine};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::marked::{Observed, System};
use crate::model::{Define, Model};
use crate::symmetry::{Seed, Study};

/// For diagrams that rule out the run-time errors of a model whose steps are costly to list.
const ERRORS_WORK: u64 = 1 << 23;

enum Kind {
    Model(Box<Program>),
    Circuit {
        /// The design's own, or the same with its unknown values at rest.
        circuit: Arc<Circuit>,
        design: Arc<Wired>,
        specified: Option<Box<Specified>>,
    },
}

pub struct Subject {
    pub name: String,
    kind: Kind,
    /// The files and flags that load it again.
    pub arguments: Vec<String>,
    /// The names that `-D` can set.
    constants: Vec<String>,
    is_verilog: bool,
    seed: Seed,
}

fn define_arguments(define: &Define) -> [String; 2] {
    ["-D".to_owned(), format!("{}={}", define.name, define.value)]
}

impl Subject {
    pub fn of_model(model: Model) -> Subject {
        Subject {
            name: model.name.clone(),
            arguments: Vec::new(),
            constants: model.constant_names(),
            kind: Kind::Model(Program::new(model).into()),
            is_verilog: false,
            seed: Seed::default(),
        }
    }

    /// The same text, compiled with one more `-D`.
    pub fn with_value(&self, model: Model, define: &Define) -> Subject {
        Subject { arguments: [&self.arguments[..], &define_arguments(define)].concat(), ..Subject::of_model(model) }
    }

    /// Of a model. See [`Model::assume_one_value_each`].
    pub fn with_one_value_each(&self) -> Subject {
        let mut model = Model::clone(&self.program().expect("only a model's inputs carry values").model);
        model.assume_one_value_each();
        Subject { arguments: self.arguments.clone(), ..Subject::of_model(model) }
    }

    /// Its model, if that has assumptions.
    fn assumed(&self) -> Option<&Model> {
        self.model().filter(|model| !model.assumes.is_empty())
    }

    /// From a model, a specification or the design.
    pub fn has_assumptions(&self) -> bool {
        self.assumed().is_some() || self.gates().is_some_and(|circuit| circuit.gates().constraint() != Lit::TRUE)
    }

    fn require_first_step(&self, limits: &Limits) -> Result<(), Stop> {
        self.assumed().map_or(Ok(()), |model| first_step::require(model, self.gates(), limits))
    }

    /// A circuit keeps to the `assume`s of its specification.
    pub fn machine(&self) -> &dyn Machine {
        match &self.kind {
            Kind::Model(program) => &**program,
            Kind::Circuit { circuit, specified, .. } => match specified.as_ref().and_then(|it| it.assuming.as_ref()) {
                Some(assuming) => assuming,
                None => &**circuit,
            },
        }
    }

    pub fn alphabet(&self) -> &Alphabet {
        self.machine().alphabet()
    }

    pub fn program(&self) -> Option<&Program> {
        if let Kind::Model(program) = &self.kind { Some(program) } else { None }
    }

    /// The model itself, or a circuit's specification.
    pub fn model(&self) -> Option<&Model> {
        match &self.kind {
            Kind::Model(program) => Some(&program.model),
            Kind::Circuit { specified, .. } => specified.as_ref().map(|specified| &specified.model),
        }
    }

    /// Its steps as gates, if it has any, without the `assume`s of a specification.
    pub fn gates(&self) -> Option<&Circuit> {
        if let Kind::Circuit { circuit, .. } = &self.kind { Some(circuit) } else { None }
    }

    /// The gates of its [machine](Subject::machine). It has none if an assumption may raise a run-time error.
    pub fn gates_with_assumptions(&self, budget: &mut Budget) -> Result<Option<Cow<'_, Gates>>, Limit> {
        match (self.gates().map(Circuit::gates), self.assumed()) {
            (Some(gates), Some(model)) => Ok(spec::as_gates(gates, model, budget)?.map(Cow::Owned)),
            (gates, _) => Ok(gates.map(Cow::Borrowed)),
        }
    }

    /// What the claims and measures of its model, or of this part of that, are about.
    pub fn system<'s>(&'s self, model: &'s Model) -> System<'s> {
        System { model, design: self.gates() }
    }

    /// With no marks yet.
    pub fn observed(&self) -> Observed<'_> {
        let of_model = |model| Observed::new(self.system(model), model.without_questions());
        match &self.kind {
            Kind::Model(program) => of_model(&program.model),
            Kind::Circuit { specified: Some(specified), .. } => of_model(&specified.model),
            Kind::Circuit { circuit, .. } => Observed::Design(circuit),
        }
    }

    /// Its name, and the arguments that follow its path.
    pub fn origin(&self) -> String {
        [&self.name].into_iter().chain(self.arguments.iter().skip(1)).cloned().collect::<Vec<_>>().join(" ")
    }

    /// A group of its renamings, as `--group` takes it.
    pub fn group(&self, text: &str, context: &Context) -> Result<Group, Stop> {
        Group::parse(text, self.alphabet().sorts(), &context.limits)
    }

    /// Explores a small model whole, so it fails on any run-time error of one.
    pub fn study(&self, context: &Context) -> Result<Study<'_>, Stop> {
        let mut study = self.begin_study(ERRORS_WORK, false, context)?;
        study.finish_scan()?;
        Ok(study)
    }

    /// Where that is costly, diagrams get this much work to look for errors, and the scan may be left due.
    pub fn begin_study(&self, work: u64, explores: bool, context: &Context) -> Result<Study<'_>, Stop> {
        match self.program() {
            Some(program) if is_wide(&program.model) => {
                let budget = || Budget::strict("the search for run-time errors", work, &context.limits);
                Study::of_wide_model(program, Some(&|| has_no_error(self, &mut budget())), explores, &context.limits)
            }
            Some(program) => Study::of_model(program, &context.limits),
            None => Ok(Study::of_machine(self.machine(), self.seed, &context.limits)),
        }
    }

    /// Warns of what only a complete exploration shows. A question calls it once it has its answer.
    pub fn warn_if_explored(&self, study: &Study, context: &Context) {
        let explored = self.program().filter(|_| study.explorer.is_complete());
        explored.iter().flat_map(|program| program.unfired_rules()).for_each(|warning| context.warn(warning));
    }
}
