//! The starts that a reset can leave, and whether unknown values matter, against a search of every case.

use std::collections::BTreeSet;

use super::{value, wiring};
use crate::circuit::design::Design;
use crate::circuit::interface::Interface;
use crate::circuit::names::prefer;
use crate::circuit::reset::SETTLING_CYCLES;
use crate::circuit::{Doubt, Wired};
use crate::diagnostic::Diagnostic;
use crate::gates::{Check, CheckKind, Circuit, Lit, Netlist, Pin};
use crate::ir::{Machine, Trace, has_bit};
use crate::limits::{Limits, Stop};
use crate::query::unknowns::can_change;
use crate::testing::seeds;

/// An input is a number with these bits.
const RESET: usize = 1;
const REQUESTS: usize = 0b110;
const GO: usize = 1 << 3;
const COIN: usize = 1 << 4;
const X: usize = 1 << 5;
const INPUTS: usize = 1 << 6;

type State = Vec<bool>;

/// A `plain` one tosses no coin during the reset, and its assumption reads no latch.
fn random_design(random: &mut fastrand::Rng, is_plain: bool) -> Netlist {
    let mut netlist = Netlist::default();
    let [reset, first, second, go, coin] =
        ["rst", "req[0]", "req[1]", "go", "dice"].map(|name| netlist.add_input(name.to_owned()));
    let x = netlist.add_unknown("x".to_owned(), Diagnostic::remark("an x"));
    let mut lits = vec![first, second, go];
    for latch in 0..random.usize(1..5) {
        lits.push(netlist.add_latch(format!("q[{latch}]"), [None, Some(false), Some(true)][random.usize(..3)]));
    }
    let pick = |random: &mut fastrand::Rng, lits: &[Lit]| lits[random.usize(..lits.len())].inverted_if(random.bool());
    if random.bool() {
        let read = [&lits[..if is_plain { 3 } else { lits.len() }], &[reset]].concat();
        let broken = netlist.aig.and(pick(random, &read), pick(random, &read));
        let (name, kind) = ("polite".to_owned(), CheckKind::Assumption);
        netlist.checks.push(Check { name, kind, broken, premise: Lit::TRUE, place: None });
    }
    let guard = netlist.aig.all([0; 2].map(|_| pick(random, &lits[3..])));
    lits.extend([netlist.aig.and(guard, x), netlist.aig.and(coin, if is_plain { !reset } else { Lit::TRUE })]);
    for gate in 0..6 {
        let [a, b, c] = [0; 3].map(|_| pick(random, &lits));
        lits.push(if gate % 2 == 0 { netlist.aig.and(a, b) } else { netlist.aig.mux(a, b, c) });
    }
    for latch in 0..netlist.latches.len() {
        let (running, sampled) = (pick(random, &lits), pick(random, &lits));
        let held = [running, sampled, Lit::FALSE, Lit::TRUE][random.usize(..4)];
        netlist.latches[latch].next = netlist.aig.mux(reset, held, running);
    }
    netlist.outputs = (0..2).map(|port| Pin { name: format!("gnt[{port}]"), lit: pick(random, &lits) }).collect();
    netlist.settled().ok().unwrap()
}

fn random_arbiters(is_plain: bool) -> impl Iterator<Item = (u64, Netlist, Wired)> {
    seeds(300).filter_map(move |seed| {
        let design = random_design(&mut fastrand::Rng::with_seed(seed), is_plain);
        let interface = Interface { clocks: Some(Vec::new()), ..Interface::default() };
        match Wired::new(
            &Design { interface, ..design.clone().into() },
            &wiring("audit reset=rst random=dice"),
            &Limits::default(),
        ) {
            Ok((wired, _)) => Some((seed, design, wired)),
            Err(Stop::Error(error)) if ["E0604", "E0632"].contains(&error.code) => None,
            Err(stop) => panic!("seed {seed}: {stop:?}"),
        }
    })
}

fn next(design: &Netlist, state: &State, input: usize) -> State {
    design.latches.iter().map(|latch| value(design, latch.next, input, state)).collect()
}

fn is_allowed(design: &Netlist, state: &State, input: usize) -> bool {
    design.checks.iter().all(|check| !value(design, check.broken, input, state))
}

fn power_ups(design: &Netlist) -> impl Iterator<Item = State> {
    let all =
        (0..1 << design.latches.len()).map(|bits| (0..design.latches.len()).map(|at| bits >> at & 1 == 1).collect());
    all.filter(|state: &State| design.latches.iter().zip(state).all(|(latch, &value)| latch.initial != Some(!value)))
}

/// Pairs of states. The second gets any allowed input without the `low` bits, and the first gets what `at_rest` makes of it.
fn after_reset(design: &Netlist, low: usize, at_rest: impl Fn(usize) -> usize) -> BTreeSet<[State; 2]> {
    let mut pairs: BTreeSet<[State; 2]> = power_ups(design).map(|state| [state.clone(), state]).collect();
    let mut ends = BTreeSet::new();
    for cycle in 0.. {
        if cycle >= SETTLING_CYCLES {
            if pairs.is_subset(&ends) {
                return ends;
            }
            ends.extend(pairs.iter().cloned());
        }
        let inputs = || (0..INPUTS).filter(|input| input & (RESET | low) == RESET);
        let mut moves: Vec<_> = pairs.iter().flat_map(|pair| inputs().map(move |input| (pair, input))).collect();
        prefer(&mut moves, |(pair, input)| is_allowed(design, &pair[1], *input));
        let step = |(pair, input): (&[State; 2], usize)| {
            [next(design, &pair[0], at_rest(input)), next(design, &pair[1], input)]
        };
        let after: BTreeSet<_> = moves.into_iter().map(step).collect();
        if std::mem::replace(&mut pairs, after) == pairs {
            break;
        }
    }
    pairs
}

