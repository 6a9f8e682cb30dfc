//! An ordinary reply, which no document is asked to back.

use crate::backbone::collect;
use crate::cite::Written;
use crate::{Backbone, Call, Event, Request, Result, Stage, StopReason};

/// A shorter message, such as "Good morning!", may well be answered with itself.
const ECHO_WORDS: usize = 4;

/// A small model sometimes opens with the user's whole message, and once it has, does so at every later turn.
/// This takes such an echo off a reply that goes on after it.
struct EchoFilter<'a> {
    /// `None` once the reply is past it.
    message: Option<&'a str>,
    held: String,
}

impl<'a> EchoFilter<'a> {
    fn new(message: Option<&'a str>) -> Self {
        let message = message.map(str::trim).filter(|message| message.split_whitespace().count() >= ECHO_WORDS);
        Self { message, held: String::new() }
    }

    fn push(&mut self, text: &str, is_last: bool) -> String {
        self.held += text;
        if let Some(message) = self.message {
            let rest = self.held.strip_prefix(message);
            if !is_last && (message.starts_with(&self.held) || rest.is_some_and(|rest| rest.trim().is_empty())) {
                return String::new();
            }
            self.message = None;
            if let Some(rest) =
                rest.filter(|rest| message.ends_with(['.', '!', '?']) && rest.starts_with(char::is_whitespace))
            {
                self.held = rest.trim_start().to_owned();
            }
        }
        std::mem::take(&mut self.held)
    }
}

/// The reply does not open with `unechoed`.
pub(crate) async fn reply(
    backbone: &dyn Backbone,
    request: Request,
    unechoed: Option<&str>,
    show: &mut impl FnMut(Event),
) -> Result<Written> {
    let (mut filter, mut written) = (EchoFilter::new(unechoed), Written::default());
    let pass_on = |event: Event| match event {
        Event::Text(text) => written.say(&filter.push(text, false), show),
        other => show(other),
    };
    let (output, usage) = collect(backbone.submit(vec![request]).remove(0), pass_on).await?;
    written.say(&filter.push("", true), show);
    let ran_out = usage.finish == StopReason::Length;
    Ok(Written { ran_out, calls: vec![Call { stage: Stage::Reply, kind: None, usage, output }], ..written })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_whole_opening_echo_with_more_after_it_is_taken_off() {
        for (message, reply, want) in [
            ("I live in York.", "I live in York. What a city!", "What a city!"),
            ("I live in York.", "I live in a computer.", "I live in a computer."),
            ("I live in York.", "I live in York.", "I live in York."),
            ("Once upon a time", "Once upon a time there was", "Once upon a time there was"),
            ("Good morning!", "Good morning! Hello.", "Good morning! Hello."),
        ] {
            let mut filter = super::EchoFilter::new(Some(message));
            let shown: String = reply.chars().map(|character| filter.push(&character.to_string(), false)).collect();
            assert_eq!(shown + &filter.push("", true), want);
        }
    }
}
