//! A timing diagram.

use super::escape;

const LANE: usize = 24;
const SWING: usize = 14;
const HEADER: usize = 36;
/// Of the monospaced font, a little generously.
const CHARACTER: usize = 7;
const LONGEST_NAME: usize = 40;
/// Steps share this width, but each gets at least `NARROWEST` and at most `WIDEST`.
const ROOM: usize = 720;
const NARROWEST: usize = 26;
const WIDEST: usize = 84;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shade {
    Plain,
    Waiting,
    Served,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Cell {
    Low,
    High(Shade),
    Value(String),
}

pub struct Lane {
    pub name: String,
    pub is_stressed: bool,
    /// It brings about what the run shows.
    pub is_cause: bool,
    /// One for each step.
    pub cells: Vec<Cell>,
}

/// Text of at most so many characters, with all of it as a tooltip.
fn fitted(text: &str, room: usize) -> String {
    if text.chars().count() <= room {
        return escape(text);
    }
    let start: String = text.chars().take(room.saturating_sub(1)).collect();
    format!("{}…<title>{}</title>", escape(&start), escape(text))
}

impl Lane {
    fn draw(&self, left: usize, top: usize, step: usize) -> String {
        let (low, middle) = (top + SWING, top + SWING / 2);
        let class = if self.is_stressed { "end stressed" } else { "end" };
        let name = fitted(&self.name, LONGEST_NAME);
        let mut svg = format!("<text class=\"{class}\" x=\"{}\" y=\"{}\">{name}</text>", left - 10, low - 2);
        if self.is_cause {
            let (y, width) = (top - (LANE - SWING) / 2, left + self.cells.len() * step);
            svg.insert_str(
                0,
                &format!("<rect class=\"cause\" x=\"0\" y=\"{y}\" width=\"{width}\" height=\"{LANE}\"/>"),
            );
        }
        let (mut line, mut x) = (String::new(), left);
        for alike in self.cells.chunk_by(|a, b| a == b) {
            let (width, end) = (alike.len() * step, x + alike.len() * step);
            let mut level = |y| line += &if x == left { format!("M{x} {y}H{end}") } else { format!("V{y}H{end}") };
            match &alike[0] {
                Cell::Low => level(low),
                Cell::High(shade) => {
                    level(top);
                    let class = match shade {
                        Shade::Plain => "high",
                        Shade::Waiting => "waiting",
                        Shade::Served => "served",
                    };
                    svg += &format!(
                        "<rect class=\"{class}\" x=\"{x}\" y=\"{top}\" width=\"{width}\" height=\"{SWING}\"/>"
                    );
                }
                Cell::Value(value) => {
                    let outline = format!("M{x} {middle}L{} {top}H{}L{end} {middle}L{1} {low}H{0}Z", x + 3, end - 3);
                    let text = fitted(value, (width - 6) / CHARACTER);
                    svg += &format!("<path class=\"bus\" d=\"{outline}\"/>");
                    svg += &format!("<text class=\"middle\" x=\"{}\" y=\"{}\">{text}</text>", x + width / 2, low - 3);
                }
            }
            x = end;
        }
        svg + &format!("<path class=\"wire\" d=\"{line}\"/>\n")
    }
}

/// The first of the cells is step number `first`. Those from position `repeats_from` on are marked as a loop.
pub fn waveform(lanes: &[Lane], first: usize, repeats_from: Option<usize>) -> String {
    let steps = lanes.first().map_or(0, |lane| lane.cells.len());
    let step = (ROOM / steps.max(1)).clamp(NARROWEST, WIDEST);
    let left = 16 + CHARACTER * lanes.iter().map(|lane| lane.name.chars().count().min(LONGEST_NAME)).max().unwrap_or(0);
    let (right, height) = (left + steps * step, HEADER + lanes.len() * LANE + 4);
    let mut svg = format!("<svg class=\"waves\" width=\"{}\" height=\"{height}\" role=\"img\">\n", right + 40);
    if let Some(x) = repeats_from.map(|position| left + position * step) {
        svg += &format!("<rect class=\"loop\" x=\"{x}\" y=\"0\" width=\"{}\" height=\"{height}\"/>", right - x);
        svg += &format!("<text class=\"stressed\" x=\"{}\" y=\"12\">repeats</text>\n", x + 5);
    }
    svg += &format!("<text class=\"end\" x=\"{}\" y=\"{}\">step</text>\n", left - 10, HEADER - 8);
    for position in 0..steps {
        let x = left + position * step;
        svg += &format!("<path class=\"grid\" d=\"M{x} 18V{height}\"/>");
        svg += &format!(
            "<text class=\"middle\" x=\"{}\" y=\"{}\">{}</text>\n",
            x + step / 2,
            HEADER - 8,
            first + position
        );
    }
    svg.extend(lanes.iter().enumerate().map(|(row, lane)| lane.draw(left, HEADER + 4 + row * LANE, step)));
    format!("<div class=\"scroll\">{svg}</svg></div>\n")
}