fn listed_starts(circuit: &Circuit) -> Vec<Vec<u64>> {
    let start = &circuit.gates().start;
    let mut states: Vec<Vec<u64>> = start.states.iter().map(|(state, _)| state.clone()).collect();
    for latch in &start.unknown {
        states.extend(states.clone().into_iter().map(|state| vec![state[0] | 1 << latch]));
    }
    // Where there are too many to list, a start that the reset cannot leave has no step.
    let netlist = &circuit.gates().netlist;
    let bits = |state: &[u64]| (0..netlist.latches.len() as u32).map(|place| has_bit(state, place)).collect::<State>();
    if netlist.latches.len() > circuit.own_latches {
        states.retain(|state| (0..INPUTS).any(|input| value(netlist, netlist.constraint, input, &bits(state))));
    }
    states
}

#[test]
fn the_starts_are_all_that_a_reset_can_leave() {
    let (mut chosen, mut unlisted) = (0, 0);
    for (seed, design, wired) in random_arbiters(false) {
        let (kept, circuit) = (&wired.kept, &*wired.circuit);
        let mut ends = after_reset(&design, 0, |input| input);
        if circuit.gates().netlist.latches.len() > kept.len() {
            ends.retain(|[state, _]| (0..INPUTS).any(|input| input & RESET == 0 && is_allowed(&design, state, input)));
            unlisted += 1;
        }
        let expected: Vec<State> = ends.iter().map(|[state, _]| kept.iter().map(|&at| state[at]).collect()).collect();
        let unpacked = |state: &[u64]| (0..kept.len() as u32).map(|place| has_bit(state, place)).collect::<State>();
        let starts = listed_starts(circuit);
        // The reset's length is not varied for the sake of a latch that is overwritten before it is read.
        let counts = |latch: &usize| wired.has_any_start || !wired.resetting.unread.contains(latch);
        let counted = |state: State| Vec::from_iter(state.into_iter().zip(kept).map(|(bit, at)| bit && counts(at)));
        let found: BTreeSet<State> = starts.iter().map(|state| counted(unpacked(state))).collect();
        assert_eq!(found, expected.into_iter().map(counted).collect(), "seed {seed}");
        chosen += usize::from(wired.has_any_start);

        for start in starts {
            let trace = Trace::through(circuit as &dyn Machine, vec![Some(start.clone().into())], Vec::new());
            let stimulus = wired.stimulus(&trace, &Limits::default()).unwrap();
            let number =
                |levels: &Vec<bool>| levels.iter().rev().fold(0, |number, &level| 2 * number + usize::from(level));
            let end = |state| stimulus.reset.iter().fold(state, |state, levels| next(&design, &state, number(levels)));
            let arrives = |state: State| kept.iter().map(|&at| state[at]).eq(unpacked(&start));
            assert!(power_ups(&design).map(end).any(arrives), "seed {seed}");
        }
    }
    assert!(chosen > 20 && unlisted > 0, "{chosen} chosen, {unlisted} not listed");
}

fn can_differ(design: &Netlist, resting_go: bool) -> bool {
    let at_rest = |input: usize| input & !(GO | X) | if resting_go { GO } else { 0 };
    let mut seen = after_reset(design, REQUESTS | COIN, at_rest);
    let mut waiting = Vec::from_iter(seen.iter().cloned());
    while let Some([first, second]) = waiting.pop() {
        for input in (0..INPUTS).filter(|input| input & RESET == 0 && is_allowed(design, &second, *input)) {
            let differs =
                |pin: &Pin| value(design, pin.lit, input & !X, &first) != value(design, pin.lit, input, &second);
            if design.outputs.iter().any(differs) {
                return true;
            }
            let pair = [next(design, &first, input & !X), next(design, &second, input)];
            waiting.extend(seen.insert(pair.clone()).then_some(pair));
        }
    }
    false
}

#[test]
fn unknown_values_are_refused_just_when_they_can_change_an_output() {
    let (mut harmful, mut harmless) = (0, 0);
    // A start that depends on the reset's length is refused before this is asked.
    for (seed, design, wired) in random_arbiters(true).filter(|(.., wired)| wired.restless().is_empty()) {
        let doubts = wired.doubts();
        let doubts: Vec<&Doubt> = doubts.iter().collect();
        let expected = can_differ(&design, wired.resting[GO.ilog2() as usize]);
        assert_eq!(can_change(&wired, &doubts, None, &Limits::default()).unwrap(), expected, "seed {seed}");
        harmful += usize::from(expected);
        harmless += usize::from(!expected && !doubts.is_empty());
    }
    assert!(harmful > 20 && harmless > 10, "{harmful} harmful, {harmless} harmless");
}
