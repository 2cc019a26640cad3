//! Finds the answers of an audit, and makes a report of those that stand.

use super::contest::{self, Gathered, Plan, Results};
use super::dead_ends::{self, FEW_BRANCHES, MANY_BRANCHES};
use super::doubts::{doubt_of_ending, doubt_of_shares, require_fair_runs, too_many_to_prune, withdraw_findings};
use super::load::{self, Figures, TRAFFIC_BRANCHES};
use super::runs::Replayer;
use super::{Choice, Finding, Gaps, LAST_MEMORY_DIVISOR, LeftOut, PortReport, Question, Report, renamers};
use crate::audit::{Arbiter, Arrivals, Part, PortWaits, Rates, SetRates, Traffic, Waits};
use crate::diagnostic::Diagnostic;
use crate::gates::Bus;
use crate::limits::{Limit, Limits, Stop};
use crate::number::Rational;
use crate::query::measure::Statistical;
use crate::query::{Interim, Subject, vacuity};

const NO_VERDICT: &str = "an estimate is no verdict";
const PARTS_OF_A_PORT: [&str; 5] = ["wait", "overtakes", "starves", "stuck", "blocked"];

pub struct Audit<'a> {
    pub subject: &'a Subject,
    pub arbiter: Arbiter<'a>,
    /// Those two as shares see them, with their unknown values at rest.
    pub rated: &'a Subject,
    pub drawn: Arbiter<'a>,
    /// Why they may not stand for the first two.
    pub doubt_of_rest: Option<Limit>,
    pub question: &'a Question,
    pub arrivals: Option<Arrivals<'a>>,
    pub errors_excluded: bool,
    pub limits: &'a Limits,
}

/// A report, as its parts are added.
struct Draft<'a> {
    report: Report,
    gaps: Gaps,
    replayer: Replayer<'a>,
}

fn reading(bus: &Bus) -> Vec<Choice> {
    let terms =
        bus.terms.iter().map(|term| Choice { flag: term.flag, value: term.text.clone(), inferred: term.is_inferred });
    terms
        .chain(bus.inactive.iter().map(|name| Choice { flag: "inactive", value: name.clone(), inferred: true }))
        .collect()
}

