//! A measure as a decision process that lists every letter of the oracle's table, and every outcome of the load.

use std::collections::{BTreeMap, BTreeSet};

use super::questions::{Kind, Question};
use crate::limits::Limits;
use crate::measure::{Accuracy, Aim, MdpBuilder, Objective, Solver, Value};
use crate::model::{Model, Schedule};
use crate::number::Rational;
use crate::testing::formulas::{Memory, Moment};
use crate::testing::oracle::{Input, Table};

/// A larger product is too slow to be a test.
const MAX_NODES: usize = 150;

/// A state of the table, what the quantity remembers, and what the load does.
type Node = (usize, [Memory; 2]);

/// The truth of the question's formulas and the next node, with their probability.
type Choice = BTreeMap<([bool; 2], usize), Rational>;

pub struct Case<'a> {
    pub model: &'a Model,
    pub table: &'a Table,
    pub question: &'a Question,
    pub binding: [i64; 2],
}

pub struct Product {
    start: Vec<(u32, Rational)>,
    choices: Vec<BTreeSet<Choice>>,
}

impl Case<'_> {
    /// What the adversary can choose. Under `schedule any`, the last is the idle step.
    fn free_letters(&self) -> Vec<Input> {
        let mut letters = self.table.letters();
        letters.extend((self.model.schedule == Schedule::Any).then_some((letters.len() as u32, Vec::new())));
        let driven = self.question.load.as_ref().map_or(0..0, |load| load.signals(self.model));
        letters.retain(|(_, signals)| !signals.iter().any(|signal| driven.contains(signal)));
        letters
    }

    /// The outputs and next state of each branch. Empty if the input leads to the sink.
    pub fn row(&self, state: usize, input: &Input) -> BTreeMap<(Vec<u32>, usize), Rational> {
        let rows = &self.table.steps[state];
        match rows.get(input) {
            Some(row) => row.iter().filter(|it| it.0.1 != 0).map(|(to, p)| (to.clone(), p.clone().into())).collect(),
            None if rows.values().flatten().any(|(branch, _)| branch.1 != 0) => BTreeMap::new(),
            None => BTreeMap::from([((Vec::new(), state), Rational::ONE)]),
        }
    }

    /// `None` if it could break an `assume`.
    fn branches(&self, (state, memory): &Node, free: &Input) -> Option<Vec<([bool; 2], Node, Rational)>> {
        let (Question { formulas, load, .. }, [i, j]) = (self.question, self.binding);
        let before = Moment {
            model: self.model,
            state: &self.table.states[*state],
            input: free,
            outputs: &[],
            memory: &memory[1],
        };
        let letters = load.as_ref().map_or(vec![(BTreeSet::new(), Rational::ONE)], |load| load.letters(&before));
        let mut branches = Vec::new();
        for (driven, mass) in letters {
            let input = (free.0, Vec::from_iter(&driven | &free.1.iter().copied().collect()));
            for ((outputs, next), chance) in Some(self.row(*state, &input)).filter(|row| !row.is_empty())? {
                let [now, for_load] =
                    memory.each_ref().map(|memory| Moment { input: &input, outputs: &outputs, memory, ..before });
                let mut remembered = [Memory::new(), Memory::new()];
                formulas.iter().for_each(|formula| formula.remember(&now, self.binding, &mut remembered[0]));
                load.iter().for_each(|load| load.condition.remember(&for_load, [0, 0], &mut remembered[1]));
                let truths = formulas.each_ref().map(|formula| formula.holds(&now, [i, j, 0]));
                branches.push((truths, (next, remembered), &mass * &chance));
            }
        }
        Some(branches)
    }

    pub fn product(&self) -> Option<Product> {
        let mut nodes: Vec<Node> = self.table.start.keys().map(|&state| (state, Default::default())).collect();
        let mut numbers: BTreeMap<Node, usize> = nodes.iter().cloned().zip(0..).collect();
        let start = (0..).zip(self.table.start.values().map(|mass| mass.clone().into())).collect();
        let (letters, mut choices) = (self.free_letters(), Vec::new());
        while let Some(node) = nodes.get(choices.len()).cloned().filter(|_| nodes.len() <= MAX_NODES) {
            let choice = |branches: Vec<_>| {
                let mut choice = Choice::new();
                for (truths, next, chance) in branches {
                    let next = *numbers.entry(next).or_insert_with_key(|next: &Node| {
                        nodes.push(next.clone());
                        nodes.len() - 1
                    });
                    *choice.entry((truths, next)).or_default() += &chance;
                }
                choice
            };
            choices.push(letters.iter().filter_map(|free| self.branches(&node, free)).map(choice).collect());
        }
        (nodes.len() <= MAX_NODES).then_some(Product { start, choices })
    }
}

impl Product {
    pub fn has_dead_end(&self) -> bool {
        self.choices.iter().any(BTreeSet::is_empty)
    }

    /// The least and the most. The solver has a plain twin of its own.
    pub fn values(&self, kind: Kind) -> [Value; 2] {
        let (mut builder, mut rewards, goal) = (MdpBuilder::default(), Vec::new(), self.choices.len() as u32);
        for choices in &self.choices {
            for choice in choices {
                let mut reward = Rational::ZERO;
                for (&([p, q], next), chance) in choice {
                    let (target, amount) = match kind {
                        Kind::Average => (next as u32, i64::from(p) * 3 - i64::from(q)),
                        _ if p => (goal, 0),
                        Kind::Before if q => (goal + 1, 0),
                        Kind::Steps => (next as u32, 2),
                        Kind::Total => (next as u32, i64::from(q) * 3),
                        Kind::Chance | Kind::Within(_) | Kind::Before => (next as u32, 0),
                    };
                    builder.branch(target, chance);
                    reward += &(chance * &Rational::new(amount, 2));
                }
                builder.end_choice();
                rewards.push(reward);
            }
            builder.end_state();
        }
        (0..2).filter(|_| kind != Kind::Average).for_each(|_| builder.end_state());
        let objective = match kind {
            Kind::Chance | Kind::Before => Objective::Chance { goal },
            Kind::Within(last) => Objective::ChanceWithin { goal, steps: last + 1 },
            Kind::Steps | Kind::Total => Objective::Total { rewards: &rewards, goal },
            Kind::Average => Objective::Average(&rewards),
        };
        let mdp = builder.finish(self.start.clone());
        let solver = |aim| Solver::new(&mdp, objective, aim, &Limits::default()).unwrap();
        [Aim::Least, Aim::Most].map(|aim| solver(aim).value(&Accuracy::Exact).unwrap())
    }
}
