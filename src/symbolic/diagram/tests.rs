//! Every operation against truth tables, while the order changes.

use super::{Bdd, Diagrams};
use crate::budget::Budget;
use crate::limits::{Limit, Limits};
use crate::testing::seeds;

const VARIABLES: u32 = 6;

fn bit(row: u32, variable: u32) -> bool {
    row >> variable & 1 == 1
}

fn tabulate(value: impl Fn(u32) -> bool) -> u64 {
    (0..1 << VARIABLES).filter(|&row| value(row)).map(|row| 1 << row).sum()
}

fn table(diagrams: &Diagrams, f: &Bdd) -> u64 {
    tabulate(|row| diagrams.holds(f, &(0..VARIABLES).map(|variable| bit(row, variable)).collect::<Vec<_>>()))
}

fn improve_order(diagrams: &Diagrams) -> Result<(), Limit> {
    let tables = &mut *diagrams.tables.borrow_mut();
    tables.collect();
    diagrams.sift(tables)
}

#[test]
fn operations_agree_with_truth_tables() -> Result<(), Limit> {
    seeds(4).try_for_each(compare_with_truth_tables)
}

fn compare_with_truth_tables(seed: u64) -> Result<(), Limit> {
    let diagrams = Diagrams::new([1, 2, 1, 2], Budget::unbounded(&Limits::default()));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut pool = vec![(diagrams.constant(true), u64::MAX)];
    for variable in 0..VARIABLES {
        pool.push((diagrams.variable(variable)?, tabulate(|row| bit(row, variable))));
    }
    for round in 0..600 {
        let [(f, a), (g, b), (h, c)] = [(); 3].map(|()| pool[random.usize(..pool.len())].clone());
        let [x, y] = [random.u32(..3), random.u32(3..VARIABLES)];
        let at = |table: u64, row: u32| table >> row & 1 == 1;
        let with = |row: u32, variable: u32, value: bool| row & !(1 << variable) | u32::from(value) << variable;
        let (result, expected) = match random.u8(..7) {
            0 => (diagrams.and_not(&f, &g)?, a & !b),
            1 => (diagrams.or(&f, &g)?, a | b),
            2 | 3 => (diagrams.xor(&f, &!&g)?, a ^ !b),
            4 => (diagrams.ite(&f, &g, &h)?, a & b | !a & c),
            5 => {
                let some = |row| (0..4).any(|both| at(a & b, with(with(row, x, bit(both, 0)), y, bit(both, 1))));
                (diagrams.and_exists(&f, &g, &diagrams.set([x, y])?)?, tabulate(some))
            }
            _ => {
                let substitution = diagrams.substitution([(x, g.clone()), (y, h.clone())]);
                let replaced = |row| at(a, with(with(row, x, at(b, row)), y, at(c, row)));
                (diagrams.substitute(&f, &substitution)?, tabulate(replaced))
            }
        };
        if round % 50 == 25 {
            // The numbers of freed nodes are used again, which the memo must not mistake.
            pool.retain(|_| random.u8(..4) > 0);
            pool.push((diagrams.variable(x)?, tabulate(|row| bit(row, x))));
            if random.bool() { improve_order(&diagrams)? } else { diagrams.tables.borrow_mut().collect() }
        }
        assert_eq!(table(&diagrams, &result), expected);
        assert_eq!(table(&diagrams, &diagrams.simplify(&result, &h)?) & c, expected & c);
        assert_eq!(diagrams.count(&result, VARIABLES as usize)?, expected.count_ones().into());
        assert_eq!(diagrams.pick(&result).is_some_and(|values| diagrams.holds(&result, &values)), expected != 0);
        assert!(pool.iter().all(|(other, table)| (*other == result) == (*table == expected)));
        if pool.iter().all(|(other, _)| *other != result) {
            pool.push((result, expected));
        }
    }
    Ok(())
}

