//! Statements, rules and initial values as gates.

use std::collections::BTreeMap;

use super::builder::{Builder, Made};
use super::values::Value;
use crate::gates::Lit;
use crate::ir::Machine;
use crate::model::{
    Aggregate, Arithmetic, Binders, Compare, Domain, Expr, ExprKind, Fill, LocalId, Rule, Setup, Statement, VariableId,
};
use crate::number::Rational;

const MOST_COPIES: usize = 64;

/// What is not about errors means nothing where one happens, or where the step is not allowed.
pub struct Step {
    /// The assumptions hold and the move is enabled, or finding that out raises an error.
    pub allowed: Lit,
    /// Under `schedule any`, for each mover that may be the one to move.
    pub enabled: Vec<Lit>,
    pub emitted: Vec<Lit>,
    /// For each slot, whether it is assigned, and then its value.
    pub assigned: Vec<(Lit, Value)>,
    pub errors: Vec<Lit>,
}

impl<'p> Builder<'p> {
    /// The elements of an array. Those of a variable have to be within its `domain`.
    pub fn fill(&mut self, axes: &[Domain], fill: &Fill, domain: Option<Domain>) -> Made<Vec<Value>> {
        let (model, mut values) = (self.model, Vec::new());
        while values.len() < model.elements(axes) {
            let Fill::Each { names, value } = fill else {
                values.extend(self.shuffle(model.elements(&axes[axes.len() - 1..]))?);
                continue;
            };
            let mut rest = values.len();
            for (&axis, name) in axes.iter().zip(names).rev() {
                let extent = model.elements(&[axis]);
                name.inspect(|&name| self.bind(name, Value::of(model.bounds(axis).0 + (rest % extent) as i64)));
                rest /= extent;
            }
            values.push(self.value(value)?);
        }
        let Some(domain) = domain else { return Ok(values) };
        values.into_iter().map(|value| self.within(value, model.bounds(domain))).collect()
    }

    /// Gives the variables their initial values, but for those of which `is_settled` says that it has seen to them.
    pub fn set_up(&mut self, mut is_settled: impl FnMut(&mut Self, VariableId, &Fill) -> Made<bool>) -> Made<()> {
        let model = self.model;
        for setup in &model.setup {
            match setup {
                Setup::Init(local, fill) => self.locals[*local] = self.fill(&model.locals[*local].axes, fill, None)?,
                Setup::Variable(id, fill) if is_settled(self, *id, fill)? => {}
                Setup::Variable(id, fill) => {
                    let (variable, first) = (&model.variables[*id], self.program.layout.slots.first(*id));
                    let values = self.fill(&variable.axes, fill, Some(variable.domain))?;
                    self.state[first..first + values.len()].clone_from_slice(&values);
                }
            }
        }
        Ok(())
    }

    fn assign(&mut self, slot: usize, mut when: Lit, value: &Value, is_contested: bool) -> Made<()> {
        if is_contested && !self.writes[slot].is_empty() {
            let (is_assigned, earlier) = self.assigned(slot)?;
            let differs = self.compare(Compare::NotEqual, &earlier, value)?;
            let conflicts = self.aig().all([is_assigned, when, differs]);
            self.fail(conflicts);
            when = self.and(when, !is_assigned);
            self.writes[slot].push((is_assigned, earlier));
        }
        self.writes[slot].push((when, value.clone()));
        Ok(())
    }

    /// Takes the slot's writes, and gives them as one.
    fn assigned(&mut self, slot: usize) -> Made<(Lit, Value)> {
        let writes = std::mem::take(&mut self.writes[slot]);
        Ok((self.aig().any(writes.iter().map(|write| write.0)), self.select(writes)?))
    }

