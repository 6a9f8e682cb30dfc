//! What the model is told to do for each action. The task of an answer is the method's `citing-instruction`.

use crate::backbone::Prompt;
use crate::decide::Decision;
use crate::plan::Plan;
use crate::record::Action;

/// The task for passages that the reply will not be checked against.
const UNCHECKED: &str = "Use the documents above where they help with my message.";
const PLAIN: &str = "Answer my message from the documents above. If they do not have the answer, say so.";
const SUMMARISE: &str = "Do as I ask from the documents above, in a few plain sentences for each. Give their main facts, \
    keep close to their wording, and add nothing of your own.";
const REFUSE: &str = "My documents do not have this, so do not answer it and do not guess. In your own voice, tell me in \
    one or two sentences that you could not find it in the documents.";
const TELL_APART: &str = "If one document replaces another, go by the current one unless I ask otherwise. If several \
    could be meant, give the answer of each.";
const ACKNOWLEDGE: &str = "I am upset, so begin with one short sentence of sympathy.";
const VOTE: &str = "Do the documents above contain the answer to my message? Reply Yes or No.";
/// The replies to [`vote_on`], the one that means "they answer" first.
pub(crate) const VOTES: [&str; 2] = ["Yes", "No"];

/// Empty for an ordinary reply.
pub(super) fn task(plan: &Plan, decision: &Decision, is_upset: bool, has_parallels: bool) -> String {
    let task = match (decision.action, &plan.method.citing_instruction) {
        (Action::NotFound, _) => REFUSE,
        _ if !decision.gives_passages => return String::new(),
        (_, None) if plan.always_gives_passages() => PLAIN,
        (_, None) => return String::new(),
        (Action::Answer, Some(task)) if !plan.unchecked => task,
        (Action::Summarise, _) if !plan.unchecked => SUMMARISE,
        _ => return UNCHECKED.to_owned(),
    };
    let tells_apart = has_parallels && decision.action == Action::Answer;
    let parts = [Some(task), tells_apart.then_some(TELL_APART), is_upset.then_some(ACKNOWLEDGE)];
    Vec::from_iter(parts.into_iter().flatten()).join(" ")
}

/// `prompt`, asking whether its passages answer in place of what it asks. Only their ends differ, so a backbone that caches
/// reads the passages once for both.
pub(crate) fn vote_on(prompt: &Prompt) -> Prompt {
    let mut prompt = prompt.clone();
    if let Prompt::Conversation(conversation) = &mut prompt {
        conversation.task = VOTE.to_owned();
    }
    prompt
}
