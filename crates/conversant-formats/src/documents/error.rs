//! Why a document could not be read, and what to do about it.

use std::fmt::Display;
use std::io;
use std::panic::{self, AssertUnwindSafe};

use serde::{Deserialize, Serialize};

use crate::error::{NOT_TEXT, STRAY_QUOTE};
use crate::{FormatError, limits};

/// Why a document could not be read. The caller knows the path, so the messages leave it out.
/// Causes are text, so that an error can come back from a child process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
#[non_exhaustive]
pub enum DocumentError {
    #[error("cannot read it: {cause}")]
    Io { cause: String },
    #[error("not a regular file; save its contents to one")]
    NotAFile,
    #[error("unsupported type of file; if it holds text, save it as PDF, DOCX, xlsx or plain text")]
    Unsupported,
    #[error("too large: it holds more than the limit of {} MiB; split it", limit >> 20)]
    TooLarge { limit: u64 },
    #[error("too large: it makes more than the limit of {} passages; split it", limits::PASSAGES)]
    TooManyPassages,
    #[error("line {line}: {NOT_TEXT}")]
    NotText { line: usize },
    #[error("binary data, or UTF-16 without a byte-order mark; if it is text, save it as UTF-8")]
    Binary,
    #[error("line {line}: {STRAY_QUOTE}")]
    Quote { line: usize },
    #[error("invalid JSON: {cause}; correct it, or name the file .txt to have it read as text")]
    Json { cause: String },
    #[error("damaged, or not what its extension says ({cause}); download or save it again")]
    Damaged { cause: String },
    #[error("encrypted; save a copy without the password")]
    Encrypted,
    #[error("encrypted, or in the format of Office 2003; save a copy as DOCX or xlsx, without a password")]
    EncryptedOrOld,
    #[error("no text on its pages, so it is probably scanned; run OCR on it, for example with ocrmypdf")]
    Scanned,
    #[error("its fonts do not say which characters they draw; export it again, or run OCR on it")]
    Garbled,
    #[error("empty: there is no text in it")]
    Empty,
    #[error("only a redirect to {target}; that page is read under its own name")]
    Redirect { target: String },
    #[error("still not parsed after the limit of {seconds} seconds; split it, or save it again")]
    TimedOut { seconds: u64 },
    #[error("the parser crashed ({cause}), so it may be damaged or need too much memory; save it again, or split it")]
    Crashed { cause: String },
    #[error("cannot start {program} to parse it: {cause}")]
    NoChild { program: String, cause: String },
}

impl DocumentError {
    pub(super) fn damaged(cause: impl Display) -> Self {
        Self::Damaged { cause: cause.to_string() }
    }
}

impl From<io::Error> for DocumentError {
    fn from(cause: io::Error) -> Self {
        FormatError::reading("".as_ref(), cause).into()
    }
}

impl From<FormatError> for DocumentError {
    fn from(error: FormatError) -> Self {
        match error {
            FormatError::Io { cause, .. } => Self::Io { cause: cause.to_string() },
            FormatError::Damaged { cause, .. } => Self::damaged(cause),
            FormatError::NotText { line, .. } => Self::NotText { line },
            FormatError::Quote { line, .. } => Self::Quote { line },
            other => Self::damaged(other),
        }
    }
}

/// Turns a panic in `parse` into an error.
pub(super) fn catching<T>(parse: impl FnOnce() -> Result<T, DocumentError>) -> Result<T, DocumentError> {
    panic::catch_unwind(AssertUnwindSafe(parse)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        // Some parsers put whole objects into their messages.
        Err(DocumentError::Crashed { cause: message.unwrap_or("a panic").chars().take(100).collect() })
    })
}
