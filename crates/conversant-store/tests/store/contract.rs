use conversant_store::{EVERYWHERE, FactChange, Root, Store, StoreError};

use crate::support::*;

macro_rules! on_both {
    ($($test:ident)*) => {
        mod sqlite {$(
            #[test]
            fn $test() {
                super::$test(&super::Place::sqlite());
            }
        )*}
        mod postgres {$(
            #[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                super::$test(&super::Place::postgres());
            }
        )*}
    };
}

on_both! {
    a_source_is_replaced_whole_and_its_texts_are_embedded_once
    an_import_that_fails_leaves_the_old_source
    vectors_of_one_embedder_are_not_given_to_another
    several_writers_can_create_and_fill_one_store
    a_change_to_a_file_shows_at_once_through_another_connection
    keywords_are_ranked_by_bm25_within_their_own_collection
    any_text_comes_back_as_it_was_and_can_be_found
    changes_to_one_users_facts_take_turns_and_never_reuse_an_id
    a_reader_does_not_wait_for_a_writer
    a_backup_holds_everything_and_fills_only_an_empty_store
}

fn a_source_is_replaced_whole_and_its_texts_are_embedded_once(place: &Place) {
    let store = place.open();
    assert_eq!(import(&store, "first", &["a", "bb"]), None);
    import(&store, "second", &["a", "'); DROP TABLE sources; --"]);
    assert_eq!(import(&store, "first", &["日本"]), Some(source("first", 2)));
    assert_eq!(contents(&store), ["'); DROP TABLE sources; --", "日本", "a"]);
    assert_eq!(store.unembedded("print", ["a", "bb", "日本", "bb"]).unwrap(), ["bb"]);

    assert_eq!(store.remove_source("second").unwrap(), Some(source("second", 2)));
    assert_eq!(store.remove_source("second").unwrap(), None);
    assert_eq!(contents(&store), ["日本"]);
}

fn an_import_that_fails_leaves_the_old_source(place: &Place) {
    let store = place.open();
    import(&store, "first", &["a"]);
    assert!(store.put_source(&source("first", 2), &examples(&["a", "never embedded"])).is_err());
    assert_eq!((store.sources().unwrap(), contents(&store)), (vec![source("first", 1)], vec!["a".into()]));
}

fn vectors_of_one_embedder_are_not_given_to_another(place: &Place) {
    let store = place.open();
    import(&store, "first", &["a"]);
    assert_eq!(store.unembedded("other", ["a"]).unwrap(), ["a"]);
    let (sources, index) = store.examples("topic", "other").unwrap();
    assert_eq!((sources.len(), index.nearest(&[1.0, 0.0], 1).len()), (1, 0));
}

fn several_writers_can_create_and_fill_one_store(place: &Place) {
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d", "e", "f"] {
            scope.spawn(move || {
                let store = place.open();
                import(&store, name, &["shared", name]);
                add_file(&store, &collection(&store, "default"), name, &["word"; 150]);
            });
        }
    });
    let (store, default) = (place.open(), collection(&place.open(), "default"));
    assert_eq!(contents(&store).len(), 12);
    for first in store.openings(&default).unwrap() {
        let path = store.passages(&default, &[first]).unwrap().remove(0).path;
        assert_eq!(store.passages_in(&default, &path).unwrap(), Vec::from_iter(first..=first + 149));
    }
}

