//! The thread that owns a local model's batch: between steps it takes in new work and drops abandoned work.

use std::collections::HashMap;
use std::sync::mpsc::Receiver;

use conversant_nn::{Batcher, Decoding, Encoded, Output};
use futures::channel::mpsc::UnboundedSender;

use super::{Enough, Piece, Usage};
use crate::Result;

pub(super) enum Order {
    Run(Vec<Job>),
    ClearCache,
}

pub(super) struct Job {
    pub owner: u64,
    pub prompt: Encoded,
    pub decoding: Decoding,
    pub enough: Enough,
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
    let mut active = HashMap::new();
    loop {
        let Ok(awaited) = active.is_empty().then(|| queue.recv()).transpose() else { return };
        for order in awaited.into_iter().chain(queue.try_iter()) {
            let Order::Run(jobs) = order else {
                batcher.clear_cache();
                continue;
            };
            for job in jobs {
                match batcher.add_for(job.owner, job.prompt.tokens.clone(), job.decoding.clone()) {
                    Ok(id) => drop(active.insert(id, job)),
                    Err(error) => job.send(Err(error.into())),
                }
            }
        }
        active.extract_if(|_, job| job.pieces.is_closed()).for_each(|(id, _)| batcher.cancel(id));
        active.iter().filter(|(_, job)| job.enough.is_said()).for_each(|(id, _)| batcher.end_soon(*id));

        for (id, output) in batcher.step() {
            let job = &active[&id];
            let is_last = !matches!(output, Output::Text(_));
            job.send(match output {
                Output::Text(text) => Ok(Piece::Text(text)),
                Output::Logits(_) => unreachable!(),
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
