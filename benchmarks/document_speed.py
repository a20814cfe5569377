"""The time from a DocRED file's documents and mentions to a file of triples, beside that of an earlier checkout.

    python benchmarks/document_speed.py MODEL redocred/dev.json --earlier ../bagre-0.1.0 -o speed

The earlier checkout aligns the same documents and trains its own default method for a few steps, which is enough to
give it a type filter. Both then read the same JSON Lines file, in turn.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from bagre.data_scripts.corpus import Corpus

# Prints the seconds of the call, which loads the model, reads the file and writes the triples.
TIMED_CALL = """
import sys, time
from bagre import extract
start = time.perf_counter()
extract(*sys.argv[1:])
print(time.perf_counter() - start)
"""


def write_inputs(source: str, corpus: Path, kb: Path) -> int:
    """Write the documents and their facts in formats that every release reads, and return how many there are."""
    documents: list[Any] = list(Corpus(source))
    with corpus.open("w") as file:
        for document in documents:
            mentions = [mention._asdict() for mention in document.given_mentions]
            print(json.dumps({"id": document.id, "text": document.text, "mentions": mentions}), file=file)
    facts = [("head", "relation", "tail"), *(fact for document in documents for fact in document.facts)]
    kb.write_text("".join("\t".join(fact) + "\n" for fact in facts), "utf-8")
    return len(documents)


def run_python(checkout: Path, *arguments: Any) -> tuple[str, float]:
    """What Python prints with this checkout's bagre, and its seconds."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return printed, time.perf_counter() - start


def main() -> None:
    """Time both checkouts, and print the seconds."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a `document` model with the default encoder")
    parser.add_argument("docred")
    parser.add_argument("--earlier", type=Path, required=True, help="a checkout of an earlier release")
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    folder = options.output
    folder.mkdir(parents=True, exist_ok=True)
    corpus, kb, earlier_model = folder / "corpus.jsonl", folder / "kb.tsv", folder / "model"
    count = write_inputs(options.docred, corpus, kb)
    if not (earlier_model / "config.json").exists():
        run_python(options.earlier, "-m", "bagre", "align", corpus, "--kb", kb, "-o", folder / "bags")
        flags = ["--data_dir", folder / "bags", "--output_dir", earlier_model, "--max_steps", 100]
        run_python(options.earlier, "-m", "bagre", "train", *flags)

    checkouts = {"earlier": (options.earlier, earlier_model), "this": (Path(__file__).parents[1], options.model)}
    for name, (checkout, model) in checkouts.items():
        triples = folder / f"{name}.jsonl"
        triples.unlink(missing_ok=True)
        printed, whole = run_python(checkout, "-c", TIMED_CALL, model, corpus, triples)
        print(f"{name}: {count} documents in {float(printed):.1f} s, or {whole:.1f} s with Python's start and imports")


if __name__ == "__main__":
    main()
