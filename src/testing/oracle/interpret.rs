//! The language's meaning, read straight off the typed tree: one concrete path at a time.

use std::collections::{BTreeMap, BTreeSet};

use num_rational::BigRational;
use num_traits::{One, Pow, Signed, ToPrimitive, Zero};

use crate::model::*;

/// An element of a variable, a local or a signal; or an instance of a process.
pub type Cell = (usize, Vec<i64>);
pub type State = BTreeMap<Cell, i64>;

/// Who moves, unless all do.
#[derive(Clone)]
pub struct Mover {
    pub instance: Cell,
    /// Under `schedule any`, the position of a rule and the values of its binders.
    pub chosen: Option<(usize, Vec<i64>)>,
}

/// Any run-time error.
pub struct Fault;
type Eval<T> = Result<T, Fault>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Other(i64),
    Number(BigRational),
}

fn number(value: i64) -> BigRational {
    BigRational::from_integer(value.into())
}

fn require(condition: bool) -> Eval<()> {
    if condition { Ok(()) } else { Err(Fault) }
}

impl Value {
    fn of(ty: Type, value: i64) -> Value {
        if ty == Type::Number { Value::Number(number(value)) } else { Value::Other(value) }
    }

    fn truth(value: bool) -> Value {
        Value::Other(value.into())
    }

    fn whole(&self) -> Eval<i64> {
        match self {
            Value::Other(value) => Ok(*value),
            Value::Number(value) => value.is_integer().then(|| value.to_i64()).flatten().ok_or(Fault),
        }
    }
}

/// Every index of an array, the last axis running fastest.
pub fn indices(model: &Model, axes: &[Domain]) -> Vec<Vec<i64>> {
    axes.iter().fold(vec![Vec::new()], |prefixes, &axis| {
        let (low, high) = model.bounds(axis);
        prefixes.iter().flat_map(|prefix| (low..=high).map(move |last| [&prefix[..], &[last]].concat())).collect()
    })
}

/// One way through the initial values or through a step.
pub struct Path<'a> {
    model: &'a Model,
    pub state: State,
    inputs: &'a BTreeSet<Cell>,
    mover: Option<&'a Mover>,
    locals: BTreeMap<Cell, Value>,
    pub writes: State,
    pub outputs: BTreeSet<Cell>,
    pub probability: BigRational,
    /// For each draw, the option to take and how many there are.
    choices: Vec<(usize, usize)>,
    drawn: usize,
}

impl<'a> Path<'a> {
    pub fn first(model: &'a Model, state: &State, inputs: &'a BTreeSet<Cell>, mover: Option<&'a Mover>) -> Path<'a> {
        Path {
            model,
            state: state.clone(),
            inputs,
            mover,
            locals: BTreeMap::new(),
            writes: State::new(),
            outputs: BTreeSet::new(),
            probability: BigRational::one(),
            choices: Vec::new(),
            drawn: 0,
        }
    }

    /// The path that differs in the last draw that has an option left.
    pub fn following(mut self, state: &State) -> Option<Path<'a>> {
        let last = self.choices.iter().rposition(|(taken, options)| taken + 1 < *options)?;
        self.choices.truncate(last + 1);
        self.choices[last].0 += 1;
        Some(Path { choices: self.choices, ..Path::first(self.model, state, self.inputs, self.mover) })
    }

    fn choose(&mut self, weights: &[BigRational]) -> Eval<usize> {
        let possible: Vec<usize> = (0..weights.len()).filter(|&option| weights[option].is_positive()).collect();
        require(!possible.is_empty() && !weights.iter().any(Signed::is_negative))?;
        if possible.len() == 1 {
            return Ok(possible[0]);
        }
        if self.drawn == self.choices.len() {
            self.choices.push((0, possible.len()));
        }
        let option = possible[self.choices[self.drawn].0];
        self.drawn += 1;
        self.probability *= &weights[option] / weights.iter().sum::<BigRational>();
        Ok(option)
    }

    pub fn set_up(&mut self) -> Eval<()> {
        let model = self.model;
        for setup in &model.setup {
            match setup {
                Setup::Init(local, fill) => self.fill_local(*local, fill)?,
                Setup::Variable(id, fill) => {
                    let variable = &model.variables[*id];
                    for (index, value) in self.fill(&variable.axes, fill)? {
                        self.state.insert((*id, index), self.within(variable.domain, &value)?);
                    }
                }
            }
        }
        Ok(())
    }

