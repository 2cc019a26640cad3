//! Can the adversary keep a wait going for ever on a fair run, whatever chance does?
//!
//! A trap has a fair loop, and where chance has no say such a loop is a trap. Otherwise there is none if no loop
//! survives good luck, and there is one if the inputs of some loop survive all luck. In between, there is no answer.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::busy;
use super::design::Design;
use super::loops::{Lasso, Loop, find_loop};
use super::safety::{Likely, find_run};
use super::searches::Answer;
use super::simulation::last_state;
use super::system::{Run, System};
use super::waits::{self, Extent, too_heavy};
use super::work::Shared;
use crate::gates::Lit;
use crate::limits::Limit;
use crate::marked::{Duty, Mark, Wait};

/// So many values of what chance sets are tried for one that ends every wait.
const LUCKY_VALUES: u64 = 8;
/// Then each step of a loop has to survive runs of luck: of the value from this seed, and so many steps long.
const RUNS_OF_LUCK: [(u64, usize); 8] = [(0, 1), (1, 1), (2, 1), (3, 1), (0, 3), (1, 3), (0, 8), (1, 8)];

pub fn only_by_chance() -> Limit {
    Limit::Other("the SAT engine found a loop, but cannot tell whether chance is sure to leave it".to_owned())
}

/// A loop that meets the duties has this weight again and again.
pub fn weight_of(duties: &[Duty]) -> Vec<Mark> {
    duties.iter().find(|duty| duty.when == Mark::Always).map_or(vec![Mark::Always], |duty| duty.then.clone())
}

/// What a loop owes.
struct Owed {
    /// If one step has the first of a pair, one has the second.
    duties: Vec<[Lit; 2]>,
    weight: Vec<Lit>,
    /// A loop that has weight meets them all.
    weight_is_enough: bool,
}

impl Owed {
    fn new(design: &Design, system: &mut System, duties: &[Duty]) -> Owed {
        Owed {
            duties: duties.iter().map(|it| [design.lit(it.when), system.aig.any(design.lits(&it.then))]).collect(),
            weight: design.lits(&weight_of(duties)),
            weight_is_enough: duties.len() == usize::from(duties.iter().any(|duty| duty.when == Mark::Always)),
        }
    }

    /// A wait with a greatest weight has no fair loop.
    async fn loop_by(
        &self,
        system: &System,
        waits: Lit,
        extent: impl Future<Output = Answer<Extent>>,
    ) -> Answer<Option<Loop>> {
        let by_weight = async {
            match extent.await {
                Ok(Extent::Finite(..)) => Some(Ok(None)),
                Ok(Extent::Endless(found)) => self.weight_is_enough.then_some(Ok(Some(found))),
                Err(limit) => (limit != too_heavy()).then_some(Err(limit)),
            }
        };
        let by_copy = Box::pin(find_loop(system.clone(), waits, self.duties.clone(), Likely::Either));
        system.meter.helped([3, 1], by_weight, by_copy).await
    }

    async fn fair_loop(&self, design: &Design, system: &System, waits: Lit) -> Answer<Option<Loop>> {
        let extent = waits::extent(system.clone(), waits, self.weight.clone(), design.events.clone());
        self.loop_by(system, waits, Box::pin(extent)).await
    }
}

/// The steps from these latches on these inputs in which chance does as a draw from the seed says, or may not.
fn lucky(design: &Design, system: &mut System, (latches, inputs): (&[Lit], &[Lit]), seed: u64) -> Lit {
    let (mut drawn, mut is_drawn, mut random) = (inputs.to_vec(), Lit::TRUE, ChaCha8Rng::seed_from_u64(seed));
    for &input in &design.chance {
        let value = if seed < 2 { seed == 0 } else { random.next_u32() & 1 == 1 };
        is_drawn = system.aig.and(is_drawn, inputs[input].inverted_if(!value));
        drawn[input] = value.into();
    }
    let is_possible = system.add_step(&design.system, latches, &drawn).of(design.system.allowed);
    system.aig.or(is_drawn, !is_possible)
}

/// The steps whose inputs would also begin so many lucky steps that last. New inputs choose how those go on.
fn survives(design: &Design, system: &mut System, lasts: Lit, (seed, steps): (u64, usize)) -> Lit {
    let (base, mut survives) = (&design.system, Lit::TRUE);
    let (mut latches, mut inputs) = (base.state(), base.inputs.clone());
    for step in 0..steps {
        for at in (0..inputs.len()).filter(|at| step > 0 || design.chance.binary_search(at).is_ok()) {
            inputs[at] = system.add_input();
        }
        let (is_lucky, taken) =
            (lucky(design, system, (&latches, &inputs), seed), system.add_step(base, &latches, &inputs));
        survives = system.aig.all([survives, is_lucky, taken.of(base.allowed), taken.of(lasts)]);
        latches = base.latches.iter().map(|latch| taken.of(latch.next)).collect();
    }
    survives
}

