//! The gates against the evaluator, on random models.

use std::collections::{BTreeMap, BTreeSet};

use super::*;
use crate::budget::Budget;
use crate::gates::bdd::{BOTTOM, Bdd, Bdds};
use crate::gates::logic::{Logic, Origin, Scratch, pack, toss};
use crate::gates::{Lit, Netlist};
use crate::ir::{Input, Letter, Machine, Place, Runner, State, has_bit};
use crate::limits::{Limit, Limits, Stop};
use crate::lower::Program;
use crate::number::Rational;
use crate::testing::{compile, random_model, random_protocol, random_structured, seeded};

fn unbounded() -> Budget {
    Budget::unbounded(&Limits::default())
}

/// The values that the roots take together, where each source that `fixed` leaves open is a fair coin.
fn outcomes(netlist: &Netlist, roots: &[Lit], fixed: impl Fn(Origin) -> Option<bool>) -> Vec<(Vec<Bdd>, Rational)> {
    let (logic, mut bdds) = (Logic::new(netlist, roots), Bdds::new(BOTTOM, &Limits::default()));
    let mut variables = Vec::from_iter((0..logic.origins.len() as u32).map(|it| bdds.variable(it))).into_iter();
    let value = |origin| fixed(origin).map_or_else(|| variables.next().unwrap(), Bdd::from);
    let (functions, mut outcomes) = (logic.evaluate(&mut bdds, &mut Scratch::default(), value).unwrap(), Vec::new());
    toss(&bdds, &functions, usize::MAX, |values, chance| {
        outcomes.push((values.to_vec(), chance));
        Ok(())
    })
    .unwrap();
    outcomes
}

fn packed(bits: &[Bdd], words: usize) -> State {
    let mut state = vec![0; words];
    pack(bits, &mut state);
    state.into()
}

fn starts(made: &Synthesized) -> BTreeSet<Place> {
    let (netlist, start) = (&made.gates.netlist, &made.gates.start);
    let roots: Vec<Lit> =
        [netlist.start_condition].into_iter().chain(netlist.latches.iter().map(|it| it.lit)).collect();
    let fixed = |origin| match origin {
        Origin::Latch(at) if !start.unknown.contains(&at) => Some(has_bit(&start.states[0].0, at as u32)),
        _ => None,
    };
    let real = outcomes(netlist, &roots, fixed).into_iter().filter(|(values, _)| values[0] == Bdd::TRUE);
    real.map(|(values, _)| Some(packed(&values[1..], made.gates.state_words()))).collect()
}

type Branches = BTreeMap<(Letter, Place), Rational>;

/// `None` if the step can raise an error.
fn branches(made: &Synthesized, state: &[u64], flat: &Input) -> Option<Branches> {
    let (gates, netlist) = (&made.gates, &made.gates.netlist);
    let shown = netlist.outputs.iter().map(|pin| pin.lit).chain(netlist.latches.iter().map(|latch| latch.next));
    let roots: Vec<Lit> = [netlist.constraint, made.error].into_iter().chain(shown).collect();
    let fixed = |origin| match origin {
        Origin::Latch(at) => Some(has_bit(state, at as u32)),
        Origin::Input(pin) => (pin < gates.alphabet.inputs.len()).then(|| flat.signals.contains(&(pin as u32))),
    };
    let mut branches = Branches::new();
    for (values, chance) in outcomes(netlist, &roots, fixed) {
        let (letter, next) = values[2..].split_at(netlist.outputs.len());
        let letter = (0..).zip(letter).filter(|it| *it.1 == Bdd::TRUE).map(|it| it.0).collect();
        let branch = match (values[0], values[1]) {
            (Bdd::FALSE, _) => (Letter::new(), None),
            (_, Bdd::TRUE) => return None,
            _ => (letter, Some(packed(next, gates.state_words()))),
        };
        *branches.entry(branch).or_default() += &chance;
    }
    Some(branches)
}

