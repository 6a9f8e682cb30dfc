//! Checks finished answers against their passages. Each line of standard input is a JSON object with `question`, `passages`
//! and `answer`, and each line of output lists the answer's sentences with their standing and scores.
//!
//! `tools/fit.py` fits the weights of the check to this output.

use conversant::{Dialogue, Engine, Hit, Settings};

#[derive(serde::Deserialize)]
struct Answered {
    question: String,
    passages: Vec<String>,
    answer: String,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::load_to_explore(Settings { method: "plain".into(), ..Settings::default() })?;
    for line in std::io::stdin().lines() {
        let Answered { question, passages, answer } = serde_json::from_str(&line?)?;
        let passages = passages.iter().map(|text| Hit::new("", text, 0.0)).collect();
        println!("{}", serde_json::to_string(&engine.verify(&Dialogue::from(&*question), passages, &answer)?)?);
    }
    Ok(())
}
