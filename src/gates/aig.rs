//! And-inverter graphs.

use rustc_hash::FxHashMap;

/// Twice a gate's number, plus 1 if it is inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Lit(u32);

impl Lit {
    pub const FALSE: Lit = Lit(0);
    pub const TRUE: Lit = Lit(1);

    pub fn gate(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    pub fn inverted_if(self, invert: bool) -> Lit {
        Lit(self.0 ^ u32::from(invert))
    }

    pub fn is_constant(self) -> bool {
        self.gate() == 0
    }
}

/// A condition that asks nothing.
impl Default for Lit {
    fn default() -> Lit {
        Lit::TRUE
    }
}

impl From<bool> for Lit {
    fn from(value: bool) -> Lit {
        Lit(value.into())
    }
}

impl std::ops::Not for Lit {
    type Output = Lit;

    fn not(self) -> Lit {
        self.inverted_if(true)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gate {
    False,
    Input(usize),
    Latch(usize),
    And(Lit, Lit),
    /// Stands for a gate that was used before it was made. [`Netlist::settled`](super::Netlist::settled) removes these.
    Forward(Lit),
}

#[derive(Clone, Debug)]
pub struct Aig {
    pub gates: Vec<Gate>,
    ands: FxHashMap<(Lit, Lit), Lit>,
}

impl Default for Aig {
    fn default() -> Aig {
        Aig { gates: vec![Gate::False], ands: FxHashMap::default() }
    }
}

impl Aig {
    pub fn push(&mut self, gate: Gate) -> Lit {
        self.gates.push(gate);
        Lit(2 * (self.gates.len() as u32 - 1))
    }

    /// That of each gate.
    pub fn lits(&self) -> impl Iterator<Item = Lit> + use<> {
        (0..self.gates.len() as u32).map(|gate| Lit(2 * gate))
    }

    pub fn and(&mut self, a: Lit, b: Lit) -> Lit {
        match (a.min(b), a.max(b)) {
            (Lit::FALSE, _) => Lit::FALSE,
            (a, b) if a == Lit::TRUE || a == b => b,
            (a, b) if a == !b => Lit::FALSE,
            (a, b) => self.ands.get(&(a, b)).copied().unwrap_or_else(|| {
                let gate = self.push(Gate::And(a, b));
                self.ands.insert((a, b), gate);
                gate
            }),
        }
    }

    pub fn or(&mut self, a: Lit, b: Lit) -> Lit {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Lit, b: Lit) -> Lit {
        self.mux(a.min(b), !a.max(b), a.max(b))
    }

    pub fn mux(&mut self, select: Lit, high: Lit, low: Lit) -> Lit {
        if high == low {
            return high;
        }
        let (high, low) = (self.and(select, high), self.and(!select, low));
        self.or(high, low)
    }

    pub fn all(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        lits.into_iter().fold(Lit::TRUE, |all, lit| self.and(all, lit))
    }

    pub fn any(&mut self, lits: impl IntoIterator<Item = Lit>) -> Lit {
        !self.all(lits.into_iter().map(|lit| !lit))
    }

    /// When the and of two values is open, as an x is. Each comes with when it is open itself.
    pub fn is_open(&mut self, [(a, a_open), (b, b_open)]: [(Lit, Lit); 2]) -> Lit {
        if (a_open, b_open) == (Lit::FALSE, Lit::FALSE) {
            return Lit::FALSE;
        }
        let conditions = [(a_open, b_open), (a_open, a), (b_open, b)].map(|(x, y)| self.or(x, y));
        self.all(conditions)
    }

    /// The gates that the roots read, but not by way of one that `is_cut`. A latch reads its `next`, if it is given one.
    pub fn reached(
        &self,
        roots: impl IntoIterator<Item = Lit>,
        is_cut: impl Fn(usize) -> bool,
        next: impl Fn(usize) -> Option<Lit>,
    ) -> Vec<bool> {
        let mut reached = vec![false; self.gates.len()];
        let mut waiting: Vec<Lit> = roots.into_iter().collect();
        while let Some(lit) = waiting.pop() {
            match self.gates[lit.gate()] {
                _ if std::mem::replace(&mut reached[lit.gate()], true) || is_cut(lit.gate()) => {}
                Gate::And(a, b) => waiting.extend([a, b]),
                Gate::Latch(latch) => waiting.extend(next(latch)),
                _ => {}
            }
        }
        reached
    }

    /// Copies the gates of a settled graph, with `source` in place of each of its inputs and latches.
    pub fn import(&mut self, other: &Aig, source: impl Fn(Gate) -> Lit) -> Images {
        let mut images = Images(Vec::with_capacity(other.gates.len()));
        for &gate in &other.gates {
            images.0.push(match gate {
                Gate::Input(_) | Gate::Latch(_) => source(gate),
                Gate::And(a, b) => self.and(images.of(a), images.of(b)),
                Gate::False | Gate::Forward(_) => Lit::FALSE,
            });
        }
        images
    }
}

/// What each gate of an imported graph has become.
pub struct Images(Vec<Lit>);

impl Images {
    pub fn of(&self, lit: Lit) -> Lit {
        self.0[lit.gate()].inverted_if(lit.is_inverted())
    }
}
