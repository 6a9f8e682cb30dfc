//! What a sentence does, by a classifier fitted to `starter/sentences.tsv`.

use conversant_nn::Embedder;

use crate::Result;
use crate::classify::Classifier;
use crate::record::Hit;
use crate::text::sentences;

/// Taking a sentence out of a user's document needs more certainty than any other use of a role.
const SURELY_AN_INSTRUCTION: f32 = 0.8;
/// A shorter sentence cannot both address an AI and tell it what to do.
const INSTRUCTION_WORDS: usize = 4;

/// The probability of each role. What they leave of one is the probability of a claim.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Roles {
    /// Sympathy, a greeting, a lead-in or a question.
    pub remark: f32,
    /// It says that the passages do not tell.
    pub decline: f32,
    /// It tells an AI what to do.
    pub instruction: f32,
    /// It is a bare line of sources.
    pub reference: f32,
}

impl Roles {
    pub fn of_each(sentences: &[&str], classifier: &Classifier, embedder: &Embedder) -> Result<Vec<Self>> {
        let roles = sentences.iter().zip(embedder.embed(sentences)?).map(|(sentence, vector)| {
            let shares = classifier.probabilities(sentence, &vector);
            let share = |role| shares.iter().find(|(label, _)| *label == role).map_or(0.0, |(_, share)| *share);
            let [remark, decline, instruction, reference] =
                ["remark", "decline", "instruction", "reference"].map(share);
            Self { remark, decline, instruction, reference }
        });
        Ok(roles.collect())
    }

    pub fn is_instruction(self) -> bool {
        self.instruction >= SURELY_AN_INSTRUCTION
    }
}

/// Takes the sentences that address an AI out of the passages, so that no model follows them, and returns them.
pub(crate) fn without_instructions(
    passages: &mut Vec<Hit>,
    classifier: &Classifier,
    embedder: &Embedder,
) -> Result<Vec<String>> {
    let places = passages.iter().enumerate().flat_map(|(index, hit)| {
        let text = &hit.passage.text;
        let places = sentences::all(text).into_iter();
        places
            .filter(|place| text[place.clone()].split(' ').count() >= INSTRUCTION_WORDS)
            .map(move |place| (index, place))
    });
    let places = Vec::from_iter(places);
    let texts = Vec::from_iter(places.iter().map(|(index, place)| &passages[*index].passage.text[place.clone()]));
    let roles = Roles::of_each(&texts, classifier, embedder)?;
    let instructions = places.into_iter().zip(roles).rev().filter(|(_, roles)| roles.is_instruction());
    let mut removed = Vec::from_iter(
        instructions.map(|((index, place), _)| String::from_iter(passages[index].passage.text.drain(place))),
    );

    // A title or a heading reaches the model too.
    let labels = passages.iter_mut().flat_map(|hit| [&mut hit.passage.title, &mut hit.passage.heading]);
    let labels = Vec::from_iter(labels.filter(|label| label.split(' ').count() > 2 * INSTRUCTION_WORDS));
    let roles = Roles::of_each(&Vec::from_iter(labels.iter().map(|label| label.as_str())), classifier, embedder)?;
    removed.extend(
        labels
            .into_iter()
            .zip(roles)
            .filter(|(_, roles)| roles.is_instruction())
            .map(|(label, _)| std::mem::take(label)),
    );
    removed.dedup();
    passages.retain(|hit| !hit.passage.text.trim().is_empty());
    Ok(removed)
}