fn a_change_to_a_file_shows_at_once_through_another_connection(place: &Place) {
    let (one, other) = (place.open(), place.open());
    let default = collection(&one, "default");
    let nearest = |among| {
        texts(
            &other,
            &default,
            &other.nearest(&other.passage_index(&default).unwrap(), &[1.0, 0.0], &among, 2).unwrap(),
        )
    };
    add_file(&one, &default, "rocks", &["Basalt.", "Basalt cools from lava.", "Granite is slow."]);
    add_file(&one, &default, "Zinc", &["A metal that keeps steel from rusting."]);
    assert_eq!(nearest(EVERYWHERE), ["A metal that keeps steel from rusting.", "Basalt cools from lava."]);
    assert_eq!(other.described(&default, &["zinc", "lava"].map(String::from)).unwrap(), ["zinc"]);
    let rocks = other.describing(&default, "rocks").unwrap().remove(0);
    assert_eq!(nearest(rocks.about), ["Basalt cools from lava.", "Granite is slow."]);
    let vectors = other.vectors_of(&[rocks.passage, 999]).unwrap();
    assert_eq!((vectors[0][0], vectors[1].len()), (14.0 / 64.0, 0));
    assert_eq!(other.keyword_counts(&default, &["basalt", "slate"].map(String::from), 9).unwrap(), [2, 0]);
    assert_eq!(other.passage_index(&default).unwrap().len(), 4);
    assert_eq!(Vec::from_iter(other.files(&default).unwrap().into_iter().map(|file| file.path)), ["/Zinc", "/rocks"]);

    let changes = other.changes(&default).unwrap();
    add_file(&one, &default, "rocks", &["Slate."]);
    one.update_files(&default, &[], &["/Zinc".into()]).unwrap();
    one.remove_collection_if_empty(&default).unwrap();
    assert_eq!(
        (search(&other, &default, "basalt steel slate"), nearest(EVERYWHERE)),
        (vec!["Slate.".into()], vec!["Slate.".into()])
    );
    assert!(
        other.changes(&default).unwrap() > changes && other.unembedded("print", ["rocks: Basalt."]).unwrap().len() == 1
    );

    one.remove_collection(&default).unwrap();
    assert!(
        other.collection("default").unwrap().is_none()
            && other.unembedded("print", ["rocks: Slate."]).unwrap().len() == 1
    );
}

fn keywords_are_ranked_by_bm25_within_their_own_collection(place: &Place) {
    let store = place.open();
    let [own, other] = ["own", "other"].map(|name| collection(&store, name));
    let ranked = ["rare word", "common common common", "common word", "common and many other long words here"];
    add_file(&store, &own, "x", &[&ranked[..], &["filler"; 8], &["Use -X.", "Use -x."]].concat());
    add_file(&store, &other, "x", &["rare"; 30]);
    assert_eq!(search(&store, &own, "common rare"), ranked);
    assert_eq!((search(&store, &own, "-X"), search(&store, &own, "absent")), (vec!["Use -X.".into()], Vec::new()));
}

fn any_text_comes_back_as_it_was_and_can_be_found(place: &Place) {
    let (store, long) = (place.open(), String::from_iter((0..3000).map(|number| format!("{:x}", number * 7919))));
    let default = collection(&store, &long);
    let cases = [
        ("火车站在河边", "车站"),
        ("المحطة قرب النهر", "المحطة"),
        ("Crème brûlée 🍮", "brûlée"),
        ("nul \0 and \u{FDD0}0 … ?1 $1 it's \\", "nul"),
        (&long, &long),
    ];
    add_file(&store, &default, "名前", &cases.map(|(text, _)| text));
    for (text, query) in cases {
        assert_eq!(search(&store, &default, query), [text]);
        assert_eq!(
            remember(&store, query.get(..40).unwrap_or(query), text),
            store.facts(query.get(..40).unwrap_or(query)).unwrap()[0].fact
        );
    }
    let root = Root { path: long.clone(), excluded: true };
    (0..2).for_each(|_| store.update_roots(&default, Some(&root), &[]).unwrap());
    assert_eq!(store.roots(&default).unwrap(), [root]);
}

