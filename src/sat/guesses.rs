//! Short clauses that no random run breaks, cut down to those that prove each other by induction (Houdini).
//!
//! IC3 finds one clause at a time. That an order has no cycle takes thousands, which all show in a simulation.

use std::sync::Arc;

use super::confirm::confirm;
use super::simulation::Walk;
use super::solver::{Frame, Solver};
use super::system::{Clause, Run, System};
use super::work::Shared;
use crate::gates::Lit;
use crate::ir::bits;
use crate::limits::Limit;

/// Walks, and the steps of each.
const SAMPLES: (u64, usize) = (2, 128);
const SAMPLES_FOR_TRIPLES: (u64, usize) = (8, 128);
const MOST_CANDIDATES: usize = 50_000;
/// Two literals imply a third only if they are false together in so many samples.
const LEAST_SUPPORT: usize = 64;
/// Candidates that take more work to prove are dropped.
const CANDIDATE_WORK: u64 = 1 << 22;
/// A step that breaks one candidate is followed this far, to see which others fall with it.
const FOLLOWED_STEPS: usize = 8;

pub type Facts = Result<Arc<Vec<Clause>>, Limit>;

/// The facts about a design that all its questions share. They are looked for when one is wanted.
#[derive(Clone)]
pub struct Guesses {
    pub pairs: Shared<Facts>,
    pub triples: Shared<Facts>,
}

impl Guesses {
    pub fn new(system: &System) -> Guesses {
        let (system, for_triples) = (system.clone(), system.clone());
        let pairs = Shared::new(async move { pairs(&system, Vec::new(), 0).await });
        let known = pairs.clone();
        Guesses { pairs, triples: Shared::new(async move { triples(&for_triples, &known.await?).await }) }
    }
}

/// The latches' values in some states that runs get to. Literal 2n is latch n, and 2n + 1 its opposite.
struct Samples {
    lits: Vec<Lit>,
    /// For each literal, the samples in which it is false.
    is_false: Vec<Vec<u64>>,
}

impl Samples {
    async fn new(system: &System, (walks, steps): (u64, usize), every: usize) -> Samples {
        let latches = system.latches.iter().map(|latch| latch.lit).filter(|&lit| lit != system.begun);
        let lits: Vec<Lit> = latches.flat_map(|lit| [lit, !lit]).collect();
        let mut is_false = vec![Vec::new(); lits.len()];
        for seed in 0..walks {
            let mut walk = Walk::new(system, seed);
            for step in 0..steps {
                walk.step().await;
                if step.is_multiple_of(every) {
                    is_false.iter_mut().zip(&lits).for_each(|(words, &lit)| words.push(!walk.lanes.get(lit)));
                    system.meter.charge(lits.len() as u64 / 4);
                }
            }
        }
        // Late samples differ most, and so end a comparison soonest.
        is_false.iter_mut().for_each(|words| words.reverse());
        Samples { lits, is_false }
    }

    /// Whether no sample has this literal false among these, and the work that it took to see.
    fn spares(&self, literal: usize, among: &[u64]) -> (bool, u64) {
        let first = self.is_false[literal].iter().zip(among).position(|(own, among)| own & among != 0);
        (first.is_none(), 1 + first.unwrap_or(among.len()) as u64 / 16)
    }

    /// The literals of the latches that have both values.
    fn changing(&self) -> Vec<usize> {
        let is_ever_false = |literal: usize| self.is_false[literal].iter().any(|&word| word != 0);
        (0..self.lits.len()).filter(|&literal| is_ever_false(literal) && is_ever_false(literal ^ 1)).collect()
    }
}

/// Facts of one or two literals, each with a latch from the `first` on.
pub async fn pairs(system: &System, facts: Vec<Clause>, first: usize) -> Facts {
    if first == system.latches.len() {
        return Ok(Arc::default());
    }
    let samples = Samples::new(system, SAMPLES, 1).await;
    let (lits, changing) = (&samples.lits, samples.changing());
    let is_new = |literal: usize| system.place(lits[literal]) >= first;
    let constant = (0..lits.len()).filter(|&it| is_new(it) && samples.is_false[it].iter().all(|&word| word == 0));
    let mut candidates: Vec<Clause> = constant.map(|literal| vec![lits[literal]]).collect();
    for (position, &later) in changing.iter().enumerate() {
        if !is_new(later) || candidates.len() > MOST_CANDIDATES {
            continue;
        }
        let mut work = 0;
        for &earlier in changing[..position].iter().filter(|&&earlier| earlier != later ^ 1) {
            let (holds, cost) = samples.spares(earlier, &samples.is_false[later]);
            candidates.extend(holds.then(|| vec![lits[later], lits[earlier]]));
            work += cost;
        }
        system.meter.spend(work / 2).await;
    }
    proved(system, &facts, candidates).await
}

