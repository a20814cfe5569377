"""An extraction's output, and the folder where all its processes keep the work that the same call can continue."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self, TypeVar

import pyarrow as pa

from ..data_scripts.corpus import Corpus
from ..data_scripts.digests import content_digest, digest
from ..data_scripts.outputs import FileOutput
from ..modeling.errors import InputError
from ..processes import Processes
from .triple_files import check_triple_file_name, write_rows

logger = logging.getLogger(__name__)

Result = TypeVar("Result")


def corpus_digest(corpus: Corpus) -> str:
    """A digest of a corpus's files, or of its records if it is in memory."""
    if corpus.files:
        return digest([list(corpus.files), content_digest(*corpus.files.values())])
    return digest([document.id, document.text, document.given_mentions] for document in corpus)


def run_on_main(processes: Processes, step: Callable[[], Result]) -> Result:
    """Run a step on the main process while the others wait. All get its result, or its refusal."""
    outcome: Result | InputError | None = None
    if processes.is_main:
        try:
            outcome = step()
        except InputError as error:
            outcome = error
    shared = processes.from_main(outcome)
    if isinstance(shared, InputError):
        raise shared
    return shared  # type: ignore[return-value]


class Workspace:
    """Every process enters it with `with`. The main one then holds the output's lock.

    Args:
        path: The file for the triples. Without one, the work is kept in a temporary folder.
        inputs: Files that the output must not replace.
        iri_prefix: For ids that are not IRIs, in an RDF output.
    """

    def __init__(
        self, path: str | os.PathLike | None, inputs: Iterable[Path], processes: Processes, iri_prefix: str | None
    ) -> None:
        self._output = None if path is None else FileOutput(path, inputs)
        self._processes = processes
        self._iri_prefix = iri_prefix
        self._cleanup = ExitStack()
        if self._output:
            check_triple_file_name(self._output.path, iri_prefix)
        elif iri_prefix:
            raise InputError("an IRI prefix is for an RDF file: add an output that ends in .nt or .ttl")
        if processes.count > 1 and not (self._output and self._output.can_resume):
            raise InputError("several processes need an output file, in a folder that they share")

    def __enter__(self) -> Self:
        run_on_main(self._processes, self._lock)
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def has_output(self) -> bool:
        """Whether the triples go to a file."""
        return self._output is not None

    def start(self, fingerprint: Callable[[], str]) -> Path:
        """Return the folder for the work. It holds that of a stopped run, if the fingerprints are the same."""
        folder = run_on_main(self._processes, lambda: self._start(fingerprint))
        if not all(self._processes.gather([folder.is_dir()])):  # or their part of the work would be missing
            raise InputError(f"not every process can reach {folder}: name an output in a folder that they share")
        return folder

    def write(self, triples: Iterator[pa.Table]) -> None:
        """Write the output, on the main process."""
        if self._output:
            with self._output.writing_file() as path:
                write_rows(triples, path, self._iri_prefix)

    def finish(self) -> None:
        """Drop the work, since nothing will continue it."""
        if self._processes.is_main and self._output and self._output.can_resume:
            self._output.finish()

    def _lock(self) -> None:
        if self._output:
            self._cleanup.enter_context(self._output)

    def _start(self, fingerprint: Callable[[], str]) -> Path:
        output = self._output
        if not output or not output.can_resume:
            return Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()))
        was_stopped = output.unfinished_run is not None
        if output.start(fingerprint()):
            logger.info("Continuing the stopped run for %s", output.path)
        elif was_stopped:
            logger.warning(
                "An input or a setting has changed since the run for %s stopped: starting afresh", output.path
            )
        return output.work_folder.absolute()
