//! Compiles access to variables, locals and signals, with the checks that a value fits its place.

use super::Compiler;
use super::expressions::binary;
use crate::diagnostic::{Diagnostic, Span};
use crate::ir::bits;
use crate::lower::code::{Code, Int, Op};
use crate::lower::frame::{Eval, Frame, Trap};
use crate::lower::movers::signals;
use crate::model::arithmetic::ArithmeticError;
use crate::model::{Domain, Expr, LocalId, PROC, SignalId, SortId, VariableId};
use crate::number::Rational;

/// Where a local's first element lies.
#[derive(Clone, Copy)]
pub enum Storage {
    Slots {
        first: usize,
        bounds: (i64, i64),
    },
    /// Slots that may be drawn when they are read.
    Undrawn {
        first: usize,
        bounds: (i64, i64),
    },
    Shuffle {
        first: usize,
    },
    Fractions {
        first: usize,
    },
}

/// What a value is for, to say so when it does not fit.
#[derive(Clone, Copy)]
pub enum Expected {
    Process,
    ElementNumber(SortId),
    /// An index of the array declared here.
    Index(Span),
    Value(VariableId),
    Argument(LocalId),
    Bound,
}

#[cold]
pub fn misfit(frame: &mut Frame, value: Rational, span: Span, domain: Domain, expected: Expected) -> Trap {
    let model = &frame.model;
    let (low, high) = model.bounds(domain);
    let outside = |what: String| Diagnostic::error("E0405", what).at(span, format!("this is {value}"));
    let error = match expected {
        Expected::Argument(local) if let Some(fault) = model.expansions.faults.get(&local) => {
            let outputs = signals(model, &model.outputs);
            let is_its =
                |&signal: &u32| (signal as usize) < outputs.len() && Some(outputs.locate(signal).0) == fault.output;
            match outputs.names(&bits(&frame.letter).filter(is_its).collect::<Vec<_>>()).join(", ") {
                emitted if emitted.is_empty() => fault.error.clone(),
                emitted => fault.error.clone().note(format!("the step emits {emitted}")),
            }
        }
        _ if let Domain::Proc(sort) = domain => {
            let what = if sort == PROC {
                "a process".to_owned()
            } else {
                format!("an element of `{}`", model.sorts.name(sort))
            };
            Diagnostic::error("E0406", format!("`none` is used as {what}"))
                .at(span, "this is `none`")
                .help("test it first, as in `x != none && ...`")
        }
        _ if !value.is_integer() => ArithmeticError::Fraction(value).at(span),
        Expected::Process | Expected::ElementNumber(PROC) => {
            outside(format!("there is no process {value}")).note(format!("processes are numbered from 1 to {high}"))
        }
        Expected::ElementNumber(sort) => outside(format!("`{}` has no element {value}", model.sorts.name(sort)))
            .note(format!("its elements are numbered from 1 to {high}")),
        Expected::Index(array) => {
            outside(format!("the index {value} is outside {low}..{high}")).also(array, "declared here")
        }
        Expected::Value(variable) => {
            let variable = &model.variables[variable];
            outside(format!("`{}` cannot hold {value}", variable.name))
                .also(variable.span, format!("its type is {low}..{high}"))
                .help(if value > high.into() {
                    format!("widen the range, or stop at its end with `min(..., {high})`")
                } else {
                    format!("widen the range, or stop at its start with `max(..., {low})`")
                })
        }
        Expected::Argument(local) => {
            let parameter = &model.locals[local];
            // What has no name of its own is described, as "an element of `q`" is.
            let what =
                if parameter.name.contains('`') { parameter.name.clone() } else { format!("`{}`", parameter.name) };
            outside(format!("{what} cannot be {value}")).also(parameter.span, format!("its type is {low}..{high}"))
        }
        Expected::Bound => outside(format!("the bound {value} is too large")),
    };
    frame.fail(error)
}

/// `offset + value`, still recognisable as a slot if it was one.
pub struct Address {
    offset: i64,
    value: Int,
}

impl Address {
    #[inline(always)]
    pub fn eval(&self, frame: &mut Frame) -> Eval<i64> {
        Ok(self.offset + self.value.eval(frame)?)
    }

    pub fn as_constant(&self) -> Option<i64> {
        if let Op::Constant(value) = self.value.op { Some(self.offset + value) } else { None }
    }

    pub fn into_int(self) -> Int {
        let Address { offset, value } = self;
        if offset == 0 {
            return value;
        }
        binary((value.low + offset, value.high + offset), value, Int::constant(offset), |value, offset| value + offset)
    }

    fn read_slot(self, (low, high): (i64, i64)) -> Int {
        let offset = self.offset;
        let op = match self.value.op {
            Op::Constant(value) => Op::Slot((offset + value) as usize),
            Op::Slot(index) => Op::Element { offset, index },
            _ => Op::Call(Box::new(move |frame| {
                self.value.eval(frame).map(|value| frame.read((offset + value) as usize))
            })),
        };
        Int { op, low, high }
    }

    fn read_undrawn(self, bounds: (i64, i64)) -> Int {
        let slot = self.into_int();
        Int::new(bounds, move |frame| slot.eval(frame).and_then(|slot| frame.read_undrawn(slot as usize)))
    }
}

