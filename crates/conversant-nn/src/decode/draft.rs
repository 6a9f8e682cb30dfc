//! Guesses a reply's next tokens: from what followed its last ones before, or by a much smaller model. One pass then
//! serves several tokens. Each is still picked from its own logits, so a guess never changes the reply.

use rten_simd::SimdOp;
use rten_vecmath::{MaxNum, Softmax};

use super::search::Sequence;
use crate::{LanguageModel, Result, Step};

/// A guess after a match this long fills two tiles of the product's rows, and after a shorter one at most one.
const LONGEST_MATCH: usize = 6;
const USUAL_GUESS: usize = 5;
/// After a match of one token. It is made only in a pass with room to spare, and while such guesses pay.
const BOLD_GUESS: usize = 2;
/// The bold guesses that may fail at the start, and after each that was right.
const CREDIT: usize = 4;

/// The small model must first read the prompt, which a reply that ends before this would not repay.
const TOKENS_BEFORE_MODEL: usize = 6;
/// It reads a long prompt so many tokens at a time, between the reply's tokens, so that the reply does not stall.
const CATCHING_UP: usize = 256;
const MODEL_GUESS: usize = 4;
/// Its guess ends once it gives the whole of it less than this chance.
const LEAST_CHANCE: f32 = 0.3;

pub(super) struct Drafter {
    prompt: Vec<u32>,
    credit: usize,
    was_bold: bool,
}

impl Drafter {
    pub fn new(prompt: &[u32]) -> Self {
        Self { prompt: prompt.to_vec(), credit: CREDIT, was_bold: false }
    }

    /// Adds at most `most` tokens to `sequence`, and returns how many. A `model` guesses where the text has no good match.
    pub fn extend(&mut self, sequence: &mut Sequence, most: usize, model: Option<&LanguageModel>) -> Result<usize> {
        let (known, guess) = (sequence.tokens.len(), self.guess(sequence.reply(), most));
        match model.filter(|_| guess.len() < USUAL_GUESS.min(most) && sequence.reply().len() >= TOKENS_BEFORE_MODEL) {
            Some(model) => guess_by(model, sequence, most.min(MODEL_GUESS))?,
            None => sequence.tokens.extend(guess),
        }
        Ok(sequence.tokens.len() - known)
    }

    /// Of equal matches, the latest counts.
    fn guess(&mut self, reply: &[u32], most: usize) -> Vec<u32> {
        // With the prompt's last token, a reply's opening matches those of earlier replies.
        let newest_first = &reply.iter().rev().chain(self.prompt.last().filter(|_| !reply.is_empty()));
        let matches = [&self.prompt, reply].into_iter().flat_map(|text| {
            (1..text.len()).map(move |end| {
                let pairs = text[..end].iter().rev().zip(newest_first.clone()).take(LONGEST_MATCH);
                (pairs.take_while(|(earlier, last)| earlier == last).count(), &text[end..])
            })
        });
        let (len, next) = matches.max_by_key(|&(len, _)| len).unwrap_or_default();
        self.was_bold = len == 1 && self.credit > 0 && most > USUAL_GUESS;
        let count = match len {
            0 | 1 => BOLD_GUESS * usize::from(self.was_bold),
            LONGEST_MATCH => most,
            _ => USUAL_GUESS.min(most),
        };
        next[..next.len().min(count)].to_vec()
    }

    /// How many tokens of the last guess were `right`.
    pub fn hear(&mut self, right: usize) {
        self.credit = if right > 0 { CREDIT } else { self.credit - usize::from(self.was_bold) };
    }
}

fn guess_by(model: &LanguageModel, Sequence { tokens, draft_cache, .. }: &mut Sequence, most: usize) -> Result<()> {
    let (cache, mut chance) = (draft_cache.get_or_insert_with(|| model.empty_cache()), 1.0);
    if let Some(part) = tokens[cache.tokens()..tokens.len() - 1].get(..CATCHING_UP).filter(|_| most > 0) {
        return model.forward(&mut [Step { tokens: part, cache, predictions: 1 }]).map(drop);
    }
    for _ in 0..most {
        let step = Step { tokens: &tokens[cache.tokens()..], cache, predictions: 1 };
        let mut logits = model.forward(&mut [step])?.remove(0);
        let shares = Softmax::new_mut(&mut logits).dispatch();
        let largest = MaxNum::new(&*shares).dispatch();
        let Some(token) = shares.iter().position(|&share| share == largest) else { break };
        tokens.push(token as u32);
        chance *= largest;
        if chance < LEAST_CHANCE {
            break;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROMPT: [u32; 16] = [1, 2, 3, 4, 5, 6, 7, 9, 2, 3, 8, 8, 8, 8, 8, 8];

    #[test]
    fn the_longest_match_is_continued() {
        for (reply, most, want) in [
            (&[4][..], 9, &[5, 6][..]),
            (&[4], 3, &[]),
            (&[2, 3], 9, &[8; 5]),
            (&[1, 2, 3], 9, &[4, 5, 6, 7, 9]),
            (&[1, 2, 3], 2, &[4, 5]),
            (&[1, 2, 3, 4, 5, 6], 7, &[7, 9, 2, 3, 8, 8, 8]),
            (&[20, 21, 22, 20, 21], 9, &[22, 20, 21]),
            (&[8], 9, &[8]),
            (&[], 9, &[]),
        ] {
            assert_eq!(Drafter::new(&PROMPT).guess(reply, most), want, "{reply:?}");
        }
    }

    #[test]
    fn bold_guesses_stop_when_they_keep_failing_and_return_after_a_right_one() {
        let mut drafter = Drafter::new(&PROMPT);
        let lengths = [0, 0, 0, 0, 0, 1, 0].map(|right| (drafter.guess(&[4], 9).len(), drafter.hear(right)).0);
        assert_eq!(lengths, [2, 2, 2, 2, 0, 0, 2]);
    }
}
