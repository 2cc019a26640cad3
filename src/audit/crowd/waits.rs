//! How often one port waits, and for how long.

use std::collections::BTreeMap;

use super::table::Chance;
use super::tagged::Tagged;
use crate::limits::{Limit, Limits};
use crate::measure::Bounds;
use crate::number::Rational;

/// Floating point aims this share clear of a threshold, so that integers come out on the same side.
const CLEARANCE: f64 = 1e-6;

#[derive(Clone)]
pub struct Waits {
    /// The long-run fractions of steps in which the port is served, and in which it waits.
    pub fractions: [Bounds; 2],
    /// The quantile of the lengths of its waits, if that was asked for and found.
    pub quantile: Option<u64>,
}

/// A port's chain, with the vectors that proved its bounds. They are guesses for the next port.
pub struct Waiting<'t> {
    pub chain: Tagged<'t>,
    for_fraction: Vec<f64>,
    /// For the waits that are longer than each number of steps.
    for_lengths: BTreeMap<u64, Vec<f64>>,
    last_quantile: Option<u64>,
}

impl<'t> Waiting<'t> {
    pub fn new(chain: Tagged<'t>, before: Option<Waiting>) -> Waiting<'t> {
        let Some(before) = before else {
            let for_fraction = vec![0.0; chain.entries()];
            return Waiting { for_fraction, for_lengths: BTreeMap::new(), last_quantile: None, chain };
        };
        let rotated = |h: &[f64]| chain.rotated_guess(&before.chain, h);
        Waiting {
            for_fraction: rotated(&before.for_fraction),
            for_lengths: before.for_lengths.iter().map(|(&length, h)| (length, rotated(h))).collect(),
            last_quantile: before.last_quantile,
            chain,
        }
    }

    pub fn solve(
        &mut self,
        (load, quantile): (&Rational, Option<&Rational>),
        precision: &Rational,
        limits: &Limits,
    ) -> Result<Waits, Limit> {
        let (rewards, tolerance) = (self.chain.waits_for(1, limits)?, Chance::of(precision).guessed / 2.0);
        let is_enough = |[least, most]: [f64; 2]| most - least <= tolerance * least.min(1.0 - most);
        let waiting = self.chain.average(&rewards, &mut self.for_fraction, is_enough, limits)?;
        // In the long run a port is served as often as it makes a new request.
        let [lower, upper] = [&waiting.upper, &waiting.lower].map(|waiting| load * &(&Rational::ONE - waiting));
        let fractions = [Bounds { lower, upper }, waiting];
        if !fractions.iter().all(|bounds| bounds.is_within(precision)) {
            return Err(Limit::Branches);
        }
        self.last_quantile = match quantile.map(|quantile| self.quantile(quantile, &fractions, limits)) {
            None | Some(Err(Limit::Branches)) => None,
            Some(found) => Some(found?),
        };
        Ok(Waits { fractions, quantile: self.last_quantile })
    }

    /// Whether waits of more than this length begin no more often than `rate`.
    fn is_rare(&mut self, length: u64, rate: &Bounds, limits: &Limits) -> Result<bool, Limit> {
        let rewards = self.chain.begins_to_wait_for(length + 1, limits)?;
        let line = Chance::of(&rate.lower).guessed;
        let (below, above) = (line * (1.0 - CLEARANCE), line * (1.0 + CLEARANCE));
        let is_enough = |[least, most]: [f64; 2]| most < below || least > above || most - least < line * CLEARANCE;
        let h = self.for_lengths.entry(length).or_insert_with(|| vec![0.0; self.chain.entries()]);
        match self.chain.average(&rewards, h, is_enough, limits)? {
            found if found.upper <= rate.lower => Ok(true),
            found if found.lower > rate.upper => Ok(false),
            _ => Err(Limit::Branches),
        }
    }

    /// Gallops from a guess, and then halves what is left.
    fn quantile(&mut self, quantile: &Rational, fractions: &[Bounds; 2], limits: &Limits) -> Result<u64, Limit> {
        let ([served, waiting], rest) = (fractions, &Rational::ONE - quantile);
        let rate = Bounds { lower: &rest * &served.lower, upper: &rest * &served.upper };
        let mean = (&waiting.upper / &served.lower).floor().to_i64().ok_or(Limit::Branches)? as u64;
        let (mut length, mut stride) = self.last_quantile.map_or((mean + 1, mean + 1), |last| (last, 1));
        let (mut least, mut most) = (0, None);
        while most != Some(least) {
            if self.is_rare(length, &rate, limits)? {
                most = Some(length);
            } else {
                least = length + 1;
            }
            self.for_lengths.retain(|&kept, _| kept + 1 >= least && most.is_none_or(|most| kept <= most));
            length = match most {
                None => length + stride,
                Some(most) if least == 0 => most.saturating_sub(stride),
                Some(most) => least.midpoint(most),
            };
            stride *= 2;
        }
        Ok(least)
    }
}
