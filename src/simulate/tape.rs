//! A step as a list of operations on short integers, with no branch and no loop. Booleans are 0 and 1.

use rustc_hash::FxHashMap;

/// The result of one operation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Wire(pub u32);

impl Wire {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub const ZERO: Wire = Wire(0);
pub const ONE: Wire = Wire(1);

/// What is done with the operands a, b and c.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    /// Rounded down. A b below 1 counts as 1.
    Divide,
    Min,
    Max,
    Less,
    Equal,
    And,
    Or,
    /// b if a, else c.
    Select,
    /// a - b, plus c if that is negative.
    Around,
    /// Whether a lies outside b..=c.
    Outside,
    /// If a, rolls a number below b. Otherwise it is 0.
    Roll,
    /// If a, rolls, and says whether that reaches this one of the tape's thresholds. Otherwise it is 0.
    Flip(u16),
    /// a, from the other bank of registers.
    Convert,
}

impl Op {
    pub fn rolls(self) -> bool {
        matches!(self, Op::Roll | Op::Flip(_))
    }
}

/// What a register holds of one run.
pub trait Short: Copy + Into<i32> {
    fn of(value: i32) -> Self;

    /// For the operations that do not roll.
    fn apply(op: Op, a: Self, b: Self, c: Self) -> Self;
}

macro_rules! short {
    ($type:ty) => {
        impl Short for $type {
            #[inline(always)]
            fn of(value: i32) -> Self {
                value as Self
            }

            #[inline(always)]
            fn apply(op: Op, a: Self, b: Self, c: Self) -> Self {
                match op {
                    Op::Add => a.wrapping_add(b),
                    Op::Subtract => a.wrapping_sub(b),
                    Op::Multiply => a.wrapping_mul(b),
                    Op::Divide => a.div_euclid(b.max(1)),
                    Op::Min => a.min(b),
                    Op::Max => a.max(b),
                    Op::Less => (a < b).into(),
                    Op::Equal => (a == b).into(),
                    Op::And => a & b,
                    Op::Or => a | b,
                    Op::Select => c ^ ((b ^ c) & a.wrapping_neg()),
                    Op::Around => a.wrapping_sub(b).wrapping_add(c & (a.wrapping_sub(b) >> (Self::BITS - 1))),
                    Op::Outside => ((a < b) | (a > c)).into(),
                    Op::Convert => a,
                    Op::Roll | Op::Flip(_) => 0,
                }
            }
        }
    };
}

short!(i8);
short!(i16);
short!(i32);

type Range = (i64, i64);

