//! What a store promises, through its public interface.

use std::path::Path;

use conversant_formats::Example;
use conversant_store::{Source, Store, StoreError, keywords};

fn examples(contents: &[&str]) -> Vec<Example> {
    contents.iter().map(|&content| Example { content: content.into(), knowledge: format!("about {content}") }).collect()
}

fn source(name: &str, examples: u32) -> Source {
    let [name, kind, origin, embedder, fingerprint] =
        [name, "topic", "file.csv", "an embedder", "print"].map(String::from);
    Source { name, kind, origin, split: None, examples, embedder, fingerprint }
}

/// Longer contents are nearer to `[1, 0]`.
fn import(store: &Store, name: &str, contents: &[&str]) -> Option<Source> {
    let examples = examples(contents);
    let texts = store.unembedded("print", contents.iter().copied()).unwrap();
    let vectors: Vec<_> = texts.iter().map(|text| vec![text.len() as f32 / 64.0, 0.5]).collect();
    store.add_vectors("print", &texts, &vectors).unwrap();
    store.put_source(&source(name, contents.len() as u32), &examples).unwrap()
}

fn contents(store: &Store) -> Vec<String> {
    let (_, index) = store.examples("topic", "print").unwrap();
    index.nearest(&[1.0, 0.0], 99).iter().map(|found| found.item.content.clone()).collect()
}

#[test]
fn a_source_is_replaced_whole_and_its_texts_are_embedded_once() {
    let store = Store::in_memory().unwrap();
    assert_eq!(import(&store, "first", &["a", "bb"]), None);
    import(&store, "second", &["a", "'); DROP TABLE sources; --"]);
    assert_eq!(import(&store, "first", &["日本"]), Some(source("first", 2)));
    assert_eq!(contents(&store), ["'); DROP TABLE sources; --", "日本", "a"]);
    assert_eq!(store.unembedded("print", ["a", "bb", "日本", "bb"]).unwrap(), ["bb"]);

    assert_eq!(store.remove_source("second").unwrap(), Some(source("second", 2)));
    assert_eq!(store.remove_source("second").unwrap(), None);
    assert_eq!(contents(&store), ["日本"]);
}

#[test]
fn an_import_that_fails_leaves_the_old_source() {
    let store = Store::in_memory().unwrap();
    import(&store, "first", &["a"]);
    assert!(store.put_source(&source("first", 2), &examples(&["a", "never embedded"])).is_err());
    assert_eq!((store.sources().unwrap(), contents(&store)), (vec![source("first", 1)], vec!["a".into()]));
}

#[test]
fn vectors_of_one_embedder_are_not_given_to_another() {
    let store = Store::in_memory().unwrap();
    import(&store, "first", &["a"]);
    assert_eq!(store.unembedded("other", ["a"]).unwrap(), ["a"]);
    let (sources, index) = store.examples("topic", "other").unwrap();
    assert_eq!((sources.len(), index.nearest(&[1.0, 0.0], 1).len()), (1, 0));
}

#[test]
fn several_writers_can_create_and_fill_one_store() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("store.sqlite");
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d", "e", "f"] {
            scope.spawn(move || import(&Store::open(path).unwrap(), name, &["shared", name]));
        }
    });
    assert_eq!(contents(&Store::open(path).unwrap()).len(), 12);
}

#[test]
fn a_file_that_is_not_ours_to_change_is_refused_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = |path: &Path| {
        let before = std::fs::read(path).unwrap();
        let error = Store::open(path).err().expect("a refusal");
        assert_eq!(std::fs::read(path).unwrap(), before);
        error
    };
    let [newer, foreign, text] = ["newer", "foreign", "text"].map(|name| folder.path().join(name));
    drop(Store::open(&newer).unwrap());
    rusqlite::Connection::open(&newer).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert!(matches!(refusal(&newer), StoreError::Newer { found: 99, .. }));
    rusqlite::Connection::open(&foreign).unwrap().execute_batch("CREATE TABLE notes (text)").unwrap();
    assert!(matches!(refusal(&foreign), StoreError::Foreign { .. }));
    std::fs::write(&text, "not a database at all, but long enough to have a header").unwrap();
    assert!(refusal(&text).to_string().contains("restore it from a backup"));
}

#[test]
fn a_store_of_format_1_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.sqlite");
    rusqlite::Connection::open(&path).unwrap().execute_batch(include_str!("format-1.sql")).unwrap();
    let store = Store::open(&path).unwrap();
    assert_eq!((store.sources().unwrap(), contents(&store)), (vec![source("first", 2)], vec!["bb".into(), "a".into()]));
    assert!(store.unembedded("print", ["a", "bb"]).unwrap().is_empty());

    let collection = store.collection("default").unwrap().unwrap();
    let search = |flag| store.keyword_search(&collection, &keywords(flag), &(0..=9), 5).unwrap();
    assert_eq!((search("-X"), search("-x")), (vec![1], vec![]));
    assert_eq!(store.passages(&[1]).unwrap()[0].location.lines, Some([3, 4]));
    assert_eq!(store.describing(&collection, "tar").unwrap()[0].about, 1..=1);
    assert_eq!(*store.passage_index(&collection).unwrap().nearest(&[1.0, 0.0], 1)[0].item, 1);
}
