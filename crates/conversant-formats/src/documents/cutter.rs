//! Makes passages from the headings and blocks of any format.
//!
//! A block passes through up to three stages, each of which holds text that comes later than the next one's:
//! the `entry` that gathers an option's paragraphs, the `lead` that waits for what it introduces, and the `open`
//! passage that short neighbours join.

use std::mem::take;

use super::block::{Block, SHORT, is_option};
use super::split::{LONG, parts};
use super::text::{Gap, Text};
use super::{DocumentError, Location, Passage, names};
use crate::limits;

/// Characters up to which neighbours are joined.
const JOINED: usize = 500;

/// Headings and tags above one passage. Every passage repeats them, so they must be few.
const TRAIL: usize = 8;

/// What the places in a [`Text`] count.
#[derive(Clone, Copy, Default)]
pub(super) enum Unit {
    #[default]
    Line,
    Page,
    Row,
    None,
}

/// A section ends at the next of the same or a lesser level.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Heading(u8),
    /// An entry at this depth that is too long for one passage.
    Entry(usize),
}

struct Section {
    level: Level,
    title: Text,
    /// Whether this or a section around it is a glossary.
    glossary: bool,
    /// Whether some passage bears the title.
    used: bool,
}

#[derive(Default)]
pub(super) struct Cutter {
    /// The title that the document gives itself, or else its first top heading.
    title: Option<String>,
    unit: Unit,
    glossary_file: bool,
    trail: Vec<Section>,
    entry: Vec<Block>,
    entry_chars: usize,
    lead: Text,
    open: Text,
    /// For the next passage.
    names: Vec<String>,
    passages: Vec<Passage>,
}

impl Cutter {
    pub fn new(unit: Unit, stem: &str) -> Self {
        Self { unit, glossary_file: names::is_glossary(stem), ..Self::default() }
    }

    /// Takes `title` for the document's, unless it is empty or there is one already.
    pub fn set_title(&mut self, title: &str) {
        let title = Text::new(title, 0);
        if self.title.is_none() && (1..=SHORT).contains(&title.chars()) {
            self.title = Some(title.as_str().to_owned());
        }
    }

    /// Starts a section. Level 1 is the top.
    pub fn heading(&mut self, level: u8, title: Text) {
        if title.is_empty() || title.chars() > SHORT {
            return self.add(Block::prose(title));
        }
        self.end_sections(level);
        if level <= 1 {
            self.set_title(title.as_str());
        }
        // A single letter divides the alphabet.
        let is_term = self.in_glossary() && title.chars() > 1 && !names::is_glossary(title.as_str());
        self.names = is_term.then(|| title.as_str().to_owned()).into_iter().collect();
        self.enter(Level::Heading(level), title);
    }

    /// Ends the current passage, and the sections of `level` and below.
    pub fn end_sections(&mut self, level: u8) {
        self.end_passage();
        self.leave(Level::Heading(level));
    }

    pub fn end_passage(&mut self) {
        self.end_entry();
        self.flush();
    }

    pub fn add(&mut self, block: Block) {
        if self.in_glossary() {
            names::glossary_entries(block).into_iter().for_each(|block| self.gather(block));
        } else {
            self.gather(block);
        }
    }

    /// Whether the document is sure to be refused, so that reading on would be wasted.
    pub fn is_overfull(&self) -> bool {
        self.passages.len() > limits::PASSAGES
    }

    pub fn finish(mut self) -> Result<(Option<String>, Vec<Passage>), DocumentError> {
        self.end_sections(0);
        match self.passages.len() {
            0 => Err(DocumentError::Empty),
            1..=limits::PASSAGES => Ok((self.title, self.passages)),
            _ => Err(DocumentError::TooManyPassages),
        }
    }

    fn in_glossary(&self) -> bool {
        self.trail.last().map_or(self.glossary_file, |section| section.glossary)
    }

    fn enter(&mut self, level: Level, title: Text) {
        let is_heading = matches!(level, Level::Heading(_));
        // Under a term, a colon no longer starts another.
        let glossary = is_heading && (self.in_glossary() || names::is_glossary(title.as_str()));
        self.trail.push(Section { level, title, glossary, used: !is_heading });
    }

