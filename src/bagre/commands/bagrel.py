import argparse
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from ..data_scripts import load_triples, write_bags
from ..data_scripts.bagrel import make_bagrel
from ..data_scripts.files import atomic_output, check_output, existing_file
from ..data_scripts.knowledge_base import write_triples
from ..data_scripts.reading import fewrel_sentences
from ..kg.graph import Graph
from ..modeling import InputError
from .flags import seed


def parse(arguments: list[str], **options: Any) -> argparse.Namespace:
    parser = argparse.ArgumentParser(allow_abbrev=False, **options)
    parser.add_argument("fewrel", metavar="FEWREL", nargs="+", help="FewRel's train_wiki.json and val_wiki.json")
    parser.add_argument("-o", "--output", metavar="DIR", required=True)
    parser.add_argument("--kb", help="Wikidata triples; also write those between FewRel entities, and the random graph")
    parser.add_argument("--seed", type=seed, default=42)
    return parser.parse_args(arguments)


def run(options: argparse.Namespace, results: TextIO) -> None:
    sentences = [sentence for path in options.fewrel for sentence in fewrel_sentences(existing_file(path))]

    def output(name: str) -> Path:
        return check_output(Path(options.output, name), *options.fewrel, options.kb or "")

    if options.kb:
        entities = {entity for sentence in sentences for entity in sentence.ids.values()}
        triples = [triple for triple in load_triples(options.kb) if entities.issuperset(triple[::2])]
        if not triples:
            raise InputError(
                f"{options.kb} has no triple between FewRel's entities, whose ids are like {min(entities)}"
            )
        graph = Graph.from_triples(triples)
        graphs = {"kg.tsv": graph, "kg_random.tsv": graph.with_random_relations(np.random.default_rng(options.seed))}
        for name, each in graphs.items():
            with atomic_output(output(name)) as file:
                write_triples(each.named_triples(), file)
            print(f"{name:26}{len(each.triples):8,} triples", file=results)
    for name, bags in make_bagrel(sentences, options.seed):
        write_bags(bags, output(f"{name}.jsonl"))
        print(f"{name + '.jsonl':26}{len(bags):8,} bags", file=results, flush=True)
