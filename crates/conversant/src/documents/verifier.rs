//! Judges whether a passage holds the fact asked for, and whether it says what a reply claims. Flan-T5 learnt to
//! answer "unanswerable", and to choose among three options, and the probability of the word is the judgement.

use std::sync::Arc;

use conversant_nn::{LanguageModel, Step};

use crate::resources::Resources;
use crate::{Error, Result};

const QUESTION_BYTES: usize = 500;
const ANSWER_TOKENS: usize = 16;
/// An answer goes on as its passage does, so this many of the passage's next tokens are read in the same pass.
const GUESSED_TOKENS: usize = 5;

pub(super) struct Verdict {
    /// The probability that the passage does not answer the question.
    pub doubt: f32,
    pub answer: Option<ShortAnswer>,
}

/// A passage's own few words that answer a question.
#[derive(Clone, Debug)]
pub(crate) struct ShortAnswer {
    pub text: String,
    /// That the verifier would write just these words.
    pub probability: f32,
}

pub(crate) struct Verifier {
    model: LanguageModel,
    /// The first tokens of "unanswerable" and of the options, "yes" first.
    refusal: usize,
    options: [usize; 3],
    pub(super) resources: Arc<Resources>,
}

impl std::fmt::Debug for Verifier {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Verifier")
    }
}

impl Verifier {
    pub(super) fn load(resources: &Arc<Resources>) -> Result<Self> {
        let name = &resources.settings.verifier;
        let model = LanguageModel::load(&resources.settings.checkpoint(name)?, &resources.runtime)?;
        if !model.has_encoder() {
            return Err(Error::Invalid {
                what: "verifier",
                name: name.clone(),
                rule: "it must be a Flan-T5 model".into(),
            });
        }
        let token = |word| model.tokenizer().encode(word).map(|tokens| tokens[0] as usize);
        Ok(Self {
            refusal: token("unanswerable")?,
            options: [token("yes")?, token("it")?, token("no")?],
            model,
            resources: Arc::clone(resources),
        })
    }

    /// The probability that `text` says `claim`.
    pub async fn belief(self: &Arc<Self>, text: &str, claim: &str) -> Result<f32> {
        // With only yes and no to choose from, it says yes to whatever the text does not contradict.
        let options = "OPTIONS: - yes - it is not possible to tell - no";
        let prompt = format!("Premise: {text} Hypothesis: {claim} Does the premise entail the hypothesis? {options}");
        let this = Arc::clone(self);
        let weigh = move || {
            let logits = this.model.logits(&this.model.tokenizer().encode(&prompt)?, &[])?.remove(0);
            Ok(probability(&this.options.map(|token| logits[token]), 0))
        };
        self.resources.compute(weigh).await
    }

    pub(super) fn judge(&self, question: &str, passage: &str, wants_answer: bool) -> Result<Verdict> {
        let (question, tokenizer) = (&question[..question.floor_char_boundary(QUESTION_BYTES)], self.model.tokenizer());
        let prompt =
            format!("{passage} Answer from this text, or say \"unanswerable\" if it does not tell. {question}");
        let prompt = tokenizer.encode(&prompt)?;
        let (mut cache, first) = self.model.start(&[&prompt])?.remove(0);
        let mut logits =
            self.model.forward(&mut [Step { tokens: &first, cache: &mut cache, predictions: 1 }])?.remove(0);
        let doubt = probability(&logits, self.refusal);

        logits[self.refusal] = f32::NEG_INFINITY;
        let (mut tokens, mut chance) = (Vec::new(), 1.0 - doubt);
        // Each token that has been read ahead, with the logits after it.
        let mut ahead = Vec::new().into_iter().zip(Vec::new());
        while wants_answer && tokens.len() < ANSWER_TOKENS {
            let token = (0..).zip(&logits).max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(token, _)| token);
            chance *= probability(&logits, token as usize);
            if self.model.end_tokens().contains(&token) {
                let text = Some(tokenizer.decode(&tokens)?).filter(|text| passage.contains(text) && !text.is_empty());
                return Ok(Verdict { doubt, answer: text.map(|text| ShortAnswer { text, probability: chance }) });
            }
            tokens.push(token);
            logits = match ahead.next() {
                Some((guessed, logits)) if guessed == token => logits,
                _ => {
                    let start = prompt.windows(tokens.len()).position(|run| run == tokens);
                    let guess =
                        start.into_iter().flat_map(|start| &prompt[start + tokens.len()..]).take(GUESSED_TOKENS);
                    let read = Vec::from_iter([token].into_iter().chain(guess.copied()));
                    cache.truncate(first.len() + tokens.len() - 1);
                    let rows = self.model.forward(&mut [Step {
                        tokens: &read,
                        cache: &mut cache,
                        predictions: read.len(),
                    }])?;
                    ahead = read.into_iter().zip(rows);
                    ahead.next().expect("a row for each token").1
                }
            };
        }
        Ok(Verdict { doubt, answer: None })
    }
}

fn probability(logits: &[f32], of: usize) -> f32 {
    logits.iter().map(|logit| (logit - logits[of]).exp()).sum::<f32>().recip()
}