impl Audit<'_> {
    /// Lists so many branches for the dead ends.
    fn settle(&mut self, branches: usize) -> Result<Part<()>, Diagnostic> {
        let settled = dead_ends::settle(&mut self.arbiter, self.subject.has_false_starts(), branches, self.limits)?;
        if std::ptr::eq(self.subject, self.rated) {
            self.drawn.dead_ends = self.arbiter.dead_ends.clone();
        } else if !self.arbiter.dead_ends.is_empty() {
            drop(dead_ends::settle(&mut self.drawn, false, MANY_BRANCHES, self.limits)?);
        }
        Ok(settled)
    }

    fn contest(&self, seeks_dead_end: bool, interim: &Interim<Gathered>) -> Result<Results, Diagnostic> {
        let Audit { drawn, question, limits, .. } = self;
        let traffic = self.arrivals.map(|arrivals| Traffic::new(drawn, arrivals, load::precision(), TRAFFIC_BRANCHES));
        let traffic = traffic.map(|it| it.with_symmetries(|| renamers::symmetries(self.rated, drawn, limits)));
        let shares = self.doubt_of_rest.clone().map_or(Ok((drawn, traffic)), Err);
        let plan = Plan {
            engine: question.engine,
            comparison: question.comparison.clone(),
            work: question.work.unwrap_or(u64::MAX),
            seeks_dead_end,
            simulation: question.simulation,
            errors_excluded: self.errors_excluded,
            may_end_at_starvation: self.arrivals.is_none() && !question.allow.contains(&Finding::Starvation),
        };
        contest::audit(&self.arbiter, shares, &plan, interim, limits)
    }

    pub fn search(&mut self, interim: &Interim<Gathered>) -> Result<Results, Stop> {
        let is_settled = self.settle(FEW_BRANCHES)?.is_ok();
        let mut results = self.contest(!is_settled, interim)?;
        if results.waits.has_dead_end.as_ref().is_ok_and(|found| found.value) {
            match self.settle(MANY_BRANCHES)? {
                Ok(()) => results = self.contest(false, interim)?,
                Err(_) => results.waits.has_dead_end = Err(too_many_to_prune()),
            }
        }
        Ok(results)
    }

    fn requests(&self, ports: &[usize]) -> Vec<String> {
        ports.iter().map(|&port| self.arbiter.bus.ports[port].names[0].clone()).collect()
    }

    fn may_be_biased(&self) -> bool {
        self.question.comparison.weights.is_empty()
            && self.arrivals.is_some_and(|it| load::may_be_biased(&self.drawn, it))
    }

    fn add_waits(&self, draft: &mut Draft, mut waits: Waits, doubt_of_ends: Option<Limit>) -> Result<(), Diagnostic> {
        let Draft { report, gaps, replayer } = draft;
        replayer.confirm_waits(&mut waits)?;
        let doubt_of_ends = doubt_of_ends.or(waits.ports.iter().find_map(|port| doubt_of_ending(port, self.question)));
        let port_report = |(waits, [request, grant]): (PortWaits, [String; 2])| PortReport {
            request,
            grant,
            wait: gaps.value("wait", waits.wait),
            overtakes: gaps.value("overtakes", waits.overtakes),
            starves: gaps.value("starves", waits.starves),
            stuck: gaps.value("stuck", waits.stuck),
            blocked: gaps.value("blocked", waits.blocked),
            ..PortReport::default()
        };
        let names = self.arbiter.bus.ports.iter().map(|port| port.names.clone());
        report.ports = waits.ports.into_iter().zip(names).map(port_report).collect();
        gaps.0.sort_by_key(|gap| PARTS_OF_A_PORT.iter().position(|&part| part == gap.part));
        report.most_at_once = gaps.value("most_at_once", waits.most_at_once);
        gaps.value("unbalanced", waits.unbalanced);
        gaps.value("interrupted", waits.interrupted);
        gaps.decided("assumptions", doubt_of_ends.map_or(Ok(()), Err));
        Ok(())
    }

    fn add_rates(
        &self,
        Draft { report, gaps, replayer }: &mut Draft,
        (rates, [full_set, smaller_sets]): (Rates, [Part<()>; 2]),
        doubt_of_ends: Option<Limit>,
    ) -> Result<(), Diagnostic> {
        let doubt = doubt_of_shares(self.subject, &self.drawn, &rates).or(doubt_of_ends);
        let skewed = rates.most_skewed.filter(|set| !set.skew().is_zero() && doubt.is_none());
        let run = skewed.as_ref().map_or(Ok(Ok(())), |set| replayer.confirm_skew(&self.drawn, set))?;
        rates.saturated.into_iter().for_each(|(port, rate)| report.ports[port].saturated = Some(rate));
        gaps.decided("saturated", full_set.clone());
        report.shares_cost_too_much = smaller_sets.is_err() || full_set.is_err();
        if gaps.decided("skew", smaller_sets.and(full_set).and(doubt.map_or(run, Err))).is_some() {
            report.skew = Some(skewed.as_ref().map_or(Rational::ZERO, SetRates::skew));
            report.skew_set = Some(skewed.as_ref().map(|set| self.requests(&set.ports)).unwrap_or_default());
        }
        report.left_out = rates.first_left_out.map(|it| LeftOut { sets: rates.left_out, first: self.requests(&it) });
        (report.most_skewed, report.sets_solved) = (skewed, rates.solved);
        Ok(())
    }

    fn add_traffic(&self, draft: &mut Draft, figures: Figures, doubt: Option<Limit>) -> Result<(), Diagnostic> {
        let Draft { report, gaps, replayer } = draft;
        let (simulation, may_be_biased) = (self.question.simulation, self.may_be_biased());
        let peers = self.arrivals.map(|arrivals| load::peers(&self.drawn, arrivals)).unwrap_or_default();
        report.has_uneven_load = peers.iter().any(|&first| first != 0);
        report.biased = figures.bias(&peers).filter(|_| may_be_biased);
        let run = match (report.biased.zip(self.arrivals), doubt) {
            (Some((ports, arrivals)), None) => replayer.confirm_bias(&self.drawn, arrivals, ports)?,
            (Some(_), Some(doubt)) => Err(doubt),
            (None, _) if may_be_biased && simulation.is_some() => Err(Limit::Other(NO_VERDICT.to_owned())),
            (None, _) => Ok(()),
        };
        report.statistical =
            simulation.map(|it| Statistical { mixes_slowly: figures.mixes_slowly(), ..Statistical::of(it) });
        figures.fill(&mut report.ports, gaps);
        gaps.decided("biased", run);
        Ok(())
    }

    /// Replays the runs, and withdraws what is in doubt. The search may have been `ended_at` a limit from outside.
    pub fn confirm(&self, results: Results, ended_at: Option<&Limit>) -> Result<Report, Stop> {
        let (Audit { subject, question, arbiter, drawn, limits, .. }, Results { mut waits, rates, sets, figures }) =
            (self, results);
        let for_replay = match ended_at {
            Some(_) => Limits { max_memory: limits.max_memory / LAST_MEMORY_DIVISOR, ..(*limits).clone() },
            None => limits.for_replay(),
        };
        figures.require_allowed(subject, question, drawn)?;
        let doubt_of_ends = require_fair_runs(arbiter, &mut waits, question)?;
        dead_ends::tell_blocked_from_stuck(arbiter, &mut waits, ended_at.is_none(), limits)?;
        let doubt = vacuity::doubt_of_runs(subject, "a run shows a finding");
        doubt.as_ref().inspect(|doubt| withdraw_findings(&mut waits, question, doubt));
        let figures = self.doubt_of_rest.as_ref().map_or(figures, |doubt| Figures::doubted(question, doubt));
        let is_too_large = self.doubt_of_rest.is_none() && figures.is_too_large(ended_at);
        let report = Report {
            model: subject.name.clone(),
            processes: arbiter.ports(),
            load: question.load.clone(),
            under: question.under.clone(),
            wants_simulation: is_too_large && self.arrivals.is_some_and(|it| it.can_be_simulated(drawn, &for_replay)),
            reading: reading(&arbiter.bus),
            bus: arbiter.bus.clone(),
            errors_excluded: self.errors_excluded,
            free_inputs: arbiter.free_inputs(),
            has_own_assumptions: subject.has_own_assumptions(),
            ..Report::default()
        };
        let mut draft = Draft { report, gaps: Gaps::default(), replayer: Replayer::new(arbiter, for_replay) };
        self.add_waits(&mut draft, waits, doubt_of_ends.clone())?;
        self.add_rates(&mut draft, (rates, sets), doubt_of_ends.clone())?;
        self.add_traffic(&mut draft, figures, doubt.or(doubt_of_ends))?;
        let (Draft { report, gaps: Gaps(mut undecided), mut replayer }, may_be_biased) = (draft, self.may_be_biased());
        undecided
            .iter_mut()
            .for_each(|gap| gap.could_fail = question.could_fail(gap.part, &arbiter.bus, may_be_biased));
        replayer.runs.sort_by_key(|run| run.shows);
        Ok(Report { undecided, runs: replayer.runs, ..report })
    }
}
