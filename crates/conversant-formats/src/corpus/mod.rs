//! Sets of dialogues with reference replies, for evaluation and training.
//! Each has a module that turns its files into [`Conversation`]s; its `SPEC` is all that the others know of it.

mod case;
mod choose;
mod cmu_dog;
mod conversation;
mod dailydialog;
mod empathetic;
mod irc;
mod opendialkg;
mod personachat;
mod records;
mod seen;
mod ubuntu;
mod wizard;

use std::collections::HashSet;
use std::path::Path;

pub use case::{Case, Replies};
pub use conversation::{Conversation, Labels, Utterance};
pub use seen::Seen;

use crate::catalog::{Catalog, Member};
use crate::{FormatError, Split};
use choose::Candidates;

/// A set of dialogues, or a way to write one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DialogueSet {
    /// A listener answers someone who tells of a feeling.
    EmpatheticDialogues,
    /// Everyday dialogues, with topics and emotions.
    DailyDialog,
    /// Chats between people who play a given persona.
    PersonaChat,
    /// Recommendations, with the path through a knowledge graph behind each.
    OpenDialKg,
    /// Dialogues, with the Wikipedia sentence behind each answer.
    WizardOfWikipedia,
    /// Chats about a film, with the section of its article that was on screen.
    CmuDog,
    /// The Ubuntu Dialogue Corpus: technical support between two people.
    Ubuntu,
    /// Logs of the same channel, divided into conversations by their annotators.
    UbuntuIrc,
    /// Any of the four sets as the authors of KnowEE prepared it.
    KnowEe,
    /// Your own dialogues, in JSON Lines, a JSON array or Parquet.
    Dialogues,
}

struct Spec {
    name: &'static str,
    /// What to tell someone whose folder holds none of its files.
    expected: &'static str,
    /// `Some` for the name of a file of its records. In a split the lowest rank wins, and equals are read together.
    rank: fn(&str) -> Option<usize>,
    read: Read,
}

type Read = fn(&mut Catalog, &[Member]) -> Result<Vec<Conversation>, FormatError>;

/// The conversations of one split.
#[derive(Clone, Debug, PartialEq)]
pub struct Corpus {
    /// In the order of the files. At least one has a reply when they are read.
    pub conversations: Vec<Conversation>,
    /// The files or archive members that were read.
    pub files: Vec<String>,
    /// `None` for files that belong to no split.
    pub split: Option<Split>,
}

impl DialogueSet {
    /// Every set.
    pub const ALL: [DialogueSet; 10] = [
        Self::EmpatheticDialogues,
        Self::DailyDialog,
        Self::PersonaChat,
        Self::OpenDialKg,
        Self::WizardOfWikipedia,
        Self::CmuDog,
        Self::Ubuntu,
        Self::UbuntuIrc,
        Self::KnowEe,
        Self::Dialogues,
    ];

    /// The set with this [`name`](Self::name), in any letter case.
    pub fn named(name: &str) -> Option<DialogueSet> {
        Self::ALL.into_iter().find(|set| set.name().eq_ignore_ascii_case(name))
    }

    /// Such as `empatheticdialogues` or `cmu-dog`.
    pub fn name(self) -> &'static str {
        self.spec().name
    }

    /// Reads one split from a file, an archive or a folder. Another split is never read in its place.
    ///
    /// `None` reads the files that belong to no split, or the only split there is. A file that is named directly is
    /// read whole, unless its name says that it is of another split than the one asked for.
    pub fn read(self, path: &Path, split: Option<Split>) -> Result<Corpus, FormatError> {
        let (mut catalog, candidates) = Candidates::list(self.spec(), path)?;
        let mut read = |split| {
            let (files, split) = candidates.choose(split)?;
            Ok::<_, FormatError>(((self.spec().read)(&mut catalog, &files)?, split))
        };
        let held_out = [Split::Validation, Split::Test].map(Some);
        let train_is_the_rest = (self, split) == (Self::EmpatheticDialogues, Some(Split::Train))
            && candidates.splits() == [held_out[0], held_out[1], None];
        let (conversations, split) = if train_is_the_rest {
            let mut ids = HashSet::new();
            for split in held_out {
                ids.extend(read(split)?.0.into_iter().map(|conversation| conversation.id));
            }
            (read(None)?.0.into_iter().filter(|conversation| !ids.contains(&conversation.id)).collect(), split)
        } else {
            read(split)?
        };
        if conversations.iter().all(|conversation| conversation.replies().next().is_none()) {
            return Err(FormatError::NoReplies { path: path.to_owned() });
        }
        Ok(Corpus { conversations, files: catalog.into_files_read(), split })
    }

    fn spec(self) -> &'static Spec {
        match self {
            Self::EmpatheticDialogues => &empathetic::SPEC,
            Self::DailyDialog => &dailydialog::SPEC,
            Self::PersonaChat => &personachat::SPEC,
            Self::OpenDialKg => &opendialkg::SPEC,
            Self::WizardOfWikipedia => &wizard::SPEC,
            Self::CmuDog => &cmu_dog::SPEC,
            Self::Ubuntu => &ubuntu::SPEC,
            Self::UbuntuIrc => &irc::SPEC,
            Self::KnowEe => &records::KNOWEE,
            Self::Dialogues => &records::OWN,
        }
    }
}

/// Reads the files one by one. A conversation without an id of its own gets its file's name and its place in it.
fn file_by_file(
    catalog: &mut Catalog,
    files: &[Member],
    read: impl Fn(&mut Catalog, &Member) -> Result<Vec<Conversation>, FormatError>,
) -> Result<Vec<Conversation>, FormatError> {
    let mut conversations = Vec::new();
    for file in files {
        for (number, mut conversation) in (1..).zip(read(catalog, file)?) {
            if conversation.id.is_empty() {
                conversation.id = format!("{}:{number}", stem(file));
            }
            conversations.push(conversation);
        }
    }
    Ok(conversations)
}

/// A file's name without its extension.
fn stem(file: &Member) -> String {
    let name = file.name();
    name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem).to_owned()
}
