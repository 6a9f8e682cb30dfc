//! A Bert2trans model. Its replies take milliseconds, so each is one job for the compute threads and comes whole.

use std::sync::Arc;

use conversant_nn::{Bert2trans, Checkpoint, Context, Runtime, Source};
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt};

use super::{Backbone, Capabilities, Likelihood, Piece, Request};
use crate::compute::Compute;
use crate::text::marks;
use crate::{Conversation, Dropped, FewShot, Glossary, Kind, Prompt, Result, StopReason, Usage};

/// The paper's.
const BEAMS: usize = 5;

/// A model that `conversant train` wrote.
pub struct Bert2transBackbone(Arc<Loaded>);

struct Loaded {
    model: Bert2trans,
    glossary: Glossary,
    computing: Compute,
}

impl Bert2transBackbone {
    /// Loads the model, with its glossary if it has one.
    pub fn load(checkpoint: &Checkpoint, runtime: &Runtime) -> Result<Self> {
        let (model, glossary) = (Bert2trans::load(checkpoint, runtime)?, Glossary::of(checkpoint)?);
        Ok(Self(Arc::new(Loaded { model, glossary, computing: Compute::new(runtime) })))
    }

    fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Loaded) -> Result<T> + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        let (waiting, working) = (Arc::clone(&self.0), Arc::clone(&self.0));
        Box::pin(async move { waiting.computing.run(move || work(&working)).await })
    }
}

impl Loaded {
    /// It has learnt no instructions, so it reads only the knowledge and the turns.
    fn context(&self, Conversation { background, messages, passages, .. }: &Conversation) -> Result<Context> {
        let turns = Vec::from_iter(messages.iter().map(|message| marks::strip(&message.content).into_owned()));
        let notes = passages.iter().chain(background).chain(messages.iter().rev().flat_map(|message| &message.notes));
        let mut knowledge = Vec::from_iter(notes.map(|note| note.text.as_str()));
        knowledge.extend(self.glossary.describe(&turns, self.model.tokenizer())?);
        Ok(Context { knowledge: knowledge.join("\n"), turns })
    }

    fn source(&self, conversation: &Conversation) -> Result<Source> {
        Ok(self.model.source(&self.context(conversation)?)?)
    }

    fn answer(&self, Request { prompt, decoding, .. }: Request) -> Result<(String, Usage)> {
        let usage = Usage {
            prompt: String::new(),
            prompt_tokens: 0,
            cached_tokens: 0,
            output_tokens: 0,
            finish: StopReason::Stop,
            diverted: false,
            copied: Vec::new(),
        };
        let source = match prompt {
            Prompt::Conversation(conversation) => self.source(&conversation)?,
            // It cannot write knowledge by example, so the nearest example's stands in.
            Prompt::FewShot(FewShot { examples, query, .. }) => {
                let nearest = examples.into_iter().next().map(|example| example.knowledge);
                return Ok((nearest.unwrap_or_default(), Usage { prompt: query, ..usage }));
            }
        };
        let reply = self.model.reply(&source, &decoding)?;
        let (prompt_tokens, output_tokens) = (source.tokens.len(), reply.tokens.len());
        Ok((
            reply.text,
            Usage {
                prompt: source.text,
                prompt_tokens,
                output_tokens,
                finish: reply.reason,
                copied: reply.copied,
                ..usage
            },
        ))
    }
}

impl Backbone for Bert2transBackbone {
    fn context(&self) -> usize {
        self.0.model.design().knowledge_tokens + self.0.model.design().history_tokens
    }

    /// It cuts a prompt as it did in training, so every one fits.
    fn room(&self, _: &Prompt) -> Result<usize> {
        Ok(self.context())
    }

    fn cuts(&self, prompt: &Prompt) -> Result<Vec<Dropped>> {
        let Prompt::Conversation(conversation) = prompt else { return Ok(Vec::new()) };
        let context = self.0.context(conversation)?;
        let Source { knowledge_bytes, lost_turns, .. } = self.0.model.source(&context)?;
        let (turns, text) =
            (Dropped::Turns { kind: None, count: lost_turns }, context.knowledge[knowledge_bytes..].trim());
        let knowledge = (!text.is_empty()).then(|| Dropped::Knowledge { kind: Kind::WORLD.into(), text: text.into() });
        Ok((lost_turns > 0).then_some(turns).into_iter().chain(knowledge).collect())
    }

    fn capabilities(&self) -> Capabilities {
        let (passage_words, has_own_knowledge) = (self.0.model.design().knowledge_tokens, !self.0.glossary.is_empty());
        Capabilities { passage_words, beams: BEAMS, follows_instructions: false, has_own_knowledge }
    }

    fn submit(&self, requests: Vec<Request>) -> Vec<BoxStream<'static, Result<Piece>>> {
        let pieces = |answer: Result<(String, Usage)>| match answer {
            Ok((text, usage)) => futures::stream::iter(vec![Ok(Piece::Text(text)), Ok(Piece::End(usage))]),
            Err(error) => futures::stream::iter(vec![Err(error)]),
        };
        let stream = |request| self.compute(move |loaded| loaded.answer(request)).map(pieces).flatten_stream().boxed();
        requests.into_iter().map(stream).collect()
    }

    fn score(&self, prompt: &Prompt, reply: &str) -> BoxFuture<'static, Result<Option<Likelihood>>> {
        let (prompt, reply) = (prompt.clone(), reply.to_owned());
        self.compute(move |loaded| {
            let Prompt::Conversation(conversation) = prompt else { return Ok(None) };
            let surprises = loaded.model.surprises(&loaded.source(&conversation)?, &reply)?;
            Ok(Some(Likelihood { nats: surprises.iter().sum(), tokens: surprises.len() }))
        })
    }
}
