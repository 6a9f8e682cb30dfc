//! A metric's scores with their intervals, as the coordinates of a small plot.

use serde_json::{Value, json};

use super::grid::Grid;

/// The drawing's units, between the labels and the right edge.
const LEFT: f64 = 120.0;
const WIDTH: f64 = 160.0;
const ROW_HEIGHT: usize = 20;

/// `None` when no system has the metric.
pub(super) fn of(grid: &Grid, metric: &str) -> Option<Value> {
    let estimates = grid.rows.iter().filter_map(|row| Some((&row.system, row.estimate(metric)?)));
    let points: Vec<_> =
        estimates.map(|(system, one)| (system, one.value, one.interval.unwrap_or([one.value; 2]))).collect();
    let least = points.iter().map(|(_, value, [low, _])| low.min(*value)).reduce(f64::min)?;
    let most = points.iter().map(|(_, value, [_, high])| high.max(*value)).reduce(f64::max)?;
    let ticks = ticks(least, most);
    let (first, last) = (ticks[0], ticks[ticks.len() - 1]);
    let x = |value: f64| (10.0 * (LEFT + WIDTH * (value - first) / (last - first))).round() / 10.0;
    let rows = points.iter().enumerate().map(|(row, (system, value, [low, high]))| {
        json!({ "label": system, "y": ROW_HEIGHT * row + ROW_HEIGHT / 2, "x": x(*value), "low": x(*low), "high": x(*high) })
    });
    let ticks =
        ticks.iter().map(|&tick| json!({ "x": x(tick), "label": ((tick * 1e6).round() / 1e6 + 0.0).to_string() }));
    let (rows, ticks) = (Vec::from_iter(rows), Vec::from_iter(ticks));
    Some(json!({ "metric": metric, "bottom": ROW_HEIGHT * points.len(), "rows": rows, "ticks": ticks }))
}

/// Two to five round numbers that span the range.
pub(crate) fn ticks(least: f64, most: f64) -> Vec<f64> {
    let rough = if most > least { (most - least).max(0.01) / 3.0 } else { 1.0 };
    let power = 10f64.powf(rough.log10().floor());
    let step =
        [1.0, 2.0, 5.0].into_iter().map(|round| round * power).find(|&step| step >= rough).unwrap_or(10.0 * power);
    let first = (least / step).floor() as i64;
    (first..=((most / step).ceil() as i64).max(first + 1)).map(|tick| tick as f64 * step).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ticks_are_few_and_span_the_scores() {
        for (least, most) in [(0.0, 0.0), (11.2, 12.9), (0.03, 0.4), (48.0, 3100.0), (100.0, 100.0)] {
            let ticks = super::ticks(least, most);
            assert!((2..=5).contains(&ticks.len()) && ticks[0] <= least && ticks[ticks.len() - 1] >= most, "{ticks:?}");
        }
    }
}
