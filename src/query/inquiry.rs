//! Runs the portfolio on a question about behaviour.

use std::thread;

use super::paced::{Computation, Paced};
use super::portfolio::{self, Contestant};
use super::{Context, Engine, Scope, Start, Subject, vacuity};
use crate::budget::{Attempt, Budget};
use crate::group::{Group, Permutation};
use crate::ir::{Explorer, Renaming};
use crate::limits::{Limit, Limits, Stop};
use crate::symbolic::{self, symmetry::Compared};
use crate::symmetry::{Answer, Notion, Proof, Run, Seed, Study};

/// A list may have so many branches in its first turn, and so many times more in each later one. The list is kept, but
/// the comparison on it begins again.
const FIRST_BRANCHES: usize = 1 << 14;
const GROWTH: usize = 4;
/// For diagrams that look for a shorter witness than the list could rule out.
const SHORTENING_WORK: u64 = 1 << 27;

/// A subject under examination.
pub struct Inquiry<'s> {
    subject: &'s Subject,
    scope: Scope,
    /// It has the scope's start only once [`Inquiry::listed`] has succeeded.
    pub study: Study<'s>,
    has_start: bool,
}

/// What a question about lists gives, and how much they have cost so far.
type Listed<T> = (Result<T, Stop>, Effort);

#[derive(Default)]
struct Effort {
    work: u64,
    branches: usize,
    bytes: usize,
}

impl Effort {
    fn of(explorers: &[&Explorer]) -> Effort {
        Effort {
            work: explorers.iter().map(|explorer| explorer.work()).sum(),
            branches: explorers.iter().map(|explorer| explorer.transducer().branch_count()).max().unwrap_or(0),
            bytes: explorers.iter().map(|explorer| explorer.transducer().bytes()).sum(),
        }
    }
}

/// Lists ever more branches, each time once it has saved the work for them.
struct Lister<F> {
    /// It is given the most branches, and fails with [`Limit::Branches`] beyond.
    ask: F,
    branches: usize,
    effort: Effort,
    /// What the next turn is expected to cost, and what has been saved for it.
    due: u64,
    saved: u64,
}

impl<T, F: FnMut(usize) -> Listed<T> + Send> Contestant<T> for Lister<F> {
    fn attempt(&mut self, _: usize, budget: &mut Budget) -> Result<Attempt<T>, Stop> {
        budget.turn(|budget| {
            budget.with_savings(&mut self.saved, |budget| {
                loop {
                    budget.require(self.due)?;
                    let (result, effort) = (self.ask)(if budget.is_unbounded() { usize::MAX } else { self.branches });
                    let used = effort.work.saturating_sub(self.effort.work);
                    self.effort = effort;
                    match result {
                        Err(Stop::Limit(Limit::Branches)) if !budget.is_unbounded() => {
                            budget.charge(used.max(self.due))
                        }
                        result => return result,
                    }
                    let listed = self.effort.branches.max(self.branches) as u64;
                    self.branches = self.branches.saturating_mul(GROWTH);
                    self.due = self.effort.work.div_ceil(listed).max(1).saturating_mul(self.branches as u64);
                }
            })
        })
    }

    fn bytes(&self) -> usize {
        self.effort.bytes
    }

    /// The lists belong to the inquiry, which goes on to use them. So they stop growing, but stay.
    fn forget(&mut self) {}
}

fn contest<T: Send + 'static>(
    (engine, limits): (Engine, &Limits),
    explicit: impl FnMut(usize) -> Listed<T> + Send,
    symbolic: &Computation<T>,
) -> Result<T, Stop> {
    let mut lister = Lister { ask: explicit, branches: FIRST_BRANCHES, effort: Effort::default(), due: 0, saved: 0 };
    thread::scope(|scope| {
        let mut paced = Paced::new(scope, symbolic);
        let all = [(Engine::Explicit, &mut lister as &mut dyn Contestant<T>), (Engine::Symbolic, &mut paced)];
        let chosen = all.into_iter().filter(|&(name, _)| engine.allows(name)).map(|(_, contestant)| contestant);
        Ok(portfolio::run(1, chosen.collect(), u64::MAX, limits)?.remove(0).map_err(|unanswered| unanswered.limit)?)
    })
}

