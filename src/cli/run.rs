//! `ptxc run`.

use serde_json::{Value, json};

use super::question::Start;
use super::session::{Exit, Failure, Outcome, Report, Session};
use super::subject::ModelArgs;
use super::text::{counted, letter_cell, table};
use crate::diagnostic::Source;
use crate::ir::{Dice, Input, Letter, Machine, Place, Runner, Spread};
use crate::limits::Limit;
use crate::number::Rational;

/// Run a model on one input word
#[derive(clap::Args)]
#[command(after_help = "Examples:
  ptxc run arbiter.ptx --input 'req[1] req[3]; ; req[2]'
  ptxc run lock.ptx --input 'worker[1]; worker[2]' --sample 3 --seed 7 --trace")]
pub struct Args {
    /// The steps, separated by `;`. A step lists its true inputs, and the moving instance if the model is interleaved
    #[arg(long, value_name = "WORD")]
    input: String,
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
    model: ModelArgs,
}

fn word_names(machine: &dyn Machine, word: &[Letter]) -> Vec<Vec<String>> {
    word.iter().map(|letter| machine.alphabet().outputs.names(letter)).collect()
}

fn show_outputs(names: &[Vec<String>]) -> String {
    names
        .iter()
        .map(|letter| if letter.is_empty() { "-".to_owned() } else { letter.join(" ") })
        .collect::<Vec<_>>()
        .join("; ")
}

fn distribution(machine: &dyn Machine, start: Option<Spread>, word: &[Input], session: &Session) -> Outcome {
    let mut runner = Runner::new(machine, &session.limits).starting_in(start);
    let mut runs: Vec<(Vec<Letter>, Spread)> = vec![(Vec::new(), runner.start()?)];
    for step in 0..word.len() {
        for (mut outputs, spread) in std::mem::take(&mut runs) {
            let mut after = runner.advance(&spread, &word[..=step])?.into_iter().peekable();
            while let Some((letter, spread)) = after.next() {
                if spread.len() > session.limits.max_states {
                    return Err(Limit::States(session.limits.max_states).into());
                }

                let mut longer = if after.peek().is_some() { outputs.clone() } else { std::mem::take(&mut outputs) };
                longer.push(letter);
                runs.push((longer, spread));
            }
        }
    }
    let sunk: Rational = runs.iter().filter_map(|(_, spread)| spread.get(&None)).sum();
    let (mut entries, mut rows) = (Vec::new(), vec![vec!["probability".to_owned(), "outputs".to_owned()]]);
    for (outputs, spread) in runs {
        let (names, probability) = (word_names(machine, &outputs), spread.values().sum::<Rational>().to_string());
        if session.json {
            entries.push(json!({ "outputs": names, "probability": probability }));
        } else {
            rows.push(vec![probability, show_outputs(&names)]);
        }
    }
    let mut text = table(&rows);
    if !sunk.is_zero() {
        text += &format!(
            "\nWith probability {sunk} this input breaks an `assume`; from that step on nothing is emitted.\n"
        );
    }
    Ok(Report { exit: Exit::Holds, text, json: json!({ "distribution": entries, "assume_broken": sunk.to_string() }) })
}

/// The outputs of one random run, and its places: the initial one, then one after each step.
fn sample(runner: &mut Runner, word: &[Input]) -> Result<(Vec<Letter>, Vec<Place>), Failure> {
    let (mut outputs, mut places): (_, Vec<Place>) = (Vec::new(), runner.start()?.into_keys().collect());
    for step in 0..word.len() {
        let (letter, next, _) = runner.step(&places[step], &word[..=step])?.remove(0);
        outputs.push(letter);
        places.push(next);
    }
    Ok((outputs, places))
}

type State = Option<Vec<(String, String)>>;

fn trace_table(machine: &dyn Machine, word: &[Input], outputs: &[Vec<String>], states: &[State]) -> String {
    let changes = |step: usize| {
        let Some(after) = &states[step] else { return "none: an `assume` is broken".to_owned() };
        let before = step.checked_sub(1).and_then(|before| states[before].as_ref());
        let changed =
            after.iter().enumerate().filter(|&(at, variable)| before.is_none_or(|before| before[at] != *variable));
        let lines: Vec<String> = changed.map(|(_, (name, value))| format!("{name} = {value}")).collect();
        if lines.is_empty() {
            "-".to_owned()
        } else {
            lines.chunks(4).map(|line| line.join(", ")).collect::<Vec<_>>().join("\n")
        }
    };
    let mut rows = vec![["step", "input", "output", "state (what changed)"].map(str::to_owned).to_vec()];
    rows.push(vec!["start".to_owned(), String::new(), String::new(), changes(0)]);
    for (step, (input, output)) in word.iter().zip(outputs).enumerate() {
        let input = letter_cell(&machine.alphabet().input_names(input));
        rows.push(vec![(step + 1).to_string(), input, letter_cell(output), changes(step + 1)]);
    }
    table(&rows)
}

fn samples(machine: &dyn Machine, start: Option<Spread>, word: &[Input], args: &Args, session: &Session) -> Outcome {
    let mut runner = Runner::sampling(machine, &session.limits, Dice::new(args.seed)).starting_in(start);
    let count = args.sample.unwrap_or(1) as usize;
    let (mut entries, mut text) = (Vec::new(), format!("{} with seed {}\n", counted(count, "random run"), args.seed));
    for _ in 0..count {
        let (outputs, places) = sample(&mut runner, word)?;
        let outputs = word_names(machine, &outputs);
        let mut entry = json!({ "outputs": outputs });
        if args.trace {
            let states: Vec<State> =
                places.iter().map(|place| place.as_ref().map(|state| machine.describe(state))).collect();
            text += &format!("\n{}", trace_table(machine, word, &outputs, &states));
            entry["states"] = states.into_iter().map(|state| state.map_or(Value::Null, Value::from_iter)).collect();
        } else {
            text += &format!("  {}\n", show_outputs(&outputs));
        }
        entries.push(entry);
    }
    Ok(Report { exit: Exit::Holds, text, json: json!({ "seed": args.seed, "samples": entries }) })
}

pub fn run(args: &Args, session: &Session) -> Outcome {
    let subject = args.model.load(session)?;
    let word = subject.machine().alphabet().parse_word(&Source::new("--input", &args.input))?;
    let mut study = subject.study(session)?;
    let mut start = None;
    if args.start == Start::Uniform {
        study.start_uniformly()?;
        start = Some(study.explorer.transducer().start_spread());
    }
    subject.warn_if_explored(&study, session);
    let mut report = if args.sample.is_some() || args.trace {
        samples(subject.machine(), start, &word, args, session)?
    } else {
        distribution(subject.machine(), start, &word, session)?
    };
    report.json["errors_excluded"] = study.errors_excluded().into();
    Ok(report)
}
