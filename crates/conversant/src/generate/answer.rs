//! Replies that are checked sentence by sentence: answers, summaries, reworkings, and refusals in the model's own words.

use std::sync::Arc;

use futures::StreamExt;

use super::{DocumentContext, Outcome, Reply, Writer, stock};
use crate::backbone::{Piece, Request, closed_early};
use crate::decide::Decision;
use crate::prompt::tasks;
use crate::record::{Action, Call, Event, Grounding, Sentence, Stage, Standing};
use crate::verify::{CheckedReply, Citations, Policy, quotation};
use crate::{Result, StopReason};

/// The logits that the passages answer from which they are quoted: after unverified claims, and by themselves.
const LIKELY_ANSWERED: f32 = 1.0;
const SURELY_ANSWERED: f32 = 2.5;
/// An unverified claim with this score is more likely a loose paraphrase than an invention, and is shown with its passage.
const NEARLY_SUPPORTED: f32 = 0.15;

impl Writer<'_> {
    pub(super) async fn answer(
        &self,
        documents: &DocumentContext<'_>,
        decision: &mut Decision,
        request: Request,
        reply: &mut Reply,
        show: &mut impl FnMut(Event),
    ) -> Result<Outcome> {
        if self.plan.asks_for_a_vote && decision.answerable.is_some() {
            let question = Request { prompt: tasks::vote_on(&request.prompt), ..request.clone() };
            if let Some(&[yes, no]) = self.backbone.choose(question, &tasks::VOTES).await?.as_deref()
                && !decision.hear_vote(yes - no)
            {
                return Ok(Outcome::NoAnswer);
            }
        }
        let policy = if self.plan.strict { Policy::Strict } else { Policy::Answer };
        let (mut opening, otherwise) = (Some(stock::NOT_FOUND), decision.otherwise);
        let refuses = otherwise == Action::NotFound && !self.plan.answers_anyway;
        let mut checked = self.checker(documents, policy);
        checked.may_decline = decision.action != Action::Summarise;
        let stop = request.stop.clone();
        let on_text = |checked: &CheckedReply, text: &str, reply: &mut Reply, show: &mut dyn FnMut(Event)| {
            match &checked.declined {
                None => reply.say(text, &mut |event| show(event)),
                // What the passages do say follows the refusal. Where an ordinary reply is due, it is of no use.
                Some(own) if refuses && !text.is_empty() => {
                    let is_own = (self.refuses_in_own_words || documents.retrieved.is_foreign) && !own.is_empty();
                    let opening = opening.take().map(|stock| format!("{} ", if is_own { own } else { stock }));
                    reply.say(&(opening.unwrap_or_default() + text), &mut |event| show(event));
                }
                Some(_) if refuses => {}
                Some(_) => stop.stop(),
            }
        };
        let is_diverted = self.read(&mut checked, request, reply, show, on_text).await?;

        if !reply.text.is_empty() {
            if checked.declined.is_some() {
                (decision.action, reply.grounding) = (Action::NotFound, Grounding::NotFound);
            } else {
                reply.grounding = Grounding::Cited;
                reply.say(&stock::partial_reading(documents.retrieved), show);
            }
            reply.citations = checked.citations.into_list();
            return Ok(Outcome::Replied);
        }
        if is_diverted {
            return Ok(Outcome::Replied);
        }
        // A quotation is the last resort. That the model found nothing to support is a sign that the passages do not answer.
        let least = if checked.unverified().is_some() { LIKELY_ANSWERED } else { SURELY_ANSWERED };
        let comes_close = |one: &Sentence| one.standing == Standing::Unverified && one.score >= NEARLY_SUPPORTED;
        let is_likely = reply.sentences.iter().any(comes_close)
            || decision.action == Action::Summarise
            || decision.answerable.is_some_and(|logit| logit >= least);
        let (mut citations, is_wanted) = (Citations::default(), is_likely && checked.declined.is_none());
        let (evidence, subject) = (&documents.evidence, checked.unverified().unwrap_or(self.message()));
        let index = checked.unverified().map_or(0, |claims| quotation::passage_behind(evidence, claims));
        let quoted = quotation::nearest(evidence, index, subject, &mut citations).filter(|_| is_wanted);
        let Some((quote, number)) = quoted else { return Ok(Outcome::NoAnswer) };
        let own = checked.unverified().map(|unverified| format!("{unverified}\n\n"));
        (reply.quoted, reply.ran_out, reply.grounding) = (own.is_none(), false, Grounding::Cited);
        reply.say(&format!("{}The documents say [{number}]:\n> {quote}", own.unwrap_or_default()), show);
        reply.citations = citations.into_list();
        Ok(Outcome::Replied)
    }

    /// Says that the documents lack the answer, and what they have nearby.
    pub(super) async fn refuse(
        &self,
        documents: &DocumentContext<'_>,
        decision: &Decision,
        request: Request,
        reply: &mut Reply,
        show: &mut impl FnMut(Event),
    ) -> Result<()> {
        let mut has_refused = false;
        if self.refuses_in_own_words && !self.plan.unchecked {
            has_refused = self
                .read_checked(documents, Policy::Refusal, request, reply, show)
                .await?
                .declined
                .is_some_and(|own| !own.is_empty());
        }
        if !has_refused {
            reply.say(&format!("{}{}", if reply.text.is_empty() { "" } else { " " }, stock::NOT_FOUND), show);
        }
        let mut citations = Citations::default();
        if decision.has_something_near
            && let Some((quote, number)) = quotation::nearest(&documents.evidence, 0, self.message(), &mut citations)
        {
            reply.say(&format!(" The nearest they come is: “{quote}” [{number}]"), show);
        }
        (reply.citations, reply.ran_out) = (citations.into_list(), false);
        Ok(())
    }

    /// Shows all of the reply to `request` that the `policy` lets through.
    pub(super) async fn read_checked(
        &self,
        documents: &DocumentContext<'_>,
        policy: Policy,
        request: Request,
        reply: &mut Reply,
        show: &mut impl FnMut(Event),
    ) -> Result<CheckedReply> {
        let mut checked = self.checker(documents, policy);
        self.read(&mut checked, request, reply, show, |_, text, reply, show| reply.say(text, &mut |event| show(event)))
            .await?;
        Ok(checked)
    }

    fn checker(&self, documents: &DocumentContext, policy: Policy) -> CheckedReply {
        CheckedReply::new(Arc::clone(&documents.evidence), documents.judges.clone(), policy, self.plan.trace)
    }

    /// Passes the model's text through `checked` to `on_text`. Returns whether the model called a tool or refused instead.
    async fn read(
        &self,
        checked: &mut CheckedReply,
        request: Request,
        reply: &mut Reply,
        show: &mut impl FnMut(Event),
        mut on_text: impl FnMut(&CheckedReply, &str, &mut Reply, &mut dyn FnMut(Event)),
    ) -> Result<bool> {
        let (stop, mut output) = (request.stop.clone(), String::new());
        let mut stream = self.backbone.submit(vec![request]).remove(0);
        let usage = loop {
            match stream.next().await.ok_or_else(closed_early)?? {
                Piece::Text(text) => {
                    output += &text;
                    let shown = checked.push(&text).await?;
                    on_text(checked, &shown, reply, show);
                }
                Piece::Relayed(part) => show(Event::Relayed(&part)),
                Piece::End(usage) => break usage,
            }
            if checked.has_derailed {
                stop.stop();
            }
        };
        let is_cut = usage.finish == StopReason::Length;
        let shown = checked.finish(is_cut).await?;
        on_text(checked, &shown, reply, show);
        reply.ran_out = is_cut && !stop.is_stopped();
        reply.sentences.append(&mut checked.sentences);
        let is_diverted = usage.diverted;
        reply.calls.push(Call { stage: Stage::Reply, kind: None, usage, output });
        Ok(is_diverted)
    }
}
