//! One dialogue, and streams of them.

use std::io::{self, Read};

use conversant_formats::{Dialogue, DialogueError, Message, limits, open, read_dialogues};
use proptest::prelude::*;

use crate::support::{assert_refused, folder, gzip, seeded, utf16};

/// Each number with its dialogue's last message, or `!` for an error.
fn outline(input: impl Read) -> String {
    let last = |dialogue: Dialogue| dialogue.messages.last().unwrap().content.clone();
    let items = read_dialogues(input).map(|(line, dialogue)| format!("{line}:{}", dialogue.map_or("!".into(), last)));
    items.collect::<Vec<_>>().join(" ")
}

#[test]
fn both_forms_give_messages_with_roles() {
    let (system, user, assistant) = (Message::system, Message::user, Message::assistant);
    for (json, want) in [
        (r#"{"dialogue": ["a"], "messages": null, "mood": 3}"#, vec![user("a")]),
        (r#"{"dialogue": ["a", "b"]}"#, vec![assistant("a"), user("b")]),
        (r#"{"dialogue": ["a", "b", "c"]}"#, vec![user("a"), assistant("b"), user("c")]),
        (r#"{"messages": [{"role": "developer", "content": "a", "name": "n"}]}"#, vec![system("a")]),
        (
            r#"{"messages": [{"role": "assistant", "content": [
                {"type": "text", "text": "a"}, {"type": "text", "text": "b"}]}]}"#,
            vec![assistant("a\nb")],
        ),
    ] {
        assert_eq!(Dialogue::from_json(json).unwrap(), Dialogue { messages: want, ..Dialogue::default() }, "{json}");
    }
}

#[test]
fn a_list_of_knowledge_is_joined_by_newlines() {
    let dialogue = Dialogue::from_json(r#"{"dialogue": ["a"], "knowledge": ["b", "c"]}"#).unwrap();
    assert_eq!(dialogue, Dialogue { knowledge: Some("b\nc".into()), ..Dialogue::from("a") });
}

#[test]
fn a_bad_dialogue_is_refused_with_its_cause() {
    for (json, cause) in [
        ("hello", "invalid JSON: expected value at column 1"),
        ("{", "pretty-printed"),
        (r#""hello""#, "expected an object with `messages` or `dialogue`"),
        (r#"{"text": "a"}"#, "expected an object with `messages` or `dialogue`"),
        (r#"{"dialogue": ["a"], "messages": []}"#, "keep one"),
        (r#"{"dialogue": []}"#, "no messages"),
        (r#"{"dialogue": [1]}"#, "in `dialogue`: invalid type: integer"),
        (r#"{"dialogue": ["a"], "knowledge": 1}"#, "in `knowledge`: expected a string or a list of strings"),
        (r#"{"messages": ["a"]}"#, "expected a message with `role` and `content`"),
        (r#"{"messages": [{"role": "tool", "content": "a"}]}"#, r#"the role "tool" is not supported"#),
        (r#"{"messages": [{"role": "user", "content": null}]}"#, "`content` must be a string"),
        (r#"{"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}"#, r#""image_url" is not supported"#),
    ] {
        assert_refused(Dialogue::from_json(json), cause);
    }
}

#[test]
fn dialogues_are_numbered_and_a_bad_one_costs_only_itself() {
    let (a, b) = (r#"{"dialogue": ["a"]}"#, r#"{"dialogue": ["b"]}"#);
    for (input, want) in [
        (Vec::new(), ""),
        (format!("\n \n{a}\n\n{b}").into(), "3:a 5:b"),
        (format!("\u{feff}{a}\r\n\r\n{b}\r\n").into(), "1:a 3:b"),
        (utf16(&format!("{a}\r\n{b}\r\n")), "1:a 2:b"),
        (format!("{a}\n{{\n[1]\n{b}").into(), "1:a 2:! 3:! 4:b"),
        ([b"{\"dialogue\": [\"\xe9\"]}\n", b.as_bytes()].concat(), "1:! 2:b"),
        (format!("\u{feff}\n [\n{a},\n\n7, {b}]").into(), "1:a 2:! 3:b"),
        (format!("[{a},").into(), "1:!"),
        ("[]".into(), ""),
    ] {
        assert_eq!(outline(&input[..]), want, "{}", String::from_utf8_lossy(&input));
    }
}

#[test]
fn an_overlong_line_is_refused_before_its_end_and_reading_goes_on() {
    assert_refused(read_dialogues(io::repeat(b'x')).next().unwrap().1, "longer than 8 MiB");
    let long = io::repeat(b'x').take(limits::LINE_BYTES + 100);
    assert_eq!(outline(long.chain(&b"\n{\"dialogue\": [\"a\"]}"[..])), "1:! 2:a");
}

#[test]
fn a_line_is_given_before_the_next_is_written() {
    let (reader, mut writer) = io::pipe().unwrap();
    let mut dialogues: Box<dyn Iterator<Item = _> + Send> = Box::new(read_dialogues(reader));
    for line in 1..=2 {
        io::Write::write_all(&mut writer, b"{\"dialogue\": [\"a\"]}\n").unwrap();
        assert!(matches!(dialogues.next(), Some((number, Ok(_))) if number == line));
    }
}

#[test]
fn a_gzipped_file_is_read_and_a_cut_one_ends_with_an_error() {
    let packed = gzip(b"{\"dialogue\": [\"a\"]}\n");
    let folder = folder(&[("whole.jsonl.gz", &packed), ("cut.jsonl.gz", &packed[..packed.len() - 4])]);
    assert_eq!(outline(open(&folder.path().join("whole.jsonl.gz")).unwrap()), "1:a");
    let last = read_dialogues(open(&folder.path().join("cut.jsonl.gz")).unwrap()).last();
    assert!(matches!(last, Some((_, Err(DialogueError::Io { .. })))), "{last:?}");
    assert_refused(open(folder.path()).map(drop), "is a directory");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_is_written_is_read_back(
        turns in prop::collection::vec((0..3usize, "(?s).{0,12}"), 1..4),
        (user, knowledge, response) in any::<(Option<String>, Option<String>, Option<String>)>(),
    ) {
        let roles = [Message::system, Message::user, Message::assistant];
        let messages = turns.into_iter().map(|(role, text)| roles[role](text)).collect();
        let dialogue = Dialogue { messages, user, knowledge, response };
        let line = serde_json::to_vec(&dialogue).unwrap();
        prop_assert_eq!(read_dialogues(&line[..]).next().unwrap().1.unwrap(), dialogue);
    }
}
