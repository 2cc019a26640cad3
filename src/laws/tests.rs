use fastrand::Rng;

use super::programs::{Program, add_scaled, dot, separate};
use super::supports::Supports;
use super::term::Term;
use super::witness::{Scheduler, confirm};
use super::*;
use crate::diagnostic::Source;
use crate::number::Rational;

/// Figure 2 and equations (4) and (5).
const VALID: &[&str] = &[
    "0 + a = a",
    "a + b = b + a",
    "a + a = a",
    "a + (b + c) = (a + b) + c",
    "a;(b;c) = (a;b);c",
    "0;a = 0",
    "a;0 = 0",
    "1;a = a",
    "a;1 = a",
    "a;b + a;c <= a;(b + c)",
    "(a + b);c = a;c + b;c",
    "a* = 1 + a;a*",
    "a*;a* = a*",
    "a*;(b + c) = a*;(a*;b + a*;c)",
];

/// The rest of Figure 2, then (6) and (9).
const VALID_UNDER_HYPOTHESES: &[&str] = &[
    "a <= b => a + b = b",
    "a + b = b => a <= b",
    "a;(b + 1) <= a => a;b* = a",
    "a;b <= b => a*;b = b",
    "a;(b + 1) <= c;a + d => a;b* <= c*;(a + d;b*)",
    "a;(b + 1) <= c;a => a;b* <= c*;a",
];

fn law(text: &str) -> Law {
    parse(&Source::new("law", text)).unwrap()
}

fn plenty() -> Budget {
    Budget::unbounded(&Limits::default())
}

fn random_term(random: &mut Rng, size: usize) -> String {
    let left = random.usize(..size.max(1));
    match (size, random.u8(..5)) {
        (0, _) => ["a", "a", "a", "a", "b", "b", "b", "1", "1", "0"][random.usize(..10)].to_owned(),
        (_, 0) => format!("({})*", random_term(random, size - 1)),
        (_, 1 | 2) => format!("({} + {})", random_term(random, left), random_term(random, size - 1 - left)),
        _ => format!("({};{})", random_term(random, left), random_term(random, size - 1 - left)),
    }
}

fn random_law(random: &mut Rng) -> String {
    let (lower, upper) = (random.usize(1..5), random.usize(2..7));
    format!("{} <= {}", random_term(random, lower), random_term(random, upper))
}

fn random_outcome(random: &mut Rng, states: usize) -> Outcome {
    let weights: Vec<_> = (0..states).map(|_| random.i64(-1..4).max(0)).collect();
    let total = (weights.iter().sum::<i64>() + random.i64(-3..2).max(0)).max(1);
    weights.iter().map(|&weight| Rational::new(weight, total)).collect()
}

fn random_programs(random: &mut Rng, law: &Law, states: usize) -> Vec<Program> {
    let mut choices = |_| (0..[0, 1, 1, 1, 2][random.usize(..5)]).map(|_| random_outcome(random, states)).collect();
    law.names.iter().map(|_| (0..states).map(&mut choices).collect()).collect()
}

fn search(law: &Law, states: usize, work: u64) -> Option<Witness> {
    let limits = Limits::default();
    let mut search = Search::new(law, states, &limits);
    search.enumerate(work).unwrap().or_else(|| search.sample(work).unwrap())
}

#[test]
fn proves_the_equations_of_the_paper() {
    for text in VALID {
        assert!(matches!(decide(&law(text), None, &Limits::default()), Ok(Verdict::Holds)), "{text}");
    }
}

#[test]
fn the_search_refutes_no_valid_law() {
    for text in VALID.iter().chain(VALID_UNDER_HYPOTHESES) {
        assert!((1..=3).all(|states| search(&law(text), states, 200_000).is_none()), "{text}");
    }
}

#[test]
fn refutes_laws_that_hold_only_without_probability() {
    for text in ["a;(b + c) = a;b + a;c", "a;b <= c;a => a;b* <= c*;a", "a* = 1 + a*;a", "a;b <= a => a;b* = a"] {
        let Ok(Verdict::Fails(witness)) = decide(&law(text), None, &Limits::default()) else { panic!("{text}") };
        assert_eq!(witness.outcome.len(), 2, "{text}");
    }
}

