//! Whole exchanges that a prompt shows before the dialogue, as the Few-Shot Bot and MSDP do. They are kept and
//! searched as examples: the last turns, a line each, are the content, and the reply and its knowledge the label.

use crate::{Dialogue, Example, Injection, Message, Method, Role};

const TURNS: usize = 4;

/// An exchange to imitate.
#[derive(Clone, Debug)]
pub(crate) struct Shot {
    /// The user's comes before the last, which is the reply.
    pub messages: Vec<Message>,
    pub knowledge: Option<String>,
}

impl Method {
    /// The kind under which its shots are kept. No kind of knowledge can have such a name.
    pub fn shots_kind(&self) -> String {
        format!("{} shots", self.name)
    }

    /// `dialogue` as one of its shots. It needs a `response`, and `knowledge` too if the method injects any.
    pub fn shot(&self, dialogue: &Dialogue) -> Option<Example> {
        let mut knowledge = one_line(dialogue.response.as_deref()?);
        if self.injection != Injection::None {
            knowledge.extend(["\n", &one_line(dialogue.knowledge.as_deref()?)]);
        }
        Some(Example { content: content(dialogue), knowledge })
    }
}

/// What a dialogue's shots are found by.
pub(crate) fn content(dialogue: &Dialogue) -> String {
    let turns: Vec<_> = dialogue.messages.iter().filter(|message| message.role != Role::System).collect();
    let last = turns[turns.len().saturating_sub(TURNS)..].iter().map(|message| one_line(&message.content));
    last.collect::<Vec<_>>().join("\n")
}

impl From<&Example> for Shot {
    fn from(Example { content, knowledge }: &Example) -> Self {
        let (reply, knowledge) =
            knowledge.split_once('\n').map_or((&**knowledge, None), |(reply, on)| (reply, Some(on)));
        let newest_first =
            std::iter::once(reply).chain(content.rsplit('\n')).zip([Role::Assistant, Role::User].into_iter().cycle());
        let mut messages: Vec<_> =
            newest_first.map(|(text, role)| Message { role, content: text.to_owned() }).collect();
        messages.reverse();
        Self { messages, knowledge: knowledge.map(str::to_owned) }
    }
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
