//! The symbolic engine against the explicit one, on seeded random circuits.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Symbolic;
use super::reachable::Reachable;
use crate::audit::tests::{of_circuit, waits};
use crate::audit::{Arbiter, Claim, Part, Shown, Waits, replay};
use crate::budget::Budget;
use crate::gates::{Bad, Circuit, Gates, Lit, Netlist, Pin, Start};
use crate::ir::{Family, Machine, Monitored, Path, Signals, Trace};
use crate::limits::{Limit, Limits};
use crate::listing::Listing;
use crate::lower::{Program, Specification};
use crate::marked::{Bound, Duty, Engine, Fairness, Mark, Reached, ShowTrap, ShowWait, System, Target, Wait, assuming};
use crate::model::Model;
use crate::number::Rational;
use crate::query::safety::monitors::Safety;
use crate::testing::searches::{Outputs, Steps, engines, finish};
use crate::testing::{compile, seeds};
use crate::verify::{Check, Claimed, Finding, Reduction, Verdict};

pub const PORTS: u32 = 3;

const ASSUMPTIONS: [&str; 4] = [
    "",
    "assume forall(p in proc: past(req[p] && !gnt[p]) => req[p]);",
    "assume go || past(go);",
    "assume count(p in proc: req[p]) < 3;",
];

const PROPERTIES: &str = "
    property exclusive for i in proc, j in proc where i != j: always !(gnt[i] && gnt[j]);
    property asked for i in proc: always gnt[i] => req[i] || past(past(req[i]));
    property twice for i in proc: reachable gnt[i] && past(gnt[i]);
    property soon for i in proc: req[i] leadsto gnt[i] || !req[i] within 2;
    property patient: go leadsto exists(p in proc: gnt[p]) || !go within 5000;
    property served for i in proc: req[i] leadsto gnt[i] || !req[i];
    property first for i in proc: req[i] && go leadsto gnt[i] || !req[i] before gnt[next(i)] && past(gnt[next(i)]);";

pub fn specification(random: &mut fastrand::Rng) -> Model {
    let assumption = ASSUMPTIONS[random.usize(..ASSUMPTIONS.len())];
    compile(&format!(
        "model m; processes {PORTS}; input req[proc]; input go; output gnt[proc]; {assumption} {PROPERTIES}"
    ))
}

/// A round robin, since random gates alone seldom bound a wait, in which some wires are replaced by random ones.
/// Some have coins, a constraint, several starts or an unknown latch.
pub fn circuit(model: &Model, random: &mut fastrand::Rng) -> Circuit {
    let alphabet = Program::new(model.clone()).alphabet().clone();
    let mut netlist = Netlist::default();
    let inputs: Vec<Lit> =
        alphabet.inputs.all().map(|signal| netlist.add_input(alphabet.inputs.name(signal))).collect();
    let latches: Vec<Lit> =
        (0..random.usize(2..6)).map(|latch| netlist.add_latch(format!("q[{latch}]"), None)).collect();
    let mut lits = [&inputs[..], &latches].concat();
    let pick = |random: &mut fastrand::Rng, lits: &[Lit]| lits[random.usize(..lits.len())].inverted_if(random.bool());
    if random.u8(..4) == 0 {
        let allowed = netlist.aig.any([(); 3].map(|()| pick(random, &lits)));
        netlist.constrain(allowed);
    }
    lits.extend((0..random.usize(..3)).map(|coin| netlist.add_input(format!("dice[{coin}]"))));
    let aig = &mut netlist.aig;
    for _ in 0..6 {
        let [a, b, c] = [(); 3].map(|()| pick(random, &lits));
        lits.push(if random.bool() { aig.and(a, b) } else { aig.mux(a, b, c) });
    }
    let odds = [2, 6, 20][random.usize(..3)];
    let mut disturb = |lit: Lit| if random.u8(..odds) == 0 { pick(random, &lits) } else { lit };
    let later = [Lit::FALSE, latches[0], latches[1]];
    let favoured: Vec<Lit> = (0..3).map(|port| aig.and(inputs[port], later[port])).collect();
    let (has_favoured, is_ready) = (aig.any(favoured.clone()), disturb(Lit::TRUE));
    let (mut grants, mut taken) = (Vec::new(), vec![Lit::FALSE]);
    for port in 0..3 {
        let competes = aig.mux(has_favoured, favoured[port], inputs[port]);
        grants.push(disturb(aig.all([competes, !taken[port], is_ready])));
        taken.push(aig.or(taken[port], grants[port]));
    }
    let mut nexts: Vec<Lit> = (1..3).map(|port| disturb(aig.mux(taken[3], taken[port], later[port]))).collect();
    nexts.extend(latches[2..].iter().map(|_| pick(random, &lits)));
    netlist.latches.iter_mut().zip(nexts).for_each(|(latch, next)| latch.next = next);
    netlist.outputs =
        grants.into_iter().zip(0..).map(|(lit, at)| Pin { name: alphabet.outputs.name(at), lit }).collect();

    let unknown = Vec::from_iter((random.u8(..4) == 0).then_some(latches.len() - 1));
    let firsts: BTreeSet<u64> = (0..random.usize(1..3)).map(|_| random.u64(..1 << (latches.len() - 1))).collect();
    let states = firsts.iter().map(|&state| (vec![state], Rational::new(1, firsts.len() as i64))).collect();
    Circuit::from_gates(Gates {
        netlist,
        alphabet,
        start: Start { states, unknown },
        bad: Vec::new(),
        chance: Vec::new(),
    })
}

