"""What entity vectors add to `att` and `bre`, and what leaked edges do. Run it again to continue after a stop.

The bags are those of BagRel's train(1/2, 0), validation and test sets whose two entities have other edges in the graph.
"""

import argparse
from pathlib import Path

import numpy as np
from runs import bagre_command, mean_of, trained

import bagre
from bagre.data_scripts.columns import pairs
from bagre.kg.graph import Graph
from bagre.kg.vectors import DESCRIPTION

SPLITS = {"train": "train_nr1-2_dr0", "validation": "validation", "test": "test"}
# Whose direct edges are left out, and other flags of `bagre embed`.
GRAPHS = {
    "no direct edges": (["train", "validation", "test"], []),
    "random relations": (["train", "validation", "test"], ["--random_relations"]),
    "training edges in": (["validation", "test"], []),
    "all edges in": ([], []),
}
ROWS = [("bre", None), ("att", None), *((method, graph) for method in ("ka", "ce") for graph in GRAPHS)]
METRICS = ("test_auc", "test_attention_accuracy", "test_attention_ties", "test_auc_valid", "test_auc_noisy")


def covered_bags(options: argparse.Namespace) -> dict[str, Path]:
    graph = Graph.from_triples(bagre.load_triples(options.kb))
    splits = {split: bagre.load_bags(options.bagrel / f"{name}.jsonl") for split, name in SPLITS.items()}
    entities = set(
        graph.without_pairs([pair for bags in splits.values() for pair in pairs(bags)]).connected()[0].entities
    )
    files = {split: options.output / f"{split}.jsonl" for split in SPLITS}
    for split, bags in splits.items():
        covered = bags.select(np.flatnonzero([entities.issuperset(pair) for pair in pairs(bags)]))
        bagre.write_bags(covered, files[split])
        print(f"{split}: {len(covered):,} bags")
    return files


def vectors(graph: str, files: dict[str, Path], options: argparse.Namespace) -> Path:
    folder, (splits, flags) = options.output / graph.replace(" ", "-"), GRAPHS[graph]
    if not (folder / DESCRIPTION).exists():
        exclude = ["--exclude", *(files[split] for split in splits)] if splits else []
        bagre_command("embed", options.kb, "-o", folder, *exclude, *flags)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bagrel", type=Path, help="the folder from `bagre bagrel`")
    parser.add_argument("kb", help="Wikidata triples")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--encoder", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options = parser.parse_args()

    files = covered_bags(options)
    common = {f"{split}_file": path for split, path in files.items()} | {"model_name_or_path": options.encoder}
    print("method | graph | " + " | ".join(metric.removeprefix("test_") for metric in METRICS))
    for method, graph in ROWS:
        settings, name = common | {"method": method}, method
        if graph:
            folder = vectors(graph, files, options)
            settings |= {"entity_embeddings": folder, "allow_leaked_pairs": len(GRAPHS[graph][0]) < len(SPLITS)}
            name += f"-{folder.name}"
        runs = [trained(options.output / f"{name}-{seed}", **settings, seed=seed) for seed in options.seeds]
        print(" | ".join([method, graph or "", *(mean_of(runs, metric) for metric in METRICS)]), flush=True)


if __name__ == "__main__":
    main()
