//! The text that `--for-all` adds to `ptxc check` and `ptxc verify`.

use super::check::{self, painted};
use super::session::{Session, Tone};
use crate::query::for_all::Varying;
use crate::query::for_all::symmetry::Report;
use crate::query::verify::PropertyReport;

const LINE_WIDTH: usize = 110;

/// An indented line, continued after a comma where it grows too long.
fn wrapped(line: &str) -> String {
    let (mut text, mut line_start) = ("  ".to_owned(), 0);
    for (position, part) in line.split_inclusive(", ").enumerate() {
        if position > 0 && text.len() - line_start + part.len() > LINE_WIDTH {
            line_start = text.len();
            text = format!("{}\n       ", text.trim_end());
        }
        text += part;
    }
    text + "\n"
}

/// What stood in the way of a proof, if that was a run.
pub fn abstract_run(property: &PropertyReport, session: &Session) -> String {
    let lines = property.values.iter().flat_map(|values| &values.abstract_run);
    let run: String = lines.map(|line| wrapped(line)).collect();
    if run.is_empty() {
        return run;
    }
    let name = session.paint(Tone::Strong, &property.name);
    format!("\n{name} is undecided because of this run of the abstraction, which may not be a real one:\n\n{run}")
}

pub fn text(report: &Report, varying: &Varying, session: &Session) -> String {
    let name = &varying.constant;
    let summary = match report {
        Report::Summary(summary) => summary,
        Report::Refutation(refutation) => {
            let witness = check::text(&refutation.report, &refutation.subject, session);
            return format!("{witness}\n{name} = {} is the least value with a witness.\n", refutation.fails_at);
        }
    };
    let verdict = painted(summary.verdict, session);
    let mut text = format!("{verdict}: {} for every {varying}, under {}\n", summary.model, summary.group.name);
    let Some(reason) = &summary.reason else {
        return format!(
            "{text}Proved from the text, in every notion: whatever {name} is, nothing in it tells the renamed \
             processes apart.\nRun-time errors are not excluded; `ptxc build` finds them for one {name}.\n"
        );
    };
    text += &format!("No answer, because {reason}.\n");
    if let Some(open) = summary.holds_below.filter(|&open| open > summary.from) {
        text += &format!("It is symmetric up to {name} = {}.\n", open - 1);
    }
    text
}
