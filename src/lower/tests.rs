//! The diagrams against the paths, the cache against its absence, and the sizes of the graphs that they give.

use std::collections::BTreeMap;

use super::Program;
use crate::ir::{Draft, Explorer, Input, Letter, Machine, StateId, Stepper, Transducer};
use crate::limits::{Limits, Stop};
use crate::number::Rational;
use crate::testing::{compile, explore, random_model, random_protocol, random_structured, seeded};

type Distribution<'a> = BTreeMap<(Letter, Option<&'a [u64]>), &'a Rational>;

fn distribution<'a>(transducer: &'a Transducer, state: StateId, input: &Input) -> Distribution<'a> {
    let entries = transducer.step(state).on(input).iter().map(|&edge| {
        let (label, next) = (transducer.label(edge), (edge.next != 0).then(|| transducer.states.get(edge.next)));
        ((transducer.signals(label.letter).collect(), next), &label.probability)
    });
    entries.collect()
}

fn build(text: &str, diagrams_first: bool) -> Result<Transducer, Stop> {
    let mut program = Program::new(compile(text));
    program.diagrams_first = diagrams_first;
    Explorer::build(&program, &Limits::default().with_max_states(Some(300)))
}

#[test]
fn diagrams_agree_with_paths_on_random_models() {
    let (mut compared, mut erring) = (0, 0);
    for text in seeded(200, random_model).chain(seeded(80, random_protocol)).chain(seeded(20, random_structured)) {
        let (paths, diagrams) = match (build(&text, false), build(&text, true)) {
            (Ok(paths), Ok(diagrams)) => (paths, diagrams),
            (Err(Stop::Error(a)), Err(Stop::Error(b))) => {
                assert_eq!(a.inputs.as_ref().map(Vec::len), b.inputs.as_ref().map(Vec::len), "{text}");
                erring += 1;
                continue;
            }
            (Err(Stop::Limit(crate::limits::Limit::States(_))), _)
            | (_, Err(Stop::Limit(crate::limits::Limit::States(_)))) => continue,
            (paths, diagrams) => panic!("{:?} against {:?}\n{text}", paths.err(), diagrams.err()),
        };
        assert_eq!(paths.state_count(), diagrams.state_count(), "{text}");
        let alphabet = &paths.alphabet;
        for (state, mover) in
            (1..paths.expanded()).flat_map(|s| (0..alphabet.mover_count() as u32).map(move |m| (s, m)))
        {
            let twin = diagrams.states.find(paths.states.get(state)).expect(&text);
            for letter in 0..1u32 << alphabet.inputs.len() {
                let input = Input {
                    mover,
                    signals: alphabet.inputs.all().filter(|signal| letter >> signal & 1 == 1).collect(),
                };
                assert_eq!(distribution(&paths, state, &input), distribution(&diagrams, twin, &input), "{text}");
            }
        }
        compared += 1;
    }
    assert!(compared > 100 && erring > 5, "{compared} compared, {erring} with errors");
}

/// Threads have caches of their own, so any difference would make a result depend on their number.
#[test]
fn a_step_does_not_depend_on_what_is_cached() {
    let mut compared = 0;
    for text in seeded(120, random_model).chain(seeded(60, random_protocol)).chain(seeded(20, random_structured)) {
        let Ok(transducer) = build(&text, false) else { continue };
        let program = Program::new(compile(&text));
        let step = |stepper: &mut dyn Stepper, state| {
            let mut draft = Draft::new(&program, &Limits::default());
            stepper.step(transducer.states.get(state), None, &mut draft).unwrap();
            let branches: Vec<_> = (0..draft.branch_count()).map(|branch| draft.branch(branch)).collect();
            format!("{:?}", (branches, &draft.leaf_ends, &draft.nodes, &draft.roots, draft.work))
        };
        let mut warm = program.stepper();
        for state in (1..transducer.expanded()).rev().chain(1..transducer.expanded()) {
            assert_eq!(step(&mut *warm, state), step(&mut *program.stepper(), state), "{text}");
            compared += 1;
        }
    }
    assert!(compared > 1000, "{compared}");
}

#[test]
fn the_state_is_tested_before_an_input_unless_that_changes_an_error() {
    let model = |guard: &str| {
        format!(
            "model m; processes 2; input a, b; output o; var on: bool = false; var n: 0..1 = 0;
            process p {{ when {guard} -> {{ emit o; }} }}"
        )
    };
    for guard in ["a && on", "a && (b && on)", "!(a => !on)", "exists(q in proc where a: on)", "a && 1 / (n + 1) < 0"] {
        let program = Program::new(compile(&model(guard)));
        let mut draft = Draft::new(&program, &Limits::default());
        program.stepper().step(&[0], None, &mut draft).unwrap();
        assert_eq!(draft.work, 1, "{guard}");
    }
    let fails_on = |guard| match build(&model(guard), false) {
        Err(Stop::Error(error)) => Some(error.inputs.as_ref().unwrap()[0].len()),
        _ => None,
    };
    assert_eq!(fails_on("a && 1 / n > 0"), Some(1));
    assert_eq!(fails_on("a && !a && 1 / n > 0"), None);
    assert_eq!(fails_on("(a && 1 / n > 0 || b) && on"), Some(1));
    assert_eq!(fails_on("a && on && 1 / n > 0"), None);
}

