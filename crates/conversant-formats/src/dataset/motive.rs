//! Words ATOMIC's answers as "PersonX wants ...; PersonX needs ...".
//!
//! Annotators typed freely: "to buy milk", "Buy milk.", "he buys milk", "wants milk". Rules bring the common shapes
//! to one that can follow "wants"; anything else is kept as it was typed.

/// The verbs that most often open an answer without their "to". Other first words are mostly nouns, which need none.
const VERBS: &str = "accept achieve acquire agree apply approach arrive ask attend avoid be become begin borrow bring \
    build buy call catch change check choose clean close collect come communicate complete contact continue convey \
    cook create cut decide develop dial discuss do drink drive earn eat enjoy enter explain explore express feel fill \
    find finish fix follow gain gather get give go grab have hear help hire hold identify improve invite join keep \
    know learn leave let lift listen live locate look lose maintain make meet move notice obtain offer open order own \
    pack pass pay pick plan play pour practice prepare protect prove provide pull purchase put raise reach read \
    realize receive relax remember remove research run satisfy save say search see seek select sell send set share \
    show sign sit sleep speak spend stand start stay stop study take talk teach tell think travel try turn understand \
    use visit wait wake walk wash watch wear win work write";

/// Objects and particles. The word before one is a verb too, unless it is one of `NOT_VERBS`.
const AFTER_VERB: &str = "a an the his her their him them it persony persony's person y up down out off through";
const NOT_VERBS: &str = "to for in on at of by with from about after before near if that so because when what how not \
    all only just both another other one he she they it the a an her their them him people someone something \
    person persony personx x y no but and";

const SUBJECTS: &str = "he she they i personx x";
const WANTING: &str = "want wants wanted need needs needed";

/// The first real intent and need of one event.
#[derive(Default)]
pub(super) struct Motive {
    intent: Option<String>,
    need: Option<String>,
}

impl Motive {
    /// Keeps `answer` if it is the first for `xIntent` or `xNeed` that says something.
    pub fn offer(&mut self, relation: &str, answer: &str) {
        match &*relation.trim().to_lowercase() {
            "xintent" if self.intent.is_none() => self.intent = complement(answer),
            "xneed" if self.need.is_none() => self.need = complement(answer),
            _ => {}
        }
    }

    /// Empty when there is neither.
    pub fn wording(&self) -> String {
        let intent = self.intent.iter().map(|intent| format!("PersonX wants {intent}"));
        let need = self.need.iter().map(|need| format!("PersonX needs {need}"));
        intent.chain(need).collect::<Vec<_>>().join("; ")
    }
}

/// `answer` in a form that can follow "wants" or "needs", unless it is a way of saying "none".
fn complement(answer: &str) -> Option<String> {
    let answer = answer.trim().trim_end_matches(['.', ',', ';', '!', ' ']);
    let lower = answer.to_lowercase();
    if !lower.contains(char::is_alphabetic) || ["none", "nothing", "nan", "na", "n/a", "to"].contains(&lower.as_str()) {
        return None;
    }
    let shouted = !answer.contains(char::is_lowercase);
    let words: Vec<_> = if shouted { &lower } else { answer }.split_whitespace().collect();
    let mut words = &words[..];
    if let [subject, verb, ..] = words
        && among(SUBJECTS, subject)
        && (among(WANTING, verb) || infinitive(verb).is_some())
    {
        words = &words[1..];
    }
    if let [verb, _, ..] = words
        && among(WANTING, verb)
    {
        words = &words[1..];
    }
    let (first, rest) = words.split_first()?;
    let first = match infinitive(first) {
        Some(verb) => format!("to {verb}"),
        None if first.starts_with("Person") || first.len() == 1 && *first != "A" => first.to_string(),
        None if looks_like_verb(first, rest) => format!("to {}", first.to_lowercase()),
        None => first.to_lowercase(),
    };
    Some([&[first.as_str()], rest].concat().join(" "))
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Whether `word` is uninflected and stands where a verb would, as in "knead the dough".
fn looks_like_verb(word: &str, rest: &[&str]) -> bool {
    let inflected = ["ing", "ed", "ly", "s"].iter().any(|ending| word.ends_with(ending)) && !word.ends_with("ss");
    !inflected && !among(NOT_VERBS, word) && rest.first().is_some_and(|next| among(AFTER_VERB, next))
}

/// The listed verb of which `word` is the bare or the third-person form.
fn infinitive(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase();
    let word = if word == "has" { "have" } else { &word };
    let ending = |verb: &str| if verb.ends_with(['h', 'o', 's', 'x']) { "es" } else { "s" };
    VERBS.split(' ').find(|verb| word.strip_prefix(verb).is_some_and(|rest| rest.is_empty() || rest == ending(verb)))
}

#[cfg(test)]
mod tests {
    use super::complement;

    #[test]
    fn an_answer_is_reworded_to_follow_wants() {
        for (answer, want) in [
            ("to mend the kite", Some("to mend the kite")),
            ("To mend PersonY's kite.", Some("to mend PersonY's kite")),
            ("TO MEND IT", Some("to mend it")),
            ("Buy string", Some("to buy string")),
            ("She goes uphill.", Some("to go uphill")),
            ("Untangle the line", Some("to untangle the line")),
            ("for the rain to end", Some("for the rain to end")),
            ("person y to watch", Some("person y to watch")),
            ("has string", Some("to have string")),
            ("he wants to fly it", Some("to fly it")),
            ("needs wind", Some("wind")),
            ("A longer tail", Some("a longer tail")),
            ("bees", Some("bees")),
            ("PersonY to watch", Some("PersonY to watch")),
            ("None.", None),
            (" ", None),
        ] {
            assert_eq!(complement(answer).as_deref(), want, "{answer:?}");
        }
    }
}
