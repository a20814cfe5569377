"""The papers' analyses, on any model and data."""

from .analyses import diagnose
from .report import render_report

__all__ = ["diagnose", "render_report"]
