//! Records, queues, arrays, functions, modules and imports, as other languages write them.

use super::{Habit, Recogniser, about_last, advice, respelt};
use crate::syntax::explain::Site;
use crate::syntax::lexer::Kind;

pub const RECOGNISERS: &[Recogniser] = &[import, written_type, record, queue, array, function, component];

fn import(site: &Site) -> Option<Habit> {
    let forms = "write `import arbiters;`, or a file in quotes: `import \"parts.ptx\";`";
    let is_begun = site.construct() == Some("import");
    Some(match (site.word(0), site.word(1)) {
        ("#" | "`", "include") if site.expects("import") => {
            let habit = advice(site, "a library is read with `import`", forms);
            if site.token(2)?.kind == Kind::String { habit.reading(site, 0, 3, &[Kind::Skipped]) } else { habit }
        }
        ("from", library) if site.expects("import") && site.word(2) == "import" => {
            advice(site, "an `import` names a whole library", format!("write `import {library};`"))
        }
        (".", "ptx") if is_begun => {
            let quoted = format!("\"{}.ptx\"", site.word(-1));
            advice(site, "a file's name stands in quotes", format!("write `import {quoted};`"))
                .fix(site.token(-1)?.span.to(site.token(1)?.span), &quoted)
        }
        ("'" | "<", _) if site.word(-1) == "import" => advice(site, "a file's name stands in double quotes", forms),
        ("." | ":" | "/" | "," | "as" | "from", _) if is_begun => {
            advice(site, "an `import` names one whole library, whose names need no prefix", forms)
        }
        _ => return None,
    })
}

fn written_type(site: &Site) -> Option<Habit> {
    let (part, is_alias) = (site.part(), site.construct() == Some("type"));
    let declares = matches!(site.construct(), Some("var" | "input" | "output" | "def" | "component"));
    if !(is_alias || declares && !site.has("=") || site.item() == "record") {
        return None;
    }
    let start = part.iter().rposition(|token| matches!(token.fixed(), ":" | "of" | "="))? + 1;
    let word = |offset: isize| site.word(start as isize - part.len() as isize + offset);
    let (message, help) = match (word(0), word(1), site.word(0)) {
        (_, _, "{" | "enum" | "|") if is_alias => (
            "a record or an enum has a declaration of its own",
            "write `record Job { who: proc, size: 1..4 }` or `enum Phase { idle, busy }`",
        ),
        ("?", ..) | ("Option" | "Optional" | "optional" | "Maybe", "<" | "[", _) => {
            ("an optional type ends with `?`", "write `proc?`, or the name of any other type with a `?`")
        }
        ("queue" | "Queue" | "fifo" | "Fifo" | "list" | "List" | "Vec", "<", _) => {
            ("a queue's type has a size and an `of`", "write `queue(4) of proc`")
        }
        ("[", _, "..") => return None,
        ("array" | "Array", "[" | "<", _) | ("[", ..) | ("bool" | "proc", "[", "[") => {
            ("an array's axes follow its name, and not its type", "write `busy[proc]: bool`")
        }
        ("(", _, ",") => ("there are no tuples", "declare a record, as in `record Job { who: proc, size: 1..4 }`"),
        _ => return None,
    };
    Some(advice(site, message, help))
}

