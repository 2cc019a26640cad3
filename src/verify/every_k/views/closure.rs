//! Grows a set of views until every instance that is made of them steps only into them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::part::{Codec, Part, Tables, selections};
use crate::budget::Budget;
use crate::diagnostic::Diagnostic;
use crate::ir::{Draft, Halt, Machine, Stepper, bits};
use crate::limits::Limit;
use crate::lower::Program;

/// The work of building a part, for each of its entries, and of evaluating one path of a step.
const ENTRY_WORK: u64 = 1;
const PATH_WORK: u64 = 8;
/// What a view takes, with its place in the indices.
const VIEW_BYTES: usize = 400;

pub struct View {
    pub part: Part,
    /// The instance that first stepped into it. `None` for a view of an initial state.
    pub origin: Option<Instance>,
}

#[derive(Clone)]
pub struct Instance {
    pub part: Part,
    /// The last of its views to be found.
    pub newest_view: usize,
}

/// A step that the views allow, and that a proof has to rule out.
pub struct Alarm {
    pub instance: Instance,
    /// `None` if it breaks the invariant.
    pub error: Option<Diagnostic>,
}

pub struct Closure {
    pub views: Vec<View>,
    pub tables: Tables,
    pub is_ordered: bool,
    view_size: usize,
    /// The number of each view, under every order of its processes if that does not matter.
    numbers: FxHashMap<Part, usize>,
    /// The views so far that instances are built from. For two local states, in their order: the links that they have
    /// there and back. For one: the local states that it is seen with.
    links: FxHashMap<[u32; 3], Vec<[u32; 2]>>,
    partners: FxHashMap<[u32; 2], Vec<u32>>,
    /// For each size, the ways to choose a view's processes.
    choices: Vec<Vec<Vec<usize>>>,
}

/// The evaluator for instances.
pub struct Stepping<'p> {
    pub codec: &'p Codec,
    stepper: Box<dyn Stepper + 'p>,
    pub draft: Draft,
    /// The output that says that the invariant is broken.
    broken: u32,
}

impl<'p> Stepping<'p> {
    pub fn new(program: &'p Program, codec: &'p Codec, budget: &Budget) -> Stepping<'p> {
        let broken = program.alphabet().outputs.len() as u32 - 1;
        Stepping { codec, stepper: program.stepper(), draft: Draft::new(program, &budget.limits), broken }
    }

    /// Fills the draft with all steps from the state.
    pub fn step(&mut self, state: &[u64], budget: &mut Budget) -> Result<(), Halt> {
        self.draft.clear();
        (self.draft.work, self.draft.max_work) = (0, (budget.left() / PATH_WORK) as usize);
        let result = self.stepper.step(state, None, &mut self.draft);
        budget.spend(PATH_WORK * (self.draft.work + self.draft.roots.len()) as u64)?;
        result
    }

    pub fn breaks_invariant(&self, branch: usize) -> bool {
        bits(self.draft.branch(branch).0).any(|signal| signal == self.broken)
    }
}

impl Closure {
    pub fn new(tables: Tables, view_size: usize, is_ordered: bool) -> Closure {
        let (views, numbers, links, partners, choices) = Default::default();
        Closure { views, tables, is_ordered, view_size, numbers, links, partners, choices }
    }

    /// Each view of a part, with its number if it has one.
    pub fn views_of(&mut self, part: &Part) -> impl Iterator<Item = (Part, Option<usize>)> {
        while self.choices.len() <= part.size() {
            self.choices.push(selections(self.choices.len(), self.view_size, true));
        }
        self.choices[part.size()].iter().map(|processes| {
            let view = part.select(processes);
            let number = self.numbers.get(&view).copied();
            (view, number)
        })
    }

    pub fn add_views(&mut self, part: &Part, origin: Option<&Instance>, budget: &mut Budget) -> Result<(), Limit> {
        let unknown: Vec<Part> = self.views_of(part).filter(|view| view.1.is_none()).map(|view| view.0).collect();
        budget.spend(ENTRY_WORK * (part.size().pow(2) + self.choices[part.size()].len() * self.view_size) as u64)?;
        for view in unknown {
            if !self.numbers.contains_key(&view) {
                let orders = selections(self.view_size, self.view_size, self.is_ordered);
                self.numbers.extend(orders.iter().map(|order| (view.select(order), self.views.len())));
                self.views.push(View { part: view, origin: origin.cloned() });
            }
        }
        Ok(())
    }

