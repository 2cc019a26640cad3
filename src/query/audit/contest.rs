//! The parts of an audit, and who contests them.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::load::Figures;
use crate::audit::{
    Arbiter, Auditor, Comparison, Found, Held, Part, PortTraffic, Question, Rates, RatesSearch, Relaxation,
    RelaxedAuditor, Sets, Shown, Traffic, Waits, part, protocol,
};
use crate::budget::{Attempt, Budget};
use crate::diagnostic::Diagnostic;
use crate::gates::Lit;
use crate::limits::{Limit, Limits, Stop};
use crate::listing::Listing;
use crate::marked::Marked;
use crate::measure::Value;
use crate::query::engines::Started;
use crate::query::interim::Overheard;
use crate::query::portfolio::{self, Contestant, FIRST_TURN, Terms};
use crate::query::{Engine, Interim};
use crate::simulate::{Simulation, Waited};
use crate::symbolic;

/// For the search for an order in which to toss a circuit's coins.
const ORDER_WORK: u64 = 1 << 26;
/// A bound on a port's wait shows that it neither starves nor is stuck or blocked. Those questions use one turn in so many until then.
const TURNS_FOR_ONE: u64 = 4;
/// For each engine, while all ports of a switch want one target; and for the whole, if a port then starves.
const ONE_TARGET_WORK: u64 = 1 << 27;
const WORK_AFTER_STARVATION: u64 = 1 << 27;
const CUT_SHORT: &str = "a port starves, and the whole switch takes long; with `--allow starvation` the audit goes on";
/// A small model is listed with its protocol whole. Next comes the relaxed one, well before gates are made.
const RELAXED: Terms = Terms { handicap: 2 * FIRST_TURN, price: 2, ..Terms::EVEN };
const LEAD_OF_RELAXED: u64 = 16 * FIRST_TURN;
/// For each pair of ports and each word of the state past the first, as the gates of an order among them grow.
const LEAD_FOR_A_PAIR: u64 = 1 << 10;
const ANOTHERS: &str = "no method could take it";

#[derive(Clone, Copy)]
enum Asked {
    Waiting(Question),
    Rates(Sets),
    Traffic,
    Percentiles,
    Estimates(Simulation),
}

impl Asked {
    fn kind(self) -> usize {
        let is_it = |kind: &fn(usize) -> Question| matches!(self, Asked::Waiting(it) if it == kind(it.port()));
        Question::OF_A_PORT.iter().position(is_it).unwrap_or(Question::OF_A_PORT.len())
    }
}

#[derive(Clone)]
enum Answer {
    Found(Found),
    /// They are gathered in their search.
    Rates,
    Traffic(Vec<PortTraffic>),
    Percentiles(Vec<Part<Value>>),
    Estimates(Vec<Waited>),
}

/// One engine's answers about waiting.
struct Waiting<'q, 'a> {
    asked: &'q [Asked],
    held: Arc<Held<'a>>,
    started: Started,
    auditor: Option<Auditor<'a>>,
    /// For each port, how many of its questions are open.
    open: Vec<usize>,
    /// For each port, whether its longest wait is among them.
    is_wait_open: Vec<bool>,
    /// For each part.
    turns: Vec<u64>,
    /// A limit that one port has met would take as long to meet for the next.
    failures: Vec<(Question, Limit)>,
}

impl<'q, 'a> Waiting<'q, 'a> {
    /// With the relaxed protocol, if there is one to contest them too.
    fn all(
        held: Held<'a>,
        asked: &'q [Asked],
        choice: Engine,
        limits: &Limits,
    ) -> (Vec<Waiting<'q, 'a>>, Option<Relaxation<'a>>) {
        let relaxation = Relaxation::new(&held).filter(|_| choice.allows(Engine::Explicit));
        let (mut open, has_gates) = (vec![0; held.arbiter.ports()], held.has_gates());
        let mut is_wait_open = vec![false; open.len()];
        for asked in asked {
            if let Asked::Waiting(question) = asked {
                open[question.port()] += 1;
                is_wait_open[question.port()] |= matches!(question, Question::Wait(_));
            }
        }
        let held = Arc::new(held);
        let enter = |started| Waiting {
            asked,
            held: held.clone(),
            started,
            auditor: None,
            open: open.clone(),
            is_wait_open: is_wait_open.clone(),
            turns: vec![0; asked.len()],
            failures: Vec::new(),
        };
        let program = held.arbiter.program.filter(|_| has_gates);
        let on_model = program.map(|program| choice.start_on_model(&program.model, false, limits));
        let mut engines = on_model.unwrap_or_else(|| choice.start(has_gates, open.len()));
        let words = held.arbiter.machine.state_words().saturating_sub(1);
        for started in engines.iter_mut().filter(|it| relaxation.is_some() && !it.engine.lists_inputs()) {
            started.terms.handicap += LEAD_OF_RELAXED + LEAD_FOR_A_PAIR * (open.len().pow(2) * words) as u64;
        }
        (engines.into_iter().map(enter).collect(), relaxation)
    }
}