fn record(site: &Site) -> Option<Habit> {
    let (is_declaration, after_operand) = (site.item() == "record" && site.bracket().1 == "{", site.expects("&&"));
    let target = site.part().first().map_or("", |first| &site.text[first.span.range()]);
    Some(match (site.word(-1), site.word(0)) {
        (_, "typedef") if site.expects("record") && matches!(site.word(1), "struct" | "enum") => advice(
            site,
            "a record or an enum has a declaration of its own",
            "write `record Job { who: proc, size: 1..4 }` or `enum Phase { idle, busy }`",
        ),
        (_, "typedef") if site.expects("type") && site.word(2) != "=" => {
            advice(site, "another name for a type is declared with `type`", "write `type Length = 1..4;`")
        }
        ("=" | "(" | ",", "{") if site.expects("HOLE") && site.token(1)?.is_name() && site.word(2) == ":" => {
            advice(site, "a record is built by its name", format!("write `Name({}: ...)`", site.word(1)))
        }
        (_, ";") if is_declaration && site.expects(",") => respelt(site, 0, "the end of a field", ",")?,
        (_, "[") if is_declaration && site.expects(":") => {
            advice(site, "a field has no axes", "declare an array of records, as in `var jobs[proc]: Job = ...;`")
        }
        (_, "=") if is_declaration => advice(site, "a field has no default", "each is given where a record is built"),
        (_, "=") if matches!(site.word(-2), "(" | ",") && site.declares("record", site.bracket().0) => {
            respelt(site, 0, "the sign before a field's value", ":")?
        }
        (name, "{")
            if after_operand && site.word(2) == ":" && site.token(-1)?.is_name() && site.token(1)?.is_name() =>
        {
            advice(site, "a record is built with parentheses", format!("write `{name}({}: ...)`", site.word(1)))
        }
        (last, ".")
            if (last == "'" || site.expects("'")) && site.word(2) != "(" && !site.declares("process", target) =>
        {
            let help = format!("build the new one, as in `{target}' = Name({}: ..., ...);`", site.word(1));
            advice(site, "a record is assigned whole", help)
        }
        _ => return None,
    })
}

fn queue(site: &Site) -> Option<Habit> {
    let call = |function: &str, queue: &str| match function {
        "len" | "size" | "length" | "empty" | "is_empty" => Some(format!("len({queue})")),
        "head" | "front" | "first" | "peek" => Some(format!("head({queue})")),
        "tail" | "pop" | "pop_front" | "dequeue" | "deq" => Some(format!("{queue}' = tail({queue});")),
        "push" | "push_back" | "append" | "enqueue" | "enq" => Some(format!("{queue}' = push({queue}, x);")),
        _ => None,
    };
    let no_methods = |call: String| advice(site, "a queue has functions, and no methods", format!("write `{call}`"));
    Some(match site.word(0) {
        "." if site.expects("'") && site.word(2) == "(" => no_methods(call(site.word(1), site.word(-1))?),
        "(" if site.word(-2) == "." => no_methods(call(site.word(-1), site.word(-3))?),
        "(" if site.expects("'") => {
            let call = call(site.word(-1), site.word(1))?;
            about_last(site, "a queue changes only by an assignment", format!("write `{call}`"))?
        }
        "in" if site.expects("&&") && site.token(1)?.is_name() && !site.has("for") => {
            let help = format!("for a queue, write `exists(n in 0..len({0}) - 1: {0}[n] == x)`", site.word(1));
            advice(site, "`in` only binds a name, and is no test", help).unless_a_token_is_missing()
        }
        _ => return None,
    })
}

fn array(site: &Site) -> Option<Habit> {
    let construct = site.construct().unwrap_or_default();
    Some(match (site.word(-1), site.word(0)) {
        ("=", "{") if matches!(construct, "const" | "var" | "init") => {
            advice(site, "a list stands in square brackets", "write `[2, 1, 1]`, or `[]` for an empty queue")
        }
        (_, ":") if construct == "const" && site.expects("=") => {
            advice(site, "a constant has no written type", "write `const N = 3;` or `const WEIGHT[proc] = [2, 1, 1];`")
        }
        (_, "for") if site.expects("&&") && matches!(site.bracket().1, "[" | "(") && site.word(2) == "in" => {
            advice(site, "the binders come first", "write `[p in proc: req[p]]`, or `sum(p in proc: age[p])`")
                .unless_a_token_is_missing()
        }
        _ => return None,
    })
}

