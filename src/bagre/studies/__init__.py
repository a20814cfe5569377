"""The papers' experiments, rerun on any encoder."""

from . import hu, rathore
from .lab import Lab

PARTS = hu.PARTS | rathore.PARTS

__all__ = ["PARTS", "Lab"]
