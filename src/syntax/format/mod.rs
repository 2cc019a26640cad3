//! The formatter. Of the text's own layout it keeps only blank lines, and whether a comment begins its line.

mod expressions;
mod layout;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::Arc;

use self::layout::Piece;
use self::writer::{CONTINUATION, INDENT, Writer};
use super::{
    Array, Block, Claim, Domain, Expr, Item, ItemKind, Measure, Own, Parameter, Quantity, Rule, Signal, Statement,
    StatementKind, Transition, parse,
};
use crate::diagnostic::{Diagnostic, Source};

/// A block with more statements than this, counting nested ones, never goes on one line.
const SHORT_BLOCK: usize = 4;

/// The text in the canonical style, with the line ending of its first line; or its syntax errors.
pub fn format(source: &Arc<Source>) -> Result<String, Vec<Diagnostic>> {
    let (file, errors) = parse(source);
    if !errors.is_empty() {
        return Err(errors.into_iter().map(|error| error.in_source(source)).collect());
    }
    let text = source.text.replace("\r\n", "\n").replace('\r', "\n");
    let mut writer = Writer::new(&text);
    writer.items(&file.items);
    writer.leading_comments();
    let formatted = layout::render(&writer.pieces);
    let crlf = source.text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r'));
    Ok(if crlf { formatted.replace('\n', "\r\n") } else { formatted })
}

/// Takes the block's statements from `room`, and says whether they fit. A declaration or a transition never does.
fn is_short(block: &Block, room: &mut usize) -> bool {
    block.statements.iter().all(|statement| {
        room.checked_sub(1).inspect(|&rest| *room = rest).is_some()
            && match &statement.kind {
                StatementKind::Assign(..) | StatementKind::Emit(..) => true,
                StatementKind::Let(..) | StatementKind::Var(_) | StatementKind::On(_) => false,
                StatementKind::For(_, body) => is_short(body, room),
                StatementKind::If(arms, otherwise) => {
                    arms.iter().map(|(_, block)| block).chain(otherwise).all(|block| is_short(block, room))
                }
            }
    })
}

