//! What a claim says of each step, and what is asked of those marks. The searches know nothing else of a claim.

use crate::ir::Family;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Marks(u8);

impl Marks {
    /// P of `P leadsto Q`, or of `always P => Q`.
    pub const PREMISE: Marks = Marks(1);
    /// Q of `P leadsto Q`.
    pub const GOAL: Marks = Marks(2);
    /// The step settles the claim: it refutes `always` or `before`, or it proves `reachable`.
    pub const DECISIVE: Marks = Marks(4);
    /// The marks are a machine's last outputs, with these names.
    pub const NAMES: [&str; 3] = ["(premise)", "(goal)", "(decisive)"];

    pub fn families() -> Vec<Family> {
        Marks::NAMES.map(|name| Family { name: name.to_owned(), axes: Vec::new(), spellings: Vec::new() }).into()
    }

    /// Of a single mark, in [`Marks::NAMES`].
    pub fn position(self) -> usize {
        self.0.trailing_zeros() as usize
    }

    /// Those among the true signals of a step, if the marks start at the signal `first`.
    pub fn among(signals: impl IntoIterator<Item = u32>, first: u32) -> Marks {
        Marks(signals.into_iter().filter_map(|signal| signal.checked_sub(first)).map(|position| 1 << position).sum())
    }

    #[inline]
    pub fn has(self, mark: Marks) -> bool {
        self.0 & mark.0 != 0
    }

    pub fn with(self, more: Marks) -> Marks {
        Marks(self.0 | more.0)
    }

    /// Whether a wait for the goal begins in this step and outlasts it.
    pub fn starts_wait(self) -> bool {
        self.has(Marks::PREMISE) && !self.has(Marks::GOAL)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// No step is decisive.
    Never,
    /// Some step is.
    Sometimes,
    /// The goal surely comes within this many steps of each premise.
    Within(u64),
    /// It comes with probability 1, on every fair schedule.
    Eventually,
}
