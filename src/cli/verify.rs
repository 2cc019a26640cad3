//! `ptxc verify`.

use std::sync::Arc;

use indicatif::HumanCount;

use super::output::WitnessFiles;
use super::question::EngineArgs;
use super::safety::SafetyArgs;
use super::session::{Outcome, Session, Tone};
use super::subject::{ModelArgs, see_it_yourself};
use super::text::{abridged, approximate, counted, group_title, headings, list_cell, table};
use super::trace::trace_table;
use crate::circuit::Purpose;
use crate::marked::Strategy;
use crate::query::for_all::Varying;
use crate::query::verify::{self, FailedCase, PropertyReport, Question, Report, Wording};
use crate::query::{Interim, Status, Subject, safety};
use crate::verify::Run;

const MOST_TRAP_STATES: usize = 16;
const MOST_TARGETS: usize = 8;

const EXAMPLES: &str = "\
Examples:
  ptxc verify arbiter.ptx                       Check every property
  ptxc verify arbiter.ptx -D K=8 --property served
  ptxc verify arbiter.ptx --vcd failure.vcd     Save the counterexamples as waveforms
  ptxc verify lock.ptx --for-all K              Check for every number of processes
  ptxc verify arbiter.v --spec served.ptx       Check a circuit against a specification
  ptxc verify arbiter.sv                        Check a circuit's own assertions

Exit status: 1 if any property fails, else 3 if any is undecided, else 0.";

#[derive(Clone, Copy, clap::ValueEnum)]
enum Reduce {
    /// Whatever helps
    Auto,
    /// Check every case, on every state
    None,
    /// Check one case and one state of each orbit
    Symmetry,
    /// Also prune invariants where processes differ by their ids
    Weak,
}

/// Check the properties of a model or a circuit
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Check only this property; may be repeated
    #[arg(long, value_name = "NAME")]
    property: Vec<String>,
    /// How to save work; verdicts do not depend on it
    #[arg(long, value_enum, value_name = "HOW", default_value_t = Reduce::Auto)]
    reduce: Reduce,
    /// Check for every value 1, 2, 3, ... of this constant, or from a least one on: 'K>=3'
    #[arg(long, value_name = "K")]
    for_all: Option<Varying>,
    #[command(flatten)]
    search: EngineArgs,
    #[command(flatten)]
    files: WitnessFiles,
    #[command(flatten)]
    safety: SafetyArgs,
    #[command(flatten)]
    model: ModelArgs,
}

fn work(property: &PropertyReport) -> String {
    let mut work = match property.states {
        0 if property.method == crate::sat::METHOD => "by SAT, which counts no states".to_owned(),
        u64::MAX => "over 10^19 states".to_owned(),
        states => counted(states as usize, "state"),
    };
    if let Some(cases) = property.cases.filter(|_| property.has_cases) {
        work = format!("{}, {} checked; {work}", counted(cases as usize, "case"), HumanCount(property.cases_checked));
    }
    property.group.iter().fold(work, |work, group| format!("{work}; by symmetry under {}", group_title(group)))
}

fn row(property: &PropertyReport, session: &Session) -> Vec<String> {
    let mut lines = match &property.values {
        None if property.cases_checked == 0 && property.reason.is_some() => Vec::new(),
        None => vec![work(property)],
        Some(values) => values.define.iter().map(|it| format!("first for {} = {}", it.name, it.value)).collect(),
    };
    lines.extend(property.least_bound.map(|bound| match bound {
        Some(steps) => format!("the least bound that holds is {steps}"),
        None => "no bound holds".to_owned(),
    }));
    lines.extend(property.notes.iter().cloned());
    if !property.error_bound.is_zero() {
        lines.push(format!(
            "that step is randomised; its chance of error is at most {}",
            approximate(&property.error_bound)
        ));
    }
    // Under `--for-all` the notes explain the reason.
    let position = if property.values.is_some() { 0 } else { lines.len() };
    lines.splice(position..position, property.reason.clone());
    let tone = match property.status {
        Status::Holds => Tone::Good,
        Status::Fails => Tone::Bad,
        Status::Undecided => Tone::Unsure,
    };
    vec![session.paint(tone, property.verdict), session.paint(Tone::Strong, &property.name), lines.join("\n")]
}

