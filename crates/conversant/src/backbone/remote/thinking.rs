//! Parts a reply from the `<think>` block that some servers leave at its start.

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

#[derive(Default)]
pub(super) struct Thinking {
    state: State,
    /// What may yet turn out to be a tag.
    held: String,
}

#[derive(Default, PartialEq)]
enum State {
    #[default]
    Start,
    Inside,
    /// Past the block, and before the reply's first character.
    Between,
    Reply,
}

impl Thinking {
    /// The reasoning and the reply that `text` adds.
    pub fn push(&mut self, text: &str, is_last: bool) -> (String, String) {
        let mut reasoning = String::new();
        self.held += text;
        if self.state == State::Start {
            if let Some(inside) = self.held.trim_start().strip_prefix(OPEN) {
                (self.held, self.state) = (inside.to_owned(), State::Inside);
            } else if is_last || !OPEN.starts_with(self.held.trim_start()) {
                self.state = State::Reply;
            }
        }
        if self.state == State::Inside {
            let close = self.held.find(CLOSE);
            let partial = self.held.rfind('<').filter(|&at| !is_last && CLOSE.starts_with(&self.held[at..]));
            reasoning = self.held.drain(..close.or(partial).unwrap_or(self.held.len())).collect();
            if close.is_some() {
                (self.held, self.state) = (self.held.split_off(CLOSE.len()), State::Between);
            }
        }
        if self.state == State::Between {
            self.held = self.held.trim_start().to_owned();
            self.state = if self.held.is_empty() { State::Between } else { State::Reply };
        }
        (reasoning, if self.state == State::Reply { std::mem::take(&mut self.held) } else { String::new() })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_an_opening_block_is_reasoning_however_the_text_is_split() {
        for (text, reasoning, reply) in [
            ("\n<think>a < b</think>\n\nJoy <think>", "a < b", "Joy <think>"),
            ("<think>cut </thi", "cut </thi", ""),
            ("<thing> é", "", "<thing> é"),
            ("<", "", "<"),
        ] {
            for size in 1..=text.len() {
                let (mut thinking, characters) = (super::Thinking::default(), text.chars().collect::<Vec<_>>());
                let parts = characters.chunks(size).map(|part| (String::from_iter(part), false));
                let parts = parts.chain([(String::new(), true)]).map(|(part, last)| thinking.push(&part, last));
                assert_eq!(parts.collect::<(String, String)>(), (reasoning.into(), reply.into()), "{text} by {size}");
            }
        }
    }
}
