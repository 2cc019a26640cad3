//! A simulator's file list.

use std::path::{Path, PathBuf};

use crate::circuit::options::VerilogOptions;
use crate::diagnostic::{Diagnostic, Span};
use crate::files;

const MOST_LISTS: usize = 1 << 12;
const DEEPEST_LIST: usize = 32;
/// How the simulators' options begin that set a parameter or remove a macro. To ignore one is to check another design.
const CHANGES_TO_DESIGN: [&str; 9] =
    ["-G", "-P", "-pvalue+", "+parameter+", "-defparam", "-parameters", "-U", "--define", "--undefine"];

/// The flags and the lists together.
pub struct Listed {
    pub options: VerilogOptions,
    pub files: Vec<PathBuf>,
    /// Of the files in a library folder.
    pub extensions: Vec<String>,
    lists_read: usize,
    depth: usize,
}

/// A test for the characters of a text in their order, which none between quotes passes.
fn outside_quotes(test: impl Fn(char) -> bool) -> impl FnMut(char) -> bool {
    let mut is_quoted = false;
    move |c| {
        is_quoted = is_quoted != (c == '"') && c != '\n';
        !is_quoted && test(c)
    }
}

/// The words and where they start, without comments. Quotes keep a word together.
fn words(text: &str) -> Vec<(usize, &str)> {
    let (mut words, mut rest) = (Vec::new(), text.trim_start());
    while !rest.is_empty() {
        let through = |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let (length, is_word) = match rest.as_bytes() {
            [b'#', ..] | [b'/', b'/', ..] => (rest.find(['\n', '\r']).unwrap_or(rest.len()), false),
            [b'/', b'*', ..] => (through(2, "*/"), false),
            _ => (rest.find(outside_quotes(char::is_whitespace)).unwrap_or(rest.len()), true),
        };
        words.extend(is_word.then(|| (text.len() - rest.len(), &rest[..length])));
        rest = rest[length..].trim_start();
    }
    words
}

/// Replaces `$NAME`, `${NAME}` and `$(NAME)`, or gives the name that is not set.
fn expand(word: &str) -> Result<String, String> {
    let word = word.strip_prefix('"').and_then(|word| word.strip_suffix('"')).unwrap_or(word);
    let mut pieces = word.split('$');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let bracketed = piece.strip_prefix(['{', '(']).and_then(|piece| piece.split_once(['}', ')']));
        let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(piece.len());
        let (name, rest) = bracketed.unwrap_or(piece.split_at(end));
        expanded += &(std::env::var(name).map_err(|_| name.to_owned())? + rest);
    }
    Ok(expanded)
}

impl Listed {
    pub fn new(options: &VerilogOptions, warn: &dyn Fn(Diagnostic)) -> Result<Listed, Diagnostic> {
        let extensions = vec![".v".to_owned(), ".sv".to_owned()];
        let mut listed = Listed { options: options.clone(), files: Vec::new(), extensions, lists_read: 0, depth: 0 };
        options.file_lists.iter().try_for_each(|list| listed.read(list, false, warn))?;
        // The command line has the last word.
        let name = |definition: &str| definition.split('=').next().map(str::to_owned);
        let mut macros = listed.options.macros.split_off(options.macros.len());
        macros.retain(|listed| options.macros.iter().all(|given| name(given) != name(listed)));
        listed.options.macros.extend(macros);
        Ok(listed)
    }

