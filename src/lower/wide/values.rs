//! An expression's value for all inputs at once.
//!
//! Each function takes the region of inputs that is asked about. Outside it the result may be anything.

use std::cmp::Ordering;

use super::Wide;
use super::diagram::{Built, Diagram, Leaf, Refusal};
use crate::lower::compile::MAX_BINDER_VALUES;
use crate::lower::movers::instances;
use crate::model::history::outer_locals;
use crate::model::{
    Aggregate, Arithmetic, Binder, Binders, DefId, Domain, Expr, ExprKind, Identity, Logic, Over, Type, Unary,
};
use crate::number::Rational;

type Continuation<'c, 'a> = &'c mut dyn FnMut(&mut Wide<'a>, i64, Diagram) -> Built;
type Visit<'c, 'a> = &'c mut dyn FnMut(&mut Wide<'a>, Diagram) -> Built<()>;

fn number(leaf: &Leaf) -> &Rational {
    let Leaf::Number(value) = leaf else { unreachable!("an operand is a value") };
    value
}

/// For a value that is known to lie in a domain.
pub fn integer(leaf: &Leaf) -> i64 {
    number(leaf).to_i64().expect("it was checked against its domain")
}

fn calculate(operator: Arithmetic, a: &Leaf, b: &Leaf) -> Leaf {
    match (a, b) {
        (Leaf::Absent, other) | (other, Leaf::Absent) => other.clone(),
        _ => operator.apply(number(a), number(b)).map_or(Leaf::Error, Leaf::Number),
    }
}

impl<'a> Wide<'a> {
    /// Goes on once for each value that the integer `key` takes, in the region where it does.
    pub fn split(&mut self, key: Diagram, region: Diagram, then: Continuation<'_, 'a>) -> Built {
        if let Some(leaf) = self.diagrams.as_leaf(key) {
            return if matches!(leaf, Leaf::Number(_)) { then(self, integer(leaf), region) } else { Ok(key) };
        }
        let key = self.diagrams.within(key, region)?;
        let mut result = self.diagrams.map(key, |_| Leaf::Outside)?;
        for leaf in self.diagrams.leaves(key).into_iter().filter(|leaf| *leaf != Leaf::Error) {
            let part = self.diagrams.region(key, |other| *other == leaf)?;
            let value = then(self, integer(&leaf), part)?;
            let value = self.diagrams.within(value, part)?;
            result = self.diagrams.or_else(result, value)?;
        }
        Ok(result)
    }

    pub fn value_in(&mut self, expr: &'a Expr, domain: Domain, region: Diagram) -> Built {
        let ((low, high), value) = (self.model.bounds(domain), self.value(expr, region)?);
        let fits = |leaf: &Leaf| number(leaf).to_i64().is_some_and(|value| (low..=high).contains(&value));
        self.diagrams.map(value, |leaf| if fits(leaf) { leaf.clone() } else { Leaf::Error })
    }

    /// The position of an element in its array.
    pub fn address(&mut self, axes: &[Domain], indices: &'a [Expr], region: Diagram) -> Built {
        let mut address = self.diagrams.integer(0);
        for (&axis, index) in axes.iter().zip(indices) {
            let ((low, high), index) = (self.model.bounds(axis), self.value_in(index, axis, region)?);
            let offset =
                |outer: &Leaf, index: &Leaf| Leaf::integer(integer(outer) * (high - low + 1) + integer(index) - low);
            address = self.diagrams.zip(address, index, offset)?;
        }
        Ok(address)
    }

    fn element(
        &mut self,
        axes: &[Domain],
        indices: &'a [Expr],
        region: Diagram,
        read: impl Fn(&mut Self, usize) -> Diagram,
    ) -> Built {
        let address = self.address(axes, indices, region)?;
        self.split(address, region, &mut |wide, at, _| Ok(read(wide, at as usize)))
    }

