//! The built-in functions: how each is written, and what a call of it becomes. Their names are not reserved.

use super::{Aggregate, Arithmetic, Identity, Unary};

#[derive(Clone, Copy)]
pub enum Operation {
    /// From a number to a number.
    Unary(Unary),
    /// From two numbers to a number.
    Arithmetic(Arithmetic),
    Identity(Identity),
    Aggregate(Aggregate),
    Flip,
    Uniform,
    Weighted,
    Shuffle,
    Moves,
    Past,
    Deadlocked,
    Int,
    Queue(QueueFunction),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum QueueFunction {
    Len,
    Head,
    Tail,
    Push,
}

pub struct BuiltIn {
    pub name: &'static str,
    /// What stands between the parentheses in each form, and what that form is.
    pub forms: &'static [(&'static str, Operation)],
    pub meaning: &'static str,
}

/// The conversion `proc(n)` is spelt with a keyword. The editors' grammars are tested against this table.
#[rustfmt::skip]
pub const BUILT_INS: &[BuiltIn] = &[
    BuiltIn { name: "abs", forms: &[("a", Operation::Unary(Unary::Abs))], meaning: "the magnitude of a number" },
    BuiltIn { name: "argmax", forms: &[("p in proc: value", Operation::Aggregate(Aggregate::Argmax))],
        meaning: "the element with the greatest value; one binder, and no tie" },
    BuiltIn { name: "argmin", forms: &[("p in proc: value", Operation::Aggregate(Aggregate::Argmin))],
        meaning: "the element with the least value; one binder, and no tie" },
    BuiltIn { name: "count", forms: &[("p in proc: condition", Operation::Aggregate(Aggregate::Count))],
        meaning: "how many elements satisfy the condition" },
    BuiltIn { name: "deadlocked", forms: &[("", Operation::Deadlocked)],
        meaning: "whether no instance has a rule whose guard holds" },
    BuiltIn { name: "dist", forms: &[("p, q", Operation::Identity(Identity::Dist))],
        meaning: "the number of steps forward round the ring from p to q, 0 to K - 1" },
    BuiltIn { name: "exists", forms: &[("p in proc: condition", Operation::Aggregate(Aggregate::Exists))],
        meaning: "whether some element satisfies the condition" },
    BuiltIn { name: "flip", forms: &[("probability", Operation::Flip)],
        meaning: "a draw that is true with this probability" },
    BuiltIn { name: "floor", forms: &[("a", Operation::Unary(Unary::Floor))],
        meaning: "the greatest integer that is at most a" },
    BuiltIn { name: "forall", forms: &[("p in proc: condition", Operation::Aggregate(Aggregate::Forall))],
        meaning: "whether every element satisfies the condition" },
    BuiltIn { name: "head", forms: &[("queue", Operation::Queue(QueueFunction::Head))],
        meaning: "the first element of a queue, or `none` if it is empty" },
    BuiltIn { name: "id", forms: &[("p", Operation::Identity(Identity::Id))],
        meaning: "the number of a process, 1 to K" },
    BuiltIn { name: "int", forms: &[("condition", Operation::Int)], meaning: "1 if the condition holds, and else 0" },
    BuiltIn { name: "len", forms: &[("queue", Operation::Queue(QueueFunction::Len))],
        meaning: "the number of elements in a queue" },
    BuiltIn { name: "max",
        forms: &[("a, b", Operation::Arithmetic(Arithmetic::Max)), ("p in proc: value", Operation::Aggregate(Aggregate::Max))],
        meaning: "the greater of two numbers, or the greatest value" },
    BuiltIn { name: "min",
        forms: &[("a, b", Operation::Arithmetic(Arithmetic::Min)), ("p in proc: value", Operation::Aggregate(Aggregate::Min))],
        meaning: "the lesser of two numbers, or the least value" },
    BuiltIn { name: "moves", forms: &[("arbiter", Operation::Moves), ("client[p]", Operation::Moves)],
        meaning: "whether this instance of a process moves in the step" },
    BuiltIn { name: "next", forms: &[("p", Operation::Identity(Identity::Next))],
        meaning: "the process after p in the ring" },
    BuiltIn { name: "past", forms: &[("condition", Operation::Past)],
        meaning: "the condition's value in the step before, and false in the first step" },
    BuiltIn { name: "pow", forms: &[("a, n", Operation::Arithmetic(Arithmetic::Power))],
        meaning: "a to the power of the integer n" },
    BuiltIn { name: "prev", forms: &[("p", Operation::Identity(Identity::Prev))],
        meaning: "the process before p in the ring" },
    BuiltIn { name: "push", forms: &[("queue, element", Operation::Queue(QueueFunction::Push))],
        meaning: "the queue with one more element at its end; it must have room" },
    BuiltIn { name: "shuffle", forms: &[("", Operation::Shuffle), ("Sort", Operation::Shuffle)],
        meaning: "a draw of an array over `proc` that holds 1 to K in random order" },
    BuiltIn { name: "sum", forms: &[("p in proc: value", Operation::Aggregate(Aggregate::Sum))],
        meaning: "the sum of the values" },
    BuiltIn { name: "tail", forms: &[("queue", Operation::Queue(QueueFunction::Tail))],
        meaning: "the queue without its first element; it must have one" },
    BuiltIn { name: "uniform", forms: &[("p in proc where condition", Operation::Uniform)],
        meaning: "a draw of one element, each as likely; one binder" },
    BuiltIn { name: "weighted", forms: &[("p in proc: weight", Operation::Weighted)],
        meaning: "a draw of one element, in proportion to its weight; one binder" },
];

impl BuiltIn {
    pub fn named(name: &str) -> Option<&'static BuiltIn> {
        BUILT_INS.iter().find(|built_in| built_in.name == name)
    }

    /// A call in each form.
    pub fn usage(&self) -> Vec<String> {
        self.forms.iter().map(|(arguments, _)| format!("{}({arguments})", self.name)).collect()
    }

    /// What a call of this name can be, with binders or with plain arguments.
    pub fn operation(name: &str, has_binders: bool) -> Option<Operation> {
        let takes_binders =
            |operation| matches!(operation, Operation::Aggregate(_) | Operation::Uniform | Operation::Weighted);
        BuiltIn::named(name)?.forms.iter().map(|form| form.1).find(|&operation| takes_binders(operation) == has_binders)
    }
}
