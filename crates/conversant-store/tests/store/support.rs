use std::process::Command;

use conversant_formats::Example;
use conversant_formats::documents::{Document, Location, Passage};
use conversant_store::{Collection, Fact, FactChange, ReadFile, Source, Store, StoredFact, keywords, searched_text};

/// An empty database, which is removed with this.
pub struct Place {
    pub url: String,
    pub folder: tempfile::TempDir,
    database: Option<String>,
}

pub fn psql(url: &str, script: &str) -> String {
    let ran = Command::new("psql").args([url, "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", script]).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap().trim().to_owned()
}

pub fn server() -> String {
    std::env::var("CONVERSANT_TEST_POSTGRES").expect("`.ci/postgres start` prints a URL for CONVERSANT_TEST_POSTGRES")
}

impl Place {
    pub fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { url: format!("sqlite:{}", folder.path().join("store.sqlite").display()), folder, database: None }
    }

    pub fn postgres() -> Self {
        let name = format!("test_{}", rand::random::<u64>());
        psql(&server(), &format!("CREATE DATABASE {name}"));
        let url = format!("{}{}dbname={name}", server(), if server().contains('?') { '&' } else { '?' });
        Self { url, folder: tempfile::tempdir().unwrap(), database: Some(name) }
    }

    pub fn open(&self) -> Store {
        Store::connect(&self.url).unwrap()
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.database.iter().for_each(|name| drop(psql(&server(), &format!("DROP DATABASE {name} WITH (FORCE)"))));
    }
}

pub fn examples(contents: &[&str]) -> Vec<Example> {
    contents.iter().map(|&content| Example { content: content.into(), knowledge: format!("about {content}") }).collect()
}

pub fn source(name: &str, examples: u32) -> Source {
    let [name, kind, origin, embedder, fingerprint] =
        [name, "topic", "file.csv", "an embedder", "print"].map(String::from);
    Source { name, kind, origin, split: None, examples, embedder, fingerprint }
}

/// Longer texts are nearer to `[1, 0]`.
fn embed<'a>(store: &Store, texts: impl IntoIterator<Item = &'a str>) {
    let texts = store.unembedded("print", texts).unwrap();
    let vectors: Vec<_> = texts.iter().map(|text| vec![text.len() as f32 / 64.0, 0.5]).collect();
    store.add_vectors("print", &texts, &vectors).unwrap();
}

pub fn import(store: &Store, name: &str, contents: &[&str]) -> Option<Source> {
    let examples = examples(contents);
    embed(store, contents.iter().copied());
    store.put_source(&source(name, contents.len() as u32), &examples).unwrap()
}

pub fn contents(store: &Store) -> Vec<String> {
    let (_, index) = store.examples("topic", "print").unwrap();
    index.nearest(&[1.0, 0.0], 99).iter().map(|found| found.item.content.clone()).collect()
}

pub fn collection(store: &Store, name: &str) -> Collection {
    store.collection_or_new(name, "an embedder", "print").unwrap()
}

/// A file with a passage for each text. The first describes its title.
pub fn add_file(store: &Store, collection: &Collection, title: &str, texts: &[&str]) {
    let searched = Vec::from_iter(texts.iter().map(|text| searched_text(title, title, "", text)));
    embed(store, searched.iter().map(String::as_str));
    let passages = (1..).zip(texts).map(|(line, &text)| Passage {
        heading: String::new(),
        text: text.into(),
        location: Location { lines: Some([line, line]), ..Location::default() },
        names: if line == 1 { vec![title.into(), title.to_uppercase()] } else { Vec::new() },
    });
    let document = Ok(Document { title: title.into(), passages: passages.collect() });
    store
        .update_files(
            collection,
            &[ReadFile { name: title.into(), path: format!("/{title}"), stamp: "1".into(), document }],
            &[],
        )
        .unwrap();
}

pub fn texts(store: &Store, collection: &Collection, ids: &[i64]) -> Vec<String> {
    store.passages(collection, ids).unwrap().into_iter().map(|passage| passage.text).collect()
}

pub fn search(store: &Store, collection: &Collection, query: &str) -> Vec<String> {
    texts(
        store,
        collection,
        &store.keyword_search(collection, &keywords(query), &conversant_store::EVERYWHERE, 9).unwrap(),
    )
}

pub fn fact(text: &str) -> StoredFact {
    let fact = Fact { id: 0, text: text.into(), aspect: "home".into(), date: String::new(), confidence: 0.75 };
    StoredFact { fact, fingerprint: "print".into(), vector: vec![0.5; 384] }
}

pub fn remember(store: &Store, user: &str, text: &str) -> Fact {
    let change = FactChange { added: vec![fact(text)], erased: Vec::new() };
    store.change_facts(user, &[text], |_, _| change).unwrap().remove(0)
}

pub fn erase(store: &Store, user: &str, erased: Vec<i64>) {
    store.change_facts(user, &[], |_, _| FactChange { added: Vec::new(), erased }).unwrap();
}

/// What every fixture holds.
pub fn has_the_examples_and_documents(store: &Store) {
    assert_eq!((store.sources().unwrap(), contents(store)), (vec![source("first", 2)], vec!["bb".into(), "a".into()]));
    assert!(store.unembedded("print", ["a", "bb"]).unwrap().is_empty());

    let collection = store.collection("default").unwrap().unwrap();
    let search = |flag| store.keyword_search(&collection, &keywords(flag), &(0..=9), 5).unwrap();
    assert_eq!((search("-X"), search("-x")), (vec![1], vec![]));
    assert_eq!(store.passages(&collection, &[1]).unwrap()[0].location.lines, Some([3, 4]));
    assert_eq!(store.describing(&collection, "tar").unwrap()[0].about, 1..=1);
    assert_eq!(store.nearest(&store.passage_index(&collection).unwrap(), &[1.0, 0.0], &(0..=9), 1).unwrap(), [1]);
}
