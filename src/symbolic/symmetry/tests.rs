//! This engine against the explicit one, on seeded random circuits.

use std::collections::BTreeSet;

use super::{Compared, Question, check, compare, largest_group};
use crate::budget::Budget;
use crate::gates::{Circuit, Gates, Lit, Netlist, Pin};
use crate::group::{Group, Permutation};
use crate::ir::{Alphabet, Machine};
use crate::limits::Limits;
use crate::lower::Program;
use crate::number::Rational;
use crate::symmetry::{Answer, Method, Notion, Run, Seed, Start, Study};
use crate::testing::{compile, seeds};

const STARTS: [Start; 3] = [Start::Initial, Start::Uniform, Start::Steady];

fn alphabet(ports: usize) -> Alphabet {
    let text = format!("model m; processes {ports}; input req[proc]; input go; output gnt[proc];");
    Program::new(compile(&text)).alphabet().clone()
}

/// A ring of like cells of random gates, with a latch that all share, so that the rotations often preserve it.
/// Some have coins, a constraint, a cell that is wired differently, several starts or unknown latches.
fn ring(ports: usize, seed: u64, is_damaged: bool) -> Circuit {
    let (alphabet, mut netlist, mut random) = (alphabet(ports), Netlist::default(), fastrand::Rng::with_seed(seed));
    let inputs: Vec<Lit> =
        alphabet.inputs.all().map(|signal| netlist.add_input(alphabet.inputs.name(signal))).collect();
    let tosses = [0, 0, 1, ports][random.usize(..4)];
    let coins: Vec<Lit> = (0..tosses).map(|coin| netlist.add_input(format!("dice[{coin}]"))).collect();
    let latches: Vec<Lit> = (0..=ports).map(|latch| netlist.add_latch(format!("q[{latch}]"), None)).collect();
    let (go, shared, asked) = (inputs[ports], latches[ports], netlist.aig.any(inputs[..ports].to_vec()));
    let (cell, sees_neighbour) = (random.u64(..), random.bool());
    for port in 0..ports {
        let (mut random, other) = (fastrand::Rng::with_seed(cell), (port + usize::from(sees_neighbour)) % ports);
        let mut lits = vec![inputs[port], latches[port], inputs[other], latches[other], go, shared, asked];
        lits.extend(coins.get(port % tosses.max(1)));
        let mut pick = |lits: &[Lit]| lits[random.usize(..lits.len())].inverted_if(random.bool());
        let [a, b, c, d, e, f, g] = [(); 7].map(|()| pick(&lits));
        let (grant, next) = (netlist.aig.mux(a, b, latches[port]), netlist.aig.mux(c, d, e));
        netlist.outputs.push(Pin { name: alphabet.outputs.name(port as u32), lit: grant });
        let spoilt = netlist.aig.and(f, g);
        netlist.latches[port].next = if is_damaged && port == 1 { netlist.aig.xor(next, spoilt) } else { next };
    }
    netlist.latches[ports].next = [Lit::TRUE, go, !shared, netlist.aig.or(shared, asked)][random.usize(..4)];
    if random.u8(..4) == 0 {
        let allowed = netlist.aig.any([!asked, go, latches[[0, ports][random.usize(..2)]]]);
        netlist.constrain(allowed);
    }
    let (states, unknown) = match random.u8(..6) {
        0 => (vec![0], (0..ports).collect()),
        1 => ((0..ports).map(|port| 1 << port).collect(), Vec::new()),
        2 | 3 => (vec![1], Vec::new()),
        _ => (vec![0], Vec::new()),
    };
    let states = states.iter().map(|&state| (vec![state], Rational::new(1, states.len() as i64))).collect();
    Circuit::from_gates(Gates {
        netlist,
        alphabet,
        start: crate::gates::Start { states, unknown },
        bad: Vec::new(),
        chance: Vec::new(),
    })
}

