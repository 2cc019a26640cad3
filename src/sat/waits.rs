//! The greatest weight of a wait: runs raise a guess until a proof meets it, or a loop shows that there is none.
//!
//! That at most K - 1 others are served is a counting argument, and IC3 needs a clause for each set of them. That no
//! one of them is served twice takes a few clauses each. So the marks are first bounded one by one. Where those bounds
//! do not add up to the guess, their sum still helps the counter that has to prove it.

use super::busy;
use super::loops::{Loop, find_loop};
use super::safety::{Likely, find_run};
use super::simulation::Walk;
use super::system::{Run, System};
use super::work::Won;
use crate::gates::Lit;
use crate::ir::bits;
use crate::limits::Limit;

/// A counter has a latch for each unit.
pub const HEAVIEST: u64 = 4096;
/// A walk has so many steps for each mark, within these bounds.
const STEPS_A_MARK: usize = 6;
const STEPS: (usize, usize) = (48, 512);
/// Walks go on from the best run for as long as it gains, but only so many times.
const MOST_CLIMBS: usize = 8;

/// The most for a heavier run, before a counter is asked.
const WANDERING_WORK: u64 = 1 << 20;

#[derive(Clone)]
pub enum Extent {
    /// Unless it is 0, with a run whose last step takes a wait to this weight.
    Finite(u64, Option<Run>),
    Endless(Loop),
}

pub fn too_heavy() -> Limit {
    Limit::Other(format!("the SAT engine counts only up to {HEAVIEST} in one wait"))
}

struct Search {
    system: System,
    waits: Lit,
    /// The first so many make up the weight. The others may help to bound it.
    marks: Vec<Lit>,
    weighed: usize,
    /// The most that runs have shown: of the weight of a wait, of that of a step, and of each mark in a wait.
    heaviest: u64,
    at_once: usize,
    most_of: Vec<u64>,
    run: Option<Run>,
    walks: u64,
    /// The precedents that have guided one.
    tried: Vec<usize>,
}

impl Search {
    /// One walk. Says whether some wait took up most of it.
    async fn observe(&mut self, guide: Option<Run>) -> bool {
        self.walks += 1;
        let (system, marks) = (&self.system, self.marks.len());
        let mut walk = match &guide {
            Some(run) => Walk::along(system, run, self.walks),
            None => Walk::new(system, self.walks),
        };
        let own_steps = (STEPS_A_MARK * marks).clamp(STEPS.0, STEPS.1);
        let steps = own_steps + guide.as_ref().map_or(0, |run| run.inputs.len());
        let (mut counts, mut weights, mut waiting, mut best) = (vec![0u64; 64 * marks], [0u64; 64], 0, None);
        let (mut heaviest, mut has_gained_late) = (self.heaviest, false);
        for step in 0..steps {
            let allowed = walk.step().await;
            let waits = walk.lanes.get(self.waits) & allowed;
            for lane in bits(&[waiting & allowed & !waits]).map(|lane| lane as usize) {
                counts[lane * marks..][..marks].fill(0);
                weights[lane] = 0;
            }
            waiting = waiting & !allowed | waits;
            let (mut at_once, mut work) = ([0; 64], 16 + marks as u64 / 4);
            for (mark, &lit) in self.marks.iter().enumerate() {
                for lane in bits(&[walk.lanes.get(lit) & waits]).map(|lane| lane as usize) {
                    counts[lane * marks + mark] += 1;
                    self.most_of[mark] = self.most_of[mark].max(counts[lane * marks + mark]);
                    at_once[lane] += usize::from(mark < self.weighed);
                    work += u64::from(lane.is_multiple_of(4));
                }
            }
            for lane in bits(&[waits]) {
                weights[lane as usize] += at_once[lane as usize] as u64;
                self.at_once = self.at_once.max(at_once[lane as usize]);
                if weights[lane as usize] > heaviest {
                    (heaviest, best) = (weights[lane as usize], Some((lane, step)));
                    has_gained_late = steps - step <= own_steps / 8;
                }
            }
            system.meter.charge(work);
        }
        if let Some((lane, step)) = best {
            (self.heaviest, self.run) = (heaviest, Some(walk.run(lane, step)));
        }
        has_gained_late
    }

    async fn climb(&mut self) {
        for _ in 0..MOST_CLIMBS {
            let before = self.heaviest;
            self.observe(self.run.clone()).await;
            if self.heaviest == before {
                break;
            }
        }
    }

    /// Goes on until some run is heavier.
    async fn outdo(&mut self) {
        let before = self.heaviest;
        while self.heaviest == before {
            let precedent = self.system.precedents.run(&self.system, self.heaviest, &mut self.tried);
            self.observe(precedent.or_else(|| self.run.clone().filter(|_| self.walks.is_multiple_of(2)))).await;
        }
    }

    /// Whether no allowed step is bad. A run with one is learnt from, and so is a heavier one that comes first.
    async fn rules_out(&mut self, system: &mut System, bad: Lit) -> Result<bool, Limit> {
        let bad = system.step_with(bad);
        system.meter.spend(system.aig.gates.len() as u64 / 2).await;
        let (meter, search) = (self.system.meter.clone(), Box::pin(find_run(system, bad, Likely::Proof)));
        if let Won::First(found) = meter.race_after(WANDERING_WORK, [8, 1], search, self.outdo()).await {
            let Some(run) = found? else { return Ok(true) };
            self.observe(Some(run)).await;
        }
        self.climb().await;
        Ok(false)
    }

