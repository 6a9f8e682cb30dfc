//! Each data set in each of its layouts. The rows are made up.

use conversant_formats::{Dataset, Split};

use crate::support::{Files, assert_refused, folder, gzip, pairs, tar, zip};

#[track_caller]
fn assert_reads(dataset: Dataset, files: Files, path: &str, want: &[(&str, &str)], skipped: usize) {
    let set = dataset.read(&folder(files).path().join(path)).unwrap();
    assert_eq!((&pairs(&set)[..], set.skipped), (want, skipped), "{:?}", set.files);
}

#[test]
fn every_data_set_is_found_by_its_name_in_any_case() {
    for dataset in Dataset::ALL {
        assert_eq!(Dataset::named(&dataset.name().to_uppercase()), Some(dataset));
        assert!(dataset.downloads().iter().all(|address| address.starts_with("https://")));
    }
    assert_eq!(Dataset::ALL.map(Dataset::kind), ["emotion", "topic", "persona", "event", "world"]);
    assert_eq!(Dataset::named("emotion"), None);
}

#[test]
fn goemotions_ids_become_names_from_emotions_txt_or_the_built_in_list() {
    let rows = b"\"A \"\"fine\"\" mess\"\t1,2\tx1\nUnrated\t\tx2\n";
    assert_reads(Dataset::GoEmotions, &[("train.tsv", rows)], "", &[("A \"fine\" mess", "amusement, anger")], 1);
    let files: Files = &[("train.tsv", rows), ("emotions.txt", b"calm\nglee\nire")];
    assert_reads(Dataset::GoEmotions, files, "train.tsv", &[("A \"fine\" mess", "glee, ire")], 1);
}

#[test]
fn raw_goemotions_keeps_what_two_raters_agree_on_across_files() {
    const EMOTIONS: &str = "admiration,amusement,anger,annoyance,approval,caring,confusion,curiosity,desire,\
        disappointment,disapproval,disgust,embarrassment,excitement,fear,gratitude,grief,joy,love,nervousness,\
        optimism,pride,realization,relief,remorse,sadness,surprise,neutral";
    let file = |ratings: &[(&str, &[&str])]| {
        let rows = ratings.iter().map(|(text, chosen)| {
            let flags: String =
                EMOTIONS.split(',').map(|name| if chosen.contains(&name) { ",1" } else { ",0" }).collect();
            format!("{text},id-{text},7{flags}\n")
        });
        format!("text,id,rater_id,{EMOTIONS}\n{}", rows.collect::<String>()).into_bytes()
    };
    let first =
        file(&[("agreed", &["joy", "pride"]), ("disputed", &["fear"]), ("alone", &["neutral"]), ("unclear", &[])]);
    let second = file(&[("disputed", &["grief"]), ("agreed", &["joy"])]);
    let files: Files = &[("goemotions_1.csv", &first), ("goemotions_2.csv", &second)];
    assert_reads(Dataset::GoEmotions, files, "", &[("agreed", "joy"), ("alone", "neutral")], 2);
}

#[test]
fn dailydialog_gives_four_turns_and_the_topic_in_every_layout() {
    let (exam, fare) =
        ("A . __eou__ B . __eou__ C . __eou__ D . __eou__ E . __eou__\n", "Fare ? __eou__ Two . __eou__\n");
    let train = format!("{exam}{fare}Stray . __eou__\n");
    let corpus = format!("{}Held out . __eou__\n{exam}", fare.replace(" ?", "?"));
    let split = zip(&[("train/dialogues_train.txt", train.as_bytes())]);
    let release: Files = &[
        ("dd/train.zip", &split),
        ("dd/dialogues_text.txt", corpus.as_bytes()),
        ("dd/dialogues_topic.txt", b"6\n8\n3\n"),
    ];
    let json = br#"
        {"topic": "culture_and_educastion", "dialogue": [{"text": "A ."}, {"text": "B ."}, {"text": "C . D ."}]}
        {"topic": "tourism", "dialogue": ["Fare ?"], "response": "Two ."}
        {"topic": "", "dialogue": ["Stray ."]}"#;
    let own_topics: Files = &[
        ("train/dialogues_train.txt", train.as_bytes()),
        ("train/dialogues_topic_train.derived.txt", b"3\n6\n0\n"),
        ("dialogues_topic.txt", b"1\n1\n1\n"),
    ];
    let cases: [(Files, _); 6] = [
        (&[("ijcnlp_dailydialog.zip", &zip(release))], ""),
        (release, "dd/train.zip"),
        (&[("dd/train/dialogues_train.txt", train.as_bytes()), release[1], release[2]], "dd/train/dialogues_train.txt"),
        (own_topics, ""),
        (own_topics, "train/dialogues_train.txt"),
        (&[("dailydialog.tar.gz", &gzip(&tar(&[("train.json", json)])))], ""),
    ];
    for (files, path) in cases {
        let want = [("A . B . C . D .", "culture and education"), ("Fare ? Two .", "tourism")];
        assert_reads(Dataset::DailyDialog, files, path, &want, 1);
    }
}

