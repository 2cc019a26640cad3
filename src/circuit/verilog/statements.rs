//! Where procedures and their statements begin and end.

use std::ops::Range;

use super::keywords::is_name;
use super::tokens::Tokens;

pub const CASES: [&str; 3] = ["case", "casez", "casex"];
pub const LOOPS: [&str; 6] = ["for", "foreach", "while", "repeat", "do", "forever"];
const CLOSERS: [&str; 5] = ["end", "endcase", "join", "join_any", "join_none"];

/// Where the statement that begins here ends.
pub fn after_statement(tokens: &Tokens, mut at: usize) -> Option<usize> {
    let (mut depth, mut open_ifs, mut open_dos) = (0usize, 0usize, 0usize);
    loop {
        let token = tokens.get(at);
        match token {
            "" => return None,
            "fork" if ["wait", "disable"].contains(&tokens.before(at, 1)) => {}
            "begin" | "fork" | "case" | "casez" | "casex" => depth += 1,
            _ if CLOSERS.contains(&token) => depth = depth.checked_sub(1)?,
            _ if depth > 0 => {}
            "if" => open_ifs += 1,
            "assert" | "assume" | "expect" => {
                let open = tokens.find(at..tokens.all().end, |token| token == "(")?;
                open_ifs += usize::from(tokens.get(tokens.after(open)) != ";");
            }
            "else" => open_ifs = open_ifs.saturating_sub(1),
            "do" => open_dos += 1,
            "while" if [";", "end"].contains(&tokens.before(at, 1)) => open_dos = open_dos.saturating_sub(1),
            _ => {}
        }
        at = tokens.after(at);
        at += if token == "end" && tokens.get(at) == ":" { 2 } else { 0 };
        let goes_on = tokens.get(at) == "else" && open_ifs > 0 || tokens.get(at) == "while" && open_dos > 0;
        if depth == 0 && (token == ";" || CLOSERS.contains(&token)) && !goes_on {
            return Some(at);
        }
    }
}

/// An `initial` or `always` block, a function or a task.
pub struct Procedure<'a> {
    pub keyword: &'a str,
    pub tokens: Range<usize>,
}

impl Procedure<'_> {
    pub fn is_always(&self) -> bool {
        self.keyword.starts_with("always")
    }

    pub fn is_function(&self) -> bool {
        self.keyword == "function"
    }

    pub fn is_subroutine(&self) -> bool {
        ["function", "task"].contains(&self.keyword)
    }

    /// Whether a call of it may set an argument.
    pub fn has_outputs(&self, tokens: &Tokens) -> bool {
        self.tokens.clone().any(|at| ["output", "inout", "ref"].contains(&tokens.get(at)))
    }

    /// Where a subroutine has its name.
    pub fn name(&self, tokens: &Tokens) -> Option<usize> {
        let end = tokens.find(self.tokens.clone(), |token| ["(", ";"].contains(&token));
        end.filter(|_| self.is_subroutine()).map(|end| end - 1)
    }

    /// What an `always` block waits for, which is empty for `@*`.
    pub fn events(&self, tokens: &Tokens) -> Option<Range<usize>> {
        let first = self.tokens.start + 2;
        let events = tokens.inside(first).unwrap_or(first..first + 1);
        let is_implicit = events.len() == 1 && tokens.get(events.start) == "*";
        (self.is_always() && tokens.get(first - 1) == "@").then_some(if is_implicit { first..first } else { events })
    }

    pub fn is_clocked(&self, tokens: &Tokens) -> bool {
        self.events(tokens).into_iter().flatten().any(|at| ["posedge", "negedge", "edge"].contains(&tokens.get(at)))
    }

    /// Without the events or the heading.
    pub fn body(&self, tokens: &Tokens) -> Range<usize> {
        let start = match self.events(tokens) {
            Some(_) => tokens.after(self.tokens.start + 2),
            None if self.is_subroutine() => {
                tokens.find(self.tokens.clone(), |token| token == ";").map_or(self.tokens.end, |end| end + 1)
            }
            None => self.tokens.start + 1,
        };
        start.min(self.tokens.end)..self.tokens.end
    }
}

/// In the order of the text.
pub fn procedures<'a>(tokens: &Tokens<'a>) -> Vec<Procedure<'a>> {
    let (mut procedures, mut at, last) = (Vec::new(), 0, tokens.all().end);
    while at < last {
        let keyword = tokens.get(at);
        let end = match keyword {
            "initial" | "always" | "always_ff" | "always_comb" | "always_latch" => {
                Some(after_statement(tokens, at).unwrap_or(last).min(last))
            }
            // One that is only imported has no end.
            "function" | "task" => tokens
                .find(at + 1..last, |token| ["function", "task", "endfunction", "endtask", ")"].contains(&token))
                .filter(|&end| tokens.get(end).starts_with("end"))
                .map(|end| end + 1),
            _ => None,
        };
        procedures.extend(end.map(|end| Procedure { keyword, tokens: at..end }));
        at = end.unwrap_or(at + 1);
    }
    procedures
}

