//! Directed graphs as lists of successors, and their strongly connected components.

use crate::limits::{Limit, Limits};

const UNSET: u32 = u32::MAX;
const NODES_BETWEEN_CHECKS: u32 = 1 << 12;

pub struct Digraph {
    /// Where each node's successors start, and then the total.
    starts: Vec<usize>,
    successors: Vec<u32>,
}

/// Collects each node's successors, in node order.
impl<Row: IntoIterator<Item = u32>> FromIterator<Row> for Digraph {
    fn from_iter<Rows: IntoIterator<Item = Row>>(rows: Rows) -> Digraph {
        let mut graph = Digraph { starts: vec![0], successors: Vec::new() };
        for row in rows {
            graph.successors.extend(row);
            graph.starts.push(graph.successors.len());
        }
        graph
    }
}

impl Digraph {
    pub fn nodes(&self) -> std::ops::Range<u32> {
        0..self.starts.len() as u32 - 1
    }

    #[inline]
    pub fn successors(&self, node: u32) -> &[u32] {
        &self.successors[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    /// Every edge turned round. Successors lie below `targets`.
    pub fn reversed(&self, targets: usize) -> Digraph {
        let mut starts = vec![0; targets + 1];
        self.successors.iter().for_each(|&target| starts[target as usize] += 1);
        (0..targets).for_each(|target| starts[target + 1] += starts[target]);
        let mut successors = vec![0; self.successors.len()];
        for node in self.nodes().rev() {
            for &target in self.successors(node) {
                starts[target as usize] -= 1;
                successors[starts[target as usize]] = node;
            }
        }
        Digraph { starts, successors }
    }

    /// For each value below `count`, the positions that hold it, as its successors.
    pub fn positions(values: &[u32], count: usize) -> Digraph {
        values.iter().map(|&value| [value]).collect::<Digraph>().reversed(count)
    }

    /// The nodes of each component, as its successors.
    pub fn members(component: &[u32]) -> Digraph {
        Digraph::positions(component, component.iter().max().map_or(0, |&last| last as usize + 1))
    }

    /// Each node's component, by Tarjan's algorithm. No edge leads to a component with a higher number.
    pub fn components(&self, limits: &Limits) -> Result<Vec<u32>, Limit> {
        let count = self.nodes().len();
        let (mut component, mut visited_at) = (vec![UNSET; count], vec![UNSET; count]);
        let (mut clock, mut components) = (0, 0);
        // For each node being visited, how many successors are done and the earliest open node that they reach.
        let (mut calls, mut open) = (Vec::<(u32, usize, u32)>::new(), Vec::new());
        for root in self.nodes() {
            calls.extend((visited_at[root as usize] == UNSET).then_some((root, 0, UNSET)));
            while let Some((node, done, earliest)) = calls.last_mut() {
                if *earliest == UNSET {
                    (visited_at[*node as usize], *earliest) = (clock, clock);
                    open.push(*node);
                    clock += 1;
                    if clock.is_multiple_of(NODES_BETWEEN_CHECKS) {
                        limits.check()?;
                    }
                }
                if let Some(&next) = self.successors(*node).get(*done) {
                    *done += 1;
                    match visited_at[next as usize] {
                        UNSET => calls.push((next, 0, UNSET)),
                        time if component[next as usize] == UNSET => *earliest = time.min(*earliest),
                        _ => {}
                    }
                    continue;
                }
                let (node, _, earliest) = calls.pop().expect("it was just read");
                if earliest == visited_at[node as usize] {
                    let first = open.iter().rposition(|&member| member == node).expect("the node is open");
                    open.drain(first..).for_each(|member| component[member as usize] = components);
                    components += 1;
                } else if let Some(caller) = calls.last_mut() {
                    caller.2 = caller.2.min(earliest);
                }
            }
        }
        Ok(component)
    }
}
