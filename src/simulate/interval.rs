//! From the sums of independent runs to a 99% confidence interval.
//!
//! The steps of one run are correlated, so only the spread between runs counts. That also covers runs that settle in
//! different closed classes. Only the four operations and the square root are used, which every machine rounds alike.

use std::ops::Range;

use serde::Serialize;

use crate::limits::Limit;
use crate::measure::Bounds;
use crate::number::Rational;

/// A run is cut into this many slices of time. The first one, two or four are its warm-up.
pub const SLICES: usize = 8;
/// The 99.5th percentile of the normal distribution.
const NORMAL: f64 = 2.5758293;
/// If something is not seen at all, it is expected fewer than this many times, with 99.5% confidence.
const UNSEEN: f64 = 5.3;
/// The mean burst may be this many times as large as the only one that was seen.
const FIRST_BURST_FACTOR: f64 = 32.0;
/// Two stretches of time differ by so many standard errors: perhaps, clearly, or beyond doubt.
const PERHAPS: f64 = 1.5;
const CLEARLY: f64 = 2.5;
const SURELY: f64 = 5.0;
/// Correlations between two stretches of one run.
const SOME_MEMORY: f64 = 0.25;
const STRONG_MEMORY: f64 = 0.5;

pub fn more_steps(reason: &str) -> Limit {
    Limit::Other(format!("{reason}; more steps may help"))
}

/// Decimals, with the digits that the interval's width justifies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Estimate {
    pub value: String,
    pub lower: String,
    pub upper: String,
}

impl Estimate {
    pub fn whole([lower, value, upper]: [u64; 3]) -> Estimate {
        Estimate { value: value.to_string(), lower: lower.to_string(), upper: upper.to_string() }
    }

    pub fn middle(&self) -> Rational {
        self.value.parse().expect("it is a decimal")
    }

    /// They are not proved.
    pub fn ends(&self) -> Bounds {
        let [lower, upper] = [&self.lower, &self.upper].map(|end| end.parse().expect("it is a decimal"));
        Bounds { lower, upper }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub value: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Interval {
    /// Around the mean of `count` independent samples with these central moments. `unit` is what one sample that was not
    /// seen would add to the value.
    pub fn around(value: f64, count: f64, [second, third]: [f64; 2], unit: f64) -> Interval {
        let (z, freedom, error) = (NORMAL, count - 1.0, (second.max(0.0) / (count - 1.0)).sqrt());
        let student = z
            + z * (z * z + 1.0) / (4.0 * freedom)
            + z * ((5.0 * z * z + 16.0) * z * z + 3.0) / (96.0 * freedom * freedom);
        let half = (student * error * student * error + UNSEEN * unit * UNSEEN * unit).sqrt();
        // Skewed samples hide more on their long side.
        let skew = if error > 0.0 { third / (second * second.sqrt()) } else { 0.0 };
        let shift = error * skew * (1.0 + 2.0 * student * student) / (6.0 * count.sqrt());
        Interval { value, lower: value - half + shift.min(0.0), upper: value + half + shift.max(0.0) }
    }

    /// Wilson's, with a correction for continuity.
    pub fn of_chance(successes: f64, count: f64) -> Interval {
        let end = |side: f64| {
            let share = ((successes + side / 2.0) / count).clamp(0.0, 1.0);
            let spread = (share * (1.0 - share) / count + NORMAL * NORMAL / (4.0 * count * count)).sqrt();
            (share + NORMAL * NORMAL / (2.0 * count) + side * NORMAL * spread) / (1.0 + NORMAL * NORMAL / count)
        };
        let value = successes / count;
        Interval { value, lower: end(-1.0).min(value), upper: end(1.0).max(value) }.clamped((0.0, 1.0))
    }

    pub fn clamped(self, (least, most): (f64, f64)) -> Interval {
        Interval { lower: self.lower.max(least), upper: self.upper.min(most), ..self }
    }

    /// The ends are rounded outwards.
    pub fn rounded(self) -> Result<Estimate, Limit> {
        let half = (self.upper - self.lower) / 2.0;
        if !(half.is_finite() && self.value.is_finite()) {
            return Err(Limit::Other("its amounts are too large to add up".to_owned()));
        }
        let (mut places, mut scale) = (0, 1.0);
        while half * scale < 5.0 && self.value.abs() * scale < 1e14 && places < 100 {
            (places, scale) = (places + 1, scale * 10.0);
        }
        let show = |value: f64, round: fn(f64) -> f64| format!("{:.places$}", round(value * scale) / scale + 0.0);
        let (lower, upper) = (show(self.lower, f64::floor), show(self.upper, f64::ceil));
        Ok(Estimate { value: show(self.value, f64::round), lower, upper })
    }
}

/// For each slice of one run, the sums of a dividend and of its divisor.
pub type Sums = [[f64; 2]; SLICES];

/// The ratio over some slices of all runs.
struct Window {
    value: f64,
    /// Each run's dividend and divisor.
    sums: Vec<[f64; 2]>,
    /// Each run's part in its error. They add up to 0.
    residuals: Vec<f64>,
    /// Of all runs together, without its sign.
    divisor: f64,
}

fn moment(values: impl ExactSizeIterator<Item = f64>, power: usize) -> f64 {
    let count = values.len() as f64;
    values.map(|value| (0..power).fold(1.0, |product, _| product * value)).sum::<f64>() / count
}

/// How a later window differs from an earlier one.
#[derive(Default)]
struct Drift {
    change: f64,
    /// In standard errors, without its sign.
    size: f64,
}

pub struct Series<'s> {
    pub runs: &'s [Sums],
    /// About the most that one step can add to the dividend, beyond what the ratio has it add.
    pub unit: &'s dyn Fn(f64) -> f64,
    /// Of one run, if an event can add to the dividend in many of its steps, and else 1.
    pub steps: f64,
}

pub struct Settled {
    pub interval: Interval,
    /// The runs had not forgotten their start, and the interval has been widened for that.
    pub is_slow: bool,
    /// They are moving still, so no interval can be trusted.
    pub is_drifting: bool,
}

impl Series<'_> {
    fn window(&self, slices: Range<usize>) -> Option<Window> {
        let sum = |run: &Sums, part: usize| run[slices.clone()].iter().map(|slice| slice[part]).sum::<f64>();
        let sums = Vec::from_iter(self.runs.iter().map(|run| [sum(run, 0), sum(run, 1)]));
        let [top, bottom] = [0, 1].map(|part| sums.iter().map(|run| run[part]).sum::<f64>());
        let (value, count) = (top / bottom, self.runs.len() as f64);
        let residuals = sums.iter().map(|run| (run[0] - value * run[1]) * count / bottom).collect();
        (bottom != 0.0).then_some(Window { value, sums, residuals, divisor: bottom.abs() })
    }

