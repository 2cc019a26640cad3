//! A slow, plain twin of the evaluator and the checkers. It lists every letter and shares no code with them.

mod answers;
mod interpret;

use std::collections::{BTreeMap, BTreeSet};

use num_rational::BigRational;
use num_traits::One;

pub use self::answers::{Comparison, all_permutations};
use self::interpret::{Cell, Mover, Path, State, indices};
use crate::model::{Domain, Model, Schedule, Sorts};

/// A model that needs more paths than this, over all states and letters, is too slow to be a test.
const MAX_PATHS: usize = 4000;

/// The number of the state that a false `assume` leads to.
const SINK: usize = 0;

/// The moving instance and the true signals. Both are numbered in declaration and index order.
pub type Input = (u32, Vec<u32>);

/// The probability of each output letter and next state.
pub type Distribution = BTreeMap<(Vec<u32>, usize), BigRational>;

#[derive(Debug, PartialEq, Eq)]
pub enum Unbuilt {
    /// A run-time error, in the last of this many steps at the earliest.
    Error {
        steps: usize,
    },
    TooLarge,
}

/// Signals or instances, each with the axes of its array.
#[derive(Clone)]
struct Cells(Vec<(Cell, Vec<Domain>)>, Sorts);

impl Cells {
    fn new(model: &Model, arrays: impl Iterator<Item = Vec<Domain>>) -> Cells {
        let cells = arrays
            .enumerate()
            .flat_map(|(id, axes)| indices(model, &axes).into_iter().map(move |index| ((id, index), axes.clone())));
        Cells(cells.collect(), model.sorts.clone())
    }

    fn number(&self, cell: &Cell) -> u32 {
        self.0.iter().position(|(known, _)| known == cell).unwrap() as u32
    }

