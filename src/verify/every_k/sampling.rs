//! Random runs, for an invariant at a size whose steps are too many to list.

use crate::ir::{Dice, Input, Runner};
use crate::limits::{Limits, Stop};
use crate::model::{Claim, Model, Property};
use crate::quotient::{Cases, Path, Transition, show_binding};
use crate::verify::marks::Marks;
use crate::verify::observer::Observer;
use crate::verify::{Counterexample, Finding, Verdict};

const RUNS: u64 = 64;
/// The steps of a run, for each process.
const STEPS_PER_PROCESS: usize = 16;
const MAX_STEPS: usize = 20_000;

/// A run whose last step breaks the claim. Each run has its own odds for an input to be true.
fn sample(observer: &Observer, seed: u64, limits: &Limits) -> Result<Option<Path>, Stop> {
    let (alphabet, mut dice) = (observer.machine().alphabet(), Dice::new(seed));
    let mut runner = Runner::sampling(observer.machine(), limits, Dice::new(RUNS + seed));
    let size = alphabet.processes as u64 + 1;
    let odds = [size, size / 2, 1, 0][seed as usize % 4];
    let Some(start) = runner.start()?.into_keys().flatten().next() else { return Ok(None) };
    let (mut trace, mut word) = (Path { start, steps: Vec::new() }, Vec::new());
    for _ in 0..(STEPS_PER_PROCESS * size as usize).min(MAX_STEPS) {
        let mover = dice.below(alphabet.mover_count() as u64) as u32;
        let input = Input { mover, signals: alphabet.inputs.all().filter(|_| dice.below(size) < odds).collect() };
        word.push(input.clone());
        let (letter, Some(next), _) = runner.step(&Some(trace.end().clone()), &word)?.swap_remove(0) else {
            word.pop();
            continue;
        };
        let is_decisive = observer.marks_among(letter.iter().copied()).has(Marks::DECISIVE);
        trace.steps.push(Transition { input, letter, next });
        if is_decisive {
            return Ok(Some(trace));
        }
    }
    Ok(None)
}

pub fn refute(model: &Model, property: &Property, limits: &Limits) -> Result<Option<Finding>, Stop> {
    if !matches!(property.claim, Claim::Always(_)) {
        return Ok(None);
    }

    let cases = Cases::new(model, &property.binders, limits)?;
    let group = crate::model::Structure::with_claims(model, &crate::verify::claim_parts(&property.claim)).group();
    for (seed, case) in
        (0..RUNS).zip(cases.orbits(&group, limits)?.representatives.iter().flat_map(|case| [case; 4]).cycle())
    {
        let observer = Observer::new(model, property, &case.binding)?;
        let Some(trace) = sample(&observer, seed, limits)? else { continue };
        let (run, binding) =
            (observer.confirm(&trace, None, limits)?, show_binding(model, &property.binders, &case.binding));
        let counterexample = Counterexample { processes: model.process_count, binding, run: Some(run) };
        let mut finding = Finding::new(Verdict::Fails(counterexample.into()), "sampling");
        (finding.cases, finding.states) = (cases.count(), trace.steps.len() as u64);
        finding.notes.push("the run was found by sampling, so a shorter one may exist".to_owned());
        return Ok(Some(finding));
    }
    Ok(None)
}
