//! `ptxc run`.

use super::output::WitnessFiles;
use super::session::{Outcome, Session};
use super::subject::ModelArgs;
use super::text::{counted, table};
use super::trace::unabridged_table;
use crate::query::measure::Simulation;
use crate::query::run::{self, Runs, Sampling};
use crate::query::{Start, Status, Subject};

/// Run a model on one input word, or under a load
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxc run arbiter.ptx --input 'req[1] req[3]; ; req[2]'
  ptxc run lock.ptx --input 'worker[1]; worker[2]' --sample 3 --seed 7 --trace
  ptxc run cache.ptx --input 'node[1].ask; node[2].store(1)' --trace
  ptxc run arbiter.ptx --under bursty --steps 200 --vcd run.vcd")]
pub struct Args {
    /// The steps, separated by `;`. A step lists its true inputs, and the moving instance if the model is
    /// interleaved. Under `schedule any` it is one move
    #[arg(long, value_name = "WORD", required_unless_present = "under")]
    input: Option<String>,
    /// Show one random run, whose inputs this load of the model or the specification drives
    #[arg(long, value_name = "LOAD", conflicts_with_all = ["input", "sample", "start"])]
    under: Option<String>,
    /// How long the run under a load is
    #[arg(long, value_name = "N", default_value_t = 20, conflicts_with = "input", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    steps: u32,
    /// Print this many random runs, not the exact distribution
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    sample: Option<u32>,
    /// The seed of the random runs
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Show the states of the random runs; alone it means `--sample 1 --trace`
    #[arg(long)]
    trace: bool,
    /// Where runs start
    #[arg(long, default_value = "initial")]
    start: Start,
    #[command(flatten)]
    witness_files: WitnessFiles,
    #[command(flatten)]
    model: ModelArgs,
}

fn show_outputs(names: &[Vec<String>]) -> String {
    names
        .iter()
        .map(|letter| if letter.is_empty() { "-".to_owned() } else { letter.join(" ") })
        .collect::<Vec<_>>()
        .join("; ")
}

fn text(runs: &Runs, subject: &Subject, session: &Session) -> String {
    let has_moves = subject.alphabet().choice.is_some();
    let cause = if has_moves { "has a move that is not enabled" } else { "breaks an `assume`" };
    match runs {
        Runs::Exact { distribution, assume_broken, broken_in_step } => {
            let mut rows = vec![vec!["probability".to_owned(), "outputs".to_owned()]];
            rows.extend(
                distribution.iter().map(|word| vec![word.probability.to_string(), show_outputs(&word.outputs)]),
            );
            let sunk = broken_in_step.map(|step| {
                format!(
                    "\nWith probability {assume_broken} this input {cause}, in step {step} at the earliest; from there on nothing is emitted.\n"
                )
            });
            table(&rows) + &sunk.unwrap_or_default()
        }
        Runs::Sampled { seed, samples } => {
            let runs = samples.iter().map(|sample| match &sample.trace {
                Some(trace) => format!("\n{}", unabridged_table(trace, session)),
                None => {
                    let broken = sample.broken_in_step.map(|step| format!("  (step {step} {cause})"));
                    format!("  {}{}\n", show_outputs(&sample.outputs), broken.unwrap_or_default())
                }
            });
            format!("{} with seed {seed}\n{}", counted(samples.len(), "random run"), runs.collect::<String>())
        }
        Runs::Loaded { seed, load, run } => {
            format!("a random run under {load}, with seed {seed}\n\n{}", unabridged_table(run, session))
        }
    }
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let subject = args.model.load(session)?;
    let with_states = args.trace || args.witness_files.is_asked_for();
    let runs = args.sample.or(with_states.then_some(1));
    let sampling = runs.map(|runs| Sampling { runs: runs as usize, seed: args.seed, with_states });
    let report = match &args.under {
        Some(load) => {
            run::under_load(&subject, load, Simulation { steps: args.steps.into(), seed: args.seed }, session)?
        }
        None => run::answer(&subject, args.input.as_deref().unwrap_or_default(), args.start, sampling, session)?,
    };
    let traces = match &report.runs {
        Runs::Exact { .. } => Vec::new(),
        Runs::Sampled { samples, .. } => samples.iter().filter_map(|sample| sample.trace.as_ref()).collect(),
        Runs::Loaded { run, .. } => vec![&**run],
    };
    let titles: Vec<String> = (1..=traces.len()).map(|number| format!("run{number}")).collect();
    let runs: Vec<_> = titles.iter().map(String::as_str).zip(traces).collect();
    session.present_with_files(
        || session.present(Status::Holds, &report, || text(&report.runs, &subject, session)),
        || args.witness_files.write(&subject, &runs, session),
    )
}
