//! Reads PDF page by page. A PDF has only placed glyphs, so lines and paragraphs are found from the gaps between
//! them, and headings from their size.

mod direction;
mod widths;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use direction::{as_typed, is_leftward};
use pdf_extract::{Document, MediaBox, OutputDev, OutputError, Transform, decode_text_string};

use crate::documents::DocumentError;
use crate::documents::block::{Block, list_marker};
use crate::documents::cutter::Cutter;
use crate::documents::text::{Gap, Text};

/// In font sizes: the least gap between two words, and the least step to another line.
const WORD_GAP: f64 = 0.12;
const LINE_STEP: f64 = 0.6;

/// How much further apart than lines paragraphs are, and how much larger than the body a heading is.
const PARAGRAPH_STEP: f64 = 1.15;
const HEADING_SIZE: f64 = 1.15;

pub(super) fn read(bytes: &[u8], cutter: &mut Cutter) -> Result<(), DocumentError> {
    // Loading decrypts a file that opens without a password.
    let mut pdf = Document::load_mem(bytes).map_err(DocumentError::damaged)?;
    if pdf.is_encrypted() {
        return Err(DocumentError::Encrypted);
    }
    widths::spell_out_ranges(&mut pdf);
    let mut page = Typesetter::default();
    pdf_extract::output_doc(&pdf, &mut page).map_err(DocumentError::damaged)?;
    let Typesetter { mut lines, number: pages, glyphs, unknown_glyphs, .. } = page;
    lines.retain(|line| !line.text.trim().is_empty());
    if pages == 0 {
        return Err(DocumentError::damaged("no page was found"));
    } else if unknown_glyphs * 5 > glyphs {
        return Err(DocumentError::Garbled);
    } else if lines.is_empty() {
        return Err(DocumentError::Scanned);
    }
    cutter.set_title(&title(&pdf).unwrap_or_default());
    add_paragraphs(&lines, cutter);
    Ok(())
}

fn title(pdf: &Document) -> Option<String> {
    let info = pdf.trailer.get_deref(b"Info", pdf).ok()?.as_dict().ok()?;
    let title = decode_text_string(info.get_deref(b"Title", pdf).ok()?).ok()?;
    let placeholders = ["untitled", "(anonymous)", "microsoft word - "];
    Some(title).filter(|title| !placeholders.iter().any(|start| title.to_lowercase().starts_with(start)))
}

struct Line {
    text: String,
    page: u32,
    y: f64,
    /// Of its smallest letters, so that one large initial makes no heading.
    size: f64,
}

impl Line {
    fn points(&self) -> u32 {
        self.size.round() as u32
    }

    /// How far this lies below `above`, in hundredths of its size.
    fn step_from(&self, above: &Self) -> u32 {
        ((above.y - self.y) / self.size * 100.0) as u32
    }
}

/// Its edges and its font's size are measured along the baseline.
struct Glyph {
    text: String,
    start: f64,
    end: f64,
    em: f64,
}

/// Gathers glyphs into lines, in the order in which they are drawn.
#[derive(Default)]
struct Typesetter {
    lines: Vec<Line>,
    /// Of the current page.
    number: u32,
    /// Those of the last line, until it is complete.
    unset: Vec<Glyph>,
    glyphs: usize,
    unknown_glyphs: usize,
}

impl Typesetter {
    /// Gives the last line its text.
    fn set_line(&mut self) {
        let (Some(line), Some(first)) = (self.lines.last_mut(), self.unset.first()) else { return };
        let mut end = first.start;
        // Writers differ in the order in which they draw such a line, but not in where its glyphs land.
        let has_leftward = self.unset.iter().any(|glyph| glyph.text.contains(is_leftward));
        if has_leftward {
            self.unset.sort_by(|a, b| a.end.total_cmp(&b.end));
        }
        for glyph in self.unset.drain(..) {
            if glyph.start > end + WORD_GAP * glyph.em || glyph.start < end - glyph.em {
                line.text.push(' ');
            }
            // A ligature lists its letters as they were typed.
            match glyph.text.contains(is_leftward) {
                true => line.text.extend(glyph.text.chars().rev()),
                false => line.text.push_str(&glyph.text),
            }
            end = glyph.end;
        }
        if has_leftward {
            line.text = as_typed(&line.text);
        }
    }
}

