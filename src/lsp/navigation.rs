//! Requests that only read: hover, signatures, definition and the outline.

use gen_lsp_types::{
    Contents, DocumentHighlight, DocumentSymbol, Hover, Location, MarkupContent, MarkupKind, SymbolKind,
};
use serde_json::{Value, json};

use super::cursor::entries;
use super::document::{Document, touches};
use crate::diagnostic::Span;
use crate::model::builtins::BuiltIn;
use crate::model::index::{Declaration, Role};
use crate::syntax::{Binder, Item, ItemKind, Name, Rule, lexer};

/// The declaration as one line.
pub fn signature(declaration: &Declaration) -> String {
    let keyword = match declaration.role {
        Role::Constant | Role::Sort | Role::Type if declaration.detail.starts_with(':') => "",
        Role::Constant => "const ",
        Role::Enum => "enum ",
        Role::Sort => "sort ",
        Role::Type => "type ",
        Role::Record => "record ",
        Role::Component => "component ",
        Role::Input => "input ",
        Role::Output => "output ",
        Role::Variable => "var ",
        Role::Init => "init ",
        Role::Def => "def ",
        Role::Process => "process ",
        Role::Let => "let ",
        Role::Rule => "rule ",
        Role::Property => "property ",
        Role::Load => "load ",
        Role::Measure => "measure ",
        Role::State => "state ",
        Role::Tag => "on ",
        Role::EnumMember | Role::Field | Role::Parameter | Role::Binder => "",
    };
    format!("{keyword}{}{}", declaration.name, declaration.detail)
}

fn prose(comment: &str) -> String {
    let inside = comment.strip_prefix("/*").map_or(comment.trim_start_matches('/'), |rest| rest.trim_end_matches("*/"));
    let lines: Vec<_> = inside.lines().map(|line| line.trim_start().trim_start_matches('*').trim()).collect();
    lines.join("\n").trim().to_owned()
}

impl Document {
    /// The comments on the lines just above a declaration, or else the one at the end of its line.
    pub fn documentation(&self, declaration: &Declaration) -> String {
        let source = self.analysis.sources.of(declaration.span);
        let comments = self.comments(source.file);
        let text = &source.text;
        let line_start = |offset: u32| text[..offset as usize].rfind('\n').map_or(0, |newline| newline + 1);
        let (mut start, split) =
            (line_start(declaration.span.start), comments.partition_point(|c| *c < declaration.span));
        // A comment is about what begins the line, not about a name further in.
        let before = lexer::tokens(&text[start..declaration.span.start as usize]).map(|token| token.fixed());
        if matches!(declaration.role, Role::Binder | Role::Parameter | Role::Tag)
            || before.take(1000).any(|word| word == "{" || word == "(")
        {
            return String::new();
        }
        let mut lines = Vec::new();
        for comment in comments[..split].iter().rev() {
            let gap = text.get(comment.end as usize..start).unwrap_or("?");
            let own_line = line_start(comment.start);
            let indent = text[own_line..comment.start as usize].trim_start_matches('\u{feff}');
            if !gap.trim().is_empty() || gap.matches('\n').count() > 1 || !indent.trim().is_empty() {
                break;
            }
            lines.push(prose(source.slice(*comment)));
            start = own_line;
        }
        if lines.is_empty() {
            let beside = comments.get(split).filter(|after| line_start(after.start) == start);
            lines.extend(beside.map(|&comment| prose(source.slice(comment))));
        }
        lines.reverse();
        lines.join("\n")
    }

