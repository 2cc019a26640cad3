//! How often one port waits, and for how long.

use std::collections::BTreeMap;

use super::table::Chance;
use super::tagged::Tagged;
use crate::audit::traffic::served;
use crate::limits::{Limit, Limits};
use crate::measure::Bounds;
use crate::number::Rational;

/// Floating point aims this share clear of a threshold, so that integers come out on the same side.
const CLEARANCE: f64 = 1e-6;

/// A port's chain, with the vectors that proved its bounds. They are guesses for the next port.
pub struct Waiting<'t> {
    pub chain: Tagged<'t>,
    /// For the waits that are longer than each number of steps, or else for the steps in which it waits.
    guesses: BTreeMap<Option<u64>, Vec<f64>>,
    before: Option<Box<Waiting<'t>>>,
    last_quantile: Option<u64>,
}

impl<'t> Waiting<'t> {
    pub fn new(chain: Tagged<'t>, before: Option<Waiting<'t>>) -> Waiting<'t> {
        let last_quantile = before.as_ref().and_then(|before| before.last_quantile);
        let before = before.map(|before| Waiting { before: None, ..before }.into());
        Waiting { chain, guesses: BTreeMap::new(), before, last_quantile }
    }

    fn take_guess(&mut self, length: Option<u64>) -> Vec<f64> {
        let before = self.before.as_mut().and_then(|before| Some((before.guesses.remove(&length)?, &before.chain)));
        before.map_or_else(|| vec![0.0; self.chain.entries()], |(h, chain)| self.chain.rotated_guess(chain, &h))
    }

    /// The long-run fractions of steps in which the port is served, and in which it waits.
    pub fn fractions(&mut self, load: &Rational, precision: &Rational, limits: &Limits) -> Result<[Bounds; 2], Limit> {
        let (rewards, tolerance) = (self.chain.waits_for(1, limits)?, Chance::of(precision).guessed / 2.0);
        let is_enough = |[least, most]: [f64; 2]| most - least <= tolerance * least.min(1.0 - most);
        let mut h = self.take_guess(None);
        let waiting = self.chain.average(&rewards, &mut h, is_enough, limits)?;
        self.guesses.insert(None, h);
        let fractions = [served(load, &waiting), waiting];
        if fractions.iter().all(|bounds| bounds.is_within(precision)) { Ok(fractions) } else { Err(Limit::Branches) }
    }

    /// Whether waits of more than this length begin no more often than `rate`. `None` if it is too near a tie.
    fn is_rare(&mut self, length: u64, rate: &Bounds, limits: &Limits) -> Result<Option<bool>, Limit> {
        let rewards = self.chain.begins_to_wait_for(length + 1, limits)?;
        let line = Chance::of(&rate.lower).guessed;
        let (below, above) = (line * (1.0 - CLEARANCE), line * (1.0 + CLEARANCE));
        let is_enough = |[least, most]: [f64; 2]| most < below || least > above || most - least < line * CLEARANCE;
        let mut h = self.take_guess(Some(length));
        let found = self.chain.average(&rewards, &mut h, is_enough, limits)?;
        self.guesses.insert(Some(length), h);
        Ok((found.upper <= rate.lower || found.lower > rate.upper).then(|| found.upper <= rate.lower))
    }

    /// Gallops from a guess, and then halves what is left. The bounds differ only near a tie.
    pub fn quantile(&mut self, quantile: &Rational, fractions: &[Bounds; 2], limits: &Limits) -> Result<Bounds, Limit> {
        let ([served, waiting], rest) = (fractions, &Rational::ONE - quantile);
        let rate = Bounds { lower: &rest * &served.lower, upper: &rest * &served.upper };
        let mean =
            waiting.divided_by(served).and_then(|mean| mean.upper.floor().to_i64()).ok_or(Limit::Branches)? as u64;
        let (mut length, mut stride) = self.last_quantile.map_or((mean + 1, mean + 1), |last| (last, 1));
        let (mut proved, mut least, mut most) = (0, 0, None);
        while most != Some(least) {
            match self.is_rare(length, &rate, limits)? {
                Some(true) => most = Some(length),
                Some(false) => (proved, least) = (length + 1, length + 1),
                None => least = length + 1,
            }
            let is_near = |kept: u64| kept + 1 >= least && most.is_none_or(|most| kept <= most);
            self.guesses.retain(|kept, _| kept.is_some_and(is_near));
            length = match most {
                None => length + stride,
                Some(most) if least == 0 => most.saturating_sub(stride),
                Some(most) => least.midpoint(most),
            };
            stride *= 2;
        }
        if proved + 1 < least && self.is_rare(least - 2, &rate, limits)? == Some(false) {
            proved = least - 1;
        }
        self.last_quantile = Some(least);
        Ok(Bounds { lower: (proved as i64).into(), upper: (least as i64).into() })
    }
}
