//! Every word that the language gives a meaning. The editors' grammars are tested against these lists.

/// Reserved: none can be a name.
pub const KEYWORDS: &[&str] = &[
    "always",
    "assume",
    "bool",
    "const",
    "def",
    "else",
    "emit",
    "enum",
    "false",
    "for",
    "if",
    "in",
    "init",
    "input",
    "leadsto",
    "let",
    "model",
    "none",
    "otherwise",
    "output",
    "proc",
    "process",
    "processes",
    "property",
    "reachable",
    "schedule",
    "true",
    "var",
    "when",
    "where",
    "within",
];

/// Keywords in one place of the grammar, and names everywhere else.
pub const CONTEXTUAL_KEYWORDS: &[&str] = &[
    "any",
    "at",
    "automaton",
    "average",
    "before",
    "chance",
    "drives",
    "fair",
    "holds",
    "interleaved",
    "least",
    "load",
    "measure",
    "most",
    "on",
    "rule",
    "sort",
    "start",
    "state",
    "synchronous",
    "total",
    "under",
    "until",
];

/// How a transition of an automaton treats its register. The parser reads them as names.
pub const REGISTER_MODES: &[&str] = &["fresh", "new", "read"];

/// Not reserved. The conversion `proc(n)` is spelt with a keyword.
pub const BUILT_INS: &[&str] = &[
    "abs",
    "argmax",
    "argmin",
    "count",
    "deadlocked",
    "dist",
    "exists",
    "flip",
    "floor",
    "forall",
    "id",
    "max",
    "min",
    "moves",
    "next",
    "past",
    "pow",
    "prev",
    "shuffle",
    "sum",
    "uniform",
    "weighted",
];

/// How a built-in is written, and what it means.
pub fn built_in_usage(name: &str) -> Option<(&'static [&'static str], &'static str)> {
    Some(match name {
        "abs" => (&["abs(a)"], "the magnitude of a number"),
        "argmax" => (&["argmax(p in proc: value)"], "the element with the greatest value; one binder, and no tie"),
        "argmin" => (&["argmin(p in proc: value)"], "the element with the least value; one binder, and no tie"),
        "count" => (&["count(p in proc: condition)"], "how many elements satisfy the condition"),
        "deadlocked" => (&["deadlocked()"], "whether no instance has a rule whose guard holds"),
        "dist" => (&["dist(p, q)"], "the number of steps forward round the ring from p to q, 0 to K - 1"),
        "exists" => (&["exists(p in proc: condition)"], "whether some element satisfies the condition"),
        "flip" => (&["flip(probability)"], "a draw that is true with this probability"),
        "floor" => (&["floor(a)"], "the greatest integer that is at most a"),
        "forall" => (&["forall(p in proc: condition)"], "whether every element satisfies the condition"),
        "id" => (&["id(p)"], "the number of a process, 1 to K"),
        "max" => (&["max(a, b)", "max(p in proc: value)"], "the greater of two numbers, or the greatest value"),
        "min" => (&["min(a, b)", "min(p in proc: value)"], "the lesser of two numbers, or the least value"),
        "moves" => (&["moves(arbiter)", "moves(client[p])"], "whether this instance of a process moves in the step"),
        "next" => (&["next(p)"], "the process after p in the ring"),
        "past" => (&["past(condition)"], "the condition's value in the step before, and false in the first step"),
        "pow" => (&["pow(a, n)"], "a to the power of the integer n"),
        "prev" => (&["prev(p)"], "the process before p in the ring"),
        "shuffle" => {
            (&["shuffle()", "shuffle(Sort)"], "a draw of an array over `proc` that holds 1 to K in random order")
        }
        "sum" => (&["sum(p in proc: value)"], "the sum of the values"),
        "uniform" => (&["uniform(p in proc where condition)"], "a draw of one element, each as likely; one binder"),
        "weighted" => {
            (&["weighted(p in proc: weight)"], "a draw of one element, in proportion to its weight; one binder")
        }
        _ => return None,
    })
}
