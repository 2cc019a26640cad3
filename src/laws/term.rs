//! Laws and their terms, read from text.

use std::sync::Arc;

use logos::Logos;

use crate::diagnostic::{Diagnostic, Source, Span};

const MAX_SYMBOLS: usize = 1000;
const MAX_NESTING: usize = 100;

/// An index into [`Law::terms`].
pub type TermId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    Name(usize),
    Zero,
    One,
    Choice(TermId, TermId),
    Sequence(TermId, TermId),
    Star(TermId),
}

#[derive(Clone, Copy, Debug)]
pub struct Side {
    pub term: TermId,
    pub span: Span,
}

/// `lower <= upper`. An equation is two of these.
#[derive(Clone, Copy, Debug)]
pub struct Inclusion {
    pub lower: Side,
    pub upper: Side,
}

#[derive(Debug, Default)]
pub struct Law {
    /// In order of first use, so those of the hypotheses come first.
    pub names: Vec<String>,
    /// Each distinct term once, after its operands.
    pub terms: Vec<Term>,
    pub hypotheses: Vec<Inclusion>,
    pub conclusion: Vec<Inclusion>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[\s\u{feff}]+")]
enum Token {
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Name,
    #[regex(r"[0-9]+(\.[0-9]+)?")]
    Number,
    #[token("+")]
    Plus,
    #[token(";")]
    Semicolon,
    #[token("*")]
    Star,
    #[token("(")]
    Open,
    #[token(")")]
    Close,
    #[token("=")]
    Equal,
    #[token("<=")]
    Below,
    #[token("&&")]
    And,
    #[token("=>")]
    Implies,
    #[regex("==|>=|->")]
    Foreign,
    End,
}

struct Parser<'a> {
    source: &'a Source,
    tokens: Vec<(Token, Span)>,
    position: usize,
    law: Law,
}

pub fn parse(source: &Arc<Source>) -> Result<Law, Diagnostic> {
    let mut tokens: Vec<_> = Token::lexer(&source.text)
        .spanned()
        .take(MAX_SYMBOLS + 1)
        .map(|(token, range)| (token.unwrap_or(Token::Foreign), Span::new(range.start, range.end)))
        .collect();
    if let Some(&(_, span)) = tokens.get(MAX_SYMBOLS) {
        let message = format!("this law is longer than {MAX_SYMBOLS} symbols");
        return Err(Diagnostic::error("E0802", message).at(span, "the first one too many").in_source(source));
    }
    let end = tokens.last().map_or(0, |(_, span)| span.end);
    tokens.push((Token::End, Span { file: 0, start: end, end }));
    let mut parser = Parser { source, tokens, position: 0, law: Law::default() };
    parser.law().map_err(|error| error.in_source(source))?;
    parser.law.warnings.extend(parser.run_together_name().map(|warning| warning.in_source(source)));
    Ok(parser.law)
}