/// Two words of this width are equal, where all of the first comes before the second.
fn equality(diagrams: &Diagrams, width: u32) -> Result<Bdd, Limit> {
    (0..width).try_fold(diagrams.constant(true), |equal, place| {
        diagrams.and_not(&equal, &diagrams.xor(&diagrams.variable(place)?, &diagrams.variable(width + place)?)?)
    })
}

#[test]
fn sifting_interleaves_a_comparison() -> Result<(), Limit> {
    let diagrams = Diagrams::new([1; 14], Budget::unbounded(&Limits::default()));
    let equal = equality(&diagrams, 7)?;
    assert!(diagrams.size(&equal) > 1 << 8);
    improve_order(&diagrams)?;
    assert_eq!(diagrams.size(&equal), 20);
    Ok(())
}

#[test]
fn work_and_memory_are_bounded() {
    let diagrams = Diagrams::new([1; 60], Budget::new("the test", 5000, &Limits::default()));
    assert_eq!(equality(&diagrams, 30).err(), Some(Limit::Work("the test")));
    let diagrams = Diagrams::new([60], Budget::unbounded(&Limits { max_memory: 200_000, ..Limits::default() }));
    assert_eq!(equality(&diagrams, 30).err(), Some(Limit::Memory(200_000)));
    assert!((140_000..=200_000).contains(&diagrams.bytes()), "{}", diagrams.bytes());
    let small = std::thread::spawn(move || equality(&diagrams, 3)).join().unwrap();
    assert!(small.is_ok_and(|small| !small.is_false()));
}

fn give_work(diagrams: &Diagrams, work: u64) {
    diagrams.replace_budget(Budget::new("the test", work, &Limits::default()));
}

#[test]
fn an_operation_resumes_where_its_work_ran_out() -> Result<(), Limit> {
    let run = |turn: u64| {
        let diagrams = Diagrams::new([1; 28], Budget::unbounded(&Limits::default()));
        let same = |place| Ok(!diagrams.xor(&diagrams.variable(place)?, &diagrams.variable(14 + place)?)?);
        let half = |first: u32| {
            (first..14).step_by(2).try_fold(diagrams.constant(true), |all, place| diagrams.and(&all, &same(place)?))
        };
        let (even, odd, before) = (half(0)?, half(1)?, diagrams.work());
        for turns in 1..1000 {
            give_work(&diagrams, turn);
            if let Ok(equal) = diagrams.and(&even, &odd) {
                return Ok((turns, diagrams.work() - before, diagrams.size(&equal)));
            }
        }
        Err(Limit::Work("the test"))
    };
    let ((_, whole, size), (turns, in_turns, same_size)) = (run(u64::MAX)?, run(2000)?);
    assert!(turns > 10 && in_turns < whole + whole / 4, "{in_turns} in {turns} turns, against {whole}");
    assert_eq!(size, same_size);
    Ok(())
}

#[test]
fn sifting_that_runs_out_of_work_keeps_the_diagrams_and_the_memo() -> Result<(), Limit> {
    for work in (0..4000).step_by(250) {
        let diagrams = Diagrams::new([2, 1, 2, 1, 1, 2, 1, 2], Budget::unbounded(&Limits::default()));
        let (equal, first) = (equality(&diagrams, 6)?, diagrams.variable(5)?);
        let both = diagrams.and(&equal, &first)?;
        diagrams.tables.borrow_mut().collect();
        let nodes = diagrams.read(|store| store.len());
        give_work(&diagrams, work);
        assert_eq!(improve_order(&diagrams), Err(Limit::Work("the test")));
        assert!(diagrams.read(|store| store.len()) <= nodes);
        give_work(&diagrams, 1);
        assert!(diagrams.and(&equal, &first)? == both);
        give_work(&diagrams, u64::MAX);
        assert!(equality(&diagrams, 6)? == equal);
        assert_eq!(diagrams.count(&both, 12)?, 32u8.into());
    }
    Ok(())
}
