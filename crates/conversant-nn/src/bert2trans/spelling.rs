//! Turns tokens back into writing. BERT's tokens have no spaces, and often no capitals or accents. What was copied
//! takes them from the source, and the rest from the habits of the replies that the model learnt.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Source;
use super::whole_words::Lexicon;
use crate::text::Word;

/// How the training replies are written.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) struct Spelling {
    /// Each word's usual form inside a sentence.
    forms: BTreeMap<String, String>,
    /// And at the start of one.
    openings: BTreeMap<String, String>,
    /// Whether two words touch, by `left right`. Either side may be empty, for any word of letters or digits.
    touching: BTreeMap<String, bool>,
    starts_with_capitals: bool,
    /// The words that the model may write without copying them: those of one token, and those that came twice.
    pub words: Lexicon,
}

/// A word of a reply, and where the copy gate took it from: a token of the source.
pub(super) type Chosen = (Word, Option<usize>);

/// Punctuation, a Chinese character or the like.
fn is_mark(word: &Word) -> bool {
    let mut characters = word.normal.chars();
    characters.next().is_some_and(|first| !first.is_ascii_alphanumeric()) && characters.next().is_none()
}

fn starts_a_sentence(before: Option<&Word>) -> bool {
    before.is_none_or(|before| [".", "!", "?", "¶"].contains(&&*before.normal))
}

/// The keys of `touching` for a pair, the most exact first.
fn pair_keys<'a>(left: &'a Word, right: &'a Word) -> Vec<String> {
    let class = |word: &'a Word| if word.normal.bytes().all(|byte| byte.is_ascii_digit()) { "0" } else { &word.normal };
    let loose = if is_mark(right) { format!(" {}", right.normal) } else { format!("{} ", left.normal) };
    if is_mark(left) || is_mark(right) { vec![format!("{} {}", class(left), class(right)), loose] } else { Vec::new() }
}

