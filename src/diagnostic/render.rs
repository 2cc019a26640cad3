//! A diagnostic as text, with the lines that it marks.

use std::ops::Range;

use codespan_reporting::diagnostic as codespan;
use codespan_reporting::files::{self, Files};
use codespan_reporting::term::termcolor::{Buffer, BufferWriter, ColorChoice};
use codespan_reporting::term::{self, Config};

use super::{Diagnostic, Severity, Source, Span};

/// A line longer than this is not quoted: it would fill the screen.
const LONGEST_QUOTED_LINE: usize = 400;

fn is_quotable(source: &Source, span: Span) -> bool {
    let mut lines = source.line_of(span.start as usize)..=source.line_of(span.end as usize);
    lines.all(|line| source.text[source.line(line)].trim_end_matches(['\n', '\r']).len() <= LONGEST_QUOTED_LINE)
}

struct Quoted<'d>(Vec<&'d Source>);

impl<'d> Files<'d> for Quoted<'d> {
    type FileId = usize;
    type Name = &'d str;
    type Source = &'d str;

    fn name(&'d self, file: usize) -> Result<&'d str, files::Error> {
        Ok(&self.0[file].name)
    }

    fn source(&'d self, file: usize) -> Result<&'d str, files::Error> {
        Ok(&self.0[file].text)
    }

    fn line_index(&'d self, file: usize, offset: usize) -> Result<usize, files::Error> {
        Ok(self.0[file].line_of(offset))
    }

    fn line_range(&'d self, file: usize, line: usize) -> Result<Range<usize>, files::Error> {
        Ok(self.0[file].line(line))
    }
}

impl Diagnostic {
    pub fn render(&self, colour: bool) -> String {
        let mut report = match self.severity {
            Severity::Error => codespan::Diagnostic::error().with_code(self.code),
            Severity::Warning => codespan::Diagnostic::warning().with_code(self.code),
            Severity::Note => codespan::Diagnostic::note(),
        }
        .with_message(&self.message);
        let labels = || self.labels.iter().filter_map(|label| Some((label, label.source.as_deref()?)));
        let (quotes, mut quoted) =
            (labels().all(|(label, source)| is_quotable(source, label.span)), Quoted(Vec::new()));
        for (label, source) in labels() {
            if quotes {
                let file = quoted.0.iter().position(|&known| std::ptr::eq(known, source)).unwrap_or(quoted.0.len());
                quoted.0.extend((file == quoted.0.len()).then_some(source));
                let style = if label.primary { codespan::LabelStyle::Primary } else { codespan::LabelStyle::Secondary };
                report.labels.push(codespan::Label::new(style, file, label.span.range()).with_message(&label.message));
            } else {
                let (line, column) = source.position(label.span);
                report.notes.push(format!("{}:{line}:{column}: {}", source.name, label.message));
            }
        }
        let file = self.file().filter(|name| self.labels.is_empty() && !name.is_empty());
        report.notes.extend(file.map(|name| format!("in {name}")));
        report.notes.extend(self.notes.iter().cloned());
        report.notes.extend(self.help.iter().map(|help| format!("help: {help}")));

        let mut buffer =
            if colour { BufferWriter::stderr(ColorChoice::AlwaysAnsi).buffer() } else { Buffer::no_color() };
        term::emit_to_write_style(&mut buffer, &Config::default(), &quoted, &report)
            .expect("spans lie inside their source");
        String::from_utf8_lossy(buffer.as_slice()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::Sources;

    #[test]
    fn a_diagnostic_marks_two_files() {
        let (user, library) = (Source::new("user.ptx", "a\r\nuse x;"), Source::numbered(1, "parts.ptx", "\r\rdef x;"));
        let error = Diagnostic::error("E0301", "wrong").at(library.span(6..7), "here").also(user.span(7..8), "used");
        let error = error.in_sources(&Sources(vec![user, library]));
        assert_eq!((error.file(), error.position()), (Some("parts.ptx"), Some((3, 5))));
        let text = error.render(false);
        for line in ["parts.ptx:3:5", "3 │ def x;", "user.ptx:2:5", "2 │ use x;"] {
            assert!(text.contains(line), "{text}");
        }
    }

    #[test]
    fn texts_that_were_read_apart_keep_their_own_marks() {
        let (design, specification) = (Source::new("a.v", "assume (p);"), Source::new("s.ptx", "\nassume !p;"));
        let error = Diagnostic::error("E0604", "none").at(design.span(8..9), "").in_source(&design);
        let text = error.also(specification.span(8..10), "").in_source(&specification).render(false);
        assert!(text.contains("a.v:1:9") && text.contains("s.ptx:2:8"), "{text}");
    }
}
