//! Reads the XML files of the DEQ equivalence checker.

use std::sync::Arc;

use roxmltree::{Document, Error, Node, ParsingOptions};
use rustc_hash::FxHashMap;

use super::automaton::{Mode, Register, Transition};
use super::build::{Builder, Compiled, Places, not_a_register};
use crate::diagnostic::{Diagnostic, Source, Span, closest};

/// The format needs 5 levels, and the parser recurses.
const MAX_NESTING: usize = 1000;

pub(super) const OPERATIONS: [(&str, Mode); 4] =
    [("Read", Mode::Read), ("Stored", Mode::Read), ("LFresh", Mode::Fresh), ("GFresh", Mode::New)];

pub fn is_xml(text: &str) -> bool {
    text.trim_start().starts_with('<')
}

pub fn read(source: &Arc<Source>) -> Result<Compiled, Vec<Diagnostic>> {
    let offset = source.text.len() - source.text.trim_start().len();
    let document = parse(&source.text[offset..], offset).map_err(|error| vec![error.in_source(source)])?;
    let mut reader = Reader { offset, builder: Builder::new(source), states: FxHashMap::default() };
    let start = reader.automaton(document.root_element());
    reader.builder.finish(start)
}

/// A `DOCTYPE` is accepted; with no resolver, nothing that it names is loaded.
fn parse(text: &str, offset: usize) -> Result<Document<'_>, Diagnostic> {
    if let Some(at) = too_deep(text) {
        return Err(Diagnostic::error("E0710", format!("elements are nested more than {MAX_NESTING} deep"))
            .at(Span::new(offset + at, offset + at + 1), "the limit is passed here"));
    }
    Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() }).map_err(
        |error| {
            let position = error.pos();
            let line_start: usize = text.split_inclusive('\n').take(position.row as usize - 1).map(str::len).sum();
            let column: usize = text[line_start..].chars().take(position.col as usize - 1).map(char::len_utf8).sum();
            let at_end = matches!(error, Error::UnclosedRootNode | Error::UnexpectedEndOfStream);
            let at = offset + if at_end { text.trim_end().len() } else { line_start + column };
            let cause = error.to_string().replace(&format!(" at {position}"), "");
            Diagnostic::error("E0710", "this is not well-formed XML").at(Span::new(at, at), cause)
        },
    )
}

fn too_deep(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (0usize, 0);
    for piece in text.split('<') {
        let is_empty_element = piece.split_once('>').is_some_and(|(tag, _)| tag.ends_with('/'));
        if piece.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if at > 0 && !piece.starts_with(['!', '?']) && !is_empty_element {
            depth += 1;
        }
        if depth > MAX_NESTING {
            return Some(at - 1);
        }
        at += piece.len() + 1;
    }
    None
}

/// A method that returns `None` has reported why.
struct Reader {
    /// Where the document starts in its source.
    offset: usize,
    builder: Builder,
    /// `None` for a state whose own declaration is at fault.
    states: FxHashMap<String, (Option<usize>, Span)>,
}

impl Reader {
    fn fail<T>(&mut self, error: Diagnostic) -> Option<T> {
        self.builder.report(error);
        None
    }

    fn span(&self, node: Node) -> Span {
        Span::new(self.offset + node.range().start, self.offset + node.range().end)
    }

    fn name_span(&self, element: Node) -> Span {
        let name =
            element.document().input_text()[element.range().start + 1..].split(['>', '/', ' ', '\t', '\r', '\n']);
        let start = self.offset + element.range().start + 1;
        Span::new(start, start + name.take(1).map(str::len).sum::<usize>())
    }

    fn automaton(&mut self, root: Node) -> Option<(usize, Span)> {
        if !root.has_tag_name("dra") {
            let error = Diagnostic::error("E0711", "this XML file is not a register automaton")
                .at(self.name_span(root), "expected `<dra>`");
            return self.fail(error);
        }
        let [states, start, transitions] = self.fields(root, ["states", "initial-state", "transitions"])?;
        self.each(states, "state", Reader::declaration);
        self.each(transitions, "transition", Reader::transition);
        Some((self.state(start)?, self.span(start)))
    }

    fn declaration(&mut self, element: Node) -> Option<()> {
        let Some([id, available]) = self.fields(element, ["id", "available-registers"]) else {
            let id = element.children().find(|child| child.has_tag_name("id"))?;
            let (name, span) = (self.text(id)?, self.span(id));
            self.states.entry(name).or_insert((None, span));
            return None;
        };
        let (name, span) = (self.text(id)?, id.children().find(Node::is_text).map(|text| self.span(text))?);
        if let Some(&(_, first)) = self.states.get(&name) {
            let error = Diagnostic::error("E0705", format!("state `{name}` is declared twice"));
            return self.fail(error.at(span, "declared again here").also(first, "first declared here"));
        }
        let mut registers = Vec::new();
        let is_sound =
            self.each(available, "register", |reader, node| reader.register(node).map(|r| registers.push(r)));
        let state = is_sound.then(|| self.builder.add_state(name.clone(), registers, span));
        self.states.insert(name, (state, span));
        Some(())
    }

