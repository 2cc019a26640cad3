//! The work done in the background: a model's symmetry and its run-time errors, under a small budget.

use std::sync::Arc;
use std::time::Duration;

use crate::diagnostic::{Diagnostic, Span};
use crate::group::Group;
use crate::limits::{Limits, Progress, Stop};
use crate::lower::Program;
use crate::model::Model;
use crate::symmetry::{Notion, Study};

const MAX_STATES: usize = 200_000;
const MAX_MEMORY: usize = 256 << 20;
const TIMEOUT: Duration = Duration::from_secs(3);
/// With more processes, an order is too long to tell anyone anything.
const LARGEST_DEGREE_WITH_ORDER: usize = 20;

/// Publishes the verdict as soon as it is known, and again if exploring the rest of the model finds more.
pub fn judge(model: &Model, header: Span, progress: Arc<Progress>, publish: &dyn Fn(&[Diagnostic])) {
    let limits = Limits {
        max_states: MAX_STATES,
        max_memory: MAX_MEMORY,
        timeout: Some(TIMEOUT),
        progress,
        ..Limits::default()
    };
    let program = Program::new(model.clone());
    let studied = Study::of_model(&program, &limits)
        .and_then(|mut study| Ok((study.largest_group(Notion::Exact, None)?.0, study)));
    let (verdict, mut study) = match studied {
        Ok((group, study)) => (verdict(&group).at(header, ""), study),
        Err(Stop::Error(error)) => return publish(&[error]),
        Err(Stop::Limit(_)) => {
            let undecided = Diagnostic::remark("symmetry undecided within the editor's small budget");
            return publish(&[undecided.at(header, "").help("run `ptxc group` on the file, or try fewer processes")]);
        }
    };
    let findings = |study: &Study| {
        let unfired = if study.explorer.is_complete() { program.unfired_rules() } else { Vec::new() };
        [vec![verdict.clone()], unfired].concat()
    };
    let first = findings(&study);
    publish(&first);
    match study.explorer.finish() {
        Err(Stop::Error(error)) => publish(&[error]),
        Ok(()) if findings(&study) != first => publish(&findings(&study)),
        _ => {}
    }
}

fn verdict(group: &Group) -> Diagnostic {
    let (degree, name) = (group.degree(), group.name());
    let is_named = |letter: char| name == Some(format!("{letter}{degree}"));
    let under = match &name {
        _ if degree == 1 => return Diagnostic::remark("symmetric, since there is only one process"),
        _ if group.generators().is_empty() => {
            let unfair = Diagnostic::remark("not symmetric: no two processes are interchangeable");
            return unfair.help("`ptxc check` shows a shortest input that tells them apart");
        }
        _ if is_named('S') => "every renaming of the processes".to_owned(),
        _ if is_named('C') && group.orbits().len() == 1 => "rotations only".to_owned(),
        _ if is_named('D') => "rotations and reflections only".to_owned(),
        Some(name) => format!("{name} only"),
        None => "some renamings only".to_owned(),
    };
    let order = if degree <= LARGEST_DEGREE_WITH_ORDER { format!(", order {}", group.order()) } else { String::new() };
    let verdict = Diagnostic::remark(format!("symmetric under {under}{order}"));
    if is_named('S') { verdict } else { verdict.note(group.describe()) }
}
