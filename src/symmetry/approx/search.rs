//! Breadth-first search for the word on which the left side's probability most exceeds the right side's.
//!
//! One sign is enough, since a group holds the inverse of each element. What a vector can still reach is linear for
//! each word, and at most its positive mass. So it cannot beat the best so far if that mass does not; nor, unless
//! one that is no deeper does, if it is c times that one plus a positive mass of at most 1 - c times the best.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::{Rationals, Subspace};
use crate::budget::Budget;
use crate::ir::Letter;
use crate::limits::{Limit, Limits};
use crate::number::Rational;
use crate::symmetry::Difference;
use crate::symmetry::automaton::{Automaton, Origin, Split, Terms, Vector, Vertex, cost, gather, total};

/// A new vector is compared with this many earlier ones of its support, those last of use.
const MOST_RIVALS: usize = 32;
/// One vector's step may take this fraction of the work that is left, and a layer leaves this fraction over, so
/// that deeper words get their turn.
const STEP_SHARE: u64 = 8;
/// Equivalences get this much work even when the search has only begun.
const LEAST_LEARNING: u64 = 10_000;
/// The work for each entry of a vector that is stored, which bounds the memory, or compared.
const KEEPING_COST: u64 = 8;
const COMPARING_COST: u64 = 2;

pub struct Goal {
    /// Differences up to this are of no interest.
    pub floor: Rational,
    /// The first difference above this ends the search.
    pub ceiling: Rational,
    /// Words of up to this many steps count, and of up to `horizon` steps can be run.
    pub depth: usize,
    pub horizon: usize,
    pub max_work: u64,
}

pub struct Findings {
    /// The largest difference above the floor, on a word that is as short as any that was tried.
    pub best: Option<(Difference, Rational)>,
    /// Not above this on any word, unless the ceiling ended the search.
    pub upper: Rational,
    /// Why some words were not looked at.
    pub gave_up: Option<Limit>,
}

struct Node {
    origin: Origin,
    /// `None` once it has been expanded, or another of its layer covers it.
    vector: Option<Rc<Weighed>>,
}

fn positive_mass<K>(sparse: &[(K, Rational)]) -> Rational {
    sparse.iter().map(|(_, mass)| mass).filter(|mass| !mass.is_negative()).sum()
}

/// The vertices of a vector, and on which it is negative.
type Signs = Vec<(Vertex, bool)>;

/// A vector with its positive mass.
struct Weighed {
    vector: Vector,
    reach: Rational,
}

impl Weighed {
    /// Whether for some c from 0 to 1, `self` - c × `rival` has a positive mass of at most (1 - c) × `floor`. The
    /// two have the same signs on the same vertices.
    fn is_covered_by(&self, rival: &Weighed, floor: &Rational, budget: &mut Budget) -> bool {
        if self.reach > rival.reach {
            return false;
        }
        // Running out shows when the next vector is expanded.
        _ = budget.spend(COMPARING_COST * (cost(&self.vector) + cost(&rival.vector)));
        // That mass plus c × `floor` is convex in c, and bends where an entry of the difference changes sign.
        let pairs = || self.vector.iter().zip(&rival.vector).map(|((_, own), (_, other))| (own, other));
        let mut bends: Vec<_> = pairs().map(|(own, other)| (own / other, other)).collect();
        bends.sort();
        let mut slope = floor - &rival.reach;
        let lowest = bends.into_iter().find(|(_, other)| {
            slope += &other.abs();
            !slope.is_negative()
        });
        let c = lowest.map_or(Rational::ONE, |(bend, _)| bend.min(Rational::ONE));
        let mut excess = &(&c - &Rational::ONE) * floor;
        pairs()
            .map(|(own, other)| own - &(other * &c))
            .filter(|rest| !rest.is_negative())
            .for_each(|rest| excess += &rest);
        excess <= Rational::ZERO
    }
}

