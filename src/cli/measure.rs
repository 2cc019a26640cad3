//! `ptxc measure`.

use std::sync::Arc;

use super::estimate::{NO_PROOF, SLOW_MIXING, SimulateArgs, estimate_text, origin_text};
use super::output::WitnessFiles;
use super::session::{Outcome, Session, Tone};
use super::subject::ModelArgs;
use super::sweep::{self, Column, Figure, PlotArgs, SweepArgs};
use super::text::{abridged, counted, group_title, headings, table};
use super::trace::trace_table;
use crate::number::Rational;
use crate::query::measure::{
    self, Accuracy, Aim, Idling, Measurement, Question, Report, Row, Value, Witness, binding_text,
};
use crate::query::{Interim, Status};

const LISTED_INPUTS: usize = 8;

const EXAMPLES: &str = "\
A value is an exact fraction or, marked with ≈, lies between proved bounds, which --json gives.
Whatever no load drives is chosen by an adversary, so a measure has a least and a most value.
--simulate gives estimates, marked with ~, for what has too many states.

Examples:
  ptxc measure arbiter.ptx
  ptxc measure arbiter.ptx -D K=8 --measure share --exact
  ptxc measure arbiter.ptx --sweep P=0.1..0.9:0.1 --html sweep.html
  ptxc measure switch.ptx -D N=64 --simulate 1000000
  ptxc measure arbiter.v --spec shares.ptx

Exit status: 2 if a measure meets an error, else 1 if an `at least` or `at most` fails, else 3 if
anything is undecided, else 0.";

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Reduce {
    /// Solve one binding of each orbit, on one state of each orbit
    Auto,
    /// Solve every binding, on every state
    None,
}

/// Work out a model's measures: shares, waits and chances
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Work out only this measure; may be repeated
    #[arg(long, value_name = "NAME")]
    measure: Vec<String>,
    /// Give exact fractions, however long that takes
    #[arg(long, conflicts_with = "simulate")]
    exact: bool,
    /// How far apart bounds may be, as a share of the value
    #[arg(long, value_name = "P", default_value = "1/1000000", value_parser = parse_precision, conflicts_with = "simulate")]
    precision: Rational,
    /// How to save work; values do not depend on it
    #[arg(long, value_enum, value_name = "HOW", default_value_t = Reduce::Auto)]
    reduce: Reduce,
    #[command(flatten)]
    simulate: SimulateArgs,
    #[command(flatten)]
    sweep: SweepArgs,
    #[command(flatten)]
    plot: PlotArgs,
    #[command(flatten)]
    witness_files: WitnessFiles,
    #[command(flatten)]
    model: ModelArgs,
}

fn parse_precision(text: &str) -> Result<Rational, String> {
    let precision = Some(text.parse::<Rational>()?).filter(|precision| !precision.is_negative());
    precision.ok_or("expected a small number, such as 1/1000, 0.001 or 1e-9".to_owned())
}

fn aim_name(aim: Aim) -> &'static str {
    if aim == Aim::Least { "least" } else { "most" }
}

struct Printer<'p> {
    measurement: &'p Measurement,
    rows: Vec<Row<'p>>,
    accuracy: &'p Accuracy,
    session: &'p Session,
}

