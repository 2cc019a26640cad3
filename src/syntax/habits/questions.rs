//! Claims, fairness, measures and loads, as temporal logics and other tools write them.

use super::{Habit, Recogniser, about_last, advice};
use crate::syntax::explain::Site;
use crate::syntax::lexer::Kind;

pub const RECOGNISERS: &[Recogniser] = &[claim, fairness, measure, load];

fn claim(site: &Site) -> Option<Habit> {
    if site.construct() != Some("property") || !site.expects("&&") {
        return None;
    }
    let again = "`true leadsto P` says that P comes again and again, and `Q leadsto P` that it follows each Q";
    match (site.word(-1), site.word(0)) {
        ("]", "<>") if site.word(-2) == "[" => Some(advice(site, "there is no `[] <>`", again)),
        (word @ ("eventually" | "s_eventually" | "F" | "AF" | "GF"), _) | (word @ ("G" | "AG"), "F" | "AF") => {
            about_last(site, format!("there is no `{word}`"), again)
        }
        (word @ ("G" | "AG" | "globally"), _) => about_last(site, format!("there is no `{word}`"), "write `always P`"),
        (word @ ("EF" | "cover"), _) => about_last(site, format!("there is no `{word}`"), "write `reachable P`"),
        (_, "~" | "|" | "leads") if matches!(site.word(1), ">" | "->" | "=>" | "to") && site.expects("leadsto") => {
            Some(advice(site, "what must follow is written with `leadsto`", "write `P leadsto Q`, or add `within N`"))
        }
        ("never", _) => about_last(site, "there is no `never`", "write `always !P`"),
        (word @ ("average" | "chance" | "delay" | "quantile" | "total"), _) if site.word(-2) == ":" => about_last(
            site,
            format!("`{word}` stands in a `measure`, not in a `property`"),
            "write `measure` for `property`; `at least` and `at most` make a claim of it",
        ),
        _ => None,
    }
}

fn fairness(site: &Site) -> Option<Habit> {
    Some(match (site.word(-1), site.word(0), site.word(1)) {
        ("fair", "strong", _) => advice(site, "`strong` comes before `fair`", "write `strong fair rule`")
            .reading(site, -1, 2, &[Kind::Fixed("strong"), Kind::Fixed("fair")])
            .fix(site.token(-1)?.span.to(site.span()), "strong fair"),
        (_, "weak" | "weakly", "fair") if site.expects("fair") => {
            advice(site, "`fair` alone is weak fairness", "write `fair rule`")
                .reading(site, 0, 1, &[])
                .fix(site.span().to(site.token(1)?.span), "fair")
        }
        (_, "compassion" | "compassionate", "rule") if site.expects("strong") => {
            advice(site, "compassion is called strong fairness", "write `strong fair rule`")
                .reading(site, 0, 1, &[Kind::Fixed("strong"), Kind::Fixed("fair")])
                .fix(site.span(), "strong fair")
        }
        _ => return None,
    })
}

fn measure(site: &Site) -> Option<Habit> {
    if site.construct() != Some("measure") {
        return None;
    }
    match (site.word(-2), site.word(-1), site.word(0)) {
        ("average" | "mean", "delay", _) if site.expects("&&") => {
            about_last(site, "a `delay` is a mean already", "write `delay P until Q`, with no word before it")
        }
        ("/" | "per", "average", _) if site.expects("&&") => {
            about_last(site, "a ratio has one `average`", "write `average E per F`")
        }
        ("%", "of", _) => about_last(site, "a quantile is a fraction", "write `quantile 0.99 of delay P until Q`"),
        (_, ":", "max" | "longest" | "worst") if site.expects("delay") && site.word(1) == "delay" => Some(advice(
            site,
            "the longest delay is found by a claim",
            "`ptxc verify` gives the least bound that holds for `property name: P leadsto Q within 20;`",
        )),
        _ => None,
    }
}

fn load(site: &Site) -> Option<Habit> {
    if site.item() != "load" || !site.expects("emit") {
        return None;
    }
    let habit = match site.word(0) {
        "when" | "otherwise" => advice(site, "a load has no rules", "its block runs in every step; write `if`"),
        word @ ("const" | "def" | "init") => advice(
            site,
            format!("a load has no `{word}`"),
            "declare it at the top level, or name the value with `let`; a load may begin with `var`s",
        ),
        "var" => advice(
            site,
            "a load's variables stand at the start of its block",
            "one for each process is an array, as in `var on[proc]: bool = false;`",
        ),
        _ => return None,
    };
    Some(habit.unless_a_token_is_missing())
}
