//! Averages, ratios and delays: what each run adds up in each slice of its time.

use super::interval::{Estimate, SLICES, Series, Settled, Sums, more_steps};
use super::lanes::{Batch, Mishap};
use super::runs::Tally;
use crate::ir::Stream;
use crate::limits::Limit;
use crate::measure::Distribution;

/// Shorter delays have a bin each. Longer ones share 2^7 bins for each doubling.
const EXACT_LENGTHS: u64 = 1 << 10;
const BIN_BITS: u32 = 7;
/// A distribution ends where this share of the delays is reached.
const SHOWN_SHARE: f64 = 0.999;

fn bin_of(length: u64) -> usize {
    if length < EXACT_LENGTHS {
        return length as usize;
    }
    let doublings = u64::from(length.ilog2() - EXACT_LENGTHS.ilog2());
    (EXACT_LENGTHS + (doublings << BIN_BITS) + (length >> (length.ilog2() - BIN_BITS)) % (1 << BIN_BITS)) as usize
}

fn shortest_in(bin: usize) -> u64 {
    let Some(beyond) = (bin as u64).checked_sub(EXACT_LENGTHS) else { return bin as u64 };
    (beyond % (1 << BIN_BITS) + (1 << BIN_BITS)) << ((beyond >> BIN_BITS) as u32 + EXACT_LENGTHS.ilog2() - BIN_BITS)
}

/// Two probes that are added up. Bindings that are alike by symmetry go into the same account.
#[derive(Clone, Copy)]
pub struct Meter {
    pub account: usize,
    /// The dividend's. The divisor's is the next.
    pub probe: usize,
    /// The probes say that a delay outlasts the step, and that one begins.
    pub is_delay: bool,
}

/// What one run has added up for one account.
#[derive(Clone)]
pub struct Account {
    sums: Sums,
    /// The least and the greatest reading of each probe.
    ranges: [[f64; 2]; 2],
    /// For each slice, how many delays of each bin have ended in it.
    lengths: [Vec<u64>; SLICES],
    /// The age of the oldest delay that is left running.
    unfinished: u64,
}

pub struct LongRun<'m> {
    meters: &'m [Meter],
    live: Vec<bool>,
    /// For each run, the steps at which its slices end, and the slice that it is in.
    clocks: Vec<([u64; SLICES], usize)>,
    next_end: u64,
    accounts: Vec<Vec<Account>>,
    /// For each probe and lane: the sum in this slice, and the least and the greatest reading.
    sums: Vec<f64>,
    least: Vec<f64>,
    greatest: Vec<f64>,
    /// For each meter and lane, the steps that its delay has outlasted.
    ages: Vec<u64>,
}

impl<'m> LongRun<'m> {
    pub fn new(meters: &'m [Meter], accounts: usize, steps: u64, streams: &[Stream]) -> LongRun<'m> {
        // Each run is cut at other places. What a periodic one leaves over is then noise, and not an error that all share.
        let clock = |mut stream: Stream| {
            let (slice, mut ends) = (steps / SLICES as u64, [0; SLICES]);
            (1..).zip(&mut ends).for_each(|(it, end)| *end = it * steps / SLICES as u64 - stream.below(slice / 2 + 1));
            (ends, 0)
        };
        let ranges = [[f64::MAX, f64::MIN]; 2];
        let account = Account { sums: Sums::default(), ranges, lengths: Default::default(), unfinished: 0 };
        let (width, readings) = (streams.len(), 2 * meters.len() * streams.len());
        LongRun {
            meters,
            live: vec![true; width],
            clocks: streams.iter().copied().map(clock).collect(),
            next_end: 0,
            accounts: vec![vec![account; accounts]; width],
            sums: vec![0.0; readings],
            least: vec![f64::MAX; readings],
            greatest: vec![f64::MIN; readings],
            ages: vec![0; meters.len() * width],
        }
    }

    fn end_slice(&mut self, lane: usize) {
        let (width, slice) = (self.live.len(), self.clocks[lane].1);
        self.clocks[lane].1 += 1;
        self.live[lane] = slice + 1 < SLICES;
        for (position, meter) in self.meters.iter().enumerate() {
            let account = &mut self.accounts[lane][meter.account];
            for (part, reading) in [0, 1].map(|part| (part, (meter.probe + part) * width + lane)) {
                account.sums[slice][part] += std::mem::take(&mut self.sums[reading]);
                let [least, greatest] = account.ranges[part];
                account.ranges[part] = [least.min(self.least[reading]), greatest.max(self.greatest[reading])];
            }
            if !self.live[lane] {
                account.unfinished = account.unfinished.max(self.ages[position * width + lane]);
            }
        }
    }
}

impl Tally for LongRun<'_> {
    type Record = Vec<Account>;

    fn live(&self) -> &[bool] {
        &self.live
    }

