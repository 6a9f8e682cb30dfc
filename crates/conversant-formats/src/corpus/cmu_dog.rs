//! CMU_DoG: the system may play either speaker, and the section of the article that was on screen is the knowledge.

use std::collections::HashMap;
use std::path::Path;

use indexmap::{IndexMap, IndexSet};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Conversation, Spec, Utterance, stem};
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::table::cell;

pub(super) const SPEC: Spec = Spec {
    name: "cmu-dog",
    expected: "the folders Conversations and WikiData",
    // A conversation is named by a hash, and an article by its film.
    rank: |name| {
        name.strip_suffix(".json")?.split('_').next()?.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(0)
    },
    read,
};

const ARTICLES: &str = "WikiData";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a conversation")]
struct Chat {
    history: Vec<Line>,
    wiki_document_idx: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    uid: String,
    text: String,
    doc_idx: usize,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an article")]
struct Article {
    wiki_document_idx: usize,
    #[serde(rename = "0")]
    facts: IndexMap<String, Value>,
    /// The scenes, under their numbers.
    #[serde(flatten)]
    scenes: HashMap<String, Value>,
}

impl Article {
    /// Section 0 is the facts of the film, which become one `name: value` a line.
    fn section(&self, number: usize) -> Option<String> {
        if number > 0 {
            return cell(self.scenes.get(&number.to_string())?);
        }
        let fact = |(name, value)| Some(format!("{name}: {}", cell(value)?));
        Some(self.facts.iter().filter_map(fact).collect::<Vec<_>>().join("\n"))
    }
}

fn read(catalog: &mut Catalog, files: &[Member]) -> Result<Vec<Conversation>, FormatError> {
    let articles: Vec<Article> = catalog.each(&article_files(catalog, &files[0])?, parse)?;
    catalog.each(files, |file, text| {
        let Chat { history, wiki_document_idx: number } = parse(file, text)?;
        let needs = |what| FormatError::Incomplete { path: file.path.clone(), needs: what };
        let article = articles.iter().find(|article| article.wiki_document_idx == number);
        let article =
            article.ok_or_else(|| needs(format!("article {number}, from {ARTICLES} beside Conversations")))?;
        let (mut conversation, mut speakers) = (Conversation::new(stem(file), []), IndexSet::new());
        for Line { uid, text, doc_idx } in history {
            let section =
                article.section(doc_idx).ok_or_else(|| needs(format!("section {doc_idx} of article {number}")))?;
            let speaker = speakers.insert_full(uid).0;
            conversation.push(Utterance { knowledge: Some(section), ..Utterance::by_peer(speaker, &text) });
        }
        Ok(conversation.labelled("topic", article.facts.get("movieName").and_then(Value::as_str)))
    })
}

/// They lie two levels above a conversation, and so outside the path if that names one split.
fn article_files(catalog: &Catalog, chat: &Member) -> Result<Vec<Member>, FormatError> {
    let in_folder = |catalog: &Catalog, folder: &Path| -> Vec<Member> {
        let is_article = |member: &&Member| member.folder() == folder && member.name().ends_with(".json");
        catalog.members().iter().filter(is_article).cloned().collect()
    };
    let on_disk = chat.folder().canonicalize().unwrap_or_else(|_| chat.folder().to_owned());
    for folder in on_disk.ancestors().take(3).map(|folder| folder.join(ARTICLES)) {
        let files =
            if folder.is_dir() { in_folder(&Catalog::list(&folder)?, &folder) } else { in_folder(catalog, &folder) };
        if !files.is_empty() {
            return Ok(files);
        }
    }
    Ok(Vec::new())
}

fn parse<T: DeserializeOwned>(file: &Member, text: &str) -> Result<T, FormatError> {
    serde_json::from_str(text).map_err(|cause| FormatError::Json { path: file.path.clone(), cause })
}
