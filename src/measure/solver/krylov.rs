//! Guesses a policy's values where elimination fills in and sweeps are slow, as in a product of queues.
//!
//! It is van der Vorst's BiCGSTAB, on the equations x = G(x), where G is a sweep of Gauss and Seidel.

use super::mdp::BRANCHES_IN_UNIT;
use crate::budget::Budget;
use crate::limits::Limit;

/// Values below this count as 0.
pub const NEGLIGIBLE: f64 = 1e-280;
/// A pass ends once the residual has shrunk by this factor. The next starts from the true residual.
const SHRINKAGE: f64 = 1e-9;

/// LinearSystem with 1 on the diagonal: each unknown is its constant plus a weighted sum of the others.
pub struct Sweeper {
    diagonal: Vec<f64>,
    ends: Vec<usize>,
    columns: Vec<u32>,
    weights: Vec<f64>,
}

impl Sweeper {
    /// Each row has an entry on the diagonal.
    pub fn new(rows: impl Iterator<Item = Vec<(u32, f64)>>) -> Sweeper {
        let mut sweeper = Sweeper { diagonal: Vec::new(), ends: vec![0], columns: Vec::new(), weights: Vec::new() };
        for (row, state) in rows.zip(0..) {
            let diagonal = row.iter().find(|entry| entry.0 == state).expect("it has a diagonal").1;
            for (column, entry) in row.into_iter().filter(|entry| entry.0 != state) {
                sweeper.columns.push(column);
                sweeper.weights.push(-entry / diagonal);
            }
            sweeper.diagonal.push(diagonal);
            sweeper.ends.push(sweeper.columns.len());
        }
        sweeper
    }

    /// Writes G(x) - x. `right` is empty for the linear part alone.
    fn change(&self, right: &[f64], x: &[f64], change: &mut [f64], budget: &mut Budget) -> Result<(), Limit> {
        budget.spend(1 + (self.columns.len() + 4 * x.len()) as u64 / BRANCHES_IN_UNIT)?;
        budget.limits.count_round();
        change.copy_from_slice(x);
        for state in (0..x.len()).rev() {
            let row = self.ends[state]..self.ends[state + 1];
            let terms = self.columns[row.clone()].iter().zip(&self.weights[row]);
            let constant = right.get(state).map_or(0.0, |right| right / self.diagonal[state]);
            change[state] = terms.fold(constant, |sum, (&column, weight)| sum + weight * change[column as usize]);
        }
        change.iter_mut().zip(x).for_each(|(change, x)| *change -= x);
        Ok(())
    }

    /// Improves `x` until a sweep changes no entry by more than its share `tolerance`. `None` if the method breaks down.
    pub fn solve(
        &self,
        right: &[f64],
        mut x: Vec<f64>,
        tolerance: f64,
        budget: &mut Budget,
    ) -> Result<Option<Vec<f64>>, Limit> {
        let (mut residual, mut scales) = (vec![0.0; x.len()], vec![1.0; x.len()]);
        loop {
            self.change(right, &x, &mut residual, budget)?;
            if is_calm(&x, &residual, tolerance) {
                return Ok(Some(x));
            }
            self.pass(&mut x, &mut residual, &scales, tolerance / 2.0, budget)?;
            if !x.iter().all(|value| value.is_finite()) {
                return Ok(None);
            }
            // From now on a small entry counts as much as a large one.
            let floor = x.iter().fold(NEGLIGIBLE, |most, value| value.abs().max(most)) * 1e-100;
            scales.iter_mut().zip(&x).for_each(|(scale, value)| *scale = 1.0 / value.abs().max(floor));
        }
    }

    fn pass(
        &self,
        x: &mut [f64],
        residual: &mut [f64],
        scales: &[f64],
        tolerance: f64,
        budget: &mut Budget,
    ) -> Result<(), Limit> {
        let dot =
            |a: &[f64], b: &[f64]| -> f64 { a.iter().zip(b).zip(scales).map(|((a, b), s)| a * s * (b * s)).sum() };
        let change = |x: &[f64], image: &mut [f64]| self.change(&[], x, image, budget);
        bicgstab(x, residual, change, dot, |x, residual| is_calm(x, residual, tolerance))
    }
}

/// One pass for any equations x = G(x). The residual is G(x) - x, and `change` gives the linear part of that.
pub fn bicgstab(
    x: &mut [f64],
    residual: &mut [f64],
    mut change: impl FnMut(&[f64], &mut [f64]) -> Result<(), Limit>,
    dot: impl Fn(&[f64], &[f64]) -> f64,
    is_enough: impl Fn(&[f64], &[f64]) -> bool,
) -> Result<(), Limit> {
    let mut advance = |along: &[f64], image: &[f64], length: f64, residual: &mut [f64]| {
        x.iter_mut().zip(along).for_each(|(x, along)| *x += length * along);
        residual.iter_mut().zip(image).for_each(|(residual, image)| *residual += length * image);
        is_enough(x, residual)
    };
    let (shadow, enough) = (residual.to_vec(), dot(residual, residual) * SHRINKAGE * SHRINKAGE);
    let [mut direction, mut image, mut half, mut half_image] = [(); 4].map(|()| shadow.clone());
    let mut overlap = dot(&shadow, residual);
    loop {
        change(&direction, &mut image)?;
        let alpha = -overlap / dot(&shadow, &image);
        if !alpha.is_finite() || advance(&direction, &image, alpha, residual) {
            return Ok(());
        }
        half.copy_from_slice(residual);
        change(&half, &mut half_image)?;
        let omega = -dot(&half_image, &half) / dot(&half_image, &half_image);
        if !omega.is_normal() || advance(&half, &half_image, omega, residual) || dot(residual, residual) <= enough {
            return Ok(());
        }
        let before = std::mem::replace(&mut overlap, dot(&shadow, residual));
        let beta = overlap / before * (alpha / omega);
        for ((direction, residual), image) in direction.iter_mut().zip(&*residual).zip(&image) {
            *direction = residual + beta * (*direction + omega * image);
        }
    }
}

fn is_calm(x: &[f64], residual: &[f64], tolerance: f64) -> bool {
    x.iter().zip(residual).all(|(x, residual)| residual.abs() <= tolerance * x + NEGLIGIBLE / 4.0)
}

#[cfg(test)]
mod tests {
    use super::super::eliminate::{Floats, Lu};
    use super::*;
    use crate::limits::Limits;

    #[test]
    fn it_agrees_with_elimination_on_walks_that_seldom_end() {
        for seed in 0..20 {
            let mut random = fastrand::Rng::with_seed(seed);
            let count = random.u32(20..100);
            let row = |state: u32| {
                let (ahead, leak) = (random.f64(), if state == 0 { 0.01 } else { 0.0 });
                let far = (state + random.u32(2..count)) % count;
                vec![(state, 1.0 + leak), ((state + 1) % count, -ahead), (far, ahead - 1.0)]
            };
            let (rows, right) = (Vec::from_iter((0..count).map(row)), vec![1.0; count as usize]);
            // Sweeps alone would need far more.
            let budget = &mut Budget::new("the test", 40_000, &Limits::default());
            let found = Sweeper::new(rows.iter().cloned()).solve(&right, vec![0.0; right.len()], 1e-13, budget);
            let expected = Lu::factor(Floats, rows, budget).unwrap().unwrap().solve(right, budget).unwrap();
            assert!(found.unwrap().unwrap().iter().zip(expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-6), "{seed}");
        }
    }
}