    pub fn hover(&self, offset: u32) -> Option<Hover> {
        let (span, code, text) = match self.name_at(offset) {
            Some((span, id)) => {
                let declaration = &self.analysis.index.declarations[id];
                let detail = self.analysis.index.member_details.get(&span).unwrap_or(&declaration.detail).clone();
                let (mut code, mut text) =
                    (signature(&Declaration { detail, ..declaration.clone() }), self.documentation(declaration));
                if let (Role::Process, Some(component)) = (declaration.role, declaration.parent) {
                    let component = &self.analysis.index.declarations[component];
                    code = format!("{code} = {}{}", component.name, component.detail);
                    text = format!("{text}\n\n{}", self.documentation(component)).trim().to_owned();
                }
                (span, code, text)
            }
            None => {
                let word =
                    lexer::tokens(&self.source.text).find(|token| token.is_name() && touches(token.span, offset))?;
                let is_called = self.source.text[word.span.end as usize..].trim_start().starts_with('(');
                let built_in = BuiltIn::named(self.source.slice(word.span)).filter(|_| is_called)?;
                let (forms, meaning) = (built_in.usage(), built_in.meaning);
                (word.span, forms.join("\n"), meaning.to_owned())
            }
        };
        let value = format!("```ptxc\n{code}\n```\n\n{text}").trim_end().to_owned();
        let contents = Contents::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value });
        Some(Hover { contents, range: Some(self.lines.range(span)) })
    }

    pub fn definition(&self, offset: u32) -> Option<Location> {
        if let Some(&(_, file)) = self.analysis.imports.iter().find(|import| touches(import.0, offset)) {
            return self.location(Span { file, start: 0, end: 0 });
        }
        self.location(self.analysis.index.declarations[self.name_at(offset)?.1].span)
    }

    /// The parameters of the innermost call around the cursor, and the one that it is at.
    pub fn signature_help(&self, offset: u32) -> Option<Value> {
        let before = self.tokens_before(offset)?;
        let mut end = before.len();
        loop {
            let open = lexer::open_bracket(&before[..end])?;
            let forms = if before[open].fixed() == "(" { self.forms(&before[..open]) } else { Vec::new() };
            if !forms.is_empty() {
                let position = entries(&before[open + 1..]).count() - 1;
                return Some(json!({ "signatures": forms, "activeParameter": position }));
            }
            end = open;
        }
    }

    /// The ways to call the name that ends the tokens.
    fn forms(&self, tokens: &[lexer::Token]) -> Vec<Value> {
        let form = |label: String, documentation: &str| {
            let tokens: Vec<_> = lexer::tokens(&label).collect();
            let end = tokens.iter().rposition(|token| token.fixed() == ")").unwrap_or(2);
            let text = |entry: &[lexer::Token]| Some(&label[entry.first()?.span.to(entry.last()?.span).range()]);
            let parameters = entries(tokens.get(2..end).unwrap_or_default()).filter_map(text);
            let parameters: Vec<_> = parameters.map(|text| json!({ "label": text })).collect();
            json!({ "label": label, "documentation": documentation, "parameters": parameters })
        };
        let is_called =
            |it: &&Declaration| matches!(it.role, Role::Def | Role::Component) && it.detail.starts_with('(');
        if let Some(declared) = self.meanings(tokens).into_iter().find(is_called) {
            return vec![form(format!("{}{}", declared.name, declared.detail), &self.documentation(declared))];
        }
        let built_in = tokens.last().and_then(|name| BuiltIn::named(self.source.slice(name.span)));
        built_in.iter().flat_map(|it| it.usage().into_iter().map(|usage| form(usage.to_string(), it.meaning))).collect()
    }

    pub fn highlights(&self, offset: u32) -> Option<Vec<DocumentHighlight>> {
        let own = self.spans_of(self.name_at(offset)?.1).into_iter().filter(|span| span.file == 0);
        Some(own.map(|span| DocumentHighlight { range: self.lines.range(span), kind: None }).collect())
    }

    pub fn outline(&self) -> Vec<DocumentSymbol> {
        let declarations = &self.analysis.index.declarations;
        let details = declarations.iter().map(|declaration| (declaration.span, declaration.detail.as_str())).collect();
        Outliner { document: self, details }.items(&self.analysis.file.items)
    }
}

struct Outliner<'a> {
    document: &'a Document,
    details: rustc_hash::FxHashMap<Span, &'a str>,
}

impl Outliner<'_> {
    fn items(&self, items: &[Item]) -> Vec<DocumentSymbol> {
        items.iter().flat_map(|item| self.item(item)).filter(|symbol| !symbol.name.is_empty()).collect()
    }

    fn item(&self, item: &Item) -> Vec<DocumentSymbol> {
        let (name, kind, children) = match &item.kind {
            ItemKind::Inputs(signals) | ItemKind::Outputs(signals) => {
                return signals
                    .iter()
                    .map(|signal| self.symbol(&signal.array.name, SymbolKind::Event, item.span))
                    .collect();
            }
            ItemKind::Enum(name, members) => {
                let members = members.iter().filter(|member| !member.text.is_empty());
                (
                    name,
                    SymbolKind::Enum,
                    Some(members.map(|member| self.symbol(member, SymbolKind::EnumMember, member.span)).collect()),
                )
            }
            ItemKind::Record(name, fields) => {
                let fields = fields.iter().filter(|field| !field.name.text.is_empty());
                let symbol =
                    |field: &Binder| self.symbol(&field.name, SymbolKind::Field, field.name.span.to(field.domain.span));
                (name, SymbolKind::Struct, Some(fields.map(symbol).collect()))
            }
            ItemKind::Process { name, body, .. } | ItemKind::Component { name, body, .. } => {
                (name, SymbolKind::Class, Some(self.items(body)))
            }
            ItemKind::Instance { name, .. } => (name, SymbolKind::Object, None),
            ItemKind::Table(array, _) => (&array.name, SymbolKind::Constant, None),
            ItemKind::Header(name) => (name, SymbolKind::Module, None),
            ItemKind::Const(name, _) => (name, SymbolKind::Constant, None),
            ItemKind::Property { name, .. } => (name, SymbolKind::Property, None),
            ItemKind::Var(array, ..) | ItemKind::Init(array, _) => (&array.name, SymbolKind::Variable, None),
            ItemKind::Def { name, .. } => (name, SymbolKind::Function, None),
            ItemKind::State { array, .. } => (&array.name, SymbolKind::Struct, None),
            ItemKind::Sort(name, _) | ItemKind::Type(name, _) => (name, SymbolKind::TypeParameter, None),
            ItemKind::Load(load) => (&load.name, SymbolKind::Interface, None),
            ItemKind::Measure(measure) => (&measure.name, SymbolKind::Number, None),
            ItemKind::Rule(Rule { name: Some(name), .. }) => (name, SymbolKind::Method, None),
            ItemKind::Rule(Rule { name: None, .. })
            | ItemKind::Import { .. }
            | ItemKind::Processes(_)
            | ItemKind::Schedule(_)
            | ItemKind::Assume(_)
            | ItemKind::Start(_)
            | ItemKind::Transitions(_) => return Vec::new(),
        };
        vec![DocumentSymbol { children, ..self.symbol(name, kind, item.span) }]
    }

    fn symbol(&self, name: &Name, kind: SymbolKind, whole: Span) -> DocumentSymbol {
        let detail = self.details.get(&name.span).map(|detail| detail.trim_start_matches([':', ' ']).to_owned());
        let (range, selection_range) = (self.document.lines.range(whole), self.document.lines.range(name.span));
        DocumentSymbol::new(name.text.clone(), detail, kind, None, None, range, selection_range, None)
    }
}
