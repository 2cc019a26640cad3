//! Runs the grammar over the tokens, an item at a time after each error, until all are read.

use lalrpop_util::ParseError;

use super::builder::Builder;
use super::grammar::ItemsParser;
use super::lexer::{self, Kind, Token};
use super::words::{CONTEXTUAL_KEYWORDS, KEYWORDS};
use super::{File, Form, ItemKind, MAX_DEPTH, MAX_ERRORS, MAX_SOURCE_BYTES, MAX_WORD_BYTES, foreign};
use crate::diagnostic::{Diagnostic, Source, Span, Topic};

/// How many tokens error recovery may parse again before it gives up.
const RECOVERY_WORK: usize = 2_000_000;

/// Whether the text begins with `automaton`.
pub fn is_automaton(text: &str) -> bool {
    lexer::tokens(text).find(|token| token.kind != Kind::Comment).is_some_and(|token| token.fixed() == "automaton")
}

/// Always gives a tree, which holds what could be read. The caller names the source in the errors.
pub fn parse(source: &Source) -> (File, Vec<Diagnostic>) {
    let (file, errors) = read(source);
    (file, errors.into_iter().map(|error| error.about(Topic::Syntax)).collect())
}

fn read(source: &Source) -> (File, Vec<Diagnostic>) {
    let text = source.text.as_str();
    let form = if is_automaton(text) { Form::Automaton } else { Form::Model };
    if let Some(refusal) = foreign::recognise(text).or_else(|| too_long(text)) {
        return (File { form, abandoned: true, ..File::default() }, vec![refusal]);
    }
    let tokens = lexer::tokens(text).map(|token| Token { span: source.span(token.span.range()), ..token });
    let tokens: Vec<_> = tokens.filter(|token| token.kind != Kind::Comment).collect();
    let is_library = tokens.first().is_some_and(|token| token.fixed() == "library");
    let file = File { form, is_library, ..File::default() };
    if let Some(refusal) = past_a_limit(&tokens) {
        return (File { abandoned: true, ..file }, vec![refusal]);
    }
    let mut parser = Parser::new(text, tokens, file);
    parser.read_items();
    parser.check_header();
    parser.errors.sort_by_key(Diagnostic::span);
    (parser.file, parser.errors)
}

/// What the grammar allows at some place.
pub struct Fits {
    pub keywords: Vec<&'static str>,
    pub expression: bool,
    /// A name that is used here, not declared.
    pub name: bool,
}

/// What may follow these tokens, which begin a file and may hold errors.
pub fn what_fits(text: &str, form: Form, tokens: &[Token]) -> Fits {
    let mut parser = Parser::new(text, tokens.to_vec(), File { form, ..File::default() });
    let cursor = Token { kind: Kind::Comment, span: Span::new(text.len(), text.len()) };
    parser.tokens.push(cursor);
    // No rule takes a comment, so the parser gets stuck there and says what it expected.
    for _ in 0..MAX_ERRORS {
        let Some(stuck) = parser.advance() else { break };
        if parser.tokens.get(stuck.at) == Some(&cursor) {
            let expects = |terminal: &str| stuck.expected.iter().any(|expected| expected == terminal);
            let contextual = CONTEXTUAL_KEYWORDS.iter().filter(|_| !expects("NAME"));
            let keywords = KEYWORDS.iter().chain(contextual).copied().filter(|keyword| expects(keyword)).collect();
            let names_a_state = matches!(tokens.last().map(|token| token.fixed()), Some("start" | ":" | "->"));
            let name = expects("NAME") && (expects("SKIPPED") || names_a_state);
            return Fits { keywords, expression: expects("HOLE"), name };
        }
        parser.recover(&stuck);
    }
    Fits { keywords: KEYWORDS.to_vec(), expression: true, name: true }
}

fn too_long(text: &str) -> Option<Diagnostic> {
    (text.len() > MAX_SOURCE_BYTES).then(|| {
        Diagnostic::error("E0110", format!("the file is larger than {} MiB", MAX_SOURCE_BYTES >> 20))
            .help("say what repeats once, with an array, a `for` or a replicated process")
    })
}

/// Open brackets are counted here, since each one slows the recovery from an error inside it.
fn past_a_limit(tokens: &[Token]) -> Option<Diagnostic> {
    let mut open = 0usize;
    tokens.iter().find_map(|token| {
        match token.fixed() {
            "(" | "[" | "{" => open += 1,
            ")" | "]" | "}" => open = open.saturating_sub(1),
            _ => {}
        }
        if matches!(token.kind, Kind::Name | Kind::Number) && token.span.range().len() > MAX_WORD_BYTES {
            let what = if token.kind == Kind::Name { "name" } else { "number" };
            let error = Diagnostic::error("E0112", format!("this {what} is longer than {MAX_WORD_BYTES} bytes"));
            return Some(error.at(token.span, "too long"));
        }
        (open > MAX_DEPTH).then(|| too_deep(token.span))
    })
}

