//! A circuit carries a number in binary. So in a specification, the signals of a range or an enum are its digits.

use super::{
    Arithmetic, Carries, Compare, Domain, Expr, ExprKind, Fill, LocalId, Logic, Model, Over, Signal, SignalId,
    Statement, Type,
};
use crate::diagnostic::{Diagnostic, Span};

fn number(value: i64, span: Span) -> Expr {
    Expr::literal(Type::Number, value, span)
}

fn combined(operator: Arithmetic, left: Expr, right: Expr) -> Expr {
    Expr { span: left.span, ty: Type::Number, kind: ExprKind::Arithmetic(operator, left.into(), right.into()) }
}

/// The member of an enum that the lowest digits choose, from `first` on.
fn member(ty: Type, digits: &[Expr], first: i64, span: Span) -> Expr {
    let Some((highest, lower)) = digits.split_last() else { return Expr::literal(ty, first, span) };
    highest.clone().choosing(member(ty, lower, first + (1 << lower.len()), span), member(ty, lower, first, span))
}

/// How often a block gives each element a value, if that is the same on every path. Each of the `rounds` is a binder.
fn times_emitted(block: &[Statement], signal: (SignalId, &[Domain]), rounds: &[(LocalId, Domain)]) -> Option<usize> {
    let times = |statement: &Statement| match statement {
        Statement::Emit { signal: own, indices } if *own == signal.0 => {
            let is_index = |&(local, domain): &(LocalId, Domain)| {
                let mut axes = indices.iter().zip(signal.1);
                axes.any(|(index, axis)| matches!(index.kind, ExprKind::Local(it, _) if it == local) && *axis == domain)
            };
            (rounds.len() == signal.1.len() && rounds.iter().all(is_index)).then_some(1)
        }
        Statement::If(_, then, otherwise) => {
            times_emitted(then, signal, rounds).filter(|&it| Some(it) == times_emitted(otherwise, signal, rounds))
        }
        Statement::For(binders, body) => {
            let whole = binders.binders.iter().filter(|_| binders.filter.is_none()).filter_map(|it| match it.over {
                Over::Domain(domain) => Some((it.local, domain)),
                Over::Between(..) => None,
            });
            let inner = Vec::from_iter(rounds.iter().copied().chain(whole));
            times_emitted(body, signal, &inner)
                .filter(|&it| it == 0 || inner.len() == rounds.len() + binders.binders.len())
        }
        Statement::Emit { .. } | Statement::Assign { .. } | Statement::Let(..) => Some(0),
    };
    block.iter().map(times).sum()
}

impl Model {
    /// How many digits a signal needs, if it is spelt with them.
    fn digits_of(&self, signal: &Signal) -> Result<Option<u32>, Diagnostic> {
        let values = signal.axes.last().filter(|it| signal.carries != Carries::Truth && it.ty().sort().is_none());
        let Some((low, high)) = values.map(|&values| self.bounds(values)) else { return Ok(None) };
        if signal.carries == Carries::Value && low == 0 && high > 0 && (high as u64 + 1).is_power_of_two() {
            return Ok(Some(high.count_ones()));
        }
        let error = Diagnostic::error("E1005", format!("the values of `{}` are not those of some bits", signal.name))
            .at(signal.span, "a port holds a number in binary")
            .help("give it a type such as `0..3`, or an enum of 2, 4 or 8 members, and narrow an input with `assume`");
        Err(error.in_sources(&self.sources))
    }

