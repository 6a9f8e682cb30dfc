//! Visits the files in a zip or tar archive, in their stored order. Nothing is unpacked to disk.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Component, Path, PathBuf};

use crate::input::{gunzip, plain_name, read_bytes};
use crate::{FormatError, limits};

/// The bytes of a file. A zip needs to seek, which only a file on disk can do without being held in memory.
pub(crate) enum Input<'a> {
    File(File),
    Stream(&'a mut dyn Read),
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::File(file) => file.read(buffer),
            Self::Stream(stream) => stream.read(buffer),
        }
    }
}

/// A file in an archive.
pub(crate) struct Entry<'a> {
    /// The archive's path, continued by the name inside it.
    pub path: PathBuf,
    /// The unpacked size that the archive declares.
    pub size: u64,
    pub input: Input<'a>,
}

/// Looks at one entry. Returning `Some` ends the search.
type Visit<'a, T> = &'a mut dyn FnMut(Entry) -> Result<Option<T>, FormatError>;

pub(crate) fn is_archive(path: &Path) -> bool {
    let name = plain_name(path);
    [".zip", ".tar", ".tgz"].iter().any(|extension| name.ends_with(extension))
}

/// Shows `visit` each file in the archive at `path` until it returns a value.
pub(crate) fn find_map<T>(path: &Path, input: Input, visit: Visit<T>) -> Result<Option<T>, FormatError> {
    match (path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("zip")), input) {
        (true, Input::File(file)) => in_zip(path, BufReader::new(file), visit),
        (true, stream) => in_zip(path, Cursor::new(read_bytes(path, stream)?), visit),
        (false, input) => in_tar(path, gunzip(path, input), visit),
    }
}

fn in_zip<T>(path: &Path, input: impl Read + Seek, visit: Visit<T>) -> Result<Option<T>, FormatError> {
    let failed = |cause| FormatError::reading(path, cause);
    let mut archive = zip::ZipArchive::new(input).map_err(failed)?;
    for index in 0..archive.len() {
        let mut file = archive.by_index(index).map_err(failed)?;
        if file.is_file()
            && let Some(path) = inside(path, Path::new(&file.name().map_err(failed)?.replace('\\', "/")))
            && let Some(found) = visit(Entry { path, size: file.size(), input: Input::Stream(&mut file) })?
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

fn in_tar<T>(path: &Path, input: impl Read, visit: Visit<T>) -> Result<Option<T>, FormatError> {
    let failed = |cause| FormatError::reading(path, cause);
    let left = Cell::new(limits::TAR_HEADER_BYTES);
    let mut archive = tar::Archive::new(Rationed { input, left: &left });
    for file in archive.entries().map_err(failed)? {
        let mut file = file.map_err(failed)?;
        left.set(file.size().saturating_add(limits::TAR_HEADER_BYTES));
        if file.header().entry_type().is_file()
            && let Some(path) = inside(path, &file.path().map_err(failed)?)
            && let Some(found) = visit(Entry { path, size: file.size(), input: Input::Stream(&mut file) })?
        {
            return Ok(Some(found));
        }
    }
    // Gzip's checksum comes after the end of the tar.
    io::copy(&mut archive.into_inner().input, &mut io::sink()).map_err(failed)?;
    Ok(None)
}

/// The tar crate holds a name in memory however long it claims to be, so it gets only so much input for each file.
struct Rationed<'a, R> {
    input: R,
    left: &'a Cell<u64>,
}

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        let too_long = || io::Error::other(format!("a name in it is over {} MiB long", limits::TAR_HEADER_BYTES >> 20));
        self.left.set(self.left.get().checked_sub(count as u64).ok_or_else(too_long)?);
        Ok(count)
    }
}

/// The path of the member `name`, unless it is hidden. Roots and `..` are dropped, so it stays under `archive`.
fn inside(archive: &Path, name: &Path) -> Option<PathBuf> {
    let name: PathBuf = name.components().filter(|part| matches!(part, Component::Normal(_))).collect();
    (!name.ancestors().any(is_hidden)).then(|| archive.join(name))
}

/// Hidden files include the `._train.tsv` twins that macOS adds to archives, which look like data but are not.
pub(crate) fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
