//! The explicit engine, the rates and the traffic, against a brute force on random models and circuits.

mod brute_force;
mod circuits;
mod loads;
mod reading;
mod relaxed;

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use num_traits::ToPrimitive;

use self::brute_force::{Asking, Game};
use self::reading::Reading;
use super::rates::{SetSearch, sets, targets};
use super::{Arbiter, Auditor, Claim, Comparison, Held, Question, RatesSearch, SetRates, Sets, Survey, Waits, replay};
use crate::budget::Budget;
use crate::gates::{Circuit, Lit, Tossing};
use crate::ir::{Input, Machine, Path, Runner, Transition};
use crate::limits::{Limit, Limits};
use crate::listing::Listing;
use crate::lower::Program;
use crate::marked::{Bound, Engine, Marked};
use crate::model::Structure;
use crate::number::Rational;
use crate::sat::Sat;
use crate::sat::tests::unless_by_chance;
use crate::symbolic::Symbolic;
use crate::testing::oracle::Table;
use crate::testing::searches::finish;
use crate::testing::{compile, seeded, seeds};

const SIGNALS: &str = "input req[proc];\ninput go;\noutput gnt[proc];\n";

/// Half of them name no port, and so have the rotations.
pub(super) fn random_arbiter(rng: &mut Rng) -> String {
    let (ports, is_ring, is_random) = (rng.usize(2..=3), rng.bool(), rng.u8(..3) == 0);
    let port = |rng: &mut Rng| match rng.usize(..if is_ring { 3 } else { 5 }) {
        near @ ..3 => ["turn", "next(turn)", "prev(turn)"][near].to_owned(),
        _ => format!("proc({})", rng.usize(1..=ports)),
    };
    let test = |rng: &mut Rng| {
        let atom = match rng.u8(..6) {
            0 => "go".to_owned(),
            1 => "busy".to_owned(),
            _ => format!("req[{}]", port(rng)),
        };
        if rng.u8(..4) == 0 { format!("!{atom}") } else { atom }
    };
    let effect = |rng: &mut Rng, granted: &str| {
        let second = if rng.u8(..10) == 0 { format!("emit gnt[{}]; ", port(rng)) } else { String::new() };
        let turn = if rng.bool() { format!("next({granted})") } else { port(rng) };
        let busy = ["busy", "!busy", "true", "false", "go"][rng.usize(..5)];
        format!(
            "{}{second}turn' = {turn}; busy' = {busy};",
            if rng.u8(..8) == 0 { String::new() } else { format!("emit gnt[{granted}]; ") }
        )
    };
    let mut text = format!("model random;\nprocesses {ports};\n{SIGNALS}process arbiter {{\n");
    text += &format!(
        "  var turn: proc = {};\n  var busy: bool = false;\n",
        if is_ring { "uniform(p in proc)" } else { "proc(1)" }
    );
    for _ in 0..rng.usize(1..=5) {
        let (granted, other) = (port(rng), port(rng));
        let guard = match rng.u8(..4) {
            0 => format!("{} && {}", test(rng), test(rng)),
            1 => format!("{} && req[{granted}]", test(rng)),
            _ => format!("req[{granted}]"),
        };
        let body = match is_random && rng.bool() {
            true => format!("if flip(1/3) {{ {} }} else {{ {} }}", effect(rng, &granted), effect(rng, &other)),
            false => effect(rng, &granted),
        };
        text += &format!("  when {guard} -> {{ {body} }}\n");
    }
    text += &format!("  otherwise -> {{ {} }}\n}}\n", effect(rng, "turn"));
    let assumptions = [
        "assume go || !forall(p in proc: req[p]);\n",
        "assume !forall(p in proc: req[p]);\n",
        "assume !(go && arbiter.busy);\n",
    ];
    text + assumptions.get(rng.usize(..12)).unwrap_or(&"")
}

fn of_machine<'m>(machine: &'m dyn Machine, has_assumptions: bool) -> Arbiter<'m> {
    let (bus, dead_ends) = (Reading::plain(machine.alphabet().processes).bus(), Default::default());
    Arbiter {
        machine,
        circuit: None,
        program: None,
        has_assumptions,
        unknowns: 0..0,
        bus,
        dead_ends,
        symmetries: Vec::new(),
    }
}

pub(super) fn arbiter(program: &Program) -> Arbiter<'_> {
    let symmetries = Structure::of(&program.model).group().generators().to_vec();
    Arbiter { symmetries, program: Some(program), ..of_machine(program, !program.model.assumes.is_empty()) }
}

