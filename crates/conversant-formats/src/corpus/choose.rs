//! Finds the files of one split under a path. Where it is not clear which are meant, it asks.

use std::path::Path;

use super::Spec;
use super::records::FIRST_RANK;
use crate::archive::is_archive;
use crate::catalog::{Catalog, Member};
use crate::{FormatError, Split, limits};

/// The files that could belong to a set.
pub(super) struct Candidates<'a> {
    path: &'a Path,
    files: Vec<Candidate>,
    /// Whether `path` is the one file itself.
    named: bool,
}

struct Candidate {
    member: Member,
    rank: usize,
    split: Option<Split>,
}

impl Candidate {
    fn new(member: Member, rank: usize) -> Self {
        let of_folder = || Split::named(member.folder().file_name()?.to_str()?);
        Self { split: Split::in_name(&member.name()).or_else(of_folder), member, rank }
    }

    /// The Ubuntu corpus spreads its dialogues over folders that are named for their length.
    fn home(&self) -> &Path {
        let folder = self.member.folder();
        let is_number = folder.file_name().is_some_and(|name| name.as_encoded_bytes().iter().all(u8::is_ascii_digit));
        folder.parent().filter(|_| is_number && self.member.name().ends_with(".tsv")).unwrap_or(folder)
    }
}

impl<'a> Candidates<'a> {
    pub fn list(spec: &Spec, path: &'a Path) -> Result<(Catalog, Self), FormatError> {
        if !path.is_dir() && !is_archive(path) {
            let files = vec![Candidate::new(Member::on_disk(path.to_owned()), 0)];
            return Ok((Catalog::default(), Self { path, files, named: true }));
        }
        let catalog = Catalog::list_up_to(path, limits::DIALOGUE_ENTRIES)?;
        let ranked = |member: &Member| (spec.rank)(&member.name()).map(|rank| Candidate::new(member.clone(), rank));
        let files: Vec<_> = catalog.members().iter().filter_map(ranked).collect();
        if files.is_empty() {
            return Err(FormatError::NotFound { path: path.to_owned(), dataset: spec.name, expected: spec.expected });
        }
        Ok((catalog, Self { path, files, named: false }))
    }

    /// Those that have files, from train to test, and then `None`.
    pub fn splits(&self) -> Vec<Option<Split>> {
        let all = [Some(Split::Train), Some(Split::Validation), Some(Split::Test), None];
        all.into_iter().filter(|&split| self.files.iter().any(|file| file.split == split)).collect()
    }

    /// The best-ranked files of the split, at least one, and the split that they turn out to be of.
    pub fn choose(&self, wanted: Option<Split>) -> Result<(Vec<Member>, Option<Split>), FormatError> {
        let split = match self.splits()[..] {
            [only] if wanted.is_none() || self.named && only.is_none() => only,
            _ => wanted,
        };
        let of_split = || self.files.iter().filter(|file| file.split == split);
        let best = of_split().min_by_key(|file| file.rank).ok_or_else(|| self.lacks(split))?;
        // An archive and its unpacked copy are not both read.
        let beside = || of_split().filter(|file| file.member.is_packed_with(&best.member));
        // Nothing in the name of a file of records says which set it is from, so its rank cannot decide that.
        let is_rival = |file: &Candidate| file.rank == best.rank || best.rank >= FIRST_RANK;
        if let Some(other) = beside().find(|file| is_rival(file) && file.home() != best.home()) {
            return Err(FormatError::Ambiguous { first: best.home().to_owned(), second: other.home().to_owned() });
        }
        let mut members: Vec<_> =
            beside().filter(|file| file.rank == best.rank).map(|file| file.member.clone()).collect();
        members.dedup_by(|a, b| a.folder() == b.folder() && a.name() == b.name()); // test.csv and test.csv.gz
        Ok((members, split))
    }

    fn lacks(&self, wanted: Option<Split>) -> FormatError {
        let found =
            self.splits().into_iter().map(|split| split.map_or("no split".to_owned(), |split| split.to_string()));
        FormatError::NoSuchSplit {
            path: self.path.to_owned(),
            wanted: wanted.map_or("dialogues outside its splits".to_owned(), |split| format!("{split} split")),
            found: found.collect::<Vec<_>>().join(", "),
        }
    }
}