    fn emit_digits(&mut self, block: Vec<Statement>, input: SignalId, digits: u32) -> Vec<Statement> {
        let mut spelt = Vec::new();
        for statement in block {
            match statement {
                Statement::Emit { signal, mut indices } if signal == input => {
                    let value = indices.pop().expect("the value is the last index");
                    let (ty, span) = (value.ty, value.span);
                    let local = self.add_local(ty, Vec::new(), span);
                    spelt.push(Statement::Let(local, Fill::Each { names: Vec::new(), value }));
                    spelt.extend((0..digits).map(|place| {
                        let is =
                            |member| self.read_local(local).compared(Compare::Equal, Expr::literal(ty, member, span));
                        let is_set = if ty == Type::Number {
                            combined(Arithmetic::Remainder, self.read_local(local), number(2 << place, span))
                                .compared(Compare::AtLeast, number(1 << place, span))
                        } else {
                            let members = (0..1 << digits).filter(|member| member >> place & 1 == 1);
                            members.map(is).reduce(|some, next| some.joined(Logic::Or, next)).expect("half of them")
                        };
                        let indices = [&indices[..], &[number(place.into(), span)]].concat();
                        Statement::If(is_set, vec![Statement::Emit { signal, indices }], Vec::new())
                    }));
                }
                Statement::If(condition, then, otherwise) => {
                    let [then, otherwise] = [then, otherwise].map(|block| self.emit_digits(block, input, digits));
                    spelt.push(Statement::If(condition, then, otherwise));
                }
                Statement::For(binders, body) => {
                    spelt.push(Statement::For(binders, self.emit_digits(body, input, digits)))
                }
                other => spelt.push(other),
            }
        }
        spelt
    }

    /// Digits have no way to show that there are two values, or none. So the text has to rule that out.
    fn drive_digits(&mut self, input: SignalId, digits: u32) -> Result<(), Diagnostic> {
        let (Signal { name, span, axes, .. }, mut loads) =
            (self.inputs[input].clone(), std::mem::take(&mut self.loads));
        for load in loads.iter_mut().filter(|load| load.drives.contains(&input)) {
            if times_emitted(&load.body, (input, &axes[..axes.len() - 1]), &[]) != Some(1) {
                let error = Diagnostic::error("E1005", format!("cannot tell that this load gives `{name}` one value"))
                    .at(load.span, "")
                    .help("emit each element once on every path, and an array's in a `for` with no `where`");
                return Err(error.in_sources(&self.sources));
            }
            load.body = self.emit_digits(std::mem::take(&mut load.body), input, digits);
        }
        self.loads = loads;
        std::sync::Arc::make_mut(&mut self.expansions).one_value.retain(|condition| condition.span != span);
        Ok(())
    }

    /// Gives the signals that now hold numbers, counting the inputs and then the outputs. Bit 0 is the lowest digit.
    pub fn spell_in_binary(&mut self) -> Result<Vec<usize>, Diagnostic> {
        let mut spelt = Vec::new();
        for (is_input, id, def) in self.expansions.decoders.clone() {
            let signal = if is_input { &self.inputs[id] } else { &self.outputs[id] };
            let (Some(digits), span) = (self.digits_of(signal)?, signal.span) else { continue };
            if is_input {
                self.drive_digits(id, digits)?;
            } else {
                // Only the check that it has a value reads an output by itself.
                self.epilogue.retain(|statement| {
                    let mut is_check = false;
                    let is_read = |part: &Expr| matches!(part.kind, ExprKind::Output(it, _) if it == id);
                    statement.each_expr(&mut |expr| expr.walk(&mut |part| is_check |= is_read(part)));
                    !is_check
                });
            }
            let element = Vec::from_iter(self.defs[def].parameters.iter().map(|it| self.read_local(it.0)));
            let digit = |place: u32| {
                let indices = [&element[..], &[number(place.into(), span)]].concat();
                Expr::condition(
                    if is_input { ExprKind::Input(id, indices) } else { ExprKind::Output(id, indices) },
                    span,
                )
            };
            let read = Vec::from_iter((0..digits).map(digit));
            let worth =
                |(digit, place): (&Expr, u32)| digit.clone().choosing(number(1 << place, span), number(0, span));
            self.defs[def].body = match self.defs[def].body.ty {
                Type::Number => {
                    read.iter().zip(0..).map(worth).fold(number(0, span), |a, b| combined(Arithmetic::Add, a, b))
                }
                ty => member(ty, &read, 0, span),
            };
            let signal = if is_input { &mut self.inputs[id] } else { &mut self.outputs[id] };
            signal.axes.pop();
            signal.axes.push(Domain::Range(0, i64::from(digits) - 1));
            signal.carries = Carries::Truth;
            spelt.push(if is_input { id } else { self.inputs.len() + id });
        }
        Ok(spelt)
    }
}
