//! Expressions on a tape. An index that is not constant selects among all the elements that it may name.

use super::numbers::Fraction;
use super::{Declined, Unroller, Written};
use crate::model::{Compare, DefId, Domain, Expr, ExprKind, Identity, Logic, Unary};
use crate::simulate::tape::{ONE, Op, Wire, ZERO};

impl<'m> Unroller<'m> {
    pub(super) fn branches(
        &mut self,
        condition: &'m Expr,
        sides: [&'m Expr; 2],
        write: fn(&mut Self, &'m Expr) -> Written<Fraction>,
    ) -> Written<Fraction> {
        let holds = self.expr(condition)?.top;
        let then = self.under(holds, |this| write(this, sides[0]))?;
        let fails = self.numbers.tape.not(holds);
        Ok(match (then, self.under(fails, |this| write(this, sides[1]))?) {
            (Some(then), Some(otherwise)) => self.numbers.select(holds, then, otherwise),
            (then, otherwise) => then.or(otherwise).ok_or(Declined)?,
        })
    }

    pub(super) fn within(&mut self, expr: &'m Expr, domain: Domain) -> Written<Wire> {
        let value = self.expr(expr)?;
        Ok(self.numbers.within(value, self.model.bounds(domain)))
    }

    /// The elements that the indices may name, each with whether they do and the condition holds.
    pub(super) fn elements(
        &mut self,
        axes: &[Domain],
        indices: &'m [Expr],
        mut condition: Wire,
    ) -> Written<Vec<(usize, Wire)>> {
        let mut elements = vec![(0, ONE)];
        for (&axis, index) in axes.iter().zip(indices) {
            let (mut index, (low, high)) = (self.within(index, axis)?, self.model.bounds(axis));
            let range = self.numbers.tape.range(index);
            let values = range.0.max(low)..=range.1.min(high);
            self.spend(elements.len() * values.clone().count())?;
            let (tape, mut longer) = (&mut self.numbers.tape, Vec::new());
            if range.0 < range.1 {
                // An index that names nothing saves an operation for each element.
                index = tape.index_if(std::mem::replace(&mut condition, ONE), index);
            }
            for (&(outer, is_outer), value) in elements.iter().flat_map(|it| values.clone().map(move |v| (it, v))) {
                let constant = tape.constant(value);
                let is_value = tape.apply(Op::Equal, index, constant);
                longer.push((outer * (high - low + 1) as usize + (value - low) as usize, tape.and(is_outer, is_value)));
            }
            elements = longer;
        }
        Ok(elements.into_iter().map(|(element, is_it)| (element, self.numbers.tape.and(condition, is_it))).collect())
    }

    fn read(
        &mut self,
        axes: &[Domain],
        indices: &'m [Expr],
        get: impl Fn(&Self, usize) -> Fraction,
    ) -> Written<Fraction> {
        let elements = self.elements(axes, indices, ONE)?;
        let first = elements.first().map_or(ZERO.into(), |first| get(self, first.0));
        Ok(elements.iter().skip(1).fold(first, |others, &(element, is_it)| {
            let value = get(self, element);
            self.numbers.select(is_it, value, others)
        }))
    }

    fn call(&mut self, id: DefId, arguments: &'m [Expr]) -> Written<Fraction> {
        let def = &self.model.defs[id];
        let values = arguments.iter().zip(&def.parameters).map(|(argument, it)| self.within(argument, it.1));
        let key = (id, values.collect::<Written<Vec<Wire>>>()?);
        let (value, doubt) = match self.calls.get(&key) {
            Some(&known) => known,
            None => {
                def.parameters.iter().zip(&key.1).for_each(|(parameter, &value)| self.bind(parameter.0, value));
                let outer = std::mem::take(&mut self.numbers.doubt);
                let known = (self.expr(&def.body)?, std::mem::replace(&mut self.numbers.doubt, outer).wire);
                *self.calls.entry(key).or_insert(known)
            }
        };
        self.numbers.doubt_if(doubt);
        Ok(value)
    }

    fn identity(&mut self, function: Identity, arguments: &'m [Expr], whole: &Expr) -> Written<Wire> {
        let sort = Identity::sort(arguments, whole.ty);
        let size = self.model.sorts.size(sort) as i64;
        let domain = if function == Identity::Proc { Domain::Range(1, size) } else { Domain::Proc(sort) };
        let values = arguments.iter().map(|argument| self.within(argument, domain)).collect::<Written<Vec<_>>>()?;
        let tape = &mut self.numbers.tape;
        let [last, size] = [size - 1, size].map(|value| tape.constant(value));
        Ok(match function {
            Identity::Id => tape.apply(Op::Add, values[0], ONE),
            Identity::Proc => tape.apply(Op::Subtract, values[0], ONE),
            Identity::Next => tape.apply3(Op::Around, [values[0], last, size]),
            Identity::Prev => tape.apply3(Op::Around, [values[0], ONE, size]),
            Identity::Dist => tape.apply3(Op::Around, [values[1], values[0], size]),
        })
    }

    fn unary(&mut self, operator: Unary, value: Fraction) -> Fraction {
        let numbers = &mut self.numbers;
        match operator {
            Unary::Not => numbers.tape.not(value.top).into(),
            Unary::Negate => numbers.negated(value),
            Unary::Abs => numbers.absolute(value),
            Unary::Floor => numbers.floor(value).into(),
            // Where its operand may fail there is doubt already.
            Unary::Attempt => value,
            Unary::Recall => {
                numbers.within(value, (0, 1));
                numbers.compare(Compare::Equal, value, ONE.into()).into()
            }
        }
    }

    pub(super) fn expr(&mut self, expr: &'m Expr) -> Written<Fraction> {
        self.parts += 1;
        self.spend(1)?;
        let model = self.model;
        Ok(match &expr.kind {
            ExprKind::Bool(value) => if *value { ONE } else { ZERO }.into(),
            ExprKind::Number(value) => self.numbers.literal(value),
            ExprKind::Value(value) => self.numbers.tape.constant(*value).into(),
            ExprKind::Local(id, indices) if indices.is_empty() => self.locals[*id][0],
            ExprKind::Local(id, indices) => self.read(&model.locals[*id].axes, indices, |it, at| it.locals[*id][at])?,
            ExprKind::Variable(id, indices) => {
                self.read(&model.variables[*id].axes, indices, |it, at| it.variables[*id][at].into())?
            }
            ExprKind::Input(id, indices) => {
                self.read(&model.inputs[*id].axes, indices, |it, at| it.inputs[*id][at].into())?
            }
            ExprKind::Output(id, indices) => {
                self.read(&model.outputs[*id].axes, indices, |it, at| it.outputs[*id][at].into())?
            }
            ExprKind::Moves(_, instance) => {
                for (instance, sort) in instance.iter().filter_map(|it| Some((it, it.ty.sort()?))) {
                    self.within(instance, Domain::Proc(sort))?;
                }
                ONE.into()
            }
            ExprKind::Call(def, arguments) => self.call(*def, arguments)?,
            ExprKind::Unary(operator, operand) => {
                let value = self.expr(operand)?;
                self.unary(*operator, value)
            }
            ExprKind::Logic(operator, left, right) => {
                let left = self.expr(left)?.top;
                let not_left = self.numbers.tape.not(left);
                let goes_on = if *operator == Logic::Or { not_left } else { left };
                let right = self.under(goes_on, |this| this.expr(right))?.map_or(ZERO, |right| right.top);
                match operator {
                    Logic::And => self.numbers.tape.and(left, right).into(),
                    Logic::Or => self.numbers.tape.or(left, right).into(),
                    Logic::Implies => self.numbers.tape.or(not_left, right).into(),
                }
            }
            ExprKind::Compare(operator, left, right) => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.numbers.compare(*operator, left, right).into()
            }
            ExprKind::Arithmetic(operator, left, right) => {
                let (left, right) = (self.expr(left)?, self.expr(right)?);
                self.numbers.arithmetic(*operator, left, right)
            }
            ExprKind::Identity(function, arguments) => self.identity(*function, arguments, expr)?.into(),
            ExprKind::If(condition, then, otherwise) => self.branches(condition, [then, otherwise], Self::expr)?,
            ExprKind::Aggregate(kind, binders, body) => self.aggregate(*kind, binders, body)?,
            ExprKind::Flip(chance) => self.flip(chance)?,
            ExprKind::Draw(binders, weight) => self.draw(binders, weight.as_deref())?.into(),
            ExprKind::Past(_) => unreachable!("`past` is replaced by a variable before anything evaluates it"),
        })
    }
}
