//! Makes a file, a folder and nested archives look alike: a sorted list of files, any of which can be read.
//!
//! Listing comes first because the best file may be the last in an archive. Reading then streams the archive again
//! as far as that file, which costs less than parsing the files that turn out not to be wanted.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use serde::de::DeserializeOwned;

use crate::archive::{self, Input, is_archive, is_hidden};
use crate::input::{gunzip, open_file, plain_name, read_bytes, read_text, text_stream};
use crate::{FormatError, json, limits, parquet};

/// A file, on disk or in an archive.
#[derive(Clone)]
pub(crate) struct Member {
    pub path: PathBuf,
    /// The archives that hold it, from the one on disk inwards.
    archives: Vec<PathBuf>,
}

impl Member {
    pub fn on_disk(path: PathBuf) -> Self {
        Self { path, archives: Vec::new() }
    }

    /// In lower case, without `.gz`.
    pub fn name(&self) -> String {
        plain_name(&self.path)
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    /// Whether both lie in the same archive, or both on disk.
    pub fn is_packed_with(&self, other: &Member) -> bool {
        self.archives == other.archives
    }
}

/// Everything under one path, and a record of what has been read.
#[derive(Default)]
pub(crate) struct Catalog {
    members: Vec<Member>,
    /// The first member of each folder and name. Most sets never look one up.
    by_name: OnceCell<HashMap<PathBuf, usize>>,
    read: IndexSet<String>,
}

impl Catalog {
    /// Lists a folder or an archive, with all the folders and archives in it.
    pub fn list(root: &Path) -> Result<Self, FormatError> {
        Self::list_up_to(root, limits::ENTRIES)
    }

    /// [`list`](Self::list) with another limit on the files and folders.
    pub fn list_up_to(root: &Path, limit: usize) -> Result<Self, FormatError> {
        let mut walk = Walk { root, limit, members: Vec::new(), folders: HashSet::new(), entries: 0, unpacked: 0 };
        walk.disk(root)?;
        walk.members.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self { members: walk.members, ..Self::default() })
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The file `name` in `folder`, gzipped or not. It need not be listed: labels lie beside a file that was named.
    pub fn find(&self, folder: &Path, name: &str) -> Option<Member> {
        let names = self.members.iter().enumerate().map(|(index, member)| (member.folder().join(member.name()), index));
        let by_name = self.by_name.get_or_init(|| names.rev().collect());
        let listed = by_name.get(&folder.join(name)).map(|&index| &self.members[index]);
        let on_disk = [folder.join(name), folder.join(format!("{name}.gz"))];
        listed.cloned().or_else(|| on_disk.into_iter().find(|path| path.is_file()).map(Member::on_disk))
    }

    pub fn text(&mut self, member: &Member) -> Result<String, FormatError> {
        self.read(member, &|input| read_text(&member.path, input))
    }

    pub fn json<T: DeserializeOwned>(&mut self, member: &Member) -> Result<Vec<T>, FormatError> {
        self.read(member, &|input| json::records(&member.path, text_stream(input)))
    }

    /// The records of a JSON or a Parquet file.
    pub fn records<T: DeserializeOwned>(&mut self, member: &Member) -> Result<Vec<T>, FormatError> {
        match parquet::is_parquet(&member.name()) {
            true => self.read(member, &|input| parquet::records(&member.path, read_bytes(&member.path, input)?)),
            false => self.json(member),
        }
    }

    /// Parses the text of many files, with one pass over each archive. The results are in the order of `members`.
    pub fn each<T>(
        &mut self,
        members: &[Member],
        parse: impl Fn(&Member, &str) -> Result<T, FormatError>,
    ) -> Result<Vec<T>, FormatError> {
        let mut results: Vec<_> = members.iter().map(|_| None).collect();
        let mut read = |index: usize, input: &mut dyn Read| {
            let member = &members[index];
            let text = read_text(&member.path, gunzip(&member.path, input))?;
            parse(member, &text).map(|result| results[index] = Some(result))
        };
        let mut packed = IndexMap::<_, HashMap<_, _>>::new();
        for (index, member) in members.iter().enumerate() {
            self.read.insert(member.path.display().to_string());
            if member.archives.is_empty() {
                read(index, &mut open_file(&member.path)?)?;
            } else {
                packed.entry(&member.archives).or_default().insert(&member.path, index);
            }
        }
        for (archives, wanted) in packed {
            let (archive, outer) = archives.split_last().expect("they are packed");
            descend(Input::File(open_file(&archives[0])?), outer, archive, &mut |input| {
                archive::find_map::<()>(archive, input, &mut |mut entry| {
                    wanted.get(&entry.path).map_or(Ok(()), |&index| read(index, &mut entry.input)).map(|()| None)
                })
            })?;
        }
        let gone = |member: &Member| FormatError::reading(&member.path, io::ErrorKind::NotFound);
        results.into_iter().zip(members).map(|(result, member)| result.ok_or_else(|| gone(member))).collect()
    }

