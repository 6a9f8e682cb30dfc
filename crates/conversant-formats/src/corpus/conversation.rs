//! A whole conversation, in the one shape that every set is read into.

use std::collections::BTreeMap;

use crate::Message;

/// Gold labels by kind: `emotion`, `topic`, `persona` (the user's), `assistant-persona`, `situation`, `intent`.
pub type Labels = BTreeMap<String, Vec<String>>;

/// A conversation, with every reply in it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conversation {
    /// The set's own id, or else the file's name and the 1-based place in it.
    pub id: String,
    /// Oldest first.
    pub utterances: Vec<Utterance>,
    /// What holds for all of it.
    pub labels: Labels,
    /// Its system messages.
    pub instructions: Vec<Message>,
    /// The name under which the user is remembered.
    pub user: Option<String>,
    /// What its last reply is checked against: a record's `gold`, `unsupported`, `expect` and `kind`, as written.
    pub checks: serde_json::Map<String, serde_json::Value>,
}

/// One turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Utterance {
    /// Tells the speakers of one conversation apart.
    pub speaker: usize,
    /// As the set writes it.
    pub text: String,
    /// Whether the set has a system play this speaker: the wizard, say, and not the apprentice.
    pub is_reply: bool,
    /// The text that it drew on.
    pub knowledge: Option<String>,
    /// What holds for this turn. They go to the case that answers it.
    pub labels: Labels,
}

impl Utterance {
    /// By either of two speakers, of whom the system plays one.
    pub(super) fn by_role(is_reply: bool, text: &str) -> Self {
        Self { speaker: is_reply.into(), text: text.trim().to_owned(), is_reply, ..Self::default() }
    }

    /// By one of several speakers, any of whom the system may play.
    pub(super) fn by_peer(speaker: usize, text: &str) -> Self {
        Self { speaker, ..Self::by_role(true, text) }
    }
}

impl Conversation {
    /// Leaves out blank utterances, and makes one turn of those in a row from one speaker.
    pub(super) fn new(id: impl Into<String>, utterances: impl IntoIterator<Item = Utterance>) -> Self {
        let mut conversation = Self { id: id.into(), ..Self::default() };
        utterances.into_iter().for_each(|utterance| conversation.push(utterance));
        conversation
    }

    /// Of `(name, text)` for each message, where the system may play anyone.
    pub(super) fn among_peers<'a>(
        id: impl Into<String>,
        messages: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Self {
        let mut names = indexmap::IndexSet::new();
        Self::new(id, messages.into_iter().map(|(name, text)| Utterance::by_peer(names.insert_full(name).0, text)))
    }

    pub(super) fn push(&mut self, next: Utterance) {
        match self.utterances.last_mut() {
            _ if next.text.is_empty() => {}
            Some(last) if last.speaker == next.speaker => {
                last.text.extend([" ", &next.text]);
                match (&mut last.knowledge, next.knowledge) {
                    (Some(known), Some(more)) if !known.ends_with(&more) => known.extend(["\n", &more]),
                    (known @ None, more) => *known = more,
                    _ => {}
                }
            }
            _ => self.utterances.push(next),
        }
    }

    /// Sets the labels of a kind, unless all are blank.
    pub(super) fn labelled(mut self, kind: &str, labels: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut labels: Vec<_> = labels.into_iter().map(|label| label.as_ref().trim().to_owned()).collect();
        labels.retain(|label| !label.is_empty());
        self.labels.extend((!labels.is_empty()).then(|| (kind.to_owned(), labels)));
        self
    }

    /// The places of the utterances that serve as reference replies. One that opens the conversation answers nobody.
    pub fn replies(&self) -> impl DoubleEndedIterator<Item = usize> {
        (1..self.utterances.len()).filter(|&place| self.utterances[place].is_reply)
    }
}
