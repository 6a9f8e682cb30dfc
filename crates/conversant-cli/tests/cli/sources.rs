use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::Home;

const TRAIN: &str = "The kettle has broken again\t3\tid1\nThanks for the lift home\t15\tid2\n";

/// Answers every request with `status` and a body that is `missing` bytes shorter than it says. Returns its address.
fn serve(status: &'static str, missing: usize) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let body = if head[0].contains("/train.tsv") {
                TRAIN.to_owned()
            } else {
                (0..28).map(|id| format!("label{id}\n")).collect()
            };
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                body.len() + missing
            )
            .unwrap();
        }
    });
    address
}

#[test]
fn fetch_shows_the_licence_and_imports_only_a_whole_download() {
    let home = Home::new();
    let fetch = |address: String| home.run(&format!("sources fetch goemotions --json --mirror {address}"), "");
    fetch(serve("404 Not Found", 0)).fails_with("404");
    fetch(serve("200 OK", 10)).fails_with("conversant sources import goemotions PATH");
    assert!(home.run("sources list --json", "").ok().json().is_empty());

    let fetched = fetch(serve("200 OK", 0)).ok();
    assert!(fetched.err.contains("Licence: Apache-2.0"), "{}", fetched.err);
    assert_eq!([&fetched.json()[0]["examples"], &fetched.json()[0]["split"]], [&json!(2), &json!("train")]);
    assert!(!home.path("downloads/goemotions").exists());
}

#[test]
fn an_imported_source_replaces_the_starter_examples_until_it_is_removed() {
    let home = Home::new();
    home.write("moods.csv", "Text;Label\nThe kettle has broken again;steaming\n");
    let explore = || {
        home.run("explore --without topic", r#"{"dialogue": ["Ugh, so annoying, the kettle has broken again"]}"#)
            .ok()
            .out
    };
    assert!(
        home.run("sources import emotion moods.csv", "")
            .ok()
            .out
            .contains("imported emotion:moods.csv: 1 emotion examples")
    );
    assert!(home.run("sources list", "").ok().out.contains("emotion:moods.csv"));
    assert_eq!(explore(), "emotion: steaming (100%)\n");

    home.run("sources remove topic", "").fails_with("choose from emotion:moods.csv");
    home.run("sources remove emotion:moods.csv", "").ok();
    assert!(explore().starts_with("emotion: annoyance"));
    home.run("sources import mood moods.csv", "").fails_with("choose from goemotions");
}

#[test]
fn a_method_with_shots_says_how_to_get_them_and_then_shows_the_nearest() {
    let home = Home::new();
    home.run("ask --method fsb Do owls sleep?", "").fails_with("--shots-for fsb");
    home.write("talks.jsonl", r#"{"dialogue": ["Hello.", "Do owls hunt?"], "response": "At night."}"#);
    home.run("sources import dialogues talks.jsonl --shots-for msdp", "").fails_with("talks.jsonl");
    home.run("sources import dialogues talks.jsonl --shots-for fsb", "").ok();
    let turn = home.run("ask --method fsb --json --trace Do owls sleep?", "").ok().json().remove(0);
    let prompt = turn["calls"][0]["prompt"].as_str().unwrap();
    assert!(prompt.contains("Dialogue:\nSystem: Hello.\nUser: Do owls hunt?\nSystem: At night."), "{prompt}");
}