    pub fn value(&mut self, expr: &'a Expr, region: Diagram) -> Built {
        self.diagrams.budget.spend(1)?;
        let (model, alphabet) = (self.model, self.alphabet);
        match &expr.kind {
            ExprKind::Bool(value) => Ok(self.diagrams.integer((*value).into())),
            ExprKind::Value(value) => Ok(self.diagrams.integer(*value)),
            ExprKind::Number(value) => Ok(self.diagrams.leaf(Leaf::Number(value.clone()))),
            ExprKind::Local(id, indices) => {
                self.element(&model.locals[*id].axes, indices, region, |wide, at| wide.locals[*id][at])
            }
            ExprKind::Variable(id, indices) => self.element(&model.variables[*id].axes, indices, region, |wide, at| {
                let slot = wide.program.layout.slots.first(*id) + at;
                match &wide.unknowns {
                    Some(unknowns) => unknowns.slots[slot],
                    None => wide.diagrams.integer(wide.slots[slot]),
                }
            }),
            ExprKind::Input(id, indices) => self.element(&model.inputs[*id].axes, indices, region, |wide, at| {
                wide.inputs[alphabet.inputs.first(*id) + at]
            }),
            ExprKind::Output(id, indices) => self.element(&model.outputs[*id].axes, indices, region, |wide, at| {
                let signal = alphabet.outputs.first(*id) + at;
                match &wide.unknowns {
                    Some(unknowns) => unknowns.outputs[signal],
                    None => wide.diagrams.integer(wide.emitted.contains(&wide.output_key(signal)).into()),
                }
            }),
            ExprKind::Moves(process, own) => {
                let own = own.as_deref().map_or(&[][..], std::slice::from_ref);
                let (axis, first) = (model.instance_axis(&model.processes[*process]), instances(model).first(*process));
                self.element(axis.as_slice(), own, region, |wide, own| {
                    wide.diagrams.integer(wide.program.moving(wide.mover as u32).contains(&(first + own)).into())
                })
            }
            ExprKind::Call(def, arguments) => self.call(*def, arguments, region),
            ExprKind::Unary(operator, operand) => self.unary(*operator, operand, region),
            ExprKind::Logic(operator, left, right) => {
                let (deciding, result) = match operator {
                    Logic::And => (0, 0),
                    Logic::Or => (1, 1),
                    Logic::Implies => (0, 1),
                };
                let left = self.value(left, region)?;
                self.split(left, region, &mut |wide, left, part| {
                    if left == deciding { Ok(wide.diagrams.integer(result)) } else { wide.value(right, part) }
                })
            }
            ExprKind::Compare(operator, left, right) => {
                let (left, right) = (self.value(left, region)?, self.value(right, region)?);
                self.diagrams.zip(left, right, |a, b| Leaf::integer(operator.accepts(number(a).cmp(number(b))).into()))
            }
            ExprKind::Arithmetic(operator, left, right) => {
                let (left, right) = (self.value(left, region)?, self.value(right, region)?);
                self.diagrams.zip(left, right, |a, b| calculate(*operator, a, b))
            }
            ExprKind::Identity(function, arguments) => self.identity(*function, arguments, expr.ty, region),
            ExprKind::If(condition, then, otherwise) => {
                let condition = self.value(condition, region)?;
                self.split(condition, region, &mut |wide, holds, part| {
                    wide.value(if holds == 0 { otherwise } else { then }, part)
                })
            }
            ExprKind::Aggregate(kind, binders, body) if outer_locals(expr).is_empty() => self
                .remembered((std::ptr::from_ref(expr), Vec::new()), |wide, all| {
                    wide.aggregate(*kind, binders, body, all)
                }),
            ExprKind::Aggregate(kind, binders, body) => self.aggregate(*kind, binders, body, region),
            ExprKind::Flip(chance) => {
                let chance = self.value(chance, region)?;
                let rest = self.diagrams.map(chance, |chance| Leaf::Number(&Rational::ONE - number(chance)))?;
                self.draw(&[(0, rest), (1, chance)], region)
            }
            ExprKind::Draw(binders, weight) => {
                let mut options = Vec::new();
                self.each_term(binders, weight.as_deref(), region, &mut |wide, weight| {
                    options.push((wide.bound_value(binders), weight));
                    Ok(())
                })?;
                self.draw(&options, region)
            }
            ExprKind::Past(_) => unreachable!("`past` is replaced by a variable before lowering"),
        }
    }

    fn unary(&mut self, operator: Unary, operand: &'a Expr, region: Diagram) -> Built {
        let operand = self.value(operand, region)?;
        match operator {
            Unary::Attempt => self.diagrams.zip_errors(operand, operand, |leaf, _| {
                if *leaf == Leaf::Error { Leaf::integer(2) } else { leaf.clone() }
            }),
            Unary::Recall => {
                self.diagrams.map(operand, |leaf| if integer(leaf) == 2 { Leaf::Error } else { leaf.clone() })
            }
            plain => self.diagrams.map(operand, |leaf| Leaf::Number(plain.apply(number(leaf)))),
        }
    }

