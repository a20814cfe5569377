"""The step that links "Curie" to "Marie Curie", and "Acme" to "Acme Holdings Ltd"."""

from bisect import bisect_left
from collections import OrderedDict, defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data_scripts.document import AMBIGUOUS, Document
from . import english
from .capitals import PARTICLES, hash_words
from .entity_types import Kind, kind_of_type
from .gazetteer import Gazetteer
from .linking import LinkingBatch, Name
from .name_shapes import gender_of_name, personal_words
from .places import is_known_place
from .usage import casts_doubt, is_plainly_a_person, stated_kinds

_REACH = 20_000  # characters, from the last mention of the entity; a rival name counts as far ahead
_AHEAD = 300  # a heading may have the short name before the text has the full one
_MAX_RIVALS = 30
_NO_NAMES = english.OPENERS | english.TITLES | english.MONTHS | english.THING_WORDS | english.NATIONALITIES | PARTICLES
_CAPITALISED_NO_NAMES = frozenset(map(str.title, _NO_NAMES))
# What a tagged organisation may also leave off. Without a tag, "Warsaw" would be taken for Warsaw University.
_INSTITUTION_WORDS = english.BUSINESS_WORDS | english.word_set("university college records party club football fc f c")

Words = tuple[str, ...]


def link_short_names(documents: Sequence[Document], gazetteer: Gazetteer, language: str) -> None:
    """Link each name that is not listed to the one person or organisation nearby whose name it shortens.

    Nothing is linked where two names could be meant, whether the second is listed or not.
    """
    batch = LinkingBatch(documents, gazetteer, language)
    if not len(batch.mentions.keys):
        return
    groups = list(_names_that_share_a_word(batch))
    # Longer names go first, so that "M. Curie" is Marie Curie, and no rival of hers, when "Curie" is judged.
    for size in (3, 2, 1):
        for names, candidates in groups:
            chosen = [name for name in candidates if name.is_open and min(len(name.words), 3) == size]
            if chosen:
                _link_group(batch, names, chosen)
    batch.save()


def _names_that_share_a_word(batch: LinkingBatch) -> Iterator[tuple[list[Name], list[Name]]]:
    """For each word that ends an open name and is part of a mention in its whole: the names with it, and those open.

    Few words are like that, so arrays do the work on all the others.
    """
    capitals = batch.capitals()
    rows = batch.rows_overlapping(capitals.starts, capitals.ends)
    starts, ends, keys = batch.mentions.take(rows)
    is_mention = rows >= 0
    is_part = is_mention & (keys != AMBIGUOUS) & (ends - starts > capitals.ends - capitals.starts)
    is_last = np.where(is_mention, np.diff(rows, append=-1), np.diff(capitals.runs, append=-1)) != 0
    is_open_end = is_last & (~is_mention | batch.is_unlisted[rows])
    is_alone = np.diff(capitals.runs, prepend=-1) != 0
    lone_words = np.flatnonzero(is_open_end & is_alone & ~is_mention)
    is_open_end[lone_words] = ~np.isin(capitals.hashes[lone_words], hash_words(_CAPITALISED_NO_NAMES))
    groups = capitals.hashes + batch.wholes_at(capitals.starts).astype(np.uint64) * np.uint64(0xBF58476D1CE4E5B9)
    words = np.flatnonzero(_is_among(groups, groups[is_open_end]))
    words = words[_is_among(groups[words], groups[words[is_part[words]]])]

    mention_rows = np.unique(rows[words[is_mention[words]]])
    mentions = dict(zip(mention_rows.tolist(), batch.read_mentions(mention_rows), strict=True))
    shortened = [row for row, name in mentions.items() if name.kind in (Kind.PERSON, Kind.ORGANISATION)]
    words = words[_is_among(groups[words], groups[words[np.isin(rows[words], shortened)]])]
    run_starts, run_ends = capitals.run_spans()
    chosen_runs = np.unique(capitals.runs[words])
    runs = {name.end: name for name in batch.read_runs(run_starts[chosen_runs], run_ends[chosen_runs])}

    names = defaultdict(list)
    candidates = defaultdict(list)
    columns = (groups[words], rows[words], run_ends[capitals.runs[words]], is_open_end[words])
    for group, row, run_end, may_be_short in zip(*(column.tolist() for column in columns), strict=True):
        own = mentions.get(row) or runs.get(run_end)
        if own:
            names[group].append(own)
        if own and may_be_short and own.is_open:
            candidates[group].append(own)
        # A mention may be only part of a longer name. "Guitarist Bo Ek", though, is Bo Ek.
        if row >= 0 and run_end in runs and (mentions[row].end < run_end or len(mentions[row].words) == 1):
            names[group].append(runs[run_end])
    for group, open_names in candidates.items():
        yield sorted(names[group], key=attrgetter("start")), open_names