/// Whether the adversary can repeat the inputs of the loop for ever, so that every step waits and every lap is fair.
async fn is_sure(design: &Design, system: &System, waits: Lit, duties: &[[Lit; 2]], lasso: &Lasso) -> Answer<bool> {
    let stem = Run { start: lasso.run.start.clone(), inputs: lasso.run.inputs[..=lasso.first].to_vec() };
    let (mut from, lap) = (system.starting_in(&last_state(system, &stem)), &lasso.run.inputs[lasso.first..]);
    let phases: Vec<Lit> = (0..lap.len()).map(|step| from.add_latch().inverted_if(step == 0)).collect();
    for (step, &phase) in phases.iter().enumerate() {
        from.set_next(phase, phases[(step + lap.len() - 1) % lap.len()].inverted_if(step == 0));
    }
    let of_lap = |input: usize| from.aig.any(phases.iter().zip(lap).filter(|it| it.1[input]).map(|it| *it.0));
    let mut inputs: Vec<Lit> = (0..system.inputs.len()).map(of_lap).collect();
    let is_possible = from.add_step(system, &system.state(), &inputs).of(system.allowed);
    design.chance.iter().for_each(|&input| inputs[input] = system.inputs[input]);
    let step = from.add_step(system, &system.state(), &inputs);
    from.latches[..system.latches.len()].iter_mut().for_each(|latch| latch.next = step.of(latch.next));
    from.allowed = step.of(system.allowed);

    let (mut fails, is_last) = (!step.of(waits), phases[lap.len() - 1]);
    for duty in duties {
        let [is_due, is_met] = duty.map(|mark| {
            let earlier = from.add_latch();
            let in_lap = from.aig.or(earlier, step.of(mark));
            let next = from.aig.and(in_lap, !is_last);
            from.set_next(earlier, next);
            in_lap
        });
        let is_unfair = from.aig.all([is_last, is_due, !is_met]);
        fails = from.aig.or(fails, is_unfair);
    }
    let fails = from.step_with(fails);
    let bad = from.aig.or(fails, !is_possible);
    Ok(find_run(&mut from, bad, Likely::Either).await?.is_none())
}

/// A fair loop in a trap. The `extent` is that of the weight which [`weight_of`] gives.
pub async fn trap(
    design: &Design,
    mut system: System,
    wait: Wait,
    duties: &[Duty],
    extent: Shared<Answer<Extent>>,
) -> Answer<Option<Loop>> {
    let waits = system.waiting(design.lit(wait.premise), design.lit(wait.lasts));
    let owed = Owed::new(design, &mut system, duties);
    let any_loop = owed.loop_by(&system, waits, extent);
    let cone = system.cone(owed.duties.concat().into_iter().chain([waits, system.allowed]), true);
    if design.chance.iter().all(|&input| !cone[system.inputs[input].gate()]) {
        return any_loop.await;
    }
    // Without luck, a watchdog may end the wait so late that no proof gets there.
    let no_loop = async { Some(any_loop.await).filter(|found| !matches!(found, Ok(Some(_)))) };
    system.meter.helped([1, 1], no_loop, Box::pin(against_chance(design, &system, wait, waits, &owed))).await
}

async fn against_chance(design: &Design, system: &System, wait: Wait, waits: Lit, owed: &Owed) -> Answer<Option<Loop>> {
    let nothing = Owed { duties: Vec::new(), weight: vec![Lit::TRUE], weight_is_enough: true };
    let mut busy = system.clone();
    busy::assume_if_true(&mut busy).await?;
    // A trap has a loop in which chance does the same throughout, though that one need not be fair.
    for seed in 0..LUCKY_VALUES.min(1 << design.chance.len().min(8)) {
        let mut busy = busy.clone();
        let is_lucky = lucky(design, &mut busy, (&system.state(), &system.inputs), seed);
        let waits = busy.aig.and(waits, is_lucky);
        if nothing.fair_loop(design, &busy, waits).await?.is_none() {
            return Ok(None);
        }
    }
    let mut stays = waits;
    for luck in RUNS_OF_LUCK {
        let survives = survives(design, &mut busy, design.lit(wait.lasts), luck);
        stays = busy.aig.and(stays, survives);
        let Some(Loop { tidied, .. }) = owed.fair_loop(design, &busy, stays).await? else { return Ok(None) };
        let lasso = tidied.clone().await;
        if is_sure(design, system, waits, &owed.duties, &lasso).await? {
            return Ok(Some(Loop { found: Arc::new(lasso), tidied }));
        }
    }
    Err(only_by_chance())
}
