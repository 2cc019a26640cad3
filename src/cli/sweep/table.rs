//! The table of a sweep: a row for each point, and a column for each figure that some point has.

use std::collections::BTreeSet;
use std::io::{self, Write};

use serde::Serialize;

use crate::cli::estimate::{NO_PROOF, estimate_text};
use crate::cli::session::{Session, Tone};
use crate::cli::text::{counted, table};
use crate::define::Define;
use crate::diagnostic::Diagnostic;
use crate::gates::names::grouped;
use crate::measure::{Bounds, Value, decimal};
use crate::number::Rational;
use crate::query::Status;
use crate::query::measure::{Distribution, Estimate};

const SHOWN_DIGITS: i64 = 6;
const CSV_DIGITS: i64 = 12;
/// A longer fraction is shown as a decimal.
const LONGEST_FRACTION: usize = 7;
/// In a wider table, each case has a row and not a column.
const WIDEST_TABLE: usize = 120;

pub struct Figure {
    pub quantity: String,
    /// What tells it from the other figures of that quantity, if there are any.
    pub case: String,
    /// None if it is undecided, or only estimated.
    pub value: Option<Value>,
    pub estimate: Option<Estimate>,
}

impl Figure {
    pub fn new(quantity: &str, value: Option<Value>) -> Figure {
        Figure { quantity: quantity.to_owned(), case: String::new(), value, estimate: None }
    }

    /// Where to draw it, and the ends of its band.
    pub fn place(&self) -> Option<(Rational, Bounds)> {
        let proved = self.value.as_ref().and_then(Value::finite).map(|bounds| (bounds.lower.clone(), bounds.clone()));
        proved.or(self.estimate.as_ref().map(|estimate| (estimate.middle(), estimate.ends())))
    }
}

/// What a report comes to.
pub struct Row {
    pub report: serde_json::Value,
    pub status: Status,
    /// Empty if there is nothing to judge.
    pub verdict: String,
    pub figures: Vec<Figure>,
    /// Each under the name of its delay.
    pub distributions: Vec<(Column, Distribution)>,
    /// Why something is undecided.
    pub reason: Option<String>,
    /// A command that would estimate it.
    pub advice: Option<String>,
    pub errors: Vec<Diagnostic>,
    /// Its answer did not take every state, so a run-time error may have gone unseen.
    pub may_hide_errors: bool,
}

impl Row {
    pub fn new(report: &impl Serialize, status: Status, verdict: &str) -> Row {
        let report = serde_json::to_value(report).expect("a report has only text as keys");
        Row {
            report,
            status,
            verdict: verdict.to_owned(),
            figures: Vec::new(),
            distributions: Vec::new(),
            reason: None,
            advice: None,
            errors: Vec::new(),
            may_hide_errors: false,
        }
    }

    pub fn tone(&self) -> Tone {
        match self.status {
            Status::Holds => Tone::Good,
            Status::Undecided if self.errors.is_empty() => Tone::Unsure,
            Status::Fails | Status::Undecided => Tone::Bad,
        }
    }
}

pub struct Point {
    pub values: Vec<Define>,
    pub row: Row,
}

/// A fraction as a decimal, if a short one is the same number.
fn plain(value: &str) -> String {
    let Ok(number) = value.parse::<Rational>() else { return value.to_owned() };
    let short = decimal(&number, SHOWN_DIGITS);
    if short.parse().as_ref() == Ok(&number) { short } else { number.to_string() }
}

pub fn title(values: &[Define]) -> String {
    Vec::from_iter(values.iter().map(|define| format!("{} = {}", define.name, plain(&define.value)))).join(", ")
}

/// There is at least one.
pub fn abridged(points: &[&Point]) -> String {
    match points {
        [only] => only.title(),
        _ => format!("{} and {}", points[0].title(), counted(points.len() - 1, "later point")),
    }
}

impl Point {
    pub fn title(&self) -> String {
        title(&self.values)
    }

