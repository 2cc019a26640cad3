use std::collections::BTreeMap;

use fastrand::Rng;

use super::canonical::{Canoniser, Orbits};
use super::{Cells, Quotient};
use crate::group::{Group, Permutation};
use crate::ir::{Explorer, Input, Machine, Transducer};
use crate::limits::Limits;
use crate::lower::Program;
use crate::model::Structure;
use crate::number::Rational;
use crate::testing::{compile, seeds};

const VARIABLES: [&str; 15] = [
    "var plain: 0..5 = 0;",
    "var phase[proc]: 0..2 = 0;",
    "var lane[0..1, proc]: bool = false;",
    "var owner: proc? = none;",
    "var queue[0..2]: proc? = none;",
    "var partner[proc]: proc? = none;",
    "var edge[proc, proc]: bool = false;",
    "var route[proc, bool, proc]: proc? = none;",
    "var cube[proc, proc, proc]: bool = false;",
    "var memory: Data? = none;",
    "var cached[proc]: Data? = none;",
    "var uses[Data, proc]: bool = false;",
    "var first[Data]: proc? = none;",
    "var dirty[Data]: bool = false;",
    "var wide[proc]: 0..9999999 = 0;",
];

fn program(processes: usize, variables: &str) -> Program {
    Program::new(compile(&format!("model m; processes {processes}; {variables}")))
}

fn pack(program: &Program, values: &[i64]) -> Vec<u64> {
    let mut state = vec![0; program.layout.words];
    program.layout.pack(values, &mut state);
    state
}

fn renamed(program: &Program, state: &[u64], permutation: &Permutation) -> Vec<u64> {
    let mut image = state.to_vec();
    program.state_renamer(permutation).unwrap()(state, &mut image);
    image
}

fn shuffled(rng: &mut Rng, degree: usize) -> Permutation {
    let mut images: Vec<u32> = (0..degree as u32).collect();
    rng.shuffle(&mut images);
    Permutation::from_images(images)
}

/// The representative, which must be the image of the state under an element of the group.
fn representative(program: &Program, orbits: &Orbits, state: &[u64]) -> Vec<u64> {
    let mut canoniser = Canoniser::new(orbits, state.len());
    let image = canoniser.canonical(state, &Limits::default()).unwrap().to_vec();
    let renaming = Permutation::from_images(canoniser.renaming().to_vec());
    assert!(
        Group::generated(renaming.degree(), orbits.generators.clone(), &Limits::default()).unwrap().contains(&renaming)
    );
    assert_eq!(image, renamed(program, state, &renaming));
    image
}

#[test]
fn every_state_of_an_orbit_has_the_same_representative() {
    for seed in seeds(250) {
        let mut rng = Rng::with_seed(seed);
        let degree = rng.usize(2..=5);
        let (data, odds) = (rng.usize(1..=3), rng.usize(3..6));
        let variables: String = VARIABLES.into_iter().filter(|_| rng.usize(..odds) == 0).collect();
        let program = program(degree, &format!("sort Data = {data}; {variables}"));
        let points: Vec<usize> = shuffled(&mut rng, degree).images().iter().map(|&point| point as usize).collect();
        let (left, right) = points.split_at(rng.usize(..degree));
        let group = match rng.usize(..5) {
            0 => Group::cyclic(degree),
            1 => Group::dihedral(degree),
            2 => Group::product_of_symmetric(degree, &[left.to_vec(), right.to_vec()]),
            _ => Group::symmetric(degree),
        };
        let on_data = if rng.bool() { Group::symmetric(data) } else { Group::cyclic(data) };
        let group = program.model.sorts.product(&[group, on_data], &Limits::default()).unwrap();
        // Most cells keep their least value, so that ties are common.
        let (model, sparsity) = (&program.model, rng.usize(1..12));
        let value = |slot| {
            let (low, high) = model.bounds(model.variables[program.layout.variable(slot)].domain);
            if rng.usize(..sparsity) == 0 { rng.i64(low..=high) } else { low }
        };
        let state = pack(&program, &(0..program.layout.fields.len()).map(value).collect::<Vec<_>>());
        let mut orbits = Orbits::new(Cells::of(&program), &group);
        orbits.listed.tables.take_if(|_| seed % 2 == 0);
        let expected = representative(&program, &orbits, &state);
        let mut reused = Canoniser::new(&orbits, state.len());
        for element in group.elements().step_by(rng.usize(1..5)) {
            let image = renamed(&program, &state, &element);
            if rng.bool() {
                reused.find_twins(&image, &mut Vec::new());
            }
            assert_eq!(reused.canonical(&image, &Limits::default()).unwrap(), expected, "seed {seed}");
        }
        let mut twins = Vec::new();
        Canoniser::new(&orbits, state.len()).find_twins(&expected, &mut twins);
        for (process, &twin) in twins.iter().enumerate().filter(|&(process, &twin)| process != twin as usize) {
            let swap = Permutation::transposition(degree + data, process, twin as usize);
            assert!(group.contains(&swap) && renamed(&program, &expected, &swap) == expected, "seed {seed}");
        }
    }
}