impl Contestant<Answer> for Waiting<'_, '_> {
    fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Answer>, Stop> {
        let Asked::Waiting(question) = self.asked[part] else { return Ok(Attempt::NotApplicable(ANOTHERS)) };
        let is_alike = |other: &Question| std::mem::discriminant(other) == std::mem::discriminant(&question);
        if let Some((_, limit)) = self.failures.iter().find(|(failed, _)| is_alike(failed)) {
            return Err(limit.clone().into());
        }
        if matches!(question, Question::Starves(port) | Question::Stuck(port) | Question::Blocked(port) if self.is_wait_open[port])
        {
            self.turns[part] += 1;
            if !self.turns[part].is_multiple_of(TURNS_FOR_ONE) {
                return Ok(Attempt::OutOfWork);
            }
        }
        let auditor = match &mut self.auditor {
            Some(auditor) => auditor,
            None => match Auditor::new(self.held.clone(), &*self.started.engine) {
                Ok(auditor) => self.auditor.insert(auditor),
                Err(reason) => return Ok(Attempt::NotApplicable(reason)),
            },
        };
        let attempt = budget.turn(|budget| auditor.answer(question, budget).map(Answer::Found));
        if let Err(Stop::Limit(limit)) = &attempt
            && !budget.only_pauses(limit)
        {
            // Without the states, no other question has an answer either.
            let is_shared = question == Question::MostAtOnce && matches!(limit.cause(), Limit::Memory(_));
            let others = Question::OF_A_PORT.map(|kind| kind(0));
            let failed = others.into_iter().filter(|_| is_shared).chain([question]);
            self.failures.extend(failed.map(|question| (question, limit.clone())));
        }
        attempt
    }

    fn close(&mut self, part: usize) {
        if let Asked::Waiting(question) = self.asked[part] {
            let port = question.port();
            self.open[port] -= 1;
            self.is_wait_open[port] &= question != Question::Wait(port);
            self.auditor.iter_mut().filter(|_| self.open[port] == 0).for_each(|auditor| auditor.release(port));
        }
    }

    fn kind(&self, part: usize) -> usize {
        self.asked[part].kind()
    }

    fn bytes(&self) -> usize {
        self.auditor.as_ref().map_or(0, Auditor::bytes)
    }

    fn forget(&mut self) {
        self.auditor = None;
        self.started.engine.forget();
    }

    fn terms(&self) -> Terms {
        self.started.terms
    }
}

/// The list's answers about a symmetric model whose protocol is relaxed.
struct Relaxing<'q, 'r> {
    asked: &'q [Asked],
    relaxation: &'r Relaxation<'r>,
    /// By port.
    auditors: FxHashMap<usize, RelaxedAuditor<'r>>,
}

impl<'q, 'r> Relaxing<'q, 'r> {
    fn new(asked: &'q [Asked], relaxation: &'r Relaxation<'r>) -> Relaxing<'q, 'r> {
        Relaxing { asked, relaxation, auditors: FxHashMap::default() }
    }
}

impl Contestant<Answer> for Relaxing<'_, '_> {
    fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Answer>, Stop> {
        let Asked::Waiting(question) = self.asked[part] else { return Ok(Attempt::NotApplicable(ANOTHERS)) };
        let open = || RelaxedAuditor::new(self.relaxation, question.port(), &Listing).expect("a list takes any system");
        let auditor = self.auditors.entry(question.port()).or_insert_with(open);
        match budget.turn(|budget| auditor.answer(question, budget).map(Answer::Found)) {
            // Such an error may take a breach of the protocol.
            Err(Stop::Error(_) | Stop::Limit(Limit::Other(_))) => Ok(Attempt::NotApplicable(ANOTHERS)),
            attempt => attempt,
        }
    }

