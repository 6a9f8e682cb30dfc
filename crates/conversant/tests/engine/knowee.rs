use conversant::{Origin, Prompt, Request, Settings};

use crate::support::{Rig, dialogue, notes, settings};

const TURNS: [&str; 11] = ["u1", "s1", "u2", "s2", "u3", "s3", "u4", "s4", "u5", "s5", "u6"];
const BACKGROUND: [&str; 3] = ["Topic: <s4 u5 s5 u6>", "User persona: <u3 u4 u5 u6>", "System persona: <s2 s3 s4 s5>"];

fn fine_notes(utterance: &str) -> [String; 3] {
    ["Emotion", "Event", "General world"].map(|label| format!("{label}: <{utterance}>"))
}

/// Each request's label, query, number of examples, output tokens and temperature.
fn summary(requests: &[Request]) -> Vec<(&str, &str, usize, usize, f32)> {
    let rows = requests.iter().map(|Request { prompt, decoding, .. }| {
        let Prompt::FewShot(shots) = prompt else { panic!("exploration is by example") };
        (&*shots.label, &*shots.query, shots.examples.len(), decoding.max_tokens, decoding.temperature)
    });
    rows.collect()
}

#[test]
fn coarse_injection_explores_five_kinds_and_puts_all_before_the_dialogue() {
    let (turn, explored, prompt) = Rig::new(settings("knowee-coarse"), 4096).turn(&dialogue(&TURNS));
    let want = [
        ("Emotion", "u6", 6, 4, 0.0),
        ("Topic", "s4 u5 s5 u6", 3, 30, 0.9),
        ("Persona", "u3 u4 u5 u6", 5, 50, 0.9),
        ("Persona", "s2 s3 s4 s5", 5, 50, 0.9),
        ("Event", "u6", 10, 25, 0.9),
        ("General world", "u6", 2, 60, 0.9),
    ];
    assert_eq!(summary(&explored), want);
    assert_eq!(notes(&prompt.background), [BACKGROUND.map(String::from), fine_notes("u6")].concat());
    assert!(prompt.messages.len() == 11 && prompt.messages.iter().all(|message| message.notes.is_empty()));
    let places: Vec<_> = turn.knowledge.iter().map(|found| (found.message, found.origin)).collect();
    assert_eq!(places, [Some(10), None, None, None, Some(10), Some(10)].map(|message| (message, Origin::Generated)));
}

#[test]
fn fine_injection_marks_the_last_two_user_messages_and_explores_each_once() {
    let rig = Rig::new(settings("knowee-fine"), 4096);
    assert_eq!(rig.turn(&dialogue(&TURNS[..9])).1.len(), 9);
    let (_, explored, prompt) = rig.turn(&dialogue(&TURNS));
    assert!(explored.len() == 6 && summary(&explored).iter().all(|row| row.1 != "u5"));
    assert_eq!(notes(&prompt.background), BACKGROUND);
    for message in prompt.messages {
        let want = ["u5", "u6"].contains(&&*message.content).then(|| fine_notes(&message.content));
        assert_eq!(notes(&message.notes), want.map(Vec::from).unwrap_or_default());
    }
}

#[test]
fn a_kind_left_out_is_neither_explored_nor_injected() {
    let without = ["Persona", "topic", "world", "event"].map(String::from).into();
    let (_, explored, prompt) =
        Rig::new(Settings { without, ..settings("knowee-coarse") }, 4096).turn(&dialogue(&TURNS));
    assert_eq!((explored.len(), notes(&prompt.background)), (1, vec!["Emotion: <u6>".to_owned()]));
}

#[test]
fn the_temperature_setting_reaches_every_call() {
    let (_, explored, _) =
        Rig::new(Settings { temperature: Some(0.5), ..settings("knowee-coarse") }, 4096).turn(&dialogue(&["u1"]));
    assert!(explored.len() == 5 && explored.iter().all(|request| request.decoding.temperature == 0.5));
}

#[test]
fn given_knowledge_stands_in_for_generated_world_knowledge_but_not_in_the_plain_method() {
    let mut given = dialogue(&["u1"]);
    given.knowledge = Some("Basalt is dark.".into());
    let (_, explored, prompt) = Rig::new(settings("knowee-coarse"), 4096).turn(&given);
    assert_eq!(
        (explored.len(), notes(&prompt.background).pop().unwrap()),
        (4, "General world: Basalt is dark.".into())
    );

    let (turn, explored, prompt) = Rig::new(settings("plain"), 4096).turn(&given);
    assert!(
        turn.knowledge.is_empty()
            && explored.is_empty()
            && prompt.instruction.is_empty()
            && prompt.background.is_empty()
    );
}
