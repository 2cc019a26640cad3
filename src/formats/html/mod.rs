//! Pieces of a web page that stands alone: it has no script, and loads nothing.

mod chart;
mod waveform;

use num_traits::ToPrimitive;

use crate::number::Rational;
pub use chart::{COLOURS, Series, bar, line_chart, named_chart};
pub use waveform::{Cell, Lane, Shade, waveform};

/// Any text, so that it stays text in an element or in a quoted attribute.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;").replace('\'', "&#39;")
}

/// Text in which what stands between backticks is code.
pub fn prose(text: &str) -> String {
    let piece = |(position, piece): (usize, &str)| match position % 2 {
        0 => escape(piece),
        _ => format!("<code>{}</code>", escape(piece)),
    };
    text.split('`').enumerate().map(piece).collect()
}

/// For placing a number.
pub fn float(value: &Rational) -> f64 {
    value.to_big().to_f64().unwrap_or_default()
}

pub fn section(title: &str, body: &str) -> String {
    format!("<section>\n<h2>{}</h2>\n{body}</section>\n", escape(title))
}

pub fn aside(sentence: &str) -> String {
    format!("<p class=\"aside\">{}</p>\n", prose(sentence))
}

pub fn page(title: &str, body: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <title>{}</title>\n<style>\n{}</style>\n</head>\n<body>\n<main>\n{body}</main>\n</body>\n</html>\n",
        escape(title),
        include_str!("style.css")
    )
}
