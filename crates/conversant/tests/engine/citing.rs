use conversant::{Grounding, Origin, Settings};

use crate::support::{Rig, dialogue, notes, settings, write};

const SHOP: &str = "# Returns\n\nYou can return an item within 14 days. Sale items are not refundable.\n\n\
                    # Delivery\n\nParcels are sent with Hermes and cost 4.50 pounds.\n\n\
                    # Approvals\n\nMaria approves travel. Tom approves hardware.\n\n\
                    # Post\n\nLetters go by rail on Mondays, boxes go by road.\n\n\
                    # Warranty\n\nFrames have a warranty. It does not cover crash damage.\n";
const PACKZ: &str = "# packz\n\npackz makes archives.\n\n## Extracting\n\n-x extracts the files of an archive.\n\n\
                     ## Excluding\n\n-X FILE skips the patterns that FILE lists.\n";

fn rig(method: &str) -> (Rig, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "shop.md", SHOP);
    write(folder.path(), "packz.md", PACKZ);
    write(folder.path(), "bikes.csv", "bike,price\nKestrel,1200\nBadger,950\n");
    let without = ["emotion", "topic", "persona", "event"].map(String::from).into();
    let settings = Settings { docs: vec![folder.path().into()], without, home: None, ..settings(method) };
    (Rig::new(settings, 4096), folder)
}

#[test]
fn only_what_a_passage_backs_is_shown() {
    let (rig, _folder) = rig("grounded");
    let (days, cost) = ("How many days do I have to return an item?", "What does delivery cost?");
    let quoted = "The documents say [1]:\n> You can return an item within 14 days. Sale items are not refundable.";
    for (question, replies, want) in [
        (days, &["You have fourteen days to return an item. [7]"][..], "You have fourteen days to return an item. [1]"),
        (
            days,
            &["Return it within 14 days. We love our customers. Items are returned."],
            "Return it within 14 days. [1]",
        ),
        (days, &["You have 30 days."], "14 days. [1]"),
        (days, &["Ask Amazon within 14 days."], "14 days. [1]"),
        ("Can I return an item within 30 days?", &["Yes.", "Yes, you can return an item within 30 days."], quoted),
        (
            "Can I return an item within 30 days?",
            &["Yes, you can return an item within 14 days."],
            "You can return an item within 14 days. [1]",
        ),
        ("Can I return an item within 14 days?", &["Yes, within 14 days."], "Yes, within 14 days. [1]"),
        (
            "Does Tom approve travel?",
            &["Yes, Tom approves travel.", "Yes, Tom approves hardware."],
            "Tom approves hardware. [1]",
        ),
        ("Are sale items refundable?", &["Yes.", "Sale items are refundable."], quoted),
        (
            "Are sale items refundable?",
            &["No, sale items are not refundable."],
            "No, sale items are not refundable. [1]",
        ),
        (
            "Do boxes go by rail on Mondays?",
            &["Boxes go by rail on Mondays.", "Boxes go by road."],
            "Boxes go by road. [1]",
        ),
        (cost, &["Parcels cost $4.50."], "4.50 pounds. [1]"),
        (cost, &["Parcels cost **4.50** pounds."], "Parcels cost **4.50** pounds. [1]"),
        (
            "I had a crash. Do frames have a warranty?",
            &["Frames have a warranty.", "The warranty does not cover crash damage."],
            "The warranty does not cover crash damage. [1]",
        ),
        (cost, &["The text does not mention the cost."], "The documents don't cover that."),
        (
            "What does -X do in packz?",
            &["-x skips the patterns.", "Run this:\n\n```sh\npackz -X FILE\n```"],
            "Run this:\n\n```sh\npackz -X FILE\n```\n[1]",
        ),
    ] {
        let (turn, _) = rig.answer(&[question], replies);
        assert_eq!(turn.reply, want, "{question} {replies:?}");
        assert_eq!(
            (turn.quoted, turn.citations.len()),
            (want == quoted, usize::from(turn.grounding == Grounding::Cited))
        );
    }
}

#[test]
fn a_reply_streams_by_sentence_and_its_citation_points_into_the_file() {
    let (rig, _folder) = rig("grounded");
    let (turn, streamed) =
        rig.answer(&["Who sends the parcels?"], &["Hermes sends the parcels. Parcels cost 4.50 pounds."]);
    assert_eq!(streamed, ["Hermes sends the parcels. [1]", " Parcels cost 4.50 pounds. [1]"]);
    let citation = &turn.citations[0];
    assert!(citation.place.path.ends_with("shop.md") && citation.place.location.lines == Some([7, 7]));
    assert_eq!(SHOP.lines().nth(6), Some(&*citation.quote));
}

