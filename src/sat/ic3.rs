//! IC3 (Bradley), in the form of Eén, Mishchenko and Brayton.
//!
//! Level k holds cubes that no run gets to within k steps. A state that leads to a bad step is either traced back to
//! the start, or excluded by a cube that is made as short as it can be. When a level empties, the rest are an invariant.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::pin::pin;

use super::confirm::{PLAIN_WORK, excludes_in_stages};
use super::solver::{Frame, Literal, Solver};
use super::system::{Clause, Run, System};
use super::work::Won;
use crate::gates::{Gate, Lit};

/// The solver is made anew once it has so many switches that are off for good. It then has to learn all over again.
const MOST_SPENT_SWITCHES: usize = 4000;

/// Of latches, in increasing order.
type Cube = Vec<Lit>;

fn opposite(cube: &[Lit]) -> Clause {
    cube.iter().map(|&lit| !lit).collect()
}

fn is_part_of(part: &[Lit], whole: &[Lit]) -> bool {
    let mut rest = whole.iter();
    part.len() <= whole.len() && part.iter().all(|lit| rest.find(|&other| other >= lit) == Some(lit))
}

/// On these inputs each state of the cube steps into that of its successor, or takes a bad step if it has none.
struct Obligation {
    cube: Cube,
    inputs: Vec<bool>,
    successor: Option<usize>,
}

struct Ic3<'s> {
    system: &'s System,
    facts: &'s [Clause],
    solver: Solver,
    frame: Frame<'s>,
    /// Each cube is at the last level for which it is known. The first level stands for the start.
    levels: Vec<Vec<Cube>>,
    /// For each level. One turns on all later ones.
    switches: Vec<Literal>,
    spent_switches: usize,
    questions: u64,
    /// For each latch, in how many cubes it has been.
    uses: Vec<u32>,
}

