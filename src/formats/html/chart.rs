//! Bars and curves. Floating point only places them.

use super::escape;

const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 280.0;
const LEFT: f64 = 52.0;
const RIGHT: f64 = 16.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = 42.0;
const MOST_TICKS: u32 = 7;
/// The style sheet has this many colours for curves.
pub const COLOURS: usize = 8;

/// A bar that fills a share of its track, with a label. With no share it has no end.
pub fn bar(class: &str, share: Option<f64>, label: &str) -> String {
    let (class, percent) = share.map_or(("endless", 100.0), |share| (class, 100.0 * share));
    let track = format!("<span class=\"track\"><span class=\"{class}\" style=\"width:{percent:.1}%\"></span></span>");
    format!("<span class=\"bar\">{track}<span class=\"amount\">{}</span></span>", escape(label))
}

pub struct Series {
    pub name: String,
    /// From left to right: a place, and there the lower end of the band, the value, and the upper end.
    pub points: Vec<(f64, [f64; 3])>,
}

/// Whole ticks that cover some values.
struct Scale {
    /// 1, 2 or 5 times a power of ten.
    tick: f64,
    first: f64,
    last: f64,
}

impl Scale {
    fn covering(values: impl Iterator<Item = f64> + Clone) -> Scale {
        let (least, greatest) = (values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max));
        let width = Some(greatest - least).filter(|width| width.is_normal()).unwrap_or(1.0);
        let power = 10f64.powf((width / 5.0).log10().floor());
        let tick =
            [1.0, 2.0, 5.0].map(|it| it * power).into_iter().find(|tick| 5.0 * tick >= width).unwrap_or(10.0 * power);
        let first = (least / tick).floor();
        Scale { tick, first, last: (greatest / tick).ceil().max(first + 1.0) }
    }

    /// From 0 at the first tick to 1 at the last.
    fn share(&self, value: f64) -> f64 {
        (value / self.tick - self.first) / (self.last - self.first)
    }

    fn label(&self, value: f64, more_digits: usize) -> String {
        format!("{:.*}", (-self.tick.log10().floor()).max(0.0) as usize + more_digits, value + 0.0)
    }

    fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let steps = (0..=MOST_TICKS).map(|step| self.first + f64::from(step)).take_while(|&step| step <= self.last);
        steps.map(|step| (step * self.tick, self.label(step * self.tick, 0)))
    }
}

/// Where the bounds differ, a band lies between them. Some series has a point.
pub fn line_chart(series: &[Series], x_title: &str, y_title: &str) -> String {
    let across = Scale::covering(series.iter().flat_map(|series| &series.points).map(|point| point.0));
    chart(series, (&across, across.ticks().collect()), |place| across.label(place, 1), [x_title, y_title])
}

/// As [`line_chart`], but a place is a position among the names.
pub fn named_chart(series: &[Series], x_title: &str, names: &[String]) -> String {
    let across = Scale { tick: 1.0, first: -0.5, last: names.len() as f64 - 0.5 };
    let ticks = names.iter().zip(0..).map(|(name, position)| (f64::from(position), escape(name)));
    let ticks = ticks.step_by(names.len().div_ceil(MOST_TICKS as usize)).collect();
    chart(series, (&across, ticks), |place| escape(&names[place as usize]), [x_title, ""])
}

fn chart(
    series: &[Series],
    (across, ticks): (&Scale, Vec<(f64, String)>),
    place_label: impl Fn(f64) -> String,
    [x_title, y_title]: [&str; 2],
) -> String {
    let points = series.iter().flat_map(|series| &series.points);
    let up = Scale::covering(points.flat_map(|point| point.1).chain([0.0]));
    let x = |value: f64| LEFT + across.share(value) * (WIDTH - LEFT - RIGHT);
    let y = |value: f64| HEIGHT - BOTTOM - up.share(value) * (HEIGHT - TOP - BOTTOM);
    let (x_title, y_title) = (escape(x_title), escape(y_title));
    let mut svg = format!(
        "<svg class=\"chart\" viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\" aria-label=\"{y_title} against {x_title}\">\n"
    );
    for (value, label) in up.ticks() {
        svg += &format!("<path class=\"grid\" d=\"M{LEFT} {:.1}H{}\"/>", y(value), WIDTH - RIGHT);
        svg += &format!("<text class=\"end\" x=\"{}\" y=\"{:.1}\">{label}</text>\n", LEFT - 8.0, y(value) + 4.0);
    }
    for (value, label) in ticks {
        svg +=
            &format!("<text class=\"middle\" x=\"{:.1}\" y=\"{}\">{label}</text>\n", x(value), HEIGHT - BOTTOM + 18.0);
    }
    let middle = (LEFT + WIDTH - RIGHT) / 2.0;
    svg += &format!("<text class=\"middle\" x=\"{middle}\" y=\"{}\">{x_title}</text>\n", HEIGHT - 4.0);
    svg += &format!("<text x=\"0\" y=\"12\">{y_title}</text>\n");
    let mut legend = String::new();
    for (position, Series { name, points }) in series.iter().enumerate() {
        let (colour, name) = (position % COLOURS, escape(name));
        let edge = |end: usize| points.iter().map(move |point| format!("{:.1},{:.1} ", x(point.0), y(point.1[end])));
        let [lower, line, upper] = [0, 1, 2].map(|end| edge(end).collect::<String>());
        svg += &format!("<g class=\"colour{colour}\"><polyline points=\"{line}\"/>");
        if lower != upper {
            svg += &format!("<polygon points=\"{lower}{}\"/>", edge(2).rev().collect::<String>());
        }
        for &(place, [_, value, _]) in points {
            let hint = format!("<title>{name}: {} at {}</title>", up.label(value, 2), place_label(place));
            svg += &format!("<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"3\">{hint}</circle>", x(place), y(value));
        }
        svg += "</g>\n";
        legend += &format!("<span><i class=\"colour{colour}\"></i>{name}</span>");
    }
    format!("{svg}</svg>\n<p class=\"legend\">{legend}</p>\n")
}
