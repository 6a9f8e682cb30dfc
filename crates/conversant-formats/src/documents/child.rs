//! Parses a document in another process, so that a hang or a crash costs only that document.
//! The child prints its result as JSON on a last line of its own, so a library that prints does no harm.

use std::io::{self, BufWriter, Write};
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use super::{Document, DocumentError};
use crate::input::read_at_most;
use crate::limits;

/// A program and its leading arguments; the file's path is appended. That program calls [`run_child`].
#[derive(Clone, Debug)]
pub struct ChildReader {
    /// Usually the running program itself.
    pub program: PathBuf,
    /// Such as the name of a hidden subcommand.
    pub arguments: Vec<String>,
}

impl ChildReader {
    /// Reads `path` in the child whatever its format, and kills the child when `time` is up.
    pub fn read(&self, path: &Path, time: Duration) -> Result<Document, DocumentError> {
        let (output, writer) = io::pipe()?;
        let mut child = Command::new(&self.program)
            .args(&self.arguments)
            // A relative path could be taken for a flag.
            .arg(path::absolute(path)?)
            .stdin(Stdio::null())
            .stdout(writer)
            .stderr(Stdio::null())
            .spawn()
            .map_err(|cause| DocumentError::NoChild {
                program: self.program.display().to_string(),
                cause: cause.to_string(),
            })?;
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(read_at_most(output, limits::CHILD_BYTES)));
        let printed = receiver.recv_timeout(time);
        // This fails only if the child has ended already.
        let _ = child.kill();
        let status = child.wait()?;
        let printed = printed.map_err(|_| DocumentError::TimedOut { seconds: time.as_secs() })??;
        let result = printed.and_then(|lines| serde_json::from_slice(lines.rsplit(|&byte| byte == b'\n').next()?).ok());
        result.unwrap_or_else(|| Err(DocumentError::Crashed { cause: status.to_string() }))
    }
}

/// The child's whole job: it limits its own resources, reads `path` and prints the result for its parent.
/// Nothing may write to standard output after it.
pub fn run_child(path: &Path) -> ExitCode {
    #[cfg(unix)]
    limit_resources();
    print(&super::read(path, None)).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn print(result: &Result<Document, DocumentError>) -> io::Result<()> {
    let mut output = BufWriter::new(io::stdout().lock());
    writeln!(output)?;
    serde_json::to_writer(&mut output, result)?;
    output.flush()
}

#[cfg(unix)]
fn limit_resources() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // The limit on CPU time ends a child whose parent was killed before it.
    let seconds = 2 * limits::CHILD_TIME.as_secs();
    for (resource, limit) in [(Resource::Data, limits::CHILD_BYTES), (Resource::Cpu, seconds), (Resource::Core, 0)] {
        let Rlimit { current, maximum } = getrlimit(resource);
        // A system that refuses a limit still has the parent's clock.
        let _ = setrlimit(resource, Rlimit { current: Some(current.unwrap_or(limit).min(limit)), maximum });
    }
}
