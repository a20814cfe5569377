"""The scan: one pass over a corpus, which annotates it a part at a time and adds each part to the store."""

import json
import logging
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tqdm.auto import tqdm

from ..annotation.annotator import Annotator
from ..annotation.unlisted import count_unlisted_names
from ..data_scripts.document import Document
from ..data_scripts.files import write_json
from ..data_scripts.sentences import MAX_CHARACTERS, MAX_MENTIONS
from ..modeling.errors import InputError
from .cores import cores_per_process
from .documents import tabulate_documents
from .pairs import AMBIGUOUS_NAMES_SHOWN, PartCounts, tabulate_pairs
from .store.database import write_scanned_part

logger = logging.getLogger(__name__)

# A part is what is lost when a scan is stopped, and a tagger is a thousand times slower than a list of names.
PART_CHARACTERS = 2**21
_TAGGED_PART_CHARACTERS = 2**17
ROWS_PER_PART = 2**32  # more than any part has, so that rows can be numbered without knowing the other parts
_MAX_THREADS = 3
# Unlisted names are counted in all of the first part, and in a share of each later one. Each keeps its commonest.
_COUNTED_ONE_IN = 32
_UNLISTED_KEPT = 200
_UNLISTED_SHOWN = 10
_FREQUENT = 3


@dataclass
class Scanner:
    """Scans a corpus into the store whose files are in `folder`.

    Args:
        seed: Decides the pairs' draws.
        keeps_documents: Whether the documents are also stored whole.
        links_anaphors: Whether the pronouns and descriptions of those are linked first.
        pairs_sentences: Whether the pairs in each sentence are stored, which only bags need.
        on_part: Is called with each annotated part and its number, perhaps on another thread.

    After a scan, `has_plain_text` tells whether any document came without mentions of its own.
    """

    annotator: Annotator
    folder: Path
    seed: int = 0
    keeps_documents: bool = False
    links_anaphors: bool = False
    pairs_sentences: bool = True
    on_part: Callable[[Sequence[Document], int], None] | None = None
    has_plain_text: bool = field(default=False, init=False)

    def scan(self, corpus: Iterable[Document], rank: int = 0, process_count: int = 1) -> None:
        """Scan this process's share of the parts, except for those that an earlier run has finished."""
        part_size = _TAGGED_PART_CHARACTERS if self.annotator.tagger else PART_CHARACTERS
        threads = min(cores_per_process(), _MAX_THREADS)  # the search, NumPy and Parquet let other threads run
        bar = tqdm(desc="Reading", unit=" characters", unit_scale=True, leave=False, delay=1, disable=rank > 0)
        with bar, ThreadPoolExecutor(threads) as pool:
            running: deque[Future[None]] = deque()
            for number, documents in enumerate(split_into_parts(corpus, part_size)):
                self.has_plain_text |= any(document.given_mentions is None for document in documents)
                is_due = number % process_count == rank and not self._counts_file(number).exists()
                if is_due and self.annotator.tagger:  # it uses all the cores, and torch's device is this thread's
                    self._scan_part(documents, number)
                elif is_due:
                    running.append(pool.submit(self._scan_part, documents, number))
                if len(running) > threads:
                    running.popleft().result()
                bar.update(sum(len(document.text) for document in documents))
            for part in running:
                part.result()

    def count(self) -> dict[str, int]:
        """The top of the funnel, from all the parts. What was left out or cut is also logged."""
        funnel: Counter[str] = Counter()
        ambiguous_names: Counter[str] = Counter()
        unlisted_names: Counter[str] = Counter()
        for path in sorted(self.folder.glob("*.counts.json")):
            part = PartCounts(**json.loads(path.read_text("utf-8")))
            funnel.update(part.funnel)
            ambiguous_names.update(part.ambiguous_names)
            unlisted_names.update(part.unlisted_names)
            unlisted_names = Counter(dict(unlisted_names.most_common(10 * _UNLISTED_KEPT)))
        if not funnel["sentences"]:
            raise InputError("the corpus is empty: it holds no text")
        _report_names(ambiguous_names, funnel["ambiguous_mentions"], unlisted_names)
        if funnel["sentences_cut"]:
            bounds = f"{MAX_MENTIONS} mentions or {MAX_CHARACTERS:,} characters"
            logger.warning("Cut %s sentences of over %s into parts", f"{funnel['sentences_cut']:,}", bounds)
        return dict(funnel)

    def _scan_part(self, documents: list[Document], number: int) -> None:
        part, counts = tabulate_pairs(
            self.annotator(documents), number * ROWS_PER_PART, self.seed, self.pairs_sentences
        )
        counts.unlisted_names = self._count_unlisted_names(documents, number)
        if self.on_part:
            self.on_part(documents, number)
        if self.links_anaphors:
            self.annotator.link_anaphors(documents)
        if self.keeps_documents:
            part = part._replace(documents=tabulate_documents(documents))
        write_scanned_part(self.folder, number, part)
        write_json(self._counts_file(number), asdict(counts))  # last, so that a part with counts is whole

    def _count_unlisted_names(self, documents: list[Document], number: int) -> dict[str, int]:
        """The part's commonest unlisted names. In a large corpus their counts are estimates."""
        counted = documents
        if number and not self.annotator.tagger:
            counted = documents[::_COUNTED_ONE_IN]
        names = count_unlisted_names(counted, self.annotator.gazetteer, self.annotator.language)
        scale = len(documents) / len(counted)
        # A name that a sample has once would otherwise pass for a frequent one.
        return {name: round(1 + (count - 1) * scale) for name, count in names.most_common(_UNLISTED_KEPT)}

    def _counts_file(self, number: int) -> Path:
        return self.folder / f"{number:08}.counts.json"


def split_into_parts(documents: Iterable[Document], characters: int) -> Iterator[list[Document]]:
    """Runs of documents that hold about this many characters.

    The pieces of one text stay together up to twice that size, since names are linked only within a part.
    """
    part: list[Document] = []
    size = 0
    for document in documents:
        if size >= (2 * characters if document.start else characters):
            yield part
            part, size = [], 0
        part.append(document)
        size += len(document.text) + 1
    if part:
        yield part


def _report_names(shared_names: Counter[str], shared_mentions: int, unlisted_names: Counter[str]) -> None:
    if shared_names:
        logger.warning(
            "Left out %s mentions of names that several ids share and that their documents do not settle, such as %s. "
            "Keep each such name for one id, add fuller names or types, or give the documents their own mentions",
            f"{shared_mentions:,}",
            ", ".join(repr(name) for name, _ in shared_names.most_common(AMBIGUOUS_NAMES_SHOWN)),
        )
    frequent = [(name, count) for name, count in unlisted_names.most_common(_UNLISTED_SHOWN) if count >= _FREQUENT]
    if frequent:
        logger.info(
            "These frequent names are in no list of entities. Add any that matter, as entities or as aliases: %s",
            ", ".join(f"{name!r:.80} ({count:,})" for name, count in frequent),
        )
