//! Runs the portfolio on a question about behaviour.

use std::thread;

use super::model_engines::{behind_listing, is_wide};
use super::model_inquiry::{ask_early, coins, first_work, has_many_starts, own_run, sound_gates};
use super::paced::{Computation, Paced};
use super::portfolio::{self, Contestant, FIRST_TURN, Terms};
use super::{Context, Engine, Scope, Start, Subject, vacuity};
use crate::budget::{Attempt, Budget};
use crate::group::{Group, Permutation};
use crate::ir::{Explorer, Renaming};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::number::Rational;
use crate::symbolic::{self, symmetry::Compared};
use crate::symmetry::{Answer, Method, Notion, Proof, Run, Seed, Study, Witness, early};
use crate::synthesis::NamedMovers;

/// A list may have so many branches in its first turn, and so many times more in each later one. The list is kept, but
/// the comparison on it begins again.
const FIRST_BRANCHES: usize = 1 << 14;
const GROWTH: usize = 4;
/// For diagrams that look for a shorter witness than the list could rule out.
const SHORTENING_WORK: u64 = 1 << 27;
/// On a model, that is left to a list of so many branches, and then to this much work.
const SHORTENING_BRANCHES: usize = 1 << 21;
const SHORTENING_WORK_ON_MODELS: u64 = 1 << 20;
/// For diagrams that look for a wide model's run-time errors before the early search.
const FIRST_ERRORS_WORK: u64 = 1 << 20;
/// The branches in the first turn of a model's list, if it has many inputs and if it has few.
const FIRST_BRANCHES_ON_WIDE: usize = 1 << 18;
const FIRST_BRANCHES_ON_NARROW: usize = 1 << 22;
/// Listing a start of many draws takes far longer than is counted for it.
const PRICE_OF_A_START: u64 = 16;
const DIAGRAMS: Terms = Terms { handicap: FIRST_TURN, ..Terms::EVEN };
const DIAGRAMS_ON_MODELS: Terms = Terms { price: 7, ..DIAGRAMS };
/// The early search has had a turn before the others, and seldom finds more.
const EARLY: Terms = Terms { handicap: 16 * FIRST_TURN, price: 16, ..Terms::EVEN };
/// The search for a group has to refute several renamings.
const WITNESSES_FOR_A_GROUP: u64 = 8;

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
    price: u64,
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

    fn terms(&self) -> Terms {
        Terms { price: self.price, ..Terms::EVEN }
    }
}

/// Who takes part in a question, and on what terms.
struct Rules<'s> {
    engine: Engine,
    limits: Limits,
    first_branches: usize,
    diagrams: Terms,
    has_model: bool,
    has_many_starts: bool,
    has_costly_steps: bool,
    /// For the early search: the sides, if they are models that are not known to be small. Its first turn is this long.
    programs: Vec<&'s Program>,
    early_work: u64,
}