#[test]
fn personachat_gives_each_speaker_their_own_turns_from_the_best_variant() {
    let both = b"1 your persona: i keep bees.\n2 your persona: i row.\n3 partner's persona: i bake.\n\
        4 __SILENCE__\thello\t\tno|hello\n5 want a bun ?\twith honey\t\twith honey|no\n\
        1 your persona: i sing.\n2 hi\tla la\n";
    let archive = gzip(&tar(&[
        ("personachat/train_self_original.txt", b"never read"),
        ("personachat/train_both_original.txt", both),
        ("personachat/train_both_revised_no_cands.txt", b"never read"),
        ("personachat/train_none_original.txt", b"never read"),
    ]));
    let want = [("want a bun ?", "i bake."), ("hello with honey", "i keep bees. i row."), ("la la", "i sing.")];
    assert_reads(Dataset::PersonaChat, &[("personachat.tgz", &archive)], "", &want, 0);
}

#[test]
fn personachat_is_read_from_the_knowee_release_too() {
    let pairs = b"Utterance:  hi bye\nPersona: i row.\n\nutterance: yo\nPersona: i bake.\n";
    let json =
        br#"[{"dialogue": ["hi", "yo", "bye"], "speaker persona": ["i row."], "listener persona": ["i bake."]}]"#;
    let cases: [(_, &[u8], _); 2] =
        [("process_persona.txt", pairs, Split::Train), ("val.json", json, Split::Validation)];
    for (name, bytes, split) in cases {
        assert_reads(Dataset::PersonaChat, &[(name, bytes)], "", &[("hi bye", "i row."), ("yo", "i bake.")], 0);
        assert_eq!(Dataset::PersonaChat.read(folder(&[(name, bytes)]).path()).unwrap().split, Some(split));
    }
}

#[test]
fn atomic_gives_one_example_an_event_from_its_first_real_answers() {
    let lists = br#"event,xAttr,xIntent,xNeed
PersonX flies a kite,[],"[""none""]",[]
PersonX sneezes,"[""ill""]","[""none""]",[]
PersonX flies a kite,[],"[""to have fun"", ""to rest""]","[""none"", ""Buy string.""]"
PersonX naps,[],[],"[""a sofa""]"
"#;
    let archive = gzip(&tar(&[("v4_atomic_all_agg.csv", b"never read"), ("v4_atomic_trn.csv", lists)]));
    let header = "Unnamed: 0\tprefix\tinput_text\ttarget_text\n";
    let some = format!("{header}1\txIntent\tPersonX flies a kite\tto have fun\n2\txAttr\tPersonX sneezes\till\n");
    let more = format!("{header}3\txNeed\tPersonX flies a kite\tbuy string\n4\txNeed\tPersonX naps\ta sofa\n");
    let cases: [Files; 2] = [
        &[("atomic_data.tgz", &archive)],
        &[("train_all_rels.tsv", some.as_bytes()), ("train_x.tsv", more.as_bytes())],
    ];
    let want = [
        ("PersonX flies a kite", "PersonX wants to have fun; PersonX needs to buy string"),
        ("PersonX naps", "PersonX needs a sofa"),
    ];
    for files in cases {
        assert_reads(Dataset::Atomic, files, "", &want, 1);
    }
}