    fn kind(&self, part: usize) -> usize {
        self.asked[part].kind()
    }

    fn bytes(&self) -> usize {
        self.auditors.values().map(RelaxedAuditor::bytes).sum()
    }

    fn forget(&mut self) {
        self.auditors.clear();
    }

    fn terms(&self) -> Terms {
        RELAXED
    }
}

impl Contestant<Answer> for (&[Asked], RatesSearch<'_>, &Interim<Gathered>) {
    fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Answer>, Stop> {
        let Asked::Rates(sets) = self.0[part] else { return Ok(Attempt::NotApplicable(ANOTHERS)) };
        let attempt = budget.turn(|budget| self.1.advance(sets, budget).map(|()| Answer::Rates));
        let rates = self.1.rates.clone();
        self.2.edit(|gathered| gathered.rates = rates);
        attempt
    }

    fn bytes(&self) -> usize {
        self.1.bytes()
    }

    fn forget(&mut self) {
        self.1.forget();
    }
}

struct Loading<'q, 'a> {
    asked: &'q [Asked],
    traffic: Traffic<'a>,
    /// The percentiles come after the means, which bear on a finding.
    are_means_open: bool,
}

impl Contestant<Answer> for Loading<'_, '_> {
    fn attempt(&mut self, part: usize, budget: &mut Budget) -> Result<Attempt<Answer>, Stop> {
        let traffic = &mut self.traffic;
        match self.asked[part] {
            Asked::Traffic => budget.turn(|budget| traffic.solve(budget).map(Answer::Traffic)),
            Asked::Percentiles if self.are_means_open => Ok(Attempt::OutOfWork),
            Asked::Percentiles => budget.turn(|budget| traffic.percentiles(budget).map(Answer::Percentiles)),
            Asked::Estimates(runs) => budget.turn(|budget| traffic.estimate(runs, budget).map(Answer::Estimates)),
            Asked::Waiting(_) | Asked::Rates(_) => Ok(Attempt::NotApplicable(ANOTHERS)),
        }
    }

    fn close(&mut self, part: usize) {
        self.are_means_open &= !matches!(self.asked[part], Asked::Traffic);
    }

    fn bytes(&self) -> usize {
        self.traffic.bytes()
    }

    fn forget(&mut self) {
        self.traffic.forget();
    }
}

/// The answers to some questions about waiting, each engine within about this much work.
pub fn ask(held: Held, questions: &[Question], work: u64, limits: &Limits) -> Result<Vec<Part<Found>>, Diagnostic> {
    let asked: Vec<Asked> = questions.iter().copied().map(Asked::Waiting).collect();
    let (mut engines, relaxation) = Waiting::all(held, &asked, Engine::Auto, limits);
    let mut relaxing = relaxation.as_ref().map(|relaxation| Relaxing::new(&asked, relaxation));
    let contestants = engines.iter_mut().map(|it| it as _).chain(relaxing.as_mut().map(|it| it as _));
    let outcomes = portfolio::run(asked.len(), contestants.collect(), work, limits)?;
    let found = |outcome: Result<Answer, portfolio::Unanswered>| match outcome {
        Ok(Answer::Found(found)) => Ok(found),
        Ok(_) => unreachable!("they were not asked for"),
        Err(unanswered) => Err(unanswered.limit),
    };
    Ok(outcomes.into_iter().map(found).collect())
}

pub struct Results {
    pub waits: Waits,
    pub rates: Rates,
    /// Whether the full set, and the smaller ones, have all been solved.
    pub sets: [Part<()>; 2],
    pub figures: Figures,
}

/// The answers so far.
pub struct Gathered {
    asked: Vec<Asked>,
    answers: Vec<Option<Answer>>,
    rates: Rates,
    /// Why no shares were asked for, if so.
    shares: Part<()>,
}