impl<'s> Rules<'s> {
    fn of(sides: &[&Inquiry<'s>]) -> Rules<'s> {
        let (Scope { mut engine, start, explore, .. }, limits) =
            (sides[0].scope, sides[0].study.explorer.limits.clone());
        let mut programs: Vec<&Program> = sides.iter().filter_map(|side| side.subject.program()).collect();
        let (has_model, are_models) = (!programs.is_empty(), programs.len() == sides.len());
        let is_small = sides.iter().all(|side| side.study.explorer.is_complete());
        if has_model {
            engine = if is_small && engine == Engine::Auto { Engine::Explicit } else { engine.on_a_model(&limits) };
        }
        programs.retain(|_| are_models && !is_small);
        let has_many_starts = programs.iter().any(|program| has_many_starts(program, &limits));
        let (first_branches, diagrams) = match programs.first().filter(|_| !has_many_starts) {
            Some(Program { model, .. }) => (
                if is_wide(model) { FIRST_BRANCHES_ON_WIDE } else { FIRST_BRANCHES_ON_NARROW },
                behind_listing(model, is_wide(model), DIAGRAMS_ON_MODELS),
            ),
            None => (FIRST_BRANCHES, if has_many_starts { DIAGRAMS_ON_MODELS } else { DIAGRAMS }),
        };
        programs.retain(|_| start == Start::Initial);
        // Whoever asks for the states to be explored expects no witness.
        let is_hopeful = |_: &&&Program| has_many_starts || !explore;
        let early_work = programs.first().filter(is_hopeful).map_or(0, |it| first_work(it, has_many_starts));
        let has_costly_steps = sides.iter().any(|side| side.study.is_costly);
        Rules {
            engine,
            limits,
            first_branches,
            diagrams,
            has_model,
            has_many_starts,
            has_costly_steps,
            programs,
            early_work,
        }
    }

    fn first_early_turn<T>(&self, early: &Computation<T>) -> Result<Option<T>, Stop> {
        let budget = Budget::new("the early search", self.early_work, &self.limits);
        let attempt = (self.early_work > 0).then(|| early(budget)).transpose()?;
        Ok(if let Some(Attempt::Done(answer)) = attempt { Some(answer) } else { None })
    }

    fn contest<T: Send + 'static>(
        &self,
        explicit: impl FnMut(usize) -> Listed<T> + Send,
        symbolic: &Computation<T>,
        early: &Computation<T>,
    ) -> Result<T, Stop> {
        if let Some(answer) = self.first_early_turn(early)? {
            return Ok(answer);
        } else if self.engine == Engine::Sat {
            return Err(Limit::Other("the SAT engine takes only `audit` and `verify`".to_owned()).into());
        }
        let (engine, limits, branches) = (self.engine, &self.limits, self.first_branches);
        let price = if self.has_many_starts { PRICE_OF_A_START } else { 1 };
        let mut lister = Lister { ask: explicit, branches, effort: Effort::default(), due: 0, saved: 0, price };
        thread::scope(|scope| {
            let mut paced = Paced::new(scope, symbolic, self.diagrams);
            let mut early = Paced::new(scope, early, if self.has_many_starts { Terms::EVEN } else { EARLY });
            let all = [(Engine::Explicit, &mut lister as &mut dyn Contestant<T>), (Engine::Symbolic, &mut paced)];
            let chosen = all.into_iter().filter(|&(name, _)| engine.allows(name)).map(|(_, contestant)| contestant);
            let goes_on = engine == Engine::Auto && !self.programs.is_empty();
            let chosen = chosen.chain(goes_on.then_some(&mut early as _)).collect();
            Ok(portfolio::run(1, chosen, u64::MAX, limits)?.remove(0).map_err(|unanswered| unanswered.limit)?)
        })
    }

    /// Where the steps are too wide to rule out a shorter witness at once, the engines get one turn at it. They are
    /// given the most steps, and the list also the most branches.
    fn shortened(
        &self,
        answer: Answer,
        explicit: impl FnOnce(usize, usize) -> Result<Answer, Stop>,
        symbolic: impl FnOnce(usize, Budget) -> Result<Attempt<Answer>, Stop>,
    ) -> Result<Answer, Stop> {
        let witness = match answer {
            Answer::Different(witness) if !witness.is_shortest => witness,
            settled => return Ok(settled),
        };
        let depth = witness.steps() - 1;
        let lists = self.engine.allows(Engine::Explicit) && !self.has_many_starts && !self.has_costly_steps;
        let listed = match (lists && !self.programs.is_empty()).then(|| explicit(depth, SHORTENING_BRANCHES)) {
            Some(Err(Stop::Limit(_))) | None => None,
            listed => listed.transpose()?,
        };
        let budget = match self.has_model {
            true => Budget::strict("the symbolic search", SHORTENING_WORK_ON_MODELS, &self.limits),
            false => Budget::new("the symbolic search", SHORTENING_WORK, &self.limits),
        };
        let on_diagrams = || match symbolic(depth, budget) {
            Ok(Attempt::Done(answer)) => Some(answer),
            _ => None,
        };
        Ok(match listed.or_else(|| self.engine.allows(Engine::Symbolic).then(on_diagrams)?) {
            Some(Answer::Alike(_)) => Answer::Different(Witness { is_shortest: true, ..*witness }.into()),
            shorter => shorter.unwrap_or(Answer::Different(witness)),
        })
    }
}

type OnDiagrams<T> = Result<Attempt<T>, Stop>;

fn on_diagrams<T>(
    subject: &Subject,
    question: symbolic::symmetry::Question,
    mut budget: Budget,
    ask: impl FnOnce(Compared, Budget) -> OnDiagrams<T>,
) -> OnDiagrams<T> {
    if let Some(program) = subject.program() {
        let gates = sound_gates(subject, program, coins(question.notion, question.start), &mut budget)?;
        return ask(Compared { gates: &gates, machine: &NamedMovers::new(program) }, budget);
    }
    let Some(gates) = subject.gates_with_assumptions(&mut budget)? else {
        return Ok(Attempt::NotApplicable("decision diagrams cannot take assumptions that may raise a run-time error"));
    };
    ask(Compared { gates: &gates, machine: subject.machine() }, budget)
}

/// What diagrams have found, as the subjects have it.
fn as_theirs(
    subjects: [&Subject; 2],
    question: symbolic::symmetry::Question,
    mut answer: Answer,
    mut budget: Budget,
) -> OnDiagrams<Answer> {
    if let Answer::Different(witness) = &mut answer {
        for (subject, run) in subjects.into_iter().zip([&mut witness.left, &mut witness.right]) {
            let coins = coins(question.notion, question.start);
            subject.program().map_or(Ok(()), |program| own_run(program, run, coins, &mut budget))?;
        }
        **witness = witness.clone().confirmed(question.notion, None)?;
    }
    Ok(Attempt::Done(answer))
}

impl<'s> Inquiry<'s> {
    pub fn new(subject: &'s Subject, scope: Scope, context: &Context) -> Result<Inquiry<'s>, Stop> {
        vacuity::doubt_of_likeness(subject).map_or(Ok(()), Err)?;
        let mut study = subject.begin_study(FIRST_ERRORS_WORK, scope.explore, context)?;
        if scope.explore {
            study.forget_text();
        }
        Ok(Inquiry { subject, scope, study, has_start: false })
    }

    /// The explicit engine, for a question that may explore this many branches.
    pub fn listed(&mut self, branches: usize) -> Result<&mut Study<'s>, Stop> {
        self.study.max_branches = branches;
        self.study.finish_scan()?;
        if !self.has_start {
            self.study.start(self.scope.start)?;
            self.has_start = true;
        }
        Ok(&mut self.study)
    }

