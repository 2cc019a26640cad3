//! The symbolic engine against the explicit one, on seeded random circuits.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::reachable::Reachable;
use super::{Checker, Safety, assuming, audit};
use crate::audit::{Arbiter, Bound, Claim, Part, Port, Shown, Waits, explicit, replay};
use crate::budget::Budget;
use crate::circuit::{Circuit, Gates, Lit, Netlist, Pin, Start};
use crate::ir::{Family, Machine, Monitored, Signals};
use crate::limits::{Limit, Limits};
use crate::lower::{Program, Specification};
use crate::model::Model;
use crate::number::Rational;
use crate::testing::{compile, seeds};
use crate::verify::{self, Finding, Observer, Reduction, System, Verdict};

const PORTS: u32 = 3;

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

fn specification(random: &mut fastrand::Rng) -> Model {
    let assumption = ASSUMPTIONS[random.usize(..ASSUMPTIONS.len())];
    compile(&format!(
        "model m; processes {PORTS}; input req[proc]; input go; output gnt[proc]; {assumption} {PROPERTIES}"
    ))
}

/// A round robin, since random gates alone seldom bound a wait, in which some wires are replaced by random ones.
/// Some have coins, a constraint, several starts or an unknown latch.
fn circuit(model: &Model, random: &mut fastrand::Rng) -> Circuit {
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
    Circuit::from_gates(Gates { netlist, alphabet, start: Start { states, unknown }, bad: Vec::new() })
}

fn ports() -> Vec<Port> {
    (0..PORTS).map(|port| Port { request: port, grant: port }).collect()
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

fn run<T>(part: &Part<Shown<T>>) -> Option<&crate::audit::Run> {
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
        let arbiter = Arbiter { machine: &machine, circuit: None, ports: ports(), symmetries: Vec::new() };
        let expected = explicit::waits(&arbiter, &[], usize::MAX, &limits).unwrap();
        let gates = assuming(circuit.gates(), &model, &mut unbounded())?;
        let found = audit(&gates, &arbiter.ports, unbounded());
        assert_eq!(values(&found), values(&expected), "seed {seed}");

        let mut runs =
            vec![(Claim::AtOnce(value(&found.most_at_once)), run(&found.most_at_once), run(&expected.most_at_once))];
        for (port, (found, expected)) in found.ports.iter().zip(&expected.ports).enumerate() {
            runs.extend([
                (Claim::Wait(port, value(&found.wait)), run(&found.wait), run(&expected.wait)),
                (Claim::Overtakes(port, value(&found.overtakes)), run(&found.overtakes), None),
                (Claim::Overtakes(port, Bound::Unbounded), run(&found.starves), None),
                (Claim::Stuck(port), run(&found.stuck), None),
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
            if let Some(expected) = expected.filter(|run| run.loop_start.is_none()) {
                assert!(found.inputs.len() <= expected.inputs.len(), "seed {seed}: {claim:?}");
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

#[test]
fn what_is_decided_before_a_limit_is_right() {
    fn agrees<T: Copy + PartialEq>(part: &Part<Shown<T>>, whole: &Part<Shown<T>>) -> bool {
        part.as_ref().map_or(true, |shown| shown.value == value(whole))
    }
    let mut partly_decided = 0;
    for seed in seeds(12) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let circuit = circuit(&specification(random), random);
        let whole = audit(circuit.gates(), &ports(), unbounded());
        for work in (0..8).map(|doublings| 500 << doublings) {
            let found = audit(circuit.gates(), &ports(), Budget::new("the test", work, &Limits::default()));
            for (found, whole) in found.ports.iter().zip(&whole.ports) {
                assert!(agrees(&found.wait, &whole.wait) && agrees(&found.overtakes, &whole.overtakes), "seed {seed}");
                assert!(agrees(&found.starves, &whole.starves) && agrees(&found.stuck, &whole.stuck), "seed {seed}");
            }
            partly_decided += usize::from(found.ports[0].wait.is_ok() && found.first_limit().is_some());
        }
    }
    assert!(partly_decided > 0);
}

#[test]
fn hints_change_no_state_and_no_distance() -> Result<(), Limit> {
    let (mut beyond_first_step, mut detours) = (0, 0);
    for seed in seeds(60) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let circuit = circuit(&specification(random), random);
        let gates = circuit.gates();
        let latches: Vec<Lit> = gates.netlist.latches.iter().map(|latch| latch.lit).collect();
        let system = super::system::System::new(gates, &[&latches[..], &[gates.input(0)]].concat(), unbounded())?;
        let (diagrams, asks) = (&system.diagrams, system.function(gates.input(0))?);
        let steps = system.relation(&diagrams.constant(true))?;
        let plain = system.reach(&steps)?;
        let guided = Reachable::turning_to_hints(&system, &steps, &[!&asks, asks], |_, _| true)?;
        assert!(guided.all == plain.all, "seed {seed}");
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
fn outcome(finding: &Finding) -> Result<(), Option<usize>> {
    match &finding.verdict {
        Verdict::Holds => Ok(()),
        Verdict::Fails(it) => {
            Err(it.run.as_ref().filter(|run| run.trace.repeats_from.is_none()).map(|run| run.trace.steps.len()))
        }
        Verdict::Undecided(limit) => panic!("{limit}"),
    }
}

#[test]
fn claims_agree_with_the_explicit_engine() {
    let (limits, mut seen) = (Limits::default(), BTreeSet::new());
    for seed in seeds(40) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let model = specification(random);
        let circuit = circuit(&model, random);
        let (system, checker) =
            (System { model: &model, design: Some(&circuit) }, RefCell::new(Checker::new(circuit.gates())));
        let symbolic = |observer: &Observer, _| checker.borrow_mut().examine(observer, &mut unbounded());
        for property in &model.properties {
            let [found, expected] = [Some(&symbolic as verify::Engine), None].map(|engine| {
                verify::check_property_by(engine, system, property, Reduction::Symmetry, &limits).unwrap()
            });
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
        let families =
            pins.iter().map(|pin| Family { name: pin.name.clone(), axes: Vec::new(), spellings: Vec::new() });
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
    let circuit = Circuit::from_gates(Gates { netlist: questions, alphabet, start, bad: Vec::new() });
    let checker = RefCell::new(Checker::new(circuit.gates()));
    let symbolic = |observer: &Observer, _| checker.borrow_mut().examine(observer, &mut unbounded());
    let check = |bad| verify::check_assertion(Some(&symbolic), &circuit, bad, &Limits::default()).unwrap();
    circuit.alphabet().outputs.all().map(|bad| outcome(&check(bad)).err().flatten()).collect()
}

#[test]
fn exported_questions_have_the_same_answers() -> Result<(), Limit> {
    let limits = Limits::default();
    for seed in seeds(30) {
        let random = &mut fastrand::Rng::with_seed(seed);
        let model = specification(random);
        let circuit = circuit(&model, random);
        let new_safety = || Safety::new(circuit.gates(), Some(&model), &mut unbounded());

        let (waits, most_at_once) =
            values(&audit(&assuming(circuit.gates(), &model, &mut unbounded())?, &ports(), unbounded()));
        let is_broken = |max_wait, max_overtakes| {
            let mut safety = new_safety()?;
            safety.add_audit(&ports(), max_wait, max_overtakes);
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
            let finding = verify::check_property_by(None, system, property, Reduction::None, &limits).unwrap();
            expected.push(outcome(&finding).err().flatten());
        }
        assert_eq!(distances(safety.finish(), &circuit), expected, "seed {seed}");
    }
    Ok(())
}
