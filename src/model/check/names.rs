//! Declaring names and looking them up.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Checker;
use super::places::{Position, Reads};
use crate::diagnostic::{Diagnostic, Span, closest};
use crate::model::builtins::BuiltIn;
use crate::model::index::{Declaration, DeclarationId, Role};
use crate::model::{DefId, Domain, EnumId, Expr, Local, LocalId, ProcessId, SignalId, SortId, Type, VariableId};
use crate::syntax::{self, Name};

/// No spelling is suggested among more names than this.
const MAX_SUGGESTIONS: usize = 2000;
/// Nor for a longer name, since comparing two takes the product of their lengths.
const LONGEST_MISSPELLING: usize = 40;

pub struct Symbol<'a> {
    pub state: State<'a>,
    /// A `def` with parameters.
    pub callable: bool,
    pub read: bool,
    /// Assigned or emitted; for an enum, gone through member by member.
    pub written: bool,
}

#[derive(Clone)]
pub enum State<'a> {
    Waiting(Written<'a>),
    Resolving,
    Known(Meaning),
    Failed,
}

/// The text of a declaration that is not resolved yet.
#[derive(Clone, Copy)]
pub enum Written<'a> {
    Constant(&'a syntax::Expr),
    Signal(&'a syntax::Array),
    Variable(&'a syntax::Array, &'a syntax::Domain),
    Init(&'a syntax::Array, &'a syntax::Expr),
    Def(&'a [syntax::Binder], &'a syntax::Expr),
}

#[derive(Clone)]
pub enum Meaning {
    /// A constant or an enum member.
    Literal(Expr),
    Enum(EnumId),
    Sort(SortId),
    Input(SignalId),
    Output(SignalId),
    Variable(VariableId),
    /// A binder, a parameter, a `let` or an `init`.
    Local(LocalId),
    Def(DefId, Rc<Summary>),
    /// With the declaration of the instance's own `proc`, if it is replicated.
    Process(ProcessId, Option<DeclarationId>),
    Own(SortId),
}

/// What a use of a `def` brings with it.
pub struct Summary {
    pub reads: Reads,
    pub height: usize,
}

/// Where the checker stands. A declaration that is resolved on demand gets a scope of its own.
#[derive(Default)]
pub struct Scope<'a> {
    pub process: Option<DeclarationId>,
    /// What stands for the instance's own `proc` here.
    pub own: Option<LocalId>,
    /// The load whose block this is, and the inputs that it drives.
    pub load: Option<(&'a syntax::Load, Vec<SignalId>)>,
    pub position: Position,
    pub reads: Reads,
    /// The greatest depth that evaluation reaches from this scope.
    pub deepest: usize,
    locals: FxHashMap<&'a str, DeclarationId>,
    /// The locals in order, each with the one that it hides by mistake.
    order: Vec<(&'a str, Option<DeclarationId>)>,
    /// Where the innermost construct that binds names ends.
    end: u32,
}

impl<'a> Checker<'a> {
    pub(super) fn declaration(&self, id: DeclarationId) -> &Declaration {
        &self.index.declarations[id]
    }

    pub(super) fn add_symbol(&mut self, name: &Name, role: Role, scope: Span, state: State<'a>) -> DeclarationId {
        self.nameless |= name.text.is_empty();
        let (name, span) = (name.text.clone(), name.span);
        self.index.declarations.push(Declaration { name, span, role, scope, parent: None, detail: String::new() });
        let callable = matches!(state, State::Waiting(Written::Def([_, ..], _)));
        self.symbols.push(Symbol { state, callable, read: false, written: false });
        self.symbols.len() - 1
    }

    /// Declares a top-level name, or a member of the current process.
    pub(super) fn declare(&mut self, name: &'a Name, role: Role, scope: Span, state: State<'a>) -> DeclarationId {
        let id = self.add_symbol(name, role, scope, state);
        self.index.declarations[id].parent = self.scope.process;
        let key = (self.scope.process, name.text.as_str());
        self.refuse_clash(name);
        if let Some(earlier) = self.names.get(&key).copied() {
            // Uses of the name may mean either, so none of them is checked.
            self.symbols[earlier].state = State::Failed;
        } else {
            self.names.insert(key, id);
        }
        id
    }

    fn refuse_clash(&mut self, name: &Name) {
        let Some(earlier) = self.find(&name.text).filter(|_| !name.text.is_empty()) else { return };
        let earlier = self.declaration(earlier);
        let error = Diagnostic::error("E0202", format!("the name `{}` is declared twice", name.text))
            .at(name.span, "declared again here")
            .also(earlier.span, format!("it is {} already", earlier.role.noun()))
            .help("rename one of them; no name may hide another");
        self.report(error);
    }

    /// Declares a local until the end of the enclosing [`Checker::scoped`]. Without a type it silences its uses.
    pub(super) fn bind(&mut self, name: &'a Name, role: Role, shape: Option<(Type, Vec<Domain>)>) -> Option<LocalId> {
        let id = self.declare_in_scope(name, role);
        let (ty, axes) = shape?;
        let local = self.add_local(id, ty, axes);
        self.symbols[id].state = State::Known(Meaning::Local(local));
        Some(local)
    }

    /// The name has no meaning yet.
    pub(super) fn declare_in_scope(&mut self, name: &'a Name, role: Role) -> DeclarationId {
        self.refuse_clash(name);
        let id = self.add_symbol(name, role, Span { end: self.scope.end, ..name.span }, State::Failed);
        let hidden = self.scope.locals.insert(&name.text, id);
        self.scope.order.push((&name.text, hidden));
        id
    }

    pub(super) fn add_local(&mut self, id: DeclarationId, ty: Type, axes: Vec<Domain>) -> LocalId {
        self.index.declarations[id].detail = format!("{}: {}", self.show_axes(&axes), self.show_type(ty));
        let Declaration { name, span, .. } = self.declaration(id);
        self.model.locals.push(Local { name: name.clone(), span: *span, ty, axes });
        self.model.locals.len() - 1
    }

    /// Runs `check` on a construct whose locals end with `span`.
    pub(super) fn scoped<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> T) -> T {
        let (count, end) = (self.scope.order.len(), std::mem::replace(&mut self.scope.end, span.end));
        let result = check(self);
        for (name, hidden) in self.scope.order.drain(count..).rev() {
            match hidden {
                Some(hidden) => self.scope.locals.insert(name, hidden),
                None => self.scope.locals.remove(name),
            };
        }
        self.scope.end = end;
        result
    }

    /// Runs `check` in a fresh scope, at the top level or in a process.
    pub(super) fn inside<T>(&mut self, process: Option<DeclarationId>, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, Scope { process, ..Scope::default() });
        let result = check(self);
        self.scope = outer;
        result
    }

    /// The id of the process that `declaration` declares, and the declaration of its own `proc`.
    pub(super) fn process(&self, declaration: Option<DeclarationId>) -> Option<(ProcessId, Option<DeclarationId>)> {
        match self.symbols[declaration?].state {
            State::Known(Meaning::Process(process, own)) => Some((process, own)),
            _ => None,
        }
    }

    /// Gives the current instance's own `proc` a new local, if the process is replicated.
    pub(super) fn bind_own(&mut self) -> Option<LocalId> {
        let own = self.process(self.scope.process)?.1?;
        self.scope.own = Some(self.add_local(own, self.own_axis(self.scope.process)?.ty(), Vec::new()));
        self.scope.own
    }

    /// What numbers the instances of a replicated process.
    pub(super) fn own_axis(&self, process: Option<DeclarationId>) -> Option<Domain> {
        match self.symbols[self.process(process)?.1?].state {
            State::Known(Meaning::Own(sort)) => Some(Domain::Proc(sort)),
            _ => None,
        }
    }

    pub(super) fn find(&self, name: &str) -> Option<DeclarationId> {
        let declared = |process| self.names.get(&(process, name));
        self.scope.locals.get(name).or_else(|| declared(self.scope.process)).or_else(|| declared(None)).copied()
    }

    /// Finds a name and records the use.
    pub(super) fn lookup(&mut self, name: &Name) -> Option<DeclarationId> {
        match self.find(&name.text) {
            Some(id) => {
                self.index.references.push((name.span, id));
                Some(id)
            }
            None if self.is_excused(name) => None,
            None => self.fail(self.unknown(name)),
        }
    }

    /// Whether an unknown name needs no error of its own.
    pub(super) fn is_excused(&self, name: &Name) -> bool {
        self.nameless || name.text.is_empty() || self.skipped.contains(name.text.as_str()) || self.is_swamped()
    }

    /// A member of any process that has this name.
    pub(super) fn foreign_member(&self, name: &str) -> Option<&Declaration> {
        let is_member = |declared: &&Declaration| matches!(declared.role, Role::Variable | Role::Def | Role::Init);
        self.index.declarations.iter().filter(is_member).find(|member| member.name == name && member.parent.is_some())
    }

    pub(super) fn names_under(&self, process: Option<DeclarationId>) -> impl Iterator<Item = &'a str> {
        self.names.keys().take(MAX_SUGGESTIONS).filter(move |key| key.0 == process).map(|key| key.1)
    }

    fn unknown(&self, name: &Name) -> Diagnostic {
        let text = name.text.as_str();
        let error = Diagnostic::error("E0201", format!("unknown name `{text}`")).at(name.span, "not declared");
        if let Some(member) = self.foreign_member(text) {
            let process = member.parent.map_or("", |process| &self.declaration(process).name);
            let instance = if self.process(member.parent).is_some_and(|(_, own)| own.is_some()) { "[p]" } else { "" };
            let path = format!("{process}{instance}.{text}");
            let error = error.also(member.span, format!("a member of `{process}`")).help(format!("write `{path}`"));
            return if instance.is_empty() { error.fix(name.span, path) } else { error };
        }
        if BuiltIn::named(text).is_some() {
            return error.help(format!("`{text}` is a function: write `{text}(...)`"));
        }
        let locals = self.scope.locals.keys().copied().take(MAX_SUGGESTIONS);
        let visible = locals.chain(self.names_under(self.scope.process)).chain(self.names_under(None));
        match text {
            "int" | "integer" | "nat" | "double" | "real" => error.help("a number's type is a range, such as `0..7`"),
            "null" | "nil" | "NULL" => error.help("the value for no process is `none`").fix(name.span, "none"),
            _ => match likely(name, visible) {
                Some(declared) => suggest(error, name, [declared]),
                None => suggest(error, name, ["true", "false", "none", "bool", "proc"]),
            },
        }
    }
}

fn likely<'a>(name: &Name, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.text.len() > LONGEST_MISSPELLING { None } else { closest(&name.text, candidates) }
}

pub fn suggest<'a>(error: Diagnostic, name: &Name, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    match likely(name, candidates) {
        Some(meant) => error.help(format!("did you mean `{meant}`?")).fix(name.span, meant),
        None => error,
    }
}
