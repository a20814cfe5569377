"""The store's tables.

An entity is its 64-bit *key*. An unordered pair is `(low, high)`, by the order of the keys, and an ordered one is
`(head, tail)`. A pair's `draw` is a number in [0, 1) that depends only on the pair and the seed, and settles
all that is random about it.

The scan leaves a Parquet file of each `ScannedPart` table for every part of the corpus, and scoring leaves the
files that `scores` declares for every batch. Those files outlast a run. All the other tables are made from them.
"""

from typing import NamedTuple

import pyarrow as pa

from ...data_scripts.grouping import SCHEMA as BAGS

# The sentences that mention two entities. `start` is the offset in the document.
SENTENCES = pa.schema(
    {"sentence": pa.int64(), "document": pa.string(), "page": pa.int32(), "start": pa.int64(), "text": pa.string()}
)
# A pair in a sentence, with the offsets of its closest mentions. `text_key` is a hash of the sentence's text.
LINKS = pa.schema(
    {"sentence": pa.int64(), "text_key": pa.uint64(), "low": pa.uint64(), "high": pa.uint64(), "draw": pa.float64()}
    | dict.fromkeys(("low_start", "low_end", "high_start", "high_end"), pa.int32())
)
# Pairs that a sentence would link, if a longer name did not overlap a name of theirs.
NESTED_LINKS = pa.schema({"low": pa.uint64(), "high": pa.uint64()})
# What documents or the tagger say of entities, with a row for each name in each document.
# `place` is the order in the corpus.
DESCRIPTIONS = pa.schema(
    {"key": pa.uint64()}
    | dict.fromkeys(("id", "name", "type", "document"), pa.string())
    | {"name_rank": pa.int8(), "place": pa.int64(), "is_tagged": pa.bool_()}
)
# Whole documents, where a method will read them. The lists from `starts` to `is_anaphor` have an item for each mention.
# `facts` are those that an annotated document states, by head id, relation and tail id. One that mentions a single
# entity has nothing but `keys`. One that `is_extra` was kept for its facts, beside a random sample of a large corpus.
DOCUMENTS = pa.schema(
    {"document": pa.string(), "page": pa.int32(), "start": pa.int64(), "text": pa.large_string()}
    | dict.fromkeys(("sentence_starts", "starts", "ends"), pa.list_(pa.int64()))
    | {"keys": pa.list_(pa.uint64()), "is_anaphor": pa.list_(pa.bool_()), "facts": pa.list_(pa.list_(pa.string()))}
    | {"is_extra": pa.bool_()}
)
# For `align`: the entities of each document, or of each stretch of a long one. `document` is its row in the scan.
BLOCKS = pa.schema(dict.fromkeys(("block", "document", "start", "stop"), pa.int64()) | {"keys": pa.list_(pa.uint64())})


class ScannedPart(NamedTuple):
    """The tables of one part of the corpus. Each field's name is its table's."""

    sentences: pa.Table
    links: pa.Table
    nested_links: pa.Table
    descriptions: pa.Table
    documents: pa.Table = DOCUMENTS.empty_table()


# Bags as the store gives them out: with each sentence's offset in its document, and its page.
POOLED_BAGS = pa.schema([*BAGS, ("starts", pa.list_(pa.int64())), ("pages", pa.list_(pa.int32()))])

TABLES = """
    CREATE TABLE pairs (low UBIGINT, high UBIGINT, draw DOUBLE);
    CREATE VIEW ordered_pairs AS
        SELECT low AS head, high AS tail, draw FROM pairs UNION ALL SELECT high, low, draw FROM pairs;
    -- Every entity that is listed or that a document describes.
    CREATE TABLE entities (key UBIGINT, id VARCHAR, name VARCHAR, type VARCHAR, name_rank TINYINT);

    -- A KB may list a pair without a relation. It then knows the two entities, and no fact.
    CREATE TABLE kb (head UBIGINT, relation VARCHAR, tail UBIGINT);
    CREATE VIEW facts AS FROM kb WHERE relation IS NOT NULL;
    CREATE VIEW kb_entities AS SELECT head AS key FROM kb UNION SELECT tail FROM kb;

    -- The ordered pairs that become bags, and their links joined with the sentences, which `pooling` adds.
    CREATE TABLE chosen (head UBIGINT, tail UBIGINT, draw DOUBLE, split VARCHAR, relations VARCHAR[]);
    CREATE TABLE pooled (low UBIGINT, high UBIGINT);

    -- For `labelling`: the ordered pairs with a fact, the same without order, and the others that the KB knows.
    CREATE TABLE positive (head UBIGINT, tail UBIGINT, draw DOUBLE, relations VARCHAR[]);
    CREATE TABLE related (low UBIGINT, high UBIGINT, draw DOUBLE, place BIGINT);
    CREATE TABLE unrelated (low UBIGINT, high UBIGINT, draw DOUBLE);

    -- For `filtering`: each entity's type as the type filter knows it, and the types that each relation may join.
    CREATE TABLE entity_types (key UBIGINT, type VARCHAR);
    CREATE TABLE allowed_types (head_type VARCHAR, relation VARCHAR, tail_type VARCHAR);
"""