    /// False if an `assume` is, or if the chosen move is not enabled.
    pub fn step(&mut self, instances: &[Cell]) -> Eval<bool> {
        let model = self.model;
        for assume in &model.assumes {
            if !self.holds(assume)? {
                return Ok(false);
            }
        }
        for instance in instances {
            if self.mover.is_none_or(|mover| mover.instance == *instance) {
                let has_moved = self.take_rule(&model.processes[instance.0], &instance.1)?;
                if !has_moved && self.mover.is_some_and(|mover| mover.chosen.is_some()) {
                    return Ok(false);
                }
            }
        }
        self.block(&model.epilogue).map(|()| true)
    }

    fn take_rule(&mut self, process: &Process, index: &[i64]) -> Eval<bool> {
        if let Some(own) = process.own {
            self.bind(own, index[0]);
        }
        let mut tried = &process.rules[..];
        if let Some((rule, binding)) = self.mover.and_then(|mover| mover.chosen.as_ref()) {
            tried = &tried[*rule..=*rule];
            tried[0].binders.iter().zip(binding).for_each(|(binder, &value)| self.bind(binder.0, value));
        }
        for rule in tried {
            if self.holds(&rule.guard)? {
                let weights = rule.branches.iter().map(|branch| self.number(&branch.probability));
                let weights = weights.collect::<Eval<Vec<_>>>()?;
                require(weights.iter().sum::<BigRational>().is_one())?;
                let branch = self.choose(&weights)?;
                return self.block(&rule.branches[branch].body).map(|()| true);
            }
        }
        Ok(false)
    }