impl Printer<'_> {
    fn value(&self, value: &Option<Value>) -> String {
        match (value, self.accuracy) {
            (None, _) => self.session.paint(Tone::Unsure, "undecided"),
            (Some(Value::Finite(bounds)), Accuracy::Exact) => bounds.in_full(),
            (Some(Value::Finite(bounds)), Accuracy::Within(precision)) => bounds.shown_to(precision),
            (Some(infinite), _) => infinite.to_string(),
        }
    }

    fn has_range(&self) -> bool {
        self.rows.iter().any(|row| row.outcome.has_range())
    }

    fn demands(&self, result: &measure::Outcome) -> String {
        let demands = result.demands.iter().map(|(demand, is_met)| {
            let (tone, verdict) = match is_met {
                Some(true) => (Tone::Good, "holds"),
                Some(false) => (Tone::Bad, "fails"),
                None => (Tone::Unsure, "is undecided"),
            };
            format!("at {} {} {}", aim_name(demand.aim), demand.limit, self.session.paint(tone, verdict))
        });
        demands.collect::<Vec<_>>().join(", ")
    }

    fn values(&self) -> String {
        if !self.rows.iter().any(|Row { outcome, .. }| outcome.has_figure()) {
            return String::new();
        }
        let (has_binders, has_range) = (self.rows.iter().any(|row| !row.bindings.is_empty()), self.has_range());
        let heading = &["", "least", "most"][usize::from(!has_binders)..];
        let mut rows = Vec::from_iter(has_range.then(|| headings(heading, self.session)));
        for Row { bindings, outcome } in &self.rows {
            let cells = [
                has_binders.then(|| bindings.clone()),
                Some(outcome.estimate.as_ref().map_or_else(|| self.value(&outcome.least), estimate_text)),
                has_range.then(|| self.value(&outcome.most)),
                Some(self.demands(outcome)),
            ];
            rows.push(cells.into_iter().flatten().collect());
        }
        table(&rows)
    }

    fn remarks(&self) -> Vec<String> {
        let Measurement { free_inputs, free_moves, idling, results, reason, statistical, delay, advice, .. } =
            self.measurement;
        let mut remarks = Vec::new();
        let inputs = free_inputs.iter().map(|name| format!("`{name}`"));
        let controls: Vec<String> = free_moves.then(|| "the moves".to_owned()).into_iter().chain(inputs).collect();
        if self.has_range() && !controls.is_empty() {
            let controls = abridged(controls, LISTED_INPUTS).join(", ");
            remarks.push(format!("An adversary who owes no fairness chooses {controls}."));
        }
        remarks.extend(idling.iter().map(|(aim, idling)| {
            let value = if *aim == Aim::Least { "The least is 0" } else { "The most is infinite" };
            match idling {
                Idling::NoInput => {
                    format!("{value} because it can idle, with its inputs low. A `load` can drive them.")
                }
                Idling::EmptyMove => format!("{value} because it can idle, by repeating a move that changes nothing."),
                Idling::Deadlock => {
                    format!("{value} because it can lead the run into a deadlock, which idles for ever.")
                }
            }
        }));
        if results.iter().any(|result| result.least == Some(Value::Infinite)) {
            remarks.push(match delay {
                Some(_) => "It is infinite because a delay may never end.".to_owned(),
                None => "A total is infinite if its `until` has a probability below 1.".to_owned(),
            });
        }
        remarks.extend(statistical.iter().filter(|it| it.mixes_slowly).map(|_| SLOW_MIXING.to_owned()));
        remarks.extend(
            reason.iter().map(|reason| format!("{}: {reason}.", self.session.paint(Tone::Unsure, "Undecided"))),
        );
        remarks.extend(advice.iter().map(|command| format!("For an estimate: {command}")));
        remarks
    }

    fn witness(&self, Witness { binding, extreme, run }: &Witness) -> String {
        let case = if binding.is_empty() { String::new() } else { format!(" for {}", binding_text(binding)) };
        let aim = aim_name(*extreme);
        format!("\n  This is one run of the adversary that gets the {aim}{case}:\n\n{}", trace_table(run, self.session))
    }

    fn text(&self) -> String {
        let Measurement { name, quantity, load, cases, cases_checked, states, group, witness, .. } = self.measurement;
        let under = load.iter().map(|load| format!(", under {load}")).collect::<String>();
        let work = [
            (cases_checked < cases).then(|| format!("{cases_checked} of {cases} cases")),
            (*states > 0).then(|| counted(*states, "state")),
            self.measurement
                .statistical
                .as_ref()
                .filter(|_| *cases > 0)
                .map(|it| format!("estimated from {}", origin_text(it))),
            group.as_ref().map(|group| format!("using {}", group_title(group))),
        ];
        let work = work.into_iter().flatten().reduce(|first, more| format!("{first}, {more}"));
        format!(
            "\n{}: {quantity}{under}\n{}{}{}{}",
            self.session.paint(Tone::Strong, name),
            self.values(),
            self.remarks().iter().map(|remark| format!("  {remark}\n")).collect::<String>(),
            work.map_or(String::new(), |work| format!("  {}\n", self.session.paint(Tone::Faint, format!("({work})")))),
            witness.iter().map(|witness| self.witness(witness)).collect::<String>(),
        )
    }
}

fn text(report: &Report, accuracy: &Accuracy, session: &Session) -> String {
    let printer = |measurement| Printer { measurement, rows: measurement.rows(), accuracy, session };
    let measures = report.measures.iter().map(|measurement| printer(measurement).text());
    let has_estimate = report.measures.iter().flat_map(|it| &it.results).any(|result| result.estimate.is_some());
    let (size, note) =
        (counted(report.processes, "process"), if has_estimate { format!("\n{NO_PROOF}\n") } else { String::new() });
    format!("{} with {size}\n{}{note}", report.model, measures.collect::<String>())
}

