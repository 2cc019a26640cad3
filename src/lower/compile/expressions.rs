//! Compiles expressions to closures.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Compiler;
use super::places::Expected;
use crate::diagnostic::{Diagnostic, Span};
use crate::lower::code::{Code, Int, Op, narrow};
use crate::lower::frame::{Eval, Frame, Remembered};
use crate::lower::movers::instances;
use crate::model::{Arithmetic, Compare, DefId, Domain, Expr, ExprKind, Identity, Logic, Schedule, Type, Unary};
use crate::number::Rational;

/// A `def` with more argument tuples than this is evaluated at every call.
const MAX_REMEMBERED_CALLS: usize = 1 << 17;

pub struct CompiledDef {
    parameters: Vec<usize>,
    body: Code,
    may_fail: bool,
    /// Where its one value is remembered, if it has no parameter, and whether that reads signals.
    memo: Option<(usize, bool)>,
}

impl Compiler<'_> {
    /// An expression that is not a number.
    pub fn int(&mut self, expr: &Expr) -> Int {
        match self.code(expr) {
            Code::Int(int) => int,
            _ => unreachable!("only numbers are fractions"),
        }
    }

    pub fn code(&mut self, expr: &Expr) -> Code {
        Code::Int(match &expr.kind {
            ExprKind::Bool(value) => Int::constant((*value).into()),
            ExprKind::Value(value) => Int::constant(*value),
            ExprKind::Number(value) => match value.to_i64().filter(|&value| narrow([value.into()]).is_some()) {
                Some(value) => Int::constant(value),
                None => return Code::Constant(value.clone()),
            },
            ExprKind::Local(local, indices) => return self.read_local(*local, indices),
            ExprKind::Variable(variable, indices) => self.read_variable(*variable, indices),
            ExprKind::Input(signal, indices) => self.read_input(*signal, indices),
            ExprKind::Output(signal, indices) => {
                let signal = self.output_address(*signal, indices);
                Int::new((0, 1), move |frame| {
                    let signal = signal.eval(frame)? as usize;
                    Ok((frame.letter[signal / 64] >> (signal % 64) & 1) as i64)
                })
            }
            ExprKind::Moves(process, instance) => {
                let own = instance.as_ref().map_or(Int::constant(0), |instance| self.process(instance));
                let all_move = self.model.schedule == Schedule::Synchronous;
                let first = instances(self.model).first(*process) as i64;
                let alphabet = self.alphabet.clone();
                Int::boolean(move |frame| {
                    let own = own.eval(frame)?;
                    Ok(all_move || first + own == i64::from(alphabet.instance_of(frame.mover)))
                })
            }
            ExprKind::Call(def, arguments) => return self.call(*def, arguments, expr.span),
            ExprKind::Unary(operator, operand) => return self.unary(*operator, operand),
            ExprKind::Logic(operator, ..) => {
                let decisive = *operator != Logic::And;
                self.chain(&[(expr, decisive)], decisive)
            }
            ExprKind::Compare(operator, left, right) => compare(*operator, self.code(left), self.code(right)),
            ExprKind::Arithmetic(operator, left, right) => {
                let operands = [self.code(left), self.code(right)];
                return self.arithmetic(*operator, operands, expr.span);
            }
            ExprKind::Identity(function, arguments) => self.identity(*function, arguments, expr.ty),
            ExprKind::If(condition, then, otherwise) => {
                return choice(self.int(condition), self.code(then), self.code(otherwise));
            }
            ExprKind::Aggregate(kind, binders, body) => return self.aggregate(expr, *kind, binders, body),
            ExprKind::Flip(chance) => self.flip(chance),
            ExprKind::Draw(binders, weight) => self.draw(expr.span, binders, weight.as_deref()),
            ExprKind::Past(_) => unreachable!("`past` is replaced by a variable before lowering"),
        })
    }

    fn unary(&mut self, operator: Unary, operand: &Expr) -> Code {
        let code = match (operator, &operand.kind) {
            (Unary::Floor, ExprKind::Arithmetic(Arithmetic::Divide, a, b)) => match [self.code(a), self.code(b)] {
                [Code::Int(a), Code::Int(b)] if b.low > 0 => {
                    let [low, high] = [a.low, a.high].map(|end| [b.low, b.high].map(|by| end.div_euclid(by)));
                    Code::Int(binary((low[0].min(low[1]), high[0].max(high[1])), a, b, i64::div_euclid))
                }
                operands => self.arithmetic(Arithmetic::Divide, operands, operand.span),
            },
            _ => self.code(operand),
        };
        match (operator, code) {
            (Unary::Not, Code::Int(a)) => Code::Int(Int::boolean(move |frame| Ok(!a.holds(frame)?))),
            (Unary::Negate, Code::Int(a)) => Code::Int(Int::new((-a.high, -a.low), move |frame| Ok(-a.eval(frame)?))),
            (Unary::Abs, Code::Int(a)) => {
                Code::Int(Int::new((0, a.high.max(-a.low)), move |frame| Ok(a.eval(frame)?.abs())))
            }
            (Unary::Attempt, Code::Int(a)) => Code::Int(Int::new((0, 2), move |frame| {
                a.eval(frame).or_else(|trap| if frame.may_look_past_trap() { Ok(2) } else { Err(trap) })
            })),
            (Unary::Recall, Code::Int(a)) => {
                let error = Diagnostic::error("E0418", "`past` has no value")
                    .at(operand.span, "its argument raised a run-time error in the step before")
                    .help("guard it inside the `past`, as in `past(x != none && grant[x])`");
                self.may_fail_unless(false);
                Code::Int(Int::new((0, 1), move |frame| match a.eval(frame)? {
                    2 => Err(frame.fail(error.clone())),
                    value => Ok(value),
                }))
            }
            (Unary::Floor, whole @ Code::Int(_)) => whole,
            (operator, a) => Code::fraction(move |frame| Ok(operator.apply(&a.eval(frame)?))),
        }
    }

    fn arithmetic(&mut self, operator: Arithmetic, [left, right]: [Code; 2], span: Span) -> Code {
        let bounds = left.int_bounds().zip(right.int_bounds()).and_then(|(a, b)| integer_bounds(operator, a, b));
        let (bounds, a, b) = match (bounds, left, right) {
            (Some(bounds), Code::Int(a), Code::Int(b)) => (bounds, a, b),
            (_, left, right) => {
                self.may_fail_unless(false);
                return Code::fraction(move |frame| {
                    let (left, right) = (left.eval(frame)?, right.eval(frame)?);
                    let value = operator.apply(&left, &right).map_err(|error| frame.fail(error.at(span)))?;
                    frame.spend_on(&value).map(|()| value)
                });
            }
        };
        Code::Int(match operator {
            Arithmetic::Add => binary(bounds, a, b, |a, b| a + b),
            Arithmetic::Subtract => binary(bounds, a, b, |a, b| a - b),
            Arithmetic::Multiply => binary(bounds, a, b, |a, b| a * b),
            Arithmetic::Remainder => binary(bounds, a, b, i64::rem_euclid),
            Arithmetic::Min => binary(bounds, a, b, i64::min),
            Arithmetic::Max => binary(bounds, a, b, i64::max),
            Arithmetic::Power => binary(bounds, a, b, |a, b| a.pow(b as u32)),
            Arithmetic::Divide => unreachable!("it has no integer bounds"),
        })
    }

    fn identity(&mut self, function: Identity, arguments: &[Expr], result: Type) -> Int {
        let sort = Identity::sort(arguments, result);
        let count = self.model.sorts.size(sort) as i64;
        let first = match function {
            Identity::Proc => self.within(&arguments[0], Domain::Range(1, count), Expected::ElementNumber(sort)),
            _ => self.process(&arguments[0]),
        };
        let second = arguments.get(1).map_or(Int::constant(0), |second| self.process(second));
        let bounds = if function == Identity::Id { (1, count) } else { (0, count - 1) };
        binary(bounds, first, second, move |first, second| function.apply(first, second, count))
    }

    fn compiled_def(&mut self, id: DefId) -> Arc<CompiledDef> {
        if let Some(compiled) = self.defs.get(&id) {
            return compiled.clone();
        }
        let (model, sites_before) = (self.model, self.failure_sites);
        let def = &model.defs[id];
        let parameters: Vec<usize> =
            def.parameters.iter().map(|&(local, domain)| self.bind(local, model.bounds(domain))).collect();
        let mut body = self.code(&def.body);
        let reads = self.facts.reads(model, &def.body);
        let entry = self.sizes.memos;
        if reads.costly {
            let keys = parameters.iter().zip(&def.parameters).map(|(&slot, &(_, domain))| (slot, model.bounds(domain)));
            body = self.remember(body, keys.collect(), reads.signals);
        }
        let memo = (parameters.is_empty() && self.sizes.memos > entry).then_some((entry, reads.signals));
        let compiled = Arc::new(CompiledDef { parameters, body, may_fail: self.failure_sites > sites_before, memo });
        self.defs.insert(id, compiled.clone());
        compiled
    }

    fn call(&mut self, id: DefId, arguments: &[Expr], span: Span) -> Code {
        let def = self.compiled_def(id);
        let is_elsewhere = self.model.defs[id].body.span.file != span.file;
        let used = self.model.expansions.def_uses.get(&id).copied().or(is_elsewhere.then_some(span));
        self.may_fail_unless(!def.may_fail);
        let parameters = &self.model.defs[id].parameters;
        let argument = |(value, &(local, domain))| self.within(value, domain, Expected::Argument(local));
        let arguments: Vec<Int> = arguments.iter().zip(parameters).map(argument).collect();
        let (callee, memo) = (def.clone(), def.memo);
        let pass = move |frame: &mut Frame| -> Eval<()> {
            if arguments.is_empty() {
                return frame.spend(1);
            }
            // An argument may call the same `def`, so none is stored until all are known.
            let mut values = SmallVec::<[i64; 4]>::new();
            for argument in &arguments {
                values.push(argument.eval(frame)?);
            }
            callee.parameters.iter().zip(values).for_each(|(&slot, value)| frame.slots[slot] = value);
            frame.spend(1)
        };
        match def.body.int_bounds() {
            Some(bounds) => Code::Int(Int::new(bounds, move |frame| {
                if let Some(known) =
                    memo.and_then(|(entry, reads_signals)| frame.recall(entry, reads_signals)?.to_i64())
                {
                    return frame.spend(1).map(|()| known);
                }
                pass(frame)?;
                let Code::Int(body) = &def.body else { unreachable!("it has integer bounds") };
                body.eval(frame).map_err(|trap| frame.mark_use(trap, used))
            })),
            None => Code::fraction(move |frame| {
                pass(frame).and_then(|()| def.body.eval(frame).map_err(|trap| frame.mark_use(trap, used)))
            }),
        }
    }

    /// Evaluates `code` once for each state, or each path if it reads signals, and each value of the `keys` slots.
    pub fn remember(&mut self, code: Code, keys: Vec<(usize, (i64, i64))>, reads_signals: bool) -> Code {
        let extents = keys.iter().map(|(_, (low, high))| (high - low + 1) as usize);
        let entries = extents.fold(1, usize::saturating_mul);
        if entries > MAX_REMEMBERED_CALLS || self.sizes.memos > 16 * MAX_REMEMBERED_CALLS {
            return code;
        }
        let (first, bounds) = (self.sizes.memos, code.int_bounds());
        self.sizes.memos += entries;
        let recall = move |frame: &mut Frame| {
            let key = keys.iter().fold(0, |key, &(slot, (low, high))| key * (high - low + 1) + frame.slots[slot] - low);
            let entry = first + key as usize;
            if frame.recall(entry, reads_signals).is_none() {
                frame.memos[entry] = Remembered { stamp: frame.clock(reads_signals), value: code.eval(frame)? };
            }
            Ok(entry)
        };
        match bounds {
            Some(bounds) => Code::Int(Int::new(bounds, move |frame| {
                recall(frame).map(|entry| frame.memos[entry].value.to_i64().expect("it has integer bounds"))
            })),
            None => Code::fraction(move |frame| recall(frame).map(|entry| frame.memos[entry].value.clone())),
        }
    }
}

