//! Places in a reply the words that a copy gate took from the prompt.

use super::Reply;
use crate::record::Call;
use crate::text::marks;

impl Reply {
    /// Where the words that the last call copied stand in the reply, in characters, if the reply is that call's.
    pub fn copied(&self) -> Vec<[usize; 2]> {
        let Some(Call { output, usage, .. }) = self.calls.last() else { return Vec::new() };
        let (reply, own, mut from) = (&self.text, marks::strip(&self.text), 0);
        let runs = usage.copied.iter().take_while(|run| own.get(..run.end) == output.get(..run.end));
        // Marks only ever move a word on.
        let places = runs.filter_map(|run| {
            let earliest = reply.ceil_char_boundary(from.max(run.start));
            let start = earliest + reply[earliest..].find(output.get(run.clone())?)?;
            from = start + run.len();
            Some([start, from].map(|at| reply[..at].chars().count()))
        });
        places.collect()
    }
}
