//! A run's losses as an SVG picture.

use super::Validation;
use crate::report::ticks;

/// The training loss is shown as the mean of at least so many steps.
pub(super) const SMOOTHING: usize = 20;
const MOST_POINTS: usize = 300;
/// The left, top, width and height of the plotted area.
const AREA: [f64; 4] = [56.0, 44.0, 560.0, 270.0];

pub(super) fn losses(steps: &[f32], validations: &[Validation]) -> String {
    let run = (steps.len() / 10).clamp(1, SMOOTHING).max(steps.len().div_ceil(MOST_POINTS));
    let training = steps.chunks(run).enumerate().map(|(index, losses)| {
        let count = losses.len() as f64;
        [(index * run) as f64 + (count + 1.0) / 2.0, f64::from(losses.iter().sum::<f32>()) / count]
    });
    let (training, validation) =
        (Vec::from_iter(training), Vec::from_iter(validations.iter().map(|one| [one.step as f64, one.loss])));
    let losses = || training.iter().chain(&validation).map(|[_, loss]| *loss);
    let axes = [
        ticks(0.0, (steps.len() as f64).max(3.0)),
        ticks(losses().fold(f64::MAX, f64::min), losses().fold(0.0, f64::max)),
    ];

    let [left, top, width, height] = AREA;
    let share = |axis: &[f64], value: f64| (value - axis[0]) / (axis[axis.len() - 1] - axis[0]);
    let (x, y) = (|step| left + width * share(&axes[0], step), |loss| top + height * (1.0 - share(&axes[1], loss)));
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 640 360"
 font-family="sans-serif" font-size="13" fill="#444">
<rect width="640" height="360" fill="#fff"/><text x="{left}" y="24">Loss, in nats for each word piece</text>
<text x="{}" y="352" text-anchor="middle">Steps</text>
"##,
        left + width / 2.0
    );
    for &step in &axes[0] {
        svg += &format!(r#"<text x="{:.1}" y="{}" text-anchor="middle">{step}</text>"#, x(step), top + height + 18.0);
    }
    for (loss, y) in axes[1].iter().map(|&loss| ((loss * 1e6).round() / 1e6, y(loss))) {
        svg += &format!(r##"<path d="M{left} {y:.1}h{width}" stroke="#ddd"/>"##);
        svg += &format!(r#"<text x="{}" y="{:.1}" text-anchor="end">{loss}</text>"#, left - 8.0, y + 4.0);
    }
    for (name, points, colour, at) in
        [("training", &training, "#7a8794", 470), ("validation", &validation, "#c2410c", 545)]
    {
        let line =
            Vec::from_iter(points.iter().map(|&[step, loss]| format!("{:.1},{:.1}", x(step), y(loss)))).join(" ");
        svg += &format!(r#"<polyline points="{line}" fill="none" stroke="{colour}" stroke-width="2"/>"#);
        svg += &format!(r#"<text x="{at}" y="24" fill="{colour}">{name}</text>"#);
    }
    for &[step, loss] in &validation {
        svg += &format!(r##"<circle cx="{:.1}" cy="{:.1}" r="3" fill="#c2410c"/>"##, x(step), y(loss));
    }
    svg + "\n</svg>\n"
}
