//! What an editor asks about a text: which names it declares, and where each is used.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Span;

/// A position in [`Index::declarations`].
pub type DeclarationId = usize;

#[derive(Clone, Debug, Default)]
pub struct Index {
    pub declarations: Vec<Declaration>,
    /// Every use of a declared name.
    pub references: Vec<(Span, DeclarationId)>,
    /// Where a component's member is read through a process, the detail that it has in that process.
    pub member_details: FxHashMap<Span, String>,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub span: Span,
    pub role: Role,
    /// The text in which the plain name means this declaration.
    pub scope: Span,
    /// The process or component of a member, the enum of an enum member, the record of a field, or the component
    /// that a process is made from.
    pub parent: Option<DeclarationId>,
    /// What follows the name in a signature, such as `[proc]: 0..3` or ` = 1/4`.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Constant,
    Enum,
    EnumMember,
    Sort,
    Type,
    Record,
    Field,
    Component,
    Input,
    Output,
    Variable,
    Init,
    Def,
    Process,
    Let,
    Parameter,
    /// Also a named axis, and an instance's own `proc`.
    Binder,
    /// These four stand apart from all other names.
    Rule,
    Property,
    Load,
    Measure,
    /// In an automaton.
    State,
    Tag,
}

impl Index {
    /// A component, and some `def`s, are checked once for each use. This keeps the first of each of their names.
    pub fn merge_repeats(&mut self) {
        for &(span, id) in &self.references {
            let Declaration { parent, scope, role, detail, .. } = &self.declarations[id];
            let is_member = parent.is_some_and(|parent| self.declarations[parent].role == Role::Component);
            if is_member && *role != Role::Process && !scope.holds(span) {
                self.member_details.insert(span, detail.clone());
            }
        }
        let (mut first, mut kept, mut places) = (FxHashMap::default(), Vec::new(), Vec::new());
        for declaration in std::mem::take(&mut self.declarations) {
            let place = *first.entry((declaration.span, declaration.name.clone())).or_insert(kept.len());
            places.push(place);
            kept.extend((place == kept.len()).then_some(declaration));
        }
        kept.iter_mut().for_each(|declaration| declaration.parent = declaration.parent.map(|parent| places[parent]));
        let mut seen = FxHashSet::default();
        self.references.iter_mut().for_each(|(_, id)| *id = places[*id]);
        self.references.retain(|&reference| seen.insert(reference));
        self.declarations = kept;
    }
}

impl Role {
    /// With its article.
    pub fn noun(self) -> &'static str {
        match self {
            Role::Constant => "a constant",
            Role::Enum => "an enum",
            Role::EnumMember => "an enum member",
            Role::Sort => "a sort",
            Role::Type => "a type",
            Role::Record => "a record",
            Role::Field => "a field",
            Role::Component => "a component",
            Role::Input => "an input",
            Role::Output => "an output",
            Role::Variable => "a variable",
            Role::Init => "an `init`",
            Role::Def => "a `def`",
            Role::Process => "a process",
            Role::Let => "a `let`",
            Role::Parameter => "a parameter",
            Role::Binder => "a bound name",
            Role::Rule => "a rule",
            Role::Property => "a property",
            Role::Load => "a load",
            Role::Measure => "a measure",
            Role::State => "a state",
            Role::Tag => "a tag",
        }
    }
}
