"""A model of documents whose scores the test writes into the text, so that every figure can be worked out by hand."""

import re

import numpy as np
import pytest

import bagre
from bagre.inference.loading import load_scorer
from bagre.inference.windows import ScoredWindow
from bagre.modeling.segments import starts_of
from bagre.modeling.windows import cut_windows

ENTITIES = [(name, name, "person") for name in ("Ann", "Bo")] + [(name, name, "town") for name in ("Rome", "Oslo")]
IDLE = 0.001
_CUE = re.compile(r"(born|died) \(([\d.]+)\) in $")


def odds(score):
    return score / (1 - score)


def score_by_rule(scorer, texts, types):
    """`born (0.9) in Rome` gives Rome that score with each mention of a person before it, up to one sentence back."""
    for number, text in enumerate(texts):
        for window in cut_windows(text, scorer.processor.sentence_tokenizer):
            pairs = types.pair(window)
            rows = np.full((len(pairs.mention_pairs), len(scorer.relations)), IDLE)
            for row, (head, tail) in enumerate(pairs.mention_pairs.tolist()):
                start = text.spans[window.mentions[tail], 0]
                cue = _CUE.search(text.text[max(start - 30, 0) : start])
                if cue and head < tail and window.sentences[tail] - window.sentences[head] <= 1:
                    rows[row, scorer.relations.columns[f"{cue[1]}_in"]] = float(cue[2])
            scores = np.maximum.reduceat(rows, starts_of(pairs.sizes)) if len(rows) else rows
            yield ScoredWindow(number, pairs, np.where(types.relations_of(pairs), scores, -1), odds(rows))


@pytest.fixture
def scorer(trained_on_documents, monkeypatch):
    for module in ("inference.document_triples", "evaluation.documents"):
        monkeypatch.setattr(f"bagre.{module}.score_texts", score_by_rule)
    scorer = load_scorer(trained_on_documents, "float32")
    scorer.config.threshold = 0.5
    return scorer


@pytest.fixture
def extract(scorer):
    def run(*texts, entities=ENTITIES, **options):
        corpus = [{"id": f"d{n}", "text": text} if isinstance(text, str) else text for n, text in enumerate(texts)]
        return bagre.extract(scorer, corpus, entities=entities, **options)

    return run
