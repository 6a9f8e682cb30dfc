use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;

/// A home folder, which is also the working folder, set to a small model.
pub struct Home(tempfile::TempDir);

pub struct Ran {
    pub succeeded: bool,
    pub out: String,
    pub err: String,
}

impl Home {
    pub fn new() -> Self {
        let home = Self(tempfile::tempdir().unwrap());
        home.write("config.toml", "model = 'HuggingFaceTB/SmolLM2-135M-Instruct'\ntemperature = 0\nmax-tokens = 24");
        home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// `arguments` are divided by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_conversant"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).env("CONVERSANT_HOME", self.0.path());
        command.env_remove("CONVERSANT_STORE").env_remove("CONVERSANT_KEYS");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str, input: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        // A command that fails early never reads its input.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { succeeded: output.status.success(), out, err }
    }
}

impl Ran {
    pub fn json(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert!(self.succeeded, "{}", self.err);
        self
    }

    #[track_caller]
    pub fn fails_with(self, message: &str) -> Self {
        assert!(!self.succeeded && self.err.contains(message), "{}", self.err);
        self
    }
}