    /// Passes on how a contest has ended, unless the model is small and has a run-time error.
    fn after_scan<T>(&mut self, outcome: Result<T, Stop>) -> Result<T, Stop> {
        match &outcome {
            Err(Stop::Error(_)) => outcome,
            Err(Stop::Limit(limit)) if limit.is_users() => outcome,
            _ => self.study.finish_scan().and(outcome),
        }
    }

    fn glance(&mut self) -> Result<(), Stop> {
        if self.subject.program().is_some() && self.scope.engine == Engine::Auto { self.study.glance() } else { Ok(()) }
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

    fn early_question(&self, notion: Notion) -> early::Question {
        early::Question { notion, depth: self.scope.depth.unwrap_or(usize::MAX), margin: Rational::ZERO }
    }

    /// Diagrams rule out run-time errors before they prove anything.
    fn note_proof(&mut self, proof: Proof) {
        if matches!(proof.method, Method::Netlist | Method::Diagrams) {
            self.study.exclude_errors();
        }
    }

    pub fn check(&mut self, all: &[Permutation], notion: Notion) -> Result<Answer, Stop> {
        let (subject, depth) = (self.subject, self.scope.depth);
        let open: Vec<usize> = (0..all.len()).filter(|&at| !self.study.known.contains(&all[at])).collect();
        if open.is_empty() && subject.program().is_some() {
            return self.listed(usize::MAX)?.check(all, notion, depth);
        }
        self.glance()?;
        let permutations = &Vec::from_iter(open.iter().map(|&at| all[at].clone()));
        let (rules, question) = (Rules::of(&[self]), self.question(notion, self.study.seed));
        let check = |this: &mut Inquiry, depth, branches| {
            let mut answer = this.listed(branches)?.check(permutations, notion, depth)?;
            if let Answer::Different(witness) = &mut answer {
                this.complete(&mut witness.left)?;
                this.complete(&mut witness.right)?;
            }
            Ok(answer)
        };
        let symbolic = |depth, budget| {
            on_diagrams(subject, question, budget, |design, budget| {
                let question = symbolic::symmetry::Question { depth, ..question };
                let answer = symbolic::symmetry::check(design, permutations, question, budget.clone())?;
                as_theirs([subject; 2], question, answer, budget)
            })
        };
        let asked = self.early_question(notion);
        let early = |budget| {
            ask_early(&rules.programs, &asked, budget, |early, budget| {
                Ok(early.refute(permutations, budget)?.map(different))
            })
        };
        let explicit = |branches| (check(self, depth, branches), Effort::of(&[&self.study.explorer]));
        let answer = rules.contest(explicit, &|budget| symbolic(question.depth, budget), &early);
        if let Ok(Answer::Alike(proof)) = answer {
            self.note_proof(proof);
        }
        let answer = self.after_scan(answer)?;
        let mut answer = rules.shortened(answer, |depth, branches| check(self, Some(depth), branches), symbolic)?;
        if let Answer::Different(witness) = &mut answer {
            witness.renaming = open[witness.renaming];
        }
        Ok(answer)
    }

    /// Two runs whose probabilities are further apart than `margin`, if the model is too wide to begin by listing it, and
    /// the early search finds them.
    pub fn early_gap(&mut self, permutations: &[Permutation], margin: &Rational) -> Result<Option<Witness>, Stop> {
        let rules = Rules::of(&[self]);
        let is_worth = rules.has_many_starts || rules.programs.iter().any(|program| is_wide(&program.model));
        if !is_worth || permutations.iter().all(|it| self.study.known.contains(it)) {
            return Ok(None);
        }
        let asked = early::Question { margin: margin.clone(), ..self.early_question(Notion::Exact) };
        let witness = rules.first_early_turn(&|budget| {
            ask_early(&rules.programs, &asked, budget, |it, budget| it.refute(permutations, budget))
        })?;
        self.study.finish_scan().map(|()| witness)
    }

    pub fn compare(&mut self, other: &mut Inquiry<'s>, matching: &Renaming, notion: Notion) -> Result<Answer, Stop> {
        let (subjects, question) =
            ([self.subject, other.subject], self.question(notion, self.study.seed.with(other.study.seed)));
        let (rules, depth, asked) = (Rules::of(&[self, other]), self.scope.depth, self.early_question(notion));
        let compare = |this: &mut Inquiry<'s>, other: &mut Inquiry<'s>, depth, branches| {
            let mut answer =
                this.listed(branches)?.compare(other.listed(branches)?, matching.clone(), notion, depth)?;
            if let Answer::Different(witness) = &mut answer {
                this.complete(&mut witness.left)?;
                other.complete(&mut witness.right)?;
            }
            Ok(answer)
        };
        let named = NamedMovers::renaming(subjects[0].alphabet(), matching);
        let symbolic = |depth, budget| {
            on_diagrams(subjects[0], question, budget, |left, budget| {
                on_diagrams(subjects[1], question, budget, |right, budget| {
                    let question = symbolic::symmetry::Question { depth, ..question };
                    let answer = symbolic::symmetry::compare([left, right], &named, question, budget.clone())?;
                    as_theirs(subjects, question, answer, budget)
                })
            })
        };
        let early = |budget| {
            ask_early(&rules.programs, &asked, budget, |it, budget| Ok(it.tell_apart(matching, budget)?.map(different)))
        };
        let explicit = |branches| {
            (compare(self, other, depth, branches), Effort::of(&[&self.study.explorer, &other.study.explorer]))
        };
        let answer = rules.contest(explicit, &|budget| symbolic(question.depth, budget), &early);
        if let Ok(Answer::Alike(proof)) = answer {
            [&mut *self, other].into_iter().for_each(|side| side.note_proof(proof));
        }
        let answer = other.after_scan(self.after_scan(answer))?;
        rules.shortened(answer, |depth, branches| compare(self, other, Some(depth), branches), symbolic)
    }

    pub fn largest_group(&mut self, notion: Notion) -> Result<(Group, Proof), Stop> {
        let (subject, question, depth) = (self.subject, self.question(notion, self.study.seed), self.scope.depth);
        let everything = subject.alphabet().sorts().each_under(Group::symmetric, &self.study.explorer.limits)?;
        if subject.program().is_some() && everything.generators().iter().all(|it| self.study.known.contains(it)) {
            return self.listed(usize::MAX)?.largest_group(notion, depth);
        }
        let (mut rules, known, asked) = (Rules::of(&[self]), self.study.known.clone(), self.early_question(notion));
        rules.early_work *= WITNESSES_FOR_A_GROUP;
        let ask =
            |design: Compared, budget| symbolic::symmetry::largest_group(design, question, budget).map(Attempt::Done);
        let early = |budget| {
            ask_early(&rules.programs, &asked, budget, |it, budget| early::largest_group(it, &known, budget).map(Some))
        };
        let explicit = |branches| {
            let found = self.listed(branches).and_then(|study| study.largest_group(notion, depth));
            (found, Effort::of(&[&self.study.explorer]))
        };
        let found = rules.contest(explicit, &|budget| on_diagrams(subject, question, budget, ask), &early);
        found.iter().for_each(|&(_, proof)| self.note_proof(proof));
        self.after_scan(found)
    }
}

fn different(witness: Witness) -> Answer {
    Answer::Different(witness.into())
}
