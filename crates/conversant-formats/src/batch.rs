//! Reads many dialogues from a stream. A bad line costs only itself, and no line waits for the next.

use std::io::{self, BufRead, Read};
use std::vec;

use serde_json::Value;

use crate::input::{read_at_most, text_stream};
use crate::{Dialogue, DialogueError, limits};

/// Reads one dialogue a line, lazily, so that a pipe is answered line by line.
///
/// Each comes with its 1-based line; blank lines are skipped but counted. Input that starts with `[` is instead one
/// JSON array, whose items are numbered from 1. Reading goes on after a bad dialogue, and ends when the input fails.
pub fn read_dialogues<R: Read>(input: R) -> impl Iterator<Item = (usize, Result<Dialogue, DialogueError>)> {
    Batch { input: text_stream(input), number: 0, state: State::Start }
}

struct Batch<R> {
    input: R,
    /// The line or item that was read last.
    number: usize,
    state: State,
}

enum State {
    /// Only white space so far.
    Start,
    Lines,
    /// Inside a line that has been refused for its length.
    LongLine,
    Items(vec::IntoIter<Value>),
    Done,
}

impl<R: BufRead> Iterator for Batch<R> {
    type Item = (usize, Result<Dialogue, DialogueError>);

    fn next(&mut self) -> Option<Self::Item> {
        while !matches!(self.state, State::Done) {
            let dialogue = self.step().unwrap_or_else(|cause| {
                self.state = State::Done;
                Some(Err(DialogueError::Io { cause }))
            });
            if let Some(dialogue) = dialogue {
                self.number += 1;
                return Some((self.number, dialogue));
            }
        }
        None
    }
}

/// The next dialogue, if this step reached one. Only the outer error ends the batch.
type Step = io::Result<Option<Result<Dialogue, DialogueError>>>;

impl<R: BufRead> Batch<R> {
    fn step(&mut self) -> Step {
        match &mut self.state {
            State::Start => match self.input.fill_buf()?.first().copied() {
                Some(b'[') => return self.array(),
                Some(byte) if byte.is_ascii_whitespace() => {
                    self.number += usize::from(byte == b'\n');
                    self.input.consume(1);
                }
                _ => self.state = State::Lines,
            },
            State::Lines => return self.line(),
            State::LongLine => {
                self.input.skip_until(b'\n')?;
                self.state = State::Lines;
            }
            State::Items(items) if items.len() > 0 => return Ok(items.next().map(Dialogue::from_value)),
            State::Items(_) | State::Done => self.state = State::Done,
        }
        Ok(None)
    }

    fn line(&mut self) -> Step {
        let mut line = Vec::new();
        let length = self.input.by_ref().take(limits::LINE_BYTES + 1).read_until(b'\n', &mut line)?;
        if length == 0 {
            self.state = State::Done;
            return Ok(None);
        }
        if length as u64 > limits::LINE_BYTES && !line.ends_with(b"\n") {
            self.state = State::LongLine;
            return Ok(Some(Err(DialogueError::LineTooLong)));
        }
        Ok(match str::from_utf8(&line).map(str::trim_end) {
            Ok("") => {
                self.number += 1;
                None
            }
            Ok(text) => Some(Dialogue::from_json(text)),
            Err(_) => Some(Err(DialogueError::NotText)),
        })
    }

    fn array(&mut self) -> Step {
        // Put the blank lines back, so that a syntax error gives the file's own line.
        let blank_lines = io::repeat(b'\n').take(std::mem::take(&mut self.number) as u64);
        self.state = State::Done;
        let Some(bytes) = read_at_most(blank_lines.chain(&mut self.input), limits::FILE_BYTES)? else {
            return Ok(Some(Err(DialogueError::ArrayTooLarge)));
        };
        let Ok(text) = str::from_utf8(&bytes) else { return Ok(Some(Err(DialogueError::NotText))) };
        match serde_json::from_str::<Vec<Value>>(text) {
            Ok(items) => self.state = State::Items(items.into_iter()),
            Err(cause) => return Ok(Some(Err(DialogueError::Array { cause }))),
        }
        Ok(None)
    }
}
