//! Reads DOCX: headings, paragraphs, lists, tables and notes, with tracked changes accepted.

use std::collections::HashMap;
use std::mem::take;

use super::office::{Node, Package};
use crate::documents::DocumentError;
use crate::documents::block::Block;
use crate::documents::cutter::Cutter;
use crate::documents::format::listed;
use crate::documents::rows::{Row, Table};
use crate::documents::text::{Gap, Text};

/// Second copies of drawings, what tracked changes have replaced, and the definitions of tab stops.
const UNREAD: &str = "Fallback del moveFrom pPrChange tcPrChange tabs";

pub(super) fn read(bytes: &[u8], cutter: &mut Cutter) -> Result<(), DocumentError> {
    let mut package = Package::open(bytes)?;
    cutter.set_title(&package.title()?);
    let mut reader = Reader { styles: styles(&mut package)?, ..Reader::default() };
    if !package.visit("word/document.xml", |node| reader.node(node, cutter))? {
        return Err(DocumentError::damaged("it has no word/document.xml"));
    }
    for notes in ["word/footnotes.xml", "word/endnotes.xml"] {
        cutter.end_sections(1);
        package.visit(notes, |node| reader.node(node, cutter))?;
    }
    Ok(())
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Body,
    Title,
    Heading(u8),
    Item(usize),
    /// A line of the table of contents.
    Contents,
}

impl Role {
    /// The role after a property of a paragraph or of a style.
    fn with(self, property: &str, value: &str) -> Self {
        match (self, property, value.parse::<u8>()) {
            (Self::Body | Self::Item(_), "outlineLvl", Ok(level @ 0..=8)) => Self::Heading(level + 1),
            (Self::Body | Self::Item(_), "ilvl", Ok(level)) => Self::Item(level.into()),
            (Self::Item(_), "numId", Ok(0)) => Self::Body,
            (Self::Body, "numId", number) if number != Ok(0) => Self::Item(0),
            _ => self,
        }
    }

    /// The role of a built-in style. Its name is English in every language, unlike its id.
    fn named(name: &str) -> Self {
        let name = name.to_lowercase();
        match name.strip_prefix("heading").map(|level| level.trim().parse()) {
            Some(Ok(level)) => Self::Heading(level),
            _ if name == "title" => Self::Title,
            _ if name.starts_with("toc") => Self::Contents,
            _ => Self::Body,
        }
    }
}

fn styles(package: &mut Package) -> Result<HashMap<String, Role>, DocumentError> {
    let (mut styles, mut id, mut role) = (HashMap::new(), String::new(), Role::Body);
    package.visit("word/styles.xml", |node| match node {
        Node::Open("style", style) => (id, role) = (style.to_owned(), Role::Body),
        Node::Open("name", name) => role = Role::named(name),
        Node::Open(property, value) => role = role.with(property, value),
        Node::Close("style") => styles.extend([(take(&mut id), role)]),
        _ => {}
    })?;
    Ok(styles)
}

#[derive(Default)]
struct Reader {
    styles: HashMap<String, Role>,
    text: Text,
    role: Role,
    in_text: bool,
    /// How many unread elements are open.
    unread: usize,
    /// How many tables are open. An inner one is read as the text of its cell.
    tables: usize,
    table: Option<Table>,
    row: Row,
    column: usize,
    span: usize,
}

impl Reader {
    fn node(&mut self, node: Node, cutter: &mut Cutter) {
        match node {
            Node::Open(name, _) if listed(UNREAD, name) => self.unread += 1,
            Node::Close(name) if listed(UNREAD, name) => self.unread -= 1,
            _ if self.unread > 0 => {}
            Node::Open("t", _) => self.in_text = true,
            Node::Close("t") => self.in_text = false,
            Node::Text(words) if self.in_text => self.text.push(words, 0),
            Node::Open("noBreakHyphen", _) => self.text.push("-", 0),
            Node::Open("tab", _) => self.text.gap(Gap::Space),
            Node::Open("br" | "cr", _) if self.role == Role::Body && self.tables == 0 => self.text.gap(Gap::Line),
            Node::Open("br" | "cr", _) => self.text.gap(Gap::Space),
            // A text box opens its paragraphs in the middle of another.
            Node::Open("p", _) | Node::Close("p") => self.end_paragraph(cutter),
            Node::Open("pStyle", id) => self.role = self.styles.get(id).copied().unwrap_or_else(|| Role::named(id)),
            Node::Open("tbl", _) => self.tables += 1,
            Node::Open("gridSpan", span) if self.tables == 1 => self.span = span.parse::<u8>().unwrap_or(1).into(),
            Node::Open("gridBefore", count) if self.tables == 1 => {
                self.column = count.parse::<u8>().unwrap_or(0).into()
            }
            Node::Close("tc") if self.tables == 1 => {
                self.row.push(self.column, take(&mut self.text));
                self.column += take(&mut self.span).max(1);
            }
            Node::Close("tr") if self.tables == 1 => {
                self.column = 0;
                match take(&mut self.row) {
                    title if self.table.is_none() && title.filled() < 2 => cutter.add(title.paragraph()),
                    row => self.table.get_or_insert_default().add(row, cutter),
                }
            }
            Node::Close("tbl") => {
                self.tables -= 1;
                self.table.take_if(|_| self.tables == 0).into_iter().for_each(|table| table.finish(cutter));
            }
            Node::Open(property, value) => self.role = self.role.with(property, value),
            _ => {}
        }
    }

    fn end_paragraph(&mut self, cutter: &mut Cutter) {
        let role = take(&mut self.role);
        if self.tables > 0 {
            return self.text.gap(Gap::Space);
        }
        let text = take(&mut self.text);
        match role {
            _ if text.is_empty() => {}
            Role::Body => cutter.add(Block::prose(text)),
            Role::Title => cutter.heading(0, text),
            Role::Heading(level) => cutter.heading(level, text),
            Role::Item(level) => {
                let mut item = Text::new("-", 0);
                item.append(Gap::Space, &text);
                cutter.add(Block { depth: level + 1, ..Block::prose(item) });
            }
            Role::Contents => {}
        }
    }
}
