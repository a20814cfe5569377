"""The threshold that a run on documents fits, where validation is easy."""

import numpy as np
import pytest

from bagre.evaluation.documents import TripleRanking


@pytest.mark.parametrize("facts", [5, 50])
@pytest.mark.parametrize("wrong_score", [0.001, -1], ids=["rejected", "ruled out"])
def test_the_threshold_keeps_a_margin_on_both_sides(facts, wrong_score):
    scores = np.append(np.linspace(0.9986, 0.9990, facts), [wrong_score] * 30).astype(np.float32)
    ranking = TripleRanking(scores[:, None], [[0]] * facts + [[]] * 30, np.ones(len(scores), bool))
    assert ranking.fit_threshold() == pytest.approx(0.5, abs=0.01)


def test_triples_about_unknown_entities_lower_the_precision_but_do_not_raise_the_threshold():
    scores = np.array([0.99, 0.7, 0.1, *[0.8] * 8], np.float32)
    ranking = TripleRanking(scores[:, None], [[0], [0]] + [[]] * 9, np.arange(11) < 3)
    figures = ranking.metrics(ranking.fit_threshold())
    assert (figures["recall"], figures["precision"], figures["labelled_precision"]) == (1, 0.2, 1)
