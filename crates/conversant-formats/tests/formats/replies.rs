use std::path::Path;

use conversant_formats::{read_lines, read_references, read_replies};

use crate::support::{assert_refused, utf16};

#[test]
fn every_form_of_a_file_gives_the_same_replies() {
    for (name, bytes) in [
        ("out.txt", &b"[1] Hi\n\nBye"[..]),
        ("out.txt", b"\xef\xbb\xbf[1] Hi\r\n\r\nBye\r\n"),
        ("out.txt", &utf16("[1] Hi\r\n\r\nBye\r\n")),
        ("-", b"{\"reply\": \"[1] Hi\", \"dropped\": []}\n{\"reply\": \"\"}\n\n{\"reply\": \"Bye\"}\n\n"),
        ("out", b"[\n {\"reply\": \"[1] Hi\"}, {\"reply\": \"\"}, {\"reply\": \"Bye\"}\n]"),
        ("out.json", br#"["[1] Hi", "", "Bye"]"#),
    ] {
        assert_eq!(read_replies(Path::new(name), bytes).unwrap(), ["[1] Hi", "", "Bye"].map(|text| Ok(text.into())));
    }
}

#[test]
fn a_failure_keeps_its_place_and_anything_else_is_refused_with_its_line() {
    let read = |text: &str| read_replies(Path::new("out"), text.as_bytes());
    let replies = read("{\"line\": 1, \"error\": \"too long\"}\n{\"reply\": \"Hi\"}").unwrap();
    assert_eq!(replies, [Err("too long".into()), Ok("Hi".into())]);
    assert_refused(read("{\"reply\": \"Hi\"}\n\n{\"text\": \"Hi\"}"), "out, line 3: expected an object with `reply`");
    assert_refused(read("[{\"reply\": \"Hi\"}, {\"reply\": 7}]"), "item 2: in `reply`");
}

#[test]
fn dialogues_serve_as_references_and_as_text() {
    let line = br#"{"conversation": "c7", "dialogue": ["Hi"], "response": "Hello"}"#;
    let reference = read_references(Path::new("gold"), &line[..]).unwrap().remove(0);
    assert_eq!([reference.dialogue.response.unwrap(), reference.conversation.unwrap()], ["Hello", "c7"]);
    assert_eq!(read_lines(Path::new("gold"), &line[..]).unwrap(), ["Hi", "Hello"]);
}
