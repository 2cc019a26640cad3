//! A set of linear inequalities, kept as a feasible simplex tableau in exact rationals.
//!
//! Each row gives one unknown in terms of the column unknowns, and all columns at 0 is a solution. Pivots follow
//! Bland's rule, so they end.

use super::linear::{Linear, Symbol};
use crate::number::Rational;

#[derive(Clone, Copy)]
enum Place {
    Row(usize),
    Column(usize),
}

/// A symbol, or the slack of an inequality.
#[derive(Clone, Copy)]
struct Unknown {
    place: Place,
    non_negative: bool,
    whole: bool,
}

#[derive(Clone)]
struct Row {
    unknown: usize,
    constant: Rational,
    coefficients: Vec<Rational>,
}

#[derive(Clone, Default)]
pub struct Polyhedron {
    unknowns: Vec<Unknown>,
    rows: Vec<Row>,
    columns: Vec<usize>,
    /// How many there have been.
    pub pivots: u64,
}

enum Outcome {
    Reached,
    Optimal,
    /// The row grows without end along this column.
    Unbounded(usize),
}

fn is_positive(value: &Rational) -> bool {
    !value.is_negative() && !value.is_zero()
}

impl Polyhedron {
    /// A new symbol, as a form that takes every value from `least` up. If it is whole, so is `least`.
    pub fn fresh(&mut self, least: Option<Rational>, whole: bool) -> Linear {
        let symbol = self.unknowns.len();
        self.unknowns.push(Unknown { place: Place::Column(self.columns.len()), non_negative: least.is_some(), whole });
        self.columns.push(symbol);
        self.rows.iter_mut().for_each(|row| row.coefficients.push(Rational::ZERO));
        Linear { constant: least.unwrap_or_default(), ..Linear::symbol(symbol as Symbol) }
    }

    pub fn has_whole_symbols(&self, form: &Linear) -> bool {
        form.terms.iter().all(|term| self.unknowns[term.0 as usize].whole)
    }

    /// Whether the form can be seen to take only integer values.
    pub fn is_whole(&self, form: &Linear) -> bool {
        self.has_whole_symbols(form) && form.constant.is_integer() && form.terms.iter().all(|term| term.1.is_integer())
    }

    /// The form in terms of the columns, as the row of the next unknown.
    fn row(&self, form: &Linear) -> Row {
        let coefficients = vec![Rational::ZERO; self.columns.len()];
        let mut row = Row { unknown: self.unknowns.len(), constant: form.constant.clone(), coefficients };
        for (symbol, factor) in &form.terms {
            match self.unknowns[*symbol as usize].place {
                Place::Column(column) => row.coefficients[column] += factor,
                Place::Row(other) => row.add_scaled(&self.rows[other], factor),
            }
        }
        row
    }

    fn push(&mut self, form: &Linear, non_negative: bool) -> usize {
        self.rows.push(self.row(form));
        self.unknowns.push(Unknown { place: Place::Row(self.rows.len() - 1), non_negative, whole: false });
        self.rows.len() - 1
    }

    fn pop(&mut self) -> Row {
        self.unknowns.pop();
        self.rows.pop().expect("a row was pushed")
    }

    fn pivot(&mut self, row: usize, column: usize) {
        let (leaving, entering) = (self.rows[row].unknown, self.columns[column]);
        let inverse = &Rational::ONE / &self.rows[row].coefficients[column];
        let coefficients = vec![Rational::ZERO; self.columns.len()];
        let mut solved = Row { unknown: entering, constant: Rational::ZERO, coefficients };
        solved.add_scaled(&self.rows[row], &-&inverse);
        solved.coefficients[column] = inverse;
        for other in self.rows.iter_mut().filter(|other| !other.coefficients[column].is_zero()) {
            let factor = std::mem::take(&mut other.coefficients[column]);
            other.add_scaled(&solved, &factor);
        }
        self.pivots += 1;
        self.rows[row] = solved;
        self.columns[column] = leaving;
        self.unknowns[entering].place = Place::Row(row);
        self.unknowns[leaving].place = Place::Column(column);
    }

    /// Raises a row, keeping all others feasible, until its value is `enough`.
    fn maximise(&mut self, row: usize, enough: impl Fn(&Rational) -> bool) -> Outcome {
        while !enough(&self.rows[row].constant) {
            let slopes = &self.rows[row].coefficients;
            let helps = |&column: &usize| match self.unknowns[self.columns[column]].non_negative {
                true => is_positive(&slopes[column]),
                false => !slopes[column].is_zero(),
            };
            let Some(column) = (0..slopes.len()).filter(helps).min_by_key(|&column| self.columns[column]) else {
                return Outcome::Optimal;
            };
            let downwards = slopes[column].is_negative();
            let blocking = self.rows.iter().enumerate().filter(|&(at, other)| {
                let slope = &other.coefficients[column];
                at != row
                    && self.unknowns[other.unknown].non_negative
                    && !slope.is_zero()
                    && slope.is_negative() != downwards
            });
            let room = |other: &Row| (&other.constant / &other.coefficients[column].abs(), other.unknown);
            match blocking.min_by_key(|(_, other)| room(other)) {
                Some((first, _)) => self.pivot(first, column),
                None => return Outcome::Unbounded(column),
            }
        }
        Outcome::Reached
    }

    /// Adds `form >= 0`. If that leaves no solution, it returns false and the polyhedron is of no further use.
    pub fn assume(&mut self, form: &Linear) -> bool {
        if let Some(constant) = form.as_constant() {
            return !constant.is_negative();
        }
        let row = self.push(form, true);
        match self.maximise(row, |value| !value.is_negative()) {
            Outcome::Optimal => return false,
            Outcome::Unbounded(column) => self.pivot(row, column),
            Outcome::Reached => {}
        }
        true
    }

