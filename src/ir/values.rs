//! Signals that carry values. Each value is a signal of its own, on the last axis of the family.
//!
//! A step of a model may have any inputs true. The value of an element is its first that is true, and otherwise `none`
//! or its first of all. So every set of inputs is shown as the real input that it stands for.

use std::ops::Range;

use super::{Axis, Letter, Signals};
use crate::number::Rational;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Carries {
    #[default]
    Truth,
    Value,
    OptionalValue,
}

/// One element of an array of signals with values.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Carrier {
    /// One for each value.
    pub signals: Range<u32>,
    pub is_optional: bool,
    /// The values are the elements of a sort. Then a step in which several are true, or none that must be, is no input.
    pub is_of_sort: bool,
}

impl Signals {
    /// The element of which a signal is one value, if it is.
    pub fn carrier(&self, signal: u32) -> Option<Carrier> {
        let number = self.family_of(signal);
        let family = Some(&self.families()[number]).filter(|family| family.carries != Carries::Truth)?;
        let values = family.axes.last()?;
        let first = signal - ((signal as usize - self.first(number)) % self.extent(values)) as u32;
        Some(Carrier {
            signals: first..first + self.extent(values) as u32,
            is_optional: family.carries == Carries::OptionalValue,
            is_of_sort: matches!(values, Axis::Process(_)),
        })
    }

    pub fn carriers(&self) -> impl Iterator<Item = Carrier> + '_ {
        let valued = (0..self.families().len()).filter(|&family| self.families()[family].carries != Carries::Truth);
        valued.flat_map(move |family| {
            let next = move |signal: u32| ((signal as usize) < self.first(family + 1)).then(|| self.carrier(signal))?;
            std::iter::successors(next(self.first(family) as u32), move |last| next(last.signals.end))
        })
    }

    /// All of them, with a Boolean signal as an element that has one optional value.
    pub fn elements(&self) -> impl Iterator<Item = Carrier> + '_ {
        let plain = |signal: u32| Carrier { signals: signal..signal + 1, is_optional: true, is_of_sort: false };
        let at = move |signal| self.all().contains(&signal).then(|| self.carrier(signal).unwrap_or(plain(signal)));
        std::iter::successors(at(0), move |last| at(last.signals.end))
    }

    /// For each input, the probability of a coin. Among the sets that are inputs, all values are then equally likely.
    pub fn even_chances(&self) -> Vec<Rational> {
        let chances = self.elements().flat_map(|Carrier { signals, is_optional, is_of_sort }| {
            let left = move |signal: u32| if is_of_sort { 2 } else { signals.end - signal + u32::from(is_optional) };
            (signals.start..signals.end).map(move |signal| Rational::new(1, left(signal).into()))
        });
        chances.collect()
    }

    /// `dest[1]`
    pub fn carrier_name(&self, carrier: &Carrier) -> String {
        let name = self.name(carrier.signals.start);
        name.rsplit_once('=').map_or(&*name, |(name, _)| name).to_owned()
    }

    /// The value that an element has in a letter, as the user reads it.
    pub fn value_in(&self, carrier: &Carrier, letter: &[u32]) -> String {
        let name = letter.iter().find(|signal| carrier.signals.contains(signal)).map(|&signal| self.name(signal));
        name.as_ref().and_then(|name| name.rsplit_once('=')).map_or("none", |(_, value)| value).to_owned()
    }

    /// The input that a set of true inputs stands for.
    pub fn as_input(&self, letter: &[u32]) -> Letter {
        let mut real = letter.to_vec();
        for carrier in self.carriers().filter(|carrier| !carrier.is_of_sort) {
            let [from, to] =
                [carrier.signals.start, carrier.signals.end].map(|end| real.partition_point(|&it| it < end));
            let first = real[from..to].first().copied().or((!carrier.is_optional).then_some(carrier.signals.start));
            real.splice(from..to, first);
        }
        real
    }
}
