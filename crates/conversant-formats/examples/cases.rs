//! Prints the cases of a dialogue set as JSON Lines, which `conversant reply` and `conversant score` read.
//!
//!     cargo run --release --example cases -- SET PATH [train|validation|test] [every] [--unlike TRAINING_PATH]

use std::error::Error;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use conversant_formats::{DialogueSet, Replies, Seen, Split};

const USAGE: &str = "usage: cases SET PATH [train|validation|test] [every] [--unlike TRAINING_PATH]";

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let printed = print_cases(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
    printed.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn print_cases(arguments: &[&str]) -> Result<(), Box<dyn Error>> {
    let (arguments, training) = match arguments {
        [rest @ .., "--unlike", path] => (rest, Some(Path::new(path))),
        _ => (arguments, None),
    };
    let (arguments, replies) = match arguments {
        [rest @ .., "every"] => (rest, Replies::Every),
        _ => (arguments, Replies::Last),
    };
    let (set, path, split) = match arguments {
        [set, path] => (set, path, None),
        [set, path, split] => (set, path, Some(Split::named(split).ok_or(USAGE)?)),
        _ => return Err(USAGE.into()),
    };
    let names = || format!("choose SET from {}", DialogueSet::ALL.map(DialogueSet::name).join(", "));
    let set = DialogueSet::named(set).ok_or_else(names)?;

    let mut corpus = set.read(Path::new(path), split)?;
    eprintln!("{} conversations", corpus.conversations.len());
    if let Some(training) = training {
        let mut seen = Seen::default();
        seen.add_corpus(&set.read(training, Some(Split::Train))?);
        eprintln!("{} left out, as they are also in the training split", corpus.remove_seen(&seen).len());
    }
    let mut output = BufWriter::new(io::stdout().lock());
    for case in corpus.cases(replies) {
        writeln!(output, "{}", serde_json::to_string(&case)?)?;
    }
    Ok(output.flush()?)
}
