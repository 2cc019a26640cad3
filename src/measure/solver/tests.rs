//! Compares the solver with one that tries every policy, on seeded random processes.

use super::*;

const GOAL: u32 = 0;

/// With `ends`, states 0 and 1 have no choice.
fn random_mdp(random: &mut fastrand::Rng, ends: bool, most_choices: u32) -> Mdp {
    let (states, mut builder) = (random.u32(3..7), MdpBuilder::default());
    for state in 0..states {
        for _ in 0..if ends && state < 2 { 0 } else { random.u32(1..=most_choices) } {
            let weights: Vec<i64> = (0..[1, 1, 2, 3][random.usize(..4)]).map(|_| random.i64(1..5)).collect();
            for weight in &weights {
                let target = Some(random.u32(..states)).filter(|&target| target != 1 || random.u8(..3) == 0);
                builder.branch(target.unwrap_or(state), &Rational::new(*weight, weights.iter().sum()));
            }
            builder.end_choice();
        }
        builder.end_state();
    }
    builder.finish(vec![(2, Rational::new(1, 3)), (states - 1, Rational::new(2, 3))])
}

/// Gauss and Jordan on rows that end in their right side. An unknown that is left free is 0.
fn solve_dense(mut rows: Vec<Vec<Rational>>) -> Vec<Rational> {
    let (unknowns, mut pivots) = (rows[0].len() - 1, Vec::new());
    for column in 0..unknowns {
        let Some(found) = (pivots.len()..rows.len()).find(|&row| !rows[row][column].is_zero()) else { continue };
        rows.swap(pivots.len(), found);
        let pivot: Vec<Rational> = rows[pivots.len()].iter().map(|entry| entry / &rows[pivots.len()][column]).collect();
        for row in &mut rows {
            *row = row.iter().zip(&pivot).map(|(entry, by)| entry - &(by * &row[column])).collect();
        }
        rows[pivots.len()] = pivot;
        pivots.push(column);
    }
    let value = |column| pivots.iter().position(|&pivot| pivot == column).map(|row| rows[row][unknowns].clone());
    (0..unknowns).map(|column| value(column).unwrap_or_default()).collect()
}

/// The gain g and a bias h from (I - P) g = 0 and g + (I - P) h = r. A state with no choice stays, and its bias is 0.
fn gain_and_bias(mdp: &Mdp, policy: &[u32], reward: impl Fn(u32) -> Rational) -> Vec<Rational> {
    let count = mdp.state_count();
    let mut rows = vec![vec![Rational::ZERO; 2 * count + 1]; 3 * count];
    for state in mdp.states() {
        let at = state as usize;
        (rows[count + at][at], rows[count + at][2 * count]) = (Rational::ONE, reward(state));
        if mdp.choices(state).is_empty() {
            rows[2 * count + at][count + at] = Rational::ONE;
            continue;
        }
        for half in [0, count] {
            rows[half + at][half + at] += &Rational::ONE;
            mdp.branches(policy[at]).for_each(|(target, p)| rows[half + at][half + target as usize] += &-p);
        }
    }
    solve_dense(rows)
}

fn from_start(mdp: &Mdp, values: &[Rational]) -> Rational {
    mdp.start.iter().fold(Rational::ZERO, |sum, (state, mass)| &sum + &(mass * &values[*state as usize]))
}

/// `Err` is infinity, so that it sorts last.
fn value_of(mdp: &Mdp, objective: Objective, policy: &[u32]) -> Result<Rational, ()> {
    let chance = || from_start(mdp, &gain_and_bias(mdp, policy, |state| i64::from(state == GOAL).into()));
    match objective {
        Objective::Chance { .. } | Objective::ChanceWithin { .. } => Ok(chance()),
        Objective::Total { .. } if !chance().is_one() => Err(()),
        Objective::Total { rewards, .. } => {
            let earned = |state| mdp.choices(state).next().map(|_| rewards[policy[state as usize] as usize].clone());
            Ok(from_start(mdp, &gain_and_bias(mdp, policy, |s| earned(s).unwrap_or_default())[mdp.state_count()..]))
        }
        Objective::Average(rewards) => {
            Ok(from_start(mdp, &gain_and_bias(mdp, policy, |state| rewards[policy[state as usize] as usize].clone())))
        }
    }
}

fn all_policies(mdp: &Mdp) -> Vec<Vec<u32>> {
    mdp.states().fold(vec![Vec::new()], |policies, state| {
        let choices = mdp.choices(state).start..mdp.choices(state).end.max(mdp.choices(state).start + 1);
        policies.iter().flat_map(|policy| choices.clone().map(move |choice| [policy, &[choice][..]].concat())).collect()
    })
}

/// Checks the exact value and the bounds, and says whether those were not exact.
fn check(mdp: &Mdp, objective: Objective, aim: Aim, expected: &Result<Rational, ()>) -> bool {
    let solver = || Solver::new(mdp, objective, aim, &Limits::default()).unwrap();
    let exact = expected.clone().map_or(Value::Infinite, |value| Value::Finite(Bounds::exact(value)));
    assert_eq!(solver().value(&Accuracy::Exact).unwrap(), exact);
    let Ok(expected) = expected else { return false };
    // With no guess, policy iteration has all the work to do.
    assert_eq!(solver().exact(&mut Budget::unbounded(&Limits::default())).unwrap(), *expected);
    let Value::Finite(bounds) = solver().value_with(&Accuracy::default(), 0).unwrap() else { panic!("infinite") };
    assert!(bounds.lower <= *expected && *expected <= bounds.upper, "{expected} {bounds:?}");
    assert!(bounds.is_within(&Rational::new(1, 1_000_000)));
    bounds.as_exact().is_none()
}

