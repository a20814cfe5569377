"""The method `latent` with one part taken out at a time, measured on validation. Other flags go to `bagre train`."""

import argparse
import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch

from bagre.modeling.heads import Latent
from bagre.modeling.tokenization import SentenceTokenizer
from bagre.studies import Lab
from bagre.studies.hu import METRICS
from bagre.studies.sections import Section, cell
from bagre.training.job import RESULTS

take_apart, log_odds = SentenceTokenizer.take_apart, Latent.log_odds


def with_names_left_in(tokenizer: SentenceTokenizer, ids: list[int], size: int) -> tuple[list[int], tuple[int, ...]]:
    return ids, take_apart(tokenizer, ids, size)[1]


def as_softmax(head: Latent, logits: torch.Tensor) -> torch.Tensor:
    head.log_rivalry.requires_grad_(False)
    return log_odds(head, logits)


# The class, the attribute, and what replaces it.
CHANGES = {
    "whole": None,
    "names-left-in": (SentenceTokenizer, "take_apart", with_names_left_in),
    "no-names-term": (Latent, "join", lambda head, names, contexts: contexts),
    "always-one-valid": (Latent, "join", lambda head, names, contexts: names + contexts),
    "no-size-bonus": (Latent, "pool", lambda head, bags, contexts: bags.logsumexp(contexts)),
    "no-sentence-loss": (Latent, "sentence_weight", 0.0),
    "no-context-loss": (Latent, "context_weight", 0.0),
    "softmax": (Latent, "log_odds", as_softmax),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--only", nargs="+", choices=CHANGES, default=list(CHANGES))
    options, flags = parser.parse_known_args()

    lab, rows = Lab(options.output, flags, options.seeds), []
    for name in options.only:
        with ExitStack() as stack:
            if change := CHANGES[name]:
                stack.enter_context(patch.object(*change))
            runs = [json.loads((folder / RESULTS).read_text()) for folder in lab.models(name, method="latent")]
        rows.append([name, *map(partial(cell, runs), (f"eval_{metric}" for metric in METRICS))])
    print(Section("Ablation", ["Change", *METRICS.values()], rows).markdown())


if __name__ == "__main__":
    main()
