use std::sync::Arc;

use conversant_nn::{Batcher, Decoding, ModelError, Precision, Runtime, Step, StopReason};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::support::{TINY, largest_difference, load, load_on, run, run_alone, runtime, twins};

fn random_tokens(random: &mut StdRng, len: usize) -> Vec<u32> {
    (0..len).map(|_| random.random_range(3..200)).collect()
}

fn every_tiny_model() -> impl Iterator<Item = (&'static str, Precision, Runtime)> {
    let (exact, fast) = (Precision::F32, Precision::Int8);
    TINY.into_iter()
        .flat_map(move |name| [(name, exact, runtime(exact)), (name, fast, runtime(fast)), (name, exact, twins(exact))])
}

#[test]
fn requests_get_the_same_reply_in_a_batch_as_alone() {
    let mut random = StdRng::seed_from_u64(1);
    for (name, precision, runtime) in every_tiny_model() {
        let model = load_on(name, &runtime);
        let requests = [300, 1, 33, 64, 290, 7, 31].map(|len| {
            let (temperature, beams) = [(0.0, 1), (0.9, 1), (0.0, 3)][len % 3];
            let decoding = Decoding::greedy(random.random_range(1..40));
            (random_tokens(&mut random, len), Decoding { temperature, top_p: 0.9, beams, seed: Some(5), ..decoding })
        });
        let batched = run(&mut Batcher::new(Arc::clone(&model), None).unwrap(), &requests);
        for ((prompt, decoding), batched) in requests.iter().zip(batched) {
            let alone = run_alone(&model, prompt, decoding);
            assert_eq!(
                (batched.pieces, batched.finish.tokens),
                (alone.pieces, alone.finish.tokens),
                "{name}, {precision:?}"
            );
        }
    }
}

#[test]
fn reading_a_token_at_a_time_gives_the_logits_of_one_pass() {
    let mut random = StdRng::seed_from_u64(2);
    for (name, precision, runtime) in every_tiny_model() {
        let model = load_on(name, &runtime);
        let (prompt, reply) = (random_tokens(&mut random, 20), random_tokens(&mut random, 70));
        let (mut cache, first) = model.start(&[&prompt]).unwrap().remove(0);
        let stepped: Vec<_> = std::iter::once(&first[..])
            .chain(reply.chunks(1))
            .flat_map(|tokens| model.forward(&mut [Step { tokens, cache: &mut cache, predictions: 1 }]).unwrap())
            .collect();
        let difference = largest_difference(&stepped.concat(), &model.logits(&prompt, &reply).unwrap().concat());
        assert!(
            difference <= if precision == Precision::Int8 { 0.0 } else { 1e-4 },
            "{name}, {precision:?}: {difference}"
        );
    }
}

#[test]
fn a_later_turn_reuses_the_cache_and_gets_the_same_reply() {
    let mut random = StdRng::seed_from_u64(3);
    for (name, precision, runtime) in every_tiny_model() {
        let model = load_on(name, &runtime);
        let (mut batcher, decoding) = (Batcher::new(Arc::clone(&model), None).unwrap(), Decoding::greedy(10));
        let first = random_tokens(&mut random, 70);
        let reply = run(&mut batcher, &[(first.clone(), decoding.clone())]).remove(0).finish.tokens;
        for (prompt, shared) in [
            ([&first[..], &reply, &[201, 202]].concat(), 70 + reply.len() - 1),
            ([&first[..45], &[203; 9]].concat(), 45),
            (first.clone(), 69),
        ] {
            let cached = run(&mut batcher, &[(prompt.clone(), decoding.clone())]).remove(0).finish;
            assert_eq!(cached.cached_tokens, if model.has_encoder() { 0 } else { shared }, "{name}");
            assert_eq!(cached.tokens, run_alone(&model, &prompt, &decoding).finish.tokens, "{name}, {precision:?}");
        }
    }
}

#[test]
fn a_seed_fixes_the_draws_and_another_changes_them() {
    let model = load("tiny-qwen3", Precision::Int8);
    let sample =
        |seed| run_alone(&model, &[5, 6], &Decoding { temperature: 1.0, min_tokens: 30, seed, ..Decoding::greedy(30) });
    assert_eq!(sample(Some(1)), sample(Some(1)));
    assert_ne!(sample(Some(1)), sample(Some(2)));
    assert_ne!(sample(None), sample(None));
}

#[test]
fn a_reply_ends_with_the_context_and_a_longer_prompt_is_refused() {
    let mut batcher = Batcher::new(load("tiny-llama", Precision::Int8), Some(16)).unwrap();
    let finish =
        run(&mut batcher, &[(vec![9; 12], Decoding { min_tokens: 99, ..Decoding::greedy(99) })]).remove(0).finish;
    assert_eq!((finish.tokens.len(), finish.reason), (4, StopReason::Length));
    assert!(matches!(batcher.add(vec![9; 16], Decoding::greedy(1)), Err(ModelError::PromptTooLong { tokens: 16, .. })));
    for bad in [vec![], vec![100_000]] {
        assert!(matches!(batcher.add(bad, Decoding::greedy(1)), Err(ModelError::BadRequest(_))));
    }
}

