//! Reads the text of HTML, without scripts, styles, controls or navigation.
//! It follows the tags as they come and builds no tree, so omitted end tags and deep nesting cost nothing.

mod grid;

use std::borrow::Cow;
use std::mem::take;

use grid::Grid;
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use crate::documents::block::Block;
use crate::documents::cutter::Cutter;
use crate::documents::format::listed;
use crate::documents::text::{Gap, LineIndex};

const UNREAD: &str = "script style nav noscript template svg iframe select button textarea";
const BLOCKS: &str = "address article aside blockquote body caption center dd details div dl dt fieldset figcaption \
    figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main ol p pre section summary table title ul";
/// Elements that are sure to have an end tag, and so can be skipped up to it.
const CONTAINERS: &str = "a aside div footer form header ol section span table ul";

/// `source` begins on `first_line` of its file.
pub(super) fn read(source: &str, first_line: u32, cutter: &mut Cutter) {
    let lines = LineIndex::new(source);
    let mut emitter = DefaultEmitter::<usize>::new_with_span();
    emitter.naively_switch_states(true);
    let mut reader = Reader::default();
    // The element that is being skipped, and how many of its name are open.
    let mut unread: Option<(Vec<u8>, usize)> = None;
    for Ok(token) in Tokenizer::new_with_emitter(source, emitter) {
        match (token, &mut unread) {
            (Token::StartTag(tag), Some((name, open))) if **tag.name == **name && !tag.self_closing => *open += 1,
            (Token::EndTag(tag), Some((name, 1))) if **tag.name == **name => unread = None,
            (Token::EndTag(tag), Some((name, open))) if **tag.name == **name => *open -= 1,
            _ if cutter.is_overfull() => break,
            (_, Some(_)) => {}
            (Token::StartTag(tag), _) if is_unread(&tag) => unread = Some((tag.name.to_vec(), 1)),
            (Token::StartTag(tag), _) => reader.start(&tag, cutter),
            (Token::EndTag(tag), _) => reader.end(&String::from_utf8_lossy(&tag.name), cutter),
            (Token::String(text), _) => {
                // Line by line from the source, since `&#10;` would throw the count of decoded lines off.
                let written = source[text.span.start..text.span.end].split_inclusive('\n');
                for (line, words) in (first_line - 1 + lines.line(text.span.start)..).zip(written) {
                    reader.text(words, line);
                }
            }
            _ => {}
        }
    }
    reader.end("table", cutter);
}

fn attribute<'a>(tag: &'a StartTag<usize>, name: &str) -> Option<&'a str> {
    str::from_utf8(tag.attributes.get(name.as_bytes())?).ok()
}

fn is_unread(tag: &StartTag<usize>) -> bool {
    let name = String::from_utf8_lossy(&tag.name);
    let has = |key, values| attribute(tag, key).is_some_and(|value| value.split(' ').any(|one| listed(values, one)));
    let is_furniture = attribute(tag, "hidden").is_some()
        || has("role", "navigation search menu menubar")
        || has("class", "nav navbar navigation navheader navfooter breadcrumb breadcrumbs headerlink");
    !tag.self_closing && (listed(UNREAD, &name) || is_furniture && listed(CONTAINERS, &name))
}

fn unescape(written: &str) -> Cow<'_, str> {
    if !written.contains('&') {
        return written.into();
    }
    let pieces = Tokenizer::new(written).filter_map(|Ok(token)| match token {
        Token::String(text) => Some(String::from_utf8_lossy(&text).into_owned()),
        _ => None,
    });
    pieces.collect()
}

#[derive(Default)]
struct Reader {
    block: Block,
    /// The element whose text the block is, where that gives it a role: a heading, the title or a term.
    role: String,
    /// For the next text: a list item's bullet or number.
    marker: String,
    /// The open lists, with the next number of each that is ordered.
    lists: Vec<Option<usize>>,
    grid: Option<Grid>,
}

