//! Puts knowledge into prompts and fits them to the context.
//!
//! What does not fit is dropped whole: examples first, then the oldest turns, then the weakest knowledge. The
//! system prompt and the last message always stay.

use std::cmp::Reverse;

use conversant_nn::capitalized;

use crate::cite::{MARK, without_aside};
use crate::documents::{Consulted, Evidence};
use crate::plan::Plan;
use crate::prompt::{NOTES_OPENING, REMEMBERED};
use crate::shots::Shot;
use crate::{
    Backbone, Conversation, Dialogue, Dropped, Error, Injection, Kind, Knowledge, Note, NotedMessage, Origin, Prompt,
    Result, Role,
};

/// What is to be done with passages when the reply will not be checked against them.
const LOOSE_TASK: &str = "Use the text above where it helps with this:";
const FRAGMENT_WORDS: usize = 5;

/// The fewest of at most `most` drops after which `fits` holds. Dropping more never makes a prompt longer.
fn fewest_drops(most: usize, mut fits: impl FnMut(usize) -> Result<bool>) -> Result<Option<usize>> {
    if fits(0)? {
        return Ok(Some(0));
    }
    let (mut too_few, mut enough) = (0, most + 1);
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        *(if fits(middle)? { &mut enough } else { &mut too_few }) = middle;
    }
    Ok((enough <= most).then_some(enough))
}

/// The fewest drops that leave room for `max_tokens`, or for a third of the context if that is less. When none do,
/// all `most` will serve if they leave any room at all.
pub(crate) fn fit(
    backbone: &dyn Backbone,
    max_tokens: usize,
    most: usize,
    prompt: impl Fn(usize) -> Prompt,
) -> Result<Option<usize>> {
    let wanted = max_tokens.min(backbone.context().div_ceil(3));
    match fewest_drops(most, |drops| Ok(backbone.room(&prompt(drops))? >= wanted))? {
        None => Ok((backbone.room(&prompt(most))? > 0).then_some(most)),
        drops => Ok(drops),
    }
}

/// The reply's prompt, and what was left out of it.
pub(crate) fn compose(
    backbone: &dyn Backbone,
    plan: &Plan,
    dialogue: &Dialogue,
    knowledge: &[Knowledge],
    consulted: &Consulted,
    shots: &[Shot],
) -> Result<(Prompt, Vec<Dropped>)> {
    let draft = Draft::new(plan, dialogue, knowledge, consulted);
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
    Ok((prompt, dropped))
}

/// Everything that the reply's prompt would hold in an endless context.
struct Draft<'a> {
    plan: &'a Plan,
    dialogue: &'a Dialogue,
    instruction: String,
    /// Present when the reply is to come from passages, which are then the only notes.
    task: Option<String>,
    /// Stands in for a last message such as "and in tar?", which a small model would misread.
    question: Option<&'a str>,
    /// The indexes of the messages other than system prompts.
    turns: Vec<usize>,
    notes: Vec<PlacedNote<'a>>,
}

struct PlacedNote<'a> {
    knowledge: &'a Knowledge,
    label: String,
    /// The index of the message that it goes before; `None` for the background.
    place: Option<usize>,
    /// Zero for the weakest.
    rank: usize,
}

impl PlacedNote<'_> {
    fn is_kept(&self, first_message: usize, weakest: usize) -> bool {
        self.rank >= weakest && self.place.is_none_or(|place| place >= first_message)
    }

    /// Shown the same words twice, a small model says them a third time.
    fn is_in_its_message(&self, first_message: usize) -> bool {
        self.knowledge.origin == Origin::Quoted && self.knowledge.message >= Some(first_message)
    }
}

