//! How many processes have to be kept so that an evaluation goes the same way once all others are dropped.

use crate::diagnostic::Span;

/// The witnesses of one outcome. With them, and whichever others are kept, evaluation has that outcome or is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cost {
    /// The outcome cannot happen.
    Impossible,
    Processes(u64),
    /// No number will do, because of this construct.
    Unbounded(Span, &'static str),
}

pub const FREE: Cost = Cost::Processes(0);

impl Cost {
    /// Of both outcomes together.
    pub fn plus(self, other: Cost) -> Cost {
        match (self, other) {
            (Cost::Impossible, _) | (_, Cost::Impossible) => Cost::Impossible,
            (unbounded @ Cost::Unbounded(..), _) | (_, unbounded @ Cost::Unbounded(..)) => unbounded,
            (Cost::Processes(a), Cost::Processes(b)) => Cost::Processes(a.saturating_add(b)),
        }
    }

    /// Without this many witnesses that are counted elsewhere.
    pub fn minus(self, counted: u64) -> Cost {
        if let Cost::Processes(count) = self { Cost::Processes(count - counted) } else { self }
    }

    /// Of whichever outcome it is.
    pub fn or(self, other: Cost) -> Cost {
        match (self, other) {
            (Cost::Impossible, only) | (only, Cost::Impossible) => only,
            (unbounded @ Cost::Unbounded(..), _) | (_, unbounded @ Cost::Unbounded(..)) => unbounded,
            (Cost::Processes(a), Cost::Processes(b)) => Cost::Processes(a.max(b)),
        }
    }

    /// Of up to `times` such outcomes, or of any number. That includes none at all.
    pub fn repeated(self, times: Option<u64>, span: Span) -> Cost {
        match (self, times) {
            (Cost::Impossible | FREE, _) => FREE,
            (Cost::Processes(each), Some(times)) => Cost::Processes(each.saturating_mul(times)),
            (Cost::Processes(_), None) => {
                Cost::Unbounded(span, "something that needs another process for each process")
            }
            (Cost::Unbounded(..), _) => self,
        }
    }
}

/// The cost of each outcome of an expression or a statement. Any value but `false` counts as `yes`.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    pub yes: Cost,
    pub no: Cost,
    pub error: Cost,
}

impl Costs {
    /// Of something that cannot fail, whatever its value.
    pub fn of(value: Cost) -> Costs {
        Costs { yes: value, no: value, error: Cost::Impossible }
    }

    pub fn constant(truth: bool) -> Costs {
        let costs = Costs { no: Cost::Impossible, ..Costs::of(FREE) };
        if truth { costs } else { costs.negated() }
    }

    pub fn value(self) -> Cost {
        self.yes.or(self.no)
    }

    pub fn negated(self) -> Costs {
        Costs { yes: self.no, no: self.yes, ..self }
    }

    /// `self && right`. If the right side is false, the left may go either way.
    pub fn and(self, right: Costs) -> Costs {
        let no_on_the_right = if self.yes == Cost::Impossible { Cost::Impossible } else { right.no };
        Costs {
            yes: self.yes.plus(right.yes),
            no: self.no.or(no_on_the_right),
            error: self.error.or(self.yes.plus(right.error)),
        }
    }

    /// `if self { then } else { otherwise }`
    pub fn choose(self, then: Costs, otherwise: Costs) -> Costs {
        let either = |then, otherwise| self.yes.plus(then).or(self.no.plus(otherwise));
        Costs {
            yes: either(then.yes, otherwise.yes),
            no: either(then.no, otherwise.no),
            error: self.error.or(either(then.error, otherwise.error)),
        }
    }

    /// Whichever of the two is evaluated.
    pub fn or(self, other: Costs) -> Costs {
        Costs::of(FREE).choose(self, other)
    }

    /// Both are evaluated, and both values matter.
    pub fn then(self, later: Costs) -> Costs {
        let error = self.error.or(self.value().plus(later.error));
        Costs { error, ..Costs::of(self.value().plus(later.value())) }
    }

    /// Followed by an operation that fails on some values.
    pub fn may_fail(self) -> Costs {
        Costs { error: self.error.or(self.value()), ..self }
    }
}
