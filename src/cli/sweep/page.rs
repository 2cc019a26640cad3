//! A sweep as a web page: each quantity against the first constant, each delay's distribution, and the table.

use super::table::{Column, Point, Table, abridged, title};
use crate::formats::html::{self, COLOURS, Series, aside, escape, float, line_chart, named_chart, section};
use crate::gates::names::grouped;
use crate::number::Rational;

/// The first constant's values, if some are not numbers. They are then drawn evenly apart.
fn named_values(table: &Table) -> Vec<String> {
    let are_numbers = table.points.iter().all(|point| point.values[0].value.parse::<Rational>().is_ok());
    let values = grouped(table.points.iter().filter(|_| !are_numbers), |point| point.values[0].value.clone());
    values.iter().map(|points| points[0].values[0].value.clone()).collect()
}

/// One for each combination of the other constants' values.
fn curves(table: &Table, column: &Column, names: &[String]) -> Vec<Series> {
    let place = |point: &Point| {
        let ((value, bounds), text) = (point.figure(column)?.place()?, &point.values[0].value);
        let position = names.iter().position(|name| name == text).map(|position| position as f64);
        Some((position.or(text.parse().ok().as_ref().map(float))?, [&bounds.lower, &value, &bounds.upper].map(float)))
    };
    let curve = |points: Vec<&Point>| {
        let parts = [column.case.clone(), title(&points[0].values[1..])].into_iter().filter(|part| !part.is_empty());
        let name = parts.reduce(|case, values| format!("{case}, {values}")).unwrap_or(column.quantity.clone());
        let mut points: Vec<_> = points.into_iter().filter_map(place).collect();
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        Series { name, points }
    };
    let curves = grouped(&table.points, |point| title(&point.values[1..])).into_iter().map(curve);
    curves.filter(|curve| !curve.points.is_empty()).collect()
}

/// A curve goes straight past a point that it has no value for, so those are named.
fn left_out(table: &Table, quantity: &str) -> String {
    let is_left_out = |point: &&Point| {
        let mut figures = point.row.figures.iter().filter(|figure| figure.quantity == quantity).peekable();
        figures.peek().is_none() || figures.any(|figure| figure.place().is_none())
    };
    let points: Vec<&Point> = table.points.iter().filter(is_left_out).collect();
    let remark = || aside(&format!("With {}, a value is infinite or not known, and is not drawn.", abridged(&points)));
    if points.is_empty() { String::new() } else { remark() }
}

/// For each delay, a curve for each point and case. Of many points, only some are drawn, evenly spread.
fn distributions(table: &Table) -> impl Iterator<Item = String> {
    let all = table.points.iter().flat_map(|point| point.row.distributions.iter().map(move |it| (point, &it.0, &it.1)));
    grouped(all, |(_, delay, _)| delay.quantity.clone()).into_iter().map(|curves| {
        let shown = curves.len().min(COLOURS);
        let series = (0..shown).map(|position| {
            let (point, delay, distribution) = curves[position * (curves.len() - 1) / (shown - 1).max(1)];
            let name = [point.title(), delay.case.clone()].join(if delay.case.is_empty() { "" } else { ", " });
            let points = distribution.iter().map(|(length, share)| {
                let [lower, upper] = [&share.lower, &share.upper].map(float);
                (*length as f64, [lower, lower.midpoint(upper), upper])
            });
            Series { name, points: points.collect() }
        });
        let mut body =
            line_chart(&series.collect::<Vec<_>>(), "steps", "share of the delays that are at most that long");
        body.extend(
            (shown < curves.len()).then(|| aside(&format!("These are {shown} of its {} curves.", curves.len()))),
        );
        section(&curves[0].1.quantity, &body)
    })
}

fn rows(table: &Table) -> String {
    let (mut rows, layout) = ("<div class=\"scroll\"><table>\n<tr>".to_owned(), table.layout());
    rows.extend(layout.headings.iter().map(|heading| format!("<th>{}</th>", escape(heading))));
    for (point, own) in table.points.iter().zip(&layout.rows) {
        let (class, verdict) = (point.row.tone().class(), escape(&point.row.verdict));
        let mut verdict =
            table.has_verdicts.then(|| format!("<td class=\"{class}\" rowspan=\"{}\">{verdict}</td>", own.len()));
        for cells in own {
            rows += "</tr>\n<tr>";
            rows.extend(cells.iter().map(|cell| format!("<td>{}</td>", escape(cell))).chain(verdict.take()));
        }
    }
    rows + "</tr>\n</table></div>\n" + &table.remarks().map(|remark| aside(&remark)).collect::<String>()
}

pub fn page(table: &Table, name: &str) -> String {
    let (constant, names) = (&table.points[0].values[0].name, named_values(table));
    let mut body = format!("<h1>{} <small>a sweep of {}</small></h1>\n", escape(name), escape(constant));
    for columns in table.columns.chunk_by(|a, b| a.quantity == b.quantity) {
        let series: Vec<Series> = columns.iter().flat_map(|column| curves(table, column, &names)).collect();
        if !series.is_empty() {
            let chart = if names.is_empty() {
                line_chart(&series, constant, "")
            } else {
                named_chart(&series, constant, &names)
            };
            body += &section(&columns[0].quantity, &(chart + &left_out(table, &columns[0].quantity)));
        }
    }
    body.extend(distributions(table));
    html::page(&format!("Sweep of {name}"), &(body + &section("All points", &rows(table))))
}
