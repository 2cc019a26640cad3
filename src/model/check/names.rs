//! Declaring names and looking them up.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Checker;
use super::places::{Position, Rank, Reads};
use super::sharing::Hoisted;
use super::signals::Port;
use super::values::{Axes, Value};
use crate::diagnostic::{Diagnostic, Source, Span, closest};
use crate::model::builtins::BuiltIn;
use crate::model::index::{Declaration, DeclarationId, Role};
use crate::model::{
    DefId, Domain, EnumId, Expr, Local, LocalId, ProcessId, STANDARD_LIBRARIES, Shape, SignalId, SortId, Type,
    VariableId,
};
use crate::syntax::{self, ItemKind, Name};

/// No spelling is suggested among more names than this.
const MAX_SUGGESTIONS: usize = 2000;
/// Nor for a longer name, since comparing two takes the product of their lengths.
const LONGEST_MISSPELLING: usize = 40;

/// What a name is declared in.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    File(u32),
    Process(DeclarationId),
}

pub struct Symbol<'a> {
    pub state: State<'a>,
    pub text: Option<Written<'a>>,
    /// Of a template or a component: whether its body has been checked at all.
    pub is_checked: bool,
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
    Table(&'a syntax::Array, &'a syntax::Expr),
    Type(&'a syntax::Domain),
    Record(&'a [syntax::Binder]),
    Signal(&'a syntax::Signal),
    Variable(&'a syntax::Array, &'a syntax::Domain),
    Init(&'a syntax::Array, &'a syntax::Expr),
    Def(&'a [syntax::Parameter], &'a syntax::Expr),
    /// With the span of the whole.
    Component(&'a [syntax::Parameter], &'a [syntax::Item], Span),
    /// The parameter of a component in one process. In a trial it has no argument.
    Argument(&'a syntax::Parameter, Option<&'a syntax::Expr>),
}

#[derive(Clone)]
pub enum Meaning {
    /// A constant or an enum member.
    Literal(Expr),
    Enum(EnumId),
    Sort(SortId),
    Type(Shape),
    Signal(Port),
    /// Its first part, if it has several.
    Variable(VariableId),
    /// A binder, a parameter, a `let` or an `init`.
    Local(LocalId),
    Def(DefId, Rc<Summary>),
    /// Something with structure, a table, or the parameter of a component.
    Value(Rc<Named>),
    Template,
    Component,
    /// With the declaration of the instance's own `proc`, if it is replicated.
    Process(ProcessId, Option<DeclarationId>),
    Own(SortId),
}

pub struct Named {
    pub value: Value,
    /// What stands in it for the instance of its replicated process.
    pub own: Option<(LocalId, Domain)>,
    pub summary: Option<Rc<Summary>>,
    /// A local that is in scope exactly where it is, if it is not constant for that reason.
    pub local: Option<LocalId>,
    /// It is evaluated where it is read, although the text has it evaluated before.
    pub is_argument: bool,
}

impl Named {
    pub fn plain(value: Value) -> Named {
        Named { value, own: None, summary: None, local: None, is_argument: false }
    }
}

/// What a use of a `def` brings with it.
pub struct Summary {
    pub reads: Reads,
    pub height: usize,
}

/// Where the checker stands. A declaration that is resolved on demand gets a scope of its own.
#[derive(Default)]
pub struct Scope<'a> {
    pub file: u32,
    pub process: Option<DeclarationId>,
    /// In the argument of a component, which sees none of its members.
    hides_members: bool,
    /// The uses of components and templates that lead here, outermost first.
    pub uses: Vec<Span>,
    pub hoisted: Hoisted,
    /// The axes for each index of which the current expression is evaluated anew, draws and all.
    pub repeats: Axes,
    /// A draw of the `def` that this is.
    pub draw: Option<Span>,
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
        let text = if let State::Waiting(text) = state { Some(text) } else { None };
        self.symbols.push(Symbol { state, text, is_checked: false, callable, read: false, written: false });
        self.symbols.len() - 1
    }

    /// Declares a top-level name, or a member of the current process.
    pub(super) fn declare(&mut self, name: &'a Name, role: Role, scope: Span, state: State<'a>) -> DeclarationId {
        let id = self.add_symbol(name, role, scope, state);
        self.index.declarations[id].parent = self.scope.process;
        self.declared.insert((self.scope.process, name.span), id);
        let key = (self.scope.process.map_or(Owner::File(self.scope.file), Owner::Process), name.text.as_str());
        self.refuse_clash(name);
        if let Some(earlier) = self.names.get(&key).copied() {
            // Uses of the name may mean either, so none of them is checked.
            self.symbols[earlier].state = State::Failed;
        } else {
            self.names.insert(key, id);
        }
        id
    }

    pub(super) fn refuse_clash(&mut self, name: &Name) {
        let Some(earlier) = self.find_unhidden(&name.text).filter(|_| !name.text.is_empty()) else { return };
        self.report_clash(&name.text, name.span, earlier);
    }

    fn report_clash(&mut self, name: &str, span: Span, earlier: DeclarationId) {
        let earlier = self.declaration(earlier);
        let error = Diagnostic::error("E0202", format!("the name `{name}` is declared twice"))
            .at(span, "declared again here")
            .also(earlier.span, format!("it is {} already", earlier.role.noun()))
            .help("rename one of them; no name may hide another");
        self.report_name(error);
    }

    /// Refuses a name that two of the current file's imports declare.
    pub(super) fn refuse_clashing_imports(&mut self) {
        let imports = &self.units[self.scope.file as usize].imports;
        let mut seen: FxHashMap<&str, DeclarationId> = FxHashMap::default();
        for &(file, import) in imports.iter().filter(|import| !self.units[import.0 as usize].is_standard) {
            let names = self.names.iter().filter(|(key, _)| key.0 == Owner::File(file) && !key.1.is_empty());
            let mut names: Vec<_> = names.map(|(key, &id)| (id, key.1)).collect();
            names.sort_unstable();
            self.scope.uses = vec![import];
            for (id, name) in names {
                if let Some(earlier) = seen.insert(name, id) {
                    self.report_clash(name, self.declaration(id).span, earlier);
                }
            }
        }
        self.scope.uses.clear();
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

    /// The scope at the top level of the model, or in a process.
    fn scope_in(&self, process: Option<DeclarationId>) -> Scope<'a> {
        let instance = process.and_then(|process| self.instances.get(&process));
        let (file, uses) = instance.map_or((0, Vec::new()), |instance| (instance.file, vec![instance.used_at]));
        Scope { file, process, uses, ..Scope::default() }
    }

    pub(super) fn scope_at_top(&self, file: u32) -> Scope<'a> {
        Scope { file, ..Scope::default() }
    }

    /// The scope that a declaration stands in.
    pub(super) fn scope_of(&self, id: DeclarationId) -> Scope<'a> {
        Scope { file: self.declaration(id).span.file, ..self.scope_in(self.declaration(id).parent) }
    }

    pub(super) fn within<T>(&mut self, scope: Scope<'a>, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.scope, scope);
        let result = check(self);
        self.scope = outer;
        result
    }

    /// Runs `check` in a fresh scope, at the top level of the model or in a process.
    pub(super) fn inside<T>(&mut self, process: Option<DeclarationId>, check: impl FnOnce(&mut Self) -> T) -> T {
        self.within(self.scope_in(process), check)
    }

    /// Runs `check` with the names that are visible where the current process is made from its component.
    pub(super) fn at_use<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let own = self.scope.process.and_then(|process| self.instances.get(&process)?.own);
        let mut other = (0, true, own.into_iter().collect(), Vec::new());
        let mut exchange = |Scope { file, hides_members, locals, uses, .. }: &mut Scope<'a>| {
            std::mem::swap(file, &mut other.0);
            std::mem::swap(hides_members, &mut other.1);
            std::mem::swap(locals, &mut other.2);
            std::mem::swap(uses, &mut other.3);
        };
        exchange(&mut self.scope);
        let result = check(self);
        exchange(&mut self.scope);
        result
    }

    /// Where a declaration comes in the order of the text. A component's members come where it is used.
    pub(super) fn rank(&self, id: DeclarationId) -> Rank {
        let Declaration { span, parent, .. } = self.declaration(id);
        (
            parent.and_then(|parent| self.instances.get(&parent)).map_or(span.start, |instance| instance.used_at.start),
            *span,
        )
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

    /// Where names are looked for, in order. The standard libraries come last, and any other name hides theirs.
    fn owners(&self) -> impl Iterator<Item = (Owner, bool)> + use<'a> {
        let (units, file) = (self.units, self.scope.file);
        let members = self.scope.process.filter(|_| !self.scope.hides_members).map(Owner::Process);
        let imports = move |is_standard: bool| {
            let files = units[file as usize].imports.iter().map(|import| import.0);
            files
                .filter(move |&file| units[file as usize].is_standard == is_standard)
                .map(move |file| (Owner::File(file), is_standard))
        };
        members
            .into_iter()
            .chain([Owner::File(file)])
            .map(|owner| (owner, false))
            .chain(imports(false))
            .chain(imports(true))
    }

    fn find_among(&self, name: &str, with_standard: bool) -> Option<DeclarationId> {
        let mut owners = self.owners().filter(|owner| with_standard || !owner.1);
        self.scope
            .locals
            .get(name)
            .copied()
            .or_else(|| owners.find_map(|owner| self.names.get(&(owner.0, name)).copied()))
    }

    pub(super) fn find(&self, name: &str) -> Option<DeclarationId> {
        self.find_among(name, true)
    }

    fn find_unhidden(&self, name: &str) -> Option<DeclarationId> {
        self.find_among(name, false)
    }

    /// Finds a name and records the use.
    pub(super) fn lookup(&mut self, name: &Name) -> Option<DeclarationId> {
        match self.find(&name.text) {
            Some(id) => {
                self.index.references.push((name.span, id));
                Some(id)
            }
            None if self.is_excused(name) => None,
            None => {
                self.report_name(self.unknown(name));
                None
            }
        }
    }

    /// Whether an unknown name needs no error of its own.
    pub(super) fn is_excused(&self, name: &Name) -> bool {
        self.nameless || name.text.is_empty() || self.skipped.contains(name.text.as_str()) || self.is_swamped()
    }

    /// A member of any process that has this name.
    pub(super) fn foreign_member(&self, name: &str) -> Option<&Declaration> {
        let is_member = |declared: &&Declaration| matches!(declared.role, Role::Variable | Role::Def | Role::Init);
        let members = self.index.declarations.iter().filter(is_member).filter(|_| self.scope.file == 0);
        members.filter(|member| member.parent.is_some()).find(|member| member.name == name)
    }

    pub(super) fn names_of(&self, owner: Owner) -> impl Iterator<Item = &'a str> {
        self.names.keys().take(MAX_SUGGESTIONS).filter(move |key| key.0 == owner).map(|key| key.1)
    }

    /// But for the locals.
    pub(super) fn visible_names(&self) -> impl Iterator<Item = &'a str> {
        self.owners().flat_map(|owner| self.names_of(owner.0))
    }

    /// Adds the `import` that would make an unknown name known, if there is one.
    pub(super) fn missing_import(&self, name: &str, error: &Diagnostic) -> Option<Diagnostic> {
        let declares = |text: &str| {
            syntax::parse(&Source::new("", text)).0.items.iter().any(|item| {
                matches!(&item.kind, ItemKind::Def { name: own, .. } | ItemKind::Component { name: own, .. } if own.text == name)
            })
        };
        if let Some((library, _)) = STANDARD_LIBRARIES.iter().find(|(_, text)| text.contains(name) && declares(text)) {
            let error = error.clone().help(format!("it is in the standard library: add `import {library};`"));
            let header = self.units[self.scope.file as usize].file.items.first()?.span;
            return Some(error.fix(Span { start: header.end, ..header }, format!("\n\nimport {library};")));
        }
        let id = (0..self.units.len() as u32).find_map(|file| self.names.get(&(Owner::File(file), name)))?;
        let error = error.clone().also(self.declaration(*id).span, "declared here");
        Some(match self.declaration(*id).span.file {
            0 => error.help("a library sees none of its importer's names; pass it as a parameter"),
            _ => error.help("import that file here too; what a library imports is not passed on"),
        })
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
        if let Some(error) = self.missing_import(text, &error) {
            return error;
        }
        if let Some(variable) = self.load_variable_named(text) {
            let help = "nothing outside a load reads its variables; make it an input that the load drives";
            return error.also(variable, "a variable of a load").help(help);
        }
        if BuiltIn::named(text).is_some() && text != "int" {
            return error.help(format!("`{text}` is a function: write `{text}(...)`"));
        }
        let locals = self.scope.locals.keys().copied().take(MAX_SUGGESTIONS);
        let visible = locals.chain(self.visible_names());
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

/// Helps with the names that would fit, if there are some and not too many.
pub fn among<'a>(error: Diagnostic, title: &str, names: impl Iterator<Item = &'a str>) -> Diagnostic {
    let mut names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    names.sort();
    if (1..=12).contains(&names.len()) { error.help(format!("{title} {}", names.join(", "))) } else { error }
}