pub struct Search<'a> {
    automaton: &'a Automaton,
    /// Its floor rises to the best difference so far.
    goal: Goal,
    best: Option<Origin>,
    nodes: Vec<Node>,
    seen: FxHashSet<Vector>,
    rivals: FxHashMap<Signs, Vec<(usize, Rc<Weighed>)>>,
    /// Vectors that no word gives a total other than 0.
    null_space: Subspace<Rationals>,
    /// The most that anything left aside can reach, and the last reason for leaving it.
    abandoned: Option<(Rational, Limit)>,
    budget: Budget,
}

impl<'a> Search<'a> {
    pub fn run(automaton: &'a Automaton, goal: Goal, limits: &Limits) -> Findings {
        let (seen, rivals, null_space) = Default::default();
        let mut search = Search {
            automaton,
            budget: Budget::new("the search", goal.max_work, limits),
            goal,
            best: None,
            nodes: Vec::new(),
            seen,
            rivals,
            null_space,
            abandoned: None,
        };
        for (renaming, start) in automaton.starts().into_iter().enumerate() {
            search.keep(start, Origin::Start { renaming });
        }
        let (mut done, mut steps) = (0, 0);
        while done < search.nodes.len() && !search.is_over() {
            let end = search.nodes.len();
            let layer = (done..end).filter_map(|node| Some((node, search.nodes[node].vector.take()?))).collect();
            (done, steps) = (end, steps + 1);
            search.expand_layer(layer, steps);
        }
        let best = search.best.as_ref().map(|last| automaton.retrace(last, |node| &search.nodes[node].origin));
        let best = best.map(|word| (word, search.goal.floor.clone()));
        let matters = (&search.goal.floor).min(&search.goal.ceiling);
        let (reach, gave_up) = search.abandoned.filter(|(reach, _)| reach > matters).unzip();
        Findings { best, upper: reach.unwrap_or_default().max(search.goal.floor), gave_up }
    }

    fn is_over(&self) -> bool {
        self.goal.floor > self.goal.ceiling
    }

    /// Takes each vector through step number `steps`.
    fn expand_layer(&mut self, layer: Vec<(usize, Rc<Weighed>)>, steps: usize) {
        if steps.is_power_of_two() && steps > 1 && steps < self.goal.depth && self.goal.horizon >= self.goal.depth {
            let share = (self.goal.max_work - self.budget.left() + LEAST_LEARNING).min(self.goal.max_work / STEP_SHARE);
            // A limit is met again by the search itself.
            _ = self.within(share, |search| search.learn_equivalences(&layer));
        }
        let reserve = self.budget.left() / STEP_SHARE;
        for (node, weighed) in layer {
            if self.is_over() || weighed.reach <= self.goal.floor {
                continue;
            }
            let share = self.budget.left().saturating_sub(reserve).min(self.budget.left() / STEP_SHARE);
            if let Err(mut limit) = self.within(share, |search| search.expand(node, &weighed.vector, steps)) {
                if let Limit::Work(_) = limit {
                    limit = Limit::Other("the search used up its effort (--timeout gives it more)".to_owned());
                }
                let most = self.abandoned.take().map_or(Rational::ZERO, |(most, _)| most);
                self.abandoned =
                    Some((most.max(weighed.reach.clone()), self.budget.limits.check().err().unwrap_or(limit)));
            }
        }
    }

    /// Runs a task on a share of the budget.
    fn within(&mut self, share: u64, task: impl FnOnce(&mut Self) -> Result<(), Limit>) -> Result<(), Limit> {
        let part = Budget::new("the search", share, &self.budget.limits);
        let mut whole = std::mem::replace(&mut self.budget, part);
        let outcome = task(self);
        let paid = whole.spend(share - self.budget.left());
        self.budget = whole;
        outcome.and(paid)
    }

