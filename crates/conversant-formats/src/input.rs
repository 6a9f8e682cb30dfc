//! From a path to bytes, and from bytes to text, within the limits.
//! Text is UTF-8 unless a byte-order mark says UTF-16; nothing is guessed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{FormatError, limits};

/// Opens a file, gunzipped when it is named `.gz`.
pub fn open(path: &Path) -> Result<Box<dyn Read + Send>, FormatError> {
    Ok(Box::new(gunzip(path, open_file(path)?)))
}

pub(crate) fn open_file(path: &Path) -> Result<File, FormatError> {
    // Unix opens a folder without complaint and fails only at the first read.
    let file = if path.is_dir() { Err(io::ErrorKind::IsADirectory.into()) } else { File::open(path) };
    file.map_err(|cause| FormatError::reading(path, cause))
}

/// The name that tells a file's format: in lower case, without `.gz`.
pub(crate) fn plain_name(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.strip_suffix(".gz").unwrap_or(&name).to_owned()
}

/// Unpacks `input` if `path` says that it is gzipped.
pub(crate) fn gunzip<R: Read>(path: &Path, input: R) -> impl Read + use<R> {
    let gzipped = path.extension().is_some_and(|end| end.eq_ignore_ascii_case("gz") || end.eq_ignore_ascii_case("tgz"));
    if gzipped { Gunzip::Packed(Box::new(MultiGzDecoder::new(input)), 0) } else { Gunzip::Plain(input) }
}

enum Gunzip<R> {
    Plain(R),
    /// With the number of bytes unpacked so far.
    Packed(Box<MultiGzDecoder<R>>, u64),
}

impl<R: Read> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Plain(input) => input.read(buffer),
            Self::Packed(_, unpacked) if *unpacked > limits::UNPACKED_BYTES => Err(io::ErrorKind::FileTooLarge.into()),
            Self::Packed(input, unpacked) => input.read(buffer).inspect(|&count| *unpacked += count as u64),
        }
    }
}

/// All of `input`, or `None` as soon as it proves longer than `limit`.
pub(crate) fn read_at_most(input: impl Read, limit: u64) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    let length = input.take(limit + 1).read_to_end(&mut bytes)?;
    Ok((length as u64 <= limit).then_some(bytes))
}

pub(crate) fn read_bytes(path: &Path, input: impl Read) -> Result<Vec<u8>, FormatError> {
    read_at_most(input, limits::FILE_BYTES)
        .map_err(|cause| FormatError::reading(path, cause))?
        .ok_or_else(|| FormatError::TooLarge { path: path.to_owned(), limit: limits::FILE_BYTES })
}

/// The whole of `input` as text, with every line ending made `\n`.
pub(crate) fn read_text(path: &Path, input: impl Read) -> Result<String, FormatError> {
    decode(path, &read_bytes(path, input)?)
}

/// [`read_text`] for bytes in memory.
pub(crate) fn decode(path: &Path, bytes: &[u8]) -> Result<String, FormatError> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    // Files that were joined end to end have byte-order marks in the middle.
    let mut text = text.replace('\u{feff}', "");
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    if malformed {
        let line = text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
        return Err(FormatError::NotText { path: path.to_owned(), line });
    }
    Ok(text)
}

/// `input` as a stream of UTF-8. Invalid UTF-8 passes through, for the parser to report where it lies.
pub(crate) fn text_stream<R: Read>(input: R) -> impl BufRead {
    BufReader::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input))
}

/// The lines that are not blank, each with its 1-based number.
pub(crate) fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty())
}
