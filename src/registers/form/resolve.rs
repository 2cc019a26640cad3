//! Resolves an automaton's declarations and statements. A method that returns `None` has reported why.

use rustc_hash::FxHashMap;

use super::evaluate::{Evaluator, truth};
use super::program::{Binders, Family, Program, StateTerm, Statement, Term, TransitionTerm, Type};
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, Span, Topic, closest};
use crate::model::{Define, ExprKind};
use crate::number::Rational;
use crate::registers::Mode;
use crate::registers::build::Builder;
use crate::registers::xml::OPERATIONS;
use crate::syntax::{self, Array, DomainKind, Expr, File, Indexed, ItemKind, Name, Registers, StatementKind};

const MODES: [(&str, Mode); 3] = [("read", Mode::Read), ("fresh", Mode::Fresh), ("new", Mode::New)];

#[derive(Clone, Copy)]
pub enum Global<'a> {
    Constant(&'a Expr),
    Family(usize, &'a Array),
}

enum Progress {
    Started,
    Done(Option<(Rational, Type)>),
}

pub struct Resolver<'a> {
    builder: &'a mut Builder,
    defines: &'a [Define],
    pub globals: FxHashMap<&'a str, (Global<'a>, Span)>,
    constants: FxHashMap<&'a str, Progress>,
    /// The binders in scope, outermost first.
    pub locals: Vec<(Option<&'a Name>, Type)>,
    /// How many expressions and binders enclose the current one, through constants too.
    pub depth: usize,
    /// For evaluating constants.
    budget: Budget,
    failed: bool,
}

pub fn resolve<'a>(file: &'a File, defines: &'a [Define], budget: Budget, builder: &'a mut Builder) -> Option<Program> {
    let (globals, constants, locals) = Default::default();
    let mut resolver = Resolver { builder, defines, globals, constants, locals, depth: 0, budget, failed: false };
    let constants = resolver.declare_globals(file);
    let (mut families, mut statements) = (Vec::new(), Vec::new());
    for item in &file.items {
        match &item.kind {
            ItemKind::State { array, holds } => families.extend(resolver.family(array, holds)),
            ItemKind::Transitions(statement) => statements.extend(resolver.statement(statement)),
            _ => {}
        }
    }
    let start = resolver.start(file);
    resolver.check_unused(&constants);
    let constants = constants.iter().map(|name| name.text.clone()).collect();
    Some(Program { constants, families, start: start.filter(|_| !resolver.failed)?, statements })
}

