"""An entities file: a table of id, name and type, with a row per alias."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ..modeling.records import ENTITY_FIELDS, InputError, entity_fields
from .files import existing_file
from .knowledge_base import Triple
from .rdf import LABELS, local_name
from .tables import Columns, Layout, delimited_records, find_separator, named_records, opening_lines, picked

Alias = tuple[str, str, str | None]  # id, name, type

_HEADINGS = {
    "id": ("id", "entity_id", "qid", "uri", "entity"),
    "name": ("name", "entity_name", "alias", "label"),
    "type": ("type", "entity_type"),
}
_COLUMNS = Columns(_HEADINGS, required=("name",))


def _headless_records(path: Path) -> Iterable[tuple[str, dict[str, Any]]]:
    lines = [line for _, line in opening_lines(path)]
    if not lines:
        return []
    if not (separator := find_separator(lines, [2, 3])):
        raise InputError(
            f"{path}: expected a header with the columns id, name and perhaps type, or rows in that order, "
            f"not {lines[0][:80]!r}. A list of names needs the header `name`"
        )
    return delimited_records(path, Layout(separator, ENTITY_FIELDS))


def _aliases(source: object, records: Iterable[tuple[str, dict[str, Any]]]) -> Iterator[Alias]:
    for where, record in records:
        try:
            entity, name, kind = entity_fields(record, "entity")
        except InputError as error:
            raise InputError(f"{source}, {where}: {error}") from None
        if not (name and name.strip()) or ("id" in record and not entity):
            raise InputError(
                f"{source}, {where}: expected an id and a name, not {list(record.values())!r:.80}: fill the cells in. "
                "A title needs a header line below it"
            )
        yield entity or name, name, kind


def load_aliases(entities: str | os.PathLike | Iterable[Any]) -> list[Alias]:
    """The rows of a file, or checked ones from dicts, tuples or bare names. Without ids, each name is its own id."""
    if isinstance(entities, str | os.PathLike):
        path = existing_file(entities)
        aliases = list(_aliases(path, named_records(path, _COLUMNS) or _headless_records(path)))
    else:
        rows = (_as_record(row) for row in entities)
        records = picked(((f"row {number}", row) for number, row in enumerate(rows)), _COLUMNS, "the entities")
        aliases = list(_aliases("the entities", records))
    if not aliases:
        raise InputError(f"{entities!s:.200} is empty: it names no entity")
    return aliases


def _as_record(row: Any) -> Any:
    if isinstance(row, str):
        return {"name": row}
    return row if isinstance(row, Mapping) else dict(zip(ENTITY_FIELDS, row, strict=False))


def aliases_in(triples: Iterable[Triple]) -> list[Alias]:
    """The names that a KB gives its entities: their RDF labels, or else their own strings."""
    labels: list[Alias] = []
    entities: dict[str, None] = {}
    for head, relation, tail in triples:
        if relation in LABELS:
            labels.append((head, tail, None))
        else:
            entities[head] = entities[tail] = None
    named = {entity for entity, _, _ in labels}
    return labels + [(each, local_name(each).replace("_", " "), None) for each in entities if each not in named]
