use std::io::{BufRead, BufReader};

use serde_json::json;

use crate::support::Home;

const REFERENCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../conversant-nn/tests/references");
/// For the tiny encoder, whose steps take a millisecond.
const TINY: &str = "--encoder tiny --set decoder-heads=2 --set decoder-inner-width=10 --set knowledge-tokens=16 \
                    --set history-tokens=16 --set reply-tokens=8 --set batch=4";

fn copy_into(home: &Home, from: &str, to: &str) {
    std::fs::create_dir_all(home.path(to)).unwrap();
    for file in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), home.path(to).join(file.file_name())).unwrap();
    }
}

fn home() -> Home {
    let home = Home::new();
    home.write("config.toml", "method = 'bert2trans'");
    copy_into(&home, &format!("{REFERENCES}/tiny-bert2trans"), "tiny");
    let words = ["zo", "list", "disk", "which", "what", "hello", "never"];
    let lines = words.iter().flat_map(|one| words.map(|other| (one, other))).map(|(one, other)| {
        format!(
            "{}\n",
            json!({ "dialogue": [format!("{other}?")], "knowledge": one, "response": format!("Use {one}.") })
        )
    });
    home.write("data.jsonl", &String::from_iter(lines));
    home
}

fn train(more: &str) -> String {
    format!("train --data data.jsonl {TINY} {more}")
}

#[test]
fn a_run_that_is_killed_resumes_to_the_same_model() {
    let (home, budget) = (home(), "--epochs 60 --set patience=99");
    home.run(&train(&format!("--out whole {budget}")), "").ok();
    let mut child = home.command(&train(&format!("--out killed {budget}"))).spawn().unwrap();
    BufReader::new(child.stderr.take().unwrap()).lines().find(|line| line.as_ref().unwrap().starts_with("step 100,"));
    child.kill().and_then(|()| child.wait()).unwrap();

    home.run(&train("--out killed"), "").fails_with("pass --resume");
    copy_into(&home, home.path("killed").to_str().unwrap(), "cut");
    std::fs::remove_file(home.path("cut/model.safetensors")).unwrap();
    home.run("ask Hi --model cut", "").fails_with("no weights yet");
    home.run("train --data data.jsonl --out cut --resume --set steps=1", "").ok();
    home.run("train --data data.jsonl --out killed --resume --no-copy", "").fails_with("began with copy = true");
    let resumed = home.run("train --data data.jsonl --out killed --resume --json", "").ok();
    assert!(resumed.err.contains("resuming after step") && resumed.json()[0]["ending"] == "budget", "{}", resumed.err);
    let [whole, killed] =
        ["whole", "killed"].map(|run| std::fs::read(home.path(run).join("model.safetensors")).unwrap());
    assert!(whole == killed && home.read("killed/loss.svg").contains("<polyline"));

    home.write("data.jsonl", &home.read("data.jsonl").replace("Use", "Never"));
    home.run("train --data data.jsonl --out killed --resume", "").fails_with("other dialogues");
}

#[test]
fn a_loss_that_is_not_a_number_stops_the_run_and_spares_the_model() {
    let home = home();
    home.run(&train("--out model --epochs 5"), "").ok();
    home.run(&train("--out wild --set decoder-rate=1e30"), "").fails_with("not a number");
    // The saved state is spoilt, as by a step that overflowed.
    let (state, before) =
        (home.path("model/training.safetensors"), std::fs::read(home.path("model/model.safetensors")).unwrap());
    let mut bytes = std::fs::read(&state).unwrap();
    let data = 8 + u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    bytes[data..][..4].copy_from_slice(&f32::NAN.to_le_bytes());
    std::fs::write(state, bytes).unwrap();
    home.run("train --data data.jsonl --out model --resume --epochs 9", "").fails_with("is kept");
    assert!(std::fs::read(home.path("model/model.safetensors")).unwrap() == before);
}

