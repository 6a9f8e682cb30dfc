//! Finds the documents under a path without opening them, and says what it leaves out.
//!
//! No link below the root is followed. Its target is either outside the root, or is listed or skipped under its own
//! name. So no file comes twice, a hidden one has no back door, and loops cannot start.

use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{DocumentError, Format};
use crate::FormatError;
use crate::archive::is_hidden;
use crate::input::open_file;

/// A file to read, with what tells whether it has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FoundFile {
    /// It begins with the root as that was given.
    pub path: PathBuf,
    /// In bytes.
    pub size: u64,
    /// The Unix epoch where the system keeps no such time.
    pub modified: SystemTime,
}

/// A file or a whole folder that was left out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Skipped {
    /// It begins with the root as that was given.
    pub path: PathBuf,
    /// Why, in words for the user.
    pub reason: String,
}

/// What lies under a root. Each list is sorted by path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// The documents.
    pub files: Vec<FoundFile>,
    /// What was left out on purpose.
    pub skipped: Vec<Skipped>,
    /// What could not be looked at, and so may hold documents still.
    pub unreadable: Vec<Skipped>,
}

/// Lists `root`, a file or a folder. Being named, it counts even if it is hidden, ignored or a link.
pub fn list(root: &Path) -> Result<Listing, FormatError> {
    let failed = |cause| FormatError::Io { path: root.to_owned(), cause };
    let metadata = root.metadata().map_err(failed)?;
    let mut listing = Listing::default();
    if metadata.is_dir() {
        let real = root.canonicalize().map_err(failed)?;
        Walk { root: &real, rules: rules_above(&real), listing: &mut listing }.folder(root, &real).map_err(failed)?;
    } else {
        if metadata.is_file() {
            open_file(root)?;
        }
        listing.add(root.to_owned(), &metadata);
    }
    Ok(listing)
}

impl Listing {
    fn add(&mut self, path: PathBuf, metadata: &Metadata) {
        if !metadata.is_file() {
            self.skip(path, DocumentError::NotAFile);
        } else if Format::of(&path).is_none() {
            self.skip(path, DocumentError::Unsupported);
        } else {
            let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
            self.files.push(FoundFile { path, size: metadata.len(), modified });
        }
    }

    fn skip(&mut self, path: PathBuf, reason: impl ToString) {
        self.skipped.push(Skipped { path, reason: reason.to_string() });
    }
}

/// The `ignore` crate's own walker does not tell what it skips, so only its matcher is used.
struct Walk<'a> {
    root: &'a Path,
    /// Those of the current folder and its ancestors, the innermost last.
    rules: Vec<Gitignore>,
    listing: &'a mut Listing,
}

impl Walk<'_> {
    /// `real` is the canonical form of `path`, which the rules are matched against.
    fn folder(&mut self, path: &Path, real: &Path) -> io::Result<()> {
        let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_cached_key(DirEntry::file_name);
        self.rules.push(rules_in(real));
        for entry in entries {
            if let Err(cause) = self.entry(&entry, &real.join(entry.file_name())) {
                let reason = DocumentError::from(cause).to_string();
                self.listing.unreadable.push(Skipped { path: entry.path(), reason });
            }
        }
        self.rules.pop();
        Ok(())
    }

    fn entry(&mut self, entry: &DirEntry, real: &Path) -> io::Result<()> {
        let (path, kind) = (entry.path(), entry.file_type()?);
        let rule = self.rules.iter().rev().map(|rules| rules.matched(real, kind.is_dir())).find(|rule| !rule.is_none());
        if is_hidden(&path) {
            self.listing.skip(path, "hidden; name it directly to have it read");
        } else if rule.is_some_and(|rule| rule.is_ignore()) {
            self.listing.skip(path, "ignored by git; name it directly to have it read");
        } else if kind.is_symlink() {
            self.listing.skip(path, self.link_reason(real));
        } else if kind.is_dir() {
            self.folder(&path, real)?;
        } else {
            self.listing.add(path, &entry.metadata()?);
        }
        Ok(())
    }

    fn link_reason(&self, link: &Path) -> String {
        match link.canonicalize().as_ref().map(|target| target.strip_prefix(self.root)) {
            Ok(Ok(target)) => format!("a link to ./{}, which is read or skipped under that name", target.display()),
            Ok(Err(_)) => "a link that leaves the folder; name it directly to have it read".to_owned(),
            Err(_) => "a link that leads nowhere; repair or remove it".to_owned(),
        }
    }
}

fn rules_in(folder: &Path) -> Gitignore {
    let mut rules = GitignoreBuilder::new(folder);
    for file in [".git/info/exclude", ".gitignore"].map(|name| folder.join(name)).iter().filter(|file| file.is_file()) {
        // Like git, pass over a bad pattern and keep the rest.
        rules.add(file);
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

/// The rules of the folders above `root`, up to the top of its repository, the innermost last.
fn rules_above(root: &Path) -> Vec<Gitignore> {
    let below_the_top = root.ancestors().take_while(|folder| !folder.join(".git").exists());
    let mut rules: Vec<_> = below_the_top.filter_map(Path::parent).map(rules_in).collect();
    // A rule such as `notes/*` ignores the root as a whole, which naming it overrides.
    rules.retain(|rules| !rules.matched(root.join("any name at all"), false).is_ignore());
    rules.reverse();
    rules
}
