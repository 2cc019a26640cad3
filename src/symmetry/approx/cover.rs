//! Which elements of a group to search, so that the bound holds for all of it.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::FxHashSet;

use crate::group::{Group, Permutation};
use crate::limits::{Limit, Limits};

/// Listing cosets stops after writing this many images.
const MAX_LISTING_WORK: usize = 1 << 23;

pub struct Cover {
    pub elements: Vec<Permutation>,
    /// Every element of the group has the gap of a product of at most this many of `elements`. `None` if they are
    /// only a sample.
    pub factors: Option<usize>,
}

/// Multiplying an element on either side by an exact symmetry leaves its gap alone.
struct Cosets<'a> {
    exact: &'a Group,
    /// For each process, the first one that it can be swapped with.
    kinds: Vec<u32>,
    seen: FxHashSet<Vec<(u32, u32)>>,
    work: usize,
}

impl Cosets<'_> {
    fn new<'a>(exact: &'a Group, limits: &Limits) -> Result<Cosets<'a>, Limit> {
        let (degree, mut kinds) = (exact.degree(), vec![0; exact.degree()]);
        for orbit in exact.orbits() {
            let mut firsts: Vec<usize> = Vec::new();
            for process in orbit {
                limits.check()?;
                let swaps = |first: &usize| exact.contains(&Permutation::transposition(degree, *first, process));
                let first = firsts.iter().copied().find(swaps);
                firsts.extend(first.is_none().then_some(process));
                kinds[process] = first.unwrap_or(process) as u32;
            }
        }
        let mut cosets = Cosets { exact, kinds, seen: FxHashSet::default(), work: 0 };
        cosets.is_new(&Permutation::identity(degree));
        Ok(cosets)
    }

    /// The kind of each process's image. Two elements agree on it if they differ by swaps at the end.
    fn pattern(&self, element: &Permutation) -> Vec<u32> {
        element.images().iter().map(|&image| self.kinds[image as usize]).collect()
    }

    /// How many processes of each kind become each kind. Two elements agree on it if they differ by swaps at both ends.
    fn is_new_table(&mut self, element: &Permutation) -> bool {
        let mut table: Vec<(u32, u32)> = self.kinds.iter().copied().zip(self.pattern(element)).collect();
        table.sort_unstable();
        self.work += table.len();
        self.seen.insert(table)
    }

    /// False only if an element with the same gap came before.
    fn is_new(&mut self, element: &Permutation) -> bool {
        if !self.is_new_table(element) {
            return false;
        }
        let mut open = vec![element.clone()];
        while let Some(known) = open.pop().filter(|_| self.work < MAX_LISTING_WORK) {
            let products = self.exact.generators().iter().flat_map(|exact| [exact.then(&known), known.then(exact)]);
            open.extend(products.filter(|product| self.is_new_table(product)));
        }
        true
    }

    /// One element of each double coset, those near the identity first, and whether that is all of them.
    fn representatives(
        &mut self,
        group: &Group,
        most: usize,
        limits: &Limits,
    ) -> Result<(Vec<Permutation>, bool), Limit> {
        let mut open = VecDeque::from([Permutation::identity(group.degree())]);
        let (mut patterns, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(known) = open.pop_front() {
            limits.check()?;
            for element in group.generators().iter().map(|generator| generator.then(&known)) {
                if patterns.insert(self.pattern(&element)) {
                    found.extend(self.is_new(&element).then(|| element.clone()));
                    open.push_back(element);
                }
            }
            if found.len() > most || patterns.len() * group.degree() > MAX_LISTING_WORK {
                return Ok((found, false));
            }
        }
        Ok((found, true))
    }
}

/// For each process that `base` can be sent to, an element that does so. A swap is preferred: it changes least.
fn transversal(group: &Group, base: usize, limits: &Limits) -> Result<Vec<Permutation>, Limit> {
    let mut found = BTreeMap::from([(base, Permutation::identity(group.degree()))]);
    let mut open = vec![base];
    while let Some(point) = open.pop() {
        limits.check_memory(found.len() * group.degree() * size_of::<u32>())?;
        for generator in group.generators() {
            let image = generator.apply(point);
            if !found.contains_key(&image) {
                let swap =
                    Some(Permutation::transposition(group.degree(), base, image)).filter(|swap| group.contains(swap));
                found.insert(image, swap.unwrap_or_else(|| found[&point].then(generator)));
                open.push(image);
            }
        }
    }
    Ok(found.into_values().collect())
}

impl Cover {
    /// At most about `most` elements of `group`. `exact` is any group of exact symmetries.
    pub fn new(group: &Group, exact: &Group, most: usize, limits: &Limits) -> Result<Cover, Limit> {
        let (elements, whole) = Cosets::new(exact, limits)?.representatives(group, most, limits)?;
        if whole {
            return Ok(Cover { elements, factors: Some(1) });
        }
        // An element is a product of one from each level of a stabiliser chain.
        let (mut cosets, mut level) = (Cosets::new(exact, limits)?, group.clone());
        let (mut elements, mut factors) = (Vec::new(), 0);
        for base in 0..group.degree() {
            limits.check()?;
            let choices = transversal(&level, base, limits)?;
            if choices.iter().any(|choice| !exact.contains(choice)) {
                factors += 1;
            }
            elements.extend(choices.into_iter().filter(|choice| cosets.is_new(choice)));
            if elements.len() > most {
                elements.truncate(most);
                return Ok(Cover { elements, factors: None });
            }
            level = level.stabiliser(&[base], limits)?;
        }
        Ok(Cover { elements, factors: Some(factors.max(1)) })
    }
}
