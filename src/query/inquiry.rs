//! Orders the engines that answer a question about behaviour.

use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;

use super::{Context, Engine, Scope, Start, Subject};
use crate::budget::Budget;
use crate::circuit::Gates;
use crate::group::{Group, Permutation};
use crate::ir::Renaming;
use crate::limits::{Limit, Limits, Stop};
use crate::symbolic::{self, symmetry::Design};
use crate::symmetry::{Answer, Notion, Proof, Run, Seed, Study};

/// The branches that a circuit's list of states may have, and then the work that diagrams get. The list is kept from
/// turn to turn.
const TURNS: [(usize, u64); 4] = [(1 << 14, 1 << 27), (1 << 19, 1 << 29), (1 << 22, 1 << 31), (1 << 25, u64::MAX)];
/// The list must leave room for the diagrams.
const BYTES_A_BRANCH: usize = 256;

/// A subject under examination.
pub struct Inquiry<'s> {
    subject: &'s Subject,
    scope: Scope,
    /// It has the scope's start only once [`Inquiry::listed`] has succeeded.
    pub study: Study<'s>,
    has_start: bool,
}

/// `explicit` is given the most branches, and fails with [`Limit::Branches`] beyond. `symbolic` may pass.
fn in_turns<T>(
    engine: Engine,
    limits: &Limits,
    mut explicit: impl FnMut(usize) -> Result<T, Stop>,
    symbolic: impl Fn(Budget) -> Result<Option<T>, Stop>,
) -> Result<T, Stop> {
    let turns: &[(usize, u64)] = match engine {
        Engine::Explicit => &[],
        Engine::Symbolic => &[(0, u64::MAX)],
        Engine::Auto => &TURNS,
    };
    for &(branches, work) in turns {
        match (branches > 0).then(|| explicit(branches.min(limits.max_memory / BYTES_A_BRANCH))) {
            None | Some(Err(Stop::Limit(Limit::Branches))) => {}
            Some(answer) => return answer,
        }
        let answer = symbolic(Budget::new("the symbolic search", work, limits));
        // The diagrams are gone, though the watcher has not seen that yet.
        limits.progress.out_of_memory.store(false, Relaxed);
        match answer {
            Ok(Some(answer)) => return Ok(answer),
            Ok(None) => break,
            Err(Stop::Limit(Limit::Work(_))) => {}
            // This limit says which registers are the cost, so it is the one to report.
            Err(Stop::Limit(limit)) if engine == Engine::Auto && limits.check().is_ok() => {
                return explicit(usize::MAX)
                    .map_err(|stop| if let Stop::Limit(_) = stop { limit.into() } else { stop });
            }
            Err(stop) => return Err(stop),
        }
    }
    explicit(usize::MAX)
}

/// A circuit's gates with the assumptions of its specification, unless those may raise a run-time error.
fn gates<'s>(subject: &'s Subject, budget: &mut Budget) -> Result<Option<Cow<'s, Gates>>, Limit> {
    let Some(circuit) = subject.circuit() else { return Ok(None) };
    let Some(model) = subject.model().filter(|model| !model.assumes.is_empty()) else {
        return Ok(Some(Cow::Borrowed(circuit.gates())));
    };
    match symbolic::assuming(circuit.gates(), model, budget) {
        Err(Limit::Other(_)) => Ok(None),
        gates => Ok(Some(Cow::Owned(gates?))),
    }
}

fn on_diagrams<T>(
    subject: &Subject,
    mut budget: Budget,
    ask: impl FnOnce(Design, Budget) -> Result<Option<T>, Stop>,
) -> Result<Option<T>, Stop> {
    let Some(gates) = gates(subject, &mut budget)? else { return Ok(None) };
    ask(Design { gates: &gates, machine: subject.machine() }, budget)
}

impl<'s> Inquiry<'s> {
    pub fn new(subject: &'s Subject, scope: Scope, context: &Context) -> Result<Inquiry<'s>, Stop> {
        let study = Scope { start: Start::Initial, ..scope }.study(subject, context)?;
        let engine = if subject.circuit().is_some() { scope.engine } else { Engine::Explicit };
        Ok(Inquiry { subject, scope: Scope { engine, ..scope }, study, has_start: false })
    }

    /// The explicit engine, for a question that may explore this many branches.
    pub fn listed(&mut self, branches: usize) -> Result<&mut Study<'s>, Stop> {
        self.study.max_branches = branches;
        if !self.has_start {
            self.study.start(self.scope.start)?;
            self.has_start = true;
        }
        Ok(&mut self.study)
    }