/// It grants the requester that was served longest ago, and keeps one latch for each pair of ports.
fn matrix(ports: usize) -> Circuit {
    let (alphabet, mut netlist) = (alphabet(ports), Netlist::default());
    let inputs: Vec<Lit> =
        alphabet.inputs.all().map(|signal| netlist.add_input(alphabet.inputs.name(signal))).collect();
    let pairs: Vec<(usize, usize)> = (0..ports).flat_map(|j| (0..j).map(move |i| (i, j))).collect();
    let mut beats = vec![vec![Lit::FALSE; ports]; ports];
    for &(i, j) in &pairs {
        beats[j][i] = netlist.add_latch(format!("beats[{j}][{i}]"), None);
        beats[i][j] = !beats[j][i];
    }
    for port in 0..ports {
        let unbeaten: Vec<Lit> = (0..ports).map(|other| !netlist.aig.and(inputs[other], beats[other][port])).collect();
        let lit = netlist.aig.all(unbeaten.into_iter().chain([inputs[port]]));
        netlist.outputs.push(Pin { name: alphabet.outputs.name(port as u32), lit });
    }
    for (latch, &(i, j)) in netlist.latches.iter_mut().zip(&pairs) {
        let kept = netlist.aig.and(latch.lit, !netlist.outputs[j].lit);
        latch.next = netlist.aig.or(kept, netlist.outputs[i].lit);
    }
    let start =
        crate::gates::Start { states: vec![(vec![0; pairs.len().div_ceil(64)], Rational::ONE)], unknown: Vec::new() };
    Circuit::from_gates(Gates { netlist, alphabet, start, bad: Vec::new(), chance: Vec::new() })
}

fn design(circuit: &Circuit) -> Compared<'_> {
    Compared { gates: circuit.gates(), machine: circuit }
}

fn study(circuit: &Circuit, start: Start) -> Study<'_> {
    let mut study = Study::of_machine(circuit, Seed::default(), &Limits::default());
    study.start(start).unwrap();
    study
}

/// Every notion from every start, with and without the netlist and a depth, comes up among the seeds.
fn question(seed: u64) -> Question {
    let mut random = fastrand::Rng::with_seed(!seed);
    let (notion, start) = (Notion::ALL[random.usize(..4)], STARTS[random.usize(..3)]);
    let depth = if random.u8(..4) == 0 { 2 } else { usize::MAX };
    Question { notion, depth, start, seed: Seed::default(), may_use_netlist: random.bool() }
}

fn depth(question: Question) -> Option<usize> {
    Some(question.depth).filter(|&depth| depth < usize::MAX)
}

fn unbounded() -> Budget {
    Budget::unbounded(&Limits::default())
}

/// How it was proved, or the length of the witness, which has the values that the explicit engine gives it.
fn outcome(answer: Answer, expected: &Answer, studies: [&Study; 2], seed: u64) -> Result<Method, usize> {
    match (answer, expected) {
        (Answer::Alike(proof), Answer::Alike(_)) => Ok(proof.method),
        (Answer::Different(witness), Answer::Different(shortest)) => {
            assert_eq!(witness.steps(), shortest.steps(), "seed {seed}");
            for (run, study) in [&witness.left, &witness.right].into_iter().zip(studies) {
                let listed = Run::replay(&study.explorer, run.inputs.clone(), run.observation.clone()).unwrap();
                assert_eq!(
                    (&run.values, run.breaks_assume.is_some()),
                    (&listed.values, listed.breaks_assume.is_some()),
                    "seed {seed}"
                );
                for trace in [run.from_reset.clone().unwrap(), listed.example(&study.explorer).unwrap()] {
                    let outputs: Vec<_> =
                        trace.steps[trace.prefix..].iter().map(|step| step.outputs.clone().unwrap()).collect();
                    assert_eq!(trace.word()[trace.prefix..], run.inputs, "seed {seed}");
                    let is_sum = matches!(run.observation, crate::symmetry::Observation::Signal(_));
                    assert!(is_sum || run.observation.is_shown_by(&outputs) != run.value().is_zero(), "seed {seed}");
                }
            }
            Err(witness.steps())
        }
        (found, _) => panic!("seed {seed}: {found:?} against {expected:?}"),
    }
}

