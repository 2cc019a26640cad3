//! Compares the weighed graphs with a sum over all letters, for seeded random machines and loads.

use std::collections::BTreeMap;

use super::traffic::Part;
use super::*;
use crate::ir::{Explorer, Letter, Place, Runner, bits};
use crate::lower::Program;
use crate::testing::{compile, sound_models};

/// Two loads, and the free input that chooses between them.
struct Table {
    driven: Vec<u32>,
    switch: Option<u32>,
    parts: [Vec<Part>; 2],
}

impl Table {
    fn random(inputs: u32, random: &mut fastrand::Rng) -> Table {
        let (driven, free): (Vec<u32>, Vec<u32>) = (0..inputs).partition(|_| random.u8(..4) > 0);
        let part = |random: &mut fastrand::Rng| -> Part {
            let rarity = random.usize(1..=driven.len().max(1));
            let scope: Letter = driven.iter().copied().filter(|_| random.usize(..rarity) == 0).collect();
            let chances = [&[(1, 1)][..], &[(1, 3), (2, 3)], &[(1, 2), (1, 3), (1, 6)]][random.usize(..3)];
            let mut letter = || scope.iter().copied().filter(|_| random.bool()).collect();
            chances.iter().map(|&(top, bottom)| (letter(), Rational::new(top, bottom))).collect()
        };
        let parts = [(); 2].map(|()| (0..random.usize(..4)).map(|_| part(random)).collect());
        Table { switch: free.first().copied().filter(|_| random.bool()), driven, parts }
    }

    fn letters(&self, free: &Letter) -> Part {
        let parts = &self.parts[usize::from(self.switch.is_some_and(|switch| free.contains(&switch)))];
        parts.iter().fold(vec![(free.clone(), Rational::ONE)], |so_far, part| {
            let pairs = so_far.iter().flat_map(|first| part.iter().map(move |second| (first, second)));
            pairs.map(|(a, b)| (signals_of(&vec![a.clone(), b.clone()]), &a.1 * &b.1)).collect()
        })
    }
}

impl Load for Table {
    fn driver(&self) -> Box<dyn Driver + '_> {
        Box::new(self)
    }
}

impl Driver for &Table {
    fn drive(&mut self, _: &[u64], _: u32, traffic: &mut Traffic, budget: &mut Budget) -> Result<Option<u32>, Halt> {
        let switch = self.switch.map(|switch| traffic.sources[switch as usize].clone());
        if switch == Some(Source::Free) {
            return Ok(self.switch);
        }
        self.driven.iter().for_each(|&signal| traffic.sources[signal as usize] = Source::Fixed(false));
        for part in &self.parts[usize::from(switch == Some(Source::Fixed(true)))] {
            traffic.add(part.clone(), budget)?;
        }
        Ok(None)
    }
}

fn compare(program: &Program, load: &Table) {
    let (limits, inputs) = (Limits::default(), program.alphabet().inputs.len() as u32);
    let (loaded, mut runner) = (Loaded::new(program, load), Runner::new(program, &limits));
    let graph = Explorer::build(&loaded, &limits).unwrap();
    let all = (0..1u64 << inputs).map(|set| bits(&[set]).collect::<Letter>());
    let free: Vec<Letter> = all.filter(|letter| letter.iter().all(|signal| !load.driven.contains(signal))).collect();
    for (state, signals) in (1..graph.expanded().min(6)).flat_map(|state| free.iter().map(move |it| (state, it))) {
        let place: Place = Some(graph.states.get(state).into());
        let input = Input { mover: state % program.alphabet().mover_count() as u32, signals: signals.clone() };
        let mut expected = BTreeMap::<(Letter, Place), Rational>::new();
        for (signals, chance) in load.letters(signals) {
            for (letter, next, probability) in runner.step(&place, &[Input { signals, ..input.clone() }]).unwrap() {
                *expected.entry((letter, next)).or_default() += &(&chance * &probability);
            }
        }
        if expected.contains_key(&(Letter::new(), None)) {
            expected = BTreeMap::from([((Letter::new(), None), Rational::ONE)]);
        }
        let edges = graph.step(state).on(&input);
        let found = edges.iter().map(|&edge| {
            let (label, next) = (graph.label(edge), (edge.next != 0).then(|| graph.states.get(edge.next).into()));
            ((graph.signals(label.letter).collect(), next), label.probability.clone())
        });
        assert_eq!(found.collect::<BTreeMap<_, _>>(), expected, "{}", program.model.sources.first().text);
        if let Some(&edge) = edges.last().filter(|edge| edge.next != 0) {
            let outcome = (graph.letters.get(graph.label(edge).letter), graph.states.get(edge.next));
            let whole = loaded.complete(graph.states.get(state), &input, outcome, &limits).unwrap();
            assert!(load.letters(signals).iter().any(|(letter, _)| *letter == whole.signals));
            let is_outcome = |(letter, next, _): &(Letter, Place, _)| {
                bits(outcome.0).eq(letter.iter().copied()) && next.as_deref() == Some(outcome.1)
            };
            assert!(runner.step(&place, &[whole]).unwrap().iter().any(is_outcome));
        }
    }
}

#[test]
fn weighing_agrees_with_summing_over_all_letters() {
    let wide = "model m; processes 4; input a[proc], b[proc]; output o[proc]; var turn: proc = proc(1);
        assume !(a[turn] && b[turn] && b[next(turn)]);
        process x { when exists(p in proc: a[p] && !b[p]) ->
          { emit o[argmin(p in proc where a[p] && !b[p]: dist(turn, p))]; if flip(1/3) { turn' = next(turn); } } }";
    let texts = sound_models(120, 30).map(|(text, _)| text).chain(std::iter::repeat_n(wide.to_owned(), 60));
    let (mut random, mut compared) = (fastrand::Rng::with_seed(1), 0);
    for program in texts.map(|text| Program::new(compile(&text))) {
        if let inputs @ 1..=8 = program.alphabet().inputs.len() {
            compare(&program, &Table::random(inputs as u32, &mut random));
            compared += 1;
        }
    }
    assert!(compared > 90, "{compared}");
}

#[test]
fn letters_that_lead_to_the_same_place_are_not_listed() {
    let program = Program::new(compile(
        "model m; processes 40; input req[proc]; output many;
         process x { when count(p in proc: req[p]) > 1 -> { emit many; } }",
    ));
    let coins = Coins(|_: &[u64], _| Some(Rational::new(1, 2)));
    let graph = Explorer::build(&Loaded::new(&program, &coins), &Limits::default()).unwrap();
    let quiet = graph.edges_of(1).iter().map(|&edge| graph.label(edge)).find(|label| label.letter == 0).unwrap();
    assert_eq!(quiet.probability, Rational::new(41, 1 << 40));
}
