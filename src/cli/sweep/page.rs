//! A sweep as a web page: each quantity against the first constant, each delay's distribution, and the table.

use super::table::{Column, Point, Table, title};
use crate::formats::html::{self, COLOURS, Series, aside, escape, float, line_chart, section};
use crate::gates::names::grouped;

/// One for each combination of the other constants' values.
fn curves(table: &Table, column: &Column) -> Vec<Series> {
    let place = |point: &Point| {
        let (value, bounds) = point.figure(column)?.place()?;
        Some((float(&point.values[0].value.parse().ok()?), [&bounds.lower, &value, &bounds.upper].map(float)))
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
    let mut rows = "<div class=\"scroll\"><table>\n<tr>".to_owned();
    rows.extend(table.headings().iter().map(|heading| format!("<th>{}</th>", escape(heading))));
    for point in &table.points {
        rows += "</tr>\n<tr>";
        rows.extend(table.cells(point).iter().map(|cell| format!("<td>{}</td>", escape(cell))));
        let (class, verdict) = (point.row.tone().class(), escape(&point.row.verdict));
        rows.extend(table.has_verdicts.then(|| format!("<td class=\"{class}\">{verdict}</td>")));
    }
    rows + "</tr>\n</table></div>\n" + &table.remarks().map(|remark| aside(&remark)).collect::<String>()
}

pub fn page(table: &Table, name: &str) -> String {
    let constant = &table.points[0].values[0].name;
    let mut body = format!("<h1>{} <small>a sweep of {}</small></h1>\n", escape(name), escape(constant));
    for columns in table.columns.chunk_by(|a, b| a.quantity == b.quantity) {
        let series: Vec<Series> = columns.iter().flat_map(|column| curves(table, column)).collect();
        body.extend((!series.is_empty()).then(|| section(&columns[0].quantity, &line_chart(&series, constant, ""))));
    }
    body.extend(distributions(table));
    html::page(&format!("Sweep of {name}"), &(body + &section("All points", &rows(table))))
}
