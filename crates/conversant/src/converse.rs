//! An ordinary reply, which no document is asked to back.

use crate::backbone::collect;
use crate::cite::Written;
use crate::echo::EchoFilter;
use crate::prompt::NOTES_OPENING;
use crate::{Backbone, Call, Event, Prompt, Request, Result, Stage, StopReason};

/// The last is shown even if it is an echo.
const TRIES: usize = 3;
const RETRY_HEAT: f32 = 0.35;
const RETRY_INSTRUCTION: &str = " Say something new.";

/// A `guarded` reply that only repeats what was said is written again, and one that starts on its notes ends there.
pub(crate) async fn reply(
    backbone: &dyn Backbone,
    mut request: Request,
    guarded: bool,
    show: &mut impl FnMut(Event),
) -> Result<Written> {
    let mut written = Written::default();
    loop {
        let mut filter = EchoFilter::default();
        let mut attempt = request.clone();
        if let (Prompt::Conversation(conversation), true) = (&request.prompt, guarded) {
            filter = EchoFilter::new(conversation);
            let has_notes = conversation.messages.last().is_some_and(|last| !last.notes.is_empty());
            // A server may take no more stop strings than the caller's own.
            attempt.decoding.stop.extend((has_notes && backbone.host().is_none()).then(|| NOTES_OPENING.to_owned()));
        }
        let pass_on = |event: Event| match event {
            Event::Text(text) => written.say(&filter.push(text), show),
            other => show(other),
        };
        let (output, usage) = collect(backbone.submit(vec![attempt]).remove(0), pass_on).await?;
        written.ran_out = usage.finish == StopReason::Length;
        let only_recited = guarded && output.is_empty() && !written.ran_out && request.decoding.stop.is_empty();
        written.calls.push(Call { stage: Stage::Reply, kind: None, usage, output });
        if !(filter.is_echo() || only_recited) || written.calls.len() == TRIES || !vary(&mut request, backbone)? {
            written.say(&filter.release(), show);
            return Ok(written);
        }
    }
}

/// Changes `request` so that it gets another reply. Returns whether it still fits.
fn vary(request: &mut Request, backbone: &dyn Backbone) -> Result<bool> {
    let temperature = &mut request.decoding.temperature;
    match &mut request.prompt {
        Prompt::Conversation(conversation) if *temperature == 0.0 || request.decoding.beams > 1 => {
            conversation.instruction += RETRY_INSTRUCTION;
        }
        _ => {
            *temperature = (*temperature + RETRY_HEAT).min(2.0);
            request.decoding.seed = request.decoding.seed.map(|seed| seed.wrapping_add(1));
        }
    }
    Ok(backbone.room(&request.prompt)? > 0)
}
