//! Shows a counterexample to a property: as text, as JSON and as a waveform.

use serde_json::{Value, json};

use super::session::{Session, Tone};
use super::subject::{Subject, see_it_yourself};
use super::text::{counted, letter_cell, table};
use crate::diagnostic::Span;
use crate::formats::vcd::Waveform;
use crate::ir::{Letter, Signals};
use crate::model::{Claim, Define, Model, Property};
use crate::verify::{Counterexample, Run, Trap, claim_parts};

/// A longer run shows only its first and last steps, and the one with the premise.
const LONGEST_SHOWN: usize = 40;
const SHOWN_AT_EACH_END: usize = 12;
const MOST_TRAP_STATES: usize = 16;
const MOST_LINES_IN_CELL: usize = 8;
const MOST_VARIABLES: usize = 48;
const LINE: usize = 100;

pub struct Refutation<'a> {
    pub model: &'a Model,
    pub property: &'a Property,
    pub counterexample: &'a Counterexample,
    /// The constant's value that it is for, if that is not the model's own.
    pub define: Option<&'a Define>,
}

fn abridged(mut items: Vec<String>, most: usize) -> Vec<String> {
    if items.len() > most {
        let left_out = items.drain(most - 1..).count();
        items.push(format!("and {left_out} more"));
    }
    items
}

/// One item a line.
fn cell(items: Vec<String>) -> String {
    if items.is_empty() { "-".to_owned() } else { abridged(items, MOST_LINES_IN_CELL).join("\n") }
}

/// Items with commas between them, in lines of moderate length.
fn flowed(items: Vec<String>) -> String {
    let join = |text: String, item: String| {
        let line = text.lines().last().map_or(0, str::len);
        format!("{text},{}{item}", if line + item.len() < LINE { " " } else { "\n" })
    };
    items.into_iter().reduce(join).unwrap_or_default()
}

/// The variables whose value is not the one in `before`.
fn changes(run: &Run, before: &[String], after: &[String]) -> Vec<String> {
    let changed = (0..after.len()).filter(|&slot| before.get(slot) != Some(&after[slot]));
    changed.map(|slot| format!("{} = {}", run.variables[slot], after[slot])).collect()
}

/// As [`changes`], without the `past` values, which the steps before show already.
fn declared_changes(run: &Run, before: &[String], after: &[String]) -> Vec<String> {
    changes(run, before, after).into_iter().filter(|change| !change.starts_with("past(")).collect()
}

fn state_json(run: &Run, values: &[String]) -> Value {
    run.variables.iter().zip(values.iter().map(String::as_str)).collect()
}

fn headings(names: &[&str], session: &Session) -> Vec<String> {
    names.iter().map(|name| session.paint(Tone::Faint, name)).collect()
}

