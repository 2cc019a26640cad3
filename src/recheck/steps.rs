//! What a state does on every input letter, as an ordered decision diagram: equal behaviours get equal numbers.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::rejection::{Checked, Rejection};
use crate::ir::{Edge, Letter, Ref, Renaming, StateId, Transducer};
use crate::limits::Limits;
use crate::number::Rational;

pub type Diagram = usize;

/// The probability of each output letter, by its number here, and next class.
pub type Outcomes = [((usize, u32), Rational)];

/// Where a signal comes in the order of decisions.
pub type Level = usize;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Node {
    Leaf(Rc<Outcomes>),
    Test(Level, [Diagram; 2]),
}

pub struct Steps<'a> {
    transducer: &'a Transducer,
    limits: &'a Limits,
    levels: Vec<Level>,
    pub nodes: Vec<Node>,
    numbers: FxHashMap<Node, Diagram>,
    letters: FxHashMap<Letter, usize>,
    chosen: FxHashMap<(Level, [Diagram; 2]), Diagram>,
}

impl<'a> Steps<'a> {
    pub fn new(transducer: &'a Transducer, limits: &'a Limits) -> Steps<'a> {
        // Any order is right. This one keeps the diagrams small.
        let inputs = &transducer.alphabet.inputs;
        let level =
            |signal: u32| inputs.processes_of(signal).first().map_or(0, |p| p + 1) * inputs.len() + signal as usize;
        let (nodes, numbers, letters, chosen) = Default::default();
        Steps { transducer, limits, levels: inputs.all().map(level).collect(), nodes, numbers, letters, chosen }
    }

    fn number(&mut self, node: Node) -> Diagram {
        match node {
            Node::Test(_, [low, high]) if low == high => low,
            _ => *self.numbers.entry(node).or_insert_with_key(|node| {
                self.nodes.push(node.clone());
                self.nodes.len() - 1
            }),
        }
    }

    pub fn level(&self, diagram: Diagram) -> Option<Level> {
        if let Node::Test(level, _) = self.nodes[diagram] { Some(level) } else { None }
    }

    /// What is left if the signal at `level` is false (0) or true (1). The diagram tests nothing before it.
    pub fn side(&self, diagram: Diagram, level: Level, side: usize) -> Diagram {
        match self.nodes[diagram] {
            Node::Test(own, sides) if own == level => sides[side],
            _ => diagram,
        }
    }

    /// The first option where the signal at `level` is false, and the second where it is true.
    fn choose(&mut self, level: Level, options: [Diagram; 2]) -> Checked<Diagram> {
        let top = options.iter().filter_map(|&option| self.level(option)).fold(level, Level::min);
        if top == level {
            return Ok(self.number(Node::Test(level, [0, 1].map(|side| self.side(options[side], level, side)))));
        }
        if let Some(&known) = self.chosen.get(&(level, options)) {
            return Ok(known);
        }
        self.limits.check()?;
        let [low, high] = [0, 1].map(|side| options.map(|option| self.side(option, top, side)));
        let node = Node::Test(top, [self.choose(level, low)?, self.choose(level, high)?]);
        let diagram = self.number(node);
        self.chosen.insert((level, options), diagram);
        Ok(diagram)
    }

    fn leaf(&mut self, edges: &[Edge], renaming: &Renaming, classes: &[Option<u32>]) -> Checked<Diagram> {
        let mut outcomes: BTreeMap<(usize, u32), Rational> = BTreeMap::new();
        for &edge in edges {
            let (label, fresh) = (self.transducer.label(edge), self.letters.len());
            let letter = renaming.output(&self.transducer.signals(label.letter).collect::<Letter>());
            let class = classes[edge.next as usize].ok_or_else(Rejection::unlisted_state)?;
            *outcomes.entry((*self.letters.entry(letter).or_insert(fresh), class)).or_default() += &label.probability;
        }
        Ok(self.number(Node::Leaf(outcomes.into_iter().collect())))
    }

    /// One diagram for each mover, with all signals renamed and next states replaced by their classes.
    pub fn of(&mut self, state: StateId, renaming: &Renaming, classes: &[Option<u32>]) -> Checked<Vec<Diagram>> {
        self.limits.check()?;
        self.chosen = FxHashMap::default();
        let step = self.transducer.step(state);
        let leaves = step.leaves().map(|edges| self.leaf(edges, renaming, classes)).collect::<Checked<Vec<_>>>()?;
        let diagram = |nodes: &[Diagram], at: Ref| if at.is_leaf() { leaves[at.index()] } else { nodes[at.index()] };
        let mut nodes = Vec::new();
        for node in step.nodes {
            let level = self.levels[renaming.inputs[node.signal as usize] as usize];
            nodes.push(self.choose(level, [diagram(&nodes, node.low), diagram(&nodes, node.high)])?);
        }
        let mut by_mover = vec![0; step.roots.len()];
        step.roots.iter().zip(&renaming.movers).for_each(|(&root, &to)| by_mover[to as usize] = diagram(&nodes, root));
        Ok(by_mover)
    }
}
