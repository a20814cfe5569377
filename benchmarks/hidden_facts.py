"""How many hidden facts align, train and extract recover from GIDS's texts, beside a model that sees only the names.

The texts become plain documents, every entity is named, and a seeded half of the facts is the KB. Precision counts the
new triples about pairs that GIDS labels, or about their reverses. Run it again to continue after a stop.
"""

import argparse
import json
import random
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoConfig, pipeline

import bagre
from bagre.data_scripts.schema import SPLITS
from bagre.inference.filters import choose_threshold
from bagre.studies.lab import Lab

Fact = tuple[str, str, str]


def names_only(head: str, tail: str) -> dict[str, Any]:
    """The sentences of a bag whose only text is the two names."""
    text = f"{head} ; {tail}"
    return {"sentences": [{"text": text, "head": [0, len(head)], "tail": [len(text) - len(tail), len(text)]}]}


def baseline_scores(lab: Lab, aligned: Path, rows: list[dict[str, Any]]) -> tuple[Path, dict[Fact, float]]:
    """The same training and the same candidates, with each bag's sentences replaced by the two names."""
    for split in SPLITS:
        bags = bagre.load_bags(aligned / f"{split}.jsonl")
        bare = (bag | names_only(bag["head"]["name"], bag["tail"]["name"]) for bag in bags)
        bagre.write_bags(bare, lab.folder / "names" / f"{split}.jsonl")
    (model,) = lab.models("names", data_dir=lab.folder / "names")
    candidates = {(row["head_id"], row["tail_id"]): names_only(row["head"], row["tail"]) for row in rows}
    found = pipeline("bag-relation-extraction", str(model))(list(candidates.values()), threshold=0.0)
    scores = {}
    for (head, tail), predictions in zip(candidates, found, strict=True):
        scores |= {(head, each["relation"], tail): each["score"] for each in predictions}
    return model, scores


def report(name: str, model: Path, scores: dict[Fact, float], hidden: set[Fact]) -> None:
    """Print how well the scores rank the hidden facts."""
    ranked = sorted(scores, key=scores.get, reverse=True)
    ranked_scores = np.array([scores[fact] for fact in ranked])
    hits = np.cumsum([fact in hidden for fact in ranked])
    precision = hits / np.arange(1, len(hits) + 1)
    recall = hits / hits[-1]
    print(f"{name}: {hits[-1]:,} of {len(hidden):,} hidden facts are candidates. Recall is of those.")
    config = AutoConfig.from_pretrained(model)
    for label, target in (("the model's threshold", None), ("--precision 0.8", 0.8)):
        if target is None or target <= max(config.validation_curve["precision"]):
            threshold = choose_threshold(config, None, target)
            last = (ranked_scores >= threshold).sum() - 1
            print(f"  at {label} ({threshold:.3f}): precision {precision[last]:.3f}, recall {recall[last]:.3f}")
    print(f"  recall at 80% precision: {recall[precision >= 0.8].max(initial=0):.3f}")
    print(f"  average precision: {np.diff(recall, prepend=0) @ precision:.3f}", flush=True)


def write_sample(rows: list[dict[str, Any]], model: Path, path: Path, seed: int) -> None:
    """Write 50 random triples of those at the model's threshold, to be read against their evidence."""
    threshold = AutoConfig.from_pretrained(model).threshold
    accepted = [row for row in rows if row["score"] >= threshold]
    path.write_text(json.dumps(random.Random(seed).sample(accepted, 50), indent=1))
    print(f"{len(accepted):,} triples at the model's threshold. {path.name} has 50 of them, to be read")


def main() -> None:
    """Run the trial, and print its figures."""
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `bagre train`.")
    parser.add_argument("gids", nargs="+", help="files of GIDS")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=42)
    parser.add_argument("--no_baseline", action="store_true", help="leave out the model that sees only the names")
    options, flags = parser.parse_known_args()

    files = {Path(path).name: bagre.load_bags(path).to_list() for path in options.gids}
    bags = [bag for each in files.values() for bag in each]
    texts = list(dict.fromkeys(sentence["text"] for bag in bags for sentence in bag["sentences"]))
    entities = sorted({(bag[role]["id"], bag[role]["name"]) for bag in bags for role in ("head", "tail")})
    facts = sorted({(bag["head"]["id"], relation, bag["tail"]["id"]) for bag in bags for relation in bag["relations"]})
    kb = random.Random(options.seed).sample(facts, len(facts) // 2)
    known = set(kb)
    hidden = set(facts) - known
    judged = {name: {frozenset((bag["head"]["id"], bag["tail"]["id"])) for bag in each} for name, each in files.items()}
    judged["all"] = set().union(*judged.values())

    lab = Lab(options.output, flags, [options.seed])
    aligned = options.output / "aligned"
    print(json.dumps(bagre.align(texts, kb, aligned, entities, seed=options.seed)))
    (model,) = lab.models("text", data_dir=aligned)
    output = options.output / "candidates.jsonl"
    if not output.exists():
        print(json.dumps(bagre.extract(model, texts, output, entities, kb, threshold=0.0).funnel))
    rows = [json.loads(line) for line in output.read_text("utf-8").splitlines()]
    write_sample(rows, model, options.output / "sample.json", options.seed)

    rows = [row for row in rows if frozenset((row["head_id"], row["tail_id"])) in judged["all"]]

    def report_parts(name: str, model: Path, scores: dict[Fact, float]) -> None:
        for part, pairs in judged.items():
            new = {fact: score for fact, score in scores.items() if frozenset(fact[::2]) in pairs and fact not in known}
            report(f"{name}, {part}", model, new, {fact for fact in hidden if frozenset(fact[::2]) in pairs})

    report_parts("Text", model, {(row["head_id"], row["relation"], row["tail_id"]): row["score"] for row in rows})
    if not options.no_baseline:
        report_parts("Names only", *baseline_scores(lab, aligned, rows))


if __name__ == "__main__":
    main()
