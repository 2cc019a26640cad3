//! Reduced, unreduced and brute-force answers agree, and each counterexample is one in the oracle's table.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;

use super::brute_force::{Case, Kind, Node, Product};
use super::formulas::{Author, Formula, Memory};
use super::protocols::{random_choice, random_protocol};
use crate::budget::Budget;
use crate::gates::{Circuit, Gates, Start};
use crate::ir::{Alphabet, Axis, Family, Signals, as_bits};
use crate::limits::Limits;
use crate::listing::Listing;
use crate::marked::{Bound, Engine, Mark, Reached, Strategy, Target};
use crate::model::{Model, PROC, Schedule};
use crate::number::Rational;
use crate::query::{Context, Subject, safety};
use crate::sat::Sat;
use crate::sat::tests::unless_by_chance;
use crate::symbolic::Symbolic;
use crate::testing::oracle::{Input, Table, Unbuilt};
use crate::testing::searches::Outputs;
use crate::testing::{compile, random_model, random_structured, seeded, seeds};
use crate::verify::{Check, Claimed, Reduction, Run, Vacuity, Verdict};

fn state_number(case: &Case, values: &[String]) -> usize {
    let model = case.model;
    let types = model.variables.iter().flat_map(|v| std::iter::repeat_n(v.domain.ty(), model.elements(&v.axes)));
    let shown = |state: &[i64]| state.iter().zip(types.clone()).map(|(&v, ty)| model.show(ty, v)).collect::<Vec<_>>();
    (1..case.table.states.len()).find(|&state| shown(&case.table.states[state]) == values).expect("it is reachable")
}

fn letter(input: &crate::ir::Input) -> Input {
    (input.mover, input.signals.clone())
}

/// Follows the trap's inputs from where the run ends. From every node so reached, every duty can still be met.
fn check_trap(case: &Case, end: Node, trap: &Strategy) {
    let numbers: Vec<usize> = trap.states.iter().map(|state| state_number(case, &state.values)).collect();
    let mut edges: BTreeMap<(usize, Node), Vec<(usize, Node)>> = BTreeMap::new();
    let mut waiting = vec![(0, end)];
    while let Some((position, node)) = waiting.pop() {
        assert_eq!(numbers[position], node.0);
        if edges.contains_key(&(position, node.clone())) {
            continue;
        }
        let mut successors = Vec::new();
        for (input, targets) in &trap.states[position].inputs {
            let outcomes = case.outcomes(&node, &letter(input));
            assert!(!outcomes.is_empty() && outcomes.iter().all(|(truths, _)| !truths[1]));
            for (_, next) in outcomes {
                let listed: Vec<_> = targets.iter().filter(|&&target| numbers[target as usize] == next.0).collect();
                // Several states of the trap look the same if they differ only in a claim's `past`.
                let [&target] = listed[..] else { return assert!(listed.len() > 1) };
                successors.push((target as usize, next));
            }
        }
        waiting.extend(successors.clone());
        edges.insert((position, node), successors);
    }
    for from in edges.keys() {
        let (mut reached, mut waiting) = (BTreeSet::new(), vec![from]);
        while let Some(at) = waiting.pop() {
            waiting.extend(edges[at].iter().filter(|&next| reached.insert(next)));
        }
        let movers = reached.iter().flat_map(|at| &trap.states[at.0].inputs).map(|input| input.0.mover);
        let movers = BTreeSet::from_iter(movers);
        for duty in case.duties() {
            assert!(!duty.is_disjoint(&movers) || reached.iter().any(|at| case.excuses(numbers[at.0], &duty)));
        }
    }
}

