//! Binders, draws, statements and whole steps, with the atoms under which each goes the same way.

use std::collections::BTreeMap;

use super::condition::Updates;
use super::evaluate::{Evaluator, Value};
use super::numbers::{Eval, Fault, Number};
use crate::ir::Machine;
use crate::lower::Program;
use crate::model::{
    Aggregate, Arithmetic, Binder, Binders, Compare, Domain, Expr, Fill, LocalId, Over, ProcessId, Rule, Schedule,
    Statement, Type,
};
use crate::number::Rational;

/// An instance, or under `schedule any` one of its moves.
pub struct Mover {
    process: ProcessId,
    /// The rules that it tries.
    rules: std::ops::Range<usize>,
    /// Its own `proc` if it has one, and then the rule's binders.
    locals: Vec<(LocalId, i64)>,
}

/// In the order of the program's alphabet, which has a family of movers for each process, or for each rule.
pub fn movers(program: &Program) -> Vec<Mover> {
    let (model, mut families) = (&program.model, Vec::new());
    for (id, process) in model.processes.iter().enumerate() {
        let own = Vec::from_iter(process.own.zip(model.instance_axis(process)));
        if model.schedule == Schedule::Any {
            let rules = process.rules.iter().enumerate();
            families.extend(rules.map(|(at, rule)| (id, at..at + 1, [&own[..], &rule.binders].concat())));
        } else {
            families.push((id, 0..process.rules.len(), own));
        }
    }
    let names = &program.alphabet().movers;
    let mover = |(family, position): (usize, Vec<usize>)| {
        let (process, rules, axes) = &families[family];
        let locals = axes.iter().zip(position).map(|(&(local, axis), at)| (local, model.bounds(axis).0 + at as i64));
        Mover { process: *process, rules: rules.clone(), locals: locals.collect() }
    };
    names.all().map(|number| mover(names.locate(number))).collect()
}

/// What a step assigns to one cell.
struct Write {
    code: i64,
    /// For a data cell.
    number: Option<Number>,
    /// It stands for an `if` around an assignment, which may not have been made.
    is_optional: bool,
}

#[derive(Default)]
pub struct Writes(BTreeMap<usize, Write>);

impl Writes {
    pub fn codes(&self) -> impl Iterator<Item = (usize, i64)> {
        self.0.iter().map(|(&slot, write)| (slot, write.code))
    }

    pub fn updates(&self) -> Updates {
        self.0.iter().filter_map(|(&slot, write)| Some((slot as u32, write.number.as_ref()?.term()?))).collect()
    }
}

type Visit<'v, E> = dyn FnMut(&mut E) -> Eval<()> + 'v;

