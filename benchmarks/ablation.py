"""The method `latent` with one part taken out at a time, measured on validation. Other flags go to `bagre train`.

The saved models score as they were measured only under the same change, so they are of no other use.
"""

import argparse
import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch

from bagre.modeling.heads import Latent, Sentences
from bagre.modeling.tokenization import SentenceTokenizer
from bagre.studies import Lab
from bagre.studies.hu import METRICS
from bagre.studies.sections import Section, cell
from bagre.training.job import RESULTS

take_apart, read = SentenceTokenizer.take_apart, Latent.read


def with_names_left_in(tokenizer: SentenceTokenizer, ids: list[int], size: int) -> tuple[list[int], tuple[int, ...]]:
    return ids, take_apart(tokenizer, ids, size)[1]


def without_names(head: Latent, sentences: Sentences) -> tuple[torch.Tensor, torch.Tensor]:
    names, contexts = read(head, sentences)
    return 0 * names, contexts


# The class, the attribute, and what replaces it.
CHANGES = {
    "whole": None,
    "names-left-in": (SentenceTokenizer, "take_apart", with_names_left_in),
    "no-names-term": (Latent, "read", without_names),
    "always-one-valid": (Latent, "lift", lambda head, support: support),
    "no-beta-gamma-rho": (Latent, "gain", 1e-9),
    "no-sentence-loss": (Latent, "sentence_weight", 0.0),
    "no-context-loss": (Latent, "context_weight", 0.0),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1])
    parser.add_argument("--only", nargs="+", choices=CHANGES, default=list(CHANGES))
    options, flags = parser.parse_known_args()

    lab, rows = Lab(options.output, flags, options.seeds), []
    lab.pin("flags", flags)
    for name in options.only:
        with ExitStack() as stack:
            if change := CHANGES[name]:
                stack.enter_context(patch.object(*change))
            runs = [json.loads((folder / RESULTS).read_text()) for folder in lab.models(name, method="latent")]
        rows.append([name, *map(partial(cell, runs), (f"eval_{metric}" for metric in METRICS))])
    print(Section("Ablation", ["Change", *METRICS.values()], rows).markdown())


if __name__ == "__main__":
    main()