/// The run has ended in a deadlock.
fn only_idles(run: &Run, trap: &Strategy) -> bool {
    trap.states.iter().flat_map(|state| &state.inputs).all(|(input, _)| run.trace.alphabet.is_idle(input.mover))
}

fn trap_table(run: &Run, trap: &Strategy, session: &Session) -> String {
    let (trace, mut above) = (&run.trace, &trap.states[0].values);
    let chosen = if trace.alphabet.choice.is_some() { "move" } else { "input" };
    let mut rows = vec![headings(&["state", "change from the row above", chosen, "leads to"], session)];
    for (state, number) in trap.states.iter().zip(1..).take(MOST_TRAP_STATES) {
        let before = std::mem::replace(&mut above, &state.values);
        let differences = (0..before.len()).filter(|&slot| state.values[slot] != before[slot]);
        let differences = differences.map(|slot| format!("{} = {}", trace.variables[slot], state.values[slot]));
        let inputs = state.inputs.iter().map(|(input, _)| match trace.alphabet.is_idle(input.mover) {
            true => "(deadlock)".to_owned(),
            false => trace.alphabet.input_names(input).join(" "),
        });
        let targets = state.inputs.iter().map(|(_, targets)| {
            abridged(targets.iter().map(|target| format!("s{}", target + 1)).collect(), MOST_TARGETS).join(", ")
        });
        rows.push(vec![
            format!("s{number}"),
            if number == 1 { "(the run ends here)".to_owned() } else { list_cell(differences.collect()) },
            list_cell(inputs.map(|input| if input.is_empty() { "-".to_owned() } else { input }).collect()),
            list_cell(targets.collect()),
        ]);
    }
    let rest = match (trap.is_whole, trap.states.len().saturating_sub(MOST_TRAP_STATES)) {
        (true, 0) => String::new(),
        (true, more) => format!("  (and {}; --json has them all)\n", counted(more, "more state")),
        (false, _) => format!("  (the trap has more than {})\n", counted(trap.states.len(), "state")),
    };
    format!("\n{}{rest}", table(&rows))
}

/// Why the run refutes the claim.
fn explanation(wording: &Wording, run: &Run, session: &Session) -> String {
    let (last, since, alphabet) = (run.trace.steps.len(), run.premise_step.unwrap_or(0) + 1, &run.trace.alphabet);
    match wording {
        Wording::Assertion(place) | Wording::Cover(place) => {
            let place = place.iter().map(|place| format!("\n{}\n", place.render(session.colour).trim_end()));
            format!("The assertion is false in step {last}.\n{}", place.collect::<String>())
        }
        Wording::Always(claim) | Wording::Reachable(claim) => format!("`{claim}` is false in step {last}.\n"),
        Wording::Before { premise, goal, rival } => {
            format!("`{premise}` holds in step {since}, and `{rival}` comes in step {last}, before `{goal}`.\n")
        }
        Wording::Leadsto { premise, goal, within } => {
            let rest = match (&run.trap, run.trace.repeats_from) {
                (None, Some(from)) => {
                    format!(". Steps {} to {last} can repeat for ever, without `{goal}`.\n", from + 1)
                }
                (None, None) => {
                    format!(", and `{goal}` does not come within {}.\n", counted(within.unwrap_or(0) as usize, "step"))
                }
                (Some(trap), _) if only_idles(run, trap) => {
                    format!(", and the run ends in a deadlock without `{goal}`.\n")
                }
                (Some(trap), _) => {
                    let (chosen, fairly) = match (&alphabet.choice, alphabet.movers.is_empty()) {
                        (Some(_), _) => ("moves", ", on a fair schedule"),
                        (None, false) => ("inputs", ", though every instance keeps moving"),
                        (None, true) => ("inputs", ""),
                    };
                    let table = trap_table(run, trap, session);
                    format!(".\nFrom the end of the run, these {chosen} keep `{goal}` away for ever{fairly}:\n{table}")
                }
            };
            format!("`{premise}` holds in step {since}{rest}")
        }
    }
}

