//! The metrics that no outside tool defines, on cases small enough to work out.

use conversant_formats::Message;
use conversant_lab::{Entities, Grounding, Item, Labelled, Scorer, Tally, Unigrams};

use crate::support::{assert_near, value};

#[test]
fn an_echo_is_mostly_one_run_copied_from_one_message() {
    let history = [
        Message::system("Always answer in plain words."),
        Message::user("Thank you. I lost my keys on the train this morning."),
        Message::assistant("Oh no!"),
        Message::user("?"),
    ];
    for (reply, echo) in [
        ("i lost my keys on the train", 100.0),
        ("So, I lost my keys.", 100.0),
        ("OH NO", 100.0),
        ("I lost my keys once, and found them in the fridge.", 0.0),
        ("Thank you!", 0.0),
        ("Always answer in plain words.", 0.0),
        ("", 0.0),
    ] {
        let card = Scorer::default().score(&[Item { history: &history, ..Item::new(reply, "") }]);
        assert_eq!(value(&card, "echo"), Some(echo), "{reply:?}");
    }
}

#[test]
fn a_metric_passes_over_the_items_that_lack_what_it_needs() {
    let grounded = Item { knowledge: Some("The red fox."), ..Item::new("a fox, fox", "") };
    let card = Scorer::default().score(&[grounded, Item::new("fox", "fox")]);
    assert_eq!((value(&card, "knowledge-f1"), value(&card, "echo")), (Some(50.0), None));
    assert_eq!([0, 1, 2].map(|item| card.get("knowledge-f1").unwrap().value_of(item)), [Some(50.0), None, None]);
}

#[test]
fn entropy_is_in_bits_and_an_unseen_word_counts_as_seen_once() {
    let scorer = Scorer { unigrams: Unigrams::learn(["tea tea Tea tea", "milk milk or not"]), entities: None };
    let card = scorer.score(&[Item::new("TEA milk lemon", ""), Item::new("", "")]);
    assert_eq!((value(&card, "word-entropy"), value(&card, "reply-entropy")), (Some(2.0), Some(3.0)));
    assert!(Unigrams::learn([" "]).is_none());
}

#[test]
fn entities_are_whole_words_and_the_longest_name_wins() {
    let scorer = Scorer { entities: Entities::new(["apt", "apt-get", "Disk Utility", "disk", ""]), unigrams: None };
    for (reply, mentions) in [("Use apt-get, or APT.", 2.0), ("open disk utility", 1.0), ("adapt the disks", 0.0)] {
        assert_eq!(value(&scorer.score(&[Item::new(reply, "")]), "entities"), Some(mentions), "{reply:?}");
    }
}

#[test]
fn a_label_is_right_if_it_is_any_of_the_gold_ones_however_it_is_written() {
    let items = [
        Labelled::new(Some("Ordinary_life."), ["work", "ordinary life"]),
        Labelled::new(None, ["work"]),
        Labelled::new(Some("work"), [""; 0]),
    ];
    assert_eq!(Labelled::tallies("topic", &items).map(|tally| tally.value()), [Some(50.0), Some(50.0)]);
}

#[test]
fn grounding_keeps_answerable_and_unanswerable_questions_apart() {
    let items = [
        Grounding { relevant: 2, relevant_retrieved: 1, citations: 3, relevant_citations: 3, abstained: false },
        Grounding { relevant: 1, abstained: true, ..Grounding::default() },
        Grounding { citations: 1, ..Grounding::default() },
    ];
    assert_eq!(Grounding::tallies(&items).map(|tally| tally.value().unwrap()), [25.0, 75.0, 0.0, 50.0]);
}

#[test]
fn perplexity_weighs_every_token_alike() {
    let tally = Tally::perplexity("perplexity", "", [[2f64.ln(), 1.0], [3.0 * 32f64.ln(), 3.0]]);
    assert_near(tally.value().unwrap(), 16.0, 1e-9);
}
