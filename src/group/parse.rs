//! Reads the value of `--group`: families such as `Sk` or `Ck x Sk`, or generators in cycle notation.

use super::{Group, PROC, Permutation, SortId, Sorts};
use crate::diagnostic::{Diagnostic, Source, Span, closest, counted};
use crate::limits::{Limits, Stop};

const FORMS: &str = "write Sk (all renamings), Ak (the even ones), Ck (rotations), Dk (rotations and reflections), \
                     or generators such as \"(1 2)(3 4), (1 3)\"";

impl Group {
    pub fn parse(text: &str, sorts: &Sorts, limits: &Limits) -> Result<Group, Stop> {
        let located = |error: Diagnostic| error.in_source(&Source::new("--group", text));
        if !text.contains('(') {
            return Ok(sorts.product(&factors(text, sorts).map_err(located)?, limits)?);
        }
        let generators = Reader { text, at: 0, sorts }.generators().map_err(located)?;
        Ok(Group::generated(sorts.points(), generators, limits)?.on(sorts))
    }
}

fn sort_names(sorts: &Sorts) -> String {
    sorts.all().map(|sort| format!("`{}`", sorts.name(sort))).collect::<Vec<_>>().join(", ")
}

/// One group for each sort. A single family stands for all of them.
fn factors(text: &str, sorts: &Sorts) -> Result<Vec<Group>, Diagnostic> {
    let (mut spans, mut start) = (Vec::new(), 0);
    for (at, times) in text.match_indices(['x', '×']) {
        spans.push(Span::new(start, at));
        start = at + times.len();
    }
    spans.push(Span::new(start, text.len()));
    if spans.iter().any(|span| family(text[span.range()].trim()).is_none()) && sorts.has_only_processes() {
        spans = vec![Span::new(0, text.len())];
    }
    let count = sorts.all().len();
    if ![1, count].contains(&spans.len()) {
        let (given, declared) = (counted(spans.len(), "factor"), counted(count, "sort"));
        let help = match count {
            1 => "give one group, or declare a further sort with `sort NAME = SIZE;`".to_owned(),
            _ => format!("give one for each, as in `Sk{}`; `1` renames nothing", " x 1".repeat(count - 1)),
        };
        let message = format!("the group has {given}, but the model has {declared}: {}", sort_names(sorts));
        return Err(Diagnostic::error("E0517", message).at(Span::new(0, text.len()), "").help(help));
    }
    sorts.all().zip(spans.into_iter().cycle()).map(|(sort, span)| factor(text, span, sorts, sort)).collect()
}

type Family = fn(usize) -> Group;

/// How to build it, and the size if one is given.
fn family(name: &str) -> Option<(Family, Option<&str>)> {
    let (letter, size) = name.split_at_checked(1)?;
    let build = match letter {
        "1" if size.is_empty() => return Some((Group::trivial, None)),
        "S" => Group::symmetric,
        "A" => Group::alternating,
        "C" => Group::cyclic,
        "D" => Group::dihedral,
        _ => return None,
    };
    let is_number = !size.is_empty() && size.bytes().all(|byte| byte.is_ascii_digit());
    (is_number || size.eq_ignore_ascii_case("k")).then_some((build, is_number.then_some(size)))
}

