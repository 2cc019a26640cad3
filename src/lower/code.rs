//! Compiled expressions. One whose bounds fit a machine word never touches a rational.

use super::frame::{Eval, Frame};
use crate::number::Rational;

pub type Closure<T> = Box<dyn Fn(&mut Frame) -> Eval<T> + Send + Sync>;

/// The commonest operands are spelt out, which saves a call through a pointer.
pub enum Op {
    Constant(i64),
    Slot(usize),
    /// The slot at `offset` plus the value of the slot `index`.
    Element {
        offset: i64,
        index: usize,
    },
    /// The input at `offset` plus the value of the slot `index`.
    Input {
        offset: i64,
        index: usize,
    },
    Call(Closure<i64>),
}

/// A Boolean, an enum member, a process or an integer, with bounds on its value.
pub struct Int {
    pub op: Op,
    pub low: i64,
    pub high: i64,
}

impl Int {
    pub fn constant(value: i64) -> Int {
        Int { op: Op::Constant(value), low: value, high: value }
    }

    pub fn new((low, high): (i64, i64), run: impl Fn(&mut Frame) -> Eval<i64> + Send + Sync + 'static) -> Int {
        Int { op: Op::Call(Box::new(run)), low, high }
    }

    pub fn boolean(run: impl Fn(&mut Frame) -> Eval<bool> + Send + Sync + 'static) -> Int {
        Int::new((0, 1), move |frame| run(frame).map(i64::from))
    }

    pub fn bounds(&self) -> (i64, i64) {
        (self.low, self.high)
    }

    #[inline(always)]
    pub fn eval(&self, frame: &mut Frame) -> Eval<i64> {
        match &self.op {
            Op::Constant(value) => Ok(*value),
            Op::Slot(slot) => Ok(frame.read(*slot)),
            Op::Element { offset, index } => Ok(frame.read_element(*offset, *index)),
            Op::Input { offset, index } => {
                let signal = offset + frame.read(*index);
                Ok(frame.read_input(signal as usize))
            }
            Op::Call(run) => run(frame),
        }
    }

    #[inline(always)]
    pub fn holds(&self, frame: &mut Frame) -> Eval<bool> {
        Ok(self.eval(frame)? != 0)
    }
}

pub enum Code {
    Int(Int),
    Constant(Rational),
    Fraction(Closure<Rational>),
}

impl Code {
    pub fn fraction(run: impl Fn(&mut Frame) -> Eval<Rational> + Send + Sync + 'static) -> Code {
        Code::Fraction(Box::new(run))
    }

    #[inline]
    pub fn eval(&self, frame: &mut Frame) -> Eval<Rational> {
        match self {
            Code::Int(int) => int.eval(frame).map(Rational::from),
            Code::Constant(value) => Ok(value.clone()),
            Code::Fraction(run) => run(frame),
        }
    }

    pub fn as_constant(&self) -> Option<Rational> {
        match self {
            Code::Int(Int { op: Op::Constant(value), .. }) => Some((*value).into()),
            Code::Constant(value) => Some(value.clone()),
            _ => None,
        }
    }

    pub fn int_bounds(&self) -> Option<(i64, i64)> {
        if let Code::Int(int) = self { Some(int.bounds()) } else { None }
    }
}

/// The least and greatest of some wide values, if they leave room for one more addition.
pub fn narrow(values: impl IntoIterator<Item = i128> + Clone) -> Option<(i64, i64)> {
    let fit = |value: i128| (value.abs() < 1 << 62).then_some(value as i64);
    fit(values.clone().into_iter().min()?).zip(fit(values.into_iter().max()?))
}
