//! Prints a witness: a run beside its twin.

use super::output::WitnessFiles;
use super::session::Session;
use super::subject::see_it_yourself;
use super::text::{approximate, counted, exact, table};
use super::trace::{LONGEST_CELL_NUMBER, side_by_side, trace_table};
use crate::diagnostic::Diagnostic;
use crate::group::{PROC, Permutation, Sorts};
use crate::ir::Alphabet;
use crate::model::{Identity, Structure};
use crate::query::{Start, Subject, Witness};
use crate::symmetry::Observation;

const MOST_SUSPECTS: usize = 8;
const LONGEST_PERMUTATION: usize = 40;

pub struct Shown<'a> {
    pub witness: &'a Witness,
    /// The same subject twice, unless two are compared.
    pub subjects: [&'a Subject; 2],
    pub start: Start,
    pub session: &'a Session,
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

fn short_permutation(permutation: &Permutation, sorts: &Sorts) -> String {
    let text = sorts.show(permutation);
    if text.len() <= LONGEST_PERMUTATION {
        return text;
    }
    let words: Vec<&str> = text.split(' ').collect();
    format!("{} ... {}", words[..3].join(" "), words[words.len() - 1])
}

/// A process's number from 1, and beside it what a circuit calls it.
fn process_title(subject: &Subject, process: usize) -> String {
    format!("{}{}", process + 1, subject.aside_for(process))
}

impl Shown<'_> {
    fn introduction(&self) -> String {
        let steps = counted(self.witness.runs.steps(), "step");
        let sorts = self.subjects[0].alphabet().sorts();
        match self.witness.permutation.as_ref().map(|permutation| (permutation, permutation.cycles())) {
            None => format!("An input of {steps} tells them apart"),
            Some((_, cycles)) if cycles.len() == 1 && cycles[0].len() == 2 && sorts.sort_of(cycles[0][0]) == PROC => {
                let [first, second] = [0, 1].map(|end| process_title(self.subjects[0], cycles[0][end]));
                format!("Swapping processes {first} and {second} shows it in {steps}")
            }
            Some((permutation, _)) => {
                let what = if sorts.has_only_processes() { " the processes" } else { "" };
                format!("Renaming{what} by {} shows it in {steps}", short_permutation(permutation, sorts))
            }
        }
    }

    /// The two runs and their values.
    fn runs(&self) -> String {
        let ([left, mut right], titles) = (self.witness.traces(), &self.witness.titles);
        if let Some((_, step)) = left.steps.iter().zip(&mut right.steps).find(|(a, b)| a.so_far != b.so_far) {
            step.note = Some("they part here".to_owned());
        }
        let steps = side_by_side(&[(&titles[0], &left), (&titles[1], &right)], self.session);
        let (mut values, mut assumes) = (Vec::new(), String::new());
        for (title, (alphabet, run)) in titles.iter().zip(self.witness.sides()) {
            values.push(vec![format!("{title}:"), quantity(alphabet, &run.observation), exact(run.value())]);
            let cause = if alphabet.choice.is_some() { "make a move that is not enabled" } else { "break an `assume`" };
            assumes.extend(run.breaks_assume.map(|step| {
                format!("\nThe {title} run can {cause} in step {step}; from there on it emits nothing.\n")
            }));
        }
        let gap = (self.witness.runs.left.value() - self.witness.runs.right.value()).abs();
        if gap.to_string().len() > LONGEST_CELL_NUMBER {
            values.push(vec![String::new(), "difference".to_owned(), format!("about {}", approximate(&gap))]);
        }
        format!("{steps}\n{}{assumes}", table(&values))
    }

    /// How a circuit gets to a state in which a run can happen.
    fn ways_from_reset(&self) -> String {
        let sides = self.witness.titles.iter().zip(self.witness.sides()).filter(|_| self.start != Start::Initial);
        let shown = sides.filter(|(_, (_, run))| !run.value().is_zero()).filter_map(|(title, (_, run))| {
            let table = trace_table(run.from_reset.as_ref()?, self.session);
            Some(format!("\nOne way in which the {title} run happens, from reset:\n\n{table}"))
        });
        shown.collect()
    }

    /// The source lines that can cause an asymmetry.
    fn suspects(&self) -> String {
        let Some(program) = self.subjects[0].program().filter(|_| self.witness.permutation.is_some()) else {
            return String::new();
        };
        let (Structure { suspects, tables, .. }, has_sorts) =
            (Structure::of(&program.model), !program.model.sorts.has_only_processes());
        let mut remark = Diagnostic::remark("the asymmetry comes from here");
        for &span in tables.iter().take(MOST_SUSPECTS) {
            remark = remark.at(span, "reads a table whose entries differ");
        }
        for &(span, function) in suspects.iter().take(MOST_SUSPECTS) {
            let label = match function {
                Identity::Id | Identity::Proc if has_sorts => "tells elements apart by their numbers",
                Identity::Next | Identity::Prev | Identity::Dist if has_sorts => "puts elements in a ring",
                Identity::Id => "uses a process's number",
                Identity::Proc => "picks a process by its number",
                Identity::Next | Identity::Prev | Identity::Dist => "puts the processes in a ring",
            };
            remark = remark.at(span, label);
        }
        let shown = Vec::from_iter(remark.labels.iter().map(|label| label.span));
        remark = shown.into_iter().fold(remark, |remark, span| program.model.expansions.with_uses(remark, span));
        if suspects.len() > MOST_SUSPECTS {
            remark =
                remark.note(format!("or from {} like these", counted(suspects.len() - MOST_SUSPECTS, "more call")));
        }
        format!("\n{}\n", remark.in_sources(&program.model.sources).render(self.session.colour).trim_end())
    }

    fn commands(&self) -> String {
        let start: &[&str] = if self.start == Start::Initial { &[] } else { &["--start", self.start.name()] };
        let commands = self.subjects.iter().zip(self.witness.sides()).map(|(subject, (alphabet, run))| {
            subject.command_line("run", &[start, &["--input", &alphabet.show_word(&run.inputs)]].concat())
        });
        let mut commands: Vec<String> = commands.collect();
        commands.dedup();
        see_it_yourself(&commands)
    }

    /// With no word on whether a shorter input would do.
    pub fn text_of_any_length(&self) -> String {
        self.text_with("")
    }

    pub fn text(&self) -> String {
        self.text_with(match self.witness.shortest {
            _ if self.witness.runs.steps() == 1 => "",
            Some(false) => " (a shorter input is not ruled out)",
            _ => ", and no shorter input does",
        })
    }

    fn text_with(&self, shortest: &str) -> String {
        let parts = [self.runs(), self.ways_from_reset(), self.suspects(), self.commands()];
        format!("\n{}{shortest}:\n\n{}", self.introduction(), parts.concat())
    }
}

impl WitnessFiles {
    /// Both runs are of one subject, or there is one of each.
    pub fn write_witness(
        &self,
        subjects: &[&Subject],
        witness: &Option<Witness>,
        session: &Session,
    ) -> Result<(), Diagnostic> {
        let Some(witness) = witness.as_ref().filter(|_| self.is_asked_for()) else { return Ok(()) };
        let (traces, titles) = (witness.waveforms(), witness.titles.iter().map(String::as_str));
        let runs: Vec<_> = titles.zip(&traces).collect();
        let sides = subjects.iter().copied().zip(runs.chunks(runs.len() / subjects.len()));
        self.write_sides(&sides.collect::<Vec<_>>(), session)
    }
}