    /// `when` is the whole condition under which it runs.
    fn block(&mut self, statements: &[Statement], when: Lit) -> Made<()> {
        let (model, program) = (self.model, self.program);
        for (position, statement) in statements.iter().enumerate() {
            match statement {
                &Statement::Assign { variable: id, ref indices, ref value, .. } => {
                    let variable = &model.variables[id];
                    let slots = self.elements(program.layout.slots.first(id), &variable.axes, indices)?;
                    let value = self.value_in(value, variable.domain)?;
                    for (is_named, slot) in slots {
                        let when = self.and(when, is_named);
                        self.assign(slot, when, &value, program.contested[id])?;
                    }
                }
                &Statement::Emit { signal, ref indices } => {
                    let first = program.alphabet().outputs.first(signal);
                    for (is_named, output) in self.elements(first, &model.outputs[signal].axes, indices)? {
                        let when = self.and(when, is_named);
                        self.emitted[output] = self.or(self.emitted[output], when);
                    }
                }
                &Statement::Let(local, ref fill) => {
                    self.locals[local] = self.fill(&model.locals[local].axes, fill, None)?;
                    let rest = &statements[position + 1..];
                    if let Some(cases) = self.cases_to_split(local, rest)? {
                        return self.block_for_each(local, cases, rest, when);
                    }
                }
                Statement::If(condition, then, otherwise) => {
                    let condition = self.holds(condition)?;
                    self.block_if(condition, then, when)?;
                    self.block_if(!condition, otherwise, when)?;
                }
                Statement::For(binders, body) => {
                    let binders = (&binders.binders[..], binders.filter.as_deref());
                    self.each(binders, when, &mut |this, when| this.block(body, when))?;
                }
            }
        }
        Ok(())
    }

    /// A choice among what an earlier choice has left, such as the ports of the winning group, is far smaller if it is
    /// made once for each result of that.
    fn cases_to_split(&mut self, local: LocalId, rest: &[Statement]) -> Made<Option<BTreeMap<Rational, Lit>>> {
        let ([value @ Value::Cases(_)], Some(_)) = (&self.locals[local][..], self.coins) else { return Ok(None) };
        let (value, mut is_narrowed) = (value.clone(), false);
        let mut visit = |expr: &Expr| {
            use Aggregate::{Argmax, Argmin, Max, Min};
            if let ExprKind::Aggregate(Min | Max | Argmin | Argmax, Binders { filter: Some(filter), .. }, _) =
                &expr.kind
            {
                filter.walk(&mut |part| is_narrowed |= matches!(part.kind, ExprKind::Local(read, _) if read == local));
            }
        };
        rest.iter().for_each(|statement| statement.each_expr(&mut |expr| expr.walk(&mut visit)));
        let cases = is_narrowed.then(|| self.distinct_cases(&value)).transpose()?;
        Ok(cases.filter(|cases| self.copies * cases.len() <= MOST_COPIES))
    }

    fn block_for_each(
        &mut self,
        local: LocalId,
        cases: BTreeMap<Rational, Lit>,
        rest: &[Statement],
        when: Lit,
    ) -> Made<()> {
        let copies = self.copies;
        self.copies *= cases.len();
        for (value, condition) in cases {
            self.bind(local, Value::Known(value));
            self.block_if(condition, rest, when)?;
        }
        self.copies = copies;
        Ok(())
    }

    fn block_if(&mut self, condition: Lit, statements: &[Statement], outer: Lit) -> Made<()> {
        let when = self.and(outer, condition);
        self.under(if when == Lit::FALSE { when } else { condition }, |this| this.block(statements, when)).map(drop)
    }

    fn branches(&mut self, rule: &Rule, when: Lit) -> Made<()> {
        let chances = rule.branches.iter().map(|branch| self.value(&branch.probability)).collect::<Made<Vec<_>>>()?;
        let total = chances.iter().try_fold(Value::of(0), |total, it| self.arithmetic(Arithmetic::Add, &total, it))?;
        let is_wrong = self.compare(Compare::NotEqual, &total, &Value::of(1))?;
        self.fail(is_wrong);
        let taken = self.choose(&chances)?;
        rule.branches.iter().zip(taken).try_for_each(|(branch, is_taken)| self.block_if(is_taken, &branch.body, when))
    }