/// Holds whatever the operands are within their ranges, also where nobody uses the result.
fn range_of(op: Op, [a, b, c]: [Range; 3]) -> Range {
    let hull = |ends: [i64; 4]| (ends.into_iter().min().unwrap_or(0), ends.into_iter().max().unwrap_or(0));
    let truth = |must: bool, may: bool| (must.into(), may.into());
    match op {
        Op::Add => (a.0 + b.0, a.1 + b.1),
        Op::Subtract => (a.0 - b.1, a.1 - b.0),
        Op::Multiply => hull([a.0 * b.0, a.0 * b.1, a.1 * b.0, a.1 * b.1]),
        Op::Divide => hull([(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)].map(|(a, b)| a.div_euclid(b.max(1)))),
        Op::Min | Op::And => (a.0.min(b.0), a.1.min(b.1)),
        Op::Max | Op::Or => (a.0.max(b.0), a.1.max(b.1)),
        Op::Less => truth(a.1 < b.0, a.0 < b.1),
        Op::Equal => truth(a.0 == b.1 && a.1 == b.0, a.0 <= b.1 && b.0 <= a.1),
        Op::Select => hull([b.0, b.1, c.0, c.1]),
        Op::Around if a.0 == a.1 && b.0 == b.1 => [a.0 - b.0 + if a.0 < b.0 { c.0 } else { 0 }; 2].into(),
        Op::Around => ((a.0 - b.1 + c.0).min(0), (a.1 - b.0).max(c.1 - 1)),
        Op::Outside => truth(a.1 < b.0 || a.0 > c.1, a.0 < b.1 || a.1 > c.0),
        Op::Roll => (0, (b.1 - 1).max(0)),
        Op::Flip(_) => (0, 1),
        Op::Convert => a,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(i32),
    /// An element of the state.
    Cell,
    Apply(Op, [Wire; 3]),
}

/// Folds constants, and shares equal operations.
pub struct Builder {
    nodes: Vec<(Node, Range)>,
    known: FxHashMap<Node, Wire>,
    thresholds: FxHashMap<u64, usize>,
    /// Some value may not fit a register, so the tape is of no use.
    pub overflows: bool,
}

impl Builder {
    pub fn new() -> Builder {
        let mut builder = Builder {
            nodes: Vec::new(),
            known: FxHashMap::default(),
            thresholds: FxHashMap::default(),
            overflows: false,
        };
        [0, 1].into_iter().for_each(|value| _ = builder.constant(value));
        builder
    }

    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    fn push(&mut self, node: Node, (low, high): Range) -> Wire {
        if low < i32::MIN.into() || high > i32::MAX.into() {
            self.overflows = true;
            return ZERO;
        }
        self.nodes.push((node, (low, high)));
        Wire(self.nodes.len() as u32 - 1)
    }

    fn shared(&mut self, node: Node, range: Range) -> Wire {
        if let Some(&wire) = self.known.get(&node) {
            return wire;
        }
        let wire = self.push(node, range);
        self.known.insert(node, wire);
        wire
    }

    pub fn constant(&mut self, value: i64) -> Wire {
        self.overflows |= i32::try_from(value).is_err();
        self.shared(Node::Constant(value as i32), (value, value))
    }

    pub fn cell(&mut self, range: Range) -> Wire {
        self.push(Node::Cell, range)
    }

    pub fn wires(&self) -> impl DoubleEndedIterator<Item = Wire> + use<> {
        (0..self.size() as u32).map(Wire)
    }

    pub fn node(&self, wire: Wire) -> Node {
        self.nodes[wire.index()].0
    }

    pub fn range(&self, wire: Wire) -> Range {
        self.nodes[wire.index()].1
    }

    pub fn as_constant(&self, wire: Wire) -> Option<i64> {
        Some(self.range(wire)).filter(|(low, high)| low == high).map(|range| range.0)
    }

    pub fn apply3(&mut self, op: Op, operands: [Wire; 3]) -> Wire {
        let range = range_of(op, operands.map(|wire| self.range(wire)));
        match (op, operands) {
            (Op::Roll | Op::Flip(_), [ZERO, ..]) => ZERO,
            (Op::Roll | Op::Flip(_), _) => self.push(Node::Apply(op, operands), range),
            _ if range.0 == range.1 => self.constant(range.0),
            (Op::Add | Op::Or, [ZERO, only, _] | [only, ZERO, _])
            | (Op::Multiply | Op::And, [ONE, only, _] | [only, ONE, _])
            | (Op::Subtract, [only, ZERO, _])
            | (Op::Divide, [only, ONE, _])
            | (Op::Select, [ONE, only, _] | [ZERO, _, only] | [only, ONE, ZERO]) => only,
            (Op::And | Op::Or | Op::Min | Op::Max, [a, b, _]) if a == b => a,
            (Op::Select, [_, b, c]) if b == c => b,
            (Op::Equal, [a, b, _]) if a == b => ONE,
            (Op::Add | Op::Multiply | Op::Min | Op::Max | Op::Equal | Op::And | Op::Or, [a, b, c]) => {
                self.shared(Node::Apply(op, [a.min(b), a.max(b), c]), range)
            }
            _ => self.shared(Node::Apply(op, operands), range),
        }
    }

    pub fn apply(&mut self, op: Op, a: Wire, b: Wire) -> Wire {
        self.apply3(op, [a, b, ZERO])
    }

    pub fn flip(&mut self, rolls: Wire, threshold: u64) -> Wire {
        let count = self.thresholds.len();
        let position = *self.thresholds.entry(threshold).or_insert(count);
        self.overflows |= position > u16::MAX.into();
        self.apply(Op::Flip(position as u16), rolls, ZERO)
    }

    /// What computes the wire, unless it is a constant or a cell.
    pub fn operation(&self, wire: Wire) -> Option<(Op, [Wire; 3])> {
        if let Node::Apply(op, operands) = self.node(wire) { Some((op, operands)) } else { None }
    }

    /// The Boolean of which this Boolean is the negation.
    pub fn negated(&self, wire: Wire) -> Option<Wire> {
        if let Some((Op::Subtract, [ONE, other, _])) = self.operation(wire) { Some(other) } else { None }
    }

    pub fn not(&mut self, wire: Wire) -> Wire {
        self.negated(wire).unwrap_or_else(|| self.apply(Op::Subtract, ONE, wire))
    }

    pub fn and(&mut self, a: Wire, b: Wire) -> Wire {
        match (self.negated(a), self.negated(b)) {
            _ if a.min(b) <= ONE => self.apply(Op::And, a, b),
            (Some(a), Some(b)) => {
                let either = self.apply(Op::Or, a, b);
                self.not(either)
            }
            (Some(not_a), None) => self.and_not(b, not_a),
            (None, Some(not_b)) => self.and_not(a, not_b),
            (None, None) => self.apply(Op::And, a, b),
        }
    }

    /// A check that its guard has just made, such as that a queue has room, costs nothing.
    fn and_not(&mut self, a: Wire, b: Wire) -> Wire {
        let implies =
            a == b || matches!(self.operation(a), Some((Op::And, [left, right, _])) if left == b || right == b);
        if implies { ZERO } else { self.apply(Op::Less, b, a) }
    }

    pub fn or(&mut self, a: Wire, b: Wire) -> Wire {
        self.apply(Op::Or, a, b)
    }

    pub fn select(&mut self, condition: Wire, then: Wire, otherwise: Wire) -> Wire {
        let [condition, then, otherwise] =
            self.negated(condition).map_or([condition, then, otherwise], |it| [it, otherwise, then]);
        // A `push` under a condition asks this of each element, and they can share an index that names none of them.
        if let Some((Op::Select, [is_here, added, kept])) = self.operation(then)
            && let Some((Op::Equal, [a, b, _])) = self.operation(is_here)
            && let Some([here, index]) = [[a, b], [b, a]].into_iter().find(|it| self.as_constant(it[0]).is_some())
            && kept == otherwise
        {
            let index = self.index_if(condition, index);
            let is_here = self.apply(Op::Equal, index, here);
            return self.apply3(Op::Select, [is_here, added, kept]);
        }
        self.apply3(Op::Select, [condition, then, otherwise])
    }

    /// Where the condition fails, a value that the index never has.
    pub fn index_if(&mut self, condition: Wire, index: Wire) -> Wire {
        let nothing = self.constant(self.range(index).0 - 1);
        self.select(condition, index, nothing)
    }

    /// In the order in which [`Op::Flip`] numbers them.
    pub fn thresholds(&self) -> Vec<u64> {
        let mut thresholds = vec![0; self.thresholds.len()];
        self.thresholds.iter().for_each(|(&threshold, &position)| thresholds[position] = threshold);
        thresholds
    }
}
