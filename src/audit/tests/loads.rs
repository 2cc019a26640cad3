//! Traffic: the listed chain against the brute force, and a load of the text and the simulation against that chain.

use super::brute_force::Asking;
use super::{arbiter, for_random_arbiters, is_near, random_arbiter};
use crate::audit::{Arbiter, Arrivals, Traffic, Under};
use crate::budget::Budget;
use crate::limits::Limits;
use crate::lower::Program;
use crate::measure::{Bounds, Observer, Value};
use crate::number::Rational;
use crate::simulate::Simulation;
use crate::testing::{compile, seeded};

fn traffic<'a>(arbiter: &'a Arbiter<'a>, arrivals: Arrivals<'a>) -> Traffic<'a> {
    Traffic::new(arbiter, arrivals, Rational::new(1, 1 << 30), usize::MAX)
}

fn budget() -> Budget {
    Budget::unbounded(&Limits::default())
}

/// For each port, its throughput, its mean wait and its 99th percentile.
fn figures(mut traffic: Traffic) -> Option<Vec<[Value; 3]>> {
    let ports = traffic.solve(&mut budget()).ok()?.into_iter().zip(traffic.percentiles(&mut budget()).unwrap());
    Some(ports.map(|(port, p99)| [Value::Finite(port.throughput), port.mean_wait, p99.unwrap()]).collect())
}

#[test]
fn traffic_follows_the_definitions() {
    for_random_arbiters(20, |arbiter, game, text| {
        let found = traffic(arbiter, Arrivals::Coins(&Rational::new(1, 4))).solve(&mut budget());
        let expected = game.averages(Asking::Load(0.25));
        assert_eq!(found.is_ok(), expected.is_some(), "{text}");
        for (found, [served, waiting]) in found.into_iter().flatten().zip(expected.into_iter().flatten()) {
            assert!(is_near(&found.throughput.lower, served), "{text}");
            let is_right = |wait: &Bounds| is_near(&wait.upper, waiting / served);
            assert!(found.mean_wait.finite().map_or(served < 1e-9, is_right), "{text}");
        }
    });
}

/// Each is the traffic of a quarter. The second tosses its coins a step early, and the third reads a free input.
const QUARTERS: [&str; 3] = [
    "load l drives req { for p in proc { if past(req[p] && !gnt[p]) || flip(1/4) { emit req[p]; } } }",
    "load l drives req, go { var due[proc]: bool = flip(1/4); if flip(1/2) { emit go; }
       for p in proc { due[p]' = flip(1/4); if past(req[p] && !gnt[p]) || due[p] { emit req[p]; } } }",
    "load l drives req { for p in proc { if past(req[p] && !gnt[p]) || flip(1/4) && (go || !go) { emit req[p]; } } }",
];

#[test]
fn a_load_of_the_text_agrees_with_the_same_traffic_as_a_number() {
    let overlap = |(a, b): (&Value, &Value)| match (a, b) {
        (Value::Finite(a), Value::Finite(b)) => a.lower <= b.upper && b.lower <= a.upper,
        _ => a == b,
    };
    let texts = seeded(24, random_arbiter).filter(|text| !text.contains("assume"));
    for text in texts.zip(QUARTERS.iter().cycle()).map(|(text, load)| text + load) {
        let program = Program::new(compile(&text));
        let (model, arbiter, quarter) = (&*program.model, arbiter(&program), Rational::new(1, 4));
        let observer = Observer::new(model.into(), Some(&model.loads[0]), None).unwrap();
        let under = Under::new(&arbiter, &observer, (model, &model.loads[0]), &[]);
        let [expected, found] =
            [Arrivals::Coins(&quarter), Arrivals::Under(&under)].map(|it| figures(traffic(&arbiter, it)).unwrap());
        assert!(expected.iter().flatten().zip(found.iter().flatten()).all(overlap), "{expected:?} {found:?} {text}");
    }
}

#[test]
fn estimates_cover_the_values() {
    let (load, mut compared, mut missed) = (Rational::new(1, 4), 0, Vec::new());
    for_random_arbiters(12, |arbiter, _, text| {
        let simulation = Simulation { steps: 6400, seed: compared };
        let estimates = traffic(arbiter, Arrivals::Coins(&load)).estimate(simulation, &mut budget());
        let Some(values) = figures(traffic(arbiter, Arrivals::Coins(&load))) else { return };
        assert!(estimates.is_ok() || !arbiter.dead_ends.is_empty(), "{text}");
        for (port, values) in estimates.into_iter().flatten().zip(values) {
            for (estimate, value) in [port.throughput, port.mean, port.quantile].into_iter().zip(values) {
                let (Ok(estimate), Value::Finite(value)) = (estimate, value) else { continue };
                let is_missed = estimate.ends().lower > value.upper || estimate.ends().upper < value.lower;
                missed.extend(is_missed.then(|| format!("{estimate:?} for {value}\n{text}")));
                compared += 1;
            }
        }
    });
    assert!(compared > 100 && missed.len() as u64 <= 2 + compared / 40, "{compared}\n{}", missed.join("\n"));
}
