"""Files of any size, from real sentences and made-up names."""

import random
import re
from pathlib import Path
from typing import Any

import orjson

_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvz" for vowel in "aeiou"]
_ROWS_PER_ENTITY = 8  # about as in NYT10
_MENTIONS = (0, 1, 2, 2, 3, 4)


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


def write_corpus(bags: list[dict[str, Any]], megabytes: int, entities: int, folder: Path) -> None:
    """`corpus.jsonl`, `entities.tsv`, and a `kb.tsv` with as many facts as entities.

    A sentence has two mentions on average, of entities whose frequencies follow a power law. One in 20 holds a fact.
    """
    draw, spelled = random.Random(0), {}
    while len(spelled) < entities:
        words = ("".join(draw.choices(_SYLLABLES, k=draw.randint(2, 4))) for _ in range(draw.choice([1, 2, 2, 3])))
        spelled[" ".join(words).title()] = None
    names = list(spelled)

    def entity() -> int:
        return int(entities * draw.random() ** 3)

    facts = [(draw.randrange(entities), entity()) for _ in names]
    (folder / "entities.tsv").write_text("id\tname\n" + "".join(f"Q{n}\t{name}\n" for n, name in enumerate(names)))
    (folder / "kb.tsv").write_text("".join(f"Q{head}\tP{tail % 50}\tQ{tail}\n" for head, tail in facts))
    contexts = [re.findall(r"[^\W\d_]{2,}|,", each["text"])[:18] for bag in bags for each in bag["sentences"]]

    def sentence() -> str:
        words = ["The", *draw.choice(contexts)]
        mentioned = draw.choice(facts) if draw.random() < 0.05 else [entity() for _ in range(draw.choice(_MENTIONS))]
        for each in mentioned:
            words.insert(int(draw.random() * len(words)), names[each])
        return " ".join(words) + "."

    with (folder / "corpus.jsonl").open("wb") as file:
        while file.tell() < megabytes * 1e6:
            file.write(orjson.dumps({"text": " ".join(sentence() for _ in range(20))}) + b"\n")
