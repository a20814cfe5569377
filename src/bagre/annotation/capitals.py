"""The words of a text that start with a capital, and the runs that they form, in a few array operations."""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..modeling.names import LETTER, character_kind
from .english import word_set

# Small words inside a name, as in Vincent van Gogh.
PARTICLES = word_set("al bin da de del della den der di dos du el ibn la le ten ter van von")

_TABLE_SIZE = 0x3000  # the scripts that have capitals lie below this
_SMALL, _CAPITAL = 1, 2
_JOINERS = [ord(character) for character in " \n\u00a0-‐‑'’&"]
_SPACE, _FULL_STOP = ord(" "), ord(".")


class Capitals(NamedTuple):
    """Capitalised words as columns. A *run* is a row of them that could be one name."""

    starts: np.ndarray  # [words]
    ends: np.ndarray  # [words]
    hashes: np.ndarray  # [words], the same for equal words, and seldom for others
    runs: np.ndarray  # [words], the number of each one's run

    def run_spans(self) -> tuple[np.ndarray, np.ndarray]:
        """The start and the end of each run."""
        return self.starts[np.diff(self.runs, prepend=-1) > 0], self.ends[np.diff(self.runs, append=-1) != 0]


def find_capitals(text: str, sentence_starts: np.ndarray, connectors: frozenset[str] = PARTICLES) -> Capitals:
    """The capitalised words. A run goes on over a space, a hyphen, an initial's full stop or one of the `connectors`.

    >>> text = "Then J. R. van Dam-Lee left Rome, Italy."
    >>> [text[start:end] for start, end in zip(*find_capitals(text, np.array([0])).run_spans())]
    ['Then J. R. van Dam-Lee', 'Rome', 'Italy']
    """
    codes, all_starts, all_ends = _find_words(text)
    rows = np.flatnonzero(_cases().take(codes[all_starts], mode="clip") == _CAPITAL)
    starts, ends = all_starts[rows], all_ends[rows]

    before = rows[1:] - 1  # the word before each capitalised one but the first
    is_joined = _are_joined(codes, all_starts[before], all_ends[before], starts[1:])
    steps = np.diff(rows)
    bridged = np.flatnonzero(is_joined & (steps == 2))
    is_joined &= steps == 1
    middle_starts, middle_ends = all_starts[before[bridged]], all_ends[before[bridged]]
    is_connector = np.isin(_hash_spans(codes, middle_starts, middle_ends), hash_words(connectors))
    is_joined[bridged] = is_connector & _are_joined(codes, starts[bridged], ends[bridged], middle_starts)

    opens_sentence = np.zeros(len(codes), dtype=bool)
    opens_sentence[sentence_starts] = True
    is_joined &= ~opens_sentence[starts[1:]]
    runs = np.concatenate([[0], np.cumsum(~is_joined)])[: len(starts)]
    return Capitals(starts, ends, _hash_spans(codes, starts, ends), runs)


def _find_words(text: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The code points with some spaces after them, and the start and the end of each word."""
    codes = np.frombuffer(f"{text}   ".encode("utf-32-le"), "<u4")
    is_letter = _cases().take(codes, mode="clip") > 0
    edges = np.flatnonzero(np.diff(is_letter, prepend=False))
    return codes, edges[::2], edges[1::2]


def _are_joined(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray, next_starts: np.ndarray) -> np.ndarray:
    """Whether what lies between each word and the next could lie inside a name."""
    gaps = next_starts - ends
    first, second = codes[ends], codes[ends + 1]
    is_initial = (ends - starts == 1) & (first == _FULL_STOP)
    is_joined = (gaps == 1) & (is_initial | np.isin(first, _JOINERS))
    is_joined |= (gaps == 2) & is_initial & (second == _SPACE)
    is_spaced_mark = (second == ord("-")) | (second == ord("&"))
    return is_joined | ((gaps == 3) & (first == _SPACE) & is_spaced_mark & (codes[ends + 2] == _SPACE))


def _hash_spans(codes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A hash of each word's length, and of its first three and last three letters."""
    hashes = (ends - starts).astype(np.uint64)
    for place in range(3):
        first, last = np.minimum(starts + place, ends - 1), np.maximum(ends - 1 - place, starts)
        hashes = hashes * np.uint64(0x9E3779B97F4A7C15) + (codes[first] << 16 | codes[last])
    return hashes


@cache
def hash_words(words: frozenset[str]) -> np.ndarray:
    """The hashes that `Capitals` would have for these words."""
    return _hash_spans(*_find_words(" ".join(words)))


@cache
def _cases() -> np.ndarray:
    """For each code point, whether it is a capital, another part of a word, or (0) neither, as the last one is."""
    table = np.zeros(_TABLE_SIZE + 1, np.uint8)
    for code in range(_TABLE_SIZE):
        if character_kind(chr(code)) == LETTER:
            table[code] = _CAPITAL if chr(code).isupper() else _SMALL
    return table
