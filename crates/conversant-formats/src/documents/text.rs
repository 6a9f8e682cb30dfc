//! Text that remembers the line, page or row that each word came from, so that any part of it can be cited.

use std::borrow::Cow;
use std::ops::Range;

/// What divides the next word from the last. Where several meet, the greatest wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    #[default]
    None,
    /// The end of a hard-wrapped line: a space, except in scripts that are written without them.
    Wrap,
    Space,
    Line,
}

#[derive(Default)]
pub(super) struct Text {
    string: String,
    chars: usize,
    /// The byte offset of the first word of each line, here or in the source, with its place in the source.
    marks: Vec<(usize, u32)>,
    gap: Gap,
}

impl Text {
    pub fn new(words: &str, place: u32) -> Self {
        let mut text = Self::default();
        text.push(words, place);
        text
    }

    pub fn as_str(&self) -> &str {
        self.string.trim_end()
    }

    pub fn chars(&self) -> usize {
        self.chars
    }

    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    pub fn gap(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    /// Makes the next word follow the last directly.
    pub fn close_gap(&mut self) {
        self.gap = Gap::None;
    }

    /// Adds `words` with their white space collapsed.
    pub fn push(&mut self, words: &str, place: u32) {
        for (index, word) in printable(words).split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            self.write(word, place);
        }
    }

    /// Adds hard-wrapped `words` that begin on `first_line`.
    pub fn push_lines(&mut self, words: &str, first_line: u32) {
        for (line, words) in (first_line..).zip(words.split('\n')) {
            if line > first_line {
                self.gap(Gap::Wrap);
            }
            self.push(words, line);
        }
    }

    /// Adds `code` that begins on `first_line`, with its lines and indentation.
    pub fn push_code(&mut self, code: &str, first_line: u32) {
        for (line, code) in (first_line..).zip(code.split_inclusive('\n')) {
            self.write(&printable(code), line);
            if self.is_empty() && code.ends_with('\n') {
                *self = Self::default();
            }
        }
    }

    pub fn append(&mut self, gap: Gap, other: &Self) {
        self.gap(gap);
        self.copy(other, 0..other.as_str().len());
    }

    pub fn slice(&self, range: Range<usize>) -> Self {
        let mut part = Self::default();
        let rest = self.string[range.clone()].trim_start_matches('\n');
        let start = range.end - rest.len();
        part.copy(self, start..start + rest.trim_end().len());
        part
    }

    /// The byte offsets at which a line starts, here or in the source.
    pub fn line_starts(&self) -> impl Iterator<Item = usize> {
        self.marks.iter().map(|&(offset, _)| offset)
    }

    /// The places of the first word and the last.
    pub fn places(&self) -> Option<[u32; 2]> {
        Some([self.marks.first()?.1, self.marks.last()?.1])
    }

    fn copy(&mut self, other: &Self, Range { mut start, end }: Range<usize>) {
        let first = other.marks.partition_point(|&(offset, _)| offset <= start).saturating_sub(1);
        for (index, &(_, place)) in other.marks.iter().enumerate().skip(first) {
            let stop = other.marks.get(index + 1).map_or(end, |&(next, _)| next.min(end));
            self.write(&other.string[start..stop], place);
            start = stop;
            if start == end {
                break;
            }
        }
    }

    fn write(&mut self, piece: &str, place: u32) {
        if piece.is_empty() {
            return;
        }
        let gap = match std::mem::take(&mut self.gap) {
            _ if self.is_empty() || self.string.ends_with('\n') => "",
            Gap::None => "",
            Gap::Wrap if self.string.ends_with(is_unspaced) && piece.starts_with(is_unspaced) => "",
            Gap::Wrap | Gap::Space => " ",
            Gap::Line => "\n",
        };
        self.string.push_str(gap);
        let indent = piece.len() - piece.trim_start().len();
        let same_line = !self.string.ends_with('\n') && self.marks.last().is_some_and(|&(_, last)| last == place);
        if indent < piece.len() && !same_line {
            self.marks.push((self.string.len() + indent, place));
        }
        self.string.push_str(piece);
        self.chars += gap.len() + piece.chars().count();
    }
}

/// Without colour codes and control characters: a quotation must not steer the terminal that shows it.
pub(super) fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if !text.contains(is_control) {
        return text.into();
    }
    let mut pieces = text.split("\x1b[");
    let first = pieces.next().unwrap_or_default();
    let is_parameter = |c: char| c.is_ascii_digit() || c == ';';
    let rest = pieces.map(|piece| piece.trim_start_matches(is_parameter).strip_prefix(['m', 'K']).unwrap_or(piece));
    [first].into_iter().chain(rest).collect::<String>().replace(is_control, " ").into()
}

/// Chinese and Japanese, with their punctuation.
pub(super) fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3000}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff00}'..='\u{ffef}')
}

/// Finds the line of a byte offset.
pub(super) struct LineIndex(Vec<usize>);

impl LineIndex {
    pub fn new(source: &str) -> Self {
        Self(source.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    pub fn line(&self, offset: usize) -> u32 {
        self.0.partition_point(|&end| end < offset) as u32 + 1
    }
}
