//! Who starves, how long does each port wait, and what share does it get?

mod engines;
mod ports;
mod report;
mod runs;

use rayon::prelude::*;

use self::engines::Engines;
pub use self::report::{Finding, LeftOut, PortReport, Report, Run, Stall, TiedInput, Undecided};
use self::runs::Replayer;
use super::{Context, Engine, GroupSummary, Subject};
use crate::audit::{self, Arbiter, Bound, Part, PortTraffic, Shown, part};
use crate::budget::Budget;
use crate::circuit::{Circuit, Lit};
use crate::diagnostic::Diagnostic;
use crate::limits::{Limit, Limits, Stop};
use crate::model::{Model, Structure};
use crate::number::Rational;
use crate::symbolic;
use crate::symmetry::{Notion, Start, Study};

const ASSUMPTIONS_WORK: u64 = 1 << 24;
/// Of the chain for `--load`, which has a state for each set of waiting ports.
const TRAFFIC_BRANCHES: usize = 1 << 22;
/// Of the chain for each point of a curve.
const CURVE_BRANCHES: usize = 1 << 16;
/// The loads of a curve, in hundredths. At 1 a curve may jump, since no port is ever idle.
const CURVE_LOADS: [i64; 10] = [5, 10, 15, 20, 30, 40, 50, 65, 80, 95];
/// The group is looked for only within these sizes.
const GROUP_BRANCHES: usize = 1 << 13;
const GROUP_PROCESSES: usize = 16;
const GROUP_INPUTS: usize = 24;

#[derive(Clone, Default)]
pub struct Question {
    /// For a subject that declares its signals. A circuit's are settled when it is loaded.
    pub request: Option<String>,
    pub grant: Option<String>,
    /// Above 0 and at most 1.
    pub load: Option<Rational>,
    pub allow: Vec<Finding>,
    pub max_wait: Option<u64>,
    pub max_overtakes: Option<u64>,
    pub engine: Engine,
    /// Whether to find the mean wait at a range of loads.
    pub curve: bool,
}

pub(super) fn arbiter<'s>(
    subject: &'s Subject,
    circuit: Option<&'s Circuit>,
    question: &Question,
) -> Result<Arbiter<'s>, Diagnostic> {
    let alphabet = subject.alphabet();
    let ports = match (subject.model(), subject.circuit().and_then(Circuit::handshake)) {
        (None, _) => ports::wired(alphabet),
        (Some(_), Some([request, grant])) => ports::declared(alphabet, Some(request), Some(grant))?,
        (Some(_), None) => ports::declared(alphabet, question.request.as_deref(), question.grant.as_deref())?,
    };
    let group = subject.program().map(|program| Structure::of(&program.model).group());
    let symmetries = group.map(|group| ports::symmetries(alphabet, &ports, &group)).unwrap_or_default();
    Ok(Arbiter { machine: subject.machine(), circuit, ports, symmetries })
}

/// The circuit with a specification's assumptions among its gates, if they are easy to turn into gates.
fn assuming(circuit: &Circuit, model: &Model, limits: &Limits) -> Option<Circuit> {
    let budget = &mut Budget::new("the assumptions", ASSUMPTIONS_WORK, limits);
    symbolic::assuming(circuit.gates(), model, budget).ok().map(Circuit::from_gates)
}

/// The parts that have no answer, each once.
#[derive(Default)]
struct Gaps(Vec<Undecided>);

impl Gaps {
    fn decided<T>(&mut self, part: &'static str, answer: Part<T>) -> Option<T> {
        if let Err(limit) = &answer
            && self.0.iter().all(|gap| gap.part != part)
        {
            let reason = match limit {
                Limit::Branches => "there are too many states to list".to_owned(),
                other => other.to_string(),
            };
            self.0.push(Undecided { part, reason });
        }
        answer.ok()
    }

    fn value<T>(&mut self, part: &'static str, answer: Part<Shown<T>>) -> Option<T> {
        self.decided(part, answer).map(|shown| shown.value)
    }
}

/// Empty unless it is affordable. The points cost about the same, so the first goes alone.
fn curve(arbiter: &Arbiter, limits: &Limits) -> Result<Vec<(Rational, Vec<PortTraffic>)>, Diagnostic> {
    let point = |&hundredths: &i64| {
        let load = Rational::new(hundredths, 100);
        let traffic = part(audit::traffic(arbiter, &load, &Rational::new(1, 1000), CURVE_BRANCHES, limits))?;
        Ok(traffic.ok().map(|traffic| (load, traffic)))
    };
    let Some(first) = point(&CURVE_LOADS[0])? else { return Ok(Vec::new()) };
    let others: Vec<Result<_, Diagnostic>> = CURVE_LOADS[1..].par_iter().map(point).collect();
    [Ok(first)].into_iter().chain(others.into_iter().filter_map(Result::transpose)).collect()
}

/// The largest group from a steady start, if it is cheap to find.
fn steady_group(subject: &Subject, study: &mut Study) -> Result<Option<GroupSummary>, Stop> {
    let is_unfit =
        |circuit: &Circuit| circuit.has_doubtful_input || circuit.gates().netlist.inputs.len() > GROUP_INPUTS;
    if subject.circuit().is_some_and(is_unfit)
        || !(2..=GROUP_PROCESSES).contains(&subject.alphabet().processes)
        || !study.explorer.finish_if_small(GROUP_BRANCHES)?
    {
        return Ok(None);
    }
    study.start(Start::Steady)?;
    Ok(study.largest_group_if_quick(Notion::Exact, None).map(|(group, _)| GroupSummary::of(&group)))
}

