//! Expressions, evaluated in a [`World`].

use rustc_hash::FxHashMap;

use super::numbers::require;
use super::shape::{Shape, address};
use super::value::{GroupId, Member, Number, Truth, Value, Who, both, not};
use super::world::{Alarm, Eval, Interrupt, Key, Question, Topic, World};
use crate::budget::Budget;
use crate::diagnostic::Span;
use crate::model::{
    Compare, DefId, Domain, Expr, ExprKind, LocalId, Logic, Model, NONE, ProcessId, SignalId, Type, Unary,
};

/// Which processes one attempt follows through the whole run.
#[derive(Clone, Default)]
pub struct Focus {
    /// If set, the first pins are this many processes with the lowest ids, and then the one with the highest.
    pub lowest_ids: Option<usize>,
    /// Binders of the claim, each with the number of pins that it ranges over. These pins come next.
    pub witnesses: Vec<(LocalId, usize)>,
}

impl Focus {
    /// How many pins are fixed by their id.
    pub fn anchors(&self) -> usize {
        self.lowest_ids.map_or(0, |lowest| lowest + 1)
    }

    pub fn witness_pins(&self) -> std::ops::Range<usize> {
        self.anchors()..self.anchors() + self.witnesses.iter().map(|witness| witness.1).sum::<usize>()
    }
}

/// The instance that moves alone.
#[derive(Clone)]
pub struct Mover {
    pub process: ProcessId,
    pub own: Option<Value>,
}

#[derive(Default)]
pub struct Writes {
    pub shared: FxHashMap<usize, Value>,
    pub own: FxHashMap<(GroupId, usize), i64>,
    /// Before the first step, a read sees what was written.
    pub immediate: bool,
}

/// One pass over a step.
pub struct Evaluator<'a> {
    pub shape: &'a Shape<'a>,
    pub model: &'a Model,
    pub focus: &'a Focus,
    pub world: &'a mut World,
    pub budget: &'a mut Budget,
    pub locals: Vec<Value>,
    /// The elements of `let` and `init` arrays, with their indices.
    pub arrays: FxHashMap<LocalId, Vec<(Vec<Value>, Value)>>,
    /// The members that binders hold at the moment.
    pub members: Vec<Member>,
    /// The acting instance and the binders of the enclosing statements: what a draw is independent across.
    pub scope: Vec<Value>,
    /// Whether outcomes that surely have a positive probability are marked as such, which liveness needs.
    pub marks_chance: bool,
    /// The length of the scope directly within a rule.
    pub acting_depth: usize,
    /// Whether the binders in [`Focus::witnesses`] range over their pins alone.
    pub in_claim: bool,
    pub mover: Option<Mover>,
    /// The rules that were taken.
    pub taken: Vec<Span>,
    pub writes: Writes,
    /// The indices of each emission, as [`pattern`] gives them.
    pub emitted: Vec<(SignalId, Vec<Value>)>,
    /// While rules run, and so nothing that they read changes: who each `def` without parameters has turned out to be.
    pub winners: Option<FxHashMap<DefId, Who>>,
}

/// Indices with each group's members ranked by first appearance, so that alike tuples are equal.
pub fn pattern(indices: &[Value]) -> Vec<Value> {
    let mut seen: Vec<Member> = Vec::new();
    let rerank = |index: &Value| {
        let Some(member) = index.member() else { return index.clone().detached() };
        if !seen.contains(&member) {
            seen.push(member);
        }
        let rank =
            seen.iter().take_while(|&&other| other != member).filter(|other| other.group == member.group).count();
        Value::Process(Who::Member(Member { rank, ..member }))
    };
    indices.iter().map(rerank).collect()
}

/// The question about these values, and the member whom it concerns. `None` if no one group's answer would do.
pub fn question(topic: Topic, context: &[Value]) -> Option<(Question, Option<Member>)> {
    let subject = context.iter().find_map(Value::member);
    let key = |value: &Value| match value {
        Value::Finite(value) => value.map(Key::Finite),
        Value::Number(number) => number.exact().cloned().map(Key::Number),
        Value::Process(Who::Nobody) => Some(Key::Finite(-1)),
        Value::Process(Who::Single(group)) => Some(Key::Single(*group)),
        Value::Process(Who::Member(member)) if Some(*member) == subject => Some(Key::Subject),
        Value::Process(_) => None,
    };
    Some((Question { topic, context: context.iter().map(key).collect::<Option<_>>()? }, subject))
}