pub fn of_circuit(circuit: &Circuit) -> Arbiter<'_> {
    Arbiter { circuit: Some(circuit), ..of_machine(circuit, circuit.gates().constraint() != Lit::TRUE) }
}

pub fn waits(arbiter: &Arbiter, engine: &dyn Engine, in_turns: bool) -> Waits {
    waits_of(Held::new(arbiter, &[]), engine, in_turns)
}

fn waits_of(held: Held, engine: &dyn Engine, in_turns: bool) -> Waits {
    let (arbiter, mut auditor) = (held.arbiter, Auditor::new(Arc::new(held), engine).unwrap());
    let answer = |question| {
        let found = unless_by_chance(in_turns, |budget| budget.turn(|it| auditor.answer(question, it)));
        (question, found.ok_or(Limit::Branches))
    };
    Waits::new(arbiter, &Question::all(arbiter).into_iter().map(answer).collect::<Vec<_>>())
}

fn set_rates(
    arbiter: &Arbiter,
    (set, target): (&[usize], u64),
    tossing: &Tossing,
    max_branches: usize,
) -> Option<SetRates> {
    let mut search = SetSearch::new(set.to_vec(), target, 1);
    finish(true, |budget| budget.turn(|budget| search.solve(arbiter, tossing, max_branches, budget)))
}

fn survey(held: &Held) -> Survey {
    Survey::new(held, usize::MAX, &mut Budget::unbounded(&Limits::default())).unwrap()
}

/// Each with plain ports, and with random ones.
fn for_random_arbiters(count: u64, mut test: impl FnMut(&Arbiter, &Game, &str)) {
    let mut both = |plain: Arbiter, game: &dyn Fn(&Reading) -> Game, text: &str| {
        let mut rng = Rng::with_seed(text.bytes().fold(0, |seed, byte| crate::ir::mix(seed, byte.into())));
        let random = Reading::random(plain.ports(), &mut rng);
        // As in a query, since such an assumption may read a coin, and the constraint of gates cannot.
        let circuit = plain.circuit.filter(|_| random.bus().assumption == crate::gates::Lit::TRUE);
        let other = Arbiter { bus: random.bus(), circuit, symmetries: Vec::new(), ..plain.clone() };
        for (reading, mut arbiter) in [(Reading::plain(plain.ports()), plain), (random, other)] {
            let (game, text) = (game(&reading), format!("{text}\n{reading:?}"));
            let (dead_ends, starts_dead) =
                survey(&Held::new(&arbiter, &[])).dead_ends(false, &Limits::default()).unwrap();
            assert_eq!(starts_dead, game.has_dead_start(), "{text}");
            assert!(dead_ends.is_empty() || arbiter.may_have_dead_ends(), "{text}");
            arbiter.dead_ends = dead_ends;
            if !starts_dead {
                test(&arbiter, &game, &text);
            }
        }
    };
    for text in seeded(count, random_arbiter) {
        let program = Program::new(compile(&text));
        let table = Table::build(&program.model).unwrap();
        both(arbiter(&program), &|reading| Game::of_table(&table, reading), &text);
    }
    for seed in seeds(count) {
        let circuit = circuits::random_circuit(seed);
        both(
            of_circuit(&circuit),
            &|reading| circuits::game(&circuit, reading),
            &format!("the circuit of seed {seed}"),
        );
    }
}

fn is_near(exact: &Rational, rounded: f64) -> bool {
    (exact.to_big().to_f64().unwrap() - rounded).abs() < 1e-6 * rounded.max(1.0)
}