impl Ic3<'_> {
    fn renew_solver(&mut self) {
        (self.solver, self.spent_switches) = (Solver::new(&self.system.meter), 0);
        self.frame.renew([]);
        self.facts.iter().for_each(|fact| self.frame.add(&mut self.solver, fact));
        self.switches = vec![self.solver.switch()];
        for latch in &self.system.latches {
            if let Some(value) = latch.initial {
                let literal = self.frame.literal(&mut self.solver, latch.lit.inverted_if(!value));
                self.solver.add([!self.switches[0], literal]);
            }
        }
        for cubes in self.levels.split_off(1) {
            self.add_level();
            cubes.iter().for_each(|cube| self.exclude(self.switches[self.top()], cube));
            *self.levels.last_mut().expect("it was just added") = cubes;
        }
    }

    fn top(&self) -> usize {
        self.levels.len() - 1
    }

    fn add_level(&mut self) {
        let switch = self.solver.switch();
        self.solver.add([!self.switches[self.top()], switch]);
        self.switches.push(switch);
        self.levels.push(Vec::new());
    }

    fn exclude(&mut self, switch: Literal, cube: &[Lit]) {
        let clause = self.frame.literals(&mut self.solver, cube.iter().map(|&lit| !lit));
        self.solver.add(clause.into_iter().chain([!switch]));
    }

    fn learn(&mut self, cube: Cube, level: usize) {
        for cubes in &mut self.levels[1..=level] {
            self.system.meter.charge(cubes.len() as u64 / 4);
            cubes.retain(|other| !is_part_of(&cube, other));
        }
        self.exclude(self.switches[level], &cube);
        self.levels[level].push(cube);
    }

    fn meets_start(&self, cube: &[Lit]) -> bool {
        !cube.iter().any(|&lit| self.system.starts_true(!lit))
    }

    /// The last level from this one on at which a known cube excludes this one.
    fn excluded_until(&self, cube: &[Lit], level: usize) -> Option<usize> {
        (level..=self.top()).rev().find(|&level| {
            self.system.meter.charge(self.levels[level].len() as u64 / 4);
            self.levels[level].iter().any(|known| is_part_of(known, cube))
        })
    }

    /// If no step enters the cube from this level, a part of it of which that is true too and that misses the start.
    /// Otherwise the solver has such a step.
    async fn closed_part(&mut self, cube: &[Lit], level: usize) -> Option<Cube> {
        if self.spent_switches > MOST_SPENT_SWITCHES {
            self.renew_solver();
        }
        let (system, outside) = (self.system, self.solver.switch());
        self.exclude(outside, cube);
        let allowed = self.frame.literal(&mut self.solver, system.allowed);
        let mut entered: Vec<Lit> = cube.to_vec();
        entered.sort_by_key(|&lit| Reverse(self.uses[system.place(lit)]));
        let nexts = self.frame.literals(&mut self.solver, entered.iter().map(|&lit| system.next(lit)));
        let assumptions = [&[self.switches[level], allowed, outside], &nexts[..]].concat();
        let is_entered = self.solver.solve(&assumptions).await;
        let needed = entered.iter().zip(nexts).filter(|&(_, next)| !is_entered && self.solver.needed(next));
        let mut part: Cube = needed.map(|(&lit, _)| lit).collect();
        self.solver.add([!outside]);
        self.spent_switches += 1;
        self.questions += 1;
        if self.meets_start(&part) {
            part.extend(entered.iter().find(|&&lit| system.starts_true(!lit)));
        }
        part.sort_unstable();
        (!is_entered).then_some(part)
    }

    /// The solver's step, with only the latches that it takes to make these true.
    fn obligation(&self, mut goals: Vec<Lit>, successor: Option<usize>) -> Obligation {
        let (system, gates) = (self.system, &self.system.aig.gates);
        let inputs: Vec<bool> = system.inputs.iter().map(|&input| self.frame.value(&self.solver, input)).collect();
        // Each gate's value, and about how many latches it rests on.
        let mut values: Vec<(bool, u32)> = Vec::with_capacity(gates.len());
        let read = |values: &[(bool, u32)], lit: Lit| (values[lit.gate()].0 != lit.is_inverted(), values[lit.gate()].1);
        for gate in gates {
            values.push(match *gate {
                Gate::False | Gate::Forward(_) => (false, 0),
                Gate::Input(input) => (inputs[input], 0),
                Gate::Latch(latch) => (self.frame.value(&self.solver, system.latches[latch].lit), 1),
                Gate::And(a, b) => match (read(&values, a), read(&values, b)) {
                    ((true, a), (true, b)) => (true, a.saturating_add(b)),
                    (a, b) => a.min(b),
                },
            });
        }
        system.meter.charge(gates.len() as u64 / 4);
        let (mut cube, mut is_kept) = (Vec::new(), vec![false; gates.len()]);
        while let Some(lit) = goals.pop() {
            let (gate, value) = (lit.gate(), values[lit.gate()].0);
            match gates[gate] {
                _ if std::mem::replace(&mut is_kept[gate], true) => {}
                Gate::Latch(latch) => cube.push(system.latches[latch].lit.inverted_if(!value)),
                Gate::And(a, b) if value => goals.extend([a, b]),
                Gate::And(a, b) => {
                    let cost = |&lit: &Lit| (read(&values, lit).0, !is_kept[lit.gate()], values[lit.gate()].1);
                    goals.push(std::cmp::min_by_key(a, b, cost));
                }
                _ => {}
            }
        }
        cube.sort_unstable();
        Obligation { cube, inputs, successor }
    }

    /// Of a cube that is out of reach at this level. Drops what latches it can, the least used first, and excludes the
    /// rest up to the level that it gives.
    async fn generalise(&mut self, mut cube: Cube, mut level: usize) -> usize {
        let mut order = cube.clone();
        order.sort_by_key(|&lit| self.uses[self.system.place(lit)]);
        for dropped in order {
            let rest: Cube = cube.iter().copied().filter(|&lit| lit != dropped).collect();
            if rest.len() < cube.len() && !self.meets_start(&rest) {
                cube = self.closed_part(&rest, level - 1).await.unwrap_or(cube);
            }
        }
        cube.iter().for_each(|&lit| self.uses[self.system.place(lit)] += 1);
        while level < self.top()
            && let Some(part) = self.closed_part(&cube, level).await
        {
            (cube, level) = (part, level + 1);
        }
        self.learn(cube, level);
        level
    }

    fn run_from(&self, obligations: &[Obligation], first: usize) -> Run {
        let mut start: Vec<bool> = self.system.latches.iter().map(|latch| latch.initial == Some(true)).collect();
        obligations[first].cube.iter().for_each(|&lit| start[self.system.place(lit)] = !lit.is_inverted());
        let chain = std::iter::successors(Some(first), |&at| obligations[at].successor);
        Run { start, inputs: chain.map(|at| obligations[at].inputs.clone()).collect() }
    }

    /// Excludes the cube from the last level, unless it finds a run.
    async fn block(&mut self, bad: Obligation) -> Result<(), Run> {
        let (system, mut memory) = (self.system, self.system.meter.holding());
        let (mut obligations, mut queue) = (vec![bad], BinaryHeap::from([(Reverse(self.top()), 0)]));
        while let Some((Reverse(level), at)) = queue.pop() {
            let cube = obligations[at].cube.clone();
            if self.meets_start(&cube) {
                return Err(self.run_from(&obligations, at));
            }
            let until = if let Some(until) = self.excluded_until(&cube, level) {
                until
            } else if let Some(part) = self.closed_part(&cube, level - 1).await {
                self.generalise(part, level).await
            } else {
                queue.extend([(Reverse(level), at), (Reverse(level - 1), obligations.len())]);
                let goals = cube.iter().map(|&lit| system.next(lit)).chain([system.allowed]).collect();
                obligations.push(self.obligation(goals, Some(at)));
                memory.set(obligations.len() * (size_of::<Obligation>() + system.inputs.len() + 4 * cube.len()));
                continue;
            };
            queue.extend((until < self.top()).then_some((Reverse(until + 1), at)));
        }
        Ok(())
    }

    /// Whether the last level has a bad step. The solver then has one.
    async fn allows(&mut self, bad: Lit) -> bool {
        let assumptions = [self.switches[self.top()], self.frame.literal(&mut self.solver, bad)];
        let (system, facts, cubes) = (self.system, self.facts, &self.levels[self.levels.len() - 1]);
        let in_stages = Box::pin(async {
            let own: Vec<Clause> = cubes.iter().map(|cube| opposite(cube)).collect();
            excludes_in_stages(system, &facts.iter().chain(&own).collect::<Vec<_>>(), bad).await
        });
        let mut plain = pin!(self.solver.solve(&assumptions));
        match system.meter.race_after(PLAIN_WORK, [1, 1], &mut plain, in_stages).await {
            Won::First(is_allowed) => is_allowed,
            Won::Second(is_excluded) => !is_excluded && plain.await,
        }
    }

    /// Puts those of the clauses that one step keeps on the first level.
    async fn adopt(&mut self, clauses: Vec<Clause>) {
        for clause in clauses {
            let mut cube = opposite(&clause);
            cube.sort_unstable();
            let is_new = !self.meets_start(&cube) && self.excluded_until(&cube, 1).is_none();
            // The part that is closed there would be too short to hold later.
            if is_new && self.closed_part(&cube, 0).await.is_some() {
                self.learn(cube, 1);
            }
        }
    }

    /// Moves each cube up as far as it holds, and gives a level that this has emptied.
    async fn push_cubes(&mut self) -> Option<usize> {
        for level in 1..self.top() {
            for cube in self.levels[level].clone() {
                if self.levels[level].contains(&cube)
                    && let Some(part) = self.closed_part(&cube, level).await
                {
                    self.learn(part, level + 1);
                }
            }
            if self.levels[level].is_empty() {
                return Some(level);
            }
        }
        None
    }
}

/// An invariant that rules out a bad step, given the facts, or else a run that ends with one. Neither is checked here.
pub async fn search(system: &System, facts: Vec<Clause>, bad: Lit) -> Result<Vec<Clause>, Run> {
    let mut ic3 = Ic3 {
        system,
        facts: &facts,
        solver: Solver::new(&system.meter),
        frame: Frame::new(system),
        levels: vec![Vec::new(); 2],
        switches: Vec::new(),
        spent_switches: 0,
        questions: 0,
        uses: vec![0; system.latches.len()],
    };
    ic3.renew_solver();
    let mut tried = Vec::new();
    loop {
        if ic3.allows(bad).await {
            ic3.block(ic3.obligation(vec![bad], None)).await?;
            continue;
        }
        ic3.add_level();
        if let Some(clauses) = system.precedents.invariant(system, &mut tried) {
            ic3.adopt(clauses).await;
        }
        if let Some(empty) = ic3.push_cubes().await {
            let invariant: Vec<Clause> = ic3.levels[empty..].iter().flatten().map(|cube| opposite(cube)).collect();
            system.precedents.offer_invariant(system, &invariant, ic3.questions, &tried);
            return Ok(invariant);
        }
    }
}