impl Reader {
    fn text(&mut self, written: &str, line: u32) {
        let (words, text) = (unescape(written.trim_end_matches('\n')), &mut self.block.text);
        if !words.trim().is_empty() {
            text.push(&take(&mut self.marker), line);
        }
        if self.block.code {
            let end = if written.ends_with('\n') { "\n" } else { "" };
            words.split_inclusive('\n').chain([end]).for_each(|code| text.push_code(code, line));
        } else {
            text.push(&words, line);
            text.gap(if written.ends_with('\n') { Gap::Wrap } else { Gap::None });
        }
    }

    fn start(&mut self, tag: &StartTag<usize>, cutter: &mut Cutter) {
        let name = &*String::from_utf8_lossy(&tag.name);
        let number = |key| attribute(tag, key).and_then(|value| value.trim().parse::<u16>().ok()).map(usize::from);
        // A table that holds headings or other tables only lays out the page.
        if name == "table" || heading_level(name).is_some() {
            self.end_table(cutter);
        }
        self.divide(name, cutter);
        match name {
            "table" => self.grid = Some(Grid::default()),
            "tr" => self.end_row(cutter),
            "td" | "th" if self.grid.is_some() => {
                self.end_cell(cutter);
                let spans = ["colspan", "rowspan"].map(|key| number(key).unwrap_or(1));
                self.grid.iter_mut().for_each(|grid| grid.open_cell(name == "td", spans));
            }
            "td" | "th" => self.end_block(cutter),
            "br" => self.block.text.gap(Gap::Line),
            "ul" | "dl" => self.lists.push(None),
            "ol" => self.lists.push(Some(number("start").unwrap_or(1))),
            "li" => {
                let next = self.lists.last_mut().and_then(Option::as_mut);
                self.marker = next.map_or("- ".into(), |next| format!("{}. ", std::mem::replace(next, *next + 1)));
            }
            _ if self.in_cell() => {}
            "pre" => self.block.code = true,
            "dt" | "title" => name.clone_into(&mut self.role),
            _ if heading_level(name).is_some() => name.clone_into(&mut self.role),
            _ => {}
        }
    }

    fn end(&mut self, name: &str, cutter: &mut Cutter) {
        match name {
            "table" => self.end_table(cutter),
            "li" => self.marker.clear(),
            _ => {}
        }
        self.divide(name, cutter);
        if matches!(name, "ul" | "ol" | "dl") {
            self.lists.pop();
        }
    }

    fn in_cell(&self) -> bool {
        self.grid.as_ref().is_some_and(Grid::in_cell)
    }

    /// Marks the edge of the element `name`.
    fn divide(&mut self, name: &str, cutter: &mut Cutter) {
        if !listed(BLOCKS, name) {
            return;
        }
        // Such wrappers inside a heading, a term or code do not end it.
        let is_wrapper = matches!(name, "div" | "p") && (self.block.code || !self.role.is_empty());
        if self.in_cell() || is_wrapper { self.block.text.gap(Gap::Space) } else { self.end_block(cutter) }
    }

    fn end_block(&mut self, cutter: &mut Cutter) {
        // A definition lies one step deeper than its term.
        let block = Block { depth: 2 * self.lists.len(), ..take(&mut self.block) };
        match &*take(&mut self.role) {
            "" => cutter.add(block),
            "title" => cutter.set_title(block.text.as_str()),
            "dt" => {
                let term = block.text.as_str().trim_end_matches(':').to_owned();
                cutter.add(Block { depth: block.depth.saturating_sub(1), ..block }.record(&term, Some(&term)));
            }
            heading => cutter.heading(heading_level(heading).unwrap_or(1), block.text),
        }
    }

    fn end_cell(&mut self, cutter: &mut Cutter) {
        match self.grid.as_mut().filter(|grid| grid.in_cell()) {
            Some(grid) => grid.close_cell(take(&mut self.block.text)),
            None => self.end_block(cutter),
        }
    }

    fn end_row(&mut self, cutter: &mut Cutter) {
        self.end_cell(cutter);
        self.grid.iter_mut().for_each(|grid| grid.end_row(cutter));
    }

    fn end_table(&mut self, cutter: &mut Cutter) {
        self.end_row(cutter);
        if let Some(grid) = self.grid.take() {
            grid.finish(cutter);
        }
    }
}

fn heading_level(name: &str) -> Option<u8> {
    name.strip_prefix('h')?.parse().ok().filter(|level| (1..=6).contains(level))
}
