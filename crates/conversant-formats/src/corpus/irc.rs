//! Annotated logs of #ubuntu. Lines that are linked, directly or through others, make one conversation.

use std::collections::{BTreeMap, HashSet};

use super::{Conversation, Spec};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::input::numbered_lines;

pub(super) const SPEC: Spec = Spec {
    name: "ubuntu-irc",
    expected: "logs named .raw.txt, each with its .annotation.txt",
    rank: |name| name.ends_with(LOG).then_some(0),
    read,
};

const LOG: &str = ".raw.txt";
const LINKS: &str = ".annotation.txt";

fn read(catalog: &mut Catalog, logs: &[Member]) -> Result<Vec<Conversation>, FormatError> {
    let links_of = |log: &Member| {
        let name = format!("{}{LINKS}", log_name(log));
        catalog.find(log.folder(), &name).ok_or(FormatError::Incomplete { path: log.path.clone(), needs: name })
    };
    let links = logs.iter().map(links_of).collect::<Result<Vec<_>, _>>()?;
    let (threads, texts) = (catalog.each(&links, threads)?, catalog.each(logs, |_, text| Ok(text.to_owned()))?);

    let mut conversations = Vec::new();
    for ((log, text), threads) in logs.iter().zip(texts).zip(threads) {
        let lines: Vec<_> = text.trim_end().lines().collect();
        // The links count lines, so a stray one would give every later link the wrong message.
        if let Some(stray) = lines.iter().position(|line| !line.starts_with('[') && !line.starts_with("===")) {
            return Err(FormatError::unexpected(&log.path, stray + 1, "a line that starts with `[12:00]` or `===`"));
        }
        for thread in threads {
            let said: Option<Vec<_>> = thread.iter().map(|&line| lines.get(line).copied()).collect();
            let needs =
                format!("the {} lines that its annotations refer to", thread[thread.len() - 1].saturating_add(1));
            let said = said.ok_or(FormatError::Incomplete { path: log.path.clone(), needs })?;
            let id = format!("{}:{}", log_name(log), thread[0]);
            conversations.push(Conversation::among_peers(id, said.into_iter().filter_map(message)));
        }
    }
    Ok(conversations)
}

fn log_name(log: &Member) -> String {
    log.name().trim_end_matches(LOG).to_owned()
}

/// The 0-based lines of each conversation that has two or more annotated ones. It may begin before the annotations do.
fn threads(file: &Member, text: &str) -> Result<Vec<Vec<usize>>, FormatError> {
    // Each line points at an earlier one of its conversation, and the first at itself.
    let (mut earlier, mut annotated) = (BTreeMap::new(), HashSet::new());
    for (number, line) in numbered_lines(text) {
        let mut ends = line.split_whitespace().map(str::parse::<usize>);
        let (Some(Ok(from)), Some(Ok(to))) = (ends.next(), ends.next()) else {
            return Err(FormatError::unexpected(&file.path, number, "the numbers of two lines"));
        };
        annotated.insert(from.max(to));
        let [a, b] = [from, to].map(|line| first_line(&mut earlier, line));
        earlier.extend([from, to, a, b].map(|line| (line, a.min(b))));
    }
    let mut threads = BTreeMap::<_, Vec<_>>::new();
    for line in Vec::from_iter(earlier.keys().copied()) {
        threads.entry(first_line(&mut earlier, line)).or_default().push(line);
    }
    Ok(threads.into_values().filter(|lines| lines.iter().filter(|line| annotated.contains(line)).count() > 1).collect())
}

/// Halves the chain on its way, so that a long one is not walked again for each of its lines.
fn first_line(earlier: &mut BTreeMap<usize, usize>, mut line: usize) -> usize {
    while let Some(&before) = earlier.get(&line).filter(|&&before| before < line) {
        earlier.insert(line, earlier[&before]);
        line = before;
    }
    line
}

/// The speaker and the text of `[12:00] <name> text` or `[12:00]  * name acts`. The server's own lines give nothing.
fn message(line: &str) -> Option<(&str, &str)> {
    let (_time, rest) = line.strip_prefix('[')?.split_once(']')?;
    match rest.trim_start().strip_prefix("* ") {
        Some(action) => Some((action.split(' ').next()?, action)),
        None => rest.trim_start().strip_prefix('<')?.split_once('>'),
    }
}
