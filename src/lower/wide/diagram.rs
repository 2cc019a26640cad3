//! Decision diagrams over the inputs, with values of any kind at the leaves.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use crate::base::Diagram;
use crate::budget::Budget;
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

/// Why a step was not worked out.
pub enum Refusal {
    /// It costs too much, or uses `shuffle()`.
    GiveUp,
    /// There is a run-time error when the inputs of these levels are true and no others.
    Error(Vec<u32>),
    Limit(Limit),
}

pub type Built<T = Diagram> = Result<T, Refusal>;

impl From<Limit> for Refusal {
    fn from(limit: Limit) -> Refusal {
        if let Limit::Work(_) = limit { Refusal::GiveUp } else { Refusal::Limit(limit) }
    }
}

pub struct Diagrams {
    pub nodes: crate::base::Diagrams,
    /// By the number of their terminal. The first is outside, which is therefore [`Diagram::FALSE`].
    values: Vec<Leaf>,
    terminals: FxHashMap<Leaf, Diagram>,
    pub budget: Budget,
}

impl Diagrams {
    pub fn new(work: usize, limits: &Limits) -> Diagrams {
        let (nodes, budget) = (crate::base::Diagrams::new(limits), Budget::new("a step", work as u64, limits));
        let mut diagrams = Diagrams { nodes, values: Vec::new(), terminals: FxHashMap::default(), budget };
        diagrams.leaf(Leaf::Outside);
        diagrams
    }

    pub fn leaf(&mut self, leaf: Leaf) -> Diagram {
        *self.terminals.entry(leaf).or_insert_with_key(|leaf| {
            self.values.push(leaf.clone());
            self.nodes.terminal(self.values.len() - 1)
        })
    }

    pub fn integer(&mut self, value: i64) -> Diagram {
        self.leaf(Leaf::integer(value))
    }

    pub fn as_leaf(&self, diagram: Diagram) -> Option<&Leaf> {
        self.nodes.terminal_number(diagram).map(|number| &self.values[number])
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
            self.budget.spend(if let Leaf::Effects(effects) = &leaf { 4 * effects.len() as u64 } else { 1 })?;
            self.leaf(leaf)
        } else {
            self.budget.spend(1)?;
            let level = self.nodes.level(a).min(self.nodes.level(b));
            let (a, b) = (self.nodes.cofactors(a, level), self.nodes.cofactors(b, level));
            let low = self.combine((a[0], b[0]), strict, combine, done)?;
            let high = self.combine((a[1], b[1]), strict, combine, done)?;
            self.nodes.decision(level, low, high)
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
            match self.as_leaf(at) {
                _ if !seen.insert(at) => {}
                Some(Leaf::Outside) => {}
                Some(leaf) => leaves.push(leaf.clone()),
                None => pending.extend(self.nodes.cofactors(at, self.nodes.level(at)).into_iter().rev()),
            }
        }
        leaves
    }

    /// Passes the diagram on unless it has an error somewhere.
    pub fn refuse_errors(&mut self, diagram: Diagram) -> Built {
        if !self.leaves(diagram).contains(&Leaf::Error) {
            return Ok(diagram);
        }
        let erring = self.region(diagram, |leaf| *leaf == Leaf::Error)?;
        Err(Refusal::Error(self.nodes.example(erring)))
    }
}