    /// Sets the instance's own `proc`, and gives its rules.
    fn enter(&mut self, instance: usize) -> &'p [Rule] {
        let instance = self.program.instances[instance];
        let process = &self.model.processes[instance.process];
        process.own.inspect(|&own| self.bind(own, Value::of(instance.own)));
        &process.rules
    }

    /// Each instance that moves takes its first rule whose guard holds.
    fn first_rules(&mut self) -> Made<()> {
        for instance in 0..self.moving.len() {
            let mut is_open = self.moving[instance];
            for rule in self.enter(instance) {
                let Some(holds) = self.under(is_open, |this| this.holds(&rule.guard))? else { break };
                let (when, first) = (self.and(is_open, holds), self.errors.len());
                if when != Lit::FALSE {
                    // Apart, each condition may cancel the error that it guards against.
                    self.under(holds, |this| this.branches(rule, when))?;
                    self.confine(first, is_open);
                }
                is_open = self.and(is_open, !holds);
            }
        }
        Ok(())
    }

    /// Under `schedule any`. Gives whether each move is enabled, and whether the one that is chosen counts as that.
    fn chosen_move(&mut self, movers: &[Lit]) -> Made<(Vec<Lit>, Lit)> {
        let (mut enabled, mut allowed) = (vec![Lit::FALSE; movers.len()], Lit::FALSE);
        for (mover, bound) in self.program.moves.iter().enumerate() {
            let is_chosen = movers[mover];
            self.under(is_chosen, |this| {
                let (rule, first) = (&this.enter(bound.instance)[bound.rule], this.errors.len());
                rule.binders.iter().zip(&bound.binding).for_each(|(binder, &it)| this.bind(binder.0, Value::of(it)));
                let (holds, has_failed) = (this.holds(&rule.guard)?, this.has_failed_since(first));
                let (when, counts) = (this.and(is_chosen, holds), this.or(holds, has_failed));
                let counts = this.and(is_chosen, counts);
                (enabled[mover], allowed) = (holds, this.or(allowed, counts));
                this.under(holds, |this| this.branches(rule, when))
            })?;
        }
        Ok((enabled, allowed))
    }

    /// From the builder's state. `movers` has a condition for each of the alphabet's, of which one holds.
    pub fn step(&mut self, inputs: Vec<Lit>, movers: &[Lit]) -> Made<Step> {
        let (model, program, alphabet) = (self.model, self.program, self.program.alphabet());
        self.spend(self.state.len() + (inputs.len() + alphabet.outputs.len()) / 4)?;
        (self.inputs, self.emitted) = (inputs, vec![Lit::FALSE; alphabet.outputs.len()]);
        (self.writes, self.errors) = (vec![Vec::new(); self.state.len()], Vec::new());
        self.moving = vec![alphabet.movers.is_empty().into(); program.instances.len()];
        for mover in alphabet.movers.all() {
            let instance = alphabet.instance_of(mover) as usize;
            self.moving[instance] = self.or(self.moving[instance], movers[mover as usize]);
        }
        self.calls.clear();
        let assumed =
            model.assumes.iter().try_fold(Lit::TRUE, |so_far, assume| self.and_then(so_far, assume, false))?;
        let (has_failed, mut enabled, mut is_enabled) = (self.has_failed_since(0), Vec::new(), Lit::TRUE);
        self.under(assumed, |this| {
            match program.moves.is_empty() {
                true => this.first_rules()?,
                false => (enabled, is_enabled) = this.chosen_move(movers)?,
            }
            this.calls.clear();
            this.under(is_enabled, |this| this.block(&model.epilogue, Lit::TRUE))
        })?;
        program.layout.transient_slots(model).into_iter().for_each(|slot| self.writes[slot].clear());
        let goes_on = self.and(assumed, is_enabled);
        Ok(Step {
            allowed: self.or(goes_on, has_failed),
            enabled,
            assigned: (0..self.state.len()).map(|slot| self.assigned(slot)).collect::<Made<_>>()?,
            emitted: std::mem::take(&mut self.emitted),
            errors: self.take_errors(),
        })
    }
}
