//! The names of an automaton, indexed like those of a model.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::diagnostic::{Source, Sources, Span};
use crate::limits::Limits;
use crate::model::index::{Declaration, DeclarationId, Index, Role};
use crate::model::{self, Analysis};
use crate::registers;
use crate::syntax::{
    self, Binders, Block, Domain, Expr, ExprKind, Indexed, Item, ItemKind, Name, Statement, StatementKind,
};

pub fn analyse(source: &Arc<Source>) -> Analysis {
    let (file, _) = syntax::parse(source);
    let mut indexer =
        Indexer { source, index: Index::default(), names: FxHashMap::default(), tags: FxHashMap::default() };
    file.items.iter().for_each(|item| indexer.declare_item(item));
    file.items.iter().for_each(|item| indexer.item(item));
    let mut index = indexer.index;
    let values = constant_values(source, &file);
    for constant in index.declarations.iter_mut().filter(|declaration| declaration.role == Role::Constant) {
        values.get(&constant.name).inspect(|value| constant.detail.clone_from(value));
    }
    let compiled = registers::compile(source, &[], &Limits::default());
    let diagnostics = compiled.map_or_else(|errors| errors, |compiled| compiled.warnings);
    Analysis { file, imports: Vec::new(), sources: Sources(vec![source.clone()]), index, model: None, diagnostics }
}

/// An automaton's constants mean the same in a model, whose index shows their values.
fn constant_values(source: &Source, file: &syntax::File) -> FxHashMap<String, String> {
    let constants = file.items.iter().filter(|item| matches!(item.kind, ItemKind::Const(..)));
    let text: String =
        ["model constants; processes 1;"].into_iter().chain(constants.map(|item| source.slice(item.span))).collect();
    let declarations = model::analyse(&Source::new("", text), &[]).index.declarations.into_iter();
    declarations
        .filter(|found| found.role == Role::Constant && !found.detail.is_empty())
        .map(|found| (found.name, found.detail))
        .collect()
}

struct Indexer<'a> {
    source: &'a Source,
    index: Index,
    /// The latest declaration of each name. No name may hide another, so it is the only one that can be in scope.
    names: FxHashMap<&'a str, DeclarationId>,
    /// A tag has no declaration; its first use stands for one.
    tags: FxHashMap<&'a str, DeclarationId>,
}

impl<'a> Indexer<'a> {
    fn everywhere(&self) -> Span {
        Span::new(0, self.source.text.len())
    }

    fn declare(&mut self, name: &'a Name, role: Role, scope: Span, detail: String) {
        let names = if role == Role::Tag { &mut self.tags } else { &mut self.names };
        names.insert(&name.text, self.index.declarations.len());
        self.index.declarations.push(Declaration {
            name: name.text.clone(),
            span: name.span,
            role,
            scope,
            parent: None,
            detail,
        });
    }

    fn declare_item(&mut self, item: &'a Item) {
        let (name, role) = match &item.kind {
            ItemKind::Const(name, _) => (name, Role::Constant),
            ItemKind::State { array, .. } => (&array.name, Role::State),
            _ => return,
        };
        let rest = self.source.slice(Span { start: name.span.end, ..item.span }).trim_end_matches(';');
        self.declare(name, role, self.everywhere(), rest.to_owned());
    }

    fn item(&mut self, item: &'a Item) {
        match &item.kind {
            ItemKind::Const(_, value) => self.expr(value),
            ItemKind::State { array, holds } => {
                array.axes.iter().for_each(|axis| self.bind(axis.name.as_ref(), &axis.domain, item.span));
                holds
                    .iter()
                    .flat_map(|held| [&held.first].into_iter().chain(&held.last))
                    .for_each(|expr| self.expr(expr));
            }
            ItemKind::Start(state) => self.indexed(state),
            ItemKind::Transitions(statement) => self.statement(statement),
            _ => {}
        }
    }

    fn bind(&mut self, name: Option<&'a Name>, domain: &'a Domain, within: Span) {
        domain.exprs().into_iter().for_each(|bound| self.expr(bound));
        if let Some(name) = name {
            let written = Some(self.source.slice(domain.span)).filter(|text| text.len() <= 80).unwrap_or("...");
            self.declare(name, Role::Binder, Span { start: name.span.start, ..within }, format!(": {written}"));
        }
    }

    fn binders(&mut self, binders: &'a Binders, within: Span) {
        binders.binders.iter().for_each(|binder| self.bind(Some(&binder.name), &binder.domain, within));
        binders.filter.iter().for_each(|filter| self.expr(filter));
    }

    fn block(&mut self, block: &'a Block) {
        block.statements.iter().for_each(|statement| self.statement(statement));
    }

    fn statement(&mut self, statement: &'a Statement) {
        match &statement.kind {
            StatementKind::For(binders, body) => {
                self.binders(binders, statement.span);
                self.block(body);
            }
            StatementKind::If(arms, otherwise) => {
                arms.iter().for_each(|(condition, _)| self.expr(condition));
                arms.iter().map(|(_, block)| block).chain(otherwise).for_each(|block| self.block(block));
            }
            StatementKind::On(transition) => {
                let tag = &transition.tag.name;
                match self.tags.get(tag.text.as_str()) {
                    Some(&id) => self.index.references.push((tag.span, id)),
                    None => self.declare(tag, Role::Tag, self.everywhere(), String::new()),
                }
                transition.tag.indices.iter().chain([&transition.register]).for_each(|expr| self.expr(expr));
                [&transition.from, &transition.to].into_iter().for_each(|state| self.indexed(state));
            }
            StatementKind::Assign(..) | StatementKind::Emit(..) | StatementKind::Let(..) | StatementKind::Var(_) => {}
        }
    }

    fn indexed(&mut self, indexed: &'a Indexed) {
        let found = self.names.get(indexed.name.text.as_str()).copied();
        let in_scope = found.filter(|&id| indexed.span.end <= self.index.declarations[id].scope.end);
        self.index.references.extend(in_scope.map(|id| (indexed.name.span, id)));
        indexed.indices.iter().for_each(|index| self.expr(index));
    }

    fn expr(&mut self, expr: &'a Expr) {
        match &expr.kind {
            ExprKind::Read(read) => self.indexed(read),
            ExprKind::Aggregate(_, binders, body) => {
                self.binders(binders, expr.span);
                body.iter().for_each(|body| self.expr(body));
            }
            other => other.children().into_iter().for_each(|child| self.expr(child)),
        }
    }
}
