//! A user's own examples or glossary: a table of two columns, as a spreadsheet or a script saves it.

use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::delimited::{Row, declared_delimiter, rows};
use crate::example::Collector;
use crate::input::{gunzip, open, plain_name, read_text};
use crate::{ExampleSet, FormatError, json, limits};

/// The names that each column goes by, the preferred one first.
type Names = &'static [&'static str];

/// Of the content and of the knowledge, which in a glossary are a term and its description.
const fn names(is_glossary: bool) -> [Names; 2] {
    if is_glossary {
        [&["term", "name", "command"], &["description", "definition", "meaning"]]
    } else {
        [&["content", "text"], &["knowledge", "label"]]
    }
}

/// Reads CSV, TSV, JSON Lines or a JSON array, gzipped or not, with the columns `content` and `knowledge` (or `text`
/// and `label`) in any order and letter case.
pub fn read_table(path: &Path) -> Result<ExampleSet, FormatError> {
    table::<false>(path, open(path)?)
}

/// As [`read_table`], with the columns `term` (or `name` or `command`) and `description` (or `definition` or
/// `meaning`).
pub fn read_glossary(path: &Path) -> Result<ExampleSet, FormatError> {
    table::<true>(path, open(path)?)
}

/// [`read_table`] for bytes in memory. `name` stands for the file's name.
pub fn parse_table(name: &str, bytes: &[u8]) -> Result<ExampleSet, FormatError> {
    let path = Path::new(name);
    table::<false>(path, gunzip(path, bytes))
}

fn table<const GLOSSARY: bool>(path: &Path, input: impl Read) -> Result<ExampleSet, FormatError> {
    let text = read_text(path, input)?;
    let mut examples = Collector::default();
    let named_json = json::is_json(&plain_name(path));
    let header = if named_json { None } else { find_header(path, &text, names(GLOSSARY))? };
    match header {
        Some(header) => read_rows(path, &header, &mut examples)?,
        None if named_json || text.trim_start().starts_with(['{', '[']) => {
            for Record::<GLOSSARY> { content, knowledge } in json::records(path, text.as_bytes())? {
                examples.push(&content, &knowledge);
            }
        }
        None => {
            return Err(FormatError::NoHeader {
                path: path.to_owned(),
                columns: names(GLOSSARY).map(either).join(" and "),
            });
        }
    }
    examples.finish(path, vec![path.display().to_string()], None)
}

fn either(names: Names) -> String {
    format!("`{}` (or `{}`)", names[0], names[1..].join("` or `"))
}

struct Header<'a> {
    row: Row,
    delimiter: u8,
    content: usize,
    knowledge: usize,
    /// The text under the header.
    body: &'a str,
}

/// The header is the first line that some delimiter splits into both names, so it settles the delimiter too.
fn find_header<'a>(path: &Path, text: &'a str, names: [Names; 2]) -> Result<Option<Header<'a>>, FormatError> {
    let declared = declared_delimiter(text);
    let lines = text.split_inclusive('\n').scan(text, |below, line| {
        *below = &below[line.len()..];
        Some((line, *below))
    });
    let filled = (1..).zip(lines).filter(|(_, (line, _))| line.contains(char::is_alphanumeric));
    for (number, (line, body)) in filled.take(limits::TITLE_LINES + 1) {
        for delimiter in declared.into_iter().chain(*b",\t;") {
            let Some(Ok(row)) = rows(path, line, delimiter, number).next() else { continue };
            if let (Some(content), Some(knowledge)) = (column(path, &row, names[0])?, column(path, &row, names[1])?) {
                return Ok(Some(Header { row, delimiter, content, knowledge, body }));
            }
        }
    }
    Ok(None)
}

fn column(path: &Path, header: &Row, names: Names) -> Result<Option<usize>, FormatError> {
    for &name in names {
        match header.columns(name).collect::<Vec<_>>()[..] {
            [] => {}
            [column] => return Ok(Some(column)),
            _ => return Err(FormatError::RepeatedColumn { path: path.to_owned(), line: header.line, column: name }),
        }
    }
    Ok(None)
}

fn read_rows(path: &Path, header: &Header, examples: &mut Collector) -> Result<(), FormatError> {
    let mut rows = rows(path, header.body, header.delimiter, header.row.line + 1).collect::<Result<Vec<_>, _>>()?;
    // Files that were joined end to end repeat their header.
    rows.retain(|row| row.cells != header.row.cells);
    // An empty cell too many on every row is an exporter's habit; on some rows, it is a separator left unquoted.
    let shortest = rows.iter().map(|row| row.cells.len()).min().unwrap_or(0);
    let allowed = header.content.max(header.knowledge) + 1..=shortest.max(header.row.cells.len());
    for row in rows {
        row.fit(path, &header.row, allowed.clone())?;
        examples.push(&row.cells[header.content], &row.cells[header.knowledge]);
    }
    Ok(())
}

/// One row in JSON. It is checked while it is parsed, so that an error carries the line.
#[derive(Deserialize)]
#[serde(try_from = "Map<String, Value>")]
struct Record<const GLOSSARY: bool> {
    content: String,
    knowledge: String,
}

impl<const GLOSSARY: bool> TryFrom<Map<String, Value>> for Record<GLOSSARY> {
    type Error = String;

    fn try_from(fields: Map<String, Value>) -> Result<Self, String> {
        let field = |names: Names| {
            let named = |name| fields.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name));
            let (key, value) =
                names.iter().copied().find_map(named).ok_or_else(|| format!("missing field {}", either(names)))?;
            cell(value).ok_or_else(|| format!("`{key}` must be text or a list of texts, not an object"))
        };
        let [content, knowledge] = names(GLOSSARY);
        Ok(Self { content: field(content)?, knowledge: field(knowledge)? })
    }
}

/// A JSON value as a spreadsheet's cell would show it.
pub(crate) fn cell(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        Value::Array(items) => Some(items.iter().map(cell).collect::<Option<Vec<_>>>()?.join(", ")),
        Value::Object(_) => None,
    }
}
