//! Scores passages against each part of a conversation, by vector and by BM25, and adds the scores with fitted weights.
//! A cross-encoder then reads the best, and is one more term.

use std::collections::{HashMap, HashSet};

use conversant_nn::Reranker;
use conversant_store::{StoredPassage, keywords};

use crate::classify::dot;
use crate::collection::Keyword;
use crate::fitted::FITTED;
use crate::record::{Hit, Scores};
use crate::{Result, text};

/// BM25's usual constants, and the keywords of a usual passage.
const SATURATION: f32 = 1.2;
const LENGTH_PENALTY: f32 = 0.75;
const USUAL_KEYWORDS: f32 = 45.0;
const MOST_RERANKED: usize = 14;
/// How far below the best the rest of a passage's file counts as being when none of it is a candidate.
const FARTHEST: f32 = 8.0;

/// The names of a part's scores: its cosine and its BM25, and each again times the message's brevity, since a message
/// that says little by itself leans on the conversation.
const NAMES: [[&str; 4]; 4] = [
    ["cosine", "keywords", "cosine_if_brief", "keywords_if_brief"],
    ["previous_cosine", "previous_keywords", "previous_cosine_if_brief", "previous_keywords_if_brief"],
    ["reply_cosine", "reply_keywords", "reply_cosine_if_brief", "reply_keywords_if_brief"],
    ["older_cosine", "older_keywords", "older_cosine_if_brief", "older_keywords_if_brief"],
];

/// One part of a [`Query`](super::Query). Both fields are empty if the conversation lacks it.
pub(super) struct Part {
    pub vector: Vec<f32>,
    pub keywords: Vec<Keyword>,
}

pub(super) struct Candidate {
    pub hit: Hit,
    vector: Vec<f32>,
    /// How often it has each keyword, its context included.
    counts: HashMap<String, f32>,
}

impl Candidate {
    pub fn new(passage: StoredPassage, vector: Vec<f32>) -> Self {
        let (hit, mut counts) = (Hit { passage, score: 0.0, scores: Scores::new() }, HashMap::new());
        keywords(&hit.in_context()).into_iter().for_each(|keyword| *counts.entry(keyword).or_default() += 1.0);
        Self { hit, vector, counts }
    }

    /// BM25 as a share of the query's total rarity, so that it means the same in a collection of any size.
    fn keyword_score(&self, query: &[Keyword]) -> f32 {
        let length = self.counts.values().sum::<f32>() / USUAL_KEYWORDS;
        let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length);
        let matched = |keyword: &Keyword| self.counts.get(&keyword.text).map_or(0.0, |times| times / (times + damping));
        (SATURATION + 1.0) * weighted_share(query, matched)
    }
}

/// The mean of `score` over the `keywords`, each counting by its rarity.
fn weighted_share(keywords: &[Keyword], score: impl Fn(&Keyword) -> f32) -> f32 {
    let total = keywords.iter().map(|keyword| keyword.rarity).sum::<f32>().max(f32::EPSILON);
    keywords.iter().map(|keyword| keyword.rarity * score(keyword)).sum::<f32>() / total
}

/// One for a message without keywords, and towards zero for one with many.
fn brevity(message: &Part) -> f32 {
    2.0 / (2.0 + message.keywords.len() as f32)
}

/// How fully `part` names a document with this `title`, times the rarity of the name among the part's keywords.
fn naming(part: &Part, title: &HashSet<String>) -> f32 {
    let named = Vec::from_iter(part.keywords.iter().filter(|keyword| title.contains(&keyword.text)));
    let rarest = part.keywords.iter().map(|keyword| keyword.rarity).fold(f32::EPSILON, f32::max);
    let rarity = named.iter().map(|keyword| keyword.rarity).fold(0.0, f32::max) / rarest;
    rarity * named.len() as f32 / title.len().max(1) as f32
}

/// Best first.
pub(super) fn by_conversation(parts: &[Part; 4], candidates: Vec<Candidate>) -> Vec<Hit> {
    let (brevity, [message, previous, reply, _]) = (brevity(&parts[0]), parts);
    let flags = Vec::from_iter(message.keywords.iter().filter(|keyword| keyword.text.starts_with('-')));
    let hits = candidates.into_iter().map(|candidate| {
        let mut scores = Scores::new();
        for (part, names) in parts.iter().zip(NAMES).filter(|(part, _)| !part.vector.is_empty()) {
            let (cosine, keywords) = (dot(&part.vector, &candidate.vector), candidate.keyword_score(&part.keywords));
            scores.extend(names.into_iter().zip([cosine, keywords, cosine * brevity, keywords * brevity]));
        }
        let StoredPassage { title, text, .. } = &candidate.hit.passage;
        let (mut title, opening) = (text::keyword_set(title), text::keyword_set(text::start(text, 40)));
        title.retain(|word| word.starts_with(char::is_alphabetic));
        scores.extend([
            (
                "coverage",
                weighted_share(&message.keywords, |word| f32::from(candidate.counts.contains_key(&word.text))),
            ),
            ("title", naming(message, &title)),
            ("previous_title", naming(previous, &title).max(naming(reply, &title))),
            ("flag", text::share(&flags, |flag| opening.contains(&flag.text))),
        ]);
        Hit { scores, ..candidate.hit }
    });
    let mut hits = Vec::from_iter(hits);
    weigh_message_against_context(&mut hits);
    hits.iter_mut().for_each(|hit| hit.score = FITTED.rank.sum(&hit.scores));
    best_first(hits)
}