fn changes_to_one_users_facts_take_turns_and_never_reuse_an_id(place: &Place) {
    let count_up = |store: &Store| {
        store.change_facts("counter", &[], |known, _| {
            let count = known.first().map_or(0, |old| old.fact.text.parse().unwrap());
            FactChange {
                added: vec![fact(&(count + 1).to_string())],
                erased: known.iter().map(|old| old.fact.id).collect(),
            }
        })
    };
    let stores = [place.open(), place.open()];
    std::thread::scope(|scope| {
        for store in stores.iter().cycle().take(4) {
            scope.spawn(|| (0..10).for_each(|_| drop(count_up(store).unwrap())));
        }
    });
    let ([store, other], last) = (&stores, stores[0].facts("counter").unwrap().remove(0).fact);
    erase(store, "someone else", vec![last.id]);
    assert_eq!((&*last.text, last.date.len(), other.facts("counter").unwrap().len()), ("40", 20, 1));
    erase(store, "counter", vec![last.id]);
    store.finish_erasing().unwrap();
    assert!(
        other.erasures().unwrap() == 1
            && other.facts("counter").unwrap().is_empty()
            && other.facts("").unwrap().is_empty()
    );
    assert!(remember(store, "counter", "new").id > last.id);
    assert_eq!(
        [other.heard("counter", &["new", "old"]), other.heard("another", &["new"])].map(|heard| heard.unwrap().len()),
        [1, 0]
    );
}

fn a_reader_does_not_wait_for_a_writer(place: &Place) {
    let store = place.open();
    remember(&store, "someone", "before");
    let decide = |_: &[_], _: &_| {
        assert_eq!(store.facts("someone").unwrap().len(), 1);
        FactChange { added: vec![fact("after")], erased: Vec::new() }
    };
    store.change_facts("someone", &[], decide).unwrap();
    assert_eq!(store.facts("someone").unwrap().len(), 2);
}

fn a_backup_holds_everything_and_fills_only_an_empty_store(place: &Place) {
    let (origin, files) = (Store::in_memory().unwrap(), ["first", "second"].map(|name| place.folder.path().join(name)));
    let default = collection(&origin, "default");
    import(&origin, "first", &["a", "bb"]);
    origin.put_classifier("topic", b"digest", b"weights").unwrap();
    origin.update_roots(&default, Some(&Root { path: "/".into(), excluded: false }), &[]).unwrap();
    add_file(&origin, &default, "rocks", &[&["Basalt cools from lava, quickly."], &["filler"; 1500][..]].concat());
    let [_, secret] = ["I row.", "My secret."].map(|text| remember(&origin, "someone", text));
    erase(&origin, "someone", vec![secret.id]);
    let everything = |store: &Store| {
        let nearest = store.nearest(&store.passage_index(&default).unwrap(), &[1.0, 0.0], &(0..=9), 1).unwrap();
        let documents =
            (store.roots(&default), store.files(&default), store.passages(&default, &nearest), store.digest(&default));
        let found = (search(store, &default, "basalt"), store.describing(&default, "rocks"));
        let examples = (store.sources(), contents(store), store.classifier("topic", b"digest"));
        format!("{:?}", (documents, found, examples, store.facts("someone"), store.heard("someone", &["My secret."])))
    };

    let (exported, store) = (origin.export(&files[0]).unwrap(), place.open());
    assert_eq!((exported.examples, exported.passages, exported.facts), (2, 1501, 1));
    assert!(origin.export(&files[0]).is_err() && store.import(&files[1], true).is_err() && !files[1].exists());
    assert_eq!(store.import(&files[0], false).unwrap(), exported);
    assert_eq!(everything(&store), everything(&origin));
    assert_eq!(store.export(&files[1]).unwrap(), exported);
    assert_eq!(everything(&Store::open(&files[1]).unwrap()), everything(&origin));

    assert!(remember(&store, "someone", "I swim.").id > secret.id);
    add_file(&store, &collection(&store, "new"), "more", &["Basalt."]);
    assert!(matches!(store.import(&files[1], false), Err(StoreError::NotEmpty { .. })));
    store.import(&files[1], true).unwrap();
    assert_eq!(everything(&store), everything(&origin));
}
