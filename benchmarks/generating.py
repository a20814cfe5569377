"""A file of any size in OpenNRE's format, from real sentences and made-up names."""

import random
from pathlib import Path
from typing import Any

import orjson

_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
_ROWS_PER_ENTITY = 8  # about as in NYT10


def write_rows(bags: list[dict[str, Any]], rows: int, path: Path) -> None:
    """Real bags are written again and again with other names, which keeps their sizes and sentence lengths."""
    draw = random.Random(0)
    entities = range(max(rows // _ROWS_PER_ENTITY, 2))
    names = [" ".join("".join(draw.choices(_SYLLABLES, k=3)) for _ in range(draw.randint(1, 2))) for _ in entities]
    rare_words = [
        "".join(draw.choices(_SYLLABLES, k=4)) for _ in entities
    ]  # so that the vocabulary grows with the file
    with path.open("wb") as file:
        while rows:
            bag, pair = draw.choice(bags), dict(zip(("head", "tail"), draw.sample(entities, 2), strict=True))
            for sentence in bag["sentences"][:rows]:
                row, text, cursor = {"relation": draw.choice(bag["relations"] or ["NA"])}, "", 0
                for role in sorted(pair, key=sentence.get):
                    name = names[pair[role]]
                    text += sentence["text"][cursor : sentence[role][0]] + name
                    row[role[0]] = {"id": f"m.{pair[role]}", "name": name, "pos": [len(text) - len(name), len(text)]}
                    cursor = sentence[role][1]
                file.write(
                    orjson.dumps(row | {"text": f"{text}{sentence['text'][cursor:]} {draw.choice(rare_words)}"}) + b"\n"
                )
                rows -= 1
