//! How much the readers accept. Each limit is far above what the public data sets and ordinary documents need.

use std::time::Duration;

/// Bytes in one line of dialogues.
pub const LINE_BYTES: u64 = 8 << 20;

/// Bytes in anything that is held in memory whole: a table, an array of dialogues, a data set's text file, or a zip
/// inside another archive.
pub const FILE_BYTES: u64 = 512 << 20;

/// Bytes that a data set's archives, or one of its streamed files, may unpack to.
pub const UNPACKED_BYTES: u64 = 16 << 30;

/// Archives inside one another, counting the outermost.
pub const NESTING: usize = 4;

/// Bytes in the name and attributes of one file in a tar archive.
pub const TAR_HEADER_BYTES: u64 = 1 << 20;

/// Files and folders under a data set's path, archive members included.
pub const ENTRIES: usize = 100_000;

/// The same under a dialogue set's path. The Ubuntu corpus has a file for each of its 1.9 million dialogues.
pub const DIALOGUE_ENTRIES: usize = 4_000_000;

/// Lines of text, such as a title, above a table's header.
pub const TITLE_LINES: usize = 20;

/// Bytes in one document, before and after gunzipping.
pub const DOCUMENT_BYTES: u64 = 128 << 20;

/// Bytes that the XML inside a DOCX or xlsx file may unpack to.
pub const OFFICE_BYTES: u64 = 512 << 20;

/// Passages in one document.
pub const PASSAGES: usize = 1_000_000;

/// Bytes, after gunzipping, above which a document of any format is parsed in a child process. Dense markup takes a
/// hundred times its size in memory.
pub const IN_PROCESS_BYTES: u64 = 1 << 20;

/// How long a child process may take over one document.
pub const CHILD_TIME: Duration = Duration::from_secs(60);

/// Bytes of memory that a child process may use, on Unix.
pub const CHILD_BYTES: u64 = 2 << 30;
