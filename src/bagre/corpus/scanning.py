"""One pass over a corpus, which leaves Parquet files of its sentences and of the pairs that they mention."""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm.auto import tqdm

from ..data_scripts.documents import PIECE, Document
from ..data_scripts.files import atomic_output
from ..modeling import InputError
from ..modeling.records import Entity
from .names import AMBIGUOUS, BREAK, Gazetteer, entity_keys, entity_table
from .sentences import MAX_CHARACTERS, MAX_MENTIONS, Mentions, bounded, closest_pairs, sentence_starts
from .tagging import Tagger

logger = logging.getLogger(__name__)

TABLES = ("sentences", "links", "found")
_COUNTS = ("documents", "sentences", "sentences_cut", "mentions", "ambiguous_mentions", "sentences_with_a_pair")
# A part is what is lost when a scan is stopped, and a tagger is a thousand times slower than a list of names.
_PART, _TAGGED_PART = 2 * PIECE, PIECE // 8
_NO_MENTIONS = Mentions(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.uint64))
_EXAMPLES = 5


def _parts(documents: Iterable[Document], characters: int) -> Iterator[list[Document]]:
    part, size = [], 0
    for document in documents:
        part.append(document)
        if (size := size + len(document.text) + 1) >= characters:
            yield part
            part, size = [], 0
    if part:
        yield part


def _pair_draws(low: np.ndarray, high: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) that depends only on the seed and the two entities. The mixing is SplitMix64's."""
    bits = low + high + np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> np.uint64(11)) / 2**53


@dataclass
class Scanner:
    """Mentions come from the document if it has them, else from the tagger if there is one, else from the names."""

    gazetteer: Gazetteer
    tagger: Tagger | None = None
    language: str = "en"
    seed: int = 0

    def write(self, corpus: Iterable[Document], folder: Path, rank: int = 0, world: int = 1) -> None:
        """This process's share of the parts, unless they are in `folder` already."""
        with tqdm(desc="Reading", unit=" characters", unit_scale=True, leave=False, delay=1, disable=rank > 0) as bar:
            for number, documents in enumerate(_parts(corpus, _TAGGED_PART if self.tagger else _PART)):
                if number % world == rank and not (last := folder / f"{number:08}.json").exists():
                    tables, counts = self._scan(documents, number << 32)
                    for name, table in zip(TABLES, tables, strict=True):
                        with atomic_output(folder / f"{number:08}.{name}.parquet") as file:
                            pq.write_table(table, file, use_dictionary=["document"], write_statistics=False)
                    with atomic_output(last) as file:
                        file.write(json.dumps(counts).encode())
                bar.update(sum(len(document.text) for document in documents))

    def _scan(self, documents: list[Document], first_row: int) -> tuple[list[pa.Table], dict[str, Any]]:
        text = BREAK.join(document.text for document in documents)
        places = np.array([0, *accumulate(len(document.text) + 1 for document in documents)])
        starts = [
            np.array(sentence_starts(each.text, self.language), np.int64) + at
            for each, at in zip(documents, places, strict=False)
        ]
        edges = np.concatenate([*starts, [len(text)]])
        mentions, found = self._mentions(documents, text, places, edges)
        is_ambiguous = mentions.keys == AMBIGUOUS
        ambiguous = Counter(text[start:end] for start, end, _ in zip(*mentions.take(is_ambiguous), strict=True))
        edges, cut = bounded(text, edges, mentions)
        mentions = mentions.take(~is_ambiguous)

        owners = np.searchsorted(edges, mentions.starts, "right") - 1
        low, high = closest_pairs(owners, mentions)
        kept, rows = np.unique(owners[low], return_inverse=True)
        texts, starts_kept, sources = _sentences(text, edges[kept], edges[kept + 1], places)
        sentences = {
            "sentence": first_row + np.arange(len(kept)),
            "document": pa.array([document.id for document in documents]).take(sources),
            "start": starts_kept - (places[:-1] - [document.start for document in documents])[sources],
            "text": pa.array(texts, pa.string()),
        }
        links = {"sentence": first_row + rows, "text_key": entity_keys(texts)[rows]}
        sizes = np.fromiter(map(len, texts), np.int64)[rows]
        for name, each in (("low", mentions.take(low)), ("high", mentions.take(high))):
            links[name] = each.keys
            links[f"{name}_start"] = (each.starts - starts_kept[rows]).clip(0, sizes - 1).astype(np.int32)
            links[f"{name}_end"] = (each.ends - starts_kept[rows]).clip(1, sizes).astype(np.int32)
        links["draw"] = _pair_draws(links["low"], links["high"], self.seed)
        entities = entity_table(found).append_column("place", pa.array(first_row + np.arange(len(found))))
        figures = (
            sum(not each.start for each in documents),
            len(edges) - 1,
            cut,
            len(owners),
            ambiguous.total(),
            len(kept),
        )
        counts = dict(zip(_COUNTS, figures, strict=True)) | {"ambiguous": dict(ambiguous.most_common(_EXAMPLES))}
        return [pa.table(sentences), pa.table(links), entities], counts

    def _mentions(
        self, documents: list[Document], text: str, places: np.ndarray, edges: np.ndarray
    ) -> tuple[Mentions, list[Entity]]:
        """The mentions, and the entities among them that the gazetteer may lack."""
        given = [
            (at + start, at + end, entity)
            for document, at in zip(documents, places.tolist(), strict=False)
            for (start, end), entity in document.mentions or ()
        ]
        found = [entity for _, _, entity in given]
        spans, keys = [each[:2] for each in given], entity_keys(str(entity[0]) for entity in found).tolist()
        is_open = np.array([document.mentions is None for document in documents])
        named = _NO_MENTIONS
        if self.tagger:
            edges, _ = bounded(text, edges, _NO_MENTIONS)
            sentences = [
                each for each in pairwise(edges.tolist()) if is_open[np.searchsorted(places, each[0], "right") - 1]
            ]
            tagged = sorted(self.tagger([text[start:end].replace(BREAK, " ") for start, end in sentences]))
            spans += (new := [(sentences[row][0] + start, sentences[row][0] + end) for row, (start, end), _ in tagged])
            names = [" ".join(text[start:end].split()) for start, end in new]
            for name, own, key, (_, _, kind) in zip(
                names, entity_keys(names).tolist(), self.gazetteer.link(names), tagged, strict=True
            ):
                keys.append(own if key is None else key)
                found += [(name, name, kind)] * (key is None)
        elif is_open.any():
            named = Mentions(*self.gazetteer.find(text))
            named = named.take(is_open[np.searchsorted(places, named.starts, "right") - 1])
        others = *np.array(spans, np.int64).reshape(-1, 2).T, np.array(keys, np.uint64)
        mentions = Mentions(*map(np.concatenate, zip(named, others, strict=True)))
        return mentions.take(np.argsort(mentions.starts, kind="stable")), list(dict.fromkeys(found))


