//! What an English follow-up means when it stands alone.

use std::sync::LazyLock;

use conversant_store::keywords;
use regex::Regex;

use super::asking::{asks_how_to, is_whole_question};
use super::entities::{Entity, Names};
use super::subject::Subject;
use crate::pattern;

static ELLIPSIS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\W* (?: (?:ok|okay|thanks)\W+ )? (?: (?:and\s+)? (?:what|how)\s+about | and | same ) \b [\s,]*")
});
/// A flag, an ordinal and a year, each of which takes the place of its like.
static EXCHANGEABLE: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    [r"\B--?\w[\w-]*", r"\b (?: first|second|third|fourth|fifth|\d+(?:st|nd|rd|th) ) \b", r"\b \d{4} \b"].map(pattern)
});
static REQUEST: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\W* (?: how\s+(?:do|can)\s+i | (?:can|could)\s+(?:i|it) | i['’]d\s+rather ) \b"));
static THING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ (?: (?:the|an?)\s+ | (?:(?:in|at|for)\s+)? ) (?<thing> [^?]+ )"));
static PRONOUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: it|its|they|them|their|he|him|his|she|her ) \b
        | \b (?: that|this|those|there ) \b (?: \s*(?:[?.]|$) | \s+ (?:do|mean|work|one|option|flag) \b )",
    )
});
/// "For how long?" asks something else of what the question before was about, which follows its first auxiliary.
static BARE_QUESTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ (?:for\s+)? (?<asked> how\s+(?:long|much|many|often|far) | when|where ) \W*$"));
static AFTER_THE_QUESTION_WORD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ (?:what|which|how|when|where) \b .*? \b (?<rest> (?:is|are|was|were|do|does|did|can|should|will) \b .* )",
    )
});
/// Words that only make sense after something else has been said.
static POINTS_BACK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b (?: instead|too|as\s+well|ones?|then|same|else|again ) \b
        | ^\W* (?: and|so|but|what\s+if|does\s+that ) \b",
    )
});
/// Keywords that say nothing of what is asked.
const IDLE: &str = "instead too well one just only tell way same want get make many much need flag option use";
/// A request with no more keywords than this, after one about a named thing, is about the same thing.
const SHORT_REQUEST: usize = 3;

fn telling_words(text: &str) -> Vec<String> {
    let idle = keywords(IDLE);
    keywords(text).into_iter().filter(|word| !idle.contains(word)).collect()
}

pub(super) fn has_pronoun(text: &str) -> bool {
    PRONOUN.is_match(text)
}

/// `text` with its first pronoun replaced by what that `means`; `None` if it has none.
fn with_pronoun_as<'a>(text: &str, means: impl Fn(&str) -> &'a str) -> Option<String> {
    let pronoun = PRONOUN.find(text)?;
    let word = pronoun.as_str().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    Some([&text[..pronoun.start()], means(word), &text[pronoun.start() + word.len()..]].concat())
}

/// The question that ends `text`, if remarks come before it and it needs none of them.
pub(super) fn closing_question(text: &str) -> Option<&str> {
    let (_, last) =
        text.rsplit_once(['!', '\n']).into_iter().chain(text.rsplit_once(". ")).min_by_key(|(_, last)| last.len())?;
    let stands_alone = is_whole_question(last.trim()) && telling_words(last).len() >= 2 && !PRONOUN.is_match(last);
    stands_alone.then(|| last.trim())
}

/// A question that stands alone.
#[derive(Clone, Debug, Default)]
pub(super) struct Question {
    pub text: String,
    /// The names that it is about.
    pub entities: Vec<Entity>,
    /// Documents that it may be about: those named like one of its ordinary words, and those last talked of.
    pub hints: Vec<Entity>,
    /// Of a follow-up that leans on the question before, the keywords that it adds.
    pub added: Option<Vec<String>>,
    /// Whether it, or the question that it leans on, asks how to do something.
    pub is_how_to: bool,
    pub subject: Subject,
}

impl Question {
    /// `message` by itself.
    pub fn new(message: &str, Names { entities, hints }: Names) -> Self {
        let subject = entities.first().map_or_else(|| Subject::of(message), |entity| Subject::named(&entity.name));
        // "xargs chokes on spaces" is a request too.
        let is_how_to =
            asks_how_to(message) || !entities.is_empty() && !is_whole_question(message) && keywords(message).len() > 3;
        Self { text: message.to_owned(), entities, hints, added: None, is_how_to, subject }
    }

