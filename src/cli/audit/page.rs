//! An audit as a web page.

use super::wording::{Wording, bound};
use crate::cli::text::{approximate, counted};
use crate::formats::html::{
    self, Cell, Lane, Series, Shade, aside, bar, escape, float, line_chart, prose, section, waveform,
};
use crate::ir::Trace;
use crate::marked::Bound;
use crate::measure::Bounds;
use crate::number::Rational;
use crate::query::audit::{PortReport, Run};

/// A longer run shows its last so many steps.
const MOST_STEPS: usize = 300;
/// With more ports, each gets one lane, whose shade tells the grant, and those that never ask get none.
const MOST_PORTS_IN_FULL: usize = 8;
/// Of other inputs, and of variables.
const MOST_OTHER_LANES: usize = 12;
const LONGEST_FRACTION: usize = 7;

fn summary(wording: &Wording) -> String {
    let mut body = String::new();
    for verdict in wording.verdicts() {
        let class = verdict.tone.class();
        body += &format!("<p><span class=\"tag {class}\">{}</span> {}</p>\n", verdict.tag, prose(&verdict.sentence));
    }
    body.extend(wording.remarks().iter().map(|remark| aside(remark)));
    format!("<section>\n{body}</section>\n")
}

/// The length of a bar, unless it has no end, and its label.
type Amount = (Option<f64>, String);

fn count(count: Option<Bound>) -> Option<Amount> {
    Some((if let Bound::Finite(count) = count? { Some(count as f64) } else { None }, bound(count)))
}

fn number(value: &Bounds) -> Amount {
    let fraction = value.as_exact().map(Rational::to_string).filter(|text| text.len() <= LONGEST_FRACTION);
    (Some(float(&value.upper)), fraction.unwrap_or_else(|| format!("≈ {}", approximate(&value.upper))))
}

fn mean_wait(port: &PortReport) -> Option<Amount> {
    Some(port.traffic.as_ref()?.mean_wait.finite().map_or((None, "infinite".to_owned()), number))
}

fn bars(wording: &Wording) -> String {
    let ports = &wording.report.ports;
    let column = |amount: fn(&PortReport) -> Option<Amount>| ports.iter().map(amount).collect::<Vec<_>>();
    let mut columns = vec![
        ("rate when all ask", "share", column(|port| Some(number(&Bounds::exact(port.saturated.clone()?))))),
        ("longest wait, in steps", "waiting", column(|port| count(port.wait))),
        ("overtakes in one wait", "waiting", column(|port| count(port.overtakes))),
        ("throughput under load", "share", column(|port| Some(number(&port.traffic.as_ref()?.throughput)))),
        ("mean wait under load", "waiting", column(mean_wait)),
    ];
    let skewed = wording.skewed_part();
    if let Some((heading, set)) = &skewed {
        let idle = (Some(0.0), "-".to_owned());
        let rate = |port| Some(set.rate(port).map_or(idle.clone(), |rate| number(&Bounds::exact(rate.clone()))));
        columns.insert(0, (heading, "share", (0..ports.len()).map(rate).collect()));
    }
    columns.retain(|(.., amounts)| amounts.iter().any(Option::is_some));
    let cells = |port: usize| {
        let cell = |(_, class, amounts): &(&str, &str, Vec<Option<Amount>>)| {
            let Some((length, label)) = &amounts[port] else { return "<td>undecided</td>".to_owned() };
            let longest = amounts.iter().filter_map(|it| it.as_ref()?.0).fold(f64::MIN_POSITIVE, f64::max);
            format!("<td>{}</td>", bar(class, length.map(|length| length / longest), label))
        };
        columns.iter().map(cell).collect::<String>()
    };
    let rows = match ports.len() {
        few @ ..=MOST_PORTS_IN_FULL => (0..few).map(|port| (vec![port], cells(port))).collect(),
        _ => wording.alike(cells),
    };
    let mut table = "<div class=\"scroll\"><table>\n<tr><th>port</th>".to_owned();
    table.extend(columns.iter().map(|(heading, ..)| format!("<th>{}</th>", escape(heading))));
    table.extend(
        rows.iter().map(|(ports, cells)| format!("</tr>\n<tr><td>{}</td>{cells}", escape(&wording.labels(ports)))),
    );
    section("Shares and waits", &(table + "</tr>\n</table></div>\n"))
}

fn curve(wording: &Wording) -> String {
    let curve = &wording.report.curve;
    let points = |port: usize| {
        let finite = curve.iter().filter_map(|(load, ports)| Some((load, ports[port].mean_wait.finite()?)));
        // Curves that look the same are drawn once.
        finite.map(|(load, wait)| (float(load), [(float(&wait.upper) * 100.0).round() / 100.0; 3])).collect::<Vec<_>>()
    };
    let classes = wording.alike(points);
    if classes.iter().all(|(_, points)| points.is_empty()) {
        return String::new();
    }
    let has_gaps = classes.iter().any(|(_, points)| points.len() < curve.len());
    let series: Vec<Series> =
        classes.into_iter().map(|(ports, points)| Series { name: wording.ports(&ports), points }).collect();
    let mut body = line_chart(&series, "probability that an idle port asks in a step", "steps");
    body.extend(has_gaps.then(|| aside("Where a curve has no point, the mean wait is infinite.")));
    section("Mean wait against load", &body)
}

