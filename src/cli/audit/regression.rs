//! What a regression test looks for in the run of each finding.

use crate::formats::testbench::{Breach, Test};
use crate::gates::{Bus, Requester, Signal};
use crate::number::Rational;
use crate::query::audit::{Finding, Question, Report, Run};

/// What has no bound is followed this far, and a limit of the user's at most this far.
const ENDLESS: u64 = 300;
const LONGEST: u64 = 1 << 20;
/// Of a run that is random, in which two shares must differ from the intended ones by so many thousandths.
const SAMPLED_STEPS: u64 = 20_000;
const LEAST_SAMPLED_GAP: i64 = 30;

/// Halfway between the share that the favoured port has, and the one that it should have.
fn outweighs(report: &Report, question: &Question) -> Option<Breach> {
    let set = report.most_skewed.as_ref()?;
    let [more, less] = set.extremes().map(|(port, _)| port);
    let weight = |port: usize| question.comparison.weights.get(port).unwrap_or(&Rational::ONE).clone();
    let thousandths =
        |own: &Rational, other: &Rational| (&(own * &Rational::from(1000)) / &(own + other)).floor().to_i64();
    let (found, intended) =
        (thousandths(set.rate(more)?, set.rate(less)?)?, thousandths(&weight(more), &weight(less))?);
    let is_clear = found - intended >= if set.is_certain { 4 } else { LEAST_SAMPLED_GAP };
    is_clear.then_some(Breach::Outweighs(more, less, (found + intended) as u64 / 2))
}

/// Whether high inputs make a port ask and end its packet, low ones make it rest, and nothing is assumed of them.
fn is_plain(bus: &Bus) -> bool {
    let (own, assumed) = (bus.own_inputs(), bus.support([bus.stated]));
    let (high, low) = (bus.values(|_| true), bus.values(|_| false));
    let rests = |port: &Requester| !(low(port.asks) || bus.is_held && low(port.holds));
    own.into_iter().all(|input| !assumed.contains(&Signal::Input(input)))
        && bus.ports.iter().all(|port| rests(port) && high(port.asks) && (bus.is_held || high(port.is_last)))
}

/// None if no run of a sensible length tells the finding from chance.
pub fn test(report: &Report, question: &Question, run: &Run) -> Option<Test> {
    let (bus, port, is_endless) = (&report.bus, run.port.unwrap_or(0), run.trace.repeats_from.is_some());
    let inputs = || run.trace.alphabet.inputs.all();
    let rounds = |needed: u64| if is_endless { Some(needed + 1).filter(|&rounds| rounds <= LONGEST) } else { Some(0) };
    // The test knows only the assumptions of the flags.
    let can_draw = !report.has_own_assumptions;
    let (breach, rounds, random) = match run.shows {
        Finding::Starvation => (Breach::OvertakenBeyond(port, ENDLESS), rounds(ENDLESS)?, Vec::new()),
        Finding::Stuck | Finding::Blocked => {
            let own = bus.own_inputs();
            let breach = if run.shows == Finding::Stuck { Breach::WaitsBeyond } else { Breach::IdleBeyond };
            (breach(port, ENDLESS), ENDLESS + 1, inputs().filter(|input| can_draw && !own.contains(input)).collect())
        }
        Finding::Unequal if is_endless => (outweighs(report, question)?, 10 * ENDLESS, Vec::new()),
        Finding::Unequal if can_draw && !bus.is_held => {
            let fixed = bus.support(
                bus.ports
                    .iter()
                    .chain(&bus.neighbours)
                    .flat_map(|port| [port.asks].into_iter().chain(port.target.clone())),
            );
            (
                outweighs(report, question)?,
                SAMPLED_STEPS,
                inputs().filter(|&it| !fixed.contains(&Signal::Input(it))).collect(),
            )
        }
        Finding::Unequal | Finding::Biased => return None,
        Finding::Multiple => (Breach::Multiple, 0, Vec::new()),
        Finding::Interrupted => (Breach::Interrupted, 0, Vec::new()),
        Finding::Unbalanced => (Breach::Unbalanced(ENDLESS), rounds(ENDLESS)?, Vec::new()),
        Finding::Wait => {
            (Breach::WaitsBeyond(port, question.max_wait?), rounds(question.max_wait?.min(LONGEST))?, Vec::new())
        }
        Finding::Overtakes => (
            Breach::OvertakenBeyond(port, question.max_overtakes?),
            rounds(question.max_overtakes?.min(LONGEST))?,
            Vec::new(),
        ),
    };
    let draws = matches!(run.shows, Finding::Stuck | Finding::Blocked) || run.shows == Finding::Unequal && !is_endless;
    // In a mended design, a rival that stays in the middle of a transaction would still keep the port waiting.
    let winds_down = run.shows == Finding::Stuck && can_draw && is_plain(bus);
    Some(Test { breach, rounds, random: draws.then_some(random), winds_down })
}