/// Facts of three literals, of which no two are a candidate by themselves.
async fn triples(system: &System, facts: &[Clause]) -> Facts {
    let samples = Samples::new(system, SAMPLES_FOR_TRIPLES, 8).await;
    let (changing, mut candidates) = (samples.changing(), Vec::new());
    let (is_false, words) = (|at: usize| &samples.is_false[changing[at]], changing.len().div_ceil(64));
    let count = 64 * samples.is_false.first().map_or(0, Vec::len);
    let mut memory = system.meter.holding();
    memory.set(8 * words * (count + changing.len()));
    system.meter.spend((words * count) as u64).await;
    // By rows, a few samples rule out nearly every third literal at once.
    let mut true_in = vec![0u64; count * words];
    // For each literal, those with which it makes no clause by itself.
    let mut loose = vec![0u64; changing.len() * words];
    for at in 0..changing.len() {
        bits(is_false(at ^ 1)).for_each(|sample| true_in[sample as usize * words + at / 64] |= 1 << (at % 64));
        for other in (at | 1) + 1..changing.len() {
            loose[at * words + other / 64] |=
                u64::from(!samples.spares(changing[other], is_false(at)).0) << (other % 64);
        }
        system.meter.spend((count / 16 + changing.len() / 2) as u64).await;
    }
    let loose = |at: usize| &loose[at * words..][..words];
    let (mut both, mut thirds) = (Vec::new(), Vec::new());
    for first in 0..changing.len() {
        for second in bits(loose(first)).map(|second| second as usize) {
            both.clear();
            both.extend(is_false(first).iter().zip(is_false(second)).map(|(a, b)| a & b));
            thirds.clear();
            thirds.extend(loose(first).iter().zip(loose(second)).map(|(a, b)| a & b));
            let rows = both.iter().enumerate().filter(|(_, word)| **word != 0).take(16);
            for row in
                rows.map(|(at, word)| 64 * at + (word.rotate_right(at as u32).trailing_zeros() as usize + at) % 64)
            {
                thirds.iter_mut().zip(&true_in[row * words..]).for_each(|(thirds, is_true)| *thirds &= is_true);
            }
            let mut work = (4 + both.len() / 16 + words) as u64;
            for third in bits(&thirds).map(|third| third as usize) {
                let (holds, cost) = samples.spares(changing[third], &both);
                if holds && bits(&both).nth(LEAST_SUPPORT).is_some() {
                    candidates.push([first, second, third].map(|at| samples.lits[changing[at]]).to_vec());
                }
                work += cost;
            }
            system.meter.spend(work).await;
        }
        if candidates.len() > MOST_CANDIDATES {
            break;
        }
    }
    proved(system, facts, candidates).await
}

/// The largest part of the candidates that is inductive, but for those that are hard to prove.
async fn proved(system: &System, facts: &[Clause], mut candidates: Vec<Clause>) -> Facts {
    candidates.retain_mut(|clause| {
        let holds_at_start = |clause: &Clause| clause.iter().any(|&lit| system.starts_true(lit));
        if !holds_at_start(clause) && system.begun != Lit::TRUE {
            clause.insert(0, !system.begun);
        }
        holds_at_start(clause)
    });
    while !candidates.is_empty() {
        let (mut solver, mut frame) = (Solver::new(&system.meter), Frame::new(system));
        facts.iter().chain(&candidates).for_each(|clause| frame.add(&mut solver, clause));
        frame.add(&mut solver, &[system.allowed]);
        let mut stands = vec![true; candidates.len()];
        let mut rest = 0..candidates.len();
        while let Some(at) = rest.clone().find(|&at| stands[at]) {
            // Those that differ only in their last literal are asked about together.
            let (_, common) = candidates[at].split_last().expect("it holds at the start");
            rest.start = (at..rest.end)
                .find(|&other| candidates[other][..candidates[other].len() - 1] != *common)
                .unwrap_or(rest.end);
            let lasts = (at..rest.start).filter(|&other| stands[other]).map(|other| candidates[other][common.len()]);
            let (some, switch) = (frame.literals(&mut solver, lasts.map(|lit| !system.next(lit))), solver.switch());
            solver.add(some.into_iter().chain([!switch]));
            let mut broken = frame.literals(&mut solver, common.iter().map(|&lit| !system.next(lit)));
            broken.push(switch);
            let is_broken = system.meter.within(CANDIDATE_WORK, solver.solve(&broken)).await;
            solver.add([!switch]);
            if is_broken.is_none() {
                stands[at..rest.start].fill(false);
            } else if is_broken == Some(true) {
                rest.start = at;
                // Whatever is inductive holds here, and so in all that follows.
                let start = system.latches.iter().map(|latch| frame.value(&solver, latch.lit)).collect();
                let inputs = vec![system.inputs.iter().map(|&input| frame.value(&solver, input)).collect()];
                let step = Run { start, inputs };
                let mut walk = Walk::along(system, &step, at as u64);
                for _ in 0..FOLLOWED_STEPS {
                    walk.step().await;
                    for (clause, stands) in candidates.iter().zip(&mut stands).filter(|(_, stands)| **stands) {
                        *stands = clause.iter().fold(0, |lanes, &lit| lanes | walk.lanes.get(lit)) == u64::MAX;
                    }
                    system.meter.charge(candidates.len() as u64 / 4);
                }
            }
        }
        if !stands.contains(&false) {
            confirm(system, facts, &candidates, Lit::FALSE).await?;
            break;
        }
        let mut stands = stands.into_iter();
        candidates.retain(|_| stands.next() == Some(true));
    }
    Ok(Arc::new(candidates))
}
