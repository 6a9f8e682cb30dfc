//! Answers from documents. Nothing is shown before a passage has been found to back it; a reply that has no
//! backing gives way to the verifier's short answer, or else is tried once more, and then the passage is quoted.

mod check;
mod marks;
mod quotation;
mod sentences;
mod support;

use conversant_store::StoredPassage;
use futures::StreamExt;
use futures::stream::BoxStream;

use crate::backbone::closed_early;
use crate::documents::Evidence;
use crate::{Backbone, Call, Citation, Enough, Event, Grounding, Piece, Request, Result, Stage, StopReason};
use check::{Checker, State};
pub(crate) use marks::MARK;

const NOT_FOUND: &str = "The documents don't cover that.";
/// Between an ordinary reply and something that the documents say on its subject.
const ASIDE: &str = "\n\nFrom the documents: ";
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
    /// With nothing said yet.
    pub fn not_found() -> Self {
        Self { grounding: Grounding::NotFound, ..Self::default() }
    }

    pub fn say(&mut self, text: &str, show: &mut impl FnMut(Event)) {
        if !text.is_empty() {
            show(Event::Text(text));
            self.reply += text;
        }
    }

    /// Says that the documents do not answer `question`, and what a `related` passage does say.
    pub fn refuse(&mut self, related: Option<&StoredPassage>, question: &str, show: &mut impl FnMut(Event)) {
        self.say(NOT_FOUND, show);
        if let Some((text, citations)) = related.map(|passage| quotation::nearest(passage, question)) {
            self.say(&format!(" They do say: {text}"), show);
            self.citations = citations;
        }
    }

    /// Adds `passage`, if it is short and can stand alone.
    pub fn add_aside(&mut self, passage: &StoredPassage, show: &mut impl FnMut(Event)) {
        if let Some((text, citations)) =
            quotation::in_passing(passage).filter(|_| !self.ran_out && !self.reply.is_empty())
        {
            self.say(&format!("{ASIDE}{text}"), show);
            self.citations = citations;
        }
    }

    /// Where the words that `call` copied stand in the reply, in characters, if the reply is that call's.
    pub fn copied(&self, Call { output, usage, .. }: &Call) -> Vec<[usize; 2]> {
        let (reply, mut from) = (&self.reply, 0);
        let own = MARK.replace_all(without_aside(reply), "");
        let runs = usage.copied.iter().take_while(|run| own.get(..run.end) == output.get(..run.end));
        // Marks only ever move a word on.
        let places = runs.filter_map(|run| {
            let earliest = reply.ceil_char_boundary(from.max(run.start));
            let start = earliest + reply[earliest..].find(output.get(run.clone())?)?;
            from = start + run.len();
            Some([start, from].map(|at| reply[..at].chars().count()))
        });
        places.collect()
    }

    fn quoting(mut self, (text, citations): (String, Vec<Citation>), show: &mut impl FnMut(Event)) -> Self {
        self.say(&text, show);
        Self { grounding: Grounding::Cited, citations, quoted: true, ran_out: false, ..self }
    }

    /// Shows as much of `stream` as passes `checker`. Returns whether the model did something other than answer.
    async fn read(
        &mut self,
        mut stream: BoxStream<'static, Result<Piece>>,
        enough: &Enough,
        checker: &mut Checker<'_>,
        show: &mut impl FnMut(Event),
    ) -> Result<bool> {
        let mut output = String::new();
        let usage = loop {
            match stream.next().await.ok_or_else(closed_early)?? {
                Piece::Text(text) => {
                    output += &text;
                    self.say(&checker.push(&text).await?, show);
                }
                Piece::Relayed(part) => show(Event::Relayed(&part)),
                Piece::End(usage) => break usage,
            }
            if checker.state != State::Open {
                enough.say();
            }
        };
        if usage.finish == StopReason::Stop {
            self.say(&checker.finish().await?, show);
        }
        self.ran_out = usage.finish == StopReason::Length && checker.state == State::Open;
        let diverted = usage.diverted;
        self.calls.push(Call { stage: Stage::Reply, kind: None, usage, output });
        Ok(diverted)
    }
}

/// Whether an earlier `reply` was an answer from the documents.
pub(crate) fn is_an_answer(reply: &str) -> bool {
    MARK.is_match(reply) && !reply.contains(ASIDE) && !reply.starts_with(NOT_FOUND)
}

/// An earlier `reply` without what was added to the model's own words, which it would go on to imitate.
pub(crate) fn without_aside(reply: &str) -> &str {
    reply.split_once(ASIDE).filter(|(_, aside)| MARK.is_match(aside)).map_or(reply, |(own, _)| own)
}

pub(crate) fn overview(documents: usize, openings: Vec<StoredPassage>, show: &mut impl FnMut(Event)) -> Written {
    Written::default().quoting(quotation::overview(documents, &openings), show)
}

pub(crate) async fn answer(
    backbone: &dyn Backbone,
    request: Request,
    evidence: Evidence,
    show: &mut impl FnMut(Event),
) -> Result<Written> {
    // A relayed request has its caller's temperature, and would only be repeated.
    let is_sampled =
        request.decoding.temperature > 0.0 && request.decoding.beams == 1 && request.prompt.relay().is_none();
    let mut retry =
        is_sampled.then(|| Request::new(request.prompt.clone(), request.decoding.clone(), request.user.as_deref()));
    retry.iter_mut().for_each(|retry| retry.decoding.temperature += RETRY_HEAT);
    let submit = |request: Request| (request.enough.clone(), backbone.submit(vec![request]).remove(0));
    let (mut written, mut attempt) = (Written::default(), Some(submit(request)));
    let Some(evidence) = evidence.judged().await? else { return Ok(Written::not_found()) };
    while let Some((enough, stream)) = attempt {
        let mut checker = Checker::new(&evidence);
        let diverted = written.read(stream, &enough, &mut checker, show).await?;
        if !written.reply.is_empty() {
            return Ok(Written { grounding: Grounding::Cited, citations: checker.marks.citations(), ..written });
        }
        if diverted {
            return Ok(written);
        }
        if checker.state == State::Refused && written.calls.len() == 1 {
            return Ok(Written { calls: written.calls, ..Written::not_found() });
        }
        if let Some(short) = quotation::short_answer(&evidence) {
            return Ok(Written { quoted: false, ..written.quoting(short, show) });
        }
        attempt = retry.take().map(submit);
    }
    Ok(match quotation::answer(&evidence) {
        Some(quotation) => written.quoting(quotation, show),
        None => Written { calls: written.calls, ..Written::not_found() },
    })
}
