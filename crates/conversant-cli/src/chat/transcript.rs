//! A conversation and the file that keeps it: one dialogue line, which `reply` and other programs can read.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use conversant::{Dialogue, Message, Role};
use tempfile::NamedTempFile;

pub struct Transcript {
    pub dialogue: Dialogue,
    file: Option<PathBuf>,
}

impl Transcript {
    pub fn new(system: Option<String>) -> Self {
        Self {
            dialogue: Dialogue { messages: Vec::from_iter(system.map(Message::system)), ..Dialogue::default() },
            file: None,
        }
    }

    pub fn resume(path: PathBuf) -> Result<Self> {
        let mut dialogues = conversant_formats::read_dialogues(conversant_formats::open(&path)?);
        let dialogue = match (dialogues.next(), dialogues.next()) {
            (Some((_, Ok(dialogue))), None) => dialogue,
            (Some((line, Err(error))), _) => bail!("cannot resume {}: line {line}: {error}", path.display()),
            _ => bail!("cannot resume {}: it must hold exactly one dialogue", path.display()),
        };
        // Saving writes plain text, and to the file itself where the path is a link.
        let file = path.canonicalize().ok().filter(|path| path.extension().is_none_or(|extension| extension != "gz"));
        Ok(Self { dialogue, file })
    }

    /// Keeps the system prompt, and leaves the old conversation's file as it is.
    pub fn start_again(&mut self) {
        self.dialogue.messages.retain(|message| message.role == Role::System);
        self.file = None;
    }

    /// Later saves go to `path`, which must not hold anything else.
    pub fn choose_file(&mut self, path: &Path) -> Result<()> {
        if self.file.is_some() && self.file == path.canonicalize().ok() {
            return Ok(());
        }
        let name = path.display();
        ensure!(!path.exists(), "{name} exists; choose another name, or continue it with `chat --resume {name}`");
        let path = std::path::absolute(path).map_err(|error| cannot_save(path, &error))?;
        let folder = path.parent().unwrap_or(&path).canonicalize().map_err(|error| cannot_save(&path, &error))?;
        self.file = Some(folder.join(path.file_name().unwrap_or_default()));
        Ok(())
    }

    /// Replaces the file in one step, so that a crash leaves the previous turn's.
    pub fn save(&self) -> Result<()> {
        let Some(path) = self.file.as_ref().filter(|_| !self.dialogue.messages.is_empty()) else { return Ok(()) };
        let write = || -> std::io::Result<()> {
            let mut file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
            writeln!(file, "{}", serde_json::to_string(&self.dialogue)?)?;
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
