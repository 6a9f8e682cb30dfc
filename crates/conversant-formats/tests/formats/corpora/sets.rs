//! Each set, in each of its forms.

use conversant_formats::Replies;

use super::{brief, cases, read};
use crate::support::{assert_refused, tar};

const EMPATHETIC: &str = "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\n";

#[test]
fn empathetic_dialogues_survive_stray_quotes_and_a_second_export() {
    let released = "h1,1,proud,I won,4,\"I won_comma_ at last,5|5|5_5|5|5,\nh1,2,proud,I won,9,A \"win\"!,5|5|5_5|5|5,,No|Yes\n\
        h1,3,proud,I won,4,Thanks,5|5|5_5|5|5,\n";
    for rows in [released.to_owned(), released.replace("A \"win\"!", "\"A \"\"win\"\"!\"")] {
        assert_eq!(
            cases("empatheticdialogues", &[("test.csv", format!("{EMPATHETIC}{rows}").as_bytes())]),
            ["h1#1 u:\"I won, at last => A \"win\"! emotion=proud situation=I won"]
        );
    }
    let shifted = format!("{EMPATHETIC}h1,1,proud,I won,4,\"I won, at last\",5|5|5_5|5|5,\n");
    assert_refused(read("empatheticdialogues", &[("test.csv", shifted.as_bytes())], "", None), "line 2: expected one");
}

#[test]
fn dailydialog_has_labels_where_its_files_give_them() {
    let text = ("dialogues_test.txt", &b"Hi . __eou__ Go away ! __eou__ Oh . __eou__\n"[..]);
    assert_eq!(
        cases("dailydialog", &[text]),
        ["dialogues_test:1#1 u:Hi . => Go away !", "dialogues_test:1#2 a:Hi . u:Go away ! => Oh ."]
    );
    let labelled =
        cases("dailydialog", &[text, ("dialogues_emotion_test.txt", b"0 1 5 \n"), ("dialogues_topic_test.txt", b"8")]);
    assert!(labelled[1].ends_with("=> Oh . emotion=anger topic=work"), "{labelled:?}");

    let parlai = br#"{"topic": "ordinary_life", "dialogue": [{"text": "Hi", "emotion": "no_emotion"}, {"text": "Ugh", "emotion": "anger"}]}"#;
    assert_eq!(
        cases("dailydialog", &[("test.json", parlai)]),
        ["test:1#1 u:Hi => Ugh emotion=neutral topic=ordinary life"]
    );
}

#[test]
fn personachat_keeps_its_roles_when_you_begin() {
    let text =
        b"1 your persona: i row.\n2 partner's persona: i knit.\n3 __SILENCE__\thello\n4 hi there\tnice day\t\tno|yes\n";
    assert_eq!(
        cases("personachat", &[("valid_both_original.txt", text)]),
        ["valid_both_original:1#2 a:hello u:hi there => nice day assistant-persona=i row. persona=i knit."]
    );
}

#[test]
fn opendialkg_gives_a_reply_only_the_assistants_paths() {
    let events = r#"[{"sender": "user", "metadata": {"path": [0.1, [], "Mine"]}}, {"sender": "user", "message": "Who?"},
        {"sender": "assistant", "metadata": {"text": "an aside"}},
        {"sender": "assistant", "metadata": {"path": [0.5, [["A", "wrote", "B"]], "A wrote B"]}},
        {"sender": "assistant", "message": "A did."}, {"sender": "user", "message": "Thanks"}]"#;
    let table = format!("Messages,User Rating\n\"{}\",\n", events.replace('"', "\"\""));
    assert_eq!(
        cases("opendialkg", &[("opendialkg.csv", table.as_bytes())]),
        ["opendialkg:1#1 u:Who? => A did. {A wrote B}"]
    );
    assert_refused(read("opendialkg", &[("test.csv", b"text\nHi\n")], "", None), "has no column `Messages`");
}

#[test]
fn a_wizard_who_opens_answers_nobody() {
    let json = br#"[{"chosen_topic": "Moss", "dialog": [{"speaker": "0_Wizard", "text": "Moss!"},
        {"speaker": "1_Apprentice", "text": "Roots?"},
        {"speaker": "0_Wizard", "text": "None.", "checked_sentence": {"chosen_1": "Moss has no roots."}}]}]"#;
    assert_eq!(
        cases("wizard-of-wikipedia", &[("test_topic_split.json", json)]),
        ["test_topic_split:1#2 a:Moss! u:Roots? => None. {Moss has no roots.} topic=Moss"]
    );
}

#[test]
fn cmu_dog_joins_a_speakers_messages_and_gives_the_section_on_screen() {
    let chat = br#"{"wikiDocumentIdx": 3, "history": [{"uid": "user2", "docIdx": 0, "text": "Hi"},
        {"uid": "user2", "docIdx": 0, "text": "Seen it?"}, {"uid": "user1", "docIdx": 0, "text": "No"},
        {"uid": "user2", "docIdx": 1, "text": "It sinks"}]}"#;
    let article = br#"{"wikiDocumentIdx": 3, "0": {"cast": ["A", "B"], "movieName": "Raft"}, "1": "The raft sinks."}"#;
    let files = [("dog/Conversations/test/0a_nopay.json", &chat[..]), ("dog/WikiData/Raft.json", article)];
    let expected = [
        "0a_nopay#1 u:Hi Seen it? => No {cast: A, B\nmovieName: Raft} topic=Raft",
        "0a_nopay#2 a:Hi Seen it? u:No => It sinks {The raft sinks.} topic=Raft",
    ];
    assert_eq!(cases("cmu-dog", &[("dog.tar", &tar(&files))]), expected);
    let one_split = read("cmu-dog", &files, "dog/Conversations/test", None).unwrap();
    assert_eq!(one_split.cases(Replies::Last).map(brief).collect::<Vec<_>>(), expected[1..]);
    assert_refused(read("cmu-dog", &files[..1], "", None), "needs article 3, from WikiData");
}

