//! Knowledge in the user's own words: from this conversation, and from memory.

use crate::statement::{Statement, standing};
use crate::{Fact, Kind, Knowledge, Origin, Role};

const MOST_FACTS: usize = 8;

fn quoted(kind: &Kind, said: &Statement, confidence: f32) -> Knowledge {
    Knowledge {
        message: Some(said.message),
        confidence: Some(confidence),
        ..Knowledge::new(&kind.name, &said.text, Origin::Quoted)
    }
}

/// The `recalled` facts, and then the latest few of the `statements` that no later one contradicts.
pub(super) fn about_the_user(kind: &Kind, recalled: &[Fact], statements: &[Statement]) -> Vec<Knowledge> {
    let lasting = Vec::from_iter(statements.iter().filter(|said| said.is_lasting()));
    let stands = standing(&Vec::from_iter(lasting.iter().map(|said| said.claim())), 0);
    let current = Vec::from_iter(lasting.into_iter().zip(stands).filter(|(_, stands)| *stands).map(|(said, _)| said));
    let latest =
        current[current.len().saturating_sub(MOST_FACTS)..].iter().map(|said| quoted(kind, said, said.reading.lasting));
    let recalled = recalled.iter().map(|Fact { text, date, confidence, .. }| Knowledge {
        date: Some(date.clone()),
        confidence: Some(*confidence),
        ..Knowledge::new(&kind.name, text, Origin::Remembered)
    });
    recalled.chain(latest).map(|found| Knowledge { speaker: Some(Role::User), ..found }).collect()
}

/// The clearest need in the `message` with that index.
pub(super) fn wanted(kind: &Kind, statements: &[Statement], message: usize) -> Option<Knowledge> {
    let needs = statements.iter().filter(|said| said.message == message && said.is_need());
    needs.max_by(|a, b| a.reading.need.total_cmp(&b.reading.need)).map(|said| quoted(kind, said, said.reading.need))
}
