//! Breadth-first search on sets of states, and shortest paths through them.

use super::diagram::Bdd;
use super::encoding::{Encoding, Role};
use super::relation::Relation;
use crate::diagnostic::counted;
use crate::limits::Limit;

/// With no more nodes than this, no cheaper set is looked for.
const SMALL_RING: usize = 256;

/// A value for each latch of the netlist. Those outside the system's cone are false.
pub type State = Vec<bool>;

/// The states that a search has found, by their distance from where it began.
#[derive(Clone)]
pub struct Rings {
    pub rings: Vec<Bdd>,
    pub all: Bdd,
}

impl Rings {
    pub fn new(first: Bdd) -> Rings {
        Rings { rings: vec![first.clone()], all: first }
    }

    pub fn last(&self) -> &Bdd {
        self.rings.last().expect("there is a first ring")
    }

    /// The last ring, or all of them if that is the smaller diagram. A step from either finds the same new states.
    pub fn frontier(&self, encoding: &Encoding) -> &Bdd {
        let size = encoding.diagrams.size(self.last());
        if size > SMALL_RING && encoding.diagrams.size(&self.all) < size { &self.all } else { self.last() }
    }

    /// Adds those of the states that are new as a ring. False if there are none.
    pub fn add(&mut self, encoding: &Encoding, states: &Bdd) -> Result<bool, Limit> {
        let new = encoding.diagrams.and_not(states, &self.all)?;
        if new.is_false() {
            return Ok(false);
        }
        encoding.diagrams.check_memory(self.rings.len() * 2 * size_of::<Bdd>())?;
        self.all = encoding.diagrams.or(&self.all, &new)?;
        self.rings.push(new);
        Ok(true)
    }

    /// Goes one step further. False if that finds nothing new.
    pub fn advance(&mut self, encoding: &Encoding, relation: &Relation) -> Result<bool, Limit> {
        self.add(encoding, &encoding.image(relation, self.frontier(encoding))?)
    }

    /// How far a search from the start has got.
    pub fn progress(&self, is_complete: bool) -> String {
        let steps = counted(self.rings.len() - 1, "step");
        match (is_complete, self.rings.len()) {
            (true, _) => format!("all states were found, up to {steps} from the start"),
            (false, 1) => "no state was found beyond the start".to_owned(),
            (false, _) => format!("the states were found, up to {steps} from the start"),
        }
    }

    /// The first ring that has one of these states.
    pub fn nearest(&self, encoding: &Encoding, states: &Bdd) -> Result<Option<usize>, Limit> {
        if encoding.diagrams.intersects(&self.all, states)? {
            for (distance, ring) in self.rings.iter().enumerate() {
                if encoding.diagrams.intersects(ring, states)? {
                    return Ok(Some(distance));
                }
            }
        }
        Ok(None)
    }
}

/// A run of a system.
#[derive(Clone, Debug)]
pub struct Path {
    /// One more than there are steps.
    pub states: Vec<State>,
    /// For each step, a value for each input of the netlist, coins included.
    pub inputs: Vec<Vec<bool>>,
    /// The search for a shortest way was given up.
    pub may_detour: bool,
}

impl Path {
    /// With no steps.
    pub fn at(state: State) -> Path {
        Path { states: vec![state], inputs: Vec::new(), may_detour: false }
    }

    pub fn end(&self) -> &State {
        self.states.last().expect("a path has a first state")
    }

    /// `rest` begins where this ends.
    pub fn append(&mut self, rest: Path) {
        self.states.extend(rest.states.into_iter().skip(1));
        self.inputs.extend(rest.inputs);
        self.may_detour |= rest.may_detour;
    }
}

impl Encoding {
    /// All that the relation can reach from the start. A limit says how far the search got.
    pub fn reach(&self, relation: &Relation) -> Result<Rings, Limit> {
        let mut rings = Rings::new(self.start.clone());
        while rings.advance(self, relation).map_err(|limit| self.explain_at(limit, &rings.progress(false)))? {}
        Ok(rings)
    }

    /// The states `within` from which the relation can reach `goal`, and `goal` itself, by their distance to it.
    pub fn explore_back(&self, goal: &Bdd, relation: &Relation, within: &Bdd) -> Result<Rings, Limit> {
        let mut rings = Rings::new(goal.clone());
        while rings.add(self, &self.diagrams.and(&self.preimage(relation, rings.frontier(self))?, within)?)? {}
        Ok(rings)
    }

    /// The set of this one state.
    pub fn only(&self, state: &[bool]) -> Result<Bdd, Limit> {
        self.diagrams.cube(self.latches().map(|(latch, variable)| (variable, state[latch])))
    }

