//! Holds a reply back for as long as it only repeats the conversation or its notes. A small model often does, and
//! once it has, does so at every later turn.

use std::sync::LazyLock;

use conversant_formats::letters_and_digits;
use regex::Regex;

use crate::backbone::REMEMBERED;
use crate::text::pattern;
use crate::{Conversation, Role};

/// A shorter message, such as "Good morning!" or "Yes.", may well be said again, unless it was a question.
const ECHO_WORDS: usize = 4;
/// An echo may have so many words of its own, or a fifth.
const OWN_WORDS: usize = 2;
/// Longer texts are copied on purpose.
const MESSAGE_BYTES: usize = 600;
const RECENT_MESSAGES: usize = 24;

/// A message that may be answered well with words that have been said.
static WANTS_A_COPY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"\b (?: repeat|again|say|said|quote|copy|print|echo|spell|correct|fix|proofread|rewrite|rephrase|format|edit
            |translate|remind|recap
            | (?:first|last|previous) \s+ (?:message|thing|question|answer|reply|sentence|line) ) \b
          | \w \s+ \w+ : | ["“\n]"#,
    )
});

#[derive(Default)]
pub(crate) struct EchoFilter {
    /// The words of each text; none once the reply has been let through.
    said: Vec<Vec<String>>,
    last_message: String,
    held: String,
}

fn words(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_alphanumeric()).map(letters_and_digits).filter(|word| !word.is_empty()).collect()
}

/// The length of the longest run of `reply` that is also in `said`.
fn shared_run(reply: &[String], said: &[String]) -> usize {
    let starts = (0..reply.len()).flat_map(|own| (0..said.len()).map(move |other| (own, other)));
    starts
        .map(|(own, other)| reply[own..].iter().zip(&said[other..]).take_while(|(a, b)| a == b).count())
        .max()
        .unwrap_or(0)
}

pub(crate) fn wants_a_copy(message: &str) -> bool {
    WANTS_A_COPY.is_match(message)
}

impl EchoFilter {
    pub fn new(Conversation { messages, .. }: &Conversation) -> Self {
        let Some(last) = messages.last().filter(|last| last.role == Role::User && !wants_a_copy(&last.content)) else {
            return Self::default();
        };
        let notes = last.notes.iter().filter(|note| note.label == REMEMBERED).map(|note| &note.text);
        let texts = messages.iter().rev().take(RECENT_MESSAGES).map(|message| &message.content).chain(notes);
        let is_old_question = |text: &String| text.trim_end().ends_with('?') && *text != last.content;
        let said = texts
            .filter(|text| text.len() <= MESSAGE_BYTES)
            .filter_map(|text| Some(words(text)).filter(|said| said.len() >= ECHO_WORDS || is_old_question(text)));
        Self { said: said.collect(), last_message: last.content.trim().to_owned(), held: String::new() }
    }

    /// What may be shown now that `text` has come.
    pub fn push(&mut self, text: &str) -> String {
        self.held += text;
        if self.said.is_empty() || self.held.len() > 2 * MESSAGE_BYTES {
            return self.release();
        }
        let (reply, copied) = self.copied();
        // The last word may be unfinished.
        if reply - copied <= 1 + OWN_WORDS.max(reply / 5) { String::new() } else { self.release() }
    }

    /// Whether all that has come is an echo.
    pub fn is_echo(&self) -> bool {
        let (reply, copied) = self.copied();
        copied >= ECHO_WORDS && 4 * copied >= 3 * reply || reply > 0 && self.said.contains(&words(&self.held))
    }

    /// What is held, without an opening that is the user's whole message.
    pub fn release(&mut self) -> String {
        let (held, message) = (std::mem::take(&mut self.held), std::mem::take(&mut self.last_message));
        self.said.clear();
        let is_sentence = message.ends_with(['.', '!', '?']) && words(&message).len() >= ECHO_WORDS;
        let rest = held.strip_prefix(&message).filter(|rest| is_sentence && rest.starts_with(char::is_whitespace));
        rest.map(str::trim_start).filter(|rest| !rest.is_empty()).unwrap_or(&held).to_owned()
    }

    /// How many words are held, and the longest run of them that has been said.
    fn copied(&self) -> (usize, usize) {
        let reply = words(&self.held);
        (reply.len(), self.said.iter().map(|said| shared_run(&reply, said)).max().unwrap_or(0))
    }
}
