//! The two forms of a prompt: running text for models such as Flan-T5, and messages for a chat template.
//! Flan-T5 has no token for an arrow, so the text follows KnowEE's release and not the paper's printed template.

use super::{NOTES_OPENING, PASSAGE_OPENING, REMEMBERED};
use crate::{Conversation, FewShot, Note, NotedMessage, Prompt, Role};

/// What ends the reply of a model that only continues text, and would go on to speak for both sides.
pub(super) const TEXT_STOPS: [&str; 3] = ["\n", "User:", "System:"];

/// Opens each shot, and then the real dialogue.
const DIALOGUE: &str = "Dialogue:";

fn joined(notes: &[Note]) -> String {
    notes.iter().map(|Note { label, text }| format!("{label}: {text}")).collect::<Vec<_>>().join(" | ")
}

/// As running text, in which the task comes before the message.
fn reading(passages: &[Note], task: &str) -> String {
    passages.iter().map(|Note { label, text }| format!("{label}:\n{text}\n\n")).collect::<String>() + task
}

/// For a chat model. A passage cannot close its own tag, so nothing in it can pass for the user's words.
fn tagged(Note { label, text }: &Note) -> String {
    let inert = |text: &str| text.replace("</document", "< /document").replace(PASSAGE_OPENING, "< document");
    format!("{PASSAGE_OPENING} name=\"{}\">\n{}\n</document>\n", inert(label).replace(['"', '\n'], " "), inert(text))
}

fn noted(message: &NotedMessage) -> String {
    format!("{}{}{}", joined(&message.notes), if message.notes.is_empty() { "" } else { " | " }, message.content)
}

fn spoken(message: &NotedMessage) -> String {
    format!("{}: {}", if message.role == Role::User { "User" } else { "System" }, noted(message))
}

fn shot_lines(shot: &[NotedMessage]) -> impl Iterator<Item = String> {
    std::iter::once(DIALOGUE.to_owned()).chain(shot.iter().map(spoken))
}

/// For DialoGPT, which knows no speakers: the texts that each end with its end token.
pub(super) fn as_bare_turns(conversation: &Conversation) -> Vec<String> {
    let Conversation { instruction, background, shots, messages, passages, task, .. } = conversation;
    let opening = [instruction.clone(), joined(background), reading(passages, task)];
    let turns = opening.into_iter().chain(shots.iter().flatten().chain(messages).map(noted));
    turns.filter(|text| !text.is_empty()).collect()
}

pub(super) fn as_text(prompt: &Prompt, separator: &str) -> String {
    let mut lines = Vec::new();
    match prompt {
        Prompt::FewShot(FewShot { instruction, label, examples, query }) => {
            lines.push(instruction.clone());
            lines.extend(examples.iter().map(|example| format!("{} {label}: {}", example.content, example.knowledge)));
            lines.push(format!("{query} {label}:"));
        }
        Prompt::Conversation(Conversation { instruction, background, shots, messages, passages, task, .. }) => {
            lines.extend([instruction.clone(), joined(background)]);
            lines.extend(shots.iter().flat_map(|shot| shot_lines(shot)));
            lines.extend((!shots.is_empty()).then(|| DIALOGUE.to_owned()));
            lines.extend(messages.iter().map(spoken));
            lines.insert(lines.len() - 1, reading(passages, task).replace('\n', separator));
            lines.push("System:".into());
        }
    }
    lines.retain(|line| !line.is_empty());
    lines.join(separator)
}

/// Roles alternate, as strict templates demand.
pub(super) fn as_messages(prompt: &Prompt) -> Vec<(Role, String)> {
    let mut messages = Vec::new();
    match prompt {
        // Chat models follow examples far better as turns than inside one message.
        Prompt::FewShot(FewShot { instruction, label, examples, query }) => {
            messages.push((Role::System, instruction.clone()));
            for example in examples {
                messages.push((Role::User, format!("{} {label}:", example.content)));
                messages.push((Role::Assistant, example.knowledge.clone()));
            }
            messages.push((Role::User, format!("{query} {label}:")));
        }
        Prompt::Conversation(conversation) => {
            messages.extend(
                Some(system_text(conversation)).filter(|text| !text.is_empty()).map(|text| (Role::System, text)),
            );
            messages.extend(turn_texts(conversation));
        }
    }
    merge_neighbours(messages)
}

