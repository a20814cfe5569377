"""The step that links anaphors: words such as "she" or "the company", which stand for an entity without naming it."""

from collections.abc import Sequence

from ..data_scripts.document import Document
from .descriptions import DESCRIPTION, link_descriptions
from .discourse import read_discourses
from .gazetteer import Gazetteer
from .linking import LinkingBatch
from .pronouns import PRONOUN, link_pronouns


def link_anaphors(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Set the `anaphor_rows` of each English document that brings no mentions of its own."""
    if language != "en":
        return
    batch = LinkingBatch(documents, gazetteer, language)
    if not len(batch.mentions.keys):
        return
    for discourse in read_discourses(batch, [PRONOUN, DESCRIPTION]):
        link_descriptions(discourse)
        link_pronouns(discourse)
    batch.save("anaphor_rows")