/// Adds the products by which the weights can trust the message or the conversation more. A message that matches some
/// passage well needs less context, and one whose best passages also match the conversation has not changed the subject.
fn weigh_message_against_context(hits: &mut [Hit]) {
    let score = |hit: &Hit, name| hit.scores.get(name).copied().unwrap_or(0.0);
    let context = |hit: &Hit| NAMES[1..].iter().map(|names| score(hit, names[0])).fold(0.0, f32::max);
    hits.sort_by(|a, b| score(b, "cosine").total_cmp(&score(a, "cosine")));
    let best_match = hits.first().map_or(0.0, |best| score(best, "cosine"));
    let continuity = hits.iter().take(5).map(context).fold(0.0, f32::max);
    for hit in hits {
        let (cosine, context) = (score(hit, "cosine"), context(hit));
        let context_keywords = NAMES[1..].iter().map(|names| score(hit, names[1])).sum::<f32>();
        let products = [
            ("context", context),
            ("context_squared", context * context),
            ("context_by_cosine", context * cosine),
            ("context_by_best_match", context * best_match),
            ("context_by_continuity", context * continuity),
            ("context_keywords_root", context_keywords.sqrt()),
            ("cosine_by_best_match", cosine * best_match),
            ("cosine_by_continuity", cosine * continuity),
            ("keywords_root", score(hit, "keywords").sqrt()),
            ("reply_cosine_squared", score(hit, "reply_cosine").powi(2)),
        ];
        hit.scores.extend(products);
    }
}

/// Has the cross-encoder read the first of the `hits`, as many as `tokens` pay for, unless it cannot read their language.
pub(super) fn rerank(
    reranker: &Reranker,
    message: &str,
    parts: &[Part; 4],
    mut hits: Vec<Hit>,
    tokens: usize,
) -> Result<Vec<Hit>> {
    let texts = Vec::from_iter(hits.iter().take(MOST_RERANKED).map(Hit::in_context));
    let tokenizer = reranker.tokenizer();
    let is_foreign = |text: &str| !tokenizer.is_multilingual() && text::is_foreign(text, tokenizer);
    if hits.first().is_none_or(|best| is_foreign(&best.passage.text) || is_foreign(message)) {
        return Ok(hits);
    }
    let logits = reranker.score(message, &texts, tokens)?;
    let (best, worst_logit) = (hits[0].score, logits.iter().copied().fold(f32::MAX, f32::min));
    let places = Vec::from_iter(hits.iter().map(|hit| (hit.passage.id, hit.passage.path.clone(), hit.score - best)));
    for (index, hit) in hits.iter_mut().enumerate() {
        let in_file = places.iter().filter(|(id, path, _)| *path == hit.passage.path && *id != hit.passage.id);
        // One that was not read counts as the worst that was.
        let logit = logits.get(index).copied().unwrap_or(worst_logit);
        hit.scores.extend([
            ("rank", hit.score - best),
            ("reranked", f32::from(index < logits.len())),
            ("reranker", logit),
            ("reranker_if_brief", logit * brevity(&parts[0])),
            ("reranker_if_first", if parts[1].vector.is_empty() { logit } else { 0.0 }),
            ("best_in_file", in_file.map(|(.., score)| *score).fold(-FARTHEST, f32::max)),
        ]);
        hit.score = FITTED.rerank.sum(&hit.scores);
    }
    // Each further passage of one file adds less, and leaves less room for another file that may be the right one.
    let (mut hits, mut earlier) = (best_first(hits), HashMap::<String, f32>::new());
    for hit in &mut hits {
        let count = earlier.entry(hit.passage.path.clone()).or_default();
        hit.scores.insert("earlier_in_file", std::mem::replace(count, *count + 1.0));
        hit.score = FITTED.rerank.sum(&hit.scores);
    }
    Ok(best_first(hits))
}

fn best_first(mut hits: Vec<Hit>) -> Vec<Hit> {
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits
}
