//! What a store promises, through its public interface.

use std::path::Path;

use conversant_formats::Example;
use conversant_store::{Fact, FactChange, Source, Store, StoreError, StoredFact, keywords};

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
fn a_store_of_each_format_opens_whole() {
    let scripts = [include_str!("format-1.sql"), include_str!("format-2.sql")];
    for format in 1..=scripts.len() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("store.sqlite");
        rusqlite::Connection::open(&path).unwrap().execute_batch(&scripts[..format].concat()).unwrap();
        let store = Store::open(&path).unwrap();
        has_the_examples_and_documents(&store);
        let facts = store.facts("someone").unwrap().into_iter().map(|stored| (stored.fact.text, stored.vector));
        assert_eq!(Vec::from_iter(facts), Vec::from_iter((format > 1).then(|| ("I row.".into(), vec![1.0, 0.5]))));
        assert_eq!(store.heard("someone", &["I row."]).unwrap().len(), format - 1);
    }
}

fn has_the_examples_and_documents(store: &Store) {
    assert_eq!((store.sources().unwrap(), contents(store)), (vec![source("first", 2)], vec!["bb".into(), "a".into()]));
    assert!(store.unembedded("print", ["a", "bb"]).unwrap().is_empty());

    let collection = store.collection("default").unwrap().unwrap();
    let search = |flag| store.keyword_search(&collection, &keywords(flag), &(0..=9), 5).unwrap();
    assert_eq!((search("-X"), search("-x")), (vec![1], vec![]));
    assert_eq!(store.passages(&[1]).unwrap()[0].location.lines, Some([3, 4]));
    assert_eq!(store.describing(&collection, "tar").unwrap()[0].about, 1..=1);
    assert_eq!(*store.passage_index(&collection).unwrap().nearest(&[1.0, 0.0], 1)[0].item, 1);
}

#[test]
fn an_erased_fact_is_in_none_of_the_files_and_only_its_user_can_erase_it() {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    let (folder, mut random) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(1));
    let (store, mut facts) = (Store::open(&folder.path().join("store.sqlite")).unwrap(), Vec::<(&str, Fact)>::new());
    let change = |user, added, erased| store.change_facts(user, &[], |_, _| FactChange { added, erased }).unwrap();
    for number in 0..300 {
        let (user, text) =
            (["one", "other"][number % 2], format!("secret {number}.{}", "é".repeat(random.random_range(0..200))));
        let fact = Fact { id: 0, text, aspect: "home".into(), date: String::new(), confidence: 1.0 };
        let stored = StoredFact { fact, fingerprint: "print".into(), vector: vec![0.5; 384] };
        facts.push((user, change(user, vec![stored], Vec::new()).remove(0)));
        if random.random_bool(0.5) {
            let (user, fact) = facts.swap_remove(random.random_range(0..facts.len()));
            change(user, Vec::new(), vec![fact.id]);
        }
    }
    change("a third", Vec::new(), facts.iter().map(|(_, fact)| fact.id).collect());
    store.finish_erasing().unwrap();

    let files = folder.path().read_dir().unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let on_disk = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    for start in (0..300).map(|number| format!("secret {number}.")) {
        assert_eq!(on_disk.contains(&start), facts.iter().any(|(_, fact)| fact.text.starts_with(&start)), "{start}");
    }
    assert_eq!(store.facts("one").unwrap().len() + store.facts("other").unwrap().len(), facts.len());
    assert!(store.facts("   ").unwrap().is_empty());
}