impl Compiler<'_> {
    /// Gives a local one slot, for values within `bounds`.
    pub fn bind(&mut self, local: LocalId, bounds: (i64, i64)) -> usize {
        let first = self.reserve_slots(1);
        self.locals.insert(local, Storage::Slots { first, bounds });
        first
    }

    /// Gives a local a slot for each element, which may be drawn when it is read.
    pub fn bind_undrawn(&mut self, local: LocalId, bounds: (i64, i64)) -> usize {
        let first = self.reserve_slots(self.model.elements(&self.model.locals[local].axes));
        self.locals.insert(local, Storage::Undrawn { first, bounds });
        first
    }

    pub fn reserve_slots(&mut self, count: usize) -> usize {
        self.sizes.slots += count;
        self.sizes.slots - count
    }

    /// The value of `expr`, which is an error unless it lies in `domain`.
    pub fn within(&mut self, expr: &Expr, domain: Domain, expected: Expected) -> Int {
        let ((low, high), span) = (self.model.bounds(domain), expr.span);
        let code = match self.code(expr) {
            Code::Int(int) if low <= int.low && int.high <= high => return int,
            code => code,
        };
        self.may_fail_unless(false);
        match code {
            Code::Int(int) => {
                Int::new((int.low.clamp(low, high), int.high.clamp(low, high)), move |frame| match int.eval(frame)? {
                    value if low <= value && value <= high => Ok(value),
                    value => Err(misfit(frame, value.into(), span, domain, expected)),
                })
            }
            code => Int::new((low, high), move |frame| {
                let value = code.eval(frame)?;
                let fitting = value.to_i64().filter(|value| (low..=high).contains(value));
                fitting.ok_or_else(|| misfit(frame, value, span, domain, expected))
            }),
        }
    }

    pub fn process(&mut self, expr: &Expr) -> Int {
        self.within(expr, Domain::Proc(expr.ty.sort().expect("it was checked")), Expected::Process)
    }

    fn address(&mut self, first: usize, axes: &[Domain], declared: Span, indices: &[Expr]) -> Address {
        let mut address = Address { offset: 0, value: Int::constant(0) };
        for (position, (&axis, index)) in axes.iter().zip(indices).enumerate() {
            let ((low, high), index) = (self.model.bounds(axis), self.within(index, axis, Expected::Index(declared)));
            address = if position == 0 {
                Address { offset: -low, value: index }
            } else {
                let (outer, extent) = (address.into_int(), high - low + 1);
                let bounds = (0, (outer.high + 1) * extent - 1);
                Address {
                    offset: 0,
                    value: binary(bounds, outer, index, move |outer, index| outer * extent + (index - low)),
                }
            };
        }
        Address { offset: address.offset + first as i64, ..address }
    }

    pub fn variable_address(&mut self, id: VariableId, indices: &[Expr]) -> Address {
        let variable = &self.model.variables[id];
        self.address(self.layout.slots.first(id), &variable.axes, variable.span, indices)
    }

    pub fn read_variable(&mut self, id: VariableId, indices: &[Expr]) -> Int {
        self.variable_address(id, indices).read_slot(self.model.bounds(self.model.variables[id].domain))
    }

    pub fn output_address(&mut self, id: SignalId, indices: &[Expr]) -> Address {
        let signal = &self.model.outputs[id];
        self.address(self.alphabet.outputs.first(id), &signal.axes, signal.span, indices)
    }

    pub fn input_address(&mut self, id: SignalId, indices: &[Expr]) -> Address {
        let signal = &self.model.inputs[id];
        self.address(self.alphabet.inputs.first(id), &signal.axes, signal.span, indices)
    }

    pub fn read_input(&mut self, id: SignalId, indices: &[Expr]) -> Int {
        let Address { offset, value } = self.input_address(id, indices);
        if let Some(first) = self.first_input_slot {
            return Address { offset: offset + first as i64, value }.read_undrawn((0, 1));
        }
        match value.op {
            Op::Slot(index) => Int { op: Op::Input { offset, index }, low: 0, high: 1 },
            _ => Int::new((0, 1), move |frame| {
                value.eval(frame).map(|value| frame.read_input((offset + value) as usize))
            }),
        }
    }

    pub fn read_local(&mut self, id: LocalId, indices: &[Expr]) -> Code {
        let local = &self.model.locals[id];
        match *self.locals.get(&id).expect("a local is bound before it is read") {
            Storage::Slots { first, bounds } => {
                Code::Int(self.address(first, &local.axes, local.span, indices).read_slot(bounds))
            }
            Storage::Undrawn { first, bounds } => {
                Code::Int(self.address(first, &local.axes, local.span, indices).read_undrawn(bounds))
            }
            Storage::Fractions { first } => {
                let address = self.address(first, &local.axes, local.span, indices).into_int();
                Code::fraction(move |frame| address.eval(frame).map(|at| frame.fractions[at as usize].clone()))
            }
            Storage::Shuffle { first } => {
                let element = self.address(0, &local.axes, local.span, indices).into_int();
                let count = self.model.elements(&local.axes[local.axes.len() - 1..]);
                let is_one_row = local.axes.len() == 1;
                Code::Int(Int::new((1, count as i64), move |frame| {
                    let element = element.eval(frame)? as usize;
                    let row = if is_one_row { 0 } else { element - element % count };
                    frame.shuffled(first + row..first + row + count, first + element)
                }))
            }
        }
    }
}
