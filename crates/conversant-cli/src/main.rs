//! The `conversant` command. Results go to standard output; progress and errors go to standard error.

mod answer;
mod arguments;
mod bench;
mod chat;
mod docs;
mod eval;
mod fetch;
mod http;
mod memory;
mod options;
mod progress;
mod rate;
mod score;
mod serve;
mod show;
mod sources;
mod store;
mod train;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use anyhow::ensure;
use clap::{CommandFactory, Parser};

use arguments::{Arguments, Command};

/// The system's allocator gives large tensors back to the kernel, and a training step then faults them all in again.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if let Command::ReadDocument { path } = &arguments.command {
        return conversant_formats::documents::run_child(path);
    }
    match run(arguments).await {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever read our output, such as `head`, has all it wants.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            show::error(&error);
            ExitCode::FAILURE
        }
    }
}

async fn run(Arguments { command, options }: Arguments) -> anyhow::Result<()> {
    let (settings, format, user) = (options.settings()?, options.format(), options.user.clone());
    match command {
        Command::Chat(chat) => chat::run(settings, format, user, chat).await,
        Command::Ask(ask) => answer::ask(settings, format, user, ask).await,
        Command::Reply(batch) => answer::reply(settings, format, user, batch).await,
        Command::Explore(batch) => answer::explore(settings, format, user, batch).await,
        Command::Serve(serve) => {
            ensure!(
                user.is_none(),
                "a server takes each user's name from the request's `user` field; leave out --user"
            );
            serve::run(settings, serve).await
        }
        Command::Memory(command) => memory::run(&settings, format, user, command),
        Command::Store(command) => store::run(&settings, format, command),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "conversant", &mut script);
            Ok(std::io::stdout().write_all(&script)?)
        }
        Command::Docs(command) => docs::run(settings, format, command),
        Command::ReadDocument { .. } => unreachable!("it needs no settings, and has been run"),
        Command::Sources(command) => sources::run(&settings, format, command).await,
        Command::Score(score) => score::run(&settings, format, &score),
        Command::Eval(eval) => {
            options.check_none_shapes_replies()?;
            eval::run(&settings, format, eval).await
        }
        Command::Rate(rate) => rate::run(settings, format, rate).await,
        Command::Train(train) => {
            ensure!(options.model.is_none(), "train starts from --encoder and writes to --out; leave out --model");
            train::run(settings, format, options.names_documents(), train).await
        }
        Command::Bench(bench) => bench::run(&settings, format, &bench),
    }
}
