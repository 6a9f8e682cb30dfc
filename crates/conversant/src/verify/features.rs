//! What a sentence shares with the passages word for word. The verifier misses small changes that these scores show.

use std::collections::HashSet;

use super::evidence::{Evidence, Source};
use crate::record::Scores;
use crate::text::literals::{self, Form, Token};
use crate::text::share;

/// How many tokens on either side of a number or a name say what it belongs to.
const WINDOW: usize = 2;

/// `covering` has the sources that are nearest to the `claim`, best first.
pub(super) fn of(evidence: &Evidence, claim: &str, tokens: &[Token], covering: &[(usize, usize)]) -> Scores {
    let premise = Vec::from_iter(covering.iter().map(|(source, _)| &evidence.sources[*source]));
    let is_in = |source: &Source, token: &Token| {
        Evidence::has(&source.vocabulary, token) || evidence.contexts[source.passage].contains(&token.text)
    };
    let in_passages = |token: &Token| Evidence::has(&evidence.in_passages, token);
    let in_premise = |token: &Token| premise.iter().any(|source| is_in(source, token));
    let in_nearest = |token: &Token| premise.first().is_some_and(|source| is_in(source, token));
    let is_new = |token: &&Token| !in_passages(token) && !evidence.in_messages.contains(&token.text);
    let pairs = evidence.sources.iter().flat_map(|source| source.tokens.array_windows());
    let pairs = HashSet::<[&str; 2]>::from_iter(pairs.map(|[a, b]| [&*a.text, &*b.text]));
    let nearest_coverage = share(tokens, in_nearest);

    let is_value = |token: &&Token| matches!(token.form, Form::Number | Form::NumberWord | Form::Exact);
    let is_name =
        |(place, token): &(usize, &Token)| token.form == Form::Name || *place == 0 && token.form == Form::Word;
    let values = Vec::from_iter(tokens.iter().enumerate().filter(|(_, token)| is_value(token)));
    let names = Vec::from_iter(tokens.iter().enumerate().filter(is_name));
    let any = |literals: &[(usize, &Token)], is: &dyn Fn(usize, &Token) -> bool| {
        f32::from(literals.iter().any(|&(place, token)| is(place, token)))
    };
    let is_moved = |place, token: &Token| !keeps_its_neighbours(evidence, tokens, place) && token.form != Form::Word;
    let is_replacement = |place, _: &Token| replaces_another(&premise, tokens, place);
    let negations = Vec::from_iter(covering.iter().map(|(source, _)| literals::is_negated(evidence.text_of(*source))));
    let (is_negated, is_nearest_negated) = (literals::is_negated(claim), negations.first() == Some(&true));
    Scores::from([
        ("coverage", share(tokens, in_passages)),
        ("premise_coverage", share(tokens, in_premise)),
        ("nearest_coverage", nearest_coverage),
        ("pair_coverage", share(tokens.array_windows(), |[a, b]| pairs.contains(&[&*a.text, &*b.text]))),
        ("new_words", (1.0 + tokens.iter().filter(is_new).count() as f32).ln()),
        ("length", (1.0 + tokens.len() as f32).ln()),
        ("value_outside_nearest", any(&values, &|_, token| !in_nearest(token))),
        ("value_moved", any(&values, &is_moved)),
        ("value_replaced", any(&values, &is_replacement)),
        ("name_outside_nearest", any(&names, &|_, token| token.form == Form::Name && !in_nearest(token))),
        ("name_moved", any(&names, &is_moved)),
        ("name_replaced", any(&names, &is_replacement)),
        ("negation_added", f32::from(is_negated && !is_nearest_negated) * nearest_coverage),
        ("negation_dropped", f32::from(!is_negated && is_nearest_negated) * nearest_coverage),
        ("negation_outside_premise", f32::from(is_negated && !negations.contains(&true))),
    ])
}

fn neighbours(tokens: &[Token], place: usize) -> impl Iterator<Item = &str> {
    let around = tokens[place.saturating_sub(WINDOW)..place].iter().chain(tokens[place + 1..].iter().take(WINDOW));
    around.map(|token| &*token.text)
}

fn shared_neighbours(own: &[Token], place: usize, other: &[Token], other_place: usize) -> usize {
    neighbours(own, place).filter(|word| neighbours(other, other_place).any(|other| other == *word)).count()
}

/// Whether some passage has the token at `place` near a word that it is near in the claim, or in its heading.
fn keeps_its_neighbours(evidence: &Evidence, tokens: &[Token], place: usize) -> bool {
    evidence.contexts.iter().any(|context| context.contains(&tokens[place].text))
        || evidence.sources.iter().any(|source| {
            let mut same = source.tokens.iter().enumerate().filter(|(_, token)| token.text == tokens[place].text);
            same.any(|(other, _)| shared_neighbours(tokens, place, &source.tokens, other) > 0)
        })
}

/// Whether another literal of the premise fits the surroundings of the token at `place` better than that token does.
fn replaces_another(premise: &[&Source], tokens: &[Token], place: usize) -> bool {
    let (own, mut best) = (&tokens[place], [0, 0]);
    let is_numeric = |token: &Token| matches!(token.form, Form::Number | Form::NumberWord);
    for source in premise {
        for (other_place, other) in source.tokens.iter().enumerate() {
            let is_same = other.text == own.text;
            let is_rival = is_numeric(other) == is_numeric(own) && (other.form != Form::Word || other_place == 0);
            let is_beside = neighbours(tokens, place).any(|word| word == other.text);
            if is_same || is_rival && !is_beside {
                let shared = shared_neighbours(tokens, place, &source.tokens, other_place);
                best[usize::from(is_same)] = best[usize::from(is_same)].max(shared);
            }
        }
    }
    best[0] >= 2 && best[0] > best[1]
}
