//! A sweep as a web page: each quantity against the first constant, and the table.

use super::table::{Column, Point, Table, title};
use crate::formats::html::{self, Series, aside, escape, float, line_chart, section};
use crate::gates::names::grouped;

/// One for each combination of the other constants' values.
fn curves(table: &Table, column: &Column) -> Vec<Series> {
    let place = |point: &Point| {
        let bounds = point.figure(column)?.value.as_ref()?.finite()?;
        Some((float(&point.values[0].value.parse().ok()?), [&bounds.lower, &bounds.upper].map(float)))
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
    html::page(&format!("Sweep of {name}"), &(body + &section("All points", &rows(table))))
}
