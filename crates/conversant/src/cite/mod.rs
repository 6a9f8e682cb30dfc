//! Answers from documents. Nothing is shown before a passage has been found to back it; a reply that has no
//! backing is tried once more, and then the passage is quoted instead.

mod check;
mod sentences;
mod support;

use conversant_store::StoredPassage;
use futures::StreamExt;
use futures::channel::mpsc;

use crate::backbone::collect;
use crate::documents::Evidence;
use crate::{Backbone, Call, Citation, Grounding, Request, Result, Stage, StopReason};
pub(crate) use check::MARK;
use check::{Checker, State};

const NOT_FOUND: &str = "The documents don't cover that.";
/// Added for the second try, which would otherwise repeat the first.
const RETRY_HEAT: f32 = 0.5;

/// A reply, and what backs it.
#[derive(Default)]
pub(crate) struct Written {
    pub reply: String,
    pub grounding: Grounding,
    pub citations: Vec<Citation>,
    pub quoted: bool,
    pub ran_out: bool,
    pub calls: Vec<Call>,
}

impl Written {
    fn say(mut self, text: &str, show: &mut impl FnMut(&str)) -> Self {
        show(text);
        self.reply += text;
        self
    }
}

pub(crate) fn not_found(mut show: impl FnMut(&str)) -> Written {
    Written { grounding: Grounding::NotFound, ..Written::default() }.say(NOT_FOUND, &mut show)
}

pub(crate) fn overview(documents: usize, openings: &[StoredPassage], mut show: impl FnMut(&str)) -> Written {
    let evidence = Evidence { passages: openings.to_vec(), ..Evidence::default() };
    let mut checker = Checker::new(&evidence);
    let reply = checker.overview(documents);
    Written { grounding: Grounding::Cited, citations: checker.citations(), quoted: true, ..Written::default() }
        .say(&reply, &mut show)
}

pub(crate) async fn answer(
    backbone: &dyn Backbone,
    request: Request,
    evidence: &Evidence,
    mut show: impl FnMut(&str),
) -> Result<Written> {
    let mut written = Written { grounding: Grounding::Cited, ..Written::default() };
    let mut retry = Request::new(request.prompt.clone(), request.decoding.clone());
    retry.decoding.temperature += RETRY_HEAT;
    let is_sampled = request.decoding.temperature > 0.0 && request.decoding.beams == 1;
    for request in [Some(request), is_sampled.then_some(retry)].into_iter().flatten() {
        let (mut checker, enough) = (Checker::new(evidence), request.enough.clone());
        let mut pass_on = |text: String| {
            if !text.is_empty() {
                show(&text);
                written.reply += &text;
            }
        };
        let (stream, (sender, mut texts)) = (backbone.submit(vec![request]).remove(0), mpsc::unbounded());
        let read = collect(stream, move |text| drop(sender.unbounded_send(text.to_owned())));
        let check = async {
            while let Some(text) = texts.next().await {
                pass_on(checker.push(&text).await?);
                if checker.state != State::Open {
                    enough.say();
                }
            }
            Ok(())
        };
        let ((output, usage), ()) = futures::try_join!(read, check)?;
        if usage.finish == StopReason::Stop {
            pass_on(checker.finish().await?);
        }
        written.ran_out = usage.finish == StopReason::Length && checker.state == State::Open;
        written.calls.push(Call { stage: Stage::Reply, kind: None, usage, output });
        if checker.state == State::Refused {
            return Ok(Written { calls: written.calls, ..not_found(show) });
        }
        if !written.reply.is_empty() {
            return Ok(Written { citations: checker.citations(), ..written });
        }
    }
    let mut checker = Checker::new(evidence);
    if !checker.is_on_the_question(evidence.is_doubtful) {
        return Ok(Written { calls: written.calls, ..not_found(show) });
    }
    let reply = checker.quote_best();
    Ok(Written { citations: checker.citations(), quoted: true, ran_out: false, ..written }.say(&reply, &mut show))
}
