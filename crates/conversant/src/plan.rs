//! The settings that shape a turn, with one caller's changes to them, checked.

use std::sync::Arc;

use crate::fitted::FITTED;
use crate::{Backbone, Capabilities, Decoding, Error, Injection, Kind, Method, Relay, Result, Settings};

/// Changes to an engine's settings for some turns. What is left at its default stays as it was set.
#[derive(Clone, Debug, Default)]
pub struct Variation {
    /// In place of [`Settings::method`].
    pub method: Option<String>,
    /// In place of [`Settings::collection`] and [`Settings::docs`]. One that does not exist yet is empty.
    pub collection: Option<String>,
    /// Added to [`Settings::without`].
    pub without: Vec<String>,
    /// The temperature of the reply alone.
    pub temperature: Option<f32>,
    /// In place of [`Settings::top_p`].
    pub top_p: Option<f32>,
    /// In place of [`Settings::max_tokens`].
    pub max_tokens: Option<usize>,
    /// Added to [`Settings::stop`].
    pub stop: Vec<String>,
    /// In place of [`Settings::seed`].
    pub seed: Option<u64>,
    /// A question that the documents don't answer gets an ordinary reply, still marked as not found.
    pub answers_anyway: bool,
    /// The reply is left as the model writes it, as JSON must be: it may draw on passages, but is not cited.
    pub unchecked: bool,
    /// The last message has just been typed, so it is remembered even if the same dialogue has been seen before.
    pub is_fresh: bool,
    /// The record gets a [`Trace`](crate::Trace), and the scores of each sentence.
    pub trace: bool,
    /// The request that the dialogue came from, for a remote backbone to pass on.
    pub relay: Option<Arc<Relay>>,
}

#[derive(Clone)]
pub(crate) struct Plan {
    pub method: Method,
    pub collection: Option<String>,
    /// The kinds of knowledge that are not left out.
    pub kinds: Vec<Kind>,
    pub reply: Decoding,
    pub answers_anyway: bool,
    pub is_fresh: bool,
    pub trace: bool,
    /// Whether a claim that no passage supports is withheld.
    pub strict: bool,
    /// Whether the backbone is asked if the passages answer, which only one whose votes were fitted is.
    pub asks_for_a_vote: bool,
    /// The budget for passages.
    pub passage_words: usize,
    /// Whether the reply must be left as the model writes it.
    pub unchecked: bool,
    pub relay: Option<Arc<Relay>>,
    /// The system prompt that [`Settings::persona`] stands for.
    pub character: Option<Arc<str>>,
    /// Whether the caller has said how the reply is to be decoded.
    is_decoding_chosen: bool,
}

impl Plan {
    pub fn new(settings: &Settings, character: Option<Arc<str>>, variation: Variation) -> Result<Self> {
        let method = settings.method_named(variation.method.as_ref().unwrap_or(&settings.method))?;
        let mut kinds = settings.all_kinds()?;
        let without = settings.without.iter().chain(&variation.without).map(|name| name.to_lowercase());
        let without: Vec<_> = without.collect();
        let mut named = without.iter().chain(method.explorers.keys()).chain(&method.report_only);
        if let Some(name) = named.find(|&name| kinds.iter().all(|kind| kind.name != *name)) {
            return Err(Error::unknown("kind", name, kinds.iter().map(|kind| &kind.name)));
        }
        kinds.retain(|kind| !without.contains(&kind.name));
        kinds.iter_mut().for_each(|kind| kind.temperature = settings.temperature.unwrap_or(kind.temperature));

        let reply = Decoding {
            max_tokens: variation.max_tokens.or(settings.max_tokens).unwrap_or(method.max_tokens),
            min_tokens: method.min_tokens,
            temperature: variation.temperature.or(settings.temperature).unwrap_or(method.temperature),
            top_p: variation.top_p.or(settings.top_p).unwrap_or(method.top_p),
            beams: settings.beams,
            seed: variation.seed.or(settings.seed),
            stop: settings.stop.iter().cloned().chain(variation.stop).collect(),
        };
        reply.check()?;
        Ok(Self {
            method,
            collection: variation.collection,
            kinds,
            reply,
            answers_anyway: variation.answers_anyway,
            is_fresh: variation.is_fresh,
            trace: variation.trace,
            strict: settings.strict,
            asks_for_a_vote: FITTED.voters.iter().any(|voter| settings.model.contains(voter)),
            passage_words: Capabilities::default().passage_words,
            unchecked: variation.unchecked,
            relay: variation.relay,
            character,
            is_decoding_chosen: settings.beams > 1 || variation.temperature.or(settings.temperature).is_some(),
        })
    }

    /// Whether a dialogue's own text, or else the documents, stand for the world knowledge.
    pub fn takes_text(&self) -> bool {
        self.method.injection != Injection::None && self.kinds.iter().any(|kind| kind.name == Kind::WORLD)
    }

    pub fn always_gives_passages(&self) -> bool {
        self.method.injection == Injection::Passages
    }

    /// With what the backbone's capabilities call for, where the caller has left that open.
    pub fn suited_to(mut self, backbone: Option<&dyn Backbone>) -> Self {
        let Some(backbone) = backbone else { return self };
        let capabilities = backbone.capabilities();
        if !self.is_decoding_chosen {
            self.reply.beams = capabilities.beams;
        }
        // A word is one or two tokens, so the passages leave at least half of the context to the conversation.
        self.passage_words = capabilities.passage_words.min(backbone.context() / 4);
        self.answers_anyway |= capabilities.has_own_knowledge;
        if !capabilities.follows_instructions && self.method.injection == Injection::Late {
            self.method
                .report_only
                .extend(self.kinds.iter().map(|kind| kind.name.clone()).filter(|name| name != Kind::WORLD));
        }
        self
    }
}
