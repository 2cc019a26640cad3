//! The options and the wording that `check`, `gap`, `group` and `equiv` share.

use clap::builder::PossibleValue;

use super::text::counted;
use crate::query::{Engine, Evidence, Scope, Start, Subject};
use crate::symmetry::{Method, Notion};

#[derive(clap::Args)]
pub struct EngineArgs {
    /// How a circuit's states are searched; it changes no answer
    #[arg(long, default_value = "auto")]
    pub engine: Engine,
}

#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Ask only about input words of up to D steps
    #[arg(long, value_name = "D", value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    depth: Option<usize>,
    /// Where runs start
    #[arg(long, default_value = "initial")]
    start: Start,
    /// Take no proof from a model's text or a circuit's netlist: search its states
    #[arg(long)]
    explore: bool,
    #[command(flatten)]
    search: EngineArgs,
}

impl ScopeArgs {
    pub fn scope(&self) -> Scope {
        Scope { depth: self.depth, start: self.start, explore: self.explore, engine: self.search.engine }
    }
}

impl clap::ValueEnum for Start {
    fn value_variants<'a>() -> &'a [Start] {
        &[Start::Initial, Start::Uniform, Start::Steady]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(match self {
            Start::Initial => "As the model says",
            Start::Uniform => "In any reachable state, all alike: is only the starting point unfair?",
            Start::Steady => "As uniform, in the states that can always come again: a start-up phase does not count",
        }))
    }
}

impl clap::ValueEnum for Engine {
    fn value_variants<'a>() -> &'a [Engine] {
        &[Engine::Auto, Engine::Explicit, Engine::Symbolic, Engine::Sat]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Engine::Auto => PossibleValue::new("auto").help("Whichever needs less work"),
            Engine::Explicit => PossibleValue::new("explicit").help("One state at a time"),
            Engine::Symbolic => PossibleValue::new("symbolic").help("Sets of states, as decision diagrams"),
            Engine::Sat => PossibleValue::new("sat").help("Short runs and inductive proofs, by a SAT solver"),
        })
    }
}

impl clap::ValueEnum for Notion {
    fn value_variants<'a>() -> &'a [Notion] {
        &Notion::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name()).help(compared(*self)))
    }
}

/// What a notion compares.
pub fn compared(notion: Notion) -> &'static str {
    match notion {
        Notion::Exact => "the probability of every output word",
        Notion::Parikh => "the distribution of how often each output occurs",
        Notion::Expected => "the expected number of times that each output occurs",
        Notion::Qualitative => "which output words are possible",
    }
}

pub fn notion_text(notion: Notion) -> String {
    format!("Notion `{}`: {}.\n", notion.name(), compared(notion))
}

/// What limits the question, as the end of a sentence.
pub fn scope_text(scope: &Scope) -> String {
    let start = (scope.start != Start::Initial).then(|| format!(", from a {} start", scope.start.name()));
    let depth = scope.depth.map(|depth| format!(", on inputs of up to {}", counted(depth, "step")));
    start.into_iter().chain(depth).collect()
}

/// How it was proved, and how far to trust that.
pub fn proof_text(evidence: &Evidence) -> String {
    let Some(proof) = evidence.proof else { return String::new() };
    let states = counted(evidence.states, "state");
    let mut text = match proof.method {
        Method::Trivial => "The group renames no process, so there is nothing to prove.".to_owned(),
        Method::Structural => "Proved from the text: nothing in it tells the renamed processes apart.".to_owned(),
        Method::Netlist => "Proved from the netlist: renaming the ports only permutes its latches.".to_owned(),
        Method::Diagrams => "Proved on decision diagrams, without listing the states.".to_owned(),
        Method::StatePermutation => {
            format!("Proved by exploring {states}: each renaming maps states and steps onto themselves.")
        }
        _ => format!("Proved by {} on {states}.", evidence.method()),
    };
    if let Some(exponent) = proof.doubt.exponent() {
        text += &format!(" The proof is randomised, and wrong with a chance below 2^-{exponent}.");
    }
    text + "\n"
}

/// Why `--start steady` may find more symmetry in a circuit.
pub fn start_up_text(subject: &Subject, start: Start) -> Option<&'static str> {
    match start {
        Start::Initial if subject.starts_from_reset() => Some("Most circuits favour a port just after reset."),
        Start::Uniform if subject.starts_from_reset() => {
            Some("A uniform start counts the states of a start-up phase too.")
        }
        _ => None,
    }
}

/// For a circuit that has been found symmetric.
pub fn fairness_text(subject: &Subject) -> String {
    let caution = "Symmetric does not mean fair: ports that ask together can still starve, or get unequal shares.";
    let command = subject.has_pins().then(|| subject.command_line("audit", &[]));
    command.map(|command| format!("\n{caution} To ask that:\n  {command}\n")).unwrap_or_default()
}

/// `3 processes`, and the sizes of the other sorts.
pub fn size_text(subject: &Subject) -> String {
    let sorts = subject.alphabet().sorts();
    let others = sorts.all().skip(1).map(|sort| format!(" and {} of `{}`", sorts.size(sort), sorts.name(sort)));
    counted(subject.alphabet().processes, "process") + &others.collect::<String>()
}

pub fn errors_text(errors_excluded: bool) -> &'static str {
    if errors_excluded {
        return "";
    }
    "Not every state was visited, so run-time errors are not excluded; `ptxc build` finds them all.\n"
}
