//! An audit as text.

use super::load;
use super::wording::{Wording, bound};
use crate::audit::{Moment, SetRates};
use crate::cli::session::{Session, Tone};
use crate::cli::subject::Subject;
use crate::cli::text::{abridged, counted, flowed, headings, table};
use crate::cli::trace::trace_table;
use crate::ir::Trace;
use crate::measure::Bounds;
use crate::number::Rational;
use crate::query::audit::{Finding, PortReport, Run};

/// A run that shows no finding is printed only if it has at most this many steps.
const LONGEST_ASIDE: usize = 6;

/// With more ports asking, their requests would fill the table of a run.
const MOST_ASKING_IN_TABLE: usize = 4;
const MOST_TURNS: usize = 40;

fn yes_or_no(answer: Option<bool>) -> String {
    answer.map_or("?", |answer| if answer { "yes" } else { "no" }).to_owned()
}

fn rate(value: &Rational) -> String {
    Bounds::exact(value.clone()).to_string()
}

fn ports_table(wording: &Wording, session: &Session) -> String {
    let (report, ports) = (wording.report, &wording.report.ports);
    let column = |cell: fn(&PortReport) -> Option<String>| ports.iter().map(cell).collect::<Option<Vec<String>>>();
    let if_found = |finding, cell| column(cell).filter(|_| report.findings.contains(&finding));
    let skewed = wording.skewed_part();
    let rates = |set: &SetRates| {
        (0..ports.len()).map(|port| set.bounds(port).map_or("-".to_owned(), |rate| rate.to_string())).collect()
    };
    let columns = [
        ("longest wait", column(|port| Some(bound(port.wait)))),
        ("overtakes", column(|port| Some(bound(port.overtakes)))),
        ("starves", if_found(Finding::Starvation, |port| Some(yes_or_no(port.starves)))),
        ("stuck", if_found(Finding::Stuck, |port| Some(yes_or_no(port.stuck)))),
        ("blocked", if_found(Finding::Blocked, |port| Some(yes_or_no(port.blocked)))),
        ("rate when all ask", column(|port| port.saturated.as_ref().map(rate))),
        skewed.as_ref().map_or(("", None), |(heading, set)| (heading, Some(rates(set)))),
    ];
    let under_load = load::columns(report, load::cell);
    let under_load = under_load.iter().map(|(name, cells)| {
        (name.as_str(), Some(cells.iter().map(|cell| cell.clone().unwrap_or("?".to_owned())).collect()))
    });
    let (names, columns): (Vec<&str>, Vec<Vec<String>>) =
        columns.into_iter().chain(under_load).filter_map(|(name, cells)| Some((name, cells?))).unzip();
    let mut rows = vec![headings(&[&["port"], &names[..]].concat(), session)];
    let classes = wording.alike(|port| columns.iter().map(|cells| cells[port].clone()).collect::<Vec<_>>());
    rows.extend(classes.into_iter().map(|(ports, cells)| [vec![wording.labels(&ports)], cells].concat()));
    table(&rows)
}

/// Who is served in each step.
fn turns(wording: &Wording, Run { trace, moments, .. }: &Run) -> String {
    let turn = |moment: &Moment| {
        let served = (0..moment.ports.len()).filter(|&port| moment.ports[port].is_served());
        let served: Vec<String> = served.map(|port| wording.labels(&[port])).collect();
        if served.is_empty() { "-".to_owned() } else { served.join("+") }
    };
    let again = trace.repeats_from.map(|first| format!("and again from step {}", first + 1));
    let turns = abridged(moments.iter().map(turn).collect(), MOST_TURNS).into_iter().chain(again);
    table(&[vec!["served".to_owned(), flowed(turns.collect())]])
}

fn run_text(wording: &Wording, run: &Run, subject: &Subject, session: &Session) -> String {
    let (title, steps) = (session.paint(Tone::Strong, wording.run_title(run)), run.trace.steps.len());
    let fits_table = |set: &SetRates| set.is_certain && set.ports.len() <= MOST_ASKING_IN_TABLE;
    if run.shows == Finding::Unequal && !wording.report.most_skewed.iter().all(fits_table) {
        format!("\n{title}:\n{}", turns(wording, run))
    } else if wording.report.findings.contains(&run.shows) || steps <= LONGEST_ASIDE {
        let trace = Trace { variables: wording.variables(&run.trace), ..run.trace.clone() };
        format!("\n{title}:\n{}{}", subject.during_reset(&trace, session), trace_table(&trace, session))
    } else {
        format!("\n{title}: --html, --vcd and --json have this run of {}.\n", counted(steps, "step"))
    }
}

pub fn text(wording: &Wording, subject: &Subject, session: &Session) -> String {
    let mut text = String::new();
    for verdict in wording.verdicts() {
        text += &format!("{}: {}\n", session.paint(verdict.tone, verdict.tag), verdict.sentence);
    }
    text += &format!("\n{}\n", ports_table(wording, session));
    text.extend(wording.remarks().into_iter().map(|remark| remark + "\n"));
    text.extend(wording.assumptions().into_iter().map(|sentence| session.paint(Tone::Faint, sentence) + "\n"));
    text.extend(wording.runs().into_iter().map(|run| run_text(wording, run, subject, session)));
    text
}