/// Compares the starts and some steps. Gives how many of those went on and how many raised an error.
fn compare_steps(text: &str, coins: Coins, steps: usize) -> Result<[usize; 2], Limit> {
    let program = Program::new(compile(text));
    let (mut runner, mut rng) = (Runner::new(&program, &Limits::default()), fastrand::Rng::with_seed(0));
    let (made, Ok(start)) = (synthesize(&program, coins, &mut unbounded()), runner.start()) else {
        assert!(synthesize(&program, coins, &mut unbounded()).is_err(), "the start has an error\n{text}");
        return Ok([0, 1]);
    };
    let (made, mut counts) = (made?, [0, 0]);
    assert_eq!(starts(&made), start.keys().cloned().collect(), "{text}");
    assert!(coins == Coins::Support || start.values().all(|it| Some(it) == start.values().next()), "{text}");
    let mut states: Vec<State> = start.into_keys().flatten().collect();
    for _ in 0..steps {
        let state = states[rng.usize(..states.len())].clone();
        assert_eq!(made.gates.state_words(), state.len());
        let flat = Input { mover: 0, signals: made.gates.alphabet.inputs.all().filter(|_| rng.bool()).collect() };
        let (input, found) = (mover_of(program.alphabet(), &flat), branches(&made, &state, &flat));
        let expected = runner.step(&Some(state.clone()), std::slice::from_ref(&input)).ok();
        let expected = expected.map(|all| Branches::from_iter(all.into_iter().map(|(a, b, chance)| ((a, b), chance))));
        let seen = |it: &Option<Branches>| {
            let kept = |(branch, chance): (&_, &Rational)| {
                (Clone::clone(branch), (coins == Coins::Fair).then(|| chance.clone()))
            };
            it.as_ref().map(|all| all.iter().map(kept).collect::<Vec<((Letter, Place), _)>>())
        };
        assert_eq!(seen(&found), seen(&expected), "{:?} on {input:?}\n{text}", program.describe(&state));
        counts[usize::from(expected.is_none())] += 1;
        let new: BTreeSet<State> = expected.into_iter().flatten().filter_map(|((_, next), _)| next).collect();
        states.extend(Vec::from_iter(new.into_iter().filter(|next| !states.contains(next))));
    }
    Ok(counts)
}

fn models() -> impl Iterator<Item = String> {
    let plain = seeded(120, random_model).chain(seeded(60, random_protocol));
    plain.chain(seeded(40, random_structured)).chain(seeded(10, crate::testing::protocols::random_choice))
}

#[test]
fn gates_have_the_steps_and_the_errors_of_the_evaluator() {
    let (mut sound, mut faulty, mut fair) = (0, 0, 0);
    for text in models() {
        let [steps, errors] = compare_steps(&text, Coins::Support, 40).unwrap_or_else(|it| panic!("{it}\n{text}"));
        (sound, faulty) = (sound + steps, faulty + errors);
        fair += usize::from(compare_steps(&text, Coins::Fair, 20).is_ok());
    }
    assert!(sound > faulty && faulty > 0 && fair > 0, "{sound} steps, {faulty} errors, {fair} with fair coins");
}

fn random_number(rng: &mut fastrand::Rng, depth: usize) -> String {
    if depth == 0 {
        let leaves = ["a", "a", "b", "b", "c", "small", "1", "3", "100", "(0 - 7)", "row[small]"];
        return leaves[rng.usize(..leaves.len())].to_owned();
    }
    let [x, y, z] = [(); 3].map(|()| {
        let depth = rng.usize(..depth);
        random_number(rng, depth)
    });
    let comparison = ["<", "<=", "==", "!=", ">", ">="][rng.usize(..6)];
    match rng.usize(..11) {
        0 => format!("({x} + {y})"),
        1 => format!("({x} - {y})"),
        2 => format!("({x} * {y})"),
        3 => format!("({x} % (c + small))"),
        4 => format!("floor({x} / (c + small))"),
        5 => format!("{}({x}, {y})", ["min", "max"][rng.usize(..2)]),
        6 => format!("abs(-{x})"),
        7 => format!("(if {x} {comparison} {y} {{ {z} }} else {{ {x} }})"),
        8 => format!(
            "{}(n{depth} in 0..2 where go[n{depth}]: row[n{depth}] + {x})",
            ["min", "max", "sum"][rng.usize(..3)]
        ),
        9 => format!("arg{}(n{depth} in 0..2: row[n{depth}] % (70 + {x} % 2))", ["min", "max"][rng.usize(..2)]),
        _ => format!("({x} % 1000)"),
    }
}

