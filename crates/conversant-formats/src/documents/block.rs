//! What every reader hands to the cutter: a paragraph, list item, row or piece of code.

use super::text::Text;

/// Characters in a heading, or in the lines that introduce a paragraph.
pub(super) const SHORT: usize = 200;

/// Characters in a label that many passages may repeat: a tag, a column's name or a key.
const LABEL: usize = 100;

#[derive(Default)]
pub(super) struct Block {
    pub text: Text,
    /// How far it is indented or nested, in any unit.
    pub depth: usize,
    /// Code is cut at its lines, not at sentences.
    pub code: bool,
    /// The fence that opens and closes the code, for the parts of a cut to repeat.
    pub fence: Option<String>,
    /// Makes this block and the deeper ones after it one entry, known by this label: an option's flags, say.
    pub tag: Option<String>,
    /// Whether its entry shares no passage with its neighbours.
    pub alone: bool,
    /// What its entry describes.
    pub names: Vec<String>,
}

impl Block {
    pub fn prose(text: Text) -> Self {
        Self { text, ..Self::default() }
    }

    pub fn code() -> Self {
        Self { code: true, ..Self::default() }
    }

    /// Starts an entry that is a passage of its own: a row, a record or a term.
    pub fn record(self, tag: &str, name: Option<&str>) -> Self {
        let names = name.filter(|name| label(name) == *name).map(str::to_owned).into_iter().collect();
        Self { tag: Some(label(tag).to_owned()), alone: true, names, ..self }
    }

    /// Starts an entry whose tag is the whole of this block.
    pub fn make_tag(&mut self) {
        self.tag = Some(label(self.text.as_str()).to_owned());
    }

    /// Whether this would be a tag, and not a sentence, if indented text followed it.
    pub fn could_be_tag(&self) -> bool {
        let text = self.text.as_str();
        let sentence = text.ends_with(['.', ':']) && !text.ends_with("...") && text.contains(' ');
        !self.code && (is_option(text) || self.text.chars() <= LABEL && !sentence && list_marker(text).is_none())
    }

    /// Whether it makes sense only with the next block.
    pub fn introduces(&self) -> bool {
        let text = self.text.as_str();
        let is_bare_tag = self.tag.as_deref() == Some(label(text)) && !text.contains('\n');
        is_bare_tag || text.ends_with([':', '：']) || is_option(text) && text.ends_with(',')
    }
}

/// As much of the first line of `text` as makes a label.
pub(super) fn label(text: &str) -> &str {
    let end = text.char_indices().enumerate().find(|&(count, (_, c))| count == LABEL || c == '\n');
    end.map_or(text, |(_, (offset, _))| &text[..offset])
}

/// Whether `text` starts with a flag such as `-x` or `--exclude`.
pub(super) fn is_option(text: &str) -> bool {
    text.starts_with('-') && text.trim_start_matches('-').starts_with(|c: char| !c.is_whitespace())
}

/// The bullet or number that `text` starts with.
pub(super) fn list_marker(text: &str) -> Option<&str> {
    let word = label(text).split_whitespace().next()?;
    let number = word.trim_start_matches('(').strip_suffix(['.', ')']);
    let numbered = number.is_some_and(|number| number.parse::<u8>().is_ok());
    (numbered || ["-", "*", "+", "•", "·", "◦", "▪", "●", "–"].contains(&word)).then_some(word)
}