def _sentences(
    text: str, starts: np.ndarray, ends: np.ndarray, places: np.ndarray
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The sentences without white space around them, where each then starts, and the document of each."""
    sources = np.searchsorted(places, starts, "right") - 1
    ends = np.minimum(ends, places[sources + 1] - 1)
    opened = [text[start:end].lstrip() for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    return list(map(str.rstrip, opened)), ends - np.fromiter(map(len, opened), np.int64), sources


def scan_counts(folder: Path) -> dict[str, int]:
    """The top of the funnel, from all the parts. What was left out or cut is also logged."""
    counts: Counter[str] = Counter(dict.fromkeys(_COUNTS, 0))
    ambiguous: Counter[str] = Counter()
    for path in sorted(folder.glob("*.json")):
        part = json.loads(path.read_text())
        ambiguous.update(part.pop("ambiguous"))
        counts.update(part)
    if not counts["sentences"]:
        raise InputError("the corpus is empty: it holds no text")
    if ambiguous:
        logger.warning(
            "Left out %s mentions of names that several ids share, such as %s. Keep each such name for one id, or give "
            "the documents their own mentions",
            f"{counts['ambiguous_mentions']:,}",
            ", ".join(repr(name) for name, _ in ambiguous.most_common(_EXAMPLES)),
        )
    if counts["sentences_cut"]:
        bounds = f"{MAX_MENTIONS} mentions or {MAX_CHARACTERS:,} characters"
        logger.warning("Cut %s sentences of over %s into parts", f"{counts['sentences_cut']:,}", bounds)
    return dict(counts)
