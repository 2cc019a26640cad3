//! The meaning of each claim, worked out on a table with a row for every input letter.

use std::collections::{BTreeMap, BTreeSet};

use num_rational::BigRational;
use num_traits::One;

use super::formulas::{Formula, Memory, Moment};
use crate::model::{Model, Schedule};
use crate::testing::oracle::{Distribution, Input, Table};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Always,
    Reachable,
    Leadsto,
    Within(usize),
    Before,
}

/// A state of the table, and what the claim remembers.
pub type Node = (usize, Memory);

/// The truth of P, Q and R, and the next node.
pub type Outcome = ([bool; 3], Node);

pub struct Case<'a> {
    pub model: &'a Model,
    pub table: &'a Table,
    pub formulas: &'a [Formula; 3],
    pub binding: [i64; 2],
}

impl Case<'_> {
    pub fn outcome(&self, (state, memory): &Node, input: &Input, (outputs, next): &(Vec<u32>, usize)) -> Outcome {
        let now = Moment { model: self.model, state: &self.table.states[*state], input, outputs, memory };
        let mut remembered = Memory::new();
        self.formulas.iter().for_each(|formula| formula.remember(&now, self.binding, &mut remembered));
        let truths = self.formulas.each_ref().map(|formula| formula.holds(&now, [self.binding[0], self.binding[1], 0]));
        (truths, (*next, remembered))
    }

    /// Under `schedule any`, the last one is the idle step.
    pub fn letters(&self) -> Vec<Input> {
        let mut letters = self.table.letters();
        letters.extend((self.model.schedule == Schedule::Any).then_some((letters.len() as u32, Vec::new())));
        letters
    }

    /// Empty if the input leads to the sink.
    pub fn row(&self, state: usize, input: &Input) -> Distribution {
        let rows = &self.table.steps[state];
        let mut row = match rows.get(input) {
            Some(row) => row.clone(),
            None if rows.values().flatten().any(|(branch, _)| branch.1 != 0) => Distribution::new(),
            None => Distribution::from([((Vec::new(), state), BigRational::one())]),
        };
        row.retain(|branch, _| branch.1 != 0);
        row
    }

    pub fn outcomes(&self, node: &Node, input: &Input) -> Vec<Outcome> {
        self.row(node.0, input).keys().map(|branch| self.outcome(node, input, branch)).collect()
    }

    /// Sets of movers, of which a fair schedule takes one again and again.
    pub fn duties(&self) -> Vec<BTreeSet<u32>> {
        let model = self.model;
        if model.schedule != Schedule::Any {
            return self.letters().iter().map(|input| BTreeSet::from([input.0])).collect();
        }
        let (mut of_instances, mut of_moves, mut movers) = (BTreeMap::<_, BTreeSet<u32>>::new(), Vec::new(), 0..);
        for process in &model.processes {
            for rule in &process.rules {
                let bindings = model.elements(&rule.binders.iter().map(|binder| binder.1).collect::<Vec<_>>());
                for instance in 0..model.elements(model.instance_axis(process).as_slice()) {
                    for mover in movers.by_ref().take(bindings) {
                        of_instances.entry((&process.name, instance)).or_default().insert(mover);
                        of_moves.extend(rule.fair.then(|| BTreeSet::from([mover])));
                    }
                }
            }
        }
        of_instances.into_values().chain(of_moves).collect()
    }

    /// The moves of `strong fair` rules.
    fn strong_movers(&self) -> BTreeSet<u32> {
        let (model, mut is_strong) = (self.model, Vec::new());
        for process in &model.processes {
            for rule in &process.rules {
                let axes = rule.binders.iter().map(|binder| binder.1).chain(model.instance_axis(process));
                is_strong.extend(std::iter::repeat_n(rule.is_strong, model.elements(&axes.collect::<Vec<_>>())));
            }
        }
        (0..).zip(is_strong).filter_map(|(mover, is_strong)| is_strong.then_some(mover)).collect()
    }

    /// Whether weak fairness lets the duty go unmet in a state.
    pub fn excuses(&self, state: usize, duty: &BTreeSet<u32>) -> bool {
        self.model.schedule == Schedule::Any
            && duty.iter().all(|&mover| self.row(state, &(mover, Vec::new())).is_empty())
    }
}

/// A mover, with the truths and the next node of each branch.
type Action = (u32, Vec<([bool; 3], usize)>);

