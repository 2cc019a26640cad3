//! Expressions as gates.

use smallvec::{SmallVec, smallvec};

use super::builder::{Builder, Made};
use super::values::Value;
use crate::gates::Lit;
use crate::ir::Machine;
use crate::model::{Aggregate, Arithmetic, Compare, DefId, Domain, Expr, ExprKind, Identity, Logic, Type, Unary};
use crate::number::Rational;

/// Each element of an array that some indices may name, and when they do.
type Elements = SmallVec<[(Lit, usize); 1]>;

impl Builder<'_> {
    pub fn holds(&mut self, expr: &Expr) -> Made<Lit> {
        let value = self.value(expr)?;
        self.truth(&value)
    }

    /// Whether both hold. The expression is evaluated only if the first does.
    pub fn and_then(&mut self, first: Lit, second: &Expr, is_negated: bool) -> Made<Lit> {
        let second = self.under(first, |this| this.holds(second))?;
        Ok(second.map_or(Lit::FALSE, |second| self.and(first, second.inverted_if(is_negated))))
    }

    pub fn value_in(&mut self, expr: &Expr, domain: Domain) -> Made<Value> {
        let value = self.value(expr)?;
        self.within(value, self.model.bounds(domain))
    }

    fn process(&mut self, expr: &Expr) -> Made<Value> {
        self.value_in(expr, Domain::Proc(expr.ty.sort().expect("it was checked")))
    }

    /// They are counted from `first`.
    pub fn elements(&mut self, first: usize, axes: &[Domain], indices: &[Expr]) -> Made<Elements> {
        let mut elements: Elements = smallvec![(Lit::TRUE, 0)];
        for (&axis, index) in axes.iter().zip(indices) {
            let ((low, high), index) = (self.model.bounds(axis), self.value_in(index, axis)?);
            let place = |outer: usize, index: &Rational| {
                outer * (high - low + 1) as usize + (index.to_i64().expect("it is within the axis") - low) as usize
            };
            if let Value::Known(index) = &index {
                elements.iter_mut().for_each(|element| element.1 = place(element.1, index));
                continue;
            }
            let cases = self.distinct_cases(&index)?;
            for (outer, element) in std::mem::take(&mut elements) {
                self.spend(cases.len())?;
                elements.extend(cases.iter().map(|(index, &when)| (self.and(outer, when), place(element, index))));
            }
        }
        elements.iter_mut().for_each(|element| element.1 += first);
        Ok(elements)
    }

    fn read(
        &mut self,
        (first, axes, indices): (usize, &[Domain], &[Expr]),
        stored: impl Fn(&Self, usize) -> Value,
    ) -> Made<Value> {
        if indices.is_empty() {
            return Ok(stored(self, first));
        }
        match &self.elements(first, axes, indices)?[..] {
            [(_, only)] => Ok(stored(self, *only)),
            several => self.select(several.iter().map(|&(when, element)| (when, stored(self, element))).collect()),
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Made<Value> {
        self.spend(2)?;
        let (model, program) = (self.model, self.program);
        Ok(match &expr.kind {
            ExprKind::Bool(value) => Value::of((*value).into()),
            ExprKind::Value(value) => Value::of(*value),
            ExprKind::Number(value) => Value::Known(value.clone()),
            &ExprKind::Local(id, ref indices) => {
                self.read((0, &model.locals[id].axes, indices), |this, at| this.locals[id][at].clone())?
            }
            &ExprKind::Variable(id, ref indices) => {
                let array = (program.layout.slots.first(id), &model.variables[id].axes[..], &indices[..]);
                self.read(array, |this, at| this.state[at].clone())?
            }
            &ExprKind::Input(id, ref indices) => {
                let array = (program.alphabet().inputs.first(id), &model.inputs[id].axes[..], &indices[..]);
                self.read(array, |this, at| this.inputs[at].into())?
            }
            &ExprKind::Output(id, ref indices) => {
                let array = (program.alphabet().outputs.first(id), &model.outputs[id].axes[..], &indices[..]);
                self.read(array, |this, at| this.emitted[at].into())?
            }
            &ExprKind::Moves(id, ref own) => {
                let first = program.instances.partition_point(|instance| instance.process < id);
                let axis = model.instance_axis(&model.processes[id]);
                let own = own.as_deref().map_or(&[][..], std::slice::from_ref);
                self.read((first, axis.as_slice(), own), |this, at| this.moving[at].into())?
            }
            ExprKind::Call(def, arguments) => self.call(*def, arguments)?,
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand)?,
            ExprKind::Logic(operator, left, right) => {
                let goes_on = self.holds(left)?.inverted_if(*operator == Logic::Or);
                let is_dual = *operator != Logic::And;
                self.and_then(goes_on, right, is_dual)?.inverted_if(is_dual).into()
            }
            ExprKind::Compare(operator, left, right) => {
                let (left, right) = (self.compared(left, right)?, self.compared(right, left)?);
                self.compare(*operator, &left, &right)?.into()
            }
            ExprKind::Arithmetic(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.arithmetic(*operator, &left, &right)?
            }
            ExprKind::Identity(function, arguments) => self.identity(*function, arguments, expr.ty)?,
            ExprKind::If(condition, then, otherwise) => {
                let (condition, mut options) = (self.holds(condition)?, Vec::new());
                if condition.is_constant() {
                    return self.value(if condition == Lit::TRUE { then } else { otherwise });
                }
                for (when, branch) in [(condition, then), (!condition, otherwise)] {
                    options.extend(self.under(when, |this| this.value(branch))?.map(|value| (when, value)));
                }
                self.select(options)?
            }
            ExprKind::Aggregate(kind, binders, body) => self.aggregate(*kind, binders, body)?,
            ExprKind::Flip(chance) => self.flip(chance)?.into(),
            ExprKind::Draw(binders, weight) => self.draw(binders, weight.as_deref())?,
            ExprKind::Past(_) => unreachable!("`past` is replaced by a variable before lowering"),
        })
    }

    /// A count that is only compared with a constant need not go past it.
    fn compared(&mut self, expr: &Expr, other: &Expr) -> Made<Value> {
        match (&expr.kind, &other.kind) {
            (ExprKind::Aggregate(Aggregate::Count, binders, body), ExprKind::Number(bound)) => {
                let enough = &bound.floor().max(Rational::ZERO) + &Rational::ONE;
                self.total(binders, body, Some(Value::Known(enough)))
            }
            _ => self.value(expr),
        }
    }

    fn unary(&mut self, operator: Unary, operand: &Expr) -> Made<Value> {
        if let (Unary::Floor, ExprKind::Arithmetic(Arithmetic::Divide, a, b)) = (operator, &operand.kind) {
            let (a, b) = (self.value(a)?, self.value(b)?);
            if b.bounds().is_some_and(|(low, _)| low >= 0)
                && let Some([quotient, _]) = self.long_division(&a, &b)?
            {
                return Ok(quotient);
            }
            let quotient = self.arithmetic(Arithmetic::Divide, &a, &b)?;
            return self.map(&quotient, |value| Some(value.floor()));
        }
        let (first, value) = (self.errors.len(), self.value(operand)?);
        match operator {
            Unary::Not => Ok((!self.truth(&value)?).into()),
            Unary::Attempt => {
                let has_failed = self.has_failed_since(first);
                self.errors.truncate(first);
                self.mux(has_failed, Value::of(2), value)
            }
            Unary::Recall => self.within(value, (0, 1)),
            Unary::Negate => self.arithmetic(Arithmetic::Subtract, &Value::of(0), &value),
            Unary::Abs if value.is_word() => {
                let is_negative = self.compare(Compare::Less, &value, &Value::of(0))?;
                let negated = self.arithmetic(Arithmetic::Subtract, &Value::of(0), &value)?;
                self.mux(is_negative, negated, value)
            }
            Unary::Floor if value.is_word() => Ok(value),
            Unary::Abs | Unary::Floor => self.map(&value, |value| Some(operator.apply(value))),
        }
    }

    fn identity(&mut self, function: Identity, arguments: &[Expr], result: Type) -> Made<Value> {
        let size = self.model.sorts.size(Identity::sort(arguments, result)) as i64;
        let first = match function {
            Identity::Proc => self.value_in(&arguments[0], Domain::Range(1, size))?,
            _ => self.process(&arguments[0])?,
        };
        let second = arguments.get(1).map_or(Ok(Value::of(0)), |second| self.process(second))?;
        self.combine(&first, &second, |first, second| {
            Some(function.apply(first.to_i64()?, second.to_i64()?, size).into())
        })
    }

    fn call(&mut self, id: DefId, arguments: &[Expr]) -> Made<Value> {
        let def = &self.model.defs[id];
        let arguments = arguments.iter().zip(&def.parameters).map(|(value, &(_, domain))| self.value_in(value, domain));
        let key = (id, arguments.collect::<Made<Vec<_>>>()?);
        if let Some((value, errors)) = self.calls.get(&key) {
            self.errors.extend(errors);
            return Ok(value.clone());
        }
        def.parameters.iter().zip(&key.1).for_each(|(&(local, _), value)| self.bind(local, value.clone()));
        let (first, sources) = (self.errors.len(), self.netlist.inputs.len());
        let value = self.value(&def.body)?;
        self.confine(first, Lit::TRUE);
        if sources == self.netlist.inputs.len() {
            self.calls.insert(key, (value.clone(), self.errors[first..].to_vec()));
        }
        Ok(value)
    }
}