    pub fn is_short(&self) -> bool {
        telling_words(&self.text).len() <= SHORT_REQUEST
    }

    /// Without an opening such as "what about".
    fn phrase(&self) -> &str {
        &self.text[ELLIPSIS.find(&self.text).map_or(0, |opening| opening.end())..]
    }

    /// This question, taken to be about the subject of the `previous` one.
    pub fn going_on_from(self, previous: Self) -> Self {
        let text = format!("{}: {}", previous.subject.thing, self.phrase());
        self.leaning_on(previous, text)
    }

    /// Takes `document`, which answered this question, for what it was about.
    pub fn answered_by(&mut self, document: Entity) {
        if self.is_how_to || !self.entities.is_empty() {
            self.subject = Subject::named(&document.name);
        }
        self.entities = vec![document];
    }

    /// This question in the light of the `previous` one.
    pub fn after(self, previous: Self) -> Self {
        let phrase = self.phrase().to_owned();
        let is_short_request = REQUEST.is_match(&self.text) && self.is_short();
        let goes_on =
            is_short_request && (previous.is_how_to && !previous.entities.is_empty() || previous.is_of_a_command());
        let has_opening = phrase.len() < self.text.len();
        // "What about the toaster? Is it in stock?"
        if let Some((thing, asked)) =
            phrase.split_once("? ").filter(|(_, asked)| has_opening && is_whole_question(asked))
        {
            let text = with_pronoun_as(asked, |_| thing).unwrap_or_else(|| format!("{thing}: {asked}"));
            return Self { text, subject: Subject::named(thing), ..self };
        }
        if let Some((new, old)) = BARE_QUESTION.captures(&phrase).zip(AFTER_THE_QUESTION_WORD.captures(&previous.text))
        {
            let text = format!("{} {}", &new["asked"], &old["rest"]);
            return Self { added: Some(Vec::new()), is_how_to: false, ..self.leaning_on(previous, text) };
        }
        let is_phrase = (has_opening || phrase.ends_with('?')) && !is_whole_question(&phrase);
        match self.entities.first() {
            Some(new) if is_phrase && has_opening => {
                let text = match previous.entities.first().filter(|old| previous.text.contains(&old.name)) {
                    // "And in tar?" asks the same of another name.
                    Some(old) if keywords(&phrase).len() <= keywords(&new.name).len() => {
                        previous.text.replacen(&old.name, &new.name, 1)
                    }
                    Some(_) => phrase,
                    None => previous.extended(&phrase),
                };
                Self { text, is_how_to: previous.is_how_to, ..self }
            }
            Some(_) => self,
            None if is_phrase => self.completing(&phrase, previous),
            None => match with_pronoun_as(&self.text, |pronoun| previous.subject.for_pronoun(pronoun)) {
                Some(text) => self.leaning_on(previous, text),
                None if goes_on || POINTS_BACK.is_match(&self.text) => self.going_on_from(previous),
                None if keywords(&self.text).is_empty() => {
                    let text = format!("{} {}", self.text, previous.text);
                    self.leaning_on(previous, text)
                }
                None => Self { hints: [previous.entities, self.hints].concat(), ..self },
            },
        }
    }

