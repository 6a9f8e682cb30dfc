//! Ends a reply where it starts to recite its notes.

use crate::backbone::NOTES_OPENING;

#[derive(Default)]
pub(crate) struct RecitalFilter {
    /// What may yet turn out to open the notes.
    pub held: String,
    pub has_recited: bool,
}

impl RecitalFilter {
    /// What may be shown now that `text` has come.
    pub fn push(&mut self, text: &str) -> String {
        if self.has_recited {
            return String::new();
        }
        self.held += text;
        if let Some(start) = self.held.find(NOTES_OPENING) {
            self.has_recited = true;
            return std::mem::take(&mut self.held)[..start].trim_end().to_owned();
        }
        let undecided = self.held.rfind('(').filter(|&start| NOTES_OPENING.starts_with(&self.held[start..]));
        self.held.drain(..undecided.unwrap_or(self.held.len())).collect()
    }
}