fn wide_model(items: &str) -> String {
    format!("model wide; processes 32; input req[proc]; output grant[proc], clash; {items}")
}

fn leaves_of_first_state(items: &str) -> usize {
    explore(&wide_model(items)).step(1).leaf_ends.len()
}

#[test]
fn letters_are_listed_only_where_the_model_tells_them_apart() {
    let lone_sender = "process c[i] {
        when req[i] && count(p in proc: req[p]) == 1 -> { emit grant[i]; }
        when req[i] -> { emit clash; } }";
    assert_eq!(leaves_of_first_state(lone_sender), 34);
    let one_at_a_time = "assume count(p in proc: req[p]) <= 1; process c[i] { when req[i] -> { emit grant[i]; } }";
    assert_eq!(leaves_of_first_state(one_at_a_time), 34);
    assert_eq!(leaves_of_first_state("process a { when count(p in proc: req[p]) % 2 == 1 -> { emit clash; } }"), 2);
    let lowest = "process c[i] { when req[i] && forall(p in proc where id(p) < id(i): !req[p]) -> { emit grant[i]; } }";
    assert_eq!(leaves_of_first_state(lowest), 33);
}

#[test]
fn coins_that_lead_to_the_same_result_are_added_up() {
    let transducer = explore(&wide_model("process c[i] { otherwise -> 1/2: { emit clash; } | 1/2: {} }"));
    let mut chances: Vec<_> =
        transducer.edges_of(1).iter().map(|&edge| transducer.label(edge).probability.clone()).collect();
    chances.sort();
    assert_eq!(chances, [Rational::new(1, 1 << 32), Rational::new((1 << 32) - 1, 1 << 32)]);
}

#[test]
fn an_error_on_one_letter_in_billions_is_found() {
    let text = wide_model("process a { var n: 0..31 = 0; otherwise -> { n' = count(p in proc: req[p]); } }");
    let Err(Stop::Error(error)) = build(&text, false) else { panic!("no error") };
    assert_eq!((error.code, error.inputs.as_ref().unwrap()[0].len()), ("E0405", 32));
}

#[test]
fn the_bound_on_initial_states_is_never_too_high() {
    let cases = [
        ("var r[proc]: 1..4 = shuffle();", 24, 24),
        ("init s = shuffle(); var r[p in proc]: 1..4 = s[p];", 24, 24),
        ("init s = shuffle(); process c[i] { var r: 1..4 = s[i]; }", 24, 24),
        ("init s = shuffle(); init q = proc(1); var r[p in proc]: 1..4 = s[q];", 1, 4),
        ("init s = shuffle(); var r[p in proc]: bool = s[p] == 1;", 1, 4),
        ("var r[0..2]: proc = uniform(p in proc); var s: 0..1 = uniform(n in 0..1);", 128, 128),
        ("var r[0..2]: proc = uniform(p in proc where id(p) > 2);", 1, 8),
    ];
    for (items, bound, initial) in cases {
        let text = format!("model m; processes 4; {items}");
        assert_eq!(
            (super::facts::least_initial_states(&compile(&text)), explore(&text).start.len()),
            (bound, initial),
            "{items}"
        );
    }
}

#[test]
fn writes_in_loops_are_checked_unless_each_round_has_its_own_element() {
    let cases = [
        ("for p in proc { x[p]' = p; }", false),
        ("for p in proc { if req[p] { x[p]' = p; } else { x[p]' = a; } }", false),
        ("for p in proc { x[a]' = p; }", true),
        ("for p in proc { x[p]' = p; } x[a]' = next(a);", true),
        ("for p in proc, q in proc { x[q]' = p; }", true),
        ("for p in proc { for q in proc { x[q]' = p; } }", true),
        ("for p in proc { if req[p] { x[p]' = p; } else { x[next(p)]' = p; } }", true),
    ];
    for (block, conflicts) in cases {
        let text = format!(
            "model m; processes 3; input req[proc]; var a: proc = proc(1); var x[proc]: proc = a;
            process w {{ otherwise -> {{ {block} }} }}"
        );
        assert_eq!(Program::new(compile(&text)).contested[1], conflicts, "{block}");
        assert_eq!(matches!(build(&text, false), Err(Stop::Error(_))), conflicts, "{block}");
    }
}

/// The cache takes a cell for each value of a variable, so it has to pass over the widest of these.
#[test]
fn the_width_of_a_variable_changes_no_step() {
    let size = |stride: u64| {
        let text = format!(
            "model wide; processes 1; input go;
            process counter {{
              var a: 0..5 * {stride} = 0;
              var b: 0..5 * {stride} = 0;
              var parity: bool = false;
              when go && a + b < 5 * {stride} -> {{ if flip(1/2) {{ a' = a + {stride}; }} else {{ b' = b + {stride}; }} }}
              otherwise -> {{ parity' = flip(1/2); }}
            }}"
        );
        let transducer = build(&text, false).unwrap();
        (transducer.state_count(), transducer.branch_count())
    };
    assert_eq!(size(1).0, 21 * 2);
    assert_eq!([size(1 << 10), size(1 << 28)], [size(1); 2]);
}