fn counterexample(property: &PropertyReport, failure: &FailedCase, subject: &Subject, session: &Session) -> String {
    let define = property.values.as_ref().and_then(|values| values.define.as_ref());
    let size = define.map_or_else(String::new, |it| format!(" with {} = {}", it.name, it.value));
    let shown = |((name, value), process): (&(String, String), &Option<usize>)| {
        let own = process.map(|process| subject.aside_for(process));
        format!("{name} = {value}{}", own.unwrap_or_default())
    };
    let binding: Vec<String> = failure.binding.iter().zip(&failure.processes).map(shown).collect();
    let case = if binding.is_empty() { String::new() } else { format!(" for {}", binding.join(", ")) };
    let title = format!("\n{} fails{size}{case}", session.paint(Tone::Strong, &property.name));
    let run = match (&failure.witness, &property.wording) {
        (Some(run), _) => run,
        (None, Wording::Reachable(goal)) => return format!("{title}: no reachable step has `{goal}`.\n"),
        (None, Wording::Cover(place)) => {
            let place: String =
                place.iter().map(|place| format!("\n{}\n", place.render(session.colour).trim_end())).collect();
            return format!("{title}: no run hits this cover.\n{place}");
        }
        (None, _) => return format!("{title}.\n"),
    };
    // An idle step has no move to name, and only more such steps can follow it.
    let (alphabet, mut word) = (&run.trace.alphabet, run.trace.word());
    word.retain(|input| !alphabet.is_idle(input.mover));
    let (input, define) = (alphabet.show_word(&word), define.map(|it| format!("{}={}", it.name, it.value)));
    let arguments: Vec<&str> = define.iter().flat_map(|define| ["-D", define]).chain(["--input", &input]).collect();
    let can_run = !word.is_empty() && subject.can_be_run() && !matches!(property.wording, Wording::Assertion(_));
    format!(
        "{title}, on this run of {}:\n\n{}{}\n{}{}",
        counted(run.trace.steps.len(), "step"),
        subject.during_reset(&run.trace, session),
        trace_table(&run.trace, session),
        explanation(&property.wording, run, session),
        if can_run { see_it_yourself(&[subject.command_line("run", &arguments)]) } else { String::new() },
    )
}

fn text(report: &Report, for_all: &Option<Varying>, subject: &Subject, session: &Session) -> String {
    let mut text = match (for_all, subject.model()) {
        (Some(constant), _) => format!("{} for every {constant}\n", report.model),
        (None, Some(model)) => format!("{} with {}\n", report.model, counted(model.process_count, "process")),
        (None, None) => format!("the assertions of {}\n", report.model),
    };
    text += &table(&report.properties.iter().map(|property| row(property, session)).collect::<Vec<_>>());
    if let Some(steps) = report.steps_to_deadlock {
        let (deadlock, steps) = (session.paint(Tone::Unsure, "deadlock"), counted(steps, "step"));
        text += &format!("It can {deadlock} after {steps}; `property live: always !deadlocked();` shows how.\n");
    }
    for property in &report.properties {
        text.extend(property.failure.iter().map(|failure| counterexample(property, failure, subject, session)));
        text += &super::for_all::abstract_run(property, session);
    }
    if !report.errors_excluded && report.for_all.is_none() {
        text += "\nNot every state was explored, so run-time errors are not ruled out; `ptxc build` finds them all.\n";
    }
    text
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let mut loading = args.model.loading();
    loading.circuit.wiring.purpose = Purpose::Assertions;
    loading.is_family = args.for_all.is_some();
    let subject = loading.load(&args.model.files, session)?.announced(session);
    let reduce = match args.reduce {
        Reduce::Auto => verify::Reduce::Auto,
        Reduce::None => verify::Reduce::None,
        Reduce::Symmetry => verify::Reduce::Symmetry,
        Reduce::Weak => verify::Reduce::Weak,
    };
    let (properties, for_all) = (args.property.clone(), args.for_all.clone());
    let question = Question { properties, reduce, engine: args.search.engine, for_all, defines: loading.defines };
    if args.safety.is_asked_for() {
        return args.safety.write(&safety::of_properties(&subject, &question, session)?, session);
    }
    let (subject, interim) = (Arc::new(subject), Arc::new(Interim::default()));
    let (shown, shared, for_all) = (subject.clone(), interim.clone(), args.for_all.clone());
    session.if_overrun(move |reason, session| {
        let report = verify::abandon(&shared, reason)?;
        Some(session.present(report.status(), &report, || text(&report, &for_all, &shown, session)))
    });
    let report = verify::answer_keeping(&subject, &question, session, &interim)?;
    let present = || session.present(report.status(), &report, || text(&report, &args.for_all, &subject, session));
    session.present_with_files(present, || args.files.write(&subject, &report.traces(), session))
}