#[test]
fn waits_follow_the_definitions() {
    let (limits, mut kinds, mut seen) = (Limits::default(), BTreeSet::new(), BTreeSet::new());
    // Those that the SAT engine leaves open, and those that it finds.
    let mut traps = [0; 2];
    for_random_arbiters(100, |arbiter, game, text| {
        let held = || Held::new(arbiter, &[]);
        let expected = |port| (game.wait(port), game.overtakes(port), game.starves(port), game.stuck(port));
        let expected =
            Vec::from_iter((0..arbiter.ports()).map(|it| (expected(it), game.blocked(it), game.cannot_end(it))));
        let mut answers = vec![waits_of(held(), &Listing, true), waits_of(held().by_rules(), &Listing, false)];
        if held().has_gates() {
            let mut solved = waits_of(held(), &Sat, text.len().is_multiple_of(2));
            // Only a trap that depends on chance may be left open.
            for (own, listed) in solved.ports.iter_mut().zip(&answers[0].ports) {
                for (own, listed) in [(&mut own.starves, &listed.starves), (&mut own.blocked, &listed.blocked)] {
                    traps[usize::from(own.is_ok())] += usize::from(listed.as_ref().unwrap().value);
                    *own = own.clone().or(listed.clone());
                }
            }
            answers.extend([solved, waits_of(held(), &Symbolic::default(), false)]);
        }
        let excused = waits_of(held().excusing(survey(&held()).hopeless(&held(), &limits).unwrap()), &Listing, false);
        let confirm = |run: Option<Path>, claim| {
            run.inspect(|run| assert!(replay(arbiter, run, claim, &limits).is_ok(), "{claim:?}\n{text}"));
        };
        for (port, found) in excused.ports.into_iter().enumerate() {
            let blocked = found.blocked.unwrap();
            assert_eq!(blocked.value, expected[port].1, "port {port}\n{text}");
            confirm(blocked.run, Claim::Blocked(port));
        }
        for waits in answers {
            for ((port, found), &(expected, is_blocked, cannot_end)) in
                waits.ports.into_iter().enumerate().zip(&expected)
            {
                let (wait, overtakes) = (found.wait.unwrap(), found.overtakes.unwrap());
                let (starves, stuck, blocked) = (found.starves.unwrap(), found.stuck.unwrap(), found.blocked.unwrap());
                assert_eq!((wait.value, overtakes.value, starves.value, stuck.value), expected, "port {port}\n{text}");
                assert!(blocked.value == is_blocked || blocked.value && stuck.value, "port {port}\n{text}");
                assert!(!(arbiter.can_go_quiet() && stuck.value) || blocked.value, "port {port}\n{text}");
                // A design that never takes a last beat leaves a port that offers one waiting for ever.
                let is_refused = !arbiter.may_not_end() && (starves.value || blocked.value);
                let is_excused = stuck.value || is_refused;
                assert!(found.cannot_end.unwrap().value == cannot_end || is_excused, "port {port}\n{text}");
                let is_endless = [wait.value, overtakes.value].map(|count| count == Bound::Unbounded);
                kinds.insert((arbiter.circuit.is_some(), is_endless, starves.value, stuck.value));
                seen.insert(("blocked", is_blocked, stuck.value));
                seen.insert(("starves", starves.value, arbiter.bus.has_transactions() && is_endless[1]));
                confirm(wait.run, Claim::Wait(port, wait.value));
                confirm(overtakes.run, Claim::Overtakes(port, overtakes.value));
                confirm(starves.run, Claim::Starves(port));
                confirm(stuck.run, Claim::Stuck(port));
                confirm(blocked.run, Claim::Blocked(port));
            }
            let (most, interrupted, unbalanced) =
                (waits.most_at_once.unwrap(), waits.interrupted.unwrap(), waits.unbalanced.unwrap());
            let expected = (game.most_at_once(), game.interrupted(), game.unbalanced());
            assert_eq!((most.value, interrupted.value, unbalanced.value), expected, "{text}");
            seen.insert(("interrupted", interrupted.value, arbiter.bus.is_held));
            seen.insert(("unbalanced", unbalanced.value, arbiter.bus.sinks.is_empty()));
            seen.insert(("dead ends", arbiter.dead_ends.is_empty(), false));
            confirm(most.run, Claim::AtOnce(most.value));
            confirm(interrupted.run, Claim::Interrupted);
            confirm(unbalanced.run, Claim::Unbalanced);
        }
    });
    assert!(kinds.len() >= 12 && seen.len() >= 15, "the arbiters are too much alike: {kinds:?} {seen:?}");
    assert!(4 * traps[0] < traps[1], "{traps:?}");
}

#[test]
fn a_port_that_starves_at_one_target_starves() {
    let mut starving = 0;
    for seed in seeds(50) {
        let circuit = circuits::random_circuit(seed);
        let mut arbiter = of_circuit(&circuit);
        let go = crate::gates::Signal::Input(arbiter.input_signals("go").start);
        let go = arbiter.bus.signal(go);
        arbiter.bus.ports.iter_mut().for_each(|port| port.target = vec![go]);
        let held = || Held::for_one_target(&arbiter).unwrap();
        let narrowed = [&Listing as &dyn Engine, &Symbolic::default()].map(|engine| waits_of(held(), engine, false));
        for (port, whole) in waits(&arbiter, &Listing, false).ports.into_iter().enumerate() {
            let [listed, found] = narrowed.each_ref().map(|waits| waits.ports[port].starves.clone().unwrap());
            assert!(listed.value == found.value && (!found.value || whole.starves.unwrap().value), "seed {seed}");
            found.run.inspect(|run| drop(replay(&arbiter, run, Claim::Starves(port), &Limits::default()).unwrap()));
            starving += usize::from(found.value);
        }
    }
    assert!(starving > 0);
}