    pub fn contains(&self, states: &Bdd, state: &[bool]) -> bool {
        let values = self.roles.iter().map(|role| matches!(*role, Role::State(latch) if state[latch]));
        self.diagrams.holds(states, &values.collect::<Vec<_>>())
    }

    /// The state, the inputs and the next state of an assignment that satisfies `f`.
    fn pick(&self, f: &Bdd) -> Option<(State, Vec<bool>, State)> {
        let mut state = vec![false; self.netlist.latches.len()];
        let (mut inputs, mut next) = (vec![false; self.netlist.inputs.len()], state.clone());
        for (&role, value) in self.roles.iter().zip(self.diagrams.pick(f)?) {
            match role {
                Role::State(latch) => state[latch] = value,
                Role::Next(latch) => next[latch] = value,
                Role::Input(input) | Role::Coin(input) => inputs[input] = value,
            }
        }
        Some((state, inputs, next))
    }

    pub fn pick_state(&self, states: &Bdd) -> Option<State> {
        self.pick(states).map(|(state, ..)| state)
    }

    /// Inputs, coins included, of an allowed step from this state that satisfies `guard`.
    pub fn pick_inputs(&self, state: &[bool], guard: &Bdd) -> Result<Option<Vec<bool>>, Limit> {
        let steps = self.diagrams.and(&self.diagrams.and(&self.only(state)?, guard)?, &self.allowed)?;
        Ok(self.pick(&steps).map(|(_, inputs, _)| inputs))
    }

    /// An allowed step that satisfies `guard`. It is cheap only if `from` or `to` is a single state.
    pub(super) fn pick_step(&self, from: &Bdd, guard: &Bdd, to: &Bdd) -> Result<Option<Path>, Limit> {
        let diagrams = &self.diagrams;
        let ends = diagrams.and(from, &diagrams.substitute(to, &self.to_next)?)?;
        let mut parts = [guard, &self.allowed].into_iter().chain(&self.updates);
        let steps = parts.try_fold(ends, |steps, part| diagrams.and(&steps, part))?;
        Ok(self.pick(&steps).map(|(state, inputs, next)| Path {
            states: vec![state, next],
            inputs: vec![inputs],
            may_detour: false,
        }))
    }

    /// Adds to a path an allowed step that satisfies `guard` and leads into `to`. False if there is none.
    pub fn extend(&self, path: &mut Path, guard: &Bdd, to: &Bdd) -> Result<bool, Limit> {
        let Some(step) = self.pick_step(&self.only(path.end())?, guard, to)? else { return Ok(false) };
        path.append(step);
        Ok(true)
    }

    /// A shortest path to one of the `goal` states, from the first ring of a search that went forwards by the steps
    /// that satisfy `guard`.
    pub fn path_to(&self, rings: &Rings, guard: &Bdd, goal: &Bdd) -> Result<Option<Path>, Limit> {
        let Some(distance) = rings.nearest(self, goal)? else { return Ok(None) };
        let end = self.pick_state(&self.diagrams.and(&rings.rings[distance], goal)?).ok_or_else(lost)?;
        let mut path = Path::at(end);
        for ring in rings.rings[..distance].iter().rev() {
            let mut step = self.pick_step(ring, guard, &self.only(path.end())?)?.ok_or_else(lost)?;
            path.states.push(step.states.swap_remove(0));
            path.inputs.append(&mut step.inputs);
        }
        path.states.reverse();
        path.inputs.reverse();
        Ok(Some(path))
    }

    /// The states that have an allowed step in which `guard` holds.
    pub fn enabling(&self, guard: &Bdd) -> Result<Bdd, Limit> {
        self.diagrams.and_exists(guard, &self.allowed, &self.inputs_and_coins)
    }

    /// A shortest path whose last step satisfies `last`, among the states of a search by all allowed steps.
    pub fn path_ending_in(&self, reached: &Rings, last: &Bdd) -> Result<Option<Path>, Limit> {
        let anything = self.diagrams.constant(true);
        let Some(mut path) = self.path_to(reached, &anything, &self.enabling(last)?)? else { return Ok(None) };
        self.extend(&mut path, last, &anything)?.then_some(()).ok_or_else(lost)?;
        Ok(Some(path))
    }
}

/// A step that the sets promise is not there. That gives no answer, rather than a wrong one.
pub(super) fn lost() -> Limit {
    Limit::Other("a run that the decision diagrams promise was not found, which is a fault in ptxc".to_owned())
}
