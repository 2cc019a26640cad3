//! Random runs, for sizes whose steps are too many to list.

use crate::ir::{Dice, Draft, Halt, Input, Letter, Machine, Runner};
use crate::ir::{Path, Transition};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::marked::Marked;
use crate::model::{Claim, Model, Property};
use crate::quotient::{Cases, show_binding};
use crate::verify::observer::Observer;
use crate::verify::{Finding, Verdict, Witness};

const RUNS: u64 = 64;
/// The steps of a run, for each process.
const STEPS_PER_PROCESS: usize = 16;
/// The steps of all runs together, times the variables of a state.
const MAX_WORK: usize = 40_000_000;
/// A run ends once this many inputs in a row, for each mover, have led to the sink.
const TRIES_PER_MOVER: usize = 8;
/// The cost of a model's steps is judged by this many states of a run.
const PROBED_STATES: usize = 8;

/// A run that stays out of the sink, up to its first letter that `is_last`. Each seed has its own odds for an input.
pub fn random_run(
    machine: &dyn Machine,
    seed: u64,
    length: usize,
    limits: &Limits,
    is_last: &dyn Fn(&Letter) -> bool,
) -> Result<Path, Stop> {
    let (alphabet, mut dice) = (machine.alphabet(), Dice::new(seed));
    let mut runner = Runner::sampling(machine, limits, Dice::new(RUNS + seed));
    let size = alphabet.processes as u64 + 1;
    let odds = [size, size / 2, 1, 0][seed as usize % 4];
    let start = runner.start()?.into_keys().flatten().next().expect("no run starts in the sink");
    let (mut run, mut word, mut refused) = (Path::at(start), Vec::new(), 0);
    while run.steps.len() < length && refused < TRIES_PER_MOVER * alphabet.mover_count() {
        let mover = dice.below(alphabet.mover_count() as u64) as u32;
        let input = Input { mover, signals: alphabet.inputs.all().filter(|_| dice.below(size) < odds).collect() };
        word.push(input.clone());
        let (letter, Some(next), _) = runner.step(&Some(run.end().clone()), &word)?.swap_remove(0) else {
            word.pop();
            refused += 1;
            continue;
        };
        let ends = is_last(&letter);
        run.steps.push(Transition { input, letter, next });
        if ends {
            break;
        }
        refused = 0;
    }
    Ok(run)
}

/// About how much work it takes to list all steps from one state, or `None` if that is more than `most`.
pub fn work_per_state(model: &Model, most: u64, limits: &Limits) -> Result<Option<u64>, Limit> {
    let program = Program::new(model.clone());
    let path_work = program.layout.fields.len() as u64 + 16;
    let length = PROBED_STATES * model.process_count;
    let run = match random_run(&program, 1, length, limits, &|_| false) {
        Ok(run) => run,
        Err(Stop::Limit(limit)) => return Err(limit),
        // The search will find it again, with a shortest run.
        Err(Stop::Error(_)) => return Ok(Some(path_work * program.alphabet().mover_count() as u64)),
    };
    let (mut stepper, mut draft, mut paths) = (program.stepper(), Draft::new(&program, limits), 1);
    draft.max_work = (most / path_work) as usize;
    let states = (0..=run.steps.len()).step_by(model.process_count).map(|steps| Some(run.state(steps)));
    for state in states.chain([None]) {
        draft.clear();
        draft.work = 0;
        let result = match state {
            Some(state) => stepper.step(state, None, &mut draft),
            None => stepper.start(&mut draft),
        };
        match result {
            Err(Halt::Limit(Limit::Branches | Limit::Work(_))) => return Ok(None),
            Err(Halt::Limit(limit)) => return Err(limit),
            Ok(()) | Err(Halt::Fault(..)) => paths = paths.max(state.map_or(0, |_| draft.work + draft.roots.len())),
        }
    }
    Ok(Some(paths as u64 * path_work))
}

/// A failure of an invariant, if random runs meet one.
pub fn refute(model: &Model, property: &Property, limits: &Limits) -> Result<Option<Finding>, Stop> {
    if !matches!(property.claim, Claim::Always(_)) {
        return Ok(None);
    }
    let cases = Cases::new(model, &property.binders, limits)?;
    let group = crate::model::Structure::with_claims(model, &crate::verify::claim_parts(&property.claim)).group();
    let mut work = MAX_WORK;
    for (seed, case) in
        (0..RUNS).zip(cases.orbits(&group, limits)?.representatives.iter().flat_map(|case| [case; 4]).cycle())
    {
        let observer = Observer::new(model, property, &case.binding)?;
        let step_work = model.variables.iter().map(|it| model.elements(&it.axes)).sum::<usize>() + model.process_count;
        let length = (STEPS_PER_PROCESS * (model.process_count + 1)).min(work / step_work);
        work -= length * step_work;
        let is_decisive = |letter: &Letter| observer.decisive.is_among(letter);
        let path = random_run(observer.machine(), seed, length, limits, &is_decisive)?;
        if !path.steps.last().is_some_and(|step| is_decisive(&step.letter)) {
            continue;
        }
        let steps = path.steps.len();
        let (run, binding) =
            (observer.confirm(path, None, limits)?, show_binding(model, &property.binders, &case.binding));
        let counterexample = Witness { processes: model.process_count, binding, run: Some(run) };
        let mut finding = Finding::new(Verdict::Fails(counterexample.into()), "sampling");
        (finding.cases, finding.states) = (cases.count(), steps as u64);
        finding.notes.push("the run was found by sampling, so a shorter one may exist".to_owned());
        return Ok(Some(finding));
    }
    Ok(None)
}
