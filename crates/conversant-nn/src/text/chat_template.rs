//! Renders a checkpoint's Jinja chat template in the environment that transformers gives it.

use std::collections::BTreeMap;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value, context};
use serde_json::Value as Json;

use crate::checkpoint::read_text;
use crate::{Checkpoint, ModelError, Result};

const NAME: &str = "chat";

pub(super) struct ChatTemplate {
    environment: Environment<'static>,
    /// By names such as `bos_token`.
    tokens: BTreeMap<String, String>,
}

fn refused(error: Error) -> ModelError {
    ModelError::Template(error.to_string())
}

/// transformers adds a `{% generation %}` block, which marks the assistant's tokens for training and renders its body.
fn without_generation_tags(source: &str) -> String {
    let tags = source.split_inclusive("%}").map(|part| {
        let Some((before, tag)) = part.rsplit_once("{%") else { return part.to_owned() };
        match tag.trim_matches(|c: char| !c.is_alphabetic()) {
            "generation" => format!("{before}{{%{}", tag.replace("generation", "if true")),
            "endgeneration" => format!("{before}{{%{}", tag.replace("endgeneration", "endif")),
            _ => part.to_owned(),
        }
    });
    tags.collect()
}

impl ChatTemplate {
    pub fn load(checkpoint: &Checkpoint) -> Result<Option<Self>> {
        let config: BTreeMap<String, Json> = checkpoint.json("tokenizer_config.json")?.unwrap_or_default();
        let embedded = config.get("chat_template").and_then(|template| match template {
            Json::Array(named) => named.iter().find(|entry| entry["name"] == "default")?["template"].as_str(),
            template => template.as_str(),
        });
        let source = match embedded {
            Some(source) => Some(source.to_owned()),
            None => checkpoint.find("chat_template.jinja")?.map(|path| read_text(&path)).transpose()?,
        };
        let tokens = config
            .iter()
            .filter(|(name, _)| name.ends_with("_token"))
            .filter_map(|(name, token)| Some((name.clone(), token.as_str().or(token["content"].as_str())?.to_owned())));
        source.map(|source| Self::new(source, tokens.collect()).map_err(refused)).transpose()
    }

    fn new(source: String, tokens: BTreeMap<String, String>) -> std::result::Result<Self, Error> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", |message: String| -> std::result::Result<(), Error> {
            Err(Error::new(ErrorKind::InvalidOperation, message))
        });
        environment.add_function("strftime_now", |format: &str| {
            jiff::fmt::strtime::format(format, &jiff::ZonedDateTime::now())
                .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))
        });
        for (name, token) in &tokens {
            environment.add_global(name.clone(), token.clone());
        }
        environment.add_template_owned(NAME, without_generation_tags(&source))?;
        Ok(Self { environment, tokens })
    }

    pub fn token(&self, name: &str) -> Option<&str> {
        self.tokens.get(name).map(String::as_str)
    }

    pub fn render<'a>(&self, messages: impl Iterator<Item = (&'a str, String)>) -> Result<String> {
        let messages: Vec<Value> = messages.map(|(role, content)| context! { role, content }).collect();
        // Qwen3 would otherwise spend the reply's tokens on thinking aloud.
        let values = context! {
            messages, add_generation_prompt => true, enable_thinking => false, tools => (), documents => (),
        };
        self.environment.get_template(NAME).and_then(|template| template.render(values)).map_err(refused)
    }
}