/// Bounds on the result, if it is sure to be a machine integer.
fn integer_bounds(operator: Arithmetic, a: (i64, i64), b: (i64, i64)) -> Option<(i64, i64)> {
    let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(a, b)| (i128::from(a), i128::from(b)));
    match operator {
        Arithmetic::Add => narrow(corners.map(|(a, b)| a + b)),
        Arithmetic::Subtract => narrow(corners.map(|(a, b)| a - b)),
        Arithmetic::Multiply => narrow(corners.map(|(a, b)| a * b)),
        Arithmetic::Min => narrow(corners.map(|(a, b)| a.min(b))),
        Arithmetic::Max => narrow(corners.map(|(a, b)| a.max(b))),
        Arithmetic::Remainder => (b.0 > 0).then_some((0, b.1 - 1)),
        Arithmetic::Power if a.0 > 0 && b.0 >= 0 => {
            let power = |base: i64, exponent: i64| i128::from(base).checked_pow(exponent.try_into().ok()?);
            narrow([power(a.0, b.0)?, power(a.1, b.1)?])
        }
        Arithmetic::Divide | Arithmetic::Power => None,
    }
}

/// A total operation on two integers, with the commonest kinds of operand compiled in.
pub fn binary(bounds: (i64, i64), a: Int, b: Int, apply: impl Fn(i64, i64) -> i64 + Send + Sync + 'static) -> Int {
    match (&a.op, &b.op) {
        (&Op::Constant(a), &Op::Constant(b)) => Int::constant(apply(a, b)),
        (&Op::Slot(a), &Op::Slot(b)) => Int::new(bounds, move |frame| Ok(apply(frame.read(a), frame.read(b)))),
        (&Op::Element { offset, index }, &Op::Constant(b)) => {
            Int::new(bounds, move |frame| Ok(apply(frame.read_element(offset, index), b)))
        }
        (_, &Op::Constant(b)) => Int::new(bounds, move |frame| Ok(apply(a.eval(frame)?, b))),
        _ => Int::new(bounds, move |frame| Ok(apply(a.eval(frame)?, b.eval(frame)?))),
    }
}