impl Gathered {
    /// If the work has to end at this limit.
    pub fn results(self, arbiter: &Arbiter, limit: &Limit) -> Results {
        let answers = self.answers.into_iter().map(|answer| answer.ok_or_else(|| limit.clone()));
        Results::new(arbiter, self.asked.into_iter().zip(answers), self.rates, self.shares)
    }
}

impl Results {
    fn new(
        arbiter: &Arbiter,
        answers: impl Iterator<Item = (Asked, Part<Answer>)>,
        rates: Rates,
        shares: Part<()>,
    ) -> Results {
        let (mut found, mut sets, mut figures) = (Vec::new(), [shares.clone(), shares], Figures::default());
        for answer in answers {
            match answer {
                (Asked::Waiting(question), Ok(Answer::Found(answer))) => found.push((question, Ok(answer))),
                (Asked::Waiting(question), Err(limit)) => found.push((question, Err(limit))),
                (Asked::Rates(which), outcome) => sets[which as usize] = outcome.map(drop),
                (_, Ok(Answer::Traffic(ports))) => figures.traffic = Some(Ok(ports)),
                (_, Ok(Answer::Percentiles(ports))) => figures.percentiles = Some(Ok(ports)),
                (_, Ok(Answer::Estimates(ports))) => figures.estimates = Some(Ok(ports)),
                (Asked::Traffic, Err(limit)) => figures.traffic = Some(Err(limit)),
                (Asked::Percentiles, Err(limit)) => figures.percentiles = Some(Err(limit)),
                (Asked::Estimates(_), Err(limit)) => figures.estimates = Some(Err(limit)),
                (_, Ok(_)) => unreachable!("each answers its own parts"),
            }
        }
        Results { waits: Waits::new(arbiter, &found), rates, sets, figures }
    }
}

/// The same arbiter with the start that chance has, and its traffic if that is asked for.
pub type Shares<'a> = Part<(&'a Arbiter<'a>, Option<Traffic<'a>>)>;

/// How to go about an audit.
pub struct Plan {
    pub engine: Engine,
    pub comparison: Comparison,
    /// For each contestant.
    pub work: u64,
    /// It is not known whether the arbiter has a dead end.
    pub seeks_dead_end: bool,
    /// For traffic: estimates in place of values.
    pub simulation: Option<Simulation>,
    pub errors_excluded: bool,
    /// Starvation settles the exit status, and no figures of a load are wanted.
    pub may_end_at_starvation: bool,
}

/// A circuit's own order has word after word, which costs 2^W where two words are compared.
fn order_of_coins(drawn: &Arbiter, limits: &Limits) -> Vec<Lit> {
    let Some(circuit) = drawn.circuit else { return Vec::new() };
    let (mut held, own) = (circuit.gates().clone(), circuit.gates().netlist.aig.gates.len());
    let (rules, events) = protocol(&drawn.bus, held.alphabet.outputs.len());
    let images = rules.add_to(&mut held);
    let waits: Vec<_> = events.waits.into_iter().map(|waits| images.of(waits)).collect();
    let waited: Vec<_> = held.netlist.latches.iter().filter(|it| waits.contains(&it.next)).map(|it| it.lit).collect();
    let budget = Budget::new("the search for an order", ORDER_WORK, limits);
    let order = symbolic::order_of_sources(&held, &waited, budget).unwrap_or_default();
    order.into_iter().filter(|source| source.gate() < own).collect()
}

/// The ports that starve even if all want one target, which is far easier to find in a switch. It is tried only if
/// their rates there differ.
fn starving_at_one_target(
    arbiter: &Arbiter,
    search: &mut RatesSearch,
    limits: &Limits,
) -> Result<Vec<(Question, Found)>, Diagnostic> {
    let Some(held) = Held::for_one_target(arbiter) else { return Ok(Vec::new()) };
    let budget = &mut Budget::new("the search for shares", ONE_TARGET_WORK, limits);
    let is_solved = part(search.advance(Sets::Full, budget))?.is_ok();
    if !is_solved || search.rates.most_skewed.as_ref().is_none_or(|set| set.skew().is_zero()) {
        return Ok(Vec::new());
    }
    let questions = Vec::from_iter((0..arbiter.ports()).map(Question::Starves));
    let answers = questions.iter().zip(ask(held, &questions, ONE_TARGET_WORK, limits)?);
    let answers = answers.filter_map(|(&question, found)| Some((question, found.ok()?)));
    Ok(answers.filter(|(_, found)| matches!(found, Found::Truth(Shown { value: true, .. }))).collect())
}