#[test]
fn it_stops_when_validation_gets_no_better() {
    let home = home();
    home.write("other.jsonl", r#"{"dialogue": ["hello"], "response": "the the it, it"}"#);
    let record = home
        .run(&train("--out model --validation other.jsonl --epochs 999 --set patience=2 --json"), "")
        .ok()
        .json()
        .remove(0);
    assert_eq!(
        (&record["ending"], &record["steps"]),
        (&json!("no_better"), &json!(record["best"]["step"].as_u64().unwrap() + 100))
    );
}

#[test]
fn mistakes_are_named_and_nothing_is_overwritten() {
    let home = home();
    home.write("one.jsonl", r#"{"dialogue": ["hello"], "response": "hello"}"#);
    home.write("terms.csv", "word,sense\na,b\n");
    for (arguments, message) in [
        (train("--out tiny"), "tiny is not empty; choose another"),
        (train("--out tiny --resume"), "tiny is not empty; choose another"),
        (train("--out new --set rate=1"), "choose from"),
        (train("--out new --set dropout=much"), "dropout cannot be"),
        (train("--out new --set history-tokens=99"), "at most 37"),
        (train("--out new --set frozen-layers=3"), "only 2 layers"),
        (train("--out new --minutes -1"), "minutes must be above 0"),
        (train("--out new --glossary terms.csv"), "`term`"),
        (format!("train --data one.jsonl --out new {TINY}"), "add more dialogues"),
    ] {
        home.run(&arguments, "").fails_with(message);
        assert!(!home.path("new").exists());
    }
}

#[test]
fn a_model_of_format_1_replies_with_its_glossary_and_resumes() {
    let home = home();
    copy_into(&home, concat!(env!("CARGO_MANIFEST_DIR"), "/tests/models/format-1"), "model");
    let dialogue = json!({ "dialogue": ["Zorbs?"], "knowledge": "disk" }).to_string();
    let turn = home.run("reply --model model --json --trace", &dialogue).ok().json().remove(0);
    assert_eq!(turn["calls"][0]["prompt"], "[CLS] disk\nzorbs: lists it [SEP] Zorbs? [SEP]");
    let turn =
        home.run("reply --model model --json", r#"{"dialogue": ["what?"], "knowledge": "DISK"}"#).ok().json().remove(0);
    assert_eq!((&turn["reply"], &turn["copied"]), (&json!("Use DISK."), &json!([[4, 8]])));

    let ran = home.run("train --data data.jsonl --out model --resume --epochs 101 --json", "").ok();
    assert_eq!((&ran.json()[0]["epochs"], ran.err.contains("resuming after step 1200")), (&json!(101.0), true));
}

#[test]
fn a_model_trained_on_documents_answers_from_them_with_citations() {
    let (home, things) =
        (home(), ["kettle", "ladder", "hammer", "lamp", "saw", "broom", "drill", "bucket", "rope", "rake"]);
    home.write("config.toml", "");
    let (mut lines, place) =
        (String::new(), |thing: usize| format!("The {} is kept in room B{}.", things[thing], 11 + 7 * thing));
    for (number, thing) in things.iter().enumerate() {
        home.write(&format!("docs/{thing}.txt"), &place(number));
        for question in ["Where is the", "Where do we keep the", "Which room has the"] {
            lines +=
                &format!("{}\n", json!({ "dialogue": [format!("{question} {thing}?")], "response": place(number) }));
        }
    }
    home.write("data.jsonl", &lines);
    let ran = home
        .run("train --data data.jsonl --docs docs --out model --set steps=70 --set batch=8 --set frozen-layers=5", "")
        .ok();
    assert!(ran.err.contains("28 replies") && ran.err.contains("28 of them with knowledge"), "{}", ran.err);
    let turn =
        home.run("ask Where is the lamp kept? --docs docs --model model --json --trace", "").ok().json().remove(0);
    assert_eq!((&turn["reply"], &turn["grounding"]), (&json!("The lamp is kept in room B32. [1]"), &json!("cited")));
    assert!(turn["calls"][0]["prompt"].as_str().unwrap().starts_with("[CLS] The lamp is kept in room B32."), "{turn}");
}
