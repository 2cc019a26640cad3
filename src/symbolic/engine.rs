//! Gives each marked system a space, and shares one where the gates allow.

use std::sync::{Arc, Mutex, MutexGuard, Weak};

use super::encoding::Encoding;
use super::searches::Searches;
use super::space::{SEARCH_OVERDRAFT, Space, WHOLE_OVERDRAFT};
use super::trials::Trials;
use crate::budget::Budget;
use crate::gates::{Gate, Gates, Lit};
use crate::ir::Path;
use crate::limits::{Limit, Stop};
use crate::marked::{
    Coverage, Engine, Fairness, Longest, Mark, Marked, MarkedGates, Reached, Searcher, ShowTrap, ShowWait, Target,
    Trapped, Wait,
};

/// Gates and candidate orders are made in one piece, or not at all.
const SETUP_OVERDRAFT: u64 = 1 << 24;

/// What makes the same states and steps of two sets of gates.
#[derive(PartialEq)]
struct Shape {
    /// Each latch and its next value, the inputs, the constraint and the condition of a start.
    lits: Vec<Lit>,
    gates: Vec<Gate>,
    chance: Vec<u32>,
}

impl Shape {
    fn of(gates: &Gates) -> Shape {
        let netlist = &gates.netlist;
        let latches = netlist.latches.iter().flat_map(|latch| [latch.lit, latch.next]);
        let conditions = [netlist.constraint, netlist.start_condition];
        let lits: Vec<Lit> = latches.chain(netlist.inputs.iter().map(|pin| pin.lit)).chain(conditions).collect();
        let last = lits.iter().map(|lit| lit.gate()).max().unwrap_or(0);
        Shape { lits, gates: netlist.aig.gates[..=last].to_vec(), chance: gates.chance.clone() }
    }
}

enum Stage {
    Ordering(Box<Trials>),
    Encoded(Box<Encoding>),
    Ready(Box<Space>),
}

/// A space, or the work towards one.
struct Shared {
    shape: Shape,
    /// Its inputs and latches, as gates in increasing order.
    cone: Vec<usize>,
    stage: Option<Stage>,
    /// Its last search was cut short, so a system with a smaller cone is better off with a space of its own.
    has_stalled: bool,
}

impl Shared {
    fn suits(&self, shape: &Shape, cone: &[usize]) -> bool {
        (!self.has_stalled || cone.len() == self.cone.len())
            && cone.iter().all(|gate| self.cone.binary_search(gate).is_ok())
            && self.shape == *shape
    }

    fn space(&mut self, gates: &Gates, roots: &[Lit], budget: &mut Budget) -> Result<&mut Space, Limit> {
        loop {
            self.stage = Some(match &mut self.stage {
                None => {
                    Stage::Ordering(budget.with_overdraft(SETUP_OVERDRAFT, |it| Trials::new(gates, roots, it))?.into())
                }
                Some(Stage::Ordering(trials)) => {
                    Stage::Encoded(budget.with_overdraft(SEARCH_OVERDRAFT, |budget| trials.run(gates, budget))?.into())
                }
                Some(Stage::Encoded(encoding)) => {
                    encoding.diagrams.replace_budget(budget.clone());
                    let steps = encoding.overdrawing(WHOLE_OVERDRAFT, || encoding.relation_in_parts());
                    *budget = encoding.diagrams.budget();
                    let steps = steps.map_err(|limit| encoding.explain(limit))?;
                    let Some(Stage::Encoded(encoding)) = self.stage.take() else { unreachable!("it was just matched") };
                    Stage::Ready(Space::new(*encoding, steps).into())
                }
                Some(Stage::Ready(_)) => break,
            });
        }
        if let Some(Stage::Ready(space)) = &mut self.stage { Ok(space) } else { unreachable!("the loop ends there") }
    }
}

#[derive(Default)]
struct Pool {
    /// Those that some searcher has.
    in_use: Vec<Weak<Mutex<Shared>>>,
    /// The one that has last answered, which the next system is likely to want.
    latest: Option<Arc<Mutex<Shared>>>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder panics")
}

impl Pool {
    fn suiting(&mut self, shape: Shape, cone: &[usize]) -> Arc<Mutex<Shared>> {
        self.in_use.retain(|shared| shared.strong_count() > 0);
        let mut known = self.in_use.iter().rev().filter_map(Weak::upgrade);
        // One that is still being made has its trials for its own gates.
        let is_usable = |it: &Shared| it.cone.len() == cone.len() || matches!(it.stage, Some(Stage::Ready(_)));
        known
            .find(|shared| Some(locked(shared)).is_some_and(|it| is_usable(&it) && it.suits(&shape, cone)))
            .unwrap_or_else(|| {
                let shared =
                    Arc::new(Mutex::new(Shared { shape, cone: cone.to_vec(), stage: None, has_stalled: false }));
                self.in_use.push(Arc::downgrade(&shared));
                shared
            })
    }
}

#[derive(Default)]
pub struct Symbolic(Arc<Mutex<Pool>>);

impl Engine for Symbolic {
    fn open<'s>(&self, system: Arc<dyn Marked<'s> + 's>) -> Result<Box<dyn Searcher + 's>, &'static str> {
        if !system.has_gates() {
            return Err("decision diagrams need gates, and this cannot be turned into gates");
        }
        Ok(Box::new(SetSearcher { pool: self.0.clone(), system, gates: None, attached: None, has_answered: false }))
    }

    fn lists_inputs(&self) -> bool {
        false
    }

    fn forget(&self) {
        locked(&self.0).latest = None;
    }
}

/// A system's gates, and the part of them that its marks need.
struct Encoded<'s> {
    marked: MarkedGates<'s>,
    roots: Vec<Lit>,
    cone: Vec<usize>,
}