/// Its numbers are too wide to have a gate for each value.
fn random_counters(rng: &mut fastrand::Rng) -> String {
    let [a, b, c, d] = [(); 4].map(|()| random_number(rng, 3));
    format!(
        "model m; processes 1; input go[0..2]; output odd;
        var a: -300..400 = 17; var b: 100..90000 = 4321; var c: 0..99 = 5; var small: 0..2 = 0;
        var row[n in 0..2]: -50..1000 = 99 * n;
        process p {{ otherwise -> {{
            if go[0] {{ a' = ({a} + 31) % 750 - 320; }} else {{ a' = (a + 411) % 700 - 300; }}
            b' = if go[1] {{ max(100, min(90000, {b})) }} else {{ b * 77 % 80000 + 100 }};
            c' = (c + 37) % 100; small' = (small + 1) % 3;
            if go[2] {{ row[small]' = {c} % 1000; if {d} % 2 == 1 {{ emit odd; }} }}
        }} }}"
    )
}

#[test]
fn wide_numbers_are_computed_as_the_evaluator_does() {
    let compared = seeded(40, random_counters).filter_map(|text| compare_steps(&text, Coins::Support, 40).ok());
    let [sound, faulty] = compared.fold([0, 0], |all, one| [all[0] + one[0], all[1] + one[1]]);
    assert!(sound > 400 && faulty > 0, "{sound} steps and {faulty} errors");
}

fn listed_outputs(program: &Program, start: Option<crate::ir::Spread>, word: &[Input]) -> Result<OutputWords, Stop> {
    let mut runner = Runner::new(program, &Limits::default()).starting_in(start);
    let mut spreads = vec![(Vec::new(), runner.start()?)];
    for step in 0..word.len() {
        for (outputs, spread) in std::mem::take(&mut spreads) {
            let after = runner.advance(&spread, &word[..=step])?.into_iter();
            spreads.extend(after.map(|(letter, spread)| ([&outputs[..], &[letter]].concat(), spread)));
        }
    }
    Ok(spreads.into_iter().map(|(outputs, spread)| (outputs, spread.values().sum())).collect())
}

#[test]
fn runs_on_a_word_have_the_probabilities_of_the_evaluator() {
    let (mut rng, mut random) = (fastrand::Rng::with_seed(0), 0);
    for text in models() {
        let program = Program::new(compile(&text));
        let alphabet = program.alphabet();
        for length in [1, 2, 2, 3] {
            let letter = |_| Input {
                mover: rng.u32(..alphabet.mover_count() as u32),
                signals: alphabet.inputs.all().filter(|_| rng.bool()).collect(),
            };
            let (word, budget) =
                (Vec::from_iter((0..length).map(letter)), &mut Budget::new("", 1 << 20, &Limits::default()));
            let found = Runs::on(&program, &word, budget).map_err(Stop::from).and_then(|runs| {
                runs.rule_out_errors(budget)?;
                Ok((runs.outputs(budget)?, runs.telling_starts(budget)?))
            });
            if matches!(found, Err(Stop::Limit(Limit::Work(_)))) {
                break;
            }
            match (found, listed_outputs(&program, None, &word)) {
                (Ok((found, starts)), Ok(expected)) => {
                    assert_eq!(found, expected, "on {word:?}\n{text}");
                    assert_eq!(listed_outputs(&program, Some(starts), &word).unwrap(), expected, "on {word:?}\n{text}");
                    let silent = Runs::silent_steps(&program, length, &mut unbounded()).unwrap();
                    assert!(expected.keys().all(|outputs| outputs[..silent].concat().is_empty()), "{text}");
                    random += usize::from(expected.len() > 1);
                }
                (Err(Stop::Error(_)), Err(_)) => {}
                (Err(_), Err(_)) => assert!(Runner::new(&program, &Limits::default()).start().is_err(), "{text}"),
                (found, expected) => panic!("{found:?} is not {expected:?} on {word:?}\n{text}"),
            }
        }
    }
    assert!(random > 0);
}