    fn count(&mut self, step: u64, readings: &[f64], _: &mut dyn Batch) -> Result<(), Mishap> {
        let width = self.live.len();
        for (((sum, least), greatest), &reading) in
            self.sums.iter_mut().zip(&mut self.least).zip(&mut self.greatest).zip(readings)
        {
            *sum += reading;
            *least = if reading < *least { reading } else { *least };
            *greatest = if reading > *greatest { reading } else { *greatest };
        }
        for (meter, ages) in self.meters.iter().zip(self.ages.chunks_mut(width)).filter(|it| it.0.is_delay) {
            let (outlasts, begins) = readings[meter.probe * width..][..2 * width].split_at(width);
            for (lane, age) in ages.iter_mut().enumerate() {
                if outlasts[lane] != 0.0 {
                    *age += 1;
                } else if (*age > 0 || begins[lane] != 0.0) && self.live[lane] {
                    let bin = bin_of(std::mem::take(age));
                    let lengths = &mut self.accounts[lane][meter.account].lengths[self.clocks[lane].1];
                    lengths.resize(lengths.len().max(bin + 1), 0);
                    lengths[bin] += 1;
                }
            }
        }
        if step + 1 >= self.next_end {
            for lane in 0..width {
                if self.clocks[lane].0.get(self.clocks[lane].1) == Some(&(step + 1)) {
                    self.end_slice(lane);
                }
            }
            self.next_end = self.clocks.iter().filter_map(|(ends, slice)| ends.get(*slice).copied()).min().unwrap_or(0);
        }
        Ok(())
    }

    fn records(self) -> Vec<Vec<Account>> {
        self.accounts
    }
}

/// One account, in all runs.
pub struct Ledger<'a> {
    pub runs: Vec<&'a Account>,
    /// Of one run.
    pub steps: u64,
}

impl Ledger<'_> {
    fn range(&self, part: usize) -> (f64, f64) {
        let ranges = self.runs.iter().map(|run| run.ranges[part]);
        ranges.fold((f64::MAX, f64::MIN), |(least, greatest), run| (least.min(run[0]), greatest.max(run[1])))
    }

    /// Of the first probe's average to the second's. `nothing` says what it means that the second's is 0.
    pub fn ratio(&self, nothing: &str) -> Result<Settled, Limit> {
        let (top, bottom) = (self.range(0), self.range(1));
        let unit = |value: f64| {
            let seen = top.1 - top.0 + value.abs() * (bottom.1 - bottom.0);
            [seen, top.1.abs(), 1.0].into_iter().find(|&unit| unit > 0.0).unwrap_or(1.0)
        };
        let runs: Vec<Sums> = self.runs.iter().map(|run| run.sums).collect();
        let series = Series { runs: &runs, unit: &unit, steps: self.steps as f64 };
        let mut settled = series.settle().ok_or_else(|| more_steps(nothing))?;
        if settled.is_drifting {
            return Err(more_steps(&format!(
                "runs of {} steps have not settled, and the value still moves",
                self.steps
            )));
        } else if top.0 >= 0.0 && bottom.0 >= 0.0 {
            settled.interval.lower = settled.interval.lower.max(0.0);
        }
        Ok(settled)
    }

    pub fn mean_delay(&self) -> Result<Settled, Limit> {
        let oldest = self.runs.iter().map(|run| run.unfinished).max().unwrap_or(0);
        if oldest > self.steps / 4 {
            return Err(more_steps(&format!("a delay had not ended after {oldest} steps, and may never end")));
        }
        self.ratio("no delay began once the runs had warmed up")
    }

    /// For each bin, the share of the delays that are in it or shorter.
    fn shares(&self) -> impl Iterator<Item = Option<Settled>> {
        let all = |run: &&Account| run.lengths.each_ref().map(|lengths| [0.0, lengths.iter().sum::<u64>() as f64]);
        let mut runs: Vec<Sums> = self.runs.iter().map(all).collect();
        let bins = self.runs.iter().flat_map(|run| &run.lengths).map(Vec::len).max().unwrap_or(0);
        (0..bins).map(move |bin| {
            for (sums, lengths) in runs.iter_mut().flatten().zip(self.runs.iter().flat_map(|run| &run.lengths)) {
                sums[0] += lengths.get(bin).copied().unwrap_or(0) as f64;
            }
            Series { runs: &runs, unit: &|_| 1.0, steps: 1.0 }.settle()
        })
    }

    /// It lies among the lengths at which the share may be the first to reach the fraction.
    pub fn quantile(&self, fraction: f64) -> Result<Estimate, Limit> {
        let shares: Vec<_> = self.shares().map_while(|share| Some(share?.interval)).collect();
        let upper = shares.iter().rposition(|share| share.lower < fraction).map_or(0, |bin| bin + 1);
        if upper == shares.len() {
            return Err(more_steps("too few delays have ended to show so rare a length"));
        }
        let lower = shares.iter().position(|share| share.upper >= fraction).unwrap_or(upper);
        let value = shares.iter().position(|share| share.value >= fraction).unwrap_or(upper);
        let longest_in = |bin| shortest_in(bin + 1) - 1;
        Ok(Estimate::whole([shortest_in(lower), shortest_in(value).midpoint(longest_in(value)), longest_in(upper)]))
    }

    pub fn distribution(&self) -> Distribution {
        let mut distribution = Distribution::new();
        for (bin, share) in self.shares().map_while(|share| Some(share?.interval)).enumerate() {
            let (length, is_last) = (shortest_in(bin + 1) - 1, share.value >= SHOWN_SHARE);
            if is_last || distribution.last().is_none_or(|&(before, _)| length > before + before / 8) {
                distribution.extend(share.clamped((0.0, 1.0)).rounded().map(|share| (length, share.ends())));
            }
            if is_last {
                break;
            }
        }
        distribution
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_length_lies_in_its_bin() {
        for length in (0..5000).chain((13..40).flat_map(|bits| [(1 << bits) - 1, 1 << bits, 3 << bits])) {
            let bin = bin_of(length);
            assert!((shortest_in(bin)..shortest_in(bin + 1)).contains(&length), "{length}");
            assert!(shortest_in(bin + 1) - shortest_in(bin) <= 1 + length / 128);
        }
    }
}
