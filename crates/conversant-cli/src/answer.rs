//! `ask`, `reply` and `explore`: dialogues in, results out, in order.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Read, Write};

use anyhow::{Result, anyhow, ensure};
use conversant::{Dialogue, Engine, Event, Message, Settings, Turn, Variation};
use conversant_formats::read_dialogues;
use futures::channel::oneshot;
use futures::future::OptionFuture;
use futures::{SinkExt, StreamExt};

use crate::arguments::{Ask, Batch};
use crate::show::{self, Format};

const DEFAULT_JOBS: u16 = 8;

/// Names the documents that the engine could not read, and any other machine that will see the user's text.
pub fn announced(engine: Engine) -> Engine {
    show::skipped(engine.documents().skipped());
    if let Some((host, context)) = engine.backbone().and_then(|model| Some((model.host()?, model.context()))) {
        show::aside(format!(
            "{host} will receive the messages, with passages of the documents and all that is known of the user; \
             its context is taken to be {context} tokens (--context)"
        ));
    }
    engine
}

fn traced(engine: Engine, format: Format) -> Result<Engine> {
    Ok(engine.vary(Variation { trace: format.trace, ..Variation::default() })?)
}

pub async fn ask(settings: Settings, format: Format, user: Option<String>, Ask { text, system }: Ask) -> Result<()> {
    let messages = system.map(Message::system).into_iter().chain([Message::user(text.join(" "))]).collect();
    show_turn(
        &announced(Engine::load(settings)?),
        format,
        &Dialogue { messages, user, ..Dialogue::default() },
        &mut String::new(),
    )
    .await?;
    Ok(())
}

/// Streams one turn: what is new in the knowledge to standard error, and the reply to standard output. `shown`
/// gains the reply as it comes, for a caller that may stop it.
pub async fn show_turn(engine: &Engine, format: Format, dialogue: &Dialogue, shown: &mut String) -> Result<Turn> {
    let last_message = dialogue.last_of_user().map(|(index, _)| index);
    let engine = engine.vary(Variation { is_fresh: true, trace: format.trace, ..Variation::default() })?;
    let turn = engine.reply_streaming(dialogue, |event| match event {
        Event::Knowledge(found) if !format.json => {
            let new = found.iter().filter(|found| found.message.is_none() || found.message == last_message);
            new.for_each(|found| show::aside(format!("  {}", show::knowledge(found))));
        }
        Event::Text(text) if !format.json => {
            shown.push_str(text);
            // A closed output is reported by the line break that follows the reply.
            let _ = write!(io::stdout(), "{}", show::printable(text)).and_then(|()| io::stdout().flush());
        }
        _ => {}
    });
    let mut turn = turn.await?;
    if !format.json {
        show::line("")?;
        show::sources(&turn).into_iter().try_for_each(show::line)?;
        turn.forgotten.iter().for_each(|fact| show::aside(format!("  forgotten: {}", fact.text)));
        turn.remembered.iter().for_each(|fact| show::aside(format!("  remembered: {}", fact.text)));
        show::cuts(&turn);
        show::decision(turn.action, turn.trace.as_ref(), &turn.sentences);
    }
    format.take_calls(&mut turn.calls);
    if format.json {
        show::json(&turn)?;
    }
    Ok(turn)
}

pub async fn reply(settings: Settings, format: Format, user: Option<String>, batch: Batch) -> Result<()> {
    let (input, engine) = (batch.open()?, traced(announced(Engine::load(settings)?), format)?);
    batch
        .run(input, format, user, async |dialogue| {
            let mut turn = engine.reply(&dialogue).await?;
            format.take_calls(&mut turn.calls);
            if !format.json {
                show::cuts(&turn);
                show::decision(turn.action, turn.trace.as_ref(), &turn.sentences);
            }
            let plain = || [vec![show::one_line(&turn.reply)], show::sources(&turn)].concat().join("\t");
            Ok(if format.json { serde_json::to_string(&turn)? } else { plain() })
        })
        .await
}

pub async fn explore(settings: Settings, format: Format, user: Option<String>, batch: Batch) -> Result<()> {
    let (input, engine) = (batch.open()?, traced(announced(Engine::load_to_explore(settings)?), format)?);
    batch
        .run(input, format, user, async |dialogue| {
            let mut found = engine.explore(&dialogue).await?;
            format.take_calls(&mut found.calls);
            if !format.json {
                show::decision(found.action, found.trace.as_ref(), &[]);
            }
            let plain = || found.knowledge.iter().map(show::knowledge).collect::<Vec<_>>().join(" | ");
            Ok(if format.json { serde_json::to_string(&found)? } else { plain() })
        })
        .await
}

impl Batch {
    fn open(&self) -> Result<Box<dyn Read + Send>> {
        if let Some(path) = self.file.as_ref().filter(|&path| path != "-") {
            return Ok(conversant_formats::open(path)?);
        }
        if io::stdin().is_terminal() {
            show::aside(r#"reading dialogues such as {"dialogue": ["Hello"]} from the terminal; Ctrl-D ends"#);
        }
        Ok(Box::new(io::stdin()))
    }

    /// Prints a line for each dialogue, also for one that fails, so that the output lines up with the input.
    async fn run(
        &self,
        input: Box<dyn Read + Send>,
        format: Format,
        user: Option<String>,
        answer: impl AsyncFn(Dialogue) -> Result<String>,
    ) -> Result<()> {
        // A thread reads, so that a pipe that is waiting for our answer does not hold that answer up.
        let (mut sender, dialogues) = futures::channel::mpsc::channel(0);
        std::thread::spawn(move || {
            read_dialogues(input).try_for_each(|item| futures::executor::block_on(sender.send(item)))
        });

        let (answer, jobs) = (&answer, self.jobs.unwrap_or(if format.trace { 1 } else { DEFAULT_JOBS }));
        // One user's dialogues take turns, so that each finds what the earlier ones left in memory.
        let mut latest = HashMap::new();
        let results = dialogues.map(|(line, dialogue)| {
            let dialogue = dialogue.map(|dialogue| Dialogue { user: dialogue.user.or(user.clone()), ..dialogue });
            let (done, ended) = oneshot::channel::<()>();
            let name = dialogue.as_ref().ok().and_then(|dialogue| dialogue.user.clone());
            let earlier = name.and_then(|name| latest.insert(name, ended));
            async move {
                let (_done, _) = (done, OptionFuture::from(earlier).await);
                match dialogue {
                    Ok(dialogue) => (line, answer(dialogue).await),
                    Err(error) => (line, Err(anyhow!(error))),
                }
            }
        });
        let (mut results, mut total, mut failed) = (std::pin::pin!(results.buffered(jobs.into())), 0, 0);
        while let Some((line, result)) = results.next().await {
            total += 1;
            show::line(result.unwrap_or_else(|error| {
                failed += 1;
                show::error(&format!("line {line}: {error}"));
                if format.json {
                    format!(r#"{{"line":{line},"error":{}}}"#, serde_json::Value::from(error.to_string()))
                } else {
                    String::new()
                }
            }))?;
        }
        ensure!(failed == 0, "{failed} of {total} dialogues failed");
        Ok(())
    }
}
