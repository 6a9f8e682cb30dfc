//! The copy gate's loss in plain tensor operations, for training on a GPU.

use candle_core::Tensor;

use super::pointer::{LEAST, Pointer, Read};
use crate::Result;
use crate::twins::{Padding, hiding, softmax};

impl Pointer {
    /// Minus the log-probability of each token of the `replies`, each after its row of `states`.
    pub(super) fn twin_surprises(&self, read: &Read, states: &Tensor, replies: &[&[u32]]) -> Result<Tensor> {
        let [source_lengths, reply_lengths] =
            [read.sources, replies].map(|all| Vec::from_iter(all.iter().map(|one| one.len())));
        let (sources, own, device) = (Padding(&source_lengths), Padding(&reply_lengths), states.device());
        let (hidden, longest) = (sources.pad(&read.hidden)?, sources.longest());
        let is_padding = source_lengths.iter().flat_map(|&len| (0..longest).map(move |at| u8::from(at >= len)));
        let mask = hiding(&Tensor::from_iter(is_padding, device)?.reshape(((), 1, longest))?)?;
        let scores = (own.pad(states)?.matmul(&hidden.t()?)? / (states.dim(1)? as f64).sqrt())?;
        let weights = softmax(&scores.broadcast_add(&mask)?)?;
        let (logits, gate) = self.logits_and_gate(&own.unpad(&weights.matmul(&hidden)?)?, states)?;

        let targets = Tensor::new(replies.concat(), device)?.unsqueeze(1)?;
        let mut chance = softmax(&logits)?.gather(&targets, 1)?;
        if let Some(gate) = gate {
            let is_target = read.sources.iter().zip(replies).flat_map(|(source, reply)| {
                reply
                    .iter()
                    .flat_map(move |target| (0..longest).map(move |at| f32::from(source.get(at) == Some(target))))
            });
            let is_target = Tensor::from_iter(is_target, device)?.reshape(((), longest))?;
            let copied = (own.unpad(&weights)? * is_target)?.sum_keepdim(1)?;
            // Beyond this the sigmoid is flat in f32, and the slope of its exponential would overflow.
            let generating = (gate.clamp(-40.0, 40.0)?.neg()?.exp()? + 1.0)?.recip()?;
            chance = (chance * &generating + (copied * (1.0 - generating)?)?)?;
        }
        Ok((chance + f64::from(LEAST))?.log()?.neg()?)
    }
}
