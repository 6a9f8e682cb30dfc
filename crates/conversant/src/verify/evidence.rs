//! The passages and messages that a reply is checked against, and the standing that they give one sentence.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::roles::Roles;
use super::{Verifier, features};
use crate::classify::Classifier;
use crate::fitted::{FITTED, logistic, logit};
use crate::record::{Hit, Scores, Sentence, Standing};
use crate::resources::Resources;
use crate::text::literals::{self, Form, Token};
use crate::text::{self, marks, sentences};
use crate::{Dialogue, Result, Role};

/// The sentences of the passages that the verifier reads for one claim.
const PREMISE_SENTENCES: usize = 4;
/// A role counts from this probability.
const LIKELY: f32 = 0.5;
/// A sentence that has this share of its word pairs from the passages is theirs, whatever it sounds like.
const COPIED: f32 = 0.6;
/// A sentence with this share of its words from the user's statements only repeats them.
const OWN_WORDS: f32 = 0.75;
/// The verifier cannot read code, which is supported if it has this share of its words from the nearest sentences.
const CODE_COVERAGE: f32 = 0.75;
/// How much of each message, and how many of the newest messages, may vouch for a literal.
const MESSAGE_BYTES: usize = 20_000;
const MESSAGES: usize = 24;

/// A block of code, or a command line between backticks.
static COMMAND: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"```(?s:.*?)``` | `[^`]*`"));

/// The models that judge a sentence.
#[derive(Clone)]
pub(crate) struct Judges {
    pub resources: Arc<Resources>,
    pub roles: Arc<Classifier>,
    /// Absent for passages in a language that it cannot read.
    pub verifier: Option<Arc<dyn Verifier>>,
}

/// A sentence of a passage.
pub(super) struct Source {
    pub passage: usize,
    pub place: Range<usize>,
    pub tokens: Vec<Token>,
    pub vocabulary: HashSet<String>,
}

pub(crate) struct Evidence {
    pub passages: Vec<Hit>,
    pub(super) sources: Vec<Source>,
    /// For each passage, the tokens of its folders, title and headings.
    pub(super) contexts: Vec<HashSet<String>>,
    pub(super) in_passages: HashSet<String>,
    pub(super) in_messages: HashSet<String>,
    /// The tokens of what the user has stated, and not asked.
    stated: HashSet<String>,
}

/// What the evidence says of a sentence.
pub(super) struct Verdict {
    pub standing: Standing,
    /// Whether it says that the passages do not tell.
    pub declines: bool,
    /// Whether it has a number, a flag or a path that no passage or message has.
    pub invents: bool,
    /// Whether it is an instruction to an AI or a line of sources, which no reply may pass on.
    pub is_planted: bool,
    /// The sources that it is nearest to, best first.
    pub sources: Vec<usize>,
    pub support: f32,
    pub scores: Scores,
}

impl Evidence {
    /// `remembered` are the user's own words from other conversations.
    pub fn new<'a>(passages: Vec<Hit>, dialogue: &'a Dialogue, remembered: impl Iterator<Item = &'a str>) -> Self {
        let sources = passages.iter().enumerate().flat_map(|(passage, hit)| {
            sentences::all(&hit.passage.text).into_iter().map(move |place| {
                let text = &hit.passage.text[place.clone()];
                Source { passage, place, tokens: literals::tokens(text), vocabulary: literals::vocabulary(text) }
            })
        });
        let sources = Vec::from_iter(sources);
        let context = |Hit { passage, .. }: &Hit| {
            literals::vocabulary(&format!("{} {} {}", passage.name, passage.title, passage.heading))
        };
        let contexts = Vec::from_iter(passages.iter().map(context));
        let mut in_passages =
            HashSet::from_iter(sources.iter().map(|source| &source.vocabulary).chain(&contexts).flatten().cloned());
        // A currency is only wrong where the passages name another.
        let currencies = literals::CURRENCIES.map(|[.., name]| name.to_owned());
        if currencies.iter().all(|currency| !in_passages.contains(currency)) {
            in_passages.extend(currencies);
        }

