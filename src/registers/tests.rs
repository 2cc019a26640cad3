//! Compares the symbolic search with a plain one over concrete configurations.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use fastrand::Rng;

use super::automaton::Transition;
use super::build::{Builder, Places};
use super::*;
use crate::diagnostic::{Source, Span};
use crate::limits::Limits;

const TAGS: usize = 3;

/// State 0 is initial, and registers are numbered from 0.
#[derive(Clone, Debug, Default)]
struct Plain {
    holds: Vec<BTreeSet<u32>>,
    edges: Vec<Edge>,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    from: usize,
    tag: usize,
    mode: Mode,
    register: u32,
    to: usize,
}

type Configuration = (usize, BTreeMap<u32, usize>);

impl Plain {
    fn built(&self) -> Option<Automaton> {
        let (mut builder, span) = (Builder::new(&Source::new("", "")), Span::default());
        for registers in &self.holds {
            builder.add_state(String::new(), registers.iter().copied().collect(), span);
        }
        for &Edge { from, tag, mode, register, to } in &self.edges {
            let tag = builder.tag(tag.to_string());
            builder
                .add_transition(Transition { from, tag, mode, register, to, span }, Places { register: span, to: span })
                .ok()?;
        }
        builder.finish(Some((0, span))).ok().map(|compiled| compiled.automaton)
    }

    /// The data seen so far are `0..seen`.
    fn step(&self, (state, contents): &Configuration, seen: usize, tag: usize, datum: usize) -> Option<Configuration> {
        let edge =
            self.edges.iter().filter(|edge| edge.from == *state && edge.tag == tag).find(|edge| match edge.mode {
                Mode::Read => contents[&edge.register] == datum,
                Mode::Fresh => contents.values().all(|&held| held != datum),
                Mode::New => datum >= seen,
            })?;
        let mut contents = contents.clone();
        contents.insert(edge.register, datum);
        contents.retain(|register, _| self.holds[edge.to].contains(register));
        Some((edge.to, contents))
    }

    fn accepts(&self, word: &[Letter]) -> bool {
        let step = |(configuration, seen), letter: &Letter| {
            Some((
                self.step(&configuration, seen, letter.tag.parse().unwrap(), letter.datum - 1)?,
                letter.datum.max(seen),
            ))
        };
        word.iter().try_fold((Configuration::default(), 0), step).is_some()
    }
}

/// Tries every datum of the history and one more. The history stops growing once it is larger than all registers.
fn shortest_difference(pair: [&Plain; 2]) -> Option<usize> {
    let enough = 1 + pair.iter().map(|plain| plain.holds.iter().map(BTreeSet::len).max().unwrap()).sum::<usize>();
    let mut queue = VecDeque::from([(<[Configuration; 2]>::default(), 0, 1)]);
    let mut visited = BTreeSet::new();
    while let Some((configurations, seen, length)) = queue.pop_front() {
        for (tag, datum) in (0..TAGS).flat_map(|tag| (0..=seen).map(move |datum| (tag, datum))) {
            let mut next = match [0, 1].map(|side| pair[side].step(&configurations[side], seen, tag, datum)) {
                [Some(first), Some(second)] => [first, second],
                [None, None] => continue,
                _ => return Some(length),
            };
            let mut names = BTreeMap::new();
            for held in next.iter_mut().flat_map(|(_, contents)| contents.values_mut()) {
                let unused = names.len();
                *held = *names.entry(*held).or_insert(unused);
            }
            let seen = seen.max(datum + 1).min(enough);
            if visited.insert((next.clone(), seen)) {
                queue.push_back((next, seen, length + 1));
            }
        }
    }
    None
}

fn storing_mode(random: &mut Rng, in_four: u8) -> Mode {
    if random.u8(..4) < in_four { Mode::New } else { Mode::Fresh }
}

