"""Record what the Python tools give, for the tests of conversant-lab to compare with.

    python tools/metric_references.py

Needs what peer_scores.py needs, and scipy, statsmodels and scikit-learn.
"""

import json
import random
from importlib.metadata import version
from pathlib import Path

import numpy as np
from nltk import word_tokenize
from scipy import stats
from sklearn.metrics import f1_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from peer_scores import TOOLS, Pairs

OUTPUT = Path(__file__).parent.parent / "crates/conversant-lab/tests/references.json"
PACKAGES = ["nltk", "pycocoevalcap", "rouge-score", "sacrebleu", "scikit-learn", "scipy", "statsmodels"]
RESAMPLES = 100_000

# Each is a reply and its reference.
PAIRS: Pairs = [
    ("The ferry leaves at nine, so pack tonight.", "The ferry leaves at nine, so pack tonight."),
    ("I'm sorry to hear that. Did they find the dog?", "Oh no! I hope they've found your dogs by now."),
    ("", "Nothing was said."),
    ("Nothing was expected.", ""),
    ("", ""),
    ("   ", "?!"),
    ("Yes.", "Yes"),
    ("no no no no no", "no , not now , no"),
    ("She was running and he runs; both ran happily.", "He is happy running, and she runs too."),
    ("It costs $3.50, or 1,200 yen (about 7-8%).", "It costs $3.50 or about 1,200 yen."),
    ("Ask Dr. Moss at 5 p.m. on the 3rd. She can't say no.", "Dr. Moss cannot see you at 5 p.m. today."),
    ("Plan B. The first one failed at step 4. then we gave up.", "We're gonna need a plan B."),
    ('He said, "don\'t go." Then he left...', '"Don\'t go," he said -- and he left.'),
    ("The twins' room is 'tidy' (so they say.) I wanna look.", "I'd look at the twins' room, if I were you."),
    ("I ’ m fine , thanks . And you ?", "I ' m fine . Thanks !"),
    ("“It’s a café,” she said — naïvely.", "It’s the café’s naïve charm, a’s and b’s."),
    ("Größe ist nicht alles. İyi günler!", "Die Größe ist alles."),
    ("Привет, как дела? Всё хорошо.", "Привет! Всё хорошо, а как у тебя дела?"),
    ("今天天气很好。我们去公园吧！", "今天天气很好。"),
    ("Great job 🎉🎉 see you\u00a0soon\u200b!", "great job 🎉 see you soon"),
    ("Run `ls -la /tmp/*.log` && echo done: x=1..5", "Try ls -la /tmp, then echo done."),
    ("Fish &amp; chips &lt;3 <skipped>well-\nknown\tplace\n", "Fish & chips at a wellknown place"),
    ("See https://example.org/a_b?c=1#d, or mail me@example.org.", "See https://example.org for more."),
    ("Pass --exclude with a pattern. [1]", "Use the --exclude option with a pattern."),
]


def scored(pairs: Pairs) -> dict[str, float]:
    return {name: score for tool in TOOLS for name, score in tool(pairs).items()}


def resampled(chance: random.Random) -> dict[str, object]:
    ours = [round(chance.expovariate(1), 3) for _ in range(60)]
    theirs = [round(value - chance.gauss(0.1, 0.5), 3) for value in ours]
    gaps = np.subtract(ours, theirs)

    def interval(values: object) -> list[float]:
        found = stats.bootstrap([values], np.mean, n_resamples=RESAMPLES, method="percentile", rng=0)
        return list(found.confidence_interval)

    test = stats.permutation_test([gaps], np.mean, permutation_type="samples", n_resamples=RESAMPLES, rng=0)
    return {"ours": ours, "theirs": theirs, "interval": interval(ours), "difference": interval(gaps), "p": test.pvalue}


def rated(chance: random.Random, raters: int) -> dict[str, object]:
    items = [[chance.choice([item % 3, item % 3, chance.randrange(5)]) for _ in range(raters)] for item in range(12)]
    return {"ratings": items, "kappa": fleiss_kappa(aggregate_raters(items)[0])}


def labelled(chance: random.Random) -> dict[str, object]:
    labels = ["joy", "fear", "pride", "grief"]
    gold = [chance.sample(labels, chance.choice([1, 1, 2])) for _ in range(30)]
    predicted = [chance.choice([right[0], right[0], "joy", "awe", None]) for right in gold]
    truth = [[label in right for label in labels] for right in gold]
    guesses = [[label == guess for label in labels] for guess in predicted]
    return {"gold": gold, "predicted": predicted, "macro_f1": 100 * f1_score(truth, guesses, average="macro")}


def main() -> None:
    chance = random.Random(7)
    splits = [(1, 0), (5, 5), (9, 1), (38, 62), (0, 40), (5100, 4900)]
    recorded = {
        "versions": {package: version(package) for package in PACKAGES},
        "pairs": [{"texts": pair, "words": word_tokenize(pair[0]), "scores": scored([pair])} for pair in PAIRS],
        "together": scored(PAIRS),
        "resampled": resampled(chance),
        "signs": [[wins, losses, stats.binomtest(wins, wins + losses).pvalue] for wins, losses in splits],
        "rated": [rated(chance, raters) for raters in (2, 3, 7)],
        "labelled": labelled(chance),
    }
    OUTPUT.write_text(json.dumps(recorded, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
