use std::io::Read;

use serde_json::{Value, json};

use crate::served::{Served, asking, eventually, with};
use crate::support::Home;

const FAST: &str = "serve --without emotion,topic";

#[test]
fn concurrent_callers_get_what_each_would_get_alone_plain_or_streamed() {
    let home = Home::new();
    let served = Served::start(home.command(FAST));
    let requests = ["Name a colour.", "What is a cat?", "Count to five.", "Où est Paris ?"].map(asking);
    let alone = requests.each_ref().map(|request| served.chat(request).text());
    std::thread::scope(|scope| {
        for (request, alone) in requests.iter().zip(&alone) {
            scope.spawn(|| assert_eq!(served.chat(&with(request.clone(), json!({ "stream": true }))).text(), *alone));
        }
    });
    assert_eq!(alone[1], home.run("ask --without emotion,topic What is a cat?", "").ok().out.trim());

    let short = with(asking("What is a cat?"), json!({ "max_completion_tokens": 3, "conversant": { "trace": true } }));
    let plain = served.chat(&with(short.clone(), json!({ "model": "conversant:plain" }))).json(200);
    let other = served.chat(&with(short, json!({ "model": "gpt-4o" }))).json(200);
    let is_friendly = |answer: &Value| answer["conversant"]["calls"][0]["prompt"].to_string().contains("friendly");
    assert!(!is_friendly(&plain) && is_friendly(&other) && other["model"] == "gpt-4o");
    assert!(plain["choices"][0]["finish_reason"] == "length" && plain["usage"]["completion_tokens"] == 3);
    assert!(other["usage"]["prompt_tokens_details"]["cached_tokens"].as_u64() > Some(0));
}

#[test]
fn a_bad_request_is_refused_with_the_name_of_its_parameter() {
    let home = Home::new();
    let served = Served::start(home.command(FAST));
    let image = json!([{ "role": "user", "content": [{ "type": "image_url", "image_url": { "url": "data:," } }] }]);
    for (status, param, more) in [
        (400, "tools", json!({ "tools": [{ "type": "function" }] })),
        (400, "n", json!({ "n": 2 })),
        (400, "response_format", json!({ "response_format": { "type": "json_object" } })),
        (400, "temperature", json!({ "temperature": "hot" })),
        (400, "max_tokens", json!({ "max_tokens": 0 })),
        (400, "messages", json!({ "messages": [7] })),
        (400, "messages", json!({ "messages": image })),
        (400, "messages", json!({ "stream": true, "messages": asking(&"word ".repeat(5000))["messages"] })),
        (404, "model", json!({ "model": "conversant:best" })),
    ] {
        assert_eq!(served.chat(&with(asking("Hello"), more)).json(status)["error"]["param"], param);
    }
    served.chat(&with(asking("Hi"), json!({ "n": 1, "tools": [], "presence_penalty": 0, "chat_id": 4 }))).json(200);
    served.send("POST /v1/chat/completions", "", "{").json(400);
    served.send("GET /v1/chat/completions", "", "").json(405);
    assert!(served.send("POST /v1/explore", "", &" ".repeat(33 << 20)).json(413).to_string().contains("32 MiB"));
    let embed = |model| served.send("POST /v1/embeddings", "", &json!({ "model": model, "input": "Hi" }).to_string());
    assert_eq!(embed("conversant").json(200)["data"][0]["embedding"].as_array().unwrap().len(), 384);
    assert_eq!(embed("text-embedding-3-small").json(404)["error"]["code"], "model_not_found");
}

