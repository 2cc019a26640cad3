//! What one file of a design has to know of the others.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cases::labels;
use super::effects::{Effects, add_effects};
use super::formals::Formals;
use super::keywords::is_name;
use super::outline::{Meaning, Module, Outline};
use super::statements::{CASES, Procedure};
use super::tokens::Tokens;

/// A digit that is neither 0 nor 1. A `?` is a z.
#[derive(Clone, Copy, PartialEq)]
pub enum Digit {
    X,
    Z,
}

#[derive(Default)]
pub struct Shared {
    constants: FxHashSet<String>,
    /// Each with the number of its unpacked dimensions.
    types: FxHashMap<String, usize>,
    /// For each name of a type, in a module or not, whether it always names an unsigned vector.
    is_unsigned: FxHashMap<String, bool>,
    /// The tasks that let time pass.
    pub waiting: FxHashSet<String>,
    /// Of the functions outside modules.
    pub effects: Effects,
    pub formals: Formals,
    /// The parameters and members of enums that may have each digit in them.
    constants_with: [FxHashSet<String>; 2],
    /// Whether a subroutine or the power-up may come to have each in a variable.
    is_stored: [bool; 2],
    /// The subroutines that an `initial` block may come to call.
    called_at_power_up: FxHashSet<String>,
}

impl Shared {
    pub fn new(texts: &[(&Tokens, &Outline)]) -> Shared {
        let mut shared = Shared::default();
        for &(tokens, outline) in texts {
            let outer = outline.procedures.iter().filter(|it| outline.module(it.tokens.start).is_none());
            add_effects(tokens, outer, &mut shared.effects);
            shared.formals.add(tokens, outline);
            // A type that is a parameter can be set to any other.
            for named in outline.declared(Meaning::Type).chain(outline.declared(Meaning::Constant)) {
                let is_unsigned = named.meaning == Meaning::Type && !named.may_be_signed(tokens);
                *shared.is_unsigned.entry(tokens.get(named.at).to_owned()).or_insert(true) &= is_unsigned;
            }
            for declaration in &outline.outer {
                let name = tokens.get(declaration.at).to_owned();
                match declaration.meaning {
                    Meaning::Constant => drop(shared.constants.insert(name)),
                    Meaning::Type => drop(shared.types.insert(name, declaration.dimensions)),
                    Meaning::Signal => {}
                }
            }
        }
        for digit in [Digit::X, Digit::Z] {
            shared.find_constants_with(digit, texts);
            shared.is_stored[digit as usize] = shared.is_stored_outside_blocks(digit, texts);
        }
        shared.find_calls_at_power_up(texts);
        let tasks = texts.iter().flat_map(|&(tokens, outline)| outline.procedures.iter().map(move |it| (tokens, it)));
        let mut tasks: Vec<_> = tasks.filter(|(_, procedure)| procedure.keyword == "task").collect();
        while let Some(position) = tasks.iter().position(|(tokens, task)| shared.first_wait(tokens, task).is_some()) {
            let (tokens, task) = tasks.swap_remove(position);
            shared.waiting.extend(task.name(tokens).map(|at| tokens.get(at).to_owned()));
        }
        shared
    }

    fn find_calls_at_power_up(&mut self, texts: &[(&Tokens, &Outline)]) {
        let (mut due, mut subroutines) = (Vec::new(), FxHashMap::<&str, Vec<_>>::default());
        for &(tokens, outline) in texts {
            for procedure in &outline.procedures {
                due.extend((procedure.keyword == "initial").then_some((tokens, procedure)));
                if let Some(name) = procedure.name(tokens) {
                    subroutines.entry(tokens.get(name)).or_default().push((tokens, procedure));
                }
            }
        }
        while let Some((tokens, procedure)) = due.pop() {
            for (name, called) in procedure.tokens.clone().filter_map(|at| subroutines.remove_entry(tokens.get(at))) {
                self.called_at_power_up.insert(name.to_owned());
                due.extend(called);
            }
        }
    }

    pub fn runs_at_power_up(&self, tokens: &Tokens, procedure: &Procedure) -> bool {
        let is_called = |name| self.called_at_power_up.contains(tokens.get(name));
        procedure.keyword == "initial" || procedure.name(tokens).is_some_and(is_called)
    }

