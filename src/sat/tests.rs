//! The SAT engine against the others, and each of its methods by itself, on seeded random circuits.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;

use super::design::Design;
use super::replay::{last_wait, weigh};
use super::simulation::Lanes;
use super::system::{Clause, Run, System};
use super::work::{Meter, Task};
use super::{Sat, bounded, confirm, ic3, tidy};
use crate::audit::tests::of_circuit;
use crate::audit::{Arbiter, Auditor, Claim, Found, Held, Question, replay};
use crate::budget::{Attempt, Budget};
use crate::gates::{Circuit, Gates, Lit, Netlist, Pin, Start};
use crate::ir::{Machine, Monitored, Path, Trace};
use crate::limits::{Limit, Limits, Stop};
use crate::listing::Listing;
use crate::lower::{Program, Specification};
use crate::marked::{
    self, Bound, Duty, Engine, Fairness, Mark, Marked, Reached, ShowTrap, ShowWait, Target, Wait, assuming,
};
use crate::number::Rational;
use crate::symbolic::Symbolic;
use crate::symbolic::tests::{PORTS, check, circuit, loop_of, outcome, specification};
use crate::testing::searches::{Outputs, Steps, finish};
use crate::testing::{compile, seeds};
use crate::verify::{Check, Claimed, Reduction};

fn unbounded() -> Budget {
    Budget::unbounded(&Limits::default())
}

/// As [`finish`]. There is no answer if it depends on chance.
pub fn unless_by_chance<T>(in_turns: bool, mut task: impl FnMut(&mut Budget) -> Result<Attempt<T>, Stop>) -> Option<T> {
    finish(in_turns, |budget| match task(budget) {
        Err(Stop::Limit(Limit::Other(reason))) if reason.contains("chance") => Ok(Attempt::Done(None)),
        other => Ok(match other? {
            Attempt::Done(answer) => Attempt::Done(Some(answer)),
            Attempt::OutOfWork => Attempt::OutOfWork,
            Attempt::NotApplicable(reason) => Attempt::NotApplicable(reason),
        }),
    })
}

/// Compares every answer, replays every run, and gives the answers as text.
fn audit_against(other: &dyn Engine, arbiter: &Arbiter, seed: u64) -> Vec<String> {
    let held = Arc::new(Held::new(arbiter, &[]));
    let [mut own, mut other] = [&Sat, other].map(|engine| Auditor::new(held.clone(), engine).unwrap());
    let mut answers = Vec::new();
    for question in Question::all(arbiter).into_iter().chain([Question::HasDeadEnd, Question::CanBeServed(1)]) {
        let expected = other.answer(question, &mut unbounded()).unwrap();
        let found =
            unless_by_chance(seed.is_multiple_of(2), |budget| budget.turn(|budget| own.answer(question, budget)));
        let (value, run) = match (found, expected) {
            (Some(Found::Count(found)), Found::Count(expected)) => {
                assert_eq!(found.value, expected.value, "seed {seed}: {question:?}");
                (found.value, found.run)
            }
            (Some(Found::Truth(found)), Found::Truth(expected)) => {
                assert_eq!(found.value, expected.value, "seed {seed}: {question:?}");
                (Bound::Finite(found.value.into()), found.run)
            }
            _ => {
                // For `blocked`, the inputs that are not the ports' own are coins too.
                let has_coins = !arbiter.circuit.unwrap().gates().coins().is_empty();
                assert!(has_coins || matches!(question, Question::Blocked(_)), "seed {seed}: {question:?}");
                continue;
            }
        };
        let claim = match (question, value) {
            (Question::Wait(port), _) => Claim::Wait(port, value),
            (Question::Overtakes(port), _) => Claim::Overtakes(port, value),
            (Question::Starves(port), _) => Claim::Overtakes(port, Bound::Unbounded),
            (Question::Stuck(port), _) => Claim::Stuck(port),
            (Question::MostAtOnce, Bound::Finite(most)) => Claim::AtOnce(most as usize),
            _ => Claim::Example,
        };
        run.inspect(|run| assert!(replay(arbiter, run, claim, &Limits::default()).is_ok(), "seed {seed}: {claim:?}"));
        let kind: String = format!("{question:?}").chars().take_while(char::is_ascii_alphabetic).collect();
        answers.push(format!("{kind} {value:?}"));
    }
    answers
}