fn function(site: &Site) -> Option<Habit> {
    let is_head = site.construct() == Some("def") && !site.has("=");
    let lets = "write `def name = { let a = ...; result };`";
    let is_parameter = (is_head || site.construct() == Some("component")) && site.bracket().1 == "(";
    let begins_parameter = |offset| is_parameter && matches!(site.word(offset), "(" | ",");
    let fixed = |offset: isize| {
        let help = format!("write `{}: {}`", site.word(offset + 1), site.word(offset));
        advice(site, "a parameter's name comes first", help)
    };
    Some(match (site.word(-1), site.word(0)) {
        (_, "const" | "bool" | "proc") if begins_parameter(-1) && site.token(1)?.is_name() => fixed(0),
        ("sort" | "type", _) if begins_parameter(-2) && site.token(0)?.is_name() => fixed(-1),
        (name, ")" | ",") if begins_parameter(-2) && site.expects(":") => {
            advice(site, "a parameter needs a type", format!("write `{name}: proc`, `{name}: 0..3` or `{name}: const`"))
        }
        (name, "<") if matches!(site.word(-2), "def" | "component") => advice(
            site,
            "a sort or a type is a parameter like any other",
            format!("write `{name}(S: sort, T: type, values[S]: T)`"),
        ),
        (")", "{") if is_head && site.expects("=") => {
            advice(site, "a `def` is an equation", "write `def name(...) = result;`, or `= { let a = ...; result };`")
        }
        (_, ":" | "->") if is_head && site.expects("=") => {
            advice(site, "a `def` has no written type", "write `def twice(n: 0..3) = 2 * n;`")
        }
        (name, "[") if is_head && site.word(-2) == "def" => advice(
            site,
            "a `def` has no axes",
            format!("write `def {name}(p: proc) = ...;`, or for an array `def {name} = [p in proc: ...];`"),
        ),
        ("return", _) if site.expects("&&") => about_last(site, "there is no `return`", lets)?,
        (_, ";") if site.bracket() == ("=", "{") && site.word(1) == "}" && site.expects("}") => {
            advice(site, "the result of a `def` has no `;`", lets).reading(site, 0, 1, &[]).fix(site.span(), "")
        }
        ("=" | "{", "let") if site.expects("HOLE") => {
            advice(site, "a `let` stands in a rule's block, or at the start of a `def`'s", lets)
                .unless_a_token_is_missing()
        }
        _ => return None,
    })
}

fn component(site: &Site) -> Option<Habit> {
    let (construct, at_top) = (site.construct().unwrap_or_default(), site.expects("processes"));
    let is_use = construct == "process" && site.has("=");
    Some(match site.word(0) {
        "input" | "output" if site.item() == "component" && site.expects("when") => advice(
            site,
            "a component has no signals of its own",
            "it reads its parameters, such as `asks[S]: bool`, and gives its results as `def`s",
        )
        .unless_a_token_is_missing(),
        "[" if construct == "component" && site.expected == ["("] => advice(
            site,
            "a component has no instances of its own",
            format!("a process has them, as in `process leaf[i] = {}(...);`", site.word(-1)),
        ),
        "(" if construct == "process" && site.expects("=") => advice(
            site,
            "a process has no parameters",
            "declare `component Name(parameters) { ... }`, and write `process name = Name(arguments);`",
        ),
        "module" if at_top && site.word(2) == "(" => respelt(site, 0, "a process with parameters", "component")?,
        _ if is_use && site.word(-1) == "new" && site.token(0)?.is_name() => {
            about_last(site, "there is no `new`", "write the component's name alone")?
        }
        ":" if construct == "process" && site.expects("=") => respelt(site, 0, "the sign before a component", "=")?,
        ":" | "=" if is_use && matches!(site.word(-2), "(" | ",") => {
            advice(site, "arguments have no names", "give them in the order of the parameters")
        }
        "." | ":" if is_use && site.word(-2) == "=" => {
            about_last(site, "an imported name needs no prefix", "write the component's name alone")?
        }
        name if at_top && name.starts_with(char::is_uppercase) && site.token(1)?.is_name() && site.word(2) == "(" => {
            let help = format!("write `process {} = {name}(...);`", site.word(1));
            advice(site, "a component is used through `process`", help)
        }
        _ => return None,
    })
}
