use std::fs;
use std::path::Path;

use conversant_nn::{Checkpoint, Embedder, LanguageModel, ModelError, Precision};

use crate::support::{load, reference, runtime};

/// The error from loading a copy of the sharded tiny checkpoint after `damage`.
fn error_after(damage: impl FnOnce(&Path)) -> String {
    let folder = tempfile::tempdir().unwrap();
    for entry in fs::read_dir(reference("tiny-qwen2")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.path().join(entry.file_name())).unwrap();
    }
    damage(folder.path());
    let checkpoint = Checkpoint::locate(folder.path().to_str().unwrap(), None).unwrap();
    LanguageModel::load(&checkpoint, &runtime(Precision::Int8)).err().expect("an error").to_string()
}

#[test]
fn a_config_that_cannot_be_honoured_is_named() {
    for (from, to, want) in [
        ("\"qwen2\"", "\"mamba\"", "architecture \"mamba\" (Qwen2ForCausalLM), which is not supported"),
        ("\"qwen2\"", "\"bert\"", "is a bert model, which cannot write replies"),
        ("\"default\"", "\"yarn\"", "yarn scaling"),
        ("\"silu\"", "\"mish\"", "mish"),
        ("\"hidden_size\": 48", "\"hidden_size\": 64", "is [48], not [64]"),
        ("\"num_attention_heads\": 4", "\"num_attention_heads\": 0", "nonzero"),
        ("\"use_cache\"", "\"quantization_config\"", "already quantised"),
    ] {
        let error = error_after(|folder| {
            let path = folder.join("config.json");
            fs::write(&path, fs::read_to_string(&path).unwrap().replace(from, to)).unwrap();
        });
        assert!(error.contains(want), "{error}");
    }
}

#[test]
fn a_missing_or_cut_file_is_named() {
    for file in ["config.json", "tokenizer.json", "model-00002-of-00003.safetensors"] {
        let missing = error_after(|folder| fs::remove_file(folder.join(file)).unwrap());
        assert!(missing.contains(&format!("has no {file}")), "{missing}");
        let cut = error_after(|folder| {
            fs::File::options().write(true).open(folder.join(file)).unwrap().set_len(300).unwrap()
        });
        assert!(cut.starts_with("cannot read") && cut.contains(file), "{cut}");
    }
}

#[test]
fn a_name_that_is_no_folder_and_no_hub_id_is_refused_without_the_network() {
    for name in ["", "./missing", "/no/such/folder", "a/b/c", "a/b@", "a/b@../..", "two words"] {
        assert!(matches!(Checkpoint::locate(name, None), Err(ModelError::BadName { .. })), "{name}");
    }
}

#[test]
fn a_model_is_refused_a_job_or_a_context_that_it_cannot_do() {
    let checkpoint = Checkpoint::locate(reference("tiny-t5").to_str().unwrap(), None).unwrap();
    assert!(matches!(Embedder::load(&checkpoint, &runtime(Precision::Int8)), Err(ModelError::WrongJob { .. })));
    let model = load("tiny-llama", Precision::Int8);
    assert_eq!(model.context(None).unwrap(), 512);
    assert!(matches!(model.context(Some(513)), Err(ModelError::ContextTooLarge { limit: 512, .. })));
}
