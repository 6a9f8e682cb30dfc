//! `memory`: read, correct, export and erase what is remembered of a user.

use anyhow::{Context, Result, bail};
use clap::Subcommand;
use conversant::{Fact, FactId, Memory, Settings};
use serde_json::json;

use crate::show::{self, Format};

#[derive(Subcommand)]
pub enum Command {
    /// Show each fact with its number and date
    List,
    /// Remember a fact as it is written, in place of any that it contradicts
    Set {
        #[arg(required = true)]
        text: Vec<String>,
        /// Replace the fact with this number, and no other
        #[arg(long, value_name = "N")]
        id: Option<FactId>,
    },
    /// Erase facts for good
    Forget {
        /// The facts' numbers, or words that only one fact has
        #[arg(value_name = "N|TEXT", required_unless_present = "all", conflicts_with = "all")]
        which: Vec<String>,
        /// Erase all of this user's facts
        #[arg(long)]
        all: bool,
    },
    /// Print all of it as one JSON object
    Export,
}

pub fn run(settings: &Settings, format: Format, user: Option<String>, command: Command) -> Result<()> {
    let (user, memory) = (user.context("name whose memory it is with --user NAME")?, Memory::open(settings)?);
    let (verb, facts) = match command {
        Command::List => ("", memory.list(&user)?),
        Command::Set { text, id } => ("remembered ", vec![memory.set(&user, &text.join(" "), id)?]),
        Command::Forget { all: true, .. } => ("erased ", memory.forget_all(&user)?),
        Command::Forget { which, .. } => ("erased ", memory.forget(&user, &chosen(&memory.list(&user)?, &which)?)?),
        Command::Export => return Ok(show::json(&json!({ "user": user, "facts": memory.list(&user)? }))?),
    };
    if facts.is_empty() {
        show::aside(format!("Nothing is remembered of {user}."));
    }
    let print = |fact| if format.json { show::json(fact) } else { show::line(format!("{verb}{}", described(fact))) };
    Ok(facts.iter().try_for_each(print)?)
}

fn described(Fact { id, text, date, .. }: &Fact) -> String {
    format!("{id}  {}  {}", show::day(date), show::one_line(text))
}

fn chosen(facts: &[Fact], which: &[String]) -> Result<Vec<FactId>> {
    // Digits that are no fact's number may be part of one, as a code is.
    let numbered = |number: &String| facts.iter().map(|fact| fact.id).find(|id| number.parse() == Ok(*id));
    if let Some(ids) = which.iter().map(numbered).collect() {
        return Ok(ids);
    }
    let words = which.join(" ");
    match &Vec::from_iter(facts.iter().filter(|fact| fact.text.to_lowercase().contains(&words.to_lowercase())))[..] {
        [] => bail!("no fact has the number or words {words:?}; `conversant memory list` shows them all"),
        [only] => Ok(vec![only.id]),
        several => {
            let lines = Vec::from_iter(several.iter().map(|fact| described(fact)));
            bail!("several facts have the words {words:?}; give their numbers:\n{}", lines.join("\n"))
        }
    }
}