#[test]
fn the_guided_search_finds_what_needs_three_states() {
    let law = law("a;a;a = 1 => a = 1");
    assert!(search(&law, 2, 100_000).is_none());
    assert_eq!(search(&law, 3, 1_000_000).unwrap().value, Rational::ONE);
}

#[test]
fn footnote_9_misleads_the_abstract_model_only() {
    let law = law("a;b <= b => a*;b = b");
    let program = vec![vec![vec![Rational::new(1, 2); 2]], vec![point(2, 1)]];
    let supports = Supports::of(&program);
    assert_eq!(supports.sequence(&supports).excess(&supports), 0);
    assert_eq!(supports.star().sequence(&supports).excess(&supports), 1);
    assert!(confirm(&law, 2, &[program.clone(), program], &mut plenty()).unwrap().is_none());
}

#[test]
fn enumerates_each_interpretation_once_up_to_renaming() {
    let (law, limits) = (law("a + b + c = c + b + a"), Limits::default());
    // 12 families of supports from each of two states; the swap fixes 12 of those 144 programs (Burnside).
    for (states, enumerated) in [(1, 27), (2, (144usize.pow(3) + 12usize.pow(3)) / 2)] {
        let mut search = Search::new(&law, states, &limits);
        assert!(search.enumerate(ENUMERATION_WORK).unwrap().is_none());
        assert_eq!(search.coverage, Coverage { states, exhaustive: true, enumerated, sampled: 0 });
    }
    let mut search = Search::new(&law, 2, &limits);
    assert!(search.enumerate(1000).unwrap().is_none() && !search.coverage.exhaustive);
}

#[test]
fn a_random_law_has_a_proof_or_a_counterexample_and_never_both() {
    let mut random = Rng::with_seed(1);
    let mut proved = 0;
    for _ in 0..300 {
        let text = random_law(&mut random);
        let law = law(&text);
        let simulation = Simulation::of(&law, law.conclusion[0], &Limits::default()).unwrap();
        if simulation.holds() {
            proved += 1;
            assert!(search(&law, 2, 100_000).is_none(), "{text}");
            let programs = random_programs(&mut random, &law, 3);
            assert!(
                !matches!(
                    confirm(&law, 3, &programs, &mut Budget::new("the test", 100_000, &Limits::default())),
                    Ok(Some(_))
                ),
                "{text}"
            );
        } else {
            let witness =
                construct(&law, law.conclusion[0], &simulation, MAX_STATES, &Limits::default()).unwrap().expect(&text);
            assert!(witness.value.is_one(), "{text}");
        }
    }
    assert!((30..270).contains(&proved), "{proved}");
}

/// The best average scores straight from the definitions, with each loop unrolled until it has all but settled.
fn unrolled(law: &Law, programs: &[Program], term: usize, scores: &[f64]) -> Vec<f64> {
    let of = |term, scores: &[f64]| unrolled(law, programs, term, scores);
    let larger = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a.max(*b)).collect::<Vec<_>>();
    let average = |outcome: &Outcome| outcome.iter().zip(scores).map(|(p, score)| float(p) * score).sum();
    match law.terms[term] {
        Term::Zero => vec![0.0; scores.len()],
        Term::One => scores.to_vec(),
        Term::Name(name) => programs[name].iter().map(|c| c.iter().map(average).fold(0.0, f64::max)).collect(),
        Term::Choice(left, right) => larger(&of(left, scores), &of(right, scores)),
        Term::Sequence(first, then) => of(first, &of(then, scores)),
        Term::Star(body) => {
            let mut values = scores.to_vec();
            loop {
                let next = larger(&values, &of(body, &values));
                if next.iter().zip(&values).all(|(next, value)| next - value < 1e-11) {
                    return next;
                }
                values = next;
            }
        }
    }
}

