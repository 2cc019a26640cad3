//! What an editor asks about a text: which names it declares, and where each is used.

use crate::diagnostic::Span;

/// A position in [`Index::declarations`].
pub type DeclarationId = usize;

#[derive(Clone, Debug, Default)]
pub struct Index {
    pub declarations: Vec<Declaration>,
    /// Every use of a declared name.
    pub references: Vec<(Span, DeclarationId)>,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub span: Span,
    pub role: Role,
    /// The text in which the plain name means this declaration.
    pub scope: Span,
    /// The process of a member, or the enum of an enum member.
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

impl Role {
    /// With its article.
    pub fn noun(self) -> &'static str {
        match self {
            Role::Constant => "a constant",
            Role::Enum => "an enum",
            Role::EnumMember => "an enum member",
            Role::Sort => "a sort",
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
