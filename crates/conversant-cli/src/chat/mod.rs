//! `chat`: a conversation in the terminal.

mod transcript;

use std::io::IsTerminal;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use conversant::{Engine, Message, Role, Settings};
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;

use crate::answer::{announced, show_turn};
use crate::arguments::Chat;
use crate::show::{self, Format};
use transcript::Transcript;

const HELP: &str = "\
/save FILE  save the conversation now and after every turn; `chat --resume FILE` continues it
/new        start again
/quit       leave, as does Ctrl-D
Ctrl-C stops a reply. A message that starts with a slash and a word needs a second slash.";

/// Messages shown again when a conversation is resumed.
const RECAP: usize = 4;

pub async fn run(
    settings: Settings,
    format: Format,
    user: Option<String>,
    Chat { system, save, resume }: Chat,
) -> Result<()> {
    let mut transcript = resume.map_or_else(|| Ok(Transcript::new(system)), Transcript::resume)?;
    transcript.dialogue.user = user.or(transcript.dialogue.user);
    save.map(|path| transcript.choose_file(&path)).transpose()?;
    let (model, engine) = (settings.model.clone(), announced(Engine::load(settings)?));
    let (mut editor, is_interactive) = (DefaultEditor::new()?, std::io::stdin().is_terminal());
    if is_interactive {
        show::aside(format!("Talking to {model}. /help lists the commands, and Ctrl-D leaves."));
        let messages = &transcript.dialogue.messages;
        for message in &messages[messages.len().saturating_sub(RECAP)..] {
            show::aside(format!("{}{}", if message.role == Role::User { "> " } else { "" }, message.content));
        }
    }

    for message in transcript.dialogue.messages.iter().filter(|message| message.role == Role::User) {
        editor.add_history_entry(&message.content)?;
    }

    let mut failures = 0;
    loop {
        let line = match editor.readline(if is_interactive { "\n> " } else { "" }) {
            Ok(line) => line,
            Err(ReadlineError::Interrupted) => {
                show::aside("Ctrl-D or /quit leaves.");
                continue;
            }
            Err(ReadlineError::Eof) => break,
            Err(error) => bail!("cannot read the input: {error}"),
        };
        editor.add_history_entry(&line)?;
        let done = match parse(line.trim()) {
            Line::Message("") => Ok(()),
            Line::Message(text) => take_turn(&engine, format, &mut transcript, text).await,
            Line::Command("quit" | "exit", _) => break,
            Line::Command(name, argument) => command(&mut transcript, name, argument),
        };
        match done {
            Err(error) if error.is::<std::io::Error>() => return Err(error),
            Err(error) => show::error(&error),
            Ok(()) => continue,
        }
        failures += 1;
    }
    ensure!(is_interactive || failures == 0, "{failures} of the lines failed");
    Ok(())
}

#[derive(Debug, PartialEq)]
enum Line<'a> {
    Message(&'a str),
    Command(&'a str, &'a str),
}

fn parse(line: &str) -> Line<'_> {
    let Some(rest) = line.strip_prefix('/') else { return Line::Message(line) };
    match rest.split_once(char::is_whitespace).unwrap_or((rest, "")) {
        _ if rest.starts_with('/') => Line::Message(rest),
        (name, argument) if name.chars().all(|c| c.is_ascii_alphabetic()) => Line::Command(name, argument.trim()),
        _ => Line::Message(line),
    }
}

fn command(transcript: &mut Transcript, name: &str, argument: &str) -> Result<()> {
    match (name, argument) {
        ("help", _) => show::aside(HELP),
        ("new", _) => {
            transcript.start_again();
            show::aside("A new conversation, not yet saved.");
        }
        ("save", "") => bail!("name the file, as in /save chat.json"),
        ("save", file) => {
            let file = file.trim_matches(['"', '\'']);
            let in_home = file.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
            transcript.choose_file(in_home.as_deref().unwrap_or(Path::new(file)))?;
            transcript.save()?;
            show::aside(format!("Saved to {file}, as every later turn will be."));
        }
        _ => bail!("there is no command /{name}; /help lists them"),
    }
    Ok(())
}

/// A reply that is stopped stays as far as it was shown. A message that gets no reply at all is taken back.
async fn take_turn(engine: &Engine, format: Format, transcript: &mut Transcript, text: &str) -> Result<()> {
    let (mut dialogue, mut shown) = (transcript.dialogue.clone(), String::new());
    dialogue.messages.push(Message::user(text));
    let turn = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => None,
        turn = show_turn(engine, format, &dialogue, &mut shown) => Some(turn?),
    };
    if turn.is_none() {
        show::aside("\n  stopped");
        if shown.is_empty() {
            return Ok(());
        }
    }
    dialogue.messages.push(Message::assistant(turn.map_or(shown, |turn| turn.reply)));
    transcript.dialogue = dialogue;
    transcript.save()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_slash_and_a_word_make_a_command() {
        for (line, want) in [
            ("/save my chat.json", Line::Command("save", "my chat.json")),
            ("/etc/hosts is what?", Line::Message("/etc/hosts is what?")),
            ("//tmp is full", Line::Message("/tmp is full")),
            ("and/or", Line::Message("and/or")),
        ] {
            assert_eq!(parse(line), want);
        }
    }
}