    /// Whether some solution has `form >= 0`, or `form > 0` if `strictly`.
    pub fn allows(&mut self, form: &Linear, strictly: bool) -> bool {
        let row = self.push(form, false);
        let outcome = self.maximise(row, |value| if strictly { is_positive(value) } else { !value.is_negative() });
        self.pop();
        !matches!(outcome, Outcome::Optimal)
    }

    /// The row of `form` where it is greatest, if it has a greatest value.
    fn optimum(&mut self, form: &Linear) -> Option<Row> {
        let row = self.push(form, false);
        let outcome = self.maximise(row, |_| false);
        Some(self.pop()).filter(|_| matches!(outcome, Outcome::Optimal))
    }

    pub fn greatest(&mut self, form: &Linear) -> Option<Rational> {
        form.as_constant().cloned().or_else(|| Some(self.optimum(form)?.constant))
    }

    /// At the corner where the last question ended.
    pub fn value(&self, form: &Linear) -> Rational {
        self.row(form).constant
    }

    pub fn least(&mut self, form: &Linear) -> Option<Rational> {
        self.greatest(&-form).map(|value| -&value)
    }

    /// Freezes every column that the inequalities together force to 0, so that the others span the solutions.
    fn freeze_forced_columns(&mut self) {
        for unknown in 0..self.unknowns.len() {
            let Unknown { place, non_negative, .. } = self.unknowns[unknown];
            let is_slack = matches!(place, Place::Row(row) if !self.rows[row].constant.is_zero());
            if !non_negative || is_slack {
                continue;
            }
            let row = self.push(&Linear::symbol(unknown as Symbol), false);
            let outcome = self.maximise(row, is_positive);
            let top = self.pop();
            if matches!(outcome, Outcome::Optimal) {
                (0..self.columns.len())
                    .rev()
                    .filter(|&at| !top.coefficients[at].is_zero())
                    .for_each(|at| self.freeze(at));
            }
        }
    }

    /// Turns a column into a row that is constantly 0.
    fn freeze(&mut self, column: usize) {
        let unknown = self.columns.swap_remove(column);
        self.rows.iter_mut().for_each(|row| _ = row.coefficients.swap_remove(column));
        if let Some(&moved) = self.columns.get(column) {
            self.unknowns[moved].place = Place::Column(column);
        }
        self.unknowns[unknown].place = Place::Row(self.rows.len());
        self.rows.push(Row {
            unknown,
            constant: Rational::ZERO,
            coefficients: vec![Rational::ZERO; self.columns.len()],
        });
    }

    /// A point and directions that span the values which the forms take together. Each form comes with the symbol
    /// that stands for it in the result; those are in increasing order.
    pub fn span(&mut self, forms: &[(Symbol, Linear)]) -> (Linear, Vec<Linear>) {
        self.freeze_forced_columns();
        let rows: Vec<Row> = forms.iter().map(|(_, form)| self.row(form)).collect();
        let vector = |entry: &dyn Fn(&Row) -> &Rational| {
            let terms = forms.iter().zip(&rows).map(|(form, row)| (form.0, entry(row).clone()));
            Linear { constant: Rational::ZERO, terms: terms.filter(|term| !term.1.is_zero()).collect() }
        };
        let directions = (0..self.columns.len()).map(|column| vector(&|row| &row.coefficients[column]));
        (vector(&|row| &row.constant), directions.collect())
    }
}

impl Row {
    fn add_scaled(&mut self, other: &Row, factor: &Rational) {
        self.constant += &(&other.constant * factor);
        for (mine, theirs) in self.coefficients.iter_mut().zip(&other.coefficients).filter(|(_, it)| !it.is_zero()) {
            *mine += &(theirs * factor);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(form: &Linear, point: &[i64]) -> Rational {
        form.terms
            .iter()
            .fold(form.constant.clone(), |sum, (at, factor)| &sum + &(factor * &point[*at as usize].into()))
    }

    /// Bounds on differences have whole corners, so a search of the grid gives the true optimum.
    #[test]
    fn optima_agree_with_a_search_of_the_grid() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let mut space = Polyhedron::default();
            let symbols = [Some(Rational::ZERO), None, None].map(|least| space.fresh(least, true));
            let mut facts: Vec<Linear> = symbols.iter().flat_map(|it| [it.clone(), (-it).plus(3)]).collect();
            facts.extend(
                (0..4).map(|_| (&symbols[random.usize(..3)] - &symbols[random.usize(..3)]).plus(random.i64(-2..3))),
            );
            random.shuffle(&mut facts);
            let grid = (0..64).map(|code| [code & 3, code >> 2 & 3, code >> 4]);
            let points: Vec<_> = grid.filter(|at| facts.iter().all(|fact| !value(fact, at).is_negative())).collect();
            assert_eq!(facts.iter().all(|fact| space.assume(fact)), !points.is_empty());
            if points.is_empty() {
                continue;
            }
            let (_, directions) = space.span(&[(0, &symbols[0] - &symbols[1])]);
            let is_fixed = points.iter().all(|at| at[0] - at[1] == points[0][0] - points[0][1]);
            assert_eq!(directions.iter().all(|direction| direction.terms.is_empty()), is_fixed);
            let goal = symbols.iter().fold(Linear::default(), |sum, it| sum.add_scaled(it, &random.i64(-3..4).into()));
            assert_eq!(space.greatest(&goal), points.iter().map(|at| value(&goal, at)).max());
        }
    }
}
