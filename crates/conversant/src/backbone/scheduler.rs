//! The thread that owns a local model's batch: between steps it takes in new work and drops abandoned work.

use std::collections::HashMap;
use std::sync::mpsc::Receiver;

use conversant_nn::{Batcher, Decoding, Encoded, Output};
use futures::channel::mpsc::UnboundedSender;
use futures::channel::oneshot;

use super::{Piece, StopSignal};
use crate::{Result, Usage};

pub(super) enum Order {
    Run(Vec<Job>),
    Choose(Choice),
    ClearCache,
}

/// A request for the logits of some tokens after a prompt.
pub(super) struct Choice {
    pub owner: u64,
    pub prompt: Vec<u32>,
    pub options: Vec<u32>,
    pub logits: oneshot::Sender<Result<Vec<f32>>>,
}

pub(super) struct Job {
    pub owner: u64,
    pub prompt: Encoded,
    pub decoding: Decoding,
    pub stop: StopSignal,
    pub pieces: UnboundedSender<Result<Piece>>,
}

impl Job {
    /// A reader that has gone is noticed before the next step.
    fn send(&self, piece: Result<Piece>) {
        let _ = self.pieces.unbounded_send(piece);
    }
}

/// Returns when the queue is closed and all its work is done.
pub(super) fn run(mut batcher: Batcher, queue: &Receiver<Order>) {
    let (mut active, mut choices) = (HashMap::new(), HashMap::new());
    loop {
        let Ok(awaited) = batcher.is_idle().then(|| queue.recv()).transpose() else { return };
        for order in awaited.into_iter().chain(queue.try_iter()) {
            let jobs = match order {
                Order::Run(jobs) => jobs,
                Order::Choose(Choice { owner, prompt, options, logits }) => {
                    match batcher.add_choice(owner, prompt, options) {
                        Ok(id) => drop(choices.insert(id, logits)),
                        Err(error) => drop(logits.send(Err(error.into()))),
                    }
                    continue;
                }
                Order::ClearCache => {
                    batcher.clear_cache();
                    continue;
                }
            };
            for job in jobs {
                match batcher.add_for(job.owner, job.prompt.tokens.clone(), job.decoding.clone()) {
                    Ok(id) => drop(active.insert(id, job)),
                    Err(error) => job.send(Err(error.into())),
                }
            }
        }
        active.extract_if(|_, job| job.pieces.is_closed()).for_each(|(id, _)| batcher.cancel(id));
        choices.extract_if(|_, logits| logits.is_canceled()).for_each(|(id, _)| batcher.cancel(id));
        active.iter().filter(|(_, job)| job.stop.is_stopped()).for_each(|(id, _)| batcher.end_soon(*id));

        for (id, output) in batcher.step() {
            if let Some(chooser) = choices.remove(&id) {
                match output {
                    Output::Logits(logits) => drop(chooser.send(Ok(logits))),
                    Output::Failed(error) => drop(chooser.send(Err(error.into()))),
                    Output::Text(_) | Output::Finished(_) => unreachable!("a choice writes nothing"),
                }
                continue;
            }
            let job = &active[&id];
            let is_last = !matches!(output, Output::Text(_));
            job.send(match output {
                Output::Text(text) => Ok(Piece::Text(text)),
                Output::Logits(_) => unreachable!("only a choice ends with logits"),
                Output::Failed(error) => Err(error.into()),
                Output::Finished(finish) => Ok(Piece::End(Usage {
                    prompt: job.prompt.text.clone(),
                    prompt_tokens: job.prompt.tokens.len(),
                    cached_tokens: finish.cached_tokens,
                    output_tokens: finish.tokens.len(),
                    finish: finish.reason,
                    diverted: false,
                    copied: Vec::new(),
                })),
            });
            if is_last {
                active.remove(&id);
            }
        }
    }
}
