//! The tape takes the very steps that the runner does, and intervals cover what they claim to.

use fastrand::Rng;

use super::lanes::{Batch, InTurn, Mishap, on_tape};
use super::plant::Plant;
use super::unroll::unroll;
use super::{Simulation, estimate};
use crate::gates::{Circuit, Gates, Netlist, Pin, Start};
use crate::ir::{Dice, Machine};
use crate::limits::{Limits, Stop};
use crate::lower::Program;
use crate::marked::System;
use crate::measure::{Accuracy, Task};
use crate::model::{Carries, Domain, Expr, ExprKind, Model, Type};
use crate::number::Rational;
use crate::testing::{compile, random_model, random_protocol, random_structured, seeded, seeds};

/// Each element of each variable and output.
fn everything(model: &Model) -> Vec<Expr> {
    let span = model.name_span;
    let elements = |axes: &[Domain]| {
        axes.iter().fold(vec![Vec::new()], |all: Vec<Vec<Expr>>, &axis| {
            let (low, high) = model.bounds(axis);
            let longer = |outer: &Vec<Expr>, value| [&outer[..], &[Expr::literal(axis.ty(), value, span)]].concat();
            all.iter().flat_map(|outer| (low..=high).map(move |value| longer(outer, value))).collect()
        })
    };
    let variables = model.variables.iter().enumerate().flat_map(|(id, variable)| {
        elements(&variable.axes).into_iter().map(move |at| (ExprKind::Variable(id, at), variable.domain.ty()))
    });
    let outputs = model.outputs.iter().enumerate();
    let outputs = outputs
        .flat_map(|(id, it)| elements(&it.axes).into_iter().map(move |at| (ExprKind::Output(id, at), Type::Bool)));
    variables.chain(outputs).map(|(kind, ty)| Expr { kind, ty, span }).collect()
}

/// How many steps the two took alike before an error ended both. `None` if there is no tape.
fn compare(system: System, seed: u64, text: &str) -> Option<usize> {
    let (limits, mut dice) = (Limits::default(), Dice::new(seed));
    let load = system.model.loads.get(seed as usize % system.model.loads.len().max(1));
    let plant = Plant::new(system, load, |model| Ok(everything(model))).ok()?;
    let (tape, streams) = (unroll(&plant)?, [(); 8].map(|()| dice.stream()));
    let (mut quick, mut plain) = (on_tape(&plant, &tape, &streams, &limits), InTurn::new(&plant, &streams, &limits));
    let shown = |result: Result<(), Mishap>| match result {
        Err((lane, Stop::Error(error))) => Some((lane, error.render(false))),
        other => other.map(|()| None).unwrap(),
    };
    for step in 0..40 {
        let [(quick, error), expected] = [&mut *quick as &mut dyn Batch, &mut plain].map(|batch| {
            let mut readings = vec![0.0; 8 * plant.sampler.rig.probes.len()];
            let started = (0..8).filter(|lane| step == 0 || step == 10 + lane).try_for_each(|lane| batch.start(lane));
            let error = shown(started.and_then(|()| batch.step(&[true; 8], &mut readings)));
            (error.is_none().then_some(readings), error)
        });
        let has_ended = error.is_some();
        assert_eq!((quick, error), expected, "in step {step} of\n{text}");
        if has_ended {
            return Some(step);
        }
    }
    Some(40)
}

fn load_of_all(model: &Model) -> String {
    let domain = |&axis: &Domain| match axis {
        Domain::Proc(sort) => model.sorts.name(sort).to_owned(),
        Domain::Range(low, high) => format!("{low}..{high}"),
        Domain::Enum(id) => model.enums[id].name.clone(),
        Domain::Bool | Domain::MaybeProc(_) => "bool".to_owned(),
    };
    let emit = |input: &crate::model::Signal| {
        let (axes, values) = input.axes.split_at(input.axes.len() - usize::from(input.carries != Carries::Truth));
        let names = Vec::from_iter((0..axes.len()).map(|axis| format!("axis{axis}")));
        let indices = if names.is_empty() { String::new() } else { format!("[{}]", names.join(", ")) };
        let value: String = values.iter().map(|values| format!(" = uniform(value in {})", domain(values))).collect();
        let chance = if input.carries == Carries::Value { "1" } else { "if calm { 1/3 } else { 3/4 }" };
        let emit = format!("if flip({chance}) {{ emit {}{indices}{value}; }}", input.name);
        names
            .iter()
            .zip(&input.axes)
            .fold(emit, |body, (name, axis)| format!("for {name} in {} {{ {body} }}", domain(axis)))
    };
    let names = Vec::from_iter(model.inputs.iter().map(|input| input.name.as_str())).join(", ");
    let emits: String = model.inputs.iter().map(emit).collect();
    let load = format!("load all drives {names} {{ var calm: bool = flip(1/2); calm' = calm != flip(1/4); {emits} }}");
    if names.is_empty() { String::new() } else { load }
}

