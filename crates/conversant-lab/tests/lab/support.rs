use conversant_lab::{Item, Scorecard, Scorer};

pub fn score(pairs: &[(String, String)]) -> Scorecard {
    Scorer::default().score(&pairs.iter().map(|(reply, reference)| Item::new(reply, reference)).collect::<Vec<_>>())
}

pub fn value(card: &Scorecard, name: &str) -> Option<f64> {
    card.get(name).unwrap_or_else(|| panic!("no {name}")).value()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not {expected}");
}