    /// Looks for vectors whose two sides are equivalent but for their size.
    fn learn_equivalences(&mut self, layer: &[(usize, Rc<Weighed>)]) -> Result<(), Limit> {
        for Weighed { vector, reach: left } in layer.iter().map(|(_, weighed)| &**weighed) {
            let right = left - &total(vector);
            if right.is_zero() {
                continue;
            }
            let scaled =
                vector.iter().map(|(vertex, mass)| (*vertex, mass / if mass.is_negative() { &right } else { left }));
            let unknown = self.null_space.reduce(scaled.collect(), &mut self.budget)?;
            for row in self.automaton.balanced_space(vec![unknown], &mut self.budget)?.unwrap_or_default() {
                self.null_space.insert(row, &mut self.budget)?;
            }
        }
        Ok(())
    }

    /// An equivalent vector with no more positive mass.
    fn shrink(&mut self, vector: Vector) -> Vector {
        if self.null_space.rank() == 0 {
            return vector;
        }
        let Ok(reduced) = self.null_space.reduce(vector.clone(), &mut self.budget) else { return vector };
        std::cmp::min_by_key(reduced, vector, |vector| positive_mass(vector))
    }

    fn expand(&mut self, node: usize, vector: &Vector, steps: usize) -> Result<(), Limit> {
        if steps > self.goal.horizon {
            return Err(Limit::Other("the model is too large to search beyond its first steps".to_owned()));
        }
        self.budget.spend(cost(vector))?;
        for (action, mut terms) in self.automaton.advance(vector) {
            // After the last step only the total matters, and far more terms merge.
            if steps == self.goal.depth {
                terms = gather(terms.into_iter().map(|((guard, _), mass)| ((guard, 0), mass)));
            }
            let (mut open, mut seen) = (vec![(terms, Letter::new())], FxHashSet::<Terms>::default());
            while let Some((terms, mut signals)) = open.pop().filter(|_| !self.is_over()) {
                self.budget.spend(cost(&terms))?;
                if positive_mass(&terms) <= self.goal.floor {
                    continue;
                }
                match self.automaton.split(&terms) {
                    Split::Settled(after) => {
                        signals.sort_unstable();
                        self.arrive(after, Origin::Step { from: node, action, signals });
                    }
                    Split::On(signal, [low, high]) if seen.insert(terms) => {
                        open.extend([(high, [&signals[..], &[signal]].concat()), (low, signals)]);
                    }
                    Split::On(..) => {}
                }
            }
        }
        Ok(())
    }

    fn arrive(&mut self, vector: Vector, origin: Origin) {
        let difference = total(&vector);
        if difference > self.goal.floor {
            (self.goal.floor, self.best) = (difference, Some(origin.clone()));
        }
        // After the last step the vector is only its total, which is now at most the floor.
        if positive_mass(&vector) > self.goal.floor {
            let vector = self.shrink(vector);
            self.keep(vector, origin);
        }
    }

    fn keep(&mut self, vector: Vector, origin: Origin) {
        let (reach, floor, budget) = (positive_mass(&vector), &self.goal.floor, &mut self.budget);
        if reach <= *floor || !self.seen.insert(vector.clone()) {
            return;
        }
        let signs = vector.iter().map(|(vertex, mass)| (*vertex, mass.is_negative())).collect();
        let (rivals, new) = (self.rivals.entry(signs).or_default(), Rc::new(Weighed { vector, reach }));
        _ = budget.spend(KEEPING_COST * cost(&new.vector));
        if let Some(position) = rivals.iter().rposition(|(_, rival)| new.is_covered_by(rival, floor, budget)) {
            // One that has covered a vector is likely to cover the next.
            return rivals[position..].rotate_left(1);
        }
        for (covered, _) in rivals.extract_if(.., |(_, rival)| rival.is_covered_by(&new, floor, budget)) {
            self.nodes[covered].vector = None;
        }
        if rivals.len() == MOST_RIVALS {
            rivals.remove(0);
        }
        rivals.push((self.nodes.len(), new.clone()));
        self.nodes.push(Node { origin, vector: Some(new) });
    }
}
