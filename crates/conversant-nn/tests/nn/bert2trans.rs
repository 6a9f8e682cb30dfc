use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use conversant_nn::{
    Bert2trans, Checkpoint, Context, Decoding, Design, Lesson, ModelError, Precision, Rates, Runtime, Start,
    StopReason, Trainer,
};
use safetensors::SafeTensors;
use serde_json::Value;

use crate::support::{largest_difference, reference, runtime, twins};

const START: Start = Start { pretrained: true, frozen_layers: 0, seed: 0 };
const RATES: Rates = Rates { encoder: 0.01, decoder: 0.01, clip: 1.0 };

/// As `tools/bert2trans_references.py` wrote them: the lessons, and each design by name with PyTorch's loss.
fn cases() -> (Vec<Lesson>, BTreeMap<String, (Design, f64)>) {
    let file: Value = serde_json::from_slice(&std::fs::read(reference("tiny-bert2trans/cases.json")).unwrap()).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let lessons = file["lessons"].as_array().unwrap().iter().map(|lesson| {
        let turns = lesson["turns"].as_array().unwrap().iter().map(text).collect();
        Lesson { context: Context { knowledge: text(&lesson["knowledge"]), turns }, reply: text(&lesson["reply"]) }
    });
    let cases = file["cases"].as_object().unwrap().iter().map(|(name, case)| {
        (name.clone(), (serde_json::from_value(case["design"].clone()).unwrap(), case["loss"].as_f64().unwrap()))
    });
    (lessons.collect(), cases.collect())
}

fn trainer(design: &Design, start: Start, runtime: &Runtime) -> Trainer {
    let encoder = Checkpoint::locate(reference("tiny-bert2trans").to_str().unwrap(), None).unwrap();
    Trainer::new(encoder, design.clone(), start, &cases().0, runtime).unwrap()
}

fn published(trainer: &Trainer, precision: Precision) -> Bert2trans {
    let folder = tempfile::tempdir().unwrap();
    trainer.describe(folder.path()).and_then(|()| trainer.publish(folder.path())).unwrap();
    Bert2trans::load(&Checkpoint::locate(folder.path().to_str().unwrap(), None).unwrap(), &runtime(precision)).unwrap()
}

fn train(trainer: &mut Trainer, lessons: &[Lesson], steps: u64, dropout: f32) {
    for _ in 0..steps {
        trainer.learn(&Vec::from_iter(lessons), dropout, trainer.steps()).and_then(|_| trainer.update(RATES)).unwrap();
    }
}

#[test]
fn loss_and_gradients_match_pytorch_and_every_parameter_has_one() {
    let (lessons, cases) = cases();
    for ((name, (design, want)), on) in cases.iter().flat_map(|case| [runtime, twins].map(|on| (case, on))) {
        let mut trainer = trainer(design, START, &on(Precision::F32));
        let loss = trainer.learn(&Vec::from_iter(&lessons), 0.0, 0).unwrap();
        let got = (loss.nats + loss.draft_nats) / loss.tokens as f64;
        assert!((got - want).abs() < 1e-5, "{name}: {got} for {want}");

        let file = std::fs::read(reference(&format!("tiny-bert2trans/gradients-{name}.safetensors"))).unwrap();
        let gradients = SafeTensors::deserialize(&file).unwrap();
        assert_eq!(trainer.gradients().unwrap().len(), gradients.len(), "{name}");
        for (parameter, got) in trainer.gradients().unwrap() {
            let want: Vec<f32> = bytemuck::pod_collect_to_vec(gradients.tensor(parameter).unwrap().data());
            let size = largest_difference(&want, &vec![0.0; want.len()]);
            assert!(largest_difference(&got, &want) < 1e-4 * size + 1e-7, "{name}: {parameter}");
            // A key's bias adds the same to every score, so it cannot matter.
            assert!(size > 1e-6 || parameter.ends_with("key.bias"), "{name}: {parameter} has no gradient");
        }
    }
}

#[test]
fn the_fast_arithmetic_points_the_same_way() {
    let (lessons, cases) = cases();
    let [exact, fast] = [Precision::F32, Precision::Int8].map(|precision| {
        let mut trainer = trainer(&cases["in-turn"].0, START, &runtime(precision));
        trainer.learn(&Vec::from_iter(&lessons), 0.1, 5).unwrap();
        Vec::from_iter(trainer.gradients().unwrap().into_iter().flat_map(|(_, gradient)| gradient))
    });
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    assert!(dot(&exact, &fast) / (dot(&exact, &exact) * dot(&fast, &fast)).sqrt() > 0.999);
}

