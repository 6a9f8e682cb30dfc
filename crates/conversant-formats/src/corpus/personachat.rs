//! PersonaChat: the system plays "you", and the partner is the user.

use super::{Conversation, Spec, Utterance, file_by_file, records};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::dataset::personachat::{self, Speaker, parse_chats};

pub(super) const SPEC: Spec = Spec {
    name: "personachat",
    expected: "personachat.tgz, convai2_fix_723.tgz or valid_both_original.txt",
    rank: |name| records::rank(name).or_else(|| personachat::rank(name).filter(|_| name != personachat::PAIRS_FILE)),
    read: |catalog, files| file_by_file(catalog, files, read),
};

fn read(catalog: &mut Catalog, file: &Member) -> Result<Vec<Conversation>, FormatError> {
    if records::holds_records(file) {
        return records::read_published(catalog, file);
    }
    Ok(parse_chats(&file.path, &catalog.text(file)?)?.into_iter().map(conversation).collect())
}

fn conversation([partner, you]: [Speaker; 2]) -> Conversation {
    // The partner has one turn fewer when "you" begins.
    let asked =
        std::iter::repeat_n("", you.turns.len() - partner.turns.len()).chain(partner.turns.iter().map(|turn| &**turn));
    let exchanges = asked.zip(&you.turns).flat_map(|(asked, reply)| [(false, asked), (true, reply)]);
    Conversation::new("", exchanges.map(|(is_reply, text)| Utterance::by_role(is_reply, text)))
        .labelled("persona", &partner.persona)
        .labelled("assistant-persona", &you.persona)
}
