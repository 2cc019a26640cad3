//! The coarsest bisimulation, by signatures. A round looks only at the vertices whose successors changed class.

use super::{Arc, Arcs, Automaton, Equivalence, Numbering, Vertex};
use crate::limits::{Limit, Limits};

impl Automaton {
    /// A vertex's arcs into classes, in a form that depends on its behaviour alone.
    fn signature(&mut self, vertex: Vertex, classes: &[Vertex]) -> Result<Vec<Arc>, Limit> {
        let into_class = |arc: &Arc| Arc { next: classes[arc.next as usize], ..*arc };
        let mut arcs: Vec<Arc> = self.arcs.leaving(vertex).iter().map(into_class).collect();
        if self.equivalence != Equivalence::Possibilities {
            arcs.sort_unstable_by_key(|arc| (arc.action, arc.next, arc.guard));
            arcs.dedup_by(|arc, kept| {
                if (arc.action, arc.next, arc.guard) != (kept.action, kept.next, kept.guard) {
                    return false;
                }
                let weights = &self.weights.items;
                kept.weight = self.weights.number(&weights[kept.weight as usize] + &weights[arc.weight as usize]);
                true
            });
        }
        let joined =
            self.guards.join(arcs.iter().map(|arc| ((arc.action, arc.next, arc.weight), arc.guard)).collect())?;
        Ok(joined.into_iter().map(|((action, next, weight), guard)| Arc { action, next, weight, guard }).collect())
    }

    fn first_classes(&self) -> (Vec<Vertex>, Vec<usize>) {
        let (mut classes, mut sizes) = (vec![0; self.arcs.vertex_count()], vec![self.arcs.vertex_count()]);
        for (class, vertex) in classes.iter_mut().zip(0..) {
            if self.equivalence == Equivalence::ProbabilitiesForEver
                && self.arcs.leaving(vertex).is_empty()
                && sizes[0] > 1
            {
                *class = sizes.len() as Vertex;
                sizes[0] -= 1;
                sizes.push(1);
            }
        }
        (classes, sizes)
    }

    /// Classes are numbered without gaps.
    fn bisimulation(&mut self, limits: &Limits) -> Result<Vec<Vertex>, Limit> {
        let predecessors = self.arcs.predecessors();
        let (mut classes, mut sizes) = self.first_classes();
        let mut dirty: Vec<Vertex> = (0..classes.len() as Vertex).collect();
        while !dirty.is_empty() {
            dirty.sort_unstable_by_key(|&vertex| (classes[vertex as usize], vertex));
            dirty.dedup();
            let mut leavers: Vec<Vec<Vertex>> = Vec::new();
            for members in dirty.chunk_by(|&a, &b| classes[a as usize] == classes[b as usize]) {
                let size = &mut sizes[classes[members[0] as usize] as usize];
                if *size == 1 {
                    continue;
                }
                let mut groups = self.group(members, &classes, limits)?;
                // A dirty vertex leads into a new class and the others do not, so it can stay only if none is left.
                if members.len() == *size {
                    groups.sort_by_key(Vec::len);
                    groups.pop();
                }
                *size -= groups.iter().map(Vec::len).sum::<usize>();
                leavers.append(&mut groups);
            }
            dirty.clear();
            for group in leavers {
                for &vertex in &group {
                    classes[vertex as usize] = sizes.len() as Vertex;
                    dirty.extend(&predecessors[vertex as usize]);
                }
                sizes.push(group.len());
            }
        }
        Ok(classes)
    }

    fn group(&mut self, members: &[Vertex], classes: &[Vertex], limits: &Limits) -> Result<Vec<Vec<Vertex>>, Limit> {
        let (mut signatures, mut groups) = (Numbering::new(), Vec::new());
        for &vertex in members {
            limits.check()?;
            let group = signatures.number(self.signature(vertex, classes)?) as usize;
            groups.resize_with(signatures.items.len(), Vec::new);
            groups[group].push(vertex);
        }
        Ok(groups)
    }

    pub(super) fn merge_bisimilar(&mut self, limits: &Limits) -> Result<(), Limit> {
        let classes = self.bisimulation(limits)?;
        let mut members = vec![0; classes.iter().max().map_or(0, |&last| last as usize + 1)];
        classes.iter().zip(0..).for_each(|(&class, vertex)| members[class as usize] = vertex);
        let mut merged = Arcs::new();
        for vertex in members {
            limits.check()?;
            merged.arcs.append(&mut self.signature(vertex, &classes)?);
            merged.end_vertex();
        }
        self.arcs = merged;
        for part in &mut self.parts {
            let vertices = part.vertices.iter_mut().chain(part.start.iter_mut().map(|(vertex, _)| vertex));
            vertices.for_each(|vertex| *vertex = classes[*vertex as usize]);
        }
        Ok(())
    }
}