    /// A circuit's run comes with its way from reset.
    pub fn complete(&self, run: &mut Run) -> Result<(), Stop> {
        if self.subject.circuit().is_some() {
            run.from_reset = Some(run.example(&self.study.explorer)?);
        }
        Ok(())
    }

    fn question(&self, notion: Notion, seed: Seed) -> symbolic::symmetry::Question {
        let Scope { depth, start, explore, .. } = self.scope;
        symbolic::symmetry::Question {
            notion,
            depth: depth.unwrap_or(usize::MAX),
            start,
            seed,
            may_use_netlist: !explore,
        }
    }

    fn engine_and_limits(&self) -> (Engine, Limits) {
        (self.scope.engine, self.study.explorer.limits.clone())
    }

    pub fn check(&mut self, permutations: &[Permutation], notion: Notion) -> Result<Answer, Stop> {
        let (subject, question, (engine, limits)) =
            (self.subject, self.question(notion, self.study.seed), self.engine_and_limits());
        let explicit = |branches| {
            let depth = self.scope.depth;
            let mut answer = self.listed(branches)?.check(permutations, notion, depth)?;
            if let Answer::Different(witness) = &mut answer {
                self.complete(&mut witness.left)?;
                self.complete(&mut witness.right)?;
            }
            Ok(answer)
        };
        let ask = |design: Design, budget| symbolic::symmetry::check(design, permutations, question, budget);
        let symbolic = |budget| on_diagrams(subject, budget, ask);
        Ok(shortened(in_turns(engine, &limits, explicit, symbolic)?, engine, &limits, symbolic))
    }

    pub fn compare(&mut self, other: &mut Inquiry<'s>, matching: &Renaming, notion: Notion) -> Result<Answer, Stop> {
        let (subjects, question) =
            ([self.subject, other.subject], self.question(notion, self.study.seed.with(other.study.seed)));
        let (engine, limits) =
            if subjects[0].circuit().is_some() { other.engine_and_limits() } else { self.engine_and_limits() };
        let explicit = |branches| {
            let depth = self.scope.depth;
            let mut answer =
                self.listed(branches)?.compare(other.listed(branches)?, matching.clone(), notion, depth)?;
            if let Answer::Different(witness) = &mut answer {
                self.complete(&mut witness.left)?;
                other.complete(&mut witness.right)?;
            }
            Ok(answer)
        };
        let symbolic = |budget| {
            on_diagrams(subjects[0], budget, |left, budget| {
                on_diagrams(subjects[1], budget, |right, budget| {
                    symbolic::symmetry::compare([left, right], matching, question, budget)
                })
            })
        };
        Ok(shortened(in_turns(engine, &limits, explicit, symbolic)?, engine, &limits, symbolic))
    }

    pub fn largest_group(&mut self, notion: Notion) -> Result<(Group, Proof), Stop> {
        let (subject, question, (engine, limits)) =
            (self.subject, self.question(notion, self.study.seed), self.engine_and_limits());
        let depth = self.scope.depth;
        let ask = |design: Design, budget| symbolic::symmetry::largest_group(design, question, budget);
        let explicit = |branches| self.listed(branches)?.largest_group(notion, depth);
        in_turns(engine, &limits, explicit, |budget| on_diagrams(subject, budget, ask))
    }
}

/// Where the steps are too wide to rule out a shorter witness by listing them, diagrams get one turn at it.
fn shortened(
    answer: Answer,
    engine: Engine,
    limits: &Limits,
    symbolic: impl Fn(Budget) -> Result<Option<Answer>, Stop>,
) -> Answer {
    let is_open = matches!(&answer, Answer::Different(witness) if !witness.is_shortest);
    match (is_open && engine == Engine::Auto).then(|| symbolic(Budget::new("the symbolic search", TURNS[0].1, limits)))
    {
        Some(Ok(Some(shortest @ Answer::Different(_)))) => shortest,
        _ => answer,
    }
}
