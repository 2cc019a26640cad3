//! The sentences of an audit, which its text and its page share.

mod remarks;
mod runs;
mod verdicts;

use crate::audit::SetRates;
use crate::cli::text::{abridged, counted};
use crate::marked::Bound;
use crate::query::audit::{Finding, PortReport, Question, Report};

const MOST_LISTED: usize = 8;

pub struct Wording<'a> {
    pub report: &'a Report,
    pub question: &'a Question,
    has_pins: bool,
    /// Each port's index as the design writes it, or else the name of its request.
    labels: Vec<String>,
}

/// `a`, `a and b`, `a, b and c`.
fn listed(items: Vec<String>) -> String {
    match items.split_last() {
        Some((last, others @ [_, ..])) => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

fn times(count: u64) -> String {
    if count == 1 { "once".to_owned() } else { counted(count as usize, "time") }
}

fn steps(count: u64) -> String {
    counted(count as usize, "step")
}

fn longest_wait(wait: u64) -> String {
    if wait == 0 { "no port ever waits".to_owned() } else { format!("no port waits more than {}", steps(wait)) }
}

/// `req[3]` as `req` and `3`, and `ask[3].valid` as `ask.valid` and `3`.
fn split_index(name: &str) -> Option<(String, &str)> {
    let (stem, rest) = name.rsplit_once('[')?;
    rest.split_once(']').map(|(index, member)| (format!("{stem}{member}"), index))
}

pub fn bound(count: Option<Bound>) -> String {
    match count {
        Some(Bound::Finite(count)) => count.to_string(),
        Some(Bound::Unbounded) => "no bound".to_owned(),
        None => "?".to_owned(),
    }
}

impl<'a> Wording<'a> {
    pub fn new(report: &'a Report, question: &'a Question, has_pins: bool) -> Wording<'a> {
        let stem = report.ports.first().and_then(|port| split_index(&port.request)).map(|(stem, _)| stem);
        let index = |port: &PortReport| {
            Some(split_index(&port.request).filter(|it| Some(&it.0) == stem.as_ref())?.1.to_owned())
        };
        let indices: Option<Vec<String>> = report.ports.iter().map(index).collect();
        let indices = indices.filter(|indices| indices.windows(2).all(|pair| pair[0] != pair[1]));
        let labels = indices.unwrap_or_else(|| report.ports.iter().map(|port| port.request.clone()).collect());
        Wording { report, question, has_pins, labels }
    }

    /// Each port's label, with three or more in a row as a range.
    fn ranges(&self, ports: &[usize], through: &str) -> Vec<String> {
        let ranges = ports.chunk_by(|a, b| a + 1 == *b).flat_map(|range| match range {
            [first, _, .., last] => vec![format!("{}{through}{}", self.labels[*first], self.labels[*last])],
            _ => range.iter().map(|&port| self.labels[port].clone()).collect(),
        });
        ranges.collect()
    }

    /// For the first cell of a row: `0, 2..5`.
    pub fn labels(&self, ports: &[usize]) -> String {
        abridged(self.ranges(ports, ".."), MOST_LISTED).join(", ")
    }

    /// `port 0`, `ports 0 and 2 to 5`.
    pub fn ports(&self, ports: &[usize]) -> String {
        let noun = if ports.len() == 1 { "port" } else { "ports" };
        match self.ranges(ports, " to ") {
            few if few.len() <= MOST_LISTED => format!("{noun} {}", listed(few)),
            _ => format!("ports {}", self.labels(ports)),
        }
    }

    fn ports_where(&self, test: impl Fn(&PortReport) -> bool) -> String {
        let ports: Vec<usize> = (0..self.labels.len()).filter(|&port| test(&self.report.ports[port])).collect();
        if ports.len() > 1 && ports.len() == self.labels.len() { "any port".to_owned() } else { self.ports(&ports) }
    }

    /// The ports, with those together that `key` does not tell apart.
    pub fn alike<Key: PartialEq>(&self, key: impl Fn(usize) -> Key) -> Vec<(Vec<usize>, Key)> {
        let mut classes: Vec<(Vec<usize>, Key)> = Vec::new();
        for (port, key) in (0..self.labels.len()).map(|port| (port, key(port))) {
            match classes.iter_mut().find(|class| class.1 == key) {
                Some(class) => class.0.push(port),
                None => classes.push((vec![port], key)),
            }
        }
        classes
    }

    /// The greatest value of a count, if every port's is known.
    fn worst(&self, count: fn(&PortReport) -> Option<Bound>) -> Option<Bound> {
        self.report.ports.iter().map(count).collect::<Option<Vec<Bound>>>()?.into_iter().max()
    }

    fn asking(&self, set: &SetRates) -> String {
        let absent: Vec<usize> = (0..self.labels.len()).filter(|port| !set.ports.contains(port)).collect();
        let asking = match absent.len() {
            0 if set.ports.len() > 2 => "all ports asking".to_owned(),
            1 if set.ports.len() > 3 => format!("all but {} asking", self.ports(&absent)),
            _ => format!("{} asking", self.ports(&set.ports)),
        };
        if self.report.bus.has_targets() {
            format!("{asking} for target {}", self.report.bus.target_name(set.target))
        } else {
            asking
        }
    }

    /// The most skewed set with a heading for its rates, unless it has all the ports.
    pub fn skewed_part(&self) -> Option<(String, &'a SetRates)> {
        let set = self.report.most_skewed.as_ref().filter(|set| set.ports.len() < self.labels.len())?;
        Some((format!("rate with {}", self.asking(set)), set))
    }

    fn has_endless_wait(&self) -> bool {
        [Finding::Starvation, Finding::Stuck, Finding::Blocked].iter().any(|it| self.report.findings.contains(it))
    }
}