fn factor(text: &str, span: Span, sorts: &Sorts, sort: SortId) -> Result<Group, Diagnostic> {
    let (name, degree) = (text[span.range()].trim(), sorts.size(sort));
    match family(name) {
        None => Err(Diagnostic::error("E0510", format!("`{name}` is not a group")).at(span, "").help(FORMS)),
        Some((_, Some(size))) if size != degree.to_string() => {
            let (things, owner) = match sort {
                PROC => ("processes", "the model".to_owned()),
                _ => ("elements", format!("the sort `{}`", sorts.name(sort))),
            };
            let letter = &name[..1];
            let help =
                format!("write `{letter}k`, which fits any number of {things}, or change the model's size with -D");
            let message = format!("`{name}` is a group on {size} {things}, but {owner} has {degree}");
            Err(Diagnostic::error("E0511", message).at(span, "").help(help))
        }
        Some((build, _)) => Ok(build(degree)),
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    sorts: &'a Sorts,
}

impl Reader<'_> {
    fn rest(&mut self) -> &str {
        self.at = self.text.len() - self.text[self.at..].trim_start().len();
        &self.text[self.at..]
    }

    fn eat(&mut self, symbol: char) -> bool {
        let found = self.rest().starts_with(symbol);
        if found {
            self.at += symbol.len_utf8();
        }
        found
    }

    fn expected(&mut self, what: &str) -> Diagnostic {
        let next = self.rest().chars().next();
        let found = next.map_or("the end".to_owned(), |symbol| format!("`{symbol}`"));
        Diagnostic::error("E0512", format!("expected {what} in the group's generators, found {found}"))
            .at(Span::new(self.at, self.at + next.map_or(0, char::len_utf8)), "")
            .help(FORMS)
    }

    fn generators(&mut self) -> Result<Vec<Permutation>, Diagnostic> {
        let mut generators = vec![self.generator()?];
        while self.eat(',') {
            generators.push(self.generator()?);
        }
        if self.rest().is_empty() { Ok(generators) } else { Err(self.expected("`(` or `,`")) }
    }

    /// The sort whose name comes next, if a name and then a cycle do.
    fn sort(&mut self) -> Result<Option<SortId>, Diagnostic> {
        let rest = self.rest();
        let length = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        if length == 0
            || rest.starts_with(|c: char| c.is_ascii_digit())
            || !rest[length..].trim_start().starts_with('(')
        {
            return Ok(None);
        }
        let span = Span::new(self.at, self.at + length);
        let (name, sorts) = (&self.text[span.range()], self.sorts);
        self.at += length;
        sorts.all().find(|&sort| sorts.name(sort) == name).map(Some).ok_or_else(|| {
            let error = Diagnostic::error("E0518", format!("the model has no sort `{name}`")).at(span, "");
            match closest(name, sorts.all().map(|sort| sorts.name(sort))) {
                Some(near) => error.help(format!("did you mean `{near}`?")),
                None if sorts.has_only_processes() => error.help(FORMS),
                None => error.note(format!("the sorts are {}", sort_names(sorts))),
            }
        })
    }

    fn generator(&mut self) -> Result<Permutation, Diagnostic> {
        let mut sort = self.sort()?.unwrap_or(PROC);
        if !self.rest().starts_with('(') {
            return Err(self.expected("`(`"));
        }
        let mut images: Vec<u32> = (0..self.sorts.points() as u32).collect();
        let mut seen = vec![None; images.len()];
        while self.eat('(') {
            let mut previous = None;
            while !self.eat(')') {
                let after_comma = previous.is_some() && self.eat(',');
                let (point, span) = self.point(sort, if after_comma { "" } else { " or `)`" })?;
                if let Some(first) = seen[point].replace(span) {
                    let element = self.element(sort, &self.text[span.range()]);
                    return Err(Diagnostic::error("E0514", format!("{element} is in one generator twice"))
                        .at(span, "again here")
                        .also(first, "first here")
                        .help("a generator's cycles are disjoint; separate generators with commas: \"(1 2), (2 3)\""));
                }
                if let Some(previous) = previous.replace(point) {
                    images.swap(previous, point);
                }
            }
            sort = self.sort()?.unwrap_or(sort);
        }
        Ok(Permutation::from_images(images))
    }

    fn element(&self, sort: SortId, number: &str) -> String {
        if sort == PROC { format!("process {number}") } else { format!("`{}({number})`", self.sorts.name(sort)) }
    }

    fn point(&mut self, sort: SortId, alternative: &str) -> Result<(usize, Span), Diagnostic> {
        let length = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        if length == 0 {
            return Err(self.expected(&format!("a {}number{alternative}", if sort == PROC { "process " } else { "" })));
        }
        let span = Span::new(self.at, self.at + length);
        self.at += length;
        let (digits, size) = (&self.text[span.range()], self.sorts.size(sort));
        match digits.parse::<usize>() {
            Ok(number) if (1..=size).contains(&number) => Ok((self.sorts.first(sort) + number - 1, span)),
            _ => {
                let things = if sort == PROC { "processes" } else { "its elements" };
                Err(Diagnostic::error("E0513", format!("the model has no {}", self.element(sort, digits)))
                    .at(span, format!("{things} are numbered from 1 to {size}")))
            }
        }
    }
}