fn check_run(case: &Case, kind: Kind, run: &Run) {
    let state_after = |steps| state_number(case, &run.trace.state(steps).unwrap().values);
    let mut node = (state_after(0), Memory::new());
    assert!(case.table.start.contains_key(&node.0));
    let (mut waited, mut truths) = (0, [false; 3]);
    for (position, step) in run.trace.steps.iter().enumerate() {
        let (input, branch) = (letter(&step.input), (step.outputs.clone().unwrap(), state_after(position + 1)));
        assert_eq!(case.row(node.0, &input)[&branch], step.probability.as_ref().unwrap().to_big());
        (truths, node) = case.outcome(&node, &input, &branch);
        waited = if !truths[1] && (truths[0] || waited > 0) { waited + 1 } else { 0 };
    }
    match kind {
        Kind::Always => assert!(!truths[0]),
        Kind::Within(bound) => assert_eq!(waited, bound + 1),
        _ => assert!(waited > 0 && (kind == Kind::Leadsto || truths[2])),
    }
    assert_eq!(run.premise_step, (kind != Kind::Always).then(|| run.trace.steps.len() - waited));
    assert_eq!(run.trap.is_some(), kind == Kind::Leadsto);
    run.trap.iter().filter(|trap| trap.is_whole).for_each(|trap| check_trap(case, node.clone(), trap));
}

/// Another case's premise can then come before the failure.
const LATE_IMPLICATION: &str = "an implication with several cases fails after its first step";

struct Question {
    kind: Kind,
    formulas: [Formula; 3],
    bindings: Vec<[i64; 2]>,
    text: String,
}

fn random_question(rng: &mut Rng, model: &Model) -> Question {
    let kinds = [Kind::Always, Kind::Always, Kind::Reachable, Kind::Before, Kind::Within(rng.usize(..4))];
    let kind = kinds.get(rng.usize(..8)).copied().unwrap_or(Kind::Leadsto);
    let (processes, form) = (model.process_count as i64, rng.usize(..7));
    let pairs = (0..processes).flat_map(|i| (0..processes).map(move |j| [i, j]));
    let last = model.sorts.all().last().unwrap();
    let sorts = [PROC, if form == 4 { last } else { PROC }, rng.usize(model.sorts.all())];
    let (across, others) =
        (format!("for i in proc, j in {}", model.sorts.name(last)), 0..model.sorts.size(last) as i64);
    let (binders, names, bindings): (_, _, Vec<_>) = match form {
        4 => (&*across, vec![0, 1], (0..processes).flat_map(|i| others.clone().map(move |j| [i, j])).collect()),
        0 | 1 => ("", vec![], vec![[0, 0]]),
        2 => ("for i in proc, j in proc where i != j", vec![0, 1], pairs.filter(|[i, j]| i != j).collect()),
        3 => ("for i in proc, j in proc where id(j) < id(i)", vec![0, 1], pairs.filter(|[i, j]| j < i).collect()),
        _ => ("for i in proc", vec![0], (0..processes).map(|i| [i, 0]).collect()),
    };
    let (reads_variables, tells_apart) = (rng.usize(..3) > 0, rng.usize(..5) == 0);
    let mut author = Author { rng, model, names, sorts, reads_variables, tells_apart, pasts: 0 };
    let mut formulas = [2, 1, 1].map(|depth| author.formula(depth));
    // Only an invariant whose outermost operator is `=>` has a premise. The cases of one that fails in its first step
    // all look alike, so most of these cannot.
    if kind == Kind::Always && author.rng.usize(..3) > 0 {
        let conclusion = if author.rng.usize(..3) > 0 { author.true_at_first() } else { None };
        formulas[0] =
            Formula::Implies(author.formula(0).into(), conclusion.unwrap_or_else(|| author.formula(1)).into());
    }
    let [p, q, r] = formulas.each_ref().map(|formula| formula.text(model));
    let claim = match kind {
        Kind::Always => format!("always {p}"),
        Kind::Reachable => format!("reachable {p}"),
        Kind::Leadsto => format!("{p} leadsto {q}"),
        Kind::Within(bound) => format!("{p} leadsto {q} within {bound}"),
        Kind::Before => format!("{p} leadsto {q} before {r}"),
    };
    Question { kind, formulas, bindings, text: format!("property claim {binders}: {claim};") }
}

