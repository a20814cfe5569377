"""From triples to entity vectors."""

import logging
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from tqdm.auto import trange

from ..data_scripts import columns
from ..data_scripts.knowledge_base import Triple
from ..data_scripts.loading import as_dataset
from ..modeling import InputError
from ..modeling.records import Bag
from .graph import Graph
from .vectors import EntityVectors

logger = logging.getLogger(__name__)

DEFAULT_MODEL, DEFAULT_SIZE = "TransE", 128
_STEPS, _MIN_EPOCHS, _MAX_EPOCHS = 3000, 12, 300


def _exclude(graph: Graph, data_sets: Iterable[Iterable[Bag]]) -> Graph:
    entities, is_dropped = set(graph.entities), np.zeros(len(graph.triples), dtype=bool)
    for number, bags in enumerate(data_sets, 1):
        pairs = columns.pairs(as_dataset(bags))
        if not any(head in entities or tail in entities for head, tail in pairs):
            raise InputError(
                f"set {number} of the bags to exclude shares no entity with the graph. It has ids like "
                f"{list(pairs[0])}, and the graph has ids like {graph.entities[:3]}"
            )
        if not (is_linked := graph.links(pairs)).any():
            logger.warning(
                "The graph links no pair in set %d of the bags to exclude. Are its columns in order?", number
            )
        is_dropped |= is_linked
    if is_dropped.all():
        raise InputError("every triple links an excluded pair, so the graph says nothing but the bags' own labels")
    return graph.without(is_dropped)


def embed(
    triples: Sequence[Triple],
    exclude: Iterable[Iterable[Bag]] = (),
    model: str = DEFAULT_MODEL,
    size: int = DEFAULT_SIZE,
    epochs: int | None = None,
    random_relations: bool = False,
    test_triples: Sequence[Triple] | None = None,
    seed: int = 42,
) -> EntityVectors:
    """A vector for every entity of the graph. It is zero for one that `exclude` leaves without an edge.

    Args:
        exclude: Data sets from `load_bags` whose pairs lose their edges: all that will be measured.
        epochs: By default, enough for some thousands of steps.
        random_relations: Give each triple another relation, as Hu's KA-rand does.
        test_triples: Measure on these. By default a few triples are held out, and learnt in the last epochs.
    """
    from .link_prediction import LinkPredictor

    random = np.random.default_rng(seed)
    whole = Graph.from_triples(triples)
    # An entity whose only edges were excluded must look like one that the graph never had. An untrained vector would
    # still tell a model that the pair had been linked.
    graph, kept = _exclude(whole, exclude).connected()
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
        "entities": len(whole.entities),
        "relations": len(graph.relations),
        "triples": len(graph.triples),
        "excluded_triples": len(whole.triples) - len(graph.triples),
        "entities_without_edges": len(whole.entities) - len(kept),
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
    trained = predictor.entity_vectors()
    vectors = np.zeros((len(whole.entities), trained.shape[1]), dtype=np.float32)
    vectors[kept] = trained
    return EntityVectors(whole.entities, vectors, kept[graph.edges], report)
