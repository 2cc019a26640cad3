//! The compiled evaluator and the explorer against the oracle.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::oracle::{Distribution, Table, Unbuilt};
use super::{compile, random_model, random_protocol, random_structured, seeded};
use crate::ir::{Explorer, Input, Runner, SINK, Transducer};
use crate::limits::{Limits, Stop};
use crate::lower::Program;

/// The oracle's number for a packed state, or for the sink.
fn number_in(table: &Table, program: &Program, state: Option<&[u64]>) -> usize {
    state.map_or(0, |state| {
        let mut values = vec![0; program.layout.fields.len()];
        program.layout.unpack(state, &mut values);
        1 + table.states[1..].iter().position(|known| *known == values).expect("a state that the oracle reaches")
    })
}

fn assert_same_steps(text: &str, table: &Table, program: &Program, transducer: &Transducer) {
    assert_eq!(transducer.state_count() + 1, table.states.len(), "{text}");
    let packed = |state| (state != SINK).then(|| transducer.states.get(state));
    let numbers: Vec<usize> =
        (0..transducer.expanded()).map(|state| number_in(table, program, packed(state))).collect();
    let start = transducer.start.iter().map(|(state, mass)| (numbers[*state as usize], mass.to_big()));
    assert_eq!(start.collect::<BTreeMap<_, _>>(), table.start, "{text}");
    let mut runner = Runner::new(program, &Limits::default());
    for state in 0..transducer.expanded() {
        for ((mover, signals), expected) in &table.steps[numbers[state as usize]] {
            let input = Input { mover: *mover, signals: signals.clone() };
            let explored = transducer.step(state).on(&input).iter().map(|&edge| {
                let label = transducer.label(edge);
                ((transducer.signals(label.letter).collect(), numbers[edge.next as usize]), label.probability.to_big())
            });
            assert_eq!(explored.collect::<Distribution>(), *expected, "state {state} on {input:?}\n{text}");
            let run = runner.step(&packed(state).map(Box::from), &[input]).unwrap().into_iter();
            let run = run.map(|(letter, next, p)| ((letter, number_in(table, program, next.as_deref())), p.to_big()));
            assert_eq!(run.collect::<Distribution>(), *expected, "state {state} run on {signals:?}\n{text}");
        }
    }
}

#[test]
fn the_evaluator_agrees_with_the_oracle() {
    compare(seeded(80, random_model).chain(seeded(60, random_protocol)).chain(seeded(40, random_structured)));
}

/// The value of an element in a loop over `k`.
fn random_element(rng: &mut Rng, depth: usize) -> String {
    if depth == 0 || rng.usize(..4) == 0 {
        let values =
            ["x[o, k]", "x[o, k]", "x[o, k]", "x[!o, k]", "x[o, 1 + k % 3]", "go", "k == 2", "x[o, 5 - 2 * k]"];
        return values[rng.usize(..values.len())].to_owned();
    }
    let tests = ["go", "x[o, 1]", "k < 0", "k < 2", "k < 3", "k < 5/2", "k == n", "k == n + 1", "k == n / 2", "k < n"];
    let [then, otherwise] = [(); 2].map(|()| random_element(rng, depth - 1));
    format!("if {} {{ {then} }} else {{ {otherwise} }}", tests[rng.usize(..tests.len())])
}

fn random_rows(rng: &mut Rng) -> String {
    let (range, value) = (["1..3", "1..3", "2..3", "1..2"][rng.usize(..4)], random_element(rng, 3));
    let rival = ["", "", "x[o, 1]' = x[o, 1];", "if n == 3 && o { x[o, 2]' = go; }"][rng.usize(..4)];
    format!(
        "model rows; processes 1; input go, n: 1..3; var x[o in bool, k in 1..3]: bool = o != (k == 2);
        process p {{ otherwise -> {{ for o in bool {{ for k in {range} {{ x[o, k]' = {value}; }} {rival} }} }} }}"
    )
}

#[test]
fn loops_over_rows_agree_with_the_oracle() {
    compare(seeded(60, random_rows));
}

fn random_pairs(rng: &mut Rng) -> String {
    let mut pick = |choices: &[&'static str]| choices[rng.usize(..choices.len())];
    let tests = ["x[p]", "!x[p]", "go[p]", "x[q]", "p == q", "go[q]", "m == 1", "x[p]", "1 / (m + int(x[p])) == 1"];
    let [first, second, third] = [(); 3].map(|()| pick(&tests));
    let [inner, outer] = [(); 2].map(|()| pick(&["&&", "&&", "||", "=>"]));
    let filter = pick(&["", "where p != q", "where x[q]", "where 2 / (m + 1) > 0", "where id(q) / m > 0"]);
    let (last, sign) = (pick(&["", "", ", n in 0..1", ", n in 1..m"]), pick(&["", "!"]));
    format!(
        "model pairs; processes 2; input go[proc]; var x[proc]: bool = false; var m: 0..2 = 1;
        process a {{ otherwise -> {{
          m' = count(p in proc, q in proc{last} {filter}: {sign}(({first} {inner} {second}) {outer} {third})) % 3;
          for p in proc {{ x[p]' = go[p]; }}
        }} }}"
    )
}

#[test]
fn counts_of_pairs_agree_with_the_oracle() {
    compare(seeded(80, random_pairs));
}

fn compare(texts: impl Iterator<Item = String>) {
    let (mut sound, mut faulty) = (0, 0);
    for text in texts {
        let program = Program::new(compile(&text));
        let expected = Table::build(&program.model);
        if expected.as_ref().is_err_and(|unbuilt| *unbuilt == Unbuilt::TooLarge) {
            continue;
        }
        match (expected, Explorer::build(&program, &Limits::default())) {
            (Ok(table), Ok(transducer)) => {
                assert_same_steps(&text, &table, &program, &transducer);
                sound += 1;
            }
            (Err(expected), Err(Stop::Error(error))) => {
                let steps = error.inputs.as_ref().map_or(0, Vec::len);
                assert_eq!(Unbuilt::Error { steps }, expected, "{}{text}", error.render(false));
                assert!(program.may_fail, "the text was thought to rule out this error\n{}{text}", error.render(false));
                faulty += 1;
            }
            (expected, found) => panic!("expected {:?}, found {:?}\n{text}", expected.err(), found.err()),
        }
    }
    assert!(sound > faulty && faulty > 0, "{sound} sound and {faulty} faulty models");
}
