//! Wizard of Wikipedia: the system plays the wizard, whose checked sentence is the knowledge.

use super::{Conversation, Spec, Utterance, file_by_file};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::dataset::wizard;

pub(super) const SPEC: Spec = Spec {
    name: "wizard-of-wikipedia",
    expected: "wizard_of_wikipedia.tgz or test_random_split.json",
    rank: wizard::rank,
    read: |catalog, files| file_by_file(catalog, files, read),
};

fn read(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    let utterance =
        |turn: wizard::Turn| Utterance { knowledge: turn.sentence, ..Utterance::by_role(turn.by_wizard, &turn.text) };
    let conversation = |wizard::Conversation { turns, topic }| {
        Conversation::new("", turns.into_iter().map(utterance)).labelled("topic", topic)
    };
    Ok(catalog.json(file)?.into_iter().map(conversation).collect())
}