impl Refutation<'_> {
    fn quote(&self, span: Span) -> String {
        self.model.source.slice(span).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    /// The claim's expressions, as the user wrote them.
    fn parts(&self) -> Vec<String> {
        claim_parts(&self.property.claim).iter().map(|part| format!("`{}`", self.quote(part.span))).collect()
    }

    fn line_of(&self, rule: Span) -> usize {
        self.model.source.position(rule).0
    }

    fn step_row(&self, run: &Run, position: usize, session: &Session) -> Vec<String> {
        let (step, alphabet) = (&run.steps[position], &run.alphabet);
        let after = run.steps.get(position + 1).map_or(&run.end, |next| &next.state);
        let rules = step.rules.iter().map(|(instance, rule)| match alphabet.movers.is_empty() {
            true => format!("{instance}, line {}", self.line_of(*rule)),
            false => format!("line {}", self.line_of(*rule)),
        });
        let is_last = position + 1 == run.steps.len() && run.trap.is_none() && run.repeats_from.is_none();
        let remarks = [
            (!step.probability.is_one()).then(|| format!("with probability {}", step.probability)),
            (run.premise_step == Some(position)).then(|| session.paint(Tone::Strong, "<- the premise")),
            is_last.then(|| session.paint(Tone::Bad, "<- it fails here")),
        ];
        vec![
            (position + 1).to_string(),
            letter_cell(&alphabet.input_names(&step.input)),
            cell(rules.collect()),
            letter_cell(&alphabet.outputs.names(&step.outputs)),
            cell(declared_changes(run, &step.state, after)),
            remarks.into_iter().flatten().collect::<Vec<_>>().join("\n"),
        ]
    }

    fn steps_text(&self, run: &Run, session: &Session) -> String {
        let start = abridged(declared_changes(run, &[], &run.steps[0].state), MOST_VARIABLES);
        let start = if start.is_empty() {
            String::new()
        } else {
            table(&[vec![session.paint(Tone::Faint, "start"), flowed(start)]]) + "\n"
        };
        let count = run.steps.len();
        let is_shown = |step: usize| {
            count <= LONGEST_SHOWN || step.min(count - 1 - step) < SHOWN_AT_EACH_END || run.premise_step == Some(step)
        };
        let mut rows = vec![headings(&["step", "input", "rule", "output", "change"], session)];
        for step in 0..count {
            if is_shown(step) {
                rows.push(self.step_row(run, step, session));
            } else if is_shown(step - 1) {
                rows.push(vec!["...".to_owned()]);
            }
        }
        let abridgement = if count > LONGEST_SHOWN { "  (--json and --vcd have every step)\n" } else { "" };
        format!("{start}{}{abridgement}", table(&rows))
    }

    fn trap_text(&self, run: &Run, trap: &Trap, session: &Session) -> String {
        let mut rows = vec![headings(&["state", "where it differs from s1", "input", "leads to"], session)];
        for (state, number) in trap.states.iter().zip(1..).take(MOST_TRAP_STATES) {
            let inputs = state.inputs.iter().map(|(input, _)| run.alphabet.input_names(input).join(" "));
            let inputs = inputs.map(|input| if input.is_empty() { "-".to_owned() } else { input });
            let targets = state.inputs.iter().map(|(_, targets)| {
                abridged(targets.iter().map(|target| format!("s{}", target + 1)).collect(), MOST_LINES_IN_CELL)
                    .join(", ")
            });
            let differences =
                if number == 1 { "(the run ends here)".to_owned() } else { cell(changes(run, &run.end, &state.state)) };
            rows.push(vec![format!("s{number}"), differences, cell(inputs.collect()), cell(targets.collect())]);
        }
        let rest = match (trap.is_whole, trap.states.len().saturating_sub(MOST_TRAP_STATES)) {
            (true, 0) => String::new(),
            (true, more) => format!("  (and {}; --json has them all)\n", counted(more, "more state")),
            (false, _) => format!("  (the trap has more than {})\n", counted(trap.states.len(), "state")),
        };
        format!("\n{}{rest}", table(&rows))
    }

    /// Why the run refutes the claim.
    fn moral(&self, run: &Run) -> String {
        let (parts, last) = (self.parts(), run.steps.len());
        let opening = |since: usize| format!("{} holds in step {}", parts[0], since + 1);
        match (&self.property.claim, run.premise_step.map(opening), run.repeats_from) {
            (Claim::Before { .. }, Some(opening), _) => {
                format!("{opening}, and {} comes in step {last}, before {}.", parts[2], parts[1])
            }
            (_, Some(opening), Some(from)) => {
                format!("{opening}. Steps {} to {last} can repeat for ever, without {}.", from + 1, parts[1])
            }
            (Claim::Leadsto { within: Some(bound), .. }, Some(opening), _) => {
                format!("{opening}, and {} does not come within {}.", parts[1], counted(*bound as usize, "step"))
            }
            (_, Some(opening), _) => {
                let fairly = if run.alphabet.movers.is_empty() { "" } else { ", though every instance keeps moving" };
                format!("{opening}.\nFrom the end of the run, these inputs keep {} away for ever{fairly}:", parts[1])
            }
            (_, None, _) => format!("{} is false in step {last}.", parts[0]),
        }
    }

    pub fn text(&self, subject: &Subject, session: &Session) -> String {
        let binding: Vec<String> =
            self.counterexample.binding.iter().map(|(name, value)| format!("{name} = {value}")).collect();
        let case = if binding.is_empty() { String::new() } else { format!(" for {}", binding.join(", ")) };
        let size = self.define.map_or_else(String::new, |it| format!(" with {} = {}", it.name, it.value));
        let title = format!("\n{} fails{size}{case}", session.paint(Tone::Strong, &self.property.name));
        let Some(run) = &self.counterexample.run else {
            return format!("{title}: no reachable step has {}.\n", self.parts()[0]);
        };
        let word: Vec<_> = run.steps.iter().map(|step| step.input.clone()).collect();
        let (input, define) =
            (run.alphabet.show_word(&word), self.define.map(|it| format!("{}={}", it.name, it.value)));
        let arguments: Vec<&str> = define.iter().flat_map(|define| ["-D", define]).chain(["--input", &input]).collect();
        let command = subject.command_line("run", &arguments);
        format!(
            "{title}, on this run of {}:\n\n{}\n{}\n{}{}",
            counted(run.steps.len(), "step"),
            self.steps_text(run, session),
            self.moral(run),
            run.trap.as_ref().map_or_else(String::new, |trap| self.trap_text(run, trap, session)),
            see_it_yourself(&[command]),
        )
    }

    /// Adds the binding and the witness to a property's object.
    pub fn add_json(&self, json: &mut Value) {
        json["binding"] = self.counterexample.binding.iter().cloned().collect();
        let Some(run) = &self.counterexample.run else { return };
        let steps = run.steps.iter().map(|step| {
            let rules =
                step.rules.iter().map(|(instance, rule)| json!({ "instance": instance, "line": self.line_of(*rule) }));
            json!({
                "state": state_json(run, &step.state),
                "inputs": run.alphabet.input_names(&step.input),
                "outputs": run.alphabet.outputs.names(&step.outputs),
                "rules": rules.collect::<Value>(),
                "probability": step.probability.to_string(),
            })
        });
        let mut witness = json!({ "steps": steps.collect::<Value>(), "end": state_json(run, &run.end) });
        for (key, step) in [("premise_step", run.premise_step), ("repeats_from", run.repeats_from)] {
            step.inspect(|step| witness[key] = (step + 1).into());
        }
        if let Some(trap) = &run.trap {
            let states = trap.states.iter().map(|state| {
                let inputs: Value = state.inputs.iter().map(|(input, _)| run.alphabet.input_names(input)).collect();
                json!({ "state": state_json(run, &state.state), "inputs": inputs })
            });
            (witness["trap"], witness["trap_complete"]) = (states.collect(), trap.is_whole.into());
        }
        json["witness"] = witness;
    }

    pub fn waveform(&self) -> Option<Waveform> {
        let run = self.counterexample.run.as_ref()?;
        let (alphabet, steps) = (&run.alphabet, run.steps.iter());
        let wires = |signals: &Signals, word: Vec<&Letter>| -> Vec<(String, Vec<bool>)> {
            signals.all().map(|s| (signals.name(s), word.iter().map(|letter| letter.contains(&s)).collect())).collect()
        };
        let inputs = wires(&alphabet.inputs, steps.clone().map(|step| &step.input.signals).collect());
        let outputs = wires(&alphabet.outputs, steps.clone().map(|step| &step.outputs).collect());
        let movers = (!alphabet.movers.is_empty())
            .then(|| ("moves".to_owned(), steps.clone().map(|step| alphabet.movers.name(step.input.mover)).collect()));
        let variables = (run.variables.iter().enumerate())
            .map(|(slot, name)| (name.clone(), steps.clone().map(|step| step.state[slot].clone()).collect()));
        let values = movers.into_iter().chain(variables).collect();
        Some(Waveform { scope: self.property.name.clone(), wires: [inputs, outputs].concat(), values })
    }
}
