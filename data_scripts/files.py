"""Opening users' files, and writing ours whole or not at all."""

import gzip
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ..modeling.records import InputError

# FewRel's training file is one line of about 20 million characters.
MAX_LINE = 64 * 2**20


def existing_file(path: str | os.PathLike) -> Path:
    path = Path(path).expanduser()
    if not path.is_file():
        problem = "is a folder: name a file in it" if path.is_dir() else "is not a file that exists: check the path"
        raise InputError(f"{path} {problem}")
    return path


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def format_suffix(path: Path) -> str:
    """The ending that names the format: `.jsonl` for `bags.JSONL.gz`."""
    return (path.with_suffix("") if is_gzip(path) else path).suffix.lower()


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines of a UTF-8 file, gzipped or not, that hold more than white space."""
    opener: Any = gzip.open if is_gzip(path) else open
    number = 0
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            while line := file.readline(MAX_LINE + 1):
                number += 1
                if len(line) > MAX_LINE:
                    raise InputError(
                        f"{path}, line {number}: longer than {MAX_LINE:,} characters: write a record a line"
                    )
                if not line.isspace():
                    yield number, line.rstrip("\n")
    except UnicodeDecodeError:
        where = f" after line {number}" if number else ""
        raise InputError(
            f"{path} is not UTF-8 text{where}: save it as UTF-8 (and name it .gz if it is gzipped)"
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole gzip file ({error}): copy or download it again") from None


def check_output(path: str | os.PathLike, *inputs: str | os.PathLike) -> Path:
    """`path`, unless writing there would destroy an input or cannot work."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise InputError(f"{path} is a folder: name the file to write")
    if path.exists() and any(os.path.exists(source) and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input: choose another name for the output")
    return path


@contextmanager
def atomic_output(path: Path) -> Iterator[IO[bytes]]:
    """A file, gzipped if so named, that takes the name `path` only once it is complete."""
    if path.exists() and not path.is_file():  # a pipe or a device, which a rename would replace
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            if is_gzip(path):
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as compressed:
                    yield compressed  # type: ignore[misc]
            else:
                yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
