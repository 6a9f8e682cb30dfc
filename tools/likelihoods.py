"""Prints the likelihoods that the tests of perplexity expect, as transformers computes them in float32."""

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

REPLIES = ["That sounds like a lovely day out.", "Grüße aus Köln 🙂"]
QUESTION = "How was the trip?"


def causal(name: str, prompt: str, reply: str) -> float:
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    before, after = (tokenizer(text, add_special_tokens=False).input_ids for text in (prompt, reply))
    loss = model(torch.tensor([before + after]), labels=torch.tensor([[-100] * len(before) + after])).loss
    return float(loss.detach().exp())


def behind_an_encoder(name: str, prompt: str, reply: str) -> float:
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModelForSeq2SeqLM.from_pretrained(name)
    before, after = (tokenizer(text, return_tensors="pt").input_ids for text in (prompt, reply))
    return float(model(before, labels=after).loss.detach().exp())


def main() -> None:
    gpt2, smol, end = "openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "<|endoftext|>"
    chat = AutoTokenizer.from_pretrained(smol).apply_chat_template(
        [{"role": "user", "content": QUESTION}], tokenize=False, add_generation_prompt=True
    )
    print("alone", [causal(gpt2, end, reply) for reply in REPLIES])
    print("gpt2", causal(gpt2, f"User: {QUESTION}\nSystem:", f" {REPLIES[0]}\n"))
    print("dialogpt", causal(gpt2, QUESTION + end, REPLIES[0] + end))
    print("chat", causal(smol, str(chat), REPLIES[0] + "<|im_end|>"))
    print("t5", behind_an_encoder("google/flan-t5-small", f"User: {QUESTION} System:", REPLIES[0]))


if __name__ == "__main__":
    main()
