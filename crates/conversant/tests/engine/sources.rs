use std::path::Path;

use conversant::{Engine, Error, OnProgress, Prompt, Settings, Sources};

use crate::support::{Rig, dialogue, write};

fn settings_with_intent(home: &Path) -> Settings {
    let config = "\u{FEFF}without = ['emotion', 'topic', 'persona', 'event', 'world']\r\n[[kinds]]\r\nname = 'intent'\r\nexamples = 2";
    Settings { home: Some(home.into()), ..Settings::from_file(&write(home, "config.toml", config)).unwrap() }
}

const INTENTS: &str = "content,knowledge\nWhere is my parcel?,delivery\nI want my money back,refund\n\
                       Please refund this order,refund\nI forgot my password,login\n";

#[test]
fn a_kind_of_ones_own_is_classified_and_generated_from_its_imported_table() {
    let home = tempfile::tempdir().unwrap();
    let settings = settings_with_intent(home.path());
    assert!(matches!(Engine::load_to_explore(settings.clone()), Err(Error::NoExamples { .. })));
    Sources::open(&settings).unwrap().import("intent", &write(home.path(), "intents.csv", INTENTS)).unwrap();

    let said = dialogue(&["Could you refund my order?"]);
    let (turn, ..) = Rig::new(settings.clone(), 4096).turn(&said);
    assert_eq!((&*turn.knowledge[0].kind, &*turn.knowledge[0].text), ("intent", "refund"));
    assert!(Rig::new(settings.clone(), 4096).turn(&dialogue(&["Volcanoes erupt basalt."])).0.knowledge.is_empty());

    let (_, explored, _) = Rig::new(Settings { method: "knowee-fine".into(), ..settings.clone() }, 4096).turn(&said);
    let Prompt::FewShot(shots) = &explored[0].prompt else { panic!("exploration is by example") };
    assert_eq!(
        shots.examples.iter().map(|example| &*example.content).collect::<Vec<_>>(),
        ["Please refund this order", "I want my money back"]
    );

    let other = Settings { embedder: "sentence-transformers/all-MiniLM-L12-v2".into(), ..settings };
    assert!(matches!(Engine::load_to_explore(other), Err(Error::EmbedderMismatch { .. })));
}

#[test]
fn an_interrupted_import_shows_nothing_and_resumes_where_it_stopped() {
    let home = tempfile::tempdir().unwrap();
    let settings = settings_with_intent(home.path());
    let rows: String = (0..600).map(|number| format!("order {number},delivery\n")).collect();
    let table = write(home.path(), "orders.csv", &format!("content,knowledge\n{rows}"));

    let interrupt = OnProgress::new(|progress| assert!(!progress.task.starts_with("embedding"), "interrupted"));
    let interrupted = Sources::open(&Settings { on_progress: interrupt, ..settings.clone() }).unwrap();
    assert!(std::thread::scope(|scope| scope.spawn(|| interrupted.import("intent", &table)).join()).is_err());

    let sources = Sources::open(&settings).unwrap();
    assert!(sources.list().unwrap().is_empty());
    let resumed = sources.import("intent", &table).unwrap();
    assert_eq!((resumed.source.examples, resumed.embedded), (600, 600 - 256));
    assert_eq!(sources.import("intent", &table).unwrap().embedded, 0);
    assert_eq!(sources.remove("intent").unwrap().name, "intent:orders.csv");
}

#[test]
fn a_mistake_in_the_config_file_is_named() {
    let home = tempfile::tempdir().unwrap();
    for (config, want) in [
        ("modle = 'x'", "unknown field `modle`"),
        ("method = 'knowee'", "choose from grounded, knowee-fine, knowee-coarse, plain"),
        ("without = ['mood']", "no kind named \"mood\""),
        ("temperature = -1", "temperature must be 0 or more"),
        ("[[kinds]]\nname = 'My Kind'", "lower-case"),
        ("[[kinds]]\nname = 'mine'\nturns = 0", "turns must be at least 1"),
    ] {
        let error =
            Settings::from_file(&write(home.path(), "config.toml", config)).and_then(Engine::load).err().unwrap();
        assert!(error.to_string().contains(want), "{error}");
    }
}
