//! Values that may be known only in part.

use crate::base::Linear;

pub type GroupId = usize;

/// `None` is "perhaps".
pub type Truth = Option<bool>;

pub fn both(a: Truth, b: Truth) -> Truth {
    if a == Some(false) || b == Some(false) { Some(false) } else { a.and(b) }
}

pub fn not(truth: Truth) -> Truth {
    truth.map(|truth| !truth)
}

/// Any one of a group, which differs from those of lower rank that are in scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub group: GroupId,
    pub rank: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Who {
    Nobody,
    Single(GroupId),
    Member(Member),
    /// A process that has no pin, and is not this member.
    Stranger(Option<Member>),
    Anyone {
        or_nobody: bool,
    },
}

impl Who {
    pub fn is_known(self) -> bool {
        matches!(self, Who::Nobody | Who::Single(_) | Who::Member(_))
    }

    pub fn group(self) -> Option<GroupId> {
        match self {
            Who::Single(group) | Who::Member(Member { group, .. }) => Some(group),
            _ => None,
        }
    }

    pub fn may_be_nobody(self) -> bool {
        matches!(self, Who::Nobody | Who::Anyone { or_nobody: true })
    }
}

/// A number between two forms. A missing end is unbounded.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number {
    pub low: Option<Linear>,
    pub high: Option<Linear>,
    /// Whether it is known to be an integer.
    pub whole: bool,
    /// The process whose id it is.
    pub id_of: Option<Who>,
}

impl Number {
    pub fn between(low: Linear, high: Linear) -> Number {
        Number { low: Some(low), high: Some(high), whole: true, id_of: None }
    }

    pub fn integer(form: Linear) -> Number {
        Number::between(form.clone(), form)
    }

    pub fn exact(&self) -> Option<&Linear> {
        self.low.as_ref().filter(|_| self.low == self.high)
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.exact()?.as_constant()?.to_i64()
    }

    pub fn negated(&self) -> Number {
        let negate = |end: &Option<Linear>| end.as_ref().map(|end| -end);
        Number { low: negate(&self.high), high: negate(&self.low), whole: self.whole, id_of: None }
    }

    pub fn plus(&self, other: &Number) -> Number {
        let add = |a: &Option<Linear>, b: &Option<Linear>| Some(a.as_ref()? + b.as_ref()?);
        let whole = self.whole && other.whole;
        Number { low: add(&self.low, &other.low), high: add(&self.high, &other.high), whole, id_of: None }
    }

    pub fn minus(&self, other: &Number) -> Number {
        self.plus(&other.negated())
    }
}

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Number::integer(value.into())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// A Boolean or an enum member, if it is known.
    Finite(Option<i64>),
    Number(Number),
    Process(Who),
}

impl From<Truth> for Value {
    fn from(truth: Truth) -> Value {
        Value::Finite(truth.map(i64::from))
    }
}

impl Value {
    pub fn truth(&self) -> Truth {
        self.as_i64().map(|value| value != 0)
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self {
            Value::Finite(value) => *value,
            Value::Number(number) => number.as_i64(),
            Value::Process(_) => None,
        }
    }

    pub fn is_known(&self) -> bool {
        match self {
            Value::Finite(value) => value.is_some(),
            Value::Number(number) => number.exact().is_some(),
            Value::Process(who) => who.is_known(),
        }
    }

    pub fn into_number(self) -> Number {
        let Value::Number(number) = self else { unreachable!("the model is typed") };
        number
    }

    pub fn who(&self) -> Who {
        let Value::Process(who) = self else { unreachable!("the model is typed") };
        *who
    }

    pub fn member(&self) -> Option<Member> {
        if let Value::Process(Who::Member(member)) = self { Some(*member) } else { None }
    }

    /// Without what it says of members in passing, which means nothing once they leave the scope.
    pub fn detached(self) -> Value {
        match self {
            Value::Number(number) => Value::Number(Number { id_of: None, ..number }),
            Value::Process(Who::Stranger(_)) => Value::Process(Who::Stranger(None)),
            other => other,
        }
    }
}
