//! What the grammar's actions call. A location in the grammar is the index of a token.

use super::lexer::Token;
use super::{
    Block, Domain, DomainKind, Expr, ExprKind, Item, ItemKind, MAX_DEPTH, Name, Operator, Statement, StatementKind,
};
use crate::diagnostic::Span;

pub struct Builder<'a> {
    text: &'a str,
    tokens: &'a [Token],
    /// The top-level items so far. They outlive a syntax error.
    pub items: Vec<Item>,
    /// The token after the last of them.
    pub resume: usize,
    /// Where the nesting first passed the limit. No deeper tree is ever built, so no walk overflows the stack.
    pub too_deep: Option<Span>,
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str, tokens: &'a [Token], resume: usize) -> Builder<'a> {
        Builder { text, tokens, items: Vec::new(), resume, too_deep: None }
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        self.tokens[start].span.to(self.tokens[end - 1].span)
    }

    pub fn name(&self, at: usize) -> Name {
        let span = self.tokens[at].span;
        Name { text: self.text[span.range()].to_owned(), span }
    }

    /// Its text is without the quotes.
    pub fn string(&self, at: usize) -> Name {
        let Name { text, span } = self.name(at);
        Name { text: text.trim_matches('"').to_owned(), span }
    }

    pub fn argument(&mut self, start: usize, domain: Domain, end: usize) -> Expr {
        match domain.kind {
            DomainKind::Named(expr) => expr,
            _ => self.expr(start, ExprKind::Type(Box::new(domain)), end),
        }
    }

    pub fn queue(&mut self, queue: Expr, element: Domain) -> DomainKind {
        if depth(&element) >= MAX_DEPTH {
            self.too_deep.get_or_insert(queue.span);
            return DomainKind::Bool;
        }
        DomainKind::Of(queue, Box::new(element))
    }

    pub fn item(&self, start: usize, kind: ItemKind, end: usize) -> Item {
        Item { kind, span: self.span(start, end) }
    }

    pub fn finish_item(&mut self, item: Option<Item>, end: usize) {
        self.items.extend(item);
        self.resume = end;
    }

    pub fn expr(&mut self, start: usize, kind: ExprKind, end: usize) -> Expr {
        let span = self.span(start, end);
        let height = 1 + kind.children().iter().map(|child| child.height).max().unwrap_or(0);
        if height > MAX_DEPTH {
            self.too_deep.get_or_insert(self.tokens[start].span);
            return Expr { kind: ExprKind::Missing, span, height: 1 };
        }
        Expr { kind, span, height }
    }

    pub fn binary(&mut self, start: usize, left: Expr, operator: Operator, right: Expr, end: usize) -> Expr {
        self.expr(start, ExprKind::Binary(operator, Box::new(left), Box::new(right)), end)
    }

    pub fn block(&mut self, start: usize, statements: Vec<Statement>, end: usize) -> Block {
        let span = self.span(start, end);
        let height = 1 + statements.iter().map(nested_blocks).max().unwrap_or(0);
        if height > MAX_DEPTH {
            self.too_deep.get_or_insert(self.tokens[start].span);
            return Block { statements: Vec::new(), span, height: 1 };
        }
        Block { statements, span, height }
    }
}

fn depth(domain: &Domain) -> usize {
    if let DomainKind::Of(_, element) = &domain.kind { 1 + depth(element) } else { 1 }
}

/// Each `else if` counts as a level, since it is one in the typed tree.
fn nested_blocks(statement: &Statement) -> usize {
    match &statement.kind {
        StatementKind::If(arms, otherwise) => {
            let blocks = arms.iter().map(|(_, block)| block).chain(otherwise);
            blocks.enumerate().map(|(level, block)| level + block.height).max().unwrap_or(0)
        }
        StatementKind::For(_, body) => body.height,
        _ => 0,
    }
}
