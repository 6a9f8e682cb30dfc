"""Compute Bert2trans's loss and gradients with PyTorch, for the tests of conversant-nn to compare against.

    python tools/bert2trans_references.py crates/conversant-nn/tests/references

Writes a tiny random model with the weights of every design. The encoder is transformers' BERT, the decoders are made
of torch's own attention, and the rest follows the paper's equations one example at a time, in double precision.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch.nn import functional
from transformers import BertConfig, BertModel

Tensor = Any
Design = dict[str, Any]

LESSONS = [
    {"knowledge": "Zorb lists the disks.", "turns": ["Which disks?", "Use it.", "Use what?"], "reply": "Use zorbs."},
    {"knowledge": "", "turns": ["Hello"], "reply": "Hello, hello."},
    {"knowledge": "The disks use the lists, which it lists.", "turns": ["What lists?"], "reply": "It"},
]
WORDS = "[PAD] [UNK] [CLS] [SEP] ¶ . , ? ##s ##rb zo list the disk which use it what hello never"
WIDTH, INNER_WIDTH, HEADS, LAYERS, POSITIONS, REPLY_TOKENS = 12, 10, 2, 2, 40, 8
BASE: Design = {
    "decoder": "b",
    "copy": True,
    "deliberation": False,
    "predict-from": "attended",
    "decoder-layers": LAYERS,
    "decoder-heads": HEADS,
    "decoder-inner-width": INNER_WIDTH,
    "knowledge-tokens": 16,
    "history-tokens": 16,
    "reply-tokens": REPLY_TOKENS,
}
DESIGNS = {
    "joint": BASE,
    "in-turn": BASE | {"decoder": "a", "predict-from": "both"},
    "no-copy": BASE | {"copy": False, "predict-from": "state"},
    "deliberation": BASE | {"deliberation": True, "predict-from": "both"},
}
START, END = 2, 3


def make_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer(models.WordPiece({word: at for at, word in enumerate(WORDS.split())}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", END), ("[CLS]", START))
    tokenizer.add_special_tokens(WORDS.split()[:4])
    return tokenizer


class Model:
    """Each weight outside the encoder is drawn when it is first used."""

    def __init__(self, config: BertConfig) -> None:
        self.bert = BertModel(config, add_pooling_layer=False).double().eval()
        self.weights = dict(self.bert.named_parameters())
        for name, weight in self.weights.items():
            weight.data = self.draw(name, *weight.shape)

    @staticmethod
    def draw(name: str, *shape: int) -> Tensor:
        return (0.3 * torch.randn(shape) + name.endswith("LayerNorm.weight")).double()

    def weight(self, name: str, *shape: int) -> Tensor:
        if name not in self.weights:
            self.weights[name] = self.draw(name, *shape).requires_grad_()
        return self.weights[name]

    def linear(self, name: str, rows: Tensor, outputs: int) -> Tensor:
        weight = self.weight(f"{name}.weight", outputs, rows.shape[-1])
        return functional.linear(rows, weight, self.weight(f"{name}.bias", outputs))

    def norm(self, name: str, rows: Tensor) -> Tensor:
        weight, bias = (self.weight(f"{name}.LayerNorm.{part}", WIDTH) for part in ("weight", "bias"))
        return functional.layer_norm(rows, [WIDTH], weight, bias, 1e-12)

    def attend(self, name: str, rows: Tensor, memory: Tensor | None) -> Tensor:
        inputs = {"query": rows} | dict.fromkeys(("key", "value"), rows if memory is None else memory)
        parts = (self.linear(f"{name}.self.{part}", given, WIDTH) for part, given in inputs.items())
        heads = (part.unflatten(1, (HEADS, -1)).transpose(0, 1) for part in parts)
        mixed = functional.scaled_dot_product_attention(*heads, is_causal=memory is None).transpose(0, 1).flatten(1)
        return self.norm(f"{name}.output", rows + self.linear(f"{name}.output.dense", mixed, WIDTH))

    def encode(self, tokens: list[int]) -> Tensor:
        """Equations 1 and 2."""
        indicator = [int(at > tokens.index(END)) for at in range(len(tokens))]
        return self.bert(torch.tensor([tokens]), token_type_ids=torch.tensor([indicator])).last_hidden_state[0]

    def decode(self, name: str, tokens: list[int], memories: list[Tensor]) -> Tensor:
        """Equations 3 to 7."""
        words = self.weight("decoder.embeddings.word_embeddings.weight", len(WORDS.split()), WIDTH)
        positions = self.weight("decoder.embeddings.position_embeddings.weight", POSITIONS, WIDTH)
        rows = self.norm("decoder.embeddings", words[tokens] + positions[: len(tokens)])
        for layer in (f"{name}.layer.{number}" for number in range(LAYERS)):
            rows = self.attend(f"{layer}.attention", rows, None)
            for number, memory in enumerate(memories):
                rows = self.attend(f"{layer}.crossattention.{number}", rows, memory)
            inner = functional.gelu(self.linear(f"{layer}.intermediate.dense", rows, INNER_WIDTH))
            rows = self.norm(f"{layer}.output", rows + self.linear(f"{layer}.output.dense", inner, WIDTH))
        return rows

    def predict(self, design: Design, states: Tensor, hidden: Tensor, source: list[int]) -> Tensor:
        """Equations 8 to 11."""
        weights = (states @ hidden.T / WIDTH**0.5).softmax(-1)
        inputs = {"attended": weights @ hidden, "state": states, "both": torch.cat([weights @ hidden, states], -1)}
        rows = self.linear(f"head.{design['predict-from']}", inputs[design["predict-from"]], WIDTH)
        words = len(WORDS.split())
        generated = self.linear("decoder.embeddings.word_embeddings", self.norm("head", rows), words).softmax(-1)
        if not design["copy"]:
            return generated
        gate = self.linear("head.gate", inputs["both"], 1).sigmoid()
        return gate * generated + (1 - gate) * weights @ functional.one_hot(torch.tensor(source), words).double()

    def draft(self, design: Design, hidden: Tensor, source: list[int]) -> list[int]:
        """Greedy, with at least one token, and no three tokens again more often than the source has them."""

        def count(tokens: list[int], three: list[int]) -> int:
            return sum(tokens[at : at + 3] == three for at in range(len(tokens)))

        draft: list[int] = []
        while len(draft) < REPLY_TOKENS - 1:
            shares = self.predict(design, self.decode("decoder", [START, *draft], [hidden]), hidden, source)[-1]
            for token in shares.argsort(descending=True).tolist():
                three = [*draft[-2:], token]
                if (draft or token != END) and count(draft, three) < max(1, count(source, three)):
                    break
            if token == END:
                break
            draft.append(token)
        return draft

    def nats(self, design: Design, source: list[int], reply: list[int]) -> Tensor:
        hidden, middle = self.encode(source), source.index(END) + 1
        passes = {"decoder": [hidden] if design["decoder"] == "b" else [hidden[middle:], hidden[:middle]]}
        if design["deliberation"]:
            passes["deliberation"] = [hidden[:middle], self.encode([START, *self.draft(design, hidden, source), END])]
        states = (self.decode(name, [START, *reply[:-1]], memories) for name, memories in passes.items())
        return sum(-self.predict(design, rows, hidden, source)[range(len(reply)), reply].log().sum() for rows in states)


def main(folder: Path) -> None:
    torch.manual_seed(1)
    sizes = {"hidden_size": WIDTH, "intermediate_size": 20, "num_hidden_layers": 2, "num_attention_heads": 3}
    config = BertConfig(vocab_size=len(WORDS.split()), max_position_embeddings=POSITIONS, **sizes)
    model, tokenizer, cases = Model(config), make_tokenizer(), {}
    pairs = [
        (
            tokenizer.encode(str(lesson["knowledge"]), " ¶ ".join(lesson["turns"])).ids,
            tokenizer.encode(str(lesson["reply"])).ids[1:],
        )
        for lesson in LESSONS
    ]
    folder.mkdir(exist_ok=True)
    for name, design in DESIGNS.items():
        loss = sum(model.nats(design, *pair) for pair in pairs) / sum(len(reply) for _, reply in pairs)
        gradients = torch.autograd.grad(loss, list(model.weights.values()), allow_unused=True)
        used = {key: gradient.float() for key, gradient in zip(model.weights, gradients) if gradient is not None}
        save_file(used, folder / f"gradients-{name}.safetensors")
        cases[name] = {"design": design, "loss": torch.as_tensor(loss).item()}
    save_file({name: weight.float() for name, weight in model.weights.items()}, folder / "model.safetensors")
    config.to_json_file(folder / "config.json")
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    (folder / "cases.json").write_text(json.dumps({"lessons": LESSONS, "cases": cases}) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "tiny-bert2trans")
