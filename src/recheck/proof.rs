//! Checks a proof of `exact` symmetry.
//!
//! The classes must be a bisimulation on the model and its renamed copies together. The difference between the
//! model's start and each copy's must lie in a space that every letter maps into itself, and in which every vector
//! adds up to 0. By induction so does the difference after any word, and its sum is that of the two probabilities.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::file::Proof;
use super::rejection::{Checked, Rejection, require};
use super::steps::{Diagram, Node, Steps};
use crate::ir::{Machine, Renaming, SINK, StateId, Transducer};
use crate::limits::Limits;
use crate::number::Rational;

type Vector<K = u32> = BTreeMap<K, Rational>;

fn sum<K: Ord>(entries: impl Iterator<Item = (K, Rational)>) -> Vector<K> {
    let mut vector = Vector::new();
    entries.for_each(|(key, mass)| *vector.entry(key).or_default() += &mass);
    vector.retain(|_, mass| !mass.is_zero());
    vector
}

/// Rows by their first class, which no two share.
struct Space(BTreeMap<u32, Vector>);

impl Space {
    fn contains(&self, mut rest: Vector, limits: &Limits) -> Checked<bool> {
        while let Some((class, mass)) = rest.pop_first() {
            if mass.is_zero() {
                continue;
            }
            let Some(row) = self.0.get(&class) else { return Ok(false) };
            let factor = -&(&mass / &row[&class]);
            for (other, part) in row.iter().skip(1) {
                limits.check()?;
                *rest.entry(*other).or_default() += &(part * &factor);
            }
        }
        Ok(true)
    }

    /// Whether a combination of diagrams gives a vector of the space, for every input and output letter.
    fn absorbs(&self, combination: Vector<Diagram>, steps: &Steps, limits: &Limits) -> Checked<bool> {
        let (mut open, mut seen) = (vec![combination], BTreeSet::new());
        while let Some(combination) = open.pop() {
            limits.check()?;
            if let Some(level) = combination.keys().filter_map(|&diagram| steps.level(diagram)).min() {
                // Both sides lie in a space if one of them and their difference do.
                let side = |side| combination.iter().map(move |(&d, mass)| (steps.side(d, level, side), mass.clone()));
                let parts = [sum(side(0)), sum(side(1).chain(side(0).map(|(diagram, mass)| (diagram, -&mass))))];
                open.extend(parts.into_iter().filter(|part| seen.insert(part.clone())));
                continue;
            }
            let mut by_letter: BTreeMap<usize, Vector> = BTreeMap::new();
            for (&diagram, mass) in &combination {
                let Node::Leaf(outcomes) = &steps.nodes[diagram] else { unreachable!("it has no level") };
                for ((letter, class), probability) in outcomes.iter() {
                    *by_letter.entry(*letter).or_default().entry(*class).or_default() += &(mass * probability);
                }
            }
            for vector in by_letter.into_values() {
                if !self.contains(vector, limits)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

impl Proof {
    /// The model's number for each listed state.
    fn locate(&self, machine: &dyn Machine, transducer: &Transducer) -> Checked<Vec<StateId>> {
        let described = |state| machine.describe(transducer.states.get(state)).into_iter();
        require(described(SINK + 1).map(|(name, _)| name).eq(self.variables.iter().cloned()), || {
            "the proof is about other variables than the model has".to_owned()
        })?;
        let values =
            |state| (state != SINK).then(|| described(state).map(|(_, value)| value).collect::<Vec<_>>().join(" "));
        let mut numbers: FxHashMap<_, _> = (0..transducer.expanded()).map(|state| (values(state), state)).collect();
        let number = |(values, position): (&Option<String>, usize)| {
            let absent = || format!("state {position} of the proof is repeated, or the model does not reach it");
            numbers.remove(values).ok_or_else(|| Rejection::Refused(absent()))
        };
        self.states.iter().zip(0..).map(number).collect()
    }

    fn space(&self, limits: &Limits) -> Checked<Space> {
        let mut rows = BTreeMap::new();
        for (position, entries) in self.basis.iter().enumerate() {
            let (mut row, mut total) = (Vector::new(), Rational::ZERO);
            for (class, mass) in entries {
                let mass = mass.value(limits)?;
                total += &mass;
                row.extend((!mass.is_zero()).then_some((*class, mass)));
            }
            require(total.is_zero(), || format!("basis vector {position} does not add up to 0"))?;
            let is_new = row.keys().next().copied().is_some_and(|first| rows.insert(first, row).is_none());
            require(is_new, || format!("basis vector {position} does not begin with a class of its own"))?;
        }
        Ok(Space(rows))
    }

    /// `copies` holds the identity, and then the inverse of each generator.
    pub fn check(
        &self,
        machine: &dyn Machine,
        transducer: &Transducer,
        start: &[(StateId, Rational)],
        copies: &[Renaming],
        limits: &Limits,
    ) -> Checked<()> {
        let states = self.locate(machine, transducer)?;
        let is_whole = self.classes.len() == copies.len() && self.classes.iter().all(|row| row.len() == states.len());
        require(is_whole, || "the proof does not give each state a class under each generator".to_owned())?;
        let (mut steps, mut behaviours, mut starts) = (Steps::new(transducer, limits), BTreeMap::new(), Vec::new());
        for (renaming, listed) in copies.iter().zip(&self.classes) {
            let mut classes = vec![None; transducer.states.len()];
            states.iter().zip(listed).for_each(|(&state, &class)| classes[state as usize] = Some(class));
            for (&state, &class) in states.iter().zip(listed) {
                let behaviour = steps.of(state, renaming, &classes)?;
                let is_alike = *behaviours.entry(class).or_insert_with(|| behaviour.clone()) == behaviour;
                require(is_alike, || format!("the states of class {class} do not all behave alike"))?;
            }
            let masses = start.iter().map(|(state, mass)| Some((classes[*state as usize]?, mass.clone())));
            starts.push(masses.collect::<Option<Vec<_>>>().ok_or_else(Rejection::unlisted_state)?);
        }

        let space = self.space(limits)?;
        for renamed in &starts[1..] {
            let difference = sum(starts[0].iter().cloned().chain(renamed.iter().map(|(class, mass)| (*class, -mass))));
            require(space.contains(difference, limits)?, || {
                "the model and a renamed copy do not start alike".to_owned()
            })?;
        }
        for row in space.0.values() {
            require(row.keys().all(|class| behaviours.contains_key(class)), || {
                "the basis names an empty class".to_owned()
            })?;
            let on_move = |mover: usize| sum(row.iter().map(|(class, mass)| (behaviours[class][mover], mass.clone())));
            for combination in (0..transducer.alphabet.mover_count()).map(on_move) {
                require(space.absorbs(combination, &steps, limits)?, || {
                    "a step leads out of the basis's span".to_owned()
                })?;
            }
        }
        Ok(())
    }
}
