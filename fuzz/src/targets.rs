//! The readers that are fuzzed, and the names that their files go by.

use std::fs::{self, File};
use std::hint::black_box;
use std::io::Write;
use std::path::{Path, PathBuf};

use Reader::{Dialogues, Document, Docx, Examples, Scored, Set, Table};
use conversant_formats::{self as formats, Dataset, DialogueSet, Replies, Seen, documents};
use zip::write::{SimpleFileOptions, ZipWriter};

/// The name on an input's first line, the files that the rest is written to, and what reads the first of them.
pub const TARGETS: &[(&str, &[&str], Reader)] = &[
    ("text", &["a.txt"], Document),
    ("terms", &["glossary.txt"], Document),
    ("man", &["a.1"], Document),
    ("md", &["a.md"], Document),
    ("md-terms", &["glossary.md"], Document),
    ("html", &["a.html"], Document),
    ("json", &["a.json"], Document),
    ("csv", &["a.csv"], Document),
    ("docx", &["document.xml", "styles.xml", "footnotes.xml"], Docx),
    ("table", &["a.csv"], Table),
    ("dialogues", &["a.jsonl"], Dialogues),
    ("replies", &["a.txt"], Scored),
    ("emotions", &["train.tsv", "emotions.txt"], Examples(Dataset::GoEmotions)),
    ("raters", &["goemotions_1.csv"], Examples(Dataset::GoEmotions)),
    ("topics", &["dialogues_train.txt", "dialogues_text.txt", "dialogues_topic.txt"], Examples(Dataset::DailyDialog)),
    ("topics-json", &["train.json"], Examples(Dataset::DailyDialog)),
    ("personas", &["train_both_original.txt"], Examples(Dataset::PersonaChat)),
    ("personas-json", &["val.json"], Examples(Dataset::PersonaChat)),
    ("atomic", &["v4_atomic_trn.csv"], Examples(Dataset::Atomic)),
    ("triples", &["train_x.tsv"], Examples(Dataset::Atomic)),
    ("facts", &["train.json"], Examples(Dataset::WizardOfWikipedia)),
    ("zip", &["a.zip"], Examples(Dataset::GoEmotions)),
    ("tar", &["a.tar"], Examples(Dataset::GoEmotions)),
    ("tgz", &["a.tgz"], Examples(Dataset::GoEmotions)),
    ("empathetic", &["test.csv"], Set(DialogueSet::EmpatheticDialogues)),
    (
        "dailydialog",
        &["dialogues_test.txt", "dialogues_emotion_test.txt", "dialogues_topic_test.txt"],
        Set(DialogueSet::DailyDialog),
    ),
    ("personachat", &["valid_both_original.txt"], Set(DialogueSet::PersonaChat)),
    ("opendialkg", &["test.csv"], Set(DialogueSet::OpenDialKg)),
    ("wizard", &["test.json"], Set(DialogueSet::WizardOfWikipedia)),
    ("cmu-dog", &["0a.json", "WikiData/Film.json"], Set(DialogueSet::CmuDog)),
    ("ubuntu", &["test.csv"], Set(DialogueSet::Ubuntu)),
    ("ubuntu-log", &["1.tsv"], Set(DialogueSet::Ubuntu)),
    ("ubuntu-json", &["dialogues.json"], Set(DialogueSet::Ubuntu)),
    ("irc", &["a.raw.txt", "a.annotation.txt"], Set(DialogueSet::UbuntuIrc)),
    ("knowee", &["test.json"], Set(DialogueSet::KnowEe)),
    ("own", &["a.jsonl"], Set(DialogueSet::Dialogues)),
];

pub enum Reader {
    Document,
    /// The files are zipped first, since hardly any change to a zip gets past its checksums.
    Docx,
    Table,
    Dialogues,
    Scored,
    Examples(Dataset),
    Set(DialogueSet),
}

impl Reader {
    /// Refusing the files is as good as reading them.
    pub fn run(&self, paths: &[PathBuf]) {
        let path = &paths[0];
        let open = || File::open(path).unwrap();
        match self {
            Document => read_document(path),
            Docx => read_document(&pack_docx(paths)),
            Table => drop((formats::read_table(path), formats::read_glossary(path))),
            Dialogues => formats::read_dialogues(open()).for_each(drop),
            Scored => drop((formats::read_replies(path, open()), formats::read_references(path, open()))),
            Examples(dataset) => drop(dataset.read(path)),
            Set(set) => {
                let Ok(mut corpus) = set.read(path, None) else { return };
                black_box([Replies::Middle, Replies::Every].map(|which| corpus.cases(which).count()));
                let mut seen = Seen::default();
                seen.add_corpus(&corpus);
                corpus.remove_seen(&seen);
            }
        }
    }
}

/// Also checks what is promised of every passage.
fn read_document(path: &Path) {
    for passage in documents::read(path, None).map(|document| document.passages).unwrap_or_default() {
        assert!(!passage.text.trim().is_empty(), "blank: {passage:?}");
        assert!(!passage.text.contains(|c: char| c.is_control() && !"\n\t".contains(c)), "control: {passage:?}");
        assert!(passage.location.lines.is_none_or(|[first, last]| 0 < first && first <= last), "lines: {passage:?}");
    }
}

fn pack_docx(parts: &[PathBuf]) -> PathBuf {
    let path = parts[0].with_extension("docx");
    let mut docx = ZipWriter::new(File::create(&path).unwrap());
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for part in parts {
        docx.start_file(format!("word/{}", part.file_name().unwrap().display()), options).unwrap();
        docx.write_all(&fs::read(part).unwrap()).unwrap();
    }
    docx.finish().unwrap();
    path
}
