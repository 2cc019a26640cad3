//! What can be written at the cursor.

use gen_lsp_types::{CompletionItem, CompletionItemKind as ItemKind, Documentation};

use super::document::{Document, touches};
use super::navigation::signature;
use crate::model::STANDARD_LIBRARIES;
use crate::model::builtins::{BUILT_INS, BuiltIn};
use crate::model::index::{Declaration, Role};
use crate::syntax::lexer::{self, Kind, Token};
use crate::syntax::words::REGISTER_MODES;
use crate::syntax::{self, Form};

fn item(label: &str, kind: ItemKind) -> CompletionItem {
    CompletionItem { label: label.to_owned(), kind: Some(kind), ..CompletionItem::default() }
}

fn built_in(built_in: &BuiltIn) -> CompletionItem {
    let (detail, meaning) = (built_in.usage().join(", "), Documentation::String(built_in.meaning.to_owned()));
    CompletionItem { detail: Some(detail), documentation: Some(meaning), ..item(built_in.name, ItemKind::Function) }
}

/// The name in `name` or `name[...]`, which ends `tokens`.
fn head(tokens: &[Token]) -> Option<&Token> {
    let mut depth = 0;
    tokens.iter().rev().find(|token| {
        depth += i32::from(token.fixed() == "]") - i32::from(token.fixed() == "[");
        depth == 0 && token.is_name()
    })
}

/// The tokens of the top-level item that is being written.
fn current_item(tokens: &[Token]) -> &[Token] {
    let (mut depth, mut start) = (0, 0);
    for (position, token) in tokens.iter().enumerate() {
        depth += i32::from(token.fixed() == "{") - i32::from(token.fixed() == "}");
        if depth <= 0 && matches!(token.fixed(), ";" | "}") {
            (depth, start) = (0, position + 1);
        }
    }
    &tokens[start..]
}

impl Document {
    pub fn completions(&self, offset: u32) -> Vec<CompletionItem> {
        let mut before: Vec<_> =
            lexer::tokens(&self.source.text).take_while(|token| token.span.start < offset).collect();
        let in_comment = |token: &Token| {
            token.span.end > offset || token.span.end == offset && !self.source.slice(token.span).ends_with("*/")
        };
        if before.last().is_some_and(|token| token.kind == Kind::Comment && in_comment(token)) {
            return Vec::new();
        }
        before.retain(|token| token.kind != Kind::Comment);
        // A construct that is still being written ends with its last token, not at the cursor.
        let anchor = before
            .last()
            .filter(|token| !matches!(token.fixed(), "}" | ")" | ";"))
            .map_or(offset, |token| token.span.end.min(offset));
        before.pop_if(|token| {
            token.span.end >= offset
                && self.source.slice(token.span).starts_with(|c: char| c.is_alphabetic() || c == '_')
        });

        let declarations = &self.analysis.index.declarations;
        let offer = |wanted: &dyn Fn(&Declaration) -> bool| -> Vec<_> {
            let named =
                declarations.iter().filter(|declared| !declared.name.is_empty() && !touches(declared.span, offset));
            named.filter(|declared| wanted(declared)).map(|declared| self.declared_item(declared)).collect()
        };
        let form = self.analysis.file.form;
        let word = |token: &Token| token.fixed();
        let words: Vec<&str> = current_item(&before).iter().map(|token| self.source.slice(token.span)).collect();
        match (&words[..], words.split(|word| *word == "{").next().unwrap_or_default()) {
            (["measure", _, .., "under"], _) => return offer(&|declared| declared.role == Role::Load),
            (["load", .., "drives" | ","], head) if head.len() == words.len() => {
                return offer(&|declared| declared.role == Role::Input);
            }
            (["load", .., "emit"], ["load", _, "drives", driven @ ..]) => {
                return offer(&|declared| declared.role == Role::Input && driven.contains(&&*declared.name));
            }
            _ => {}
        }
        match (before.last().map_or("", word), form, before.split_last().map_or(&[][..], |(_, rest)| rest)) {
            (".", _, rest) => {
                let name = head(rest).filter(|_| rest.last().is_some_and(|last| last.fixed() != ")"));
                let name = name.map_or("", |token| self.source.slice(token.span));
                let is_it = |declared: &Declaration| declared.role == Role::Process && declared.name == name;
                let Some(process) = declarations.iter().position(is_it) else { return self.fields(name) };
                // The members of a process that is made from a component are the component's.
                let parent = Some(declarations[process].parent.unwrap_or(process));
                offer(&|member| {
                    matches!(member.role, Role::Variable | Role::Def | Role::Constant) && member.parent == parent
                })
            }
            ("import", Form::Model, _) if words.len() == 1 => {
                STANDARD_LIBRARIES.iter().map(|library| item(library.0, ItemKind::Module)).collect()
            }
            ("=", Form::Model, _) if words[0] == "process" && !words.contains(&"{") => {
                offer(&|declared| declared.role == Role::Component && touches(declared.scope, anchor))
            }
            ("emit", ..) => offer(&|declared| declared.role == Role::Output),
            ("on", Form::Automaton, _) => offer(&|declared| declared.role == Role::Tag),
            ("(", Form::Automaton, rest) if head(rest).is_some_and(|tag| self.follows_on(rest, tag)) => {
                REGISTER_MODES.iter().map(|mode| item(mode, ItemKind::Keyword)).collect()
            }
            _ => {
                let fits = syntax::what_fits(&self.source.text, form, &before);
                let mut items: Vec<_> = fits.keywords.iter().map(|keyword| item(keyword, ItemKind::Keyword)).collect();
                if fits.expression || fits.name {
                    items.extend(offer(&|declared| {
                        !matches!(declared.role, Role::Tag | Role::Field) && touches(declared.scope, anchor)
                    }));
                }
                if fits.expression {
                    items.extend(BUILT_INS.iter().map(built_in));
                }
                items
            }
        }
    }

