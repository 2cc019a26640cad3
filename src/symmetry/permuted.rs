//! The cheapest proof on an explored model: renaming the processes maps its states, edges and start onto themselves.

use rayon::prelude::*;

use crate::group::Permutation;
use crate::ir::{Edge, Machine, Ref, Renaming, SINK, StateId, Step, Transducer};
use crate::limits::Limits;

const STATES_IN_TASK: usize = 1 << 10;
/// Graphs that read inputs in different orders can have far more common paths than nodes. Then this test gives up.
const VISITS_PER_NODE: usize = 256;

/// Which leaves of a graph and of its supposed image are reached by the same renamed input.
struct Overlay<'a> {
    renaming: &'a Renaming,
    /// By the image graph's signals.
    decided: Vec<Option<bool>>,
    shapes: Option<(u32, u32)>,
    pairs: Vec<(usize, usize)>,
    visits_left: usize,
}

impl Overlay<'_> {
    fn visit(&mut self, steps: &[Step; 2], [left, right]: [Ref; 2]) -> Option<()> {
        self.visits_left = self.visits_left.checked_sub(1)?;
        let (signal, low, high) = if !left.is_leaf() {
            let node = steps[0].nodes[left.index()];
            (self.renaming.inputs[node.signal as usize], [node.low, right], [node.high, right])
        } else if !right.is_leaf() {
            let node = steps[1].nodes[right.index()];
            (node.signal, [left, node.low], [left, node.high])
        } else {
            self.pairs.push((left.index(), right.index()));
            return Some(());
        };
        let signal = signal as usize;
        if let Some(value) = self.decided[signal] {
            return self.visit(steps, if value { high } else { low });
        }
        let visited = [(false, low), (true, high)].into_iter().try_for_each(|(value, [left, mut right])| {
            self.decided[signal] = Some(value);
            while let Some(node) = (!right.is_leaf()).then(|| steps[1].nodes[right.index()])
                && let Some(value) = self.decided[node.signal as usize]
            {
                right = if value { node.high } else { node.low };
            }
            self.visit(steps, [left, right])
        });
        self.decided[signal] = None;
        visited
    }

    fn pairs(&mut self, steps: &[Step; 2], shapes: (u32, u32)) -> Option<&[(usize, usize)]> {
        if self.shapes.take() != Some(shapes) {
            self.pairs.clear();
            self.visits_left = VISITS_PER_NODE * (steps[0].nodes.len() + steps[1].nodes.len() + steps[0].roots.len());
            for (&root, &image) in steps[0].roots.iter().zip(&self.renaming.movers) {
                self.visit(steps, [root, steps[1].roots[image as usize]])?;
            }
            self.pairs.sort_unstable();
            self.pairs.dedup();
        }
        self.shapes = Some(shapes);
        Some(&self.pairs)
    }
}

/// Whether two lists without repeats have the same edges.
fn same_edges(left: impl ExactSizeIterator<Item = Edge>, right: &[Edge]) -> bool {
    if left.len() != right.len() {
        return false;
    }
    let mut left = left;
    if right.len() <= 16 {
        return left.all(|edge| right.contains(&edge));
    }
    let mut sorted = [left.collect::<Vec<_>>(), right.to_vec()];
    sorted.iter_mut().for_each(|edges| edges.sort_unstable());
    sorted[0] == sorted[1]
}

fn state_images(machine: &dyn Machine, transducer: &Transducer, permutation: &Permutation) -> Option<Vec<StateId>> {
    let (rename, states) = (machine.state_renamer(permutation)?, &transducer.states);
    let image = |renamed: &mut Vec<u64>, state| {
        if state == SINK {
            return Some(SINK);
        }
        rename(states.get(state), renamed);
        states.find(renamed)
    };
    (0..transducer.expanded())
        .into_par_iter()
        .with_min_len(STATES_IN_TASK)
        .map_init(|| vec![0; states.width()], image)
        .collect()
}

fn label_images(transducer: &Transducer, renaming: &Renaming) -> Option<Vec<u32>> {
    let mut letter = vec![0; transducer.letters.width()];
    let images = transducer.labels.iter().map(|label| {
        letter.fill(0);
        for signal in transducer.signals(label.letter).map(|signal| renaming.outputs[signal as usize] as usize) {
            letter[signal / 64] |= 1 << (signal % 64);
        }
        transducer.find_label(&letter, &label.probability)
    });
    images.collect()
}

/// Whether the machine's own renaming of states is an automorphism of its complete transducer. `true` is certain.
/// `false` may also mean that the test was too costly or that a limit was reached.
pub fn permutes_states(
    machine: &dyn Machine,
    transducer: &Transducer,
    permutation: &Permutation,
    limits: &Limits,
) -> bool {
    let renaming = transducer.alphabet.renaming(permutation);
    let Some(labels) = label_images(transducer, &renaming) else { return false };
    let Some(states) = state_images(machine, transducer, permutation) else { return false };
    let mut hit = vec![false; states.len()];
    let mut start: Vec<_> = transducer.start.iter().map(|(state, mass)| (*state, mass)).collect();
    let mut renamed_start: Vec<_> = start.iter().map(|&(state, mass)| (states[state as usize], mass)).collect();
    start.sort_unstable_by_key(|entry| entry.0);
    renamed_start.sort_unstable_by_key(|entry| entry.0);
    if start != renamed_start || states.iter().any(|&image| std::mem::replace(&mut hit[image as usize], true)) {
        return false;
    }
    let rename = |edge: &Edge| Edge { label: labels[edge.label as usize], next: states[edge.next as usize] };
    states.par_chunks(STATES_IN_TASK).enumerate().all(|(task, images)| {
        let decided = vec![None; renaming.inputs.len()];
        let mut overlay = Overlay { renaming: &renaming, decided, shapes: None, pairs: Vec::new(), visits_left: 0 };
        let maps_onto = |(&image, state): (&StateId, StateId)| {
            let steps = [transducer.step(state), transducer.step(image)];
            overlay.pairs(&steps, (transducer.shape(state), transducer.shape(image))).is_some_and(|pairs| {
                pairs
                    .iter()
                    .all(|&(left, right)| same_edges(steps[0].leaf(left).iter().map(rename), steps[1].leaf(right)))
            })
        };
        limits.check().is_ok() && images.iter().zip((task * STATES_IN_TASK) as StateId..).all(maps_onto)
    })
}