#[test]
fn audits_agree_with_the_explicit_engine() -> Result<(), Limit> {
    let mut seen = BTreeSet::new();
    for seed in seeds(60) {
        let random = &mut Rng::with_seed(seed);
        let model = specification(random);
        let circuit = circuit(&model, random);
        let machine = Monitored::new(&circuit as &dyn Machine, Specification::new(model.clone(), circuit.alphabet()));
        let assuming = Circuit::from_gates(assuming(circuit.gates(), &model, &mut unbounded())?);
        seen.extend(audit_against(&Listing, &Arbiter { machine: &machine, ..of_circuit(&assuming) }, seed));
    }
    let kinds =
        ["Wait Finite(2)", "Overtakes Unbounded", "Starves Finite(1)", "Stuck Finite(1)", "MostAtOnce Finite(2)"];
    assert!(kinds.iter().all(|kind| seen.contains(*kind)), "{seen:?}");
    Ok(())
}

/// The port that was served longest ago wins. A code on many inputs, which no random run hits on, arms a fault.
fn locked_arbiter(random: &mut Rng) -> Circuit {
    let ports = random.usize(3..=4);
    let text = format!("model m; processes {ports}; input req[proc]; input go; input code[0..23]; output gnt[proc];");
    let alphabet = Program::new(compile(&text)).alphabet().clone();
    let mut netlist = Netlist::default();
    let inputs: Vec<Lit> = alphabet.inputs.all().map(|it| netlist.add_input(alphabet.inputs.name(it))).collect();
    let pairs: Vec<(usize, usize)> = (0..ports).flat_map(|a| (a + 1..ports).map(move |b| (a, b))).collect();
    let behind: Vec<Lit> = (0..pairs.len()).map(|at| netlist.add_latch(format!("behind[{at}]"), None)).collect();
    let [armed, spent] = ["armed", "spent"].map(|name| netlist.add_latch(name.to_owned(), None));
    let aig = &mut netlist.aig;
    let code = aig.all(inputs[ports + 1..].iter().map(|bit| bit.inverted_if(random.bool())));
    let (fault, is_once) = (random.u8(..5), random.bool());
    let strikes = aig.and(armed, if is_once { !spent } else { Lit::TRUE });
    let strikes_if = |kind: u8| if fault == kind { strikes } else { Lit::FALSE };
    let is_ready = aig.and(if random.bool() { inputs[ports] } else { Lit::TRUE }, !strikes_if(0));
    let mut grants: Vec<Lit> = (0..ports).map(|port| aig.and(inputs[port], is_ready)).collect();
    for (&(a, b), &yields) in pairs.iter().zip(&behind) {
        for (port, rival, yields) in [(a, b, yields), (b, a, !yields)] {
            let loses = aig.all([inputs[rival], yields, if port == 0 { !strikes_if(1) } else { Lit::TRUE }]);
            grants[port] = aig.and(grants[port], !loses);
        }
    }
    let mut nexts = Vec::new();
    for (at, (&(a, b), &yields)) in pairs.iter().zip(&behind).enumerate() {
        let kept = aig.or(yields, grants[a]);
        let next = aig.and(kept, !grants[b]);
        let flipped = aig.xor(next, if at == 1 { strikes_if(2) } else { Lit::FALSE });
        nexts.push(aig.mux(strikes_if(3), yields, flipped));
    }
    let stays_armed = aig.and(armed, random.bool().into());
    nexts.extend([aig.or(code, stays_armed), aig.or(spent, armed)]);
    netlist.latches.iter_mut().zip(nexts).for_each(|(latch, next)| latch.next = next);
    netlist.outputs =
        grants.into_iter().zip(0..).map(|(lit, at)| Pin { name: alphabet.outputs.name(at), lit }).collect();
    let start = Start { states: vec![(vec![0], Rational::ONE)], unknown: Vec::new() };
    Circuit::from_gates(Gates { netlist, alphabet, start, bad: Vec::new(), chance: Vec::new() })
}

