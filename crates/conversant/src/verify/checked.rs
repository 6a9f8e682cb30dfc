//! Lets a reply through sentence by sentence, each shown as its standing says.
//!
//! Nothing of an answer is shown before one of its sentences is supported, so a reply that has none can still be replaced.

use std::sync::Arc;

use super::evidence::Verdict;
use super::{Citations, Evidence, Judges};
use crate::Result;
use crate::backbone::PASSAGE_OPENING;
use crate::record::{Scores, Sentence, Standing};
use crate::text::{marks, sentences};

/// What is shown of a reply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Policy {
    /// All but what is withheld.
    Answer,
    /// As for an answer, without unverified claims.
    Strict,
    /// A draft, a translation or the like is the user's to judge. Only a value from nowhere is marked.
    Rework,
    /// Only sentences that make no claim.
    Refusal,
}

pub(crate) struct CheckedReply {
    evidence: Arc<Evidence>,
    judges: Judges,
    policy: Policy,
    keeps_scores: bool,
    /// The start of a sentence that has not ended.
    unfinished: String,
    /// What waits for the first supported sentence.
    held: String,
    /// A lead-in, a heading or a bare "Yes.", which is shown with the next sentence or not at all.
    lead_in: String,
    has_shown: bool,
    /// Whether an opening which says that the passages do not tell ends the attempt to answer.
    pub may_decline: bool,
    pub sentences: Vec<Sentence>,
    pub citations: Citations,
    /// The sentence with which the model said, before any claim, that the passages do not tell.
    pub declined: Option<String>,
    /// Whether the model has begun to repeat itself, or to recite its prompt as a very small one does.
    pub has_derailed: bool,
}

impl CheckedReply {
    pub fn new(evidence: Arc<Evidence>, judges: Judges, policy: Policy, keeps_scores: bool) -> Self {
        Self {
            evidence,
            judges,
            policy,
            keeps_scores,
            unfinished: String::new(),
            held: String::new(),
            lead_in: String::new(),
            has_shown: false,
            may_decline: policy != Policy::Rework,
            sentences: Vec::new(),
            citations: Citations::default(),
            declined: None,
            has_derailed: false,
        }
    }

    /// What may be shown now that `text` has come.
    pub async fn push(&mut self, text: &str) -> Result<String> {
        self.unfinished += text;
        let mut shown = String::new();
        while let Some(end) = sentences::first_end(&self.unfinished) {
            let sentence: String = self.unfinished.drain(..end).collect();
            shown += &self.check(&sentence).await?;
        }
        Ok(shown)
    }

    /// What may be shown at the end. The last words of a reply that was `cut` short count only if they are all there is.
    pub async fn finish(&mut self, cut: bool) -> Result<String> {
        let last = std::mem::take(&mut self.unfinished);
        let shown = if cut && self.has_shown { String::new() } else { self.check(&last).await? };
        Ok(if self.has_shown && !cut && !self.lead_in.ends_with(':') { shown + &self.lead_in } else { shown })
    }

    /// What was held back for want of a supported sentence, if it makes a claim.
    pub fn unverified(&self) -> Option<&str> {
        Some(self.held.trim()).filter(|held| held.contains(marks::UNVERIFIED))
    }

    #[tracing::instrument(name = "verify", skip_all)]
    async fn check(&mut self, written: &str) -> Result<String> {
        let is_code = sentences::is_code(written);
        let written = if is_code { written.into() } else { marks::strip(written) };
        let (text, space) = (written.trim().to_owned(), &written[..written.len() - written.trim_start().len()]);
        if text.is_empty() || self.has_derailed {
            return Ok(String::new());
        }
        // In a loop, a sentence comes for the third time, and after the same sentence as the last two times.
        let previous = self.sentences.last().map(|last| &last.text);
        let repeats =
            self.sentences.array_windows().filter(|[before, one]| Some(&before.text) == previous && one.text == text);
        self.has_derailed = repeats.count() >= 2 && text.contains(char::is_alphabetic) && self.policy != Policy::Rework;
        self.has_derailed |= text.contains(PASSAGE_OPENING);
        let (evidence, judges, sentence) = (Arc::clone(&self.evidence), self.judges.clone(), text.clone());
        let verdict = self.judges.resources.compute(move || evidence.judge(&sentence, &judges)).await?;

        let standing = self.standing(&text, &verdict);
        let is_cited = standing == Standing::Supported;
        let numbers = if is_cited { self.citations.cite_sources(&self.evidence, &verdict.sources) } else { Vec::new() };
        let mark = match standing {
            Standing::Supported => marks::of(&numbers),
            Standing::Unverified if self.policy != Policy::Rework || verdict.invents => marks::UNVERIFIED.to_owned(),
            _ => String::new(),
        };
        let gap = if mark.is_empty() {
            ""
        } else if is_code {
            "\n"
        } else {
            " "
        };
        let marked = format!("{space}{text}{gap}{mark}");
        let leads_in = standing == Standing::NoClaim
            && !matches!(self.policy, Policy::Rework | Policy::Refusal)
            && sentences::is_lead_in(&text);
        let scores = if self.keeps_scores { verdict.scores } else { Scores::new() };
        self.sentences.push(Sentence { text, standing, citations: numbers, score: verdict.support, scores });
        Ok(match standing {
            Standing::Withheld => String::new(),
            _ if leads_in => {
                // An earlier lead-in that is still waiting had all that it introduced withheld.
                let is_orphan =
                    self.sentences.iter().rev().nth(1).is_some_and(|last| last.standing == Standing::Withheld);
                self.lead_in = if is_orphan { marked } else { std::mem::take(&mut self.lead_in) + &marked };
                String::new()
            }
            _ => self.release(&marked, is_cited || matches!(self.policy, Policy::Rework | Policy::Refusal)),
        })
    }

    /// The evidence's verdict, as the policy and the reply so far change it.
    fn standing(&mut self, text: &str, verdict: &Verdict) -> Standing {
        let has_claimed =
            self.sentences.iter().any(|earlier| matches!(earlier.standing, Standing::Supported | Standing::Unverified));
        if verdict.declines && !has_claimed && self.declined.is_none() && self.may_decline {
            self.declined = Some(if verdict.standing == Standing::NoClaim { text.to_owned() } else { String::new() });
            (self.held, self.lead_in) = Default::default();
            return if self.policy == Policy::Refusal { verdict.standing } else { Standing::Withheld };
        }
        match (self.policy, verdict.standing) {
            _ if self.has_derailed => Standing::Withheld,
            (Policy::Rework, Standing::Withheld) if !verdict.is_planted => Standing::Unverified,
            (Policy::Refusal, Standing::NoClaim) => Standing::NoClaim,
            (Policy::Refusal, _) | (Policy::Strict, Standing::Unverified) => Standing::Withheld,
            // After declining, a model goes on to guess. Only what the passages do say is of use.
            (_, Standing::Unverified | Standing::NoClaim) if self.declined.is_some() => Standing::Withheld,
            (_, standing) => standing,
        }
    }

    fn release(&mut self, marked: &str, opens_the_reply: bool) -> String {
        self.held.extend([&std::mem::take(&mut self.lead_in), marked]);
        if !self.has_shown && !opens_the_reply {
            return String::new();
        }
        let held = std::mem::take(&mut self.held);
        if std::mem::replace(&mut self.has_shown, true) { held } else { held.trim_start().to_owned() }
    }
}
