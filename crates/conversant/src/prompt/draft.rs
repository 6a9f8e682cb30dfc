//! Places each piece of knowledge in the prompt, as the method says, and ranks it for dropping.

use std::cmp::Reverse;

use conversant_nn::capitalized;

use crate::backbone::{NOTES_OPENING, REMEMBERED};
use crate::examples::shots::Shot;
use crate::plan::Plan;
use crate::text::marks;
use crate::{Conversation, Dialogue, Hit, Injection, Kind, Knowledge, Note, NotedMessage, Origin, Prompt, Role};

/// Everything that the reply's prompt would hold in an endless context.
pub(super) struct Draft<'a> {
    plan: &'a Plan,
    dialogue: &'a Dialogue,
    instruction: String,
    /// Empty for an ordinary reply, whose passages are notes like any other.
    task: String,
    /// The indexes of the messages other than system prompts.
    pub turns: Vec<usize>,
    pub notes: Vec<PlacedNote<'a>>,
}

pub(super) struct PlacedNote<'a> {
    pub knowledge: &'a Knowledge,
    label: String,
    /// The index of the message that it goes before; `None` for the background, and for a passage that a task is about.
    place: Option<usize>,
    /// Its place in the order of dropping; zero for the weakest.
    rank: usize,
    /// For a passage that a task is about, where its file first comes among the passages, and its own place in the file.
    reading_order: Option<(usize, i64)>,
}

impl PlacedNote<'_> {
    pub fn is_kept(&self, first_message: usize, weakest: usize) -> bool {
        self.rank >= weakest && self.place.is_none_or(|place| place >= first_message)
    }

    /// Shown the same words twice, a small model says them a third time.
    pub fn is_in_its_message(&self, first_message: usize) -> bool {
        self.knowledge.origin == Origin::Quoted && self.knowledge.message >= Some(first_message)
    }
}

impl<'a> Draft<'a> {
    /// The retrieved items of `knowledge` are the `passages`, in the same order.
    pub fn new(
        plan: &'a Plan,
        dialogue: &'a Dialogue,
        knowledge: &'a [Knowledge],
        passages: &[Hit],
        task: String,
    ) -> Self {
        let messages = &dialogue.messages;
        let (system, turns): (Vec<_>, Vec<_>) =
            (0..messages.len()).partition(|&index| messages[index].role == Role::System);
        let instructions = system.iter().map(|&index| &*messages[index].content);
        let own = plan.character.as_deref().or(system.is_empty().then_some(&*plan.method.system));
        let instructions = instructions.chain(own).chain([&*plan.method.instruction]);
        let instruction = instructions.filter(|text| !text.is_empty()).collect::<Vec<_>>().join("\n\n");

        let mut hits = passages.iter();
        let notes = knowledge.iter().filter_map(|knowledge| {
            if let Some(place) = knowledge.source.as_ref().filter(|_| !task.is_empty()) {
                let passage = &hits.next()?.passage;
                let file = passages.iter().position(|hit| hit.passage.path == passage.path)?;
                let (label, reading_order) = (format!("{}: {}", passage.name, place.heading), Some((file, passage.id)));
                return Some(PlacedNote { knowledge, label, place: None, rank: 0, reading_order });
            }
            let kind = plan.kinds.iter().find(|kind| kind.name == knowledge.kind)?;
            let place = match plan.method.injection {
                _ if knowledge.origin == Origin::Classified && kind.silent.contains(&knowledge.text) => return None,
                // The task says what matters of it: whether the user is upset.
                _ if kind.name == Kind::EMOTION && !task.is_empty() => return None,
                _ if plan.method.report_only.contains(&kind.name) => return None,
                Injection::None => return None,
                Injection::Fine if knowledge.source.is_some() => turns.last().copied(),
                Injection::Fine => knowledge.message,
                Injection::Coarse => None,
                Injection::Late | Injection::Passages => turns.last().copied(),
            };
            let label = match knowledge.speaker {
                Some(Role::User) if knowledge.origin != Origin::Generated && knowledge.origin != Origin::Classified => {
                    REMEMBERED.to_owned()
                }
                Some(Role::User) => format!("User {}", kind.label()),
                Some(_) => format!("System {}", kind.label()),
                None => capitalized(kind.label()),
            };
            Some(PlacedNote { knowledge, label, place, rank: 0, reading_order: None })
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
        notes.sort_by_key(|note| note.reading_order);
        Self { plan, dialogue, instruction, task, turns, notes }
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
    pub fn prompt(&self, oldest: usize, weakest: usize, shots: &[Shot]) -> Prompt {
        let kept: Vec<_> = self
            .notes
            .iter()
            .filter(|note| note.is_kept(self.turns[oldest], weakest) && !note.is_in_its_message(self.turns[oldest]))
            .collect();
        let places: std::collections::HashSet<_> = kept.iter().map(|note| note.place).collect();
        let notes_at = |place: Option<usize>, passages: bool| {
            let mut notes: Vec<Note> = Vec::new();
            for note in kept
                .iter()
                .take_while(|_| places.contains(&place))
                .filter(|note| note.place == place && note.reading_order.is_some() == passages)
            {
                match notes.last_mut() {
                    Some(last) if last.label == note.label => {
                        let is_unended = note.label == REMEMBERED && last.text.ends_with(char::is_alphanumeric);
                        let gap = if passages {
                            "\n"
                        } else if is_unended {
                            ". "
                        } else {
                            " "
                        };
                        last.text.extend([gap, &note.knowledge.text]);
                    }
                    _ => notes.push(Note { label: note.label.clone(), text: note.knowledge.text.clone() }),
                }
            }
            notes
        };
        let messages = self.turns[oldest..].iter().map(|&index| {
            let message = &self.dialogue.messages[index];
            // Earlier marks would only teach the model to invent its own.
            let has_marks = message.role == Role::Assistant && self.plan.method.citing_instruction.is_some();
            let content = if has_marks { marks::strip(&message.content).into_owned() } else { message.content.clone() };
            let mut notes = notes_at(Some(index), false);
            // With real notes after it, a message that imitates them is only a message.
            let is_late = self.plan.method.injection == Injection::Late;
            if is_late && notes.is_empty() && message.role == Role::User && content.contains(NOTES_OPENING) {
                notes.push(Note { label: "Notes".into(), text: "none".into() });
            }
            NotedMessage { role: message.role, notes, content }
        });
        Prompt::Conversation(Conversation {
            instruction: self.instruction.clone(),
            background: notes_at(None, false),
            shots: shots.iter().rev().map(|shot| self.shown(shot)).collect(),
            messages: messages.collect(),
            passages: notes_at(None, true),
            task: self.task.clone(),
            relay: self.plan.relay.clone(),
        })
    }
}