    fn find_constants_with(&mut self, digit: Digit, texts: &[(&Tokens, &Outline)]) {
        // Each name with what gives it a value. Where an instance does so by position, any parameter may get it.
        let (mut values, mut all) = (Vec::new(), FxHashSet::default());
        for &(tokens, outline) in texts {
            for constant in outline.declared(Meaning::Constant) {
                let name = tokens.get(constant.at);
                values.extend(constant.value(tokens).map(|value| (Some(name), tokens, value)));
                all.insert(name.to_owned());
            }
            for at in tokens.all().filter(|&at| tokens.before(at, 2) != "module") {
                let given = match tokens.get(at) {
                    "#" if is_name(tokens.before(at, 1)) => tokens.inside(at + 1),
                    "defparam" => tokens.find(at..tokens.all().end, |token| token == ";").map(|end| at..end),
                    _ => None,
                };
                for value in given.into_iter().flat_map(|given| tokens.split(given, ",")) {
                    values.push(((tokens.get(value.start) == ".").then(|| tokens.get(value.start + 1)), tokens, value));
                }
            }
        }
        while let Some(position) = values.iter().position(|(_, tokens, it)| self.may_have(digit, tokens, it.clone())) {
            match values.swap_remove(position).0 {
                Some(name) => drop(self.constants_with[digit as usize].insert(name.to_owned())),
                None => return self.constants_with[digit as usize].extend(all),
            }
        }
    }

    pub fn may_have(&self, digit: Digit, tokens: &Tokens, mut range: Range<usize>) -> bool {
        range.any(|at| {
            tokens.unknown_digits(at).any(|written| (written == 'x') == (digit == Digit::X))
                || self.constants_with[digit as usize].contains(tokens.get(at))
        })
    }

    fn has_outside_labels(&self, digit: Digit, tokens: &Tokens, procedure: &Procedure) -> bool {
        let cases = procedure.tokens.clone().filter(|&at| CASES.contains(&tokens.get(at)));
        let in_labels = FxHashSet::from_iter(cases.flat_map(|at| labels(tokens, at)).flatten());
        procedure.tokens.clone().any(|at| !in_labels.contains(&at) && self.may_have(digit, tokens, at..at + 1))
    }

    /// In a subroutine, an argument of one, an `initial` block or the initial value of a signal.
    fn is_stored_outside_blocks(&self, digit: Digit, texts: &[(&Tokens, &Outline)]) -> bool {
        let procedures =
            texts.iter().flat_map(|&(tokens, outline)| outline.procedures.iter().map(move |it| (tokens, it)));
        let names =
            FxHashSet::from_iter(procedures.clone().filter_map(|(tokens, it)| Some(tokens.get(it.name(tokens)?))));
        let is_given = |&(tokens, outline): &(&Tokens, &Outline)| {
            let calls = tokens.all().filter(|&at| names.contains(tokens.get(at)));
            let variables =
                outline.declared(Meaning::Signal).filter(|it| it.keyword(tokens, &["wire", "tri"]).is_none());
            let values = variables.filter_map(|it| it.value(tokens));
            calls.filter_map(|at| tokens.inside(at + 1)).chain(values).any(|it| self.may_have(digit, tokens, it))
        };
        texts.iter().any(is_given)
            || procedures.clone().any(|(tokens, it)| !it.is_always() && self.has_outside_labels(digit, tokens, it))
    }

    /// Whether a variable may have the digit when Yosys elaborates this procedure.
    pub fn may_store(&self, digit: Digit, tokens: &Tokens, procedure: &Procedure) -> bool {
        self.is_stored[digit as usize] || self.has_outside_labels(digit, tokens, procedure)
    }

    /// Where the body first holds up the statements after it.
    pub fn first_wait(&self, tokens: &Tokens, procedure: &Procedure) -> Option<usize> {
        let is_combinational = procedure.events(tokens).is_some() && !procedure.is_clocked(tokens);
        let mut body = procedure.body(tokens);
        while let Some(at) = body.next() {
            let is_late_write = tokens.before(at, 2) == "<" && tokens.before(at, 1) == "=";
            let waits = match tokens.get(at) {
                "@" | "##" | "wait" | "wait_order" | "fork" | "forever" => true,
                "#" if ["assert", "assume", "cover"].contains(&tokens.before(at, 1)) => false,
                "#" => !is_combinational && (!is_late_write || procedure.keyword == "initial"),
                name => self.waiting.contains(name),
            };
            if waits {
                return Some(at);
            }
            body.start = tokens.after(at);
        }
        None
    }

    pub fn is_constant(&self, module: Option<&Module>, name: &str) -> bool {
        match module.map(|module| module.declarations(name)) {
            None | Some([]) => self.constants.contains(name) || self.types.contains_key(name),
            Some(declarations) => declarations.iter().all(|declaration| declaration.meaning != Meaning::Signal),
        }
    }

    pub fn is_unsigned_type(&self, name: &str) -> bool {
        self.is_unsigned.get(name) == Some(&true)
    }

    /// How many unpacked dimensions it has, if the name is that of a type.
    pub fn type_dimensions(&self, module: Option<&Module>, name: &str) -> Option<usize> {
        let own =
            module.into_iter().flat_map(|module| module.declarations(name)).find(|it| it.meaning == Meaning::Type);
        own.map(|declaration| declaration.dimensions).or(self.types.get(name).copied())
    }
}
