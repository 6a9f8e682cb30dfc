use conversant::{Action, Grounding, Origin, Settings, Variation};
use futures::executor::block_on;

use crate::support::{dialogue, notes, settings, shop, write};

const DAYS: &str = "How many days do I have to return an item?";
const ANSWER: &str = "You can return an item within 14 days. [1]";

#[test]
fn each_kind_of_message_gets_its_own_action() {
    let (rig, _folder) = shop(settings("grounded"));
    for (turns, action, first_passage) in [
        (&["Thanks a lot!"][..], Action::Chat, ""),
        (&["What should I cook tonight?"], Action::Chat, ""),
        (&["Who painted the Mona Lisa?"], Action::NotFound, ""),
        (&["What does -x do?"], Action::Answer, "-x extracts"),
        (&["What does -X do?"], Action::Answer, "-X FILE"),
        (&["What is packz?", "It makes archives.", "How does it skip patterns?"], Action::Answer, "-X FILE"),
        (&["I crashed my bike and the frame is damaged."], Action::Answer, "Frames"),
        (&["What is this about?"], Action::Summarise, "bike: Kestrel"),
        (&["Give me the gist of the packz manual"], Action::Summarise, "packz makes"),
        (&["Which files do you have?"], Action::List, ""),
        (&[DAYS, ANSWER, "Put that more simply"], Action::Rework, ""),
        (&[DAYS, ANSWER, "Where does it say that?"], Action::Source, ""),
    ] {
        let found = block_on(rig.engine.explore(&dialogue(turns))).unwrap();
        let first = found.knowledge.iter().find(|found| found.source.is_some()).map_or("", |found| &found.text);
        let is_right = first.starts_with(first_passage) && first.is_empty() == first_passage.is_empty();
        assert!(found.action == action && is_right, "{turns:?}: {found:?}");
    }
}

#[test]
fn a_change_of_subject_is_answered_from_the_new_document() {
    let (rig, _folder) = shop(settings("grounded"));
    let turns = ["What is packz?", "It makes archives. [1]", "Who sends the parcels?"];
    let (turn, _) = rig.answer(&turns, &["Parcels are sent with Hermes."]);
    assert!(turn.grounding == Grounding::Cited && turn.citations[0].place.path.ends_with("shop.md"), "{turn:?}");
}

#[test]
fn an_earlier_answer_keeps_its_source() {
    let (rig, _folder) = shop(settings("grounded"));
    let (turn, _) = rig.answer(&[DAYS, ANSWER, "Where did you find that?"], &[]);
    assert_eq!(turn.reply, "That is from shop.md, line 3: “You can return an item within 14 days.” [1]");
    let (turn, _) = rig.answer(&["Hi", "Hello!", "Where did you find that?"], &[]);
    assert_eq!((&*turn.reply, turn.grounding), ("That did not come from the documents.", Grounding::None));

    let draft = "Dear Sam,\nI can return an item within 14 days.\nI will come on Friday.\nYou owe me 50.";
    let (turn, _) = rig.answer(&[DAYS, ANSWER, "Draft an email to Sam about that"], &[draft]);
    assert_eq!(
        turn.reply,
        "Dear Sam,\nI can return an item within 14 days. [1]\nI will come on Friday.\nYou owe me 50. [?]"
    );
}

#[test]
fn a_question_that_several_documents_answer_apart_is_asked_back() {
    let (rig, folder) = shop(settings("grounded"));
    for (project, budget) in [("Larch", 900), ("Pine", 400)] {
        write(
            folder.path(),
            &format!("{project}/plan.md"),
            &format!("# Plan\n\n## Budget\n\nThe budget is {budget} euros.\n"),
        );
    }
    rig.engine.documents().sync().unwrap();
    let (turn, _) = rig.answer(&["What is the budget?"], &[]);
    assert!(turn.action == Action::Clarify && turn.reply.contains("Larch") && turn.reply.contains("Pine"), "{turn:?}");
    let (turn, _) = rig.answer(&["What is the budget?", &turn.reply, "Pine"], &["The budget is 400 euros."]);
    assert!(turn.reply.ends_with("euros. [1]") && turn.citations[0].place.path.contains("Pine"), "{turn:?}");
}

