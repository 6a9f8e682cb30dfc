//! Reads plain text: prose with `#` or underlined headings, man pages as they look on screen, and verbatim files.

use std::mem::replace;
use std::ops::RangeInclusive;

use super::layout::{Line, Paragraph, lines, wrap_width};
use crate::documents::block::Block;
use crate::documents::cutter::Cutter;
use crate::documents::text::Text;

/// The layout of a man page that was saved as text.
pub(super) struct Manual {
    /// How far the text is indented. Headings stand left of it.
    margin: usize,
    /// From the first heading to the last text. Outside lie the running header and footer, or a web site's menus.
    body: RangeInclusive<u32>,
}

impl Manual {
    /// Looks for a running header such as `TAR(1) ... TAR(1)`, and below it an indented NAME section.
    pub fn find(text: &str) -> Option<Self> {
        let mut top = lines(text).filter(|line| !line.text.is_empty()).take(50);
        let header = top.find(|line| {
            let page = line.text.strip_suffix(')').and_then(|page| page.rsplit_once('('));
            page.is_some_and(|(name, section)| !name.ends_with(' ') && section.starts_with(char::is_numeric))
        })?;
        let name = top.find(|line| heading_text(line).as_str().eq_ignore_ascii_case("name"))?;
        let margin = top.next().filter(|line| line.indent > name.indent)?.indent;
        let last = lines(text).filter(|line| !line.text.is_empty() && line.indent >= margin).last()?;
        Some(Self { margin, body: header.number + 1..=last.number })
    }

    fn heading_level(&self, line: &Line, next: Option<&Line>) -> Option<u8> {
        let is_above_text = line.is_above_indented(next) || next.is_some_and(|next| next.text.is_empty());
        // A wide table can start left of the margin too.
        let is_words = line.text.starts_with(|c: char| c.is_alphanumeric() || c.is_ascii_punctuation());
        (line.indent < self.margin && is_above_text && is_words).then_some(if line.indent == 0 { 2 } else { 3 })
    }
}

pub(super) fn read(text: &str, manual: Option<&Manual>, cutter: &mut Cutter) {
    let wrap = wrap_width(text);
    let mut lines = lines(text).filter(|line| manual.is_none_or(|page| page.body.contains(&line.number))).peekable();
    let mut paragraph: Option<Paragraph> = None;
    // As in reStructuredText, each new kind of underline is one level deeper.
    let mut underlines = Vec::new();
    while let Some(line) = lines.next()
        && !cutter.is_overfull()
    {
        if line.text.is_empty() || line.indent == 0 && is_rule(&line) {
            continue;
        }
        let mut level = hashes(&line).or_else(|| manual?.heading_level(&line, lines.peek()));
        if level.is_none()
            && let Some(underline) = lines.next_if(|next| underlines_it(&line, next))
        {
            let kind = underline.text.as_bytes()[0];
            if !underlines.contains(&kind) {
                underlines.push(kind);
            }
            level = underlines.iter().position(|&known| known == kind).map(|index| index as u8 + 1);
        }
        let fenced = manual.is_none() && line.text.starts_with("```") && !line.text[3..].contains('`');
        let is_prose = level.is_none() && !fenced;
        if is_prose && paragraph.as_mut().is_some_and(|paragraph| paragraph.take(line, lines.peek(), wrap)) {
            continue;
        }
        if let Some(ended) = replace(&mut paragraph, is_prose.then(|| Paragraph::new(line))) {
            cutter.add(ended.finish(is_prose.then_some(&line)));
        }
        if let Some(level) = level {
            cutter.heading(level, heading_text(&line));
        } else if fenced {
            cutter.add(fenced_code(line, &mut lines));
        }
    }
    if let Some(last) = paragraph {
        cutter.add(last.finish(None));
    }
}

/// Each run of lines between blank ones is a block of code.
pub(super) fn read_verbatim(text: &str, cutter: &mut Cutter) {
    let mut block = Block::code();
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        match line.trim() {
            "" => cutter.add(replace(&mut block, Block::code())),
            _ => block.text.push_code(line, number),
        }
    }
    cutter.add(block);
}

fn fenced_code<'a>(opening: Line<'a>, below: &mut impl Iterator<Item = Line<'a>>) -> Block {
    let mut block = Block { depth: opening.indent, fence: Some("```".to_owned()), ..Block::code() };
    for line in [opening].into_iter().chain(below) {
        block.text.push_code(&format!("{}\n", line.raw), line.number);
        if line.text == "```" && line.number > opening.number {
            break;
        }
    }
    block
}

/// The level of a heading such as `## Usage`.
fn hashes(line: &Line) -> Option<u8> {
    let level = line.raw.bytes().take_while(|&byte| byte == b'#').count();
    ((1..=6).contains(&level) && line.raw[level..].starts_with(' ')).then_some(level as u8)
}

fn heading_text(line: &Line) -> Text {
    let text = if hashes(line).is_some() { line.text.trim_start_matches('#') } else { line.text };
    // Pages that were saved from the web have a link to the top beside each heading.
    Text::new(text.strip_suffix("   top").unwrap_or(text), line.number)
}

/// A line such as `-----` or `* * *`.
fn is_rule(line: &Line) -> bool {
    let is_drawn_with = |mark| line.text.chars().all(|c| c == mark || c == ' ');
    line.text.len() >= 3 && "=-~^*_#".chars().any(is_drawn_with)
}

fn underlines_it(line: &Line, next: &Line) -> bool {
    let fits = next.text.len() * 2 >= line.text.chars().count() && !next.text.contains(' ');
    line.indent == 0 && next.indent == 0 && is_rule(next) && fits && !line.text.ends_with('.')
}
