//! Statements and rules on a tape.

use super::{Unroller, Written};
use crate::model::{ExprKind, Fill, LocalId, Rule, Statement};
use crate::simulate::tape::{ONE, Op, ZERO};

impl<'m> Unroller<'m> {
    fn fill(&mut self, local: LocalId, fill: &'m Fill) -> Written<()> {
        let (model, mut values) = (self.model, Vec::new());
        let axes = &model.locals[local].axes;
        let Fill::Each { names, value } = fill else {
            let (outer, last) = axes.split_at(axes.len() - 1);
            for _ in 0..model.elements(outer) {
                values.extend(self.shuffle(model.elements(last))?);
            }
            self.locals[local] = values;
            return Ok(());
        };
        for element in 0..model.elements(axes) {
            for (axis, name) in names.iter().enumerate().filter_map(|(axis, name)| Some((axis, (*name)?))) {
                let offset = element / model.elements(&axes[axis + 1..]) % model.elements(&axes[axis..=axis]);
                let index = self.numbers.tape.constant(model.bounds(axes[axis]).0 + offset as i64);
                self.bind(name, index);
            }
            values.push(self.expr(value)?);
        }
        self.locals[local] = values;
        Ok(())
    }

    fn statement(&mut self, statement: &'m Statement) -> Written<()> {
        let (model, reached) = (self.model, self.numbers.reached);
        match statement {
            Statement::Assign { variable, indices, value, .. } => {
                let elements = self.elements(&model.variables[*variable].axes, indices, reached)?;
                let value = self.within(value, model.variables[*variable].domain)?;
                for (element, assigns) in elements {
                    let (tape, next) = (&mut self.numbers.tape, &mut self.next[*variable][element]);
                    next.value = tape.select(assigns, value, next.value);
                    if next.last.0 != value {
                        (next.earlier, next.last) = (tape.apply(Op::Add, next.earlier, next.last.1), (value, ZERO));
                    }
                    next.last.1 = tape.or(next.last.1, assigns);
                }
            }
            Statement::Emit { signal, indices } => {
                for (element, emits) in self.elements(&model.outputs[*signal].axes, indices, reached)? {
                    let (tape, output) = (&mut self.numbers.tape, &mut self.outputs[*signal][element]);
                    *output = tape.or(*output, emits);
                }
            }
            Statement::Let(local, fill) => self.fill(*local, fill)?,
            Statement::If(condition, then, otherwise) => {
                let holds = self.expr(condition)?.top;
                self.under(holds, |this| this.block(then))?;
                let fails = self.numbers.tape.not(holds);
                self.under(fails, |this| this.block(otherwise))?;
            }
            Statement::For(binders, body) => {
                let mut round = |this: &mut Self, runs| this.under(runs, |this| this.block(body)).map(drop);
                self.bindings((&binders.binders, binders.filter.as_deref()), ONE, &mut round)?;
            }
        }
        Ok(())
    }

    pub(super) fn block(&mut self, block: &'m [Statement]) -> Written<()> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn take(&mut self, rule: &'m Rule) -> Written<()> {
        let chances = rule.branches.iter().map(|it| self.expr(&it.probability)).collect::<Written<Vec<_>>>()?;
        let (weights, bottom) = self.numbers.over_one_bottom(&chances);
        let tape = &mut self.numbers.tape;
        let total = weights.iter().fold(ZERO, |total, &weight| tape.apply(Op::Add, total, weight));
        let adds_up = tape.apply(Op::Equal, total, bottom);
        self.numbers.doubt_unless(adds_up);
        let is_lone = matches!(&rule.branches[..], [only] if matches!(only.probability.kind, ExprKind::Number(_)));
        let taken = if is_lone { ZERO } else { self.numbers.pick(&weights) };
        for (branch, position) in rule.branches.iter().zip(0..) {
            let position = self.numbers.tape.constant(position);
            let is_taken = self.numbers.tape.apply(Op::Equal, taken, position);
            self.under(is_taken, |this| this.block(&branch.body))?;
        }
        Ok(())
    }

    pub(super) fn processes(&mut self) -> Written<()> {
        let model = self.model;
        for process in &model.processes {
            for instance in 0..model.elements(model.instance_axis(process).as_slice()) {
                let (own, mut is_open) = (self.numbers.tape.constant(instance as i64), ONE);
                process.own.into_iter().for_each(|local| self.bind(local, own));
                for rule in &process.rules {
                    let holds = self.under(is_open, |this| this.expr(&rule.guard))?.map_or(ZERO, |holds| holds.top);
                    let (fires, fails) = (self.numbers.tape.and(is_open, holds), self.numbers.tape.not(holds));
                    self.under(fires, |this| this.take(rule))?;
                    is_open = self.numbers.tape.and(is_open, fails);
                }
            }
        }
        Ok(())
    }
}
