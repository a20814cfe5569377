"""Training and measuring a PyKEEN model. This is the only module that needs the extra `kg`."""

import logging
import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..modeling import InputError
from .graph import Graph

try:
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.models import model_resolver
    from pykeen.nn.modules import TransEInteraction
    from pykeen.triples import CoreTriplesFactory
except ImportError:
    raise InputError('training vectors needs PyKEEN: install the extra, with pip install ".[kg]" in a clone') from None

MODELS = ("TransE", "TransH", "TransD", "RotatE", "DistMult", "ComplEx", "MuRE", "PairRE")
_BATCH_SIZE, _LEARNING_RATE = 1024, 0.1


class _ProductTransE(TransEInteraction):
    """`−‖h + r − t‖₂`. Many queries against the same candidates are one matrix product, not a broadcast difference."""

    def forward(self, h: Tensor, r: Tensor, t: Tensor) -> Tensor:
        if h.dim() == 3 and len(t) == 1 and h.size(1) == 1:
            return -torch.cdist((h + r)[:, 0], t[0])
        if h.dim() == 3 and len(h) == 1 and t.size(1) == 1:
            return -torch.cdist((t - r)[:, 0], h[0])
        return super().forward(h, r, t)


class LinkPredictor:
    """Each triple is classified against negatives that its whole batch shares, and only the rows used are updated.

    PyKEEN's own loop draws negatives per triple and updates every row at every step, which is far slower on a CPU.
    """

    def __init__(self, graph: Graph, name: str, size: int, seed: int) -> None:
        names = {known.lower(): known for known in MODELS}
        if name.lower() not in names:
            raise InputError(f"there is no graph model {name!r}: choose from {', '.join(MODELS)}")
        self.name, self.entities, self.size = names[name.lower()], len(graph.entities), size
        factory = CoreTriplesFactory(torch.from_numpy(graph.triples), self.entities, len(graph.relations))
        options: dict[str, Any] = {"triples_factory": factory, "embedding_dim": size, "random_seed": seed}
        self.by_product = self.name == "TransE"
        if self.by_product:  # off the unit sphere, distances are wide enough for a softmax
            options |= {"entity_constrainer": None, "relation_constrainer": None}
        self.model = model_resolver.make(self.name, options)
        if self.by_product:
            self.model.interaction = _ProductTransE(p=2)
        self.model.to("cuda" if torch.cuda.is_available() else "cpu")
        for module in self.model.modules():
            if isinstance(module, torch.nn.Embedding):
                module.sparse = self.by_product
        self.optimizer = torch.optim.Adagrad(self.model.parameters(), lr=_LEARNING_RATE)

    @staticmethod
    def steps_per_epoch(triples: int) -> int:
        return math.ceil(triples / _BATCH_SIZE)

    def train_epoch(self, triples: np.ndarray) -> float:
        model, total = self.model.train(), 0.0
        for batch in torch.from_numpy(triples)[torch.randperm(len(triples))].to(model.device).split(_BATCH_SIZE):
            heads, tails = torch.randint(self.entities, (2, 256 if self.by_product else 16), device=model.device)
            true = model.score_hrt(batch)
            rivals = model.score_h(batch[:, 1:], heads=heads), model.score_t(batch[:, :2], tails=tails)
            loss = torch.stack(
                [torch.logaddexp(true, each.logsumexp(1, keepdim=True)) - true for each in rivals]
            ).mean()
            self.optimizer.zero_grad()
            (loss + model.collect_regularization_term()).backward()
            with torch.sparse.check_sparse_tensor_invariants(False):
                self.optimizer.step()
            model.post_parameter_update()
            total += loss.item() * len(batch)
        return total / len(triples)

    def evaluate(self, triples: np.ndarray, known: np.ndarray) -> dict[str, float]:
        """Filtered MRR and Hits@10, over heads and tails."""
        logging.getLogger("torch_max_mem").setLevel(logging.ERROR)  # warns of its search for a batch size, unused here
        numbers_per_triple = self.entities * (4 if self.by_product else self.size)
        results = RankBasedEvaluator(metrics=["mrr", "hits_at_k"], add_defaults=False).evaluate(
            self.model,
            torch.from_numpy(triples),
            batch_size=min(max(2**25 // numbers_per_triple, 1), len(triples)),
            additional_filter_triples=torch.from_numpy(known),
            use_tqdm=False,
        )
        return {"mrr": float(results.get_metric("mrr")), "hits@10": float(results.get_metric("hits@10"))}

    @torch.no_grad()
    def entity_vectors(self) -> np.ndarray:
        vectors = self.model.eval().entity_representations[0](indices=None)
        return (torch.view_as_real(vectors) if vectors.is_complex() else vectors).flatten(1).cpu().numpy()