    fn block(&mut self, statements: &[Statement]) -> Eval<()> {
        statements.iter().try_for_each(|statement| self.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Eval<()> {
        let model = self.model;
        match statement {
            Statement::Assign { variable, indices, value, .. } => {
                let cell = self.cell(*variable, &model.variables[*variable].axes, indices)?;
                let value = self.value(value)?;
                let value = self.within(model.variables[*variable].domain, &value)?;
                require(self.writes.insert(cell, value).is_none_or(|earlier| earlier == value))
            }
            Statement::Emit { signal, indices } => {
                let cell = self.cell(*signal, &model.outputs[*signal].axes, indices)?;
                self.outputs.insert(cell);
                Ok(())
            }
            Statement::Let(local, fill) => self.fill_local(*local, fill),
            Statement::If(condition, yes, no) => {
                let taken = if self.holds(condition)? { yes } else { no };
                self.block(taken)
            }
            Statement::For(binders, body) => self.over(binders, |path, _| path.block(body)).into_iter().collect(),
        }
    }

    fn bind(&mut self, local: LocalId, value: i64) {
        self.locals.insert((local, Vec::new()), Value::of(self.model.locals[local].ty, value));
    }

    fn fill_local(&mut self, local: LocalId, fill: &Fill) -> Eval<()> {
        let values = self.fill(&self.model.locals[local].axes, fill)?;
        self.locals.extend(values.into_iter().map(|(index, value)| ((local, index), value)));
        Ok(())
    }

    fn fill(&mut self, axes: &[Domain], fill: &Fill) -> Eval<Vec<(Vec<i64>, Value)>> {
        let (mut values, mut undealt) = (Vec::new(), Vec::new());
        for index in indices(self.model, axes) {
            let value = match fill {
                Fill::Each { names, value } => {
                    for (name, &position) in names.iter().zip(&index) {
                        name.inspect(|&name| self.bind(name, position));
                    }
                    self.value(value)?
                }
                Fill::Shuffle(_) => {
                    if undealt.is_empty() {
                        undealt.extend(1..=self.model.bounds(axes[axes.len() - 1]).1 + 1);
                    }
                    let dealt = self.choose(&vec![BigRational::one(); undealt.len()])?;
                    Value::of(Type::Number, undealt.remove(dealt))
                }
            };
            values.push((index, value));
        }
        Ok(values)
    }

    fn within(&self, domain: Domain, value: &Value) -> Eval<i64> {
        let ((low, high), value) = (self.model.bounds(domain), value.whole()?);
        require((low..=high).contains(&value)).map(|()| value)
    }

    fn in_domain(&mut self, domain: Domain, expr: &Expr) -> Eval<i64> {
        let value = self.value(expr)?;
        self.within(domain, &value)
    }

    fn cell(&mut self, id: usize, axes: &[Domain], indices: &[Expr]) -> Eval<Cell> {
        let index = axes.iter().zip(indices).map(|(&axis, index)| self.in_domain(axis, index));
        Ok((id, index.collect::<Eval<_>>()?))
    }

    /// The body's result on each candidate, and a fault for each element whose `where` or bounds fail. The body is
    /// given the value of the last binder.
    fn over<T>(&mut self, binders: &Binders, mut body: impl FnMut(&mut Self, i64) -> Eval<T>) -> Vec<Eval<T>> {
        self.nest(&binders.binders, &mut |path, last| {
            let admitted = binders.filter.as_ref().map_or(Ok(true), |filter| path.holds(filter));
            admitted.and_then(|admitted| admitted.then(|| body(path, last)).transpose()).transpose()
        })
    }

    fn nest<T>(&mut self, binders: &[Binder], each: &mut dyn FnMut(&mut Self, i64) -> Option<Eval<T>>) -> Vec<Eval<T>> {
        let Ok((low, high)) = self.bounds(&binders[0].over) else { return vec![Err(Fault)] };
        let mut results = Vec::new();
        for value in low..=high {
            self.bind(binders[0].local, value);
            match &binders[1..] {
                [] => results.extend(each(self, value)),
                inner => results.extend(self.nest(inner, each)),
            }
        }
        results
    }

    fn bounds(&mut self, over: &Over) -> Eval<(i64, i64)> {
        match over {
            Over::Domain(domain) => Ok(self.model.bounds(*domain)),
            Over::Between(low, high) => Ok((self.value(low)?.whole()?, self.value(high)?.whole()?)),
        }
    }

    fn holds(&mut self, expr: &Expr) -> Eval<bool> {
        Ok(self.value(expr)? == Value::truth(true))
    }

    fn number(&mut self, expr: &Expr) -> Eval<BigRational> {
        Ok(match self.value(expr)? {
            Value::Number(value) => value,
            Value::Other(value) => number(value),
        })
    }

    fn value(&mut self, expr: &Expr) -> Eval<Value> {
        let model = self.model;
        Ok(match &expr.kind {
            ExprKind::Bool(value) => Value::truth(*value),
            ExprKind::Number(value) => Value::Number(value.to_big()),
            ExprKind::Value(value) => Value::Other(*value),
            ExprKind::Local(id, indices) => {
                let cell = self.cell(*id, &model.locals[*id].axes, indices)?;
                self.locals[&cell].clone()
            }
            ExprKind::Variable(id, indices) => {
                let cell = self.cell(*id, &model.variables[*id].axes, indices)?;
                Value::of(expr.ty, self.state[&cell])
            }
            ExprKind::Input(id, indices) => {
                Value::truth(self.inputs.contains(&self.cell(*id, &model.inputs[*id].axes, indices)?))
            }
            ExprKind::Output(id, indices) => {
                let cell = self.cell(*id, &model.outputs[*id].axes, indices)?;
                Value::truth(self.outputs.contains(&cell))
            }
            ExprKind::Moves(process, own) => {
                let index = own
                    .iter()
                    .map(|own| self.in_domain(Domain::Proc(own.ty.sort().unwrap()), own))
                    .collect::<Eval<_>>()?;
                Value::truth(self.mover.is_none_or(|mover| mover.instance == (*process, index)))
            }
            ExprKind::Call(id, arguments) => {
                let (names, domains): (Vec<_>, Vec<_>) = model.defs[*id].parameters.iter().copied().unzip();
                let (_, values) = self.cell(*id, &domains, arguments)?;
                names.into_iter().zip(values).for_each(|(name, value)| self.bind(name, value));
                self.value(&model.defs[*id].body)?
            }
            ExprKind::Unary(Unary::Not, inner) => Value::truth(!self.holds(inner)?),
            ExprKind::Unary(Unary::Negate, inner) => Value::Number(-self.number(inner)?),
            ExprKind::Unary(Unary::Abs, inner) => Value::Number(self.number(inner)?.abs()),
            ExprKind::Unary(Unary::Floor, inner) => Value::Number(self.number(inner)?.floor()),
            ExprKind::Unary(Unary::Attempt, inner) => Value::Other(self.holds(inner).map_or(2, i64::from)),
            ExprKind::Unary(Unary::Recall, inner) => {
                let outcome = self.value(inner)?.whole()?;
                require(outcome < 2).map(|()| Value::Other(outcome))?
            }
            ExprKind::Logic(Logic::And, left, right) => Value::truth(self.holds(left)? && self.holds(right)?),
            ExprKind::Logic(Logic::Or, left, right) => Value::truth(self.holds(left)? || self.holds(right)?),
            ExprKind::Logic(Logic::Implies, left, right) => Value::truth(!self.holds(left)? || self.holds(right)?),
            ExprKind::Compare(how, left, right) => Value::truth(compare(*how, self.value(left)?, self.value(right)?)),
            ExprKind::Arithmetic(how, left, right) => {
                Value::Number(calculate(*how, self.number(left)?, self.number(right)?)?)
            }
            ExprKind::Identity(function, arguments) => {
                Value::of(expr.ty, self.identity(*function, arguments, expr.ty)?)
            }
            ExprKind::If(condition, yes, no) => {
                let taken = if self.holds(condition)? { yes } else { no };
                self.value(taken)?
            }
            ExprKind::Aggregate(kind, binders, body) => {
                let results = self.over(binders, |path, element| Ok((path.number(body)?, element)));
                aggregate(*kind, expr.ty, results)?
            }
            ExprKind::Flip(chance) => {
                let chance = self.number(chance)?;
                Value::Other(self.choose(&[BigRational::one() - &chance, chance])? as i64)
            }
            ExprKind::Draw(binders, weight) => {
                let weigh = |path: &mut Self| weight.as_ref().map_or(Ok(number(1)), |weight| path.number(weight));
                let options = self.over(binders, |path, element| Ok((weigh(path)?, element)));
                let (weights, elements): (Vec<_>, Vec<_>) = options.into_iter().collect::<Eval<_>>()?;
                Value::of(expr.ty, elements[self.choose(&weights)?])
            }
            ExprKind::Past(_) => unreachable!("a hidden variable has replaced it"),
        })
    }

    fn identity(&mut self, function: Identity, arguments: &[Expr], result: Type) -> Eval<i64> {
        let sort = if function == Identity::Proc { result } else { arguments[0].ty }.sort().unwrap();
        let count = self.model.sorts.size(sort) as i64;
        let domain = if function == Identity::Proc { Domain::Range(1, count) } else { Domain::Proc(sort) };
        let (_, values) = self.cell(0, &[domain, domain], arguments)?;
        Ok(match function {
            Identity::Id => values[0] + 1,
            Identity::Proc => values[0] - 1,
            Identity::Next => (values[0] + 1) % count,
            Identity::Prev => (values[0] + count - 1) % count,
            Identity::Dist => (values[1] + count - values[0]) % count,
        })
    }
}

fn compare(how: Compare, left: Value, right: Value) -> bool {
    match how {
        Compare::Equal => left == right,
        Compare::NotEqual => left != right,
        Compare::Less => left < right,
        Compare::AtMost => left <= right,
        Compare::Greater => left > right,
        Compare::AtLeast => left >= right,
    }
}

fn calculate(how: Arithmetic, left: BigRational, right: BigRational) -> Eval<BigRational> {
    Ok(match how {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => require(!right.is_zero()).map(|()| left / right)?,
        Arithmetic::Remainder => {
            require(left.is_integer() && right.is_integer() && right.is_positive())?;
            &left - (&left / &right).floor() * right
        }
        Arithmetic::Power => {
            require(!(left.is_zero() && right.is_negative()))?;
            Pow::pow(left, Value::Number(right).whole()?)
        }
        Arithmetic::Min => left.min(right),
        Arithmetic::Max => left.max(right),
    })
}

/// Each result is the body's value, with true as 1, and the element.
fn aggregate(kind: Aggregate, ty: Type, results: Vec<Eval<(BigRational, i64)>>) -> Eval<Value> {
    if let Aggregate::Forall | Aggregate::Exists = kind {
        let deciding = kind == Aggregate::Exists;
        if results.iter().flatten().any(|(value, _)| value.is_one() == deciding) {
            return Ok(Value::truth(deciding));
        }
        return require(results.iter().all(Result::is_ok)).map(|()| Value::truth(!deciding));
    }
    let mut results = results.into_iter().collect::<Eval<Vec<_>>>()?;
    results.sort();
    if let Aggregate::Max | Aggregate::Argmax = kind {
        results.reverse();
    }
    match (kind, &results[..]) {
        (Aggregate::Count | Aggregate::Sum, _) => Ok(Value::Number(results.iter().map(|(value, _)| value).sum())),
        (_, []) => Err(Fault),
        (Aggregate::Min | Aggregate::Max, [(best, _), ..]) => Ok(Value::Number(best.clone())),
        (_, [(best, _), (second, _), ..]) if best == second => Err(Fault),
        (_, [(_, element), ..]) => Ok(Value::of(ty, *element)),
    }
}