    pub fn figure(&self, column: &Column) -> Option<&Figure> {
        self.row.figures.iter().find(|figure| (&figure.quantity, &figure.case) == (&column.quantity, &column.case))
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    pub quantity: String,
    pub case: String,
}

impl Column {
    fn heading(&self) -> String {
        if self.case.is_empty() { self.quantity.clone() } else { format!("{} ({})", self.quantity, self.case) }
    }
}

fn number(bounds: &Bounds) -> String {
    let [lower, upper] = [&bounds.lower, &bounds.upper].map(|end| decimal(end, SHOWN_DIGITS));
    match bounds.as_exact().map(Rational::to_string) {
        Some(fraction) if fraction.len() <= LONGEST_FRACTION => fraction,
        Some(_) => format!("≈ {lower}"),
        None if bounds.is_within(&Rational::new(1, 1000)) => bounds.to_string(),
        None => format!("≈ {lower} to {upper}"),
    }
}

fn cell(figure: Option<&Figure>) -> String {
    match figure.map(|figure| (&figure.value, &figure.estimate)) {
        None => "-".to_owned(),
        Some((None, estimate)) => estimate.as_ref().map_or("?".to_owned(), estimate_text),
        Some((Some(Value::Infinite), _)) => "infinite".to_owned(),
        Some((Some(Value::Finite(bounds)), _)) => number(bounds),
    }
}

/// The table as it is shown, but for the verdicts.
pub struct Layout {
    pub headings: Vec<String>,
    /// For each point, at least one.
    pub rows: Vec<Vec<Vec<String>>>,
}

impl Layout {
    fn width(&self) -> usize {
        let lines = || self.rows.iter().flatten().chain([&self.headings]);
        (0..self.headings.len()).filter_map(|column| lines().map(|line| line[column].chars().count() + 2).max()).sum()
    }
}

/// A spreadsheet would run a cell that begins like a formula.
fn inert(text: String) -> String {
    let is_formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.parse::<f64>().is_err();
    if is_formula { format!("'{text}") } else { text }
}

pub struct Table {
    /// At least one.
    pub points: Vec<Point>,
    pub columns: Vec<Column>,
    pub has_verdicts: bool,
}

impl Table {
    pub fn new(points: Vec<Point>) -> Table {
        let (figures, mut seen) = (points.iter().flat_map(|point| &point.row.figures), BTreeSet::new());
        let columns = figures.map(|figure| Column { quantity: figure.quantity.clone(), case: figure.case.clone() });
        let mut columns: Vec<Column> = columns.filter(|column| seen.insert(column.clone())).collect();
        let order = columns.clone();
        columns.sort_by_cached_key(|column| order.iter().position(|first| first.quantity == column.quantity));
        Table { has_verdicts: points.iter().any(|point| !point.row.verdict.is_empty()), columns, points }
    }

    fn names(&self) -> impl Iterator<Item = String> {
        self.points[0].values.iter().map(|define| define.name.clone())
    }

    fn by_point(&self) -> Layout {
        let row = |point: &Point| {
            let values = point.values.iter().map(|define| plain(&define.value));
            vec![values.chain(self.columns.iter().map(|column| cell(point.figure(column)))).collect()]
        };
        let headings = self.names().chain(self.columns.iter().map(Column::heading)).collect();
        Layout { headings, rows: self.points.iter().map(row).collect() }
    }

    /// What belongs to no case stands in a point's first row.
    fn by_case(&self) -> Layout {
        let quantities =
            Vec::from_iter(self.columns.chunk_by(|a, b| a.quantity == b.quantity).map(|it| &it[0].quantity));
        let rows = |point: &Point| {
            let figures = &point.row.figures;
            let cases = grouped(figures.iter().filter(|it| !it.case.is_empty()), |figure| figure.case.clone());
            let row = |position: usize| {
                let (is_first, own) = (position == 0, cases.get(position).map_or(&[][..], |it| it));
                let shared = figures.iter().filter(|figure| is_first && figure.case.is_empty());
                let figures = quantities.iter().map(|&quantity| {
                    let figure = own.iter().copied().chain(shared.clone()).find(|figure| figure.quantity == *quantity);
                    if figure.is_some() || is_first { cell(figure) } else { String::new() }
                });
                let values = point.values.iter().map(|it| if is_first { plain(&it.value) } else { String::new() });
                let case = own.first().map_or(String::new(), |figure| figure.case.clone());
                values.chain([case]).chain(figures).collect()
            };
            (0..cases.len().max(1)).map(row).collect()
        };
        let headings = self.names().chain(["case".to_owned()]).chain(quantities.iter().copied().cloned()).collect();
        Layout { headings, rows: self.points.iter().map(rows).collect() }
    }

