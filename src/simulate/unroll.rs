//! Writes a plant's step on a tape. Loops are unrolled, and both sides of a branch are taken.
//!
//! It rolls the same dice in the same order as the plant's own runner. It raises no error, but says where there may be
//! one, and the runner then takes that step.

use rustc_hash::FxHashMap;

use super::numbers::{Fraction, Numbers};
use super::plant::{HEADS, Plant};
use super::tape::{ONE, Op, Tape, Wire, ZERO};
use crate::gates::{Gate, Gates, Lit};
use crate::model::{
    Aggregate, Arithmetic, Binder, Binders, Compare, DefId, Domain, Expr, ExprKind, Fill, Identity, LocalId, Logic,
    Model, Over, Rule, Statement, Unary,
};

/// Beyond this many operations, a tape is too long for a cache.
const LONGEST_TAPE: usize = 1 << 21;
/// Nor is one written that takes more work than this.
const MOST_WORK: usize = 1 << 24;
/// An index that is not constant costs an operation for each element. With more than this many operations for each
/// part of the text that it goes through, the runner is quicker.
const OPERATIONS_FOR_A_PART: usize = 16;

/// The step is not for a tape.
struct Declined;

type Written<T> = Result<T, Declined>;

/// The next value of an element of a variable.
#[derive(Clone, Copy)]
struct Next {
    value: Wire,
    /// The last value that was assigned, and whether it was.
    last: (Wire, Wire),
    /// How many other values were. With two in all, there is doubt.
    earlier: Wire,
}

struct Unroller<'m> {
    model: &'m Model,
    numbers: Numbers,
    variables: Vec<Vec<Wire>>,
    next: Vec<Vec<Next>>,
    inputs: Vec<Vec<Wire>>,
    outputs: Vec<Vec<Wire>>,
    locals: Vec<Vec<Fraction>>,
    /// The value of each call so far, and its doubt.
    calls: FxHashMap<(DefId, Vec<Wire>), (Fraction, Wire)>,
    parts: usize,
    work: usize,
}

impl<'m> Unroller<'m> {
    fn spend(&mut self, work: usize) -> Written<()> {
        let tape = &self.numbers.tape;
        self.work += work;
        if tape.overflows || tape.size() > LONGEST_TAPE || self.work > MOST_WORK { Err(Declined) } else { Ok(()) }
    }

    /// Writes code that runs only if the condition holds. There is none if it never does.
    fn under<T>(&mut self, condition: Wire, write: impl FnOnce(&mut Self) -> Written<T>) -> Written<Option<T>> {
        if condition == ZERO {
            return Ok(None);
        }
        let Numbers { reached, doubt, .. } = self.numbers;
        (self.numbers.reached, self.numbers.doubt) = (self.numbers.tape.and(reached, condition), ZERO);
        let result = write(self)?;
        let inner = self.numbers.tape.and(condition, self.numbers.doubt);
        (self.numbers.reached, self.numbers.doubt) = (reached, self.numbers.tape.or(doubt, inner));
        Ok(Some(result))
    }