pub fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error("E0111", format!("this is nested more than {MAX_DEPTH} levels deep"))
        .at(span, "the limit is passed here")
        .note("each bracket, operator in a chain, `else if` and use of a `def` is a level")
        .help("use an aggregate such as `exists` or `sum`, or group a long chain with parentheses")
}

/// Where the grammar stopped.
pub(super) struct Stuck {
    /// The index of the token that does not fit, or the number of tokens.
    pub at: usize,
    /// The terminals that would have fitted, as the grammar spells them.
    pub expected: Vec<String>,
}

pub(super) struct Parser<'a> {
    pub text: &'a str,
    /// Without comments, and with the repairs so far.
    pub tokens: Vec<Token>,
    pub file: File,
    pub errors: Vec<Diagnostic>,
    /// The first token that belongs to no finished item.
    pub resume: usize,
    /// An error before this token is an echo of the last one.
    pub quiet_until: usize,
    pub work: usize,
}

/// Parses `tokens[start..]` as items. With a `stop`, it gets stuck at that token at the latest.
pub(super) fn run<'a>(
    text: &'a str,
    form: Form,
    tokens: &'a [Token],
    start: usize,
    stop: Option<usize>,
) -> (Builder<'a>, Option<Stuck>) {
    let mut builder = Builder::new(text, tokens, start);
    let keyword = Kind::Fixed(if form == Form::Model { "model" } else { "automaton" });
    let rest = (start..stop.unwrap_or(tokens.len())).map(|at| (at, tokens[at].kind, at + 1));
    let input = [(start, keyword, start)].into_iter().chain(rest).chain(stop.map(|at| (at, Kind::Stray, at + 1)));
    let stuck = ItemsParser::new().parse(&mut builder, input).err().map(|error| {
        let (at, expected) = match error {
            ParseError::UnrecognizedToken { token: (at, ..), expected } => (at, expected),
            ParseError::UnrecognizedEof { expected, .. } => (tokens.len(), expected),
            _ => unreachable!("no token and no action fails, and any item may follow another"),
        };
        Stuck { at, expected: expected.iter().map(|terminal| terminal.trim_matches('"').to_owned()).collect() }
    });
    (builder, stuck)
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, tokens: Vec<Token>, file: File) -> Parser<'a> {
        Parser { text, tokens, file, errors: Vec::new(), resume: 0, quiet_until: 0, work: 0 }
    }

    /// Reads items up to the next syntax error, if there is one and the file is not abandoned.
    fn advance(&mut self) -> Option<Stuck> {
        let (builder, stuck) = run(self.text, self.file.form, &self.tokens, self.resume, None);
        self.file.items.extend(builder.items);
        self.resume = builder.resume;
        if let Some(span) = builder.too_deep {
            self.errors.push(too_deep(span));
            self.file.abandoned = true;
            return None;
        }
        let at = stuck?.at;
        self.work += 2 * (at - self.resume) + self.tokens.len() / 20;
        // The tables may reduce on a token before they refuse it, and so forget choices. On a stray one they do not.
        run(self.text, self.file.form, &self.tokens, self.resume, Some(at)).1
    }

    fn read_items(&mut self) {
        while let Some(stuck) = self.advance() {
            self.recover(&stuck);
            if self.errors.len() >= MAX_ERRORS || self.is_exhausted() {
                let last = self.errors.pop().map(|last| last.note("the rest of the file was not read"));
                self.errors.extend(last);
                self.file.abandoned = true;
                return;
            }
        }
    }

    pub fn is_exhausted(&self) -> bool {
        self.work > RECOVERY_WORK
    }

    fn check_header(&mut self) {
        let is_header = |item: &&super::Item| matches!(item.kind, ItemKind::Header(_));
        let first = self.file.items.first();
        for late in self.file.items.iter().skip(1).filter(is_header).take(MAX_ERRORS) {
            let error = Diagnostic::error("E0103", "a file is named once, before everything else");
            self.errors.push(error.at(late.span, "this is not the first item"));
        }
        let start = self.tokens.first().map_or(Span::default(), |token| token.span);
        let begins_badly = first.map_or(!self.errors.is_empty(), |item| item.span.start != start.start);
        if self.file.name().is_none() && !begins_badly {
            let error = Diagnostic::error("E0103", "the file does not begin with `model`")
                .at(start, "expected `model` here")
                .help("begin with a line such as `model arbiter;`");
            self.errors.push(error.fix(Span { end: start.start, ..start }, "model arbiter;\n\n"));
        }
    }
}