/// The fewest steps to a bad state of the gates that are written for another checker.
fn steps_to_exported_failure(model: &Model) -> Option<usize> {
    let (limits, subject) = (Limits::default(), Subject::of_model(model.clone()));
    let netlist = safety::of_properties(&subject, &Default::default(), &Context::new(limits.clone(), drop)).unwrap();
    let signals = |count: usize| Signals::new(1, vec![Family::new("pin", vec![Axis::Range(1, count as i64)])]);
    let (inputs, movers) = (signals(netlist.inputs.len()), Signals::new(1, Vec::new()));
    let alphabet = Alphabet { processes: 1, inputs, outputs: signals(1), movers, choice: None };
    let set = (0..).zip(&netlist.latches).filter(|(_, latch)| latch.initial.unwrap()).map(|(place, _)| place);
    let first = as_bits(&Vec::from_iter(set), netlist.latches.len().div_ceil(64).max(1));
    let start = Start { states: vec![(first, Rational::ONE)], unknown: Vec::new() };
    let circuit = Circuit::from_gates(Gates { netlist, alphabet, start, bad: Vec::new(), chance: Vec::new() });
    let target = Target { marks: &[Mark::With(0)], at_least: 1, run_shorter_than: Some(usize::MAX) };
    let mut searcher = Symbolic::default().open(Arc::new(Outputs(&circuit))).unwrap();
    let reached = searcher.reach(&target, &mut Budget::unbounded(&limits)).unwrap();
    if let Reached::Yes(run) = reached { Some(run.unwrap().steps.len()) } else { None }
}

/// Gives some words that describe the case, to show that the cases vary.
fn compare(text: &str, table: &Table, question: &Question) -> Vec<String> {
    let (model, kind) = (compile(&format!("{text}\n{}", question.text)), question.kind);
    let case = |binding| Case { model: &model, table, formulas: &question.formulas, binding };
    let products: Vec<Product> = question.bindings.iter().map(|&binding| Product::new(&case(binding))).collect();
    let shortest = products.iter().filter_map(|product| product.refutation(kind)).min();
    let bound = |product: &Product| product.least_bound().map_or(Bound::Unbounded, |n| Bound::Finite(n as u64));
    let bound = matches!(kind, Kind::Within(_)).then(|| products.iter().map(bound).fold(Bound::Finite(0), Ord::max));
    let always_sinks =
        !model.assumes.is_empty() && products.first().is_some_and(|product| product.clone().always_sinks());
    let vacuity = match kind {
        Kind::Leadsto if always_sinks => Some(Vacuity::EveryRunEnds),
        Kind::Leadsto
            if model.schedule == Schedule::Interleaved && products.iter().any(Product::waits_on_blocked_movers) =>
        {
            Some(Vacuity::MoveBreaksAssumption)
        }
        _ => None,
    };
    let (mut lengths, mut features) = (Vec::new(), Vec::new());
    let diagrams = Symbolic::default();
    let ways: [(&dyn Engine, _); 4] = [
        (&Listing, Reduction::None),
        (&Listing, Reduction::Symmetry),
        (&diagrams, Reduction::Symmetry),
        (&Sat, Reduction::Symmetry),
    ];
    for (way, (engine, reduction)) in ways.into_iter().enumerate() {
        // The solver takes no shortest way to a trap, and leaves open one that depends on chance.
        let is_by_loop = way == 3 && kind == Kind::Leadsto;
        // Gates show a fair schedule by a loop, and cannot tell whom an `assume` blocks.
        let is_scheduled = !engine.lists_inputs() && kind == Kind::Leadsto && model.schedule != Schedule::Synchronous;
        if is_scheduled && text.lines().any(|line| line.contains("assume") && line.contains("moves")) {
            lengths.push(shortest);
            continue;
        }
        let mut check = Check::new(Claimed::Property((&model).into(), &model.properties[0], reduction));
        let Some(finding) = unless_by_chance(reduction == Reduction::Symmetry, |it| check.advance(engine, it)) else {
            assert!(is_by_loop);
            lengths.push(shortest);
            continue;
        };
        assert_eq!((finding.cases, finding.least_bound), (products.len() as u64, bound));
        features.extend(finding.notes.iter().filter(|note| note.contains("hides")).cloned());
        lengths.push(match finding.verdict {
            Verdict::Undecided(_) | Verdict::Holds => {
                assert_eq!(finding.vacuity, vacuity);
                assert_eq!(matches!(finding.verdict, Verdict::Holds), vacuity.is_none());
                assert_eq!(shortest, None);
                features.extend(vacuity.map(|vacuity| format!("{vacuity:?}")));
                None
            }
            Verdict::Fails(counterexample) => {
                let value =
                    |binder| counterexample.binding.get(binder).map_or(1, |b: &(_, String)| b.1.parse().unwrap());
                let binding = [value(0) - 1, value(1) - 1];
                let position = question.bindings.iter().position(|&known| known == binding).unwrap();
                assert!(products[position].refutation(kind).is_some());
                counterexample.run.iter().for_each(|run| check_run(&case(binding), kind, run));
                let is_late = counterexample.run.as_ref().is_some_and(|run| run.trace.steps.len() > 1);
                if kind == Kind::Always
                    && is_late
                    && products.len() > 1
                    && matches!(question.formulas[0], Formula::Implies(..))
                {
                    features.push(LATE_IMPLICATION.to_owned());
                }
                let is_whole = |run: &Run| run.trap.as_ref().is_none_or(|trap| trap.is_whole);
                assert!(is_scheduled || counterexample.run.iter().all(is_whole));
                if is_scheduled || is_by_loop {
                    shortest
                } else {
                    Some(counterexample.run.map_or(0, |run| run.trace.steps.len()))
                }
            }
        });
    }
    assert_eq!(lengths, [shortest; 4]);
    if matches!(kind, Kind::Always | Kind::Before | Kind::Within(_)) {
        assert_eq!(steps_to_exported_failure(&model), shortest);
    }
    if !model.assumes.is_empty() && !products.is_empty() {
        assert_eq!(super::every_run_ends(&model), always_sinks);
    }
    let name = format!("{kind:?}").replace(|c: char| !c.is_alphabetic(), "");
    features.push(format!("{name} {}", if shortest.is_some() { "fails" } else { "holds" }));
    features
}