pub fn enclosing<'p, 'a>(procedures: &'p [Procedure<'a>], at: usize) -> Option<&'p Procedure<'a>> {
    let position = procedures.partition_point(|procedure| procedure.tokens.end <= at);
    procedures.get(position).filter(|procedure| procedure.tokens.contains(&at))
}

/// The statements that hold no other, each through its `;`. An assertion counts as one with its first action.
pub fn simple_statements(tokens: &Tokens, body: Range<usize>) -> Vec<Range<usize>> {
    let (mut statements, mut at) = (Vec::new(), body.start);
    while at < body.end {
        at = match (tokens.get(at), tokens.get(at + 1)) {
            ("begin" | "end", ":") => at + 3,
            ("if" | "for" | "foreach" | "while" | "repeat" | "case" | "casez" | "casex" | "@" | "#", _) => {
                tokens.after(at + 1)
            }
            ("begin" | "end" | "endcase" | "else" | "do" | "forever" | "default" | "inside" | ":" | ";", _) => at + 1,
            ("unique" | "unique0" | "priority" | "endfunction" | "endtask", _) => at + 1,
            _ => {
                let mut conditionals = 0usize;
                let end = tokens.find(at..body.end, |token| {
                    let ends_label = token == ":" && conditionals == 0;
                    conditionals = (conditionals + usize::from(token == "?")).saturating_sub((token == ":").into());
                    ends_label || [";", "begin"].contains(&token)
                });
                let Some(end) = end else { break };
                statements.extend((tokens.get(end) == ";").then_some(at..end + 1));
                end
            }
        };
    }
    statements
}

/// The end of the selects and members that follow the name here.
pub fn after_reference(tokens: &Tokens, mut at: usize) -> usize {
    at += 1;
    loop {
        at = match (tokens.get(at), tokens.get(at + 1), tokens.get(at + 2)) {
            // These repeat a condition in a sequence.
            ("[", "*" | "=", _) | ("[", "-", ">") | ("[", "+", "]") => return at,
            ("[", ..) if tokens.inside(at).is_some() => tokens.after(at),
            (".", member, _) if is_name(member) => at + 2,
            _ => return at,
        };
    }
}

pub struct Assignment {
    /// Where each variable that it sets is named.
    pub targets: Vec<usize>,
    /// From the end of the targets to the start of the value.
    pub operator: Range<usize>,
    pub is_blocking: bool,
}

/// The one that begins here.
pub fn assignment(tokens: &Tokens, start: usize) -> Option<Assignment> {
    let is_step = |at: usize| ["+", "-"].contains(&tokens.get(at)) && tokens.get(at) == tokens.get(at + 1);
    if is_step(start) {
        return Some(Assignment { targets: vec![start + 2], operator: start..start + 2, is_blocking: true });
    }
    let end = match tokens.get(start) {
        "{" => tokens.after(start),
        name if is_name(name) => after_reference(tokens, start),
        _ => return None,
    };
    let is_sign = |at: usize| tokens.get(at).len() == 1 && "+-*/%&|^<>".contains(tokens.get(at));
    let last =
        if is_step(end) { end + 1 } else { (end..).find(|&at| !is_sign(at)).filter(|&at| tokens.get(at) == "=")? };
    let (mut targets, mut at) = (Vec::new(), start);
    while at < end {
        targets.extend(is_name(tokens.get(at)).then_some(at));
        at = if is_name(tokens.get(at)) { after_reference(tokens, at) } else { at + 1 };
    }
    Some(Assignment { targets, operator: end..last + 1, is_blocking: last != end + 1 || tokens.get(end) != "<" })
}

/// Each `for` loop of the range, with its variable.
pub fn loops(tokens: &Tokens, range: Range<usize>) -> Vec<(usize, Range<usize>)> {
    let described = |at: usize| {
        let variable = tokens.find(tokens.inside(at + 1)?, |token| token == "=")? - 1;
        Some((variable, at..after_statement(tokens, at)?))
    };
    range.filter(|&at| tokens.get(at) == "for").filter_map(described).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_takes_only_its_own_else() {
        for (text, rest) in [
            ("always @* x = 1; else y", "else y"),
            ("if (a) if (b) x = 1; else begin end else z = 1; else y", "else y"),
            ("assert (a) x = 1; else x = 2; else y", "else y"),
            ("assert (a); else y", "else y"),
            ("do begin x++; end while (x); y", "y"),
        ] {
            let tokens = Tokens::new(text);
            assert_eq!(tokens.line(after_statement(&tokens, 0).unwrap()..tokens.all().end).trim(), rest, "{text}");
        }
    }

    #[test]
    fn simple_statements_are_told_from_labels_and_conditions() {
        let tokens =
            Tokens::new("begin : b if (p <= q) x <= c ? 1 : 2; case (s) A, B: {y, z[i]} = 0; default k++; endcase end");
        let described = |statement: Range<usize>| {
            let Assignment { targets, is_blocking, .. } = assignment(&tokens, statement.start).unwrap();
            (targets.iter().map(|&at| tokens.get(at)).collect::<String>(), is_blocking)
        };
        let found: Vec<_> = simple_statements(&tokens, tokens.all()).into_iter().map(described).collect();
        assert_eq!(found, [("x".into(), false), ("yz".into(), true), ("k".into(), true)]);
    }
}