    /// A `phrase` such as "and -X?", "and in Madrid?" or "only the newest one?" changes or extends a question.
    fn completing(self, phrase: &str, previous: Self) -> Self {
        if let Some((new, old)) = EXCHANGEABLE.iter().find_map(|like| like.find(phrase).zip(like.find(&previous.text)))
        {
            let text = [&previous.text[..old.start()], new.as_str(), &previous.text[old.end()..]].concat();
            return self.leaning_on(previous, text);
        }
        if let Some(thing) = THING.captures(phrase)
            && (thing["thing"].starts_with(char::is_uppercase) || thing[0].starts_with("the ") && !previous.is_how_to)
            && let old = if thing[0].starts_with("the ") { &previous.subject.thing } else { &previous.subject.person }
            && previous.text.contains(old)
            && !old.is_empty()
        {
            let subject = Subject::named(thing["thing"].trim());
            let text = previous.text.replacen(old, &subject.thing, 1);
            return Self { text, subject, hints: previous.entities, is_how_to: previous.is_how_to, ..self };
        }
        // "And batteries?" after "How long is the frame warranty?"
        if let (noun, Some((kind, _))) = (phrase.trim_end_matches('?'), previous.subject.thing.split_once(' '))
            && noun.chars().all(char::is_lowercase)
            && !(keywords(noun).is_empty() || previous.is_how_to)
            && previous.text.contains(&format!("the {}", previous.subject.thing))
        {
            let subject = Subject::named(&previous.subject.thing.replacen(kind, noun, 1));
            let text = previous.text.replacen(&previous.subject.thing, &subject.thing, 1);
            return Self { subject, ..self.leaning_on(previous, text) };
        }
        // Kept, the thing that was to be done before would be found again.
        let text = if previous.is_how_to && !previous.entities.is_empty() && !keywords(phrase).is_empty() {
            format!("How do I make {} {phrase}", previous.subject.thing)
        } else if keywords(phrase).is_empty() {
            format!("{} {}", phrase, previous.text)
        } else {
            previous.extended(phrase)
        };
        self.leaning_on(previous, text)
    }

    /// Unlike an article's, a command's name is written in lower case.
    fn is_of_a_command(&self) -> bool {
        self.entities
            .first()
            .is_some_and(|entity| entity.name.starts_with(char::is_lowercase) && !entity.name.contains(' '))
    }

    fn extended(&self, phrase: &str) -> String {
        format!("{} {phrase}", self.text.trim_end_matches('?'))
    }

    fn leaning_on(self, previous: Self, text: String) -> Self {
        let added = telling_words(&self.text);
        let asks_for_more = REQUEST.is_match(&self.text) || !is_whole_question(&self.text);
        let is_how_to = self.is_how_to || (previous.is_how_to || previous.is_of_a_command()) && asks_for_more;
        Self { text, added: Some(added), is_how_to, ..previous }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_follow_up_is_made_to_stand_alone() {
        for (messages, want) in [
            (&["How do I exclude files in rsync?", "And in tar?"][..], "How do I exclude files in tar?"),
            (&["What is tar?", "Can it compress?", "What about rsync?"], "Can rsync compress?"),
            (&["What does tar -x do?", "And -X?"], "What does tar -X do?"),
            (&["How do I list files with tar?", "and keep their owners?"], "How do I make tar keep their owners?"),
            (&["How do I list files with tar?", "How do I add one instead?"], "tar: How do I add one instead?"),
            (&["When does the Berlin office open?", "and in Madrid?"], "When does the Madrid office open?"),
            (&["How much is the Kettle K1?", "and the toaster?"], "How much is the toaster?"),
            (&["How much is the kettle?", "What about the toaster? Is it red?"], "Is the toaster red?"),
            (&["Who was Rollo?", "When did he die?"], "When did Rollo die?"),
            (&["Did Watt build the first engine?", "When did it run?"], "When did first engine run?"),
            (&["Did Watt build the first engine?", "When did he die?"], "When did Watt die?"),
            (&["What is the size of Warsaw?", "When was it founded?"], "When was Warsaw founded?"),
            (&["What does the first law say?", "and the third?"], "What does the third law say?"),
            (&["How do I list files with tar?", "Can I sort the list?"], "tar: Can I sort the list?"),
            (&["What is the refund window?", "And for gifts?"], "What is the refund window for gifts?"),
            (&["What is tar?", "Is it true that rsync resumes?"], "Is it true that rsync resumes?"),
            (&["What temperature do I bake it at?", "And for how long?"], "how long do I bake it at?"),
            (&["How long is the frame warranty?", "And batteries?"], "How long is the batteries warranty?"),
            (&["What is tar?", "When do you open?"], "When do you open?"),
        ] {
            let alone = messages.iter().map(|message| {
                let named = ["tar", "rsync"].into_iter().filter(|name| message.contains(name));
                let entities = named.map(|name| Entity { name: name.into(), described: Vec::new() }).collect();
                Question::new(message, Names { entities, hints: Vec::new() })
            });
            assert_eq!(alone.reduce(|previous, question| question.after(previous)).unwrap().text, want);
        }
    }
}
