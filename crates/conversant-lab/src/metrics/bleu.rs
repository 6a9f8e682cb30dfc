//! Corpus BLEU in its two usual dialects, which split words and treat a zero differently.

use crate::ngrams::{Overlap, Token, tokens};
use crate::sums::Formula;
use crate::words::{mteval_tokens, space_separated};
use crate::{Item, Tally};

const LONGEST_NGRAM: usize = 4;

/// `bleu`, as sacreBLEU computes it by default.
pub(crate) fn sacrebleu(items: &[Item]) -> Tally {
    let rows = items.iter().map(|item| row(&mteval_tokens(item.reply), &mteval_tokens(item.reference)));
    let signature = "bleu|as:sacrebleu|nrefs:1|case:mixed|eff:no|tok:13a|smooth:exp|rev:1";
    Tally::sums("bleu", signature, Formula::SacreBleu, width(LONGEST_NGRAM), rows)
}

/// `bleu-1` to `bleu-4`, as nlg-eval computes them.
pub(crate) fn nlg_eval(items: &[Item]) -> [Tally; LONGEST_NGRAM] {
    let words = |text| tokens(space_separated(text));
    let rows: Vec<_> = items.iter().map(|item| row(&words(item.reply), &words(item.reference))).collect();
    [1, 2, 3, 4].map(|n| {
        let signature = format!("bleu|as:nlg-eval|n:{n}|nrefs:1|case:mixed|tok:space|rev:1");
        let rows = rows.iter().map(|row| row[..width(n)].iter().copied());
        Tally::sums(&format!("bleu-{n}"), &signature, Formula::NlgEvalBleu, width(n), rows)
    })
}

const fn width(longest_ngram: usize) -> usize {
    2 + 2 * longest_ngram
}

fn row(reply: &[Token], reference: &[Token]) -> [f64; width(LONGEST_NGRAM)] {
    let mut row = [0; _];
    row[..2].copy_from_slice(&[reply.len(), reference.len()]);
    for n in 1..=LONGEST_NGRAM {
        let overlap = Overlap::of(reply, reference, n);
        row[2 * n..][..2].copy_from_slice(&[overlap.shared, overlap.reply]);
    }
    row.map(|count| count as f64)
}

pub(crate) fn sacrebleu_score(total: &[f64]) -> f64 {
    let (shared_words, longest_ngrams) = (total[2], total[total.len() - 1]);
    if shared_words == 0.0 || longest_ngrams == 0.0 {
        return 0.0;
    }
    // Each size of n-gram without a match gets half the credit of the one before.
    let mut credit = 1.0;
    combine(total, |shared, all| {
        if shared > 0.0 {
            return shared / all;
        }
        credit /= 2.0;
        credit / all
    })
}

pub(crate) fn nlg_eval_score(total: &[f64]) -> f64 {
    // Its guards against zero show in the score when the replies are too short to hold any n-gram.
    if total[0] == 0.0 { 0.0 } else { combine(total, |shared, all| (shared + 1e-15) / (all + 1e-9)) }
}

/// The geometric mean of the precisions, lowered where the replies are shorter than the references.
fn combine(total: &[f64], mut precision: impl FnMut(f64, f64) -> f64) -> f64 {
    let sizes = total[2..].as_chunks::<2>().0.iter();
    let mean = sizes.clone().map(|counts| precision(counts[0], counts[1]).ln()).sum::<f64>() / sizes.len() as f64;
    100.0 * (mean + (1.0 - total[1] / total[0]).min(0.0)).exp()
}
