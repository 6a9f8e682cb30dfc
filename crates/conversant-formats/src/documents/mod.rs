//! A user's documents: [`list`] finds them, and [`read`] turns one into passages that can be searched and quoted.
//!
//! Each format's reader only reports headings and blocks. One cutter makes the passages, so they are alike for all.
//!
//! ```
//! use conversant_formats::documents;
//!
//! let folder = tempfile::tempdir()?;
//! std::fs::write(folder.path().join("shop.md"), "# Returns\n\nWithin 14 days,\nwith the receipt.\n")?;
//!
//! let listing = documents::list(folder.path())?;
//! let passage = &documents::read(&listing.files[0].path, None)?.passages[0];
//! assert_eq!((&*passage.heading, &*passage.text), ("Returns", "Within 14 days, with the receipt."));
//! assert_eq!(passage.location.to_string(), "lines 3-4");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod block;
mod child;
mod cutter;
mod error;
mod format;
mod listing;
mod names;
mod readers;
mod rows;
mod split;
mod text;

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use child::{ChildReader, run_child};
pub use error::DocumentError;
use format::Format;
pub use listing::{FoundFile, Listing, Skipped, list};

use crate::input::{open, read_at_most};
use crate::limits;

/// Raised whenever reading, cutting or indexing changes its output, so that stored documents are read again.
pub const READER_VERSION: u32 = 4;

/// Where a passage lies in its file. Numbers start at 1. At most one field is set, and none for DOCX.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The first and the last line.
    pub lines: Option<[u32; 2]>,
    /// The page of a PDF, counted from the start of the file.
    pub page: Option<u32>,
    /// The row, as a spreadsheet numbers it.
    pub row: Option<u32>,
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self { row: Some(row), .. } => write!(formatter, "row {row}"),
            Self { page: Some(page), .. } => write!(formatter, "page {page}"),
            Self { lines: Some([first, last]), .. } if first == last => write!(formatter, "line {first}"),
            Self { lines: Some([first, last]), .. } => write!(formatter, "lines {first}-{last}"),
            _ => Ok(()),
        }
    }
}

/// A piece of a document that is searched and quoted as a whole.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Passage {
    /// The headings above it joined by ` > `, a sheet's name, or empty. Where an option or a record takes several
    /// passages, its flags or first field come last.
    pub heading: String,
    /// The source's own words, unwrapped, with one newline between paragraphs.
    pub text: String,
    /// Where to find it.
    pub location: Location,
    /// The commands, terms or titles that it describes.
    pub names: Vec<String>,
}

/// A file that has been read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    /// A man page's command, else the document's own title or first top heading, else the file's stem.
    pub title: String,
    /// In reading order, and never empty.
    pub passages: Vec<Passage>,
}

/// Reads the document at `path`. No parser's panic escapes.
///
/// PDF, DOCX and xlsx files, and large ones of any format, are parsed in `child`, under limits on time and memory.
/// Without one they are parsed here, where a hostile file can still hang the caller or exhaust its stack or memory.
pub fn read(path: &Path, child: Option<&ChildReader>) -> Result<Document, DocumentError> {
    let format = Format::of(path).ok_or(DocumentError::Unsupported)?;
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(DocumentError::NotAFile);
    }
    if metadata.len() > limits::DOCUMENT_BYTES {
        return Err(DocumentError::TooLarge { limit: limits::DOCUMENT_BYTES });
    }
    // A gzipped file shows its size only as it is unpacked.
    let is_large = || Ok::<_, DocumentError>(read_at_most(open(path)?, limits::IN_PROCESS_BYTES)?.is_none());
    match child {
        Some(child) if format.needs_isolation() || is_large()? => child.read(path, limits::CHILD_TIME),
        _ => error::catching(|| readers::read(path, format)),
    }
}