#[test]
fn the_tape_follows_the_runner_on_random_models() {
    let (mut lengths, texts) = (Vec::new(), seeded(150, random_model).chain(seeded(50, random_protocol)));
    for (text, seed) in texts.chain(seeded(60, random_structured)).zip(0..) {
        let text = format!("{text}\n{}", load_of_all(&compile(&text)));
        let mut model = compile(&text);
        model.assumes.truncate(model.assumes.len() - model.written_assumes().len() + seed as usize % 2);
        lengths.extend(compare((&model).into(), seed, &text));
    }
    assert!(lengths.iter().filter(|&&steps| steps == 40).count() > 20 && lengths.iter().any(|&steps| steps < 40));
}

#[test]
fn the_tape_follows_the_runner_on_fractions_and_draws() {
    for statement in [
        "y' = floor(x / (abs(y) + 1) - 1/3);",
        "y' = (x * 20000 + y * 3001) % 7;",
        "y' = floor(7 / (x - 1/2)) % 5;",
        "for p in proc { if flip(id(p) / 100000 * 50000 / 100000 * 50000) { flip_of[p]' = x > 0; } }",
        "y' = x % 4 + (x - 3) % 7 + (x + 130) % 128 - (y + 9) % 10 - (x + 125) % 127 % 2;",
        "y' = floor((x * 42 - y * 14 + 1) / 30); flip_of[proc(1)]' = flip_of[proc(2)]; flip_of[proc(2)]' = !flip_of[proc(1)];",
        "if x > 0 { let order = shuffle(); y' = order[proc(x)] - order[proc(1)] * x; }",
        "y' = floor(pow(2, x) * 3) % 9 - floor(pow(x, 2) / 4);",
        "y' = max(n in x..3: floor(n / 2)) + count(n in 0..x, m in n..2: n != m) - 3;",
        "y' = weighted(n in -2..x + 2 where n != 0: 1 / abs(n));",
        "y' = argmax(n in 0..3 where n != x: n / 3 - (n - x) * (n - x) / 7);",
        "if flip((x + 3) / 7) && flip(0.000000000001) || flip(1) { y' = uniform(n in -9..9); }",
        "if x / 3 < y / 4 { y' = floor(sum(n in 1..3: x / n)); } else { y' = min(y + 1, 9); }",
        "for p in proc where flip_of[p] { y' = x; } flip_of[uniform(p in proc)]' = flip(1/2);",
        "for p in proc where id(p) > x { y' = if dist(p, proc(2)) > 5 { 0 } else { x * x - 4 }; }",
    ] {
        let text = format!(
            "model m; processes 3; var x: -3..3 = 0; var y: -9..9 = 1; var flip_of[proc]: bool = false;
             process a {{ when x < 0 -> 1 / (1 - x): {{ x' = 3; }} | 0: {{}} | 1 - 1 / (1 - x): {{ x' = x + 1; }}
               otherwise -> {{ x' = uniform(n in -3..3); }} }}
             process b {{ otherwise -> {{ {statement} }} }}"
        );
        let model = compile(&text);
        let lengths = seeds(3).map(|seed| compare((&model).into(), seed, &text).expect(statement));
        assert!(lengths.sum::<usize>() > 0, "{statement}");
    }
}

/// A claim of each `p`, in one of the forms for which the tape has a short way.
fn random_ranking(rng: &mut Rng) -> String {
    let mut any = |options: &[&'static str]| *rng.choice(options).expect("there is one");
    let key = any(&["dist(turn, #)", "dist(#, turn)", "age[#]", "age[#] * 50 - 60", "(id(#) - id(turn)) % 5", "1"]);
    let test = format!("{} {} {}", key.replace('#', "p"), any(&["<", "<=", ">", ">="]), key.replace('#', "q"));
    let (asks, quantifier) =
        (any(&["req[q]", "!req[q]", "q != p && req[q]", "age[q] > 0", "true"]), any(&["forall", "exists"]));
    let claim = match any(&["where", "&&", "||", "=>", "arg"]) {
        "where" => format!("{quantifier}(q in proc where {asks}: {test})"),
        "arg" => {
            let best = format!("{}(q in proc where {asks}: {})", any(&["argmin", "argmax"]), key.replace('#', "q"));
            format!("exists(q in proc: {asks}) && p == {best}")
        }
        operator => format!("{quantifier}(q in proc: ({asks}) {operator} {test})"),
    };
    format!(
        "model m; processes 5; input req[proc]; output won[proc];
         var turn: proc = uniform(p in proc); var age[proc]: 0..5 = shuffle(); var older[proc]: 0..300 = 0;
         process a {{ otherwise -> {{ turn' = uniform(p in proc);
           for p in proc {{ if {claim} {{ emit won[p]; }} age[p]' = (age[next(p)] + 1) % 6; older[p]' = age[p]; }} }} }}
         load l drives req {{ for p in proc where true {{ if flip(1/3) {{ emit req[p]; }} }} }}"
    )
}

#[test]
fn the_tape_follows_the_runner_on_rankings() {
    let steps = seeded(100, random_ranking).zip(0..).map(|(text, seed)| compare((&compile(&text)).into(), seed, &text));
    let lengths: Vec<usize> = steps.collect::<Option<_>>().expect("each has a tape");
    assert!(lengths.iter().filter(|&&steps| steps == 40).count() > lengths.len() / 2);
}

fn random_pushes(rng: &mut Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let rest = pick(&["q", "if leave && len(q) > 0 { tail(q) } else { q }"]);
    let comes = pick(&["come && len(rest) < 3", "!leave && len(rest) < 3", "len(rest) < 2", "come"]);
    let otherwise = pick(&["rest", "rest", "q", "[]"]);
    let change = match rng.bool() {
        true => format!("if {comes} {{ push(rest, n) }} else {{ {otherwise} }}"),
        false => format!("if !({comes}) {{ {otherwise} }} else {{ push(rest, n) }}"),
    };
    format!(
        "model pushes; processes 1; input come, leave; var q: queue(3) of -1..2 = [];
        process a {{ otherwise -> {{ let n = uniform(k in -1..2); let rest = {rest}; q' = {change}; }} }}
        load even drives come, leave {{ if flip(1/2) {{ emit come; }} if flip(1/2) {{ emit leave; }} }}"
    )
}

#[test]
fn the_tape_follows_the_runner_on_queues() {
    let steps = seeded(40, random_pushes).zip(0..).map(|(text, seed)| compare((&compile(&text)).into(), seed, &text));
    let lengths: Vec<usize> = steps.collect::<Option<_>>().expect("each has a tape");
    assert!(lengths.iter().filter(|&&steps| steps == 40).count() > lengths.len() / 2);
}

#[test]
fn the_tape_finds_a_load_that_gives_an_input_two_values_or_none() {
    for (input, emits) in [
        ("proc?", "for v in proc { if flip(1/9) { emit a[p] = v; } }"),
        ("proc", "if flip(49/50) { emit a[p] = p; }"),
        ("1..3", "emit a[p] = 1; if flip(1/50) { emit a[p] = 3; }"),
    ] {
        let text =
            format!("model m; processes 3; input a[proc]: {input}; load l drives a {{ for p in proc {{ {emits} }} }}");
        assert!(compare((&compile(&text)).into(), 0, &text).is_some_and(|steps| steps < 40), "{text}");
    }
}

#[test]
fn the_tape_follows_the_runner_on_random_circuits() {
    let text = "model s; processes 3; input req[proc]; output gnt[proc];
        load l drives req { for p in proc { if past(req[p] && !gnt[p]) || flip(1/3) { emit req[p]; } } }";
    let model = compile(text);
    for seed in seeds(20) {
        let (mut rng, mut netlist) = (Rng::with_seed(seed), Netlist::default());
        let mut lits = Vec::from_iter((0..5).map(|_| netlist.add_input(String::new())));
        lits.extend((0..4).map(|_| netlist.add_latch(String::new(), Some(false))));
        let mut any = |lits: &[crate::gates::Lit]| lits[rng.usize(..lits.len())].inverted_if(rng.bool());
        for _ in 0..20 {
            lits.push(netlist.aig.and(any(&lits), any(&lits)));
        }
        netlist.latches.iter_mut().for_each(|latch| latch.next = any(&lits));
        netlist.outputs = (0..3).map(|_| Pin { name: String::new(), lit: any(&lits) }).collect();
        let states = vec![(vec![1], Rational::new(1, 3)), (vec![2], Rational::new(2, 3))];
        let (alphabet, start) = (Program::new(model.clone()).alphabet().clone(), Start { states, unknown: vec![3] });
        let circuit = Circuit::from_gates(Gates { netlist, alphabet, start, bad: Vec::new(), chance: Vec::new() });
        assert_eq!(compare(System { model: &model, design: Some(&circuit) }, seed, text), Some(40));
    }
}

/// `slow` changes once in 100 steps, and a run of 375 steps begins far from its mean. `class` is settled early and for good.
/// `line` is long in a few bursts, and `flood` has no mean that a run could find.
const KNOWN: &str = "model known; processes 1; output head, ask, done;
    var slow: bool = false; var class: 0..2 = 0; var clock: 0..12 = 0; var line: 0..99 = 0; var flood: 0..9999 = 0;
    process p { otherwise -> {
      if flip(1/100) { slow' = !slow; }
      if class == 0 && flip(1/4) { class' = if flip(1/3) { 1 } else { 2 }; }
      if flip(if class == 1 { 9/10 } else { 1/5 }) { emit head; }
      clock' = (clock + 1) % 13;
      line' = if flip(2/5) { min(line + 1, 99) } else { max(line - 1, 0) };
      flood' = if flip(1/2) { min(flood + 1, 9999) } else { max(flood - 1, 0) };
      if flip(1/3) { emit ask; }
      if flip(1/4) { emit done; } } }
    measure slowly: average slow;
    measure classes: average head;
    measure periodic: average clock < 4;
    measure ratio: average ask per done;
    measure mean: delay ask until done;
    measure tail: quantile 0.9 of delay ask until done;
    measure overflow: average line > 12;
    measure unstable: average flood;
    measure first: chance ask before done;
    measure time: total 1 until ask && done;";

#[test]
fn intervals_cover_known_values_about_as_often_as_they_claim() {
    let (model, limits) = (compile(KNOWN), &Limits::default());
    let (measured, accuracy) = ((&model).into(), &Accuracy::Exact);
    let task = |measure| Task { measured, measure, accuracy, uses_symmetry: true, wants_distribution: false, limits };
    let tasks: Vec<Task> = model.measures.iter().map(task).collect();
    let known = ["1/2", "13/30", "4/13", "4/3", "3", "8", "8192/1594323", "2/3", "11"];
    let known = known.map(|it| it.parse::<Rational>().unwrap());
    let (mut misses, trials) = ([0; 9], seeds(100).count());
    let [mut misses_of_half, mut refusals, mut guesses] = [0; 3];
    for seed in seeds(100) {
        let shares = [(0..8, 12_000), (8..9, 1000), (9..10, 2000)].into_iter();
        let found = shares.flat_map(|(some, steps)| estimate(&tasks[some], Simulation { steps, seed }).unwrap());
        let mut found: Vec<_> = found.collect();
        guesses += usize::from(found.remove(7).orbits[0].estimate.is_ok());
        for ((estimation, known), misses) in found.iter().zip(&known).zip(&mut misses) {
            let Ok(estimate) = &estimation.orbits[0].estimate else {
                refusals += 1;
                continue;
            };
            let (ends, far) = (estimate.ends(), &(known + known) - &estimate.middle());
            *misses += usize::from(*known < ends.lower || *known > ends.upper);
            misses_of_half += usize::from(far < ends.lower || far > ends.upper);
        }
    }
    // One in a hundred is expected. Intervals half as wide must miss far more, or these would be too wide.
    assert!(misses.iter().all(|&misses| misses <= 3 + trials / 50), "{misses:?}");
    assert!(misses.iter().sum::<usize>() <= 9 * trials / 50, "{misses:?}");
    assert!(misses_of_half >= 8 * trials / 20, "{misses_of_half}");
    assert!(refusals <= 3 + trials / 10 && guesses <= 3 + trials / 20, "{refusals} {guesses}");
}
