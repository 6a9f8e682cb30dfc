//! Which files are read.

use conversant_formats::Split::{Test, Train, Validation};

use super::read;
use crate::support::{Files, assert_refused, gzip, tar};

const LINE: &[u8] = br#"{"dialogue": ["Hi"], "response": "Hey"}"#;

#[test]
fn a_split_is_told_by_its_file_or_its_folder_and_read_once() {
    let (packed, archive) = (gzip(LINE), tar(&[("dev.jsonl", LINE)]));
    let files: Files = &[
        ("dev.jsonl", LINE),
        ("dev.jsonl.gz", &packed),
        ("copy.tar", &archive),
        ("test/a.jsonl", LINE),
        ("more.jsonl", LINE),
    ];
    for (path, wanted, id, split) in [
        ("", Some(Validation), "dev:1", Some(Validation)),
        ("", Some(Test), "a:1", Some(Test)),
        ("", None, "more:1", None),
        ("test", None, "a:1", Some(Test)),
        ("more.jsonl", Some(Test), "more:1", None),
    ] {
        let corpus = read("dialogues", files, path, wanted).unwrap();
        assert_eq!((corpus.conversations.len(), &*corpus.conversations[0].id, corpus.split), (1, id, split));
    }
}

#[test]
fn nothing_is_read_in_place_of_what_was_asked_for() {
    let files: Files =
        &[("a/test.json", LINE), ("a/val.json", LINE), ("b/test_original.json", LINE), ("c/notes.txt", b"")];
    for (path, wanted, cause) in [
        ("a", Some(Train), "has no train split; ask for what it has: validation, test"),
        ("a", None, "ask for what it has: validation, test"),
        ("a/test.json", Some(Train), "has no train split"),
        ("", Some(Test), "name one of the two folders"),
        ("c", None, "holds no knowee files"),
        ("c/notes.txt", None, "gave no dialogue with a reply"),
    ] {
        assert_refused(read("knowee", files, path, wanted), cause);
    }
}

#[test]
fn empathetic_train_is_what_the_mixed_tables_hold_beyond_the_other_splits() {
    let held_out =
        |id| format!("conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval\n{id},1,sad,x,1,Hi,\n");
    let rows = ["h1", "h2", "h3"].map(|id| format!("{id},utterance,speaker,Hi\n{id},utterance,listener,\"Oh, no\"\n"));
    let (valid, test, mixed) =
        (held_out("h1"), held_out("h3"), format!("Dialog_ID,Type,Actor,Text\n{}", rows.concat()));
    let files = [("valid.csv", valid.as_bytes()), ("test.csv", test.as_bytes()), ("all/sad.csv", mixed.as_bytes())];
    let train = read("empatheticdialogues", &files, "", Some(Train)).unwrap().conversations;
    assert_eq!((train.len(), &*train[0].id, &*train[0].labels["emotion"][0]), (1, "h2", "sad"));
    assert_refused(read("empatheticdialogues", &files[1..], "", Some(Train)), "has no train split");
}