    fn identity(&mut self, function: Identity, arguments: &'a [Expr], result: Type, region: Diagram) -> Built {
        let sort = Identity::sort(arguments, result);
        let count = self.model.sorts.size(sort) as i64;
        let first = self.value_in(
            &arguments[0],
            if function == Identity::Proc { Domain::Range(1, count) } else { Domain::Proc(sort) },
            region,
        )?;
        let second = arguments.get(1).map_or(Ok(first), |second| self.value_in(second, Domain::Proc(sort), region))?;
        self.diagrams.zip(first, second, |a, b| Leaf::integer(function.apply(integer(a), integer(b), count)))
    }

    /// A value that is asked for in many regions is worked out once, for all inputs that the `assume`s allow.
    fn remembered(&mut self, key: (*const Expr, Vec<i64>), work: impl FnOnce(&mut Self, Diagram) -> Built) -> Built {
        if let Some(&value) = self.memo.get(&key) {
            return Ok(value);
        }
        let value = work(self, self.allowed)?;
        self.memo.insert(key, value);
        Ok(value)
    }

    fn call(&mut self, id: DefId, arguments: &'a [Expr], region: Diagram) -> Built {
        let def = &self.model.defs[id];
        let domains = def.parameters.iter().map(|parameter| parameter.1);
        let values = arguments.iter().zip(domains).map(|(argument, domain)| self.value_in(argument, domain, region));
        let values: Vec<Diagram> = values.collect::<Built<_>>()?;
        self.call_with(id, &values, &mut Vec::new(), region)
    }

    fn call_with(&mut self, id: DefId, values: &[Diagram], known: &mut Vec<i64>, region: Diagram) -> Built {
        let def = &self.model.defs[id];
        let Some(&next) = values.get(known.len()) else {
            return self.remembered((std::ptr::from_ref(&def.body), known.clone()), |wide, all| {
                def.parameters.iter().zip(known).for_each(|(parameter, value)| wide.bind(parameter.0, *value));
                wide.value(&def.body, all)
            });
        };
        self.split(next, region, &mut |wide, value, part| {
            known.push(value);
            let result = wide.call_with(id, values, known, part);
            known.pop();
            result
        })
    }

    /// The value that the first binder has at the moment.
    fn bound_value(&self, binders: &Binders) -> i64 {
        self.diagrams.as_leaf(self.locals[binders.binders[0].local][0]).map_or(0, integer)
    }

    /// Binds each element in turn, and visits it with whether it is a candidate. It may be an error instead.
    pub fn each_candidate(
        &mut self,
        rest: &'a [Binder],
        binders: &'a Binders,
        inside: Diagram,
        visit: Visit<'_, 'a>,
    ) -> Built<()> {
        let Some((binder, rest)) = rest.split_first() else {
            let filter = binders.filter.as_deref();
            let candidate = self.split(inside, inside, &mut |wide, inside, part| match filter {
                Some(filter) if inside != 0 => wide.value(filter, part),
                _ => Ok(wide.diagrams.integer(inside)),
            })?;
            return visit(self, candidate);
        };
        let (low, high) = match &binder.over {
            Over::Domain(domain) => {
                let (low, high) = self.model.bounds(*domain);
                (self.diagrams.integer(low), self.diagrams.integer(high))
            }
            Over::Between(low, high) => {
                (self.value_in(low, Domain::WIDEST, inside)?, self.value_in(high, Domain::WIDEST, inside)?)
            }
        };
        let (low, high) = (self.diagrams.within(low, inside)?, self.diagrams.within(high, inside)?);
        let (lows, highs) = (self.diagrams.leaves(low), self.diagrams.leaves(high));
        // An error in a bound belongs to no element, so the plain evaluator has to judge it.
        if lows.contains(&Leaf::Error) || highs.contains(&Leaf::Error) {
            return Err(Refusal::GiveUp);
        }
        let Some((least, greatest)) = lows.iter().map(integer).min().zip(highs.iter().map(integer).max()) else {
            return Ok(());
        };
        if greatest - least >= MAX_BINDER_VALUES {
            return Err(Refusal::GiveUp);
        }
        for value in least..=greatest {
            self.diagrams.budget.spend(1)?;
            self.bind(binder.local, value);
            let between = |low: &Leaf, high: &Leaf| (integer(low)..=integer(high)).contains(&value);
            let inside = match binder.over {
                Over::Domain(_) => inside,
                Over::Between(..) => {
                    self.diagrams.zip(low, high, |l, h| if between(l, h) { Leaf::integer(1) } else { Leaf::Outside })?
                }
            };
            self.each_candidate(rest, binders, inside, visit)?;
        }
        Ok(())
    }

