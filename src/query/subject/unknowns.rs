//! Shares, measures and symmetry take a circuit's unknown values to be at rest. This shows that no other choice can
//! change an output, or says what to mend.

use super::spec;
use crate::budget::Budget;
use crate::circuit::{Cause, Doubt, Follow, Miter, Wired};
use crate::diagnostic::Diagnostic;
use crate::gates::names::abridge;
use crate::gates::{Bad, Circuit};
use crate::ir::Family;
use crate::limits::{Limit, Limits, Stop};
use crate::model::Model;
use crate::query::verify::{Question, check_all};
use crate::verify::{Claimed, Verdict};

/// Each takes a search of its own.
const MOST_TRIED_ALONE: usize = 16;
const ONE_BEHAVIOUR: &str = "shares, measures and symmetry need one behaviour; `ptxc verify` takes every value";

/// Whether the circuit can emit this output.
fn can_emit(circuit: &Circuit, signal: u32, limits: &Limits) -> Result<bool, Stop> {
    let assertion = Bad { name: String::new(), signal, is_cover: false, premise: None, place: None };
    match check_all(&[Claimed::Assertion(circuit, &assertion)], &Question::default(), limits)?.remove(0).verdict {
        Verdict::Holds => Ok(false),
        Verdict::Fails(_) => Ok(true),
        Verdict::Undecided(limit) => Err(limit.into()),
    }
}

/// Whether the doubts can change an output on a run that keeps to the specification's assumptions.
pub(crate) fn can_change(
    design: &Wired,
    doubts: &[&Doubt],
    assumed: Option<&Model>,
    limits: &Limits,
) -> Result<bool, Stop> {
    for follow in [Follow::ToLatches, Follow::ToOutputs] {
        let Some(Miter { mut gates, differs }) = design.miter(doubts, follow, limits)? else { return Ok(false) };
        if let Some(model) = assumed {
            gates = spec::as_gates(&gates, model, &mut Budget::unbounded(limits))?.unwrap_or(gates);
        }
        let family = Family::new("(differs)", Vec::new());
        let signal = gates.add_output(family, [differs]);
        let can_differ = can_emit(&Circuit::from_gates(gates), signal, limits);
        limits.forget_steps();
        if !can_differ? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn refusal(doubts: &[&Doubt]) -> Diagnostic {
    let (mut inputs, mut places) = (Vec::new(), Vec::new());
    for doubt in doubts {
        match &doubt.cause {
            Cause::Input(name) => inputs.push(name.clone()),
            Cause::Source(place) => places.push(place),
        }
    }
    let message = match (&inputs[..], &places[..]) {
        (_, []) => format!("the outputs depend on the level of `{}` during the reset", abridge(&inputs)),
        ([], _) => "the outputs depend on a value that the design leaves open".to_owned(),
        _ => format!("the outputs depend on an open value, and on `{}` during the reset", abridge(&inputs)),
    };
    let (mut error, mut remedies) = (Diagnostic::error("E0633", message), Vec::new());
    if let Some(place) = places.first() {
        error = error.explained_by(place);
        remedies.push("give it a value in the source, or rule out the inputs that lead there".to_owned());
    }
    if !inputs.is_empty() {
        let ties: Vec<String> = inputs.iter().map(|name| format!("{name}=VALUE")).collect();
        remedies.push(format!("fix the input with `--tie {}`, or reset the register that samples it", ties.join(",")));
    }
    error.note(ONE_BEHAVIOUR).help(remedies.join("; "))
}

pub fn refuse_if_they_matter(design: &Wired, assumed: Option<&Model>, limits: &Limits) -> Result<(), Stop> {
    let restless = design.restless();
    if !restless.is_empty() {
        let message = format!("the reset does not stop {}, so the start depends on its length", abridge(&restless));
        return Err(Diagnostic::error("E0633", message).note(ONE_BEHAVIOUR).help("reset these latches").into());
    }
    let doubts = design.doubts();
    let doubts: Vec<&Doubt> = doubts.iter().collect();
    let matter = |doubts: &[&Doubt]| can_change(design, doubts, assumed, limits);
    match (!doubts.is_empty()).then(|| matter(&doubts)) {
        None | Some(Ok(false)) => return Ok(()),
        Some(Ok(true)) => {}
        Some(Err(Stop::Limit(limit))) if limits.check().is_ok() => {
            let reason = format!("it is not known whether an `x` or an input during the reset matters: {limit}");
            return Err(Limit::Other(reason).into());
        }
        Some(Err(stop)) => return Err(stop),
    }
    let mut alone = doubts.chunks(1).take(if doubts.len() > 1 { MOST_TRIED_ALONE } else { 0 });
    Err(refusal(alone.find(|doubt| matches!(matter(doubt), Ok(true))).unwrap_or(&doubts)).into())
}
