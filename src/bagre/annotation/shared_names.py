"""The step that settles, from its document, a name which several listed entities share."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..data_scripts.document import AMBIGUOUS, Document
from . import english
from .entity_types import Kind, kind_of_type
from .gazetteer import Gazetteer
from .linking import LinkingBatch
from .name_shapes import is_inside_longer_name

_REACH = 5000  # characters on either side of the name, within which other mentions count
_MAX_CANDIDATES = 100


def settle_shared_names(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Give a shared name to the one of its entities that the document points to. Otherwise it stays `AMBIGUOUS`.

    First those of another kind than the tagger or the words before the name show are ruled out. Then that one is taken
    which the document also calls by a name of its own, or else which the KB relates to another entity in it.
    """
    if not gazetteer.has_shared_names:
        return
    batch = LinkingBatch(documents, gazetteer, language)
    starts, ends, keys = (column.tolist() for column in batch.mentions)
    shared = np.flatnonzero(batch.mentions.keys == AMBIGUOUS).tolist()
    candidates_of = gazetteer.candidates([batch.text[starts[row] : ends[row]] for row in shared])
    all_candidates = list({key for candidates in candidates_of for key in candidates})
    types = gazetteer.types_of(np.array(all_candidates, np.uint64))
    kinds = dict(zip(all_candidates, map(kind_of_type, types), strict=True))

    settled = defaultdict(set)
    unsettled = []
    for row, candidates in zip(shared, candidates_of, strict=True):
        start, end = starts[row], ends[row]
        if len(candidates) > _MAX_CANDIDATES or is_inside_longer_name(batch.text, start, end):
            continue
        whole_start, whole_end = batch.whole_span(start)
        first = bisect_left(starts, max(whole_start, start - _REACH))
        stop = bisect_left(starts, min(whole_end, end + _REACH))
        is_qualified = row + 1 < stop and batch.text[end : starts[row + 1]].strip() == ","  # Paris, Texas
        kind = _kind_in_context(batch, start, end)
        fitting = [key for key in candidates if Kind.UNKNOWN in (kind, kinds[key]) or kinds[key] == kind]
        chosen = _choose(fitting, set(keys[first:stop]), keys[row + 1] if is_qualified else None, gazetteer)
        usage = (whole_start, start // _REACH, candidates)
        if len(chosen) == 1:
            batch.relink(row, chosen[0])
            settled[usage].add(chosen[0])
        elif not chosen:
            unsettled.append((row, usage, fitting))

    for row, usage, fitting in unsettled:  # a writer keeps to one meaning of a name
        if len(settled[usage]) == 1 and settled[usage].issubset(fitting):
            batch.relink(row, *settled[usage])
    batch.save()


def _kind_in_context(batch: LinkingBatch, start: int, end: int) -> Kind:
    tagged = kind_of_type(batch.tags.get(start))
    if tagged in (Kind.PERSON, Kind.PLACE, Kind.ORGANISATION):
        return tagged
    if not batch.is_english_at(start):
        return Kind.UNKNOWN
    before = english.previous_word(batch.text, start)
    if before in english.TITLES:
        return Kind.PERSON
    # "In" alone also stands before a film or a company.
    if before == "in":
        verb = english.previous_word(batch.text, start - len("in "))
        is_place = verb in ("born", "died", "lives", "lived", "based", "located", "raised", "headquartered", "buried")
    else:
        is_place = english.follows_place_cue(batch.text, start)
    return Kind.PLACE if is_place and english.next_word(batch.text, end) not in ("'", "’") else Kind.UNKNOWN


def _choose(candidates: list[int], nearby: set[int], qualifier: int | None, gazetteer: Gazetteer) -> list[int]:
    """The candidates that the best sign points to. There are none if there is no sign."""
    if len(candidates) == 1:
        return candidates
    qualified = [key for key in candidates if qualifier in gazetteer.neighbours(key)]
    named = [key for key in candidates if key in nearby]
    if qualified or named:
        return qualified or named
    related = {key: nearby.intersection(gazetteer.neighbours(key)) for key in candidates}
    chosen = [key for key in candidates if related[key]]
    # That only one of two people is recorded as a citizen of some country says little.
    is_telling = any(not gazetteer.is_hub(neighbour) for key in chosen for neighbour in related[key])
    return chosen if is_telling else []
