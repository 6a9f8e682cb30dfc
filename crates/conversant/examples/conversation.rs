//! Holds a short conversation and prints what the engine understood at each turn.
//!
//!     cargo run --release --example conversation [MODEL]

use std::io::Write;

use conversant::{Dialogue, Engine, Event, Message, Settings};
use futures::executor::block_on;

fn main() -> conversant::Result<()> {
    let mut settings = Settings::default();
    if let Some(model) = std::env::args().nth(1) {
        settings.model = model;
    }
    let engine = Engine::load(settings)?;

    let mut dialogue = Dialogue::default();
    for text in ["I'm a baker, and I am so nervous about opening my own shop.", "What should I do first?"] {
        println!("> {text}");
        dialogue.messages.push(Message::user(text));
        let turn = block_on(engine.reply_streaming(&dialogue, |event| {
            match event {
                Event::Knowledge(found) => found.iter().for_each(|found| println!("  {}: {}", found.kind, found.text)),
                Event::Text(text) => print!("{text}"),
                _ => {}
            }
            let _ = std::io::stdout().flush();
        }))?;
        println!("\n");
        dialogue.messages.push(Message::assistant(turn.reply));
    }
    Ok(())
}
