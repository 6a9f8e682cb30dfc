//! How surprising replies are to a language model that sees nothing else: the "PPL" of KnowEE's tables.

use conversant::{Likelihood, Precision, Progress, Settings, Unit};
use conversant_nn::LanguageModel;

use crate::{Result, Tally};

/// Enough to keep the products busy, while the logits of a pass stay near 100 MB.
const PASS_TOKENS: usize = 512;

/// A model such as GPT-2, in f32 so that its figures are those of other tools.
pub struct Fluency {
    model: LanguageModel,
    pinned: String,
    settings: Settings,
}

impl Fluency {
    /// `name` is as for [`Settings::model`]. The threads and the progress reports are those of `settings`.
    pub fn load(name: &str, settings: &Settings) -> Result<Self> {
        let (checkpoint, runtime) = (settings.checkpoint(name)?, settings.runtime()?.with_precision(Precision::F32));
        let model = LanguageModel::load(&checkpoint, &runtime).map_err(conversant::Error::from)?;
        if model.has_encoder() || model.end_tokens().is_empty() {
            return Err(crate::LabError::NotForFluency { model: name.to_owned() });
        }
        Ok(Self { model, pinned: checkpoint.pinned(), settings: settings.clone() })
    }

    /// Tells `keep` the likelihood of each text, in order. Each is read after the end token, as far as the model can.
    pub fn measure(&self, texts: &[&str], mut keep: impl FnMut(usize, Likelihood) -> Result<()>) -> Result<()> {
        let (start, context) =
            (&self.model.end_tokens()[..1], self.model.context(None).map_err(conversant::Error::from)?);
        let mut done = 0;
        while done < texts.len() {
            let (mut pass, mut tokens) = (Vec::new(), 0);
            for text in &texts[done..] {
                let mut reply = self.model.tokenizer().encode_bare(text).map_err(conversant::Error::from)?;
                reply.truncate(context - 1);
                tokens += reply.len();
                if tokens > PASS_TOKENS && !pass.is_empty() {
                    break;
                }
                pass.push(reply);
            }
            let pairs: Vec<_> = pass.iter().map(|reply| (start, &reply[..])).collect();
            for (reply, nats) in pass.iter().zip(self.model.surprises(&pairs).map_err(conversant::Error::from)?) {
                keep(done, Likelihood { nats, tokens: reply.len() })?;
                done += 1;
            }
            let (task, unit) = ("measuring perplexity", Unit::Examples);
            self.settings.on_progress.report(Progress { task, unit, done: done as u64, total: texts.len() as u64 });
        }
        Ok(())
    }

    /// `reply-perplexity`, the mean of each reply's own, and `reply-perplexity-pooled`, over all their tokens.
    /// An empty reply has none.
    pub fn tallies(&self, replies: &[&str]) -> Result<[Tally; 2]> {
        let mut all = Vec::new();
        self.measure(replies, |_, likelihood| {
            all.push(likelihood);
            Ok(())
        })?;
        Ok(tallies(&self.pinned, &all))
    }
}

pub(crate) fn tallies(model: &str, all: &[Likelihood]) -> [Tally; 2] {
    let signature = |pool| format!("perplexity|of:reply|model:{model}|start:end-token|pool:{pool}|rev:1");
    let own = all.iter().map(|one| (one.tokens > 0).then(|| (one.nats / one.tokens as f64).exp()));
    [
        Tally::mean("reply-perplexity", &signature("mean"), own),
        Tally::perplexity(
            "reply-perplexity-pooled",
            &signature("corpus"),
            all.iter().map(|one| [one.nats, one.tokens as f64]),
        ),
    ]
}