impl Parser<'_> {
    fn eat(&mut self, token: Token) -> bool {
        let found = self.tokens[self.position].0 == token;
        // Not `+= usize::from(found)`, which rustc 1.95 miscompiles when it optimises.
        if found {
            self.position += 1;
        }
        found
    }

    fn expected(&self, what: &str) -> Diagnostic {
        let (token, span) = self.tokens[self.position];
        let text = self.source.slice(span);
        let found = if token == Token::End { "the end of the law".to_owned() } else { format!("`{text}`") };
        let error = Diagnostic::error("E0801", format!("expected {what}, found {found}")).at(span, "");
        error.help(match (token, text) {
            (_, "==") => "an equation is written with `=`",
            (_, "<" | "≤") => "write `<=`",
            (_, ">=" | ">" | "≥") => "swap the sides and write `<=`",
            (_, "->" | "⇒") => "hypotheses end with `=>`",
            (_, "," | "&") => "hypotheses are joined by `&&`",
            (_, "|") => "a choice is written with `+`",
            (Token::Number, _) if text != "0" && text != "1" => {
                "the only numbers are `0` and `1`; a name stands for any program, with any probabilities"
            }
            (Token::Name | Token::Number | Token::Open, _) | (_, "." | "·") => {
                "put `;` between steps that follow each other, as in `a;(b + c)`"
            }
            _ => "a law looks like `a;b <= c;a => a;b* <= c*;a`",
        })
    }

    fn law(&mut self) -> Result<(), Diagnostic> {
        self.law.conclusion = self.comparison()?;
        let mut joined = false;
        while self.eat(Token::And) {
            let next = self.comparison()?;
            self.law.conclusion.extend(next);
            joined = true;
        }
        if self.eat(Token::Implies) {
            let conclusion = self.comparison()?;
            self.law.hypotheses = std::mem::replace(&mut self.law.conclusion, conclusion);
        } else if joined {
            return Err(self.expected("`=>` and a conclusion after the hypotheses"));
        }
        if self.eat(Token::End) { Ok(()) } else { Err(self.expected("the end of the law")) }
    }

    fn comparison(&mut self) -> Result<Vec<Inclusion>, Diagnostic> {
        let lower = self.side()?;
        let equation = self.eat(Token::Equal);
        if !equation && !self.eat(Token::Below) {
            return Err(self.expected("`=` or `<=`"));
        }
        let upper = self.side()?;
        let converse = equation.then_some(Inclusion { lower: upper, upper: lower });
        Ok([Inclusion { lower, upper }].into_iter().chain(converse).collect())
    }

    fn side(&mut self) -> Result<Side, Diagnostic> {
        let first = self.tokens[self.position].1;
        let term = self.choice(0)?;
        Ok(Side { term, span: first.to(self.tokens[self.position - 1].1) })
    }

    fn choice(&mut self, depth: usize) -> Result<TermId, Diagnostic> {
        let mut term = self.sequence(depth)?;
        while self.eat(Token::Plus) {
            let next = self.sequence(depth)?;
            term = intern(&mut self.law.terms, Term::Choice(term, next));
        }
        Ok(term)
    }

    fn sequence(&mut self, depth: usize) -> Result<TermId, Diagnostic> {
        let mut term = self.iteration(depth)?;
        while self.eat(Token::Semicolon) {
            let next = self.iteration(depth)?;
            term = intern(&mut self.law.terms, Term::Sequence(term, next));
        }
        Ok(term)
    }

    fn iteration(&mut self, depth: usize) -> Result<TermId, Diagnostic> {
        let mut term = self.atom(depth)?;
        while self.eat(Token::Star) {
            term = intern(&mut self.law.terms, Term::Star(term));
        }
        Ok(term)
    }

    fn atom(&mut self, depth: usize) -> Result<TermId, Diagnostic> {
        let (token, span) = self.tokens[self.position];
        let term = match (token, self.source.slice(span)) {
            (Token::Name, name) => Term::Name(intern(&mut self.law.names, name.to_owned())),
            (Token::Number, "0") => Term::Zero,
            (Token::Number, "1") => Term::One,
            (Token::Open, _) if depth == MAX_NESTING => {
                let message = format!("parentheses are nested more than {MAX_NESTING} deep");
                return Err(Diagnostic::error("E0803", message).at(span, ""));
            }
            (Token::Open, _) => {
                self.position += 1;
                let term = self.choice(depth + 1)?;
                let closed = self.eat(Token::Close);
                return if closed { Ok(term) } else { Err(self.expected("`)`").also(span, "to close this")) };
            }
            _ => return Err(self.expected("a name, `0`, `1` or `(`")),
        };
        self.position += 1;
        Ok(intern(&mut self.law.terms, term))
    }

    /// Papers write `ab` for `a;b`. Read as one name, it would refute a law that nobody meant.
    fn run_together_name(&self) -> Option<Diagnostic> {
        let short = |name: &str| name.len() <= 3 && name.bytes().all(|byte| byte.is_ascii_alphabetic());
        let suspect = |name: &str| {
            let others = || self.law.names.iter().filter(|other| *other != name && short(other));
            name.len() > 1 && short(name) && name.chars().all(|letter| others().any(|other| other.contains(letter)))
        };
        let &(_, span) = self.tokens.iter().find(|(_, span)| suspect(self.source.slice(*span)))?;
        let name = self.source.slice(span);
        let steps = name.chars().map(String::from).collect::<Vec<_>>().join(";");
        let warning = Diagnostic::warning("W0801", format!("`{name}` is read as one name")).at(span, "");
        Some(warning.help(format!("for one step after another, write `{steps}`")))
    }
}

/// The index of `item`, which is added if it is new.
pub fn intern<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|known| *known == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}
