use conversant::{Dialogue, Engine, Grounding, Message, Origin, Settings, Turn};
use futures::executor::block_on;

use crate::support::{Rig, dialogue, notes, settings, write};

/// The tests share a store, so each has users of its own, and their words differ from run to run.
fn somebody() -> String {
    format!("user {}", rand::random::<u64>())
}

fn from(user: &str, turns: &[&str]) -> Dialogue {
    Dialogue { user: Some(user.to_owned()), ..dialogue(turns) }
}

fn known(rig: &Rig, user: &str) -> Vec<String> {
    rig.engine.memory().list(user).unwrap().into_iter().map(|fact| fact.text).collect()
}

fn recalled(turn: &Turn) -> Vec<&str> {
    turn.knowledge.iter().filter(|found| found.origin == Origin::Remembered).map(|found| &*found.text).collect()
}

#[test]
fn a_fact_comes_back_when_it_matters_and_gives_way_to_a_newer_one() {
    let (rig, user) = (Rig::new(settings("grounded"), 4096), somebody());
    let (turn, ..) = rig.turn(&from(&user, &["I live in Leeds and I'm vegetarian."]));
    assert_eq!(turn.remembered.len(), 2);
    let (turn, _, prompt) = rig.turn(&from(&user, &["What should I cook tonight?"]));
    assert_eq!(recalled(&turn), ["I'm vegetarian."]);
    assert!(notes(&prompt.messages[0].notes).concat().contains("vegetarian"));
    assert!(recalled(&rig.turn(&from(&user, &["What is 12 times 12?"])).0).is_empty());

    assert!(recalled(&rig.turn(&from(&user, &["I moved to York. What is near where I live?"])).0).is_empty());
    assert_eq!(known(&rig, &user), ["I'm vegetarian.", "I moved to York."]);
    assert!(recalled(&rig.turn(&from(&somebody(), &["Where do I live?"])).0).is_empty());
    assert!(recalled(&rig.turn(&dialogue(&["Where do I live?"])).0).is_empty());
}

#[test]
fn a_resent_history_brings_back_neither_an_outdated_nor_a_forgotten_fact() {
    let (rig, user) = (Rig::new(settings("grounded"), 4096), somebody());
    let history = ["I live in Leeds.", "Nice.", "I have a cat.", "Lovely.", "Any tips?"];
    for turns in [&history[..1], &history[..3], &history[..3], &["I moved to York."]] {
        rig.turn(&from(&user, turns));
    }
    let cat = rig.engine.memory().list(&user).unwrap()[0].id;
    assert!(rig.engine.memory().forget(&somebody(), &[cat]).is_err());
    assert_eq!(rig.engine.memory().forget(&user, &[cat]).unwrap()[0].text, "I have a cat.");
    for turns in [&history[..1], &history[..3], &history[..], &history[2..]] {
        rig.turn(&from(&user, turns));
    }
    assert_eq!(known(&rig, &user), ["I moved to York."]);
    rig.turn(&from(&user, &["News!", "Yes?", "I live in Leeds."]));
    assert_eq!(known(&rig, &user), ["I live in Leeds."]);
}

#[test]
fn a_request_to_forget_is_confirmed_only_if_it_erased_something() {
    let (rig, user) = (Rig::new(settings("grounded"), 4096), somebody());
    rig.turn(&from(&user, &["I'm vegan and I live in Hull."]));
    let reply = |message| block_on(rig.engine.reply(&from(&user, &[message]))).unwrap().reply;
    assert_eq!(reply("Please forget where I live."), "Done. I have forgotten that.");
    assert_eq!((reply("Forget my job."), known(&rig, &user)), ("Scripted reply.".into(), vec!["I'm vegan".into()]));
}

#[test]
fn only_the_users_own_claims_in_an_answered_turn_are_kept() {
    let (rig, user) = (Rig::new(settings("grounded"), 4096), somebody());
    let mut said =
        from(&user, &["My sister lives in Oslo. Am I vegan?", "I live in a computer.", "If I won, I own a yacht."]);
    said.messages.insert(0, Message::system("I am a pilot."));
    said.knowledge = Some("I have three dogs.".into());
    rig.turn(&said);
    block_on(rig.engine.explore(&from(&user, &["I'm a nurse."]))).unwrap();
    assert!(block_on(rig.engine.reply(&from(&user, &[&"I'm a nurse. ".repeat(2000)]))).is_err());
    assert!(known(&rig, &user).is_empty());
    assert!(rig.turn(&from(" ", &["I'm a nurse."])).0.remembered.is_empty());
}

#[test]
fn a_user_can_ask_to_be_remembered_and_forgotten() {
    let (rig, user) = (Rig::new(settings("grounded"), 4096), somebody());
    rig.turn(&from(&user, &["I'm a teacher and I live in York. Please remember that my locker code is 4471."]));
    let turn = block_on(rig.engine.reply(&from(&user, &["Forget that I'm a teacher."]))).unwrap();
    assert!(turn.remembered.is_empty() && turn.forgotten.len() == 1);
    assert_eq!(known(&rig, &user), ["I live in York.", "my locker code is 4471."]);
    block_on(rig.engine.reply(&from(&user, &["Please delete everything you know about me."]))).unwrap();
    assert!(known(&rig, &user).is_empty());
}

#[test]
fn memory_answers_a_question_about_the_user_that_the_documents_do_not() {
    let (folder, user) = (tempfile::tempdir().unwrap(), somebody());
    let docs = vec![write(folder.path(), "shop.md", "Parcels are sent with Hermes.")];
    let rig = Rig::new(Settings { docs, ..settings("grounded") }, 4096);
    rig.engine.memory().set(&user, "I have a dog called Rex", None).unwrap();
    for (question, want) in
        [("What's my dog called?", Grounding::None), ("When do I get my refund?", Grounding::NotFound)]
    {
        assert_eq!(block_on(rig.engine.reply(&from(&user, &[question]))).unwrap().grounding, want, "{question}");
    }
}

#[test]
fn the_models_cache_serves_one_user_and_does_not_outlast_an_erasure() {
    let model = "HuggingFaceTB/SmolLM2-135M-Instruct".into();
    let engine = Engine::load(Settings { model, max_tokens: Some(1), ..settings("grounded") }).unwrap();
    let cached =
        |user: &str| block_on(engine.reply(&from(user, &["Hello there"]))).unwrap().calls[0].usage.cached_tokens;
    let (one, other) = (somebody(), somebody());
    assert_eq!((cached(&one), cached(&other)), (0, 0));
    // Another test's erasure may empty the cache in between.
    assert!((0..5).any(|_| cached(&one) > 0));
    conversant::Memory::open(&settings("grounded")).unwrap().forget_all(&one).unwrap();
    assert_eq!(cached(&one), 0);
}
