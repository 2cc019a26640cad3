//! Small pieces of readable output.

use num_bigint::BigInt;

use super::session::{Session, Tone};
pub use crate::diagnostic::counted;
use crate::number::Rational;
use crate::query::GroupSummary;

const LONGEST_ORDER: usize = 40;
const LONGEST_GENERATORS: usize = 60;
const LONGEST_LINE: usize = 100;
const MOST_LINES_IN_CELL: usize = 8;

/// A number that is not negative, to three significant digits: `0.0820`, `2.50e-31`.
pub fn approximate(value: &Rational) -> String {
    if value.is_zero() {
        return "0".to_owned();
    }
    let big = value.to_big();
    let scale = big.denom().to_string().len() + 3;
    let digits = (big.numer() * BigInt::from(10).pow(scale as u32) / big.denom()).to_string();
    let exponent = digits.len() as i64 - 1 - scale as i64;
    let rounded: f64 = format!("{}.{}", &digits[..1], &digits[1..digits.len().min(8)]).parse().unwrap_or_default();
    match exponent {
        -3..=2 => format!("{:.*}", (2 - exponent) as usize, rounded * 10f64.powi(exponent as i32)),
        _ => format!("{rounded:.2}e{exponent}"),
    }
}

/// The exact number, and a rounded one beside it where that is hard to take in.
pub fn exact(value: &Rational) -> String {
    match value.to_string() {
        text if text.len() <= 5 || value.is_integer() => text,
        text => format!("{text} (about {})", approximate(value)),
    }
}

pub fn group_order(group: &GroupSummary) -> String {
    match group.order.clone().unwrap_or_default() {
        order if order.len() <= LONGEST_ORDER => order,
        order => format!("about {}.{}e{}", &order[..1], &order[1..3], order.len() - 1),
    }
}

/// `S4 (order 24)`, or its generators if it has no name.
pub fn group_title(group: &GroupSummary) -> String {
    let generators = group.generators.join(", ");
    let is_transitive = group.orbits.len() == 1 && group.sorts.iter().all(|sort| sort.orbits.len() == 1);
    let names_each_sort = |name: &str| group.sorts.is_empty() || name.matches('×').count() == group.sorts.len();
    let name = match group.name.clone() {
        _ if generators.is_empty() => return "the trivial group".to_owned(),
        // A name alone does not say which processes a smaller group moves.
        Some(name) if is_transitive && names_each_sort(&name) || generators.len() > LONGEST_GENERATORS => name,
        _ if generators.len() <= LONGEST_GENERATORS => format!("<{generators}>"),
        _ => format!("a group with {}", counted(group.generators.len(), "generator")),
    };
    format!("{name} (order {})", group_order(group))
}

pub fn headings(names: &[&str], session: &Session) -> Vec<String> {
    names.iter().map(|name| session.paint(Tone::Faint, name)).collect()
}

/// Aligns columns, two spaces apart and two in from the margin. A cell may hold several lines.
pub fn table(rows: &[Vec<String>]) -> String {
    let widest =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).flat_map(|cell| cell.lines()).map(width).max();
    let widths: Vec<usize> =
        (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(|column| widest(column).unwrap_or(0)).collect();
    let mut text = String::new();
    for row in rows {
        for line in 0..row.iter().map(|cell| cell.lines().count()).max().unwrap_or(0) {
            let cells = row.iter().zip(&widths).map(|(cell, &column)| {
                let cell = cell.lines().nth(line).unwrap_or_default();
                format!("  {cell}{}", " ".repeat(column - width(cell)))
            });
            text += cells.collect::<String>().trim_end();
            text += "\n";
        }
    }
    text
}

/// The characters that show, colour codes not counted.
fn width(text: &str) -> usize {
    let mut parts = text.split('\x1b');
    let plain = parts.next().unwrap_or_default().chars().count();
    plain + parts.map(|part| part.split_once('m').map_or(0, |(_, shown)| shown.chars().count())).sum::<usize>()
}

/// A letter in a cell: `-` if it is empty, wrapped if it is long.
pub fn letter_cell(names: &[String]) -> String {
    const LINE: usize = 24;
    const LINES: usize = 6;
    let mut lines: Vec<String> = Vec::new();
    for (shown, name) in names.iter().enumerate() {
        let full = lines.len() == LINES;
        match lines.last_mut() {
            Some(line) if line.len() + name.len() < LINE => *line += &format!(" {name}"),
            _ if full => {
                lines.push(format!("and {} more", names.len() - shown));
                break;
            }
            _ => lines.push(name.clone()),
        }
    }
    if lines.is_empty() { "-".to_owned() } else { lines.join("\n") }
}

pub fn abridged(mut items: Vec<String>, most: usize) -> Vec<String> {
    if items.len() > most {
        let left_out = items.drain(most - 1..).count();
        items.push(format!("and {left_out} more"));
    }
    items
}

/// One item a line.
pub fn list_cell(items: Vec<String>) -> String {
    if items.is_empty() { "-".to_owned() } else { abridged(items, MOST_LINES_IN_CELL).join("\n") }
}

/// Items with commas between them, in lines of moderate length.
pub fn flowed(items: Vec<String>) -> String {
    let join = |text: String, item: String| {
        let line = text.lines().last().map_or(0, str::len);
        format!("{text},{}{item}", if line + item.len() < LONGEST_LINE { " " } else { "\n" })
    };
    items.into_iter().reduce(join).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_to_three_digits_at_any_scale() {
        let rounded = |text: &str| approximate(&text.parse().unwrap());
        assert_eq!(rounded("21/256"), "0.0820");
        assert_eq!(rounded("0"), "0");
        assert_eq!(rounded("200/3"), "66.7");
        assert_eq!(rounded(&format!("1/4{}", "0".repeat(400))), "2.50e-401");
    }
}
