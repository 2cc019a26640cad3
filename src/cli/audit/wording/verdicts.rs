//! A sentence for each finding, for each part that is undecided, or for a design with neither.

use super::{Wording, listed, longest_wait, steps, times};
use crate::audit::{Comparison, PortStep, SetRates};
use crate::cli::session::Tone;
use crate::cli::text::approximate;
use crate::marked::Bound;
use crate::number::Rational;
use crate::query::Status;
use crate::query::audit::{Finding, PortReport, Run};

/// A share is "so many of every N grants" up to this N, and beyond it a percentage.
const LONGEST_ROUND: i64 = 200;

/// A sentence of the summary, and the word before it.
pub struct Verdict {
    pub tag: String,
    pub tone: Tone,
    pub sentence: String,
}

impl<'a> Wording<'a> {
    fn unequal(&self, set: &SetRates) -> String {
        let total = set.total();
        let [(favoured, most), (slighted, least)] =
            set.extremes().map(|(port, _)| (self.ports(&[port]), set.rate(port).expect("it is of the set") / &total));
        let is_whole = |round: &Rational| (&most * round).is_integer() && (&least * round).is_integer();
        let shares =
            match (1..=LONGEST_ROUND).map(Rational::from).find(is_whole).filter(|_| set.upper_bounds.is_empty()) {
                _ if most.is_one() => format!("{favoured} gets every grant"),
                Some(round) if set.ports.len() == 2 => {
                    format!("{favoured} gets {} of every {round} grants", &most * &round)
                }
                Some(round) => {
                    let least = if least.is_zero() { "none".to_owned() } else { (&least * &round).to_string() };
                    format!("{favoured} gets {} of every {round} grants and {slighted} gets {least}", &most * &round)
                }
                None => {
                    let percent = |share: &Rational| match share.is_zero() {
                        true => "none".to_owned(),
                        false => format!("{}%", approximate(&(share * &Rational::from(100)))),
                    };
                    match (percent(&most), percent(&least)) {
                        (most, least) if most == least => {
                            format!("{favoured} gets slightly more grants than {slighted}")
                        }
                        (most, least) => format!("{favoured} gets {most} of the grants and {slighted} gets {least}"),
                    }
                }
            };
        let in_the_end = if set.is_certain { "" } else { " in the long run" };
        let weights = &self.question.comparison.weights;
        let intended = set.extremes().map(|(port, _)| weights.get(port).map(Rational::to_string));
        let intended = match intended {
            [Some(more), Some(less)] => format!(", but {favoured} and {slighted} are meant to share {more}:{less}"),
            _ => String::new(),
        };
        format!("with {}, {shares}{in_the_end}{intended}.", self.asking(set))
    }

    /// The ports with the greatest known value of a count, and that value unless it has no bound.
    fn worst_ports(&self, count: fn(&PortReport) -> Option<Bound>) -> (String, Option<u64>) {
        let worst = self.report.ports.iter().filter_map(count).max();
        let value = if let Some(Bound::Finite(value)) = worst { Some(value) } else { None };
        (self.ports_where(|port| count(port) == worst), value)
    }

