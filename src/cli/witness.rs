//! Prints a witness: a run beside its twin.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::files;
use super::question::{QuestionArgs, Start};
use super::session::{Session, Tone};
use super::subject::Subject;
use super::text::{approximate, counted, exact, letter_cell, table};
use crate::diagnostic::Diagnostic;
use crate::formats::vcd::{self, Waveform};
use crate::group::Permutation;
use crate::ir::{Alphabet, Letter, Signals};
use crate::model::{Identity, Structure};
use crate::number::Rational;
use crate::symmetry::{Observation, Run, Witness};

/// A longer witness shows only its first and last steps.
const LONGEST_SHOWN: usize = 12;
const FIRST_SHOWN: usize = 3;
const LAST_SHOWN: usize = 5;
const LONGEST_CELL_NUMBER: usize = 13;
/// A longer command line is not offered for reproducing a run.
pub const LONGEST_COMMAND: usize = 1000;
const MOST_SUSPECTS: usize = 8;
const LONGEST_PERMUTATION: usize = 40;

pub struct Shown<'a> {
    pub witness: &'a Witness,
    /// The same subject twice, unless two are compared.
    pub subjects: [&'a Subject; 2],
    /// What renames the run, for a witness against a symmetry.
    pub permutation: Option<&'a Permutation>,
    pub question: &'a QuestionArgs,
}

fn quantity(alphabet: &Alphabet, observation: &Observation) -> String {
    match observation {
        Observation::Outputs(_) => "probability of this run".to_owned(),
        Observation::Signal(signal) => format!("expected count of {}", alphabet.outputs.name(*signal)),
        Observation::Counts(counts) if counts.is_empty() => "probability of no output at all".to_owned(),
        Observation::Counts(counts) => {
            let counts = counts.iter().map(|(&signal, count)| format!("{count} × {}", alphabet.outputs.name(signal)));
            format!("probability of exactly {}", counts.collect::<Vec<_>>().join(", "))
        }
    }
}

fn cell_number(value: &Rational) -> String {
    Some(value.to_string())
        .filter(|text| text.len() <= LONGEST_CELL_NUMBER)
        .unwrap_or_else(|| format!("~{}", approximate(value)))
}

fn short_permutation(permutation: &Permutation) -> String {
    let text = permutation.to_string();
    if text.len() <= LONGEST_PERMUTATION {
        return text;
    }
    let words: Vec<&str> = text.split(' ').collect();
    format!("{} ... {}", words[..3].join(" "), words[words.len() - 1])
}

