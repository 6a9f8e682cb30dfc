//! What raters are asked: KnowEE's scales for one reply, or Bert2trans's choice between two.

use serde::{Deserialize, Serialize};

/// How replies are rated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// One reply at a time, on numbered scales.
    Scales,
    /// Two replies side by side, with ties.
    Pairs,
}

/// One question about a reply.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Criterion {
    /// Its key in a rating.
    pub name: &'static str,
    /// What the rater reads.
    pub question: &'static str,
    /// The labels of the answers 0, 1 and so on.
    pub answers: &'static [&'static str],
}

const FIVE: &[&str] = &["Not at all", "A little", "Somewhat", "Mostly", "Fully"];
const THREE: &[&str] = &["No", "Partly", "Yes"];
const CHOICE: &[&str] = &["Reply A", "Tie", "Reply B"];

pub(crate) const SCALES: [Criterion; 7] = [
    Criterion { name: "coherence", question: "Does the reply follow from the conversation?", answers: FIVE },
    Criterion { name: "informativeness", question: "Does it bring information?", answers: FIVE },
    Criterion { name: "fluency", question: "Is it grammatical and natural?", answers: FIVE },
    Criterion { name: "empathy", question: "Does it suit how the speaker feels?", answers: THREE },
    Criterion {
        name: "personality",
        question: "Is it true to what each speaker has said of themselves?",
        answers: THREE,
    },
    Criterion { name: "theme", question: "Does it keep to the theme?", answers: THREE },
    Criterion { name: "hallucination", question: "Does it state anything false or made up?", answers: THREE },
];

pub(super) const PAIRS: [Criterion; 2] = [
    Criterion {
        name: "appropriateness",
        question: "Which reply is better in content, grammar and logic?",
        answers: CHOICE,
    },
    Criterion { name: "informativeness", question: "Which brings more beyond what was already said?", answers: CHOICE },
];
