"""What a release saved opens in every later one."""

import json

import numpy as np
import pytest
from conftest import ROOT
from transformers import AutoModel, AutoProcessor

import bagre

SAVED = ROOT / "tests" / "saved"


@pytest.mark.parametrize("folder", sorted(SAVED.glob("*/model-*")), ids=lambda path: str(path.relative_to(SAVED)))
def test_models_give_the_same_scores(folder):
    expected = json.loads((folder.parent / "scores.json").read_text())[folder.name]
    inputs = AutoProcessor.from_pretrained(folder)(bagre.load_bags(folder.parent / "bags.parquet"))
    np.testing.assert_allclose(AutoModel.from_pretrained(folder)(**inputs).scores.detach(), expected, atol=1e-5)


def test_format_1_vectors_and_bags():
    vectors = bagre.EntityVectors.load(SAVED / "format-1" / "vectors")
    assert (vectors.ids, vectors.vectors.tolist(), vectors.edges.tolist()) == (
        ["a", "b", "c"],
        [[1, 2], [4, -1], [0, 3]],
        [[0, 2]],
    )
    parquet, lines = (bagre.load_bags(SAVED / "format-1" / name).to_list() for name in ("bags.parquet", "bags.jsonl"))
    assert parquet == lines and len(lines) == 2