fn unbounded() -> Budget {
    Budget::unbounded(&Limits::default())
}

fn value<T: Copy>(part: &Part<Shown<T>>) -> T {
    part.as_ref().expect("it is decided").value
}

fn values(waits: &Waits) -> (Vec<(Bound, Bound, bool, bool)>, usize) {
    let ports =
        waits.ports.iter().map(|it| (value(&it.wait), value(&it.overtakes), value(&it.starves), value(&it.stuck)));
    (ports.collect(), value(&waits.most_at_once))
}

fn run<T>(part: &Part<Shown<T>>) -> Option<&Path> {
    part.as_ref().ok()?.run.as_ref()
}

#[test]
fn audits_agree_with_the_explicit_engine() -> Result<(), Limit> {
    let (limits, mut seen) = (Limits::default(), BTreeSet::new());
    for seed in seeds(150) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let model = specification(random);
        let circuit = circuit(&model, random);
        let machine = Monitored::new(&circuit as &dyn Machine, Specification::new(model.clone(), circuit.alphabet()));
        let assuming = Circuit::from_gates(assuming(circuit.gates(), &model, &mut unbounded())?);
        let arbiter = Arbiter { machine: &machine, ..of_circuit(&assuming) };
        let (expected, found) = (waits(&arbiter, &Listing, false), waits(&arbiter, &Symbolic::default(), true));
        assert_eq!(values(&found), values(&expected), "seed {seed}");

        let mut runs =
            vec![(Claim::AtOnce(value(&found.most_at_once)), run(&found.most_at_once), run(&expected.most_at_once))];
        for (port, (found, expected)) in found.ports.iter().zip(&expected.ports).enumerate() {
            runs.extend([
                (Claim::Wait(port, value(&found.wait)), run(&found.wait), run(&expected.wait)),
                (Claim::Overtakes(port, value(&found.overtakes)), run(&found.overtakes), None),
                (Claim::Overtakes(port, Bound::Unbounded), run(&found.starves), None),
                (Claim::Stuck(port), run(&found.stuck), run(&expected.stuck)),
            ]);
            let is_finite = |part| value(part) < Bound::Unbounded;
            seen.insert((
                is_finite(&found.wait),
                is_finite(&found.overtakes),
                value(&found.starves),
                value(&found.stuck),
            ));
        }
        for (claim, found, expected) in runs {
            let Some(found) = found else { continue };
            assert!(replay(&arbiter, found, claim, &limits).is_ok(), "seed {seed}: {claim:?}");
            if let Some(expected) = expected.filter(|run| run.repeats_from.is_none()) {
                let (steps, expected_steps) = (found.steps.len(), expected.steps.len());
                let may_differ = expected.may_detour || !matches!(claim, Claim::Stuck(_) | Claim::AtOnce(_));
                assert!(steps == expected_steps || steps < expected_steps && may_differ, "seed {seed}: {claim:?}");
            }
        }
    }
    // Bounded, stalled, starved, stuck, and overtaken without bound but only by ever less likely luck.
    let kinds = [
        (true, true, false, false),
        (false, true, false, false),
        (false, false, true, false),
        (false, false, true, true),
        (false, false, false, false),
    ];
    assert!(kinds.iter().all(|kind| seen.contains(kind)), "{seen:?}");
    Ok(())
}