#[test]
fn a_full_queue_says_when_to_come_back_and_a_disconnect_frees_its_place() {
    let home = Home::new();
    home.write(
        "config.toml",
        "model = 'HuggingFaceTB/SmolLM2-135M-Instruct'\nmethod = 'endless'\n\
        [[methods]]\nname = 'endless'\nexplorer = 'none'\ninjection = 'none'\nmin-tokens = 4000\nmax-tokens = 4000",
    );
    let served = Served::start(home.command("serve --queue 1"));
    for stream in [false, true] {
        let body = with(asking("Tell a story."), json!({ "stream": stream })).to_string();
        let mut connection = served.open("POST /v1/chat/completions", "", &body);
        eventually(|| served.in_flight() == 1);
        if stream {
            connection.read_exact(&mut [0; 600]).unwrap();
        }
        let refused = served.chat(&asking("Hello"));
        assert!(refused.status == 429 && refused.head.contains("retry-after: 1"));
        assert_eq!(refused.json(429)["error"]["code"], "queue_full");
        drop(connection);
        eventually(|| served.in_flight() == 0);
    }
    assert!(!served.send("GET /metrics", "", "").body.contains("conversant_turns_total"), "a turn ran to its end");
}

#[test]
fn a_foreign_page_or_a_caller_without_the_right_key_is_turned_away() {
    let home = Home::new();
    home.run("serve --listen 0.0.0.0:0", "").fails_with("needs a key");
    let open = Served::start(home.command(FAST));
    for (status, headers) in [
        (200, format!("origin: http://{}\r\n", open.address)),
        (200, "host: localhost:1\r\n".into()),
        (403, "host: localhost.example.com\r\n".into()),
        (403, "origin: http://example.com\r\n".into()),
        (403, "origin: http://127.0.0.1:1\r\n".into()),
        (403, "origin: null\r\n".into()),
        (403, "sec-fetch-site: cross-site\r\n".into()),
    ] {
        open.send("GET /v1/documents", &headers, "").json(status);
    }

    let served = Served::start(home.command(&format!("{FAST} --api-key reader --admin-key keeper")));
    let paths = served.send("GET /openapi.json", "", "").json(200)["paths"].take();
    for (path, methods) in paths.as_object().unwrap() {
        for (method, operation) in methods.as_object().unwrap() {
            let line = format!("{} {}", method.to_uppercase(), path.replace("{id}", "conversant"));
            let status = |key: &str| served.send(&line, &format!("authorization: Bearer {key}\r\n"), "").status;
            let for_admins = operation["summary"].as_str().unwrap().contains("administrators");
            assert_eq!(status("read") == 401, operation["security"].is_null(), "{line}");
            assert_eq!(status("reader") == 403, for_admins, "{line}");
            assert!(![401, 403, 405].contains(&status("keeper")), "{line}");
        }
    }
    assert!(served.send("GET /", "", "").head.contains("content-security-policy: default-src 'self'"));
}

#[test]
fn uploads_and_added_folders_are_cited_at_once_and_no_longer_once_removed() {
    let home = Home::new();
    let served = Served::start(home.command(FAST));
    let grounding = |text| served.chat(&asking(text)).json(200)["conversant"]["grounding"].take();
    let desk = "Which desk does Grace have?";
    assert_eq!(grounding(desk), "none");

    let uploaded = served.upload("", "../../staff.csv", "Name,Desk\nAda,12\nGrace,31").json(201);
    assert_eq!(uploaded, json!({ "path": "uploads/staff.csv", "passages": 2, "skipped": null }));
    assert!(served.upload("", "staff.pdf", "%PDF-1.4 and nothing else").json(422).to_string().contains("staff.pdf"));
    home.write("notes/owls.txt", "Owls hunt at night.");
    home.run("docs add notes", "").ok();
    served.send("POST /v1/documents/sync", "", "").json(200);
    assert_eq!(grounding("When do owls hunt?"), "cited");
    home.run("docs remove notes", "").ok();
    assert!(served.chat(&asking(desk)).text().ends_with("\n\nSources:\n[1] uploads/staff.csv, row 3"));

    served.send("DELETE /v1/documents?path=", "", "").json(404);
    assert_eq!(served.send("DELETE /v1/documents?path=uploads/staff.csv", "", "").json(200)["removed"], 1);
    assert_eq!(grounding(desk), "none");
}
