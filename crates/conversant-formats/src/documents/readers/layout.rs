//! Finds paragraphs and tagged entries in plain text from its layout alone.
//! Blank lines may be missing, so a paragraph also ends where the next word would have fitted on the line.

use crate::documents::block::{Block, is_option, label, list_marker};
use crate::documents::text::{Gap, Text};

/// Nobody wraps text wider than this: such a line is a whole paragraph.
const WIDEST_WRAP: usize = 130;

/// A line this short was not broken for its length.
const NARROWEST_WRAP: usize = 30;

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub number: u32,
    pub raw: &'a str,
    /// Without the white space around it.
    pub text: &'a str,
    pub indent: usize,
    width: usize,
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    (1..).zip(text.lines()).map(|(number, raw)| {
        let margin = raw.chars().take_while(|c| c.is_whitespace());
        let indent = margin.fold(0, |column, c| if c == '\t' { column / 8 * 8 + 8 } else { column + 1 });
        Line { number, raw, text: raw.trim(), indent, width: indent + raw.trim().chars().count() }
    })
}

impl<'a> Line<'a> {
    pub fn words(&self) -> Text {
        Text::new(self.text, self.number)
    }

    pub fn is_above_indented(&self, next: Option<&Self>) -> bool {
        next.is_some_and(|next| !next.text.is_empty() && next.indent > self.indent)
    }

    /// The text left of `column`, if a word starts there: the bullet or tag that later lines hang beside.
    fn left_of(&self, column: usize) -> Option<&'a str> {
        let (offset, c) = self.text.char_indices().nth(column.checked_sub(self.indent)?)?;
        Some(&self.text[..offset]).filter(|left| left.ends_with(' ') && c != ' ')
    }
}

/// The width that `text` is wrapped at, unless it is not.
pub(super) fn wrap_width(text: &str) -> Option<usize> {
    let widths = lines(text).map(|line| line.width).filter(|&width| width >= NARROWEST_WRAP);
    let mut widths: Vec<_> = widths.take(2000).collect();
    widths.sort_unstable();
    // Addresses and tables stick out, so the longest lines do not count.
    widths.get(widths.len() * 9 / 10).copied().filter(|&width| width <= WIDEST_WRAP)
}

pub(super) struct Paragraph<'a> {
    block: Block,
    first: Line<'a>,
    last: Line<'a>,
}

impl<'a> Paragraph<'a> {
    pub fn new(line: Line<'a>) -> Self {
        Self { block: Block { depth: line.indent, ..Block::prose(line.words()) }, first: line, last: line }
    }

    /// Takes `line` if it continues this paragraph. `next` is the line after it.
    pub fn take(&mut self, line: Line<'a>, next: Option<&Line>, wrap: Option<usize>) -> bool {
        let continues = line.number == self.last.number + 1 && self.is_continued_by(&line, next, wrap);
        if continues {
            self.note_tag(&line);
            self.block.text.append(Gap::Wrap, &line.words());
            self.block.depth = self.block.depth.min(line.indent);
            self.last = line;
        }
        continues
    }

    /// `next` is the line that follows, if that is text.
    pub fn finish(mut self, next: Option<&Line>) -> Block {
        if let Some(next) = next {
            self.note_tag(next);
        }
        let bare_flags = is_option(self.first.text) && label(self.first.text).split(' ').count() <= 2;
        let heads = self.first.is_above_indented(next) || bare_flags;
        if heads && self.block.tag.is_none() && self.is_one_line() && self.block.could_be_tag() {
            self.block.make_tag();
        }
        self.block
    }

    fn is_one_line(&self) -> bool {
        self.first.number == self.last.number
    }

    /// Notes a tag that shares its line with the description, as in `-c     sort by time`.
    fn note_tag(&mut self, below: &Line) {
        if self.is_one_line()
            && let Some(tag) = self.first.left_of(below.indent)
            && (tag.ends_with("  ") && list_marker(tag).is_none() || is_option(tag) && !tag.ends_with(", "))
        {
            self.block.tag = Some(label(tag.trim_end()).to_owned());
        }
    }

    fn is_continued_by(&self, line: &Line, next: Option<&Line>, wrap: Option<usize>) -> bool {
        let last = &self.last;
        let word = line.text.chars().take_while(|&c| c != ' ').count();
        let is_full = wrap.is_some_and(|wrap| last.width + 1 + word > wrap);
        let is_finished = last.text.ends_with(['.', ':', '!', '?', '。', '：']);
        // People wrap less evenly than programs do.
        let is_nearly_full = wrap.is_some_and(|wrap| last.width * 4 >= wrap * 3);
        let is_mid_sentence = line.text.starts_with(char::is_lowercase) && last.width - last.indent >= NARROWEST_WRAP;
        // Lines that start alike are a list, such as the forms of a command.
        let is_parallel = line.text.split(' ').next() == last.text.split(' ').next();
        let runs_on = is_full || !is_finished && !is_parallel && (is_nearly_full || is_mid_sentence);
        let looks_like_tag = is_option(line.text) || line.text.contains("   ") || line.is_above_indented(next);

        if !runs_on || list_marker(line.text).is_some() {
            false
        } else if line.indent > last.indent {
            self.is_one_line() && last.left_of(line.indent).is_some()
        } else if line.indent < last.indent {
            // Books indent a paragraph's first line.
            self.is_one_line() && line.indent == 0 && !is_finished && !looks_like_tag
        } else {
            let after_entry = self.is_one_line() && (is_option(last.text) || last.text.contains("   "));
            !(looks_like_tag && (is_finished || after_entry))
        }
    }
}
