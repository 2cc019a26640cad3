//! Merged steps and starts against listed ones.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::{Merging, Refusal, Turn};
use crate::budget::Budget;
use crate::ir::{Draft, Driver, Explorer, Halt, Load, Loaded, Machine, Source, Traffic, as_bits};
use crate::limits::Limits;
use crate::lower::Program;
use crate::measure::Observer;
use crate::model::{Quantity, Structure};
use crate::number::Rational;
use crate::quotient::canonical::{Canoniser, Orbits};
use crate::quotient::{Cells, Quotient};
use crate::testing::{compile, random_model, random_protocol, random_structured, seeded};

const STARTS: [&str; 7] = [
    "var x[proc]: bool = false; var head[proc]: Out = uniform(o in Out); var peer[proc]: proc? = none;",
    "var x[proc]: bool = flip(1/3); var head[proc]: Out = uniform(o in Out); var peer[p in proc]: proc? = p;",
    "init all = uniform(o in Out); var x[proc]: bool = flip(1/2); var head[proc]: Out = all;
     var peer[p in proc]: proc? = if x[p] { uniform(q in proc where x[q]) } else { none };",
    "init s = shuffle(); var x[p in proc]: bool = s[p] > 1; var head[proc]: Out = uniform(o in Out);
     var peer[proc]: proc? = argmin(p in proc: s[p]);",
    "init e[proc] = flip(1/4); init k = count(p in proc: e[p]); var x[p in proc]: bool = e[p] || flip(k / K);
     var head[proc]: Out = uniform(o in Out); var peer[proc]: proc? = none;",
    "init e[proc] = uniform(o in Out); var head[p in proc]: Out = e[p]; var x[proc]: bool = true;
     var peer[proc]: proc? = uniform(q in proc);",
    "init s[Out] = flip(1/2); var rank[proc]: 1..K = shuffle(); var head[proc]: Out = uniform(o in Out);
     var x[p in proc]: bool = s[head[p]] && rank[p] > 1; var peer[proc]: proc? = none;",
];