fn on_diagrams<T>(
    subject: &Subject,
    mut budget: Budget,
    ask: impl FnOnce(Compared, Budget) -> Result<Attempt<T>, Stop>,
) -> Result<Attempt<T>, Stop> {
    let Some(gates) = subject.gates_with_assumptions(&mut budget)? else {
        return Ok(Attempt::NotApplicable("decision diagrams cannot take assumptions that may raise a run-time error"));
    };
    ask(Compared { gates: &gates, machine: subject.machine() }, budget)
}

impl<'s> Inquiry<'s> {
    pub fn new(subject: &'s Subject, scope: Scope, context: &Context) -> Result<Inquiry<'s>, Stop> {
        vacuity::doubt_of_likeness(subject).map_or(Ok(()), Err)?;
        let study = Scope { start: Start::Initial, ..scope }.study(subject, context)?;
        let engine = if subject.gates().is_some() { scope.engine } else { Engine::Explicit };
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
        if self.subject.starts_from_reset() {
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
        let check = |this: &mut Inquiry, branches| {
            let depth = this.scope.depth;
            let mut answer = this.listed(branches)?.check(permutations, notion, depth)?;
            if let Answer::Different(witness) = &mut answer {
                this.complete(&mut witness.left)?;
                this.complete(&mut witness.right)?;
            }
            Ok(answer)
        };
        let explicit = |branches| (check(self, branches), Effort::of(&[&self.study.explorer]));
        let ask = |design: Compared, budget| {
            symbolic::symmetry::check(design, permutations, question, budget).map(Attempt::Done)
        };
        let symbolic = |budget| on_diagrams(subject, budget, ask);
        Ok(shortened(contest((engine, &limits), explicit, &symbolic)?, engine, &limits, &symbolic))
    }

    pub fn compare(&mut self, other: &mut Inquiry<'s>, matching: &Renaming, notion: Notion) -> Result<Answer, Stop> {
        let (subjects, question) =
            ([self.subject, other.subject], self.question(notion, self.study.seed.with(other.study.seed)));
        let (engine, limits) =
            if subjects[0].gates().is_some() { other.engine_and_limits() } else { self.engine_and_limits() };
        let compare = |this: &mut Inquiry<'s>, other: &mut Inquiry<'s>, branches| {
            let depth = this.scope.depth;
            let mut answer =
                this.listed(branches)?.compare(other.listed(branches)?, matching.clone(), notion, depth)?;
            if let Answer::Different(witness) = &mut answer {
                this.complete(&mut witness.left)?;
                other.complete(&mut witness.right)?;
            }
            Ok(answer)
        };
        let explicit =
            |branches| (compare(self, other, branches), Effort::of(&[&self.study.explorer, &other.study.explorer]));
        let symbolic = |budget| {
            on_diagrams(subjects[0], budget, |left, budget| {
                on_diagrams(subjects[1], budget, |right, budget| {
                    symbolic::symmetry::compare([left, right], matching, question, budget).map(Attempt::Done)
                })
            })
        };
        Ok(shortened(contest((engine, &limits), explicit, &symbolic)?, engine, &limits, &symbolic))
    }

    pub fn largest_group(&mut self, notion: Notion) -> Result<(Group, Proof), Stop> {
        let (subject, question, (engine, limits)) =
            (self.subject, self.question(notion, self.study.seed), self.engine_and_limits());
        let depth = self.scope.depth;
        let ask =
            |design: Compared, budget| symbolic::symmetry::largest_group(design, question, budget).map(Attempt::Done);
        let explicit = |branches| {
            let found = self.listed(branches).and_then(|study| study.largest_group(notion, depth));
            (found, Effort::of(&[&self.study.explorer]))
        };
        contest((engine, &limits), explicit, &|budget| on_diagrams(subject, budget, ask))
    }
}

/// Where the steps are too wide to rule out a shorter witness by listing them, diagrams get one turn at it.
fn shortened(answer: Answer, engine: Engine, limits: &Limits, symbolic: &Computation<Answer>) -> Answer {
    let is_open = matches!(&answer, Answer::Different(witness) if !witness.is_shortest);
    match (is_open && engine == Engine::Auto)
        .then(|| symbolic(Budget::new("the symbolic search", SHORTENING_WORK, limits)))
    {
        Some(Ok(Attempt::Done(shortest @ Answer::Different(_)))) => shortest,
        _ => answer,
    }
}
