use std::fs;
use std::path::{Path, PathBuf};

use conversant::{Documents, Error, Settings, Synced};

use crate::support::write;

struct Shelf {
    settings: Settings,
    documents: Documents,
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Shelf {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("notes");
        write(&root, "rocks.md", "# Basalt\n\nBasalt cools from lava.\n\n# Chalk\n\nChalk is made of shells.\n");
        write(&root, "birds/owl.txt", "Owls hunt at night.\n");
        write(&root, ".env", "PASSWORD=hunter2\n");
        write(&root, "broken.pdf", "not a PDF");
        let settings = Settings { home: Some(folder.path().join("home")), ..Settings::default() };
        let documents = Documents::open(&settings).unwrap();
        assert_eq!(counts(&documents.add(std::slice::from_ref(&root)).unwrap()), [2, 0, 0, 3]);
        Self { settings, documents, root, _folder: folder }
    }

    fn indexed(&self) -> Vec<String> {
        let files = self.documents.list().unwrap().into_iter().filter(|file| file.skipped.is_none());
        files.map(|file| Path::new(&file.path).file_name().unwrap().display().to_string()).collect()
    }
}

/// Read, unchanged, removed and embedded.
fn counts(synced: &Synced) -> [usize; 4] {
    [synced.read, synced.unchanged, synced.removed, synced.embedded]
}

#[test]
fn a_sync_embeds_only_what_changed_and_an_open_searcher_follows_it() {
    let shelf = Shelf::new();
    let other = Documents::open(&shelf.settings).unwrap();
    let texts = |query: &str| other.search(query).unwrap().into_iter().map(|hit| hit.passage.text).collect::<Vec<_>>();
    assert_eq!(counts(&shelf.documents.sync().unwrap()), [0, 2, 0, 0]);

    write(&shelf.root, "rocks.md", "# Basalt\n\nBasalt cools from lava.\n\n# Flint\n\nFlint makes sparks.\n");
    fs::rename(shelf.root.join("birds/owl.txt"), shelf.root.join("owl.txt")).unwrap();
    assert_eq!(counts(&shelf.documents.sync().unwrap()), [2, 0, 1, 2]);
    assert_eq!(texts("what makes sparks")[0], "Flint makes sparks.");
    assert!(texts("chalk shells PASSWORD").iter().all(|text| !text.contains("Chalk") && !text.contains("hunter2")));
    assert_eq!(shelf.documents.list().unwrap().iter().filter(|file| file.skipped.is_some()).count(), 2);
}

#[test]
fn a_missing_or_empty_root_is_an_error_and_deletes_nothing() {
    let shelf = Shelf::new();
    fs::remove_dir_all(&shelf.root).unwrap();
    for _ in ["missing", "empty"] {
        assert!(matches!(shelf.documents.sync().unwrap().failed_roots[..], [Error::Root { .. }]));
        assert_eq!(shelf.indexed(), ["owl.txt", "rocks.md"]);
        assert_eq!(shelf.documents.search("owls").unwrap()[0].passage.text, "Owls hunt at night.");
        fs::create_dir_all(&shelf.root).unwrap();
    }
    shelf.documents.remove(&shelf.root).unwrap();
    assert!(shelf.indexed().is_empty());
}

#[test]
fn a_removal_outlasts_a_sync_until_the_path_is_added_again() {
    let shelf = Shelf::new();
    let birds = shelf.root.join("birds");
    assert_eq!(shelf.documents.remove(&birds).unwrap(), 1);
    shelf.documents.sync().unwrap();
    assert_eq!(shelf.indexed(), ["rocks.md"]);
    assert!(matches!(shelf.documents.remove(&birds), Err(Error::Unknown { .. })));
    shelf.documents.add(&[birds]).unwrap();
    assert_eq!(shelf.indexed(), ["owl.txt", "rocks.md"]);
}

#[test]
fn passing_documents_and_other_collections_stay_apart() {
    let shelf = Shelf::new();
    let fish = write(shelf.root.parent().unwrap(), "fish.txt", "Eels swim to the Sargasso Sea.\n");
    let passing = Documents::open(&Settings { docs: vec![fish], ..shelf.settings.clone() }).unwrap();
    assert_eq!(passing.search("owls").unwrap().iter().map(|hit| &*hit.passage.title).collect::<Vec<_>>(), ["fish"]);
    assert_eq!(shelf.indexed(), ["owl.txt", "rocks.md"]);

    let unknown = Documents::open(&Settings { collection: "other".into(), ..shelf.settings.clone() }).unwrap();
    assert!(unknown.list().unwrap_err().to_string().ends_with("choose from default"));
    let embedder = "sentence-transformers/all-MiniLM-L12-v2".into();
    let mixed = Documents::open(&Settings { embedder, ..shelf.settings.clone() }).unwrap();
    assert!(matches!(mixed.sync(), Err(Error::CollectionEmbedder { .. })));
}

#[test]
fn other_scripts_are_found_by_their_words_and_not_by_the_english_cross_encoder() {
    let documents = Documents::open(&Settings::default()).unwrap();
    let texts = [
        "顾客可以在收到商品后十四天内退货。",
        "订单满两百元免运费。",
        "يشمل الضمان إصلاح الدراجة.",
        "يقع المتجر بجانب المحطة.",
    ];
    for (number, text) in texts.iter().enumerate() {
        documents.upload(&format!("{number}.txt"), text.as_bytes()).unwrap();
    }
    for (question, want) in [("免运费吗？", 1), ("أين يقع المتجر؟", 3)] {
        let best = documents.search(question).unwrap().remove(0);
        assert!(best.passage.text == texts[want] && !best.scores.contains_key("reranker"), "{best:?}");
    }
}

#[test]
fn a_passage_is_found_by_its_folder_and_despite_a_typo_or_an_abbreviation() {
    let shelf = Shelf::new();
    write(&shelf.root, "fish/diet.txt", "They hunt at dawn.\n");
    write(&shelf.root, "permits.txt", "A temporary access badge (TAB) is for visitors.\n");
    write(
        &shelf.root,
        "fees.md",
        "# Badges\n\nA temporary access badge costs 5 euros.\n\n# Maps\n\nA map costs 2 euros.\n",
    );
    shelf.documents.sync().unwrap();
    for (question, want) in [
        ("When do fish hunt?", "They hunt at dawn."),
        ("When do birds hunt?", "Owls hunt at night."),
        ("bsaalt", "Basalt cools from lava."),
        ("What does a TAB cost?", "A temporary access badge costs 5 euros."),
    ] {
        assert_eq!(shelf.documents.search(question).unwrap()[0].passage.text, want);
    }
}
