"""Time llama.cpp as `conversant bench` times Conversant: a prompt, then one token at a time.

    python tools/llama_cpp_rates.py MODEL.gguf

Prints the median tokens a second of each, with and without flash attention.
"""

import os
import statistics
import sys
import time

from llama_cpp import Llama

PROMPT_TOKENS = 512
REPLY_TOKENS = 64
RUNS = 3


def rates(model: Llama) -> tuple[float, float]:
    model.reset()
    start = time.perf_counter()
    model.eval(range(100, 100 + PROMPT_TOKENS))
    read = time.perf_counter()
    for token in range(100, 100 + REPLY_TOKENS):
        model.eval([token])
    return PROMPT_TOKENS / (read - start), REPLY_TOKENS / (time.perf_counter() - read)


def main() -> None:
    threads = len(os.sched_getaffinity(0))
    for flash in (True, False):
        model = Llama(
            sys.argv[1], n_ctx=4096, n_threads=threads, n_threads_batch=threads, flash_attn=flash, verbose=False
        )
        prompt, decode = map(statistics.median, zip(*(rates(model) for _ in range(RUNS)), strict=True))
        print(f"flash attention {flash}: prompt {prompt:.1f}, decoding {decode:.1f}")


if __name__ == "__main__":
    main()
