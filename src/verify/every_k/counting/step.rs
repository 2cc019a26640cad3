//! Statements, rules, and the start and the step of a whole population.

use super::aggregates::Candidate;
use super::evaluate::{Evaluator, Mover, pattern};
use super::numbers::require;
use super::shape::address;
use super::value::{Number, Truth, Value, Who};
use super::world::{Alarm, Eval, Question, Topic};
use crate::diagnostic::Span;
use crate::model::{Binders, Compare, Domain, Fill, LocalId, Process, Rule, Schedule, Setup, Statement};

/// The most elements of a `let` or `init` array, its `proc` axis aside.
const MAX_ELEMENTS: usize = 4096;

type Sink<'s, E> = dyn FnMut(&mut E, &[Value], Value) -> Eval<()> + 's;

impl<'a> Evaluator<'a> {
    /// Runs `body` for one candidate of a statement's binder, or for one instance.
    fn in_scope(
        &mut self,
        local: Option<LocalId>,
        candidate: &Candidate,
        body: impl FnOnce(&mut Self) -> Eval<()>,
    ) -> Eval<()> {
        self.scope.push(candidate.value.clone());
        let result = self.with(local, candidate, body);
        self.scope.pop();

        result.map(drop)
    }

    /// Hands every element of an array to `sink`, with its indices.
    fn fill(&mut self, fill: &Fill, axes: &[Domain], indices: &mut Vec<Value>, sink: &mut Sink<Self>) -> Eval<()> {
        let Some(&axis) = axes.get(indices.len()) else {
            let value = match fill {
                Fill::Each { value, .. } => self.value(value)?,
                Fill::Shuffle(_) => {
                    Value::Number(self.any_id(axes[axes.len() - 1].ty().sort().expect("it shuffles a sort")))
                }
            };
            return sink(self, indices, value);
        };
        let name = if let Fill::Each { names, .. } = fill { names[indices.len()] } else { None };
        for candidate in self.listed(axis) {
            indices.push(candidate.value.as_i64().map_or(candidate.value.clone(), |index| Value::Finite(Some(index))));
            let result = self.in_scope(name, &candidate, |this| this.fill(fill, axes, indices, sink));
            indices.pop();
            result?;
        }
        Ok(())
    }

    fn bind(&mut self, id: LocalId, fill: &Fill) -> Eval<()> {
        let local = &self.model.locals[id];
        let others: Vec<Domain> =
            local.axes.iter().copied().filter(|axis| !self.shape.problem.is_process(axis.ty())).collect();
        if local.axes.len() - others.len() > 1 || self.model.elements(&others) > MAX_ELEMENTS {
            return Err(Alarm::Unsupported(local.span, "an array of this shape").into());
        }
        let mut elements = Vec::new();
        self.fill(fill, &local.axes, &mut Vec::new(), &mut |_, indices, value| {
            elements.push((indices.to_vec(), if indices.is_empty() { value } else { value.detached() }));
            Ok(())
        })?;
        if local.axes.is_empty() {
            self.locals[id] = elements.swap_remove(0).1;
        } else {
            self.arrays.insert(id, elements);
        }
        Ok(())
    }

    fn each(&mut self, binders: &Binders, level: usize, body: &[Statement]) -> Eval<()> {
        let Some(binder) = binders.binders.get(level) else {
            let passes = binders.filter.as_ref().map_or(Ok(true), |filter| self.condition(filter))?;
            return if passes { self.block(body) } else { Ok(()) };
        };
        for candidate in self.candidates(binder)? {
            if !candidate.value.is_known() {
                let span = self.model.locals[binder.local].span;
                return Err(Alarm::Unsupported(span, "a `for` over a range whose length varies").into());
            }
            self.in_scope(Some(binder.local), &candidate, |this| this.each(binders, level + 1, body))?;
        }
        Ok(())
    }

    fn block(&mut self, statements: &[Statement]) -> Eval<()> {
        statements.iter().try_for_each(|statement| match statement {
            Statement::Assign { span, variable, indices, value } => self.assign(*span, *variable, indices, value),
            Statement::Emit { signal, indices } => {
                let indices = self.indices(indices, &self.model.outputs[*signal].axes)?;
                // A vague index may reach another group, so then the emitting member has to exist.
                let targets = if indices.iter().all(Value::is_known) { &indices[..] } else { &[] };
                if self.takes_effect(targets)? {
                    self.emitted.push((*signal, pattern(&indices)));
                }
                Ok(())
            }
            Statement::Let(local, fill) => self.bind(*local, fill),
            Statement::If(condition, then, otherwise) => {
                let taken = if self.condition(condition)? { then } else { otherwise };
                self.block(taken)
            }
            Statement::For(binders, body) => self.each(binders, 0, body),
        })
    }

    fn fire(&mut self, rule: &Rule) -> Eval<()> {
        self.taken.push(rule.span);
        let (mut total, mut outcomes) = (Number::from(0), Vec::<Truth>::new());
        for branch in &rule.branches {
            let probability = self.number(&branch.probability)?;
            outcomes.push(self.is_likely(&probability, branch.probability.span)?);
            total = total.plus(&probability);
        }
        let adds_up = self.world.compare(Compare::Equal, &total, &1.into())?;
        require(adds_up, rule.span, "probabilities that do not add up to 1")?;
        let branch = self.outcome(address(rule), &outcomes)?.ok_or(Alarm::Unsupported(rule.span, "this rule"))?;
        self.block(&rule.branches[branch as usize].body)
    }