impl<'s> Encoded<'s> {
    fn new(system: &dyn Marked<'s>, budget: &mut Budget) -> Result<Encoded<'s>, Limit> {
        let marked = budget.with_overdraft(SETUP_OVERDRAFT, |budget| system.gates(budget))?;
        let netlist = &marked.gates.netlist;
        let changing = netlist.latches.iter().filter(|latch| system.shows_loops() && latch.next != latch.lit);
        let marks = system.marks().into_iter().map(|output| marked.gates.output(output));
        let roots: Vec<Lit> = marks.chain(changing.map(|latch| latch.lit)).chain([marked.error]).collect();
        let reached = netlist.reached(roots.iter().copied().chain([netlist.constraint, netlist.start_condition]), true);
        let is_source =
            |&gate: &usize| reached[gate] && matches!(netlist.aig.gates[gate], Gate::Input(_) | Gate::Latch(_));
        let cone = (0..reached.len()).filter(is_source).collect();
        budget.charge(reached.len() as u64 / 8);
        Ok(Encoded { marked, roots, cone })
    }
}

struct SetSearcher<'s> {
    pool: Arc<Mutex<Pool>>,
    system: Arc<dyn Marked<'s> + 's>,
    gates: Option<Encoded<'s>>,
    /// The searches hold diagrams of that space.
    attached: Option<(Option<Searches>, Arc<Mutex<Shared>>)>,
    has_answered: bool,
}

impl SetSearcher<'_> {
    fn search<T>(
        &mut self,
        budget: &mut Budget,
        search: impl FnOnce(&mut Searches, &mut Space, &Gates) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let Encoded { marked, roots, cone } = match &mut self.gates {
            Some(gates) => gates,
            None => self.gates.insert(Encoded::new(&*self.system, budget)?),
        };
        self.attached.take_if(|(_, shared)| Some(locked(shared)).is_some_and(|it| it.has_stalled && it.cone != *cone));
        let suiting = || (None, locked(&self.pool).suiting(Shape::of(&marked.gates), cone));
        let (searches, handle) = self.attached.get_or_insert_with(suiting);
        let mut shared = locked(handle);
        let result = shared.space(&marked.gates, roots, budget).map_err(Stop::from).and_then(|space| {
            space.encoding.diagrams.replace_budget(budget.clone());
            let run = || {
                let searches = match searches {
                    Some(searches) => searches,
                    None => searches.insert(Searches::new(&*self.system, marked, space)?),
                };
                searches.rule_out_errors(space, &marked.gates, self.system.machine())?;
                search(searches, space, &marked.gates)
            };
            let result = run();
            *budget = space.encoding.diagrams.budget();
            result.map_err(|stop| match stop {
                Stop::Limit(limit) => space.encoding.explain_at(limit, &space.reached.progress()).into(),
                error => error,
            })
        });
        (shared.has_stalled, self.has_answered) = (result.is_err(), result.is_ok());
        drop(shared);
        if result.is_ok() {
            locked(&self.pool).latest = Some(handle.clone());
        }
        result
    }

    fn space<T>(&self, read: impl FnOnce(&mut Space) -> T) -> Option<T> {
        let (_, shared) = self.attached.as_ref()?;
        if let Some(Stage::Ready(space)) = &mut locked(shared).stage { Some(read(space)) } else { None }
    }
}

impl Drop for SetSearcher<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.space(|space| space.forget_relations());
        }
    }
}

impl Searcher for SetSearcher<'_> {
    fn reach(&mut self, target: &Target, budget: &mut Budget) -> Result<Reached, Stop> {
        self.search(budget, |searches, space, gates| Ok(searches.reach(space, gates, target)?))
    }

    fn longest_wait(
        &mut self,
        wait: Wait,
        weight: &[Mark],
        show: ShowWait,
        budget: &mut Budget,
    ) -> Result<Longest, Stop> {
        self.search(budget, |searches, space, gates| Ok(searches.longest_wait(space, gates, wait, weight, show)?))
    }

    fn fair_trap(
        &mut self,
        wait: Wait,
        fairness: &Fairness,
        show: ShowTrap,
        budget: &mut Budget,
    ) -> Result<Option<Trapped>, Stop> {
        let system = self.system.clone();
        self.search(budget, |searches, space, gates| {
            searches.fair_trap(space, (gates, system.machine()), wait, &fairness.duties, show)
        })
    }

    fn stuck(&mut self, after: Mark, goal: Mark, budget: &mut Budget) -> Result<Option<Path>, Stop> {
        self.search(budget, |searches, space, gates| Ok(searches.stuck(space, gates, after, goal)?))
    }

    fn coverage(&mut self) -> Coverage {
        let (method, is_complete) = (Some("decision diagrams"), self.has_answered);
        let of_space = |space: &mut Space| Coverage {
            method,
            is_complete,
            states: if is_complete { space.count_states() } else { 0 },
            depth: space.reached.depth(),
            has_sink: !space.encoding.allowed.is_true(),
            ..Coverage::default()
        };
        self.space(of_space).unwrap_or(Coverage { method, ..Coverage::default() })
    }

    fn release(&mut self, mark: Mark) {
        self.attached.iter_mut().flat_map(|(searches, _)| searches).for_each(|searches| searches.release(mark));
    }

    fn bytes(&self) -> usize {
        self.attached.as_ref().map_or(0, |(_, shared)| match &locked(shared).stage {
            None => 0,
            Some(Stage::Ordering(trials)) => trials.bytes(),
            Some(Stage::Encoded(encoding)) => encoding.diagrams.bytes(),
            Some(Stage::Ready(space)) => space.encoding.diagrams.bytes(),
        })
    }
}
