//! Bounded search: the step is unrolled once more for as long as no run is bad.

use std::sync::atomic::Ordering::Relaxed;

use super::solver::{Frame, Literal, Solver};
use super::system::{Run, System};
use crate::gates::Lit;

/// A shortest run that ends with a bad step, unless it has more steps than these.
pub async fn shortest(system: &System, bad: Lit, most_steps: usize) -> Option<Run> {
    unroll(system, bad, most_steps, usize::MAX).await
}

/// As [`shortest`], but it also ends with nothing once the solver has so many variables.
pub async fn unroll(system: &System, bad: Lit, most_steps: usize, most_variables: usize) -> Option<Run> {
    let (mut solver, mut frame) = (Solver::new(&system.meter), Frame::new(system));
    let mut initial = |value: Option<bool>| match value {
        Some(value) => solver.constant(value),
        None => solver.variable(),
    };
    let start: Vec<Literal> = system.latches.iter().map(|latch| initial(latch.initial)).collect();
    frame.renew(system.latches.iter().map(|latch| latch.lit).zip(start.iter().copied()));
    let cone = system.cone([bad, system.allowed], true);
    let latches: Vec<_> = system.latches.iter().filter(|latch| cone[latch.lit.gate()]).collect();
    let inputs_of = |frame: &Frame| system.inputs.iter().map(|&input| frame.known(input)).collect::<Vec<_>>();
    let mut inputs = Vec::new();
    while inputs.len() < most_steps && solver.variables() < most_variables {
        let is_bad = frame.literal(&mut solver, bad);
        if solver.solve(&[is_bad]).await {
            inputs.push(inputs_of(&frame));
            let values =
                |step: Vec<Option<Literal>>| step.iter().map(|it| it.is_some_and(|it| solver.value(it))).collect();
            let start = start.iter().map(|&literal| solver.value(literal)).collect();
            return Some(Run { start, inputs: inputs.into_iter().map(values).collect() });
        }
        solver.add([!is_bad]);
        frame.add(&mut solver, &[system.allowed]);
        let next = frame.literals(&mut solver, latches.iter().map(|latch| latch.next));
        inputs.push(inputs_of(&frame));
        frame.renew(latches.iter().map(|latch| latch.lit).zip(next));
        system.depth.fetch_max(inputs.len(), Relaxed);
        system.meter.spend((cone.len() / 2 + system.inputs.len()) as u64).await;
    }
    None
}
