//! Byte offsets against the protocol's lines and UTF-16 columns.

use std::sync::Arc;

use gen_lsp_types::{Position, Range};

use crate::diagnostic::{Source, Span};

pub struct Lines {
    source: Arc<Source>,
}

impl Lines {
    pub fn new(source: &Arc<Source>) -> Lines {
        Lines { source: source.clone() }
    }

    pub fn position(&self, offset: u32) -> Position {
        let line = self.source.line_of(offset as usize);
        let character = self.source.text[self.source.line(line).start..offset as usize].encode_utf16().count();
        Position { line: line as u32, character: character as u32 }
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    /// A position past the end of its line, or of the text, means that end.
    pub fn offset(&self, position: Position) -> u32 {
        let text = &self.source.text;
        let start = self.source.line(position.line as usize).start;
        let mut units = 0;
        let reached = text[start..].find(|character: char| {
            units += character.len_utf16();
            units > position.character as usize || matches!(character, '\n' | '\r')
        });
        reached.map_or(text.len(), |length| start + length) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_utf16_units_and_every_kind_of_line_end() {
        let lines = Lines::new(&Source::new("", "é𝑥y\r\nb\rc\n"));
        for (offset, line, character) in [(0, 0, 0), (2, 0, 1), (6, 0, 3), (7, 0, 4), (9, 1, 0), (11, 2, 0), (13, 3, 0)]
        {
            assert_eq!(lines.position(offset), Position { line, character });
            assert_eq!(lines.offset(Position { line, character }), offset);
        }
        for (line, character, offset) in [(0, 99, 7), (0, 2, 2), (9, 0, 13)] {
            assert_eq!(lines.offset(Position { line, character }), offset);
        }
    }
}
