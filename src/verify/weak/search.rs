//! The search: real states with conditions, and steps that each end in a state whose condition covers theirs.
//!
//! At the end, whatever has a node's control and meets its condition, with any assignment of the ids, satisfies the
//! claim, raises no error, and steps only into renamings of such states. A step may be covered by a node whose
//! condition is still growing, which is how cycles close: each new atom is carried back over every step that the
//! node covers, and a step whose real successor breaks it is opened again.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::condition::{Condition, Updates, Vocabulary, precondition};
use super::evaluate::{self, Choices, Evaluator, Value};
use super::matching::Profile;
use super::numbers::{Calculator, Fault};
use super::slots::slots;
use super::step::{Mover, movers};
use super::terms::{Atom, Symbol, Tables};
use crate::budget::Budget;
use crate::ir::State;
use crate::ir::{Input, Machine, Rows};
use crate::limits::{Limit, Limits};
use crate::lower::Program;
use crate::model::{Binders, Expr, ExprKind, SortId};
use crate::verify::reading::Reading;

/// How many of the latest nodes with the same control a step is tried against.
const MAX_CANDIDATES: usize = 128;
/// The work of covering a step and of carrying an atom, in units of one binding tried.
const STEP_WORK: u64 = 64;
const ATOM_WORK: u64 = 8;
/// From this many nodes for each process on, it is little if not even one step in so many nodes has been pruned.
const NODES_TO_JUDGE_BY: usize = 16;
const NODES_PER_PRUNED_STEP: usize = 32;
/// The plain search has better ways with a step of more paths than this.
const MAX_PATHS: usize = 1 << 10;

pub const NOT_COVERED: &str = "weak symmetry does not cover this model and claim";

struct Node {
    /// The step that first led here.
    parent: usize,
    profile: Profile,
    condition: Condition,
    covered: Vec<usize>,
}

struct Step {
    /// `None` for an initial state.
    from: Option<(usize, Input)>,
    successor: State,
    updates: Updates,
    /// From the covering node's processes to the successor's; `None` if the node is the successor itself.
    renaming: Option<Box<[u32]>>,
    /// The age of the covering condition when its atoms were last carried back.
    carried: usize,
}

/// A real run whose last step breaks the claim or raises an error.
pub struct Suspect {
    pub last_state: State,
    pub word: Vec<Input>,
    /// The binding, if it was the claim that failed.
    pub binding: Option<Vec<i64>>,
}

pub enum Outcome {
    Safe,
    Suspect(Suspect),
    /// The work is spent.
    Unfinished,
    /// The plain search should take over, for this reason.
    GivesWay(&'static str),
}

pub struct Search<'a> {
    program: &'a Program,
    sort: SortId,
    movers: Vec<Mover>,
    claim: (&'a Binders, &'a Expr),
    claim_reads_signals: bool,
    is_risky: Box<dyn Fn(&Expr) -> bool + Send + 'a>,
    vocabulary: Vocabulary,
    states: Rows,
    nodes: Vec<Node>,
    by_signature: FxHashMap<u64, Vec<usize>>,
    steps: Vec<Step>,
    open: Vec<usize>,
    /// The nodes whose conditions have grown since they were last carried back.
    grown: BTreeSet<usize>,
    /// The steps whose successor was not expanded, because it meets a renaming of a condition.
    pub pruned: usize,
    /// The length of the shortest run to a deadlock that the search has taken.
    pub steps_to_deadlock: Option<usize>,
    budget: Budget,
}

/// The steps from one state.
#[derive(Default)]
struct Expansion {
    steps: Vec<(Input, State, Updates)>,
    atoms: Vec<Atom>,
    is_deadlock: bool,
    /// The input and the binding at which the evaluation stopped, and why.
    fault: Option<(Input, Option<Vec<i64>>, Fault)>,
}

