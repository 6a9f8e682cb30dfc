use std::path::Path;

use conversant_store::{Fact, Store, StoreError};

use crate::support::{erase, has_the_examples_and_documents, remember};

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
    let scripts = [include_str!("sqlite-format-1.sql"), include_str!("sqlite-format-2.sql")];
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

#[test]
fn an_erased_fact_is_in_none_of_the_files_and_only_its_user_can_erase_it() {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    let (folder, mut random) = (tempfile::tempdir().unwrap(), StdRng::seed_from_u64(1));
    let (store, mut facts) = (Store::open(&folder.path().join("store.sqlite")).unwrap(), Vec::<(&str, Fact)>::new());
    for number in 0..300 {
        let (user, text) =
            (["one", "other"][number % 2], format!("secret {number}.{}", "é".repeat(random.random_range(0..200))));
        facts.push((user, remember(&store, user, &text)));
        if random.random_bool(0.5) {
            let (user, fact) = facts.swap_remove(random.random_range(0..facts.len()));
            erase(&store, user, vec![fact.id]);
        }
    }
    erase(&store, "a third", facts.iter().map(|(_, fact)| fact.id).collect());
    store.finish_erasing().unwrap();

    let files = folder.path().read_dir().unwrap().flat_map(|file| std::fs::read(file.unwrap().path()).unwrap());
    let on_disk = String::from_utf8_lossy(&files.collect::<Vec<_>>()).into_owned();
    for start in (0..300).map(|number| format!("secret {number}.")) {
        assert_eq!(on_disk.contains(&start), facts.iter().any(|(_, fact)| fact.text.starts_with(&start)), "{start}");
    }
    assert_eq!(store.facts("one").unwrap().len() + store.facts("other").unwrap().len(), facts.len());
    assert!(store.facts("   ").unwrap().is_empty());
}
