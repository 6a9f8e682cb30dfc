//! Reads JSON and JSON Lines as `key: value` lines. Each object in an array, or on a line, is a record.
//! Values stay slices of the source until they are written, which gives their lines and keeps numbers as typed.

use std::mem::take;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::documents::DocumentError;
use crate::documents::block::{Block, SHORT, label};
use crate::documents::cutter::Cutter;
use crate::documents::names::is_name_column;
use crate::documents::text::{Gap, LineIndex, Text};

/// Each level is parsed once more, so anything deeper is quoted as it stands.
const NESTING: usize = 32;

pub(super) fn read(source: &str, cutter: &mut Cutter) -> Result<(), DocumentError> {
    let mut reader =
        Reader { source, lines: LineIndex::new(source), cutter, fields: Text::default(), records: 0, is_head: false };
    let values = serde_json::Deserializer::from_str(source).into_iter::<&RawValue>();
    let mut values = values.map(|value| value.map_err(invalid)).peekable();
    match values.next() {
        Some(only) if values.peek().is_none() => reader.value("", only?, 0)?,
        first => first.into_iter().chain(values).try_for_each(|line| reader.record("", line?, 0))?,
    }
    reader.end_fields();
    Ok(())
}

fn invalid(cause: serde_json::Error) -> DocumentError {
    DocumentError::Json { cause: cause.to_string() }
}

fn parse<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Result<T, DocumentError> {
    serde_json::from_str(value.get()).map_err(invalid)
}

/// A string's text, or any other value as it is written.
fn scalar(value: &RawValue) -> String {
    // Half a surrogate pair is valid JSON but no string.
    parse::<Option<String>>(value).map_or_else(|_| value.get().to_owned(), Option::unwrap_or_default)
}

struct Reader<'a> {
    source: &'a str,
    lines: LineIndex,
    cutter: &'a mut Cutter,
    /// The short fields since the last block.
    fields: Text,
    /// How many records are open.
    records: usize,
    /// Whether the next block is the first of its record.
    is_head: bool,
}

impl Reader<'_> {
    fn record(&mut self, key: &str, value: &RawValue, nesting: usize) -> Result<(), DocumentError> {
        self.end_fields();
        (self.records, self.is_head) = (self.records + 1, true);
        self.value(key, value, nesting)?;
        self.end_fields();
        self.records -= 1;
        if self.cutter.is_overfull() { Err(DocumentError::TooManyPassages) } else { Ok(()) }
    }

    fn value(&mut self, key: &str, value: &RawValue, nesting: usize) -> Result<(), DocumentError> {
        match value.get().as_bytes()[0] {
            b'{' if nesting < NESTING => {
                for (name, value) in parse::<IndexMap<String, &RawValue>>(value)? {
                    let path = if key.is_empty() { name } else { format!("{}.{name}", label(key)) };
                    self.value(&path, value, nesting + 1)?;
                }
            }
            b'[' if nesting < NESTING => self.array(key, &parse::<Vec<_>>(value)?, nesting + 1)?,
            _ => self.field(key, &scalar(value), self.line(value)),
        }
        Ok(())
    }

    fn array(&mut self, key: &str, items: &[&RawValue], nesting: usize) -> Result<(), DocumentError> {
        if items.iter().all(|item| !item.get().starts_with(['{', '[']) && item.get().len() <= SHORT) {
            let mut list = Text::default();
            for (text, line) in items.iter().map(|item| (scalar(item), self.line(item))) {
                if let (Some([_, end]), false) = (list.places(), text.trim().is_empty()) {
                    list.push(", ", end);
                }
                list.push(&text, line);
            }
            self.fields.append(Gap::Line, &keyed(key, list));
            return Ok(());
        }
        // Outside any record, the key is said once, as a heading.
        let is_section = self.records == 0 && !key.is_empty();
        if is_section {
            self.end_fields();
            self.cutter.heading(2, Text::new(key, self.line(items[0])));
        }
        items.iter().try_for_each(|item| self.record(if is_section { "" } else { label(key) }, item, nesting))?;
        if is_section {
            self.cutter.end_sections(2);
        }
        Ok(())
    }

    fn field(&mut self, key: &str, value: &str, line: u32) {
        if value.len() <= SHORT {
            return self.fields.append(Gap::Line, &keyed(key, Text::new(value, line)));
        }
        let mut key = key;
        for paragraph in value.split("\n\n").filter(|paragraph| !paragraph.trim().is_empty()) {
            self.end_fields();
            let mut text = Text::default();
            paragraph.lines().for_each(|words| text.append(Gap::Line, &Text::new(words, line)));
            self.add(keyed(take(&mut key), text));
        }
    }

    fn line(&self, value: &RawValue) -> u32 {
        self.lines.line(value.get().as_ptr().addr() - self.source.as_ptr().addr())
    }

    fn end_fields(&mut self) {
        let fields = take(&mut self.fields);
        self.add(fields);
    }

    fn add(&mut self, text: Text) {
        let block = Block { depth: 2 * self.records, ..Block::prose(text) };
        if block.text.is_empty() || !take(&mut self.is_head) || self.records == 0 {
            return self.cutter.add(block);
        }
        // A record goes by its first field, unless that is prose.
        let first = block.text.as_str().lines().next().filter(|line| label(line) == *line).unwrap_or("").to_owned();
        let name = first.split_once(": ").filter(|(key, _)| is_name_column(key)).map(|(_, name)| name);
        self.cutter.add(Block { depth: block.depth - 1, ..block }.record(&first, name));
    }
}

fn keyed(key: &str, value: Text) -> Text {
    let Some([line, _]) = value.places().filter(|_| !key.is_empty()) else { return value };
    let mut field = Text::new(&format!("{key}:"), line);
    field.append(Gap::Space, &value);
    field
}