fn compare_on(count: u64, write: fn(&mut Rng) -> String) -> BTreeSet<String> {
    let mut features = BTreeSet::new();
    for seed in seeds(count) {
        let mut rng = Rng::with_seed(seed);
        let text = write(&mut rng);
        let model = compile(&text);
        let Ok(table) = Table::build(&model) else { continue };
        for _ in 0..4 {
            let question = random_question(&mut rng, &model);
            let compared = std::panic::catch_unwind(|| compare(&text, &table, &question));
            features.extend(compared.unwrap_or_else(|_| panic!("seed {seed}\n{text}\n{}", question.text)));
        }
    }
    features
}

#[test]
fn claims_about_random_models_agree_with_brute_force() {
    let features = compare_on(40, random_model);
    assert!(features.len() >= 11, "{features:?}");
}

#[test]
fn claims_about_random_protocols_agree_with_brute_force() {
    let features = compare_on(30, random_protocol);
    assert!(features.len() >= 12 && features.contains(LATE_IMPLICATION), "{features:?}");
}

#[test]
fn claims_under_choice_and_sorts_agree_with_brute_force() {
    let features = compare_on(40, random_choice);
    assert!(features.len() >= 10, "{features:?}");
    assert!(compare_on(20, crate::testing::random_protocol).len() >= 8);
}

#[test]
fn every_engine_meets_a_run_time_error() {
    let mut faulty = 0;
    for text in seeded(120, random_model).chain(seeded(60, random_structured)) {
        let model = compile(&format!("{text}\nproperty claim: always true;"));
        let Err(Unbuilt::Error { steps: steps @ 1.. }) = Table::build(&model) else { continue };
        for engine in [&Symbolic::default() as &dyn Engine, &Sat] {
            let check = Check::new(Claimed::Property((&model).into(), &model.properties[0], Reduction::None));
            assert!(check.finish(engine, &Limits::default()).is_err(), "{text}");
        }
        assert_eq!(steps_to_exported_failure(&model), Some(steps), "{text}");
        faulty += 1;
    }
    assert!(faulty > 10, "{faulty}");
}