fn float(number: &Rational) -> f64 {
    num_traits::ToPrimitive::to_f64(&number.to_big()).unwrap()
}

#[test]
fn corners_schedulers_unrolling_and_supports_agree() {
    let mut random = Rng::with_seed(2);
    for _ in 0..300 {
        let text = format!("0 <= {}", random_term(&mut random, 4));
        let (law, states) = (law(&text), random.usize(1..=3));
        let (programs, term) = (random_programs(&mut random, &law, states), law.conclusion[0].upper.term);
        let corners = Evaluator::new(&law, states, &programs).value(term, &mut plenty()).unwrap();
        let names: Vec<_> = programs.iter().map(Supports::of).collect();
        assert_eq!(supports::evaluate(&law, states, &names)[term], Supports::of(&corners), "{text}");

        let scores: Vec<Rational> = (0..states).map(|_| random.i64(0..5).into()).collect();
        let best = Scheduler { law: &law, programs: &programs, budget: &mut plenty() }.best(term, &scores).unwrap();
        let plain = unrolled(&law, &programs, term, &scores.iter().map(float).collect::<Vec<_>>());
        for (((value, outcome), corners), plain) in best.iter().zip(corners.iter()).zip(plain) {
            let average = |outcome: &Outcome| dot(outcome, &scores, &mut plenty()).unwrap();
            assert_eq!(*value, corners.iter().map(average).max().unwrap_or_default(), "{text}");
            assert_eq!(*value, average(outcome), "{text}");
            assert_eq!(separate(outcome, corners, &mut plenty()), Ok(None), "{text}");
            assert!((float(value) - plain).abs() < 1e-6, "{text}");
        }
    }
}

#[test]
fn separates_exactly_what_lies_above_every_mixture() {
    let mut random = Rng::with_seed(3);
    for _ in 0..500 {
        let others: Vec<_> = (0..3).map(|_| random_outcome(&mut random, 3)).collect();
        let mut mixture = vec![Rational::ZERO; 3];
        for (share, other) in random_outcome(&mut random, 3).iter().zip(&others) {
            add_scaled(&mut mixture, share, other, &mut plenty()).unwrap();
        }
        assert_eq!(separate(&mixture, &others, &mut plenty()), Ok(None));

        // Lifted just past the best of the others under some scores, it must be separated.
        let average = |outcome: &Outcome, scores: &[Rational]| dot(outcome, scores, &mut plenty()).unwrap();
        let best = |scores: &[Rational]| others.iter().map(|other| average(other, scores)).max().unwrap();
        let scores: Vec<Rational> = (0..3).map(|_| random.i64(1..5).into()).collect();
        let lift = &(&best(&scores) - &average(&mixture, &scores)) + &Rational::new(1, 1000);
        mixture[0] += &(&lift / &scores[0]);
        let found = separate(&mixture, &others, &mut plenty()).unwrap().unwrap();
        assert!(average(&mixture, &found) > best(&found) && !found.iter().any(Rational::is_negative));
    }
}

#[test]
fn a_witness_meets_its_hypothesis_by_the_plain_definitions() {
    let mut random = Rng::with_seed(4);
    let mut refuted = 0;
    for _ in 0..100 {
        let text = format!("{} => {}", random_law(&mut random), random_law(&mut random));
        let law = law(&text);
        let Some(witness) = search(&law, 2, 50_000) else { continue };
        refuted += 1;
        let lead = |Inclusion { lower, upper }, scores: &[f64], start: usize| {
            let best = |term| unrolled(&law, &witness.programs, term, scores)[start];
            best(lower.term) - best(upper.term)
        };
        let scores: Vec<_> = witness.scores.iter().map(float).collect();
        assert!(lead(witness.broken, &scores, witness.start) > 1e-6, "{text}");
        for (step, start) in (0..=20).flat_map(|step| [(step as f64, 0), (step as f64, 1)]) {
            assert!(lead(law.hypotheses[0], &[step, 20.0 - step], start) < 1e-6, "{text}");
        }
    }
    assert!(refuted > 20, "{refuted}");
}
