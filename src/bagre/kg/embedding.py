"""From triples to entity vectors."""

import logging
import math
from collections.abc import Iterable, Sequence
from typing import Any

import datasets
import numpy as np
from tqdm.auto import trange

from ..data_scripts import columns
from ..data_scripts.knowledge_base import Triple
from ..data_scripts.loading import as_dataset
from ..modeling import InputError
from .graph import Graph
from .vectors import EntityVectors, Pair

logger = logging.getLogger(__name__)

DEFAULT_MODEL, DEFAULT_SIZE = "TransE", 128
_STEPS, _MIN_EPOCHS, _MAX_EPOCHS = 3000, 12, 300


def _exclude(graph: Graph, pairs: Sequence[Pair]) -> Graph:
    entities = set(graph.entities)
    if not any(head in entities or tail in entities for head, tail in pairs):
        raise InputError(
            f"the pairs to exclude share no entity with the graph. They have ids like {list(pairs[0])}, and the "
            f"graph has ids like {graph.entities[:3]}"
        )
    rest = graph.without_pairs(pairs)
    if not len(rest.triples):
        raise InputError("every triple links an excluded pair, so the graph says nothing but the bags' own labels")
    return rest


def embed(
    triples: Sequence[Triple],
    exclude: Iterable[datasets.Dataset] = (),
    model: str = DEFAULT_MODEL,
    size: int = DEFAULT_SIZE,
    epochs: int | None = None,
    random_relations: bool = False,
    test_triples: Sequence[Triple] | None = None,
    seed: int = 42,
) -> EntityVectors:
    """A vector for every entity of the graph.

    Args:
        exclude: Data sets from `load_bags` whose pairs lose their edges: all that will be trained on or measured.
        epochs: By default, enough for some thousands of steps.
        random_relations: Give each triple another relation, as Hu's KA-rand does.
        test_triples: Measure on these. By default a few triples are held out, and learnt in the last epochs.
    """
    from .link_prediction import LinkPredictor

    random = np.random.default_rng(seed)
    whole = Graph.from_triples(triples)
    pairs = [pair for bags in exclude for pair in columns.pairs(as_dataset(bags))]
    graph = _exclude(whole, pairs) if pairs else whole
    if random_relations:
        graph = graph.with_random_relations(random)
    if test_triples is None:
        is_held = graph.held_out(random)
        training, test = graph.triples[~is_held], graph.triples[is_held]
    else:
        training, test = graph.triples, graph.index(test_triples)
        seen = set(map(tuple, training.tolist()))
        test = test[np.array([tuple(triple) not in seen for triple in test.tolist()], dtype=bool)]
        if not len(test):
            raise InputError("no test triple is both new to the graph and made of its entities and relations")

    predictor = LinkPredictor(graph, model, size, seed)
    steps = predictor.steps_per_epoch(len(training))
    epochs = epochs or min(max(math.ceil(_STEPS / steps), _MIN_EPOCHS), _MAX_EPOCHS)
    report: dict[str, Any] = {
        "model": predictor.name,
        "entities": len(graph.entities),
        "relations": len(graph.relations),
        "triples": len(graph.triples),
        "excluded_triples": len(whole.triples) - len(graph.triples),
        "entities_without_edges": len(graph.entities) - len(np.unique(graph.edges)),
        "epochs": epochs,
    }
    if not len(test):
        logger.warning("The graph is too sparse to hold triples out, so there is no MRR or Hits@10 to report")
    measured_after = epochs if test_triples is not None else max(epochs - math.ceil(epochs / 10), 1)
    with trange(1, epochs + 1, desc=predictor.name, unit=" epochs") as bar:
        for epoch in bar:
            bar.set_postfix(loss=predictor.train_epoch(training))
            if epoch == measured_after and len(test):
                report |= {"test_triples": len(test), **predictor.evaluate(test, training)}
                training = graph.triples
    return EntityVectors(graph.entities, predictor.entity_vectors(), graph.edges, report)
