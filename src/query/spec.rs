//! `--spec`: a model with no process and no variable, whose signals are a circuit's.

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use super::Context;
use crate::circuit::Circuit;
use crate::diagnostic::Diagnostic;
use crate::files;
use crate::ir::{Axis, Machine, Monitored};
use crate::limits::Failure;
use crate::lower::Specification;
use crate::model::{self, Define, Domain, Model, Schedule};

/// Reads a specification, and refuses a model that has behaviour of its own.
pub fn read(path: &Path, defines: &[Define], context: &Context) -> Result<Model, Failure> {
    let (model, warnings) = model::compile(&files::read_source(path)?, defines)?;
    let process = model.processes.first().map(|process| {
        (format!("the process `{}`", process.name), process.rules.first().map_or(model.name_span, |rule| rule.span))
    });
    // The variables that record `past` are named after its text.
    let variable = model.variables.iter().find(|variable| !variable.name.contains('('));
    let variable = variable.map(|variable| (format!("the variable `{}`", variable.name), variable.span));
    let schedule = (model.schedule != Schedule::Synchronous).then(|| ("a `schedule`".to_owned(), model.name_span));
    let sort = (model.sorts.all().len() > 1).then(|| ("a `sort`".to_owned(), model.name_span));
    let deadlock = model.deadlock.map(|def| ("`deadlocked()`".to_owned(), model.defs[def].body.span));
    if let Some((what, span)) = process.or(variable).or(schedule).or(sort).or(deadlock) {
        let error =
            Diagnostic::error("E1005", format!("a specification only watches the circuit, but this one has {what}"))
                .at(span, "")
                .help("keep to signals, `def`, `assume`, properties, loads and measures; `past(E)` remembers a step")
                .note("`ptxc equiv` compares a circuit with a whole model");
        return Err(error.in_source(&model.source).into());
    }
    // It declares ports, and need neither read nor emit them.
    warnings.into_iter().filter(|warning| warning.code != "W0201").for_each(|warning| context.warn(warning));
    Ok(model)
}

pub fn needs_circuit() -> Diagnostic {
    Diagnostic::error("E1006", "`--spec` goes with a circuit, and this is a .ptx model")
        .help("write the assumptions, properties and measures in the model itself")
}

struct Shared(Arc<Circuit>);

impl Deref for Shared {
    type Target = dyn Machine;

    fn deref(&self) -> &Self::Target {
        &*self.0
    }
}

/// A circuit with a specification.
pub struct Specified {
    pub model: Model,
    /// The circuit under the `assume`s, if there are any.
    pub assuming: Option<Monitored<'static, Specification>>,
}

impl Specified {
    pub fn new(circuit: &Arc<Circuit>, mut model: Model) -> Specified {
        // Flags can name outputs that the specification does not declare.
        let outputs = &circuit.alphabet().outputs;
        for family in &outputs.families()[model.outputs.len()..] {
            let domain = |axis: &Axis| match *axis {
                Axis::Process(sort) => Domain::Proc(sort),
                Axis::Range(low, high) => Domain::Range(low, high),
                Axis::Labels(ref labels) => Domain::Range(1, labels.len() as i64),
            };
            model.add_output(&family.name, family.axes.iter().map(domain).collect());
        }
        let monitor = (!model.assumes.is_empty()).then(|| Specification::new(model.clone(), circuit.alphabet()));
        Specified { assuming: monitor.map(|monitor| Monitored::new(Shared(circuit.clone()), monitor)), model }
    }
}