impl Question {
    fn finds(&self, finding: Finding, report: &Report) -> bool {
        let any_port = |test: &dyn Fn(&PortReport) -> bool| report.ports.iter().any(test);
        let passes = |count, most: Option<u64>| most.is_some_and(|most| count > Some(Bound::Finite(most)));
        match finding {
            Finding::Starvation => any_port(&|port| port.starves == Some(true)),
            Finding::Stuck => any_port(&|port| port.stuck == Some(true)),
            Finding::Unequal => report.runs.iter().any(|run| run.shows == Finding::Unequal),
            Finding::Multiple => report.most_at_once > Some(1),
            Finding::Wait => any_port(&|port| passes(port.wait, self.max_wait)),
            Finding::Overtakes => any_port(&|port| passes(port.overtakes, self.max_overtakes)),
        }
    }
}

pub fn answer(subject: &Subject, question: &Question, context: &Context) -> Result<Report, Stop> {
    let (limits, alphabet) = (&context.limits, subject.alphabet());
    let assumed = subject.circuit().and(subject.model()).filter(|model| !model.assumes.is_empty());
    let assuming = subject.circuit().zip(assumed).and_then(|(circuit, model)| assuming(circuit, model, limits));
    let arbiter = arbiter(subject, if assumed.is_some() { assuming.as_ref() } else { subject.circuit() }, question)?;
    let mut study = subject.study(context)?;
    let engines = Engines { arbiter: &arbiter, circuit: subject.circuit(), assumed, choice: question.engine, limits };
    let (mut gaps, mut replayer) = (Gaps::default(), Replayer::new(&arbiter, limits));

    let (rates, mut waits) = engines.rates_and_waits()?;
    replayer.confirm_waits(&mut waits)?;
    let skewed = rates.most_skewed.as_ref().filter(|set| !set.skew().is_zero());
    let skew_run = skewed.map_or(Ok(Ok(())), |set| replayer.confirm_skew(set))?;
    let precision = Rational::new(1, 1_000_000);
    let traffic =
        question.load.as_ref().map(|load| audit::traffic(&arbiter, load, &precision, TRAFFIC_BRANCHES, limits));
    let traffic = traffic.map(part).transpose()?;
    // What follows explains the answers and changes none.
    let stall = audit::stall::find(&arbiter, &waits, engines.attempts())?;
    let curve = if question.curve { curve(&arbiter, limits)? } else { Vec::new() };

    let request = |port: usize| alphabet.inputs.name(arbiter.ports[port].request);
    let requests = |ports: &[usize]| ports.iter().map(|&port| request(port)).collect::<Vec<_>>();
    let port_report = |(port, waits): (usize, audit::PortWaits)| PortReport {
        request: request(port),
        grant: alphabet.outputs.name(arbiter.ports[port].grant),
        signals: arbiter.ports[port],
        wait: gaps.value("wait", waits.wait),
        overtakes: gaps.value("overtakes", waits.overtakes),
        starves: gaps.value("starves", waits.starves),
        stuck: gaps.value("stuck", waits.stuck),
        saturated: rates.saturated.iter().flatten().next().map(|rates| rates[port].clone()),
        traffic: traffic.iter().flatten().next().map(|traffic| traffic[port].clone()),
    };
    let ports = waits.ports.into_iter().enumerate().map(port_report).collect();
    gaps.0.sort_by_key(|gap| ["wait", "overtakes", "starves", "stuck"].iter().position(|&part| part == gap.part));
    let most_at_once = gaps.value("most_at_once", waits.most_at_once);
    gaps.decided("saturated", rates.saturated);
    let skew_is_known = gaps.decided("skew", rates.unsolved.map_or(skew_run, Err)).is_some();
    for part in ["throughput", "mean_wait"] {
        gaps.decided(part, traffic.clone().transpose());
    }
    let tied = |tie: audit::Tie| TiedInput {
        width: arbiter.input_signals(&tie.name).len(),
        input: tie.name,
        level: tie.level,
    };
    replayer.runs.sort_by_key(|run| run.shows);
    let mut report = Report {
        model: subject.name.clone(),
        processes: arbiter.ports.len(),
        findings: Vec::new(),
        allowed: Vec::new(),
        most_at_once,
        skew: skew_is_known.then(|| skewed.map_or(Rational::ZERO, audit::SetRates::skew)),
        skew_set: skew_is_known.then(|| skewed.map(|set| requests(&set.ports)).unwrap_or_default()),
        ports,
        undecided: gaps.0,
        load: question.load.clone(),
        left_out: rates.first_left_out.map(|first| LeftOut { sets: rates.left_out, first: requests(&first) }),
        stall: stall.map(|it| Stall { ties: it.ties.into_iter().map(tied).collect(), wait: it.longest_wait }),
        group: part(steady_group(subject, &mut study))?.unwrap_or_default(),
        errors_excluded: study.errors_excluded(),
        runs: replayer.runs,
        most_skewed: skewed.cloned(),
        sets_solved: rates.solved,
        free_inputs: arbiter.free_inputs(),
        has_assumptions: subject.model().is_some_and(|model| !model.assumes.is_empty())
            || subject.circuit().is_some_and(|circuit| circuit.gates().constraint() != Lit::TRUE),
        curve,
    };
    report.findings = Finding::ALL.into_iter().filter(|&finding| question.finds(finding, &report)).collect();
    report.allowed = report.findings.iter().copied().filter(|finding| question.allow.contains(finding)).collect();
    Ok(report)
}
