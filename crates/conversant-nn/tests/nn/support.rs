use std::path::PathBuf;
use std::sync::Arc;

use conversant_nn::{Batcher, Checkpoint, Decoding, Device, Finish, LanguageModel, Output, Precision, Runtime};

pub const TINY: [&str; 6] = ["tiny-smollm3", "tiny-mistral", "tiny-qwen2", "tiny-qwen3", "tiny-llama", "tiny-t5"];

/// A file or folder written by `tools/references.py`.
pub fn reference(name: &str) -> PathBuf {
    let folder = std::env::var("CONVERSANT_REFERENCES");
    PathBuf::from(folder.as_deref().unwrap_or(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/references"))).join(name)
}

pub fn runtime(precision: Precision) -> Runtime {
    Runtime::new(precision, None).unwrap()
}

/// The GPUs' code: on the CPU, or on the device that `CONVERSANT_TEST_DEVICE` names.
pub fn twins(precision: Precision) -> Runtime {
    let device = std::env::var("CONVERSANT_TEST_DEVICE").map_or(Device::CpuTensors, |name| name.parse().unwrap());
    runtime(precision).on(device).unwrap()
}

pub fn load(name: &str, precision: Precision) -> Arc<LanguageModel> {
    load_on(name, &runtime(precision))
}

/// `name` is one of [`TINY`] or a hub id.
pub fn load_on(name: &str, runtime: &Runtime) -> Arc<LanguageModel> {
    let name = if TINY.contains(&name) { reference(name).display().to_string() } else { name.to_owned() };
    Arc::new(LanguageModel::load(&Checkpoint::locate(&name, None).unwrap(), runtime).unwrap())
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    pub pieces: Vec<String>,
    pub finish: Finish,
}

/// Adds one request before each step, so that they join a batch in progress.
pub fn run(batcher: &mut Batcher, requests: &[(Vec<u32>, Decoding)]) -> Vec<Reply> {
    let (mut ids, mut outputs) = (Vec::new(), Vec::new());
    while ids.len() < requests.len() || !batcher.is_idle() {
        ids.extend(requests.get(ids.len()).cloned().map(|(prompt, decoding)| batcher.add(prompt, decoding).unwrap()));
        outputs.extend(batcher.step());
    }
    let reply = |id| {
        let mut pieces = Vec::new();
        for (_, output) in outputs.iter().filter(|(owner, _)| *owner == id) {
            match output {
                Output::Text(text) => pieces.push(text.clone()),
                Output::Finished(finish) => return Reply { pieces, finish: finish.clone() },
                Output::Failed(error) => panic!("{error}"),
                Output::Logits(_) => panic!("no choice was asked for"),
            }
        }
        panic!("a request never ended")
    };
    ids.into_iter().map(reply).collect()
}

pub fn run_alone(model: &Arc<LanguageModel>, prompt: &[u32], decoding: &Decoding) -> Reply {
    run(&mut Batcher::new(Arc::clone(model), None).unwrap(), &[(prompt.to_vec(), decoding.clone())]).remove(0)
}

pub fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}
