use serde_json::Value;

use crate::support::Home;

fn saved_roles(home: &Home) -> Vec<String> {
    let saved: Value = serde_json::from_str(&home.read("talk.json")).unwrap();
    saved["messages"].as_array().unwrap().iter().map(|message| message["role"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_conversation_is_saved_and_resumed() {
    let home = Home::new();
    let first = home
        .run(
            "chat --without emotion,topic --system Be-brief.",
            "I live in Leeds.\n\n/save talk.json\nHello\n/new\nBye\n",
        )
        .ok();
    assert!(first.err.contains("persona: I live in Leeds."), "{}", first.err);
    assert_eq!(saved_roles(&home), ["system", "user", "assistant", "user", "assistant"]);

    let turn =
        home.run("chat --method plain --resume talk.json --json --trace", "Where do I live?\n").ok().json().remove(0);
    assert!(
        turn["calls"][0]["prompt"]
            .as_str()
            .unwrap()
            .contains("Be-brief.<|im_end|>\n<|im_start|>user\nI live in Leeds.")
    );
    assert_eq!(saved_roles(&home).len(), 7);
}

#[test]
fn resuming_keeps_the_fields_of_other_programs() {
    let home = Home::new();
    home.write(
        "talk.json",
        "{\"id\": 7,\n \"messages\": [{\"role\": \"system\", \"content\": \"Hi\", \"name\": \"x\"}]}",
    );
    home.run("chat --method plain --resume talk.json", "Hello\n").ok();
    let saved: Value = serde_json::from_str(&home.read("talk.json")).unwrap();
    assert!(saved["id"] == 7 && saved["messages"][0]["name"] == "x" && saved_roles(&home).len() == 3, "{saved}");
}

#[test]
fn saving_never_overwrites_another_file() {
    let home = Home::new();
    let two = "{\"dialogue\": [\"a\"]}\n{\"dialogue\": [\"b\"]}\n";
    home.write("batch.jsonl", two);
    home.run("chat --save batch.jsonl", "").fails_with("batch.jsonl exists");
    home.run("chat --resume batch.jsonl", "").fails_with("exactly one dialogue");
    home.run("chat --save missing/talk.json", "").fails_with("cannot save to");
    home.run("chat --method plain", "Hello\n/save batch.jsonl\n").fails_with("batch.jsonl exists");
    assert_eq!(home.read("batch.jsonl"), two);
}

#[cfg(unix)]
#[test]
fn an_interrupt_stops_the_reply_and_not_the_program() {
    use std::io::{Read, Write};

    let home = Home::new();
    home.write("config.toml", "method = 'endless'\n[[methods]]\nname = 'endless'\nexplorer = 'none'\ninjection = 'none'\nmin-tokens = 4000\nmax-tokens = 4000");
    let mut child = home.command("chat --model HuggingFaceTB/SmolLM2-135M-Instruct --save talk.json").spawn().unwrap();
    writeln!(child.stdin.take().unwrap(), "Tell me a story.\n/help").unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && said.contains("stopped") && said.contains("/quit"), "{said}");
    assert_eq!(saved_roles(&home), ["user", "assistant"]);
}
