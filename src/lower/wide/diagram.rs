//! Reduced ordered decision diagrams over the inputs, with values of any kind at the leaves.

use std::hash::Hash;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::limits::{Limit, Limits};
use crate::number::Rational;

/// What a step does on one path: the slots that it writes and, past those, the signals that it emits. Sorted.
pub type Effect = Rc<[(u32, i64)]>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Leaf {
    /// These inputs are not being asked about.
    Outside,
    /// A run-time error.
    Error,
    /// No candidate so far.
    Absent,
    /// Any value of the language.
    Number(Rational),
    /// The best key so far, its element, and whether another has it too.
    Best(Rational, i64, bool),
    /// Effects with their positive probabilities, sorted.
    Effects(Rc<[(Effect, Rational)]>),
}

impl Leaf {
    pub fn integer(value: i64) -> Leaf {
        Leaf::Number(value.into())
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Leaf::Number(value) if !value.is_zero())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Diagram(u32);

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Vertex {
    Leaf(Leaf),
    /// Lower levels are read first.
    Decision {
        level: u32,
        low: Diagram,
        high: Diagram,
    },
}

/// Why a step was not worked out.
pub enum Refusal {
    /// It costs too much, or uses `shuffle()`.
    GiveUp,
    /// There is a run-time error when the inputs of these levels are true and no others.
    Error(Vec<u32>),
    Limit(Limit),
}

pub type Built<T = Diagram> = Result<T, Refusal>;

pub struct Diagrams<'a> {
    vertices: Vec<Vertex>,
    index: FxHashMap<Vertex, Diagram>,
    pub budget: usize,
    limits: &'a Limits,
}