/// Empty when there is no system message.
pub(super) fn system_text(Conversation { instruction, background, shots, .. }: &Conversation) -> String {
    let heading = (!shots.is_empty()).then(|| "Reply as System does in these other dialogues.".to_owned());
    let shots = heading.into_iter().chain(shots.iter().map(|shot| shot_lines(shot).collect::<Vec<_>>().join("\n")));
    let texts = [instruction.clone(), joined(background)].into_iter().chain(shots).filter(|text| !text.is_empty());
    texts.collect::<Vec<_>>().join("\n\n")
}

/// One for each message.
pub(super) fn turn_texts(Conversation { messages, passages, task, .. }: &Conversation) -> Vec<(Role, String)> {
    let turns = messages.iter().map(|NotedMessage { role, notes, content }| {
        let (remembered, notes): (Vec<_>, Vec<_>) = notes.iter().cloned().partition(|note| note.label == REMEMBERED);
        // Told only the facts, a small model often answers that it has no access to personal data.
        let before = remembered.iter().map(|Note { text, .. }| {
            let memory = format!("you remember that the user said \"{text}\"");
            format!("{NOTES_OPENING}: {memory} Use this in your answer where it helps.)\n\n")
        });
        // Before the message, or in square brackets, a small model takes labels for a form to copy.
        let after =
            (!notes.is_empty()).then(|| format!("\n\n{NOTES_OPENING}, not to be mentioned: {})", joined(&notes)));
        (*role, before.chain([content.clone()]).chain(after).collect::<String>())
    });
    let mut turns: Vec<_> = turns.collect();
    if let Some((_, message)) = turns.last_mut().filter(|_| !task.is_empty() || !passages.is_empty()) {
        let documents = String::from_iter(passages.iter().map(tagged));
        *message = format!("{documents}\nMy message: {message}\n\n{task}").trim().to_owned();
    }
    turns
}

/// For a template that refuses a system prompt or an opening by the assistant: both join the user's first message.
pub(super) fn opened_by_user(mut messages: Vec<(Role, String)>) -> Vec<(Role, String)> {
    for (role, text) in messages.iter_mut().take_while(|(role, _)| *role != Role::User) {
        if *role == Role::Assistant {
            text.insert_str(0, "You said: ");
        }
        *role = Role::User;
    }
    merge_neighbours(messages)
}

fn merge_neighbours(mut messages: Vec<(Role, String)>) -> Vec<(Role, String)> {
    messages.dedup_by(|(role, text), (earlier_role, earlier_text)| {
        if role == earlier_role {
            earlier_text.extend(["\n\n", text]);
        }
        role == earlier_role
    });
    messages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_alternate_and_can_be_made_to_start_with_the_user() {
        let note = |label: &str| Note { label: label.into(), text: "x".into() };
        let turns = [
            (Role::Assistant, vec![], "Hi"),
            (Role::User, vec![], "One"),
            (Role::User, vec![note("A"), note("B")], "Two"),
        ];
        let messages = turns.map(|(role, notes, content)| NotedMessage { role, notes, content: content.into() }).into();
        let prompt = Prompt::Conversation(Conversation {
            instruction: "Do.".into(),
            background: vec![note("C")],
            messages,
            passages: Vec::new(),
            task: String::new(),
            relay: None,
            shots: Vec::new(),
        });
        let user = "One\n\nTwo\n\n(Background, not to be mentioned: A: x | B: x)";
        let want = [(Role::System, "Do.\n\nC: x"), (Role::Assistant, "Hi"), (Role::User, user)];
        assert_eq!(as_messages(&prompt), want.map(|(role, text)| (role, text.to_owned())));
        assert_eq!(
            opened_by_user(as_messages(&prompt)),
            [(Role::User, format!("Do.\n\nC: x\n\nYou said: Hi\n\n{user}"))]
        );
    }
}