    fn drift(&self, earlier: Range<usize>, later: Range<usize>) -> Drift {
        let Some((earlier, later)) = self.window(earlier).zip(self.window(later)) else { return Drift::default() };
        let differences = later.residuals.iter().zip(&earlier.residuals).map(|(later, earlier)| later - earlier);
        let grain = (self.unit)(later.value) / earlier.divisor.min(later.divisor);
        let error = (moment(differences, 2) / (self.runs.len() - 1) as f64 + grain * grain).sqrt();
        Drift { change: later.value - earlier.value, size: (later.value - earlier.value).abs() / error }
    }

    /// Whether the second quarter of a run's time and its second half have more than this correlation.
    fn remembers(&self, late: &Window, correlation: f64) -> bool {
        let Some(early) = self.window(2..4) else { return false };
        let [early_square, late_square] = [&early, late].map(|window| moment(window.residuals.iter().copied(), 2));
        let together = moment(early.residuals.iter().zip(&late.residuals).map(|(early, late)| early * late), 1);
        together > correlation * (early_square * late_square).sqrt()
    }

    /// What one event that was not seen would add to the dividend. Rare ones, such as a full queue, come in bursts, and
    /// the first few that are seen tend to be short. So it is the more, the fewer runs have shown any.
    fn unseen_burst(&self, kept: &Window) -> f64 {
        let (unit, sums) = ((self.unit)(kept.value), kept.sums.iter().filter(|run| run[1] != 0.0));
        let mut ratios = Vec::from_iter(sums.clone().map(|run| run[0] / run[1]));
        ratios.sort_by(f64::total_cmp);
        let usual = ratios[ratios.len() / 2];
        let bursts = sums.map(|run| ((run[0] / run[1] - usual) * run[1]).abs()).filter(|&burst| burst > 0.0);
        let Some(largest) = bursts.clone().reduce(f64::max) else { return unit * self.steps.sqrt() };
        let (seen, whole_slice) = (bursts.count() as f64, unit * self.steps / SLICES as f64);
        (largest * FIRST_BURST_FACTOR / (seen * seen)).min(whole_slice.max(largest)).max(unit)
    }

    /// Whether the foremost run gains ground as the whole does. One that nears its mean, or its closed class, does not.
    fn spreads(&self, late: &Window, overall: &Drift) -> bool {
        let foremost = |window: &Window| {
            window.residuals.iter().map(|it| (window.value + it) * overall.change.signum()).fold(f64::MIN, f64::max)
        };
        let since = self.drift(1..2, 4..SLICES);
        let goes_on = overall.size > CLEARLY && since.size > PERHAPS && since.change * overall.change > 0.0;
        goes_on
            && self.remembers(late, SOME_MEMORY)
            && self.window(1..2).is_some_and(|early| foremost(late) - foremost(&early) > overall.change.abs() / 2.0)
    }

    /// `None` if the divisor adds up to 0.
    pub fn settle(&self) -> Option<Settled> {
        // The last part to be dropped is one that already looks like the rest.
        let warm_up = [1, 2].into_iter().find(|&end| self.drift(end / 2..end, end..SLICES).size < PERHAPS).unwrap_or(4);
        let (kept, late) = (self.window(warm_up..SLICES)?, self.window(4..SLICES)?);
        let moments = [2, 3].map(|power| moment(kept.residuals.iter().copied(), power));
        let unit = self.unseen_burst(&kept) / kept.divisor;
        let mut interval = Interval::around(kept.value, self.runs.len() as f64, moments, unit);
        let (recent, overall) = (self.drift(2..4, 4..SLICES), self.drift(0..1, 4..SLICES));
        if recent.size > CLEARLY {
            interval.lower += recent.change.min(0.0);
            interval.upper += recent.change.max(0.0);
        }
        // Runs that have moved, but keep their differences, may all end up where the foremost one is.
        let spread = moment(late.residuals.iter().copied(), 2).sqrt();
        let is_slow =
            self.remembers(&late, STRONG_MEMORY) && overall.size > PERHAPS && overall.change.abs() > spread / 10.0;
        for foremost in late.residuals.iter().filter(|&it| is_slow && it * overall.change > 0.0) {
            interval.lower = interval.lower.min(late.value + foremost);
            interval.upper = interval.upper.max(late.value + foremost);
        }
        let latest = self.drift(4..6, 6..SLICES);
        let is_drifting = recent.size > SURELY && latest.size > CLEARLY && recent.change * latest.change > 0.0;
        Some(Settled { interval, is_slow, is_drifting: is_drifting || self.spreads(&late, &overall) })
    }
}
