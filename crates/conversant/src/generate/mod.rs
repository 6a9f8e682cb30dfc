//! Carries out a decision: has the backbone write the reply and passes it through its check, or writes it from the
//! documents' own names and words where no model is needed.

mod answer;
mod chat;
mod copied;
mod stock;

use std::sync::Arc;

use crate::backbone::{Backbone, Prompt, Request};
use crate::decide::Decision;
use crate::plan::Plan;
use crate::record::{Action, Call, Citation, Event, Grounding, Sentence};
use crate::retrieve::Retrieved;
use crate::verify::{Evidence, Judges, Policy};
use crate::{Dialogue, Injection, Result};

/// A reply so far, and what backs it.
#[derive(Default)]
pub(crate) struct Reply {
    pub text: String,
    pub grounding: Grounding,
    pub citations: Vec<Citation>,
    pub sentences: Vec<Sentence>,
    pub quoted: bool,
    /// Whether it ended at its limit of tokens.
    pub ran_out: bool,
    pub calls: Vec<Call>,
}

impl Reply {
    pub fn say(&mut self, text: &str, show: &mut impl FnMut(Event)) {
        if !text.is_empty() {
            show(Event::Text(text));
            self.text += text;
        }
    }
}

/// Whether an attempt gave the turn its reply.
#[derive(PartialEq)]
pub(crate) enum Outcome {
    Replied,
    /// Nothing has been shown, and the decision's other action is due.
    NoAnswer,
}

/// What a reply is written with.
pub(crate) struct Writer<'a> {
    pub plan: &'a Plan,
    pub backbone: &'a dyn Backbone,
    pub dialogue: &'a Dialogue,
    /// Whose cache its requests may use.
    pub owner: Option<String>,
    /// Whether a refusal needs the model's voice: for a character, or for a user who is upset.
    pub refuses_in_own_words: bool,
    /// Absent for an ordinary reply.
    pub documents: Option<DocumentContext<'a>>,
}

/// What a reply about documents rests on and is checked by.
pub(crate) struct DocumentContext<'a> {
    pub retrieved: &'a Retrieved,
    pub evidence: Arc<Evidence>,
    pub judges: Judges,
}

impl Writer<'_> {
    #[tracing::instrument(name = "generate", skip_all)]
    pub async fn write(
        &self,
        decision: &mut Decision,
        prompt: Prompt,
        reply: &mut Reply,
        show: &mut impl FnMut(Event),
    ) -> Result<Outcome> {
        let request = Request::new(prompt, self.plan.reply.clone(), self.owner.as_deref());
        match (decision.action, &self.documents) {
            (Action::Answer | Action::Summarise, Some(documents)) if !self.plan.unchecked => {
                return self.answer(documents, decision, request, reply, show).await;
            }
            (Action::Rework, Some(documents))
                if !self.plan.unchecked && (decision.gives_passages || self.follows_an_answer()) =>
            {
                let checked = self.read_checked(documents, Policy::Rework, request, reply, show).await?;
                reply.citations = checked.citations.into_list();
                reply.grounding = if reply.citations.is_empty() { Grounding::None } else { Grounding::Cited };
            }
            (Action::NotFound, Some(documents)) => self.refuse(documents, decision, request, reply, show).await?,
            (Action::List, Some(documents)) => stock::list(documents.retrieved, reply, show),
            (Action::Clarify, Some(documents)) => reply.say(&stock::which(&documents.retrieved.alternatives), show),
            (Action::Source, Some(documents)) => stock::sources(&documents.evidence, self.last_answer(), reply, show),
            _ => {
                // The paper's methods keep whatever the model writes, and so does a reply that must be left as it is.
                let method = &self.plan.method;
                let is_filtered = method.injection == Injection::Late && method.shots == 0 && !self.plan.unchecked;
                chat::write(self.backbone, request, is_filtered, reply, show).await?;
            }
        }
        if decision.is_unanswered {
            reply.grounding = Grounding::NotFound;
        }
        Ok(Outcome::Replied)
    }

    fn message(&self) -> &str {
        self.dialogue.last_of_user().map_or("", |(_, message)| message)
    }

    fn last_answer(&self) -> Option<&str> {
        crate::text::marks::last_answer(self.dialogue)
    }

    fn follows_an_answer(&self) -> bool {
        self.last_answer().is_some()
    }
}
