//! Evaluates expressions that read no state and no signal.

use rustc_hash::FxHashMap;

use super::arithmetic::ArithmeticError;
use super::{
    Aggregate, Arithmetic, Binders, Domain, Expansions, Expr, ExprKind, Identity, LocalId, Logic, Model, NONE, Over,
    Type,
};
use crate::budget::Budget;
use crate::diagnostic::{Diagnostic, Span};
use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// The steps that all constants of a model may take together.
pub const MAX_CONSTANT_WORK: u64 = 4_000_000;

pub fn constants_budget() -> Budget {
    Budget::new("computing the constants", MAX_CONSTANT_WORK, &Limits::default())
}

pub enum Halt {
    /// A run-time error, met early. It is worded only if it is reported.
    Error(Span, Fault),
    NotConstant,
    Exhausted,
}

impl From<Limit> for Halt {
    fn from(_: Limit) -> Halt {
        Halt::Exhausted
    }
}

pub enum Fault {
    Arithmetic(ArithmeticError),
    Outside(Rational, i64, i64),
    NoProcess,
    NoCandidate,
    Tie,
    /// One that the checker has worded.
    Worded(Diagnostic),
}

impl Fault {
    pub fn at(&self, span: Span) -> Diagnostic {
        let message = match self {
            Fault::Arithmetic(error) => return error.at(span),
            Fault::Worded(error) => return error.clone(),
            Fault::Outside(value, low, high) => format!("{value} is not an integer in {low}..{high}"),
            Fault::NoProcess => "`none` is used as a process".to_owned(),
            Fault::NoCandidate => "there is no candidate to choose from".to_owned(),
            Fault::Tie => "two candidates tie for the best value".to_owned(),
        };
        Diagnostic::error("E0311", message).at(span, "while computing a constant")
    }
}

/// Booleans, enum members and processes are held as their `i64`.
type Evaluated = Result<Rational, Halt>;

pub struct Evaluator<'a> {
    model: &'a Model,
    expansions: &'a Expansions,
    budget: &'a mut Budget,
    /// Whether `id`, `next` and the like, and binders over `proc`, are evaluated or count as not constant.
    processes: bool,
    locals: FxHashMap<LocalId, Rational>,
}

fn truth(value: bool) -> Rational {
    i64::from(value).into()
}

