"""Opening the store and loading it. DuckDB spills to disk what does not fit in memory."""

import glob
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from ...annotation.gazetteer import entity_keys
from ...annotation.naming import NameRank
from ...data_scripts.files import atomic_output
from ...data_scripts.schema import Triple
from ...modeling.records import clean_relations
from ..cores import usable_cores
from .schema import TABLES, ScannedPart

_ROWS_PER_BATCH = 20_000
_MAX_THREADS = 8
_MEGABYTES_PER_THREAD = 768


def table_parts(folder: Path, table: str) -> list[int]:
    """The numbers of the parts that a table has."""
    return [int(path.name.partition(".")[0]) for path in folder.glob(f"*.{table}.parquet")]


def table_file(folder: Path, table: str, number: int) -> Path:
    """Where one part of a table is."""
    return folder / f"{number:012}.{table}.parquet"


def write_table_file(folder: Path, table: str, number: int, rows: pa.Table) -> None:
    """Add a part to a table. This needs no open store, so any thread or process may do it."""
    with atomic_output(table_file(folder, table, number)) as file:
        pq.write_table(rows, file, use_dictionary=["document"], write_statistics=False)


def write_scanned_part(folder: Path, number: int, part: ScannedPart) -> None:
    """Add a part of the corpus to the store in `folder`."""
    for table, rows in part._asdict().items():
        write_table_file(folder, table, number, rows)


