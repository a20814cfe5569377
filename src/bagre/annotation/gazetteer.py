"""The gazetteer: the listed entities, and a search for all their names at once by the rules of `modeling.names`."""

import logging
import sys
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain
from threading import Lock

import numpy as np
import pyarrow as pa
import xxhash
from ahocorasick_rs import AhoCorasick, Implementation

from ..data_scripts.document import AMBIGUOUS, Entity, Mentions
from ..data_scripts.schema import Alias, Triple
from ..modeling.names import OTHER, accent_forms, character_kind, cuts_a_word, fold_character
from .batch import SEPARATOR

logger = logging.getLogger(__name__)

LISTED_ENTITIES = pa.schema({"key": pa.uint64(), "id": pa.string(), "name": pa.string(), "type": pa.string()})
_CODE_POINTS = "utf-32-le"
_SPACE = ord(" ")
_HUB_FACTS = 50


def entity_key(entity_id: str) -> int:
    """A 64-bit hash of the id, so that parts of a corpus can be scanned apart and still agree."""
    return xxhash.xxh3_64_intdigest(entity_id.encode())


def entity_keys(ids: Iterable[str]) -> np.ndarray:
    """The `entity_key` of each id."""
    return np.fromiter(map(xxhash.xxh3_64_intdigest, map(str.encode, ids)), np.uint64)


class Gazetteer:
    """The listed entities and their names. An entity's first name is the one shown.

    Args:
        facts: The KB. Only the facts of entities that share a name are kept, to tell those apart.

    Attributes:
        entities: A row for each entity, with the columns of `LISTED_ENTITIES`.
    """

    def __init__(self, aliases: Sequence[Alias], ignore_case: bool = False, facts: Sequence[Triple] = ()) -> None:
        self._folding = _Folding(ignore_case)
        self._automaton_lock = Lock()
        names = self._folding.fold_names([name for _, name, _ in aliases])
        self._key_of_name, self._keys_of_shared_name = _index_names(names, aliases)
        self._neighbours, self._hubs = _index_facts(facts, self._keys_of_shared_name.values())
        self.entities = _entity_table(aliases)

    @property
    def has_shared_names(self) -> bool:
        """Whether any name belongs to several entities."""
        return bool(self._keys_of_shared_name)

    def candidates(self, names: Sequence[str]) -> list[frozenset[int]]:
        """The keys of the entities that share each name. There are none for a name that is not shared."""
        return [self._keys_of_shared_name.get(name, frozenset()) for name in self._folding.fold_names(names)]

    def neighbours(self, key: int) -> Collection[int]:
        """The entities that the KB relates to one that shares a name."""
        return self._neighbours.get(key, ())

    def is_hub(self, key: int) -> bool:
        """Whether such a neighbour has many facts, as a country does."""
        return key in self._hubs

    def rows_of(self, keys: np.ndarray) -> np.ndarray:
        """The row of `entities` with each key, or -1."""
        sorted_keys, rows = self._sorted_keys
        places = np.searchsorted(sorted_keys[:-1], keys)
        return np.where(sorted_keys[places] == keys, rows[places], -1)

    def types_of(self, keys: np.ndarray) -> list[str | None]:
        """The listed type of the entity with each key."""
        if self.entities["type"].null_count == len(self.entities):
            return [None] * len(keys)
        rows = self.rows_of(keys)
        return self.entities["type"].take(pa.array(rows, mask=rows < 0)).to_pylist()

    def link(self, names: Sequence[str]) -> list[int | None]:
        """The key of the entity with each name, `AMBIGUOUS` if several have it, or None if none has."""
        return list(map(self._key_of_name.get, self._folding.fold_names(names)))

    def look_up(self, key: int) -> Entity | None:
        """The listed entity with this key."""
        row = self.rows_of(np.array([key], np.uint64)).item()
        return None if row < 0 else Entity(*(column[row].as_py() for column in self.entities.columns))

    def find(self, text: str) -> tuple[Mentions, Mentions]:
        """The mentions in `text`, and the names that are none because a longer one overlaps them."""
        with self._automaton_lock:
            automaton, keys = self._automaton
        codes, offsets = self._folding.fold(text)
        # All matches, since the longest may stop inside a word and a shorter one not.
        matches = automaton.find_matches_as_indexes(_as_text(codes), overlapping=True)
        names, starts, ends = np.fromiter(chain.from_iterable(matches), np.int64).reshape(-1, 3).T

        kinds = np.append(self._folding.kinds[codes], np.uint8(OTHER))  # the last also serves as the one before 0
        is_cut = cuts_a_word(kinds[starts - 1], kinds[starts]) | cuts_a_word(kinds[ends], kinds[ends - 1])
        whole = Mentions(starts, ends, keys[names]).take(~is_cut).in_text_order()
        is_longest = _is_longest(whole)
        found = Mentions(offsets[whole.starts], offsets[whole.ends - 1] + 1, whole.keys)
        return found.take(is_longest), found.take(~is_longest)

    @cached_property
    def _automaton(self) -> tuple[AhoCorasick, np.ndarray]:
        """The search over all the names, and the key of each. Linking alone does not need it."""
        automaton = AhoCorasick(self._key_of_name, store_patterns=False, implementation=Implementation.ContiguousNFA)
        return automaton, np.fromiter(self._key_of_name.values(), np.uint64)

    @cached_property
    def _sorted_keys(self) -> tuple[np.ndarray, np.ndarray]:
        """The keys in order and their rows. One more item stands for any key that is higher than them all."""
        keys = self.entities["key"].to_numpy()
        rows = keys.argsort()
        return np.append(keys[rows], np.uint64(0)), np.append(rows, -1)


