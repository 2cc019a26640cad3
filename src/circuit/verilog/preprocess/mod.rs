//! Expands macros, conditions and includes, and drops comments.
//!
//! Yosys's two readers each have a preprocessor, but they find different files, and neither hands back a text whose
//! lines can be traced. Assertions mostly come from macros, and have to be rewritten once they are expanded.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::assertions::is_alarm;
use super::project::Project;
use super::tokens::{first_piece, is_blank, is_comment, is_identifier, pieces};
use crate::diagnostic::{Diagnostic, Source, Span, closest};
use crate::files;
use crate::limits::{Limit, Limits, Stop};

/// Of macros and includes within each other.
const DEEPEST: usize = 128;
const MOST_EXPANDED_BYTES: usize = 1 << 28;

/// A line of a user's file, counted from 1.
#[derive(Clone)]
pub struct Place {
    pub source: Arc<Source>,
    pub line: usize,
}

impl Place {
    fn first(source: &Arc<Source>) -> Place {
        Place { source: source.clone(), line: 1 }
    }

    pub fn mark(&self, diagnostic: Diagnostic) -> Diagnostic {
        let start = self.source.line(self.line - 1).start;
        let text = self.source.text[start..].split(['\n', '\r']).next().unwrap_or_default();
        let span = Span::new(start + text.len() - text.trim_start().len(), start + text.len());
        diagnostic.at(span, "").in_source(&self.source)
    }

    fn error(&self, message: String) -> Diagnostic {
        self.mark(Diagnostic::error("E0646", message))
    }
}

/// Without the folder.
impl fmt::Display for Place {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", Path::new(&self.source.name).file_name().unwrap_or_default().display(), self.line)
    }
}

/// A file with nothing left to expand. Each assertion begins a line.
#[derive(Default)]
pub struct Expanded {
    pub text: String,
    /// Where each line comes from. All of a macro's text comes from where it is used.
    pub places: Vec<Place>,
}

/// An assertion or assumption in text that is switched off.
pub struct Hidden {
    pub is_assumption: bool,
    pub place: Place,
    /// The macro that decides.
    pub switch: Option<String>,
}

struct Macro {
    /// Each with its default.
    parameters: Option<Vec<(String, Option<String>)>>,
    body: String,
}

/// A file or a macro's text that is being read.
struct Frame {
    text: String,
    position: usize,
    place: Place,
    is_file: bool,
}

struct Condition {
    name: String,
    place: Place,
    is_active: bool,
    was_taken: bool,
}

pub struct Preprocessor<'a> {
    project: &'a Project,
    limits: &'a Limits,
    obeys_translate_off: bool,
    is_translating: bool,
    macros: FxHashMap<String, Macro>,
    frames: Vec<Frame>,
    conditions: Vec<Condition>,
    expanded_bytes: usize,
    /// The files that `$readmemh` and `$readmemb` name.
    pub data: Vec<Arc<Source>>,
    pub hidden: Vec<Hidden>,
    /// The macros that a condition asks for.
    pub tested: BTreeSet<String>,
}

pub fn data_name(file: usize) -> String {
    format!("data{file}")
}

fn is_check(piece: &str) -> bool {
    ["assert", "assume", "restrict"].contains(&piece)
}

fn is_base(piece: &str) -> bool {
    ["b", "o", "d", "h"].iter().any(|base| piece.trim_start_matches(['s', 'S']).eq_ignore_ascii_case(base))
}

