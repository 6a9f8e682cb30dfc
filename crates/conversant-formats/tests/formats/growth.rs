//! Shapes of input on which a careless reader takes quadratic time. Each would then take minutes.

use std::time::{Duration, Instant};

use conversant_formats::{Corpus, DialogueSet, Seen, parse_table};
use serde_json::json;

use crate::support::{Files, folder};

const MANY: usize = 50_000;

#[track_caller]
fn promptly<T>(work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    assert!(start.elapsed() < Duration::from_secs(20), "it took {:?}", start.elapsed());
    result
}

fn read(set: DialogueSet, files: Files) -> Corpus {
    set.read(folder(files).path(), None).unwrap()
}

#[test]
fn a_header_may_be_padded_with_many_empty_cells() {
    let table = format!("content,knowledge{}\n{}", ",".repeat(MANY), "a,b\n".repeat(MANY));
    assert_eq!(promptly(|| parse_table("t.csv", table.as_bytes())).unwrap().skipped, MANY - 1);
}

#[test]
fn a_long_conversation_may_be_linked_backwards_and_searched_for_examples() {
    let log = format!("[10:00] <a> {}\n[10:00] <b> no\n", "really ".repeat(30)).repeat(MANY / 2);
    let links: String = (1..MANY).rev().map(|line| format!("{} {line} -\n", line - 1)).collect();
    let files = [("a.raw.txt", log.as_bytes()), ("a.annotation.txt", links.as_bytes())];
    let conversation = &promptly(|| read(DialogueSet::UbuntuIrc, &files)).conversations[0];
    assert_eq!(conversation.utterances.len(), MANY);

    let mut seen = Seen::default();
    seen.add_examples(["Something that nobody in this conversation has ever said."]);
    assert!(!promptly(|| seen.contains(conversation)));
}

#[test]
fn one_turn_may_draw_on_many_facts() {
    let answer =
        |fact| json!({"sender": "assistant", "message": "b", "metadata": {"path": [0, 0, format!("fact {fact} ok")]}});
    let events = [json!({"sender": "user", "message": "a"})].into_iter().chain((0..MANY).map(answer));
    let table = format!("Messages\n\"{}\"", json!(Vec::from_iter(events)).to_string().replace('"', "\"\""));
    let corpus = promptly(|| read(DialogueSet::OpenDialKg, &[("test.csv", table.as_bytes())]));
    assert_eq!(corpus.conversations[0].utterances[1].knowledge.as_ref().unwrap().lines().count(), MANY);
}