fn arbitrary(random: &mut Rng) -> Plain {
    let (registers, new_in_four) = (random.u32(1..=3), random.u8(..=4));
    let holds: Vec<BTreeSet<u32>> = (0..random.usize(2..7))
        .map(|state| (0..registers.min(state as u32)).filter(|_| random.u8(..5) > 0).collect())
        .collect();
    let mut edges = Vec::new();
    for (from, tag) in (0..holds.len()).flat_map(|from| (0..2).map(move |tag| (from, tag))) {
        let store = (storing_mode(random, new_in_four), (holds[from].len() as u32).min(random.u32(..registers + 1)));
        for (mode, register) in holds[from].iter().map(|&register| (Mode::Read, register)).chain([store]) {
            let fits = |to: &usize| holds[*to].iter().all(|r| *r == register || holds[from].contains(r));
            let targets: Vec<usize> = (0..holds.len()).filter(fits).collect();
            let to = targets[random.usize(..targets.len()).max(random.usize(..targets.len()))];
            edges.extend((random.u8(..6) > 0).then_some(Edge { from, tag, mode, register, to }));
        }
    }
    Plain { holds, edges }
}

/// Keeps a set of data, in whichever registers are free: its bisimulations have large groups.
fn set_keeper(random: &mut Rng, registers: u32, modes: &[Mode]) -> Plain {
    let holds: Vec<BTreeSet<u32>> =
        (0..1 << registers).map(|set: usize| (0..registers).filter(|r| set >> r & 1 == 1).collect()).collect();
    let mut edges = Vec::new();
    for (from, held) in holds.iter().enumerate() {
        let free: Vec<u32> = (0..registers).filter(|register| !held.contains(register)).collect();
        let mode = modes[held.len()];
        edges.extend(random.choice(free).map(|register| Edge {
            from,
            tag: 0,
            mode,
            register,
            to: from | 1 << register,
        }));
        edges.extend(held.iter().map(|&register| Edge {
            from,
            tag: 1,
            mode: Mode::Read,
            register,
            to: from ^ 1 << register,
        }));
    }
    Plain { holds, edges }
}

/// Fills two registers, then takes every letter with tag 0 for a while, and at last reads a register with tag 1.
fn permissive(random: &mut Rng) -> Plain {
    let holds: Vec<BTreeSet<u32>> = (0..6).map(|state| (0..state.min(2)).collect()).collect();
    let mut edges = Vec::new();
    for (from, held) in holds.iter().enumerate().take(5) {
        let register = if from < 2 { from as u32 } else { random.u32(..3) };
        edges.push(Edge { from, tag: 0, mode: Mode::Fresh, register, to: from + 1 });
        let to = from + usize::from(from >= 2 && random.bool());
        edges.extend(held.iter().map(|&register| Edge { from, tag: 0, mode: Mode::Read, register, to }));
    }
    edges.push(Edge { from: 5, tag: 1, mode: Mode::Read, register: random.u32(..2), to: 0 });
    Plain { holds, edges }
}

