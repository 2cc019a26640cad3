//! Expressions, evaluated on a real state with its data cells and the ids as symbols.

use rustc_hash::FxHashMap;

use super::numbers::{Calculator, Eval, Fault, Number};
use super::terms::{IDS, Sum, Symbol};
use crate::budget::Budget;
use crate::ir::Machine;
use crate::lower::Program;
use crate::model::{
    Aggregate, Arithmetic, Binders, Compare, Domain, Expr, ExprKind, Identity, LocalId, Logic, Model, NONE, Over,
    ProcessId, SortId, Type, Unary,
};
use crate::number::Rational;

#[derive(Clone, Debug)]
pub enum Value {
    /// A Boolean, an enum member or a process.
    Code(i64),
    Number(Number),
}

/// The inputs and draws of one path through a step. Counting it up goes through all paths.
#[derive(Default)]
pub struct Choices {
    /// Each choice made, and how many there were.
    choices: Vec<(usize, usize)>,
    position: usize,
    pub inputs: Vec<(u32, bool)>,
}

impl Choices {
    pub fn choose(&mut self, count: usize) -> usize {
        if self.position == self.choices.len() {
            self.choices.push((0, count));
        }
        self.position += 1;
        self.choices[self.position - 1].0
    }

    /// Whether there is a next path.
    pub fn advance(&mut self) -> bool {
        (self.position, self.inputs) = (0, Vec::new());
        while self.choices.pop_if(|(taken, count)| *taken + 1 == *count).is_some() {}
        self.choices.last_mut().map(|choice| choice.0 += 1).is_some()
    }
}

pub struct Evaluator<'a> {
    pub program: &'a Program,
    pub model: &'a Model,
    /// The sort whose ids are symbols.
    pub sort: SortId,
    pub budget: &'a mut Budget,
    /// Whether evaluating an expression can be an error, or a draw.
    pub is_risky: &'a dyn Fn(&Expr) -> bool,
    pub numbers: Calculator<'a>,
    pub path: Choices,
    pub locals: Vec<Value>,
    pub arrays: FxHashMap<LocalId, Vec<Value>>,
    /// The moving process, and its instance.
    pub mover: (ProcessId, i64),
    pub emitted: Vec<u32>,
}

/// Whether this very operation, its operands aside, may fail or draw.
pub fn is_risky(model: &Model, expr: &Expr) -> bool {
    let literal = |expr: &Expr| if let ExprKind::Number(value) = &expr.kind { value.to_i64() } else { None };
    let is_whole = |expr: &Expr| matches!(expr.kind, ExprKind::Identity(..) | ExprKind::Variable(..));
    let may_not_fit = |index: &Expr| matches!(index.ty, Type::Number | Type::MaybeProc(_));
    match &expr.kind {
        ExprKind::Identity(Identity::Proc, id) => {
            literal(&id[0]).is_none_or(|it| it < 1 || it as usize > model.sorts.size(Identity::sort(id, expr.ty)))
        }
        ExprKind::Local(_, parts)
        | ExprKind::Variable(_, parts)
        | ExprKind::Input(_, parts)
        | ExprKind::Output(_, parts)
        | ExprKind::Call(_, parts)
        | ExprKind::Identity(_, parts) => parts.iter().any(may_not_fit),
        ExprKind::Moves(_, instance) => instance.as_deref().is_some_and(may_not_fit),
        ExprKind::Arithmetic(Arithmetic::Remainder, left, right) => {
            !is_whole(left) || literal(right).is_none_or(|it| it < 1)
        }
        ExprKind::Arithmetic(operator, ..) => matches!(operator, Arithmetic::Divide | Arithmetic::Power),
        ExprKind::Aggregate(Aggregate::Forall | Aggregate::Exists | Aggregate::Count | Aggregate::Sum, binders, _) => {
            binders.binders.iter().any(|binder| matches!(binder.over, Over::Between(..)))
        }
        ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::Value(_) => false,
        ExprKind::Unary(Unary::Not | Unary::Negate | Unary::Abs | Unary::Floor, _) => false,
        ExprKind::Logic(..) | ExprKind::Compare(..) | ExprKind::If(..) => false,
        ExprKind::Aggregate(Aggregate::Min | Aggregate::Max | Aggregate::Argmin | Aggregate::Argmax, ..) => true,
        ExprKind::Unary(Unary::Attempt | Unary::Recall, _) | ExprKind::Past(_) => true,
        ExprKind::Flip(_) | ExprKind::Draw(..) => true,
    }
}

