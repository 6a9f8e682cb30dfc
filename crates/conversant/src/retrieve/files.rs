//! Requests about whole files: which files a message names, and which passages stand for a file.

use std::collections::{HashMap, HashSet};

use super::{Query, Retrieved, Retriever};
use crate::Result;
use crate::classify::dot;
use crate::collection::Snapshot;
use crate::record::{Hit, Intent, Scores};
use crate::text::{self, keyword_set, word_count};

const MOST_LISTED: usize = 20;
const MOST_READ: usize = 8;
/// Of a longer file, an even sample of this many passages is chosen from.
const MOST_COMPARED: usize = 400;
/// How much a passage's likeness to one already chosen counts against its centrality.
const REDUNDANCY: f32 = 0.5;

/// A document that a [`Retriever`] has.
#[derive(Clone, Debug, PartialEq)]
pub struct Listed {
    /// As in its passages.
    pub path: String,
    /// What a user would call it: its file's name, after the folders inside the collection.
    pub name: String,
    /// Its own title.
    pub title: String,
    /// How many passages it has.
    pub passages: usize,
}

/// How much of the files that were asked about is in the passages.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Coverage {
    pub files: usize,
    /// How many passages the files that were read have in all.
    pub passages: usize,
}

/// The opening of each of the first documents; `None` from a retriever that lists none.
pub(super) fn list(retriever: &dyn Retriever) -> Result<Option<Retrieved>> {
    let documents = retriever.documents()?;
    read_each(retriever, &Vec::from_iter(documents.iter().take(MOST_LISTED)), documents.len(), 0)
}

/// The files that the message asks about, within the budget; `None` if it is better searched for.
pub(super) fn read(
    retriever: &dyn Retriever,
    query: &Query,
    intent: Intent,
    words: usize,
) -> Result<Option<Retrieved>> {
    let documents = retriever.documents()?;
    let (mut wanted, mut other_words) = (Vec::new(), Vec::new());
    for word in query.message.to_lowercase().split_whitespace() {
        let ending = format!("/{}", word.trim_matches(|c: char| !c.is_alphanumeric()));
        let has_that_name = |document: &&Listed| format!("/{}", document.name.to_lowercase()).ends_with(&ending);
        let (known, is_file_name) = (wanted.len(), ending.contains('.'));
        wanted.extend(documents.iter().filter(|document| is_file_name && has_that_name(document)));
        other_words.extend((wanted.len() == known).then(|| word.to_owned()));
    }
    // Beside a file's own name, a folder's only says where it lies.
    let by_words = named(&documents, &other_words.join(" "));
    if wanted.is_empty() || by_words.len() == 1 && !wanted.contains(&by_words[0]) {
        wanted.extend(by_words);
    }
    if wanted.is_empty() && (intent == Intent::Overview || documents.len() == 1) {
        wanted = documents.iter().collect();
    }
    let read = wanted.len().min(MOST_READ);
    let spread = Vec::from_iter((0..read).map(|index| wanted[index * wanted.len() / read]));
    read_each(retriever, &spread, wanted.len(), words)
}

/// Short files are read first, and leave what they do not need of the `words` to the longer ones.
fn read_each(retriever: &dyn Retriever, read: &[&Listed], files: usize, mut words: usize) -> Result<Option<Retrieved>> {
    let (mut order, mut passages) = (Vec::from_iter(0..read.len()), vec![Vec::new(); read.len()]);
    order.sort_by_key(|&index| read[index].passages);
    for (done, index) in order.into_iter().enumerate() {
        passages[index] = retriever.read(read[index], words / (read.len() - done))?;
        words = words.saturating_sub(passages[index].iter().map(|hit| word_count(&hit.passage.text)).sum());
    }
    let coverage = Coverage { files, passages: read.iter().map(|file| file.passages).sum() };
    let retrieved = Retrieved { passages: passages.concat(), files: Some(coverage), ..Retrieved::default() };
    Ok(Some(retrieved).filter(|retrieved| !retrieved.passages.is_empty()))
}