#[test]
fn a_neighbour_is_like_a_port_with_a_target_of_its_own() {
    for seed in seeds(50) {
        let circuit = circuits::random_circuit(seed);
        let [mut beside, mut apart] = [(); 2].map(|()| of_circuit(&circuit));
        let last = beside.ports() - 1;
        beside.bus.neighbours = beside.bus.ports.split_off(last);
        apart.bus.ports.iter_mut().enumerate().for_each(|(port, it)| it.target = vec![(port == last).into()]);
        let values = |arbiter: &Arbiter, engine: &dyn Engine| {
            let ports = waits(arbiter, engine, false).ports.into_iter().take(last);
            let truths = |it: super::PortWaits| [it.starves, it.stuck, it.blocked].map(|it| it.unwrap().value);
            Vec::from_iter(ports.map(|it| (it.wait.clone().unwrap().value, truths(it))))
        };
        for engine in [&Listing as &dyn Engine, &Symbolic::default()] {
            assert_eq!(values(&beside, engine), values(&apart, &Listing), "seed {seed}");
        }
    }
}

#[test]
fn rates_follow_the_definitions() {
    let limits = Limits::default();
    for_random_arbiters(50, |arbiter, game, text| {
        let (mut skews, mut left_out) = (Vec::new(), 0);
        // Against the circuit's own order: latches before inputs, and each from the last.
        let sources = arbiter.circuit.map(|circuit| &circuit.gates().netlist).into_iter().flat_map(|netlist| {
            netlist.inputs.iter().map(|pin| pin.lit).chain(netlist.latches.iter().map(|latch| latch.lit))
        });
        let tossing = Tossing::beginning_with(sources.rev().collect());
        let of_target = |(target, members): (u64, Vec<usize>)| {
            sets(members.len())
                .into_iter()
                .map(move |set| (Vec::from_iter(set.into_iter().map(|at| members[at])), target))
        };
        for (set, target) in targets(arbiter).unwrap().into_iter().flat_map(of_target) {
            match (set_rates(arbiter, (&set, target), &tossing, usize::MAX), game.averages(Asking::Set(&set, target))) {
                (Some(found), Some(expected)) => {
                    assert!(set.iter().zip(&found.rates).all(|(&port, it)| is_near(it, expected[port][0])), "{text}");
                    replay(arbiter, &found.run(arbiter, &limits).unwrap(), Claim::Example, &limits).unwrap();
                    skews.push(found.skew());
                }
                (None, None) => left_out += 1,
                (found, expected) => panic!("{found:?} against {expected:?}\n{text}"),
            }
        }
        let comparison = Comparison::default();
        let mut search = RatesSearch::new(arbiter, &comparison, &Vec::new);
        for sets in [Sets::Full, Sets::Smaller] {
            finish(true, |budget| budget.turn(|budget| search.advance(sets, budget)));
        }
        let by_orbits = search.rates;
        // A port that is alone at its second target is not tried.
        assert!(
            arbiter.bus.has_targets() || (by_orbits.solved, by_orbits.left_out) == (skews.len(), left_out),
            "{text}"
        );
        let skew = by_orbits.most_skewed.map(|set| set.skew()).unwrap_or_default();
        assert_eq!(skew, skews.into_iter().max().unwrap_or_default(), "{text}");
    });
}

#[test]
fn rates_are_the_same_with_one_state_for_each_orbit() {
    let picks = [
        "argmin(p in proc where req[p]: rank[p])",
        "weighted(p in proc where req[p]: rank[p] + int(id(p) <= 2))",
        "argmin(p in proc where req[p]: rank[p] + 4 * int(p == boss && id(p) != 4))",
    ];
    for (pick, assumption) in picks.into_iter().zip(["", "assume go || !req[boss];", ""]) {
        let program = Program::new(compile(&format!(
            "model m; processes 4; {SIGNALS} var rank[proc]: 1..4 = shuffle(); var boss: proc = uniform(p in proc);
             {assumption} process a {{ when go && exists(p in proc: req[p]) -> {{ let w = {pick}; emit gnt[w];
               rank[w]' = 4; for p in proc where rank[p] > rank[w] {{ rank[p]' = rank[p] - 1; }} }} }}"
        )));
        let (arbiter, mut reduced) = (arbiter(&program), 0);
        for set in sets(4) {
            let [plain, alike] = [usize::MAX, 0].map(|few_ports| {
                let (mut search, budget) =
                    (SetSearch::new(set.clone(), 0, 1), &mut Budget::unbounded(&Limits::default()));
                search.few_ports = few_ports;
                search.solve(&arbiter, &Tossing::default(), usize::MAX, budget).unwrap().unwrap().rates
            });
            assert_eq!(plain, alike, "{set:?} {pick}");
            reduced += usize::from(super::alike::Alike::of_set(&arbiter, &set).is_some());
        }
        assert!(reduced > 1, "{pick}");
    }
}