    /// Paths start at the current folder, or else at the list's. For `-F` it is the other way round.
    fn read(&mut self, list: &Path, is_relative: bool, warn: &dyn Fn(Diagnostic)) -> Result<(), Diagnostic> {
        let source = files::read_source(list)?;
        let path = |name: &str| {
            let mut places = [PathBuf::from(name), list.parent().unwrap_or(list).join(name)];
            places.rotate_left(is_relative.into());
            places.iter().find(|place| place.exists()).unwrap_or(&places[0]).clone()
        };
        self.lists_read += 1;
        self.depth += 1;
        let mut words = words(&source.text).into_iter();
        while let Some((start, raw)) = words.next() {
            let at = |diagnostic: Diagnostic| diagnostic.at(Span::new(start, start + raw.len()), "").in_source(&source);
            let error = |message: String| at(Diagnostic::error("E0645", message));
            let expand =
                |word| expand(word).map_err(|name| error(format!("the environment variable `{name}` is not set")));
            let word = expand(raw)?;
            let mut value = || expand(words.next().ok_or_else(|| error(format!("`{word}` lacks its value")))?.1);
            let plus = |option: &str| {
                let parts = word.strip_prefix(option)?.split(outside_quotes(|c| c == '+'));
                Some(parts.filter(|part| !part.is_empty()))
            };
            // Lists are shared between builds, and a simulator passes over a folder that this one lacks.
            let folder = |name: &str| {
                let found = Some(path(name.trim_matches('"'))).filter(|folder| folder.is_dir());
                if found.is_none() {
                    warn(at(Diagnostic::warning("W0615", format!("there is no folder `{name}`, so it is ignored"))));
                }
                found
            };
            match &*word {
                "-f" | "-F" | "-c" if self.lists_read > MOST_LISTS || self.depth > DEEPEST_LIST => {
                    return Err(error("the file lists name each other without end".to_owned()));
                }
                "-f" | "-F" | "-c" => self.read(&path(&value()?), word == "-F", warn)?,
                "-y" => self.options.library_folders.extend(folder(&value()?)),
                "-v" | "-l" => self.options.sources.push(path(&value()?)),
                "-I" | "-incdir" => self.options.include_folders.extend(folder(&value()?)),
                "-D" | "-define" | "--define" | "--define-macro" => self.options.macros.push(value()?),
                "-s" | "-top" | "--top" | "--top-module" if self.options.tops.is_empty() => {
                    self.options.tops.push(value()?)
                }
                "-s" | "-top" | "--top" | "--top-module" | "-timescale" | "--timescale" | "--timescale-override" => {
                    drop(value()?)
                }
                "-sv" | "-sverilog" | "+v2k" => {}
                _ if let Some(folders) = plus("+incdir+") => {
                    self.options.include_folders.extend(folders.filter_map(folder))
                }
                _ if let Some(macros) = plus("+define+") => self.options.macros.extend(macros.map(str::to_owned)),
                _ if let Some(extensions) = plus("+libext+") => {
                    drop(self.extensions.splice(..0, extensions.map(str::to_owned)))
                }
                _ if let Some(name) = word.strip_prefix("-I") => self.options.include_folders.extend(folder(name)),
                _ if let Some(definition) = word.strip_prefix("-D") => self.options.macros.push(definition.to_owned()),
                _ if let Some(("--define" | "--define-macro", definition)) = word.split_once('=') => {
                    self.options.macros.push(definition.to_owned())
                }
                _ if CHANGES_TO_DESIGN.iter().any(|option| word.starts_with(option))
                    || word.starts_with("-g") && word.contains('=') =>
                {
                    let help = "leave it out of the list; `-D NAME=VALUE` sets a parameter of the top module";
                    return Err(
                        error(format!("`{word}` changes the design, and is not supported in a list")).help(help)
                    );
                }
                _ if word.starts_with(['-', '+']) => {
                    warn(at(Diagnostic::warning("W0615", format!("`{word}` is ignored"))))
                }
                _ if path(&word).is_file() => self.files.push(path(&word)),
                _ => return Err(error(format!("there is no file `{word}`"))),
            }
        }
        self.depth -= 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_has_comments_quotes_variables_and_other_lists() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        write("a b.v", "");
        write("inner.f", "\u{feff}\"a b.v\" /* c.v */\r\n+define+A+B=\"b + c\" --timescale 1ns/1ps # d.v\r\n");
        write("outer.f", "// e.v\r-F inner.f +incdir+${CARGO_MANIFEST_DIR}/src -y . -top t");
        write("loop.f", "-f loop.f");
        let read = |list: &str| {
            let options = VerilogOptions { file_lists: vec![folder.path().join(list)], ..VerilogOptions::default() };
            Listed::new(&options, &|warning| panic!("{}", warning.message))
        };
        let listed = read("outer.f").unwrap();
        assert_eq!(listed.files, [folder.path().join("a b.v")]);
        assert_eq!(
            (listed.options.macros.join(" "), listed.options.tops.join(" ")),
            ("A B=\"b + c\"".to_owned(), "t".to_owned())
        );
        assert_eq!(listed.options.include_folders, [Path::new(env!("CARGO_MANIFEST_DIR")).join("src")]);
        write("long.f", "--define A=1 --define=B --define-macro C=3 +define+D=4");
        let file_lists = vec![folder.path().join("long.f")];
        let options = VerilogOptions { file_lists, macros: vec!["D=5".to_owned()], ..VerilogOptions::default() };
        assert_eq!(Listed::new(&options, &drop).unwrap().options.macros, ["D=5", "A=1", "B", "C=3"]);
        write("sized.f", "-GN=8");
        assert!(read("sized.f").is_err_and(|error| error.message.contains("changes the design")));
        assert!(read("loop.f").is_err_and(|error| error.message.contains("without end")));
    }
}