#[derive(Clone)]
pub struct Product {
    starts: usize,
    actions: Vec<BTreeSet<Action>>,
    /// The movers of each duty, and the nodes that excuse it.
    duties: BTreeSet<(BTreeSet<u32>, BTreeSet<usize>)>,
    /// The duty of one of these alone is excused only where every node that recurs excuses it.
    strong_movers: BTreeSet<u32>,
}

impl Product {
    pub fn new(case: &Case) -> Product {
        let mut nodes: Vec<Node> = case.table.start.keys().map(|&state| (state, Memory::new())).collect();
        let mut numbers: BTreeMap<Node, usize> = nodes.iter().cloned().zip(0..).collect();
        let (starts, letters, mut actions) = (nodes.len(), case.letters(), Vec::new());
        while let Some(node) = nodes.get(actions.len()).cloned() {
            let mut number = |next: Node| {
                *numbers.entry(next).or_insert_with_key(|next| {
                    nodes.push(next.clone());
                    nodes.len() - 1
                })
            };
            let action = |input: &Input| -> Action {
                (
                    input.0,
                    case.outcomes(&node, input).into_iter().map(|(truths, next)| (truths, number(next))).collect(),
                )
            };
            actions.push(letters.iter().map(action).filter(|action| !action.1.is_empty()).collect());
        }
        let excusing =
            |duty: &BTreeSet<u32>| (0..nodes.len()).filter(|&node| case.excuses(nodes[node].0, duty)).collect();
        let duties = case.duties().iter().map(|duty| (duty.clone(), excusing(duty))).collect();
        Product { starts, actions, duties, strong_movers: case.strong_movers() }
    }

    /// The length of a shortest run on which `watch` gives `None`. Otherwise it gives its own next state, from 0.
    fn shortest(&self, watch: impl Fn(usize, [bool; 3], usize) -> Option<usize>) -> Option<usize> {
        let mut layer: Vec<(usize, usize)> = (0..self.starts).map(|node| (node, 0)).collect();
        let (mut seen, mut length) = (BTreeSet::from_iter(layer.clone()), 0);
        while !layer.is_empty() {
            length += 1;
            for (node, own) in std::mem::take(&mut layer) {
                for &(truths, next) in self.actions[node].iter().flat_map(|action| &action.1) {
                    let Some(own) = watch(own, truths, next) else { return Some(length) };
                    layer.extend(seen.insert((next, own)).then_some((next, own)));
                }
            }
        }
        None
    }

    /// The nodes that a fair run without Q can visit again and again.
    fn recurrent(&self) -> BTreeSet<usize> {
        let is_safe = |action: &&Action| action.1.iter().all(|(truths, _)| !truths[1]);
        let mut actions: Vec<Vec<&Action>> =
            self.actions.iter().map(|it| it.iter().filter(is_safe).collect()).collect();
        loop {
            let reached_from = |node: usize| {
                let (mut reached, mut waiting) = (BTreeSet::new(), vec![node]);
                while let Some(at) = waiting.pop() {
                    let targets = actions[at].iter().flat_map(|action| &action.1).map(|to| to.1);
                    waiting.extend(targets.filter(|&next| reached.insert(next)));
                }
                reached
            };
            let reached: Vec<BTreeSet<usize>> = (0..actions.len()).map(reached_from).collect();
            let kept = |node: usize| {
                let around: BTreeSet<usize> =
                    reached[node].iter().copied().filter(|&it| reached[it].contains(&node)).collect();
                let is_fair = self.duties.iter().all(|(movers, excusing)| {
                    let is_strong = movers.len() == 1 && movers.is_subset(&self.strong_movers);
                    around.iter().flat_map(|&it| &actions[it]).any(|action| movers.contains(&action.0))
                        || if is_strong { excusing.contains(&node) } else { !excusing.is_disjoint(&around) }
                });
                let stays = |action: &&Action| is_fair && action.1.iter().all(|to| around.contains(&to.1));
                actions[node].iter().copied().filter(stays).collect()
            };
            let kept: Vec<Vec<&Action>> = (0..actions.len()).map(kept).collect();
            if kept == actions {
                return (0..kept.len()).filter(|&node| !kept[node].is_empty()).collect();
            }
            actions = kept;
        }
    }