/// The documents of which `message` has at least half of a folder's name, the file's or the title. One that it names by
/// only some of the words by which it names another is left out.
fn named<'a>(documents: &'a [Listed], message: &str) -> Vec<&'a Listed> {
    let words = |text: &str| keyword_set(&text.replace(['_', '-'], " "));
    let said = words(message);
    let matches = documents.iter().filter_map(|document| {
        let stem = document.name.rsplit_once('.').map_or(&*document.name, |(stem, _)| stem);
        let names = Vec::from_iter(stem.split('/').chain([&*document.title]).map(words));
        let is_named = names.iter().any(|name| text::share(name, |word| said.contains(word)) >= 0.5);
        let matched = HashSet::<String>::from_iter(names.iter().flat_map(|name| name & &said));
        is_named.then_some((document, matched))
    });
    let matches = Vec::from_iter(matches);
    let mut distinct = Vec::<&HashSet<String>>::new();
    for (_, matched) in &matches {
        distinct.extend((!distinct.contains(&matched)).then_some(matched));
    }
    let is_outdone = |matched: &HashSet<_>| distinct.iter().any(|other| matched.is_subset(other) && matched != *other);
    matches.iter().filter(|(_, matched)| !is_outdone(matched)).map(|(document, _)| *document).collect()
}

pub(super) fn all(snapshot: &Snapshot) -> Result<Vec<Listed>> {
    let (store, collection) = (&snapshot.resources.store, &snapshot.collection);
    let sizes = HashMap::<_, _>::from_iter(store.files(collection)?.into_iter().map(|file| (file.path, file.passages)));
    let listed = snapshot.passages(&store.openings(collection)?)?.into_iter().map(|opening| {
        let passages = sizes.get(&opening.path).map_or(1, |&passages| passages as usize);
        Listed { path: opening.path, name: opening.name, title: opening.title, passages }
    });
    Ok(listed.collect())
}

/// The opening of `document`, and then the passages nearest to the mean of all and least like those already chosen.
pub(super) fn central_passages(snapshot: &Snapshot, document: &Listed, budget_words: usize) -> Result<Vec<Hit>> {
    let store = &snapshot.resources.store;
    let ids = store.passages_in(&snapshot.collection, &document.path)?;
    let most = if budget_words == 0 { 1 } else { MOST_COMPARED };
    let passages = snapshot.passages(&Vec::from_iter(ids.iter().copied().step_by(ids.len().div_ceil(most).max(1))))?;
    let vectors = store.vectors_of(&Vec::from_iter(passages.iter().map(|passage| passage.id)))?;
    let mean_cosine = |vector| vectors.iter().map(|other| dot(vector, other)).sum::<f32>() / vectors.len() as f32;
    let centrality = Vec::from_iter(vectors.iter().map(|vector| mean_cosine(vector)));
    let (mut is_chosen, mut likeness) = (vec![false; passages.len()], vec![0.0_f32; passages.len()]);
    let (mut words, mut next) = (0, (!passages.is_empty()).then_some(0));
    while let Some(chosen) = next {
        is_chosen[chosen] = true;
        words += word_count(&passages[chosen].text);
        likeness.iter_mut().zip(&vectors).for_each(|(most, vector)| *most = most.max(dot(vector, &vectors[chosen])));
        let fits = |&index: &usize| !is_chosen[index] && words + word_count(&passages[index].text) <= budget_words;
        let merit = |&index: &usize| centrality[index] - REDUNDANCY * likeness[index];
        next = (0..passages.len()).filter(fits).max_by(|a, b| merit(a).total_cmp(&merit(b)));
    }
    let hits =
        passages.into_iter().zip(centrality).map(|(passage, score)| Hit { passage, score, scores: Scores::new() });
    Ok(hits.zip(is_chosen).filter(|(_, is_chosen)| *is_chosen).map(|(hit, _)| hit).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_named_by_its_folder_its_name_or_its_title() {
        let files =
            [("Projects/Larch/plan.md", "Plan"), ("Projects/Pine/plan.md", "Plan"), ("scan_04.txt", "Flat lease")];
        let documents = files.map(|(name, title)| Listed {
            path: name.into(),
            name: name.into(),
            title: title.into(),
            passages: 1,
        });
        for (message, want) in [
            ("the gist of the Pine project", &[1][..]),
            ("compare the plans", &[0, 1]),
            ("sum up my lease and the Larch plan", &[0, 2]),
            ("sum up the weather", &[]),
        ] {
            assert_eq!(named(&documents, message), Vec::from_iter(want.iter().map(|&index| &documents[index])));
        }
    }
}