impl Writer<'_> {
    fn items(&mut self, items: &[Item]) {
        for (index, item) in items.iter().enumerate() {
            self.new_line(false);
            self.leading_comments();
            self.keep_blank_line();
            let neighbours = &items[index.saturating_sub(1)..items.len().min(index + 2)];
            self.item(item, neighbours.iter().any(|neighbour| matches!(neighbour.kind, ItemKind::Outputs(_))));
        }
    }

    fn item(&mut self, item: &Item, beside_outputs: bool) {
        match &item.kind {
            ItemKind::Rule(rule) => return self.rule(rule),
            ItemKind::Transitions(statement) => return self.statement(statement),
            // One space more puts the signals in the column of the outputs.
            ItemKind::Inputs(_) if beside_outputs => self.padded_keyword(),
            _ => self.keyword(),
        }
        match &item.kind {
            ItemKind::Enum(_, members) => {
                self.keyword();
                return self.stacked(true, members, |writer, _| writer.token());
            }
            ItemKind::Record(_, fields) => {
                self.keyword();
                return self.stacked(true, fields, Self::binder);
            }
            ItemKind::Process { own, body, .. } => {
                self.process_name(own.as_ref());
                return self.body(body);
            }
            ItemKind::Component { parameters, body, .. } => {
                self.token();
                self.stacked(false, parameters, Self::parameter);
                return self.body(body);
            }
            ItemKind::Instance { own, arguments, .. } => {
                self.process_name(own.as_ref());
                self.infix();
                self.token();
                self.stacked(false, arguments, Self::expr);
            }
            ItemKind::Type(_, domain) => {
                self.token();
                self.infix();
                self.domain(domain);
            }
            ItemKind::Load(load) => {
                self.keyword();
                self.keyword();
                self.continued(|writer| writer.list(&load.drives, |writer, _| writer.token()));
                self.space();
                return self.group(|writer| writer.block(&load.body));
            }
            ItemKind::Measure(measure) => self.measure(measure),
            ItemKind::Processes(value) | ItemKind::Assume(value) => self.expr(value),
            ItemKind::Inputs(signals) | ItemKind::Outputs(signals) => {
                self.continued(|writer| writer.list(signals, Self::signal));
            }
            ItemKind::Const(_, value) | ItemKind::Sort(_, value) => {
                self.token();
                self.value(value);
            }
            ItemKind::Var(array, domain, value) => self.variable(array, domain, value),
            ItemKind::Init(array, value) | ItemKind::Table(array, value) => {
                self.array(array);
                self.value(value);
            }
            ItemKind::Def { parameters, body, .. } => {
                self.token();
                if !parameters.is_empty() {
                    self.operands(parameters, Self::parameter);
                }
                self.value(body);
            }
            ItemKind::Property { binders, claim, .. } => {
                self.token();
                if let Some(binders) = binders {
                    self.infix();
                    self.binders(binders);
                }
                self.token();
                self.claim(claim);
            }
            ItemKind::State { array, holds } => {
                self.array(array);
                if !holds.is_empty() {
                    self.infix();
                    self.continued(|writer| {
                        writer.list(holds, |writer, held| writer.range(&held.first, held.last.as_ref()))
                    });
                }
            }
            ItemKind::Start(state) => self.indexed(state),
            ItemKind::Header(_) | ItemKind::Schedule(_) | ItemKind::Import { .. } => self.token(),
            ItemKind::Rule(_) | ItemKind::Transitions(_) => {}
        }
        self.token();
    }

    fn padded_keyword(&mut self) {
        self.token();
        if let Some(Piece::Word(keyword @ "input")) = self.pieces.last_mut() {
            *keyword = "input ";
        }
        self.space();
    }

    fn continued(&mut self, write: impl FnOnce(&mut Self)) {
        self.group(|writer| writer.indented(CONTINUATION, write));
    }

    /// `= value`
    fn value(&mut self, value: &Expr) {
        self.infix();
        self.expr(value);
    }

    fn variable(&mut self, array: &Array, domain: &Domain, value: &Expr) {
        self.array(array);
        self.keyword();
        self.domain(domain);
        self.value(value);
    }

    fn signal(&mut self, signal: &Signal) {
        self.array(&signal.array);
        if let Some(domain) = &signal.domain {
            self.keyword();
            self.domain(domain);
        }
    }

    fn parameter(&mut self, parameter: &Parameter) {
        self.array(&parameter.array);
        self.keyword();
        match &parameter.domain {
            Some(domain) => self.domain(domain),
            None => self.token(),
        }
    }

    fn process_name(&mut self, own: Option<&Own>) {
        self.token();
        if let Some(own) = own {
            (0..2).for_each(|_| self.token());
            if let Some(sort) = &own.sort {
                self.infix();
                self.domain(sort);
            }
            self.token();
        }
    }

    fn body(&mut self, body: &[Item]) {
        self.space();
        self.group(|writer| writer.bracketed(false, |writer| writer.items(body)));
    }

    fn claim(&mut self, claim: &Claim) {
        self.after_colon(|writer| match claim {
            Claim::Always(condition) | Claim::Reachable(condition) => {
                writer.keyword();
                writer.expr(condition);
            }
            Claim::Leadsto { premise, goal, within } => writer.clauses(premise, [Some(goal), within.as_ref()]),
            Claim::Before { premise, goal, rival } => writer.clauses(premise, [Some(goal), Some(rival)]),
        });
    }

    fn measure(&mut self, measure: &Measure) {
        self.token();
        if let Some(binders) = &measure.binders {
            self.infix();
            self.binders(binders);
        }
        if measure.load.is_some() {
            self.infix();
            self.token();
        }
        self.token();
        let (first, second) = match &measure.quantity {
            Quantity::Chance { goal, within } => (goal, within.as_ref()),
            Quantity::ChanceBefore { goal, rival } => (goal, Some(rival)),
            Quantity::Total { amount, until } => (amount, Some(until)),
            Quantity::Average(amount) => (amount, None),
            Quantity::Ratio { amount, per } => (amount, Some(per)),
            Quantity::Delay { from, until, .. } => (from, Some(until)),
        };
        self.after_colon(|writer| {
            if let Quantity::Delay { quantile: Some(quantile), .. } = &measure.quantity {
                writer.keyword();
                writer.expr(quantile);
                writer.infix();
            }
            writer.keyword();
            writer.clauses(first, [second, None]);
            for bound in &measure.bounds {
                writer.gap();
                (0..2).for_each(|_| writer.keyword());
                writer.expr(&bound.value);
            }
        });
    }

    /// On the same line if it fits, or else on the next.
    fn after_colon(&mut self, write: impl FnOnce(&mut Self)) {
        self.group(|writer| {
            writer.indented(INDENT, |writer| {
                writer.gap();
                writer.group(write);
            });
        });
    }

    fn clauses(&mut self, premise: &Expr, rest: [Option<&Expr>; 2]) {
        self.expr(premise);
        for clause in rest.into_iter().flatten() {
            self.gap();
            self.keyword();
            self.expr(clause);
        }
    }

    fn rule(&mut self, rule: &Rule) {
        (0..rule.fair.map_or(0, |fair| 1 + usize::from(fair.is_strong))).for_each(|_| self.keyword());
        if rule.name.is_some() {
            self.keyword();
            self.token();
            if let Some(binders) = &rule.binders {
                self.token();
                self.binders(binders);
                self.token();
            }
            self.space();
        }
        self.keyword();
        rule.guard.iter().for_each(|guard| self.expr(guard));
        self.pieces.push(Piece::Arrow);
        self.space();
        self.token();
        // Broken, the probabilities share a column and each `|` stands out to its left.
        let several = rule.branches.len() > 1;
        self.group(|writer| {
            writer.indented(if several { CONTINUATION } else { 0 }, |writer| {
                for (index, branch) in rule.branches.iter().enumerate() {
                    if several {
                        writer.gap()
                    } else {
                        writer.space()
                    }
                    if index > 0 {
                        writer.indented(-INDENT, Self::keyword);
                    }
                    if let Some(probability) = &branch.probability {
                        writer.expr(probability);
                        writer.keyword();
                    }
                    writer.group(|writer| writer.block(&branch.body));
                }
            });
        });
    }

    /// Breaks with the enclosing group.
    fn block(&mut self, block: &Block) {
        if !is_short(block, &mut { SHORT_BLOCK }) {
            self.break_group();
        }
        if block.statements.is_empty() {
            return self.group(|writer| writer.bracketed(false, |_| {}));
        }
        self.bracketed(true, |writer| {
            for (index, statement) in block.statements.iter().enumerate() {
                if index > 0 {
                    writer.gap();
                }
                writer.leading_comments();
                writer.keep_blank_line();
                writer.statement(statement);
            }
        });
    }

    fn statement(&mut self, statement: &Statement) {
        match &statement.kind {
            StatementKind::If(arms, otherwise) => {
                return self.group(|writer| writer.conditional(arms, otherwise.as_ref()));
            }
            StatementKind::For(binders, body) => {
                self.keyword();
                self.binders(binders);
                self.space();
                return self.group(|writer| writer.block(body));
            }
            StatementKind::Assign(target, value) => {
                self.indexed(target);
                self.token();
                self.value(value);
            }
            StatementKind::Emit(signal, value) => {
                self.keyword();
                self.indexed(signal);
                value.iter().for_each(|value| self.value(value));
            }
            StatementKind::Let(array, value) => {
                self.keyword();
                self.array(array);
                self.value(value);
            }
            StatementKind::Var(variable) => {
                self.keyword();
                self.variable(&variable.0, &variable.1, &variable.2);
            }
            StatementKind::On(transition) => self.transition(transition),
        }
        self.token();
    }

    fn conditional(&mut self, arms: &[(Expr, Block)], otherwise: Option<&Block>) {
        for (index, (condition, block)) in arms.iter().enumerate() {
            if index > 0 {
                self.infix();
            }
            self.keyword();
            self.expr(condition);
            self.space();
            self.block(block);
        }
        if let Some(block) = otherwise {
            self.infix();
            self.block(block);
        }
    }

    fn transition(&mut self, transition: &Transition) {
        self.keyword();
        self.indexed(&transition.tag);
        self.token();
        self.keyword();
        self.expr(&transition.register);
        (0..2).for_each(|_| self.token());
        self.continued(|writer| {
            writer.gap();
            writer.indexed(&transition.from);
            writer.infix();
            writer.indexed(&transition.to);
        });
    }
}
