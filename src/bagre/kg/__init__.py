"""Entity vectors from a knowledge graph. Only training them, with `embed`, needs the extra `kg`."""

from .embedding import embed
from .vectors import EntityVectors

__all__ = ["EntityVectors", "embed"]
