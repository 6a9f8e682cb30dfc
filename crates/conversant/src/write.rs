//! Chooses how a reply is written: from passages and checked, in the ordinary way, or as a refusal.

use crate::cite::{self, Written};
use crate::compose::compose;
use crate::documents::Consulted;
use crate::memory::identity;
use crate::plan::Plan;
use crate::{
    Backbone, Dialogue, Dropped, Event, Exploration, Grounding, Injection, Origin, Prompt, Request, Result, converse,
};

/// Generates and checks the reply. Its calls, and what its prompt left out, join those of what was `found`.
pub(crate) async fn write(
    plan: &Plan,
    backbone: &dyn Backbone,
    dialogue: &Dialogue,
    found: &mut Exploration,
    (prompt, mut left_out): (Prompt, Vec<Dropped>),
    show: &mut impl FnMut(Event),
) -> Result<Written> {
    let (user, message) = (identity(dialogue)?, dialogue.last_of_user().map_or("", |(_, text)| text));
    let failing = if backbone.knows_about(message) { Consulted::Nothing } else { found.consulted.failing() };
    // The paper's methods keep whatever the model writes, and so does a reply that must be left as it is.
    let guarded = plan.method.injection == Injection::Late && plan.method.shots == 0 && !plan.unchecked;
    // A cached prompt holds passages, so it must not serve a caller with another collection.
    let owner = plan.collection.as_ref().map(|collection| format!("{}\n{collection}", user.unwrap_or_default()));
    let request = |prompt| Request::new(prompt, plan.reply.clone(), owner.as_deref().or(user));
    let mut written = match std::mem::take(&mut found.consulted) {
        Consulted::NotFound(_) => Written::not_found(),
        Consulted::Evidence(evidence) if plan.checks => cite::answer(backbone, request(prompt), evidence, show).await?,
        Consulted::Overview(documents, openings) if plan.checks => cite::overview(documents, openings, show),
        _ => converse::reply(backbone, request(prompt), guarded, show).await?,
    };
    found.calls.append(&mut written.calls);
    let was_asked = matches!(failing, Consulted::NotFound(_));
    if written.grounding == Grounding::NotFound && (plan.answers_anyway || !was_asked) {
        let own = Vec::from_iter(found.knowledge.iter().filter(|found| found.origin != Origin::Retrieved).cloned());
        let prompt;
        (prompt, left_out) = compose(backbone, plan, dialogue, &own, &Consulted::Nothing, &found.shots)?;
        let reply = converse::reply(backbone, request(prompt), guarded, show).await?;
        written = Written { grounding: if was_asked { Grounding::NotFound } else { Grounding::None }, ..reply };
    }
    match (failing, written.grounding) {
        (Consulted::NotFound(related), Grounding::NotFound) if !plan.answers_anyway => {
            written.refuse(related.as_ref(), message, show);
        }
        (Consulted::Background(passage), Grounding::None) if plan.checks => written.add_aside(&passage, show),
        _ => {}
    }
    found.calls.append(&mut written.calls);
    found.dropped.extend(left_out);
    Ok(written)
}
