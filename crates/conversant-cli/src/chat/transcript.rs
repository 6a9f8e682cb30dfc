//! A conversation and the file that keeps it: one dialogue line, which `reply` and other programs can read.

use std::fmt::Display;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use conversant::{Dialogue, Message, Role};
use conversant_formats::limits;
use serde_json::{Map, Value, json};
use tempfile::NamedTempFile;

pub struct Transcript {
    pub dialogue: Dialogue,
    file: Option<PathBuf>,
    /// The JSON that it was resumed from, so that saving keeps the fields that mean nothing to us.
    resumed: Map<String, Value>,
}

impl Transcript {
    pub fn new(system: Option<String>) -> Self {
        Self {
            dialogue: Dialogue { messages: Vec::from_iter(system.map(Message::system)), ..Dialogue::default() },
            file: None,
            resumed: Map::new(),
        }
    }

    pub fn resume(path: PathBuf) -> Result<Self> {
        let unusable = |cause: &dyn Display| {
            anyhow!("cannot resume {}, which must hold exactly one dialogue: {cause}", path.display())
        };
        let text = std::io::read_to_string(conversant_formats::open(&path)?.take(limits::FILE_BYTES))
            .map_err(|error| unusable(&error))?;
        let text = text.trim_start_matches('\u{FEFF}');
        let mut resumed: Map<_, _> = serde_json::from_str(text).map_err(|error| unusable(&error))?;
        let dialogue = Dialogue::from_json(text).map_err(|error| unusable(&error))?;
        // `messages` takes the place of the one, and the other was the reference for a turn that has passed.
        resumed.retain(|field, _| field != "dialogue" && field != "response");
        // Saving writes plain text, and to the file itself where the path is a link.
        let file = path.canonicalize().ok().filter(|path| path.extension().is_none_or(|extension| extension != "gz"));
        Ok(Self { dialogue, file, resumed })
    }

    /// Keeps the system prompt, and leaves the old conversation's file as it is.
    pub fn start_again(&mut self) {
        self.dialogue.messages.retain(|message| message.role == Role::System);
        (self.file, self.resumed) = (None, Map::new());
    }

    /// Later saves go to `path`, which must not hold anything else.
    pub fn choose_file(&mut self, path: &Path) -> Result<()> {
        if self.file.is_some() && self.file == path.canonicalize().ok() {
            return Ok(());
        }
        let name = path.display();
        ensure!(!path.exists(), "{name} exists; choose another name, or continue it with --resume");
        let path = std::path::absolute(path).map_err(|error| cannot_save(path, &error))?;
        let folder = path.parent().unwrap_or(&path).canonicalize().map_err(|error| cannot_save(&path, &error))?;
        self.file = Some(folder.join(path.file_name().unwrap_or_default()));
        Ok(())
    }

    /// Replaces the file in one step, so that a crash leaves the previous turn's.
    pub fn save(&self) -> Result<()> {
        let Some(path) = self.file.as_ref().filter(|_| !self.dialogue.messages.is_empty()) else { return Ok(()) };
        let mut record = self.resumed.clone();
        let mut messages = record.get("messages").and_then(Value::as_array).cloned().unwrap_or_default();
        messages.extend(self.dialogue.messages.iter().skip(messages.len()).map(|message| json!(message)));
        record.insert("messages".into(), messages.into());
        record.extend(self.dialogue.user.as_ref().map(|user| ("user".into(), json!(user))));
        let write = || -> std::io::Result<()> {
            let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            writeln!(file, "{}", serde_json::to_string(&record)?)?;
            file.as_file().sync_all()?;
            file.persist(path)?;
            Ok(())
        };
        write().map_err(|error| cannot_save(path, &error))
    }
}

fn cannot_save(path: &Path, error: &std::io::Error) -> anyhow::Error {
    anyhow!("cannot save to {}: {error}; name a file in a folder that you may write to", path.display())
}
