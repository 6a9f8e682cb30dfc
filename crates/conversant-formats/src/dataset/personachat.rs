//! PersonaChat: everything that one speaker says in a chat, and the persona they were playing.

use std::path::Path;

use serde::Deserialize;

use super::{Spec, is_split_file};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::example::Collector;
use crate::input::numbered_lines;
use crate::json::is_json;

pub(super) const SPEC: Spec = Spec {
    name: "personachat",
    kind: "persona",
    credit: "PersonaChat, by Zhang et al. (2018)",
    licence: "CC BY 4.0",
    downloads: &["https://parl.ai/downloads/personachat/personachat.tgz"],
    expected: "personachat.tgz, convai2_fix_723.tgz or train_both_original.txt",
    rank,
    read,
};

/// The KnowEE release's pairs of utterance and persona, which were made from the train split.
pub(crate) const PAIRS_FILE: &str = "process_persona.txt";

/// Each split comes in all of these, with the same chats. The best gives both personas as the speakers saw them.
const VARIANTS: [&str; 6] =
    ["both_original", "both_revised", "self_original", "self_revised", "other_original", "other_revised"];

/// ConvAI2's stand-in for the partner's turn when the other speaker begins.
const SILENCE: &str = "__SILENCE__";

pub(crate) fn rank(name: &str) -> Option<usize> {
    let variant = VARIANTS.iter().position(|variant| name.contains(variant) && name.ends_with(".txt"));
    match variant {
        // Candidate replies make a file many times as large and add nothing.
        Some(variant) => Some(2 * variant + usize::from(!name.contains("no_cands"))),
        None if name == PAIRS_FILE => Some(2 * VARIANTS.len()),
        None if is_split_file(name, ".json") => Some(2 * VARIANTS.len() + 1 + usize::from(!name.contains("original"))),
        None => None,
    }
}

fn read(catalog: &mut Catalog, files: &[Member], examples: &mut Collector) -> Result<(), FormatError> {
    for file in files {
        let speakers = if is_json(&file.name()) {
            catalog.json::<Record>(file)?.into_iter().flat_map(Record::into_speakers).collect()
        } else {
            let text = catalog.text(file)?;
            match after_label(text.trim_start(), "utterance:") {
                Some(_) => parse_pairs(&file.path, &text)?,
                None => parse_chats(&file.path, &text)?.into_iter().flatten().collect(),
            }
        };
        // Most variants withhold one side's persona by design, so that side does not count as skipped.
        for speaker in speakers.iter().filter(|speaker| !speaker.persona.is_empty()) {
            examples.push(&speaker.turns.join(" "), &speaker.persona.join(" "));
        }
    }
    Ok(())
}

#[derive(Default)]
pub(crate) struct Speaker {
    pub turns: Vec<String>,
    pub persona: Vec<String>,
}

/// ParlAI's numbered lines, where 1 starts a chat. Each chat is the partner, who speaks first, and then "you".
pub(crate) fn parse_chats(path: &Path, text: &str) -> Result<Vec<[Speaker; 2]>, FormatError> {
    let mut chats: Vec<[Speaker; 2]> = Vec::new();
    for (number, line) in numbered_lines(text) {
        let unexpected =
            || FormatError::unexpected(path, number, "a number, then a persona or two tab-separated turns");
        let (position, rest) = line.split_once(' ').ok_or_else(unexpected)?;
        if position.parse::<usize>().map_err(|_| unexpected())? == 1 {
            chats.push(Default::default());
        }
        let [partner, you] = chats.last_mut().ok_or_else(unexpected)?;
        if let Some(sentence) = after_label(rest, "your persona:") {
            you.persona.push(sentence.to_owned());
        } else if let Some(sentence) = after_label(rest, "partner's persona:") {
            partner.persona.push(sentence.to_owned());
        } else {
            let (turn, rest) = rest.split_once('\t').ok_or_else(unexpected)?;
            let reply = rest.split_once('\t').map_or(rest, |(reply, _candidates)| reply);
            partner.turns.extend((turn != SILENCE).then(|| turn.to_owned()));
            you.turns.push(reply.to_owned());
        }
    }
    Ok(chats)
}

/// The lines of [`PAIRS_FILE`].
fn parse_pairs(path: &Path, text: &str) -> Result<Vec<Speaker>, FormatError> {
    let mut lines = numbered_lines(text);
    let mut speakers = Vec::new();
    while let Some((number, line)) = lines.next() {
        let persona = lines.next().and_then(|(_, line)| after_label(line, "persona:"));
        let (Some(turns), Some(persona)) = (after_label(line, "utterance:"), persona) else {
            return Err(FormatError::unexpected(path, number, "an `Utterance:` line and then a `Persona:` line"));
        };
        speakers.push(Speaker { turns: vec![turns.to_owned()], persona: vec![persona.to_owned()] });
    }
    Ok(speakers)
}

fn after_label<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    line.split_at_checked(label.len()).filter(|(start, _)| start.eq_ignore_ascii_case(label)).map(|(_, rest)| rest)
}

/// A chat as the KnowEE release writes it. The speaker begins.
#[derive(Deserialize)]
#[serde(expecting = "a dialogue with both personas")]
struct Record {
    dialogue: Vec<String>,
    #[serde(rename = "speaker persona")]
    speaker: Vec<String>,
    #[serde(rename = "listener persona")]
    listener: Vec<String>,
}

impl Record {
    fn into_speakers(self) -> [Speaker; 2] {
        let turns = |first| self.dialogue.iter().skip(first).step_by(2).cloned().collect();
        [Speaker { turns: turns(0), persona: self.speaker }, Speaker { turns: turns(1), persona: self.listener }]
    }
}
