//! How likely each set of driven inputs is in one step, as a product of independent parts.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::budget::Budget;
use crate::ir::{Letter, Stream};
use crate::limits::Limit;
use crate::number::Rational;

/// Letters with positive probabilities that add up to 1.
pub type Part = Vec<(Letter, Rational)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The adversary's, and not chosen yet.
    Free,
    Fixed(bool),
    /// True with this probability, which is neither 0 nor 1, whatever the others are.
    Coin(Rational),
    /// Drawn together with others, by this one of [`Traffic::joints`].
    Joint(usize),
}

#[derive(Clone, Default)]
pub struct Traffic {
    /// For each input, and then for each bit of the load's [memory](super::Load::memory): whether it changes.
    pub sources: Vec<Source>,
    pub inputs: usize,
    /// Each has two or more inputs, and none that is certain. One that is no longer in use is empty.
    pub joints: Vec<Part>,
}

pub fn signals_of(part: &Part) -> Letter {
    union(part.iter().flat_map(|(letter, _)| letter))
}

fn union<'a>(signals: impl Iterator<Item = &'a u32>) -> Letter {
    let mut letter: Letter = signals.copied().collect();
    letter.sort_unstable();
    letter.dedup();
    letter
}

impl Source {
    pub fn with_chance(chance: Rational) -> Source {
        if chance.is_zero() || chance.is_one() { Source::Fixed(chance.is_one()) } else { Source::Coin(chance) }
    }
}

impl Traffic {
    /// An input that is driven, and so not free, becomes true if this part or an earlier one has it.
    pub fn add(&mut self, mut part: Part, budget: &mut Budget) -> Result<(), Limit> {
        for signal in signals_of(&part) {
            let earlier = match &self.sources[signal as usize] {
                Source::Free | Source::Fixed(false) => continue,
                Source::Fixed(true) => vec![(vec![signal], Rational::ONE)],
                Source::Coin(chance) => vec![(vec![], &Rational::ONE - chance), (vec![signal], chance.clone())],
                &Source::Joint(joint) => self.take_joint(joint),
            };
            let mut together = BTreeMap::<Letter, Rational>::new();
            for (letter, chance) in &part {
                for (other, other_chance) in &earlier {
                    budget.spend(8)?;
                    *together.entry(union(letter.iter().chain(other))).or_default() += &(chance * other_chance);
                }
            }
            part = together.into_iter().collect();
        }
        self.place(part);
        Ok(())
    }

    /// Its inputs are left false.
    pub fn take_joint(&mut self, joint: usize) -> Part {
        let part = std::mem::take(&mut self.joints[joint]);
        signals_of(&part).iter().for_each(|&signal| self.sources[signal as usize] = Source::Fixed(false));
        part
    }

    fn place(&mut self, mut part: Part) {
        let mut uncertain = signals_of(&part);
        uncertain.retain(|signal| {
            self.sources[*signal as usize] = Source::Fixed(true);
            !part.iter().all(|(letter, _)| letter.binary_search(signal).is_ok())
        });
        part.iter_mut().for_each(|(letter, _)| letter.retain(|signal| uncertain.binary_search(signal).is_ok()));
        match uncertain[..] {
            [] => {}
            [only] => {
                let chance = part.iter().filter(|(letter, _)| !letter.is_empty()).map(|(_, chance)| chance).sum();
                self.sources[only as usize] = Source::Coin(chance);
            }
            _ => {
                uncertain.iter().for_each(|&signal| self.sources[signal as usize] = Source::Joint(self.joints.len()));
                self.joints.push(part);
            }
        }
    }

    /// Makes a driven input true exactly when it was false.
    pub fn invert(&mut self, signal: u32) {
        match &mut self.sources[signal as usize] {
            Source::Free => {}
            Source::Fixed(value) => *value = !*value,
            Source::Coin(chance) => *chance = &Rational::ONE - chance,
            Source::Joint(joint) => {
                for (letter, _) in &mut self.joints[*joint] {
                    match letter.binary_search(&signal) {
                        Ok(at) => _ = letter.remove(at),
                        Err(at) => letter.insert(at, signal),
                    }
                }
            }
        }
    }

    /// A value for each source that is not free.
    pub fn roll(&self, stream: &mut Stream) -> Vec<Option<bool>> {
        let mut pick = |joint: &Part| (!joint.is_empty()).then(|| stream.pick(joint.iter().map(|it| &it.1)));
        let picked: Vec<Option<usize>> = self.joints.iter().map(&mut pick).collect();
        let value = |(signal, source): (u32, &Source)| match source {
            Source::Free => None,
            Source::Fixed(value) => Some(*value),
            Source::Coin(chance) => Some(stream.flip(chance)),
            Source::Joint(joint) => Some(self.joints[*joint][picked[*joint]?].0.contains(&signal)),
        };
        (0..).zip(&self.sources).map(value).collect()
    }

    /// The fewest and the most of some driven inputs that can be true together.
    pub fn how_many(&self, signals: &Range<u32>) -> [usize; 2] {
        let (mut fewest, mut most, mut joints) = (0, 0, BTreeSet::new());
        for signal in signals.clone() {
            match self.sources[signal as usize] {
                Source::Fixed(false) => {}
                Source::Fixed(true) => (fewest, most) = (fewest + 1, most + 1),
                Source::Free | Source::Coin(_) => most += 1,
                Source::Joint(joint) => _ = joints.insert(joint),
            }
        }
        for joint in joints {
            let counts = self.joints[joint].iter().map(|it| it.0.iter().filter(|it| signals.contains(it)).count());
            fewest += counts.clone().min().unwrap_or(0);
            most += counts.max().unwrap_or(0);
        }
        [fewest, most]
    }

    /// The probability that an input of a joint is true, given the values of some others.
    pub fn joint_chance(&self, joint: usize, signal: u32, known: &[(u32, bool)]) -> Rational {
        let known = known.iter().filter(|(other, _)| self.sources[*other as usize] == Source::Joint(joint));
        let fits = |letter: &Letter| known.clone().all(|(other, value)| letter.contains(other) == *value);
        let possible = self.joints[joint].iter().filter(|(letter, _)| fits(letter));
        let with: Rational = possible.clone().filter(|(letter, _)| letter.contains(&signal)).map(|it| &it.1).sum();
        &with / &possible.map(|(_, chance)| chance).sum()
    }

    /// The first bit of the load's memory that may or may not change, and the probability that it does.
    pub(super) fn uncertain_change(&self) -> Option<(u32, Rational)> {
        (0..).zip(&self.sources).skip(self.inputs).find_map(|(signal, source)| match source {
            Source::Coin(chance) => Some((signal, chance.clone())),
            Source::Joint(joint) => Some((signal, self.joint_chance(*joint, signal, &[]))),
            Source::Free | Source::Fixed(_) => None,
        })
    }

    /// Keeps only the letters in which an input has a value. If there are none, it says so and changes nothing.
    pub fn require(&mut self, signal: u32, value: bool) -> bool {
        match self.sources[signal as usize] {
            Source::Fixed(fixed) => return fixed == value,
            Source::Free | Source::Coin(_) => self.sources[signal as usize] = Source::Fixed(value),
            Source::Joint(joint) => {
                let mut part = self.take_joint(joint);
                part.retain(|(letter, _)| letter.contains(&signal) == value);
                let total: Rational = part.iter().map(|(_, chance)| chance).sum();
                self.place(part.into_iter().map(|(letter, chance)| (letter, &chance / &total)).collect());
            }
        }
        true
    }
}
