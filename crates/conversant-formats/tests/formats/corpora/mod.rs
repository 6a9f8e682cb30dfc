mod choosing;
#[cfg(feature = "parquet")]
mod parquet;
mod seen;
mod sets;

use conversant_formats::{Case, Corpus, DialogueSet, FormatError, Replies, Split};

use crate::support::{Files, folder};

fn read(set: &str, files: Files, path: &str, split: Option<Split>) -> Result<Corpus, FormatError> {
    let folder = folder(files);
    let path = if path.is_empty() { folder.path().to_owned() } else { folder.path().join(path) };
    DialogueSet::named(set).unwrap().read(&path, split)
}

/// Every case of the only split in `files`, as `id u:said a:said => reference {knowledge} kind=labels`.
fn cases(set: &str, files: Files) -> Vec<String> {
    read(set, files, "", None).unwrap().cases(Replies::Every).map(brief).collect()
}

fn brief(Case { id, dialogue, labels, .. }: Case) -> String {
    let said = dialogue.messages.iter().map(|message| format!(" {}:{}", &message.role.name()[..1], message.content));
    let mut text = format!("{id}{} => {}", said.collect::<String>(), dialogue.response.unwrap());
    text.extend(dialogue.knowledge.map(|knowledge| format!(" {{{knowledge}}}")));
    text.extend(labels.iter().map(|(kind, labels)| format!(" {kind}={}", labels.join("+"))));
    text
}
