//! Refuses the procedures that a simulator runs at other times than synthesis assumes.
//!
//! Yosys passes over whatever waits inside a block, and takes a block without a clock to follow all that it reads.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::assertions::is_alarm;
use super::editor::{Editor, unsupported};
use super::outline::{Meaning, Module, declarations, mentions, reference};
use super::statements::{Procedure, after_reference, assignment, loops, simple_statements};
use super::tokens::Tokens;
use crate::diagnostic::Diagnostic;

/// Whether these statements do more than print.
fn has_effect(tokens: &Tokens, body: Range<usize>) -> bool {
    let only_prints = |first: &str| first.starts_with('$') && !is_alarm(first) && !first.starts_with("$readmem");
    simple_statements(tokens, body).iter().any(|statement| !only_prints(tokens.get(statement.start)))
}

/// Whether the second reference is a part of the first.
fn covers(whole: &str, part: &str) -> bool {
    part.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.']))
}

fn refuse_wait(editor: &mut Editor, procedure: &Procedure) {
    let tokens = editor.tokens;
    let Some(at) = editor.shared.first_wait(tokens, procedure) else { return };
    let is_in_assignment = tokens.before(at, 1) == "=";
    let matters = if procedure.is_always() { procedure.body(tokens) } else { at..procedure.tokens.end };
    if is_in_assignment || has_effect(tokens, matters) {
        let error = unsupported(format!("`{}` makes this block wait, which is not supported", tokens.get(at)));
        let help = "a block may wait only at its head, as in `always @(posedge clk)`; a delay may follow `<=`";
        editor.refuse(at, error.help(help));
    }
}

/// What a block without a clock assigns with `=`.
#[derive(Default)]
struct Targets<'a> {
    places: FxHashSet<usize>,
    names: FxHashSet<&'a str>,
    /// Those that it assigns as a whole.
    whole: FxHashSet<&'a str>,
    locals: FxHashSet<&'a str>,
}

impl<'a> Targets<'a> {
    fn new(tokens: &Tokens<'a>, procedure: &Procedure) -> Targets<'a> {
        let (mut targets, body) = (Targets::default(), procedure.body(tokens));
        let counters = loops(tokens, body.clone()).into_iter().map(|(variable, _)| (variable, true));
        let assignments = simple_statements(tokens, body).into_iter().filter_map(|it| assignment(tokens, it.start));
        let written = assignments.flat_map(|it| it.targets.into_iter().map(move |at| (at, it.is_blocking)));
        for (at, is_blocking) in written.chain(counters) {
            targets.places.insert(at);
            targets.names.extend(is_blocking.then(|| tokens.get(at)));
            targets.whole.extend((is_blocking && after_reference(tokens, at) == at + 1).then(|| tokens.get(at)));
        }
        targets.locals = declarations(tokens, procedure.tokens.clone()).iter().map(|it| tokens.get(it.at)).collect();
        targets
    }
}

/// The checks of one module.
struct Sensitivity<'a> {
    editor: &'a Editor<'a>,
    module: &'a Module<'a>,
    /// What each function and task names, but for its own variables.
    subroutines: FxHashMap<&'a str, Vec<&'a str>>,
    /// What a call outside an `initial` block may set.
    passed: FxHashSet<&'a str>,
}

