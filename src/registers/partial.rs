//! Partial permutations: one-to-one maps from some of the points `0..m` to some of `0..n`.

use crate::group::Permutation;

const UNDEFINED: u32 = u32::MAX;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Partial {
    images: Vec<u32>,
    targets: usize,
}

impl Partial {
    pub fn from_fn(sources: usize, targets: usize, mut image: impl FnMut(usize) -> Option<usize>) -> Partial {
        Partial { images: (0..sources).map(|point| image(point).map_or(UNDEFINED, |i| i as u32)).collect(), targets }
    }

    pub fn sources(&self) -> usize {
        self.images.len()
    }

    pub fn targets(&self) -> usize {
        self.targets
    }

    pub fn get(&self, point: usize) -> Option<usize> {
        Some(self.images[point]).filter(|&image| image != UNDEFINED).map(|image| image as usize)
    }

    /// Neither point may be in a pair yet.
    pub fn join(&mut self, point: usize, image: usize) {
        self.images[point] = image as u32;
    }

    /// The points that have no image.
    pub fn unmatched(&self) -> impl Iterator<Item = usize> {
        (0..self.sources()).filter(|&point| self.get(point).is_none())
    }

    pub fn inverse(&self) -> Partial {
        let mut inverse = Partial { images: vec![UNDEFINED; self.targets], targets: self.sources() };
        for point in 0..self.sources() {
            if let Some(image) = self.get(point) {
                inverse.join(image, point);
            }
        }
        inverse
    }

    /// First `self`, then `other`.
    pub fn then(&self, other: &Partial) -> Partial {
        Partial::from_fn(self.sources(), other.targets, |point| other.get(self.get(point)?))
    }

    /// Extends the map to all of `0..degree`, pairing off the points that are left in order.
    pub fn completed(&self, degree: usize) -> Permutation {
        let mut images = self.images.clone();
        images.resize(degree, UNDEFINED);
        let inverse = self.inverse();
        let unused = inverse.unmatched().chain(self.targets..degree);
        images.iter_mut().filter(|image| **image == UNDEFINED).zip(unused).for_each(|(image, to)| *image = to as u32);
        Permutation::from_images(images)
    }
}

impl From<&Permutation> for Partial {
    fn from(permutation: &Permutation) -> Partial {
        Partial { images: permutation.images().to_vec(), targets: permutation.degree() }
    }
}
