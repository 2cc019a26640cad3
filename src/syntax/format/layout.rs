//! Fits a stream of words, possible line breaks and groups into lines.
//!
//! A group stays on one line if it fits, with whatever follows up to the next possible break. Otherwise each break
//! that is directly in it is taken.

pub const WIDTH: usize = 120;
/// Deeper nesting is not indented further, so that the output stays linear in the input.
const DEEPEST_INDENT: usize = 80;
/// A column is not aligned at the price of a wider gap.
const WIDEST_GAP: usize = 32;

#[derive(Clone, Copy)]
pub enum Piece<'a> {
    Word(&'a str),
    Space,
    /// A line break in a broken group, and otherwise a space or nothing.
    Break {
        space: bool,
    },
    /// The next word begins a line, after a blank one if asked.
    NewLine {
        blank: bool,
    },
    /// A `//` comment after code. It may pass the margin.
    Remark(&'a str),
    /// Where the arrows of neighbouring rules are aligned.
    Arrow,
    Indent(isize),
    Open {
        broken: bool,
    },
    Close,
}

#[derive(Default)]
struct Line<'a> {
    code: String,
    arrow: Option<usize>,
    remark: Option<&'a str>,
}

fn width(text: &str) -> usize {
    text.chars().count()
}

/// For each `Open`, the width that its group needs.
fn measure(pieces: &[Piece]) -> Vec<usize> {
    let mut needs = vec![0; pieces.len()];
    let (mut column, mut open, mut closed) = (0, Vec::new(), Vec::new());
    for (index, piece) in pieces.iter().chain([&Piece::NewLine { blank: false }]).enumerate() {
        if let Piece::Break { .. } | Piece::NewLine { .. } = piece {
            closed.drain(..).for_each(|(group, start): (usize, usize)| needs[group] = column - start);
        }
        match piece {
            Piece::Word(word) => column += width(word),
            Piece::Space | Piece::Break { space: true } => column += 1,
            Piece::Open { .. } => open.push((index, column)),
            Piece::Close => closed.extend(open.pop()),
            _ => {}
        }
    }
    needs
}

#[derive(Default)]
struct Page<'a> {
    lines: Vec<Line<'a>>,
    line: Line<'a>,
    column: usize,
    indent: usize,
    /// Spaces and line breaks wait for the next word, so that none trails and none doubles.
    space: bool,
    line_breaks: usize,
}

impl Page<'_> {
    fn next_column(&self) -> usize {
        if self.line_breaks > 0 { self.indent.min(DEEPEST_INDENT) } else { self.column + usize::from(self.space) }
    }

    fn write(&mut self, word: &str) {
        let column = self.next_column();
        if self.line_breaks > 0 && !self.line.code.is_empty() {
            (0..self.line_breaks).for_each(|_| self.lines.push(std::mem::take(&mut self.line)));
            self.column = 0;
        }
        self.line.code.extend(std::iter::repeat_n(' ', column - self.column));
        self.line.code.push_str(word);
        self.column = word.rsplit_once('\n').map_or(column + width(word), |(_, last)| width(last));
        (self.space, self.line_breaks) = (false, 0);
    }
}

fn lines<'a>(pieces: &[Piece<'a>]) -> Vec<Line<'a>> {
    let needs = measure(pieces);
    let (mut page, mut groups) = (Page::default(), Vec::new());
    for (&piece, need) in pieces.iter().zip(needs) {
        let breaking = groups.last().copied().unwrap_or(true);
        match piece {
            Piece::Word(word) => page.write(word),
            Piece::Space => page.space = true,
            Piece::Break { .. } if breaking => page.line_breaks = page.line_breaks.max(1),
            Piece::Break { space } => page.space |= space,
            Piece::NewLine { blank } => page.line_breaks = page.line_breaks.max(1 + usize::from(blank)),
            Piece::Remark(remark) => page.line.remark = Some(remark),
            Piece::Arrow => page.line.arrow = Some(page.line.code.len()),
            Piece::Indent(by) => page.indent = page.indent.saturating_add_signed(by),
            Piece::Open { broken } => groups.push(broken || breaking && page.next_column() + need > WIDTH),
            Piece::Close => _ = groups.pop(),
        }
    }
    page.lines.push(page.line);
    page.lines
}

/// Pads each run of lines that have a mark, so that the marks share a column. `reach` is how far a line goes past it.
fn align(lines: &mut [Line], mark: impl Fn(&Line) -> Option<usize>, reach: impl Fn(&Line, usize) -> usize) {
    let mut start = 0;
    while start < lines.len() {
        let (mut end, mut least, mut most, mut longest) = (start, usize::MAX, 0, 0);
        while let Some(line) = lines.get(end).filter(|line| !line.code.contains('\n'))
            && let Some(at) = mark(line)
        {
            let (column, tail) = (width(&line.code[..at]), reach(line, at));
            if most.max(column) - least.min(column) > WIDEST_GAP || most.max(column) + longest.max(tail) > WIDTH {
                break;
            }
            (end, least, most, longest) = (end + 1, least.min(column), most.max(column), longest.max(tail));
        }
        for line in &mut lines[start..end] {
            let at = mark(line).unwrap_or_default();
            line.code.insert_str(at, &" ".repeat(most - width(&line.code[..at])));
        }
        start = end.max(start + 1);
    }
}

pub fn render(pieces: &[Piece]) -> String {
    let mut lines = lines(pieces);
    let is_whole_rule =
        |code: &str| ["when ", "otherwise "].iter().any(|head| code.starts_with(head)) && code.ends_with('}');
    align(
        &mut lines,
        |line| line.arrow.filter(|_| is_whole_rule(line.code.trim_start())),
        |line, at| width(&line.code[at..]),
    );
    align(&mut lines, |line| line.remark.map(|_| line.code.len()), |line, _| 1 + line.remark.map_or(0, width));
    let text = |line: Line| {
        line.remark.map_or(format!("{}\n", line.code.trim_end()), |remark| format!("{} {remark}\n", line.code))
    };
    lines.into_iter().map(text).collect()
}
