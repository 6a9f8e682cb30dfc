use conversant_nn::{Checkpoint, Decoding, Embedder, Precision, Reranker, Runtime};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::support::{TINY, largest_difference, load, load_on, reference, run_alone, runtime, twins};

#[derive(Deserialize)]
struct Record {
    model: Option<String>,
    stride: usize,
    reply_tokens: usize,
    beams: usize,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    messages: Option<Vec<Message>>,
    text: String,
    tokens: Vec<u32>,
    greedy: Vec<u32>,
    greedy_text: String,
    beam: Vec<u32>,
    logits: Vec<Vec<f32>>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    content: String,
}

fn read<T: DeserializeOwned>(name: &str) -> T {
    serde_json::from_slice(&std::fs::read(reference(&format!("{name}.json"))).unwrap()).unwrap()
}

fn assert_f32_matches(name: &str) {
    assert_matches(name, &runtime(Precision::F32), 1e-3);
}

fn assert_matches(name: &str, runtime: &Runtime, tolerance: f32) {
    let record: Record = read(name);
    let model = load_on(record.model.as_deref().unwrap_or(name), runtime);
    for case in record.cases {
        let tokens = match &case.messages {
            Some(messages) => {
                let messages: Vec<_> = messages.iter().map(|message| (&*message.role, &*message.content)).collect();
                let encoded = model.tokenizer().encode_chat(&messages).unwrap();
                assert_eq!(encoded.text, case.text, "{name}");
                encoded.tokens
            }
            None => model.tokenizer().encode(&case.text).unwrap(),
        };
        assert_eq!(tokens, case.tokens, "{name}");

        let logits = model.logits(&tokens, &case.greedy).unwrap();
        let got =
            logits.iter().enumerate().flat_map(|(at, row)| row[at % record.stride..].iter().step_by(record.stride));
        let difference = largest_difference(&got.copied().collect::<Vec<_>>(), &case.logits.concat());
        println!("{name}: logits differ by at most {difference}");
        assert!(difference < tolerance, "{name}: logits differ by {difference}");

        let greedy = Decoding::greedy(record.reply_tokens);
        let reply = run_alone(&model, &tokens, &greedy);
        assert_eq!(reply.finish.tokens, case.greedy, "{name}");
        assert_eq!(reply.pieces.concat(), case.greedy_text.trim_end_matches('\u{FFFD}').trim(), "{name}");
        assert_eq!(
            run_alone(&model, &tokens, &Decoding { beams: record.beams, ..greedy }).finish.tokens,
            case.beam,
            "{name}"
        );
    }
}

#[test]
fn tiny_checkpoints_match_in_tokens_logits_greedy_and_beam_search() {
    TINY.into_iter().for_each(assert_f32_matches);
}

#[test]
fn the_twins_match_for_every_architecture() {
    TINY.into_iter().for_each(|name| assert_matches(name, &twins(Precision::F32), 1e-4));
    // Plain f32 sums leave this model as far from the float64 reference as they do in PyTorch.
    assert_matches("gpt2", &twins(Precision::F32), 5e-3);
}

#[test]
fn flan_t5_matches() {
    assert_f32_matches("flan-t5-small");
}

#[test]
fn smollm2_matches() {
    assert_f32_matches("smollm2-135m");
}

#[test]
fn gpt2_matches() {
    assert_f32_matches("gpt2");
}

#[test]
fn minilm_matches_sentence_transformers_in_f32_and_points_the_same_way_in_int8() {
    #[derive(Deserialize)]
    struct Record {
        model: String,
        texts: Vec<String>,
        vectors: Vec<Vec<f32>>,
    }
    let record: Record = read("minilm");
    let checkpoint = Checkpoint::locate(&record.model, None).unwrap();
    let [exact, fast] =
        [Precision::F32, Precision::Int8].map(|precision| Embedder::load(&checkpoint, &runtime(precision)).unwrap());
    assert_eq!(exact.fingerprint(), fast.fingerprint());
    for exact in [exact, Embedder::load(&checkpoint, &twins(Precision::F32)).unwrap()] {
        assert!(largest_difference(&exact.embed(&record.texts).unwrap().concat(), &record.vectors.concat()) < 2e-5);
    }
    for ((got, want), text) in fast.embed(&record.texts).unwrap().iter().zip(&record.vectors).zip(&record.texts) {
        let cosine: f32 = got.iter().zip(want).map(|(got, want)| got * want).sum();
        assert!(cosine >= 0.998, "{cosine} for {text:?}");
        assert_eq!(*got, fast.embed(&[text]).unwrap()[0], "batched and single differ for {text:?}");
    }
}

#[test]
fn the_reranker_matches_sentence_transformers_and_keeps_to_its_budget() {
    #[derive(Deserialize)]
    struct Record {
        model: String,
        query: String,
        passages: Vec<String>,
        scores: Vec<f32>,
    }
    let Record { model, query, passages, scores } = read("reranker");
    let (exact, fast) = (Precision::F32, Precision::Int8);
    for (runtime, tolerance) in [(runtime(exact), 1e-3), (runtime(fast), 0.3), (twins(exact), 1e-3), (twins(fast), 0.3)]
    {
        let reranker = Reranker::load(&Checkpoint::locate(&model, None).unwrap(), &runtime).unwrap();
        let got = reranker.score(&query, &passages, usize::MAX).unwrap();
        assert!(largest_difference(&got, &scores) < tolerance, "{got:?} for {scores:?}");
        assert_eq!([1, 300].map(|budget| reranker.score(&query, &passages, budget).unwrap().len()), [1, 2]);
    }
}

#[test]
fn int8_and_bf16_predictions_stay_close_to_f32() {
    let bounds = [("flan-t5-small", 0.003), ("smollm2-135m", 0.015), ("gpt2", 0.015)];
    let on_kernels = bounds.map(|bound| (bound, runtime(Precision::Int8)));
    for ((name, bound), runtime) in on_kernels.into_iter().chain([(bounds[0], twins(Precision::Int8))]) {
        let record: Record = read(name);
        let model = record.model.as_ref().unwrap();
        let [exact, fast] = [load(model, Precision::F32), load_on(model, &runtime)];
        let mut divergences = Vec::new();
        for case in record.cases {
            let [exact, fast] = [&exact, &fast].map(|model| model.logits(&case.tokens, &case.greedy).unwrap());
            divergences.extend(exact.iter().zip(&fast).map(|(exact, fast)| conversant_nn::kl_divergence(exact, fast)));
        }
        let mean = divergences.iter().sum::<f64>() / divergences.len() as f64;
        println!("{name}: mean KL {mean}");
        assert!(mean > 0.0 && mean < bound, "{name}: mean KL {mean}");
    }
}