/// `word` with a capital first letter.
pub fn capitalized(word: &str) -> String {
    let mut characters = word.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

impl Spelling {
    pub fn learn<'a>(replies: impl Iterator<Item = (&'a str, &'a [Word])>) -> Self {
        let mut forms = [(); 2].map(|()| HashMap::<_, BTreeMap<_, u32>>::new());
        let (mut touching, mut capitals) = (HashMap::<_, [u32; 2]>::new(), 0);
        let mut counts = HashMap::<_, usize>::new();
        for (text, words) in replies {
            words.iter().for_each(|word| *counts.entry(&word.tokens).or_default() += 1);
            capitals += if text.starts_with(char::is_uppercase) { 1 } else { -1 };
            for (at, word) in words.iter().enumerate() {
                let (before, form) = (words[..at].last(), &text[word.place.clone()]);
                let forms = &mut forms[usize::from(starts_a_sentence(before))];
                *forms.entry(&word.normal).or_default().entry(form).or_default() += 1;
                for (before, key) in
                    before.iter().flat_map(|before| pair_keys(before, word).into_iter().map(move |key| (before, key)))
                {
                    touching.entry(key).or_default()[usize::from(before.place.end == word.place.start)] += 1;
                }
            }
        }
        let usual = |forms: BTreeMap<&str, u32>| {
            forms.into_iter().max_by_key(|&(_, count)| count).map(|(form, _)| form.to_owned())
        };
        let [forms, openings] =
            forms.map(|all| all.into_iter().filter_map(|(word, forms)| Some((word.clone(), usual(forms)?))).collect());
        let touching = touching.into_iter().filter(|(_, [apart, together])| apart + together > 1);
        Self {
            forms,
            openings,
            touching: touching.map(|(key, [apart, together])| (key, together > apart)).collect(),
            starts_with_capitals: capitals > 0,
            words: counts
                .into_iter()
                .filter(|&(word, count)| word.len() == 1 || count > 1)
                .map(|(word, _)| word.clone())
                .collect(),
        }
    }

    /// The text of a `reply`, and the parts of it that were copied.
    pub fn write(&self, reply: &[Chosen], source: &Source) -> (String, Vec<Range<usize>>) {
        let (origins, mut text, mut copied) = (origins(reply, source), String::new(), Vec::<Range<usize>>::new());
        let (mut before, mut was_copied) = (None::<&Word>, false);
        for (at, (word, pointed)) in reply.iter().enumerate() {
            let [previous, origin, next] =
                [at.wrapping_sub(1), at, at + 1].map(|at| origins.get(at).copied().flatten());
            let touches_before =
                |index: usize| index > 0 && source.words[index - 1].1.place.end == source.words[index].1.place.start;
            let follows = origin.filter(|&origin| previous.is_some_and(|previous| previous + 1 == origin));
            let leads = origin.filter(|&origin| next == Some(origin + 1));
            let form =
                self.form(word, origin.map(|origin| (source, origin)), pointed.is_some(), starts_a_sentence(before));
            if form.is_empty() {
                continue;
            }
            // A mark that opens a copied run, as in `/dev` or `--all`, keeps the space before it.
            let is_near_a_copy = was_copied || reply[at..].iter().take(3).any(|(_, pointed)| pointed.is_some());
            let touches = match (follows.or(leads.filter(|_| is_mark(word))).filter(|_| is_near_a_copy), before) {
                (_, None) => true,
                (Some(origin), _) => touches_before(origin),
                (None, Some(before)) => self.touch(before, word),
            };
            text.extend((!touches).then_some(' '));
            match copied.last_mut() {
                Some(run) if pointed.is_some() && was_copied && follows.is_some() => run.end = text.len() + form.len(),
                _ => copied.extend(pointed.map(|_| text.len()..text.len() + form.len())),
            }
            text += &form;
            (before, was_copied) = (Some(word), pointed.is_some());
        }
        copied.retain(|run| text[run.clone()].contains(char::is_alphanumeric));
        (text, copied)
    }

    fn touch(&self, left: &Word, right: &Word) -> bool {
        let known = pair_keys(left, right).iter().find_map(|key| self.touching.get(key).copied());
        known.unwrap_or_else(|| {
            is_mark(right) && !"([{".contains(&right.normal) || is_mark(left) && "([{'/-_@".contains(&left.normal)
        })
    }

    fn form(&self, word: &Word, origin: Option<(&Source, usize)>, is_copied: bool, is_first: bool) -> String {
        let usual = self.openings.get(&word.normal).filter(|_| is_first).or(self.forms.get(&word.normal));
        let Some((source, at)) = origin.filter(|_| is_copied || usual.is_none()) else {
            let is_raised = is_first && self.starts_with_capitals && !self.openings.contains_key(&word.normal);
            return usual
                .filter(|&usual| !is_raised || *usual != word.normal)
                .cloned()
                .unwrap_or_else(|| if is_raised { capitalized(&word.normal) } else { word.normal.clone() });
        };
        let (first_token, original) = &source.words[at];
        let before = source.words[..at].last().filter(|(first, word)| first + word.tokens.len() == *first_token);
        let (written, was_first) =
            (&source.text[original.place.clone()], starts_a_sentence(before.map(|(_, word)| word)));
        // The capital that opens a sentence, there or here, is no part of the word.
        let differs_by_place = |usual: &&String| match (was_first, is_first) {
            (true, false) => capitalized(usual) == written,
            (false, true) => capitalized(written) == **usual && self.openings.contains_key(&word.normal),
            _ => false,
        };
        usual.filter(differs_by_place).map_or(written, String::as_str).to_owned()
    }
}

/// For each word of the `reply`, the index of the same word in the source. Of several, it is the one that starts the
/// longest run in common, and then the one that the gate pointed at.
fn origins(reply: &[Chosen], source: &Source) -> Vec<Option<usize>> {
    let mut origins = Vec::new();
    while let Some((_, pointed)) = reply.get(origins.len()) {
        let rest = &reply[origins.len()..];
        let run = |at: usize| {
            rest.iter().zip(&source.words[at..]).take_while(|(own, other)| own.0.tokens == other.1.tokens).count()
        };
        let runs = (0..source.words.len()).rev().map(|at| (run(at), Some(source.words[at].0) == *pointed, at));
        match runs.max_by_key(|&(len, is_pointed, _)| (len, is_pointed)) {
            Some((len @ 1.., _, at)) => origins.extend((at..at + len).map(Some)),
            _ => origins.push(None),
        }
    }
    origins
}
