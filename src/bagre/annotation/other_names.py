"""The step that joins two names of which an English text says that they are one: "X, also known as Y"."""

import re
from collections.abc import Sequence

import numpy as np

from ..data_scripts.document import Document
from .entity_types import Kind
from .gazetteer import Gazetteer
from .linking import LinkingBatch, Name

_CUE = re.compile(r"""known (?:\w+ly )?(?:as|by \w+ \w+ name) (?:the )?["“]? ?(?=\w)""")
# What may lie between the first name and the cue: a bracket with dates, and then words such as ", better".
_BETWEEN = re.compile(r"""["” ]*(?:\([^()]*\) ?)?[,(] ?(?:(?:also|better|best|more|most|\w+ly) ){0,3}""")
_AFTER = re.compile(r"""["” ]*(?:[,();]|or |is |was )""")
_MAX_BETWEEN = 200  # characters
_MAX_ADVERBS = 25


def link_other_names(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Where a sentence opens with "X, known as Y," and one of the two is a mention, give the other its entity.

    Of two that only a tagger knows, the second is kept, since that is what the thing is usually called.
    """
    batch = LinkingBatch(documents, gazetteer, language)
    cues = [cue for cue in _CUE.finditer(batch.text) if _is_aside(batch, cue)]
    if not cues:
        return
    sentences = np.searchsorted(batch.sentence_starts, [cue.start() for cue in cues], "right") - 1
    starts = batch.sentence_starts[sentences]
    has_article = np.array([batch.text.startswith("The ", start) for start in starts.tolist()])
    openings = batch.names_at(starts + len("The ") * has_article)
    others = batch.names_at(np.array([cue.end() for cue in cues]))
    for cue, opening, other in zip(cues, openings, others, strict=True):
        if not opening or not other or not 0 < cue.start() - opening.end <= _MAX_BETWEEN:
            continue
        if _BETWEEN.fullmatch(batch.text, opening.end, cue.start()) and _AFTER.match(batch.text, other.end):
            _join(batch, opening, other)
    batch.save()


def _is_aside(batch: LinkingBatch, cue: re.Match[str]) -> bool:
    """Whether a comma or a bracket comes just before the cue. This spares most of the work on "is known as"."""
    before = batch.text[max(cue.start() - _MAX_ADVERBS, 0) : cue.start()]
    return ("," in before or "(" in before) and batch.is_english_at(cue.start())


def _join(batch: LinkingBatch, opening: Name, other: Name) -> None:
    if Kind.UNKNOWN not in (opening.kind, other.kind) and opening.kind != other.kind:
        return
    for name, target in ((opening, other), (other, opening)):
        if name.is_open and target.key is not None:
            batch.move(name, target.key)
            return
