//! GoEmotions: a comment and the names of its emotions, from the filtered splits or from each rater's raw answers.

use std::path::Path;

use indexmap::IndexMap;

use super::Spec;
use crate::FormatError;
use crate::catalog::{Catalog, Member};
use crate::delimited::{headed_rows, rows};
use crate::example::Collector;

pub(super) const SPEC: Spec = Spec {
    name: "goemotions",
    kind: "emotion",
    credit: "GoEmotions, by Demszky et al. (2020)",
    licence: "Apache-2.0",
    downloads: &[
        "https://raw.githubusercontent.com/google-research/google-research/master/goemotions/data/train.tsv",
        "https://raw.githubusercontent.com/google-research/google-research/master/goemotions/data/emotions.txt",
    ],
    expected: "train.tsv, dev.tsv or goemotions_1.csv",
    rank,
    read,
};

/// The release's emotions.txt, in the order of the label ids.
const EMOTIONS: &str = "admiration amusement anger annoyance approval caring confusion curiosity desire disappointment \
    disapproval disgust embarrassment excitement fear gratitude grief joy love nervousness optimism pride realization \
    relief remorse sadness surprise neutral";

/// The raters who must agree on an emotion, as in the authors' own filtering.
const AGREEMENT: usize = 2;

fn rank(name: &str) -> Option<usize> {
    let filtered = ["train.tsv", "dev.tsv", "test.tsv"].contains(&name);
    (filtered || name.starts_with("goemotions_") && name.ends_with(".csv")).then_some(usize::from(!filtered))
}

fn read(catalog: &mut Catalog, files: &[Member], examples: &mut Collector) -> Result<(), FormatError> {
    // A comment's raters are spread over the raw files, so the votes are counted across all of them.
    let mut comments = IndexMap::new();
    for file in files {
        let text = catalog.text(file)?;
        if file.name().ends_with(".csv") {
            count_votes(&file.path, &text, &mut comments)?;
        } else {
            let names = catalog.find(file.folder(), "emotions.txt").map(|names| catalog.text(&names)).transpose()?;
            let names: Vec<_> = match &names {
                Some(names) => names.trim_end().lines().collect(),
                None => EMOTIONS.split(' ').collect(),
            };
            read_filtered(&file.path, &text, &names, examples)?;
        }
    }
    for comment in comments.values() {
        examples.push(&comment.text, &comment.agreed().join(", "));
    }
    Ok(())
}

fn read_filtered(path: &Path, text: &str, names: &[&str], examples: &mut Collector) -> Result<(), FormatError> {
    for row in rows(path, text, b'\t', 1) {
        let row = row?;
        let unexpected = || FormatError::unexpected(path, row.line, "a comment, a tab and label ids from emotions.txt");
        let ids = row.cells.get(1).ok_or_else(unexpected)?.split(',').map(str::trim).filter(|id| !id.is_empty());
        let labels: Option<Vec<_>> = ids.map(|id| Some(names.get(id.parse::<usize>().ok()?)?.trim())).collect();
        examples.push(&row.cells[0], &labels.ok_or_else(unexpected)?.join(", "));
    }
    Ok(())
}

struct Comment {
    text: String,
    raters: usize,
    /// In the order of [`EMOTIONS`].
    votes: [usize; 28],
}

impl Comment {
    /// A lone rater is believed, so that part of the raw release is still of use.
    fn agreed(&self) -> Vec<&'static str> {
        let needed = self.raters.min(AGREEMENT);
        EMOTIONS.split(' ').zip(self.votes).filter(|&(_, votes)| votes >= needed).map(|(name, _)| name).collect()
    }
}

fn count_votes(path: &Path, text: &str, comments: &mut IndexMap<String, Comment>) -> Result<(), FormatError> {
    let mut rows = headed_rows(path, text);
    let Some(header) = rows.next().transpose()? else { return Ok(()) };
    let column = |name| {
        let expected = "a header with `text`, `id` and the 28 emotions";
        header.columns(name).next().ok_or_else(|| FormatError::unexpected(path, header.line, expected))
    };
    let (text, id) = (column("text")?, column("id")?);
    let emotions = EMOTIONS.split(' ').map(column).collect::<Result<Vec<_>, _>>()?;
    for row in rows {
        let row = row?;
        row.fit_exactly(path, &header)?;
        let unrated = || Comment { text: row.cells[text].to_owned(), raters: 0, votes: [0; _] };
        let comment = comments.entry(row.cells[id].to_owned()).or_insert_with(unrated);
        comment.raters += 1;
        for (votes, &emotion) in comment.votes.iter_mut().zip(&emotions) {
            match row.cells[emotion].trim() {
                "0" => {}
                "1" => *votes += 1,
                _ => return Err(FormatError::unexpected(path, row.line, "0 or 1 under each emotion")),
            }
        }
    }
    Ok(())
}
