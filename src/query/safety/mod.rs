//! The safety questions of `verify` and `audit`, as gates for another model checker.

pub mod monitors;
mod text;

use self::monitors::Safety;
use super::{Context, Subject, audit, verify};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::gates::Netlist;
use crate::limits::{Limit, Stop};
use crate::model::Model;

fn safety(subject: &Subject, budget: &mut Budget) -> Result<Safety, Limit> {
    match subject.program() {
        Some(program) => Safety::of_model(&program.model, budget),
        None => Safety::new(subject.gates().expect("it is a circuit").gates(), subject.model(), budget),
    }
}

/// A bad step for each assertion, or for each property of the specification that a finite run can break.
pub fn of_properties(subject: &Subject, question: &verify::Question, context: &Context) -> Result<Netlist, Stop> {
    let budget = &mut Budget::unbounded(&context.limits);
    let mut safety = safety(subject, budget)?;
    if let Some(whole) = subject.model() {
        let model = Model { properties: Vec::new(), measures: Vec::new(), ..whole.clone() };
        for position in
            question.chosen(&whole.name, &whole.properties.iter().map(|it| &*it.name).collect::<Vec<_>>())?
        {
            let property = &whole.properties[position];
            if Safety::can_state(&property.claim) {
                safety.add_property(subject.system(&model), property, budget)?;
            } else {
                let warning =
                    Diagnostic::warning("W1701", format!("`{}` is left out of the AIGER file", property.name));
                context.warn(warning.at(property.span, "no finite run can break this").in_sources(&whole.sources));
            }
        }
    } else {
        let circuit = subject.gates().expect("what has no text has gates");
        let assertions: Vec<_> = circuit.gates().bad.iter().filter(|bad| !bad.is_cover).collect();
        for position in question.chosen(&subject.name, &assertions.iter().map(|it| &*it.name).collect::<Vec<_>>())? {
            safety.add_assertion(&assertions[position].name, assertions[position].signal);
        }
    }
    let questions = safety.finish();
    if questions.outputs.is_empty() {
        let error = Diagnostic::error("E1702", format!("`{}` has no safety question to write", subject.name));
        return Err(error.note("those are assertions, and properties with `always`, `within` or `before`").into());
    }
    Ok(questions)
}

/// A bad step for each port and each of the question's bounds, or else the one in which two ports are served.
pub fn of_audit(subject: &Subject, question: &audit::Question, context: &Context) -> Result<Netlist, Stop> {
    let mut safety = safety(subject, &mut Budget::unbounded(&context.limits))?;
    audit::require_one_channel(subject)?;
    safety.add_audit(
        &audit::arbiter(subject, None, question, &context.limits)?.bus,
        question.max_wait,
        question.max_overtakes,
    );
    Ok(safety.finish())
}
