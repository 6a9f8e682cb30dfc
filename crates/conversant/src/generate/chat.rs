//! An ordinary reply, which no document is asked to back.

use super::Reply;
use crate::backbone::collect;
use crate::verify::echo::{EchoFilter, wants_a_copy};
use crate::verify::looping::is_looping;
use crate::verify::recital::RecitalFilter;
use crate::{Backbone, Call, Event, Prompt, Request, Result, Stage, StopReason, StopSignal};

/// The last try is shown even if it is an echo.
const TRIES: usize = 4;
const RETRY_TEMPERATURE_STEP: f32 = 0.35;
const RETRY_INSTRUCTION: &str = " Say something new.";

/// A `filtered` reply ends before it recites its notes or once it loops, and is written again if it had nothing else to
/// say, or if it only repeats the conversation.
pub(super) async fn write(
    backbone: &dyn Backbone,
    mut request: Request,
    filtered: bool,
    reply: &mut Reply,
    show: &mut impl FnMut(Event),
) -> Result<()> {
    for attempt in 1.. {
        let (mut echo, mut recital, stop) = (EchoFilter::default(), None, StopSignal::default());
        let mut may_loop = true;
        if let (Prompt::Conversation(conversation), true) = (&request.prompt, filtered) {
            // A caller with a model of its own has no need of these.
            if conversation.relay.is_none() {
                echo = EchoFilter::new(conversation);
                may_loop = conversation.messages.last().is_some_and(|last| wants_a_copy(&last.content));
            }
            recital =
                conversation.messages.last().filter(|last| !last.notes.is_empty()).map(|_| RecitalFilter::default());
        }
        let pass_on = |event: Event| {
            let Event::Text(text) = event else { return show(event) };
            let text = recital.as_mut().map_or_else(|| text.to_owned(), |recital| recital.push(text));
            reply.say(&echo.push(&text), show);
            if recital.as_ref().is_some_and(|recital| recital.has_recited) || !may_loop && is_looping(&reply.text) {
                stop.stop();
            }
        };
        let sent = Request { stop: stop.clone(), ..request.clone() };
        let (output, usage) = collect(backbone.submit(vec![sent]).remove(0), pass_on).await?;
        let RecitalFilter { held, has_recited } = recital.unwrap_or_default();
        reply.say(&echo.push(&held), show);
        reply.ran_out = usage.finish == StopReason::Length && !has_recited;
        reply.calls.push(Call { stage: Stage::Reply, kind: None, usage, output });

        let (is_echo, rest) = (echo.is_echo(), echo.release());
        let has_failed = is_echo || has_recited && reply.text.is_empty() && rest.is_empty();
        if !has_failed || attempt == TRIES || !vary(&mut request, has_recited, backbone)? {
            reply.say(&rest, show);
            break;
        }
    }
    Ok(())
}

/// Changes `request` so that it gets another reply. Returns whether it still fits.
fn vary(request: &mut Request, has_recited: bool, backbone: &dyn Backbone) -> Result<bool> {
    let Request { prompt, decoding, .. } = request;
    match prompt {
        Prompt::Conversation(conversation) if has_recited => {
            conversation.messages.iter_mut().for_each(|message| message.notes.clear())
        }
        Prompt::Conversation(conversation) if decoding.temperature == 0.0 => {
            conversation.instruction += RETRY_INSTRUCTION;
        }
        _ => {
            decoding.beams = 1;
            decoding.temperature = (decoding.temperature + RETRY_TEMPERATURE_STEP).min(2.0);
            decoding.seed = decoding.seed.map(|seed| seed.wrapping_add(1));
        }
    }
    Ok(backbone.room(prompt)? > 0)
}
