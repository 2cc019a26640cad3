//! An audit as a web page.

use super::load;
use super::wording::{Wording, bound};
use crate::cli::sweep::Figure;
use crate::cli::text::{approximate, counted};
use crate::formats::html::{
    self, Cell, Lane, Series, Shade, aside, bar, escape, float, line_chart, prose, section, waveform,
};
use crate::gates::{Lit, Signal};
use crate::marked::Bound;
use crate::measure::{Bounds, Value};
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

fn under_load(figure: &Figure) -> Option<Amount> {
    Some(match (&figure.value, &figure.estimate) {
        (Some(value @ Value::Finite(bounds)), _) => {
            let (length, label) = number(bounds);
            (length, load::range_text(value).unwrap_or(label))
        }
        (_, estimate) => (estimate.as_ref().map(|estimate| float(&estimate.middle())), load::cell(figure)?),
    })
}

fn bars(wording: &Wording) -> String {
    let ports = &wording.report.ports;
    let column = |amount: fn(&PortReport) -> Option<Amount>| ports.iter().map(amount).collect::<Vec<_>>();
    let mut columns = vec![
        ("rate when all ask", "share", column(|port| Some(number(&Bounds::exact(port.saturated.clone()?))))),
        ("longest wait, in steps", "waiting", column(|port| count(port.wait))),
        ("overtakes in one wait", "waiting", column(|port| count(port.overtakes))),
    ];
    let (names, amounts): (Vec<String>, Vec<_>) = load::columns(wording.report, under_load).into_iter().unzip();
    let headings: Vec<String> = names.iter().map(|name| format!("{name} under load")).collect();
    for ((heading, name), amounts) in headings.iter().zip(&names).zip(amounts) {
        columns.push((heading, if name == "throughput" { "share" } else { "waiting" }, amounts));
    }
    let skewed = wording.skewed_part();
    if let Some((heading, set)) = &skewed {
        let idle = (Some(0.0), "-".to_owned());
        let rate = |port| Some(set.bounds(port).map_or(idle.clone(), |rate| number(&rate)));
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

fn port_lanes(wording: &Wording, run: &Run) -> Vec<Lane> {
    let (ports, mut lanes) = (&wording.report.ports, Vec::new());
    for (position, port) in ports.iter().enumerate() {
        let lane = |name: &String, cell: fn(bool, bool) -> Cell| {
            let steps = run.moments.iter().map(|moment| &moment.ports[position]);
            let cells = steps.map(|step| cell(step.asks, step.is_granted)).collect();
            Lane {
                name: name.clone(),
                is_stressed: run.port == Some(position),
                is_cause: run.cause.contains(name),
                cells,
            }
        };
        let asks = lane(&port.request, |asks, is_granted| match (asks, is_granted) {
            (true, true) => Cell::High(Shade::Served),
            (true, false) => Cell::High(Shade::Waiting),
            (false, _) => Cell::Low,
        });
        let mut is_granted = lane(&port.grant, |asks, is_granted| match (asks, is_granted) {
            (true, true) => Cell::High(Shade::Served),
            (false, true) => Cell::High(Shade::Plain),
            (_, false) => Cell::Low,
        });
        // The lane of a condition is not that of its first signal.
        let bus = &wording.report.bus;
        if bus.support([bus.ports[position].is_granted]).len() > 1 {
            is_granted.name += " …";
        }
        if ports.len() <= MOST_PORTS_IN_FULL {
            lanes.extend([asks, is_granted]);
        } else if asks.cells.iter().any(|cell| *cell != Cell::Low) {
            lanes.push(Lane { is_cause: is_granted.is_cause, ..asks });
        }
    }
    lanes
}

/// The signals that the ports' lanes do not show, with the highest bit first, and then the variables.
fn other_lanes(wording: &Wording, run: &Run) -> Vec<Lane> {
    let (trace, bus, mut lanes) = (&run.trace, &wording.report.bus, Vec::new());
    let whole = |lit: Lit| bus.as_signal(lit).or(bus.as_signal(!lit));
    let shown: Vec<Signal> = bus.ports.iter().flat_map(|port| [port.asks, port.is_granted]).filter_map(whole).collect();
    for (all, signal) in
        [(&trace.alphabet.inputs, Signal::Input as fn(u32) -> Signal), (&trace.alphabet.outputs, Signal::Output)]
    {
        for (position, family) in all.families().iter().enumerate() {
            let signals = all.first(position) as u32..all.first(position + 1) as u32;
            if family.name.starts_with('(') || signals.clone().all(|it| shown.contains(&signal(it))) {
                continue;
            }
            let carriers = Vec::from_iter(all.carriers().filter(|carrier| signals.contains(&carrier.signals.start)));
            let cells = trace.steps.iter().map(|step| {
                let is_high = |at| match signal(at) {
                    Signal::Input(_) => step.input.signals.contains(&at),
                    Signal::Output(_) => step.outputs.iter().any(|letter| letter.contains(&at)),
                };
                let letter = || Vec::from_iter(signals.clone().filter(|&at| is_high(at)));
                match signals.len() {
                    _ if !carriers.is_empty() => {
                        Cell::Value(Vec::from_iter(carriers.iter().map(|it| all.value_in(it, &letter()))).join(" "))
                    }
                    1 if is_high(signals.start) => Cell::High(Shade::Plain),
                    1 => Cell::Low,
                    _ => Cell::Value(
                        signals.clone().rev().map(|signal| if is_high(signal) { '1' } else { '0' }).collect(),
                    ),
                }
            });
            let is_cause =
                run.cause.contains(&family.name) || signals.clone().any(|it| run.cause.contains(&all.name(it)));
            lanes.push(Lane { name: family.name.clone(), is_stressed: false, is_cause, cells: cells.collect() });
        }
    }
    lanes.sort_by_key(|lane| !lane.is_cause);
    let variable_lanes = wording.variables(trace).into_iter().enumerate().map(|(slot, name)| {
        let values = trace.steps.iter().flat_map(|step| &step.state).map(|state| state.values[slot].as_str());
        let cells = values.map(|value| Cell::Value(value.split_once("'b").map_or(value, |(_, bits)| bits).to_owned()));
        Lane { name, is_stressed: false, is_cause: false, cells: cells.collect() }
    });
    lanes.into_iter().take(MOST_OTHER_LANES).chain(variable_lanes.take(MOST_OTHER_LANES)).collect()
}

fn run_section(wording: &Wording, run: &Run) -> String {
    let mut lanes = port_lanes(wording, run);
    lanes.extend(other_lanes(wording, run));
    let hidden = run.trace.steps.len().saturating_sub(MOST_STEPS);
    lanes.iter_mut().for_each(|lane| drop(lane.cells.drain(..hidden)));
    let mut body = waveform(&lanes, hidden + 1, run.trace.repeats_from.map(|first| first.saturating_sub(hidden)));
    body += "<p class=\"legend\"><span><i class=\"waiting\"></i>waits</span>";
    body += "<span><i class=\"served\"></i>is served</span>";
    body.extend(lanes.iter().any(|lane| lane.is_cause).then_some("<span><i class=\"cause\"></i>the cause</span>"));
    body += "</p>\n";
    body.extend(
        (hidden > 0).then(|| aside(&format!("`--vcd` also has the {} before these.", counted(hidden, "step")))),
    );
    section(&wording.run_title(run), &body)
}

/// All but the heading. `command` repeats the audit.
pub fn sections(wording: &Wording, command: &str) -> String {
    let mut body = summary(wording) + &bars(wording) + &curve(wording);
    body.extend(wording.runs().into_iter().map(|run| run_section(wording, run)));
    let mut assumed: String = wording.assumptions().iter().map(|sentence| aside(sentence)).collect();
    assumed += &aside(&format!("To repeat this audit with ptxc {}:", env!("CARGO_PKG_VERSION")));
    body + &section("About this audit", &format!("{assumed}<pre>{}</pre>\n", escape(command)))
}

pub fn page(wording: &Wording, command: &str) -> String {
    let (name, ports) = (&wording.report.model, counted(wording.report.processes, "port"));
    let heading = format!("<h1>{} <small>an audit of {ports}</small></h1>\n", escape(name));
    html::page(&format!("Audit of {name}"), &(heading + &sections(wording, command)))
}