impl<'a> Draft<'a> {
    fn new(plan: &'a Plan, dialogue: &'a Dialogue, knowledge: &'a [Knowledge], consulted: &'a Consulted) -> Self {
        let messages = &dialogue.messages;
        let (system, turns): (Vec<_>, Vec<_>) =
            (0..messages.len()).partition(|&index| messages[index].role == Role::System);
        let instructions = system.iter().map(|&index| &*messages[index].content);
        let own = plan.character.as_deref().or(system.is_empty().then_some(&*plan.method.system));
        let instructions = instructions.chain(own).chain([&*plan.method.instruction]);
        let instruction = instructions.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");

        let task = match (consulted, &plan.method.citing_instruction) {
            (Consulted::Evidence(_) | Consulted::Overview(..), _) if !plan.checks => Some(LOOSE_TASK.to_owned()),
            (Consulted::Evidence(Evidence { answer: Some(answer), .. }), Some(task)) => {
                Some(format!("The key words are: {}\n{task}", answer.text))
            }
            (Consulted::Evidence(_), task) => task.clone(),
            _ => None,
        };
        let is_fragment =
            turns.last().is_some_and(|&last| messages[last].content.split_whitespace().nth(FRAGMENT_WORDS).is_none());
        let question = match consulted {
            Consulted::Evidence(evidence) if is_fragment && plan.checks => Some(evidence.question.as_str()),
            _ => None,
        };
        let notes = knowledge.iter().filter_map(|knowledge| {
            if task.is_some() {
                return Some(PlacedNote {
                    knowledge,
                    label: knowledge.source.as_ref()?.heading.clone(),
                    place: None,
                    rank: 0,
                });
            }
            let kind = plan.kinds.iter().find(|kind| kind.name == knowledge.kind)?;
            let place = match plan.method.injection {
                _ if knowledge.origin == Origin::Classified && kind.silent.contains(&knowledge.text) => return None,
                // In the prompt it helps no more than it does after the reply, where it is cited.
                _ if knowledge.source.is_some() && matches!(consulted, Consulted::Background(_)) => return None,
                _ if plan.method.report_only.contains(&kind.name) => return None,
                Injection::None => return None,
                Injection::Fine if knowledge.source.is_some() => turns.last().copied(),
                Injection::Fine => knowledge.message,
                Injection::Coarse => None,
                Injection::Late => turns.last().copied(),
            };
            let label = match knowledge.speaker {
                Some(Role::User) if knowledge.origin != Origin::Generated && knowledge.origin != Origin::Classified => {
                    REMEMBERED.to_owned()
                }
                Some(Role::User) => format!("User {}", kind.label()),
                Some(_) => format!("System {}", kind.label()),
                None => capitalized(kind.label()),
            };
            Some(PlacedNote { knowledge, label, place, rank: 0 })
        });
        let mut notes: Vec<_> = notes.collect();
        // As in the paper, knowledge of the whole dialogue leads.
        notes.sort_by_key(|note| note.knowledge.message.is_some() || note.knowledge.origin >= Origin::Retrieved);

        let mut ranked: Vec<_> = notes.iter_mut().enumerate().collect();
        ranked.sort_by_key(|(position, PlacedNote { knowledge, .. })| {
            let recency = knowledge.message.or(turns.last().copied());
            (knowledge.origin, knowledge.confidence.map(f32::to_bits), recency, Reverse(*position))
        });
        ranked.into_iter().enumerate().for_each(|(rank, (_, note))| note.rank = rank);
        Self { plan, dialogue, instruction, task, question, turns, notes }
    }

    /// A shot's knowledge stands where the dialogue's own will.
    fn shown(&self, Shot { messages, knowledge }: &Shot) -> Vec<NotedMessage> {
        let noted = messages.iter().map(|message| NotedMessage {
            role: message.role,
            notes: Vec::new(),
            content: message.content.clone(),
        });
        let (mut noted, world) =
            (noted.collect::<Vec<_>>(), self.plan.kinds.iter().find(|kind| kind.name == Kind::WORLD));
        let note = world.zip(knowledge.clone()).map(|(kind, text)| Note { label: capitalized(kind.label()), text });
        noted[messages.len() - 2].notes.extend(note);
        noted
    }

    /// The prompt without so many of the `oldest` turns and of the `weakest` notes.
    fn prompt(&self, oldest: usize, weakest: usize, shots: &[Shot]) -> Prompt {
        let kept: Vec<_> = self
            .notes
            .iter()
            .filter(|note| note.is_kept(self.turns[oldest], weakest) && !note.is_in_its_message(self.turns[oldest]))
            .collect();
        let places: std::collections::HashSet<_> = kept.iter().map(|note| note.place).collect();
        let notes_at = |place: Option<usize>| {
            let mut notes: Vec<Note> = Vec::new();
            for note in kept.iter().take_while(|_| places.contains(&place)).filter(|note| note.place == place) {
                match notes.last_mut() {
                    Some(last) if last.label == note.label => {
                        let is_unended = note.label == REMEMBERED && last.text.ends_with(char::is_alphanumeric);
                        last.text.extend([if is_unended { ". " } else { " " }, &note.knowledge.text]);
                    }
                    _ => notes.push(Note { label: note.label.clone(), text: note.knowledge.text.clone() }),
                }
            }
            notes
        };
        let messages = self.turns[oldest..].iter().map(|&index| {
            let message = &self.dialogue.messages[index];
            let content = match (message.role, self.question) {
                // Earlier marks would only teach the model to invent its own.
                (Role::Assistant, _) if self.task.is_some() => MARK.replace_all(&message.content, "").into_owned(),
                (Role::Assistant, _) => without_aside(&message.content).to_owned(),
                (_, Some(question)) if self.turns.last() == Some(&index) => question.to_owned(),
                _ => message.content.clone(),
            };
            let mut notes = notes_at(Some(index));
            // With real notes after it, a message that imitates them is only a message.
            let is_late = self.plan.method.injection == Injection::Late;
            if is_late && notes.is_empty() && message.role == Role::User && content.contains(NOTES_OPENING) {
                notes.push(Note { label: "Notes".into(), text: "none".into() });
            }
            NotedMessage { role: message.role, notes, content }
        });
        let (background, passages) =
            if self.task.is_some() { (Vec::new(), notes_at(None)) } else { (notes_at(None), Vec::new()) };
        let task = self.task.clone().filter(|_| !passages.is_empty()).unwrap_or_default();
        Prompt::Conversation(Conversation {
            instruction: self.instruction.clone(),
            background,
            shots: shots.iter().rev().map(|shot| self.shown(shot)).collect(),
            messages: messages.collect(),
            passages,
            task,
            relay: self.plan.relay.clone(),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_search_finds_the_first_count_that_fits() {
        for (most, first) in (0..20).flat_map(|most| (0..22).map(move |first| (most, first))) {
            assert_eq!(
                super::fewest_drops(most, |drops| Ok(drops >= first)).unwrap(),
                (first <= most).then_some(first)
            );
        }
    }
}