    fn branches(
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

    fn within(&mut self, expr: &'m Expr, domain: Domain) -> Written<Wire> {
        let value = self.expr(expr)?;
        Ok(self.numbers.within(value, self.model.bounds(domain)))
    }

    /// The elements that the indices may name, each with whether they do.
    fn elements(&mut self, axes: &[Domain], indices: &'m [Expr]) -> Written<Vec<(usize, Wire)>> {
        let mut elements = vec![(0, ONE)];
        for (&axis, index) in axes.iter().zip(indices) {
            let (index, (low, high)) = (self.within(index, axis)?, self.model.bounds(axis));
            let range = self.numbers.tape.range(index);
            let values = range.0.max(low)..=range.1.min(high);
            self.spend(elements.len() * values.clone().count())?;
            let (tape, mut longer) = (&mut self.numbers.tape, Vec::new());
            for (&(outer, is_outer), value) in elements.iter().flat_map(|it| values.clone().map(move |v| (it, v))) {
                let constant = tape.constant(value);
                let is_value = tape.apply(Op::Equal, index, constant);
                longer.push((outer * (high - low + 1) as usize + (value - low) as usize, tape.and(is_outer, is_value)));
            }
            elements = longer;
        }
        Ok(elements)
    }

    fn read(
        &mut self,
        axes: &[Domain],
        indices: &'m [Expr],
        get: impl Fn(&Self, usize) -> Fraction,
    ) -> Written<Fraction> {
        let elements = self.elements(axes, indices)?;
        let first = elements.first().map_or(ZERO.into(), |first| get(self, first.0));
        Ok(elements.iter().skip(1).fold(first, |others, &(element, is_it)| {
            let value = get(self, element);
            self.numbers.select(is_it, value, others)
        }))
    }

    fn bind(&mut self, local: LocalId, value: Wire) {
        self.locals[local].clear();
        self.locals[local].push(value.into());
    }

    /// Visits each binding that may be a candidate, with whether it is. `inside` says whether the outer binders are in range.
    fn bindings(
        &mut self,
        (binders, filter): (&'m [Binder], Option<&'m Expr>),
        inside: Wire,
        visit: &mut dyn FnMut(&mut Self, Wire) -> Written<()>,
    ) -> Written<()> {
        let Some((binder, inner)) = binders.split_first() else {
            let passes = self.under(inside, |this| filter.map_or(Ok(ONE.into()), |filter| this.expr(filter)))?;
            let is_candidate = self.numbers.tape.and(inside, passes.map_or(ZERO, |passes| passes.top));
            return if is_candidate == ZERO { Ok(()) } else { visit(self, is_candidate) };
        };
        let ends = match &binder.over {
            Over::Domain(domain) => {
                Some(<[i64; 2]>::from(self.model.bounds(*domain)).map(|it| self.numbers.tape.constant(it)))
            }
            Over::Between(low, high) => {
                self.under(inside, |this| Ok([this.within(low, Domain::WIDEST)?, this.within(high, Domain::WIDEST)?]))?
            }
        };
        let Some([low, high]) = ends else { return Ok(()) };
        for value in self.numbers.tape.range(low).0..=self.numbers.tape.range(high).1 {
            self.spend(1)?;
            let tape = &mut self.numbers.tape;
            let value = tape.constant(value);
            let is_outside = tape.apply3(Op::Outside, [value, low, high]);
            let is_inside = tape.not(is_outside);
            let inside = tape.and(inside, is_inside);
            self.bind(binder.local, value);
            self.bindings((inner, filter), inside, visit)?;
        }
        Ok(())
    }

    /// For each candidate: whether it is one, the value of its first binder, and the body's value, or else 1.
    fn candidates(&mut self, binders: &'m Binders, body: Option<&'m Expr>) -> Written<Vec<(Wire, Wire, Fraction)>> {
        let mut found = Vec::new();
        self.bindings((&binders.binders, binders.filter.as_deref()), ONE, &mut |this, is_candidate| {
            let element = this.locals[binders.binders[0].local][0].top;
            let value = this.under(is_candidate, |this| body.map_or(Ok(ONE.into()), |body| this.expr(body)))?;
            found.extend(value.map(|value| (is_candidate, element, value)));
            Ok(())
        })?;
        Ok(found)
    }

    fn extreme(&mut self, kind: Aggregate, candidates: &[(Wire, Wire, Fraction)]) -> Fraction {
        let (keys, bottom) = self.numbers.over_one_bottom(&Vec::from_iter(candidates.iter().map(|it| it.2)));
        let tape = &mut self.numbers.tape;
        let ranges = keys.iter().map(|&key| tape.range(key));
        let (op, worst) = match kind {
            Aggregate::Min | Aggregate::Argmin => (Op::Min, ranges.map(|it| it.1 + 1).max()),
            _ => (Op::Max, ranges.map(|it| it.0 - 1).min()),
        };
        let worst = tape.constant(worst.unwrap_or(0));
        let keys: Vec<Wire> = candidates.iter().zip(keys).map(|(it, key)| tape.select(it.0, key, worst)).collect();
        let best = keys.iter().fold(worst, |best, &key| tape.apply(op, best, key));
        let is_empty = tape.apply(Op::Equal, best, worst);
        self.numbers.doubt_if(is_empty);
        if matches!(kind, Aggregate::Min | Aggregate::Max) {
            return Fraction { top: best, bottom };
        }
        let (tape, mut winners, mut winner) = (&mut self.numbers.tape, ZERO, None);
        for (&(_, element, _), key) in candidates.iter().zip(keys) {
            let wins = tape.apply(Op::Equal, key, best);
            winners = tape.apply(Op::Add, winners, wins);
            winner = Some(winner.map_or(element, |other| tape.select(wins, element, other)));
        }
        self.numbers.within(winners.into(), (1, 1));
        winner.unwrap_or(ZERO).into()
    }

    fn aggregate(&mut self, kind: Aggregate, binders: &'m Binders, body: &'m Expr) -> Written<Fraction> {
        let candidates = self.candidates(binders, Some(body))?;
        let (numbers, all) = (&mut self.numbers, candidates.iter());
        Ok(match kind {
            Aggregate::Exists | Aggregate::Forall => {
                let tape = &mut numbers.tape;
                let is_decided = all.fold(ZERO, |is_decided, &(is_candidate, _, holds)| {
                    let decides = if kind == Aggregate::Exists { holds.top } else { tape.not(holds.top) };
                    let decides = tape.and(is_candidate, decides);
                    tape.or(is_decided, decides)
                });
                if kind == Aggregate::Exists { is_decided } else { tape.not(is_decided) }.into()
            }
            Aggregate::Count | Aggregate::Sum => all.fold(ZERO.into(), |total, &(is_candidate, _, term)| {
                let term = numbers.select(is_candidate, term, ZERO.into());
                numbers.arithmetic(Arithmetic::Add, total, term)
            }),
            Aggregate::Min | Aggregate::Max | Aggregate::Argmin | Aggregate::Argmax => self.extreme(kind, &candidates),
        })
    }

    fn flip(&mut self, chance: &'m Expr) -> Written<Fraction> {
        let chance = match &chance.kind {
            ExprKind::Number(chance) => return Ok(self.numbers.constant_flip(chance).into()),
            ExprKind::If(condition, then, otherwise) => return self.branches(condition, [then, otherwise], Self::flip),
            _ => self.expr(chance)?,
        };
        if let Some(chance) = self.numbers.as_literal(chance) {
            return Ok(self.numbers.constant_flip(&chance).into());
        }
        let against = self.numbers.tape.apply(Op::Subtract, chance.bottom, chance.top);
        Ok(self.numbers.pick(&[against, chance.top]).into())
    }

    fn draw(&mut self, binders: &'m Binders, weight: Option<&'m Expr>) -> Written<Wire> {
        let candidates = self.candidates(binders, weight)?;
        let (weights, _) = self.numbers.over_one_bottom(&Vec::from_iter(candidates.iter().map(|it| it.2)));
        let tape = &mut self.numbers.tape;
        // A value that is never a candidate keeps its position, with no weight.
        let value = |element: Wire| tape.range(element).0;
        let (first, last) =
            (candidates.first().map_or(0, |it| value(it.1)), candidates.last().map_or(0, |it| value(it.1)));
        let mut spread = vec![ZERO; (last - first + 1) as usize];
        for (&(is_candidate, element, _), weight) in candidates.iter().zip(weights) {
            let position = tape.range(element).0 - first;
            spread[position as usize] = tape.select(is_candidate, weight, ZERO);
        }
        let (count, first) = (tape.constant(spread.len() as i64), tape.constant(first));
        let is_even = spread.iter().all(|&weight| weight == ONE);
        let position = if is_even { self.numbers.roll_below(count) } else { self.numbers.pick(&spread) };
        Ok(self.numbers.tape.apply(Op::Add, first, position))
    }

    fn call(&mut self, id: DefId, arguments: &'m [Expr]) -> Written<Fraction> {
        let def = &self.model.defs[id];
        let values = arguments.iter().zip(&def.parameters).map(|(argument, it)| self.within(argument, it.1));
        let key = (id, values.collect::<Written<Vec<Wire>>>()?);
        let (value, doubt) = match self.calls.get(&key) {
            Some(&known) => known,
            None => {
                def.parameters.iter().zip(&key.1).for_each(|(parameter, &value)| self.bind(parameter.0, value));
                let outer = std::mem::replace(&mut self.numbers.doubt, ZERO);
                let known = (self.expr(&def.body)?, std::mem::replace(&mut self.numbers.doubt, outer));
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

    fn expr(&mut self, expr: &'m Expr) -> Written<Fraction> {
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

    fn fill(&mut self, local: LocalId, fill: &'m Fill) -> Written<()> {
        // The runner draws a shuffle's elements only as they are read.
        let Fill::Each { names, value } = fill else { return Err(Declined) };
        let (model, mut values) = (self.model, Vec::new());
        let axes = &model.locals[local].axes;
        for element in 0..model.elements(axes) {
            for (axis, name) in names.iter().enumerate().filter_map(|(axis, name)| Some((axis, (*name)?))) {
                let offset = element / model.elements(&axes[axis + 1..]) % model.elements(&axes[axis..=axis]);
                let index = self.numbers.tape.constant(model.bounds(axes[axis]).0 + offset as i64);
                self.bind(name, index);
            }
            values.push(self.expr(value)?);
        }
        self.locals[local] = values;
        Ok(())
    }

    fn statement(&mut self, statement: &'m Statement) -> Written<()> {
        let (model, reached) = (self.model, self.numbers.reached);
        match statement {
            Statement::Assign { variable, indices, value, .. } => {
                let elements = self.elements(&model.variables[*variable].axes, indices)?;
                let value = self.within(value, model.variables[*variable].domain)?;
                for (element, is_it) in elements {
                    let (tape, next) = (&mut self.numbers.tape, &mut self.next[*variable][element]);
                    let assigns = tape.and(reached, is_it);
                    next.value = tape.select(assigns, value, next.value);
                    if next.last.0 != value {
                        (next.earlier, next.last) = (tape.apply(Op::Add, next.earlier, next.last.1), (value, ZERO));
                    }
                    next.last.1 = tape.or(next.last.1, assigns);
                }
            }
            Statement::Emit { signal, indices } => {
                for (element, is_it) in self.elements(&model.outputs[*signal].axes, indices)? {
                    let (tape, output) = (&mut self.numbers.tape, &mut self.outputs[*signal][element]);
                    let emits = tape.and(reached, is_it);
                    *output = tape.or(*output, emits);
                }
            }
            Statement::Let(local, fill) => self.fill(*local, fill)?,
            Statement::If(condition, then, otherwise) => {
                let holds = self.expr(condition)?.top;
                self.under(holds, |this| this.block(then))?;
                let fails = self.numbers.tape.not(holds);
                self.under(fails, |this| this.block(otherwise))?;
            }
            Statement::For(binders, body) => {
                let mut round = |this: &mut Self, runs| this.under(runs, |this| this.block(body)).map(drop);
                self.bindings((&binders.binders, binders.filter.as_deref()), ONE, &mut round)?;
            }
        }
        Ok(())
    }

    fn block(&mut self, block: &'m [Statement]) -> Written<()> {
        block.iter().try_for_each(|statement| self.statement(statement))
    }

    fn take(&mut self, rule: &'m Rule) -> Written<()> {
        let chances = rule.branches.iter().map(|it| self.expr(&it.probability)).collect::<Written<Vec<_>>>()?;
        let (weights, bottom) = self.numbers.over_one_bottom(&chances);
        let tape = &mut self.numbers.tape;
        let total = weights.iter().fold(ZERO, |total, &weight| tape.apply(Op::Add, total, weight));
        let adds_up = tape.apply(Op::Equal, total, bottom);
        self.numbers.doubt_unless(adds_up);
        let is_lone = matches!(&rule.branches[..], [only] if matches!(only.probability.kind, ExprKind::Number(_)));
        let taken = if is_lone { ZERO } else { self.numbers.pick(&weights) };
        for (branch, position) in rule.branches.iter().zip(0..) {
            let position = self.numbers.tape.constant(position);
            let is_taken = self.numbers.tape.apply(Op::Equal, taken, position);
            self.under(is_taken, |this| this.block(&branch.body))?;
        }
        Ok(())
    }

    fn processes(&mut self) -> Written<()> {
        let model = self.model;
        for process in &model.processes {
            for instance in 0..model.elements(model.instance_axis(process).as_slice()) {
                let (own, mut is_open) = (self.numbers.tape.constant(instance as i64), ONE);
                process.own.into_iter().for_each(|local| self.bind(local, own));
                for rule in &process.rules {
                    let holds = self.under(is_open, |this| this.expr(&rule.guard))?.map_or(ZERO, |holds| holds.top);
                    let (fires, fails) = (self.numbers.tape.and(is_open, holds), self.numbers.tape.not(holds));
                    self.under(fires, |this| this.take(rule))?;
                    is_open = self.numbers.tape.and(is_open, fails);
                }
            }
        }
        Ok(())
    }

    /// Sets the outputs, and gives the next value of each latch.
    fn design(&mut self, gates: &Gates, latches: &[Wire]) -> Vec<Wire> {
        let mut pins = self.inputs.concat();
        pins.resize(gates.alphabet.inputs.len(), ZERO);
        pins.extend(gates.coins().iter().map(|_| self.numbers.roll_from(HEADS)));
        let (tape, mut values) = (&mut self.numbers.tape, Vec::new());
        let read = |tape: &mut super::tape::Builder, values: &[Wire], lit: Lit| match lit.is_inverted() {
            true => tape.not(values[lit.gate()]),
            false => values[lit.gate()],
        };
        for gate in &gates.netlist.aig.gates {
            values.push(match *gate {
                Gate::False => ZERO,
                Gate::Input(pin) => pins[pin],
                Gate::Latch(latch) => latches[latch],
                Gate::And(a, b) => {
                    let (a, b) = (read(tape, &values, a), read(tape, &values, b));
                    tape.and(a, b)
                }
                Gate::Forward(lit) => read(tape, &values, lit),
            });
        }
        let own_outputs = self.outputs.len() - self.inputs.len();
        for (output, pin) in self.outputs[..own_outputs].iter_mut().flatten().zip(&gates.netlist.outputs) {
            *output = read(tape, &values, pin.lit);
        }
        let next = gates.netlist.latches.iter().map(|latch| read(tape, &values, latch.next)).collect();
        let is_allowed = read(tape, &values, gates.constraint());
        self.numbers.doubt_unless(is_allowed);
        self.parts += values.len();
        next
    }

    fn step(&mut self, plant: &'m Plant) -> Written<Vec<Wire>> {
        let (model, rig) = (self.model, &plant.sampler.rig);
        let latches = plant.gates().iter().flat_map(|gates| &gates.netlist.latches).count();
        let latches: Vec<Wire> = (0..latches).map(|_| self.numbers.tape.cell((0, 1))).collect();
        self.block(&rig.drive)?;
        self.inputs = self.outputs[model.outputs.len() - model.inputs.len()..].to_vec();
        let next_latches = plant.gates().map_or(Vec::new(), |gates| self.design(gates, &latches));
        for assume in &model.assumes {
            let holds = self.expr(assume)?.top;
            self.numbers.doubt_unless(holds);
        }
        self.processes()?;
        self.block(&model.epilogue)?;
        let probes = rig.probes.iter().map(|probe| self.expr(probe)).collect::<Written<Vec<_>>>()?;
        let mut results = Vec::new();
        for next in self.next.concat() {
            let values = self.numbers.tape.apply(Op::Add, next.earlier, next.last.1);
            self.numbers.within(values.into(), (0, 1));
            results.push(next.value);
        }
        results.extend(next_latches);
        results.extend(probes.iter().flat_map(|probe| [probe.top, probe.bottom]).chain([self.numbers.doubt]));
        self.spend(0).map(|()| results)
    }
}

/// Its cells are the variables' slots and then the latches. Its results are their next values, the top and the bottom of
/// each probe, and the doubt.
pub fn unroll(plant: &Plant) -> Option<Tape> {
    let (model, mut numbers) = (&*plant.sampler.rig.model, Numbers::new());
    let cells = model.variables.iter().map(|variable| {
        (0..model.elements(&variable.axes)).map(|_| numbers.tape.cell(model.bounds(variable.domain))).collect()
    });
    let variables: Vec<Vec<Wire>> = cells.collect();
    let kept = |&value: &Wire| Next { value, last: (ZERO, ZERO), earlier: ZERO };
    let mut unroller = Unroller {
        model,
        numbers,
        next: variables.iter().map(|cells| cells.iter().map(kept).collect()).collect(),
        variables,
        inputs: Vec::new(),
        outputs: model.outputs.iter().map(|output| vec![ZERO; model.elements(&output.axes)]).collect(),
        locals: vec![Vec::new(); model.locals.len()],
        calls: FxHashMap::default(),
        parts: 0,
        work: 0,
    };
    let results = unroller.step(plant).ok()?;
    let tape = unroller.numbers.tape.finish(&results);
    (tape.instructions.len() <= OPERATIONS_FOR_A_PART * (unroller.parts + tape.cells)).then_some(tape)
}
