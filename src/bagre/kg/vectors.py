"""Entity vectors, and the folder that holds them."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import safetensors.numpy
import xxhash
from safetensors import SafetensorError

from ..data_scripts.files import atomic_output, existing_file, is_json, json_values
from ..data_scripts.tables import SEPARATORS, delimited_records, headless_layout
from ..modeling import InputError

FORMAT_VERSION = 1
TENSORS, DESCRIPTION = "vectors.safetensors", "entities.json"


@dataclass
class EntityVectors:
    """
    Args:
        ids: The entities, as the bags name them.
        vectors: `[entities, size]`. A row of zeros counts as no vector.
        edges: `[edges, 2]` rows of the entities that the graph linked. None for imported vectors, where it is unknown.
        report: How the vectors were made, and how they did on held-out triples.
    """

    ids: list[str]
    vectors: np.ndarray
    edges: np.ndarray | None = None
    report: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        vectors = np.asarray(self.vectors)
        if vectors.ndim != 2 or len(vectors) != len(self.ids) or not vectors.size or vectors.dtype.kind not in "fiu":
            raise InputError(f"{len(self.ids):,} ids need as many rows of numbers, not {vectors.dtype} {vectors.shape}")
        self.vectors = np.ascontiguousarray(vectors, dtype=np.float32)
        if not np.isfinite(self.vectors).all():
            raise InputError("some entity vectors hold NaN or infinity")
        if len(set(self.ids)) < len(self.ids):
            raise InputError("an entity id occurs twice among the vectors")

    def save(self, folder: str | os.PathLike) -> None:
        tensors = {"vectors": self.vectors}
        if self.edges is not None:
            tensors["edges"] = np.ascontiguousarray(self.edges, dtype=np.int32)
        content = safetensors.numpy.save(tensors)
        description = {"format_version": FORMAT_VERSION, "xxh3": xxhash.xxh3_64_hexdigest(content)}
        # Both are written before either takes its name. The digest tells if a kill came between the two renames.
        with atomic_output(Path(folder, DESCRIPTION)) as ids_file, atomic_output(Path(folder, TENSORS)) as tensor_file:
            ids_file.write(orjson.dumps(description | {"report": self.report, "ids": self.ids}))
            tensor_file.write(content)

    @classmethod
    def load(cls, folder: str | os.PathLike) -> "EntityVectors":
        try:
            description = orjson.loads(Path(folder, DESCRIPTION).read_bytes())
            if description["format_version"] > FORMAT_VERSION:
                raise InputError(f"format {description['format_version']} is newer than this bagre, so upgrade it")
            content = Path(folder, TENSORS).read_bytes()
            if xxhash.xxh3_64_hexdigest(content) != description["xxh3"]:
                raise InputError(f"{TENSORS} is not the file that {DESCRIPTION} describes")
            tensors = safetensors.numpy.load(content)
            return cls(description["ids"], tensors["vectors"], tensors.get("edges"), description["report"])
        except (OSError, LookupError, SafetensorError, TypeError, ValueError) as error:
            raise InputError(f"{folder} is not a folder of vectors from `bagre embed`: {error}") from None

    @classmethod
    def from_npy(cls, path: str | os.PathLike, entity2id: str | os.PathLike) -> "EntityVectors":
        """Vectors made elsewhere. `entity2id` is a JSON object, or lines of an id and its row."""
        path, entity2id = existing_file(path), existing_file(entity2id)
        try:
            matrix = np.lib.format.open_memmap(path, mode="r")
        except (EOFError, ValueError) as error:
            raise InputError(f"{path} is not a whole .npy file of numbers ({error})") from None
        rows = _read_entity2id(entity2id)
        if matrix.ndim != 2:
            raise InputError(f"{path} has the shape {matrix.shape}, and should have a row per entity")
        if wrong := [name for name, row in rows.items() if type(row) is not int or not 0 <= row < len(matrix)]:
            raise InputError(f"{entity2id} gives {wrong[0]} the row {rows[wrong[0]]}, and {path} has {len(matrix):,}")
        if len(set(rows.values())) < len(rows):
            raise InputError(f"{entity2id} gives two entities the same row")
        return cls(list(rows), matrix[list(rows.values())], report={"model": "imported"})


def _read_entity2id(path: Path) -> dict[str, Any]:
    if is_json(path):
        mapping = next(json_values(path), ("", None))[1]
        if not isinstance(mapping, dict):
            raise InputError(f"{path}: expected one JSON object from each id to its row")
        return mapping
    layout = headless_layout(path, ("id", "row"), [2], f"{SEPARATORS} ")
    rows: dict[str, Any] = {}
    for where, record in delimited_records(path, layout):
        if not record["id"] or not record["row"].isdecimal() or record["id"] in rows:
            raise InputError(f"{path}, {where}: expected a new entity id and its row number, not {record!r:.80}")
        rows[record["id"]] = int(record["row"])
    return rows