impl<'a> Sensitivity<'a> {
    fn new(editor: &'a Editor<'a>, module: &'a Module<'a>) -> Sensitivity<'a> {
        let tokens = editor.tokens;
        let outside = |procedure: &Procedure| {
            let (name, own) = (tokens.get(procedure.name(tokens)?), Targets::new(tokens, procedure));
            let named = mentions(tokens, procedure.body(tokens)).into_iter().filter(|at| !own.places.contains(at));
            let is_own = |it: &&str| own.locals.contains(it) || own.whole.contains(it);
            Some((name, named.map(|at| tokens.get(at)).filter(|it| !is_own(it)).collect()))
        };
        let procedures = editor.outline.within(module);
        let setters = procedures.iter().filter(|it| it.has_outputs(tokens)).filter_map(|it| it.name(tokens));
        let setters: FxHashSet<&str> = setters.map(|at| tokens.get(at)).collect();
        let bodies = procedures.iter().filter(|it| it.keyword != "initial").flat_map(|it| it.body(tokens));
        let arguments = bodies.filter(|&at| setters.contains(tokens.get(at))).filter_map(|at| tokens.inside(at + 1));
        let passed = arguments.flatten().map(|at| tokens.get(at)).collect();
        Sensitivity { editor, module, subroutines: procedures.iter().filter_map(outside).collect(), passed }
    }

    /// Only an `initial` block or its declaration gives it a value, as with a table.
    fn is_steady(&self, name: &str) -> bool {
        let (tokens, outline) = (self.editor.tokens, self.editor.outline);
        let is_initial = |&at: &usize| outline.procedure(at).is_some_and(|it| it.keyword == "initial");
        let is_loaded = |procedure: &Procedure| {
            procedure.keyword == "initial" && procedure.tokens.clone().any(|at| tokens.get(at) == name)
        };
        let is_variable =
            |first: usize| (1..12).map(|it| tokens.before(first, it)).take_while(|it| *it != ";").any(|it| it == "reg");
        let is_preset =
            self.module.declarations(name).iter().any(|it| tokens.get(it.at + 1) == "=" && is_variable(it.first));
        let is_array = self.module.declarations(name).iter().any(|it| it.dimensions > 0);
        match self.module.writes.get(name) {
            _ if self.passed.contains(name) => false,
            Some(writes) => writes.iter().all(is_initial),
            None => is_preset || is_array && outline.within(self.module).iter().any(is_loaded),
        }
    }

    /// The signals of the module that a call reads other than through its arguments.
    fn read_by(&self, subroutine: &'a str) -> Vec<&'a str> {
        let (mut seen, mut waiting, mut signals) = (FxHashSet::default(), vec![subroutine], Vec::new());
        while let Some(name) = waiting.pop() {
            match self.subroutines.get(name) {
                _ if !seen.insert(name) => {}
                Some(named) => waiting.extend(named),
                None if self.module.declares(name, Meaning::Signal) && !self.is_steady(name) => signals.push(name),
                None => {}
            }
        }
        signals
    }

    /// A call in the range that reads a signal whose change wakes nothing.
    fn stale_call(&self, range: Range<usize>, wakes: impl Fn(&str) -> bool) -> Option<(usize, Diagnostic)> {
        let tokens = self.editor.tokens;
        let mut calls = mentions(tokens, range).into_iter().filter(|&at| self.subroutines.contains_key(tokens.get(at)));
        calls.find_map(|at| {
            let signal = self.read_by(tokens.get(at)).into_iter().find(|signal| !wakes(signal))?;
            let message = format!("`{}` reads `{signal}`, but is not called again when that changes", tokens.get(at));
            let error = unsupported(message).note("a simulator keeps the old result, and synthesis does not");
            Some((at, error.help("pass it as an argument, or make the call in `always_comb`")))
        })
    }

    fn is_listed(&self, listed: &[String], at: usize) -> bool {
        let (tokens, read) = (self.editor.tokens, reference(self.editor.tokens, at));
        let whole =
            self.module.declarations(tokens.get(at)).iter().filter_map(|declaration| declaration.packed(tokens));
        let mut whole =
            whole.map(|range| format!("{}[{}]", tokens.get(at), range.map(|at| tokens.get(at)).collect::<String>()));
        listed.iter().any(|item| covers(item, &read)) || whole.any(|whole| listed.contains(&whole))
    }

    /// Whether the block ends with `result = register;`, and the register here only ever takes that result. A change of
    /// the register then leaves the result as it is.
    fn holds_result(&self, procedure: &Procedure, at: usize) -> bool {
        let (tokens, body) = (self.editor.tokens, procedure.body(self.editor.tokens));
        let (result, register) = (tokens.before(at, 2), tokens.get(at));
        let is_loop = |at: usize| ["while", "repeat", "foreach", "forever"].contains(&tokens.get(at));
        let is_last = simple_statements(tokens, body.clone()).last() == Some(&(at - 2..at + 2))
            && tokens.before(at, 1) == "="
            && !body.clone().any(is_loop)
            && loops(tokens, body).iter().all(|(_, turns)| !turns.contains(&at));
        let range = |name: &str| {
            let declaration = self.module.declarations(name).iter().rfind(|it| it.at < at)?;
            Some(tokens.joined(declaration.packed(tokens).unwrap_or_default()))
        };
        let writes = |name: &str| self.module.writes.get(name).into_iter().flatten().copied();
        let is_beside = |write: usize| {
            let between = write.min(procedure.tokens.end)..write.max(procedure.tokens.end);
            let mut steps = between.map(|at| i32::from(tokens.get(at) == "begin") - i32::from(tokens.get(at) == "end"));
            steps.try_fold(0, |depth, step| Some(depth + step).filter(|&depth| depth >= 0)) == Some(0)
        };
        let is_result = |name: &str| {
            let copies = |write: usize| {
                (write - 1..write + 4).map(|at| tokens.get(at)).eq(["assign", name, "=", result, ";"])
                    && is_beside(write)
            };
            range(name) == range(register) && (name == result || writes(name).any(copies))
        };
        let takes_result = |write: usize| {
            [1, 2, 4].map(|after| tokens.get(write + after)) == ["<", "=", ";"] && is_result(tokens.get(write + 3))
        };
        is_last
            && self.module.declarations(result).len() == 1
            && is_result(result)
            && !self.passed.contains(register)
            && writes(result).all(|write| procedure.tokens.contains(&write))
            && writes(register).next().is_some()
            && writes(register).all(takes_result)
    }

    fn stale_block(&self, procedure: &Procedure) -> Option<(usize, Diagnostic)> {
        let (tokens, body) = (self.editor.tokens, procedure.body(self.editor.tokens));
        let (targets, mut variables) = (Targets::new(tokens, procedure), self.editor.variables(body.clone()));
        variables.retain(|&at| !targets.locals.contains(tokens.get(at)) && tokens.get(at + 1) != "(");
        let named: FxHashSet<&str> = variables.iter().map(|&at| tokens.get(at)).collect();
        let events = procedure.events(tokens)?;
        if events.is_empty() {
            return self.stale_call(body, |signal| named.contains(signal));
        }
        let items = tokens.split(events, ",").into_iter().flat_map(|part| tokens.split(part, "or"));
        let listed: Vec<String> = items.map(|item| tokens.bare(item).map(|at| tokens.get(at)).collect()).collect();
        let is_own = |name: &str| {
            let is_here = |at: &usize| procedure.tokens.contains(at);
            targets.whole.contains(name)
                || targets.names.contains(name) && self.module.writes.get(name).into_iter().flatten().all(is_here)
        };
        let statements = simple_statements(tokens, body.clone()).into_iter();
        let printed: FxHashSet<usize> =
            statements.filter(|it| tokens.get(it.start).starts_with('$')).flatten().collect();
        let is_missing = |&at: &usize| {
            let name = tokens.get(at);
            let is_no_input = targets.places.contains(&at) || is_own(name) || self.subroutines.contains_key(name);
            let is_harmless = || self.is_steady(name) || printed.contains(&at) || self.holds_result(procedure, at);
            !(is_no_input || self.is_listed(&listed, at) || is_harmless())
        };
        let Some(at) = variables.into_iter().find(is_missing) else {
            return self.stale_call(body, |signal| is_own(signal) || listed.iter().any(|item| item == signal));
        };
        let error = unsupported(format!("this block reads `{}`, which is not in its sensitivity list", tokens.get(at)));
        Some((
            at,
            error
                .note("a simulator keeps the old result when it changes, and synthesis does not")
                .help("write `always @*`"),
        ))
    }

    /// The expressions of an item that a simulator evaluates each on its own: the assignments of a list, or connections.
    fn continuous_parts(&self, item: Range<usize>) -> Vec<Range<usize>> {
        let tokens = self.editor.tokens;
        let parts = |part: Range<usize>| {
            if tokens.find(part.clone(), |token| token == "=").is_some() {
                return vec![part];
            }
            let outer =
                std::iter::successors(Some(part.start), |&at| Some(tokens.after(at))).take_while(|&at| at < part.end);
            let lists = outer.filter_map(|at| tokens.inside(at)).filter(|list| list.end < part.end);
            lists.flat_map(|list| tokens.split(list, ",")).collect()
        };
        tokens.split(item, ",").into_iter().flat_map(parts).collect()
    }

    fn stale(&self) -> Vec<(usize, Diagnostic)> {
        let (tokens, outline) = (self.editor.tokens, self.editor.outline);
        let blocks = outline.within(self.module).iter().filter(|it| it.is_always() && !it.is_clocked(tokens));
        let blocks = blocks.filter(|block| has_effect(tokens, block.body(tokens)));
        let mut found: Vec<_> = blocks.filter_map(|block| self.stale_block(block)).collect();
        // A continuous assignment or a connection follows only the names in it. An assertion has its clock.
        let mut start = self.module.tokens.start;
        for at in self.module.tokens.clone().filter(|_| !self.subroutines.is_empty()) {
            if outline.procedure(at).is_some() {
                start = at + 1;
            } else if tokens.get(at) == ";" {
                let item = std::mem::replace(&mut start, at + 1)..at;
                let has = |word: &str| item.clone().any(|at| tokens.get(at) == word);
                let is_other =
                    ["property", "sequence", "@", "|->", "|=>", "##", "final", "modport"].into_iter().any(has);
                let parts = if !is_other || has("assign") || has("wire") {
                    self.continuous_parts(item.clone())
                } else {
                    Vec::new()
                };
                for part in parts {
                    let named: FxHashSet<&str> =
                        mentions(tokens, part.clone()).into_iter().map(|at| tokens.get(at)).collect();
                    found.extend(self.stale_call(part, |signal| named.contains(signal)));
                }
            }
        }
        found
    }
}

pub fn refuse_other_timing(editor: &mut Editor) {
    let (tokens, outline) = (editor.tokens, editor.outline);
    for procedure in outline.procedures.iter().filter(|procedure| !procedure.is_subroutine()) {
        refuse_wait(editor, procedure);
        // Slang warns of every list, so that one which is not seen here is refused too.
        if let Some(events) = procedure.events(tokens).filter(|it| !it.is_empty() && !procedure.is_clocked(tokens)) {
            editor.edited.replace_all(events, "*");
        }
    }
    for module in &outline.modules {
        for (at, error) in Sensitivity::new(editor, module).stale() {
            editor.refuse(at, error);
        }
    }
}
