use conversant::{Engine, Error, Event, FewShot, Message, Precision, Prompt, Settings};
use conversant_nn::LanguageModel;
use futures::executor::block_on;
use futures::future::{AbortHandle, Abortable, try_join_all};

use crate::support::{dialogue, settings};

fn small(model: &str, method: &str) -> Settings {
    Settings { model: model.into(), max_tokens: Some(16), seed: Some(1), ..settings(method) }
}

const T5: &str = "google/flan-t5-small";
const SMOLLM: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

#[test]
fn flan_t5_gets_the_papers_prompts_with_no_unknown_token() {
    let said = dialogue(&["I lost my keys.", "Where did you see them last?", "At work, I think."]);
    let model =
        LanguageModel::load(&settings("plain").checkpoint(T5).unwrap(), &settings("plain").runtime().unwrap()).unwrap();
    for method in ["knowee-fine", "knowee-coarse", "grounded", "plain"] {
        let turn = block_on(Engine::load(small(T5, method)).unwrap().reply(&said)).unwrap();
        for call in &turn.calls {
            assert!(!model.tokenizer().encode(&call.usage.prompt).unwrap().contains(&2), "{}", call.usage.prompt);
        }
        let (first, last) = (&turn.calls[0].usage.prompt, &turn.calls.last().unwrap().usage.prompt);
        assert!(
            last.ends_with("At work, I think. System:") && last.contains("System: Where did you see them last? User: "),
            "{last}"
        );
        if method == "knowee-coarse" {
            assert!(first.starts_with(
                "Please try to understand the input dialogue history and generate corresponding emotion knowledge. "
            ));
            assert!(
                first.ends_with(" At work, I think. Emotion:") && first.matches(" Emotion:").count() == 7,
                "{first}"
            );
            assert!(last.contains("rich diversity and coherency. Topic: ") && last.contains(" | Emotion: "), "{last}");
        }
    }
}

#[test]
fn a_chat_streams_its_reply_and_keeps_the_cache_between_turns() {
    let (engine, mut said) =
        (Engine::load(small(SMOLLM, "grounded")).unwrap(), dialogue(&["What is the capital of France?"]));
    let mut streamed = None::<String>;
    let first = block_on(engine.reply_streaming(&said, |event| match event {
        Event::Knowledge(_) => streamed = Some(String::new()),
        Event::Text(text) => streamed.as_mut().expect("knowledge comes first").push_str(text),
        _ => {}
    }))
    .unwrap();
    assert!(first.reply.contains("Paris") && streamed == Some(first.reply.clone()), "{}", first.reply);

    said.messages.extend([Message::assistant(first.reply), Message::user("And of Italy?")]);
    let second = block_on(engine.reply(&said)).unwrap();
    assert!(second.calls[0].usage.cached_tokens >= first.calls[0].usage.prompt_tokens - 20, "{:?}", second.calls);
}

#[test]
fn turns_awaited_together_get_the_replies_that_they_get_alone() {
    let dialogues = ["I got the job!", "My bike was stolen.", "Do you like jazz?"].map(|text| dialogue(&[text]));
    let [together, alone] = [(); 2].map(|()| Engine::load(small(T5, "knowee-fine")).unwrap());
    let turns = block_on(try_join_all(dialogues.iter().map(|said| together.reply(said)))).unwrap();
    for (said, turn) in dialogues.iter().zip(turns).rev() {
        let single = block_on(alone.reply(said)).unwrap();
        assert_eq!((single.reply, single.knowledge), (turn.reply, turn.knowledge));
    }
}

#[test]
fn the_engine_answers_again_after_a_dropped_turn_and_a_huge_message() {
    let (engine, said) = (Engine::load(small(SMOLLM, "plain")).unwrap(), dialogue(&["Tell me a story."]));
    let (abort, registration) = AbortHandle::new_pair();
    let stop_at_first_text = |event: Event| {
        if matches!(event, Event::Text(_)) {
            abort.abort()
        }
    };
    assert!(block_on(Abortable::new(engine.reply_streaming(&said, stop_at_first_text), registration)).is_err());
    assert!(matches!(block_on(engine.reply(&dialogue(&["word ".repeat(1 << 20)]))), Err(Error::TooLong { .. })));
    assert!(!block_on(engine.reply(&said)).unwrap().reply.is_empty());
}

#[test]
fn a_remote_prompt_is_counted_as_at_least_a_small_tokenizer_does_and_at_most_twice_that() {
    let closed_port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let remote = Settings { base_url: Some(format!("http://{closed_port}")), ..settings("plain") };
    let engines = [remote, small(SMOLLM, "plain")].map(|settings| Engine::load(settings).unwrap());
    for text in [
        "You can return an item within 14 days, if you still have the receipt and the box. ",
        "fn main() {\n    let total = items.iter().map(|item| item.price * 1.25).sum::<f64>();\n}\n",
        "2027-01-02T17:45:10Z 192.168.10.4 9f86d081884c7d659a2feaa0c55ad015 E1042 ",
        "Die Rückgabefrist beträgt vierzehn Tage. ",
        "退货期限是十四天，请保留收据。🙂",
    ] {
        let (instruction, label, examples) = Default::default();
        let prompt = Prompt::FewShot(FewShot { instruction, label, examples, query: text.repeat(20) });
        let [counted, real] = engines.each_ref().map(|engine| 4096 - engine.backbone().unwrap().room(&prompt).unwrap());
        assert!((real..=2 * real).contains(&counted), "{text}: {counted} for {real}");
    }
}

/// The figures are from `tools/likelihoods.py`.
#[test]
fn the_perplexity_of_a_reference_is_that_of_transformers_in_each_form_of_prompt() {
    let gpt2 = "openai-community/gpt2";
    for (model, dialogpt, want) in
        [(gpt2, false, 27.5375), (gpt2, true, 72.7705), (SMOLLM, false, 40.9836), (T5, false, 20.0146)]
    {
        let engine = Engine::load(Settings { dialogpt, precision: Precision::F32, ..small(model, "plain") }).unwrap();
        let scored = block_on(engine.score(&"How was the trip?".into(), "That sounds like a lovely day out."));
        let perplexity = scored.unwrap().map(|found| (found.nats / found.tokens as f64).exp()).unwrap();
        assert!((perplexity - want).abs() < 0.01, "{model} {dialogpt}: {perplexity}");
    }
}