    /// Visits the body's value, or 1, for each element. It is absent where the element is no candidate.
    fn each_term(
        &mut self,
        binders: &'a Binders,
        body: Option<&'a Expr>,
        region: Diagram,
        visit: Visit<'_, 'a>,
    ) -> Built<()> {
        let absent = self.diagrams.leaf(Leaf::Absent);
        self.each_candidate(&binders.binders, binders, region, &mut |wide, candidate| {
            let term = wide.split(candidate, region, &mut |wide, is_candidate, part| match body {
                _ if is_candidate == 0 => Ok(absent),
                Some(body) => wide.value(body, part),
                None => Ok(wide.diagrams.integer(1)),
            })?;
            let term = wide.diagrams.or_else(term, absent)?;
            visit(wide, term)
        })
    }

    fn aggregate(&mut self, kind: Aggregate, binders: &'a Binders, body: &'a Expr, region: Diagram) -> Built {
        let empty = match kind {
            Aggregate::Forall => Leaf::integer(1),
            Aggregate::Exists | Aggregate::Count | Aggregate::Sum => Leaf::integer(0),
            _ => Leaf::Absent,
        };
        let mut result = self.diagrams.map(region, |_| empty.clone())?;
        self.each_term(binders, Some(body), region, &mut |wide, term| {
            let (element, diagrams) = (wide.bound_value(binders), &mut wide.diagrams);
            result = match kind {
                Aggregate::Forall | Aggregate::Exists => diagrams.zip_errors(result, term, |so_far, term| {
                    let decisive = Leaf::integer((kind == Aggregate::Exists).into());
                    let takes_over = *term == decisive || (*term == Leaf::Error && *so_far != decisive);
                    if takes_over { term.clone() } else { so_far.clone() }
                }),
                Aggregate::Count | Aggregate::Sum => {
                    diagrams.zip(result, term, |a, b| calculate(Arithmetic::Add, a, b))
                }
                Aggregate::Min => diagrams.zip(result, term, |a, b| calculate(Arithmetic::Min, a, b)),
                Aggregate::Max => diagrams.zip(result, term, |a, b| calculate(Arithmetic::Max, a, b)),
                Aggregate::Argmin => {
                    diagrams.zip(result, term, |best, key| challenge(best, key, element, Ordering::Less))
                }
                Aggregate::Argmax => {
                    diagrams.zip(result, term, |best, key| challenge(best, key, element, Ordering::Greater))
                }
            }?;
            Ok(())
        })?;
        self.diagrams.map(result, |leaf| match leaf {
            Leaf::Absent | Leaf::Best(_, _, true) => Leaf::Error,
            Leaf::Best(_, element, false) => Leaf::integer(*element),
            value => value.clone(),
        })
    }

    /// Takes one of the options, in proportion to their weights, as the trail of choices says.
    pub fn draw(&mut self, options: &[(i64, Diagram)], region: Diagram) -> Built {
        let mut total = self.diagrams.map(region, |_| Leaf::integer(0))?;
        for &(_, weight) in options {
            total = self.diagrams.zip(total, weight, |total, weight| match weight {
                Leaf::Number(weight) if weight.is_negative() => Leaf::Error,
                _ => calculate(Arithmetic::Add, total, weight),
            })?;
        }
        let total = self.diagrams.map(total, |total| if total.is_true() { total.clone() } else { Leaf::Error })?;
        if options.is_empty() {
            return Ok(total);
        }
        let taken = self.choose(options.len());
        let (value, weight) = options[taken];
        // Where nothing is drawn, the first option stands for the path, and the others must not count again.
        let undrawn = Leaf::integer((taken == 0).into());
        let share = self.diagrams.zip_errors(total, weight, |total, weight| match (total, weight) {
            (Leaf::Number(total), Leaf::Number(weight)) => Leaf::Number(weight / total),
            (Leaf::Error, _) => undrawn.clone(),
            _ => Leaf::integer(0),
        })?;
        let undrawn = self.diagrams.leaf(undrawn);
        let share = self.diagrams.or_else(share, undrawn)?;
        self.chance = self.diagrams.zip(self.chance, share, |a, b| Leaf::Number(number(a) * number(b)))?;
        self.diagrams.map(total, |_| Leaf::integer(value))
    }
}

fn challenge(best: &Leaf, key: &Leaf, element: i64, better: Ordering) -> Leaf {
    match (best, key) {
        (Leaf::Best(so_far, holder, _), Leaf::Number(key)) if key == so_far => Leaf::Best(key.clone(), *holder, true),
        (Leaf::Best(so_far, ..), Leaf::Number(key)) if key.cmp(so_far) != better => best.clone(),
        (_, Leaf::Number(key)) => Leaf::Best(key.clone(), element, false),
        _ => best.clone(),
    }
}