    /// The nodes from which Q can be kept away surely, while every duty is met again and again with probability 1.
    fn hopeless(&self) -> BTreeSet<usize> {
        if !self.strong_movers.is_empty() {
            let duties = BTreeSet::from([(BTreeSet::new(), self.recurrent())]);
            return Product { duties, strong_movers: BTreeSet::new(), ..self.clone() }.hopeless();
        }
        let mut region: BTreeSet<usize> = (0..self.actions.len()).collect();
        loop {
            let is_safe = |action: &&Action| action.1.iter().all(|(truths, next)| !truths[1] && region.contains(next));
            let can_move = |(movers, excusing): &(BTreeSet<u32>, BTreeSet<usize>)| {
                let mut able = BTreeSet::new();
                loop {
                    let leads =
                        |action: &Action| movers.contains(&action.0) || action.1.iter().any(|to| able.contains(&to.1));
                    let grown = region.iter().copied().filter(|node| {
                        self.actions[*node]
                            .iter()
                            .filter(is_safe)
                            .any(|action| excusing.contains(node) || leads(action))
                    });
                    let grown: BTreeSet<usize> = grown.collect();
                    if grown == able {
                        return able;
                    }
                    able = grown;
                }
            };
            let kept = self.duties.iter().map(can_move).fold(region.clone(), |kept, able| &kept & &able);
            if kept == region {
                return region;
            }
            region = kept;
        }
    }

    /// The length of a shortest counterexample; 0 for `reachable`.
    pub fn refutation(&self, kind: Kind) -> Option<usize> {
        let waited = |age: usize, [p, q, _]: [bool; 3]| if !q && (p || age > 0) { age + 1 } else { 0 };
        let hopeless = if kind == Kind::Leadsto { self.hopeless() } else { BTreeSet::new() };
        let length = self.shortest(|age, truths, next| match (kind, waited(age, truths)) {
            (Kind::Always, _) => truths[0].then_some(0),
            (Kind::Reachable, _) => (!truths[0]).then_some(0),
            (Kind::Within(bound), age) => (age <= bound).then_some(age),
            (Kind::Before, age) => (age == 0 || !truths[2]).then_some(age.min(1)),
            (Kind::Leadsto, age) => (age == 0 || !hopeless.contains(&next)).then_some(age.min(1)),
        });
        if kind == Kind::Reachable { length.is_none().then_some(0) } else { length }
    }

    /// `None` if no bound holds.
    pub fn least_bound(&self) -> Option<usize> {
        let missing = |node: usize| self.actions[node].iter().flat_map(|action| &action.1).filter(|to| !to.0[1]);
        let mut waiting: BTreeSet<usize> =
            (0..self.actions.len()).flat_map(missing).filter(|to| to.0[0]).map(|to| to.1).collect();
        let mut seen = BTreeSet::new();
        while !waiting.is_empty() {
            if !seen.insert(waiting.clone()) {
                return None;
            }
            waiting = waiting.into_iter().flat_map(missing).map(|to| to.1).collect();
        }
        Some(seen.len())
    }

    /// Whether Q can be kept away from a premise if some movers, which no state on the way lets move, need not.
    pub fn waits_on_blocked_movers(&self) -> bool {
        let duties = Vec::from_iter(&self.duties);
        (1..1 << duties.len()).any(|blocked: u32| {
            let (blocked, owed): (Vec<_>, Vec<_>) = duties.iter().zip(0..).partition(|(_, at)| blocked >> at & 1 == 1);
            let mut rest = Product { duties: owed.iter().map(|it| (*it.0).clone()).collect(), ..self.clone() };
            let unblocks = |action: &Action| blocked.iter().any(|(duty, _)| duty.0.contains(&action.0));
            rest.actions.iter_mut().filter(|actions| actions.iter().any(unblocks)).for_each(BTreeSet::clear);
            let trap = if owed.is_empty() { BTreeSet::new() } else { rest.hopeless() };
            let waits = |age, [p, q, _]: [bool; 3]| usize::from(!q && (p || age > 0));
            self.shortest(|age, truths, next| Some(waits(age, truths)).filter(|&it| it == 0 || !trap.contains(&next)))
                .is_some()
        })
    }

    pub fn always_sinks(mut self) -> bool {
        let forget = |(mover, branches): Action| (mover, branches.into_iter().map(|to| ([false; 3], to.1)).collect());
        self.actions = self.actions.into_iter().map(|actions| actions.into_iter().map(forget).collect()).collect();
        self.hopeless().is_empty()
    }
}
