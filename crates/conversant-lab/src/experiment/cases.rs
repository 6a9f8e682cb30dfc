//! A case as an experiment runs it: what is asked, from which documents, and what the reply is checked against.

use std::path::{Path, PathBuf};

use conversant_formats::{Case, Dialogue, DialogueSet, Labels, Message, Replies};
use serde::{Deserialize, Serialize};

use super::folder::Outcome;
use crate::{LabError, Result};

#[derive(Default)]
pub(super) struct TestCase {
    pub id: String,
    pub conversation: String,
    /// For a case with a script, the user's messages in its last conversation.
    pub dialogue: Dialogue,
    pub labels: Labels,
    pub checks: Checks,
    pub script: Option<Script>,
    /// In place of its set's.
    pub documents: Option<CaseDocuments>,
}

pub(super) struct CaseDocuments {
    pub folder: PathBuf,
    /// Of their text, once they are indexed.
    pub digest: Vec<u8>,
}

/// The user's side of some conversations. The system's own replies make up the other.
#[derive(Serialize, Deserialize)]
pub(super) struct Script {
    pub conversations: Vec<Vec<String>>,
    /// With one, the user is remembered from each conversation to the next.
    pub user: Option<String>,
}

#[derive(Default, Deserialize)]
pub(super) struct Checks {
    /// The files that answer, each as the end of a path. An empty list means that none does.
    pub gold: Option<Vec<PathBuf>>,
    /// The spans of the reference that its documents do not support.
    pub unsupported: Option<Vec<String>>,
    pub kind: Option<String>,
    pub expect: Option<Expect>,
}

/// What a reply must be like, in any letter case.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Expect {
    contains: Vec<String>,
    any: Vec<String>,
    lacks: Vec<String>,
    grounding: Option<String>,
    action: Option<String>,
}

#[derive(Deserialize)]
struct CaseFile {
    #[serde(flatten)]
    script: Script,
    #[serde(flatten)]
    checks: Checks,
}

impl TestCase {
    /// A case of the file at `path`.
    pub fn new(Case { id, conversation, dialogue, labels, checks }: Case, path: &Path) -> Result<Self> {
        let checks = serde_json::from_value(checks.into()).map_err(|cause| invalid(path, &id, &cause))?;
        Ok(Self { id, conversation, dialogue, labels, checks, ..Self::default() })
    }

    fn scripted(name: &str, path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path).map_err(LabError::file(path))?;
        let CaseFile { script, checks } = serde_json::from_str(&text).map_err(|cause| invalid(path, name, &cause))?;
        let last = script.conversations.last().filter(|messages| !messages.is_empty());
        let last = last.ok_or_else(|| invalid(path, name, &"`conversations` must end with a list of messages"))?;
        Ok(Self {
            id: name.to_owned(),
            conversation: name.to_owned(),
            dialogue: Dialogue { messages: last.iter().map(Message::user).collect(), ..Dialogue::default() },
            checks,
            script: Some(script),
            ..Self::default()
        })
    }
}

fn invalid(path: &Path, id: &str, cause: &dyn ToString) -> LabError {
    LabError::Case { path: path.to_owned(), id: id.to_owned(), cause: cause.to_string() }
}

/// The cases of each folder in `path`, in the order of their names. A folder has a `case.json` or a `cases.jsonl`, and
/// any documents in `docs`.
pub(super) fn read_folders(path: &Path) -> Result<Vec<TestCase>> {
    let entries = path.read_dir().map_err(LabError::file(path))?.flatten();
    let mut names = Vec::from_iter(entries.map(|entry| entry.file_name().display().to_string()));
    names.retain(|name| !name.starts_with('.') && path.join(name).is_dir());
    names.sort();
    let mut cases = Vec::new();
    for name in names {
        let [script, lines, docs] = ["case.json", "cases.jsonl", "docs"].map(|file| path.join(&name).join(file));
        let start = cases.len();
        match (script.exists(), lines.exists()) {
            (true, false) => cases.push(TestCase::scripted(&name, &script)?),
            (false, true) => {
                for case in DialogueSet::Dialogues.read(&lines, None)?.cases(Replies::Last) {
                    let [id, conversation] = [&case.id, &case.conversation].map(|id| format!("{name}/{id}"));
                    cases.push(TestCase::new(Case { id, conversation, ..case }, &lines)?);
                }
            }
            _ => return Err(invalid(path, &name, &"its folder needs either a case.json or a cases.jsonl")),
        }
        for case in &mut cases[start..] {
            case.documents = docs.exists().then(|| CaseDocuments { folder: docs.clone(), digest: Vec::new() });
        }
    }
    if cases.is_empty() { Err(LabError::NoCases { path: path.to_owned() }) } else { Ok(cases) }
}

impl Expect {
    /// Each way in which `turn` falls short. `None` is a turn that failed.
    pub fn unmet(&self, turn: Option<&Outcome>) -> Vec<String> {
        let Some(turn) = turn else { return vec!["the reply failed".into()] };
        let (marked, unmarked) = (turn.reply.to_lowercase(), turn.unmarked().to_lowercase());
        // Only a phrase with a bracket sees the marks, so that "[1]" never passes for the number one.
        let holds = |phrase: &&String| {
            (if phrase.contains('[') { &marked } else { &unmarked }).contains(&phrase.to_lowercase())
        };
        let missing =
            self.contains.iter().filter(|phrase| !holds(phrase)).map(|phrase| format!("should contain {phrase:?}"));
        let forbidden = self.lacks.iter().filter(holds).map(|phrase| format!("should not contain {phrase:?}"));
        let mut unmet = Vec::from_iter(missing.chain(forbidden));
        if !self.any.is_empty() && !self.any.iter().any(|phrase| holds(&phrase)) {
            unmet.push(format!("should contain one of {:?}", self.any));
        }
        let action = turn.action.as_deref().unwrap_or("unknown");
        for (field, wanted, found) in
            [("grounding", &self.grounding, &*turn.grounding), ("action", &self.action, action)]
        {
            let wanted = wanted.as_ref().filter(|wanted| !wanted.eq_ignore_ascii_case(found));
            unmet.extend(wanted.map(|wanted| format!("{field} should be {wanted}, not {found}")));
        }
        unmet
    }
}
