//! The checks that both file formats share: registers are held where they are used, and no letter has two transitions.

use std::fmt::Display;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::automaton::{Automaton, Mode, Register, State, Transition};
use crate::diagnostic::{Diagnostic, Source, Span};

/// Further errors, or warnings, would only bury the first ones.
const MAX_DIAGNOSTICS: usize = 20;

pub struct Compiled {
    pub automaton: Automaton,
    pub warnings: Vec<Diagnostic>,
    /// The names that `-D` can set.
    pub constants: Vec<String>,
}

/// Where the parts of a transition are written.
#[derive(Clone, Copy)]
pub struct Places {
    pub register: Span,
    pub to: Span,
}

pub struct Builder {
    source: Arc<Source>,
    pub states: Vec<State>,
    tags: FxHashMap<String, usize>,
    transitions: Vec<Transition>,
    /// For a pair of states, two of the registers that only the second holds. One of them may be stored in.
    gained: FxHashMap<(usize, usize), [Option<Register>; 2]>,
    errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

impl Builder {
    pub fn new(source: &Arc<Source>) -> Builder {
        Builder {
            source: source.clone(),
            states: Vec::new(),
            tags: FxHashMap::default(),
            transitions: Vec::new(),
            gained: FxHashMap::default(),
            errors: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// A line in a loop is reported once, however many of its instances are at fault.
    pub fn report(&mut self, diagnostic: Diagnostic) {
        let kept = if diagnostic.is_error() { &mut self.errors } else { &mut self.warnings };
        let is_repeat = |other: &Diagnostic| other.code == diagnostic.code && other.span() == diagnostic.span();
        if kept.len() < MAX_DIAGNOSTICS && !kept.iter().any(is_repeat) {
            kept.push(diagnostic.in_source(&self.source));
        }
    }

    /// Whether a reader may as well stop.
    pub fn is_swamped(&self) -> bool {
        self.errors.len() == MAX_DIAGNOSTICS
    }

    pub fn add_state(&mut self, name: String, mut registers: Vec<Register>, span: Span) -> usize {
        registers.sort_unstable();
        registers.dedup();
        self.states.push(State { name, registers, span });
        self.states.len() - 1
    }

    pub fn tag(&mut self, name: String) -> usize {
        let next = self.tags.len();
        *self.tags.entry(name).or_insert(next)
    }

    pub fn add_transition(&mut self, transition: Transition, places: Places) -> Result<(), Diagnostic> {
        let (from, to) = (&self.states[transition.from], &self.states[transition.to]);
        let gained = *self.gained.entry((transition.from, transition.to)).or_insert_with(|| {
            let mut gained = to.registers.iter().copied().filter(|&register| from.slot(register).is_none());
            [gained.next(), gained.next()]
        });
        if transition.mode == Mode::Read && from.slot(transition.register).is_none() {
            return Err(reads_nothing(from, transition.register, places.register));
        }
        if let Some(register) = gained.into_iter().flatten().find(|&r| Some(r) != transition.stores_in()) {
            return Err(left_empty(from, to, register, places.to));
        }
        self.transitions.push(transition);
        Ok(())
    }

    /// `start` is the initial state and where it is named. A reader that found none has reported why.
    pub fn finish(mut self, start: Option<(usize, Span)>) -> Result<Compiled, Vec<Diagnostic>> {
        let mut tags = vec![String::new(); self.tags.len()];
        self.tags.drain().for_each(|(name, number)| tags[number] = name);
        let transitions = self.deterministic_transitions(&tags);
        if let Some((start, span)) = start
            && !self.states[start].registers.is_empty()
        {
            self.report(starts_full(&self.states[start], span));
        }
        let Some((start, _)) = start.filter(|_| self.errors.is_empty()) else {
            self.errors.sort_by_key(Diagnostic::span);
            return Err(self.errors);
        };
        let automaton = Automaton::new(self.source.clone(), std::mem::take(&mut self.states), start, tags, transitions);
        self.warn_of_unreachable(&automaton);
        self.warnings.sort_by_key(Diagnostic::span);
        Ok(Compiled { automaton, warnings: self.warnings, constants: Vec::new() })
    }

    fn deterministic_transitions(&mut self, tags: &[String]) -> Vec<Transition> {
        let mut transitions = std::mem::take(&mut self.transitions);
        transitions.sort_by_key(Transition::key);
        let mut blamed = FxHashSet::default();
        transitions.dedup_by(|second, first| {
            let overlap = first.key() == second.key();
            let is_copy = (first.mode, first.register, first.to) == (second.mode, second.register, second.to);
            if overlap && blamed.insert((second.span, is_copy)) {
                let describe = if is_copy { repeated } else { nondeterministic };
                self.report(describe(&self.states, &tags[first.tag], first, second));
            }
            overlap
        });
        transitions
    }

    /// A family of states is often declared wider than it is used, so only one that is never entered is reported.
    fn warn_of_unreachable(&mut self, automaton: &Automaton) {
        let states = automaton.states.iter().zip(automaton.reachable());
        let mut settled: FxHashSet<Span> =
            states.filter(|&(_, reached)| reached).map(|(state, _)| state.span).collect();
        for state in automaton.states.iter().filter(|state| settled.insert(state.span)).take(MAX_DIAGNOSTICS) {
            let message = format!("no word leads to state `{}`", self.source.slice(state.span).trim());
            self.report(Diagnostic::warning("W0701", message).at(state.span, "never entered"));
        }
    }
}

pub fn not_a_register(text: impl Display, span: Span) -> Diagnostic {
    Diagnostic::error("E0707", format!("`{text}` is not a register"))
        .at(span, format!("expected a whole number from 0 to {}", Register::MAX))
}

fn holdings(state: &State) -> String {
    let runs: Vec<String> = (state.registers.chunk_by(|a, b| a + 1 == *b))
        .map(|run| match run {
            [first, _, .., last] => format!("{first} to {last}"),
            _ => run.iter().map(Register::to_string).collect::<Vec<_>>().join(", "),
        })
        .take(9)
        .enumerate()
        .map(|(index, run)| if index == 8 { "...".to_owned() } else { run })
        .collect();
    match state.registers.len() {
        0 => format!("`{}` holds no register", state.name),
        1 => format!("`{}` holds register {}", state.name, runs[0]),
        _ => format!("`{}` holds registers {}", state.name, runs.join(", ")),
    }
}

fn reads_nothing(from: &State, register: Register, span: Span) -> Diagnostic {
    Diagnostic::error("E0701", format!("register {register} is not available in state `{}`", from.name))
        .at(span, format!("register {register} is read here"))
        .also(from.span, holdings(from))
        .help("a transition can read only a register that the state it leaves holds")
}

fn left_empty(from: &State, to: &State, register: Register, span: Span) -> Diagnostic {
    Diagnostic::error("E0702", format!("state `{}` holds register {register}, but nothing is put in it", to.name))
        .at(span, format!("register {register} would be empty here"))
        .also(from.span, holdings(from))
        .help("a transition can pass on the registers of the state it leaves, and the one that it stores in")
}

fn starts_full(start: &State, span: Span) -> Diagnostic {
    Diagnostic::error("E0703", format!("the initial state `{}` holds registers", start.name))
        .at(span, "nothing has been stored yet")
        .also(start.span, holdings(start))
        .help("start in a state that holds no register")
}

fn nondeterministic(states: &[State], tag: &str, first: &Transition, second: &Transition) -> Diagnostic {
    let datum = match first.mode {
        Mode::Read => format!("the datum in register {}", first.register),
        _ => "a datum never seen before".to_owned(),
    };
    let effect = |transition: &Transition| match transition.stores_in() {
        Some(register) => format!("stores it in register {register} and goes to `{}`", states[transition.to].name),
        None => format!("goes to `{}`", states[transition.to].name),
    };
    let message = format!("state `{}` has two transitions on `{tag}` with {datum}", states[first.from].name);
    let error = Diagnostic::error("E0704", message)
        .help("the automaton must be deterministic: give the two different tags, or remove one");
    if first.span == second.span {
        error.at(first.span, format!("one round of the loop {}; another {}", effect(first), effect(second)))
    } else {
        error
            .at(second.span, format!("the other {}", effect(second)))
            .also(first.span, format!("one {}", effect(first)))
    }
}

fn repeated(states: &[State], tag: &str, first: &Transition, second: &Transition) -> Diagnostic {
    let message = format!("state `{}` has the same transition on `{tag}` twice", states[first.from].name);
    let warning = Diagnostic::warning("W0702", message);
    if first.span == second.span {
        warning.at(first.span, "two rounds of the loop give the same transition")
    } else {
        warning.at(second.span, "this adds nothing").also(first.span, "first given here")
    }
}