#[test]
fn ubuntu_keeps_only_true_replies() {
    let train = b"Context,Utterance,Label\nhi __eou__ help __eou__ __eot__ ,ask __eou__,1.0\nhi __eou__ __eot__ ,no __eou__,0\n";
    assert_eq!(cases("ubuntu", &[("train.csv", train)]), ["train:1#1 u:hi help => ask"]);
    let test = b"Context,Ground Truth Utterance,Distractor_0\nhi __eou__ __eot__ ,ask __eou__,no __eou__\n";
    assert_eq!(cases("ubuntu", &[("test.csv", test)]), ["test:1#1 u:hi => ask"]);
    let saved_again = b"Context;Ground Truth Utterance\r\nhi, all __eou__ __eot__ ;ask __eou__\r\n";
    assert_eq!(cases("ubuntu", &[("test.csv", saved_again)]), ["test:1#1 u:hi, all => ask"]);
    let json = br#"[{"dialogue_id": "3/1.tsv", "text": "hi\nask"}]"#;
    assert_eq!(cases("ubuntu", &[("dialogues_small.json", json)]), ["3/1#1 u:hi => ask"]);
}

#[test]
fn ubuntu_logs_are_read_from_all_their_folders() {
    let log = &b"2009-01-01T10:00\tn1\t\t\"help\n2009-01-01T10:00\tn1\t\tplease\n2009-01-01T10:01\tn2\tn1\task\n"[..];
    let inner = tar(&[("dialogs/4/1.tsv", log), ("dialogs/3/1.tsv", log)]);
    assert_eq!(
        cases("ubuntu", &[("all.tar", &tar(&[("ubuntu_dialogs.tar", &inner)]))]),
        ["3/1#1 u:\"help please => ask", "4/1#1 u:\"help please => ask"]
    );
}

#[test]
fn irc_lines_follow_their_links_and_all_others_are_the_user() {
    let log = b"[10:00] <n1> no sound\n=== n4 has joined\n[10:01] <n2> muted?\n[10:01] <n4> hello\n[10:02]  * n3 nods\n[10:03] <n1> it was\n";
    let files = [("dev/day.raw.txt", &log[..]), ("dev/day.annotation.txt", b"4 5 -\n1 1 -\n0 2 -\n3 3 -\n2 4 -\n")];
    assert_eq!(cases("ubuntu-irc", &files)[2..], ["day:0#3 a:no sound u:muted?\nn3 nods => it was"]);
    assert_refused(read("ubuntu-irc", &files[..1], "", None), "needs day.annotation.txt");
}

#[test]
fn the_knowee_release_gives_pairs_or_whole_conversations() {
    let pair = br#"[{"situation": "I won", "label": "proud", "dialogue": ["I won"], "response": "Good"}]"#;
    let whole = br#"[{"dialogue": ["Hi", "Hey", "Bye"], "speaker persona": ["i knit."], "emotion": ["calm"]}]"#;
    for set in ["knowee", "empatheticdialogues", "personachat", "opendialkg"] {
        assert_eq!(cases(set, &[("test.json", pair)]), ["test:1#1 u:I won => Good emotion=proud situation=I won"]);
        assert_eq!(cases(set, &[("val.json", whole)]), ["val:1#1 u:Hi => Hey persona=i knit."]);
    }
}

#[test]
fn our_own_dialogues_keep_their_messages_and_need_a_reference() {
    let lines = br#"{"id": 7, "dialogue": ["Hi"], "knowledge": "Greet.", "response": "Hey", "labels": {"mood": "calm"}}
        {"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "A"},
            {"role": "user", "content": "B"}, {"role": "assistant", "content": "C"}]}"#;
    let expected = ["7#1 u:Hi => Hey {Greet.} mood=calm", "own:2#2 s:Be brief. u:A u:B => C"];
    assert_eq!(cases("dialogues", &[("own.jsonl", lines)]), expected);

    let corpus = read("dialogues", &[("own.jsonl", lines)], "", None).unwrap();
    let saved: String = corpus.cases(Replies::Last).map(|case| serde_json::to_string(&case).unwrap()).collect();
    assert_eq!(cases("dialogues", &[("saved.jsonl", saved.as_bytes())]), expected);

    let unanswered = br#"{"dialogue": ["Hi", "Hey", "Well?"]}"#;
    assert_refused(read("dialogues", &[("own.jsonl", unanswered)], "", None), "give it in `response`");
}

#[test]
fn a_log_that_was_changed_in_saving_is_refused_with_its_line() {
    let irc = [("a.raw.txt", &b"[10:00] <n1> hi\n\n[10:01] <n2> ask\n"[..]), ("a.annotation.txt", b"0 0 -\n0 1 -\n")];
    assert_refused(read("ubuntu-irc", &irc, "", None), "line 2: expected a line that starts with");
    let quoted = b"\"10:00\"\t\"n1\"\t\"\"\t\"hi\"\n";
    assert_refused(read("ubuntu", &[("3/1.tsv", quoted)], "", None), "line 1: expected cells without quoting");
}
