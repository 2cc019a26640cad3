//! Draws as gates: as functions of coins, or as sources of their own.

use std::ops::Range;
use std::rc::Rc;

use super::builder::{Builder, Made, no_gates};
use super::netlist::Coins;
use super::values::{Cases, Value};
use super::words::{decode, width};
use crate::gates::Lit;
use crate::limits::Limit;
use crate::model::{Arithmetic, Binders, Compare, Expr};
use crate::number::Rational;

/// Fair coins stand for probabilities that are multiples of one in so many.
const FINEST_SHARE: i64 = 1 << 10;

/// A source that takes one of its options. Each is an input of the netlist, and they follow each other.
#[derive(Clone)]
pub struct Draw {
    pub first_input: usize,
    pub weights: Rc<[Rc<Cases>]>,
    /// The draws of its shuffle, no two of which take the same option. They may be made in any order.
    pub shuffle: Range<usize>,
}

pub fn not_by_fair_coins() -> Limit {
    Limit::Other("decision diagrams weigh only draws that fair coins can make".to_owned())
}

impl Builder<'_> {
    fn add_inputs(&mut self, count: usize) -> Vec<Lit> {
        let (first, is_named) = (self.netlist.inputs.len(), self.coins.is_some());
        let name = |bit| if is_named { format!("(draw{first})[{bit}]") } else { String::new() };
        (0..count).map(|bit| self.netlist.add_input(name(bit))).collect()
    }

    fn add_source(&mut self, weights: Vec<Rc<Cases>>, shuffle: Range<usize>) -> Vec<Lit> {
        let (first_input, options) = (self.netlist.inputs.len(), weights.len());
        self.draws.push(Draw { first_input, weights: weights.into(), shuffle });
        self.add_inputs(options)
    }

    /// Each option has so many of the values of some coins.
    fn by_shares(&mut self, shares: &[usize]) -> Vec<Lit> {
        let total: usize = shares.iter().sum();
        let coins = self.add_inputs(width(1, total.max(1) as i64));
        let mut values = decode(self.aig(), &coins, total).into_iter();
        shares.iter().map(|&share| self.aig().any(values.by_ref().take(share))).collect()
    }

    /// Any of the options that are possible. Each has a coin, and the last takes what the others leave.
    fn any_possible(&mut self, possible: &[Lit]) -> Vec<Lit> {
        if possible.iter().all(|lit| lit.is_constant()) {
            return self.by_shares(&Vec::from_iter(possible.iter().map(|&lit| usize::from(lit == Lit::TRUE))));
        }
        let (mut wants, mut has_later) = (self.add_inputs(possible.len()), Lit::FALSE);
        for (wants, &is_possible) in wants.iter_mut().zip(possible).rev() {
            let is_due = self.or(*wants, !has_later);
            (*wants, has_later) = (self.and(is_possible, is_due), self.or(has_later, is_possible));
        }
        let mut is_taken = Lit::FALSE;
        for wants in &mut wants {
            (*wants, is_taken) = (self.and(*wants, !is_taken), self.or(is_taken, *wants));
        }
        wants
    }

    fn by_fair_coins(&mut self, weights: &[Value]) -> Option<Vec<Lit>> {
        let known =
            |weight: &Value| if let Value::Known(it) = weight { Some(it.clone().max(Rational::ZERO)) } else { None };
        let weights: Vec<Rational> = weights.iter().map(known).collect::<Option<_>>()?;
        let scale = &Rational::from(FINEST_SHARE) / &weights.iter().sum();
        let shares: Vec<i64> = weights.iter().map(|weight| (weight * &scale).to_i64()).collect::<Option<_>>()?;
        let unused = shares.iter().map(|share| share.trailing_zeros()).min()?;
        Some(self.by_shares(&Vec::from_iter(shares.iter().map(|&share| (share >> unused) as usize))))
    }

    /// For each option, whether it is taken. A weight below 0 is an error, and so is a total of 0.
    pub fn choose(&mut self, weights: &[Value]) -> Made<Vec<Lit>> {
        let mut possible = Vec::new();
        for weight in weights {
            let is_negative = self.compare(Compare::Less, weight, &Value::of(0))?;
            self.fail(is_negative);
            possible.push(self.compare(Compare::Greater, weight, &Value::of(0))?);
        }
        let has_any = self.aig().any(possible.iter().copied());
        self.fail(!has_any);
        if possible.iter().filter(|&&lit| lit != Lit::FALSE).count() <= 1 {
            return Ok(possible);
        }
        match self.coins {
            Some(Coins::Support) => Ok(self.any_possible(&possible)),
            Some(Coins::Fair) => self.by_fair_coins(weights).ok_or_else(not_by_fair_coins),
            None => {
                let weights = weights.iter().map(|weight| self.cases(weight)).collect::<Made<_>>()?;
                Ok(self.add_source(weights, 0..0))
            }
        }
    }

    pub fn flip(&mut self, chance: &Expr) -> Made<Lit> {
        let chance = self.value(chance)?;
        let rest = self.arithmetic(Arithmetic::Subtract, &Value::of(1), &chance)?;
        Ok(self.choose(&[rest, chance])?[1])
    }

    pub fn draw(&mut self, binders: &Binders, weight: Option<&Expr>) -> Made<Value> {
        let candidates = self.candidates(binders, weight)?;
        let weights = candidates.iter().map(|it| self.mux(it.when, it.value.clone(), Value::of(0)));
        let weights = weights.collect::<Made<Vec<_>>>()?;
        let taken = self.choose(&weights)?;
        self.select(taken.into_iter().zip(candidates.into_iter().map(|candidate| candidate.element)).collect())
    }

    /// The numbers from 1 to `count`, in any order.
    pub fn shuffle(&mut self, count: usize) -> Made<Vec<Value>> {
        if count > 1 << 10 {
            return Err(no_gates("a shuffle is too long"));
        }
        let (row, even) = (self.draws.len()..self.draws.len() + count, self.cases(&Value::of(1))?);
        let (mut free, mut numbers) = (vec![Lit::TRUE; count], Vec::new());
        for _ in 0..count {
            self.spend(count)?;
            let taken = match self.coins {
                None => self.add_source(vec![even.clone(); count], row.clone()),
                Some(Coins::Fair) if count > 2 => return Err(not_by_fair_coins()),
                Some(_) => {
                    let taken = if numbers.len() + 1 == count { free.clone() } else { self.any_possible(&free) };
                    free.iter_mut().zip(&taken).for_each(|(free, &taken)| *free = self.netlist.aig.and(*free, !taken));
                    taken
                }
            };
            numbers.push(Value::of_cases((1..).map(Rational::from).zip(taken)));
        }
        Ok(numbers)
    }
}
