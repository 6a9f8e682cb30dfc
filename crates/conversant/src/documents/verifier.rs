//! Judges whether a passage about the right thing holds the fact asked for. Flan-T5 learnt to say "unanswerable"
//! from SQuAD 2.0, and the probability of that word's first token is the judgement.

use conversant_nn::{LanguageModel, Step};

use crate::resources::Resources;
use crate::{Error, Result};

const QUESTION_BYTES: usize = 500;
const ANSWER_TOKENS: usize = 16;

pub(super) struct Verdict {
    /// The probability that the passage does not answer the question.
    pub doubt: f32,
    /// The passage's own few words that answer it.
    pub answer: Option<String>,
}

pub(super) struct Verifier {
    model: LanguageModel,
    refusal: usize,
}

impl Verifier {
    pub fn load(resources: &Resources) -> Result<Self> {
        let name = &resources.settings.verifier;
        let model = LanguageModel::load(&resources.settings.checkpoint(name)?, &resources.runtime)?;
        if !model.has_encoder() {
            return Err(Error::Invalid {
                what: "verifier",
                name: name.clone(),
                rule: "it must be a Flan-T5 model".into(),
            });
        }
        Ok(Self { refusal: model.tokenizer().encode("unanswerable")?[0] as usize, model })
    }

    pub fn judge(&self, question: &str, passage: &str, wants_answer: bool) -> Result<Verdict> {
        let (question, tokenizer) = (&question[..question.floor_char_boundary(QUESTION_BYTES)], self.model.tokenizer());
        let prompt =
            format!("{passage} Answer from this text, or say \"unanswerable\" if it does not tell. {question}");
        let (mut cache, first) = self.model.start(&[&tokenizer.encode(&prompt)?])?.remove(0);
        let mut predict =
            |tokens: &[u32]| self.model.forward(&mut [Step { tokens, cache: &mut cache, predictions: 1 }]);
        let mut logits = predict(&first)?.remove(0);
        let doubt = logits.iter().map(|logit| (logit - logits[self.refusal]).exp()).sum::<f32>().recip();

        logits[self.refusal] = f32::NEG_INFINITY;
        let mut tokens = Vec::new();
        while wants_answer && tokens.len() < ANSWER_TOKENS {
            let token = (0..).zip(&logits).max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(token, _)| token);
            if self.model.end_tokens().contains(&token) {
                let answer =
                    Some(tokenizer.decode(&tokens)?).filter(|answer| passage.contains(answer) && !answer.is_empty());
                return Ok(Verdict { doubt, answer });
            }
            tokens.push(token);
            logits = predict(&[token])?.remove(0);
        }
        Ok(Verdict { doubt, answer: None })
    }
}
