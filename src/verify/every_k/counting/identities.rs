//! Processes as values: equality, ids and the ring.

use super::evaluate::Evaluator;
use super::numbers::require;
use super::value::{GroupId, Number, Truth, Value, Who};
use super::world::{Eval, Interrupt, Key, Opaque, Question, Topic};
use crate::base::Linear;
use crate::model::{Compare, Expr, Identity, SortId};

const SOMEONE: Who = Who::Anyone { or_nobody: false };

impl Evaluator<'_> {
    pub fn same(&self, a: Who, b: Who) -> Truth {
        let differs = |vague: Who, other: Who| match (vague, other) {
            (_, Who::Nobody) => !vague.may_be_nobody(),
            (Who::Stranger(_), Who::Single(group)) => self.world.pin_of(group).is_some(),
            (Who::Stranger(holder), Who::Member(member)) => holder == Some(member),
            _ => false,
        };
        if a.is_known() && b.is_known() { Some(a == b) } else { (differs(a, b) || differs(b, a)).then_some(false) }
    }

    /// The id of the process in this pin, which is one of the anchors.
    fn anchor_id(&self, pin: usize) -> Linear {
        if pin + 1 < self.focus.anchors() { (pin as i64 + 1).into() } else { self.world.total.clone() }
    }

    /// The least and greatest id of a process that is no anchor.
    fn free_ids(&self) -> (Linear, Linear) {
        match self.focus.lowest_ids {
            Some(lowest) => ((lowest as i64 + 1).into(), self.world.total.plus(-1)),
            None => (1.into(), self.world.total.clone()),
        }
    }

    pub fn id_of_single(&mut self, group: GroupId) -> Eval<Linear> {
        if let Some(pin) = self.world.pin_of(group).filter(|&pin| pin < self.focus.anchors()) {
            return Ok(self.anchor_id(pin));
        }
        let (least, greatest) = self.free_ids();
        self.world.symbol_for(Opaque::Id(group), true, |_, id| vec![id - &least, &greatest - id])
    }

    pub fn any_id(&self, sort: SortId) -> Number {
        let fixed = || (self.model.sorts.size(sort) as i64).into();
        Number::between(1.into(), if sort == self.shape.problem.sort { self.world.total.clone() } else { fixed() })
    }

    fn id(&mut self, who: Who) -> Eval<Number> {
        let number = match who {
            Who::Single(group) => Number::integer(self.id_of_single(group)?),
            Who::Member(_) | Who::Stranger(_) => {
                let (least, greatest) = self.free_ids();
                Number::between(least, greatest)
            }
            Who::Anyone { .. } | Who::Nobody => self.any_id(self.shape.problem.sort),
        };
        Ok(Number { id_of: Some(who), ..number })
    }

    /// Also knows that different processes have different ids.
    pub fn compare_numbers(&mut self, operator: Compare, a: &Number, b: &Number) -> Eval<Truth> {
        match a.id_of.zip(b.id_of).and_then(|(a, b)| self.same(a, b)) {
            Some(true) => Ok(Some(operator.accepts(std::cmp::Ordering::Equal))),
            Some(false) if matches!(operator, Compare::Equal) => Ok(Some(false)),
            Some(false) if matches!(operator, Compare::NotEqual) => Ok(Some(true)),
            Some(false) => {
                if let (Some(Who::Single(_)), Some(Who::Single(_))) = (a.id_of, b.id_of)
                    && self.world.compare(Compare::Equal, a, b)? == Some(true)
                {
                    return Err(Interrupt::Impossible);
                }
                self.world.compare(operator, a, b)
            }
            None => self.world.compare(operator, a, b),
        }
    }

    /// The process with an id that lies between 1 and the number of processes.
    fn with_id(&mut self, id: &Linear) -> Eval<Who> {
        let question = Question { topic: Topic::ProcessWithId, context: vec![Key::Number(id.clone())] };
        let group = self.world.pick(question, (0..self.world.groups.len()).collect(), false)?;
        let own = self.id_of_single(group)?;
        self.world.equate(&own, id)?;
        Ok(Who::Single(group))
    }

    fn neighbour(&mut self, who: Who, forwards: bool) -> Eval<Who> {
        let Who::Single(group) = who else { return Ok(SOMEONE) };
        let (id, total) = (self.id_of_single(group)?, self.world.total.clone());
        let neighbour = match forwards {
            true if self.world.holds(&(&id - &total))? => 1.into(),
            true => id.plus(1),
            false if self.world.holds(&id.plus(-2))? => id.plus(-1),
            false => total,
        };
        self.with_id(&neighbour)
    }

    fn distance(&mut self, from: Who, to: Who) -> Eval<Number> {
        let farthest = self.world.total.plus(-1);
        Ok(match (self.same(from, to), from, to) {
            (Some(true), ..) => 0.into(),
            (_, Who::Single(_), Who::Single(_)) => {
                let (from, to) = (self.id(from)?, self.id(to)?);
                let wraps = self.compare_numbers(Compare::Less, &to, &from)? == Some(true);
                to.minus(&from).plus(&if wraps { Number::integer(self.world.total.clone()) } else { 0.into() })
            }
            (Some(false), ..) => Number::between(1.into(), farthest),
            (None, ..) => Number::between(0.into(), farthest),
        })
    }

    /// The process, or the element of another sort, with this id.
    fn numbered(&mut self, sort: SortId, id: &Expr) -> Eval<Value> {
        let (number, ids) = (self.number(id)?, self.any_id(sort));
        let fits = self.world.within(&number, &ids)?.filter(|_| number.whole);
        require(fits, id.span, "a number that is no process's id")?;
        if sort == self.shape.problem.sort {
            return Ok(Value::Process(number.exact().map_or(Ok(SOMEONE), |id| self.with_id(id))?));
        }
        let last = self.model.sorts.size(sort) as i64 - 1;
        Ok(Value::Finite(number.exact().map(|id| self.world.clamped(&id.plus(-1), (0, last))).transpose()?))
    }

    pub fn identity(&mut self, expr: &Expr, function: Identity, arguments: &[Expr]) -> Eval<Value> {
        let sort = Identity::sort(arguments, expr.ty);
        if function == Identity::Proc {
            return self.numbered(sort, &arguments[0]);
        }
        let values = arguments.iter().map(|argument| self.member_of_sort(argument)).collect::<Eval<Vec<_>>>()?;
        let (first, last) = (&values[0], &values[values.len() - 1]);
        let (is_process, size) = (sort == self.shape.problem.sort, self.model.sorts.size(sort) as i64);
        let step = if function == Identity::Next { 1 } else { size - 1 };
        Ok(match function {
            Identity::Id if is_process => Value::Number(self.id(first.who())?),
            Identity::Id => Value::Number(first.as_i64().map_or(self.any_id(sort), |code| (code + 1).into())),
            Identity::Dist if is_process => Value::Number(self.distance(first.who(), last.who())?),
            Identity::Dist => Value::Number(match first.as_i64().zip(last.as_i64()) {
                Some((from, to)) => (to - from).rem_euclid(size).into(),
                None => self.any_id(sort).minus(&1.into()),
            }),
            Identity::Next | Identity::Prev if is_process => {
                Value::Process(self.neighbour(first.who(), function == Identity::Next)?)
            }
            Identity::Next | Identity::Prev => Value::Finite(first.as_i64().map(|code| (code + step) % size)),
            Identity::Proc => unreachable!("it takes a number"),
        })
    }
}
