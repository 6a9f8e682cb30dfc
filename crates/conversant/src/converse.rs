//! An ordinary reply, which no document is asked to back.

use std::sync::LazyLock;

use regex::Regex;

use crate::backbone::collect;
use crate::cite::Written;
use crate::{Backbone, Call, Request, Result, Stage, StopReason, pattern};

/// No line of notes is longer without having shown its first label.
const LABEL_BYTES: usize = 40;

static NOTES: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[ [\w\x20]+ : [^\]\n]* \] (?: \s+ | $ )"));

/// A small model sometimes opens with a line of notes like those that it was shown. This takes that line off.
#[derive(Default)]
struct NotesFilter {
    held: String,
    is_past: bool,
}

impl NotesFilter {
    fn push(&mut self, text: &str, is_last: bool) -> String {
        self.held += text;
        if !self.is_past {
            let may_be_notes = self.held.starts_with('[') && (self.held.len() < LABEL_BYTES || self.held.contains(':'));
            let has_passed = self.held.split_once([']', '\n']).is_some_and(|(_, rest)| !rest.trim().is_empty());
            if may_be_notes && !has_passed && !is_last {
                return String::new();
            }
            (self.held, self.is_past) = (NOTES.replace(&self.held, "").into_owned(), true);
        }
        std::mem::take(&mut self.held)
    }
}

pub(crate) async fn reply(
    backbone: &dyn Backbone,
    request: Request,
    has_notes: bool,
    mut show: impl FnMut(&str),
) -> Result<Written> {
    let (mut filter, mut reply) = (NotesFilter { is_past: !has_notes, ..NotesFilter::default() }, String::new());
    let mut pass_on = |text: &str, is_last| {
        let text = filter.push(text, is_last);
        if !text.is_empty() {
            show(&text);
            reply += &text;
        }
    };
    let (output, usage) = collect(backbone.submit(vec![request]).remove(0), |text| pass_on(text, false)).await?;
    pass_on("", true);
    let ran_out = usage.finish == StopReason::Length;
    Ok(Written {
        reply,
        ran_out,
        calls: vec![Call { stage: Stage::Reply, kind: None, usage, output }],
        ..Written::default()
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_opening_line_of_notes_is_taken_off() {
        for (reply, want) in [
            ("[Emotion: relief | Topic: work]\nYou're welcome! [A: b]", "You're welcome! [A: b]"),
            ("[1, 2] is a list", "[1, 2] is a list"),
            ("[See: this](link)", "[See: this](link)"),
            ("[", "["),
        ] {
            let mut filter = super::NotesFilter::default();
            let shown: String = reply.chars().map(|character| filter.push(&character.to_string(), false)).collect();
            assert_eq!(shown + &filter.push("", true), want);
        }
    }
}