impl Evaluator<'_> {
    fn range(&mut self, binder: &Binder) -> Eval<std::ops::RangeInclusive<i64>> {
        let (low, high) = match &binder.over {
            Over::Domain(domain) => self.model.bounds(*domain),
            Over::Between(low, high) => {
                let (low, high) = (self.fixed(low)?, self.fixed(high)?);
                low.to_i64().zip(high.to_i64()).ok_or(if low.is_integer() && high.is_integer() {
                    Fault::Unsupported
                } else {
                    Fault::Error
                })?
            }
        };
        Ok(low..=high)
    }

    fn set(&mut self, local: LocalId, code: i64) -> Eval<()> {
        self.locals[local] = Value::of(self.model.locals[local].ty, code);
        self.tick()
    }

    fn passes(&mut self, binders: &Binders) -> Eval<bool> {
        binders.filter.as_ref().map_or(Ok(true), |filter| self.truth(filter))
    }

    fn each(&mut self, binders: &Binders, level: usize, visit: &mut Visit<Self>) -> Eval<()> {
        let Some(binder) = binders.binders.get(level) else {
            return if self.passes(binders)? { visit(self) } else { Ok(()) };
        };
        self.range(binder)?
            .try_for_each(|code| self.set(binder.local, code).and_then(|()| self.each(binders, level + 1, visit)))
    }

    /// The first binding for which the claim is false or an error.
    pub fn culprit(&mut self, binders: &Binders, claim: &Expr) -> Vec<i64> {
        _ = self.each(binders, 0, &mut |this| if this.truth(claim)? { Ok(()) } else { Err(Fault::Error) });
        let code = |binder: &Binder| match &self.locals[binder.local] {
            Value::Code(code) => *code,
            Value::Number(number) => self.numbers.actual(number).to_i64().expect("a binder holds an integer"),
        };
        binders.binders.iter().map(code).collect()
    }

    /// Whether some binding gives the body the value `wanted`. That one's atoms are then all that is needed.
    pub fn search(&mut self, binders: &Binders, level: usize, body: &Expr, wanted: bool) -> Eval<bool> {
        let Some(binder) = binders.binders.get(level) else {
            let before = self.numbers.atoms.len();
            if !self.passes(binders)? {
                return Ok(false);
            }
            let between = self.numbers.atoms.len();
            if self.truth(body)? == wanted {
                return Ok(true);
            }
            if between > before && binders.filter.as_deref().is_some_and(|filter| !(self.is_risky)(filter)) {
                self.numbers.atoms.drain(before..between);
            }
            return Ok(false);
        };
        let (codes, mut result) = (self.range(binder)?, Ok(false));
        let first = self.numbers.atoms.len();
        for code in codes {
            let own = self.numbers.atoms.len();
            self.set(binder.local, code)?;
            match self.search(binders, level + 1, body, wanted) {
                Ok(true) => {
                    self.numbers.atoms.drain(first..own);
                    return Ok(true);
                }
                Ok(false) => {}
                Err(Fault::Error) => result = Err(Fault::Error),
                Err(fault) => return Err(fault),
            }
        }
        result
    }

    /// `count`, `sum`, `min` and `max`. `result` is the value with no candidate.
    pub fn combine(
        &mut self,
        operator: Arithmetic,
        mut result: Option<Number>,
        binders: &Binders,
        body: &Expr,
    ) -> Eval<Value> {
        self.each(binders, 0, &mut |this| {
            let part = match this.value(body)? {
                Value::Number(number) => number,
                Value::Code(truth) => truth.into(),
            };
            result =
                Some(result.as_ref().map_or(Ok(part.clone()), |result| this.numbers.apply(operator, result, &part))?);
            Ok(())
        })?;
        result.map(Value::Number).ok_or(Fault::Error)
    }

    fn keyed(&mut self, binders: &Binders, key: Option<&Expr>) -> Eval<Vec<(Value, Number)>> {
        let mut entries = Vec::new();
        self.each(binders, 0, &mut |this| {
            let candidate = this.locals[binders.binders[0].local].clone();
            entries.push((candidate, key.map_or(Ok(1.into()), |key| this.number(key))?));
            Ok(())
        })?;
        Ok(entries)
    }

    pub fn best(&mut self, aggregate: Aggregate, binders: &Binders, key: &Expr) -> Eval<Value> {
        let mut entries = self.keyed(binders, Some(key))?;
        entries.sort_by_cached_key(|entry| self.numbers.actual(&entry.1));
        let better = if matches!(aggregate, Aggregate::Argmin) {
            entries.reverse();
            Compare::Less
        } else {
            Compare::Greater
        };
        let (winner, record) = entries.pop().ok_or(Fault::Error)?;
        for (_, key) in &entries {
            if !self.numbers.compare(better, &record, key)? {
                return Err(Fault::Error);
            }
        }
        Ok(winner)
    }

    /// The position of one of the positive weights.
    pub fn draw(&mut self, weights: &[Rational]) -> Eval<usize> {
        let possible: Vec<usize> = (0..weights.len()).filter(|&at| !weights[at].is_zero()).collect();
        if possible.is_empty() || weights.iter().any(Rational::is_negative) {
            return Err(Fault::Error);
        }
        Ok(possible[self.path.choose(possible.len())])
    }

    pub fn draw_candidate(&mut self, binders: &Binders, weight: Option<&Expr>) -> Eval<Value> {
        let mut entries = self.keyed(binders, weight)?;
        let weights = entries.iter().map(|entry| self.numbers.fix(&entry.1)).collect::<Eval<Vec<_>>>()?;
        Ok(entries.swap_remove(self.draw(&weights)?).0)
    }

    fn fill(
        &mut self,
        names: &[Option<LocalId>],
        axes: &[Domain],
        value: &Expr,
        elements: &mut Vec<Value>,
    ) -> Eval<()> {
        let Some((&axis, rest)) = axes.split_first() else {
            return self.value(value).map(|value| elements.push(value));
        };
        let (low, high) = self.model.bounds(axis);
        (low..=high).try_for_each(|code| {
            names[0].map_or(Ok(()), |name| self.set(name, code))?;
            self.fill(&names[1..], rest, value, elements)
        })
    }

    fn bind(&mut self, local: LocalId, fill: &Fill) -> Eval<()> {
        let (axes, mut elements) = (&self.model.locals[local].axes, Vec::new());
        if let Fill::Each { names, value } = fill {
            self.fill(names, axes, value, &mut elements)?;
        } else {
            let mut left: Vec<i64> = (1..=self.model.elements(axes) as i64).collect();
            while !left.is_empty() {
                elements.push(Value::Number(left.remove(self.path.choose(left.len())).into()));
            }
        }
        if axes.is_empty() {
            self.locals[local] = elements.swap_remove(0);
        } else {
            self.arrays.insert(local, elements);
        }
        Ok(())
    }

    fn write(&mut self, slot: usize, write: Write, writes: &mut Writes) -> Eval<()> {
        let Some(earlier) = writes.0.get(&slot) else {
            writes.0.insert(slot, write);
            return Ok(());
        };
        if earlier.is_optional || write.is_optional {
            return Err(Fault::Unsupported);
        }
        if let (Some(earlier), Some(later)) = (&earlier.number, &write.number) {
            self.numbers.compare(Compare::Equal, earlier, later)?;
        }
        if earlier.code == write.code { Ok(()) } else { Err(Fault::Error) }
    }

    fn write_data(&mut self, slot: usize, number: Number, is_optional: bool, writes: &mut Writes) -> Eval<()> {
        let code = self.numbers.check_range(&number, self.numbers.vocabulary.slots[slot].bounds)?;
        self.write(slot, Write { code, number: Some(number), is_optional }, writes)
    }

    /// Runs `if a > x { x' = a; }` and its like as one assignment of a `max` or `min`, and says whether it was one.
    fn keeps_record(&mut self, statement: &Statement, writes: &mut Writes) -> Eval<bool> {
        let Statement::If(condition, then, otherwise) = statement else { return Ok(false) };
        let ([Statement::Assign { variable, indices, value, .. }], []) = (&then[..], &otherwise[..]) else {
            return Ok(false);
        };
        let is_data = self.numbers.vocabulary.slots[self.program.layout.slots.first(*variable)].is_data;
        if !is_data || indices.iter().any(|index| !matches!(index.ty, Type::Proc(_)) || (self.is_risky)(index)) {
            return Ok(false);
        }
        let slot = self.slot(*variable, indices)?;
        let Value::Number(old) = self.cell(slot, value.ty) else { unreachable!("data cells hold numbers") };
        let Some(extreme) = self.as_extreme(condition, value, |_| Ok(old))? else { return Ok(false) };
        self.write_data(slot, extreme, true, writes).map(|()| true)
    }

    fn block(&mut self, statements: &[Statement], is_repeated: bool, writes: &mut Writes) -> Eval<()> {
        for statement in statements {
            match statement {
                _ if !is_repeated && self.keeps_record(statement, writes)? => {}
                Statement::Assign { variable, indices, value, .. } => {
                    let slot = self.slot(*variable, indices)?;
                    if self.numbers.vocabulary.slots[slot].is_data {
                        self.number(value).and_then(|number| self.write_data(slot, number, false, writes))?;
                    } else {
                        let code = self.code(value, self.model.variables[*variable].domain)?;
                        self.write(slot, Write { code, number: None, is_optional: false }, writes)?;
                    }
                }
                Statement::Emit { signal, indices } => self.output(*signal, indices).map(|it| self.emitted.push(it))?,
                Statement::Let(local, fill) => self.bind(*local, fill)?,
                Statement::If(condition, then, otherwise) => {
                    let taken = if self.truth(condition)? { then } else { otherwise };
                    self.block(taken, is_repeated, writes)?;
                }
                Statement::For(binders, body) => self.each(binders, 0, &mut |this| this.block(body, true, writes))?,
            }
        }
        Ok(())
    }

    /// Takes the first of the rules whose guard holds, and says whether there is one.
    fn act(&mut self, rules: &[Rule], writes: &mut Writes) -> Eval<bool> {
        for rule in rules {
            if self.truth(&rule.guard)? {
                let weights = rule.branches.iter().map(|it| self.fixed(&it.probability)).collect::<Eval<Vec<_>>>()?;
                if !weights.iter().sum::<Rational>().is_one() {
                    return Err(Fault::Error);
                }
                let branch = &rule.branches[self.draw(&weights)?];
                return self.block(&branch.body, false, writes).map(|()| true);
            }
        }
        Ok(false)
    }

    /// One path of the mover's step. `None` if it breaks an `assume`, or is a move that is not enabled.
    pub fn step(&mut self, mover: &Mover) -> Eval<Option<Writes>> {
        let (model, mut writes) = (self.model, Writes::default());
        let process = &model.processes[mover.process];
        self.mover = (mover.process, process.own.map_or(0, |_| mover.locals[0].1));
        self.emitted.clear();
        self.tick()?;
        for assume in &model.assumes {
            if !self.truth(assume)? {
                return Ok(None);
            }
        }
        mover.locals.iter().try_for_each(|&(local, code)| self.set(local, code))?;
        if !self.act(&process.rules[mover.rules.clone()], &mut writes)? && model.schedule == Schedule::Any {
            return Ok(None);
        }
        self.block(&model.epilogue, true, &mut writes)?;
        Ok(Some(writes))
    }
}