    /// Takes the first of the rules whose guard holds, and says whether there is one.
    fn act(&mut self, rules: &[Rule]) -> Eval<bool> {
        for rule in rules {
            if self.condition(&rule.guard)? {
                return self.fire(rule).map(|()| true);
            }
        }
        Ok(false)
    }

    /// One of `count` options, chosen by the scheduler.
    fn schedule(&mut self, topic: Topic, count: usize) -> Eval<usize> {
        Ok(self.decide(topic, &[], (0..count as i64).collect(), false)?.expect("no member is asked") as usize)
    }

    /// The scheduler's value for an instance's own `proc`, or for a rule's binder.
    fn schedule_value(&mut self, local: LocalId, domain: Domain) -> Eval<Value> {
        if self.shape.problem.is_process(domain.ty()) {
            let everyone = (0..self.world.groups.len()).collect();
            return Ok(Value::Process(Who::Single(self.world.pick(Topic::Binding(local).into(), everyone, false)?)));
        }
        let mut values = self.listed(domain);
        Ok(values.swap_remove(self.schedule(Topic::Binding(local), values.len())?).value)
    }

    /// Chooses who moves, and returns the rules that it tries.
    fn choose_mover(&mut self) -> Eval<&'a [Rule]> {
        let (model, position) = (self.model, self.schedule(Topic::MovingProcess, self.model.processes.len())?);
        let process = &model.processes[position];
        let own = process.own.zip(model.instance_axis(process));
        let own = own.map(|(local, domain)| self.schedule_value(local, domain)).transpose()?;
        self.mover = Some(Mover { process: position, own });
        if model.schedule != Schedule::Any || process.rules.is_empty() {
            return Ok(&process.rules);
        }
        let rule = &process.rules[self.schedule(Topic::Rule, process.rules.len())?];
        for &(local, domain) in &rule.binders {
            self.locals[local] = self.schedule_value(local, domain)?;
        }
        Ok(std::slice::from_ref(rule))
    }

    /// Says whether the instance has taken a rule.
    fn act_as(&mut self, process: &Process, own: Option<Candidate>, rules: &[Rule]) -> Eval<bool> {
        self.acting_depth = usize::from(own.is_some());
        let Some(own) = own else { return self.act(rules) };
        let mut has_acted = false;
        self.in_scope(process.own, &own, |this| this.act(rules).map(|acted| has_acted = acted))?;
        Ok(has_acted)
    }

    /// Makes one step, and says whether it stays out of the sink.
    pub fn step(&mut self) -> Eval<bool> {
        let model = self.model;
        let moves_alone = model.schedule != Schedule::Synchronous && !model.processes.is_empty();
        let rules = if moves_alone { self.choose_mover()? } else { &[] };
        for assume in &model.assumes {
            if !self.condition(assume)? {
                return Ok(false);
            }
        }
        self.winners = Some(Default::default());
        if let Some(Mover { process, own }) = self.mover.clone() {
            let own = own.map(|value| Candidate { value, weight: 1.into() });
            if !self.act_as(&model.processes[process], own, rules)? && model.schedule == Schedule::Any {
                return Ok(false);
            }
        } else {
            for process in &model.processes {
                let everyone = model.instance_axis(process).map(|axis| self.listed(axis));
                for own in everyone.map_or(vec![None], |everyone| everyone.into_iter().map(Some).collect()) {
                    self.act_as(process, own, &process.rules)?;
                }
            }
        }
        self.winners = None;
        self.block(&model.epilogue).map(|()| true)
    }

    /// Fills an empty world with the processes, and gives the anchors and the claim's witnesses their pins.
    fn populate(&mut self) -> Eval<()> {
        let (count, anchors) = (&self.shape.problem.size, self.focus.anchors());
        if self.world.groups.is_empty() {
            let unsupported = Alarm::Unsupported(count.span, "this number of processes");
            let total = self.number(count)?;
            let total = total.exact().filter(|_| total.whole).ok_or(unsupported.clone())?;
            if !self.world.holds(&total.plus(-(anchors.max(1) as i64)))? {
                return Err(unsupported.into());
            }
            let blank: std::rc::Rc<[i64]> = vec![0; self.shape.own_cells].into();
            self.world.globals = vec![Value::Finite(None); self.shape.shared.len()];
            self.world.pins = (0..anchors).map(|_| self.world.add_group(None, blank.clone())).collect();
            self.world.add_group(Some(total.plus(-(anchors as i64))), blank);
            self.world.total = total.clone();
        }
        for pin in self.world.pins.len()..self.focus.witness_pins().end {
            let group =
                self.world.pick(Question::from(Topic::Pin(pin)), (0..self.world.groups.len()).collect(), false)?;
            self.world.pins.push(group);
        }
        Ok(())
    }

    pub fn start(&mut self) -> Eval<()> {
        self.populate()?;
        self.writes.immediate = true;
        self.model.setup.iter().try_for_each(|setup| match setup {
            Setup::Init(local, fill) => self.bind(*local, fill),
            Setup::Variable(id, fill) => {
                let variable = &self.model.variables[*id];
                let span: Span = fill.value().map_or(variable.span, |value| value.span);
                self.fill(fill, &variable.axes, &mut Vec::new(), &mut |this, indices, value| {
                    let Fill::Each { value: expr, .. } = fill else {
                        return Err(Alarm::Unsupported(span, "a variable that starts as a `shuffle()`").into());
                    };
                    this.check(&value, expr, variable.domain, variable.span)?;
                    this.store(span, *id, indices, expr, value)
                })
            }
        })
    }
}
