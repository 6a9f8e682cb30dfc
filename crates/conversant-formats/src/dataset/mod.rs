//! The five public data sets, and the choice of which of their files to read.
//! Each has a module that parses its records and maps them to examples; its `SPEC` is all that this one knows of it.

mod atomic;
pub(crate) mod dailydialog;
mod goemotions;
mod motive;
pub(crate) mod personachat;
pub(crate) mod wizard;

use std::path::Path;

use crate::archive::is_archive;
use crate::catalog::{Catalog, Member};
use crate::example::Collector;
use crate::{ExampleSet, FormatError, Split};

/// A public data set that supplies examples of one kind of knowledge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dataset {
    /// Reddit comments and their emotions.
    GoEmotions,
    /// Everyday dialogues and their topics.
    DailyDialog,
    /// Chats between people who play a given persona.
    PersonaChat,
    /// Events, with what their subject intends and needs.
    Atomic,
    /// Dialogues, with the Wikipedia sentence behind each answer.
    WizardOfWikipedia,
}

struct Spec {
    name: &'static str,
    kind: &'static str,
    credit: &'static str,
    licence: &'static str,
    downloads: &'static [&'static str],
    /// What to tell someone whose folder holds none of its files.
    expected: &'static str,
    /// `Some` for the name of a file of its records. In a split the lowest rank wins, and equals are read together.
    rank: fn(&str) -> Option<usize>,
    /// Turns the chosen files into examples.
    read: fn(&mut Catalog, &[Member], &mut Collector) -> Result<(), FormatError>,
}

impl Dataset {
    /// Every data set.
    pub const ALL: [Dataset; 5] =
        [Self::GoEmotions, Self::DailyDialog, Self::PersonaChat, Self::Atomic, Self::WizardOfWikipedia];

    /// The data set with this [`name`](Self::name), in any letter case.
    pub fn named(name: &str) -> Option<Dataset> {
        Self::ALL.into_iter().find(|dataset| dataset.name().eq_ignore_ascii_case(name))
    }

    /// `goemotions`, `dailydialog`, `personachat`, `atomic` or `wizard-of-wikipedia`.
    pub fn name(self) -> &'static str {
        self.spec().name
    }

    /// The kind of knowledge it supplies: `emotion`, `topic`, `persona`, `event` or `world`.
    pub fn kind(self) -> &'static str {
        self.spec().kind
    }

    /// Its title and authors.
    pub fn credit(self) -> &'static str {
        self.spec().credit
    }

    /// The licence that its authors state.
    pub fn licence(self) -> &'static str {
        self.spec().licence
    }

    /// The official addresses of what [`read`](Self::read) needs. Save each into one folder, under the last segment
    /// of its path.
    pub fn downloads(self) -> &'static [&'static str] {
        self.spec().downloads
    }

    /// Reads the examples from a file, an archive or a folder.
    ///
    /// From an archive or a folder it takes the train split, else validation, else a file that mixes the splits.
    /// It reads the test split only when `path` is that very file.
    pub fn read(self, path: &Path) -> Result<ExampleSet, FormatError> {
        let (mut catalog, chosen) = if path.is_dir() || is_archive(path) {
            let catalog = Catalog::list(path)?;
            let chosen = self.choose(path, catalog.members())?;
            (catalog, chosen)
        } else {
            (Catalog::default(), vec![Member::on_disk(path.to_owned())])
        };
        let mut examples = Collector::default();
        (self.spec().read)(&mut catalog, &chosen, &mut examples)?;
        examples.finish(&chosen[0].path, catalog.into_files_read(), split_of(&chosen[0]))
    }

    /// The best-ranked files of the best split; at least one.
    fn choose(self, path: &Path, members: &[Member]) -> Result<Vec<Member>, FormatError> {
        const PREFERRED: [Option<Split>; 4] = [Some(Split::Train), Some(Split::Validation), None, Some(Split::Test)];
        let Spec { name, expected, rank, .. } = *self.spec();
        // The folder is part of the key so that an archive and its unpacked copy are not both read.
        let key = |member: &Member| {
            let split = PREFERRED.iter().position(|&split| split == split_of(member));
            Some((split, rank(&member.name())?, member.folder().to_owned()))
        };
        let Some(best) = members.iter().filter_map(key).min() else {
            return Err(FormatError::NotFound { path: path.to_owned(), dataset: name, expected });
        };
        let mut chosen: Vec<_> = members.iter().filter(|member| key(member).as_ref() == Some(&best)).cloned().collect();
        chosen.dedup_by_key(|member| member.name()); // train.tsv and train.tsv.gz
        match split_of(&chosen[0]) {
            Some(Split::Test) => Err(FormatError::OnlyTest { path: chosen[0].path.clone() }),
            _ => Ok(chosen),
        }
    }

    fn spec(self) -> &'static Spec {
        match self {
            Self::GoEmotions => &goemotions::SPEC,
            Self::DailyDialog => &dailydialog::SPEC,
            Self::PersonaChat => &personachat::SPEC,
            Self::Atomic => &atomic::SPEC,
            Self::WizardOfWikipedia => &wizard::SPEC,
        }
    }
}

fn split_of(member: &Member) -> Option<Split> {
    match member.name().as_str() {
        personachat::PAIRS_FILE => Some(Split::Train),
        name => Split::in_name(name),
    }
}

/// Whether `name` is that of a split's file with this extension.
fn is_split_file(name: &str, extension: &str) -> bool {
    name.ends_with(extension) && Split::in_name(name).is_some()
}
