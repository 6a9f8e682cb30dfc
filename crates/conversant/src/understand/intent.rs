//! What the last message asks of the documents, by a classifier fitted to `starter/intents.tsv`.

use std::sync::Arc;

use crate::Result;
use crate::examples::{self, INTENTS};
use crate::record::{Intent, Scores};
use crate::resources::Resources;
use crate::text::{self, sentences};

/// A longer message has text pasted into it, and says what it wants in its first or last sentence.
const TYPED_WORDS: usize = 70;
/// The probability that an intent needs if it rules out searching for the message.
const SURE: f32 = 0.6;
const SENTENCE_BYTES: usize = 200;

/// Each intent with its label among the examples, and the name of its probability in a trace.
const LABELS: [(Intent, &str, &str); 10] = [
    (Intent::Lookup, "lookup", "intent_lookup"),
    (Intent::Situation, "situation", "intent_situation"),
    (Intent::Talk, "talk", "intent_talk"),
    (Intent::Advice, "advice", "intent_advice"),
    (Intent::Recall, "recall", "intent_recall"),
    (Intent::Summarise, "summarise", "intent_summarise"),
    (Intent::Overview, "overview", "intent_overview"),
    (Intent::List, "list", "intent_list"),
    (Intent::Rework, "rework", "intent_rework"),
    (Intent::Source, "source", "intent_source"),
];

pub(super) fn has_pasted_text(message: &str) -> bool {
    text::word_count(message) > TYPED_WORDS
}

/// The likeliest intent that makes sense at this point of the conversation, and the probability of each. It blocks.
pub(super) fn classify(resources: &Arc<Resources>, message: &str, follows_a_reply: bool) -> Result<(Intent, Scores)> {
    let is_pasted = has_pasted_text(message);
    let request = if is_pasted { first_and_last_sentence(message) } else { message.to_owned() };
    let (classifier, vector) = (examples::classifier(resources, INTENTS)?, resources.embedder()?.embed(&[&request])?);
    let shares = classifier.probabilities(&request, &vector[0]);
    let share = |label: &str| shares.iter().find(|(name, _)| *name == label).map_or(0.0, |(_, share)| *share);
    // Summarising one file and summarising all are one request, whose probability the two labels divide.
    let weight = |intent, label| match intent {
        Intent::Source if !follows_a_reply => 0.0,
        Intent::Rework | Intent::List | Intent::Source if share(label) < SURE && !is_pasted => 0.0,
        Intent::Summarise if share("summarise") >= share("overview") => share("summarise") + share("overview"),
        Intent::Overview if share("overview") > share("summarise") => share("summarise") + share("overview"),
        _ => share(label),
    };
    let best = LABELS.iter().max_by(|a, b| weight(a.0, a.1).total_cmp(&weight(b.0, b.1)));
    let intent = match best.map_or(Intent::Lookup, |(intent, ..)| *intent) {
        Intent::Summarise | Intent::Overview | Intent::List if is_pasted => Intent::Rework,
        intent => intent,
    };
    Ok((intent, LABELS.iter().map(|(_, label, name)| (*name, share(label))).collect()))
}

fn first_and_last_sentence(message: &str) -> String {
    let (opening, ending) = (text::start(message, SENTENCE_BYTES), text::end(message, SENTENCE_BYTES));
    let first = sentences::all(opening).into_iter().next().map_or("", |place| &opening[place]);
    let last = sentences::all(ending).pop().map_or("", |place| &ending[place]);
    format!("{} {last}", first.split_inclusive(':').next().unwrap_or_default())
}
