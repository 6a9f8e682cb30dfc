//! The metrics of conversations about documents. Each counts only the cases that have the fields it needs.

use std::path::{Path, PathBuf};

use super::cases::TestCase;
use super::folder::Outcome;
use super::marks;
use crate::Tally;
use crate::ngrams::Overlap;
use crate::words::parlai_tokens;

pub(crate) const DOCUMENT_METRICS: [&str; 11] = [
    "gold-retrieved",
    "passage-words",
    "gold-cited",
    "delivered",
    "supported-marked",
    "unsupported-marked",
    "abstention",
    "false-abstention",
    "quoted",
    "passed",
    "seconds-to-prompt",
];

/// A case and its turn, unless that failed.
type Answered<'a> = (&'a TestCase, Option<&'a Outcome>);

pub(super) fn tallies(items: &[Answered], has_documents: bool) -> Vec<Tally> {
    let mut tallies = Vec::new();
    if items.iter().any(|(case, _)| case.checks.gold.is_some()) {
        tallies.extend(against_gold(items));
    }
    if items.iter().any(|(case, _)| case.checks.unsupported.is_some()) {
        tallies.extend(marked(items));
    }
    if items.iter().any(|(case, _)| case.checks.expect.is_some()) {
        let passed = items.iter().map(|&(case, turn)| Some(case.checks.expect.as_ref()?.unmet(turn).is_empty()));
        tallies.push(Tally::share("passed", "passed|case:any|rev:1", passed));
    }
    if has_documents {
        let turns = || items.iter().map(|&(_, turn)| turn);
        let words = |turn: &Outcome| turn.retrieved().map(|found| found.text.split_whitespace().count()).sum::<usize>();
        let words = turns().map(|turn| turn.map(words).filter(|&words| words > 0).map(|words| words as f64));
        tallies.extend([
            Tally::mean("passage-words", "words|of:passages|tok:space|on:turns-with-any|rev:1", words),
            Tally::share("quoted", "quoted|rev:1", turns().map(|turn| turn.is_some_and(|turn| turn.quoted))),
            Tally::mean("seconds-to-prompt", "seconds|to:prompt|rev:1", turns().map(|turn| turn?.seconds.prompt)),
        ]);
    }
    tallies
}

fn against_gold(items: &[Answered]) -> [Tally; 5] {
    let is_gold = |path: &Path, gold: &[PathBuf]| gold.iter().any(|file| path.ends_with(file));
    let cites = |turn: &Outcome, gold: &[PathBuf]| turn.citations.iter().any(|cited| is_gold(&cited.path, gold));
    let gives = |turn: &Outcome, gold: &[PathBuf]| {
        turn.retrieved().filter_map(|found| found.source.as_ref()).any(|source| is_gold(&source.path, gold))
    };
    let abstains = |turn: &Outcome, _: &[PathBuf]| turn.grounding == "not_found";
    // Whether it `holds`, for each case that is `answerable` or for each that is not.
    let on = |answerable: bool, holds: &dyn Fn(&Outcome, &[PathBuf]) -> bool| {
        Vec::from_iter(items.iter().map(|(case, turn)| {
            let gold = case.checks.gold.as_deref().filter(|gold| gold.is_empty() != answerable)?;
            Some(turn.is_some_and(|turn| holds(turn, gold)))
        }))
    };
    let cited = on(true, &cites);
    let delivered = items.iter().zip(&cited).map(|((case, turn), &cited)| {
        let (cited, reference) = (cited?, case.dialogue.response.as_deref()?);
        let reply = turn.map(Outcome::unmarked).unwrap_or_default();
        let words = Overlap::of(&parlai_tokens(&reply), &parlai_tokens(reference), 1);
        Some(cited && 5 * words.shared >= 4 * words.reference)
    });
    [
        Tally::share("gold-retrieved", "retrieved|of:gold-files|need:any|rev:1", on(true, &gives)),
        Tally::share("gold-cited", "cited|of:gold-files|need:any|rev:1", cited.iter().copied()),
        Tally::share("delivered", "delivered|words:0.8|tok:parlai|cites:gold-file|rev:1", delivered),
        Tally::share("abstention", "abstention|on:unanswerable|by:gold|rev:1", on(false, &abstains)),
        Tally::share("false-abstention", "abstention|on:answerable|by:gold|rev:1", on(true, &abstains)),
    ]
}

fn marked(items: &[Answered]) -> [Tally; 2] {
    let labelled =
        Vec::from_iter(items.iter().map(|(case, turn)| match (&case.dialogue.response, &case.checks.unsupported) {
            (Some(reference), Some(spans)) => marks::label(reference, spans, turn.map_or(&[], |turn| &turn.sentences)),
            _ => Vec::new(),
        }));
    [("supported", true), ("unsupported", false)].map(|(name, is_supported)| {
        let counts = labelled.iter().map(|sentences| {
            let of_kind = sentences.iter().filter(|sentence| sentence.is_supported == is_supported);
            [100.0 * of_kind.clone().filter(|sentence| sentence.is_marked).count() as f64, of_kind.count() as f64]
        });
        Tally::ratio(
            &format!("{name}-marked"),
            &format!("marked|of:{name}-sentences|min-words:3|pool:corpus|rev:1"),
            counts,
        )
    })
}
