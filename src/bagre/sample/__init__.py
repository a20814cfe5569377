"""A small sample to try things on. It is fictional and model-written: see the README beside it."""

from pathlib import Path

_FOLDER = Path(__file__).parent

# Paragraphs as encyclopaedias and newspapers write them. The quickstart trains on these.
ARTICLES = _FOLDER / "articles.jsonl"
ARTICLE_KB = _FOLDER / "article_kb.tsv"
ARTICLE_ENTITIES = _FOLDER / "article_entities.tsv"
ARTICLE_FACTS = _FOLDER / "article_facts.tsv"

# Short texts and bags from a few sentence patterns, which a model learns in seconds.
CORPUS = _FOLDER / "corpus.jsonl"
KB = _FOLDER / "kb.tsv"
ENTITIES = _FOLDER / "entities.tsv"
TRAIN = _FOLDER / "train.jsonl"
VALIDATION = _FOLDER / "validation.jsonl"
TEST = _FOLDER / "test.jsonl"
