"""A knowledge base: a table of head, relation and tail."""

import csv
import io
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ..modeling.records import InputError, optional_string
from .files import atomic_output, existing_file, format_suffix, numbered_lines
from .reading import parquet_records, parse_json

logger = logging.getLogger(__name__)

Triple = tuple[str, str, str]

COLUMNS = ("head", "relation", "tail")
_SPELLINGS = (COLUMNS, ("subject", "predicate", "object"), ("source", "rel", "target"))
_LINES_INSPECTED = 50


def _roles(names: Iterable[Any]) -> list[str | None]:
    """Each column's role. A `source` beside a `head` is just another column."""
    names = [str(name).strip().lower().replace(" ", "_") for name in names]
    spellings = [
        next((name for each in column for name in (f"{each}_id", each) if name in names), None)
        for column in zip(*_SPELLINGS, strict=True)
    ]
    return [COLUMNS[spellings.index(name)] if name in spellings else None for name in names]


def _split(line: str, separator: str) -> list[str]:
    """The cells of one line, without the empty ones that a spreadsheet leaves at its end."""
    if separator == " ":
        return line.split()
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # quotes that are part of a name, as in `"Weird Al" Yankovic`
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _layout(path: Path, lines: list[tuple[int, str]]) -> tuple[str, int, list[str | None] | None]:
    """The separator and, if there is a header, its line and its columns."""
    separators = "\t;,| "
    for number, line in lines:
        for separator in separators:
            if set(COLUMNS) <= set(roles := _roles(_split(line, separator))):
                return separator, number, roles
    # The first separator that makes triples of most lines. Names hold spaces and commas more often than tabs.
    for separator in separators:
        widths = [width for _, line in lines if (width := len(_split(line, separator)))]
        if 2 * widths.count(3) >= len(widths) > 0:
            return separator, 0, None
        if separator == "\t" and 2 * widths.count(1) < len(widths):
            break
    raise InputError(
        f"{path}, line {lines[0][0]}: expected head, relation and tail between tabs, commas or semicolons, or a header "
        f"that names those columns, not {lines[0][1][:80]!r}"
    )


def _table_triples(path: Path, columns: Sequence[str] | None) -> list[Triple]:
    lines = numbered_lines(path)
    opening = list(islice(lines, _LINES_INSPECTED))
    if opening and opening[0][1].strip().isdecimal():  # OpenKE's files start with a count
        del opening[0]
    if not opening:
        return []
    separator, header_line, header = _layout(path, opening)
    places = [(header or list(columns or COLUMNS)).index(name) for name in COLUMNS]
    triples: list[Triple] = []
    for number, line in chain(opening, lines):
        if number <= header_line or not (cells := _split(line, separator)):
            continue
        if not max(places) < len(cells) <= len(header or COLUMNS) or not all(cells[place] for place in places):
            cure = "a header line lets a title stand above the table" if not triples else "quote names that hold it"
            raise InputError(
                f"{path}, line {number}: expected a head, a relation and a tail between {separator!r}, "
                f"not {line[:80]!r}: {cure}"
            )
        if not header or _roles(cells) != header:
            triples.append((cells[places[0]], cells[places[1]], cells[places[2]]))
    return triples if header or columns else _in_order(path, triples)


def _in_order(path: Path, triples: list[Triple]) -> list[Triple]:
    """NYT-FB60K and OpenKE put the relation last. A relation column has few values, and none of them is a head."""
    first, second, third = (set(values) for values in zip(*triples, strict=True))
    if len(second) <= len(third) or len(first & third) > len(first & second):
        return triples
    if first & second and not first & third:
        logger.info("%s: reading the columns as head, tail, relation", path)
        return [(head, relation, tail) for head, tail, relation in triples]
    raise InputError(
        f"{path} has {len(second):,} values in its second column and {len(third):,} in its third, so the relation "
        "could be in either: add a header line (or give `bagre embed` its --columns)"
    )


def _record_triples(path: Path, records: Iterable[tuple[str, Any]]) -> Iterator[Triple]:
    for where, record in records:
        fields = dict(zip(_roles(record), record.values(), strict=True)) if isinstance(record, dict) else {}
        try:
            head, relation, tail = (optional_string(fields.get(name), name) for name in COLUMNS)
        except InputError as error:
            raise InputError(f"{path}, {where}: {error}") from None
        if not (head and relation and tail):
            raise InputError(f'{path}, {where}: expected "head", "relation" and "tail", not {record!r:.80}')
        yield head, relation, tail


def load_triples(path: str | os.PathLike, columns: Sequence[str] | None = None) -> list[Triple]:
    """The distinct triples of a delimited, JSON Lines or Parquet file. `columns` orders a file without a header."""
    path = existing_file(path)
    triples: Iterable[Triple]
    if format_suffix(path) == ".parquet":
        triples = _record_triples(path, ((f"row {n}", record) for n, record in enumerate(parquet_records(path), 1)))
    elif format_suffix(path) in (".jsonl", ".json"):
        triples = _record_triples(path, ((f"line {n}", parse_json(path, n, line)) for n, line in numbered_lines(path)))
    else:
        triples = _table_triples(path, columns)
    if not (distinct := list(dict.fromkeys(triples))):
        raise InputError(f"{path} is empty: it holds no triple")
    return distinct


def write_triples(triples: Iterable[Triple], path: Path) -> None:
    """Tab-separated, with a header."""
    table = io.StringIO()
    csv.writer(table, delimiter="\t", lineterminator="\n").writerows(chain([COLUMNS], triples))
    with atomic_output(path) as file:
        file.write(table.getvalue().encode())
