//! What can be written at the cursor.

use std::path::Path;

use gen_lsp_types::{CompletionItem, CompletionItemKind as ItemKind, Documentation};

use super::cursor::{entries, up_to_name};
use super::document::{Document, touches};
use super::files;
use super::navigation::signature;
use crate::model::STANDARD_LIBRARIES;
use crate::model::builtins::{BUILT_INS, BuiltIn};
use crate::model::index::{Declaration, Role};
use crate::syntax::lexer::{self, Kind, Token, current_item, open_bracket};
use crate::syntax::words::REGISTER_MODES;
use crate::syntax::{self, Form};

fn item(label: &str, kind: ItemKind) -> CompletionItem {
    CompletionItem { label: label.to_owned(), kind: Some(kind), ..CompletionItem::default() }
}

fn built_in(built_in: &BuiltIn) -> CompletionItem {
    let (detail, meaning) = (built_in.usage().join(", "), Documentation::String(built_in.meaning.to_owned()));
    CompletionItem { detail: Some(detail), documentation: Some(meaning), ..item(built_in.name, ItemKind::Function) }
}

impl Document {
    pub fn completions(&self, offset: u32) -> Vec<CompletionItem> {
        let Some(mut before) = self.tokens_before(offset) else { return Vec::new() };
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
            (["import"], _) if form == Form::Model => {
                let standard = STANDARD_LIBRARIES.iter().map(|library| item(library.0, ItemKind::Module));
                let quoted = self.libraries_in("").into_iter().map(|name| item(&format!("\"{name}\""), ItemKind::File));
                return standard.chain(quoted).collect();
            }
            (["import", begun, ..], _) if begun.starts_with('"') => {
                let typed = &self.source.text[current_item(&before)[1].span.start as usize + 1..offset as usize];
                let names = self.libraries_in(typed.rsplit_once('/').map_or("", |(folder, _)| folder));
                return names.iter().map(|name| item(name, ItemKind::File)).collect();
            }
            _ => {}
        }
        if let Some(fields) = self.fields_to_give(&before) {
            return fields;
        }
        match (before.last().map_or("", word), form, before.split_last().map_or(&[][..], |(_, rest)| rest)) {
            (".", _, rest) => self.members(rest).into_iter().map(|member| self.declared_item(member)).collect(),
            ("=", Form::Model, _) if words[0] == "process" && !words.contains(&"{") => {
                offer(&|declared| declared.role == Role::Component && touches(declared.scope, anchor))
            }
            ("emit", ..) => offer(&|declared| declared.role == Role::Output),
            ("on", Form::Automaton, _) => offer(&|declared| declared.role == Role::Tag),
            ("(", Form::Automaton, rest)
                if up_to_name(rest).is_some_and(|it| matches!(it, [.., on, _] if on.fixed() == "on")) =>
            {
                REGISTER_MODES.iter().map(|mode| item(mode, ItemKind::Keyword)).collect()
            }
            _ => {
                let fits = syntax::what_fits(&self.source.text, form, &before);
                let mut items: Vec<_> = fits.keywords.iter().map(|keyword| item(keyword, ItemKind::Keyword)).collect();
                if fits.expression || fits.name {
                    items.extend(offer(&|declared| {
                        !matches!(declared.role, Role::Tag | Role::Field | Role::Component)
                            && touches(declared.scope, anchor)
                    }));
                }
                if fits.keywords.contains(&"bool") && words.last() != Some(&"in") {
                    let fixed = if fits.keywords.contains(&"const") { &["sort", "type"][..] } else { &[] };
                    items.extend(["queue"].iter().chain(fixed).map(|word| item(word, ItemKind::Keyword)));
                }
                if fits.expression {
                    items.extend(BUILT_INS.iter().map(built_in));
                }
                items
            }
        }
    }

    /// The names of the libraries in a folder, which is relative to this file.
    fn libraries_in(&self, folder: &str) -> Vec<String> {
        let Some(own) = files::path_of(&self.uri) else { return Vec::new() };
        let is_library = |path: &Path| {
            let is_header = |text: &str| {
                lexer::tokens(text).find(|token| token.kind != Kind::Comment).is_some_and(|it| it.fixed() == "library")
            };
            crate::files::read_source(path).is_ok_and(|source| is_header(&source.text))
        };
        let (folder, own) = (own.with_file_name(folder), files::on_disk(&self.source));
        let others = files::sources_in(&folder, 1).filter(|path| Some(path) != own.as_ref() && is_library(path));
        let mut names: Vec<_> = others.filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())).collect();
        names.sort();
        names
    }

    fn children(&self, is_parent: impl Fn(&Declaration) -> bool) -> Vec<&Declaration> {
        let declarations = &self.analysis.index.declarations;
        let is_child = |child: &&Declaration| {
            matches!(child.role, Role::Variable | Role::Def | Role::Constant | Role::Field)
                && !child.name.is_empty()
                && child.parent.is_some_and(|parent| is_parent(&declarations[parent]))
        };
        declarations.iter().filter(is_child).collect()
    }

    /// What can follow these tokens and a `.`.
    fn members(&self, mut tokens: &[Token]) -> Vec<&Declaration> {
        // The first element of a queue has the type that ends the queue's.
        while let Some(call @ [.., name]) = up_to_name(tokens)
            && matches!(self.source.slice(name.span), "head" | "tail")
            && tokens.get(call.len()).is_some_and(|bracket| bracket.fixed() == "(")
        {
            tokens = &tokens[..tokens.len() - 1];
        }
        let tokens = up_to_name(tokens).unwrap_or_default();
        let wholes = self.meanings(tokens);
        if let Some(process) = wholes.iter().find(|whole| whole.role == Role::Process) {
            // The members of a process that is made from a component are the component's.
            let owner = process.parent.map_or(*process, |component| &self.analysis.index.declarations[component]);
            return self.children(|parent| parent.span == owner.span);
        }
        let is_record = |parent: &Declaration| parent.role == Role::Record;
        let here = tokens.last().and_then(|name| self.analysis.index.member_details.get(&name.span));
        let types: Vec<_> = wholes.iter().filter_map(|whole| self.type_in(here.unwrap_or(&whole.detail))).collect();
        self.children(|parent| is_record(parent) && (types.is_empty() || types.contains(&&*parent.name)))
    }

    /// The last word of the type in a declaration's detail, if that has one.
    fn type_in<'d>(&'d self, detail: &'d str) -> Option<&'d str> {
        let last_word = |detail: &'d str| Some(detail.rsplit(' ').next()?.trim_end_matches('?'));
        let has_type = detail.contains(": ") && !detail.contains(" = ");
        let word = last_word(detail).filter(|word| has_type && !word.ends_with(')'))?;
        match self.analysis.index.declarations.iter().find(|it| it.role == Role::Type && it.name == word) {
            Some(alias) => last_word(alias.detail.strip_prefix(" = ")?),
            None => Some(word),
        }
    }

    /// Where a field's name is due in `Job(...)`: those that have no value yet.
    fn fields_to_give(&self, before: &[Token]) -> Option<Vec<CompletionItem>> {
        let open = open_bracket(before).filter(|&open| before[open].fixed() == "(")?;
        let record = self.meanings(&before[..open]).into_iter().find(|declared| declared.role == Role::Record)?;
        let given: Vec<_> = entries(&before[open + 1..]).map(|it| Some(self.source.slice(it.first()?.span))).collect();
        let fields = self.children(|parent| parent.span == record.span).into_iter();
        let missing = fields.filter(|field| !given.contains(&Some(&field.name))).map(|field| self.declared_item(field));
        given.last()?.is_none().then(|| missing.collect())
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
