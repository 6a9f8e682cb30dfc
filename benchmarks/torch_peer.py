"""PyTorch in bfloat16."""

import torch
from torch import nn
from transformers import AutoModel, AutoModelForCausalLM

from timing import seconds

EXAMPLES, SOURCE_TOKENS, REPLY_TOKENS = 16, 256, 20


def prompt_rate(model: str, tokens: int, runs: int) -> float:
    network, prompt = AutoModelForCausalLM.from_pretrained(model, dtype="bfloat16"), torch.arange(100, 100 + tokens)
    with torch.inference_mode():
        network(prompt[None, :32])
        return float(tokens / seconds(lambda: network(prompt[None], logits_to_keep=1), runs))


class Bert2trans(nn.Module):  # type: ignore[misc]
    """The shapes of `conversant bench --training`. Attention weights have no dropout there, and so none here."""

    def __init__(self, encoder: str) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(encoder, attention_probs_dropout_prob=0.0, add_pooling_layer=False)
        width, self.words = self.encoder.config.hidden_size, self.encoder.config.vocab_size
        self.layers = nn.ModuleList(nn.TransformerDecoderLayer(width, 8, 2048, batch_first=True) for _ in range(2))
        for layer in self.layers:
            layer.self_attn.dropout = layer.multihead_attn.dropout = 0.0
        self.vocabulary, self.gate = nn.Linear(width, self.words), nn.Linear(2 * width, 1)

    def forward(self, sources: torch.Tensor, replies: torch.Tensor) -> torch.Tensor:
        encoded, states = self.encoder(sources)[0], self.encoder.embeddings(replies.roll(1, 1))
        later = torch.ones(REPLY_TOKENS, REPLY_TOKENS, dtype=torch.bool).triu(1)
        for layer in self.layers:
            states = layer(states, encoded, later, tgt_is_causal=True)
        pointing = torch.softmax(torch.einsum("brw,bsw->brs", states, encoded) * states.size(2) ** -0.5, 2)
        attended = torch.bmm(pointing, encoded)
        surprise = nn.functional.cross_entropy(
            self.vocabulary(attended).flatten(0, 1), replies.flatten(), reduction="none"
        )
        copying = pointing.masked_fill(replies[..., None] != sources[:, None], 0).sum(2).flatten()
        generating = torch.sigmoid(self.gate(torch.cat((attended, states), 2))).flatten()
        return -torch.lerp(copying.float(), (-surprise).exp(), generating.float()).log().mean()


def training_rate(encoder: str) -> float:
    """Examples a second."""
    model = Bert2trans(encoder).train()
    adam = torch.optim.Adam(model.parameters(), fused=True, lr=1e-5)
    batch = [torch.randint(model.words, (EXAMPLES, tokens)) for tokens in (SOURCE_TOKENS, REPLY_TOKENS)]

    def step() -> None:
        adam.zero_grad()
        with torch.autocast("cpu", torch.bfloat16):
            loss = model(*batch)
        loss.backward()
        adam.step()

    step()
    return EXAMPLES / seconds(step, 3)