    /// Lets instances be built from this view.
    fn admit(&mut self, view: &Part) {
        for pair in selections(view.size(), 2, self.is_ordered) {
            let (first, second) = (view.local(pair[0]), view.local(pair[1]));
            let both_ways = [view.link(pair[0], pair[1]), view.link(pair[1], pair[0])];
            let links = self.links.entry([view.shared, first, second]).or_default();
            if !links.contains(&both_ways) {
                links.push(both_ways);
            }
            for (one, other) in [(first, second), (second, first)] {
                let partners = self.partners.entry([view.shared, one]).or_default();
                if !partners.contains(&other) {
                    partners.push(other);
                }
            }
        }
    }

    /// The ways to link a new process at the position `at` with each of the part's, as far as pairs tell.
    fn ways_to_link(
        &self,
        part: &Part,
        at: usize,
        local: u32,
        budget: &mut Budget,
    ) -> Result<Vec<Vec<[u32; 2]>>, Limit> {
        let mut ways = vec![Vec::new()];
        for other in 0..part.size() {
            let pair = if other < at { [part.local(other), local] } else { [local, part.local(other)] };
            let Some(links) = self.links.get(&[part.shared, pair[0], pair[1]]) else { return Ok(Vec::new()) };
            budget.spend((ways.len() * links.len()) as u64)?;
            let links = links.iter().map(|&[there, back]| if other < at { [there, back] } else { [back, there] });
            ways = ways.iter().flat_map(|way| links.clone().map(move |link| [&way[..], &[link]].concat())).collect();
        }
        Ok(ways)
    }

    /// The parts with one more process whose views all have a number up to `newest`.
    fn extend(&mut self, parts: &[Part], newest: usize, budget: &mut Budget) -> Result<Vec<Part>, Limit> {
        let mut larger = FxHashSet::default();
        for part in parts {
            let positions = if self.is_ordered { 0 } else { part.size() }..=part.size();
            let partners = self.partners[&[part.shared, part.local(0)]].clone();
            for (at, &local) in positions.flat_map(|at| partners.iter().map(move |local| (at, local))) {
                budget.spend(1)?;
                for links in self.ways_to_link(part, at, local, budget)? {
                    let mut candidate = part.with_process(at, local, &links);
                    budget.spend(ENTRY_WORK * candidate.size().pow(2) as u64)?;
                    if !self.is_ordered {
                        let mut order: Vec<usize> = (0..candidate.size()).collect();
                        order.sort_by_key(|&process| candidate.local(process));
                        candidate = candidate.select(&order);
                    }
                    if self.views_of(&candidate).all(|(_, number)| number.is_some_and(|number| number <= newest)) {
                        larger.insert(candidate);
                    }
                }
            }
            budget.limits.check_memory((self.views.len() + larger.len()) * VIEW_BYTES)?;
        }
        Ok(larger.into_iter().collect())
    }

    /// Steps every instance of `size` processes once: when the last of its views has its turn.
    pub fn close(&mut self, stepping: &mut Stepping, size: usize, budget: &mut Budget) -> Result<Option<Alarm>, Limit> {
        let mut newest_view = 0;
        while let Some(view) = self.views.get(newest_view).map(|view| view.part.clone()) {
            budget.limits.check_states(self.views.len())?;
            self.admit(&view);
            let mut parts = vec![view];
            for _ in self.view_size..size {
                parts = self.extend(&parts, newest_view, budget)?;
            }
            for part in parts {
                if let Some(alarm) = self.step(Instance { part, newest_view }, stepping, budget)? {
                    return Ok(Some(alarm));
                }
            }
            newest_view += 1;
        }
        Ok(None)
    }

    fn step(
        &mut self,
        instance: Instance,
        stepping: &mut Stepping,
        budget: &mut Budget,
    ) -> Result<Option<Alarm>, Limit> {
        let Some(state) = stepping.codec.decode(&instance.part, &self.tables) else { return Ok(None) };
        match stepping.step(&state, budget) {
            Ok(()) => {}
            Err(Halt::Fault(error, _)) => return Ok(Some(Alarm { instance, error: Some(error) })),
            Err(Halt::Limit(limit)) => return Err(limit),
        }
        for branch in 0..stepping.draft.branch_count() {
            if stepping.breaks_invariant(branch) {
                return Ok(Some(Alarm { instance, error: None }));
            }
            let next = stepping.draft.branch(branch).1;
            if next != state {
                let part = stepping.codec.encode(next, &mut self.tables);
                self.add_views(&part, Some(&instance), budget)?;
            }
        }
        Ok(None)
    }
}
