//! The run that the counts could not rule out, in the model's words.

use super::abstraction::Summary;
use super::cells::FAR;
use super::fixpoint::{Doubt, Fixpoint};
use super::region::{Bounds, PARAMETER};
use super::shape::Shape;
use super::world::Alarm;
use crate::base::Symbol;
use crate::lower::Program;
use crate::model::NONE;
use crate::verify::every_k::problem::Obstacle;

/// Only the last steps of a longer run are shown.
const SHOWN_STEPS: usize = 24;

fn show_bounds(bounds: Bounds) -> String {
    match (bounds.low, bounds.high) {
        (Some(low), Some(high)) if low == high => low.to_string(),
        (Some(low), Some(high)) => format!("{low} to {high}"),
        (Some(low), None) => format!("{low} or more"),
        (None, Some(high)) => format!("at most {high}"),
        (None, None) => "any number".to_owned(),
    }
}

/// Each shared cell, and each cell of one process, with its variable and its name.
fn cell_names(shape: &Shape) -> [Vec<(usize, String)>; 2] {
    let (program, mut names) = (Program::new(shape.problem.with_size(1)), [Vec::new(), Vec::new()]);
    let (model, layout) = (&program.model, &program.layout);
    for slot in 0..layout.fields.len() {
        let (variable, name) = (layout.variable(slot), layout.name(model, slot));
        let is_own = model.variables[variable].axes.iter().any(|axis| shape.problem.is_process(axis.ty()));
        names[usize::from(is_own)].push((variable, if is_own { name.replacen("[1]", "[i]", 1) } else { name }));
    }
    names
}

fn show_state(fixpoint: &Fixpoint, state: &Summary) -> Vec<String> {
    let (abstraction, shape) = (&fixpoint.abstraction, fixpoint.abstraction.shape);
    let ([shared, own], bounds) = (cell_names(shape), &state.region.bounds);
    let show = |(variable, name): &(usize, String), code: i64, pointee: &dyn Fn() -> String| {
        let ty = shape.model.variables[*variable].domain.ty();
        let value = if shape.problem.is_process(ty) && code != NONE {
            pointee()
        } else if shape.storage[*variable].wide && code.abs() >= FAR {
            format!("{code} or beyond")
        } else {
            shape.model.show(ty, code)
        };
        format!("{name} = {value}")
    };
    let show_own = |cells: &[i64]| {
        own.iter()
            .zip(cells)
            .map(|(cell, &code)| show(cell, code, &|| "a process".to_owned()))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let mut values = vec![format!("{} = {}", shape.problem.family.constant, show_bounds(bounds[&PARAMETER]))];
    for (slot, (cell, &code)) in shared.iter().zip(&state.control.shared).enumerate() {
        values.push(match bounds.get(&(slot as Symbol + 1)) {
            Some(&bounds) => format!("{} = {}", cell.1, show_bounds(bounds)),
            None => show(cell, code, &|| format!("process p{}", code + 1)),
        });
    }
    let singles =
        (1..).zip(&state.control.singles).map(|(single, cells)| (format!("process p{single}"), cells.clone()));
    let classes = bounds.range(abstraction.first_class()..);
    let classes =
        classes.map(|(&class, &count)| (format!("{} of the others", show_bounds(count)), abstraction.cells_of(class)));
    let processes = singles.chain(classes).filter(|_| !own.is_empty());
    let lines = processes.map(|(who, cells)| format!("   {who} with {}", show_own(&cells)));
    [format!("to a state with {}", values.join(", "))].into_iter().chain(lines).collect()
}

pub fn obstacle(fixpoint: &Fixpoint, doubt: &Doubt) -> Obstacle {
    let error = match doubt.alarm {
        Alarm::Unsupported(span, what) => return Obstacle::Unsupported(span, what),
        Alarm::Error(span, what) => Some((span, what.to_owned())),
        Alarm::Violation => None,
    };
    let Some(last) = doubt.state else { return Obstacle::Run { error, lines: Vec::new() } };
    let states: Vec<usize> = std::iter::successors(Some(last), |&state| fixpoint.origin(state).state).collect();
    let family = &fixpoint.abstraction.shape.problem.family;
    let steps = states.iter().rev().enumerate().skip(states.len().saturating_sub(SHOWN_STEPS).max(1));
    let show_step = |(step, &state)| {
        let mut rules = fixpoint.origin(state).rules.clone();
        rules.sort_unstable();
        rules.dedup();
        let rules: Vec<String> = rules.into_iter().map(|rule| family.quote(rule)).collect();
        format!("{step}. {}", if rules.is_empty() { "no rule".to_owned() } else { rules.join("; ") })
    };
    let mut lines =
        vec!["from the start, by these rules and any that change only counts and large numbers:".to_owned()];
    lines.extend(steps.map(show_step));
    if lines.len() == 1 {
        lines[0] = "from the start, by any number of steps".to_owned();
    }
    lines.extend(show_state(fixpoint, fixpoint.state(last)));
    Obstacle::Run { error, lines }
}