impl<'a> Evaluator<'a> {
    pub fn new(shape: &'a Shape, focus: &'a Focus, world: &'a mut World, budget: &'a mut Budget) -> Self {
        Evaluator {
            shape,
            model: shape.model,
            focus,
            world,
            budget,
            locals: vec![Value::Finite(None); shape.model.locals.len()],
            arrays: FxHashMap::default(),
            members: Vec::new(),
            scope: Vec::new(),
            marks_chance: false,
            acting_depth: 0,
            in_claim: false,
            mover: None,
            taken: Vec::new(),
            writes: Writes::default(),
            emitted: Vec::new(),
            winners: None,
        }
    }

    /// One of the options, the same whenever the topic comes up in this context. `None` if it cannot be kept so.
    pub fn decide(&mut self, topic: Topic, context: &[Value], options: Vec<i64>, chance: bool) -> Eval<Option<i64>> {
        if let [only] = options[..] {
            return Ok(Some(only));
        }
        let Some((question, subject)) = question(topic, context) else { return Ok(None) };
        let group = subject.map(|member| member.group);
        match (self.world.answer(&question, group), group) {
            (Some(answer), _) => Ok(Some(answer)),
            (None, Some(_)) if options.is_empty() => Ok(None),
            (None, Some(group)) => {
                let chance = chance && self.world.is_inhabited(&self.world.groups[group].size.clone())?;
                Err(Interrupt::Split { group, question, options, chance })
            }
            (None, None) => Err(Interrupt::Choose { question, options, chance }),
        }
    }

    /// Which of the options the expression has here, where a statement cannot go on without knowing.
    pub fn settle(&mut self, expr: &Expr, options: Vec<i64>) -> Eval<i64> {
        let answer = self.decide(Topic::Unknown(address(expr)), &self.scope.clone(), options, false)?;
        Ok(answer.ok_or(Alarm::Unsupported(expr.span, "a value that differs between pairs of processes"))?)
    }

    pub fn condition(&mut self, expr: &Expr) -> Eval<bool> {
        match self.truth(expr)? {
            Some(truth) => Ok(truth),
            None => Ok(self.settle(expr, vec![0, 1])? != 0),
        }
    }

    pub fn truth(&mut self, expr: &Expr) -> Eval<Truth> {
        Ok(self.value(expr)?.truth())
    }

    pub fn number(&mut self, expr: &Expr) -> Eval<Number> {
        Ok(self.value(expr)?.into_number())
    }

    /// A value of a sort, which may not be `none`.
    pub fn member_of_sort(&mut self, expr: &Expr) -> Eval<Value> {
        self.fitted(expr, Domain::Proc(expr.ty.sort().expect("the model is typed")), Span::default())
    }

    pub fn value(&mut self, expr: &Expr) -> Eval<Value> {
        self.budget.spend(1)?;
        let number = Value::Number;
        Ok(match &expr.kind {
            ExprKind::Bool(truth) => Some(*truth).into(),
            ExprKind::Number(value) => number(self.world.exactly(value.clone().into())),
            ExprKind::Value(value) if !self.shape.problem.is_process(expr.ty) => Value::Finite(Some(*value)),
            ExprKind::Value(NONE) => Value::Process(Who::Nobody),
            ExprKind::Local(local, indices) if indices.is_empty() => self.locals[*local].clone(),
            ExprKind::Local(local, indices) => self.element(*local, indices, expr.span)?,
            ExprKind::Variable(variable, indices) => self.read(*variable, indices)?,
            ExprKind::Input(signal, indices) => {
                let indices = self.indices(indices, &self.model.inputs[*signal].axes)?;
                Value::Finite(self.decide(Topic::Input(*signal), &indices, vec![0, 1], false)?)
            }
            ExprKind::Output(signal, indices) => self.output(*signal, indices)?.into(),
            ExprKind::Moves(process, instance) => self.moves(*process, instance.as_deref())?.into(),
            ExprKind::Call(def, arguments) => self.call(*def, arguments)?,
            ExprKind::Unary(Unary::Not, operand) => not(self.truth(operand)?).into(),
            ExprKind::Unary(Unary::Negate, operand) => number(self.number(operand)?.negated()),
            ExprKind::Unary(Unary::Abs, operand) => number(self.number(operand).and_then(|it| self.world.abs(&it))?),
            ExprKind::Unary(Unary::Floor, operand) => {
                number(self.number(operand).and_then(|it| self.world.floor(&it))?)
            }
            // An error within `past` raises its alarm at once, so none is ever recorded.
            ExprKind::Unary(Unary::Attempt | Unary::Recall, operand) => self.value(operand)?,
            ExprKind::Logic(operator, left, right) => self.logic(*operator, left, right)?.into(),
            ExprKind::Compare(operator, left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                self.compare(*operator, &left, &right)?.into()
            }
            ExprKind::Arithmetic(operator, left, right) => {
                let (left, right) = (self.number(left)?, self.number(right)?);
                number(self.world.arithmetic(*operator, &left, &right, expr.span)?)
            }
            ExprKind::Identity(function, arguments) => self.identity(expr, *function, arguments)?,
            ExprKind::If(condition, then, otherwise) => match self.truth(condition)? {
                Some(truth) => self.value(if truth { then } else { otherwise })?,
                None => {
                    let (then, otherwise) = (self.value(then)?, self.value(otherwise)?);
                    self.either(then, otherwise)?
                }
            },
            ExprKind::Aggregate(aggregate, binders, body) => self.aggregate(expr, *aggregate, binders, body)?,
            ExprKind::Flip(probability) => self.flip(probability)?,
            ExprKind::Draw(binders, weight) => self.draw(expr, binders, weight.as_deref())?,
            ExprKind::Value(_) | ExprKind::Past(_) => unreachable!("the text names no process, and `past` is recorded"),
        })
    }

