//! An audit as text.

use super::wording::{Wording, bound};
use crate::cli::session::{Session, Tone};
use crate::cli::text::{counted, table};
use crate::cli::trace::trace_table;
use crate::measure::Bounds;
use crate::query::audit::{Finding, PortReport};

/// A run that shows no finding is printed only if it has at most this many steps.
const LONGEST_ASIDE: usize = 9;

type Column = (&'static str, fn(&PortReport) -> String);

fn yes_or_no(answer: Option<bool>) -> String {
    answer.map_or("?", |answer| if answer { "yes" } else { "no" }).to_owned()
}

fn ports_table(wording: &Wording, session: &Session) -> String {
    let report = wording.report;
    let any = |test: fn(&PortReport) -> bool| report.ports.iter().any(test);
    let columns: [(bool, Column); 7] = [
        (true, ("longest wait", |port| bound(port.wait))),
        (true, ("overtakes", |port| bound(port.overtakes))),
        (report.findings.contains(&Finding::Starvation), ("starves", |port| yes_or_no(port.starves))),
        (report.findings.contains(&Finding::Stuck), ("stuck", |port| yes_or_no(port.stuck))),
        (
            any(|port| port.saturated.is_some()),
            ("rate when all ask", |port| {
                port.saturated.iter().map(|it| Bounds::exact(it.clone()).to_string()).collect()
            }),
        ),
        (
            any(|port| port.traffic.is_some()),
            ("throughput", |port| port.traffic.iter().map(|it| it.throughput.to_string()).collect()),
        ),
        (
            any(|port| port.traffic.is_some()),
            ("mean wait", |port| port.traffic.iter().map(|it| it.mean_wait.to_string()).collect()),
        ),
    ];
    let columns: Vec<Column> =
        columns.into_iter().filter_map(|(is_shown, column)| is_shown.then_some(column)).collect();
    let headings = ["port"].into_iter().chain(columns.iter().map(|column| column.0));
    let mut rows = vec![headings.map(|heading| session.paint(Tone::Faint, heading)).collect()];
    let classes = wording.alike(|port| columns.iter().map(|column| column.1(&report.ports[port])).collect::<Vec<_>>());
    rows.extend(classes.into_iter().map(|(ports, cells)| [vec![wording.labels(&ports)], cells].concat()));
    table(&rows)
}

pub fn text(wording: &Wording, session: &Session) -> String {
    let report = wording.report;
    let mut text = String::new();
    for verdict in wording.verdicts() {
        text += &format!("{}: {}\n", session.paint(verdict.tone, verdict.tag), verdict.sentence);
    }
    text += &format!("\n{}\n", ports_table(wording, session));
    text.extend(wording.remarks().into_iter().map(|remark| remark + "\n"));
    text.extend(wording.assumptions().into_iter().map(|sentence| session.paint(Tone::Faint, sentence) + "\n"));
    for run in wording.runs() {
        let (title, steps) = (session.paint(Tone::Strong, wording.run_title(run)), run.trace.steps.len());
        text += &if report.findings.contains(&run.shows) || steps <= LONGEST_ASIDE {
            format!("\n{title}:\n{}", trace_table(&run.trace, session))
        } else {
            format!("\n{title}: --html, --vcd and --json have this run of {}.\n", counted(steps, "step"))
        };
    }
    text
}