    /// Its last heading is the verdict's, if there are verdicts.
    pub fn layout(&self) -> Layout {
        let mut layout = self.by_point();
        if layout.width() > WIDEST_TABLE && self.columns.iter().any(|column| !column.case.is_empty()) {
            layout = self.by_case();
        }
        layout.headings.extend(self.has_verdicts.then(|| "verdict".to_owned()));
        layout
    }

    fn is_estimated(&self, column: &Column) -> bool {
        self.points.iter().any(|point| point.figure(column).is_some_and(|figure| figure.estimate.is_some()))
    }

    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let undecided = grouped(&self.points, |point| point.row.reason.clone()).into_iter();
        let undecided = undecided.filter_map(move |alike| {
            Some(format!("Undecided with {}: {}.", abridged(&alike), alike[0].row.reason.as_ref()?))
        });
        let unseen = Vec::from_iter(self.points.iter().filter(|point| point.row.may_hide_errors));
        let advice = self.points.iter().find_map(|point| Some((point.title(), point.row.advice.as_ref()?)));
        undecided
            .chain(advice.map(|(point, command)| format!("For an estimate with {point}: {command}")))
            .chain(
                (!unseen.is_empty()).then(|| format!("With {}, run-time errors are not excluded.", abridged(&unseen))),
            )
            .chain(self.columns.iter().any(|column| self.is_estimated(column)).then(|| NO_PROOF.to_owned()))
    }

    pub fn text(&self, session: &Session) -> String {
        let layout = self.layout();
        let mut rows = vec![layout.headings.iter().map(|heading| session.paint(Tone::Faint, heading)).collect()];
        for (point, mut own) in self.points.iter().zip(layout.rows) {
            own[0].push(session.paint(point.row.tone(), &point.row.verdict));
            rows.extend(own);
        }
        table(&rows) + &self.remarks().map(|remark| format!("\n{remark}\n")).collect::<String>()
    }

    /// A figure has a column for each of its bounds. An estimate has one for itself, and one for each end of its interval.
    pub fn write_csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut writer = csv::Writer::from_writer(out);
        let firsts: Vec<usize> = self.columns.iter().map(|column| usize::from(!self.is_estimated(column))).collect();
        let ends = self.columns.iter().zip(&firsts).flat_map(|(column, &first)| {
            ["estimate", "lower", "upper"].map(|end| format!("{} {end}", column.heading())).into_iter().skip(first)
        });
        writer.write_record(self.names().chain(ends).chain(["verdict".to_owned()]).map(inert))?;
        for point in &self.points {
            let value =
                |define: &Define| define.value.parse().map_or(define.value.clone(), |it| decimal(&it, CSV_DIGITS));
            let ends = |(column, &first)| {
                let cells = match point.figure(column).map(|figure| (&figure.value, figure.estimate.clone())) {
                    None | Some((None, None)) => Default::default(),
                    Some((None, Some(Estimate { value, lower, upper }))) => [value, lower, upper],
                    Some((Some(Value::Infinite), _)) => ["", "inf", "inf"].map(str::to_owned),
                    Some((Some(Value::Finite(Bounds { lower, upper })), _)) => {
                        [String::new(), decimal(lower, CSV_DIGITS), decimal(upper, CSV_DIGITS)]
                    }
                };
                cells.into_iter().skip(first)
            };
            let cells = point.values.iter().map(value).chain(self.columns.iter().zip(&firsts).flat_map(ends));
            writer.write_record(cells.chain([point.row.verdict.clone()]).map(inert))?;
        }
        writer.flush()
    }
}