fn rotating(ports: usize, guard: &str) -> Program {
    Program::new(compile(&format!(
        "model rotating;\nprocesses {ports};\n{SIGNALS}process arbiter {{
           var turn: proc = proc(1);
           when {guard} && exists(d in 0..{ports} - 1: req[proc((id(turn) + d - 1) % {ports} + 1)]) -> {{
             let winner = argmin(p in proc where req[p]: dist(turn, p));
             emit gnt[winner];
             turn' = next(winner);
           }}
         }}"
    )))
}

#[test]
fn requests_that_change_nothing_cost_nothing() {
    let program = rotating(14, "go");
    let arbiter = arbiter(&program);
    let mut auditor = Auditor::new(Arc::new(Held::new(&arbiter, &[])), &Listing).unwrap();
    let mut budget = Budget::unbounded(&Limits::default().with_max_states(Some(1000)));
    for port in 0..14 {
        let mut answer = |question| auditor.answer(question, &mut budget).unwrap();
        assert_eq!(answer(Question::Overtakes(port)).count().value, Bound::Finite(13));
        assert!(!answer(Question::Stuck(port)).truth().value);
    }
}

#[test]
fn a_run_that_does_not_show_its_claim_is_refused() {
    let program = rotating(2, "go");
    let replays = |word: &[&[u32]], loop_start, claim| {
        let mut runner = Runner::new(&program, &Limits::default());
        let start = runner.start().unwrap().into_keys().flatten().next().unwrap();
        let mut path = Path { repeats_from: loop_start, ..Path::at(start) };
        for input in word.iter().map(|signals| Input { mover: 0, signals: signals.to_vec() }) {
            let (letter, next, _) =
                runner.step(&Some(path.end().clone()), std::slice::from_ref(&input)).unwrap().remove(0);
            path.steps.push(Transition { input, letter, next: next.unwrap() });
        }
        replay(&arbiter(&program), &path, claim, &Limits::default()).is_ok()
    };
    assert!(replays(&[&[0, 1, 2]], None, Claim::Wait(1, Bound::Finite(1))));
    assert!(!replays(&[&[0, 1, 2]], None, Claim::Wait(1, Bound::Finite(2))));
    assert!(replays(&[&[1]], Some(0), Claim::Wait(1, Bound::Unbounded)));
    assert!(!replays(&[&[1]], Some(0), Claim::Overtakes(1, Bound::Unbounded)), "nobody else is served");
    assert!(!replays(&[&[0, 1, 2]], Some(0), Claim::Wait(1, Bound::Unbounded)), "the loop does not close");
    assert!(!replays(&[&[0], &[1]], None, Claim::Wait(1, Bound::Finite(1))), "a request is dropped");
}

#[test]
fn inputs_that_are_only_stored_cost_no_states() {
    let circuit = circuits::storing(40);
    let arbiter = of_circuit(&circuit);
    let all: Vec<usize> = (0..40).collect();
    let found = set_rates(&arbiter, (&all, 0), &Tossing::default(), 200).unwrap();
    assert_eq!(found.rates, vec![Rational::new(1, 80); 40]);
    replay(&arbiter, &found.run(&arbiter, &Limits::default()).unwrap(), Claim::Example, &Limits::default()).unwrap();
}

#[test]
fn bounds_on_rates_hold_the_exact_ones() {
    let mut compared = 0;
    for_random_arbiters(20, |arbiter, _, text| {
        for (target, set) in targets(arbiter).unwrap() {
            let Some(exact) = set_rates(arbiter, (&set, target), &Tossing::default(), usize::MAX) else { continue };
            let (mut search, budget) =
                (SetSearch::new(set.clone(), target, 1), &mut Budget::unbounded(&Limits::default()));
            search.tries = 0;
            let bounded = search.solve(arbiter, &Tossing::default(), usize::MAX, budget).unwrap().unwrap();
            assert_eq!(bounded.upper_bounds.len(), set.len());
            for (bounds, rate) in set.iter().map(|&port| bounded.bounds(port).unwrap()).zip(&exact.rates) {
                assert!(bounds.lower <= *rate && *rate <= bounds.upper, "{text}");
                compared += usize::from(bounds.as_exact().is_none());
            }
        }
    });
    assert!(compared > 10, "{compared}");
}
