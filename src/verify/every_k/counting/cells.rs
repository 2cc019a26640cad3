//! Reads and writes of variables.
//!
//! A process's cell holds a small code. A pointer is `none`, a pin, [`OWN`] or [`STRANGER`]. A wide number is itself
//! near 0, and [`FAR`] or its negative stands for all beyond.

use super::evaluate::Evaluator;
use super::numbers::require;
use super::shape::address;
use super::value::{Number, Value, Who};
use super::world::{Alarm, Eval, Interrupt, Key, Opaque, Question, Topic};
use crate::diagnostic::Span;
use crate::model::{Compare, Domain, Expr, NONE, Variable, VariableId};

/// The holder itself, which has no pin.
const OWN: i64 = -2;
/// Another process, which has no pin.
const STRANGER: i64 = -3;
pub const FAR: i64 = 3;

impl Evaluator<'_> {
    /// The process that holds an element, if any, and its slot. `None` if an index is not known.
    fn locate(&self, variable: VariableId, indices: &[Value]) -> Option<(Option<Who>, usize)> {
        let (mut holder, mut offset) = (None, 0);
        for (index, &axis) in indices.iter().zip(&self.model.variables[variable].axes) {
            if let Value::Process(who) = index {
                holder = Some(Some(*who).filter(|who| who.is_known())?);
            } else {
                let (low, high) = self.model.bounds(axis);
                offset = offset * (high - low + 1) + index.as_i64()? - low;
            }
        }
        Some((holder, self.shape.storage[variable].first + offset as usize))
    }

    fn any_value(&mut self, variable: &Variable) -> Eval<Value> {
        Ok(match variable.domain {
            Domain::Range(..) => Value::Number(self.range(variable.domain, variable.span)?),
            domain if self.shape.problem.is_process(domain.ty()) => {
                Value::Process(Who::Anyone { or_nobody: matches!(domain, Domain::MaybeProc(_)) })
            }
            Domain::Bool | Domain::Enum(_) | Domain::Proc(_) | Domain::MaybeProc(_) => Value::Finite(None),
        })
    }

    pub fn read(&mut self, id: VariableId, indices: &[Expr]) -> Eval<Value> {
        let variable = &self.model.variables[id];
        let indices = self.indices(indices, &variable.axes)?;
        let Some((holder, slot)) = self.locate(id, &indices) else { return self.any_value(variable) };
        let Some((holder, group)) = holder.zip(holder.and_then(Who::group)) else {
            let written = self.writes.shared.get(&slot).filter(|_| self.writes.immediate);
            return Ok(written.unwrap_or(&self.world.globals[slot]).clone());
        };
        let written = self.writes.own.get(&(group, slot)).filter(|_| self.writes.immediate);
        let code = *written.unwrap_or(&self.world.groups[group].cells[slot]);
        Ok(match variable.domain {
            Domain::Range(..) if self.shape.storage[id].wide && code.abs() >= FAR => {
                Value::Number(self.far_number(variable, holder, slot, code)?)
            }
            Domain::Range(..) => Value::Number(code.into()),
            domain if self.shape.problem.is_process(domain.ty()) => Value::Process(self.follow(holder, slot, code)?),
            Domain::Bool | Domain::Enum(_) | Domain::Proc(_) | Domain::MaybeProc(_) => Value::Finite(Some(code)),
        })
    }

    fn far_number(&mut self, variable: &Variable, holder: Who, slot: usize, code: i64) -> Eval<Number> {
        let mut range = self.range(variable.domain, variable.span)?;
        let near = self.world.extreme(&range, &code.into(), code > 0)?;
        if code > 0 {
            range.low = near.low;
        } else {
            range.high = near.high;
        }
        let (Who::Single(group), Some(low), Some(high)) = (holder, &range.low, &range.high) else { return Ok(range) };
        self.world.symbol_for(Opaque::Cell(group, slot), true, |_, it| vec![it - low, high - it]).map(Number::integer)
    }

    /// What a pointer's code means to its holder.
    pub fn pointee(&self, holder: Who, code: i64) -> Who {
        match code {
            NONE => Who::Nobody,
            OWN => holder,
            STRANGER => Who::Stranger(Value::Process(holder).member()),
            pin => Who::Single(self.world.pins[pin as usize]),
        }
    }

    /// Like [`Evaluator::pointee`], but a single process's stranger gets an identity.
    fn follow(&self, holder: Who, slot: usize, code: i64) -> Eval<Who> {
        let (Who::Single(own), STRANGER) = (holder, code) else { return Ok(self.pointee(holder, code)) };
        let groups = (0..self.world.groups.len()).filter(|&group| group != own && self.world.pin_of(group).is_none());
        let question = Question { topic: Topic::Pointer(slot), context: vec![Key::Single(own)] };
        self.world.pick(question, groups.collect(), false).map(Who::Single)
    }

    /// The codes that a pointer to `target` can have in a cell of `holder`.
    pub fn pointer_codes(&self, holder: Who, target: Who) -> Vec<i64> {
        let pin = |who| if let Who::Single(group) = who { self.world.pin_of(group) } else { None };
        match target {
            Who::Nobody => return vec![NONE],
            Who::Single(_) | Who::Member(_) => {
                return vec![pin(target).map_or(if target == holder { OWN } else { STRANGER }, |pin| pin as i64)];
            }
            _ => {}
        }
        let mut known = vec![Who::Nobody, holder];
        known.extend(self.world.pins.iter().map(|&group| Who::Single(group)));
        known.retain(|&who| self.same(target, who) != Some(false));
        let mut codes: Vec<i64> = known.into_iter().flat_map(|who| self.pointer_codes(holder, who)).collect();
        codes.push(STRANGER);
        codes.sort_unstable();
        codes.dedup();
        codes
    }

    /// Whether the members in scope exist, other than those whose existence the `targets` of an effect imply.
    pub fn takes_effect(&mut self, targets: &[Value]) -> Eval<bool> {
        for member in self.members.clone() {
            let is_implied = member.rank == 0 && targets.iter().any(|target| target.member() == Some(member));
            let size = self.world.groups[member.group].size.plus(-(member.rank as i64));
            if !is_implied && !self.world.is_inhabited(&size)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Goes on only if no member in scope, other than `spared`, stands for several processes.
    fn single_out(&mut self, spared: Option<Who>, otherwise: Alarm) -> Eval<()> {
        let Some(&member) = self.members.iter().find(|&&member| Some(Who::Member(member)) != spared) else {
            return Ok(());
        };
        let size = self.world.groups[member.group].size.clone();
        if self.world.is_inhabited(&size)? && !self.world.holds(&size.plus(-2))? {
            return Err(Interrupt::Extract(member.group));
        }
        Err(otherwise.into())
    }

    /// A process with an identity, or nobody, for a value that may be vague. No member is in scope.
    fn identify(&mut self, expr: &Expr, who: Who) -> Eval<Who> {
        if who.is_known() {
            return Ok(who);
        }
        if who.may_be_nobody() && self.settle(expr, vec![NONE, 0])? == NONE {
            return Ok(Who::Nobody);
        }
        let groups = (0..self.world.groups.len()).filter(|&group| self.same(who, Who::Single(group)) != Some(false));
        let asked = super::evaluate::question(Topic::Pointer(address(expr)), &self.scope);
        let (question, _) = asked.ok_or(Alarm::Unsupported(expr.span, "this choice of a process"))?;
        self.world.pick(question, groups.collect(), false).map(Who::Single)
    }

    /// The code of a Boolean, an enum member or a number, moved into `bounds`.
    fn code(&mut self, expr: &Expr, value: &Value, (mut low, mut high): (i64, i64)) -> Eval<i64> {
        match value {
            Value::Finite(Some(code)) => return Ok(*code),
            Value::Number(number) => {
                let least = number.low.as_ref().map_or(Ok(low), |end| self.world.clamped(end, (low, high)))?;
                high = number.high.as_ref().map_or(Ok(high), |end| self.world.clamped(end, (low, high)))?;
                low = least.min(high);
            }
            _ => {}
        }
        self.settle(expr, (low..=high).collect())
    }

    pub fn assign(&mut self, span: Span, id: VariableId, indices: &[Expr], value: &Expr) -> Eval<()> {
        let variable = &self.model.variables[id];
        let mut place = self.indices(indices, &variable.axes)?;
        let result = self.fitted(value, variable.domain, variable.span)?;
        for ((index, expr), &axis) in place.iter_mut().zip(indices).zip(&variable.axes).filter(|it| !it.0.0.is_known())
        {
            self.single_out(None, Alarm::Unsupported(span, "a write whose target differs between processes"))?;
            *index = match index {
                Value::Process(who) => Value::Process(self.identify(expr, *who)?),
                _ => Value::Finite(Some(self.code(expr, index, self.model.bounds(axis))?)),
            };
        }
        self.store(span, id, &place, value, result)
    }

    /// Writes to an element whose indices are known.
    pub fn store(&mut self, span: Span, id: VariableId, place: &[Value], expr: &Expr, value: Value) -> Eval<()> {
        const CONFLICT: &str = "two different values for one variable";
        let (holder, slot) = self.locate(id, place).expect("the indices are known");
        if !self.takes_effect(place)? {
            return Ok(());
        }
        if !value.is_known() || value.member().is_some_and(|member| Some(Who::Member(member)) != holder) {
            self.single_out(holder, Alarm::Error(span, CONFLICT))?;
        }
        let Some((holder, group)) = holder.zip(holder.and_then(Who::group)) else {
            let value = self.shared_value(id, expr, value)?;
            let Some(earlier) = self.writes.shared.insert(slot, value.clone()) else { return Ok(()) };
            return require(self.compare(Compare::Equal, &earlier, &value)?, span, CONFLICT);
        };
        let (domain, wide) = (self.model.variables[id].domain, self.shape.storage[id].wide);
        let (code, is_vague) = match value {
            Value::Process(target) => {
                let code = self.settle(expr, self.pointer_codes(holder, target))?;
                (code, matches!(code, STRANGER))
            }
            _ => {
                let code = self.code(expr, &value, if wide { (-FAR, FAR) } else { self.model.bounds(domain) })?;
                (code, wide && code.abs() >= FAR)
            }
        };
        let earlier = self.writes.own.insert((group, slot), code);
        require(Some(earlier.is_none_or(|earlier| earlier == code && !is_vague)), span, CONFLICT)
    }

    /// What a shared cell holds: always an exact value.
    fn shared_value(&mut self, id: VariableId, expr: &Expr, value: Value) -> Eval<Value> {
        let bounds = self.model.bounds(self.model.variables[id].domain);
        Ok(match &value {
            Value::Process(who) => Value::Process(self.identify(expr, *who)?),
            Value::Finite(_) => Value::Finite(Some(self.code(expr, &value, bounds)?)),
            Value::Number(_) if !self.shape.storage[id].wide => Value::Number(self.code(expr, &value, bounds)?.into()),
            Value::Number(number) if number.exact().is_some() => value.detached(),
            Value::Number(Number { low, high, .. }) => {
                let asked = super::evaluate::question(Topic::Unknown(address(expr)), &self.scope);
                let (question, _) = asked.ok_or(Alarm::Unsupported(expr.span, "this number"))?;
                let symbol = self.world.symbol_for(Opaque::Answer(question), true, |_, it| {
                    low.iter().map(|low| it - low).chain(high.iter().map(|high| high - it)).collect()
                })?;
                Value::Number(Number::integer(symbol))
            }
        })
    }
}