    /// Those of the record that the name has for its type, or else those of all records.
    fn fields(&self, name: &str) -> Vec<CompletionItem> {
        let declarations = &self.analysis.index.declarations;
        let named = declarations.iter().filter(|declared| declared.name == name);
        let types: Vec<&str> =
            named.filter_map(|it| Some(it.detail.rsplit(' ').next()?.trim_end_matches('?'))).collect();
        let fields =
            || declarations.iter().filter(|declared| declared.role == Role::Field && !declared.name.is_empty());
        let is_its =
            |field: &&Declaration| field.parent.is_some_and(|record| types.contains(&&*declarations[record].name));
        let fields = fields().filter(|field| types.is_empty() || is_its(field));
        fields.map(|field| self.declared_item(field)).collect()
    }

    fn follows_on(&self, tokens: &[Token], name: &Token) -> bool {
        tokens.iter().rfind(|token| token.span < name.span).is_some_and(|token| token.fixed() == "on")
    }

    fn declared_item(&self, declaration: &Declaration) -> CompletionItem {
        let kind = match declaration.role {
            Role::Constant => ItemKind::Constant,
            Role::Enum | Role::Sort => ItemKind::Enum,
            Role::EnumMember => ItemKind::EnumMember,
            Role::Input | Role::Output | Role::Tag => ItemKind::Event,
            Role::Def => ItemKind::Function,
            Role::Process | Role::Component => ItemKind::Class,
            Role::Type => ItemKind::TypeParameter,
            Role::Field => ItemKind::Field,
            Role::Load => ItemKind::Interface,
            Role::Rule | Role::Property | Role::Measure => ItemKind::Reference,
            Role::State | Role::Record => ItemKind::Struct,
            Role::Variable | Role::Init | Role::Let | Role::Parameter | Role::Binder => ItemKind::Variable,
        };
        let documentation =
            Some(self.documentation(declaration)).filter(|text| !text.is_empty()).map(Documentation::String);
        CompletionItem { detail: Some(signature(declaration)), documentation, ..item(&declaration.name, kind) }
    }
}
