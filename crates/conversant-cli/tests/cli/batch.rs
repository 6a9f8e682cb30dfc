use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::Home;

const BATCH: &str = r#"{"dialogue": ["What is the capital of France?"]}

{"dialogue": [
{"messages": [{"role": "assistant", "content": "Hello"}]}
{"messages": [{"role": "user", "content": "What is the capital of Italy?"}]}
"#;

#[test]
fn a_bad_line_is_reported_in_its_place_and_the_others_are_answered() {
    let home = Home::new();
    let lines = home.run("reply --json --method plain", BATCH).fails_with("2 of 4 dialogues failed").json();
    assert!(
        lines[0]["reply"].as_str().unwrap().contains("Paris") && lines[3]["reply"].as_str().unwrap().contains("Rome")
    );
    assert_eq!((&lines[1]["line"], &lines[2]["line"], lines.len()), (&json!(3), &json!(4), 4));

    let plain = home.run("reply --method plain", BATCH).fails_with("line 3: ");
    assert_eq!(plain.out.lines().map(str::is_empty).collect::<Vec<_>>(), [false, true, true, false]);
}

#[test]
fn json_has_the_documented_fields_and_calls_only_with_a_trace() {
    let home = Home::new();
    let turn = home.run("ask --json --trace --max-tokens 3 I'm a pilot. Thank you so much!", "").ok().json().remove(0);
    let confidence = &turn["knowledge"].as_array().unwrap().last().unwrap()["confidence"];
    assert!(confidence.as_f64().unwrap() > 0.6);
    let persona = json!({"kind": "persona", "text": "I'm a pilot.", "message": 0, "speaker": "user", "origin": "quoted", "confidence": confidence});
    assert!(turn["knowledge"].as_array().unwrap().contains(&persona), "{turn}");
    assert_eq!([&turn["grounding"], &turn["citations"], &turn["dropped"]], [&json!("none"), &json!([]), &json!([])]);
    assert!(turn["seconds"]["first_token"].as_f64().unwrap() <= turn["seconds"]["total"].as_f64().unwrap());
    let call = &turn["calls"][0];
    assert_eq!([&call["stage"], &call["output"], &call["output_tokens"]], [&json!("reply"), &turn["reply"], &json!(3)]);
    assert!(call["prompt"].as_str().unwrap().ends_with("<|im_end|>\n<|im_start|>assistant\n"));

    // Exploring by evidence needs no model.
    let found = home
        .run("explore --json --model ./missing", r#"{"dialogue": ["I'm a pilot. Thank you so much!"]}"#)
        .ok()
        .json()
        .remove(0);
    assert!(found["knowledge"] == turn["knowledge"] && found.get("reply").is_none() && found.get("calls").is_none());
}

#[test]
fn a_pipe_gets_each_answer_before_it_sends_the_next_line() {
    let home = Home::new();
    let mut child = home.command("reply --method plain").spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    for (country, capital) in [("France", "Paris"), ("Italy", "Rome")] {
        writeln!(input, r#"{{"dialogue": ["What is the capital of {country}?"]}}"#).unwrap();
        assert!(output.next().unwrap().unwrap().contains(capital));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_model_that_is_not_cached_is_named_when_offline() {
    let output =
        Home::new().command("ask hi --method plain --model no/such-model").env("HF_HUB_OFFLINE", "1").output().unwrap();
    assert!(
        !output.status.success() && String::from_utf8_lossy(&output.stderr).contains("no/such-model is not downloaded")
    );
}

#[test]
fn bench_measures_speed_and_accuracy() {
    let home = Home::new();
    let speed =
        home.run("bench --json --runs 1 --prompt-tokens 8 --model google/flan-t5-small", "").ok().json().remove(0);
    assert!(speed["prompt_tokens"] == 8 && speed["decode_tokens_per_second"].is_f64(), "{speed}");
    home.write(
        "talk.jsonl",
        r#"{"dialogue": ["Is it far to the station?"], "response": "About ten minutes on foot."}"#,
    );
    let accuracy = home.run("bench --json --accuracy talk.jsonl", "").ok().json().remove(0);
    assert!(
        accuracy["embedded_messages"] == 2 && (1e-5..0.1).contains(&accuracy["mean_kl"].as_f64().unwrap()),
        "{accuracy}"
    );
}
