//! A generating system: a small description of an exponentially large set of triples (node, matching, node).
//!
//! The set is closed under identity, inverse, composition, and extending a matching. Related nodes form a class. A class
//! has some points that matter, a group on those, and for each node a ray from its slots to the points. Two nodes are
//! related by every matching that, seen through their rays, extends an element of the group.

use super::partial::Partial;
use crate::group::{self, Group, Permutation};
use crate::limits::{Limit, Limits};

struct Node {
    class: usize,
    /// Reaches every point that matters.
    ray: Partial,
}

struct Class {
    nodes: Vec<usize>,
    matters: Vec<bool>,
    /// Fixes the points that do not matter.
    group: Group,
}

#[derive(Default)]
pub struct GeneratingSystem {
    nodes: Vec<Node>,
    /// A class that has been merged into another leaves a gap.
    classes: Vec<Option<Class>>,
}

impl GeneratingSystem {
    /// Adds a node whose `slots` are followed by `spares` more, which are interchangeable.
    pub fn add_node(&mut self, slots: usize, spares: usize) -> usize {
        let (node, size) = (self.nodes.len(), slots + spares);
        let group = match spares {
            0 | 1 => Group::trivial(size),
            _ => Group::product_of_symmetric(size, &[(slots..size).collect()]),
        };
        self.nodes.push(Node { class: node, ray: Partial::from_fn(size, size, Some) });
        self.classes.push(Some(Class { nodes: vec![node], matters: vec![true; size], group }));
        node
    }

    /// Adds a triple, and says whether it was not generated before.
    pub fn insert(&mut self, from: usize, matching: &Partial, to: usize, limits: &Limits) -> Result<bool, Limit> {
        let (from, to) = (&self.nodes[from], &self.nodes[to]);
        let between_points = from.ray.inverse().then(matching).then(&to.ray);
        let (from, to) = (from.class, to.class);
        if from == to {
            return self.class(from).absorb(&[between_points], limits);
        }
        if self.class(from).nodes.len() > self.class(to).nodes.len() {
            self.merge(to, &between_points.inverse(), from, limits)?;
        } else {
            self.merge(from, &between_points, to, limits)?;
        }
        Ok(true)
    }

    fn class(&mut self, class: usize) -> &mut Class {
        self.classes[class].as_mut().expect("a node's class has not been merged away")
    }

    /// `bridge` leads from the points of the class `small` to those of `large`.
    fn merge(&mut self, small: usize, bridge: &Partial, large: usize, limits: &Limits) -> Result<(), Limit> {
        let small = self.classes[small].take().expect("a node's class has not been merged away");
        let bridge =
            Partial::from_fn(bridge.sources(), bridge.targets(), |p| bridge.get(p).filter(|_| small.matters[p]));
        for &node in &small.nodes {
            self.nodes[node] = Node { class: large, ray: self.nodes[node].ray.then(&bridge) };
        }
        let back = bridge.inverse();
        let mut round_trips = vec![back.then(&bridge)];
        round_trips.extend(small.group.generators().iter().map(|g| back.then(&g.into()).then(&bridge)));
        let large = self.class(large);
        large.nodes.extend(small.nodes);
        large.absorb(&round_trips, limits).map(drop)
    }
}

impl Class {
    /// Takes in maps from the class's points to themselves, and says whether that changed anything.
    fn absorb(&mut self, maps: &[Partial], limits: &Limits) -> Result<bool, Limit> {
        let degree = self.matters.len();
        let elements: Vec<Permutation> = maps.iter().map(|map| map.completed(degree)).collect();
        let is_kept = |point: usize| maps.iter().all(|map| map.get(point).is_some_and(|image| self.matters[image]));
        let lost: Vec<bool> = (0..degree).map(|point| self.matters[point] && !is_kept(point)).collect();
        let mut changed = lost.contains(&true);
        if changed {
            self.forget(&lost, &elements, limits)?;
        }
        for element in &elements {
            changed |= self.group.insert(self.restricted(element), limits)?;
        }
        Ok(changed)
    }

    /// A point that one matching does without cannot matter, nor can any that is ever sent to it.
    fn forget(&mut self, lost: &[bool], elements: &[Permutation], limits: &Limits) -> Result<(), Limit> {
        let degree = self.matters.len();
        for orbit in group::orbits(degree, &[self.group.generators(), elements].concat()) {
            if orbit.iter().any(|&point| lost[point] || !self.matters[point]) {
                orbit.iter().for_each(|&point| self.matters[point] = false);
            }
        }
        let generators = self.group.generators().iter().map(|generator| self.restricted(generator)).collect();
        self.group = Group::generated(degree, generators, limits)?;
        Ok(())
    }

    fn restricted(&self, element: &Permutation) -> Permutation {
        Permutation::from_fn(self.matters.len(), |point| if self.matters[point] { element.apply(point) } else { point })
    }
}

#[cfg(test)]
mod tests {
    use rustc_hash::FxHashSet;

    use super::*;

    type Triple = (usize, Partial, usize);

    fn close(triples: &mut FxHashSet<Triple>, added: Triple) {
        let mut queue = vec![added];
        while let Some((from, map, to)) = queue.pop() {
            if triples.insert((from, map.clone(), to)) {
                queue.push((to, map.inverse(), from));
                queue.extend(triples.iter().filter(|last| last.2 == from).map(|last| (last.0, last.1.then(&map), to)));
                queue.extend(triples.iter().filter(|next| next.0 == to).map(|next| (from, map.then(&next.1), next.2)));
            }
        }
    }

    #[test]
    fn generates_exactly_the_closure() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..80 {
            let sizes = [(); 3].map(|()| random.usize(2..=3) + usize::from(random.u8(..8) == 0));
            let (mut system, mut closure) = (GeneratingSystem::default(), FxHashSet::default());
            for size in sizes {
                let node = system.add_node(size, 0);
                close(&mut closure, (node, Partial::from_fn(size, size, Some), node));
            }
            for _ in 0..8 {
                let (from, to) = (random.usize(..3), random.usize(..3));
                let mut images = Vec::from_iter(0..sizes[from].max(sizes[to]));
                random.shuffle(&mut images);
                let image =
                    |point: usize| Some(images[point]).filter(|&image| image < sizes[to] && random.u8(..12) > 0);
                let map = Partial::from_fn(sizes[from], sizes[to], image);
                let is_part =
                    |part: &Partial| (0..sizes[from]).all(|p| part.get(p).is_none_or(|i| map.get(p) == Some(i)));
                let generated = closure.iter().any(|known| (known.0, known.2) == (from, to) && is_part(&known.1));
                assert_eq!(system.insert(from, &map, to, &Limits::default()), Ok(!generated));
                close(&mut closure, (from, map, to));
            }
        }
    }
}