    fn finding(&self, finding: Finding) -> String {
        let (report, question) = (self.report, self.question);
        match finding {
            Finding::Starvation => {
                format!(
                    "{} can wait for ever while others are served.",
                    self.ports_where(|it| it.starves == Some(true))
                )
            }
            Finding::Stuck => {
                let ports = self.ports_where(|port| port.stuck == Some(true));
                format!("{ports} can be left waiting in a state from which no inputs get it served.")
            }
            Finding::Unequal => report.most_skewed.iter().map(|set| self.unequal(set)).collect(),
            Finding::Blocked => {
                let ports = self.ports_where(|port| port.blocked == Some(true));
                let moments =
                    self.run_of(finding).map_or(&[][..], |run| &run.moments[run.trace.repeats_from.unwrap_or(0)..]);
                match moments.iter().flat_map(|moment| &moment.neighbours).any(PortStep::is_served) {
                    true => format!("{ports} can wait for ever while only the other channel is served."),
                    false => {
                        format!("{ports} can wait for ever while no rival is served, and no other input is to blame.")
                    }
                }
            }
            Finding::Biased => {
                let mean = |port: usize| report.ports[port].traffic.as_ref().and_then(|it| it.mean_wait.finite());
                let [most, least] = report.biased.unwrap_or_default().map(|port| {
                    (
                        self.ports(&[port]),
                        mean(port).map_or("for ever".to_owned(), |it| format!("{} steps", approximate(&it.upper))),
                    )
                });
                format!("under load, {} waits {} on average, and {} only {}.", most.0, most.1, least.0, least.1)
            }
            Finding::Unbalanced if self.run_of(finding).is_some_and(|run| run.trace.repeats_from.is_some()) => {
                "transfers can be served again and again, and not leave at the sink.".to_owned()
            }
            Finding::Unbalanced => "a transfer can leave at the sink that no port has given.".to_owned(),
            Finding::Interrupted => {
                let port = self.run_of(finding).and_then(|run| run.port);
                format!("a rival can be served while {} still holds the resource.", self.ports(port.as_slice()))
            }
            Finding::Multiple => format!("{} ports can be served in one step.", report.most_at_once.unwrap_or(0)),
            Finding::Wait => {
                let (ports, wait) = self.worst_ports(|port| port.wait);
                let wait = wait.map_or("any number of steps".to_owned(), steps);
                format!("{ports} can wait {wait}, and the limit is {}.", question.max_wait.unwrap_or(0))
            }
            Finding::Overtakes => {
                let (ports, count) = self.worst_ports(|port| port.overtakes);
                let (count, limit) = (count.map_or("any number of times".to_owned(), times), question.max_overtakes);
                format!("{ports} can be overtaken {count} in one wait, and the limit is {}.", limit.unwrap_or(0))
            }
        }
    }

    fn run_of(&self, finding: Finding) -> Option<&'a Run> {
        self.report.runs.iter().find(|run| run.shows == finding)
    }

    fn all_is_well(&self) -> String {
        let bound = match (self.worst(|port| port.wait), self.worst(|port| port.overtakes)) {
            (Some(Bound::Finite(wait)), _) => longest_wait(wait),
            (_, Some(Bound::Finite(0))) => "no port is ever overtaken".to_owned(),
            (_, Some(Bound::Finite(count))) => format!("no port is overtaken more than {}", times(count)),
            _ if self.report.ports.iter().all(|port| port.starves == Some(false)) => "no port starves".to_owned(),
            _ => "what is undecided is allowed".to_owned(),
        };
        let is_equal = self.report.sets_solved > 0 && self.labels.len() > 1 && self.report.skew == Some(Rational::ZERO);
        let Comparison { weights, has_only_full_sets } = &self.question.comparison;
        let shares = if weights.is_empty() { "equal shares" } else { "the intended shares" };
        match (is_equal, has_only_full_sets) {
            (false, _) => format!("{bound}."),
            (true, false) => format!("{bound}, and ports that keep asking get {shares}."),
            (true, true) => format!("{bound}, and when all ask they get {shares}."),
        }
    }

    /// One for each finding and for each reason to be undecided, or else one that says that all is well.
    pub fn verdicts(&self) -> Vec<Verdict> {
        let finding = |&finding: &Finding| {
            let (tag, tone) = match self.report.allowed.contains(&finding) {
                true => (format!("{} (allowed)", finding.name()), Tone::Strong),
                false => (finding.name().to_owned(), Tone::Bad),
            };
            Verdict { tag, tone, sentence: self.finding(finding) }
        };
        let mut verdicts: Vec<Verdict> = self.report.findings.iter().map(finding).collect();
        for gaps in self.report.undecided.chunk_by(|a, b| a.reason == b.reason) {
            let parts = listed(gaps.iter().map(|gap| format!("`{}`", gap.part)).collect());
            let sentence = format!("{parts}, since {}.", gaps[0].reason);
            verdicts.push(Verdict { tag: "undecided".to_owned(), tone: Tone::Unsure, sentence });
        }
        if self.report.status() == Status::Holds && !self.has_endless_wait() {
            let tag = if verdicts.is_empty() { "no findings" } else { "no other findings" };
            verdicts.push(Verdict { tag: tag.to_owned(), tone: Tone::Good, sentence: self.all_is_well() });
        }
        verdicts
    }
}