/// Those of one line assign the same variable.
const STATEMENTS: [&[&str]; 4] = [
    &[
        "for p in proc { x[p]' = flip(1/3); }",
        "for p in proc { if x[p] && flip(1/2) { x[p]' = false; emit sent[p]; } else if ask[p] { x[p]' = true; } }",
        "let c[p in proc] = flip(if x[p] { 1/2 } else { 1/5 }); let n = count(p in proc: c[p]);
         for p in proc { x[p]' = c[p] && n > 1; } if n == 1 { emit ok; }",
        "let a[proc] = flip(1/2); let b[p in proc] = a[p] && flip(1/3) || ask[p]; for p in proc { x[p]' = b[p]; }",
        "if flip(1/4) { for p in proc where ask[p] { x[p]' = !x[p]; } } else { x[uniform(p in proc)]' = true; }",
        "for p in proc { if flip(1/2) { x[uniform(q in proc)]' = true; } }",
        "for p in proc where x[p] { x[uniform(q in proc)]' = flip(1/2); }",
    ],
    &[
        "for o in Out where exists(p in proc: head[p] == o) {
           let w = uniform(p in proc where head[p] == o); emit sent[w]; head[w]' = uniform(d in Out); }",
        "let fresh[proc] = uniform(d in Out); for o in Out where exists(p in proc: head[p] == o) {
           let w = weighted(p in proc where head[p] == o: if x[p] { 2 } else { 1 }); head[w]' = fresh[w]; }",
        "for p in proc, o in Out { if want[p, o] && forall(d in Out where d != o: !want[p, d]) { head[p]' = o; } }",
        "for p in proc where exists(o in Out: want[p, o]) { head[p]' = uniform(o in Out where want[p, o]); }",
        "",
    ],
    &[
        "let offer[proc] = uniform(q in proc);
         for p in proc where exists(q in proc: offer[q] == p) { peer[p]' = uniform(q in proc where offer[q] == p); }",
        "let order = shuffle();
         if exists(p in proc: ask[p]) { let v = argmin(p in proc where ask[p]: order[p]); peer[v]' = v; emit sent[v]; }",
        "for p in proc { if x[p] { peer[p]' = uniform(q in proc where x[q]); } }",
        "let lucky = uniform(p in proc); let unused = 1 / count(p in proc: p == lucky && x[p] || ask[p] || !x[p]);",
        "",
        "",
    ],
    &["if count(p in proc: ask[p]) > 1 { emit ok; }", "for p in proc { if flip(1/4) { emit ok; } }", "", ""],
];

const OTHERS: [&str; 7] = [
    "process node[i] { var on: bool = flip(1/2);
       when on && ask[i] -> 1/3: { on' = false; emit sent[i]; } | 2/3: {} otherwise -> { on' = flip(1/2); } }",
    "assume count(p in proc: ask[p] && x[p]) < 2;",
    "assume exists(p in proc: x[p]);",
    "process first { when x[proc(1)] -> { emit ok; } }",
    "",
    "",
    "",
];

const AMOUNTS: [&str; 4] =
    ["count(p in proc: sent[p])", "count(p in proc: sent[p] && x[p]) / K", "count(p in proc: ask[p] && !sent[p])", "1"];

fn drawing_model(rng: &mut Rng) -> String {
    let mut any = |list: &[&'static str]| list[rng.usize(..list.len())];
    let [block, other] = [STATEMENTS.map(&mut any).join("\n"), any(STATEMENTS[0]).to_owned()];
    let rules = match any(&["one", "branches", "guarded"]) {
        "one" => format!("otherwise -> {{ {block} }}"),
        "branches" => format!("otherwise -> 1/3: {{ {block} }} | 2/3: {{ {other} }}"),
        _ => format!("when exists(p in proc: x[p] || ask[p]) -> {{ {block} }} otherwise -> {{ {other} }}"),
    };
    let [processes, start, other, amount] = [&["2", "3", "3"][..], &STARTS, &OTHERS, &AMOUNTS].map(any);
    format!(
        "model m; const K = {processes}; processes K; sort Out = 2; input ask[proc], want[proc, Out];
         output sent[proc], ok;\n{start}\nprocess main {{ {rules} }}\n{other}\nmeasure amount: average {amount};"
    )
}

const STRUCTURES: &str = "sort Out = 2; type Size = 1..2; record Job { to: Out, size: Size }
    input dest[proc]: Out?, size: Size, go; output sent[proc], winner: proc?;
    def pick(S: sort, asks[S]: bool) = uniform(p in S where asks[p]);
    def better(S: sort, load[S]: 0..2) = { let a = uniform(p in S); let b = uniform(p in S); if load[a] <= load[b] { a } else { b } };";

const STRUCTURED_PROCESSES: [&str; 5] = [
    "component Line(wanted: Out?, long: Size) { var jobs: queue(1) of Job = [];
       when len(jobs) > 0 -> { if flip(1 / (head(jobs).size + 1)) { jobs' = tail(jobs); } }
       when wanted != none -> { jobs' = push(jobs, Job(to: wanted, size: long)); } }
     process line[i] = Line(dest[i], size);",
    "var head[proc]: Out? = none; def wants(p: proc) = if head[p] == none { dest[p] } else { head[p] };
     process fabric { otherwise -> {
       let w[o in Out] = if exists(p in proc: wants(p) == o) { pick(proc, [p in proc: wants(p) == o]) } else { none };
       for p in proc where wants(p) != none {
         if w[wants(p)] == p { emit sent[p]; head[p]' = none; } else { head[p]' = wants(p); } } } }",
    "var backlog[proc]: 0..2 = uniform(n in 0..1);
     process shop { when go -> { let to = better(proc, backlog); emit winner = to;
       for p in proc { backlog[p]' = min(2, max(0, backlog[p] + size * int(p == to) - int(flip(1/3)))); } } }",
    "const W[p in proc] = if id(p) == 3 { 2 } else { 1 }; var order: queue(2) of proc = [];
     process main { when exists(p in proc: dest[p] != none) -> { let w = weighted(p in proc where dest[p] != none: W[p]);
       emit sent[w]; order' = if len(order) == 2 && (go || size == 1) { tail(order) } else { push(order, w) }; } }",
    "var busy[proc]: bool = flip(1/2); assume forall(p in proc: dest[p] != none => !busy[p] || go) && size > 0;
     process main { otherwise -> { for p in proc { busy[p]' = dest[p] != none && flip(1/2); } } }",
];

const LOADS: [&str; 6] = [
    "load l drives dest, size, go { emit size = uniform(n in Size); emit go;
       for p in proc { if flip(1/3) { emit dest[p] = uniform(o in Out); } } }",
    "load l drives dest, size { var on[proc]: bool = flip(1/2); emit size = 1;
       for p in proc { on[p]' = flip(if on[p] { 2/3 } else { 1/5 }); if on[p] { emit dest[p] = uniform(o in Out); } } }",
    "load l drives dest, go { var last[proc]: Out? = none; if flip(1/2) { emit go; }
       for p in proc { let to = if last[p] != none && flip(1/2) { last[p] } else { uniform(o in Out) };
         emit dest[p] = to; last[p]' = to; } }",
    "load l drives size, go { var hot: proc? = none; var left: 1..3 = 3; emit size = min(left, 2);
       if left == 1 { hot' = uniform(p in proc); left' = uniform(n in 2..3); } else { left' = left - 1; emit go; } }",
    "load l drives dest, size, go { var on[proc]: bool = true; emit size = 2;
       for p in proc { if flip(1/3) { on[p]' = !on[p]; }
         if past(on[p] && !sent[p]) || on[p] && flip(1/2) { emit dest[p] = uniform(o in Out); } } }",
    "",
];

fn structured_drawing_model(rng: &mut Rng) -> String {
    let [processes, text, load] =
        [&["2", "2", "3"][..], &STRUCTURED_PROCESSES, &LOADS].map(|all| all[rng.usize(..all.len())]);
    format!(
        "model m; processes {processes}; {STRUCTURES}\n{text}\n{load}\nmeasure m: average count(p in proc: sent[p]);"
    )
}

/// For [`drawing_model`]: each process wants at most one output, and perhaps asks at random.
struct Arrivals {
    processes: u32,
    drives_ask: bool,
}

impl Load for Arrivals {
    fn driver(&self) -> Box<dyn Driver + '_> {
        Box::new(self)
    }
}

impl Driver for &Arrivals {
    fn drive(&mut self, _: &[u64], _: u32, traffic: &mut Traffic, budget: &mut Budget) -> Result<Option<u32>, Halt> {
        for process in 0..self.processes {
            if self.drives_ask {
                traffic.sources[process as usize] = Source::Coin(Rational::new(1, 3));
            }
            let first = self.processes + 2 * process;
            traffic.sources[first as usize..][..2].fill(Source::Fixed(false));
            let letters = [(vec![], 3), (vec![first], 1), (vec![first + 1], 1)];
            traffic.add(letters.map(|(letter, fifths)| (letter, Rational::new(fifths, 5))).into(), budget)?;
        }
        Ok(None)
    }
}

/// Says what came of each step that it compared.
fn compare(program: &Program, machine: &dyn Machine, text: &str) -> Vec<&'static str> {
    let (limits, group, alphabet) = (Limits::default(), Structure::of(&program.model).group(), machine.alphabet());
    let kept: Vec<u32> = alphabet.outputs.all().filter(|&it| alphabet.outputs.processes_of(it).is_empty()).collect();
    let mask = as_bits(&kept, alphabet.letter_words());
    let Some(merging) = Merging::new(machine, program, &group, &mask) else { return Vec::new() };
    let orbits = Orbits::new(Cells::of(program), &group);
    let mut canoniser = Canoniser::new(&orbits, machine.state_words());
    let mut distribution = |draft: &Draft, leaf: usize| {
        let mut masses = BTreeMap::<(Vec<u64>, Vec<u64>), Rational>::new();
        for (letter, next, mass) in draft.leaf(leaf).map(|branch| draft.branch(branch)) {
            let letter = letter.iter().zip(&mask).map(|(word, mask)| word & mask).collect();
            *masses.entry((letter, canoniser.canonical(next, &limits).unwrap().to_vec())).or_default() += mass;
        }
        masses
    };
    let (mut states, mut results) = (vec![None::<Vec<u64>>], Vec::new());
    while let Some(state) = states.pop().filter(|_| results.len() < 4) {
        let (mut listed, mut merged) = (Draft::new(machine, &limits), Draft::new(machine, &limits));
        listed.max_work = 1 << 14;
        let plain = match &state {
            Some(state) => machine.stepper().step(state, None, &mut listed),
            None => machine.stepper().start(&mut listed),
        };
        if matches!(plain, Err(Halt::Limit(_))) {
            continue;
        }
        let has_plan =
            |plan: &super::Plan| if state.is_some() { &plan.stages.step } else { &plan.stages.start }.is_some();
        match (plain, merging.merge(state.as_deref(), Turn::all().nth(6).unwrap(), &mut merged)) {
            (Ok(()), Ok(())) => {
                results.push(if merged.branch_count() < listed.branch_count() { "fewer" } else { "same" })
            }
            (Err(_), Err(Refusal::Unfit)) => {
                results.push("error");
                continue;
            }
            (Ok(()), Err(Refusal::Unfit)) if !has_plan(merging.plan.get().unwrap()) => continue,
            (plain, merged) => panic!("{:?}, but merged is {}\n{text}", plain.err(), merged.is_ok()),
        }
        let leaf = |draft: &Draft, letter: u32| {
            let Some(&(mut at)) = draft.roots.first() else { return 0 };
            while !at.is_leaf() {
                let node = draft.nodes[at.index()];
                at = if letter >> node.signal & 1 == 1 { node.high } else { node.low };
            }
            at.index()
        };
        let pairs = (0..1 << alphabet.inputs.len()).map(|letter| (leaf(&listed, letter), leaf(&merged, letter)));
        for (plain, other) in pairs.collect::<BTreeSet<_>>() {
            let expected = distribution(&listed, plain);
            assert_eq!(distribution(&merged, other), expected, "from {state:?}\n{text}");
            let middle = expected.len() / 2;
            states.extend(expected.into_keys().skip(middle).step_by(3).map(|(_, next)| Some(next)));
        }
    }
    results
}

fn tally(results: impl Iterator<Item = &'static str>) -> [usize; 3] {
    let results = Vec::from_iter(results);
    ["fewer", "same", "error"].map(|kind| results.iter().filter(|&&result| result == kind).count())
}

#[test]
fn merging_agrees_with_listing_on_random_models() {
    let texts = seeded(400, random_model).chain(seeded(150, random_protocol)).chain(seeded(60, random_structured));
    let [fewer, same, errors] = tally(texts.flat_map(|text| {
        let program = Program::new(compile(&text));
        compare(&program, &program, &text)
    }));
    assert!(fewer > 50 && same > 50 && errors > 2, "{fewer} {same} {errors}");
}

#[test]
fn merging_agrees_with_listing_on_models_that_draw_much() {
    let [fewer, _, errors] = tally(seeded(150, drawing_model).zip(0..).flat_map(|(text, number)| {
        let mut model = compile(&text);
        let Quantity::Average(amount) = model.measures[0].quantity.clone() else { unreachable!("it was written so") };
        model.add_score(amount, true);
        let load = Arrivals { processes: model.process_count as u32, drives_ask: number % 3 == 1 };
        let program = Program::new(model);
        let loaded = Loaded::new(&program, &load);
        compare(&program, if number % 3 == 0 { &program } else { &loaded }, &text)
    }));
    assert!(fewer > 200 && errors > 2, "{fewer} {errors}");
}

#[test]
fn merging_agrees_with_listing_on_structures_and_loads_with_variables() {
    let [fewer, same, _] = tally(seeded(70, structured_drawing_model).flat_map(|text| {
        let model = compile(&text);
        let observer =
            Observer::new((&model).into(), model.loads.get(0), Some(model.measures[0].quantity.clone())).unwrap();
        let loaded = observer.loaded();
        compare(observer.program(), loaded.as_ref().map_or(observer.machine(), |loaded| loaded), &text)
    }));
    assert!(fewer > 60 && same > 10, "{fewer} {same}");
}

#[test]
fn forty_coins_in_a_start_and_in_a_step_have_forty_one_outcomes() {
    let program = Program::new(compile(
        "model m; processes 40; process c[i] { var on: bool = flip(1/2); otherwise -> { on' = flip(1/2); } }",
    ));
    let quotient = Quotient::of_program(&program, &program, &Structure::of(&program.model).group(), []);
    let mut explorer = Explorer::new(quotient.machine(), &Limits::default());
    explorer.explore_to(0).unwrap();
    let (graph, mut draft) = (explorer.transducer(), Draft::new(&program, &Limits::default()));
    quotient.stepper().step(graph.states.get(20), None, &mut draft).unwrap();
    let (mut ways, mut expected) = (1, Vec::new());
    for heads in 0..=40 {
        expected.push(Rational::new(ways, 1 << 40));
        ways = ways * (40 - heads) / (heads + 1);
    }
    expected.sort();
    let step = (0..draft.branch_count()).map(|branch| draft.branch(branch).2.clone());
    for mut masses in [Vec::from_iter(graph.start.iter().map(|start| start.1.clone())), step.collect()] {
        masses.sort();
        assert_eq!(masses, expected);
    }
}
