//! Chooses a turn's action from the message's intent and what the documents have. It is a pure function of those.

use crate::fitted::FITTED;
use crate::plan::Plan;
use crate::record::{Action, Grounding, Intent, Scores};
use crate::retrieve::Retrieved;
use crate::understand::Understanding;

/// What to do, and why.
#[derive(Clone, Debug, Default)]
pub(crate) struct Decision {
    pub action: Action,
    /// Whether the model is given the passages.
    pub gives_passages: bool,
    /// What to do instead if the model declines to answer, or nothing that it writes is supported.
    pub otherwise: Action,
    /// Whether the passages are on the message's subject, even if they do not answer it.
    pub has_something_near: bool,
    /// The logit that they answer it; absent for a message that asks for no fact.
    pub answerable: Option<f32>,
    /// Whether the user asked the documents something that they lack, whatever the action.
    pub is_unanswered: bool,
    pub scores: Scores,
}

#[tracing::instrument(skip_all)]
pub(crate) fn decide(plan: &Plan, understood: &Understanding, retrieved: Option<&Retrieved>) -> Decision {
    if understood.only_asks_to_forget && !plan.unchecked {
        return Decision { action: Action::Forget, ..Decision::default() };
    }
    let Some(retrieved) = retrieved else { return Decision::default() };
    let (has_passages, mut scores) = (!retrieved.passages.is_empty(), retrieved.signals.clone());
    let is_read = scores.contains_key("verifier");
    let answerable = if is_read { &FITTED.answerable } else { &FITTED.answerable_by_words };
    let is_relevant = has_passages && FITTED.relevant.margin(&scores) >= 0.0;
    let is_called_for = has_passages && FITTED.called_for.margin(&scores) >= 0.0;
    // The threshold is low because the check comes after it. Without one, the passages must also be on the subject.
    let may_answer = has_passages && answerable.margin(&scores) >= 0.0 && (is_relevant || !plan.unchecked);
    // After an answer, the conversation says which document is meant.
    let is_ambiguous =
        !understood.follows_an_answer && !retrieved.alternatives.is_empty() && FITTED.ambiguous.margin(&scores) >= 0.0;
    let logit = answerable.sum(&scores);
    scores.extend([
        ("relevant", FITTED.relevant.sum(&scores)),
        ("called_for", FITTED.called_for.sum(&scores)),
        ("answerable", logit),
    ]);
    scores.extend(understood.intent_scores.clone());

    // What the user's own words answer, remembered or pasted, is not for the documents to refuse. Nor is what may be talk.
    let has_own_answer =
        understood.memory_answers || !plan.strict && (understood.has_pasted_text || understood.may_be_talk());
    let is_lookup = understood.intent.asks_for_facts() && retrieved.files.is_none();
    let otherwise = if is_lookup && !has_own_answer { Action::NotFound } else { Action::Chat };
    let (action, gives_passages) = match understood.intent {
        _ if plan.method.citing_instruction.is_none() => (Action::Chat, is_relevant || plan.always_gives_passages()),
        Intent::List if retrieved.files.is_some() => (Action::List, false),
        _ if retrieved.files.is_some() => (Action::Summarise, true),
        Intent::Source => (Action::Source, false),
        Intent::Rework => {
            (Action::Rework, is_called_for && !understood.follows_an_answer && !understood.has_pasted_text)
        }
        _ if is_lookup && may_answer && is_ambiguous => (Action::Clarify, false),
        Intent::Situation if has_passages && FITTED.may_help.margin(&scores) >= 0.0 => (Action::Answer, true),
        _ if is_lookup && may_answer || !is_lookup && is_called_for => (Action::Answer, true),
        _ => (otherwise, false),
    };
    let answerable = is_lookup.then_some(logit);
    let decision = Decision {
        action,
        gives_passages,
        otherwise,
        has_something_near: is_called_for,
        answerable,
        is_unanswered: false,
        scores,
    };
    decision.suited_to(plan)
}

impl Decision {
    /// The decision after the model has failed to answer from the passages.
    pub fn fall_back(self, plan: &Plan) -> Self {
        Self { action: self.otherwise, gives_passages: false, otherwise: Action::Chat, ..self }.suited_to(plan)
    }

    /// Takes the backbone's own `vote`, its logit that the passages answer. Returns whether to go on and answer.
    pub fn hear_vote(&mut self, vote: f32) -> bool {
        self.scores.insert("vote", vote);
        let logit = FITTED.answerable_with_vote.sum(&self.scores);
        self.scores.insert("answerable_with_vote", logit);
        self.answerable = Some(logit);
        FITTED.answerable_with_vote.margin(&self.scores) >= 0.0
    }

    /// What the reply's grounding will be if all goes as decided.
    pub fn grounding(&self) -> Grounding {
        match self.action {
            _ if self.is_unanswered => Grounding::NotFound,
            Action::Answer | Action::Summarise | Action::List => Grounding::Cited,
            _ => Grounding::None,
        }
    }

    /// A caller may want the model's own reply where the engine would write a refusal, a list or a question itself.
    fn suited_to(self, plan: &Plan) -> Self {
        match self.action {
            Action::NotFound if plan.answers_anyway => Self { action: Action::Chat, is_unanswered: true, ..self },
            Action::NotFound => Self { is_unanswered: true, ..self },
            Action::List | Action::Source | Action::Clarify if plan.unchecked => {
                Self { action: Action::Answer, gives_passages: true, ..self }
            }
            _ => self,
        }
    }
}