def _is_among(hashes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`np.isin`, but several times as fast."""
    return pc.is_in(pa.array(hashes), pa.array(others)).to_numpy(zero_copy_only=False)


def _link_group(batch: LinkingBatch, names: list[Name], candidates: list[Name]) -> None:
    """Link some of the names that share a word, looking only at those within reach of each."""
    nearby: OrderedDict[tuple[Words, int | None], tuple[Name, int]] = OrderedDict()  # its first use, and its last
    waiting = names[::-1]
    other_uses = _find_other_uses(batch, candidates)
    for short in candidates:
        while waiting and waiting[-1].start < short.start + _REACH:
            name = waiting.pop()
            _note_use(nearby, name, name.start)
        while nearby and next(iter(nearby.values()))[1] < short.start - _REACH:
            nearby.popitem(last=False)
        if len(nearby) > _MAX_RIVALS:
            continue
        tag = kind_of_type(batch.tags.get(short.start)) if short.row is not None else Kind.UNKNOWN
        meant = [name for name, _ in nearby.values() if _may_stand_for(short, tag, name)]
        if len({name.identity for name in meant}) != 1:
            continue
        full = min(meant, key=attrgetter("start"))
        if full.key is None or full.start > short.start + (_REACH if short.row is not None else _AHEAD):
            continue
        is_sure = full.kind == Kind.PERSON and (
            tag == Kind.PERSON or is_plainly_a_person(batch.text, short.start, short.end)
        )
        if not is_sure and _has_one_near(other_uses.get((short.words, full.kind), []), short.start):
            continue
        if (tag == full.kind or _reads_as(batch, short, full)) and _fits_title(batch, short, full):
            _link(batch, short, full.key)
            _note_use(nearby, full, short.start)


def _find_other_uses(batch: LinkingBatch, candidates: list[Name]) -> dict[tuple[Words, Kind], list[int]]:
    """For a name and a kind, the offsets at which the name plainly stands for a thing of another kind.

    Towns, firms and people are named after each other, so one such use puts those around it in doubt.
    """
    offsets = defaultdict(list)
    for name in candidates:
        kinds = stated_kinds(batch.text, name.start, name.end)
        if not kinds and name.kind == Kind.PLACE and name.row is None:
            kinds = frozenset({Kind.PLACE})
        for kind in (Kind.PERSON, Kind.ORGANISATION):
            if kinds and kind not in kinds:
                offsets[name.words, kind].append(name.start)
    return offsets


def _has_one_near(offsets: list[int], offset: int) -> bool:
    return bisect_left(offsets, offset - _REACH) < bisect_left(offsets, offset + _REACH)


def _note_use(nearby: OrderedDict[tuple[Words, int | None], tuple[Name, int]], name: Name, offset: int) -> None:
    first, last_use = nearby.pop((name.words, name.key), (name, offset))
    # A run that is a person's name in one place is so in all.
    nearby[name.words, name.key] = name if first.kind == Kind.UNKNOWN else first, max(offset, last_use)


def _link(batch: LinkingBatch, short: Name, key: int) -> None:
    short.key, short.is_open = key, False
    if short.row is not None:
        batch.relink(short.row, key)
        return
    particle = english.previous_word(batch.text, short.start)
    start = short.start - len(particle) - 1
    has_particle = particle in ("van", "von") and batch.row_overlapping(start, short.end) is None
    batch.link(start if has_particle else short.start, short.end, key)


def _may_stand_for(short: Name, tag: Kind, full: Name) -> bool:
    if full.words == short.words or not full.words or not short.words or tag == Kind.PLACE:
        return False
    if full.kind == Kind.ORGANISATION:
        return _shortens_organisation(short.words, full.words, is_tagged=tag == Kind.ORGANISATION)
    if full.kind != Kind.PERSON:
        return False
    own_words, full_words = personal_words(short.words), personal_words(full.words)
    if len(own_words) == 1:
        # Only a type or a known given name shows that the first word of "Blue Harvest" is one.
        has_given_name = full.type is not None or full_words[0] in english.GIVEN_NAMES
        is_given_name = own_words[0] == full_words[0] and has_given_name
        return len(full_words) > 1 and (own_words[0] == full_words[-1] or is_given_name)
    if short.words[-1] != full.words[-1]:  # one is the other's "Jr"
        return False
    if _shortens_person(own_words, full_words):
        return True
    # A biography opens with more given names than the list has.
    return not full.is_open and full.key is not None and _shortens_person(full_words, own_words)


def _shortens_person(short: Words, full: Words) -> bool:
    """Whether a name of several words is the other's end, or the other with initials or without its middle names."""
    if len(short) < 2 or len(short) > len(full) or short[-1] != full[-1]:
        return False
    if short == full[-len(short) :]:
        return True
    given_names = iter(full[:-1])
    has_all = all(any(word in (given, given[0]) for given in given_names) for word in short[:-1])
    return has_all and short[0] in (full[0], full[0][0])


def _shortens_organisation(short: Words, full: Words, is_tagged: bool) -> bool:
    short, full = (words[1:] if words[0] == "the" else words for words in (short, full))
    if not short or _NO_NAMES.issuperset(short):
        return False
    if short == full[: len(short)]:
        return (_INSTITUTION_WORDS if is_tagged else english.BUSINESS_WORDS).issuperset(full[len(short) :])
    is_team = is_tagged and len(short) == 1 and short[0].endswith("s")  # the Celtics
    return is_team and short[0] == full[-1]


def _reads_as(batch: LinkingBatch, short: Name, full: Name) -> bool:
    """Whether a short name that no tag vouches for is used as one of a person or an organisation."""
    text = batch.text
    if len(short.words) > 1 and full.kind == Kind.PERSON:
        return english.previous_word(text, short.start) not in english.ARTICLES
    if not batch.is_english_at(short.start):
        # The words around it cannot be read, so it must be a surname, or lack only the legal form.
        is_surname = full.kind == Kind.PERSON and short.words[-1] == full.words[-1]
        return is_surname or english.LEGAL_FORMS.issuperset(full.words[len(short.words) :])
    before = english.previous_word(text, short.start)
    if before in english.TITLES and full.kind == Kind.PERSON:
        return True
    if len(short.words) == 1 and (short.words[0] in _NO_NAMES or len(short.words[0]) == 1):
        return False
    following = english.next_word(text, short.end)
    is_owner = following in ("'", "’")
    is_person = full.kind == Kind.PERSON and is_plainly_a_person(text, short.start, short.end)
    if not is_person and (is_known_place(short.words) or short.words[-1] in english.PLACE_WORDS):
        return False
    if following.isdigit() or casts_doubt(text, short.start, short.end, full.kind):
        return False
    if before == "of" and english.previous_word(text, short.start - len("of ")) in english.THING_WORDS:
        return False  # the University of Lincoln
    if before in english.ARTICLES:  # the Curie temperature
        return full.kind == Kind.ORGANISATION and len(short.words) > 1
    # "Young people" and "Apple trees" have their capital from the sentence.
    opens_sentence = not before and text[max(short.start - 2, 0) : short.start].strip() != ","
    if opens_sentence and len(short.words) == 1 and short.words[0] in english.WORDS_THAT_ARE_NAMES:
        return is_owner or english.is_verb(following)
    return True


def _fits_title(batch: LinkingBatch, short: Name, full: Name) -> bool:
    """Whether the short name is not that of a wife or a husband, as "Mrs Curie" is after "Pierre Curie"."""
    title = english.previous_word(batch.text, short.start)
    if title not in english.GENDERED_TITLES or full.kind != Kind.PERSON:
        return True
    gender = gender_of_name(batch.text, full.start, full.words)
    if gender is None:
        return title not in ("mrs", "madame", "mme", "lady")
    return gender == english.GENDERED_TITLES[title]
