//! Are the same output words possible? This is equivalence of nondeterministic automata, PSPACE-complete.
//!
//! Bisimilar states of all sides are merged first. Then each inclusion is searched breadth first with antichains
//! (De Wulf, Doyen, Henzinger and Raskin), and if that drags on, with simulation as well (Abdulla, Chen, Holík, Mayr
//! and Vojnar). A claim gives way only to one that is no deeper, so the witness is a shortest one.

mod antichain;
mod simulation;
#[cfg(test)]
mod tests;

use self::antichain::Antichain;
use self::simulation::Simulation;
use super::automaton::{Automaton, Equivalence, Guard, Origin, Reach, Vertex};
use super::{Difference, Sides};
use crate::limits::{Limit, Limits};

/// A shortest word of at most `max_steps` steps that is possible on one side only, under any of the renamings.
/// Only states within `max_steps - 1` steps of the start need to have been expanded.
pub fn shortest_difference(sides: Sides, max_steps: usize, limits: &Limits) -> Result<Option<Difference>, Limit> {
    decide(sides, max_steps, limits, |vertices| match vertices {
        0..=simulation::MAX_VERTICES => 16 * vertices * vertices,
        _ => usize::MAX,
    })
}

/// `simulation_after` says, for a number of vertices, after how much work the simulation is worth its cost.
fn decide(
    sides: Sides,
    max_steps: usize,
    limits: &Limits,
    simulation_after: fn(usize) -> usize,
) -> Result<Option<Difference>, Limit> {
    let [left, right] = [sides.left, sides.right].map(|side| Reach::new(side, max_steps, usize::MAX));
    let mut automaton = Automaton::new(sides, [&left, &right], Equivalence::Possibilities, limits)?;
    let vertices = automaton.arcs.vertex_count();
    // A renaming permutes the words of each length, so a language that lies within its own image equals it.
    let both_ways = !std::ptr::eq(sides.left, sides.right);
    let (mut simulation, mut allowance) = (None, simulation_after(vertices));
    loop {
        let antichain = Antichain::new(vertices, simulation);
        let search =
            Search { automaton: &mut automaton, antichain, claims: Vec::new(), layer_start: 0, allowance, limits };
        match search.run(both_ways, max_steps) {
            Ok(difference) => return Ok(difference),
            Err(Interruption::Limit(limit)) => return Err(limit),
            Err(Interruption::NeedsSimulation) => {}
        }
        (simulation, allowance) = (Some(Simulation::new(&mut automaton, limits)?), usize::MAX);
    }
}

enum Interruption {
    NeedsSimulation,
    Limit(Limit),
}

impl From<Limit> for Interruption {
    fn from(limit: Limit) -> Interruption {
        Interruption::Limit(limit)
    }
}

/// After some word, one side may be at `vertex`, and the other at most in `set`.
struct Claim {
    vertex: Vertex,
    /// Taken once the claim has been expanded or replaced.
    set: Option<Box<[Vertex]>>,
    origin: Origin,
}

struct Search<'a> {
    automaton: &'a mut Automaton,
    antichain: Antichain,
    claims: Vec<Claim>,
    /// Where the layer that is being filled begins among the claims.
    layer_start: usize,
    allowance: usize,
    limits: &'a Limits,
}