fn present(report: &Report, accuracy: &Accuracy, session: &Session) -> Outcome {
    session.present(report.status(), report, || text(report, accuracy, session))
}

fn sweep_row(report: Report) -> sweep::Row {
    let (mut figures, mut distributions) = (Vec::new(), Vec::new());
    for measurement in &report.measures {
        let (rows, name) = (measurement.rows(), &measurement.name);
        for Row { bindings, outcome } in &rows {
            let (least, most) = (("least", &outcome.least), ("most", &outcome.most));
            for (aim, value) in if outcome.has_range() { vec![least, most] } else { vec![("", least.1)] } {
                let parts = [if rows.len() > 1 { bindings } else { "" }, aim];
                let case = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join(", ");
                figures.push(Figure { case, estimate: outcome.estimate.clone(), ..Figure::new(name, value.clone()) });
            }
            if let Some(delay) = measurement.delay.as_ref().filter(|_| !outcome.distribution.is_empty()) {
                let under = measurement.load.iter().map(|load| format!(", under {load}")).collect::<String>();
                let case = if rows.len() > 1 { bindings.clone() } else { String::new() };
                distributions
                    .push((Column { quantity: format!("{delay}{under}"), case }, outcome.distribution.clone()));
            }
        }
    }
    let failing = report.measures.iter().filter(|it| it.status() == Status::Fails).map(|it| it.name.as_str());
    let verdict = match report.status() {
        _ if !report.errors.is_empty() => "error".to_owned(),
        Status::Fails => format!("fails: {}", Vec::from_iter(failing).join(", ")),
        Status::Undecided => "undecided".to_owned(),
        Status::Holds if report.measures.iter().any(|it| it.verdict.is_some()) => "holds".to_owned(),
        Status::Holds => String::new(),
    };
    // That an estimate proves no bound is no reason for a missing figure.
    let (whole, lacking): (Vec<_>, Vec<_>) =
        report.measures.iter().partition(|it| !it.results.is_empty() && it.results.iter().all(|it| it.has_figure()));
    let reason = lacking.iter().chain(&whole).find_map(|it| it.reason.clone());
    sweep::Row {
        figures,
        reason,
        advice: report.measures.iter().find_map(|it| it.advice.clone()),
        distributions,
        errors: report.errors.clone(),
        ..sweep::Row::new(&report, report.status(), &verdict)
    }
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let is_exact = args.exact || args.precision.is_zero();
    let question = Question {
        measures: args.measure.clone(),
        accuracy: if is_exact { Accuracy::Exact } else { Accuracy::Within(args.precision.clone()) },
        uses_symmetry: args.reduce == Reduce::Auto,
        simulation: args.simulate.simulation(),
        wants_distributions: args.plot.html.is_some(),
    };
    if args.sweep.is_asked_for() {
        return args.sweep.run(
            (&args.model.loading(), &args.model),
            args.plot.html.as_ref(),
            session,
            |subject, context| {
                let mut report = measure::answer_each(subject, &question, context, &Interim::default())?;
                report.advise(&subject.command_line("measure", &[]));
                Ok(sweep_row(report))
            },
        );
    }
    let subject = args.model.load(session)?;
    let interim = Arc::new(Interim::default());
    let (shared, accuracy) = (interim.clone(), question.accuracy.clone());
    let [command, kept] = [(); 2].map(|()| subject.command_line("measure", &[]));
    session.if_overrun(move |reason, session| {
        let mut report = measure::abandon(&shared, reason)?;
        report.advise(&kept);
        report.errors.iter().for_each(|error| session.fail_in_part(error.clone()));
        Some(present(&report, &accuracy, session))
    });
    let mut report = measure::answer_each(&subject, &question, session, &interim)?;
    report.advise(&command);
    if !report.errors.is_empty() && report.measures.iter().all(|measurement| measurement.results.is_empty()) {
        return Err(report.errors.into());
    }
    let runs = report.measures.iter().filter_map(|it| Some((it.name.as_str(), &it.witness.as_ref()?.run)));
    report.errors.iter().for_each(|error| session.fail_in_part(error.clone()));
    let write = || args.witness_files.write(&subject, &runs.collect::<Vec<_>>(), session);
    session.present_with_files(|| present(&report, &question.accuracy, session), write)
}
