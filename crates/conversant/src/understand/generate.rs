//! KnowEE's exploration (section 3.2): the backbone writes the knowledge after seeing the nearest examples.

use conversant_nn::capitalized;
use futures::future::try_join_all;

use super::Answer;
use super::neighbours::Nearest;
use super::query::Query;
use crate::backbone::{collect, fit};
use crate::{Backbone, Call, Decoding, Dropped, FewShot, Prompt, Request, Result, Stage};

/// An answer for each query, from one batch of calls.
pub(super) async fn all(
    backbone: &dyn Backbone,
    seed: Option<u64>,
    user: Option<&str>,
    queries: &[(&Query<'_>, Nearest)],
) -> Result<(Vec<Answer>, Vec<Call>)> {
    let (mut answers, mut requests, mut asked) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (query, nearest)) in queries.iter().enumerate() {
        let (prompt, dropped) = fitted_prompt(backbone, query, nearest)?;
        answers.push(Answer { dropped, ..Answer::default() });
        if let Some(prompt) = prompt {
            requests.push(Request::new(prompt, Decoding { seed, ..query.kind.decoding() }, user));
            asked.push(index);
        }
    }
    let outputs = try_join_all(backbone.submit(requests).into_iter().map(|stream| collect(stream, |_| {}))).await?;
    let mut calls = Vec::new();
    for (index, (output, usage)) in asked.into_iter().zip(outputs) {
        answers[index].text = output.trim().to_owned();
        calls.push(Call { stage: Stage::Explore, kind: Some(queries[index].0.kind.name.clone()), usage, output });
    }
    Ok((answers, calls))
}

/// No prompt when the query's last turn alone is too long.
fn fitted_prompt(
    backbone: &dyn Backbone,
    Query { kind, turns, .. }: &Query,
    nearest: &Nearest,
) -> Result<(Option<Prompt>, Vec<Dropped>)> {
    let examples_and_turns = |drops: usize| (drops.min(nearest.len()), drops.saturating_sub(nearest.len()));
    let prompt = |drops: usize| {
        let (furthest, oldest) = examples_and_turns(drops);
        Prompt::FewShot(FewShot {
            instruction: format!(
                "Please try to understand the input dialogue history and generate corresponding {} knowledge.",
                kind.label()
            ),
            label: capitalized(kind.label()),
            examples: nearest[..nearest.len() - furthest].to_vec(),
            query: turns[oldest..].join(" "),
        })
    };
    let Some(drops) = fit(backbone, kind.max_tokens, nearest.len() + turns.len() - 1, prompt)? else {
        return Ok((None, vec![Dropped::Exploration { kind: kind.name.clone() }]));
    };
    let (furthest, oldest) = examples_and_turns(drops);
    let examples = (furthest > 0).then(|| Dropped::Examples { kind: kind.name.clone(), count: furthest });
    let turns = (oldest > 0).then(|| Dropped::Turns { kind: Some(kind.name.clone()), count: oldest });
    Ok((Some(prompt(drops)), examples.into_iter().chain(turns).collect()))
}
