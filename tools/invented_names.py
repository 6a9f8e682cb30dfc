"""Whether a trained model copies names that it has never seen.

    python tools/invented_names.py write DIR
    conversant train --data DIR/train.jsonl --out MODEL --minutes 3
    conversant reply DIR/test.jsonl --model MODEL --json | python tools/invented_names.py check DIR/test.jsonl

Each dialogue's knowledge has three facts with an invented name each, and the user asks for one. A reply is right if it
holds that name exactly as it was written, and neither of the others. The names of test.jsonl are new ones of the
training syllables. Those of foreign.jsonl have other syllables, and so word pieces that no training reply has.
"""

import json
import random
import sys
from pathlib import Path

FACTS = [
    ("The backup disk is {}.", "Which disk holds the backup?", "The backup is on {}.", "device"),
    ("The swap partition is {}.", "Where is swap?", "Swap is on {}.", "device"),
    ("Printing needs the package {}.", "What do I install to print?", "Install {} first.", "package"),
    ("Sound comes from the package {}.", "Which package gives me sound?", "You need {} for sound.", "package"),
    ("Billing is run by {}.", "Who runs billing?", "Ask {} about billing.", "name"),
    ("The server stands in {}.", "Where is the server?", "It stands in {}.", "name"),
]


def invent(kind: str, is_foreign: bool, chance: random.Random) -> str:
    onsets = ["ch", "sh", "th", "wh", "qu", "j", "w", "h", "c", "x"] if is_foreign else list("bdfgklmnprstvz")
    endings = ["ay", "ew", "oy", "ough", "ich", "yx"] if is_foreign else list("aeiou")

    def word() -> str:
        return "".join(chance.choice(onsets) + chance.choice(endings) for _ in range(chance.randint(2, 4)))

    return {
        "device": f"/dev/{word()}{chance.randint(0, 9)}",
        "package": f"{word()}-{word()}",
        "name": word().capitalize() + chance.choice(["", word().capitalize()]),
    }[kind]


def write(folder: Path) -> None:
    chance, used = random.Random(1), set[str]()
    folder.mkdir(parents=True, exist_ok=True)
    for split, count in (("train", 20_000), ("test", 300), ("foreign", 300)):
        lines: list[str] = []
        while len(lines) < count:
            facts = chance.sample(FACTS, 3)
            names = [invent(kind, split == "foreign", chance) for *_, kind in facts]
            if used.isdisjoint(names):
                used.update(names)
                knowledge = " ".join(fact[0].format(name) for fact, name in zip(facts, names))
                asked = chance.randrange(3)
                line = {"dialogue": [facts[asked][1]], "response": facts[asked][2].format(names[asked])}
                lines.append(json.dumps(line | {"knowledge": knowledge, "names": names, "asked": asked}) + "\n")
        (folder / f"{split}.jsonl").write_text("".join(lines))


def check(dialogues: Path) -> None:
    cases = [json.loads(line) for line in dialogues.read_text().splitlines()]
    replies = [json.loads(line)["reply"].removesuffix(".").split() for line in sys.stdin]
    right = sum(
        [name for name in case["names"] if name in words] == [case["names"][case["asked"]]]
        for case, words in zip(cases, replies, strict=True)
    )
    print(f"{right} of {len(cases)} right")


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