/// The same language, with copies of states that keep their data in other registers, and some data that are not needed.
fn disguised(plain: &Plain, random: &mut Rng) -> Plain {
    let registers = 1 + plain.holds.iter().flatten().max().unwrap_or(&0) + random.u32(..2);
    let keeps_junk = random.bool() && registers <= 3;
    // A state of the original, where its registers are kept, and the registers that hold junk.
    let mut states = vec![(0, BTreeMap::<u32, u32>::new(), BTreeSet::<u32>::new())];
    let mut result = Plain::default();
    while let Some((state, places, junk)) = states.get(result.holds.len()).cloned() {
        let from = result.holds.len();
        result.holds.push(places.values().chain(&junk).copied().collect());
        for edge in plain.edges.iter().filter(|edge| edge.from == state) {
            let mut kept = places.clone();
            kept.retain(|r, _| plain.holds[edge.to].contains(r) && (edge.mode == Mode::Read || *r != edge.register));
            let free: Vec<u32> = (0..=registers).filter(|r| kept.values().all(|place| place != r)).collect();
            let mut ways = vec![match edge.mode {
                Mode::Read => (Mode::Read, places[&edge.register]),
                mode => (mode, free[random.usize(..free.len().min(2))]),
            }];
            ways.extend(junk.iter().filter(|_| edge.mode == Mode::Fresh).map(|&register| (Mode::Read, register)));
            for (mode, register) in ways {
                let mut kept = kept.clone();
                kept.extend(plain.holds[edge.to].contains(&edge.register).then_some((edge.register, register)));
                let spare = result.holds[from].iter().copied().filter(|r| kept.values().all(|place| place != r));
                let target = (edge.to, kept.clone(), spare.filter(|_| keeps_junk && random.bool()).take(1).collect());
                let to = states.iter().position(|known| *known == target).unwrap_or(states.len());
                states.extend((to == states.len()).then_some(target));
                result.edges.push(Edge { from, tag: edge.tag, mode, register, to });
            }
        }
    }
    result
}

/// One small change that leaves the automaton well formed, if one is found.
fn mutated(plain: &Plain, random: &mut Rng) -> Plain {
    let attempt = |_| {
        let mut changed = plain.clone();
        let index = random.choice(0..plain.edges.len())?;
        let edge = &mut changed.edges[index];
        match random.u8(..6) {
            0 => drop(changed.edges.remove(index)),
            1 => edge.register = random.u32(..4),
            2 | 3 => edge.to = random.usize(..plain.holds.len()),
            _ => edge.mode = if edge.mode == Mode::New { Mode::Fresh } else { Mode::New },
        }
        changed.built().map(|_| changed)
    };
    (0..20).find_map(attempt).unwrap_or_else(|| plain.clone())
}

/// Returns the length of the witness.
fn assert_agrees(pair: [&Plain; 2]) -> Option<usize> {
    let automata = pair.map(|plain| plain.built().unwrap());
    let length = match compare(automata.each_ref(), &Limits::default()) {
        Ok(Verdict::Equivalent { .. }) => None,
        Ok(Verdict::Different(Witness { word, accepted_by })) => {
            assert!(pair[accepted_by].accepts(&word) && !pair[1 - accepted_by].accepts(&word), "{word:?} {pair:?}");
            Some(word.len())
        }
        Err(limit) => panic!("{limit}: {pair:?}"),
    };
    assert_eq!(length, shortest_difference(pair), "{pair:?}");
    length
}

fn assert_varied(lengths: &[Option<usize>]) {
    let share = |wanted: fn(&&Option<usize>) -> bool| 100 * lengths.iter().filter(wanted).count() / lengths.len();
    let (equal, late) = (share(|length| length.is_none()), share(|length| **length >= Some(4)));
    assert!(equal >= 15 && late >= 10, "{equal}% are equivalent and {late}% differ late");
}

#[test]
fn near_equal_pairs_agree_with_brute_force() {
    let mut random = Rng::with_seed(8);
    let mut lengths = Vec::new();
    for _ in 0..600 {
        let original = arbitrary(&mut random);
        let copy = disguised(&original, &mut random);
        assert_eq!(assert_agrees([&original, &copy]), None);
        lengths.push(assert_agrees([&mutated(&copy, &mut random), &original]));
        lengths.push(assert_agrees([&mutated(&original, &mut random), &copy]));
    }
    assert_varied(&lengths);
}

#[test]
fn sets_kept_in_any_order_agree_with_brute_force() {
    let mut random = Rng::with_seed(9);
    let mut lengths = Vec::new();
    for _ in 0..200 {
        let (registers, new_in_four) = (if random.u8(..50) == 0 { 4 } else { random.u32(2..=3) }, random.u8(..=4));
        let modes = [(); 5].map(|()| storing_mode(&mut random, new_in_four));
        let [first, second] = [(); 2].map(|()| set_keeper(&mut random, registers, &modes));
        lengths.push(assert_agrees([&first, &second]));
        lengths.push(assert_agrees([&first, &mutated(&second, &mut random)]));
    }
    assert_varied(&lengths);
}

