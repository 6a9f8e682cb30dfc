"""Record what transformers computes, for the tests of conversant-nn to compare against.

    python tools/references.py crates/conversant-nn/tests/references [--stride N]

Writes a JSON file for each model, and the tiny random checkpoints that stand in for larger architectures.
Every N-th logit is kept; `--stride 1` keeps all, for a run of the tests with CONVERSANT_REFERENCES set.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
import transformers
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

PROMPTS = [
    "Translate to German: My neighbour's dog barks all night.",
    (
        "User: I missed the 7:45 train again and my boss was furious. System: That sounds stressful. What happened "
        "next? User: She said that I should leave home earlier, but the café only opens at seven. System: Could you "
        "make coffee at home? User: Perhaps, though my kitchen has been a building site since March, and the plumber "
        "keeps putting off his visit. Last week he sent a photograph of a beach instead of an invoice, which I "
        "thought was bold of him. What would you do in my place? System:"
    ),
]
CHAT = [
    {"role": "system", "content": "Answer briefly."},
    {"role": "user", "content": "Hello there! "},
    {"role": "assistant", "content": "Hello. How can I help?"},
    {"role": "user", "content": "Name three rivers in Europe, s'il vous plaît. 谢谢 🙂"},
]
SENTENCES = ["The cat sleeps.", "Où est la gare? 火车站在哪里", "", " ".join(PROMPTS * 4)]
REPLY_TOKENS = 24
BEAMS = 4

CHATML = """{%- for message in messages %}
    {{- '<|im_start|>' + message.role + '\\n' + message.content.split('</think>')[-1].lstrip('\\n') + '<|im_end|>\\n' }}
{%- endfor %}
{% if add_generation_prompt %}
    {{- '<|im_start|>assistant\\n' }}
    {% if enable_thinking is false %}{{ '<think></think>' }}{% endif %}
{% endif %}"""
INSTRUCT = """{{ bos_token }}{% set state = namespace(system='') %}
{% for message in messages %}
{% if message['role'] == 'system' %}{% set state.system = message['content'] ~ ' ' %}
{% elif message['role'] == 'user' %}[INST] {{ state.system }}{{ message['content'] | trim }} [/INST]
{%- else %} {{ message['content'] + eos_token }}{% endif %}
{% endfor %}"""
GENERATION = """{% for message in messages %}
<|im_start|>{{ message.role }}
    {% if message.role == 'assistant' %}
    {% generation %}
    {{- message.content }}<|im_end|>
    {%- endgeneration %}
    {% else %}{{ message.content }}<|im_end|>{% endif %}
{% endfor %}<|im_start|>assistant"""
TEMPLATES = {"qwen2": CHATML, "qwen3": CHATML, "smollm3": GENERATION}

LLAMA_SIZES: dict[str, Any] = {
    "hidden_size": 48,
    "intermediate_size": 72,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
TINY: dict[str, dict[str, Any]] = {
    "mistral": {**LLAMA_SIZES, "sliding_window": 20},
    "qwen2": {**LLAMA_SIZES, "use_sliding_window": True, "sliding_window": 9, "max_window_layers": 1},
    "qwen3": {**LLAMA_SIZES, "head_dim": 20, "tie_word_embeddings": True},
    "llama": {**LLAMA_SIZES, "rope_parameters": LLAMA3_ROPE, "attention_bias": True, "mlp_bias": True},
    "smollm3": {**LLAMA_SIZES, "no_rope_layers": [0, 1], "pad_token_id": 0, "bos_token_id": 1},
    "t5": {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 3, "decoder_start_token_id": 0},
}
PUBLISHED = {
    "flan-t5-small": "google/flan-t5-small",
    "smollm2-135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "gpt2": "openai-community/gpt2",
}
EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
QUERY = "Why was the boss angry?"


def tiny_tokenizer(byte_level: bool) -> Any:
    tokenizer = Tokenizer(models.BPE(unk_token=None if byte_level else "<unk>"))
    if byte_level:
        specials, alphabet = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"], pre_tokenizers.ByteLevel.alphabet()
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        tokenizer.decoder = decoders.ByteLevel()
    else:
        specials, alphabet = ["<unk>", "<s>", "</s>"], [chr(code) for code in range(33, 127)]
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        tokenizer.decoder = decoders.Metaspace(prepend_scheme="first")
        tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    trainer = trainers.BpeTrainer(vocab_size=300, special_tokens=specials, initial_alphabet=alphabet)
    tokenizer.train_from_iterator(PROMPTS, trainer)
    if byte_level:
        tokenizer.add_tokens(["<think>", "</think>"])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=specials[1], eos_token=specials[2]
    )


def write_tiny(name: str, folder: Path) -> None:
    torch.manual_seed(0)
    tokenizer = tiny_tokenizer(byte_level=name in TEMPLATES)
    if name != "t5":
        tokenizer.chat_template = TEMPLATES.get(name, INSTRUCT)
    config = transformers.AutoConfig.for_model(name, vocab_size=len(tokenizer), eos_token_id=2, **TINY[name])
    model = model_class(config).from_config(config)
    for parameter_name, parameter in model.named_parameters():
        # Fresh norms are all ones and biases all zeros, which would hide mistakes in using them.
        parameter.data.normal_(1.0 if "norm" in parameter_name else 0.0, 0.2)
    dtype = torch.float16 if name == "llama" else torch.bfloat16
    model.to(dtype).save_pretrained(folder, max_shard_size="60KB" if name == "qwen2" else "1GB")
    tokenizer.save_pretrained(folder)


def model_class(config: Any) -> Any:
    return transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM


def rounded(values: torch.Tensor) -> list[float]:
    return [round(value, 5) for value in values.tolist()]


def record_case(model: Any, tokenizer: Any, text: str, tokens: list[int], stride: int) -> dict[str, Any]:
    prompt = torch.tensor([tokens])
    reply_start = 1 if model.config.is_encoder_decoder else len(tokens)
    greedy, beam = (
        model.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            max_new_tokens=REPLY_TOKENS,
            do_sample=False,
            num_beams=beams,
            pad_token_id=0,
        )
        for beams in (1, BEAMS)
    )
    inputs = (
        {"input_ids": prompt, "decoder_input_ids": greedy} if model.config.is_encoder_decoder else {"input_ids": greedy}
    )
    logits = model(**inputs).logits[0, reply_start - 1 :]
    return {
        "text": text,
        "tokens": tokens,
        "greedy": greedy[0, reply_start:].tolist(),
        "greedy_text": tokenizer.decode(greedy[0, reply_start:], skip_special_tokens=True),
        "beam": beam[0, reply_start:].tolist(),
        # Each position starts at another column, so that together they cover more of the vocabulary.
        "logits": [rounded(row[position % stride :: stride]) for position, row in enumerate(logits)],
    }


def record_model(source: str, stride: int) -> dict[str, Any]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    # In f32, PyTorch's own rounding moves the largest logits of GPT-2 by 1e-3, which is the whole tolerance.
    model = model_class(transformers.AutoConfig.from_pretrained(source)).from_pretrained(source, dtype=torch.float64)
    cases = [record_case(model, tokenizer, text, tokenizer.encode(text), stride) for text in PROMPTS]
    if tokenizer.chat_template:
        text = tokenizer.apply_chat_template(CHAT, tokenize=False, add_generation_prompt=True, enable_thinking=False)
        tokens = tokenizer.encode(text, add_special_tokens=False)
        cases.append({"messages": CHAT, **record_case(model, tokenizer, text, tokens, stride)})
    return {"stride": stride, "reply_tokens": REPLY_TOKENS, "beams": BEAMS, "cases": cases}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stride", type=int)
    args = parser.parse_args()
    torch.set_grad_enabled(False)

    records = {}
    for name in TINY:
        write_tiny(name, args.folder / f"tiny-{name}")
        records[f"tiny-{name}"] = record_model(str(args.folder / f"tiny-{name}"), args.stride or 23)
    for name, source in PUBLISHED.items():
        records[name] = {"model": source, **record_model(source, args.stride or 997)}
    vectors = SentenceTransformer(EMBEDDER).encode(SENTENCES, convert_to_tensor=True)
    records["minilm"] = {"model": EMBEDDER, "texts": SENTENCES, "vectors": [rounded(vector) for vector in vectors]}
    passages = [*PROMPTS, SENTENCES[-1]]
    scores = CrossEncoder(RERANKER).predict([(QUERY, passage) for passage in passages], convert_to_tensor=True)
    records["reranker"] = {"model": RERANKER, "query": QUERY, "passages": passages, "scores": rounded(scores)}
    for name, record in records.items():
        text = json.dumps({"transformers": transformers.__version__, **record}, separators=(",", ":"))
        (args.folder / f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