pub fn audit<'a>(
    arbiter: &'a Arbiter<'a>,
    shares: Shares<'a>,
    plan: &Plan,
    interim: &Interim<Gathered>,
    limits: &Limits,
) -> Result<Results, Diagnostic> {
    let mut asked: Vec<Asked> = Question::all(arbiter).into_iter().map(Asked::Waiting).collect();
    asked.extend(plan.seeks_dead_end.then_some(Asked::Waiting(Question::HasDeadEnd)));
    let has_shares = shares.as_ref().map(drop).map_err(Limit::clone);
    asked.extend(shares.iter().flat_map(|_| [Asked::Rates(Sets::Full), Asked::Rates(Sets::Smaller)]));
    let (drawn, traffic) = shares.unwrap_or((arbiter, None));
    let of_traffic = plan.simulation.map_or(vec![Asked::Traffic, Asked::Percentiles], |it| vec![Asked::Estimates(it)]);
    asked.extend(of_traffic.into_iter().filter(|_| traffic.is_some()));
    let answers = vec![None; asked.len()];
    interim.begin(Gathered { asked: asked.clone(), answers, rates: Rates::default(), shares: has_shares.clone() });
    let circuit = plan.errors_excluded.then(|| drawn.quicker_circuit(limits)).flatten();
    let drawn = &Arbiter { circuit: circuit.as_ref().or(drawn.circuit), ..drawn.clone() };
    let better_order = || order_of_coins(drawn, limits);
    let (mut engines, relaxation) = Waiting::all(Held::new(arbiter, &[]), &asked, plan.engine, limits);
    let mut rates = (&asked[..], RatesSearch::new(drawn, &plan.comparison, &better_order), interim);
    let is_worth_trying = has_shares.is_ok() && plan.work > ONE_TARGET_WORK;
    let starving = if is_worth_trying { starving_at_one_target(arbiter, &mut rates.1, limits)? } else { Vec::new() };
    let known = |asked: &Asked| {
        let found = starving.iter().find(|(question, _)| matches!(asked, Asked::Waiting(it) if it == question));
        found.map(|(_, found)| Answer::Found(found.clone()))
    };
    interim.edit(|gathered| gathered.answers = asked.iter().map(known).collect());
    let is_cut_short = !starving.is_empty() && plan.may_end_at_starvation;
    let work = if is_cut_short { plan.work.min(WORK_AFTER_STARVATION) } else { plan.work };
    let mut traffic = traffic.map(|traffic| Loading { asked: &asked, traffic, are_means_open: true });
    let mut contestants: Vec<&mut dyn Contestant<Answer>> = engines.iter_mut().map(|it| it as _).collect();
    let mut relaxing = relaxation.as_ref().map(|relaxation| Relaxing::new(&asked, relaxation));
    contestants.extend(relaxing.as_mut().map(|relaxing| relaxing as &mut dyn Contestant<Answer>));
    contestants.push(&mut rates);
    contestants.extend(traffic.as_mut().map(|traffic| traffic as &mut dyn Contestant<Answer>));
    // An engine leaves out a run that it has given before, so the first answer stays.
    let listener = |part: usize, answer: &Answer| {
        let answer = answer.clone();
        interim.edit(|gathered| gathered.answers[part] = gathered.answers[part].take().or(Some(answer)));
    };
    let mut overheard: Vec<_> =
        contestants.into_iter().map(|contestant| Overheard { contestant, listener: &listener }).collect();
    let outcomes = portfolio::run(asked.len(), overheard.iter_mut().map(|it| it as _).collect(), work, limits)?;
    let limit =
        |limit: Limit| if is_cut_short && !limit.is_users() { Limit::Other(CUT_SHORT.to_owned()) } else { limit };
    let answers = outcomes
        .into_iter()
        .zip(&asked)
        .map(|(outcome, asked)| outcome.or_else(|unanswered| known(asked).ok_or_else(|| limit(unanswered.limit))));
    Ok(Results::new(arbiter, asked.iter().copied().zip(answers), rates.1.rates, has_shares))
}
