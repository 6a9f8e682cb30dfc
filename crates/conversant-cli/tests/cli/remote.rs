use std::io::Read;

use serde_json::{Value, json};

use crate::served::{Served, asking, eventually, with};
use crate::support::Home;
use crate::upstream::{Act, Upstream, delta, end, refuses, says, text, whole};

const KEY: &str = "sk-upstream-secret";
const DAYS: &str = "How many days do I have to return an item?";

fn fronting(options: &str) -> (Served, Upstream, Home) {
    let (home, upstream) = (Home::new(), Upstream::start());
    home.write("config.toml", "without = ['emotion', 'topic']");
    home.write("shop/returns.md", "# Returns\n\nYou can return an item within 14 days.\n");
    let mut command = home.command(format!("serve --base-url {} {options}", upstream.url).trim());
    command.env("CONVERSANT_UPSTREAM_KEY", KEY);
    (Served::start(command), upstream, home)
}

fn streaming(text: &str) -> Value {
    with(asking(text), json!({ "stream": true, "stream_options": { "include_usage": true } }))
}

#[test]
fn a_stream_split_at_every_byte_arrives_whole_without_its_reasoning() {
    let (served, upstream, _home) = fronting("");
    upstream.will([Act::Stream(["<thi", "nk>hm</think>\n", "Grüße 你", "好 🙂"].map(text).concat() + &end("length"))]);
    let answer = served.chat(&streaming("Hello"));
    let [.., last, usage, done] = &answer.events()[..] else { panic!("{}", answer.body) };
    assert_eq!([answer.text(), last["conversant"]["reply"].as_str().unwrap().into()], ["Grüße 你好 🙂"; 2]);
    assert!(
        last["choices"][0]["finish_reason"] == "length" && usage["usage"]["total_tokens"] == 18 && done == "[DONE]"
    );
    assert!(answer.body.contains(r#""reasoning_content":"hm""#) && upstream.bodies()[0]["model"] == "only-model");
}

#[test]
fn a_reply_that_is_cut_never_looks_complete() {
    let (served, upstream, home) = fronting("--upstream-timeout 2");
    let half = text("The first half");
    for (act, cause) in [
        (Act::Stream(half.clone()), "broke off"),
        (Act::Stream(half.clone() + r#"data: {"choices": [{"del"#), "broke off"),
        (
            Act::Stream(half.clone() + "data: {\"error\": {\"message\": \"overloaded\"}}\n\ndata: [DONE]\n\n"),
            "overloaded",
        ),
        (Act::Stream(half.clone() + &end("abort")), "abort"),
        (Act::Stall(half.clone()), "silent for 2 seconds"),
    ] {
        upstream.will([act]);
        let answer = served.chat(&streaming("Hello"));
        assert!(
            answer.events().pop().unwrap()["error"]["message"].as_str().unwrap().contains(cause),
            "{}",
            answer.body
        );
        assert!(!answer.body.contains("[DONE]") && !answer.body.contains(r#""finish_reason":""#), "{}", answer.body);
        assert!([502, 504].contains(&served.chat(&asking("Hello")).status));
    }
    upstream.will([Act::Stream(half)]);
    home.run(&format!("ask Hello --base-url {}", upstream.url), "").fails_with("broke off");
}

#[test]
fn refusals_are_tried_again_within_bounds_and_never_show_a_key() {
    let (served, upstream, _home) = fronting("--api-key caller-secret");
    let chat = |body: Value| {
        served.send("POST /v1/chat/completions", "authorization: Bearer caller-secret\r\n", &body.to_string())
    };
    let (busy, echo) = (refuses(429, "retry-after: 0\r\n", "slow down"), format!("bad key {KEY}"));
    for (script, status, tries) in [
        (vec![busy.clone(), refuses(503, "", "loading"), says("Hi")], 200, 3),
        (vec![busy], 429, 3),
        (vec![refuses(429, "retry-after: 600\r\n", "quota")], 429, 1),
        (vec![refuses(400, "", &echo)], 400, 1),
        (vec![refuses(401, "", &echo[..20])], 502, 1),
        (vec![refuses(307, "location: /elsewhere\r\n", "moved")], 502, 1),
    ] {
        upstream.will(script);
        let answer = chat(streaming("Hello"));
        assert!(answer.status == status && !answer.body.contains("sk-up"), "{}", answer.body);
        assert_eq!((upstream.heads().len(), answer.head.contains("retry-after")), (tries, status == 429));
        assert!(upstream.heads().iter().all(|head| head.contains(KEY) && !head.contains("caller-secret")));
    }
    let log = served.log();
    assert!(
        !log.contains("sk-up") && log.contains(&format!("{} will receive", &upstream.url[7..upstream.url.len() - 3]))
    );
}

#[test]
fn a_caller_who_hangs_up_ends_the_upstream_request() {
    let (served, upstream, _home) = fronting("");
    upstream.will([Act::Stall(text("Once"))]);
    served.open("POST /v1/chat/completions", "", &streaming("Hello").to_string()).read_exact(&mut [0; 200]).unwrap();
    eventually(|| upstream.hang_ups() == 1);
}

#[test]
fn tools_images_and_unknown_fields_pass_through_and_get_no_marks() {
    let (served, upstream, _home) = fronting("--docs shop --context 4000");
    let call = json!([{ "index": 0, "id": "c1", "type": "function", "function": { "name": "f", "arguments": "{}" } }]);
    let tools = json!({ "model": "big", "tools": [{ "z": 1, "a": 2 }], "vendor": { "x": [1.5] } });
    upstream.will([whole(json!({ "role": "assistant", "content": null, "tool_calls": call }), "tool_calls")]);
    let answer = served.chat(&with(asking(DAYS), tools.clone())).json(200);
    assert_eq!(answer["choices"][0]["message"], json!({ "role": "assistant", "content": null, "tool_calls": call }));
    assert!(answer["choices"][0]["finish_reason"] == "tool_calls" && answer["system_fingerprint"] == "fp");
    let mut sent = upstream.bodies().remove(0);
    assert!(sent.as_object_mut().unwrap().remove("messages").unwrap().to_string().contains("within 14 days"));
    assert!(sent == tools && sent.to_string().contains(r#"[{"z":1,"a":2}]"#), "{sent}");

    upstream.will([Act::Stream(
        text("Let me look. One moment.") + &delta(json!({ "tool_calls": call })) + &end("tool_calls"),
    )]);
    let answer = served.chat(&with(streaming(DAYS), tools));
    assert!(answer.events().iter().any(|event| event["choices"][0]["delta"]["tool_calls"] == call));
    assert!(answer.body.contains(r#""finish_reason":"tool_calls""#) && !answer.text().contains("[1]"));

    let image = json!({ "type": "image_url", "image_url": { "url": "data:image/png;base64,AAAA" } });
    let system = json!({ "role": "developer", "content": "Be brief." });
    let exchange = [
        json!({ "role": "assistant", "tool_calls": call }),
        json!({ "role": "tool", "tool_call_id": "c1", "content": "9" }),
    ];
    let user = json!({ "role": "user", "name": "n", "content": [{ "type": "text", "text": "Who is this?" }, image] });
    let messages = json!([system, user, exchange[0], exchange[1], user, exchange[0], exchange[1]]);
    upstream.will([says(r#"{"days": 14}"#)]);
    assert_eq!(served.chat(&json!({ "messages": messages })).text(), r#"{"days": 14}"#);
    assert_eq!(upstream.bodies()[0]["messages"], messages);
    let as_json = with(asking(DAYS), json!({ "response_format": { "type": "json_object" } }));
    assert_eq!(served.chat(&as_json).text(), r#"{"days": 14}"#);
}

#[test]
fn where_the_documents_are_silent_only_a_caller_with_a_system_prompt_gets_an_answer() {
    let briefed =
        |text: &str| json!({ "messages": [{ "role": "system", "content": "Be brief." }, asking(text)["messages"][0]] });
    for (options, want) in [("--docs shop", "Leonardo."), ("--docs shop --strict", "The documents don't cover that.")] {
        let (served, upstream, _home) = fronting(options);
        upstream.will([says("Leonardo.")]);
        assert_eq!(served.chat(&asking("Who painted the Mona Lisa?")).text(), "The documents don't cover that.");
        let answer = served.chat(&briefed("Who painted the Mona Lisa?"));
        assert!(answer.text() == want && answer.json(200)["conversant"]["grounding"] == "not_found");

        upstream.will([says("You have 14 days to return an item.")]);
        let cited = served.chat(&briefed(DAYS)).text();
        assert_eq!(cited, "You have 14 days to return an item. [1]\n\nSources:\n[1] shop/returns.md, line 3");
        assert_eq!(upstream.bodies()[0]["messages"][0]["content"], "Be brief.");
        let earlier = json!({ "role": "assistant", "content": cited });
        served.chat(&json!({ "messages": [asking(DAYS)["messages"][0], earlier, asking("Thanks!")["messages"][0]] }));
        assert!(!upstream.bodies()[1].to_string().contains("Sources"));
    }
}

#[test]
fn a_long_chat_is_cut_here_and_says_so() {
    let (served, upstream, _home) = fronting("");
    upstream.will([says("Hi")]);
    let turns = (0..41)
        .map(|turn| json!({ "role": if turn % 2 == 0 { "user" } else { "assistant" }, "content": "word ".repeat(50) }));
    let answer = served.chat(&json!({ "messages": turns.collect::<Vec<_>>() })).json(200);
    let sent = upstream.bodies().remove(0)["messages"].take();
    assert!(answer["conversant"]["dropped"][0]["count"].as_u64() > Some(20) && sent[1]["role"] == "user");
    assert_eq!(served.chat(&asking(&"word ".repeat(1000))).json(400)["error"]["code"], "context_length_exceeded");
}

#[test]
fn knowee_explores_through_an_upstream_that_is_particular_about_its_parameters() {
    let (home, upstream) = (Home::new(), Upstream::start());
    let ask = format!(
        "ask I won! --json --method knowee-coarse --without topic,persona,event,world --base-url {}",
        upstream.url
    );
    let unsupported = refuses(400, "", "Unsupported parameter: 'max_tokens' is not supported with this model.");
    upstream.will([
        unsupported,
        says("<think>Let me see.</think> joy"),
        Act::Stream(text("Well done!") + &end("stop")),
    ]);
    let turn = home.run(&ask, "").ok().json().remove(0);
    assert!(turn["knowledge"][0]["text"] == "joy" && turn["reply"] == "Well done!", "{turn}");
    assert!(
        upstream.bodies()[1..]
            .iter()
            .all(|body| body["max_tokens"].is_null() && body["max_completion_tokens"].is_u64())
    );

    upstream.will([Act::Respond(200, "", json!({ "choices": [{ "text": " joy", "finish_reason": "stop" }] }))]);
    assert_eq!(home.run(&format!("{ask} --completions"), "").ok().json()[0]["reply"], "joy");
    assert!(upstream.heads()[1].starts_with("POST /v1/completions "));
    assert!(upstream.bodies()[1]["prompt"].as_str().unwrap().ends_with("Emotion: joy\nUser: I won!\nSystem:"));
}
