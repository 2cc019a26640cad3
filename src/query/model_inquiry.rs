//! What a question about behaviour has on a model beside its list of states: the early search, and its gates.

use super::Subject;
use super::model_engines::is_wide;
use crate::budget::{Attempt, Budget};
use crate::gates::{Gates, Lit};
use crate::ir::{Input, Machine, Spread};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::marked::{self, Mark, Target};
use crate::symbolic::Symbolic;
use crate::symmetry::early::{self, Early};
use crate::symmetry::{Notion, Run, Start, Witness};
use crate::synthesis::{Coins, NamedMovers, Runs, synthesize_for_renamings};
use crate::verify::Observer;

/// With more starts than this, listing has little hope: on a model with few inputs, and on one with many.
const MANY_STARTS: [usize; 2] = [1 << 18, 1 << 14];
const COUNTING_WORK: u64 = 1 << 24;
const TELLING_WORK: u64 = 1 << 28;
/// What the early search gets before anything is listed: on any model, for each input of a wide one, and with many starts.
const FIRST_WORK: u64 = 1 << 18;
const FIRST_WORK_AN_INPUT: u64 = 1 << 15;
const FIRST_WORK_ON_MANY_STARTS: u64 = 1 << 24;

pub fn has_many_starts(program: &Program, limits: &Limits) -> bool {
    let runs = Runs::new(program, &mut Budget::new("the start", COUNTING_WORK, limits));
    runs.is_ok_and(|runs| runs.start_count() > MANY_STARTS[usize::from(is_wide(&program.model))])
}

/// If the model has too many starts to list, a few that stand for them all on this word.
pub fn telling_starts(program: &Program, word: &[Input], limits: &Limits) -> Result<Option<Spread>, Stop> {
    let tell = |budget: &mut Budget| {
        let runs = Runs::on(program, word, budget)?;
        runs.rule_out_errors(budget)?;
        Ok(runs.telling_starts(budget)?)
    };
    match has_many_starts(program, limits).then(|| tell(&mut Budget::new("the start", TELLING_WORK, limits))) {
        Some(Err(Stop::Limit(Limit::Work(_) | Limit::Other(_)))) => Ok(None),
        told => told.transpose(),
    }
}

/// Whether diagrams show, within about this much work, that no run raises an error. It fails with one that they find.
pub fn has_no_error(subject: &Subject, budget: &mut Budget) -> Result<bool, Stop> {
    let system = std::sync::Arc::new(Observer::of_survival(subject.observed()));
    let Ok(mut searcher) = marked::open(&Symbolic::default(), system) else { return Ok(false) };
    match searcher.reach(&Target { marks: &[Mark::Never], at_least: 1, run_shorter_than: None }, budget) {
        Err(Stop::Limit(limit)) if !budget.is_unbounded() && !matches!(limit.cause(), Limit::Time(_)) => Ok(false),
        reached => reached.map(|_| true),
    }
}

pub fn first_work(program: &Program, has_many_starts: bool) -> u64 {
    let inputs = if is_wide(&program.model) { program.alphabet().inputs.len() as u64 } else { 0 };
    FIRST_WORK + FIRST_WORK_AN_INPUT * inputs + if has_many_starts { FIRST_WORK_ON_MANY_STARTS } else { 0 }
}

/// It gives way to the other methods, unless it has an answer or one of the user's limits has ended it.
pub fn ask_early<T>(
    programs: &[&Program],
    question: &early::Question,
    mut budget: Budget,
    ask: impl FnOnce(&mut Early, &mut Budget) -> Result<Option<T>, Stop>,
) -> Result<Attempt<T>, Stop> {
    let early = Early::new(programs, question.clone(), &mut budget).map_err(Stop::from);
    match early.and_then(|mut early| ask(&mut early, &mut budget)) {
        Ok(Some(answer)) => Ok(Attempt::Done(answer)),
        Ok(None) | Err(Stop::Limit(Limit::Work(_) | Limit::Other(_) | Limit::Memory(_))) => {
            Ok(Attempt::NotApplicable("no short word tells the sides apart"))
        }
        Err(stop) => Err(stop),
    }
}

/// Which of a model's gates will do for a question.
pub fn coins(notion: Notion, start: Start) -> Coins {
    if (notion, start) == (Notion::Qualitative, Start::Initial) { Coins::Support } else { Coins::Fair }
}

/// It fails with a run-time error if any run has one, since the gates then mean nothing.
pub fn sound_gates(subject: &Subject, program: &Program, coins: Coins, budget: &mut Budget) -> Result<Gates, Stop> {
    let synthesized = synthesize_for_renamings(program, coins, budget)?;
    if synthesized.error != Lit::FALSE && !has_no_error(subject, budget)? {
        return Err(Limit::Work("the search for run-time errors").into());
    }
    Ok(synthesized.gates)
}

/// A run that diagrams have found, as a model's: with its movers, no reset, and the probabilities that its coins leave out.
pub fn own_run(program: &Program, run: &mut Run, coins: Coins, budget: &mut Budget) -> Result<(), Stop> {
    let inputs = run.inputs.iter().map(|input| NamedMovers::own_input(program.alphabet(), input));
    (run.inputs, run.from_reset) = (inputs.collect::<Option<_>>().ok_or_else(Witness::refusal)?, None);
    if coins == Coins::Support {
        *run = early::replay(program, run.inputs.clone(), run.observation.clone(), budget)?;
    }
    Ok(())
}