/// Every state of one side meets only its twin, so a difference lies in the matching alone.
#[test]
fn sets_with_one_special_register_agree_with_brute_force() {
    let mut random = Rng::with_seed(11);
    let mut lengths = Vec::new();
    for _ in 0..150 {
        let mut first = set_keeper(&mut random, 3, &[Mode::Fresh; 4]);
        first.edges.push(Edge { from: 7, tag: 2, mode: Mode::Read, register: random.u32(..3), to: 7 });
        let mut second = first.clone();
        let lone = 1 << random.usize(..3);
        let edge = second.edges.iter_mut().find(|edge| edge.from == lone && edge.tag == 0).unwrap();
        edge.register = (7 ^ edge.to).trailing_zeros();
        edge.to = lone | 1 << edge.register;
        lengths.push(assert_agrees([&first, &second]));
    }
    assert_varied(&lengths);
}

/// With the history {a, b}, "a or a new datum" and "anything but b" are the same, so a matters though one side lacks it.
#[test]
fn a_matching_is_not_extended_in_a_small_history() {
    let plain = |holds: &[&[u32]], edges: &[(usize, usize, Mode, u32, usize)]| Plain {
        holds: holds.iter().map(|held| held.iter().copied().collect()).collect(),
        edges: edges.iter().map(|&(from, tag, mode, register, to)| Edge { from, tag, mode, register, to }).collect(),
    };
    let (new, read) = (Mode::New, Mode::Read);
    let shared = [(0, 0, new, 0, 1), (2, 0, read, 0, 3), (2, 0, new, 0, 3), (1, 1, new, 1, 2)];
    let first = plain(&[&[], &[0], &[0], &[]], &[&shared[..], &[(1, 0, new, 1, 2), (1, 2, new, 0, 2)]].concat());
    let own = [(1, 0, new, 0, 4), (1, 2, new, 1, 2), (4, 0, Mode::Fresh, 0, 3)];
    let second = plain(&[&[], &[0], &[0, 1], &[], &[0]], &[&shared[..], &own].concat());
    assert_eq!(assert_agrees([&first, &second]), Some(3));
}

#[test]
fn pairs_that_hold_different_data_agree_with_brute_force() {
    let mut random = Rng::with_seed(12);
    for _ in 0..300 {
        assert_agrees([&permissive(&mut random), &permissive(&mut random)]);
    }
}

/// One side reads either of two registers to the same effect, while the other stores the datum.
#[test]
fn each_datum_that_only_one_side_holds_is_followed() {
    let edge = |from, tag, mode, register, to| Edge { from, tag, mode, register, to };
    let filling = [edge(0, 0, Mode::Fresh, 0, 1), edge(1, 0, Mode::New, 1, 2)];
    let holds = |sizes: [u32; 5]| sizes.iter().map(|&size| (0..size).collect()).collect();
    let shared = [edge(2, 0, Mode::Fresh, 0, 3), edge(3, 1, Mode::Read, 0, 4)];
    let reads = [edge(2, 0, Mode::Read, 0, 3), edge(2, 0, Mode::Read, 1, 3)];
    let first = Plain { holds: holds([0, 1, 2, 2, 0]), edges: [filling, shared, reads].concat() };
    let second = Plain { holds: holds([0, 0, 0, 1, 0]), edges: [filling, shared].concat() };
    assert_eq!(assert_agrees([&first, &second]), Some(4));
}

#[test]
fn unrelated_pairs_agree_with_brute_force() {
    let mut random = Rng::with_seed(10);
    for _ in 0..500 {
        assert_agrees([&arbitrary(&mut random), &arbitrary(&mut random)]);
    }
}