#[test]
fn the_extremes_are_those_of_all_policies() {
    let (mut bounded, mut differing, mut infinite) = ([0; 3], [0; 3], 0);
    for seed in 0..450 {
        let (mut random, kind) = (fastrand::Rng::with_seed(seed), seed as usize % 3);
        let mdp = random_mdp(&mut random, kind < 2, 2);
        let least_reward = if kind == 2 && random.bool() { -2 } else { 0 };
        let rewards: Vec<Rational> =
            (0..mdp.choice_count()).map(|_| Rational::new(random.i64(-2..4).max(least_reward), 3)).collect();
        let total = Objective::Total { rewards: &rewards, goal: GOAL };
        let objective = [Objective::Chance { goal: GOAL }, total, Objective::Average(&rewards)][kind];
        let values: Vec<_> = all_policies(&mdp).iter().map(|policy| value_of(&mdp, objective, policy)).collect();
        let (least, most) = (values.iter().min().unwrap(), values.iter().max().unwrap());
        for (aim, expected) in [(Aim::Least, least), (Aim::Most, most)] {
            bounded[kind] += usize::from(check(&mdp, objective, aim, expected));
            let mut solver = Solver::new(&mdp, objective, aim, &Limits::default()).unwrap();
            solver.value(&Accuracy::Exact).unwrap();
            assert_eq!(value_of(&mdp, objective, &solver.policy().unwrap().by_step[0]), *expected, "seed {seed}");
        }
        differing[kind] += usize::from(least != most);
        infinite += usize::from(least.is_ok() && most.is_err());
    }
    assert!(bounded.iter().chain(&differing).all(|&count| count > 30), "{bounded:?} {differing:?}");
    assert!(infinite > 10);
}

#[test]
fn a_deadline_gives_the_value_of_the_tree_of_runs() {
    fn within(mdp: &Mdp, state: u32, steps: u64, aim: Aim) -> Rational {
        let after = |choice| {
            let terms = mdp.branches(choice).map(|(target, p)| p * &within(mdp, target, steps - 1, aim));
            terms.fold(Rational::ZERO, |sum, term| &sum + &term)
        };
        let options = mdp.choices(state).filter(|_| steps > 0).map(after);
        (if aim == Aim::Most { options.max() } else { options.min() }).unwrap_or(i64::from(state == GOAL).into())
    }
    for seed in 0..100 {
        let (mdp, steps) = (random_mdp(&mut fastrand::Rng::with_seed(seed), true, 3), 1 + seed % 4);
        for aim in [Aim::Least, Aim::Most] {
            let values: Vec<Rational> = mdp.states().map(|state| within(&mdp, state, steps, aim)).collect();
            check(&mdp, Objective::ChanceWithin { goal: GOAL, steps }, aim, &Ok(from_start(&mdp, &values)));
        }
    }
}

#[test]
fn shares_are_the_averages_of_being_in_each_state() {
    for seed in 0..200 {
        let chain = random_mdp(&mut fastrand::Rng::with_seed(seed), false, 1);
        let share =
            |own| from_start(&chain, &gain_and_bias(&chain, &chain.first_policy(), |s| i64::from(s == own).into()));
        let expected: Vec<Rational> = chain.states().map(share).collect();
        assert_eq!(shares(&chain, &mut Budget::unbounded(&Limits::default())).unwrap(), expected);
    }
}

/// A walk on 1 to `length` that goes up or falls back as `fall` says, with equal chances, and ends above the top.
fn ladder(length: u32, fall: impl Fn(u32) -> u32, ends: bool) -> Mdp {
    let mut builder = MdpBuilder::default();
    if !ends {
        builder.branch(1, &Rational::ONE);
        builder.end_choice();
    }
    builder.end_state();
    for rung in 1..=length {
        [(rung + 1) % (length + 1), fall(rung)].iter().for_each(|&next| builder.branch(next, &Rational::new(1, 2)));
        builder.end_choice();
        builder.end_state();
    }
    builder.finish(vec![(1, Rational::ONE)])
}

#[test]
fn slow_chains_are_right_by_elimination() {
    let ones = vec![Rational::ONE; 200];
    let total = Objective::Total { rewards: &ones, goal: GOAL };
    let back_one = |rung: u32| (rung - 1).max(1);
    assert!(check(&ladder(200, back_one, true), total, Aim::Most, &Ok((200 * 201).into())));
    let at_top: Vec<Rational> = (0..=200).map(|state| i64::from(state == 0).into()).collect();
    let rate = Ok(Rational::new(1, 200 * 201 + 1));
    assert!(check(&ladder(200, back_one, false), Objective::Average(&at_top), Aim::Most, &rate));
    let expected = ((num_bigint::BigInt::from(2) << 80u32) - 2i32).to_string().parse().map_err(drop);
    assert!(!check(&ladder(80, |_| 1, true), total, Aim::Most, &expected));
}

#[test]
fn a_far_deadline_takes_no_longer_than_the_chain_needs_to_settle() {
    let (chain, objective) = (ladder(3, |_| 1, true), Objective::ChanceWithin { goal: GOAL, steps: u64::MAX });
    let value =
        Solver::new(&chain, objective, Aim::Most, &Limits::default()).unwrap().value_with(&Accuracy::default(), 0);
    assert_eq!(value.unwrap().to_string(), "≈ 1");
}