/// What `// synopsys translate_off` and its like switch to.
fn translation(comment: &str) -> Option<bool> {
    match comment.trim_matches(['/', '*']).split_whitespace().collect::<Vec<_>>()[..] {
        ["synopsys" | "synthesis" | "pragma" | "xilinx", switch, ..] => match switch {
            "translate_off" | "synthesis_off" => Some(false),
            "translate_on" | "synthesis_on" => Some(true),
            _ => None,
        },
        _ => None,
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', " "))
}

impl<'a> Preprocessor<'a> {
    pub fn new(project: &'a Project, defined: &[&str], obeys_translate_off: bool, limits: &'a Limits) -> Self {
        let flag = |name: &&str| (name.to_string(), Macro { parameters: None, body: "1".to_owned() });
        let (frames, conditions, data, hidden, tested) = Default::default();
        let (macros, is_translating, expanded_bytes) = (defined.iter().map(flag).collect(), true, 0);
        Preprocessor {
            project,
            limits,
            obeys_translate_off,
            is_translating,
            macros,
            frames,
            conditions,
            expanded_bytes,
            data,
            hidden,
            tested,
        }
    }

    fn place(&self) -> Place {
        self.frames.last().expect("the outermost file stays").place.clone()
    }

    fn push(&mut self, text: &str, place: Place, is_file: bool) -> Result<(), Stop> {
        if self.frames.len() > DEEPEST {
            return Err(self.place().error("this macro or included file contains itself".to_owned()).into());
        }
        self.expanded_bytes += text.len() + 1;
        if self.expanded_bytes > MOST_EXPANDED_BYTES {
            return Err(Limit::Other(format!("the Verilog expands to more than {MOST_EXPANDED_BYTES} bytes")).into());
        }
        // A file may end in a comment.
        let text = if is_file { text.replace("\r\n", "\n").replace('\r', "\n") + "\n" } else { text.to_owned() };
        self.frames.push(Frame { text, position: 0, place, is_file });
        Ok(())
    }

    fn peek(&self) -> Option<&str> {
        self.frames.iter().rev().find_map(|frame| first_piece(&frame.text[frame.position..]))
    }

    /// The next piece as it is written.
    fn raw(&mut self) -> Option<String> {
        while self.frames.len() > 1 && self.frames.pop_if(|frame| frame.position == frame.text.len()).is_some() {}
        let frame = self.frames.last_mut()?;
        let piece = first_piece(&frame.text[frame.position..])?;
        frame.position += piece.len();
        frame.place.line += if frame.is_file { piece.matches('\n').count() } else { 0 };
        Some(piece.to_owned())
    }

    fn raw_token(&mut self) -> String {
        std::iter::from_fn(|| self.raw()).find(|piece| !is_blank(piece)).unwrap_or_default()
    }

    fn name_after(&mut self, directive: &str) -> Result<String, Diagnostic> {
        let (place, name) = (self.place(), self.raw_token());
        if is_identifier(&name) { Ok(name) } else { Err(place.error(format!("a name must follow {directive}"))) }
    }

    /// Up to the end of the line, and of those that a backslash joins to it.
    fn rest_of_line(&mut self) -> String {
        let (mut text, mut is_joined) = (String::new(), false);
        while let Some(piece) = self.raw().filter(|piece| piece != "\n" || is_joined) {
            // Editors leave spaces after the backslash.
            is_joined = piece == "\\"
                || piece.starts_with("//") && piece.ends_with('\\')
                || is_joined && piece.trim_matches([' ', '\t']).is_empty();
            text += match &*piece {
                "\\\n" => "\n",
                piece if piece == "\\" || is_comment(piece) => " ",
                piece => piece,
            };
        }
        text
    }

    /// What the commas separate, up to the parenthesis that closes the one just read.
    fn list(&mut self, place: &Place) -> Result<Vec<String>, Diagnostic> {
        let (mut items, mut item, mut depth) = (Vec::new(), String::new(), 0usize);
        loop {
            match &*self.raw().ok_or_else(|| place.error("this macro's `(` is never closed".to_owned()))? {
                piece @ ("," | ")") if depth == 0 => {
                    // An escaped name ends only at a space.
                    let end = if item.contains('\\') { " " } else { "" };
                    items.push(std::mem::take(&mut item).trim().to_owned() + end);
                    if piece == ")" {
                        return Ok(items);
                    }
                }
                piece if is_blank(piece) || piece == "\\\n" => item.push(' '),
                piece => {
                    depth += usize::from(["(", "[", "{"].contains(&piece));
                    depth = depth.saturating_sub([")", "]", "}"].contains(&piece).into());
                    item += piece;
                }
            }
        }
    }

    fn define(&mut self) -> Result<(), Diagnostic> {
        let (place, name) = (self.place(), self.name_after("`define")?);
        let parameter = |item: &String| match item.split_once('=') {
            Some((name, default)) => (name.trim().to_owned(), Some(default.trim().to_owned())),
            None => (item.clone(), None),
        };
        let mut parameters = None;
        if self.peek() == Some("(") {
            self.raw();
            parameters = Some(self.list(&place)?.iter().map(parameter).collect());
        }
        let body = self.rest_of_line().trim_start().trim_end_matches([' ', '\t']).to_owned();
        self.macros.insert(name, Macro { parameters, body });
        Ok(())
    }

    fn expand(&mut self, name: &str) -> Result<(), Stop> {
        let place = self.place();
        let Some(known) = self.macros.get(name) else {
            let help = match closest(name, self.macros.keys().map(String::as_str).collect::<BTreeSet<_>>()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => format!("name the file that defines it before this one, or say `--macro {name}=TEXT`"),
            };
            return Err(place.error(format!("the macro `{name}` is not defined")).help(help).into());
        };
        let (body, mut values) = (known.body.clone(), FxHashMap::default());
        if let Some(parameters) = known.parameters.clone() {
            let mut given = if self.raw_token() == "(" { self.list(&place)? } else { Vec::new() };
            let lacks_one = parameters.iter().skip(given.len()).any(|(_, default)| default.is_none());
            if given.is_empty() || given.len() > parameters.len() || lacks_one {
                let names: Vec<String> = parameters.into_iter().map(|(name, _)| name).collect();
                return Err(place
                    .error(format!("the macro takes these arguments: `{name}({})`", names.join(", ")))
                    .into());
            }
            given.resize(parameters.len(), String::new());
            let value = |((name, default), given): ((String, Option<String>), String)| {
                (name, default.filter(|_| given.is_empty()).unwrap_or(given))
            };
            values.extend(parameters.into_iter().zip(given).map(value));
        }
        let (mut text, mut follows_macro) = (String::new(), false);
        for piece in pieces(&body) {
            let (tick, word) = piece.split_at(piece.starts_with('`').into());
            let start = text.len();
            match values.get(word) {
                Some(value) => text.extend([tick, value]),
                // A macro's name ends there, and its text is joined to what follows once it is expanded.
                None if piece == "``" && !follows_macro => {}
                None => text += piece,
            }
            follows_macro = text[start..].strip_prefix('`').is_some_and(|name| self.macros.contains_key(name));
            self.limits.check_memory(text.len())?;
        }
        self.push(&text, place, false)
    }

    /// The text up to the next `` `" ``, as a string.
    fn string(&mut self) -> Result<String, Stop> {
        let mut text = String::new();
        while let Some(piece) = self.raw().filter(|piece| piece != "`\"") {
            match piece.strip_prefix('`') {
                Some(name) if self.macros.contains_key(name) => self.expand(name)?,
                Some("`") => {}
                Some("\\`\"") => text.push('"'),
                _ => text += &piece,
            }
        }
        Ok(quoted(&text))
    }

    fn include(&mut self) -> Result<(), Stop> {
        let place = self.place();
        let name = loop {
            match &*self.raw_token() {
                "`\"" => break self.string()?,
                "<" => break self.rest_of_line().trim().trim_end_matches('>').to_owned(),
                piece if piece.starts_with('"') => break piece.to_owned(),
                piece if piece.starts_with('`') => self.expand(&piece[1..])?,
                _ => return Err(place.error("a file's name in quotes must follow `include".to_owned()).into()),
            }
        };
        let name = name.trim_matches('"');
        let Some(path) = self.project.resolve(name, &place.source) else {
            let help = match self.project.folder_with(&[name.to_owned()]) {
                Some(folder) => format!("`-I {}` finds it", folder.display()),
                None => "`-I FOLDER` says where it is".to_owned(),
            };
            return Err(place.error(format!("cannot find the included file `{name}`")).help(help).into());
        };
        let source = files::read_source(&path)?;
        self.push(&source.text, Place::first(&source), true)
    }

    fn branch(&mut self, directive: &str) -> Result<(), Diagnostic> {
        let place = self.place();
        let name = if ["`else", "`endif"].contains(&directive) { None } else { Some(self.name_after(directive)?) };
        let holds = name.as_ref().is_none_or(|name| self.macros.contains_key(name) != (directive == "`ifndef"));
        self.tested.extend(name.clone());
        if let Some(name) = name.filter(|_| directive != "`elsif") {
            self.conditions.push(Condition { name, place: place.clone(), is_active: false, was_taken: false });
        }
        let mut condition =
            self.conditions.pop().ok_or_else(|| place.error(format!("this {directive} has no `ifdef")))?;
        let is_enclosed = self.conditions.last().is_none_or(|outer| outer.is_active);
        condition.is_active = is_enclosed && holds && !condition.was_taken;
        condition.was_taken |= holds;
        self.conditions.extend((directive != "`endif").then_some(condition));
        Ok(())
    }

    /// `1 ns`, or `/ 10ps`.
    fn skip_time(&mut self) {
        (0..3).map(|_| self.raw_token()).find(|token| token.ends_with('s'));
    }

    fn pass_over(&mut self, piece: &str) {
        if piece == "`define" {
            self.rest_of_line();
        } else if is_check(piece) {
            let switch = self.conditions.iter().find(|condition| !condition.is_active).map(|it| it.name.clone());
            self.hidden.push(Hidden { is_assumption: piece != "assert", place: self.place(), switch });
        }
    }

    /// What a piece leaves in the text.
    fn obey(&mut self, piece: String) -> Result<String, Stop> {
        let is_active = self.conditions.last().is_none_or(|condition| condition.is_active);
        match &*piece {
            "`ifdef" | "`ifndef" | "`elsif" | "`else" | "`endif" => self.branch(&piece)?,
            comment if is_comment(comment) => {
                if let Some(is_on) = translation(comment).filter(|_| is_active && self.obeys_translate_off) {
                    self.is_translating = is_on;
                }
                return Ok(" ".to_owned());
            }
            _ if !(is_active && self.is_translating) => self.pass_over(&piece),
            "`define" => self.define()?,
            "`undef" => drop(self.name_after("`undef").map(|name| self.macros.remove(&name))?),
            "`undefineall" => self.macros.clear(),
            "`include" => self.include()?,
            "`\"" => return self.string(),
            "`__FILE__" => return Ok(quoted(&self.place().source.name)),
            "`__LINE__" => return Ok(self.place().line.to_string()),
            // Slang wants every module to have one if any has, and time plays no part here.
            "`timescale" => (0..2).for_each(|_| self.skip_time()),
            "`line" | "`pragma" => drop(self.rest_of_line()),
            "``" | "`celldefine" | "`endcelldefine" | "`protect" | "`endprotect" => {}
            "`default_nettype"
            | "`resetall"
            | "`begin_keywords"
            | "`end_keywords"
            | "`unconnected_drive"
            | "`nounconnected_drive" => return Ok(piece),
            _ if piece.starts_with('`') => self.expand(&piece[1..])?,
            _ => return Ok(piece.replace("\\\n", "")),
        }
        Ok(String::new())
    }

    /// Yosys sees no file but its copies. A simulator looks in the current folder.
    fn data_file(&mut self, name: &str) -> Result<String, Diagnostic> {
        let (place, name) = (self.place(), name.trim_matches('"'));
        // A file that is not there may not be needed.
        let here = Some(Path::new(name).to_owned()).filter(|path| path.is_file());
        let Some(path) = here.or_else(|| self.project.resolve(name, &place.source)) else {
            return Ok(format!("\"{name}\""));
        };
        self.data.push(files::read_source(&path)?);
        Ok(quoted(&data_name(self.data.len() - 1)))
    }

    /// Its macros stay defined for the next file.
    pub fn file(&mut self, source: &Arc<Source>) -> Result<Expanded, Stop> {
        self.frames.clear();
        self.push(&source.text, Place::first(source), true)?;
        self.is_translating = true;
        let (mut expanded, mut wants_data, mut has_line_ended) = (Expanded::default(), false, true);
        // The gap in `8'h ff` goes, so that the digits are never taken for a name.
        let (mut follows_tick, mut wants_digits) = (false, false);
        while let Some(piece) = self.raw() {
            self.limits.check_memory(expanded.text.len() + size_of_val(&expanded.places[..]))?;
            let (place, mut text) = (self.place(), self.obey(piece)?);
            if text.trim().is_empty() {
                has_line_ended |= text == "\n" && !wants_digits;
                expanded.text += if has_line_ended || wants_digits { "" } else { &text };
                continue;
            }
            wants_digits = follows_tick && is_base(&text);
            follows_tick = text == "'";
            if wants_data && text.starts_with('"') {
                text = self.data_file(&text)?;
            }
            wants_data = text.starts_with("$readmem") || wants_data && text == "(";
            let is_same = |last: &Place| Arc::ptr_eq(&last.source, &place.source) && last.line == place.line;
            if has_line_ended
                || is_check(&text)
                || is_alarm(&text)
                || ["cover", "expect"].contains(&&*text)
                || !expanded.places.last().is_some_and(is_same) && expanded.text.ends_with(' ')
            {
                expanded.text += if expanded.places.is_empty() { "" } else { "\n" };
                expanded.places.push(place);
            }
            has_line_ended = false;
            expanded.text += &text;
        }
        match self.conditions.pop() {
            Some(open) => Err(open.place.error("this condition has no `endif".to_owned()).into()),
            None => Ok(expanded),
        }
    }
}

#[cfg(test)]
mod tests;
