use serde_json::json;

use crate::support::Home;

const SCORE: &str = "score --replies replies.txt --references references.txt";

fn home(replies: &str, references: &str) -> Home {
    let home = Home::new();
    home.write("replies.txt", replies);
    home.write("references.txt", references);
    home
}

#[test]
fn a_blank_line_is_an_empty_reply_that_lowers_the_score() {
    let home = home("\u{feff}the tea is very hot\r\n\r\n", "the tea is very hot\nmind your step");
    let scores = home.run(&format!("{SCORE} --json"), "").ok().json().remove(0);
    assert_eq!([&scores["rouge-l"], &scores["f1"], &scores["distinct-1"]], [50.0, 50.0, 100.0]);
    assert_eq!([&scores["replies"], &scores["empty"], &scores["items"]["bleu"]], [2, 1, 2]);
    assert_eq!(scores["ngrams"]["distinct-2"], json!({"different": 4, "all": 4}));
    assert!(scores["signatures"]["bleu"].as_str().unwrap().contains("tok:13a") && scores.get("echo").is_none());

    let table = home.run(SCORE, "").ok().out;
    assert!(table.contains("rouge-l                   50.00    0.00 to 100.00       2"), "{table}");
}

#[test]
fn dialogues_add_echo_and_knowledge_f1_and_a_failed_reply_is_counted_and_reported() {
    let references = [
        json!({"dialogue": ["When do you open?"], "knowledge": "open nine", "response": "At nine."}),
        json!({"dialogue": ["Is it far?"], "response": "No."}),
    ];
    let home = home("", &references.map(|line| format!("{line}\n")).concat());
    let replies = "{\"reply\": \"When do you open\"}\n{\"line\": 2, \"error\": \"too long\"}\n";
    let ran = home.run("score --replies - --references references.txt --json", replies);
    let scores = ran.fails_with("reply 2 failed: too long").fails_with("scored as empty").json().remove(0);
    assert_eq!([&scores["failed"], &scores["items"]["echo"], &scores["items"]["knowledge-f1"]], [1, 2, 1]);
    assert_eq!([&scores["echo"], &scores["knowledge-f1"]], [50.0, 100.0 / 3.0]);
}

#[test]
fn a_baseline_is_compared_and_lists_add_their_metrics() {
    let home = home(&"run fdisk now\n".repeat(20), &"run fdisk now\n".repeat(20));
    home.write("other.txt", &"no idea\n".repeat(20));
    home.write("names.txt", "fdisk\n");
    let ran = home.run(&format!("{SCORE} --baseline other.txt --entities names.txt --training other.txt --json"), "");
    let scores = ran.ok().json().remove(0);
    assert_eq!([&scores["entities"], &scores["baseline"]["f1"]["difference"]], [1.0, 100.0]);
    assert!(scores["baseline"]["f1"]["p"].as_f64().unwrap() < 0.01 && scores["word-entropy"].is_number());
}

#[test]
fn blank_lines_after_the_last_pair_are_passed_over_aloud() {
    for (replies, references) in [("tea\n\n \n", "tea\n"), ("tea", "tea\n\n")] {
        let ran = home(replies, references).run(&format!("{SCORE} --json"), "").ok();
        assert!(ran.json()[0]["f1"] == 100.0 && ran.err.contains("blank lines after line 1"), "{}", ran.err);
    }
}

#[test]
fn files_that_do_not_line_up_are_refused() {
    for (replies, references, cause) in [
        ("a\n\nb\n", "a\nb\n", "replies.txt has 3 replies but references.txt has 2"),
        ("", "", "holds no references"),
        ("a\n", "{\"dialogue\": [\"Hi\"]}\n", "references.txt, line 1: the dialogue has no reference reply"),
        ("{\"reply\": \"a\"}\n{\"reply\": \"b", "a\nb\n", "replies.txt, line 2: the JSON stops"),
    ] {
        assert_eq!(home(replies, references).run(SCORE, "").fails_with(cause).out, "");
    }
}

/// The figures are from `tools/likelihoods.py`.
#[test]
fn the_perplexity_of_replies_is_that_of_transformers_and_an_empty_one_has_none() {
    let home = home("That sounds like a lovely day out.\n\nGrüße aus Köln 🙂", "a\nb\nc");
    let scores = home.run(&format!("{SCORE} --json --perplexity openai-community/gpt2"), "").ok().json().remove(0);
    assert!((scores["reply-perplexity"].as_f64().unwrap() - (48.1185 + 141.0923) / 2.0).abs() < 0.01, "{scores}");
    assert_eq!(scores["items"]["reply-perplexity"], 2);
}