impl Search<'_> {
    fn run(mut self, both_ways: bool, max_steps: usize) -> Result<Option<Difference>, Interruption> {
        self.claim_starts(both_ways);
        for steps in 1..=max_steps {
            let layer = self.layer_start..self.claims.len();
            if layer.is_empty() {
                break;
            }
            self.layer_start = layer.end;
            let layer: Vec<_> = layer.filter_map(|claim| Some((claim, self.claims[claim].set.take()?))).collect();
            // Refuting is cheap and expanding may not be, so the whole layer is tried first.
            for (claim, set) in &layer {
                if let Some(origin) = self.refute(*claim, set)? {
                    return Ok(Some(self.automaton.retrace(&origin, |claim| &self.claims[claim].origin)));
                }
            }
            if steps < max_steps {
                layer.iter().try_for_each(|(claim, set)| self.expand(*claim, set))?;
            }
        }
        Ok(None)
    }

    fn claim_starts(&mut self, both_ways: bool) {
        let mut starts: Vec<Vec<Vertex>> =
            self.automaton.parts.iter().map(|part| part.start.iter().map(|(vertex, _)| *vertex).collect()).collect();
        for start in &mut starts {
            start.sort_unstable();
            start.dedup();
        }
        for (renaming, right) in starts[1..].iter().enumerate() {
            for (vertices, set) in
                [(&starts[0], right), (right, &starts[0])].into_iter().take(if both_ways { 2 } else { 1 })
            {
                for &vertex in vertices {
                    if set.binary_search(&vertex).is_err() && !self.antichain.implies(vertex, set) {
                        self.claim(vertex, set, Origin::Start { renaming });
                    }
                }
            }
        }
    }

    fn claim(&mut self, vertex: Vertex, set: &[Vertex], origin: Origin) {
        let set = self.antichain.reduce(set);
        for weaker in self.antichain.insert(self.claims.len(), vertex, &set) {
            self.claims[weaker].set = None;
        }
        self.claims.push(Claim { vertex, set: Some(set), origin });
    }

    /// A step that the claim's vertex can take and no member of its set can.
    fn refute(&mut self, claim: usize, set: &[Vertex]) -> Result<Option<Origin>, Limit> {
        self.limits.check()?;
        let Automaton { arcs, guards, .. } = &mut *self.automaton;
        for arc in arcs.leaving(self.claims[claim].vertex) {
            let mut answers = set.iter().flat_map(|&member| arcs.with_action(member, arc.action));
            let mut guard = arc.guard;
            while guard != Guard::FALSE {
                let Some(answer) = answers.next() else {
                    return Ok(Some(Origin::Step { from: claim, action: arc.action, signals: guards.example(guard) }));
                };
                guard = guards.minus(guard, answer.guard)?;
            }
        }
        Ok(None)
    }

    fn expand(&mut self, claim: usize, set: &[Vertex]) -> Result<(), Interruption> {
        let own = self.automaton.arcs.leaving(self.claims[claim].vertex).to_vec();
        for arcs in own.chunk_by(|a, b| a.action == b.action) {
            let answers = self.answers(set, arcs[0].action)?;
            for arc in arcs {
                self.split(arc.next, (claim, arc.action), arc.guard, &answers, &mut Vec::new())?;
            }
        }
        Ok(())
    }

    /// Each vertex that the set reaches by the action, and on which inputs.
    fn answers(&mut self, set: &[Vertex], action: u32) -> Result<Vec<(Vertex, Guard)>, Limit> {
        let Automaton { arcs, guards, .. } = &mut *self.automaton;
        let arcs = set.iter().flat_map(|&member| arcs.with_action(member, action));
        guards.join(arcs.map(|arc| (arc.next, arc.guard)).collect())
    }

    /// Claims `vertex` against the least sets that inputs in `guard` lead to. All of them hold `certain`, and so
    /// none is looked at once that much is implied: this is what keeps the letters from being listed.
    fn split(
        &mut self,
        vertex: Vertex,
        (claim, action): (usize, u32),
        guard: Guard,
        answers: &[(Vertex, Guard)],
        certain: &mut Vec<Vertex>,
    ) -> Result<(), Interruption> {
        self.limits.check()?;
        if self.antichain.work >= self.allowance {
            return Err(Interruption::NeedsSimulation);
        }
        let (before, mut open) = (certain.len(), Vec::new());
        for &(next, on) in answers {
            match self.automaton.guards.minus(guard, on)? {
                Guard::FALSE => certain.push(next),
                outside if outside != guard => open.push((next, on)),
                _ => {}
            }
        }
        if !self.antichain.implies(vertex, certain) {
            match open.first() {
                None => self.claim(vertex, certain, self.step(claim, action, guard)),
                Some(&(_, on)) => {
                    for part in [self.automaton.guards.minus(guard, on)?, self.automaton.guards.and(guard, on)?] {
                        self.split(vertex, (claim, action), part, &open, certain)?;
                    }
                }
            }
        }
        certain.truncate(before);
        Ok(())
    }

    fn step(&self, from: usize, action: u32, guard: Guard) -> Origin {
        Origin::Step { from, action, signals: self.automaton.guards.example(guard) }
    }
}
