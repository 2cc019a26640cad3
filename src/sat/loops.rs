//! A loop within a wait, as a bad state: a monitor saves the state at some step, and meets it again.

use std::sync::Arc;

use super::safety::{Likely, find_run};
use super::system::{Run, System};
use super::tidy::tidied;
use super::work::Shared;
use crate::gates::Lit;
use crate::limits::Limit;

/// The steps from `first` on can repeat for ever. All are allowed.
#[derive(Clone)]
pub struct Lasso {
    pub run: Run,
    pub first: usize,
    pub is_shortest: bool,
}

/// There is a loop. Its run is tidied if it is wanted.
#[derive(Clone)]
pub struct Loop {
    pub found: Arc<Lasso>,
    pub tidied: Shared<Lasso>,
}

fn lasso(mut run: Run, saves: usize, is_shortest: bool) -> Lasso {
    run.inputs.pop();
    let first = run.inputs.iter().position(|inputs| inputs[saves]).expect("the state was saved");
    Lasso { run, first, is_shortest }
}

/// A loop all of whose steps `wait`. If one of them has the first of a duty, one has the second.
pub async fn find_loop(
    mut system: System,
    waits: Lit,
    duties: Vec<[Lit; 2]>,
    likely: Likely,
) -> Result<Option<Loop>, Limit> {
    let (saves, cone) =
        (system.inputs.len(), system.cone(duties.concat().into_iter().chain([waits, system.allowed]), true));
    let (save, saved) = (system.add_input(), system.add_latch());
    let next = system.aig.or(saved, save);
    system.set_next(saved, next);
    let mut closes = vec![saved];
    for place in 0..system.own {
        let latch = system.latches[place].lit;
        if cone[latch.gate()] {
            let copy = system.add_latch();
            let next = system.aig.mux(saved, copy, latch);
            system.set_next(copy, next);
            closes.push(!system.aig.xor(copy, latch));
        }
    }
    let since_saving = |system: &mut System, step: Lit| {
        let latch = system.add_latch();
        let before = system.aig.and(saved, latch);
        let next = system.aig.or(before, step);
        system.set_next(latch, next);
        latch
    };
    closes.push(!since_saving(&mut system, !waits));
    for duty in duties {
        let [is_due, is_met] = duty.map(|step| since_saving(&mut system, step));
        closes.push(system.aig.or(!is_due, is_met));
    }
    let bad = system.aig.all(closes);
    // Guesses about the copy would only repeat those about the state.
    system.guessed = system.latches.len();
    system.meter.spend(system.aig.gates.len() as u64 / 2).await;
    let Some(run) = find_run(&mut system, bad, likely).await? else { return Ok(None) };
    let found = Arc::new(lasso(run.clone(), saves, false));
    let tidied = Shared::new(async move {
        let (run, is_shortest) = tidied(&system, bad, run).await;
        lasso(run, saves, is_shortest)
    });
    Ok(Some(Loop { found, tidied }))
}
