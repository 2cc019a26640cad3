//! Easier versions of a bad step, in which only the first so many requests are made.
//!
//! That an order has a least requester is hard for a solver from about ten ports on. That it still has one when one
//! more port asks is easy. The stages are only hints: no proof rests on what they say.

use super::system::System;
use crate::gates::Lit;

const MOST_STAGES: usize = 128;

/// From the one with the fewest requests. Where no input is held, each counts as a request.
pub async fn stages(system: &System, bad: Lit) -> (System, Vec<Lit>) {
    let requests: Vec<(usize, Option<usize>)> = match &system.held[..] {
        [] => (0..system.inputs.len()).map(|input| (input, None)).collect(),
        held => held.iter().map(|held| (held.input, Some(system.place(held.latch)))).collect(),
    };
    let (mut staged, mut stages) = (system.clone(), vec![bad]);
    let (mut inputs, mut latches) = (system.inputs.clone(), system.state());
    let mut memory = system.meter.holding();
    for &(input, latch) in requests.iter().rev().take(MOST_STAGES) {
        let (mut fewer_inputs, mut fewer_latches) = (inputs.clone(), latches.clone());
        fewer_inputs[input] = Lit::FALSE;
        latch.inspect(|&latch| fewer_latches[latch] = Lit::FALSE);
        let stage = staged.add_step(system, &fewer_latches, &fewer_inputs).of(bad);
        // A request without which nothing is bad stays in every stage.
        if stage != Lit::FALSE {
            (inputs, latches) = (fewer_inputs, fewer_latches);
            stages.extend(Some(stage).filter(|stage| !stages.contains(stage)));
        }
        memory.set(staged.bytes());
        system.meter.spend(1).await;
    }
    (staged, stages.into_iter().skip(1).rev().collect())
}