    /// The marks that are worth bounding one by one, each with the most that a wait has had of it.
    fn bounded_marks(&self) -> Vec<(Lit, u64)> {
        let all = self.marks.iter().copied().zip(self.most_of.iter().copied());
        if self.weighed > 1 && self.most_of[..self.weighed].iter().sum::<u64>() == self.heaviest {
            return all.take(self.weighed).collect();
        }
        all.filter(|&(_, most)| most == 1 && self.heaviest > 1).collect()
    }

    /// Whether no wait has more of one of these marks than its bound.
    async fn keeps_each(&mut self, bounded: &[(Lit, u64)]) -> Result<bool, Limit> {
        let mut system = self.system.clone();
        let beyond = bounded.iter().map(|&(mark, most)| system.count_beyond(self.waits, &[mark], 1, most as usize));
        let beyond: Vec<Lit> = beyond.collect();
        let bad = system.aig.any(beyond);
        self.rules_out(&mut system, bad).await
    }

    /// Whether no step of a wait weighs more than it has of these marks.
    async fn is_outweighed_by(&mut self, marks: &[Lit]) -> Result<bool, Limit> {
        let (mut system, at_once) = (self.system.clone(), self.at_once);
        busy::assume_if_true(&mut system).await?;
        let [weighs, has] = [&self.marks[..self.weighed], marks].map(|lits| system.at_least(lits, at_once + 1));
        let more: Vec<Lit> = (1..=at_once).map(|count| system.aig.and(weighs[count], !has[count])).collect();
        let more = system.aig.any(more.into_iter().chain([weighs[at_once + 1]]));
        let bad = system.aig.and(self.waits, more);
        self.rules_out(&mut system, bad).await
    }

    /// Whether no wait has more than so many of the `counted` marks, given that this is so for the `known` ones.
    async fn keeps_sum(&mut self, counted: (&[Lit], u64), known: (&[Lit], u64)) -> Result<bool, Limit> {
        let (mut system, waits, at_once) = (self.system.clone(), self.waits, self.at_once);
        if known.1 > 0 {
            // Every run keeps to this, so to assume it loses none.
            let beyond = system.count_beyond(waits, known.0, at_once, known.1 as usize);
            system.allowed = system.step_with(!beyond);
        }
        let too_many = system.at_least(counted.0, at_once + 1)[at_once + 1];
        let too_many = system.aig.and(waits, too_many);
        let beyond = system.count_beyond(waits, counted.0, at_once, counted.1 as usize);
        let bad = system.aig.or(too_many, beyond);
        self.rules_out(&mut system, bad).await
    }

    /// Whether the guess is right, given the bounds of some marks. If not, a run has raised what is known.
    async fn is_right(&mut self, bounded: &[(Lit, u64)]) -> Result<bool, Limit> {
        let (weight, guess) = (self.marks[..self.weighed].to_vec(), self.heaviest);
        let (marks, sum): (Vec<Lit>, u64) =
            (bounded.iter().map(|it| it.0).collect(), bounded.iter().map(|it| it.1).sum());
        if sum == guess && (marks == weight || sum > 0 && self.is_outweighed_by(&marks).await?) {
            return Ok(true);
        }
        let meter = self.system.meter.clone();
        let wandering = WANDERING_WORK.min(guess * guess * self.system.aig.gates.len() as u64 * 4);
        if self.heaviest > guess || meter.within(wandering, self.outdo()).await.is_some() {
            return Ok(false);
        }
        // The other marks alone take a smaller counter. That will do if the heaviest wait has the most of both kinds.
        let mut rest = weight.clone();
        let is_part =
            marks.iter().all(|mark| rest.iter().position(|it| it == mark).map(|at| rest.remove(at)).is_some());
        if is_part && (1..guess).contains(&sum) && self.keeps_sum((&rest, guess - sum), (&marks, sum)).await? {
            return Ok(true);
        }
        Ok(self.heaviest == guess && self.keeps_sum((&weight, guess), (&marks, sum)).await?)
    }

    async fn bound(mut self) -> Result<Extent, Limit> {
        self.climb().await;
        let mut proved = Vec::new();
        while self.heaviest <= HEAVIEST {
            let bounded = self.bounded_marks();
            if bounded == proved || self.keeps_each(&bounded).await? {
                proved = bounded;
                if self.is_right(&proved).await? {
                    self.run.iter().for_each(|run| self.system.precedents.offer_run(&self.system, self.heaviest, run));
                    return Ok(Extent::Finite(self.heaviest, self.run));
                }
            }
        }
        Err(too_heavy())
    }
}

/// Of the steps in a row that `wait`. The `others` are marks of which a wait may have few.
pub async fn extent(mut system: System, waits: Lit, weight: Vec<Lit>, others: Vec<Lit>) -> Result<Extent, Limit> {
    let (meter, weighs, weighed) = (system.meter.clone(), system.aig.any(weight.iter().copied()), weight.len());
    let others = others.into_iter().filter(|other| !weight.contains(other));
    let marks: Vec<Lit> = weight.iter().copied().chain(others).collect();
    let most_of = vec![0; marks.len()];
    let mut search = Search {
        system: system.clone(),
        waits,
        marks,
        weighed,
        heaviest: 0,
        at_once: 0,
        most_of,
        run: None,
        walks: 0,
        tried: Vec::new(),
    };
    let shares = if search.observe(None).await { [8, 1] } else { [1, 8] };
    let mut endless = Box::pin(find_loop(system, waits, vec![[Lit::TRUE, weighs]], Likely::Run));
    let mut bound = Box::pin(search.bound());
    match meter.race(shares, &mut endless, &mut bound).await {
        Won::First(found) => match found? {
            Some(found) => Ok(Extent::Endless(found)),
            None => bound.await,
        },
        Won::Second(Err(limit)) if limit == too_heavy() => endless.await?.map(Extent::Endless).ok_or(limit),
        Won::Second(result) => result,
    }
}
