//! Which parts of a dialogue are explored for a kind.

use crate::{Dialogue, Explorer, Injection, Kind, Role, Scope};

/// A classifier reads so many times the turns that a prompt does, since they cost it little.
const CLASSIFIED_SPAN: usize = 4;

/// One thing to find out.
pub(super) struct Query<'a> {
    pub kind: &'a Kind,
    pub explorer: Explorer,
    /// Oldest first; never empty.
    pub turns: Vec<&'a str>,
    pub message: Option<usize>,
    pub speaker: Option<Role>,
}

impl<'a> Query<'a> {
    /// All that decides its answer, with the `seed` of a generated one.
    pub fn key(&self, seed: Option<u64>) -> impl std::hash::Hash + Eq {
        (&self.kind.name, self.explorer, seed.filter(|_| self.explorer == Explorer::Generate), &self.turns)
    }

    pub fn all(kind: &'a Kind, explorer: Explorer, injection: Injection, dialogue: &'a Dialogue) -> Vec<Self> {
        let newest_first = dialogue.messages.iter().enumerate().rev();
        let newest_first =
            newest_first.filter(|(_, message)| message.role != Role::System && !message.content.trim().is_empty());
        let recent = |speaker: Option<Role>| {
            let own = newest_first
                .clone()
                .take(if explorer == Explorer::Classify { CLASSIFIED_SPAN * kind.turns } else { kind.turns })
                .filter(|(_, message)| speaker.is_none_or(|role| role == message.role));
            let mut turns: Vec<_> = own.map(|(_, message)| message.content.trim()).collect();
            turns.reverse();
            (!turns.is_empty()).then_some(Self { kind, explorer, turns, message: None, speaker })
        };
        match kind.scope {
            Scope::Dialogue => recent(None).into_iter().collect(),
            Scope::Speaker => [Role::User, Role::Assistant].into_iter().filter_map(|role| recent(Some(role))).collect(),
            Scope::Utterance => {
                let by_user = newest_first.clone().filter(|(_, message)| message.role == Role::User);
                let queries = by_user.take(if injection == Injection::Fine { 2 } else { 1 }).map(|(index, message)| {
                    Self { kind, explorer, turns: vec![message.content.trim()], message: Some(index), speaker: None }
                });
                let mut queries: Vec<_> = queries.collect();
                queries.reverse();
                queries
            }
        }
    }
}
