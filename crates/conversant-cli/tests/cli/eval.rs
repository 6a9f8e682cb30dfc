use serde_json::{Value, json};

use crate::served::Served;
use crate::support::Home;
use crate::upstream::{Act, Upstream, end, refuses, says, text};

const EXPERIMENT: &str = r#"
reference-perplexity = true
settings = { model = "google/flan-t5-small", max-tokens = 12, without = ["topic", "persona", "event"] }
sets = [{ name = "=chat", path = "test.jsonl" }]
examples = [{ source = "emotion", path = "moods.csv" }]
shots = [{ method = "fsb", path = "shots.jsonl" }, { method = "msdp", path = "shots.jsonl" }]
systems = [
    { name = "plain" }, { name = "fsb" }, { name = "msdp" }, { name = "knowee-coarse" },
    { name = "no world", method = "knowee-coarse", without = ["world"] },
]
"#;
const SEEN: &str = "My cat has been missing since the storm last Tuesday night.";

fn lab(experiment: &str) -> Home {
    let home = Home::new();
    let said = ["I passed!", SEEN, "<script>alert(1)</script> scares me", "It rains again.", "We lost the match."];
    let line = |text| json!({ "dialogue": [text], "response": "Tell me more.", "labels": { "emotion": ["joy"] } });
    home.write("test.jsonl", &said.map(|text| line(text).to_string()).join("\n"));
    home.write(
        "shots.jsonl",
        r#"{"dialogue": ["Do owls hunt?"], "response": "At night.", "knowledge": "Owls are nocturnal."}"#,
    );
    home.write("moods.csv", &format!("content,knowledge\nWe won!,joy\n{SEEN},fear\n"));
    home.write("one.toml", experiment);
    home
}