impl<'a> Resolver<'a> {
    pub fn fail<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.failed = true;
        self.builder.report(error);
        None
    }

    /// Whether to skip the search for a similar name, since no more errors will be shown.
    pub fn is_swamped(&self) -> bool {
        self.builder.is_swamped()
    }

    /// Returns the constants.
    fn declare_globals(&mut self, file: &'a File) -> Vec<&'a Name> {
        let (mut constants, mut families) = (Vec::new(), 0);
        for item in &file.items {
            let (name, global) = match &item.kind {
                ItemKind::Const(name, value) => (name, Global::Constant(value)),
                ItemKind::State { array, .. } => (&array.name, Global::Family(families, array)),
                _ => continue,
            };
            if self.check_is_new(name).is_some() {
                self.globals.insert(&name.text, (global, name.span));
                match global {
                    Global::Constant(_) => constants.push(name),
                    Global::Family(..) => families += 1,
                }
            }
        }
        constants
    }

    pub fn check_is_new(&mut self, name: &Name) -> Option<()> {
        let local = self.locals.iter().filter_map(|&(local, _)| local).find(|local| local.text == name.text);
        let global = self.globals.get(name.text.as_str()).map(|&(_, span)| span);
        let Some(first) = local.map(|local| local.span).or(global) else { return Some(()) };
        let error = Diagnostic::error("E0202", format!("`{}` is declared twice", name.text));
        self.fail(
            error.at(name.span, "declared again here").also(first, "also declared here").help("rename one of them"),
        )
    }

    /// A constant is evaluated when it is first needed, so those that are left were never used.
    fn check_unused(&mut self, constants: &[&'a Name]) {
        let unused: Vec<_> = constants.iter().filter(|name| !self.constants.contains_key(name.text.as_str())).collect();
        for name in unused {
            self.constant(name);
            let warning = Diagnostic::warning("W0201", format!("the constant `{}` has no effect", name.text))
                .about(Topic::Unused);
            self.builder.report(warning.at(name.span, "no state or transition depends on it"));
        }
    }

    pub fn constant(&mut self, name: &'a Name) -> Option<(Rational, Type)> {
        let &(Global::Constant(expression), declared) = self.globals.get(name.text.as_str())? else { return None };
        match self.constants.get(name.text.as_str()) {
            Some(Progress::Done(value)) => return value.clone(),
            Some(Progress::Started) => {
                let error = Diagnostic::error("E0203", format!("the constant `{}` depends on itself", name.text));
                return self.fail(error.at(name.span, "its value is needed here").also(declared, "to work out this"));
            }
            None => self.constants.insert(&name.text, Progress::Started),
        };
        let outer = std::mem::take(&mut self.locals);
        let value = self.term(expression).and_then(|term| Some((self.value_of(&name.text, &term)?, term.ty)));
        self.locals = outer;
        self.constants.insert(&name.text, Progress::Done(value.clone()));
        value
    }

    fn value_of(&mut self, constant: &str, term: &Term) -> Option<Rational> {
        let Some(define) = self.defines.iter().rfind(|define| define.name == constant) else {
            let mut evaluator = Evaluator::new(self.budget.clone());
            let value = evaluator.value(term);
            self.budget = evaluator.budget;
            return value.map_or_else(|error| self.fail(error), Some);
        };
        let error = match (define.evaluate().map(|given| given.kind), term.ty) {
            (Ok(ExprKind::Number(value)), Type::Number) => return Some(value),
            (Ok(ExprKind::Bool(value)), Type::Boolean) => return Some(truth(value)),
            (Ok(_), ty) => {
                Diagnostic::error("E0320", format!("`-D {constant}={}` is not {}", define.value, ty.described()))
            }
            (Err(error), _) => error,
        };
        self.fail(error.at(term.span, format!("`{constant}` is {}", term.ty.described())))
    }

    fn family(&mut self, array: &'a Array, holds: &'a [Registers]) -> Option<Family> {
        self.scoped(|this| {
            let binders = all(array.axes.iter().map(|axis| this.bind(axis.name.as_ref(), &axis.domain)));
            let holds = all(holds.iter().map(|Registers { first, last }| {
                let (first, last) = (this.typed(first, Type::Number), this.optional(last.as_ref(), Type::Number));
                first.zip(last)
            }));
            let axes = Binders { binders: binders?, filter: None };
            Some(Family { name: array.name.text.clone(), span: array.name.span, axes, holds: holds? })
        })
    }

    fn start(&mut self, file: &'a File) -> Option<StateTerm> {
        let start = |item: &'a syntax::Item| if let ItemKind::Start(state) = &item.kind { Some(state) } else { None };
        match file.items.iter().filter_map(start).collect::<Vec<_>>()[..] {
            [only] => self.state(only),
            [] => self.fail(
                Diagnostic::error("E0715", "the automaton has no initial state")
                    .at(file.name().map(|name| name.span).unwrap_or_default(), "")
                    .help("name one that holds no register: `start STATE;`"),
            ),
            [first, second, ..] => self.fail(
                Diagnostic::error("E0715", "the automaton has two initial states")
                    .at(second.span, "the second")
                    .also(first.span, "the first")
                    .help("a deterministic automaton has one `start`"),
            ),
        }
    }

    fn block(&mut self, block: &'a syntax::Block) -> Option<Vec<Statement>> {
        all(block.statements.iter().map(|statement| self.statement(statement)))
    }

    fn statement(&mut self, statement: &'a syntax::Statement) -> Option<Statement> {
        match &statement.kind {
            StatementKind::On(transition) => self.transition(transition, statement.span).map(Statement::On),
            StatementKind::For(binders, body) => self.scoped(|this| {
                let (binders, body) = (this.binders(binders), this.block(body));
                Some(Statement::For(binders?, body?))
            }),
            StatementKind::If(arms, otherwise) => {
                let arms = all(arms.iter().map(|(test, body)| self.typed(test, Type::Boolean).zip(self.block(body))));
                let otherwise = otherwise.as_ref().map_or(Some(Vec::new()), |block| self.block(block));
                Some(Statement::If(arms?, otherwise?))
            }
            _ => unreachable!("the grammar allows no other statement in an automaton"),
        }
    }

    fn transition(&mut self, transition: &'a syntax::Transition, span: Span) -> Option<TransitionTerm> {
        let tag_indices = all(transition.tag.indices.iter().map(|index| self.term(index)));
        let (mode, register) = (self.mode(&transition.mode), self.typed(&transition.register, Type::Number));
        let (from, to) = (self.state(&transition.from), self.state(&transition.to));
        let tag = transition.tag.name.text.clone();
        Some(TransitionTerm {
            tag,
            tag_indices: tag_indices?,
            mode: mode?,
            register: register?,
            from: from?,
            to: to?,
            span,
        })
    }

    fn mode(&mut self, name: &Name) -> Option<Mode> {
        if let Some(&(_, mode)) = MODES.iter().find(|(word, _)| *word == name.text) {
            return Some(mode);
        }
        let in_xml = OPERATIONS.iter().find(|(word, _)| word.eq_ignore_ascii_case(&name.text));
        let same = in_xml.and_then(|(_, mode)| MODES.iter().find(|(_, ours)| ours == mode)).map(|&(word, _)| word);
        let error = Diagnostic::error("E0714", format!("`{}` is not a way to use a register", name.text))
            .at(name.span, "expected `read`, `fresh` or `new`")
            .note("`read` takes the datum in the register, `fresh` one that is in no register, `new` one never seen");
        self.fail(suggest(error, name, same.or_else(|| closest(&name.text, MODES.map(|(word, _)| word)))))
    }

    fn state(&mut self, state: &'a Indexed) -> Option<StateTerm> {
        let name = &state.name;
        let Some(&(Global::Family(family, array), declared)) = self.globals.get(name.text.as_str()) else {
            if self.is_swamped() {
                return None;
            }
            let states = self.globals.iter().filter(|(_, (global, _))| matches!(global, Global::Family(..)));
            let error = Diagnostic::error("E0706", format!("there is no state `{}`", name.text))
                .at(name.span, "not declared as a state")
                .help(format!("declare it: `state {};`", name.text));
            return self.fail(suggest(error, name, closest(&name.text, states.map(|(&name, _)| name))));
        };
        if state.indices.len() != array.axes.len() {
            let count = |count: usize| format!("{count} {}", if count == 1 { "index" } else { "indices" });
            let error = Diagnostic::error("E0303", format!("`{}` takes {}", name.text, count(array.axes.len())));
            return self.fail(
                error
                    .at(state.span, format!("this has {}", count(state.indices.len())))
                    .also(declared, "declared here"),
            );
        }
        let types = array.axes.iter().map(|axis| type_of(&axis.domain.kind));
        let indices = all(state.indices.iter().zip(types).map(|(index, ty)| self.typed(index, ty)))?;
        Some(StateTerm { family, indices, span: state.span })
    }
}

pub fn type_of(domain: &DomainKind) -> Type {
    if matches!(domain, DomainKind::Bool) { Type::Boolean } else { Type::Number }
}

/// Unlike `collect`, it goes on after a `None`, so that every error is reported.
pub fn all<T>(results: impl Iterator<Item = Option<T>>) -> Option<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}

pub fn suggest(error: Diagnostic, name: &Name, similar: Option<&str>) -> Diagnostic {
    match similar {
        Some(similar) => error.help(format!("did you mean `{similar}`?")).fix(name.span, similar),
        None => error,
    }
}