#[test]
fn what_no_random_run_shows_is_found_too() {
    let mut seen = BTreeSet::new();
    for seed in seeds(24) {
        let circuit = locked_arbiter(&mut Rng::with_seed(seed));
        seen.extend(audit_against(&Symbolic::default(), &of_circuit(&circuit), seed));
    }
    let kinds = ["Overtakes Finite(4)", "Starves Finite(1)", "MostAtOnce Finite(2)"];
    assert!(kinds.iter().all(|kind| seen.contains(*kind)), "{seen:?}");
}

#[test]
fn searches_follow_their_definitions() {
    let mut seen = BTreeSet::new();
    // With the last seed, every step has weight by marks that read latches which the wait does not.
    for seed in seeds(40).chain([46]) {
        let random = &mut Rng::with_seed(seed);
        let circuit = circuit(&specification(random), random);
        let (table, has_coins) = (Steps::of(&circuit), !circuit.gates().coins().is_empty());
        let [mut searcher, mut listing] =
            [&Sat as &dyn Engine, &Listing].map(|it| it.open(Arc::new(Outputs(&circuit))).unwrap());
        let replayed =
            |run: Option<Path>| run.inspect(|run| drop(Trace::replay(&circuit, run, &Limits::default()).unwrap()));
        for in_turns in [true, false, false] {
            macro_rules! search {
                ($method:ident($($argument:expr),*)) => {
                    unless_by_chance(in_turns, |budget| budget.turn(|budget| searcher.$method($($argument,)* budget)))
                };
            }
            let mut mark = || match (random.u8(..8), random.u32(..PORTS)) {
                (0, _) => Mark::Always,
                (..4, port) => Mark::With(port),
                (_, port) => Mark::Without(port),
            };
            let (wait, marks) = (Wait { premise: mark(), lasts: mark() }, [mark(), mark()]);
            let duties = [(); 2].map(|()| Duty { when: mark(), then: vec![mark()] })[..random.usize(..=2)].to_vec();
            let (weight, fairness) = (&marks[..random.usize(1..=2)], Fairness { duties, ..Fairness::default() });
            let weight_of = |run: &Path| last_wait(run, wait).iter().map(|step| weigh(weight, step)).sum::<u64>();

            let both = Target { marks: &marks, at_least: 2, run_shorter_than: Some(usize::MAX) };
            let steps =
                |reached| if let Reached::Yes(run) = reached { replayed(run).map(|it| it.steps.len()) } else { None };
            let shortest = steps(listing.reach(&both, &mut unbounded()).unwrap());
            assert_eq!(steps(search!(reach(&both)).unwrap()), shortest, "seed {seed}");
            let soon = Target { run_shorter_than: Some(3), ..both };
            assert_eq!(steps(search!(reach(&soon)).unwrap()), shortest.filter(|&steps| steps < 3), "seed {seed}");

            let longest = table.longest_wait(wait, weight);
            let found = search!(longest_wait(wait, weight, ShowWait::Longest { unless: &[] })).unwrap();
            assert_eq!(found.bound, Some(longest), "seed {seed}");
            match (longest, replayed(found.run)) {
                (Bound::Finite(most), run) => assert_eq!(run.as_ref().map_or(0, weight_of), most, "seed {seed}"),
                (Bound::Unbounded, run) => assert!(!loop_of(&run.unwrap(), wait).is_empty()),
            }
            let beyond = replayed(search!(longest_wait(wait, weight, ShowWait::Beyond(2))).unwrap().run);
            assert_eq!(beyond.as_ref().map(weight_of) > Some(2), longest > Bound::Finite(2), "seed {seed}");

            let has_trap = table.has_fair_trap(wait, &fairness.duties);
            let trapped = search!(fair_trap(wait, &fairness, ShowTrap::Loop));
            assert!(trapped.as_ref().map_or(has_coins, |trapped| trapped.is_some() == has_trap), "seed {seed}");
            seen.insert((longest == Bound::Unbounded, has_coins, trapped.as_ref().map(Option::is_some)));
            if let Some(run) = replayed(trapped.flatten().and_then(|trapped| trapped.run)) {
                let has = |mark: Mark| loop_of(&run, wait).into_iter().any(|letter| mark.is_among(letter));
                assert!(fairness.duties.iter().all(|duty| !has(duty.when) || has(duty.then[0])), "seed {seed}");
            }

            let stuck = replayed(search!(stuck(marks[0], marks[1])).unwrap());
            let expected = listing.stuck(marks[0], marks[1], &mut unbounded()).unwrap();
            assert_eq!(stuck.map(|run| run.steps.len()), expected.map(|run| run.steps.len()), "seed {seed}");
        }
    }
    // Among them, a wait with no bound that chance is sure to end.
    assert!(seen.len() >= 8 && seen.contains(&(true, true, Some(false))), "{seen:?}");
}