fn records(home: &Home, run: &str) -> Vec<Value> {
    home.read(&format!("{run}/records.jsonl")).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn shards_and_a_killed_run_come_to_the_results_of_a_single_run() {
    let home = lab(EXPERIMENT);
    home.write("notes/rain.txt", "It rains in Spain.");
    home.run("docs add notes", "").ok();
    let whole = home.run("eval one.toml --json", "").ok().json().remove(0);
    let group = &whole["groups"][0];
    assert!(group["leaked"] == 1 && group["cases"].as_array().unwrap().len() == 4, "{group}");
    assert!(whole["models"]["google/flan-t5-small"].as_str().unwrap().contains('@'));
    let metrics = group["rows"][3]["estimates"].to_string();
    assert!(metrics.contains("reference-perplexity") && metrics.contains("emotion-accuracy"));

    let saved = records(&home, "runs/one");
    let calls = |system: &str| &saved.iter().find(|record| record["system"] == system).unwrap()["turn"]["calls"];
    assert!(
        calls("fsb")[0]["prompt"]
            .as_str()
            .unwrap()
            .starts_with("Dialogue: User: Do owls hunt? System: At night. Dialogue:")
    );
    assert!(
        calls("msdp")[1]["prompt"].as_str().unwrap().contains("User: General world: Owls are nocturnal. | Do owls")
    );
    let counts = ["knowee-coarse", "no world"].map(|system| calls(system).as_array().unwrap().len());
    assert_eq!(counts, [2, 1], "what an earlier system explored is not asked again");
    assert!(!home.read("runs/one/records.jsonl").contains("retrieved"), "the stored documents were used");
    assert!(
        !home.read("runs/one/report.html").contains("<script")
            && home.read("runs/one/results.csv").contains(",'=chat,")
    );

    for shard in [1, 2] {
        home.run(&format!("eval one.toml --shard {shard}/2 --out shard{shard}"), "").ok();
    }
    assert!(home.run("eval one.toml --out joined --merge shard1", "").ok().out.contains("not yet run: 2"));
    assert_eq!(
        home.run("eval one.toml --json --out joined --merge shard1 shard2", "").ok().json()[0]["groups"],
        whole["groups"]
    );

    let all = home.read("runs/one/records.jsonl");
    home.write("runs/one/records.jsonl", &all[..all.floor_char_boundary(all.len() / 2)]);
    assert_eq!(home.run("eval one.toml --json", "").ok().json()[0]["groups"], whole["groups"]);
    assert!(home.run("eval one.toml", "").ok().err.contains("0 new replies") && records(&home, "runs/one").len() == 20);
    home.write("one.toml", &EXPERIMENT.replace("max-tokens = 12", "max-tokens = 11"));
    assert!(home.run("eval one.toml --report", "").ok().out.contains("not yet run: 4"));
}

#[test]
fn a_mistake_in_the_file_is_named_before_anything_runs() {
    for (from, to, message) in [
        ("{ name = \"plain\" }", "{ name = \"best\" }", "no method named \"best\""),
        ("{ name = \"fsb\" }", "{ name = \"plain\" }", "more than one system"),
        ("max-tokens", "max-words", "unknown field `max-words`"),
        ("test.jsonl", "lost.jsonl", "lost.jsonl"),
        ("test.jsonl", "shots.jsonl", "every case of the set"),
    ] {
        lab(&EXPERIMENT.replace(from, to)).run("eval one.toml", "").fails_with(message);
    }
    lab(EXPERIMENT).run("eval one.toml --temperature 0", "").fails_with("[settings]");
}

const REPLAYED: &str = r#"
settings = { without = ["emotion", "topic", "persona", "event"] }
backbones = [{ name = "reference", replay = true }]
systems = [{ name = "grounded" }]
sets = [
    { name = "office", pool = "both", path = "office/{split}.jsonl", docs = ["office/docs"], limit = 2 },
    { name = "folders", pool = "both", path = "folders", format = "cases" },
]
"#;

#[test]
fn replayed_references_are_checked_against_gold_files_and_expectations() {
    const HOLIDAY: &str = "Employees get 27 days of holiday each year.";
    const KETTLE: &str = "The kettle holds two litres of water.";
    let home = Home::new();
    home.write("one.toml", REPLAYED);
    home.write("office/docs/holiday.txt", HOLIDAY);
    let lines = [
        json!({ "dialogue": ["How much holiday do employees get?"], "response": HOLIDAY, "gold": ["holiday.txt"] }),
        json!({ "dialogue": ["What is the boiling point of mercury?"], "gold": [] }),
        json!({ "dialogue": ["This is beyond the limit."], "gold": [] }),
    ];
    home.write("office/validation.jsonl", &lines.map(|line| line.to_string()).join("\n"));
    home.write("folders/kitchen/docs/manual/kettle.txt", KETTLE);
    let line = |id, expect| {
        let asked = ["How much water does the kettle hold?"];
        json!({ "id": id, "dialogue": asked, "response": KETTLE, "gold": ["manual/kettle.txt"], "expect": expect })
    };
    let met = line(
        "met",
        json!({ "contains": ["TWO litres"], "any": ["jug", "kettle"], "lacks": ["1"], "grounding": "cited" }),
    );
    home.write("folders/kitchen/cases.jsonl", &format!("{met}\n{}", line("unmet", json!({ "lacks": ["water"] }))));
    home.write(
        "folders/played/case.json",
        r#"{"conversations": [["Hello!", "Goodbye."]], "expect": {"lacks": ["27"]}}"#,
    );

    let eval = "eval one.toml --split validation --json";
    let results = home.run(eval, "").ok().json().remove(0);
    let pool = &results["groups"][2];
    assert!(pool["set"] == "both" && pool["answered"] == 5, "{pool}");
    let estimates = pool["rows"][0]["estimates"].as_array().unwrap();
    let value =
        |name: &str| estimates.iter().find(|estimate| estimate["name"] == name).unwrap()["value"].as_f64().unwrap();
    for (name, want) in [
        ("gold-retrieved", 100.0),
        ("delivered", 100.0),
        ("abstention", 100.0),
        ("false-abstention", 0.0),
        ("passed", 67.0),
    ] {
        assert_eq!(value(name).round(), want, "{name}");
    }
    let failure: Value = serde_json::from_str(&home.read("runs/one/failures.jsonl")).unwrap();
    assert!(
        failure["id"] == "kitchen/unmet#1" && failure["unmet"] == json!(["should not contain \"water\""]),
        "{failure}"
    );
    let played = records(&home, "runs/one").into_iter().find(|record| record["id"] == "played").unwrap();
    assert_eq!(played["earlier_replies"].as_array().unwrap().len(), 1);

    let part = home.run(&format!("{eval} --set office"), "").ok();
    assert!(part.err.contains("0 new replies") && part.json()[0]["groups"].as_array().unwrap().len() == 1);
    home.write("folders/kitchen/docs/manual/kettle.txt", &format!("{KETTLE} It is blue."));
    assert!(home.run(eval, "").ok().err.contains("2 new replies"));
    home.write("folders/kitchen/cases.jsonl", &line("typo", json!({ "contain": ["two"] })).to_string());
    home.run(eval, "").fails_with("unknown field `contain`");
}

/// A run in which `plain` always says "first" and `grounded` "second", after one failure that is tried again.
fn rated_run() -> (Home, Upstream) {
    let upstream = Upstream::start();
    let home = lab("sets = [{ name = 'chat', path = 'test.jsonl', criteria = ['fluency', 'empathy'] }]\n\
                    systems = [{ name = 'plain' }, { name = 'grounded', without = ['emotion', 'topic'] }]");
    let eval = format!("eval one.toml --jobs 1 --model m --base-url {}", upstream.url);
    let [first, second] = ["first", "second"].map(|reply| Act::Stream(text(reply) + &end("stop")));
    let replies = [second, first.clone()].into_iter().cycle().take(9);
    upstream.will([refuses(400, "", "not today")].into_iter().chain(replies));
    assert!(home.run(&eval, "").fails_with("1 replies failed").out.contains("plain: 1 failed and scored as empty"));
    assert!(home.read("runs/one/report.html").contains("not today"));
    upstream.will([first]);
    assert!(home.run(&eval, "").ok().err.contains("1 new replies"));
    (home, upstream)
}

#[test]
fn raters_choose_blind_and_their_choices_outlast_the_server() {
    let (home, _upstream) = rated_run();
    let mut sides = Vec::new();
    for rater in ["one", "two", "three"] {
        let served = Served::start(home.command("rate runs/one --pairs"));
        let mut state = served.send("POST /next", "", &json!({ "rater": rater }).to_string()).json(200);
        while let task @ Value::Object(_) = state["task"].take() {
            assert!(!task.to_string().contains("grounded"));
            let second = if task["replies"][0] == "second" { 0 } else { 2 };
            sides.push(second);
            let rate = |answers| {
                served.send(
                    "POST /ratings",
                    "",
                    &json!({ "rater": rater, "task": task["id"], "answers": answers }).to_string(),
                )
            };
            rate(json!({ "appropriateness": 3, "informativeness": 1 })).json(400);
            state = rate(json!({ "appropriateness": second, "informativeness": 1 })).json(200);
        }
        assert_eq!(served.send("POST /next", "", r#"{"rater": " ONE"}"#).json(200)["done"], 5);
    }
    assert!(sides.contains(&0) && sides.contains(&2));
    let lines = home.run("rate runs/one --summary --json", "").ok().json();
    assert_eq!([&lines[0]["wins_ties_losses"], &lines[1]["wins_ties_losses"]], [&json!([5, 0, 0]), &json!([0, 5, 0])]);
    assert!(lines[0]["system"] == "grounded" && lines[0]["raters"] == 3 && lines[0]["model_labelled"] == false);
    assert!((lines[0]["p"].as_f64().unwrap() - 2.0 / 32.0).abs() < 1e-9);
}

#[test]
fn a_judge_that_always_picks_one_side_gives_ties_and_is_marked_as_a_model() {
    let (home, upstream) = rated_run();
    let judge = format!("rate runs/one --judge --json --model m --base-url {}", upstream.url);
    upstream.will([says("Reply A, so 3")]);
    let pairs = home.run(&format!("{judge} --pairs"), "").ok().json();
    assert!(pairs[0]["wins_ties_losses"] == json!([0, 5, 0]) && pairs[0]["model_labelled"] == true);
    let scales = home.run(&format!("{judge} --system plain"), "").ok();
    let last = scales.json().pop().unwrap();
    assert!(last["criterion"] == "fluency" && last["mean"] == 3.0 && scales.err.contains("5 of the judge's answers"));
}

/// The cases that are known to fail are listed, so that any other failure is a regression. Another processor rounds
/// differently, which may tip a few cases that lie on a threshold.
#[test]
fn the_regression_suite_passes_with_scripted_replies() {
    const ON_A_THRESHOLD: usize = 4;
    let (home, folder) = (Home::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../evaluation"));
    let mut eval = home.command("eval --set suite --out run --json");
    let output = eval.arg(format!("{folder}/scripted.toml")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert!(records(&home, "run").len() >= 200);

    let (known, failures) =
        (std::fs::read_to_string(format!("{folder}/known-failures.txt")).unwrap(), home.read("run/failures.jsonl"));
    let is_known = |line: &&str| known.lines().any(|id| serde_json::from_str::<Value>(line).unwrap()["id"] == id);
    let new = Vec::from_iter(failures.lines().filter(|line| !is_known(line)));
    assert!(new.len() <= ON_A_THRESHOLD, "{}", new.join("\n"));
}