impl Shown<'_> {
    fn sides(&self) -> [(&Alphabet, &Run); 2] {
        [
            (self.subjects[0].machine().alphabet(), &self.witness.left),
            (self.subjects[1].machine().alphabet(), &self.witness.right),
        ]
    }

    fn titles(&self) -> [String; 2] {
        let [left, right] = self.subjects;
        match self.permutation {
            Some(_) => ["original".to_owned(), "renamed".to_owned()],
            None if left.name != right.name => [left.name.clone(), right.name.clone()],
            None => ["first".to_owned(), "second".to_owned()],
        }
    }

    pub fn json(&self) -> Value {
        let (alphabet, run) = self.sides()[0];
        let mut object = Map::new();
        object.extend(self.permutation.map(|permutation| ("permutation".to_owned(), permutation.to_string().into())));
        object.insert("inputs".to_owned(), run.inputs.iter().map(|input| alphabet.input_names(input)).collect());
        let (key, value) = match &run.observation {
            Observation::Outputs(word) => {
                ("outputs", word.iter().map(|letter| alphabet.outputs.names(letter)).collect())
            }
            Observation::Counts(counts) => {
                ("counts", counts.iter().map(|(&s, &count)| (alphabet.outputs.name(s), count)).collect())
            }
            Observation::Signal(signal) => ("signal", json!(alphabet.outputs.name(*signal))),
        };
        object.insert(key.to_owned(), value);
        object.insert("value".to_owned(), run.value().to_string().into());
        object.insert("permuted_value".to_owned(), self.witness.right.value().to_string().into());
        object
            .insert("breaks_assume".to_owned(), self.sides().iter().any(|side| side.1.breaks_assume.is_some()).into());
        object.extend((!self.witness.is_shortest).then(|| ("shortest".to_owned(), false.into())));
        object.into()
    }

    fn steps_table(&self, session: &Session) -> String {
        let columns: &[&str] = match self.witness.left.observation {
            Observation::Outputs(_) => &["input", "output", "so far"],
            Observation::Signal(_) => &["input", "so far"],
            Observation::Counts(_) => &["input"],
        };
        let row =
            |first: String, [left, right]: [Vec<String>; 2]| [vec![first], left, vec!["|".to_owned()], right].concat();
        let title = |title: String| {
            let cells = [session.paint(Tone::Strong, title)].into_iter().chain(std::iter::repeat(String::new()));
            cells.take(columns.len()).collect()
        };
        let headings: Vec<String> = columns.iter().map(|heading| session.paint(Tone::Faint, heading)).collect();
        let mut rows = vec![row(String::new(), self.titles().map(title))];
        rows.push(row(session.paint(Tone::Faint, "step"), [headings.clone(), headings]));

        let (steps, [left, right]) = (self.witness.steps(), self.sides());
        let parting = left.1.values.iter().zip(&right.1.values).position(|(a, b)| a != b).filter(|_| columns.len() > 1);
        let is_shown = |step: usize| steps <= LONGEST_SHOWN || step < FIRST_SHOWN || step + LAST_SHOWN >= steps;
        for step in (0..steps).filter(|&step| is_shown(step) || step == FIRST_SHOWN) {
            if !is_shown(step) {
                rows.push(row("...".to_owned(), [(); 2].map(|()| vec![String::new(); columns.len()])));
                continue;
            }
            let cells = self.sides().map(|(alphabet, run)| {
                let mut cells = vec![letter_cell(&alphabet.input_names(&run.inputs[step]))];
                if let Observation::Outputs(word) = &run.observation {
                    cells.push(letter_cell(&alphabet.outputs.names(&word[step])));
                }
                cells.extend((columns.len() > 1).then(|| cell_number(&run.values[step])));
                cells
            });
            let mut cells = row((step + 1).to_string(), cells);
            cells.extend((parting == Some(step)).then(|| session.paint(Tone::Bad, "<- they part here")));
            rows.push(cells);
        }
        let omitted = (steps > LONGEST_SHOWN).then(|| {
            format!("  ({} left out; --json has them all)\n", counted(steps - FIRST_SHOWN - LAST_SHOWN, "step"))
        });
        table(&rows) + &omitted.unwrap_or_default()
    }

    /// One line that introduces the table.
    pub fn introduction(&self) -> String {
        let steps = counted(self.witness.steps(), "step");
        match self.permutation.map(|permutation| (permutation, permutation.cycles())) {
            None => format!("An input of {steps} tells them apart"),
            Some((_, cycles)) if cycles.len() == 1 && cycles[0].len() == 2 => {
                let [first, second] = [0, 1].map(|end| self.subjects[0].process_title(cycles[0][end]));
                format!("Swapping processes {first} and {second} shows it in {steps}")
            }
            Some((permutation, _)) => {
                format!("Renaming the processes by {} shows it in {steps}", short_permutation(permutation))
            }
        }
    }

    /// The two runs and their values.
    pub fn runs_text(&self, session: &Session) -> String {
        let sides = self.titles().into_iter().zip(self.sides());
        let mut values: Vec<Vec<String>> = sides
            .clone()
            .map(|(title, (alphabet, run))| {
                vec![format!("{title}:"), quantity(alphabet, &run.observation), exact(run.value())]
            })
            .collect();
        let gap = (self.witness.left.value() - self.witness.right.value()).abs();
        if gap.to_string().len() > LONGEST_CELL_NUMBER {
            values.push(vec![String::new(), "difference".to_owned(), format!("about {}", approximate(&gap))]);
        }
        let mut text = format!("{}\n{}", self.steps_table(session), table(&values));
        for (title, (_, run)) in sides {
            if let Some(step) = run.breaks_assume {
                text += &format!(
                    "\nThe {title} run can break an `assume` in step {step}; from there on it emits nothing.\n"
                );
            }
        }
        text
    }

    /// The source lines that can cause an asymmetry.
    pub fn suspects_text(&self, session: &Session) -> String {
        let Some(program) = self.subjects[0].program().filter(|_| self.permutation.is_some()) else {
            return String::new();
        };
        let suspects = Structure::of(&program.model).suspects;
        let remark = suspects.iter().take(MOST_SUSPECTS).fold(
            Diagnostic::remark("the asymmetry comes from here"),
            |remark, suspect| {
                let label = match suspect.1 {
                    Identity::Id => "uses a process's number",
                    Identity::Proc => "picks a process by its number",
                    Identity::Next | Identity::Prev | Identity::Dist => "puts the processes in a ring",
                };
                remark.at(suspect.0, label)
            },
        );
        let remark = match suspects.len().saturating_sub(MOST_SUSPECTS) {
            0 => remark,
            more => remark.note(format!("or from {} like these", counted(more, "more call"))),
        };
        format!("\n{}\n", remark.in_source(&program.model.source).render(session.colour).trim_end())
    }

    pub fn commands_text(&self) -> String {
        let start: &[&str] = if self.question.start == Start::Uniform { &["--start", "uniform"] } else { &[] };
        let commands = self.subjects.iter().zip(self.sides()).map(|(subject, (alphabet, run))| {
            subject.command_line("run", &[start, &["--input", &alphabet.show_word(&run.inputs)]].concat())
        });
        let mut commands: Vec<String> = commands.collect();
        commands.dedup();
        if commands.iter().any(|command| command.len() > LONGEST_COMMAND) {
            return String::new();
        }
        format!("\nTo see it yourself:\n  {}\n", commands.join("\n  "))
    }

    /// Everything, for a witness from the search by length.
    pub fn text(&self, session: &Session) -> String {
        let shortest = match self.witness.steps() {
            1 => "",
            _ if self.witness.is_shortest => ", and no shorter input does",
            _ => " (the model is too wide to rule out a shorter input)",
        };
        let (runs, suspects) = (self.runs_text(session), self.suspects_text(session));
        format!("\n{}{shortest}:\n\n{runs}{suspects}{}", self.introduction(), self.commands_text())
    }

    pub fn write_vcd(&self, path: &Path) -> Result<(), Diagnostic> {
        fn wires<'a>(signals: &Signals, word: impl Iterator<Item = &'a Letter> + Clone) -> Vec<(String, Vec<bool>)> {
            signals.all().map(|s| (signals.name(s), word.clone().map(|letter| letter.contains(&s)).collect())).collect()
        }
        let runs = self.titles().into_iter().zip(self.sides()).map(|(scope, (alphabet, run))| {
            let mut waveform = Waveform {
                scope,
                wires: wires(&alphabet.inputs, run.inputs.iter().map(|i| &i.signals)),
                values: Vec::new(),
            };
            if !alphabet.movers.is_empty() {
                waveform
                    .values
                    .push(("moves".to_owned(), run.inputs.iter().map(|i| alphabet.movers.name(i.mover)).collect()));
            }
            if let Observation::Outputs(word) = &run.observation {
                waveform.wires.extend(wires(&alphabet.outputs, word.iter()));
            }
            let name = if matches!(run.observation, Observation::Signal(_)) { "expected_count" } else { "probability" };
            waveform.values.push((name.to_owned(), run.values.iter().map(ToString::to_string).collect()));
            waveform
        });
        files::write_whole(path, |out| vcd::write(out, &runs.collect::<Vec<_>>()))
    }
}
