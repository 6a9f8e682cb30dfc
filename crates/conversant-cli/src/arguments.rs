//! The commands and their own arguments.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};

use crate::options::Options;

pub const READ_DOCUMENT: &str = "read-document";

/// A dialogue engine that works out emotion, topic and persona before it answers, and shows what it found.
#[derive(Parser)]
#[command(name = "conversant", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub options: Options,
}

#[derive(Subcommand)]
pub enum Command {
    /// Hold a conversation in the terminal
    Chat(Chat),
    /// Answer one message
    Ask(Ask),
    /// Answer a file of dialogues, in order
    Reply(Batch),
    /// Find the knowledge for a file of dialogues, without answering
    Explore(Batch),
    /// Serve OpenAI's chat interface and a web page
    Serve(crate::serve::Serve),
    /// Manage and search the documents that answers come from
    #[command(subcommand)]
    Docs(Docs),
    /// Manage the labelled examples that knowledge is drawn from
    #[command(subcommand)]
    Sources(Sources),
    /// Read, correct, export and erase what is remembered of a --user
    #[command(subcommand)]
    Memory(crate::memory::Command),
    /// Back up the whole store, restore it, or move it between SQLite and PostgreSQL
    #[command(subcommand)]
    Store(crate::store::Command),
    /// Score any system's replies against references, with intervals
    Score(crate::score::Score),
    /// Run an experiment file, and report with intervals
    Eval(crate::eval::Eval),
    /// Have people or a model rate the replies of an experiment
    Rate(crate::rate::Rate),
    /// Train a small model of your own, which copies from its knowledge
    Train(crate::train::Train),
    /// Measure the speed or the accuracy of the models on this machine
    Bench(crate::bench::Bench),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Parse one file for a parent process
    #[command(name = READ_DOCUMENT, hide = true)]
    ReadDocument { path: PathBuf },
}

#[derive(Args)]
pub struct Chat {
    /// A system prompt
    #[arg(long, value_name = "TEXT", conflicts_with = "resume")]
    pub system: Option<String>,
    /// Save the conversation to a new file after every turn
    #[arg(long, value_name = "FILE")]
    pub save: Option<PathBuf>,
    /// Continue a saved conversation, and keep saving to its file unless --save names another
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
}

#[derive(Args)]
pub struct Ask {
    /// The message
    #[arg(required = true)]
    pub text: Vec<String>,
    /// A system prompt
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
}

#[derive(Args)]
pub struct Batch {
    /// JSON Lines with `messages` or `dialogue` [default: standard input]
    pub file: Option<PathBuf>,
    /// Dialogues to work on at once [default: 8, or 1 with --trace so that each is timed alone]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
}

#[derive(Subcommand)]
pub enum Docs {
    /// Add files and folders to the collection
    Add {
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
    },
    /// Read what has changed, and forget what is gone
    Sync,
    /// List every file, with what was skipped and why
    List,
    /// Take a file or folder out of the collection; the files themselves stay
    Remove { path: PathBuf },
    /// Show the passages that best match a text
    Search {
        #[arg(required = true)]
        text: Vec<String>,
        /// The most passages to show
        #[arg(long, value_name = "N", default_value_t = 5)]
        limit: usize,
    },
}

#[derive(Subcommand)]
pub enum Sources {
    /// Embed and keep a public data set, or your own table of content and knowledge
    Import {
        /// goemotions, dailydialog, personachat, atomic or wizard-of-wikipedia; for your own table, a kind's name
        dataset: String,
        /// A file, an archive or a folder
        path: PathBuf,
        /// Import a dialogue set's exchanges as the shots of this method, such as fsb or msdp
        #[arg(long, value_name = "METHOD")]
        shots_for: Option<String>,
    },
    /// Show a public data set's licence, download it from its authors and import it
    Fetch {
        /// goemotions, dailydialog, personachat, atomic or wizard-of-wikipedia [default: all five]
        dataset: Option<String>,
        /// Download the same file names from this address instead
        #[arg(long, value_name = "URL", env = "CONVERSANT_MIRROR")]
        mirror: Option<String>,
    },
    /// Write the weights of a kind's classifier to a file
    Weights { kind: String, file: PathBuf },
    /// List what has been imported
    List,
    /// Remove an imported source
    Remove {
        /// As `sources list` shows it
        name: String,
    },
}