#[test]
fn a_cancelled_request_produces_nothing_more() {
    let mut batcher = Batcher::new(load("tiny-llama", Precision::Int8), None).unwrap();
    let id = batcher.add(vec![9; 12], Decoding { min_tokens: 99, ..Decoding::greedy(99) }).unwrap();
    batcher.step();
    batcher.cancel(id);
    assert!(batcher.is_idle() && batcher.step().is_empty());
}

#[test]
fn streaming_keeps_characters_whole_and_hides_the_stop_string() {
    let model = load("HuggingFaceTB/SmolLM2-135M-Instruct", Precision::Int8);
    let prompt = model.tokenizer().encode(&"🦀鑫 end\n".repeat(8)).unwrap();
    let reply = run_alone(&model, &prompt, &Decoding { stop: vec!["nd\n".into()], ..Decoding::greedy(40) });
    assert_eq!((reply.pieces.concat().as_str(), reply.finish.reason), ("🦀鑫 e", StopReason::Stop));
    assert!(reply.finish.tokens.len() > reply.pieces.len() + 2, "the characters should span tokens");
    assert_eq!(run_alone(&model, &prompt, &Decoding::greedy(1)).pieces.concat(), "");
}

#[test]
fn drafting_from_the_prompt_takes_fewer_passes_and_changes_no_reply() {
    let text = "The ferry to Skye leaves from the north pier at ten past six on weekdays, and at noon on Sundays.";
    for name in ["HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-small"] {
        let model = load(name, Precision::Int8);
        let prompt = model.tokenizer().encode(&format!("Repeat: {text}\n{text}\n")).unwrap();
        for temperature in [0.0, 0.7] {
            let decoding = Decoding { temperature, seed: Some(3), ..Decoding::greedy(40) };
            let batcher = || Batcher::new(Arc::clone(&model), None).unwrap();
            let [drafted, plain] = [batcher(), batcher().without_drafts()].map(|mut batcher| {
                // The second request finds what the first left in the cache.
                let replies = [(); 2].map(|()| run(&mut batcher, &[(prompt.clone(), decoding.clone())]).remove(0));
                batcher.add(prompt.clone(), decoding.clone()).unwrap();
                (replies, std::iter::from_fn(|| (!batcher.is_idle()).then(|| batcher.step())).count())
            });
            assert_eq!(drafted.0, plain.0, "{name} at {temperature}");
            assert!(temperature > 0.0 || 2 * drafted.1 < plain.1, "{name}: {} passes for {}", drafted.1, plain.1);
        }
    }
}

#[test]
fn a_draft_model_changes_no_reply_whether_it_guesses_well_or_badly() {
    let (model, mut random) = (load("tiny-qwen2", Precision::Int8), StdRng::seed_from_u64(4));
    let owned = |name| Arc::into_inner(load(name, Precision::Int8)).unwrap();
    let batcher = || Batcher::new(Arc::clone(&model), Some(400)).unwrap();
    let (prompt, decoding) = (random_tokens(&mut random, 300), Decoding { min_tokens: 40, ..Decoding::greedy(40) });
    let [plain, good, bad] = [None, Some("tiny-qwen2"), Some("tiny-qwen3")].map(|draft| {
        let mut batcher =
            draft.map_or_else(|| batcher().without_drafts(), |name| batcher().with_draft_model(owned(name)).unwrap());
        let first = run(&mut batcher, &[(prompt.clone(), decoding.clone())]).remove(0);
        // The second request finds a part of both caches.
        let next = [&prompt[..], &first.finish.tokens[..20], &[7]].concat();
        let second = run(&mut batcher, &[(next, Decoding { temperature: 0.8, seed: Some(1), ..decoding.clone() })]);
        batcher.add(prompt.clone(), decoding.clone()).unwrap();
        ((first, second), std::iter::from_fn(|| (!batcher.is_idle()).then(|| batcher.step())).count())
    });
    assert!(good.0 == plain.0 && bad.0 == plain.0 && good.1 < bad.1, "{} and {} passes", good.1, bad.1);
    assert!(batcher().with_draft_model(owned("tiny-t5")).is_err());
}

#[test]
fn a_choice_gives_the_logits_of_its_options_and_leaves_its_prompt_cached() {
    let (model, prompt) = (load("tiny-smollm3", Precision::Int8), random_tokens(&mut StdRng::seed_from_u64(9), 300));
    let mut batcher = Batcher::new(Arc::clone(&model), None).unwrap();
    batcher.add_choice(0, prompt.clone(), vec![7, 3]).unwrap();
    let outputs = Vec::from_iter(std::iter::from_fn(|| (!batcher.is_idle()).then(|| batcher.step())).flatten());
    let all = model.logits(&prompt, &[]).unwrap().remove(0);
    assert!(matches!(&outputs[..], [(_, conversant_nn::Output::Logits(logits))] if *logits == [all[7], all[3]]));
    assert_eq!(run(&mut batcher, &[(prompt, Decoding::greedy(1))])[0].finish.cached_tokens, 299);
}
