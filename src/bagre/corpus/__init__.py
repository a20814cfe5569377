"""From documents and a knowledge base to bags, and to new triples."""

from .alignment import align
from .extraction import Extraction, extract

__all__ = ["Extraction", "align", "extract"]
