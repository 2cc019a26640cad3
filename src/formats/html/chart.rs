//! Bars and curves. Floating point only places them.

use super::escape;

const WIDTH: f64 = 860.0;
const HEIGHT: f64 = 280.0;
const LEFT: f64 = 52.0;
const RIGHT: f64 = 16.0;
const TOP: f64 = 26.0;
const BOTTOM: f64 = 42.0;
/// The style sheet has this many colours for curves.
const COLOURS: usize = 8;

/// A bar that fills a share of its track, with a label. With no share it has no end.
pub fn bar(class: &str, share: Option<f64>, label: &str) -> String {
    let (class, percent) = share.map_or(("endless", 100.0), |share| (class, 100.0 * share));
    let track = format!("<span class=\"track\"><span class=\"{class}\" style=\"width:{percent:.1}%\"></span></span>");
    format!("<span class=\"bar\">{track}<span class=\"amount\">{}</span></span>", escape(label))
}

pub struct Series {
    pub name: String,
    /// The first coordinate lies between 0 and 1, and the second is not negative.
    pub points: Vec<(f64, f64)>,
}

/// 1, 2 or 5 times a power of ten, of which at most five cover `greatest`.
fn tick_distance(greatest: f64) -> f64 {
    let power = 10f64.powf((greatest / 5.0).log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|it| it * power).find(|tick| 5.0 * tick >= greatest).unwrap_or(10.0 * power)
}

pub fn line_chart(series: &[Series], x_title: &str, y_title: &str) -> String {
    let greatest = series.iter().flat_map(|series| &series.points).map(|point| point.1).fold(0.1, f64::max);
    let tick = tick_distance(greatest);
    let ticks = (greatest / tick).ceil();
    let x = |value: f64| LEFT + value * (WIDTH - LEFT - RIGHT);
    let y = |value: f64| HEIGHT - BOTTOM - value / (ticks * tick) * (HEIGHT - TOP - BOTTOM);
    let (x_title, y_title) = (escape(x_title), escape(y_title));
    let mut svg =
        format!("<svg class=\"chart\" viewBox=\"0 0 {WIDTH} {HEIGHT}\" role=\"img\" aria-label=\"{y_title}\">\n");
    let decimals = (-tick.log10().floor()).max(0.0) as usize;
    for value in (0..=ticks as u32).map(|step| f64::from(step) * tick) {
        svg += &format!("<path class=\"grid\" d=\"M{LEFT} {:.1}H{}\"/>", y(value), x(1.0));
        svg += &format!(
            "<text class=\"end\" x=\"{}\" y=\"{:.1}\">{value:.decimals$}</text>\n",
            LEFT - 8.0,
            y(value) + 4.0
        );
    }
    for value in (0..=5).map(|fifth| f64::from(fifth) / 5.0) {
        svg += &format!("<text class=\"middle\" x=\"{:.1}\" y=\"{}\">{value:.1}</text>\n", x(value), y(0.0) + 18.0);
    }
    svg += &format!("<text class=\"middle\" x=\"{}\" y=\"{}\">{x_title}</text>\n", x(0.5), HEIGHT - 4.0);
    svg += &format!("<text x=\"0\" y=\"12\">{y_title}</text>\n");
    let mut legend = String::new();
    for (position, Series { name, points }) in series.iter().enumerate() {
        let (colour, name) = (position % COLOURS, escape(name));
        let corners: Vec<String> = points.iter().map(|point| format!("{:.1},{:.1}", x(point.0), y(point.1))).collect();
        svg += &format!("<g class=\"colour{colour}\"><polyline points=\"{}\"/>", corners.join(" "));
        for &(across, up) in points {
            let hint = format!("<title>{name}: {up:.2} at {across:.2}</title>");
            svg += &format!("<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"3\">{hint}</circle>", x(across), y(up));
        }
        svg += "</g>\n";
        legend += &format!("<span><i class=\"colour{colour}\"></i>{name}</span>");
    }
    format!("{svg}</svg>\n<p class=\"legend\">{legend}</p>\n")
}
