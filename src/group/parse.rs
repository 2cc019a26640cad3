//! Reads the value of `--group`: a family such as `Sk`, or generators in cycle notation.

use super::{Group, Permutation};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::limits::{Limits, Stop};

const FORMS: &str = "write Sk (all renamings), Ak (the even ones), Ck (rotations), Dk (rotations and reflections), \
                     or generators such as \"(1 2)(3 4), (1 3)\"";

impl Group {
    pub fn parse(text: &str, degree: usize, limits: &Limits) -> Result<Group, Stop> {
        let located = |error: Diagnostic| error.in_source(&Source::new("--group", text));
        if !text.trim_start().starts_with('(') {
            return Ok(family(text, degree).map_err(located)?);
        }
        let generators = Reader { text, at: 0, degree }.generators().map_err(located)?;
        Ok(Group::generated(degree, generators, limits)?)
    }
}

fn family(text: &str, degree: usize) -> Result<Group, Diagnostic> {
    let (name, whole) = (text.trim(), Span::new(0, text.len()));
    let unknown = || Diagnostic::error("E0510", format!("`{name}` is not a group")).at(whole, "").help(FORMS);
    let (letter, size) = name.split_at_checked(1).ok_or_else(unknown)?;
    let build = match letter {
        "S" => Group::symmetric,
        "A" => Group::alternating,
        "C" => Group::cyclic,
        "D" => Group::dihedral,
        _ => return Err(unknown()),
    };
    if size.eq_ignore_ascii_case("k") || size == degree.to_string() {
        Ok(build(degree))
    } else if !size.is_empty() && size.bytes().all(|byte| byte.is_ascii_digit()) {
        Err(Diagnostic::error("E0511", format!("`{name}` is a group on {size} processes, but the model has {degree}"))
            .at(whole, "")
            .help(format!("write `{letter}k`, which fits any number of processes, or change the model's size with -D")))
    } else {
        Err(unknown())
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    degree: usize,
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

    fn generator(&mut self) -> Result<Permutation, Diagnostic> {
        if !self.rest().starts_with('(') {
            return Err(self.expected("`(`"));
        }
        let mut images: Vec<u32> = (0..self.degree as u32).collect();
        let mut seen = vec![None; self.degree];
        while self.eat('(') {
            let mut previous = None;
            while !self.eat(')') {
                let after_comma = previous.is_some() && self.eat(',');
                let (point, span) =
                    self.point(if after_comma { "a process number" } else { "a process number or `)`" })?;
                if let Some(first) = seen[point].replace(span) {
                    return Err(Diagnostic::error("E0514", format!("process {} is in one generator twice", point + 1))
                        .at(span, "again here")
                        .also(first, "first here")
                        .help("a generator's cycles are disjoint; separate generators with commas: \"(1 2), (2 3)\""));
                }
                if let Some(previous) = previous.replace(point) {
                    images.swap(previous, point);
                }
            }
        }
        Ok(Permutation::from_images(images))
    }

    fn point(&mut self, expected: &str) -> Result<(usize, Span), Diagnostic> {
        let length = self.rest().bytes().take_while(u8::is_ascii_digit).count();
        if length == 0 {
            return Err(self.expected(expected));
        }
        let span = Span::new(self.at, self.at + length);
        self.at += length;
        let digits = &self.text[span.range()];
        match digits.parse::<usize>() {
            Ok(number) if (1..=self.degree).contains(&number) => Ok((number - 1, span)),
            _ => Err(Diagnostic::error("E0513", format!("the model has no process {digits}"))
                .at(span, format!("processes are numbered from 1 to {}", self.degree))),
        }
    }
}