/// The steps of the wait with which a run ends.
fn last_wait(run: &Path, wait: Wait) -> &[crate::ir::Transition] {
    let lasting = run.steps.iter().rposition(|step| !wait.lasts.is_among(&step.letter)).map_or(0, |before| before + 1);
    let first = (lasting..run.steps.len()).find(|&step| wait.premise.is_among(&run.steps[step].letter));
    &run.steps[first.unwrap_or(run.steps.len())..]
}

/// The letters of a loop that lies within a wait.
pub fn loop_of(run: &Path, wait: Wait) -> Vec<&[u32]> {
    let first = run.repeats_from.expect("it has a loop");
    assert!(run.state(first) == run.end() && last_wait(run, wait).len() >= run.steps.len() - first);
    run.steps[first..].iter().map(|step| &step.letter[..]).collect()
}

#[test]
fn every_engine_follows_the_definitions_of_the_searches() {
    let mut seen = BTreeSet::new();
    for seed in seeds(60) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let circuit = circuit(&specification(random), random);
        let (table, engines) = (Steps::of(&circuit), engines());
        let mut searchers = engines.each_ref().map(|engine| engine.open(Arc::new(Outputs(&circuit))).unwrap());
        let replayed =
            |run: Option<Path>| run.inspect(|run| drop(Trace::replay(&circuit, run, &Limits::default()).unwrap()));
        for in_turns in [true, false, false, true] {
            let mut mark = || match (random.u8(..8), random.u32(..PORTS)) {
                (0, _) => Mark::Always,
                (..4, port) => Mark::With(port),
                (_, port) => Mark::Without(port),
            };
            let (wait, marks) = (Wait { premise: mark(), lasts: mark() }, [mark(), mark()]);
            let duties = [(); 2].map(|()| Duty { when: mark(), then: vec![mark()] })[..random.usize(1..=2)].to_vec();
            let (weight, fairness) = (&marks[..random.usize(1..=2)], Fairness { duties, ..Fairness::default() });
            let weigh = |letter: &[u32]| weight.iter().filter(|mark| mark.is_among(letter)).count() as u64;
            let (longest, has_trap) = (table.longest_wait(wait, weight), table.has_fair_trap(wait, &fairness.duties));
            let is_stuck = table.can_be_stuck(marks[0], marks[1]);
            seen.insert((longest == Bound::Unbounded, has_trap, table.has_fair_trap(wait, &[]), is_stuck));
            let mut lengths = BTreeSet::new();
            for searcher in &mut searchers {
                macro_rules! search {
                    ($method:ident($($argument:expr),*)) => {
                        finish(in_turns, |budget| budget.turn(|budget| searcher.$method($($argument,)* budget)))
                    };
                }
                let both = Target { marks: &marks, at_least: 2, run_shorter_than: Some(usize::MAX) };
                let reaching = if let Reached::Yes(run) = search!(reach(&both)) { replayed(run) } else { None };
                assert_eq!(reaching.is_some(), table.can_reach(&marks, 2), "seed {seed}");

                let found = search!(longest_wait(wait, weight, ShowWait::Longest { unless: &[] }));
                assert_eq!(found.bound, Some(longest), "seed {seed}");
                match (longest, replayed(found.run)) {
                    (Bound::Finite(most), run) => {
                        let steps = run.iter().flat_map(|run| last_wait(run, wait));
                        assert_eq!(steps.map(|step| weigh(&step.letter)).sum::<u64>(), most, "seed {seed}");
                    }
                    (Bound::Unbounded, run) => {
                        assert!(loop_of(&run.unwrap(), wait).into_iter().any(|it| weigh(it) > 0))
                    }
                }

                let trapped = search!(fair_trap(wait, &fairness, ShowTrap::Loop));
                assert_eq!(trapped.is_some(), has_trap, "seed {seed}");
                assert_eq!(search!(fair_trap(wait, &fairness, ShowTrap::Nothing)).is_some(), has_trap, "seed {seed}");
                if let Some(run) = replayed(trapped.and_then(|trapped| trapped.run)) {
                    let has = |mark: Mark| loop_of(&run, wait).into_iter().any(|letter| mark.is_among(letter));
                    assert!(fairness.duties.iter().all(|duty| !has(duty.when) || has(duty.then[0])), "seed {seed}");
                }

                let stuck = replayed(search!(stuck(marks[0], marks[1])));
                assert_eq!(stuck.is_some(), is_stuck, "seed {seed}");
                lengths.insert([reaching, stuck].map(|run| run.map(|run| run.steps.len())));
            }
            assert_eq!(lengths.len(), 1, "seed {seed}");
        }
    }
    // Among them, a trap that the duties rule out.
    assert!(seen.len() >= 8 && seen.iter().any(|&(_, is_fair, has_trap, _)| has_trap && !is_fair), "{seen:?}");
}

