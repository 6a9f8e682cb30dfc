//! The default verifier. Flan-T5 was trained to choose among options, so the probability of
//! its first token is its judgement.

use conversant_nn::LanguageModel;

use super::{Entailment, Verifier};
use crate::resources::Resources;
use crate::{Error, Result, text};

/// Keeps a prompt near the 512 tokens that the model was trained on.
const PREMISE_BYTES: usize = 1600;
const CLAIM_BYTES: usize = 600;

pub(crate) struct FlanT5 {
    model: LanguageModel,
    /// The first tokens of "yes", "it is not possible to tell" and "no".
    options: [usize; 3],
}

impl FlanT5 {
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
        let token = |word| model.tokenizer().encode(word).map(|tokens| tokens[0] as usize);
        Ok(Self { options: [token("yes")?, token("it")?, token("no")?], model })
    }

    fn option_logits(&self, prompt: &str) -> Result<[f32; 3]> {
        let logits = self.model.logits(&self.model.tokenizer().encode(prompt)?, &[])?.remove(0);
        Ok(self.options.map(|token| logits[token]))
    }
}

impl Verifier for FlanT5 {
    fn entailment(&self, premise: &str, claim: &str) -> Result<Entailment> {
        let (premise, claim) = (text::start(premise, PREMISE_BYTES), text::start(claim, CLAIM_BYTES));
        // With only yes and no to choose from, it says yes to whatever the text does not contradict.
        let options = "OPTIONS: - yes - it is not possible to tell - no";
        let prompt =
            format!("Premise: {premise} Hypothesis: {claim} Does the premise entail the hypothesis? {options}");
        let options = self.option_logits(&prompt)?;
        Ok(Entailment { entailed: probability(&options, 0), contradicted: probability(&options, 2) })
    }

    fn answers(&self, passages: &str, question: &str) -> Result<f32> {
        let (passages, question) = (text::start(passages, PREMISE_BYTES), text::end(question, CLAIM_BYTES));
        let prompt = format!("{passages} Does this text answer the question \"{question}\"? OPTIONS: - yes - no");
        let [yes, _, no] = self.option_logits(&prompt)?;
        Ok(probability(&[yes, no], 0))
    }
}

fn probability(logits: &[f32], of: usize) -> f32 {
    logits.iter().map(|logit| (logit - logits[of]).exp()).sum::<f32>().recip()
}