    /// The files that have been read, in that order.
    pub fn into_files_read(self) -> Vec<String> {
        self.read.into_iter().collect()
    }

    fn read<T>(&mut self, member: &Member, parse: Parse<T>) -> Result<T, FormatError> {
        self.read.insert(member.path.display().to_string());
        let file = open_file(member.archives.first().unwrap_or(&member.path))?;
        descend(Input::File(file), &member.archives, &member.path, &mut |input| parse(&mut gunzip(&member.path, input)))
    }
}

type Parse<'a, T> = &'a dyn Fn(&mut dyn Read) -> Result<T, FormatError>;

/// Follows `archives` inwards to the file at `path`. `input` holds the first of them, or the file if there are none.
fn descend<T>(
    input: Input,
    archives: &[PathBuf],
    path: &Path,
    open: &mut dyn FnMut(Input) -> Result<T, FormatError>,
) -> Result<T, FormatError> {
    let Some((archive, inner)) = archives.split_first() else { return open(input) };
    let next = inner.first().map_or(path, PathBuf::as_path);
    archive::find_map(archive, input, &mut |entry| {
        (entry.path == next).then(|| descend(entry.input, inner, path, open)).transpose()
    })?
    .ok_or_else(|| FormatError::reading(path, io::ErrorKind::NotFound))
}

struct Walk<'a> {
    root: &'a Path,
    limit: usize,
    members: Vec<Member>,
    /// The real paths of the folders entered, so that a loop of links ends.
    folders: HashSet<PathBuf>,
    entries: usize,
    unpacked: u64,
}

impl Walk<'_> {
    fn disk(&mut self, path: &Path) -> Result<(), FormatError> {
        let failed = |cause| FormatError::reading(path, cause);
        if path.is_dir() {
            if self.folders.insert(path.canonicalize().map_err(failed)?) {
                let children = fs::read_dir(path).map_err(failed)?.map(|child| child.map(|child| child.path()));
                let mut children = children.collect::<Result<Vec<_>, _>>().map_err(failed)?;
                children.sort();
                // A broken link or a socket is neither file nor folder.
                for child in children.iter().filter(|child| !is_hidden(child) && (child.is_file() || child.is_dir())) {
                    self.count(0)?;
                    self.disk(child)?;
                }
            }
        } else if is_archive(path) {
            self.archive(path, Input::File(open_file(path)?), &[])?;
        } else {
            self.members.push(Member::on_disk(path.to_owned()));
        }
        Ok(())
    }

    fn archive(&mut self, path: &Path, input: Input, outer: &[PathBuf]) -> Result<(), FormatError> {
        if outer.len() == limits::NESTING {
            return Err(FormatError::TooDeep { path: path.to_owned() });
        }
        let archives = [outer, &[path.to_owned()]].concat();
        archive::find_map::<()>(path, input, &mut |entry| {
            self.count(entry.size)?;
            if is_archive(&entry.path) {
                self.archive(&entry.path, entry.input, &archives)?;
            } else {
                self.members.push(Member { path: entry.path, archives: archives.clone() });
            }
            Ok(None)
        })?;
        Ok(())
    }

    /// Goes by the size that an entry declares, so an oversized archive is refused before it is unpacked.
    fn count(&mut self, unpacked: u64) -> Result<(), FormatError> {
        self.entries += 1;
        self.unpacked = self.unpacked.saturating_add(unpacked);
        if self.entries > self.limit {
            return Err(FormatError::TooManyFiles { path: self.root.to_owned(), limit: self.limit });
        }
        if self.unpacked > limits::UNPACKED_BYTES {
            return Err(FormatError::TooLarge { path: self.root.to_owned(), limit: limits::UNPACKED_BYTES });
        }
        Ok(())
    }
}