impl<'a> Search<'a> {
    pub fn new(
        program: &'a Program,
        sort: SortId,
        claim: (&'a Binders, &'a Expr),
        starts: Vec<State>,
        limits: &Limits,
    ) -> Search<'a> {
        let model = &*program.model;
        let risky = Reading::new(model, |expr| evaluate::is_risky(model, expr));
        let signals = Reading::new(model, |it| {
            matches!(it.kind, ExprKind::Input(..) | ExprKind::Output(..) | ExprKind::Moves(..))
        });
        let mut search = Search {
            program,
            sort,
            movers: movers(program),
            budget: Budget::unbounded(limits),
            claim,
            claim_reads_signals: signals.within(claim.1),
            is_risky: Box::new(move |expr| risky.within(expr)),
            vocabulary: Vocabulary { slots: slots(program, sort), tables: Tables::new(model.sorts.size(sort)) },
            states: Rows::new(program.layout.words),
            nodes: Vec::new(),
            by_signature: FxHashMap::default(),
            steps: Vec::new(),
            open: Vec::new(),
            grown: BTreeSet::new(),
            pruned: 0,
            steps_to_deadlock: None,
        };
        starts.into_iter().for_each(|start| search.add_step(None, start, Vec::new()));
        search
    }

    /// The states that were expanded.
    pub fn expanded(&self) -> usize {
        self.nodes.len()
    }

    pub fn prunes_little(&self) -> bool {
        self.nodes.len() > NODES_TO_JUDGE_BY * self.vocabulary.tables.processes().len()
            && self.pruned * NODES_PER_PRUNED_STEP < self.nodes.len()
    }

    /// Goes on until about this much work has been done in all.
    pub fn run(&mut self, work: u64) -> Result<Outcome, Limit> {
        while let Some(step) = self.open.pop() {
            if u64::MAX - self.budget.left() > work {
                self.open.push(step);
                return Ok(Outcome::Unfinished);
            }
            self.budget.limits.check_states(self.nodes.len())?;
            self.budget.spend(STEP_WORK + self.vocabulary.slots.len() as u64)?;
            let values = self.unpack(&self.steps[step].successor);
            let profile = Profile::new(&values, &self.vocabulary);
            let (node, renaming) = match self.find_cover(&self.steps[step].successor.clone(), &values, &profile) {
                Some(cover) => cover,
                None => match self.add_node(step, &values, profile)? {
                    Outcome::Safe => (self.nodes.len() - 1, None),
                    outcome => return Ok(outcome),
                },
            };
            self.pruned += renaming.iter().count();
            (self.steps[step].renaming, self.steps[step].carried) = (renaming, 0);
            self.carry_back(node, step)?;
            while let Some(node) = self.grown.pop_last() {
                for step in std::mem::take(&mut self.nodes[node].covered) {
                    self.carry_back(node, step)?;
                }
            }
        }
        Ok(Outcome::Safe)
    }

    fn unpack(&self, state: &[u64]) -> Vec<i64> {
        self.program.layout.fields.iter().map(|field| field.get(state)).collect()
    }

    fn add_step(&mut self, from: Option<(usize, Input)>, successor: State, updates: Updates) {
        self.open.push(self.steps.len());
        self.steps.push(Step { from, successor, updates, renaming: None, carried: 0 });
    }

    /// Whether a renaming of the atom holds in a state.
    fn meets(&self, state: &[u64], atom: &Atom, renaming: &[u32]) -> bool {
        atom.holds(|symbol| match self.vocabulary.image(symbol, renaming) {
            Symbol::Cell(slot) => self.program.layout.fields[slot as usize].get(state),
            Symbol::Id(process, table) => self.vocabulary.tables.value(table, process),
        })
    }

    fn covers(&self, node: usize, state: &[u64], values: &[i64], renaming: &[u32]) -> bool {
        let own = self.states.get(node as u32);
        let mut cells = self.vocabulary.slots.iter().zip(&self.program.layout.fields);
        self.nodes[node].condition.since(0).rev().all(|atom| self.meets(state, atom, renaming))
            && cells.all(|(slot, field)| {
                slot.is_data || values[slot.image(renaming)] == slot.renamed_value(field.get(own), renaming)
            })
    }

    fn find_cover(&mut self, state: &[u64], values: &[i64], profile: &Profile) -> Option<(usize, Option<Box<[u32]>>)> {
        if let Some(node) = self.states.find(state) {
            return Some((node as usize, None));
        }
        let alike = self.by_signature.get_mut(&profile.signature)?;
        alike.retain(|&node| !self.nodes[node].condition.is_exact);
        let alike = &self.by_signature[&profile.signature];
        for &node in alike.iter().rev().take(MAX_CANDIDATES) {
            if self.nodes[node].profile.colour_count != profile.colour_count {
                self.nodes[node].profile = Profile::new(&self.unpack(self.states.get(node as u32)), &self.vocabulary);
            }
            let mut renamings = self.nodes[node].profile.renamings(profile);
            if let Some(renaming) = renamings.find(|renaming| self.covers(node, state, values, renaming)) {
                return Some((node, Some(renaming)));
            }
        }
        None
    }

    /// Strengthens the source of a step by what is new in its cover's condition, or opens the step again.
    fn carry_back(&mut self, node: usize, id: usize) -> Result<(), Limit> {
        let (condition, step) = (&self.nodes[node].condition, &self.steps[id]);
        let (age, mut is_exact) = (condition.age(), condition.is_exact);
        let news = || condition.since(step.carried.min(age));
        if step
            .renaming
            .as_ref()
            .is_some_and(|it| is_exact || !news().all(|atom| self.meets(&step.successor, atom, it)))
        {
            self.steps[id].renaming = None;
            self.pruned -= 1;
            self.open.push(id);
            return Ok(());
        }
        self.budget.spend(1 + news().map(|atom| ATOM_WORK + atom.sum().terms.len() as u64).sum::<u64>())?;
        let mut atoms = Vec::new();
        for atom in news() {
            let renamed = step.renaming.as_ref().map(|renaming| self.vocabulary.renamed(atom, renaming));
            is_exact |= precondition(renamed.as_ref().unwrap_or(atom), &step.updates, &mut atoms).is_err();
        }
        self.steps[id].carried = age;
        self.nodes[node].covered.push(id);
        let Some((source, _)) = self.steps[id].from else { return Ok(()) };
        self.strengthen(source, atoms);
        if is_exact && !self.nodes[source].condition.is_exact {
            self.nodes[source].condition.make_exact();
            self.grown.insert(source);
        }
        Ok(())
    }

    fn strengthen(&mut self, node: usize, atoms: Vec<Atom>) {
        for atom in atoms {
            if self.nodes[node].condition.add(atom, &mut self.vocabulary) {
                self.grown.insert(node);
            }
        }
    }

    /// The inputs that first led to a node, from the last to the first.
    fn way_back(&self, node: usize) -> impl Iterator<Item = &Input> {
        let step_to = |node: usize| self.steps[self.nodes[node].parent].from.as_ref();
        std::iter::successors(step_to(node), move |(source, _)| step_to(*source)).map(|(_, input)| input)
    }

    fn add_node(&mut self, parent: usize, values: &[i64], profile: Profile) -> Result<Outcome, Limit> {
        let (node, state) = (self.nodes.len(), self.steps[parent].successor.clone());
        self.states.intern(&state);
        self.by_signature.entry(profile.signature).or_default().push(node);
        self.nodes.push(Node { parent, profile, condition: Condition::default(), covered: Vec::new() });
        let Expansion { steps, atoms, is_deadlock, fault } = self.expand(&state, values);
        if is_deadlock {
            let steps = self.way_back(node).count();
            self.steps_to_deadlock = Some(self.steps_to_deadlock.map_or(steps, |fewest| fewest.min(steps)));
        }
        match fault {
            None => {}
            Some((_, _, Fault::Limit(limit))) => return Err(limit),
            Some((_, _, Fault::Unsupported)) => return Ok(Outcome::GivesWay(NOT_COVERED)),
            Some((_, _, Fault::TooManyPaths)) => {
                return Ok(Outcome::GivesWay("weak symmetry gave way to a step with many inputs or draws"));
            }
            Some((input, binding, Fault::Error)) => {
                let mut word: Vec<Input> = [&input].into_iter().chain(self.way_back(node)).cloned().collect();
                word.reverse();
                return Ok(Outcome::Suspect(Suspect { last_state: state, word, binding }));
            }
        }
        self.strengthen(node, atoms);
        steps
            .into_iter()
            .rev()
            .for_each(|(input, successor, updates)| self.add_step(Some((node, input)), successor, updates));
        Ok(Outcome::Safe)
    }

    fn expand(&mut self, state: &State, values: &[i64]) -> Expansion {
        let (program, model, (binders, invariant)) = (self.program, &*self.program.model, self.claim);
        let mut evaluator = Evaluator {
            program,
            model,
            sort: self.sort,
            budget: &mut self.budget,
            is_risky: &self.is_risky,
            numbers: Calculator { vocabulary: &mut self.vocabulary, state: values, atoms: Vec::new() },
            path: Choices::default(),
            locals: vec![Value::Code(0); model.locals.len()],
            arrays: FxHashMap::default(),
            mover: (0, 0),
            emitted: Vec::new(),
        };
        let (mut expansion, mut seen, mut claim_is_due) = (Expansion::default(), FxHashSet::default(), true);
        let mut has_moved = false;
        for (mover, moving) in (0..).zip(&self.movers) {
            if program.alphabet().is_idle(mover) {
                // The atoms of a move keep it enabled, and so this last one disabled.
                if has_moved {
                    break;
                }
                expansion.is_deadlock = true;
            }
            for path in 0.. {
                let mut result = if path < MAX_PATHS { evaluator.step(moving) } else { Err(Fault::TooManyPaths) };
                let mut culprit = None;
                if claim_is_due && matches!(result, Ok(Some(_))) {
                    claim_is_due = self.claim_reads_signals;
                    match evaluator.search(binders, 0, invariant, false) {
                        Ok(false) => {}
                        other => {
                            (result, culprit) =
                                (Err(other.err().unwrap_or(Fault::Error)), Some(evaluator.culprit(binders, invariant)))
                        }
                    }
                }
                let mut signals: Vec<u32> = evaluator.path.inputs.iter().filter(|it| it.1).map(|it| it.0).collect();
                signals.sort_unstable();
                let input = Input { mover, signals };
                match result {
                    Err(fault) => return Expansion { fault: Some((input, culprit, fault)), ..expansion },
                    Ok(None) => {}
                    Ok(Some(writes)) => {
                        has_moved = true;
                        let (mut successor, updates) = (state.clone(), writes.updates());
                        writes.codes().for_each(|(slot, code)| program.layout.fields[slot].set(&mut successor, code));
                        let stutters = successor == *state && updates.is_empty();
                        if !stutters && seen.insert((successor.clone(), updates.clone())) {
                            expansion.steps.push((input, successor, updates));
                        }
                    }
                }
                if !evaluator.path.advance() {
                    break;
                }
            }
        }
        Expansion { atoms: evaluator.numbers.atoms, ..expansion }
    }
}
