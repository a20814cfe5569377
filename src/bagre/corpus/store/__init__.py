"""The store: a scanned corpus, its entities and a KB, in DuckDB. All the SQL is in this package.

- `schema` declares the tables of the scan and the KB.
- `database` opens a `Store`, loads it, and answers questions about its entities.
- `pooling` gives chosen pairs their sentences, as bags.
- `documents` keeps whole documents.
- `labelling` labels the pairs from the KB and splits them, for `align`.
- `filtering` chooses the pairs to score and the triples to keep, for `extract`.
- `scores` holds what scoring found, and `evidence` reads the new triples out with their passages.
- `gold` compares the new triples with gold facts.
- `near_matches` finds the new triples that nearly repeat a fact of the KB.
"""

from .database import Store, open_store

__all__ = ["Store", "open_store"]