class _Folding:
    """The folding of `modeling.names` as arrays over all code points, which fill in as characters turn up."""

    def __init__(self, ignore_case: bool) -> None:
        self._ignore_case = ignore_case
        self._folded = np.zeros(sys.maxunicode + 1, "<u4")
        self.kinds = np.zeros(sys.maxunicode + 1, np.uint8)

    def fold(self, text: str) -> tuple[np.ndarray, np.ndarray]:
        """The folded code points, with one space for each run of them, and the offset of each in `text`."""
        codes = np.frombuffer(text.encode(_CODE_POINTS), "<u4")
        is_new = self.kinds.take(codes) == 0
        for code in np.flatnonzero(np.bincount(codes[is_new])).tolist():
            self._learn(code)
        codes = self._folded.take(codes)
        is_space = codes == _SPACE
        is_kept = np.ones(len(codes), dtype=bool)
        is_kept[1:] = ~(is_space[1:] & is_space[:-1])
        return codes[is_kept], np.flatnonzero(is_kept)

    def fold_names(self, names: Sequence[str]) -> list[str]:
        """Each name folded, without space around it."""
        codes, _ = self.fold("".join(name.replace(SEPARATOR, " ") + SEPARATOR for name in names))
        return [name.strip() for name in _as_text(codes).split(SEPARATOR)[:-1]]

    def _learn(self, code: int) -> None:
        folded = fold_character(chr(code), self._ignore_case)
        self._folded[[code, ord(folded)]] = ord(folded)
        # The kinds come last: to another thread, they say that a character is known.
        self.kinds[[code, ord(folded)]] = character_kind(folded)


def _as_text(codes: np.ndarray) -> str:
    return codes.tobytes().decode(_CODE_POINTS)


def _is_longest(matches: Mentions) -> np.ndarray:
    """Which matches stay when each, from the longest down, removes those that it overlaps."""
    starts, ends, _ = matches
    reach = np.maximum.accumulate(np.concatenate([[0], ends]))[:-1]  # the furthest end before each match
    clusters = np.cumsum(starts >= reach)
    stays = np.bincount(clusters)[clusters] == 1
    contested = np.flatnonzero(~stays)
    contested = contested[np.argsort(starts[contested] - ends[contested], kind="stable")]
    is_taken = bytearray(ends.max(initial=0))
    for row, start, end in zip(contested.tolist(), starts[contested].tolist(), ends[contested].tolist(), strict=True):
        if not (is_taken[start] or is_taken[end - 1]):  # whatever is taken is at least as long, so it covers an edge
            is_taken[start:end] = b"\1" * (end - start)
            stays[row] = True
    return stays


def _index_names(
    folded_names: Sequence[str], aliases: Sequence[Alias]
) -> tuple[dict[str, int], dict[str, frozenset[int]]]:
    """The key of the entity with each name or else `AMBIGUOUS`, and the keys of those that share each such name."""
    keys = entity_keys(entity_id for entity_id, _, _ in aliases).tolist()
    index: dict[str, int] = {}
    shared: dict[str, set[int]] = defaultdict(set)
    for name, key in zip(folded_names, keys, strict=True):
        for form in accent_forms(name):
            if index.setdefault(form, key) != key:
                shared[form].update((index[form], key))
    index.update(dict.fromkeys(shared, AMBIGUOUS))
    index.pop("", None)
    return index, {name: frozenset(sharing) for name, sharing in shared.items() if name}


def _index_facts(facts: Sequence[Triple], groups: Iterable[Collection[int]]) -> tuple[dict[int, set[int]], set[int]]:
    """The neighbours in the KB of each entity in the groups, and those of the neighbours that are hubs."""
    wanted = np.fromiter(chain.from_iterable(groups), np.uint64)
    if not len(wanted):
        return {}, set()
    heads = entity_keys(head for head, _, _ in facts)
    tails = entity_keys(tail for _, _, tail in facts)
    ones, others = np.concatenate([heads, tails]), np.concatenate([tails, heads])
    is_wanted = np.isin(ones, wanted)
    neighbours = defaultdict(set)
    for one, other in zip(ones[is_wanted].tolist(), others[is_wanted].tolist(), strict=True):
        neighbours[one].add(other)
    keys, counts = np.unique(ones, return_counts=True)
    return dict(neighbours), set(keys[counts >= _HUB_FACTS].tolist())


def _entity_table(aliases: Sequence[Alias]) -> pa.Table:
    """A row for each id, with its first name. An entity with several types counts as untyped."""
    names: dict[str, str] = {}
    types: dict[str, str] = {}
    mixed = set()
    for entity_id, name, kind in aliases:
        names.setdefault(entity_id, name)
        if kind and types.setdefault(entity_id, kind).lower() != kind.lower():
            mixed.add(entity_id)
    for entity_id in mixed:
        del types[entity_id]
    if mixed:
        logger.warning(
            "%s entities have several types, such as %s, and count as untyped", f"{len(mixed):,}", min(mixed)
        )
    return pa.table(
        [entity_keys(names), list(names), list(names.values()), list(map(types.get, names))], LISTED_ENTITIES
    )