impl<'a> Evaluator<'a> {
    /// For an expression that has to be constant.
    pub fn new(model: &'a Model, budget: &'a mut Budget) -> Evaluator<'a> {
        let (expansions, processes) = (&*model.expansions, model.process_count > 0);
        Evaluator { model, expansions, budget, processes, locals: FxHashMap::default() }
    }

    /// With the values of some locals, in a model that does not have its expansions yet.
    pub fn knowing(self, expansions: &'a Expansions, locals: &[(LocalId, i64)]) -> Evaluator<'a> {
        Evaluator { expansions, locals: locals.iter().map(|&(local, value)| (local, value.into())).collect(), ..self }
    }

    /// For folding, which leaves all that concerns processes for the analyses of symmetry to see.
    pub fn blind_to_processes(model: &'a Model, budget: &'a mut Budget) -> Evaluator<'a> {
        Evaluator { processes: false, ..Evaluator::new(model, budget) }
    }

    /// The value as a literal.
    pub fn literal(mut self, expr: &Expr) -> Result<ExprKind, Halt> {
        let value = self.value(expr)?;
        Ok(match expr.ty {
            Type::Bool => ExprKind::Bool(value.is_one()),
            Type::Number => ExprKind::Number(value),
            _ => ExprKind::Value(value.to_i64().ok_or(Halt::NotConstant)?),
        })
    }

    fn value(&mut self, expr: &Expr) -> Evaluated {
        self.budget.spend(1)?;
        match &expr.kind {
            ExprKind::Bool(value) => Ok(truth(*value)),
            ExprKind::Number(value) => Ok(value.clone()),
            ExprKind::Value(value) => Ok((*value).into()),
            ExprKind::Local(local, _) => self.locals.get(local).cloned().ok_or(Halt::NotConstant),
            ExprKind::Call(def, arguments) => self.call(*def, arguments),
            ExprKind::Unary(operator, operand) => Ok(operator.apply(&self.number(operand)?)),
            ExprKind::Logic(operator, left, right) => match (operator, self.value(left)?.is_one()) {
                (Logic::And, false) => Ok(Rational::ZERO),
                (Logic::Or, true) | (Logic::Implies, false) => Ok(Rational::ONE),
                _ => self.value(right),
            },
            ExprKind::Compare(operator, left, right) => {
                Ok(truth(operator.accepts(self.number(left)?.cmp(&self.number(right)?))))
            }
            ExprKind::Arithmetic(operator, left, right) => {
                let (left, right) = (self.number(left)?, self.number(right)?);
                self.apply(*operator, &left, &right, expr.span)
            }
            ExprKind::Identity(function, arguments) if self.processes => self.identity(*function, arguments, expr.ty),
            ExprKind::If(condition, then, otherwise) => {
                let chosen = if self.value(condition)?.is_one() { then } else { otherwise };
                self.value(chosen)
            }
            ExprKind::Aggregate(Aggregate::Exists, binders, body) => self.search(binders, body, true),
            ExprKind::Aggregate(Aggregate::Forall, binders, body) => self.search(binders, body, false),
            ExprKind::Aggregate(Aggregate::Count | Aggregate::Sum, binders, body) => self.sum(binders, body, expr.span),
            ExprKind::Aggregate(aggregate, binders, body) => self.best(*aggregate, binders, body, expr.span),
            ExprKind::Identity(..)
            | ExprKind::Variable(..)
            | ExprKind::Input(..)
            | ExprKind::Output(..)
            | ExprKind::Moves(..)
            | ExprKind::Flip(_)
            | ExprKind::Draw(..)
            | ExprKind::Past(_) => Err(Halt::NotConstant),
        }
    }

    /// A value that is about to be computed with.
    fn number(&mut self, expr: &Expr) -> Evaluated {
        let value = self.value(expr)?;
        self.budget.spend_on(&value)?;
        Ok(value)
    }

    fn apply(&mut self, operator: Arithmetic, left: &Rational, right: &Rational, span: Span) -> Evaluated {
        let result = operator.apply(left, right);
        if result == Err(ArithmeticError::TooLarge) {
            self.budget.spend(MAX_CONSTANT_WORK / 100)?;
        }
        let result = result.map_err(|error| Halt::Error(span, Fault::Arithmetic(error)))?;
        self.budget.spend_on(&result)?;
        Ok(result)
    }

    fn within(&mut self, expr: &Expr, domain: Domain) -> Result<i64, Halt> {
        let (value, (low, high)) = (self.value(expr)?, self.model.bounds(domain));
        match value.to_i64() {
            Some(value) if (low..=high).contains(&value) => Ok(value),
            Some(NONE) if matches!(domain, Domain::Proc(_)) => Err(Halt::Error(expr.span, Fault::NoProcess)),
            _ => Err(Halt::Error(expr.span, Fault::Outside(value, low, high))),
        }
    }

    fn call(&mut self, def: usize, arguments: &[Expr]) -> Evaluated {
        let def = &self.model.defs[def];
        // An argument may call the same def, so no parameter is set before all are known.
        let mut values = Vec::new();
        for (argument, &(parameter, domain)) in arguments.iter().zip(&def.parameters) {
            if let Some(fault) = self.expansions.faults.get(&parameter) {
                return Err(Halt::Error(argument.span, Fault::Worded(fault.error.clone())));
            }
            values.push((parameter, self.within(argument, domain)?.into()));
        }
        self.locals.extend(values);
        self.value(&def.body)
    }

    fn identity(&mut self, function: Identity, arguments: &[Expr], result: Type) -> Evaluated {
        let sort = Identity::sort(arguments, result);
        let count = self.model.sorts.size(sort) as i64;
        if count == 0 {
            return Err(Halt::NotConstant);
        }
        let domain = if function == Identity::Proc { Domain::Range(1, count) } else { Domain::Proc(sort) };
        let first = self.within(&arguments[0], domain)?;
        let second = arguments.get(1).map_or(Ok(first), |second| self.within(second, domain))?;
        Ok(function.apply(first, second, count).into())
    }

    fn bounds(&mut self, over: &Over) -> Result<(Rational, Rational), Halt> {
        match over {
            Over::Domain(Domain::Proc(sort)) if !self.processes || self.model.sorts.size(*sort) == 0 => {
                Err(Halt::NotConstant)
            }
            Over::Domain(domain) => {
                let (low, high) = self.model.bounds(*domain);
                Ok((low.into(), high.into()))
            }
            Over::Between(low, high) => Ok((self.integer(low)?, self.integer(high)?)),
        }
    }

    fn integer(&mut self, expr: &Expr) -> Evaluated {
        match self.value(expr)? {
            value if value.is_integer() => Ok(value),
            value => Err(Halt::Error(expr.span, Fault::Arithmetic(ArithmeticError::Fraction(value)))),
        }
    }

    /// Visits the body's value at each candidate, and each error on the way, until `visit` says to stop.
    fn candidates(
        &mut self,
        binders: &Binders,
        level: usize,
        body: &Expr,
        visit: &mut dyn FnMut(&mut Self, Evaluated) -> Result<bool, Halt>,
    ) -> Result<bool, Halt> {
        let Some(binder) = binders.binders.get(level) else {
            let value = match binders.filter.as_ref().map_or(Ok(Rational::ONE), |filter| self.value(filter)) {
                Ok(accepted) if accepted.is_zero() => return Ok(false),
                accepted => accepted.and_then(|_| self.number(body)),
            };
            return visit(self, value);
        };
        let (mut element, last) = match self.bounds(&binder.over) {
            Ok(bounds) => bounds,
            Err(halt) => return visit(self, Err(halt)),
        };
        while element <= last {
            self.budget.spend(1).and(self.budget.spend_on(&element))?;
            self.locals.insert(binder.local, element.clone());
            if self.candidates(binders, level + 1, body, visit)? {
                return Ok(true);
            }
            element += &Rational::ONE;
        }
        Ok(false)
    }

    /// `exists` and `forall`: a candidate that decides outweighs another's error.
    fn search(&mut self, binders: &Binders, body: &Expr, decisive: bool) -> Evaluated {
        let mut error = None;
        let found = self.candidates(binders, 0, body, &mut |_, value| match value {
            Err(halt @ Halt::Error(..)) => {
                error.get_or_insert(halt);
                Ok(false)
            }
            value => Ok(value?.is_one() == decisive),
        })?;
        error.filter(|_| !found).map_or(Ok(truth(found == decisive)), Err)
    }

    fn sum(&mut self, binders: &Binders, body: &Expr, span: Span) -> Evaluated {
        let mut total = Rational::ZERO;
        self.candidates(binders, 0, body, &mut |evaluator, value| {
            total = evaluator.apply(Arithmetic::Add, &total, &value?, span)?;
            Ok(false)
        })?;
        Ok(total)
    }

    fn best(&mut self, aggregate: Aggregate, binders: &Binders, body: &Expr, span: Span) -> Evaluated {
        let greatest = matches!(aggregate, Aggregate::Max | Aggregate::Argmax);
        // The best value, and the element that has it unless two do.
        let mut best: Option<(Rational, Option<Rational>)> = None;
        self.candidates(binders, 0, body, &mut |evaluator, value| {
            let value = value?;
            match &mut best {
                Some((record, element)) if *record == value => *element = None,
                Some((record, _)) if (*record > value) == greatest => {}
                _ => best = Some((value, evaluator.locals.get(&binders.binders[0].local).cloned())),
            }
            Ok(false)
        })?;
        let (value, element) = best.ok_or(Halt::Error(span, Fault::NoCandidate))?;
        match aggregate {
            Aggregate::Min | Aggregate::Max => Ok(value),
            _ => element.ok_or(Halt::Error(span, Fault::Tie)),
        }
    }
}