#[test]
fn each_kind_of_message_gets_its_own_grounding() {
    let (rig, _folder) = rig("grounded");
    for (turns, grounding, first_passage) in [
        (&["Thanks a lot!"][..], Grounding::None, ""),
        (&["Who painted the Mona Lisa?"], Grounding::NotFound, ""),
        (&["What is the phone number of Hermes?"], Grounding::NotFound, ""),
        (&["Which bike is the cheapest?"], Grounding::NotFound, ""),
        (&["What does -x do?"], Grounding::Cited, "-x extracts"),
        (&["What does -X do?"], Grounding::Cited, "-X FILE"),
        (&["What is packz?", "It makes archives.", "How does it skip patterns?"], Grounding::Cited, "-X FILE"),
        (&["What is packz?", "It makes archives.", "Who sends the parcels?"], Grounding::Cited, "Parcels"),
        (&["I'm a beginner. I'm so excited to start! Who sends the parcels?"], Grounding::Cited, "Parcels"),
        (&["Is the return period 30 days?"], Grounding::Cited, "You can return"),
        (&["Tell me about the warranty."], Grounding::Cited, "Frames"),
        (&["What is this about?"], Grounding::Cited, "bike: Kestrel"),
    ] {
        let (turn, _) = rig.answer(turns, &[]);
        let first = turn.knowledge.first().map_or("", |found| &found.text);
        assert!(turn.grounding == grounding && first.starts_with(first_passage), "{turns:?}: {turn:?}");
    }
}

#[test]
fn a_chat_gets_a_cited_aside_and_is_not_left_with_a_bare_refusal() {
    let (rig, _folder) = rig("grounded");
    let (remark, hermes) =
        ("I always return the items that I buy in a sale", "Have you ever used Hermes for your parcels?");
    let (turn, _) = rig.answer(&[hermes], &["Never."]);
    assert_eq!((&*turn.reply, turn.grounding), ("Never.", Grounding::None));
    let (turn, _) = rig.answer(&["I love getting parcels.", "Who doesn't?", hermes], &["Never."]);
    assert_eq!(turn.reply, "Never.\n\nFrom the documents: Parcels are sent with Hermes and cost 4.50 pounds. [1]");
    assert_eq!((turn.grounding, turn.citations.len()), (Grounding::None, 1));
    let (_, _, prompt) = rig.turn(&dialogue(&[hermes, &turn.reply, "I hear that they are slow with parcels."]));
    assert!(
        prompt.messages[1].content == "Never." && prompt.messages[2].notes.is_empty() && prompt.passages.is_empty()
    );
    let (turn, _) =
        rig.answer(&[remark, "I see.", "I need to return an item."], &["You can return an item within 14 days."]);
    assert_eq!(turn.grounding, Grounding::Cited);
    let (turn, _) = rig.answer(&[remark, "I see.", "Who invented returning items?"], &[]);
    assert_eq!(turn.reply, "The documents don't cover that. They do say: You can return an item within 14 days. [1]");
    assert_eq!(turn.grounding, Grounding::NotFound);
}

#[test]
fn a_name_brings_in_its_description_and_a_deleted_file_is_not_quoted() {
    let (rig, folder) = rig("grounded");
    let question = ["What does -X do in packz?"];
    assert!(rig.answer(&question, &[]).0.knowledge.iter().any(|found| found.text == "packz makes archives."));
    std::fs::remove_file(folder.path().join("packz.md")).unwrap();
    assert_eq!(rig.answer(&question, &[]).0.grounding, Grounding::NotFound);
}

#[test]
fn documents_are_the_world_knowledge_of_knowee() {
    let (rig, _folder) = rig("knowee-coarse");
    let (turn, explored, prompt) = rig.turn(&dialogue(&["Who sends the parcels?"]));
    assert!(explored.is_empty() && turn.knowledge[0].origin == Origin::Retrieved && turn.grounding == Grounding::None);
    assert_eq!(notes(&prompt.background), ["General world: Parcels are sent with Hermes and cost 4.50 pounds."]);
}
