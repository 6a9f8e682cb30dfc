use serde_json::json;

use crate::served::{Served, asking, with};
use crate::support::Home;

const KEYS: &str = "keys = [
    { key = 'root', admin = true },
    { key = 'sales', admin = true, collections = ['sales', 'shared'] },
    { key = 'legal', collections = ['legal'] },
    { key = 'ada', user = 'ada' },
    { key = 'slow', requests-per-minute = 1 },
]";

fn serve(home: &Home) -> Served {
    home.write("keys.toml", KEYS);
    Served::start(home.command("serve --keys keys.toml --verifier google/flan-t5-small"))
}

fn bearer(key: &str) -> String {
    format!("authorization: Bearer {key}\r\n")
}

#[test]
fn a_key_reaches_only_its_own_collections() {
    let home = Home::new();
    let served = serve(&home);
    served.upload(&bearer("sales"), "prices.md", "The discount for schools is 40 percent.").json(201);
    let question = asking("What is the discount for schools?").to_string();
    for (key, query, status, sees) in [
        ("sales", "", 200, true),
        ("sales", "collection=shared", 200, false),
        ("sales", "collection=default", 403, false),
        ("legal", "", 200, false),
        ("legal", "collection=sales", 403, false),
        ("root", "collection=default", 200, false),
        ("root", "collection=sales", 403, false),
    ] {
        for (line, body) in [
            ("GET /v1/documents?", ""),
            ("GET /v1/documents/search?q=discount&", ""),
            ("POST /v1/chat/completions?", &question),
        ] {
            let answer = served.send(&format!("{line}{query}"), &bearer(key), body);
            assert_eq!((answer.status, answer.body.contains("prices.md")), (status, sees), "{key} {line}{query}");
        }
    }
    served.upload(&bearer("legal"), "terms.md", "Text.").json(403);
    served.send("GET /v1/memory?user=ada", &bearer("sales"), "").json(403);
}

#[test]
fn a_key_for_one_user_speaks_as_no_other_and_a_rate_is_kept() {
    let home = Home::new();
    let served = serve(&home);
    let chat =
        |headers: &str, body: serde_json::Value| served.send("POST /v1/chat/completions", headers, &body.to_string());
    chat(&bearer("ada"), asking("I live in Leeds.")).json(200);
    chat(&bearer("ada"), with(asking("Where do I live?"), json!({ "user": "bo" }))).json(403);
    chat(&(bearer("ada") + "x-openwebui-user-id: bo\r\n"), asking("Where do I live?")).json(403);
    served.send("DELETE /v1/memory?user=bo&all=true", &bearer("ada"), "").json(403);
    for (key, query) in [("ada", ""), ("root", "?user=ada")] {
        assert_eq!(
            served.send(&format!("GET /v1/memory{query}"), &bearer(key), "").json(200)["data"][0]["text"],
            "I live in Leeds."
        );
    }

    served.send("GET /v1/models", &bearer("slow"), "").json(200);
    let refused = served.send("GET /v1/models", &bearer("slow"), "");
    assert!(refused.json(429)["error"]["code"] == "rate_limit_exceeded" && refused.head.contains("retry-after"));
    served.send("GET /v1/models", &bearer("ada"), "").json(200);
}

#[test]
fn a_file_of_keys_that_would_grant_more_than_it_says_is_refused() {
    let home = Home::new();
    for (keys, message) in [
        ("keys = []", "has no keys"),
        ("keys = [{ key = 'hunter2', collection = 'a' }]", "unknown field `collection`"),
        ("keys = [{ key = 'hunter2', collections = [] }]", "is blank"),
        ("keys = [{ key = 'hunter2' }, { key = 'hunter2', user = 'ada' }]", "given twice"),
    ] {
        home.write("keys.toml", keys);
        assert!(!home.run("serve --keys keys.toml", "").fails_with(message).err.contains("hunter2"));
    }
}