    fn transition(&mut self, element: Node) -> Option<()> {
        let [from, input, op, register, to] = self.fields(element, ["from", "input", "op", "register", "to"])?;
        let places = Places { register: self.span(register), to: self.span(to) };
        let (from, tag, mode, register, to) =
            (self.state(from), self.text(input), self.mode(op), self.register(register), self.state(to));
        let (tag, span) = (self.builder.tag(tag?), self.span(element));
        let transition = Transition { from: from?, tag, mode: mode?, register: register?, to: to?, span };
        self.builder.add_transition(transition, places).map_or_else(|error| self.fail(error), Some)
    }

    fn state(&mut self, element: Node) -> Option<usize> {
        let name = self.text(element)?;
        if let Some(&(state, _)) = self.states.get(&name) {
            return state;
        }
        let help = match closest(&name, self.states.keys().map(String::as_str)) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => "declare it in `<states>`".to_owned(),
        };
        let error = Diagnostic::error("E0706", format!("there is no state `{name}`"));
        self.fail(error.at(self.span(element), "not declared").help(help))
    }

    fn mode(&mut self, element: Node) -> Option<Mode> {
        let name = self.text(element)?;
        OPERATIONS.iter().find(|(known, _)| *known == name).map(|&(_, mode)| mode).or_else(|| {
            let error = Diagnostic::error("E0714", format!("`{name}` is not an operation"));
            self.fail(error.at(self.span(element), "expected `Read`, `LFresh` or `GFresh`"))
        })
    }

    fn register(&mut self, element: Node) -> Option<Register> {
        let text = self.text(element)?;
        text.parse().ok().or_else(|| self.fail(not_a_register(text, self.span(element))))
    }

    /// The trimmed text of an element that holds nothing else.
    fn text(&mut self, element: Node) -> Option<String> {
        let text: String = element.children().filter(Node::is_text).filter_map(|child| child.text()).collect();
        let fault = if element.children().any(|child| child.is_element()) {
            "holds an element, not text"
        } else if text.trim().is_empty() {
            "is empty"
        } else if text.contains(char::REPLACEMENT_CHARACTER) {
            // Two different names could be read as the same one.
            "is not in UTF-8 or UTF-16"
        } else {
            return Some(text.trim().to_owned());
        };
        let error = Diagnostic::error("E0713", format!("this `<{}>` {fault}", element.tag_name().name()));
        self.fail(error.at(self.span(element), ""))
    }

    /// Reads every child, each of which must be a `name`, and says whether all went well.
    fn each(&mut self, parent: Node, name: &str, mut read: impl FnMut(&mut Reader, Node) -> Option<()>) -> bool {
        let mut is_sound = true;
        for child in content(parent) {
            if self.builder.is_swamped() {
                return false;
            }
            is_sound &= self.kind(parent, child, &[name]).and_then(|_| read(self, child)).is_some();
        }
        is_sound
    }

    /// The children, which must be one of each name, in any order.
    fn fields<'a, 'b, const N: usize>(&mut self, parent: Node<'a, 'b>, names: [&str; N]) -> Option<[Node<'a, 'b>; N]> {
        let (mut found, mut is_sound) = ([None; N], true);
        let holder = parent.tag_name().name();
        for child in content(parent) {
            if self.builder.is_swamped() {
                return None;
            }
            let Some(index) = self.kind(parent, child, &names) else {
                is_sound = false;
                continue;
            };
            if let Some(first) = found[index].replace(child) {
                let error = Diagnostic::error("E0712", format!("this `<{holder}>` has two `<{}>`", names[index]));
                return self
                    .fail(error.at(self.name_span(child), "the second").also(self.name_span(first), "the first"));
            }
        }
        match found.iter().position(Option::is_none) {
            None => Some(found.map(|field| field.expect("none is missing"))),
            // An unexpected child is most likely the missing one, misspelt.
            Some(_) if !is_sound => None,
            Some(missing) => {
                let error = Diagnostic::error("E0712", format!("this `<{holder}>` has no `<{}>`", names[missing]));
                self.fail(error.at(self.name_span(parent), format!("it needs {}", elements(&names))))
            }
        }
    }

    /// Which of `names` the node is. Anything else is an error, since to skip it could change the language.
    fn kind(&mut self, parent: Node, node: Node, names: &[&str]) -> Option<usize> {
        let name = node.tag_name().name();
        names.iter().position(|&known| known == name).or_else(|| {
            let (what, span) = if node.is_text() {
                ("text".to_owned(), self.span(node))
            } else {
                (elements(&[name]), self.name_span(node))
            };
            let holder = parent.tag_name().name();
            let error = Diagnostic::error("E0711", format!("unexpected {what} in `<{holder}>`"))
                .at(span, format!("only {} can stand here", elements(names)));
            let is_wanted = |known: &&str| names.len() == 1 || !parent.children().any(|c| c.has_tag_name(*known));
            self.fail(match closest(name, names.iter().copied()).filter(is_wanted) {
                Some(similar) => error.help(format!("did you mean `<{similar}>`?")),
                None => error,
            })
        })
    }
}

/// The children, less comments and white space.
fn content<'a, 'b>(parent: Node<'a, 'b>) -> impl Iterator<Item = Node<'a, 'b>> {
    parent
        .children()
        .filter(|c| c.is_element() || (c.is_text() && c.text().is_some_and(|text| !text.trim().is_empty())))
}

fn elements(names: &[&str]) -> String {
    names.iter().map(|name| format!("`<{name}>`")).collect::<Vec<_>>().join(", ")
}
