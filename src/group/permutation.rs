//! Permutations of `0..degree`. Points count from 0 here and from 1 in text.

use std::fmt;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Permutation(Vec<u32>);

impl Permutation {
    pub fn identity(degree: usize) -> Permutation {
        Permutation((0..degree as u32).collect())
    }

    /// Sends each `point` to `images[point]`, which lists every point once.
    pub fn from_images(images: Vec<u32>) -> Permutation {
        let permutation = Permutation(images);
        debug_assert!(permutation.then(&permutation.inverse()).is_identity(), "two points share an image");
        permutation
    }

    pub fn from_fn(degree: usize, image: impl Fn(usize) -> usize) -> Permutation {
        Permutation::from_images((0..degree).map(|point| image(point) as u32).collect())
    }

    pub fn transposition(degree: usize, a: usize, b: usize) -> Permutation {
        Permutation::cycle(degree, &[a, b])
    }

    /// Sends each of `points` to the next, and the last to the first.
    pub fn cycle(degree: usize, points: &[usize]) -> Permutation {
        let mut permutation = Permutation::identity(degree);
        for (&from, &to) in points.iter().zip(points.iter().cycle().skip(1)) {
            permutation.0[from] = to as u32;
        }
        permutation
    }

    pub fn degree(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn apply(&self, point: usize) -> usize {
        self.0[point] as usize
    }

    pub fn images(&self) -> &[u32] {
        &self.0
    }

    pub fn inverse(&self) -> Permutation {
        let mut inverse = vec![0; self.degree()];
        for (point, &image) in self.0.iter().enumerate() {
            inverse[image as usize] = point as u32;
        }
        Permutation(inverse)
    }

    /// First `self`, then `other`.
    pub fn then(&self, other: &Permutation) -> Permutation {
        Permutation(self.0.iter().map(|&image| other.0[image as usize]).collect())
    }

    pub fn is_identity(&self) -> bool {
        self.first_moved().is_none()
    }

    pub(super) fn first_moved(&self) -> Option<usize> {
        (0..self.degree()).find(|&point| self.apply(point) != point)
    }

    pub(super) fn is_even(&self) -> bool {
        self.cycles().iter().filter(|cycle| cycle.len() % 2 == 0).count() % 2 == 0
    }

    /// The cycles of two or more points. Each starts at its least point, and they are sorted.
    pub fn cycles(&self) -> Vec<Vec<usize>> {
        let mut seen = vec![false; self.degree()];
        let mut cycles = Vec::new();
        for start in (0..self.degree()).filter(|&point| self.apply(point) != point) {
            let (mut cycle, mut point) = (Vec::new(), start);
            while !std::mem::replace(&mut seen[point], true) {
                cycle.push(point);
                point = self.apply(point);
            }
            if !cycle.is_empty() {
                cycles.push(cycle);
            }
        }
        cycles
    }
}

impl fmt::Display for Permutation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let points = |cycle: &Vec<usize>| cycle.iter().map(|p| (p + 1).to_string()).collect::<Vec<_>>().join(" ");
        formatter.pad(&format!("({})", self.cycles().iter().map(points).collect::<Vec<_>>().join(")(")))
    }
}

impl fmt::Debug for Permutation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