class Store:
    """An open store. Only the modules of this package use the methods that take SQL.

    Args:
        folder: Where its files are.
        duckdb_folder: The path by which DuckDB reaches that folder.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: Path, duckdb_folder: Path) -> None:
        self.folder = folder
        self._connection = connection
        self._duckdb_folder = duckdb_folder

    def run(self, query: str, **parameters: Any) -> None:
        """Run statements that return nothing."""
        self._connection.execute(query, parameters)

    def rows(self, query: str, **parameters: Any) -> list[tuple[Any, ...]]:
        """All the rows of a query."""
        return self._connection.execute(query, parameters).fetchall()

    def batches(self, query: str, **parameters: Any) -> Iterator[pa.Table]:
        """The rows of a query, a batch at a time. Nothing else may run until they are read."""
        relation = self._connection.sql(query, params=parameters or None)
        return map(pa.table, relation.to_arrow_reader(_ROWS_PER_BATCH))

    def table(self, query: str) -> pa.Table:
        """All the rows of a query, in one piece."""
        return pa.table(self._connection.sql(query)).combine_chunks()

    def count(self, source: str, **parameters: Any) -> int:
        """How many rows `FROM source` has."""
        return self.rows(f"SELECT count(*) FROM {source}", **parameters)[0][0]

    @contextmanager
    def reading(self, name: str, rows: pa.Table) -> Iterator[None]:
        """Let the statements in the block read an Arrow table by this name."""
        self._connection.register(name, rows)
        yield
        self._connection.unregister(name)

    def attach_files(self, table: str) -> None:
        """Make a view of all the parts that `write_table_file` has written for a table."""
        pattern = f"{glob.escape(self._duckdb_folder.as_posix())}/*.{table}.parquet"
        self._connection.read_parquet(pattern, hive_partitioning=False).create_view(table)

    def load_scan(self, listed_entities: pa.Table) -> None:
        """Load the scanned corpus, and give each entity its best name in all of it.

        Of its proper names, that is the one which most documents use. So it is with a tagger's types.

        Args:
            listed_entities: The gazetteer's. Their names come first, unless one only repeats the id.
        """
        for table in ScannedPart._fields:
            self.attach_files(table)
        self.run("INSERT INTO pairs SELECT low, high, any_value(draw) FROM links GROUP BY low, high")
        query = """
            INSERT INTO entities
            WITH names AS (
                SELECT key, name, any_value(id) AS id, max(name_rank) AS rank, count(*) AS uses,
                    min({'place': place, 'type': type}) FILTER (type IS NOT NULL) AS first_typed
                FROM descriptions GROUP BY key, name
            ),
            tags AS (
                SELECT key, min({'rarity': -uses, 'type': type}).type AS tag
                FROM (SELECT key, type, count(*) AS uses FROM descriptions WHERE is_tagged GROUP BY ALL) GROUP BY key
            ),
            described AS (
                SELECT key, any_value(id) AS id, min(first_typed).type AS type,
                    max({
                        'kind': if(rank = $partly_proper, $proper, rank), 'uses': uses, 'rank': rank,
                        'size': length(name), 'name': name
                    }) AS best
                FROM names GROUP BY key
            ),
            joined AS (
                SELECT key, coalesce(listed.id, described.id) AS id,
                    coalesce(listed.type, tag, described.type) AS type,
                    listed.name AS listed_name, best,
                    CASE
                        WHEN listed.name IS NULL THEN false
                        WHEN best IS NULL OR best.rank = $no_name THEN true
                        ELSE NOT ends_with(
                            '/' || translate(listed.id, '_#:', ' //'), '/' || translate(listed.name, '_#:', ' //')
                        )
                    END AS is_named_by_list
                FROM listed FULL JOIN described USING (key) LEFT JOIN tags USING (key)
            )
            SELECT key, id, if(is_named_by_list, listed_name, best.name), type, if(is_named_by_list, $listed, best.rank)
            FROM joined
        """
        with self.reading("listed", listed_entities):
            self.run(
                query,
                no_name=NameRank.ID.value,
                partly_proper=NameRank.PARTLY_PROPER.value,
                proper=NameRank.PROPER.value,
                listed=NameRank.LISTED.value,
            )

    def load_facts(self, triples: Sequence[Triple]) -> None:
        """Load the KB, whose ids are spelled as the entities' are."""
        relations = [relation for _, relation, _ in triples]
        names = {relation: next(iter(clean_relations([relation]) or ()), None) for relation in set(relations)}
        columns = {
            "head": entity_keys(head for head, _, _ in triples),
            "relation": pa.array(map(names.get, relations), pa.string()),
            "tail": entity_keys(tail for _, _, tail in triples),
        }
        with self.reading("triples", pa.table(columns)):
            self.run("INSERT INTO kb FROM triples")

    def count_ordered_pairs(self) -> int:
        """How many ordered pairs share a sentence."""
        return 2 * self.count("pairs")

    def has_descriptions(self) -> bool:
        """Whether any entity comes from the documents' own mentions or from the tagger."""
        return self.count("descriptions") > 0

    def names_in_pairs(self, unpaired: bool = False) -> list[tuple[str, str]]:
        """The id of each entity that is in a pair, with each name that it is shown or described by.

        Args:
            unpaired: Add the other entities that a document describes.
        """
        others = "UNION SELECT key FROM descriptions" if unpaired else ""
        return self.rows(f"""
            SELECT id, name FROM (SELECT key, id, name FROM entities UNION SELECT key, id, name FROM descriptions)
            WHERE key IN (SELECT low FROM pairs UNION SELECT high FROM pairs {others}) ORDER BY ALL
        """)

    def sample_entities(self, count: int) -> list[tuple[str, str]]:
        """The id and the name of a few entities, for a message."""
        return self.rows("SELECT id, name FROM entities ORDER BY id LIMIT $count", count=count)

    def kb_has_an_entity(self) -> bool:
        """Whether any id in the KB is an entity's."""
        return self.count("entities SEMI JOIN kb_entities USING (key)") > 0

    def kb_has_a_fact_about_the_text(self) -> bool:
        """Whether both entities of any fact are in pairs, though perhaps not in the same one."""
        paired = "(SELECT head FROM ordered_pairs)"
        return self.count(f"kb WHERE head IN {paired} AND tail IN {paired}") > 0


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Open the store whose files are in `folder`. It spills there too, and downloads no extension."""
    threads = min(usable_cores(), _MAX_THREADS)
    with _without_backslash(folder.absolute()) as path:
        settings: dict[str, Any] = {
            "threads": threads,
            "memory_limit": f"{_MEGABYTES_PER_THREAD * max(threads, 2)}MB",
            "temp_directory": str(path / "spill"),
            "autoinstall_known_extensions": False,
        }
        try:
            with duckdb.connect(config=settings) as connection:
                connection.execute("SET enable_progress_bar = false")
                connection.execute(TABLES)
                yield Store(connection, folder, path)
        except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
            raise OSError(f"grouping the pairs needs more room in {folder}, or more memory: {error}") from None


@contextmanager
def _without_backslash(folder: Path) -> Iterator[Path]:
    """Another path to `folder` if a name in it has a backslash, which DuckDB takes for a separator on every system."""
    if "\\" not in folder.as_posix():
        yield folder
        return
    with tempfile.TemporaryDirectory() as name:
        link = Path(name) / "store"
        os.symlink(folder, link)
        yield link
