//! Test dialogues that a system has met before.

use conversant_formats::{Corpus, Seen};
use serde_json::json;

use super::read;

const TURNS: [&str; 4] =
    ["Where did you leave the blue umbrella?", "On the last tram to the harbour.", "Then ring the depot.", "Thanks!"];

fn corpus(turns: &[&str]) -> Corpus {
    let (response, dialogue) = turns.split_last().unwrap();
    let line = json!({"dialogue": dialogue, "response": response}).to_string();
    read("dialogues", &[("own.jsonl", line.as_bytes())], "", None).unwrap()
}

#[test]
fn a_training_conversation_matches_as_a_whole_however_it_is_written() {
    let shouted = TURNS.map(|turn| turn.to_uppercase().replace('?', " ?!"));
    for (training, removed) in [(&shouted.each_ref().map(String::as_str)[..], 1), (&TURNS[..3], 0)] {
        let (mut seen, mut test) = (Seen::default(), corpus(&TURNS));
        seen.add_corpus(&corpus(training));
        assert_eq!((test.remove_seen(&seen).len(), test.conversations.len()), (removed, 1 - removed));
    }
}

#[test]
fn an_example_matches_a_part_that_is_too_long_to_recur_by_chance() {
    let [ask, answer, advice, thanks] = TURNS;
    for (example, is_seen) in [
        (format!("{ask} {answer}"), true),
        (format!("{ask} {advice}"), true),
        (thanks.into(), false),
        (String::new(), false),
    ] {
        let mut seen = Seen::default();
        seen.add_examples([&example]);
        assert_eq!(seen.contains(&corpus(&TURNS).conversations[0]), is_seen, "{example:?}");
    }
}