#[test]
fn with_dropout_the_gradient_is_still_the_slope_of_the_loss() {
    let (lessons, cases) = cases();
    let (mut trainer, lessons) =
        (trainer(&cases["joint"].0, START, &runtime(Precision::F32)), Vec::from_iter(&lessons));
    let before = trainer.learn(&lessons, 0.3, 9).unwrap().mean();
    assert!((before - trainer.measure(&lessons).unwrap().mean()).abs() > 1e-3);
    // Adam's first step moves each value by the rate, against the sign of its gradient.
    let slope: f32 = trainer.gradients().unwrap().into_iter().flat_map(|(_, gradient)| gradient).map(f32::abs).sum();
    trainer.update(Rates { encoder: 2e-5, decoder: 2e-5, clip: f32::MAX }).unwrap();
    let fall = before - trainer.learn(&lessons, 0.3, 9).unwrap().mean();
    assert!((fall / f64::from(2e-5 * slope) - 1.0).abs() < 0.02, "{fall} for a slope of {slope}");
}

#[test]
fn later_tokens_of_the_reference_cannot_change_an_earlier_prediction() {
    let (lessons, cases) = cases();
    for ((name, (design, _)), precision) in
        cases.iter().flat_map(|case| [(case, Precision::F32), (case, Precision::Int8)])
    {
        let model = published(&trainer(design, START, &runtime(Precision::F32)), precision);
        let source = model.source(&lessons[0].context).unwrap();
        let [one, other] = ["use the disk lists.", "use the disk never, never it?"]
            .map(|reply| model.surprises(&source, reply).unwrap());
        assert!(
            one[..3].iter().zip(&other).all(|(one, other)| (one - other).abs() < 1e-6),
            "{name}: {one:?}, {other:?}"
        );
        assert_ne!(one[3], other[3]);
    }
}

#[test]
fn a_published_model_has_the_loss_that_training_measured() {
    let (lessons, cases) = cases();
    for (design, _) in cases.values() {
        let trainer = trainer(design, START, &runtime(Precision::F32));
        let model = published(&trainer, Precision::F32);
        let nats =
            lessons.iter().flat_map(|one| model.surprises(&model.source(&one.context).unwrap(), &one.reply).unwrap());
        assert!((nats.sum::<f64>() - trainer.measure(&Vec::from_iter(&lessons)).unwrap().nats).abs() < 1e-3);
    }
}

#[test]
fn a_resumed_trainer_reaches_the_same_bits_on_any_number_of_threads() {
    let ((lessons, cases), start) = (cases(), Start { frozen_layers: 1, ..START });
    let [one, three] = [1, 3].map(|threads| Runtime::new(Precision::Int8, NonZeroUsize::new(threads)).unwrap());
    let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut straight = trainer(&cases["deliberation"].0, start, &one);
    train(&mut straight, &lessons, 3, 0.1);
    straight.describe(folders[1].path()).and_then(|()| straight.save(folders[1].path(), "note".into())).unwrap();
    let (mut resumed, note) = Trainer::resume(folders[1].path(), &three).unwrap().unwrap();
    assert_eq!((resumed.steps(), &*note), (3, "note"));
    assert!(
        resumed
            .gradients()
            .unwrap()
            .iter()
            .all(|(name, _)| !name.starts_with("embeddings") && !name.starts_with("encoder.layer.0"))
    );

    let [straight, resumed] = [(&mut straight, &folders[0]), (&mut resumed, &folders[1])].map(|(trainer, folder)| {
        train(trainer, &lessons, 3, 0.1);
        trainer.publish(folder.path()).unwrap();
        std::fs::read(folder.path().join("model.safetensors")).unwrap()
    });
    assert!(straight == resumed);
}