#[test]
fn wizard_pairs_the_checked_sentence_with_what_is_being_answered() {
    let released = br#"[{"chosen_topic": "Owl", "dialog": [
        {"speaker": "0_Wizard", "text": "Owls!", "checked_sentence": {"chosen_Owl_0": "Owls are birds."}},
        {"speaker": "1_Apprentice", "text": "Do they hoot?", "retrieved_passages": [{"Owl": ["Unused."]}]},
        {"speaker": "0_Wizard", "text": "Some do.", "checked_sentence": {"self_Owl_3": "Many owls hoot."}},
        {"speaker": "1_Apprentice", "text": "Neat."},
        {"speaker": "0_Wizard", "text": "Yes.", "checked_sentence": {"no_passages_used": "no_passages_used"}},
        {"speaker": "0_Wizard", "text": "Bye.", "checked_sentence": {}}]}]"#;
    let archive = gzip(&tar(&[("data.json", b"never read"), ("topic_splits.json", b"{}"), ("train.json", released)]));
    let want = [("Owls!", "Owls are birds."), ("Do they hoot?", "Many owls hoot.")];
    assert_reads(Dataset::WizardOfWikipedia, &[("wizard_of_wikipedia.tgz", &archive)], "", &want, 2);

    let paired =
        br#"[{"meta": [["Many owls hoot."], []], "dialogue": [["Do they hoot?", "Some do."], ["Neat.", "Yes."]]}]"#;
    assert_reads(Dataset::WizardOfWikipedia, &[("fsb_valid.json", paired)], "", &want[1..], 1);
}

#[test]
fn a_file_that_is_not_what_it_should_be_is_refused_with_its_cause() {
    let turns: (&str, &[u8]) = ("dialogues_train.txt", b"Hi . __eou__\n");
    let cases: &[(Dataset, Files, &str)] = &[
        (
            Dataset::GoEmotions,
            &[("train.tsv", b"a\t0\tx\nb\t28\ty\n")],
            "line 2: expected a comment, a tab and label ids",
        ),
        (Dataset::GoEmotions, &[("goemotions_1.csv", b"text,id\na,b\n")], "line 1: expected a header"),
        (Dataset::DailyDialog, &[turns, ("dialogues_topic.txt", b"1\n")], "has no topics"),
        (Dataset::DailyDialog, &[turns, ("dialogues_topic_train.txt", b"1\n2\n")], "2 topics for 1 dialogues"),
        (Dataset::DailyDialog, &[turns, ("dialogues_topic_train.txt", b"11\n")], "line 1: expected a topic id"),
        (
            Dataset::PersonaChat,
            &[("train_both_original.txt", b"1 your persona: a\n2 b\n")],
            "line 2: expected a number",
        ),
        (Dataset::Atomic, &[("v4_atomic_trn.csv", b"event,xIntent,xNeed\na,b,c\n")], "line 2: expected a JSON list"),
        (Dataset::WizardOfWikipedia, &[("train.json", b"[{\"turns\": []}]")], "needs `dialog`"),
        (Dataset::Atomic, &[("train_x.tsv", b"prefix\tinput_text\ttarget_text\nxNeed.\ta\tb")], "expected a relation"),
        (Dataset::WizardOfWikipedia, &[("train.json", b"[]")], "gave no examples"),
    ];
    for (dataset, files, cause) in cases {
        assert_refused(dataset.read(folder(files).path()), cause);
    }
}

#[test]
fn a_table_that_a_spreadsheet_saved_again_gives_the_same_examples() {
    for table in [
        "prefix;input_text;target_text\nxNeed;PersonX naps;a sofa",
        "sep=|\nprefix|input_text|target_text\nxNeed|PersonX naps|a sofa",
        "\tprefix\tinput_text\ttarget_text\n0\t XNEED \tPersonX naps\ta sofa",
    ] {
        let want = [("PersonX naps", "PersonX needs a sofa")];
        assert_reads(Dataset::Atomic, &[("train_x.tsv", table.as_bytes())], "", &want, 0);
    }
}
