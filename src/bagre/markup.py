"""Sentences, figures and tables in a page."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from markupsafe import Markup

MARK_STYLE = (
    "mark{color:#111;padding:0 .15em;border-radius:.2em}mark.head{background:#bfdbfe}mark.tail{background:#fde68a}"
)


def marked_html(sentence: Mapping[str, Any]) -> Markup:
    """The escaped text, with its two mentions marked.

    >>> str(marked_html({"text": "<A> met B", "head": [0, 3], "tail": [8, 9]}))
    '<mark class="head">&lt;A&gt;</mark> met <mark class="tail">B</mark>'
    """
    text, parts = sentence["text"], []
    for start, end in pairwise(sorted({0, len(text), *sentence["head"], *sentence["tail"]})):
        roles = " ".join(role for role in ("head", "tail") if sentence[role][0] <= start < sentence[role][1])
        parts.append(Markup('<mark class="{}">{}</mark>').format(roles, text[start:end]) if roles else text[start:end])
    return Markup().join(parts)


def figure(value: float | None) -> str:
    return "–" if value is None else format(value, "," if isinstance(value, int) else ".3f")


def markdown_table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    header, *lines = (f"| {' | '.join(cells)} |" for cells in (columns, *rows))
    return "\n".join([header, "|---" * len(columns) + "|", *lines])