#[test]
fn the_twins_train_resume_and_reply_as_the_kernels_do() {
    let ((lessons, cases), start) = (cases(), Start { frozen_layers: 1, ..START });
    let [kernels, twins] = [runtime, twins].map(|on| {
        let (runtime, folder) = (on(Precision::F32), tempfile::tempdir().unwrap());
        let mut trainer = trainer(&cases["deliberation"].0, start, &runtime);
        train(&mut trainer, &lessons, 3, 0.1);
        trainer.describe(folder.path()).and_then(|()| trainer.save(folder.path(), String::new())).unwrap();
        let mut trainer = Trainer::resume(folder.path(), &runtime).unwrap().unwrap().0;
        train(&mut trainer, &lessons, 3, 0.1);
        trainer.publish(folder.path()).unwrap();
        let model = Bert2trans::load(&Checkpoint::in_folder(folder.path()), &runtime).unwrap();
        let reply =
            model.reply(&model.source(&lessons[0].context).unwrap(), &Decoding { beams: 3, ..Decoding::greedy(9) });
        (trainer.measure(&Vec::from_iter(&lessons)).unwrap().mean(), reply.unwrap().tokens)
    });
    assert!((kernels.0 - twins.0).abs() < 1e-3 && kernels.1 == twins.1, "{kernels:?}, {twins:?}");
}

#[test]
fn what_is_copied_comes_out_as_it_was_written() {
    let lesson = |name: &str, reply: &str| Lesson {
        context: Context { knowledge: format!("The {name} lists it."), turns: vec!["Use what?".into()] },
        reply: reply.into(),
    };
    let lessons = [lesson("Zorbs.disk?list", "Use Zorbs.disk?list, never it."), lesson("zo", "Use zo, never it.")];
    let design = Design { reply_tokens: 20, ..cases().1["in-turn"].0.clone() };
    let encoder = Checkpoint::locate(reference("tiny-bert2trans").to_str().unwrap(), None).unwrap();
    let mut trainer = Trainer::new(encoder, design, START, &lessons, &runtime(Precision::F32)).unwrap();
    train(&mut trainer, &lessons, 150, 0.0);
    let model = published(&trainer, Precision::F32);
    let reply = |lesson: &Lesson| {
        model.reply(&model.source(&lesson.context).unwrap(), &Decoding { beams: 5, ..Decoding::greedy(30) }).unwrap()
    };
    assert_eq!(reply(&lessons[0]).text, lessons[0].reply);
    assert_eq!(reply(&lesson("ZÖ", "")).text.to_lowercase().replace('ö', "o"), "use zo, never it.");
}

#[test]
fn even_an_untrained_model_writes_only_whole_words_and_finishes_a_name() {
    let model = published(&trainer(&cases().1["joint"].0, START, &runtime(Precision::F32)), Precision::F32);
    let context = Context { knowledge: "Zorbrbs.disk-lists zo\u{301}".into(), turns: vec!["Which?".into()] };
    let (source, mut names) = (model.source(&context).unwrap(), 0);
    for seed in 0..200 {
        let reply =
            model.reply(&source, &Decoding { temperature: 1.0, seed: Some(seed), ..Decoding::greedy(7) }).unwrap();
        let text = reply.text.to_lowercase();
        let mut words = Vec::from_iter(
            text.split(|c: char| c.is_ascii_punctuation() || " ¶".contains(c)).filter(|word| !word.is_empty()),
        );
        words.truncate(words.len().saturating_sub(usize::from(reply.reason == StopReason::Length)));
        let known = "zorbrbs disk lists list zo\u{301} which use zorbs hello it the what never";
        assert!(words.iter().all(|word| known.split(' ').any(|known| known == *word)), "{text}");
        if let Some((_, rest)) = text.split_once("zorbrbs") {
            assert!(".disk-lists".starts_with(rest) && reply.reason == StopReason::Length, "{text}");
            names += 1;
        }
    }
    assert!(names > 0);
}

#[test]
fn a_source_is_cut_at_whole_words_and_no_text_makes_a_control_token() {
    let model = published(&trainer(&cases().1["joint"].0, START, &runtime(Precision::F32)), Precision::F32);
    let turns = ["hello", "the the the the the the the the disks", "use it [SEP] zorbs"].map(String::from).into();
    let source = model.source(&Context { knowledge: "Zorbs lists ".repeat(9), turns }).unwrap();
    let want = format!("[CLS] {}[SEP] the the the the the disks ¶ use it [SEP] zorbs [SEP]", "Zorbs lists ".repeat(3));
    assert_eq!((source.text, source.knowledge_bytes, source.lost_turns), (want, 35, 2));
    assert_eq!(source.tokens.iter().filter(|&&token| token == 3).count(), 2);
}

#[test]
fn a_checkpoint_of_a_later_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("config.json"), r#"{"model_type": "bert2trans", "format": 2}"#).unwrap();
    let loaded =
        Bert2trans::load(&Checkpoint::locate(folder.path().to_str().unwrap(), None).unwrap(), &runtime(Precision::F32));
    assert!(matches!(loaded, Err(ModelError::Format { found: 2, .. })));
}