#[test]
fn hints_change_no_state_and_no_distance() -> Result<(), Limit> {
    let (mut beyond_first_step, mut detours) = (0, 0);
    for seed in seeds(60) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let circuit = circuit(&specification(random), random);
        let gates = circuit.gates();
        let latches: Vec<Lit> = gates.netlist.latches.iter().map(|latch| latch.lit).collect();
        let system = super::encoding::Encoding::new(gates, &[&latches[..], &[gates.input(0)]].concat(), unbounded())?;
        let (diagrams, asks) = (&system.diagrams, system.function(gates.input(0))?);
        let steps = system.relation(&diagrams.constant(true))?;
        let plain = system.reach(&steps)?;
        let mut guided = Reachable::new(&system);
        guided.advance(&system, &steps)?;
        guided.follow_hints(&system, &steps, &[!&asks, asks])?;
        assert!(*guided.states() == plain.all, "seed {seed}");
        for seeks_shortest in [true, false] {
            guided.seeks_shortest.set(seeks_shortest);
            for (distance, ring) in plain.rings.iter().enumerate() {
                let path = guided.path_to(&system, &steps, ring)?;
                let whole = system.whole_path(gates, &path)?;
                let end: Vec<bool> = (0..latches.len()).map(|latch| whole.end()[0] >> latch & 1 == 1).collect();
                assert!(system.contains(ring, &end), "seed {seed}");
                assert!(path.inputs.len() == distance || path.may_detour && !seeks_shortest, "seed {seed}");
                detours += usize::from(path.may_detour);
                beyond_first_step += usize::from(distance > 1);
            }
        }
    }
    assert!(beyond_first_step > 20 && detours > 0);
    Ok(())
}

/// The verdict, with the length of its run.
pub fn outcome(finding: &Finding) -> Result<(), Option<usize>> {
    match &finding.verdict {
        Verdict::Holds => Ok(()),
        Verdict::Fails(it) => {
            Err(it.run.as_ref().filter(|run| run.trace.repeats_from.is_none()).map(|run| run.trace.steps.len()))
        }
        Verdict::Undecided(_) if finding.vacuity.is_some() => Err(Some(0)),
        Verdict::Undecided(limit) => panic!("{limit}"),
    }
}

pub fn check(claimed: Claimed, engine: &dyn Engine, in_turns: bool) -> Finding {
    let mut check = Check::new(claimed);
    finish(in_turns, |budget| check.advance(engine, budget))
}

