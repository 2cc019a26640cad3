//! Checks a proof of `exact` symmetry.
//!
//! The classes must be a bisimulation on the model and its renamed copies together. The difference between the
//! model's start and each copy's must lie in a space that every letter maps into itself, and in which every vector
//! adds up to 0. By induction so does the difference after any word, and its sum is that of the two probabilities.

use std::collections::{BTreeMap, BTreeSet};

use super::classes::{Classes, coarsest};
use super::file::Proof;
use super::rejection::{Checked, Rejection, require};
use super::starts::Share;
use super::steps::{Diagram, Node, Steps};
use super::{Confirmed, Names};
use crate::ir::{Machine, Renaming, StateId, Transducer};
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
#[derive(Default)]
struct Space(BTreeMap<u32, Vector>);

impl Space {
    /// The vector less a member of the space: empty if it is one, and otherwise beginning with a class that no row does.
    fn remainder(&self, mut rest: Vector, limits: &Limits) -> Checked<Vector> {
        while let Some((class, mass)) = rest.pop_first() {
            if mass.is_zero() {
                continue;
            }
            let Some(row) = self.0.get(&class) else { return Ok(sum(rest.into_iter().chain([(class, mass)]))) };
            let factor = -&(&mass / &row[&class]);
            for (other, part) in row.iter().skip(1) {
                limits.check()?;
                *rest.entry(*other).or_default() += &(part * &factor);
            }
        }
        Ok(rest)
    }
}

/// The model and its renamed copies, with classes in place of states.
struct Lumped<'a> {
    steps: Steps<'a>,
    /// Of each class, for each mover.
    behaviours: BTreeMap<u32, Vec<Diagram>>,
    movers: usize,
    /// The model's start less that of each other copy.
    differences: Vec<Vector>,
    limits: &'a Limits,
}

/// What a proof is about.
pub struct Copies<'a> {
    pub transducer: &'a Transducer,
    pub start: &'a [Share],
    /// The identity, and then the inverse of each generator.
    pub renamings: &'a [Renaming],
    pub limits: &'a Limits,
}

impl<'a> Copies<'a> {
    /// Refused unless the classes are a bisimulation.
    fn lumped(&self, classes: &[Classes]) -> Checked<Lumped<'a>> {
        let Copies { transducer, start, renamings, limits } = *self;
        let (mut steps, mut behaviours, mut starts) = (Steps::new(transducer, limits), BTreeMap::new(), Vec::new());
        for (renaming, classes) in renamings.iter().zip(classes) {
            for (state, class) in (0..).zip(classes).filter_map(|(state, class)| Some((state, (*class)?))) {
                let behaviour = steps.of(state, renaming, classes)?;
                let is_alike = *behaviours.entry(class).or_insert_with(|| behaviour.clone()) == behaviour;
                require(is_alike, || format!("the states of class {class} do not all behave alike"))?;
            }
            let class_of = |states: &[StateId]| states.iter().find_map(|&state| classes[state as usize]);
            let masses = start.iter().map(|(states, mass)| Some((class_of(states)?, mass.clone())));
            starts.push(masses.collect::<Option<Vec<_>>>().ok_or_else(Rejection::unlisted_state)?);
        }
        let difference = |renamed: &Vec<(u32, Rational)>| {
            sum(starts[0].iter().cloned().chain(renamed.iter().map(|(class, mass)| (*class, -mass))))
        };
        let differences = starts[1..].iter().map(difference).collect();
        Ok(Lumped { steps, behaviours, movers: transducer.alphabet.mover_count(), differences, limits })
    }
}

impl Lumped<'_> {
    /// Gives `visit` vectors that span all that the letters make of `row`.
    fn each_image(&self, row: &Vector, mut visit: impl FnMut(Vector) -> Checked<()>) -> Checked<()> {
        let Lumped { steps, behaviours, .. } = self;
        require(row.keys().all(|class| behaviours.contains_key(class)), || {
            "the basis names an empty class".to_owned()
        })?;
        let on_move = |mover: usize| sum(row.iter().map(|(class, mass)| (behaviours[class][mover], mass.clone())));
        let (mut open, mut seen) = (Vec::from_iter((0..self.movers).map(on_move)), BTreeSet::new());
        while let Some(combination) = open.pop() {
            self.limits.check()?;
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
            by_letter.into_values().try_for_each(&mut visit)?;
        }
        Ok(())
    }

    /// The rows of the space add up to 0.
    fn check(&self, space: &Space) -> Checked<()> {
        let holds = |vector, why: &str| require(space.remainder(vector, self.limits)?.is_empty(), || why.to_owned());
        for difference in &self.differences {
            holds(difference.clone(), "the model and a renamed copy do not start alike")?;
        }
        let why = "a step leads out of the basis's span";
        space.0.values().try_for_each(|row| self.each_image(row, |image| holds(image, why)))
    }

    /// The least space that [`Lumped::check`] would accept. Refused if one of its vectors does not add up to 0.
    fn least_space(&self) -> Checked<Space> {
        let (mut space, mut open) = (Space::default(), Vec::new());
        let mut add = |vector, open: &mut Vec<Vector>| {
            let row = space.remainder(vector, self.limits)?;
            require(row.values().sum::<Rational>().is_zero(), || {
                "the model and a renamed copy give some word different probabilities".to_owned()
            })?;
            if let Some(&first) = row.keys().next() {
                space.0.insert(first, row.clone());
                open.push(row);
            }
            Ok(())
        };
        self.differences.iter().try_for_each(|difference| add(difference.clone(), &mut open))?;
        while let Some(row) = open.pop() {
            self.each_image(&row, |image| add(image, &mut open))?;
        }
        Ok(space)
    }
}

impl Proof {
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

    pub fn check(&self, machine: &dyn Machine, names: Names, copies: &Copies) -> Checked<Confirmed> {
        let Copies { transducer, renamings, limits, .. } = *copies;
        self.check_list(renamings.len())?;
        let space = self.space(limits)?;
        let states = match self.locate(machine, copies) {
            Err(Rejection::Refused(_)) if names == Names::Derived => {
                let lumped = copies.lumped(&coarsest(transducer, renamings, limits)?)?;
                let space = lumped.least_space()?;
                lumped.check(&space)?;
                return Ok(Confirmed::Afresh { states: transducer.state_count(), vectors: space.0.len() });
            }
            located => located?,
        };
        let by_state = |listed: &Vec<u32>| {
            let mut classes = vec![None; transducer.states.len()];
            states.iter().zip(listed).for_each(|(&state, &class)| classes[state as usize] = Some(class));
            classes
        };
        copies.lumped(&Vec::from_iter(self.classes.iter().map(by_state)))?.check(&space)?;
        Ok(Confirmed::AsWritten)
    }
}
