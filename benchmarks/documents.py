"""F1 from files to triples on fully labelled documents, beside the F1 that `bagre train` prints.

It runs `align`, `train` and `evaluate` as a user would. Run it again to continue after a stop.

- `redocred` takes DocRED files. It also measures the test documents after their people are given made-up names.
- `cdr` takes PubTator files, and makes each id local to its document, so that F1 counts (document, chemical, disease).
- `cdr-mesh` keeps the MeSH ids, and measures the facts that the training files do not have.
"""

import argparse
import gzip
import json
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in ("a", "e", "i", "o", "u", "ar", "en")]


def read_text(path: str) -> str:
    """A file's text, with or without gzip."""
    opener = gzip.open if path.endswith(".gz") else open
    with opener(path, "rt", encoding="utf-8") as file:
        return file.read()


def with_local_ids(line: str) -> str:
    """A line of PubTator, in which each id starts with the document's."""
    cells = line.split("\t")
    if len(cells) < 4:
        return line
    for column in (2, 3) if cells[1] == "CID" else (5,):
        ids = cells[column].split("|")
        cells[column] = "|".join(each if each == "-1" else f"{cells[0]}_{each}" for each in ids)
    return "\t".join(cells)


def rename_people(document: dict[str, Any], generator: random.Random) -> None:
    """Replace each capitalised word of a person's name, always by the same made-up word.

    A word that is also in a place's name stays, as "England" does in "Henry of England".
    """
    mentions = [mention for entity in document["vertexSet"] for mention in entity]
    place_words = {word for mention in mentions if mention["type"] == "LOC" for word in mention["name"].split()}
    made_up = defaultdict(lambda: "".join(generator.choices(SYLLABLES, k=generator.randint(2, 3))).capitalize())
    original = [list(sentence) for sentence in document["sents"]]
    for mention in mentions:
        if mention["type"] != "PER":
            continue
        for position in range(*mention["pos"]):
            word = original[mention["sent_id"]][position]
            if word.istitle() and word.isalpha() and word not in place_words:
                document["sents"][mention["sent_id"]][position] = made_up[word]
    for mention in mentions:
        mention["name"] = " ".join(document["sents"][mention["sent_id"]][slice(*mention["pos"])])


def write_corpus(task: str, sources: list[str], path: Path) -> Path:
    """Join the source files into one."""
    if task == "redocred":
        path = path.with_suffix(".json")
        text = json.dumps([document for source in sources for document in json.loads(read_text(source))])
    else:
        path = path.with_suffix(".pubtator")
        lines = [line for source in sources for line in read_text(source).splitlines()]
        text = "\n".join(map(with_local_ids, lines) if task == "cdr" else lines) + "\n"
    path.write_text(text, "utf-8")
    return path


def run(*arguments: Any) -> str:
    """What a bagre command prints."""
    command = [sys.executable, "-m", "bagre", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def report(name: str, figures: dict[str, float], prefix: str = "") -> None:
    """Print precision, recall and F1."""
    values = ", ".join(f"{metric} {figures[prefix + metric]:.3f}" for metric in ("precision", "recall", "f1"))
    print(f"{name}: {values}", flush=True)


def main() -> None:
    """Run one task, and print its figures."""
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Other flags go to `bagre train`.", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("task", choices=("redocred", "cdr", "cdr-mesh"))
    parser.add_argument("--train", nargs="+", required=True)
    parser.add_argument("--test", nargs="+", help="leave it out while tuning")
    parser.add_argument("-o", "--output", type=Path, required=True)
    options, flags = parser.parse_known_args()
    options.output.mkdir(parents=True, exist_ok=True)
    aligned, model = options.output / "aligned", options.output / "model"

    train = write_corpus(options.task, options.train, options.output / "train")
    if not aligned.exists():
        run("align", train, "--kb", train, "-o", aligned)
    if not (model / "all_results.json").exists():
        run("train", "--data_dir", aligned, "--output_dir", model, *flags)
    results = json.loads((model / "all_results.json").read_text())
    print(f"Training took {results['train_runtime'] / 60:.0f} minutes")
    report("Printed by train", results, "eval_")
    if not options.test:
        return

    test = write_corpus(options.task, options.test, options.output / "test")
    known = ["--kb", train] if options.task == "cdr-mesh" else []
    report("Test", json.loads(run("evaluate", model, test, "--gold", test, "--json", *known)))
    if options.task == "redocred":
        documents, generator = json.loads(test.read_text("utf-8")), random.Random(0)
        for document in documents:
            rename_people(document, generator)
        renamed = options.output / "renamed.json"
        renamed.write_text(json.dumps(documents))
        report("Test, with made-up names", json.loads(run("evaluate", model, renamed, "--gold", renamed, "--json")))


if __name__ == "__main__":
    main()