#[test]
fn claims_agree_with_the_explicit_engine() {
    let mut seen = BTreeSet::new();
    for seed in seeds(20) {
        let random = &mut Rng::with_seed(seed);
        let model = specification(random);
        let circuit = circuit(&model, random);
        for property in &model.properties {
            let system = marked::System { model: &model, design: Some(&circuit) };
            let claimed = Claimed::Property(system, property, Reduction::Symmetry);
            let (mut own, expected) = (Check::new(claimed), check(claimed, &Listing, false));
            let Some(found) = unless_by_chance(seed % 2 == 0, |budget| own.advance(&Sat, budget)) else {
                assert!(!circuit.gates().coins().is_empty(), "seed {seed}: {}", property.name);
                continue;
            };
            let [own, other] = [&found, &expected].map(outcome);
            let may_be_longer = found.notes.iter().any(|note| note.contains("shorter run"));
            let has_trap = property.name == "served" || property.name == "patient";
            assert!(own == other || (may_be_longer || has_trap) && own.is_err() && other.is_err(), "seed {seed}");
            assert_eq!(found.least_bound, expected.least_bound, "seed {seed}: {}", property.name);
            assert_eq!(found.warnings.len(), expected.warnings.len(), "seed {seed}: {}", property.name);
            seen.insert((property.name.clone(), own.is_ok()));
        }
    }
    assert!(seen.len() >= 13, "{seen:?}");
}

fn driven<T>(meter: &Meter, task: impl Future<Output = T> + Send + 'static) -> T {
    meter.drive(&mut (Box::pin(task) as Task<T>), &mut unbounded()).unwrap()
}

fn design_of(circuit: &Circuit) -> Arc<Design> {
    let (marked, meter) = (Outputs(circuit), Meter::default());
    driven(&meter, Design::new(&marked, &marked.gates(&mut unbounded()).unwrap(), &meter).1)
}

fn is_bad(system: &System, bad: Lit, run: &Run) -> bool {
    let mut lanes = Lanes::all_in(system, &run.start);
    let mut is_real = system.latches.iter().zip(&run.start).all(|(latch, &value)| latch.initial != Some(!value));
    for (inputs, steps) in run.inputs.iter().zip(1..) {
        lanes.set_inputs(inputs);
        lanes.evaluate();
        is_real &= lanes.get(if steps == run.inputs.len() { bad } else { system.allowed }) != 0;
        lanes.advance(u64::MAX);
    }
    is_real
}

