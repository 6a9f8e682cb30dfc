//! How much the readers accept. Each limit is far above what the public data sets need.

/// Bytes in one line of dialogues.
pub const LINE_BYTES: u64 = 8 << 20;

/// Bytes in anything that is held in memory whole: a table, an array of dialogues, a data set's text file, or a zip
/// inside another archive.
pub const FILE_BYTES: u64 = 512 << 20;

/// Bytes that a data set's archives, or one of its streamed files, may unpack to.
pub const UNPACKED_BYTES: u64 = 16 << 30;

/// Archives inside one another, counting the outermost.
pub const NESTING: usize = 4;

/// Files and folders under a data set's path, archive members included.
pub const ENTRIES: usize = 100_000;

/// Lines of text, such as a title, above a table's header.
pub const TITLE_LINES: usize = 20;
