use std::sync::{Arc, Mutex};

use conversant::{
    Backbone, Conversation, Dialogue, Engine, Event, Message, Piece, Prompt, Request, Result, Settings, StopReason,
    Turn, Usage,
};
use futures::StreamExt;
use futures::executor::block_on;
use futures::stream::BoxStream;

/// Counts a word as a token, answers a few-shot prompt with its query in angle brackets, and keeps each batch.
pub struct Scripted {
    context: usize,
    batches: Mutex<Vec<Vec<Request>>>,
    /// What to answer a conversation with, from the end.
    replies: Mutex<Vec<String>>,
}

pub fn words(prompt: &Prompt) -> usize {
    let texts: Vec<&String> = match prompt {
        Prompt::FewShot(shots) => {
            let examples = shots.examples.iter().flat_map(|example| [&example.content, &example.knowledge]);
            examples.chain([&shots.instruction, &shots.query]).collect()
        }
        Prompt::Conversation(Conversation { instruction, background, messages, .. }) => {
            let notes = background.iter().chain(messages.iter().flat_map(|message| &message.notes));
            notes
                .map(|note| &note.text)
                .chain(messages.iter().map(|message| &message.content))
                .chain([instruction])
                .collect()
        }
    };
    texts.iter().map(|text| text.split_whitespace().count()).sum()
}

impl Backbone for Scripted {
    fn context(&self) -> usize {
        self.context
    }

    fn room(&self, prompt: &Prompt) -> Result<usize> {
        Ok(self.context.saturating_sub(words(prompt)))
    }

    fn submit(&self, requests: Vec<Request>) -> Vec<BoxStream<'static, Result<Piece>>> {
        self.batches.lock().unwrap().push(requests.clone());
        let answer = |Request { prompt, .. }| {
            assert!(words(&prompt) < self.context, "a prompt that does not fit was submitted");
            let text = match &prompt {
                Prompt::FewShot(shots) => format!("<{}>", shots.query),
                Prompt::Conversation(_) => {
                    self.replies.lock().unwrap().pop().unwrap_or_else(|| "Scripted reply.".into())
                }
            };
            let usage = Usage {
                prompt: String::new(),
                prompt_tokens: 0,
                cached_tokens: 0,
                output_tokens: 1,
                finish: StopReason::Stop,
                diverted: false,
                copied: Vec::new(),
            };
            let pieces: Vec<_> =
                text.chars().map(|character| Piece::Text(character.into())).chain([Piece::End(usage)]).collect();
            futures::stream::iter(pieces).map(Ok).boxed()
        };
        requests.into_iter().map(answer).collect()
    }
}

pub struct Rig {
    pub engine: Engine,
    backbone: Arc<Scripted>,
}

impl Rig {
    pub fn new(settings: Settings, context: usize) -> Self {
        let backbone = Arc::new(Scripted { context, batches: Mutex::default(), replies: Mutex::default() });
        Self { engine: Engine::with_backbone(settings, backbone.clone()).unwrap(), backbone }
    }

    /// The turn in which the model has these `replies` ready, and the texts that were streamed.
    pub fn answer(&self, turns: &[&str], replies: &[&str]) -> (Turn, Vec<String>) {
        *self.backbone.replies.lock().unwrap() = replies.iter().rev().map(|&reply| reply.to_owned()).collect();
        let mut streamed = Vec::new();
        let keep_text = |event: Event| {
            if let Event::Text(text) = event {
                streamed.push(text.to_owned());
            }
        };
        let turn = block_on(self.engine.reply_streaming(&dialogue(turns), keep_text)).unwrap();
        self.backbone.batches.lock().unwrap().clear();
        assert_eq!(streamed.concat(), turn.reply);
        (turn, streamed)
    }

    /// The turn, the batch that explored for it, and the prompt of its reply.
    pub fn turn(&self, dialogue: &Dialogue) -> (Turn, Vec<Request>, Conversation) {
        let turn = block_on(self.engine.reply(dialogue)).unwrap();
        let mut batches = std::mem::take(&mut *self.backbone.batches.lock().unwrap());
        let Prompt::Conversation(reply) = batches.pop().unwrap().remove(0).prompt else {
            panic!("the reply comes last")
        };
        assert!(batches.len() <= 1, "a turn explores in one batch");
        (turn, batches.concat(), reply)
    }
}

/// Tests share one home, so that the starter examples are embedded once.
pub fn settings(method: &str) -> Settings {
    let home = Some(std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("starter-home"));
    Settings { method: method.into(), home, ..Settings::default() }
}

/// The speakers alternate, from the user's first.
pub fn dialogue(turns: &[impl AsRef<str>]) -> Dialogue {
    let message =
        |(index, text): (usize, &str)| if index % 2 == 0 { Message::user(text) } else { Message::assistant(text) };
    Dialogue { messages: turns.iter().map(AsRef::as_ref).enumerate().map(message).collect(), ..Dialogue::default() }
}

pub fn notes(notes: &[conversant::Note]) -> Vec<String> {
    notes.iter().map(|note| format!("{}: {}", note.label, note.text)).collect()
}

const SHOP: &str = "# Returns\n\nYou can return an item within 14 days. Sale items are not refundable.\n\n\
                    # Delivery\n\nParcels are sent with Hermes and cost 4.50 pounds.\n\n\
                    # Approvals\n\nMaria approves travel. Tom approves hardware.\n\n\
                    # Warranty\n\nFrames have a warranty of 7 years. It does not cover crash damage.\n";
const PACKZ: &str = "# packz\n\npackz makes archives.\n\n## Extracting\n\n-x extracts the files of an archive.\n\n\
                     ## Excluding\n\n-X FILE skips the patterns that FILE lists.\n";

/// An engine with `settings` over a shop's few documents, which last as long as the folder.
pub fn shop(settings: Settings) -> (Rig, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), "shop.md", SHOP);
    write(folder.path(), "packz.md", PACKZ);
    write(folder.path(), "bikes.csv", "bike,price\nKestrel,1200\nBadger,950\n");
    // A collection of its own in the shared home, where the classifiers have been fitted already.
    let settings = Settings { collection: folder.path().display().to_string(), ..settings };
    conversant::Documents::open(&settings).unwrap().add(&[folder.path().into()]).unwrap();
    (Rig::new(settings, 4096), folder)
}

pub fn write(folder: &std::path::Path, name: &str, text: &str) -> std::path::PathBuf {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, text).unwrap();
    path
}