fn compare(operator: Compare, left: Code, right: Code) -> Int {
    match (left, right) {
        (Code::Int(a), Code::Int(b)) => match operator {
            Compare::Equal => binary((0, 1), a, b, |a, b| (a == b).into()),
            Compare::NotEqual => binary((0, 1), a, b, |a, b| (a != b).into()),
            Compare::Less => binary((0, 1), a, b, |a, b| (a < b).into()),
            Compare::AtMost => binary((0, 1), a, b, |a, b| (a <= b).into()),
            Compare::Greater => binary((0, 1), a, b, |a, b| (a > b).into()),
            Compare::AtLeast => binary((0, 1), a, b, |a, b| (a >= b).into()),
        },
        (a, b) => Int::boolean(move |frame| Ok(operator.accepts(Rational::cmp(&a.eval(frame)?, &b.eval(frame)?)))),
    }
}

fn choice(condition: Int, then: Code, otherwise: Code) -> Code {
    match (then, otherwise) {
        (Code::Int(a), Code::Int(b)) => Code::Int(Int::new((a.low.min(b.low), a.high.max(b.high)), move |frame| {
            if condition.holds(frame)? { a.eval(frame) } else { b.eval(frame) }
        })),
        (a, b) => Code::fraction(move |frame| if condition.holds(frame)? { a.eval(frame) } else { b.eval(frame) }),
    }
}
