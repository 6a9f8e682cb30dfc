//! What can be wrong with a file or a dialogue, and what to do about it.

use std::io;
use std::path::{Path, PathBuf};

use crate::limits;

pub(crate) const NOT_TEXT: &str = "this is not UTF-8 text; save the file as UTF-8 (in a spreadsheet, \"CSV UTF-8\")";
pub(crate) const STRAY_QUOTE: &str = "a quote is not closed, or does not enclose its whole cell; \
    put quotes right around the cell, with no space before them, and double each quote inside it";

/// Why a table or a data set could not be read. The `path` of an archive member continues that of its archive.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
#[non_exhaustive]
pub enum FormatError {
    #[error("cannot read {path}: {cause}")]
    Io { path: PathBuf, cause: io::Error },
    #[error("cannot unpack {path}: {cause}; download or pack it again")]
    Damaged { path: PathBuf, cause: io::Error },
    #[error("{path} holds more than the limit of {} MiB; split it, or name only the file you need", limit >> 20)]
    TooLarge { path: PathBuf, limit: u64 },
    #[error("{path} is nested more than {} archives deep; unpack it first", limits::NESTING)]
    TooDeep { path: PathBuf },
    #[error("{path} holds more than {limit} files; name the data set's own folder or file")]
    TooManyFiles { path: PathBuf, limit: usize },
    #[error("{path}, line {line}: {NOT_TEXT}")]
    NotText { path: PathBuf, line: usize },
    #[error("{path} is not the expected JSON: {cause}")]
    Json { path: PathBuf, cause: serde_json::Error },
    #[error(
        "{path} has no header with the columns {columns}; add one, separated by commas, semicolons or tabs, \
         with at most {} lines of text above it",
        limits::TITLE_LINES
    )]
    NoHeader { path: PathBuf, columns: String },
    #[error("{path}, line {line}: more than one column is named `{column}`; rename all but one")]
    RepeatedColumn { path: PathBuf, line: usize, column: &'static str },
    #[error("{path}, line {line}: {STRAY_QUOTE}")]
    Quote { path: PathBuf, line: usize },
    #[error(
        "{path}, line {line}: the header has {expected} cells but this row has {found}; \
         give each column one cell, and put quotes around text that holds a separator or a line break"
    )]
    Cells { path: PathBuf, line: usize, expected: usize, found: usize },
    #[error("{path}, line {line}: expected {expected}; check that the file belongs to this data set")]
    Unexpected { path: PathBuf, line: usize, expected: &'static str },
    #[error("{path} holds no {dataset} files; look for {expected}, or name a renamed file directly")]
    NotFound { path: PathBuf, dataset: &'static str, expected: &'static str },
    #[error(
        "found only the test split, {path}, which is kept for evaluation; \
         add the train split, or name that file itself (unpacked, if it is in an archive)"
    )]
    OnlyTest { path: PathBuf },
    #[error(
        "{path} has no topics; put the release's dialogues_text.txt and dialogues_topic.txt beside it, \
         or read the whole ijcnlp_dailydialog.zip"
    )]
    NoTopics { path: PathBuf },
    #[error("{path} has {topics} topics for {dialogues} dialogues; take both files from the same release")]
    Misaligned { path: PathBuf, topics: usize, dialogues: usize },
    #[error("{path} gave no examples; at least one row needs both content and knowledge")]
    Empty { path: PathBuf },
    #[error("{path} gave no dialogue with a reply; check that it belongs to this data set")]
    NoReplies { path: PathBuf },
    #[error("{path} has no {wanted}; ask for what it has: {found}")]
    NoSuchSplit { path: PathBuf, wanted: String, found: String },
    #[error("both {first} and {second} hold such dialogues; name one of the two folders")]
    Ambiguous { first: PathBuf, second: PathBuf },
    #[error(
        "{path} has no column `{column}`; check that the file belongs to this data set, and starts with its header"
    )]
    NoColumn { path: PathBuf, column: &'static str },
    #[error("{path} needs {needs}; keep the files of the release together")]
    Incomplete { path: PathBuf, needs: String },
    #[error("{path}, line {line}: {cause}")]
    Line { path: PathBuf, line: usize, cause: DialogueError },
    #[error("cannot read {path} as Parquet: {cause}")]
    Parquet { path: PathBuf, cause: String },
}

impl FormatError {
    /// Blames `path` for a failure to read it.
    pub(crate) fn reading(path: &Path, cause: impl Into<io::Error>) -> Self {
        use io::ErrorKind::{FileTooLarge, InvalidData, InvalidInput, Other, UnexpectedEof};
        let (path, cause) = (path.to_owned(), cause.into());
        match cause.kind() {
            FileTooLarge => Self::TooLarge { path, limit: limits::UNPACKED_BYTES },
            // These come from the gzip, tar and zip decoders; the system's own errors carry a code.
            InvalidData | InvalidInput | UnexpectedEof | Other if cause.raw_os_error().is_none() => {
                Self::Damaged { path, cause }
            }
            _ => Self::Io { path, cause },
        }
    }

    pub(crate) fn unexpected(path: &Path, line: usize, expected: &'static str) -> Self {
        Self::Unexpected { path: path.to_owned(), line, expected }
    }
}

/// Why one dialogue could not be read. The caller knows the line, so the messages leave it out.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
#[non_exhaustive]
pub enum DialogueError {
    #[error("cannot read the input: {cause}")]
    Io { cause: io::Error },
    #[error("the text is not UTF-8; save the file as UTF-8")]
    NotText,
    #[error("the line is longer than {} MiB; write one dialogue a line", limits::LINE_BYTES >> 20)]
    LineTooLong,
    #[error("the array is larger than {} MiB; write one dialogue a line instead", limits::FILE_BYTES >> 20)]
    ArrayTooLarge,
    #[error("invalid JSON: {}", without_first_line(cause))]
    Json { cause: serde_json::Error },
    #[error(
        "the JSON stops before it is complete; write each dialogue whole on one line \
         (`jq -c .` does that to a pretty-printed file)"
    )]
    Unfinished,
    #[error("input that starts with `[` must be one JSON array of dialogues: {cause}")]
    Array { cause: serde_json::Error },
    #[error(r#"expected an object with `messages` or `dialogue`, such as {{"dialogue": ["Hello"]}}"#)]
    NotADialogue,
    #[error("both `messages` and `dialogue` are given; keep one")]
    BothForms,
    #[error("the dialogue has no messages; give at least one")]
    NoMessages,
    #[error("the dialogue has no reference reply; give it in `response`")]
    NoResponse,
    #[error(r#"expected an object with `reply`, such as {{"reply": "Hello"}}, as `conversant reply --json` prints"#)]
    NotAReply,
    #[error("in `{field}`: {cause}")]
    Field { field: &'static str, cause: serde_json::Error },
}

/// A line is parsed on its own, so serde's "line 1" would contradict the caller's line number.
fn without_first_line(cause: &serde_json::Error) -> String {
    cause.to_string().replace(" at line 1 column ", " at column ")
}
