//! A lemma that the questions about all ports share: while one waits and all other inputs are high, another is served.

use super::safety::{Likely, find_run};
use super::system::System;
use super::work::Shared;
use crate::gates::Lit;
use crate::limits::Limit;

/// What one question gives to the lemma before it does without.
const LEMMA_WORK: u64 = 1 << 25;

#[derive(Clone)]
pub struct Busy {
    /// The steps that break it.
    idles: Lit,
    holds: Shared<Result<bool, Limit>>,
}

impl Busy {
    pub fn new(system: &mut System) -> Busy {
        let (mut some_wait, mut none_served, mut inputs) = (Lit::FALSE, Lit::TRUE, system.inputs.clone());
        for held in system.held.clone() {
            let waits = system.next(held.latch);
            let is_served = system.aig.and(system.inputs[held.input], !waits);
            (some_wait, none_served) = (system.aig.or(some_wait, waits), system.aig.and(none_served, !is_served));
            inputs[held.input] = Lit::TRUE;
        }
        let idles = system.aig.all([some_wait, none_served].into_iter().chain(inputs));
        let mut system = system.clone();
        let bad = system.step_with(idles);
        Busy {
            idles,
            holds: Shared::new(async move { Ok(find_run(&mut system, bad, Likely::Proof).await?.is_none()) }),
        }
    }
}

/// Adds the lemma to the constraint if it is proved. Every run then keeps to it, so none is lost.
pub async fn assume_if_true(system: &mut System) -> Result<(), Limit> {
    if let Some(Busy { idles, holds }) = system.busy.clone()
        && system.meter.within(LEMMA_WORK, holds).await.transpose()? == Some(true)
    {
        system.allowed = system.step_with(!idles);
    }
    Ok(())
}
