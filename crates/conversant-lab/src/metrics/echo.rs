//! How often a reply only repeats something from the dialogue.

use conversant_formats::Role;

use crate::ngrams::Token;
use crate::words::bare_tokens;
use crate::{Item, Tally};

/// The share of a reply's words that must be one run copied from one message.
const COPIED_SHARE: f64 = 0.8;
/// A shorter run, such as "thank you", is an echo only if it is the whole message.
const SHORTEST_RUN: usize = 4;

pub(crate) fn tally(items: &[Item]) -> Tally {
    let echoes = items.iter().map(|item| {
        let reply = bare_tokens(item.reply);
        let mut said = item.history.iter().filter(|message| message.role != Role::System);
        (!item.history.is_empty()).then(|| said.any(|message| repeats(&reply, &bare_tokens(&message.content))))
    });
    Tally::share("echo", &format!("echo|share:{COPIED_SHARE}|run:{SHORTEST_RUN}|case:lower|rev:1"), echoes)
}

fn repeats(reply: &[Token], message: &[Token]) -> bool {
    let run = ((reply.len() as f64 * COPIED_SHARE).ceil() as usize).max(SHORTEST_RUN.min(message.len())).max(1);
    reply.windows(run).any(|words| message.windows(run).any(|said| said == words))
}