fn id(process: i64) -> Number {
    Sum::from(Symbol::Id(process as u32, IDS)).into()
}

impl Value {
    pub fn of(ty: Type, code: i64) -> Value {
        if ty == Type::Number { Value::Number(code.into()) } else { Value::Code(code) }
    }
}

impl Evaluator<'_> {
    pub fn tick(&mut self) -> Eval<()> {
        self.budget.spend(1).map_err(Fault::Limit)
    }

    pub fn truth(&mut self, expr: &Expr) -> Eval<bool> {
        Ok(self.plain(expr)? == 1)
    }

    /// The code of what is no number. The commonest kinds never become a `Value`, which is large.
    fn plain(&mut self, expr: &Expr) -> Eval<i64> {
        Ok(match &expr.kind {
            ExprKind::Bool(value) => (*value).into(),
            ExprKind::Value(code) => *code,
            ExprKind::Local(local, indices)
                if indices.is_empty()
                    && let Value::Code(code) = self.locals[*local] =>
            {
                code
            }
            ExprKind::Variable(variable, indices) => self.numbers.state[self.slot(*variable, indices)?],
            ExprKind::Unary(Unary::Not, operand) => (!self.truth(operand)?).into(),
            ExprKind::Logic(operator, left, right) => self.logic(*operator, left, right)?.into(),
            ExprKind::Compare(operator, left, right) if left.ty == Type::Number => {
                let (left, right) = (self.number(left)?, self.number(right)?);
                self.numbers.compare(*operator, &left, &right)?.into()
            }
            ExprKind::Compare(operator, left, right) => {
                operator.accepts(self.plain(left)?.cmp(&self.plain(right)?)).into()
            }
            _ => {
                let Value::Code(code) = self.value(expr)? else { unreachable!("the model is typed") };
                code
            }
        })
    }

    pub fn number(&mut self, expr: &Expr) -> Eval<Number> {
        let Value::Number(number) = self.value(expr)? else { unreachable!("the model is typed") };
        Ok(number)
    }

    pub fn fixed(&mut self, expr: &Expr) -> Eval<Rational> {
        self.number(expr).and_then(|number| self.numbers.fix(&number))
    }

    /// A value of the domain, which is to stay the same.
    pub fn code(&mut self, expr: &Expr, domain: Domain) -> Eval<i64> {
        let (low, high) = self.model.bounds(domain);
        let code = if expr.ty == Type::Number { self.fixed(expr)?.to_i64() } else { Some(self.plain(expr)?) };
        code.filter(|code| (low..=high).contains(code)).ok_or(Fault::Error)
    }

    /// An element of a sort, which may not be `none`.
    fn element(&mut self, expr: &Expr) -> Eval<i64> {
        self.code(expr, Domain::Proc(expr.ty.sort().expect("the model is typed")))
    }

    /// An element's position within its array.
    pub fn offset(&mut self, indices: &[Expr], axes: &[Domain]) -> Eval<usize> {
        indices.iter().zip(axes).try_fold(0, |offset, (index, &axis)| {
            let (low, high) = self.model.bounds(axis);
            Ok(offset * (high - low + 1) as usize + (self.code(index, axis)? - low) as usize)
        })
    }

    pub fn slot(&mut self, variable: usize, indices: &[Expr]) -> Eval<usize> {
        Ok(self.program.layout.slots.first(variable) + self.offset(indices, &self.model.variables[variable].axes)?)
    }

    pub fn cell(&self, slot: usize, ty: Type) -> Value {
        match self.numbers.vocabulary.slots[slot].is_data {
            true => Value::Number(Sum::from(Symbol::Cell(slot as u32)).into()),
            false => Value::of(ty, self.numbers.state[slot]),
        }
    }

    pub fn value(&mut self, expr: &Expr) -> Eval<Value> {
        let (model, truth) = (self.model, |truth: bool| Value::Code(truth.into()));
        Ok(match &expr.kind {
            ExprKind::Bool(_)
            | ExprKind::Value(_)
            | ExprKind::Unary(Unary::Not, _)
            | ExprKind::Logic(..)
            | ExprKind::Compare(..) => Value::Code(self.plain(expr)?),
            ExprKind::Number(value) => Value::Number(Number::Plain(value.clone())),
            ExprKind::Local(local, indices) if indices.is_empty() => self.locals[*local].clone(),
            ExprKind::Local(local, indices) => {
                let offset = self.offset(indices, &model.locals[*local].axes)?;
                self.arrays[local][offset].clone()
            }
            ExprKind::Variable(variable, indices) => {
                self.slot(*variable, indices).map(|slot| self.cell(slot, expr.ty))?
            }
            ExprKind::Input(signal, indices) => truth(self.input(*signal, indices)?),
            ExprKind::Output(signal, indices) => {
                truth(self.output(*signal, indices).map(|it| self.emitted.contains(&it))?)
            }
            ExprKind::Moves(process, instance) => {
                let own = instance.as_ref().map_or(Ok(0), |instance| self.element(instance))?;
                truth(self.mover == (*process, own))
            }
            ExprKind::Call(def, arguments) => self.call(*def, arguments)?,
            ExprKind::Unary(operator @ (Unary::Negate | Unary::Abs | Unary::Floor), operand) => {
                Value::Number(self.unary(*operator, operand)?)
            }
            // The search ends before it would record an error within `past`.
            ExprKind::Unary(Unary::Attempt | Unary::Recall, operand) => self
                .value(operand)
                .map_err(|fault| if let Fault::Error = fault { Fault::Unsupported } else { fault })?,
            ExprKind::Arithmetic(operator, left, right) => {
                let (left, right) = (self.number(left)?, self.number(right)?);
                Value::Number(self.numbers.apply(*operator, &left, &right)?)
            }
            ExprKind::Identity(function, arguments) => {
                self.identity(*function, Identity::sort(arguments, expr.ty), arguments)?
            }
            ExprKind::If(condition, then, otherwise) => self.conditional(condition, then, otherwise)?,
            ExprKind::Aggregate(aggregate, binders, body) => self.aggregate(*aggregate, binders, body)?,
            ExprKind::Flip(probability) => {
                let heads = self.fixed(probability)?;
                Value::Code(self.draw(&[&Rational::ONE - &heads, heads])? as i64)
            }
            ExprKind::Draw(binders, weight) => self.draw_candidate(binders, weight.as_deref())?,
            ExprKind::Past(_) => unreachable!("`past` has been recorded"),
        })
    }

    fn input(&mut self, signal: usize, indices: &[Expr]) -> Eval<bool> {
        let first = self.program.alphabet().inputs.first(signal);
        let signal = (first + self.offset(indices, &self.model.inputs[signal].axes)?) as u32;
        if let Some(&(_, value)) = self.path.inputs.iter().find(|input| input.0 == signal) {
            return Ok(value);
        }
        let value = self.path.choose(2) > 0;
        self.path.inputs.push((signal, value));
        Ok(value)
    }

    pub fn output(&mut self, signal: usize, indices: &[Expr]) -> Eval<u32> {
        let first = self.program.alphabet().outputs.first(signal);
        Ok((first + self.offset(indices, &self.model.outputs[signal].axes)?) as u32)
    }

    fn call(&mut self, def: usize, arguments: &[Expr]) -> Eval<Value> {
        self.tick()?;
        let (def, mut values) = (&self.model.defs[def], Vec::with_capacity(arguments.len()));
        for (argument, &(local, domain)) in arguments.iter().zip(&def.parameters) {
            let value = self.value(argument)?;
            match &value {
                Value::Number(number) => _ = self.numbers.check_range(number, self.model.bounds(domain))?,
                Value::Code(NONE) if matches!(domain, Domain::Proc(_)) => return Err(Fault::Error),
                Value::Code(_) => {}
            }
            values.push((local, value));
        }
        values.into_iter().for_each(|(local, value)| self.locals[local] = value);
        self.value(&def.body)
    }

    fn unary(&mut self, operator: Unary, operand: &Expr) -> Eval<Number> {
        let number = self.number(operand)?;
        if matches!(operator, Unary::Floor) {
            return Ok(if let Number::Plain(value) = &number { Number::Plain(value.floor()) } else { number });
        }
        let negated = self.numbers.apply(Arithmetic::Subtract, &0.into(), &number)?;
        if matches!(operator, Unary::Abs) {
            self.numbers.apply(Arithmetic::Max, &number, &negated)
        } else {
            Ok(negated)
        }
    }

    fn logic(&mut self, operator: Logic, left: &Expr, right: &Expr) -> Eval<bool> {
        // The value on the left that ends the evaluation, and the result then.
        let (stop, result) = (matches!(operator, Logic::Or), !matches!(operator, Logic::And));
        let before = self.numbers.atoms.len();
        if self.truth(left)? == stop {
            return Ok(result);
        }
        let between = self.numbers.atoms.len();
        if self.truth(right)? != result {
            return Ok(!result);
        }
        // The right side decides alone, so the left may go either way.
        if between > before && !(self.is_risky)(left) {
            self.numbers.atoms.drain(before..between);
        }
        Ok(result)
    }

    /// If `condition` orders these two numbers, the one that `if condition { then } else { otherwise }` gives, as a
    /// `min` or `max`. That holds whichever way the condition goes.
    pub fn as_extreme(
        &mut self,
        condition: &Expr,
        then: &Expr,
        otherwise: impl FnOnce(&mut Self) -> Eval<Number>,
    ) -> Eval<Option<Number>> {
        let ExprKind::Compare(operator, left, right) = &condition.kind else { return Ok(None) };
        let is_order = !matches!(operator, Compare::Equal | Compare::NotEqual);
        if !is_order || then.ty != Type::Number || (self.is_risky)(condition) || (self.is_risky)(then) {
            return Ok(None);
        }
        let is_leaf = |expr: &Expr| !matches!(expr.kind, ExprKind::If(..) | ExprKind::Aggregate(..));
        if ![left, right, then].into_iter().all(is_leaf) {
            return Ok(None);
        }
        let (left, right, then, otherwise) =
            (self.number(left)?, self.number(right)?, self.number(then)?, otherwise(self)?);
        let (sides, branches) = ([left.term(), right.term()], [then.term(), otherwise.term()]);
        let is_crossed = sides[0] == branches[1] && sides[1] == branches[0];
        if sides.iter().any(Option::is_none) || sides != branches && !is_crossed {
            return Ok(None);
        }
        let takes_greater = matches!(operator, Compare::Greater | Compare::AtLeast) != is_crossed;
        self.numbers.apply(if takes_greater { Arithmetic::Max } else { Arithmetic::Min }, &left, &right).map(Some)
    }

    fn conditional(&mut self, condition: &Expr, then: &Expr, otherwise: &Expr) -> Eval<Value> {
        let is_simple = matches!(otherwise.kind, ExprKind::Variable(..) | ExprKind::Identity(..) | ExprKind::Local(..));
        if is_simple
            && !(self.is_risky)(otherwise)
            && let Some(extreme) = self.as_extreme(condition, then, |this| this.number(otherwise))?
        {
            return Ok(Value::Number(extreme));
        }
        let taken = if self.truth(condition)? { then } else { otherwise };
        self.value(taken)
    }

    /// The process with this id. In another state that has to be the same one.
    fn with_id(&mut self, number: &Number) -> Eval<Value> {
        let process = self.numbers.check_range(number, (1, self.model.sorts.size(self.sort) as i64))? - 1;
        self.numbers.compare(Compare::Equal, &id(process), number)?;
        Ok(Value::Code(process))
    }

    /// `number`, which lies less than one turn outside `low..low + K`, moved into that range.
    fn wrapped(&mut self, number: Number, low: i64) -> Eval<Number> {
        let count = self.model.sorts.size(self.sort) as i64;
        if self.numbers.compare(Compare::Less, &number, &low.into())? {
            self.numbers.apply(Arithmetic::Add, &number, &count.into())
        } else if self.numbers.compare(Compare::AtLeast, &number, &(low + count).into())? {
            self.numbers.apply(Arithmetic::Subtract, &number, &count.into())
        } else {
            Ok(number)
        }
    }

    /// For a sort that is not renamed, whose ids are plain numbers.
    fn fixed_identity(&mut self, function: Identity, size: i64, arguments: &[Expr]) -> Eval<Value> {
        let first = &arguments[0];
        Ok(match function {
            Identity::Proc => Value::Code(self.code(first, Domain::Range(1, size))? - 1),
            Identity::Id => Value::Number((self.element(first)? + 1).into()),
            Identity::Next => Value::Code((self.element(first)? + 1) % size),
            Identity::Prev => Value::Code((self.element(first)? + size - 1) % size),
            Identity::Dist => {
                let (from, to) = (self.element(first)?, self.element(&arguments[1])?);
                Value::Number((to - from).rem_euclid(size).into())
            }
        })
    }

    fn identity(&mut self, function: Identity, sort: SortId, arguments: &[Expr]) -> Eval<Value> {
        if sort != self.sort {
            return self.fixed_identity(function, self.model.sorts.size(sort) as i64, arguments);
        }
        let mut id_of = |argument: usize| self.element(&arguments[argument]).map(id);
        match function {
            Identity::Proc => self.number(&arguments[0]).and_then(|number| self.with_id(&number)),
            Identity::Id => id_of(0).map(Value::Number),
            Identity::Dist => {
                let (first, second) = (id_of(0)?, id_of(1)?);
                let difference = self.numbers.apply(Arithmetic::Subtract, &second, &first)?;
                self.wrapped(difference, 0).map(Value::Number)
            }
            Identity::Next | Identity::Prev => {
                let (first, step) = (id_of(0)?, if function == Identity::Next { 1 } else { -1 });
                let neighbour = self.numbers.apply(Arithmetic::Add, &first, &step.into())?;
                self.wrapped(neighbour, 1).and_then(|number| self.with_id(&number))
            }
        }
    }

    pub fn aggregate(&mut self, aggregate: Aggregate, binders: &Binders, body: &Expr) -> Eval<Value> {
        match aggregate {
            Aggregate::Exists => Ok(Value::Code(self.search(binders, 0, body, true)?.into())),
            Aggregate::Forall => Ok(Value::Code((!self.search(binders, 0, body, false)?).into())),
            Aggregate::Argmin | Aggregate::Argmax => self.best(aggregate, binders, body),
            Aggregate::Count | Aggregate::Sum => self.combine(Arithmetic::Add, Some(0.into()), binders, body),
            Aggregate::Min => self.combine(Arithmetic::Min, None, binders, body),
            Aggregate::Max => self.combine(Arithmetic::Max, None, binders, body),
        }
    }
}
