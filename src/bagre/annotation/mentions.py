"""The steps that find a document's mentions: in its file, or by the listed names."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from ..data_scripts.document import AMBIGUOUS, Document, Entity, GivenMention, Mentions
from ..data_scripts.readers.annotations import is_local_id
from .batch import DocumentBatch
from .gazetteer import Gazetteer, entity_key
from .naming import NameRank, choose_name


def link_given_mentions(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Set the mentions and the entities of each document that brings its own mentions."""
    annotated = [document for document in documents if document.given_mentions]
    link_mentions(annotated, [document.given_mentions or [] for document in annotated], gazetteer, language)


def find_listed_names(documents: Sequence[Document], gazetteer: Gazetteer) -> None:
    """Set the mentions of each other document to the gazetteer's names in it."""
    batch = DocumentBatch(without_given_mentions(documents))
    if batch.documents:
        mentions, nested = gazetteer.find(batch.text)
        batch.scatter_mentions(mentions)
        batch.scatter_mentions(nested, "nested_rows")


def without_given_mentions(documents: Sequence[Document]) -> list[Document]:
    """The documents whose mentions are to be found."""
    return [document for document in documents if document.given_mentions is None]


def link_mentions(
    documents: Sequence[Document], given: Sequence[Sequence[GivenMention]], gazetteer: Gazetteer, language: str
) -> None:
    """Give each mention its entity. One without an id gets that of a listed name, or else its name becomes its id."""
    names = {
        _name_of(mention, document)
        for document, mentions in zip(documents, given, strict=True)
        for mention in mentions
        if mention.id is None or is_local_id(mention.id)
    }
    key_of_name = dict(zip(names, gazetteer.link(list(names)), strict=True))

    keys = []
    for document, mentions in zip(documents, given, strict=True):
        entities = []
        for mention in mentions:
            key = None
            if mention.id is None:
                key = key_of_name[_name_of(mention, document)]
            elif key_of_name and is_local_id(mention.id):
                key = _link_local_id(mention.id, key_of_name[_name_of(mention, document)], gazetteer)
            if key is None:
                entity = _entity_of(mention, document, language)
                key = entity.key
                entities.append(entity)
            keys.append(key)
        document.entities = tuple(dict.fromkeys(entities))

    batch = DocumentBatch(documents)
    offsets = np.repeat(batch.offsets[:-1], [len(mentions) for mentions in given])
    starts = offsets + np.fromiter((mention.start for mention in chain.from_iterable(given)), np.int64)
    ends = offsets + np.fromiter((mention.end for mention in chain.from_iterable(given)), np.int64)
    batch.scatter_mentions(Mentions(starts, ends, np.array(keys, np.uint64)).in_text_order())


def _link_local_id(local_id: str, key_of_its_name: int | None, gazetteer: Gazetteer) -> int | None:
    """An id that a reader made up for one document gives way to the user's own entity of the same name."""
    if key_of_its_name is None or key_of_its_name in (AMBIGUOUS, entity_key(local_id)):
        return None
    listed = gazetteer.look_up(key_of_its_name)
    if not listed or is_local_id(listed.id) or gazetteer.look_up(entity_key(local_id)):
        return None
    return listed.key


def _name_of(mention: GivenMention, document: Document) -> str:
    return mention.name or " ".join(document.text[mention.start : mention.end].split())


def _entity_of(mention: GivenMention, document: Document, language: str) -> Entity:
    if mention.id is None:
        name = _name_of(mention, document)
        return Entity(entity_key(name), name, name, mention.type, NameRank.SPELLS_ID)
    name, rank = choose_name(mention.id, mention.name, document.text[mention.start : mention.end], language)
    return Entity(entity_key(mention.id), mention.id, name, mention.type, rank)
