//! Reads Markdown. Marks of emphasis go; list markers, backticks, fences and web addresses stay.

use std::mem::take;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};

use super::html;
use crate::documents::block::{Block, is_option, label};
use crate::documents::cutter::Cutter;
use crate::documents::format::listed;
use crate::documents::rows::{Row, Table};
use crate::documents::text::{Gap, LineIndex, printable};

/// Tags that only format. Any other, such as `<file>`, is more likely a placeholder that the reader needs.
const FORMATTING: &str = "a abbr b br code del em font i img ins kbd mark p s small span strong sub sup tt u";

pub(super) fn read(source: &str, cutter: &mut Cutter) {
    // The parser would divide a colour code at its bracket.
    let source = &*printable(source);
    let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_HEADING_ATTRIBUTES;
    // The parser would take text between any two rules for front matter.
    let front_matter =
        if source.starts_with("---") { Options::ENABLE_YAML_STYLE_METADATA_BLOCKS } else { Options::empty() };
    let mut reader = Reader { source, lines: LineIndex::new(source), cutter, state: State::default() };
    for (event, range) in Parser::new_ext(source, options | front_matter).into_offset_iter() {
        reader.event(event, range);
        if reader.cutter.is_overfull() {
            break;
        }
    }
    reader.end_block();
}

struct Reader<'a> {
    source: &'a str,
    lines: LineIndex,
    cutter: &'a mut Cutter,
    state: State,
}

#[derive(Default)]
struct State {
    block: Block,
    /// Whether the block holds only a list item's marker so far.
    marker_only: bool,
    lists: usize,
    address: Option<String>,
    table: Table,
    row: Row,
    column: usize,
}

impl Reader<'_> {
    fn event(&mut self, event: Event, range: Range<usize>) {
        let (written, line) = (&self.source[range.clone()], self.lines.line(range.start));
        let Block { text, code, .. } = &mut self.state.block;
        match event {
            Event::Start(tag) => return self.start(tag, written, line),
            Event::End(tag) => return self.end(tag, written, self.lines.line(range.end.saturating_sub(1))),
            Event::Text(lines) if *code => text.push_code(&lines, line),
            Event::Text(words) => text.push(&words, line),
            Event::Code(_) | Event::FootnoteReference(_) => text.push_lines(written, line),
            Event::InlineHtml(_) => match written.trim_start_matches(['<', '/']).split([' ', '\n', '/', '>']).next() {
                Some("br") => text.gap(Gap::Space),
                Some(name) if name.starts_with('!') || listed(FORMATTING, name) => {}
                _ => text.push_lines(written, line),
            },
            Event::SoftBreak => text.gap(Gap::Wrap),
            Event::HardBreak => text.gap(Gap::Line),
            Event::Rule => self.end_block(),
            _ => {}
        }
        self.state.marker_only = false;
    }

    fn start(&mut self, tag: Tag, written: &str, line: u32) {
        match tag {
            Tag::Paragraph if self.state.marker_only => {}
            Tag::Paragraph | Tag::Heading { .. } | Tag::Table(_) => self.end_block(),
            Tag::List(_) => {
                self.end_block();
                self.state.lists += 1;
            }
            Tag::Item | Tag::FootnoteDefinition(_) => {
                self.end_block();
                let marker = label(written.trim_start()).split_whitespace().next().unwrap_or_default();
                let skipped = written.bytes().take_while(u8::is_ascii_whitespace).filter(|&byte| byte == b'\n');
                self.state.block.text.push(&format!("{marker} "), line + skipped.count() as u32);
                self.state.marker_only = true;
            }
            Tag::CodeBlock(_) | Tag::MetadataBlock(_) => {
                self.end_block();
                self.state.block.code = true;
                if let Tag::CodeBlock(CodeBlockKind::Fenced(language)) = tag {
                    let written = label(written.trim_start());
                    let fence = &written[..written.len() - written.trim_start_matches(['`', '~']).len()];
                    self.state.block.text.push_code(&format!("{fence}{language}\n"), line);
                    self.state.block.fence = Some(fence.to_owned());
                }
            }
            Tag::HtmlBlock => {
                self.end_block();
                html::read(written, line, self.cutter);
            }
            Tag::Link { link_type: LinkType::Inline, dest_url, .. } if dest_url.contains("://") => {
                self.state.address = Some(dest_url.into_string());
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd, written: &str, line: u32) {
        let state = &mut self.state;
        match tag {
            TagEnd::Heading(level) => self.cutter.heading(level as u8, take(&mut state.block).text),
            TagEnd::Paragraph | TagEnd::Item => self.end_block(),
            TagEnd::List(_) => state.lists -= 1,
            TagEnd::CodeBlock => {
                if let Some(fence) = state.block.fence.as_ref().filter(|fence| written.trim_end().ends_with(*fence)) {
                    state.block.text.push_code(fence, line);
                }
                self.end_block();
            }
            TagEnd::MetadataBlock(_) => {
                if let Some(title) = written.lines().find_map(|line| line.strip_prefix("title:")) {
                    self.cutter.set_title(title.trim().trim_matches(['"', '\'']));
                }
                self.end_block();
            }
            TagEnd::Link => {
                if let Some(address) = state.address.take().filter(|url| !state.block.text.as_str().ends_with(url)) {
                    state.block.text.push(&format!(" ({address})"), line);
                }
            }
            TagEnd::TableCell => {
                state.row.push(state.column, take(&mut state.block).text);
                state.column += 1;
            }
            TagEnd::TableHead | TagEnd::TableRow => {
                state.table.add(take(&mut state.row), self.cutter);
                state.column = 0;
            }
            TagEnd::Table => take(&mut state.table).finish(self.cutter),
            _ => {}
        }
    }

    fn end_block(&mut self) {
        let mut block = Block { depth: self.state.lists, ..take(&mut self.state.block) };
        let text = block.text.as_str();
        // An option's flags are often a paragraph of their own, above their description.
        if text.ends_with('`') && is_option(text.trim_start_matches('`')) && block.could_be_tag() {
            block.make_tag();
        }
        self.state.marker_only = false;
        self.cutter.add(block);
    }
}
