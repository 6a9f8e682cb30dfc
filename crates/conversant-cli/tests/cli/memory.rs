use serde_json::json;

use crate::served::{Served, asking, with};
use crate::support::Home;

#[test]
fn facts_are_read_corrected_exported_and_erased() {
    let home = Home::new();
    let lines = ["I live in Leeds and I'm vegetarian.", "I moved to York.", "Where do I live?"];
    let turns =
        home.run("reply --json --user a", &lines.map(|text| json!({ "dialogue": [text] }).to_string()).join("\n"));
    let persona = turns.ok().json()[2]["knowledge"].to_string();
    assert!(persona.contains("York") && !persona.contains("Leeds"), "{persona}");

    let texts = || {
        Vec::from_iter(home.run("memory list --json --user a", "").ok().json().iter().map(|fact| fact["text"].clone()))
    };
    assert_eq!(texts(), ["I'm vegetarian.", "I moved to York."]);
    home.run("memory set --user b --id 2 I'm vegan", "").fails_with("b has no fact 2");
    home.run("memory set --user a --id 2 I'm vegan", "").ok();
    home.run("memory forget --user a I", "").fails_with("several facts");
    home.run("memory forget --user a york", "").ok();
    assert_eq!(home.run("memory export --user a", "").ok().json()[0]["facts"][0]["text"], "I'm vegan");
    let store = String::from_utf8_lossy(&std::fs::read(home.path("store.sqlite")).unwrap()).into_owned();
    assert!(!store.contains("I moved to York.") && !store.contains("I live in Leeds"));
    home.run("memory forget --user a --all", "").ok();
    assert!(texts().is_empty());
    home.run("memory list", "").fails_with("--user");
}

#[test]
fn a_request_is_remembered_under_its_identity_and_only_an_administrator_reads_it() {
    let home = Home::new();
    let served = Served::start(home.command("serve --api-key user --admin-key admin"));
    let [user, admin] = ["user", "admin"].map(|key| format!("authorization: Bearer {key}\r\n"));
    for (text, fields, header) in [
        ("I'm a nurse.", json!({ "user": "a" }), ""),
        ("I have a cat.", json!({ "safety_identifier": "a" }), ""),
        ("I live in Leeds.", json!({ "user": "b" }), "x-openwebui-user-id: a\r\n"),
        ("### Task:\nI'm vegan.", json!({ "user": "a" }), ""),
        ("I speak Welsh.", json!({}), ""),
    ] {
        served
            .send("POST /v1/chat/completions", &format!("{user}{header}"), &with(asking(text), fields).to_string())
            .json(200);
    }
    let count = |name| {
        served.send(&format!("GET /v1/memory?user={name}"), &admin, "").json(200)["data"].as_array().unwrap().len()
    };
    assert_eq!((count("a"), count("b")), (3, 0));
    for line in ["GET /v1/memory?user=a", "POST /v1/memory", "DELETE /v1/memory?user=a&all=true"] {
        served.send(line, &user, r#"{"user": "a", "text": "I row."}"#).json(403);
    }
    served.send("DELETE /v1/memory?user=a", &admin, "").json(400);
    served.send("DELETE /v1/memory?user=b&id=1", &admin, "").json(404);
    assert_eq!(served.send("DELETE /v1/memory?user=a&all=true", &admin, "").json(200)["removed"], 3);
}

#[test]
fn a_character_card_becomes_the_system_prompt() {
    let home = Home::new();
    home.write("owl.json", "\u{FEFF}{\"data\": {\"name\": \"Owl\", \"description\": \"{{char}} teaches Latin.\"}}");
    let turn = home.run("ask Hello --json --trace --persona owl.json", "").ok().json().remove(0);
    assert!(turn["calls"][0]["prompt"].as_str().unwrap().contains("Owl teaches Latin."));
    home.run("ask Hello --persona lost.json", "").fails_with("lost.json");
}