fn port_lanes(ports: &[PortReport], run: &Run) -> Vec<Lane> {
    let (trace, mut lanes) = (&run.trace, Vec::new());
    for (position, port) in ports.iter().enumerate() {
        let lane = |name: &String, cell: fn(bool, bool) -> Cell| {
            let cells =
                trace.steps.iter().map(|step| port.levels(step)).map(|(asks, is_granted)| cell(asks, is_granted));
            Lane { name: name.clone(), is_stressed: run.port == Some(position), cells: cells.collect() }
        };
        let asks = lane(&port.request, |asks, is_granted| match (asks, is_granted) {
            (true, true) => Cell::High(Shade::Served),
            (true, false) => Cell::High(Shade::Waiting),
            (false, _) => Cell::Low,
        });
        let is_granted = lane(&port.grant, |asks, is_granted| match (asks, is_granted) {
            (true, true) => Cell::High(Shade::Served),
            (false, true) => Cell::High(Shade::Plain),
            (_, false) => Cell::Low,
        });
        if ports.len() <= MOST_PORTS_IN_FULL {
            lanes.extend([asks, is_granted]);
        } else if asks.cells.iter().any(|cell| *cell != Cell::Low) {
            lanes.push(asks);
        }
    }
    lanes
}

/// The inputs that are not requests, with the highest bit first, and then the variables.
fn other_lanes(free_inputs: &[String], trace: &Trace) -> Vec<Lane> {
    let inputs = &trace.alphabet.inputs;
    let free = inputs.families().iter().enumerate().filter(|(_, family)| free_inputs.contains(&family.name));
    let input_lanes = free.map(|(position, family)| {
        let signals = inputs.first(position) as u32..inputs.first(position + 1) as u32;
        let cells = trace.steps.iter().map(|step| {
            let is_high = |signal| step.input.signals.contains(&signal);
            match signals.len() {
                1 if is_high(signals.start) => Cell::High(Shade::Plain),
                1 => Cell::Low,
                _ => Cell::Value(signals.clone().rev().map(|signal| if is_high(signal) { '1' } else { '0' }).collect()),
            }
        });
        Lane { name: family.name.clone(), is_stressed: false, cells: cells.collect() }
    });
    let variable_lanes = trace.variables.iter().enumerate().map(|(slot, name)| {
        let values = trace.steps.iter().flat_map(|step| &step.state).map(|state| state.values[slot].as_str());
        let cells = values.map(|value| Cell::Value(value.split_once("'b").map_or(value, |(_, bits)| bits).to_owned()));
        Lane { name: name.clone(), is_stressed: false, cells: cells.collect() }
    });
    input_lanes.take(MOST_OTHER_LANES).chain(variable_lanes.take(MOST_OTHER_LANES)).collect()
}

fn run_section(wording: &Wording, run: &Run) -> String {
    let mut lanes = port_lanes(&wording.report.ports, run);
    lanes.extend(other_lanes(&wording.report.free_inputs, &run.trace));
    let hidden = run.trace.steps.len().saturating_sub(MOST_STEPS);
    lanes.iter_mut().for_each(|lane| drop(lane.cells.drain(..hidden)));
    let mut body = waveform(&lanes, hidden + 1, run.trace.repeats_from.map(|first| first.saturating_sub(hidden)));
    body += "<p class=\"legend\"><span><i class=\"waiting\"></i>waits</span>";
    body += "<span><i class=\"served\"></i>is served</span></p>\n";
    body.extend(
        (hidden > 0).then(|| aside(&format!("`--vcd` also has the {} before these.", counted(hidden, "step")))),
    );
    section(&wording.run_title(run), &body)
}

/// `origin` is the design's name, and the flags that it was read with.
pub fn page(wording: &Wording, origin: &str) -> String {
    let (name, ports) = (&wording.report.model, counted(wording.report.processes, "port"));
    let mut body = format!("<h1>{} <small>an audit of {ports}</small></h1>\n", escape(name));
    body += &(summary(wording) + &bars(wording) + &curve(wording));
    body.extend(wording.runs().into_iter().map(|run| run_section(wording, run)));
    let mut assumed: String = wording.assumptions().iter().map(|sentence| aside(sentence)).collect();
    assumed +=
        &format!("<p class=\"aside\">ptxc {} on <code>{}</code></p>\n", env!("CARGO_PKG_VERSION"), escape(origin));
    html::page(&format!("Audit of {name}"), &(body + &section("About this audit", &assumed)))
}
