//! The table of a run, or of several side by side.

use super::session::{Session, Tone};
use super::text::{abridged, approximate, counted, flowed, letter_cell, list_cell, table};
use crate::ir::{Trace, TraceState};
use crate::number::Rational;

/// A longer run shows only the steps at each end, and those with a note.
const LONGEST_SHOWN: usize = 24;
const SHOWN_AT_EACH_END: usize = 6;
const MOST_VARIABLES: usize = 48;
pub const LONGEST_CELL_NUMBER: usize = 13;

/// The variables whose value is not the one in `before`, without the `past` values, which earlier steps show.
fn changes(trace: &Trace, before: Option<&TraceState>, after: &TraceState) -> Vec<String> {
    let changed = trace.variables.iter().zip(&after.values).enumerate().filter(|&(slot, (name, value))| {
        !name.starts_with("past(") && before.is_none_or(|before| before.values[slot] != *value)
    });
    changed.map(|(_, (name, value))| format!("{name} = {value}")).collect()
}

fn cell_number(value: &Rational) -> String {
    Some(value.to_string())
        .filter(|text| text.len() <= LONGEST_CELL_NUMBER)
        .unwrap_or_else(|| format!("~{}", approximate(value)))
}

#[derive(Clone, Copy)]
enum Column {
    Input,
    Rule,
    Output,
    SoFar,
    Change,
}

impl Column {
    /// Those that a trace has something for.
    fn of(trace: &Trace) -> Vec<Column> {
        let columns = [
            (Column::Input, true),
            (Column::Rule, trace.steps.iter().any(|step| !step.rules.is_empty())),
            (Column::Output, trace.steps.iter().any(|step| step.outputs.is_some())),
            (Column::SoFar, trace.quantity.is_some()),
            (Column::Change, !trace.variables.is_empty()),
        ];
        columns.into_iter().filter_map(|(column, is_known)| is_known.then_some(column)).collect()
    }

    fn heading(self, trace: &Trace) -> &'static str {
        match self {
            Column::Input if trace.alphabet.choice.is_some() => "move",
            Column::Input => "input",
            Column::Rule => "rule",
            Column::Output => "output",
            Column::SoFar => "so far",
            Column::Change => "change",
        }
    }

    fn cell(self, trace: &Trace, position: usize) -> String {
        let (step, alphabet) = (&trace.steps[position], &trace.alphabet);
        match self {
            Column::Input => letter_cell(&alphabet.input_names(&step.input)),
            Column::Rule => {
                // The input's column names the instance that moves, or the move.
                let mover =
                    if alphabet.movers.is_empty() { String::new() } else { alphabet.movers.name(step.input.mover) };
                let rules = step.rules.iter().map(|rule| {
                    let file = rule.file.as_ref().map_or(String::new(), |file| format!(" of {file}"));
                    let place = format!("line {}{file}", rule.line);
                    match rule.instance.strip_prefix(&mover).unwrap_or_default().trim_start_matches('.') {
                        "" => place,
                        name => format!("{name}, {place}"),
                    }
                });
                list_cell(rules.collect())
            }
            Column::Output => step.outputs.iter().map(|letter| letter_cell(&alphabet.outputs.names(letter))).collect(),
            Column::SoFar => step.so_far.iter().map(cell_number).collect(),
            Column::Change => match trace.state(position + 1) {
                Some(after) => list_cell(changes(trace, step.state.as_ref(), after)),
                None if step.state.is_none() => "-".to_owned(),
                None if alphabet.choice.is_some() => "none: the move is not enabled".to_owned(),
                None => "none: an `assume` is broken".to_owned(),
            },
        }
    }
}

/// What stands to the right of a step.
fn remarks(trace: &Trace, position: usize, session: &Session) -> Vec<String> {
    let step = &trace.steps[position];
    let chance = step.probability.iter().filter(|it| !it.is_one()).map(|it| format!("with probability {it}"));
    let start = (position > 0 && position == trace.prefix).then_some("the run proper starts here");
    let repeat = (trace.repeats_from == Some(position)).then_some("the loop starts here");
    let marks = start.into_iter().chain(repeat).chain(step.note.as_deref());
    chance.chain(marks.map(|mark| session.paint(Tone::Strong, format!("<- {mark}")))).collect()
}

/// The traces have the same length. Their titles are shown if there are several.
fn steps_table(traces: &[(&str, &Trace)], longest: usize, session: &Session) -> String {
    let columns: Vec<Vec<Column>> = traces.iter().map(|(_, trace)| Column::of(trace)).collect();
    let row = |first: String, cell: &dyn Fn(&str, &Trace, Column) -> String| {
        let sides = traces.iter().zip(&columns).map(|((title, trace), columns)| {
            columns.iter().map(|&column| cell(title, trace, column)).collect::<Vec<_>>()
        });
        [vec![first], sides.collect::<Vec<_>>().join(&"|".to_owned())].concat()
    };
    let title = |title: &str, _: &Trace, column| match column {
        Column::Input => session.paint(Tone::Strong, title),
        _ => String::new(),
    };
    let mut rows: Vec<_> = (traces.len() > 1).then(|| row(String::new(), &title)).into_iter().collect();
    let faint = |text| session.paint(Tone::Faint, text);
    rows.push(row(faint("step"), &|_, trace, column| faint(column.heading(trace))));

    let (_, first) = traces[0];
    let is_shown = |step: usize| {
        first.steps.len() <= longest
            || step.min(first.steps.len() - 1 - step) < SHOWN_AT_EACH_END
            || [Some(first.prefix), first.repeats_from].contains(&Some(step))
            || traces.iter().any(|(_, trace)| trace.steps[step].note.is_some())
    };
    let mut left_out = 0;
    for step in 0..first.steps.len() {
        if is_shown(step) {
            let mut cells = row((step + 1).to_string(), &|_, trace, column| column.cell(trace, step));
            cells.push(
                traces.iter().flat_map(|(_, trace)| remarks(trace, step, session)).collect::<Vec<_>>().join("\n"),
            );
            rows.push(cells);
        } else {
            rows.extend(is_shown(step - 1).then(|| row("...".to_owned(), &|_, _, _| String::new())));
            left_out += 1;
        }
    }
    let omission = (left_out > 0).then(|| format!("  ({} left out; --json has them all)\n", counted(left_out, "step")));
    table(&rows) + &omission.unwrap_or_default()
}

fn with_start(trace: &Trace, longest: usize, session: &Session) -> String {
    let start = trace.state(0).map(|state| changes(trace, None, state)).filter(|values| !values.is_empty());
    let line = |values| table(&[vec![session.paint(Tone::Faint, "start"), flowed(abridged(values, MOST_VARIABLES))]]);
    start.map(|values| line(values) + "\n").unwrap_or_default() + &steps_table(&[("", trace)], longest, session)
}

/// The first state, then what happens in each step. A long run is abridged.
pub fn trace_table(trace: &Trace, session: &Session) -> String {
    with_start(trace, LONGEST_SHOWN, session)
}

pub fn unabridged_table(trace: &Trace, session: &Session) -> String {
    with_start(trace, usize::MAX, session)
}

pub fn side_by_side(traces: &[(&str, &Trace)], session: &Session) -> String {
    steps_table(traces, LONGEST_SHOWN, session)
}
