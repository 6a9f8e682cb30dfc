//! Labelled examples, and the one place where they are tidied, deduplicated and counted.

use std::fmt;
use std::path::Path;

use indexmap::IndexSet;

use crate::FormatError;

/// A piece of text and what is known about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Example {
    /// What was said, or what happened.
    pub content: String,
    /// Its label: an emotion, a topic, a persona, a motive or a fact.
    pub knowledge: String,
}

/// The examples of one table or data set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ExampleSet {
    /// At least one, all distinct, in the order of the files.
    pub examples: Vec<Example>,
    /// The files or archive members that were read.
    pub files: Vec<String>,
    /// The split they belong to; `None` for a table, or a file that mixes the splits.
    pub split: Option<Split>,
    /// How many were left out as unlabelled, empty or duplicate.
    pub skipped: usize,
}

/// A part of a data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Split {
    /// For learning from.
    Train,
    /// For choosing settings.
    Validation,
    /// For reporting results.
    Test,
}

impl Split {
    /// The split called `train`, `validation` or `test`, or by a usual short form such as `dev`, in any letter case.
    pub fn named(name: &str) -> Option<Split> {
        match name.to_ascii_lowercase().as_str() {
            "train" | "trn" => Some(Self::Train),
            "validation" | "valid" | "val" | "dev" => Some(Self::Validation),
            "test" | "tst" => Some(Self::Test),
            _ => None,
        }
    }

    /// The split that a word of a lower-case file name stands for.
    pub(crate) fn in_name(name: &str) -> Option<Split> {
        name.split(|c: char| !c.is_alphabetic()).find_map(Self::named)
    }
}

impl fmt::Display for Split {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Train => "train",
            Self::Validation => "validation",
            Self::Test => "test",
        })
    }
}

/// Gathers an [`ExampleSet`].
#[derive(Default)]
pub(crate) struct Collector {
    examples: IndexSet<Example>,
    skipped: usize,
}

impl Collector {
    /// Adds an example, unless either side is blank or it has been seen.
    pub fn push(&mut self, content: &str, knowledge: &str) {
        let example = Example { content: collapse(content), knowledge: collapse(knowledge) };
        let added = !example.content.is_empty() && !example.knowledge.is_empty() && self.examples.insert(example);
        self.skipped += usize::from(!added);
    }

    /// The finished set. `path` takes the blame if it is empty.
    pub fn finish(self, path: &Path, files: Vec<String>, split: Option<Split>) -> Result<ExampleSet, FormatError> {
        if self.examples.is_empty() {
            return Err(FormatError::Empty { path: path.to_owned() });
        }
        Ok(ExampleSet { examples: self.examples.into_iter().collect(), files, split, skipped: self.skipped })
    }
}

/// The letters and digits of `text` in lower case, for comparing texts that were tokenized or punctuated differently.
pub fn letters_and_digits(text: &str) -> String {
    text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

fn collapse(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