    fn renamed(&self, numbers: &[u32], permutation: &[u32]) -> Vec<u32> {
        let rename = |&number: &u32| {
            let ((id, index), axes) = &self.0[number as usize];
            let image = |(&at, &axis): (&i64, &Domain)| match axis {
                Domain::Proc(sort) => {
                    let first = self.1.first(sort);
                    i64::from(permutation[first + at as usize]) - first as i64
                }
                _ => at,
            };
            self.number(&(*id, index.iter().zip(axes).map(image).collect()))
        };
        numbers.iter().map(rename).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

/// A whole transducer, with a row for every state and input letter.
#[derive(Clone)]
pub struct Table {
    pub processes: usize,
    pub sorts: Sorts,
    /// The values of all variables, in declaration and index order. The sink comes first.
    pub states: Vec<Vec<i64>>,
    pub start: BTreeMap<usize, BigRational>,
    pub steps: Vec<BTreeMap<Input, Distribution>>,
    inputs: Cells,
    outputs: Cells,
    /// Both are empty if the model is synchronous.
    movers: Cells,
    meanings: Vec<Mover>,
}

/// The states found so far, each with its distance from the start.
struct Found {
    states: Vec<(State, usize)>,
    numbers: BTreeMap<State, usize>,
    paths: usize,
}

impl Found {
    fn number(&mut self, state: State, depth: usize) -> Result<usize, Unbuilt> {
        self.paths += 1;
        if self.paths > MAX_PATHS {
            return Err(Unbuilt::TooLarge);
        }
        Ok(*self.numbers.entry(state).or_insert_with_key(|state| {
            self.states.push((state.clone(), depth));
            self.states.len() - 1
        }))
    }
}

fn movers(model: &Model, instances: &Cells) -> (Cells, Vec<Mover>) {
    let plain = |(instance, _): &(Cell, _)| Mover { instance: instance.clone(), chosen: None };
    match model.schedule {
        Schedule::Synchronous => return (Cells::new(model, std::iter::empty()), Vec::new()),
        Schedule::Interleaved => return (instances.clone(), instances.0.iter().map(plain).collect()),
        Schedule::Any => {}
    }
    let (mut rules, mut axes) = (Vec::new(), Vec::new());
    for (id, process) in model.processes.iter().enumerate() {
        let own = model.instance_axis(process);
        for (position, rule) in process.rules.iter().enumerate() {
            rules.push((id, position, own.iter().len()));
            axes.push(own.into_iter().chain(rule.binders.iter().map(|binder| binder.1)).collect());
        }
    }
    let moves = Cells::new(model, axes.into_iter());
    let meanings = moves.0.iter().map(|((rule, index), _)| {
        let (process, position, own_axes) = rules[*rule];
        let (own, binding) = index.split_at(own_axes);
        Mover { instance: (process, own.to_vec()), chosen: Some((position, binding.to_vec())) }
    });
    (moves.clone(), meanings.collect())
}

impl Table {
    pub fn build(model: &Model) -> Result<Table, Unbuilt> {
        let instances = Cells::new(model, model.processes.iter().map(|p| Vec::from_iter(model.instance_axis(p))));
        let (movers, meanings) = movers(model, &instances);
        let mut table = Table {
            processes: model.process_count,
            sorts: model.sorts.clone(),
            states: Vec::new(),
            start: BTreeMap::new(),
            steps: Vec::new(),
            inputs: Cells::new(model, model.inputs.iter().map(|signal| signal.axes.clone())),
            outputs: Cells::new(model, model.outputs.iter().map(|signal| signal.axes.clone())),
            movers,
            meanings,
        };
        let mut found = Found { states: vec![(State::new(), 0)], numbers: BTreeMap::new(), paths: 0 };
        let (nothing, no_inputs) = (State::new(), BTreeSet::new());
        let mut next = Some(Path::first(model, &nothing, &no_inputs, None));
        while let Some(mut path) = next {
            path.set_up().map_err(|_| Unbuilt::Error { steps: 0 })?;
            *table.start.entry(found.number(path.state.clone(), 0)?).or_default() += &path.probability;
            next = path.following(&nothing);
        }
        let instances: Vec<Cell> = instances.0.into_iter().map(|(cell, _)| cell).collect();
        while table.steps.len() < found.states.len() {
            let rows = table.letters().into_iter().map(|input| {
                let row = table.row(model, &instances, table.steps.len(), &input, &mut found)?;
                Ok((input, row))
            });
            let rows = rows.collect::<Result<_, _>>()?;
            table.steps.push(rows);
        }
        table.states = found.states.into_iter().map(|(state, _)| state.into_values().collect()).collect();
        Ok(table)
    }

    fn row(
        &self,
        model: &Model,
        instances: &[Cell],
        from: usize,
        (mover, signals): &Input,
        found: &mut Found,
    ) -> Result<Distribution, Unbuilt> {
        let silence = Distribution::from([((Vec::new(), SINK), BigRational::one())]);
        if from == SINK {
            return Ok(silence);
        }
        let (state, depth) = found.states[from].clone();
        let inputs = signals.iter().map(|&signal| self.inputs.0[signal as usize].0.clone()).collect();
        let mover = self.meanings.get(*mover as usize);
        let mut row = Distribution::new();
        let mut next = Some(Path::first(model, &state, &inputs, mover));
        while let Some(mut path) = next {
            if !path.step(instances).map_err(|_| Unbuilt::Error { steps: depth + 1 })? {
                return Ok(silence);
            }
            let mut after = state.clone();
            path.writes.retain(|(variable, _), _| !model.variables[*variable].is_transient());
            after.append(&mut path.writes);
            let letter = path.outputs.iter().map(|cell| self.outputs.number(cell)).collect();
            *row.entry((letter, found.number(after, depth + 1)?)).or_default() += &path.probability;
            next = path.following(&state);
        }
        Ok(row)
    }

    /// Every permutation of the points that keeps each sort to itself.
    pub fn renamings(&self) -> Vec<Vec<u32>> {
        let keeps_sorts = |images: &Vec<u32>| {
            images
                .iter()
                .enumerate()
                .all(|(point, &image)| self.sorts.sort_of(point) == self.sorts.sort_of(image as usize))
        };
        all_permutations(self.sorts.points()).into_iter().filter(keeps_sorts).collect()
    }

    pub fn letters(&self) -> Vec<Input> {
        let count = self.inputs.0.len() as u32;
        let signals = |bits: u32| (0..count).filter(|signal| bits >> signal & 1 == 1).collect();
        let movers = 0..self.movers.0.len().max(1) as u32;
        movers.flat_map(|mover| (0..1 << count).map(move |bits| (mover, signals(bits)))).collect()
    }

    fn rename_input(&self, (mover, signals): &Input, permutation: &[u32]) -> Input {
        let mover = if self.movers.0.is_empty() { 0 } else { self.movers.renamed(&[*mover], permutation)[0] };
        (mover, self.inputs.renamed(signals, permutation))
    }

    /// The same table, started in each class of bisimilar states with the same probability.
    pub fn started_uniformly(&self) -> Table {
        self.started_among(SINK + 1..self.states.len())
    }

    /// As [`Table::started_uniformly`], in the states that can be reached again from all that they reach but the sink.
    pub fn started_steadily(&self) -> Table {
        let reach = |state: usize| {
            let mut found = BTreeSet::from([state]);
            for _ in 0..self.states.len() {
                let branches = found.iter().flat_map(|&state| self.steps[state].values().flat_map(|row| row.keys()));
                found.extend(branches.map(|(_, next)| *next).filter(|&next| next != SINK).collect::<Vec<_>>());
            }
            found
        };
        let reach: Vec<BTreeSet<usize>> = (0..self.states.len()).map(reach).collect();
        let returns = |state: &usize| reach[*state].iter().all(|&other| reach[other].contains(state));
        self.started_among((SINK + 1..self.states.len()).filter(returns))
    }

    fn started_among(&self, states: impl Iterator<Item = usize>) -> Table {
        let mut classes = vec![0; self.states.len()];
        loop {
            let lumped = |row: &Distribution| {
                row.iter().fold(Distribution::new(), |mut sums, ((letter, next), probability)| {
                    *sums.entry((letter.clone(), classes[*next])).or_default() += probability;
                    sums
                })
            };
            let behaviours: Vec<Vec<_>> = self.steps.iter().map(|rows| rows.values().map(lumped).collect()).collect();
            let first_alike = |behaviour| behaviours.iter().position(|other| other == behaviour).unwrap();
            let refined: Vec<usize> = behaviours.iter().map(first_alike).collect();
            if refined == classes {
                break;
            }
            classes = refined;
        }
        let chosen: BTreeSet<usize> = states.map(|state| classes[state]).collect();
        let share = BigRational::new(1.into(), chosen.len().into());
        Table { start: chosen.into_iter().map(|state| (state, share.clone())).collect(), ..self.clone() }
    }
}