/// On circuits as small as these, a random run or a guess would always come first.
#[test]
fn ic3_and_the_bounded_search_agree_with_a_table() {
    let mut seen = BTreeSet::new();
    for seed in seeds(200) {
        let random = &mut Rng::with_seed(seed);
        let circuit = circuit(&specification(random), random);
        let (design, mark, most) = (design_of(&circuit), Mark::Without(random.u32(..PORTS)), random.usize(..4));
        let weight = [Mark::With(random.u32(..PORTS)), Mark::With(random.u32(..PORTS))];
        let is_reached = Steps::of(&circuit).longest_wait(Wait::throughout(mark), &weight) > Bound::Finite(most as u64);
        let mut system = design.system.clone();
        let beyond = system.count_beyond(design.lit(mark), &design.lits(&weight), 2, most);
        let bad = system.step_with(beyond);
        seen.insert(driven(&design.system.meter, async move {
            match ic3::search(&system, Vec::new(), bad).await {
                Ok(invariant) => {
                    assert!(!is_reached && bounded::shortest(&system, bad, 6).await.is_none(), "seed {seed}");
                    confirm::confirm(&system, &[], &invariant, bad).await.unwrap();
                    Ok(invariant.len().min(3))
                }
                Err(run) => {
                    let shortest = bounded::shortest(&system, bad, run.inputs.len()).await.unwrap();
                    let edited = tidy::edited(&system, bad, run.clone(), false).await;
                    assert!(is_reached && [&run, &shortest, &edited].iter().all(|run| is_bad(&system, bad, run)));
                    assert!((shortest.inputs.len()..=run.inputs.len()).contains(&edited.inputs.len()), "seed {seed}");
                    Err(shortest.inputs.len().min(4))
                }
            }
        }));
    }
    assert!(seen.contains(&Ok(3)) && seen.contains(&Err(4)), "{seen:?}");
}

/// Any clauses will do as a precedent, since IC3 proves those that it keeps.
#[test]
fn a_wrong_precedent_changes_no_answer() {
    let mut seen = BTreeSet::new();
    for seed in seeds(100) {
        let random = &mut Rng::with_seed(seed);
        let circuit = circuit(&specification(random), random);
        let (design, mark, most) = (design_of(&circuit), Mark::Without(random.u32(..PORTS)), random.usize(2..5));
        let longest = Steps::of(&circuit).longest_wait(Wait::throughout(mark), &[Mark::Always]);
        let mut system = design.system.clone();
        let beyond = system.count_beyond(design.lit(mark), &[Lit::TRUE], 1, most);
        let (bad, state) = (system.step_with(beyond), system.state());
        let mut clause =
            || BTreeSet::from([(); 2].map(|()| state[random.usize(..state.len())].inverted_if(random.bool())));
        let clauses: Vec<Clause> = (0..30).map(|_| clause().into_iter().collect()).collect();
        system.precedents.offer_invariant(&system, &clauses, u64::MAX / 4, &[]);
        let is_safe = driven(&design.system.meter, async move {
            let Ok(invariant) = ic3::search(&system, Vec::new(), bad).await else { return false };
            confirm::confirm(&system, &[], &invariant, bad).await.unwrap();
            true
        });
        assert_eq!(is_safe, longest <= Bound::Finite(most as u64), "seed {seed}");
        seen.insert(is_safe);
    }
    assert_eq!(seen.len(), 2);
}

#[test]
fn a_wrong_invariant_is_refused() {
    // A token goes from the first latch to the second and back, and the third is set if both ever have it.
    let mut system = System::default();
    let [first, second, both] = [(); 3].map(|()| system.add_latch());
    system.latches[0].initial = Some(true);
    let clash = system.aig.and(first, second);
    [(first, second), (second, first), (both, clash)]
        .into_iter()
        .for_each(|(latch, next)| system.set_next(latch, next));
    let holds = |clauses: Vec<Clause>| {
        let own = system.clone();
        driven(&system.meter, async move { confirm::confirm(&own, &[], &clauses, both).await.is_ok() })
    };
    assert!(holds(vec![vec![!first, !second], vec![!both]]));
    assert!(!holds(vec![vec![!both]]), "a step can leave it");
    assert!(!holds(vec![vec![!first, !second]]), "it allows the bad state");
    assert!(!holds(vec![vec![!first], vec![!second], vec![!both]]), "it fails at the start");
}

#[test]
fn an_order_is_guessed_to_have_no_cycle() {
    let circuit = (0..).map(|seed| locked_arbiter(&mut Rng::with_seed(seed))).find(|it| {
        audit_against(&Symbolic::default(), &of_circuit(it), 1).iter().filter(|it| *it == "Wait Finite(3)").count() == 4
    });
    let design = design_of(&circuit.unwrap());
    let triples = driven(&design.system.meter, design.system.guesses.clone().unwrap().triples).unwrap();
    // Two ways round each three of four ports.
    assert_eq!(triples.len(), 8);
}
