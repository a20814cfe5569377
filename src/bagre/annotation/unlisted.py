"""The names in a text that the list of entities lacks."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..data_scripts.document import Document
from . import english
from .capitals import PARTICLES
from .entity_types import Kind, kind_of_type
from .gazetteer import Gazetteer
from .linking import MAX_NAME, LinkingBatch
from .name_shapes import start_of_name

_CONNECTORS = PARTICLES | {"of"}
_NO_NAMES = english.MONTHS | english.WEEKDAYS | english.NATIONALITIES | english.THING_WORDS | english.TITLES
_CAPITALISES_NOUNS = ("de", "lb")


def count_unlisted_names(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> Counter[str]:
    """How often each name occurs that is linked to no listed entity. There are none if there is no list.

    Without a tagger, a name is a run of capitalised words, other than a single word that opens a sentence.
    """
    batch = LinkingBatch(documents, gazetteer, language)
    if not batch.documents or not len(gazetteer.entities):
        return Counter()
    names = _tagged_names(batch) if batch.tags else _capitalised_names(batch, language)
    return Counter(" ".join(name.split()) for name in names if len(name) > 1 and name.lower() not in _NO_NAMES)


def _tagged_names(batch: LinkingBatch) -> list[str]:
    starts, ends, _ = batch.mentions.take(batch.is_unlisted)
    spans = zip(starts.tolist(), ends.tolist(), strict=True)
    values = (Kind.TIME, Kind.NUMBER)
    return [batch.text[start:end] for start, end in spans if kind_of_type(batch.tags.get(start)) not in values]


def _capitalised_names(batch: LinkingBatch, language: str) -> list[str]:
    starts, ends = batch.capitals(_CONNECTORS).run_spans()
    is_free = batch.rows_overlapping(starts, ends) < 0
    is_free &= ends - starts < MAX_NAME
    starts, ends = starts[is_free], ends[is_free]
    sentence_starts = batch.sentence_starts[np.searchsorted(batch.sentence_starts, starts, "right") - 1]
    text = batch.text
    names = []
    for run_start, end, sentence_start in zip(starts.tolist(), ends.tolist(), sentence_starts.tolist(), strict=True):
        start = start_of_name(text, run_start, end)
        name = text[start:end]
        if name[-2:-1] == "." and text.startswith(".", end):  # U.S.
            name += "."
        opens_sentence = start - sentence_start < 4 and not any(map(str.isalnum, text[sentence_start:start]))
        has_capital_anyway = opens_sentence or language in _CAPITALISES_NOUNS
        if name[:1].isupper() and not (has_capital_anyway and name.istitle() and name.isalpha()):
            names.append(name)
    return names
