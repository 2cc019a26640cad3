//! `--simulate`, and the words that mark an estimate as one.

use crate::query::measure::{Estimate, Simulation, Statistical};
use crate::simulate::{FEWEST_STEPS, MOST_STEPS};

#[derive(clap::Args)]
pub struct SimulateArgs {
    /// Estimate from random runs of this many steps in all, such as 1000000 or 1e6, and list no states
    #[arg(long, value_name = "STEPS", value_parser = parse_steps)]
    simulate: Option<u64>,
    /// The seed of the random runs
    #[arg(long, value_name = "S", default_value_t = 0, requires = "simulate")]
    seed: u64,
}

fn parse_steps(text: &str) -> Result<u64, String> {
    let steps = text.parse::<crate::number::Rational>().ok().and_then(|steps| u64::try_from(steps.to_i64()?).ok());
    let steps = steps.filter(|steps| (FEWEST_STEPS..=MOST_STEPS).contains(steps));
    steps.ok_or(format!("expected a whole number of steps from {FEWEST_STEPS} to {MOST_STEPS:e}"))
}

impl SimulateArgs {
    pub fn simulation(&self) -> Option<Simulation> {
        self.simulate.map(|steps| Simulation { steps, seed: self.seed })
    }
}

pub const SLOW_MIXING: &str =
    "The runs were slow to forget their start, so the interval is wide; more steps narrow it.";

pub fn estimate_text(Estimate { value, lower, upper }: &Estimate) -> String {
    format!("~ {value} ({lower} to {upper})")
}

/// It follows "estimated from".
pub fn origin_text(Statistical { steps, runs, seed, .. }: &Statistical) -> String {
    format!("{steps} steps in {runs} runs with seed {seed}")
}

pub const NO_PROOF: &str =
    "A value with ~ is a statistical estimate with its 99% confidence interval, and proves nothing.";