fn assert_stable(program: &Program, values: &[i64], rng: &mut Rng) -> Vec<u64> {
    let degree = program.model.process_count;
    let (orbits, state) = (Orbits::new(Cells::of(program), &Group::symmetric(degree)), pack(program, values));
    let expected = representative(program, &orbits, &state);
    for _ in 0..3 {
        assert_eq!(representative(program, &orbits, &renamed(program, &state, &shuffled(rng, degree))), expected);
    }
    expected
}

/// Refinement sees no difference between the processes of these, and there are up to 24! renamings.
#[test]
fn cycles_of_pointers_are_told_apart() {
    let (program, mut rng) = (program(24, VARIABLES[5]), Rng::with_seed(0));
    let shapes: [&[i64]; 5] = [&[2; 12], &[24], &[3; 8], &[2, 2, 2, 3, 3, 4, 4, 4], &[2, 2, 2, 2, 2, 2, 3, 3, 6]];
    let images = shapes.map(|lengths| {
        let mut partners = Vec::new();
        for &length in lengths {
            let first = partners.len() as i64;
            partners.extend((0..length).map(|place| first + (place + 1) % length));
        }
        assert_stable(&program, &partners, &mut rng)
    });
    assert_eq!(std::collections::BTreeSet::from(images).len(), shapes.len());
}

#[test]
fn regular_graphs_are_told_apart() {
    let (program, mut rng) = (program(16, VARIABLES[6]), Rng::with_seed(0));
    // The 4 by 4 rook's graph and the Shrikhande graph are strongly regular, with the same parameters.
    let rook: fn((i64, i64)) -> bool = |step| (step.0 == 0) != (step.1 == 0);
    let shrikhande = |step| [(0, 1), (0, 3), (1, 0), (3, 0), (1, 1), (3, 3)].contains(&step);
    let [first, second] = [rook, shrikhande].map(|joins| {
        let step = |from: i64, to: i64| ((to / 4 - from / 4).rem_euclid(4), (to - from).rem_euclid(4));
        let edges: Vec<i64> = (0..256).map(|cell| joins(step(cell / 16, cell % 16)).into()).collect();
        assert_stable(&program, &edges, &mut rng)
    });
    assert_ne!(first, second);
    for _ in seeds(6) {
        let mut edges = vec![0; 256];
        for _ in 0..2 {
            shuffled(&mut rng, 16).images().iter().zip(0..).for_each(|(&to, from)| edges[from * 16 + to as usize] = 1);
        }
        assert_stable(&program, &edges, &mut rng);
    }
}

/// The chance of each kept letter in each of the first steps, if the mover and all inputs are picked at random.
fn chances(graph: &Transducer, kept: u32) -> Vec<Rational> {
    let (movers, inputs) = (graph.alphabet.mover_count() as u32, graph.alphabet.inputs.len() as u32);
    let letters = (0..movers).flat_map(|mover| {
        (0..1 << inputs).map(move |set| Input { mover, signals: (0..inputs).filter(|it| set >> it & 1 == 1).collect() })
    });
    let (letters, mut spread, mut chances) = (letters.collect::<Vec<_>>(), graph.start.clone(), Vec::new());
    for _ in 0..3 {
        let (mut after, mut chance) = (BTreeMap::<u32, Rational>::new(), Rational::ZERO);
        for (state, mass) in &spread {
            for &edge in letters.iter().flat_map(|input| graph.step(*state).on(input)) {
                let (label, share) = (graph.label(edge), mass * &Rational::new(1, letters.len() as i64));
                *after.entry(edge.next).or_default() += &(&share * &label.probability);
                if graph.signals(label.letter).any(|signal| signal == kept) {
                    chance += &(&share * &label.probability);
                }
            }
        }
        spread = after.into_iter().collect();
        chances.push(chance);
    }
    chances
}

#[test]
fn the_quotient_keeps_the_chances_of_the_outputs_that_it_keeps() {
    let program = program(
        4,
        "sort Data = 2; schedule interleaved; input go; output win[proc];
         var rank[proc]: 1..4 = shuffle(); var memory: Data = uniform(d in Data);
         process n[i] { var own: Data? = none;
           when go && own == memory -> { emit win[weighted(p in proc: rank[p] * rank[p])]; memory' = uniform(d in Data); }
           when rank[i] > 1 -> 1/3: { own' = memory; } | 2/3: {} }",
    );
    let (limits, group) = (Limits::default(), Structure::of(&program.model).group());
    let quotient = Quotient::of_program(&program, &program, &group.stabiliser(&[1], &limits).unwrap(), [1]);
    let [real, reduced] = [&program, quotient.machine()].map(|machine| Explorer::build(machine, &limits).unwrap());
    assert_eq!(real.state_count(), 12 * reduced.state_count());
    assert!(chances(&real, 1) == chances(&reduced, 1) && !chances(&real, 1)[2].is_zero());
}
