"""A small sample to try things on. It is fictional and model-written: see the README beside it."""

from pathlib import Path

CORPUS, KB, ENTITIES = (Path(__file__).with_name(name) for name in ("corpus.jsonl", "kb.tsv", "entities.tsv"))
TRAIN, VALIDATION, TEST = (Path(__file__).with_name(f"{split}.jsonl") for split in ("train", "validation", "test"))