    fn logic(&mut self, operator: Logic, left: &Expr, right: &Expr) -> Eval<Truth> {
        // Each operator is a conjunction with some of its ends negated.
        let flip = |truth, flipped| if flipped { not(truth) } else { truth };
        let (is_or, is_and) = (matches!(operator, Logic::Or), matches!(operator, Logic::And));
        let mut truth = flip(self.truth(left)?, is_or);
        if truth != Some(false) {
            truth = both(truth, flip(self.truth(right)?, !is_and));
        }
        Ok(flip(truth, !is_and))
    }

    pub fn compare(&mut self, operator: Compare, left: &Value, right: &Value) -> Eval<Truth> {
        let equal = match (left, right) {
            (Value::Number(left), Value::Number(right)) => return self.compare_numbers(operator, left, right),
            (Value::Process(left), Value::Process(right)) => self.same(*left, *right),
            _ => left.as_i64().zip(right.as_i64()).map(|(left, right)| left == right),
        };
        Ok(if matches!(operator, Compare::Equal) { equal } else { not(equal) })
    }

    pub fn either(&mut self, a: Value, b: Value) -> Eval<Value> {
        Ok(match (&a, &b) {
            _ if a == b => a,
            (Value::Number(a), Value::Number(b)) => Value::Number(self.world.either(a, b)?),
            (Value::Process(a), Value::Process(b)) => {
                Value::Process(Who::Anyone { or_nobody: a.may_be_nobody() || b.may_be_nobody() })
            }
            _ => Value::Finite(None),
        })
    }

    /// The numbers of a range type. `name` is the span of what has the type, if that may vary with K.
    pub fn range(&mut self, domain: Domain, name: Span) -> Eval<Number> {
        let (low, high) = self.model.bounds(domain);
        let Some(ends) = self.shape.open.ranges.get(&name) else { return Ok(Number::between(low.into(), high.into())) };
        match (self.number(&ends.0)?.exact(), self.number(&ends.1)?.exact()) {
            (Some(low), Some(high)) => Ok(Number::between(low.clone(), high.clone())),
            _ => Err(Alarm::Unsupported(name, "a type whose bounds vary in this way").into()),
        }
    }

    /// Raises an alarm unless the value surely lies in the domain.
    pub fn check(&mut self, value: &Value, expr: &Expr, domain: Domain, name: Span) -> Eval<()> {
        let may_be_none = match value {
            Value::Number(number) => {
                require(Some(number.whole), expr.span, "a fraction where an integer is needed")?;
                let range = self.range(domain, name)?;
                return require(self.world.within(number, &range)?, expr.span, "a value outside its type");
            }
            Value::Process(who) => who.may_be_nobody(),
            Value::Finite(code) => matches!(expr.ty, Type::MaybeProc(_)) && code.is_none_or(|code| code == NONE),
        };
        require(Some(!may_be_none || !matches!(domain, Domain::Proc(_))), expr.span, "`none` used as a process")
    }

