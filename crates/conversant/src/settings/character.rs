//! The character that the assistant is given: plain text, or a JSON character card of any of the three versions.

use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::{Error, Result};

const MOST_BYTES: usize = 1 << 20;
/// The fields of a card that describe the character, each with what introduces it.
const FIELDS: [(&str, &str); 5] = [
    ("system_prompt", ""),
    ("description", ""),
    ("personality", "Personality: "),
    ("scenario", "Scenario: "),
    ("mes_example", "How {{char}} talks:\n"),
];

/// The system prompt for `persona`, which names a file or, if it has several words and is no path, is the text itself.
pub(crate) fn prompt(persona: &str) -> Result<String> {
    let failed =
        |cause: &dyn ToString| Error::Persona { name: persona.chars().take(80).collect(), cause: cause.to_string() };
    let is_file_name = [".json", ".txt", ".md", ".png"].iter().any(|ending| persona.to_lowercase().ends_with(ending));
    let text = if Path::new(persona).exists() || is_file_name || !persona.contains(char::is_whitespace) {
        let file = conversant_formats::open(Path::new(persona))?;
        std::io::read_to_string(file.take(MOST_BYTES as u64 + 1)).map_err(|error| failed(&error))?
    } else {
        persona.to_owned()
    };
    let text = text.trim_start_matches('\u{FEFF}').trim();
    if text.is_empty() || text.len() > MOST_BYTES {
        return Err(failed(&"it needs some text, and at most 1 MiB"));
    }
    let is_card = persona.to_lowercase().ends_with(".json") || text.starts_with('{') && !text.starts_with("{{");
    let character = if is_card { from_card(text).map_err(|cause| failed(&cause))? } else { text.replace("\r\n", "\n") };
    Ok(format!("This is who you are:\n{character}\n\nStay in character, and speak as yourself in a few sentences."))
}

fn from_card(json: &str) -> std::result::Result<String, String> {
    let card: Value = serde_json::from_str(json).map_err(|error| format!("it is not valid JSON: {error}"))?;
    let card = card.get("data").unwrap_or(&card);
    let field = |name: &str| card[name].as_str().map(str::trim).filter(|text| !text.is_empty());
    let described = FIELDS.iter().filter_map(|(name, opening)| Some(format!("{opening}{}", field(name)?)));
    let lines = Vec::from_iter(field("name").map(|name| format!("Your name is {name}.")).into_iter().chain(described));
    if lines.is_empty() {
        return Err("a character card needs a `name`, a `description` or a `personality`".into());
    }
    let placeholder = crate::text::pattern(r"\{\{ (?:(?<own>char)|(?<other>user)|original) \}\} | <START>\s*");
    let filled = |found: &regex::Captures| {
        let own = found.name("own").map(|_| field("name").unwrap_or("you"));
        own.or(found.name("other").map(|_| "the user")).unwrap_or_default()
    };
    Ok(placeholder.replace_all(&lines.join("\n"), filled).replace("\r\n", "\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_card_of_any_version_gives_its_fields_with_the_names_filled_in() {
        let fields =
            r#""name": "Owl $1", "description": "{{Char}} tutors {{user}}.", "personality": "dry", "tags": []"#;
        for card in [format!("{{{fields}}}"), format!(r#"{{"spec": "chara_card_v2", "data": {{{fields}}}}}"#)] {
            assert!(
                super::prompt(&card)
                    .unwrap()
                    .contains("Your name is Owl $1.\nOwl $1 tutors the user.\nPersonality: dry")
            );
        }
        for (persona, cause) in
            [("{ \"age\": 3 }", "needs a `name`"), ("{ oops", "JSON"), ("my owl.json", "my owl.json")]
        {
            assert!(super::prompt(persona).unwrap_err().to_string().contains(cause), "{persona}");
        }
    }
}
