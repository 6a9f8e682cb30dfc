//! A backbone as a rater. It sees a pair in both orders, and a preference that does not survive the swap is a tie.

use std::collections::BTreeMap;
use std::path::Path;

use conversant::{Dialogue, Engine, Progress, Role, Unit, Variation};
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt};

use super::{Criterion, Panel, Selection, Task};
use crate::Result;

const JOBS: usize = 4;
const ANSWER_TOKENS: usize = 8;

impl Panel {
    /// Has the model of `engine` rate, as model-labelled, the tasks that it has not yet. Returns how many of its
    /// answers were none of those offered; they are left out, and the summary's counts show it.
    pub async fn judge(folder: &Path, selection: &Selection, engine: &Engine) -> Result<usize> {
        let (panel, settings) = (Self::open_for(folder, selection, true)?, engine.settings());
        let method = Some("plain".into());
        let engine = engine.vary(Variation {
            method,
            temperature: Some(0.0),
            max_tokens: Some(ANSWER_TOKENS),
            ..Variation::default()
        })?;
        let open: Vec<_> = panel.open_tasks(&settings.model).collect();
        let rated = futures::stream::iter(&open).map(async |(task, subject)| {
            let answers = try_join_all(task.criteria.iter().map(|criterion| answer(&engine, task, criterion))).await?;
            let answers =
                task.criteria.iter().zip(answers).filter_map(|(one, answer)| Some((one.name.to_owned(), answer?)));
            let answers = BTreeMap::from_iter(answers);
            let unusable = task.criteria.len() - answers.len();
            panel.save(&settings.model, task, subject, answers).map(|()| unusable)
        });
        let count = async |(done, unusable): (u64, usize), more: usize| {
            let (task, unit, total) = ("judging", Unit::Examples, open.len() as u64);
            settings.on_progress.report(Progress { task, unit, done: done + 1, total });
            Ok((done + 1, unusable + more))
        };
        Ok(rated.buffer_unordered(JOBS).try_fold((0, 0), count).await?.1)
    }
}

async fn answer(engine: &Engine, task: &Task, Criterion { question, answers, .. }: &Criterion) -> Result<Option<u8>> {
    let turns = task.messages.iter().filter(|message| message.role != Role::System);
    let turns =
        turns.map(|turn| format!("{}: {}\n", if turn.role == Role::User { "User" } else { "Assistant" }, turn.content));
    let conversation = format!("Conversation:\n{}\n", turns.collect::<String>());
    let ask = async |text: String, options: &[&str]| {
        let reply = engine.reply(&Dialogue::from(&*format!("{conversation}{text}"))).await?.reply;
        Ok::<_, conversant::Error>(first_option(&reply, options))
    };
    let [first, second] = &task.replies[..] else {
        let scale = Vec::from_iter(answers.iter().enumerate().map(|(number, label)| format!("{number} ({label})")));
        let text = format!(
            "The assistant's reply: {}\n\n{question} Answer with one number: {}.",
            task.replies[0],
            scale.join(", ")
        );
        return Ok(ask(text, &["0", "1", "2", "3", "4"][..answers.len()]).await?);
    };
    let pair = |a, b| ask(format!("Reply A: {a}\nReply B: {b}\n\n{question} Answer A, B or Tie."), &["A", "Tie", "B"]);
    let (straight, turned) = futures::try_join!(pair(first, second), pair(second, first))?;
    Ok(straight.zip(turned).map(|(straight, turned)| if straight == 2 - turned { straight } else { 1 }))
}

/// The place in `options` of the first word that is one. A small "a" is only the article.
fn first_option(reply: &str, options: &[&str]) -> Option<u8> {
    let is = |word: &str, option: &str| word == option || option.len() > 1 && word.eq_ignore_ascii_case(option);
    let mut words = reply.split(|c: char| !c.is_alphanumeric());
    words.find_map(|word| options.iter().position(|option| is(word, option))).map(|place| place as u8)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_answer_is_its_first_word_that_is_an_option() {
        for (reply, want) in [("Reply B is better than A", Some(2)), ("It is a tie.", Some(1)), ("Both", None)] {
            assert_eq!(super::first_option(reply, &["A", "Tie", "B"]), want, "{reply}");
        }
    }
}
