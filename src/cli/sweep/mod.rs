//! `--sweep`, for any command that can put its report in one row.

mod page;
mod table;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde::Serialize;

pub use self::table::{Column, Figure, Row};
use self::table::{Point, Table};
use super::circuit::account;
use super::output::OutputFile;
use super::session::{Failure, Outcome, Session};
use super::subject::ModelArgs;
use crate::define::Define;
use crate::diagnostic::Diagnostic;
use crate::limits::Stop;
use crate::number::Rational;
use crate::query::json::as_object;
use crate::query::sweep::{self, Answered, Sweep};
use crate::query::{Context, Loading, Status, Stopped, Subject};

#[derive(clap::Args)]
pub struct SweepArgs {
    /// Ask at each value of a constant or a parameter: K=2,4,8 or P=0.1..0.9:0.1; two give every pair
    #[arg(long, value_name = "NAME=VALUES", conflicts_with_all = ["vcd", "testbench"])]
    sweep: Vec<Sweep>,
    /// Write the table of a sweep for a spreadsheet
    #[arg(long, value_name = "FILE", requires = "sweep")]
    csv: Option<OutputFile>,
}

/// `--html`, for a command that has no page but that of a sweep.
#[derive(clap::Args)]
pub struct PlotArgs {
    /// Plot a sweep on one web page
    #[arg(long, value_name = "FILE", requires = "sweep")]
    pub html: Option<OutputFile>,
}

/// What is kept of a point: its row, and how its subject was read.
type Kept = Answered<(Row, Option<String>)>;

#[derive(Serialize)]
struct Entry<'p> {
    #[serde(serialize_with = "as_object")]
    values: Vec<(String, String)>,
    #[serde(flatten)]
    report: &'p serde_json::Value,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    errors: &'p [Diagnostic],
}

#[derive(Serialize)]
struct Report<'p> {
    sweep: Vec<Entry<'p>>,
}

fn undecided(reason: String) -> Row {
    let report = Stopped { reason: reason.clone() };
    Row { reason: Some(reason), ..Row::new(&report, Status::Undecided, "undecided") }
}

/// Prints each diagnostic once, for the first point that has it. A point with no answer is undecided for this reason.
fn collect(points: &[Vec<Define>], answers: Vec<Option<Kept>>, reason: &str, session: &Session) -> Table {
    let (mut seen, mut has_account, mut rows) = (BTreeSet::new(), false, Vec::new());
    for (values, answered) in points.iter().zip(answers) {
        let Answered { answer, mut warnings } = answered
            .unwrap_or_else(|| Answered { answer: Ok((undecided(reason.to_owned()), None)), warnings: Vec::new() });
        let row = match answer {
            Ok((row, account)) => {
                account.filter(|_| !std::mem::replace(&mut has_account, true)).inspect(|text| session.tell(text));
                row
            }
            Err(Failure::Limit(limit)) => undecided(limit.to_string()),
            Err(Failure::Errors(diagnostics)) => {
                let (errors, more): (Vec<_>, Vec<_>) = diagnostics.into_iter().partition(Diagnostic::is_error);
                warnings.extend(more);
                Row { errors, ..Row::new(&serde_json::Map::new(), Status::Undecided, "error") }
            }
        };
        let point = Point { values: values.clone(), row };
        for diagnostic in warnings.iter().chain(&point.row.errors) {
            if seen.insert((diagnostic.code, diagnostic.message.clone(), diagnostic.span())) {
                let placed = diagnostic.clone().note(format!("first with {}", point.title()));
                if placed.is_error() { session.fail_in_part(placed) } else { session.warn(placed) }
            }
        }
        rows.push(point);
    }
    Table::new(rows)
}

fn present(table: &Table, session: &Session) -> Outcome {
    let exact = |value: &str| value.parse::<Rational>().map_or(value.to_owned(), |number| number.to_string());
    let sweep = table.points.iter().map(|Point { values, row }| Entry {
        values: values.iter().map(|define| (define.name.clone(), exact(&define.value))).collect(),
        report: &row.report,
        errors: &row.errors,
    });
    let status = Status::of_all(table.points.iter().map(|point| point.row.status));
    session.present(status, &Report { sweep: sweep.collect() }, || table.text(session))
}

impl SweepArgs {
    pub fn is_asked_for(&self) -> bool {
        !self.sweep.is_empty()
    }

    pub fn run(
        &self,
        (loading, model): (&Loading, &ModelArgs),
        html: Option<&OutputFile>,
        session: &Session,
        ask: impl Fn(&Subject, &Context) -> Result<Row, Stop> + Sync,
    ) -> Outcome {
        let points = sweep::points(&self.sweep, &loading.defines)?;
        let answers = Arc::new(Mutex::new(Vec::from_iter(points.iter().map(|_| None::<Kept>))));
        let (all_points, so_far) = (points.clone(), answers.clone());
        session.if_overrun(move |reason, session| {
            let answers = so_far.try_lock().ok()?.iter_mut().map(Option::take).collect();
            Some(present(&collect(&all_points, answers, reason, session), session))
        });
        let ask = |subject: &Subject, context: &Context| {
            Ok((ask(subject, context)?, subject.reading().map(|reading| account(subject, &reading))))
        };
        let keep = |position: usize, answer| answers.lock().expect("no holder panics")[position] = Some(answer);
        sweep::run(&points, (loading, &model.files), session, ask, keep)?;
        let answers = answers.lock().expect("no holder panics").iter_mut().map(Option::take).collect();
        let table = collect(&points, answers, "the work was cancelled", session);
        let title = model.files.first().and_then(|path| path.file_name()).unwrap_or_default().to_string_lossy();
        session.present_with_files(
            || present(&table, session),
            || {
                self.csv.iter().try_for_each(|file| file.write(|out| table.write_csv(out)))?;
                html.iter().try_for_each(|file| file.write(|out| out.write_all(page::page(&table, &title).as_bytes())))
            },
        )
    }
}