impl OutputDev for Typesetter {
    fn begin_page(&mut self, number: u32, _: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Result<(), OutputError> {
        self.number = number;
        Ok(())
    }

    fn output_character(
        &mut self,
        at: &Transform,
        width: f64,
        _: f64,
        size: f64,
        glyph: &str,
    ) -> Result<(), OutputError> {
        // Measured along the baseline and across it, so that turned and flipped pages read like upright ones.
        let (wide, high) = (at.m11.hypot(at.m12), at.m21.hypot(at.m22));
        let (x, y) = ((at.m31 * at.m11 + at.m32 * at.m12) / wide, (at.m31 * at.m21 + at.m32 * at.m22) / high);
        let (em, size) = (size * wide, size * high);
        let on_line = |line: &Line| line.page == self.number && (line.y - y).abs() < LINE_STEP * size.max(line.size);
        if !self.lines.last().is_some_and(on_line) {
            self.set_line();
            self.lines.push(Line { text: String::new(), page: self.number, y, size });
        }
        let line = self.lines.last_mut().expect("a line has been started");
        if glyph.starts_with(char::is_alphabetic) && (line.y - y).abs() < 0.1 * size {
            line.size = line.size.min(size);
        }
        let is_unknown =
            |c: char| c.is_control() && !c.is_whitespace() || matches!(c, '\u{e000}'..='\u{f8ff}' | '\u{fffd}');
        self.glyphs += 1;
        let text = if glyph.is_empty() || glyph.contains(is_unknown) {
            self.unknown_glyphs += 1;
            ""
        } else {
            let ligatures = [("ﬀ", "ff"), ("ﬁ", "fi"), ("ﬂ", "fl"), ("ﬃ", "ffi"), ("ﬄ", "ffl")];
            ligatures.iter().find(|(one, _)| *one == glyph).map_or(glyph, |(_, letters)| letters)
        };
        self.unset.push(Glyph { text: text.to_owned(), start: x, end: x + width * em, em });
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        self.set_line();
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}

/// The value with the greatest total weight.
fn commonest(weighted: impl Iterator<Item = (u32, usize)>) -> u32 {
    let mut totals = BTreeMap::<u32, usize>::new();
    weighted.for_each(|(value, weight)| *totals.entry(value).or_default() += weight);
    totals.into_iter().max_by_key(|&(_, total)| total).map_or(0, |(value, _)| value)
}

fn add_paragraphs(lines: &[Line], cutter: &mut Cutter) {
    let body = commonest(lines.iter().map(|line| (line.points(), line.text.len())));
    // A line that ends inside a sentence shows the spacing within paragraphs.
    let wrapped = lines.windows(2).filter(|pair| pair[1].text.trim_start().starts_with(char::is_lowercase));
    let spacing = commonest(wrapped.map(|pair| (pair[1].step_from(&pair[0]), 1))).max(120);
    let is_large = |points: &u32| f64::from(*points) >= HEADING_SIZE * f64::from(body);
    let heading_sizes: BTreeSet<_> = lines.iter().map(Line::points).filter(is_large).collect();
    let words: HashSet<_> = lines.iter().flat_map(|line| line.text.split(|c: char| !c.is_alphabetic())).collect();

    let continues = |above: &Line, line: &Line| {
        let is_near = f64::from(line.step_from(above)) < PARAGRAPH_STEP * f64::from(spacing);
        let is_alike = above.points() == line.points() || !is_large(&above.points().max(line.points()));
        is_near && is_alike && list_marker(line.text.trim_start()).is_none()
    };
    for page in lines.chunk_by(|above, line| above.page == line.page) {
        for paragraph in page.chunk_by(continues) {
            let (text, points) = (unwrap(paragraph, &words), paragraph[0].points());
            if is_large(&points) && text.as_str().contains(char::is_alphabetic) {
                cutter.heading(heading_sizes.range(points..).take(6).count() as u8, text);
            } else {
                cutter.add(Block::prose(text));
            }
        }
        cutter.end_passage();
    }
}

/// Joins lines. A hyphen between two of them goes if the document elsewhere has the word without it.
fn unwrap(lines: &[Line], words: &HashSet<&str>) -> Text {
    let mut text = Text::default();
    for (index, line) in lines.iter().enumerate() {
        let whole = line.text.trim();
        let broken =
            whole.strip_suffix(['-', '\u{ad}', '\u{2010}']).filter(|start| start.ends_with(char::is_alphabetic));
        if let (Some(start), Some(next)) = (broken, lines.get(index + 1)) {
            let head = start.rsplit(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
            let tail = next.text.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
            text.push(
                if words.contains(&*format!("{head}{tail}")) && !tail.is_empty() { start } else { whole },
                line.page,
            );
        } else {
            text.push(whole, line.page);
            text.gap(Gap::Wrap);
        }
    }
    text
}
