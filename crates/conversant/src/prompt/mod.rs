//! Puts knowledge into prompts and fits them to the context.
//!
//! What does not fit is dropped whole: examples first, then the oldest turns, then the weakest knowledge. The
//! system prompt and the last message always stay.

mod draft;
pub(crate) mod tasks;

use crate::backbone::fit;
use crate::decide::Decision;
use crate::plan::Plan;
use crate::retrieve::Retrieved;
use crate::understand::Understanding;
use crate::{Backbone, Dialogue, Dropped, Error, Hit, Injection, Kind, Knowledge, Origin, Place, Prompt, Result};
use draft::Draft;

/// The passages that stand for the world knowledge of a method that does not cite them.
const PASSAGES_AS_KNOWLEDGE: usize = 3;
/// Such a method takes all of its knowledge to matter, so each passage must score within this of the best.
const CLOSE_BEHIND: f32 = 1.5;

pub(crate) struct Composed {
    pub prompt: Prompt,
    /// All that was found, with the passages that the model is given.
    pub knowledge: Vec<Knowledge>,
    /// What did not fit.
    pub dropped: Vec<Dropped>,
}

fn given<'a>(plan: &Plan, retrieved: Option<&'a Retrieved>, decision: &Decision) -> &'a [Hit] {
    let passages = retrieved.filter(|_| decision.gives_passages).map_or(&[][..], |retrieved| &retrieved.passages);
    let reads_them = plan.method.citing_instruction.is_some() || plan.always_gives_passages();
    let close =
        passages.iter().take(PASSAGES_AS_KNOWLEDGE).take_while(|hit| hit.score >= passages[0].score - CLOSE_BEHIND);
    if reads_them { passages } else { &passages[..close.count()] }
}

/// What was understood and the passages that the decision gives to the model, in the order of the plan's kinds.
pub(crate) fn knowledge(
    plan: &Plan,
    understood: &Understanding,
    retrieved: Option<&Retrieved>,
    decision: &Decision,
) -> Vec<Knowledge> {
    let mut confidence = decision.answerable.map(crate::fitted::logistic);
    let passages = given(plan, retrieved, decision).iter().map(|Hit { passage, .. }| Knowledge {
        confidence: confidence.take(),
        source: Some(Place::of(passage)),
        ..Knowledge::new(Kind::WORLD, &passage.text, Origin::Retrieved)
    });
    let mut knowledge = Vec::from_iter(understood.knowledge.iter().cloned().chain(passages));
    knowledge.sort_by_key(|knowledge| plan.kinds.iter().position(|kind| kind.name == knowledge.kind));
    knowledge
}

#[tracing::instrument(name = "prompt", skip_all)]
pub(crate) fn compose(
    backbone: &dyn Backbone,
    plan: &Plan,
    dialogue: &Dialogue,
    understood: &Understanding,
    retrieved: Option<&Retrieved>,
    decision: &Decision,
) -> Result<Composed> {
    let (knowledge, shots) = (knowledge(plan, understood, retrieved, decision), &understood.shots);
    let task =
        tasks::task(plan, decision, understood.is_upset, retrieved.is_some_and(|retrieved| retrieved.has_parallels));
    let draft = Draft::new(plan, dialogue, &knowledge, given(plan, retrieved, decision), task);
    let (max_tokens, earlier_turns) = (plan.reply.max_tokens, draft.turns.len() - 1);
    let fit_turns = |weakest| fit(backbone, max_tokens, earlier_turns, |oldest| draft.prompt(oldest, weakest, &[]));
    let (mut oldest, mut weakest) = (fit_turns(0)?, 0);
    if oldest.is_none_or(|oldest| oldest == earlier_turns) {
        let fitted = fit(backbone, max_tokens, draft.notes.len(), |weakest| draft.prompt(earlier_turns, weakest, &[]))?;
        weakest = fitted.ok_or(Error::TooLong { context: backbone.context() })?;
        // Without that knowledge, some turns may fit again.
        oldest = fit_turns(weakest)?;
    }
    let mut oldest = oldest.unwrap_or(earlier_turns);
    if oldest > 0 && plan.method.injection == Injection::Late {
        // A cut that stays in place for several turns keeps the cached prefix valid for them.
        let step = ((draft.turns.len() - oldest) / 6).max(1).next_power_of_two();
        oldest = oldest.next_multiple_of(step).min(earlier_turns);
    }

    let with_shots = |furthest| draft.prompt(oldest, weakest, &shots[..shots.len() - furthest]);
    let furthest =
        if shots.is_empty() { 0 } else { fit(backbone, max_tokens, shots.len(), with_shots)?.unwrap_or(shots.len()) };

    let examples = (furthest > 0).then(|| Dropped::Examples { kind: "shot".into(), count: furthest });
    let turns = (oldest > 0).then_some(Dropped::Turns { kind: None, count: oldest });
    let notes = draft
        .notes
        .iter()
        .filter(|note| !note.is_kept(draft.turns[oldest], weakest) && !note.is_in_its_message(draft.turns[oldest]));
    let notes =
        notes.map(|note| Dropped::Knowledge { kind: note.knowledge.kind.clone(), text: note.knowledge.text.clone() });
    let prompt = with_shots(furthest);
    let dropped = examples.into_iter().chain(turns).chain(notes).chain(backbone.cuts(&prompt)?).collect();
    Ok(Composed { prompt, knowledge, dropped })
}
