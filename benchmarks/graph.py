"""What entity vectors add to `att` and `bre`, and what leaked edges do. Run it again to continue after a stop.

The bags are those of BagRel's train(1/2, 0), validation and test sets whose two entities have other edges in the graph.
They are used with FewRel's labels, and as distant supervision would label them: NA unless the graph links the pair.
"""

import argparse
from pathlib import Path

import bagre
from bagre.data_scripts.columns import pairs
from bagre.kg.graph import Graph
from bagre.kg.vectors import DESCRIPTION
from bagre.studies.lab import Lab, test_results
from bagre.studies.sections import cell

SPLITS = {"train": "train_nr1-2_dr0", "validation": "validation", "test": "test"}
# Whose direct edges are left out, and whether the relations are random.
GRAPHS = {
    "no-direct-edges": (["train", "validation", "test"], False),
    "random-relations": (["train", "validation", "test"], True),
    "training-edges-in": (["validation", "test"], False),
    "all-edges-in": ([], False),
}
ROWS = [
    *(("fewrel", method, None) for method in ("bre", "att")),
    *(("fewrel", method, graph) for method in ("ka", "ce") for graph in GRAPHS),
    ("distant", "bre", None),
    *(("distant", method, graph) for method in ("ka", "ce") for graph in GRAPHS if "random" not in graph),
]
METRICS = ("auc", "micro_f1", "attention_accuracy", "attention_ties", "auc_valid", "auc_noisy")


def write_covered_bags(options: argparse.Namespace) -> None:
    triples = bagre.load_triples(options.kb)
    splits = {split: bagre.load_bags(options.bagrel / f"{name}.jsonl") for split, name in SPLITS.items()}
    graph = Graph.from_triples(triples)
    rest = graph.without(graph.links([pair for bags in splits.values() for pair in pairs(bags)]))
    entities, edges = set(rest.connected()[0].entities), {frozenset(triple[::2]) for triple in triples}
    for split, bags in splits.items():
        covered = [(bag, pair) for bag, pair in zip(bags, pairs(bags), strict=True) if entities.issuperset(pair)]
        distant = [bag if frozenset(pair) in edges else bag | {"relations": []} for bag, pair in covered]
        bagre.write_bags([bag for bag, _ in covered], options.output / "fewrel" / f"{split}.jsonl")
        bagre.write_bags(distant, options.output / "distant" / f"{split}.jsonl")
        print(f"{split}: {len(covered):,} bags, {sum(bool(bag['relations']) for bag in distant):,} of them linked")


def vectors(graph: str, options: argparse.Namespace) -> Path:
    folder, (splits, is_random) = options.output / graph, GRAPHS[graph]
    if not (folder / DESCRIPTION).exists():
        exclude = [bagre.load_bags(options.output / "fewrel" / f"{split}.jsonl") for split in splits]
        bagre.embed(bagre.load_triples(options.kb), exclude, random_relations=is_random).save(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bagrel", type=Path, help="the folder from `bagre bagrel`")
    parser.add_argument("kb", help="Wikidata triples")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--encoder", default="google/bert_uncased_L-2_H-128_A-2")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--only", nargs="+", default=[], help="rows that have all these words, such as: distant ce")
    options = parser.parse_args()

    write_covered_bags(options)
    print(" | ".join(["labels", "method", "graph", *METRICS]))
    for labels, method, graph in (row for row in ROWS if set(options.only) <= set(row)):
        settings = {f"{split}_file": options.output / labels / f"{split}.jsonl" for split in SPLITS}
        settings |= {"model_name_or_path": options.encoder, "method": method}
        if graph:
            leaks = "test" not in GRAPHS[graph][0]
            settings |= {"entity_embeddings": vectors(graph, options), "allow_leaked_pairs": leaks}
        name = f"{method}-{graph}" if graph else method
        runs = test_results(Lab(options.output / labels, [], options.seeds).models(name, **settings))
        figures = [cell(runs, metric) for metric in METRICS]
        print(" | ".join([labels, method, graph or "", *figures]), flush=True)


if __name__ == "__main__":
    main()
