use conversant::{Dropped, Error, Message, Prompt, Settings};
use futures::executor::block_on;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::support::{Rig, dialogue, settings, words};

fn text(word: &str, count: usize) -> String {
    vec![word; count].join(" ")
}

#[test]
fn exploration_drops_the_furthest_examples_then_the_oldest_turns_and_never_cuts_the_query() {
    let without = ["emotion", "persona", "event", "world"].map(String::from).to_vec();
    let explore = |context, turn_words| {
        let said = dialogue(&["a", "b", "c"].map(|word| text(word, turn_words)));
        let (turn, mut explored, _) =
            Rig::new(Settings { without: without.clone(), ..settings("knowee-coarse") }, context).turn(&said);
        let Prompt::FewShot(shots) = explored.remove(0).prompt else { panic!("exploration is by example") };
        (shots, turn.dropped)
    };
    let (whole, _) = explore(4096, 10);
    let (fewer, dropped) = explore(words(&Prompt::FewShot(whole.clone())) + 29, 10);
    assert_eq!((&fewer.examples[..], fewer.query), (&whole.examples[..2], whole.query));
    assert_eq!(dropped[0], Dropped::Examples { kind: "topic".into(), count: 1 });

    let (shortest, dropped) = explore(150, 50);
    assert_eq!((shortest.examples.len(), shortest.query), (0, format!("{} {}", text("b", 50), text("c", 50))));
    assert_eq!(dropped[1], Dropped::Turns { kind: Some("topic".into()), count: 1 });
}

#[test]
fn the_reply_keeps_the_system_prompt_and_last_message_and_names_all_else_that_it_drops() {
    let mut random = StdRng::seed_from_u64(1);
    for method in ["grounded", "knowee-fine", "knowee-coarse", "plain"] {
        let rig = Rig::new(Settings { max_tokens: Some(20), ..settings(method) }, 150);
        for _ in 0..25 {
            let turns = (0..=2 * random.random_range(0..15))
                .map(|index| text(&format!("t{index}"), random.random_range(1..30)));
            let mut said = dialogue(&turns.collect::<Vec<_>>());
            let facts = (0..random.random_range(0..12)).map(|index| text(&format!("fact{index}"), 10));
            said.knowledge = Some(facts.collect::<Vec<_>>().join("\n"));
            let all: Vec<_> = said.messages.iter().map(|message| message.content.clone()).collect();
            said.messages.insert(0, Message::system("Stay calm."));

            let (turn, _, prompt) = rig.turn(&said);
            let kept: Vec<_> = prompt.messages.iter().map(|message| message.content.clone()).collect();
            assert!(prompt.instruction.starts_with("Stay calm.") && !kept.is_empty() && all.ends_with(&kept));
            let oldest = Dropped::Turns { kind: None, count: all.len() - kept.len() };
            assert_eq!(turn.dropped.contains(&oldest), kept.len() < all.len());

            let shown = format!("{:?}{:?}", prompt.background, prompt.messages);
            let mut lost_one = false;
            for fact in turn.knowledge.iter().filter(|found| found.text.starts_with("fact")) {
                let is_named =
                    turn.dropped.contains(&Dropped::Knowledge { kind: "world".into(), text: fact.text.clone() });
                assert_ne!(shown.contains(&fact.text), is_named);
                assert!(is_named || !lost_one, "later facts go first");
                lost_one |= is_named;
            }
            assert!(!lost_one || !shown.contains('<'), "generated knowledge goes before given knowledge");
            assert!(words(&Prompt::Conversation(prompt)) <= 130);
        }
    }
}

#[test]
fn a_last_message_that_cannot_fit_is_refused_not_cut() {
    for method in ["grounded", "knowee-fine", "plain"] {
        let rig = Rig::new(settings(method), 100);
        assert!(matches!(
            block_on(rig.engine.reply(&dialogue(&[text("word", 100)]))),
            Err(Error::TooLong { context: 100 })
        ));
    }
}

#[test]
fn a_long_chat_moves_its_cut_rarely_so_that_the_cache_stays_useful() {
    let rig = Rig::new(Settings { without: vec!["emotion".into(), "topic".into()], ..settings("grounded") }, 1000);
    let turns: Vec<_> = (0..161).map(|index| text(&format!("t{index}"), 10)).collect();
    let mut firsts: Vec<_> =
        (81..=161).step_by(2).map(|len| rig.turn(&dialogue(&turns[..len])).2.messages.remove(0).content).collect();
    firsts.dedup();
    assert!((2..=12).contains(&firsts.len()), "the cut moved {} times in 41 turns", firsts.len());
}