#[test]
fn a_long_file_is_summarised_from_its_central_passages_and_the_reply_says_so() {
    let (rig, _folder) = shop(settings("grounded"));
    let part =
        |number| format!("# Day {number}\n\n{}\n\n", "We walked along the river and slept in a barn. ".repeat(8));
    rig.engine.documents().upload("diary.md", String::from_iter((1..=30).map(part)).as_bytes()).unwrap();
    let (turn, _) = rig.answer(&["Summarise my diary"], &["We walked along the river and slept in a barn."]);
    assert!(turn.reply.ends_with("[1]\n\n(This rests on the 7 most central of 30 passages.)"), "{}", turn.reply);
}

#[test]
fn a_character_refuses_in_its_own_words_and_still_answers_nothing() {
    let (rig, _folder) = shop(Settings { persona: Some("A cheerful pirate".into()), ..settings("grounded") });
    let question = ["Who painted the Mona Lisa?"];
    let (turn, _) = rig.answer(&question, &["Arr, I could not find that in yer documents! It was painted in oils."]);
    assert_eq!((&*turn.reply, turn.grounding), ("Arr, I could not find that in yer documents!", Grounding::NotFound));
    assert_eq!(rig.answer(&question, &["Leonardo painted it."]).0.reply, "The documents don't cover that.");
}

#[test]
fn an_upset_user_is_to_be_acknowledged_and_memory_reaches_an_answer() {
    let (rig, _folder) = shop(settings("grounded"));
    let (_, _, prompt) = rig.turn(&dialogue(&["I'm so angry, this is infuriating! Can I return an item?"]));
    assert!(prompt.task.contains("sympathy") && prompt.passages[0].text.contains("14 days"), "{prompt:?}");

    rig.engine.memory().set("ann", "I ride a Kestrel bike.", None).unwrap();
    let asked = conversant::Dialogue { user: Some("ann".into()), ..dialogue(&["What is the price of a bike?"]) };
    let (_, _, prompt) = rig.turn(&asked);
    assert_eq!(notes(&prompt.messages[0].notes), ["The user said earlier: I ride a Kestrel bike."]);
    assert!(!prompt.task.contains("sympathy") && !prompt.passages.is_empty());
}

#[test]
fn a_trace_has_the_rejected_passages_and_a_deleted_file_is_in_neither_list() {
    let (rig, folder) = shop(settings("grounded"));
    let (traced, asked) =
        (rig.engine.vary(Variation { trace: true, ..Variation::default() }).unwrap(), dialogue(&[DAYS]));
    assert!(block_on(rig.engine.explore(&asked)).unwrap().trace.is_none());
    std::fs::remove_file(folder.path().join("packz.md")).unwrap();
    let trace = block_on(traced.explore(&asked)).unwrap().trace.unwrap();
    assert!(trace.scores["answerable"] > 0.0 && trace.scores["intent_lookup"] > 0.5 && !trace.rejected.is_empty());
    assert!(trace.chosen.iter().chain(&trace.rejected).all(|hit| !hit.passage.path.ends_with("packz.md")));
}

#[test]
fn documents_are_the_world_knowledge_of_knowee_and_plain_retrieval_always_gets_some() {
    let without = ["emotion", "topic", "persona", "event"].map(String::from).into();
    let (rig, _folder) = shop(Settings { without, ..settings("knowee-coarse") });
    let (turn, explored, prompt) = rig.turn(&dialogue(&["Who sends the parcels?"]));
    assert!(explored.is_empty() && turn.knowledge[0].origin == Origin::Retrieved && turn.grounding == Grounding::None);
    assert_eq!(notes(&prompt.background), ["General world: Parcels are sent with Hermes and cost 4.50 pounds."]);

    let plain = rig.engine.vary(Variation { method: Some("rag".into()), ..Variation::default() }).unwrap();
    let turn = block_on(plain.reply(&dialogue(&["Who painted the Mona Lisa?"]))).unwrap();
    assert!(turn.reply == "Scripted reply." && !turn.knowledge.is_empty() && turn.sentences.is_empty());
}
