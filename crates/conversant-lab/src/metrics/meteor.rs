//! METEOR with NLTK's alignment and weights. Words match exactly, and then by their Snowball stems.
//! There is no stage for synonyms or paraphrases, which would need WordNet or a phrase table.

use std::collections::HashMap;

use rust_stemmers::{Algorithm, Stemmer};

use crate::ngrams::{Token, token};
use crate::{Item, Tally, word_tokens};

/// The weight of recall against precision.
const ALPHA: f64 = 0.9;
/// How steeply the penalty rises as the matches scatter.
const BETA: i32 = 3;
/// The largest penalty.
const GAMMA: f64 = 0.5;

/// A word as each stage sees it: in lower case, and stemmed.
type Forms = [Token; 2];

/// `replies` holds the words of each item's reply.
pub(crate) fn tally(replies: &[Vec<&str>], items: &[Item]) -> Tally {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut known = HashMap::new();
    let mut forms = |words: &[&str]| -> Vec<Forms> {
        let work_out = |lower: String| [token(&lower), token(&stemmer.stem(&lower))];
        words.iter().map(|word| *known.entry(token(word)).or_insert_with(|| work_out(word.to_lowercase()))).collect()
    };
    let scores =
        replies.iter().zip(items).map(|(reply, item)| score(&forms(reply), &forms(&word_tokens(item.reference))));
    let signature = format!("meteor|as:nltk|stages:exact+stem|stem:snowball|a:{ALPHA}|b:{BETA}|g:{GAMMA}|rev:1");
    Tally::mean("meteor", &signature, scores)
}

fn score(reply: &[Forms], reference: &[Forms]) -> f64 {
    let partners = align(reply, reference);
    let matches = partners.iter().flatten().count() as f64;
    if matches == 0.0 {
        return 0.0;
    }
    let continued = partners.windows(2).filter(|pair| matches!(pair, [Some(a), Some(b)] if a + 1 == *b)).count();
    let chunks = matches - continued as f64;
    let mean = matches / (ALPHA * reference.len() as f64 + (1.0 - ALPHA) * reply.len() as f64);
    100.0 * mean * (1.0 - GAMMA * (chunks / matches).powi(BETA))
}

/// For each word of the reply, its place in the reference. Each stage pairs what is still free, from the end.
fn align(reply: &[Forms], reference: &[Forms]) -> Vec<Option<usize>> {
    let (mut partners, mut taken) = (vec![None; reply.len()], vec![false; reference.len()]);
    for stage in 0..2 {
        for (word, partner) in reply.iter().zip(&mut partners).rev().filter(|(_, partner)| partner.is_none()) {
            *partner = (0..reference.len()).rfind(|&place| reference[place][stage] == word[stage] && !taken[place]);
            if let Some(place) = *partner {
                taken[place] = true;
            }
        }
    }
    partners
}