    fn leave(&mut self, level: Level) {
        while self.trail.last().is_some_and(|section| section.level >= level) {
            self.flush();
            // A heading with nothing under it becomes text, so that its words are not lost.
            if let Some(Section { title, used: false, .. }) = self.trail.pop() {
                self.emit(&title, title.as_str().to_owned());
            }
        }
    }

    fn gather(&mut self, block: Block) {
        if block.text.is_empty() || self.is_overfull() {
            return;
        }
        if self.entry.first().is_none_or(|head| block.depth <= head.depth) {
            self.end_entry();
            self.leave(Level::Entry(block.depth));
            if block.tag.is_none() || self.trail.len() >= TRAIL {
                return self.place(block.introduces(), block);
            }
        }
        self.entry_chars += block.text.chars() + usize::from(!self.entry.is_empty());
        self.entry.push(block);
        if self.entry_chars > LONG {
            self.spread_entry();
        }
    }

    /// Takes the entry's first block and the rest, having made way for them.
    fn take_entry(&mut self) -> Option<(Block, Vec<Block>)> {
        self.entry_chars = 0;
        let mut rest = take(&mut self.entry);
        let mut head = (!rest.is_empty()).then(|| rest.remove(0))?;
        if head.alone {
            self.flush();
            self.names.append(&mut head.names);
        }
        Some((head, rest))
    }

    /// Places an entry that fits one passage as a single block.
    fn end_entry(&mut self) {
        let Some((mut entry, rest)) = self.take_entry() else { return };
        rest.iter().for_each(|block| entry.text.append(Gap::Line, &block.text));
        let alone = entry.alone;
        self.place(entry.introduces(), entry);
        if alone {
            self.flush();
        }
    }

    /// Makes a section of an entry that needs several passages, so that each of them says what it is about.
    fn spread_entry(&mut self) {
        let Some((head, rest)) = self.take_entry() else { return };
        self.emit_open();
        self.enter(Level::Entry(head.depth), Text::new(head.tag.as_deref().unwrap_or_default(), 0));
        self.place(true, head);
        rest.into_iter().for_each(|block| self.gather(block));
    }

    fn place(&mut self, introduces: bool, block: Block) {
        if introduces && self.lead.chars() + block.text.chars() <= SHORT {
            return self.lead.append(Gap::Line, &block.text);
        }
        let mut text = take(&mut self.lead);
        // Among its neighbours, a terse option is neither found nor told from them.
        let stands_alone = !block.code && (is_option(text.as_str()) || is_option(block.text.as_str()));
        if stands_alone || self.open.chars() + text.chars() + block.text.chars() >= JOINED {
            self.emit_open();
        }
        if block.text.chars() <= LONG {
            text.append(Gap::Line, &block.text);
            self.open.append(Gap::Line, &text);
            if stands_alone {
                self.emit_open();
            }
            return;
        }
        let whole = block.text.as_str();
        for range in parts(whole, block.code) {
            let fence = |cut: bool| block.fence.as_deref().filter(|_| cut);
            let (opening, closing) = (fence(range.start > 0), fence(range.end < whole.len()));
            text.append(Gap::Line, &block.text.slice(range));
            let lines: Vec<_> = [opening, Some(text.as_str()), closing].into_iter().flatten().collect();
            self.emit(&text, lines.join("\n"));
            text = Text::default();
        }
    }

    /// Emits all that waits, even a lead that found nothing to introduce.
    fn flush(&mut self) {
        let lead = take(&mut self.lead);
        self.place(false, Block::prose(lead));
        self.emit_open();
    }

    fn emit_open(&mut self) {
        let open = take(&mut self.open);
        self.emit(&open, open.as_str().to_owned());
    }

    fn emit(&mut self, source: &Text, text: String) {
        let Some(places @ [first, _]) = source.places() else { return };
        let location = match self.unit {
            Unit::Line => Location { lines: Some(places), ..Location::default() },
            Unit::Page => Location { page: Some(first), ..Location::default() },
            Unit::Row => Location { row: Some(first), ..Location::default() },
            Unit::None => Location::default(),
        };
        self.trail.iter_mut().for_each(|section| section.used = true);
        let titles = self.trail.iter().map(|section| section.title.as_str()).filter(|title| !title.is_empty());
        let heading = titles.collect::<Vec<_>>().join(" > ");
        self.passages.push(Passage { heading, text, location, names: take(&mut self.names) });
    }
}