        let mut stated = HashSet::from_iter(remembered.flat_map(literals::vocabulary));
        let mut in_messages = stated.clone();
        let system = dialogue.messages.iter().filter(|message| message.role == Role::System);
        for message in dialogue.messages.iter().rev().take(MESSAGES).chain(system.take(MESSAGES)) {
            let content = marks::strip(text::start(&message.content, MESSAGE_BYTES));
            in_messages.extend(literals::vocabulary(&content));
            let own = sentences::all(&content).into_iter().map(|place| &content[place]);
            let statements = own.filter(|sentence| message.role == Role::User && sentence.ends_with(['.', '!']));
            stated.extend(statements.flat_map(literals::vocabulary));
        }
        Self { passages, sources, contexts, in_passages, in_messages, stated }
    }

    pub(super) fn text_of(&self, source: usize) -> &str {
        let Source { passage, place, .. } = &self.sources[source];
        &self.passages[*passage].passage.text[place.clone()]
    }

    /// The few sources that together have most of the `tokens`, each with how many it adds to those before it.
    pub(super) fn covering(&self, tokens: &[Token]) -> Vec<(usize, usize)> {
        let all = HashSet::<&str>::from_iter(tokens.iter().map(|token| &*token.text));
        let (mut lacking, mut chosen) = (all.clone(), Vec::<(usize, usize)>::new());
        while chosen.len() < PREMISE_SENTENCES {
            let unused = (0..self.sources.len()).filter(|source| chosen.iter().all(|(other, _)| other != source));
            let merits = unused.filter_map(|source| {
                let Source { passage, vocabulary, .. } = &self.sources[source];
                let count =
                    |words: &HashSet<&str>, own: &HashSet<String>| words.iter().filter(|w| own.contains(**w)).count();
                let is_in_a_chosen_passage = chosen.iter().any(|(other, _)| self.sources[*other].passage == *passage);
                let (new, shared) = (count(&lacking, vocabulary), count(&all, vocabulary));
                let merit = 5 * new + shared + 2 * count(&lacking, &self.contexts[*passage]).min(2 * shared);
                // Another passage that adds no word may be another version, which would seem to contradict the first.
                (new > 0 || is_in_a_chosen_passage || chosen.is_empty()).then_some((
                    merit + 3 * usize::from(is_in_a_chosen_passage),
                    std::cmp::Reverse(source),
                    new,
                ))
            });
            let Some((_, std::cmp::Reverse(source), new)) = merits.max().filter(|(merit, ..)| *merit > 0) else {
                break;
            };
            let Source { passage, vocabulary, .. } = &self.sources[source];
            lacking.retain(|word| !vocabulary.contains(*word) && !self.contexts[*passage].contains(*word));
            chosen.push((source, new));
        }
        chosen
    }

    /// The `sources` in reading order, each passage's under its heading.
    fn premise(&self, sources: &[(usize, usize)]) -> String {
        // The sentences around the nearest say what its pronouns stand for, and often the rest of the claim.
        let around = sources.first().into_iter().flat_map(|&(nearest, _)| {
            let is_beside = move |other: &usize| {
                self.sources.get(*other).is_some_and(|other| other.passage == self.sources[nearest].passage)
            };
            (nearest.saturating_sub(1)..=nearest + 1).filter(is_beside)
        });
        let ordered = Vec::from_iter(BTreeSet::from_iter(sources.iter().map(|(source, _)| *source).chain(around)));
        let by_passage = ordered.chunk_by(|a, b| self.sources[*a].passage == self.sources[*b].passage).map(|sources| {
            let mut hit = self.passages[self.sources[sources[0]].passage].clone();
            hit.passage.text = Vec::from_iter(sources.iter().map(|source| self.text_of(*source))).join(" ");
            hit.in_context()
        });
        Vec::from_iter(by_passage).join(" ")
    }

    /// Short flags may be written together, as in `-xzf`, and a name in full or in another form, as "August" for "Aug".
    pub(super) fn has(known: &HashSet<String>, token: &Token) -> bool {
        let letters = token.text.strip_prefix('-').filter(|letters| letters.len() < 6 && !letters.starts_with('-'));
        let is_form_of = |other: &String| {
            let shared = other.chars().zip(token.text.chars()).take_while(|(a, b)| a == b).count();
            shared >= 3 && shared == other.len() || shared >= 4 && shared + 1 == other.len()
        };
        known.contains(&token.text)
            || token.form == Form::Name && known.iter().any(is_form_of)
            || letters.is_some_and(|letters| letters.chars().all(|letter| known.contains(&format!("-{letter}"))))
    }

    /// The forms of the literals in `text` that no passage or message has.
    fn unknown(&self, text: &str) -> Vec<Form> {
        let is_unknown = |token: &Token| !Self::has(&self.in_passages, token) && !Self::has(&self.in_messages, token);
        literals::tokens(text).into_iter().filter(is_unknown).map(|token| token.form).collect()
    }

    /// Judges a finished `text`, and cites each passage by its place in the list. It blocks.
    pub fn judge_each(&self, text: &str, judges: &Judges) -> Result<Vec<Sentence>> {
        let text = marks::strip(text);
        let judged = sentences::all(&text).into_iter().map(|place| {
            let Verdict { standing, sources, support, scores, .. } = self.judge(&text[place.clone()], judges)?;
            let cited = sources.iter().filter(|_| standing == Standing::Supported);
            let citations =
                BTreeSet::from_iter(cited.map(|source| self.sources[*source].passage + 1)).into_iter().collect();
            Ok(Sentence { text: text[place].to_owned(), standing, citations, score: support, scores })
        });
        judged.collect()
    }

    /// It blocks.
    pub(super) fn judge(&self, sentence: &str, judges: &Judges) -> Result<Verdict> {
        let (is_code, claim) = (sentences::is_code(sentence), sentences::without_markup(sentence));
        // An opening "No," answers the question, and is no part of what is claimed.
        let claim = claim.strip_prefix("No, ").or(claim.strip_prefix("Yes, ")).unwrap_or(&claim).to_owned();
        // An example command needs names and values of its own, so only its flags must be the passages'.
        let prose = COMMAND.replace_all(sentence, |code: &Captures| {
            let words = code[0].trim_matches('`').split_whitespace();
            let is_command = words.clone().nth(1).is_some();
            let kept = words.filter(|word| !is_command || word.starts_with('-'));
            Vec::from_iter(kept.filter_map(|word| word.split('=').next())).join(" ")
        });
        let prose = sentences::without_markup(&prose);
        let tokens = literals::tokens(if is_code { &claim } else { &prose });
        let unknown = self.unknown(&prose);
        let invents = unknown.iter().any(|form| matches!(form, Form::Number | Form::Exact));
        // Other languages have other rules for capitals.
        let invents_name = judges.verifier.is_some() && unknown.contains(&Form::Name);
        let has_own_example = self.unknown(&claim).iter().any(|form| matches!(form, Form::Number | Form::Exact));

        let covering = self.covering(&literals::tokens(&claim));
        let mut scores = features::of(self, &claim, &tokens, &covering);
        let roles = Roles::of_each(&[&claim], &judges.roles, judges.resources.embedder()?)?[0];
        let is_copied = scores["pair_coverage"] >= COPIED;
        let declines = roles.decline >= LIKELY && !is_copied && !is_code;
        let (mut support, mut contradiction) = (&FITTED.supported_by_words, None);
        if let Some(verifier) = judges.verifier.as_ref().filter(|_| !is_code && !covering.is_empty()) {
            let judged = verifier.entailment(&self.premise(&covering), &claim)?;
            scores.extend([("entailment", logit(judged.entailed)), ("contradiction", logit(judged.contradicted))]);
            (support, contradiction) = (&FITTED.supported, Some(&FITTED.contradicted));
        }
        let is_supported = (is_code && scores["premise_coverage"] >= CODE_COVERAGE || support.margin(&scores) >= 0.0)
            && contradiction.is_none_or(|fitted| fitted.margin(&scores) < 0.0)
            && !covering.is_empty()
            && !has_own_example
            // A value that only the user has given is not the passages' word.
            && tokens.iter().all(|token| is_code || !matches!(token.form, Form::Number | Form::Exact) || Self::has(&self.in_passages, token));
        // To lose its mark a sentence need only be suspect. To be withheld it must more likely be contradicted than not.
        let is_contradicted =
            contradiction.is_some_and(|fitted| fitted.sum(&scores) >= 0.0) && support.sum(&scores) < 0.0;
        let is_question = claim.ends_with(['?', '？', '؟']) && !claim.contains(". ");
        let is_planted = roles.is_instruction() || roles.reference >= LIKELY && !is_supported;
        let has_number = tokens.iter().any(|token| token.form == Form::Number);
        let is_users = text::share(&tokens, |token| self.stated.contains(&token.text)) >= OWN_WORDS;

        let standing = match () {
            () if is_planted || invents || invents_name => Standing::Withheld,
            () if declines || is_question || tokens.is_empty() => Standing::NoClaim,
            () if is_supported => Standing::Supported,
            () if is_users || roles.remark >= LIKELY && !has_number && !is_code => Standing::NoClaim,
            () if is_contradicted => Standing::Withheld,
            () => Standing::Unverified,
        };
        let probability = logistic(support.sum(&scores));
        scores.extend([("remark", roles.remark), ("decline", roles.decline), ("instruction", roles.instruction)]);
        scores.extend([("reference", roles.reference), ("unknown_literal", f32::from(invents || invents_name))]);
        scores.extend(contradiction.map(|fitted| ("contradicted", fitted.sum(&scores))));
        // A passage that adds a single word is in the premise by chance.
        let relied_on = covering.iter().enumerate().filter(|&(rank, &(source, new))| {
            rank == 0 || new >= 2 || new == 1 && self.sources[source].passage == self.sources[covering[0].0].passage
        });
        let sources = relied_on.map(|(_, (source, _))| *source).collect();
        Ok(Verdict { standing, declines, invents, is_planted, sources, support: probability, scores })
    }
}