fn assert_varied(outcomes: &BTreeSet<Result<Method, usize>>, proofs: &[Method]) {
    let mut wanted = proofs.iter().copied().map(Ok).chain([Err(1), Err(2)]);
    assert!(wanted.all(|outcome| outcomes.contains(&outcome)), "{outcomes:?}");
}

/// `None` if diagrams cannot tell.
fn told<T>(result: Result<T, crate::limits::Stop>) -> Option<T> {
    let is_open = matches!(&result, Err(crate::limits::Stop::Limit(limit)) if *limit.cause() == super::cannot_tell());
    (!is_open).then(|| result.unwrap())
}

#[test]
fn check_agrees_with_the_explicit_engine() {
    let (mut outcomes, mut passed) = (BTreeSet::new(), 0);
    for seed in seeds(90) {
        let (circuit, question) = (ring(3, seed, seed % 3 == 0), question(seed));
        let (group, mut study) =
            ([Group::cyclic, Group::symmetric][seed as usize % 2](3), study(&circuit, question.start));
        let expected = study.check(group.generators(), question.notion, depth(question)).unwrap();
        match told(check(design(&circuit), group.generators(), question, unbounded())) {
            Some(answer) => drop(outcomes.insert(outcome(answer, &expected, [&study; 2], seed))),
            None => passed += 1,
        }
    }
    assert_varied(&outcomes, &[Method::Netlist, Method::Diagrams]);
    assert!(passed * 10 < seeds(90).count(), "it passed {passed} times");
}

#[test]
fn equiv_agrees_with_the_explicit_engine() {
    let mut outcomes = BTreeSet::new();
    for seed in seeds(60) {
        let (circuits, question) = ([false, true].map(|is_damaged| ring(2, seed, is_damaged)), question(seed));
        let matching = circuits[0].alphabet().renaming(&Permutation::transposition(2, 0, seed as usize % 2));
        let [mut left, mut right] = circuits.each_ref().map(|circuit| study(circuit, question.start));
        let expected = left.compare(&mut right, matching.clone(), question.notion, depth(question)).unwrap();
        let answer = told(compare(circuits.each_ref().map(design), &matching, question, unbounded()));
        outcomes.extend(answer.map(|answer| outcome(answer, &expected, [&left, &right], seed)));
    }
    assert_varied(&outcomes, &[Method::Diagrams]);
}

#[test]
fn the_largest_group_is_the_explicit_engines() {
    let mut orders = BTreeSet::new();
    for seed in seeds(30) {
        let (circuit, question) = (ring(4, seed, seed % 3 == 0), question(seed));
        let Some((found, _)) = told(largest_group(design(&circuit), question, unbounded())) else { continue };
        let (expected, _) = study(&circuit, question.start).largest_group(question.notion, depth(question)).unwrap();
        assert_eq!(BTreeSet::from_iter(found.elements()), BTreeSet::from_iter(expected.elements()), "seed {seed}");
        orders.insert(found.order());
    }
    assert!(orders.len() >= 3, "{orders:?}");
}

#[test]
fn a_matrix_arbiter_is_proved_from_its_netlist_except_from_reset() {
    let (circuit, group) = (matrix(12), Group::symmetric(12));
    let outcomes = STARTS.map(|start| {
        let question = Question { notion: Notion::Exact, depth: usize::MAX, start, seed: Seed::default(), may_use_netlist: true };
        let renaming = circuit.alphabet().renaming(&group.generators()[1]);
        let is_proved = super::latches::prove(circuit.gates(), &renaming, start, &mut unbounded()).unwrap();
        is_proved && matches!(check(design(&circuit), group.generators(), question, unbounded()), Ok(Answer::Alike(proof)) if proof.method == Method::Netlist)
    });
    assert_eq!(outcomes, [false, true, true]);
}
