//! One reader for each format, and the choice between them.

mod delimited;
mod docx;
mod html;
mod json;
mod layout;
mod markdown;
mod office;
mod pdf;
mod plain;
mod roff;
mod xlsx;

use std::path::Path;

use super::cutter::{Cutter, Unit};
use super::format::{Format, stem};
use super::{Document, DocumentError, names};
use crate::input::{decode, open, read_at_most};
use crate::limits;

pub(super) fn read(path: &Path, format: Format) -> Result<Document, DocumentError> {
    let limit = limits::DOCUMENT_BYTES;
    let bytes = read_at_most(open(path)?, limit)?.ok_or(DocumentError::TooLarge { limit })?;
    if bytes.is_empty() {
        return Err(DocumentError::Empty);
    }
    let text = || match decode(path, &bytes)? {
        text if text.contains('\0') => Err(DocumentError::Binary),
        text => Ok(text),
    };
    let unit = match format {
        Format::Pdf => Unit::Page,
        Format::Delimited | Format::Xlsx => Unit::Row,
        Format::Docx => Unit::None,
        _ => Unit::Line,
    };
    let stem = stem(path);
    let mut cutter = Cutter::new(unit, &stem);
    let mut is_manual = false;
    match format {
        Format::Prose | Format::Verbatim => is_manual = read_text(&text()?, format, &mut cutter)?,
        Format::Markdown => markdown::read(&text()?, &mut cutter),
        Format::Html => html::read(&text()?, 1, &mut cutter),
        Format::Json => json::read(&text()?, &mut cutter)?,
        Format::Delimited => delimited::read(path, &text()?, &mut cutter)?,
        Format::Pdf => pdf::read(&bytes, &mut cutter)?,
        Format::Docx => docx::read(&bytes, &mut cutter)?,
        Format::Xlsx => xlsx::read(&bytes, &mut cutter)?,
    }

    let (title, mut passages) = cutter.finish()?;
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    let command = if is_manual { names::name_commands(&mut passages, &file_name) } else { None };
    let title = command.unwrap_or_else(|| {
        let title = title.unwrap_or_else(|| stem.clone());
        names::name_document(&mut passages[0], &stem, &title);
        title
    });
    Ok(Document { title, passages })
}

/// Reads text whose name does not settle its format, and tells whether it was a man page.
fn read_text(text: &str, format: Format, cutter: &mut Cutter) -> Result<bool, DocumentError> {
    if roff::is_roff(text) {
        return roff::read(text, cutter).map(|()| true);
    }
    let manual = plain::Manual::find(text);
    if manual.is_some() || format == Format::Prose && !text.starts_with("#!") {
        plain::read(text, manual.as_ref(), cutter);
    } else {
        plain::read_verbatim(text, cutter);
    }
    Ok(manual.is_some())
}