impl<'a> Diagrams<'a> {
    pub fn new(budget: usize, limits: &'a Limits) -> Diagrams<'a> {
        Diagrams { vertices: Vec::new(), index: FxHashMap::default(), budget, limits }
    }

    pub fn spend(&mut self, amount: usize) -> Built<()> {
        let before = self.budget;
        self.budget = before.checked_sub(amount).ok_or(Refusal::GiveUp)?;
        if before >> 12 == self.budget >> 12 { Ok(()) } else { self.limits.check().map_err(Refusal::Limit) }
    }

    pub fn vertex(&self, diagram: Diagram) -> &Vertex {
        &self.vertices[diagram.0 as usize]
    }

    fn intern(&mut self, vertex: Vertex) -> Diagram {
        *self.index.entry(vertex).or_insert_with_key(|vertex| {
            self.vertices.push(vertex.clone());
            Diagram(self.vertices.len() as u32 - 1)
        })
    }

    pub fn leaf(&mut self, leaf: Leaf) -> Diagram {
        self.intern(Vertex::Leaf(leaf))
    }

    pub fn integer(&mut self, value: i64) -> Diagram {
        self.leaf(Leaf::integer(value))
    }

    pub fn decision(&mut self, level: u32, low: Diagram, high: Diagram) -> Diagram {
        if low == high { low } else { self.intern(Vertex::Decision { level, low, high }) }
    }

    pub fn as_leaf(&self, diagram: Diagram) -> Option<&Leaf> {
        if let Vertex::Leaf(leaf) = self.vertex(diagram) { Some(leaf) } else { None }
    }

    fn level(&self, diagram: Diagram) -> u32 {
        if let Vertex::Decision { level, .. } = self.vertex(diagram) { *level } else { u32::MAX }
    }

    fn sides(&self, diagram: Diagram, at: u32) -> [Diagram; 2] {
        match *self.vertex(diagram) {
            Vertex::Decision { level, low, high } if level == at => [low, high],
            _ => [diagram; 2],
        }
    }

    /// Combines two diagrams leaf by leaf. With `strict`, the result is outside wherever either is.
    fn combine(
        &mut self,
        (a, b): (Diagram, Diagram),
        strict: bool,
        combine: &mut dyn FnMut(&Leaf, &Leaf) -> Leaf,
        done: &mut FxHashMap<(Diagram, Diagram), Diagram>,
    ) -> Built {
        match (self.as_leaf(a), self.as_leaf(b)) {
            (Some(Leaf::Outside), _) => return Ok(if strict { a } else { b }),
            (_, Some(Leaf::Outside)) => return Ok(if strict { b } else { a }),
            _ => {}
        }
        if let Some(&result) = done.get(&(a, b)) {
            return Ok(result);
        }
        let result = if let (Some(a), Some(b)) = (self.as_leaf(a), self.as_leaf(b)) {
            let leaf = combine(a, b);
            self.spend(if let Leaf::Effects(effects) = &leaf { 4 * effects.len() } else { 1 })?;
            self.leaf(leaf)
        } else {
            self.spend(1)?;
            let level = self.level(a).min(self.level(b));
            let (a, b) = (self.sides(a, level), self.sides(b, level));
            let low = self.combine((a[0], b[0]), strict, combine, done)?;
            let high = self.combine((a[1], b[1]), strict, combine, done)?;
            self.decision(level, low, high)
        };
        done.insert((a, b), result);
        Ok(result)
    }

    /// Outside where either is, else an error where either is, else what `combine` says.
    pub fn zip(&mut self, a: Diagram, b: Diagram, mut combine: impl FnMut(&Leaf, &Leaf) -> Leaf) -> Built {
        self.zip_errors(a, b, |a, b| if *a == Leaf::Error || *b == Leaf::Error { Leaf::Error } else { combine(a, b) })
    }

    /// As [`Diagrams::zip`], but `combine` sees the errors.
    pub fn zip_errors(&mut self, a: Diagram, b: Diagram, mut combine: impl FnMut(&Leaf, &Leaf) -> Leaf) -> Built {
        self.combine((a, b), true, &mut combine, &mut FxHashMap::default())
    }

    /// Where one is outside, the other; elsewhere what `combine` says.
    pub fn union(&mut self, a: Diagram, b: Diagram, mut combine: impl FnMut(&Leaf, &Leaf) -> Leaf) -> Built {
        self.combine((a, b), false, &mut combine, &mut FxHashMap::default())
    }

    /// `a` where it is not outside, else `b`.
    pub fn or_else(&mut self, a: Diagram, b: Diagram) -> Built {
        self.union(a, b, |a, _| a.clone())
    }

    /// Keeps what is outside or an error.
    pub fn map(&mut self, diagram: Diagram, mut change: impl FnMut(&Leaf) -> Leaf) -> Built {
        self.zip(diagram, diagram, |leaf, _| change(leaf))
    }

    /// `diagram`, and outside wherever `region` is.
    pub fn within(&mut self, diagram: Diagram, region: Diagram) -> Built {
        match self.as_leaf(region) {
            Some(Leaf::Outside) => Ok(region),
            Some(_) => Ok(diagram),
            None => self.zip_errors(diagram, region, |leaf, _| leaf.clone()),
        }
    }

    /// 1 where the leaf passes the test, and outside elsewhere.
    pub fn region(&mut self, diagram: Diagram, test: impl Fn(&Leaf) -> bool) -> Built {
        self.zip_errors(diagram, diagram, |leaf, _| if test(leaf) { Leaf::integer(1) } else { Leaf::Outside })
    }

    pub fn is_nowhere(&self, diagram: Diagram) -> bool {
        self.as_leaf(diagram) == Some(&Leaf::Outside)
    }

    /// The different leaves that are not outside.
    pub fn leaves(&self, diagram: Diagram) -> Vec<Leaf> {
        let (mut pending, mut seen, mut leaves) = (vec![diagram], FxHashSet::default(), Vec::new());
        while let Some(at) = pending.pop() {
            match self.vertex(at) {
                _ if !seen.insert(at) => {}
                Vertex::Leaf(Leaf::Outside) => {}
                Vertex::Leaf(leaf) => leaves.push(leaf.clone()),
                Vertex::Decision { low, high, .. } => pending.extend([high, low]),
            }
        }
        leaves
    }

    /// Passes the diagram on unless it has an error somewhere.
    pub fn refuse_errors(&mut self, diagram: Diagram) -> Built {
        if !self.leaves(diagram).contains(&Leaf::Error) {
            return Ok(diagram);
        }
        let (mut at, mut true_levels) = (self.region(diagram, |leaf| *leaf == Leaf::Error)?, Vec::new());
        while let Vertex::Decision { level, low, high } = *self.vertex(at) {
            at = if self.is_nowhere(low) { high } else { low };
            true_levels.extend((at == high).then_some(level));
        }
        Err(Refusal::Error(true_levels))
    }
}