    pub fn fitted(&mut self, expr: &Expr, domain: Domain, name: Span) -> Eval<Value> {
        let value = self.value(expr)?;
        self.check(&value, expr, domain, name).map(|()| value)
    }

    /// An index that is an exact number comes out as a constant.
    pub fn indices(&mut self, indices: &[Expr], axes: &[Domain]) -> Eval<Vec<Value>> {
        let mut values = Vec::with_capacity(indices.len());
        for (index, &axis) in indices.iter().zip(axes) {
            values.push(match self.fitted(index, axis, Span::default())? {
                Value::Number(number) => {
                    let exact = number.exact().map(|form| self.world.clamped(form, self.model.bounds(axis)));
                    Value::Finite(exact.transpose()?)
                }
                other => other,
            });
        }
        Ok(values)
    }

    fn call(&mut self, id: DefId, arguments: &[Expr]) -> Eval<Value> {
        if id == self.shape.open.parameter {
            return Ok(Value::Number(Number::integer(self.world.parameter.clone())));
        }
        if let Some(&who) = self.winners.as_ref().and_then(|winners| winners.get(&id)) {
            return Ok(Value::Process(who));
        }
        let def = &self.model.defs[id];
        let mut values = Vec::with_capacity(arguments.len());
        for (argument, &(local, domain)) in arguments.iter().zip(&def.parameters) {
            values.push((local, self.fitted(argument, domain, self.model.locals[local].span)?));
        }
        values.into_iter().for_each(|(local, value)| self.locals[local] = value);
        let value = self.value(&def.body)?;
        // With a member in scope, a value may rest on there being one.
        if let (Value::Process(who @ (Who::Single(_) | Who::Nobody)), Some(winners), [], []) =
            (&value, &mut self.winners, arguments, &self.members[..])
        {
            winners.insert(id, *who);
        }
        Ok(value)
    }

    /// An element of a `let` or `init` array.
    fn element(&mut self, local: LocalId, indices: &[Expr], span: Span) -> Eval<Value> {
        let indices = self.indices(indices, &self.model.locals[local].axes)?;
        let elements = self.arrays.get(&local).map_or(&[][..], Vec::as_slice);
        if let Some((_, value)) = elements.iter().find(|element| element.0 == indices) {
            return Ok(value.clone());
        }
        // A member that came into scope after the array was filled is like the last of its group that was filled in.
        let fits = |(stored, asked): (&Value, &Value)| match (stored.member(), asked.member()) {
            (Some(stored), Some(asked)) => stored.group == asked.group,
            _ => stored == asked,
        };
        let alike = elements.iter().rev().find(|element| element.0.iter().zip(&indices).all(fits));
        match alike {
            Some((stored, value)) => {
                let renamed = stored.iter().position(|index| index.member().is_some() && index == value);
                Ok(renamed.map_or(value, |position| &indices[position]).clone())
            }
            None => Err(Alarm::Unsupported(span, "an index that differs between processes").into()),
        }
    }

    fn output(&mut self, signal: SignalId, indices: &[Expr]) -> Eval<Truth> {
        let asked = pattern(&self.indices(indices, &self.model.outputs[signal].axes)?);
        let may_meet = |(a, b): (&Value, &Value)| match (a, b) {
            (Value::Process(Who::Member(a)), Value::Process(Who::Member(b))) => a.group == b.group,
            (Value::Process(a), Value::Process(b)) => self.same(*a, *b) != Some(false),
            _ => a == b || !a.is_known() || !b.is_known(),
        };
        let mut truth = Some(false);
        for (_, emitted) in self.emitted.iter().filter(|emission| emission.0 == signal) {
            if !emitted.iter().chain(&asked).all(Value::is_known) {
                truth = truth.filter(|_| !emitted.iter().zip(&asked).all(may_meet));
            } else if *emitted == asked {
                return Ok(Some(true));
            }
        }
        Ok(truth)
    }

    fn moves(&mut self, process: ProcessId, instance: Option<&Expr>) -> Eval<Truth> {
        let instance = instance.map(|instance| self.member_of_sort(instance)).transpose()?;
        match (self.mover.clone(), instance) {
            (Some(mover), _) if mover.process != process => Ok(Some(false)),
            (Some(Mover { own: Some(own), .. }), Some(instance)) => self.compare(Compare::Equal, &own, &instance),
            _ => Ok(Some(true)),
        }
    }
}