#[test]
fn claims_agree_with_the_explicit_engine() {
    let mut seen = BTreeSet::new();
    for seed in seeds(40) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let model = specification(random);
        let circuit = circuit(&model, random);
        let (system, symbolic) = (System { model: &model, design: Some(&circuit) }, Symbolic::default());
        for property in &model.properties {
            let claimed = Claimed::Property(system, property, Reduction::Symmetry);
            let (found, expected) = (check(claimed, &symbolic, seed % 2 == 0), check(claimed, &Listing, seed % 2 == 1));
            let summary = |finding: &Finding| (outcome(finding), finding.least_bound, finding.warnings.len());
            assert_eq!(summary(&found), summary(&expected), "seed {seed}: {}", property.name);
            seen.insert((property.name.clone(), outcome(&found).is_ok()));
        }
    }
    assert_eq!(seen.len(), 2 * PROPERTIES.matches("property").count(), "{seen:?}");
}

/// The length of a shortest run to each bad step.
fn distances(questions: Netlist, like: &Circuit) -> Vec<Option<usize>> {
    let signals = |pins: &[Pin]| {
        let families = pins.iter().map(|pin| Family::new(pin.name.clone(), Vec::new()));
        Signals::new(like.alphabet().sorts().clone(), families.collect())
    };
    let mut alphabet = like.alphabet().clone();
    (alphabet.inputs, alphabet.outputs) = (signals(&questions.inputs), signals(&questions.outputs));
    let mut state = vec![0; questions.latches.len().div_ceil(64).max(1)];
    for (place, latch) in questions.latches.iter().enumerate() {
        state[place / 64] |= u64::from(latch.initial.expect("every latch has its start")) << (place % 64);
    }
    assert_eq!(questions.constraint, Lit::TRUE);
    let start = Start { states: vec![(state, Rational::ONE)], unknown: Vec::new() };
    let circuit =
        Circuit::from_gates(Gates { netlist: questions, alphabet, start, bad: Vec::new(), chance: Vec::new() });
    let symbolic = Symbolic::default();
    let check = |signal| {
        let bad = Bad { name: String::new(), signal, is_cover: false, premise: None, place: None };
        check(Claimed::Assertion(&circuit, &bad), &symbolic, false)
    };
    circuit.alphabet().outputs.all().map(|bad| outcome(&check(bad)).err().flatten()).collect()
}

#[test]
fn exported_questions_have_the_same_answers() -> Result<(), Limit> {
    for seed in seeds(30) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let model = specification(random);
        let circuit = circuit(&model, random);
        let new_safety = || Safety::new(circuit.gates(), Some(&model), &mut unbounded());

        let assuming = Circuit::from_gates(assuming(circuit.gates(), &model, &mut unbounded())?);
        let arbiter = of_circuit(&assuming);
        let (waits, most_at_once) = values(&waits(&arbiter, &Symbolic::default(), false));
        let is_broken = |max_wait, max_overtakes| {
            let mut safety = new_safety()?;
            safety.add_audit(&arbiter.bus, max_wait, max_overtakes);
            Ok::<Vec<bool>, Limit>(distances(safety.finish(), &circuit).iter().map(Option::is_some).collect())
        };
        let (wait, overtakes) = (random.u64(..4), random.u64(..4));
        let expected = waits
            .iter()
            .map(|it| it.0 > Bound::Finite(wait))
            .chain(waits.iter().map(|it| it.1 > Bound::Finite(overtakes)));
        assert_eq!(is_broken(Some(wait), Some(overtakes))?, expected.collect::<Vec<_>>(), "seed {seed}");
        assert_eq!(is_broken(None, None)?, [most_at_once > 1], "seed {seed}");

        let (system, mut safety, mut expected) =
            (System { model: &model, design: Some(&circuit) }, new_safety()?, Vec::new());
        for property in
            model.properties.iter().filter(|it| ["exclusive", "asked", "soon", "first"].contains(&&*it.name))
        {
            safety.add_property(system, property, &mut unbounded()).unwrap();
            let finding = check(Claimed::Property(system, property, Reduction::None), &Listing, false);
            expected.push(outcome(&finding).err().flatten());
        }
        assert_eq!(distances(safety.finish(), &circuit), expected, "seed {seed}");
    }
    Ok(())
}
