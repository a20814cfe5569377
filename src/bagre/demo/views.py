"""Predictions and triples as HTML. Every piece of a user's text goes through `Markup.format`, which escapes it."""

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from ..markup import MARK_STYLE, marked_html

Row = Mapping[str, Any]

STYLE = f"""{MARK_STYLE}
.models {{ display: flex; flex-wrap: wrap; gap: 1.5rem }} .models > * {{ flex: 1 1 20rem; min-width: 0 }}
.relation {{ margin: .3rem 0 }} .relation summary {{ cursor: pointer }}
.relation meter {{ width: 6rem; margin: 0 .5rem }}
.relation.rejected summary {{ opacity: .6 }}
.sentence {{ margin: .25rem 0; padding: .3rem .5rem; border-radius: .3rem; overflow-wrap: anywhere }}
.sentence small {{ margin-right: .5rem; font-variant-numeric: tabular-nums }}
.problem {{ border-left: 3px solid #dc2626; padding: .3rem .7rem; white-space: pre-wrap }}
"""
GRAPH_TRIPLES = 30
_RELATIONS_SHOWN, _LABEL_LENGTH, _ROW_HEIGHT = 5, 20, 36
_COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#dc2626", "#9333ea", "#0891b2", "#db2777", "#a16207")


def problem(message: object) -> Markup:
    return Markup('<p class="problem" role="alert">{}</p>').format(str(message))


def _shaded(sentence: Row, weight: float) -> Markup:
    shape = '<p class="sentence" style="background: rgba(34, 197, 94, {:.2f})"><small>{:.2f}</small>{}</p>'
    return Markup(shape).format(weight / 2, weight, marked_html(sentence))


def ranked_relations(name: str, threshold: float, predictions: Sequence[Row], sentences: Sequence[Row]) -> Markup:
    """One model's best relations. Each opens to the sentences, shaded by their evidence for it."""
    shape = Markup(
        '<details class="relation {}" {}><summary><b>{}</b><meter value="{score:.3f}"></meter>{score:.3f}</summary>{}'
        "</details>"
    )
    relations = Markup().join(
        shape.format(
            "accepted" if each["score"] >= threshold else "rejected",
            "" if rank else "open",
            each["relation"],
            Markup().join(map(_shaded, sentences, each["evidence"])),
            score=each["score"],
        )
        for rank, each in enumerate(predictions[:_RELATIONS_SHOWN])
    )
    verdict = "" if predictions[0]["score"] >= threshold else " None reaches that here."
    return Markup("<section><h3>{}</h3><p>A relation is predicted from a score of {:.3f}.{}</p>{}</section>").format(
        name, threshold, verdict, relations
    )


def side_by_side(sections: Sequence[Markup]) -> Markup:
    return Markup('<div class="models">{}</div>').format(Markup().join(sections))


def evidence(row: Row) -> Markup:
    sentence = {"text": row["sentence"]} | {
        role: (row[f"{role}_start"], row[f"{role}_end"]) for role in ("head", "tail")
    }
    return Markup(
        '<p><b>{head}</b> → {relation} → <b>{tail}</b> ({score:.3f})</p><p class="sentence">{0}</p>'
        "<p><small>From {document}, at character {sentence_start}. "
        "Sentences with this pair: {sentence_count}.</small></p>"
    ).format(marked_html(sentence), **row)


def _clipped(label: str) -> str:
    return label if len(label) <= _LABEL_LENGTH else f"{label[: _LABEL_LENGTH - 1]}…"


def graph(rows: Sequence[Row]) -> Markup:
    """The best triples as arrows from the heads on the left to the tails on the right."""
    heads = list(dict.fromkeys(row["head"] for row in rows[:GRAPH_TRIPLES]))
    rows = sorted(rows[:GRAPH_TRIPLES], key=lambda row: heads.index(row["head"]))
    relations = list(dict.fromkeys(row["relation"] for row in rows))
    # Each triple has a line of its own for its label, and an entity sits at the middle of its lines.
    lines: dict[tuple[str, str], list[float]] = {}
    for line, row in enumerate(rows):
        for role in ("head", "tail"):
            lines.setdefault((role, row[role]), []).append((line + 0.7) * _ROW_HEIGHT)
    middles = {node: sum(each) / len(each) for node, each in lines.items()}
    tails = sorted((node for node in middles if node[0] == "tail"), key=middles.__getitem__)
    middles |= {node: (rank + 0.5) * len(rows) / len(tails) * _ROW_HEIGHT + 6 for rank, node in enumerate(tails)}

    edge = Markup(
        '<path d="M196 {start} L240 {y} H410 L490 {end} h14 m-6 -4 l6 4 l-6 4" fill="none" stroke="{colour}"/>'
        '<text x="325" y="{y}" dy="-4" text-anchor="middle" style="fill: {colour}">{label}</text>'
    )
    parts = [
        edge.format(
            start=middles["head", row["head"]],
            y=(line + 0.7) * _ROW_HEIGHT,
            end=middles["tail", row["tail"]],
            colour=_COLOURS[relations.index(row["relation"]) % len(_COLOURS)],
            label=_clipped(row["relation"].rstrip("/").rpartition("/")[2]),
        )
        for line, row in enumerate(rows)
    ]
    node = Markup('<text x="{}" y="{}" dy="4" text-anchor="{}" fill="currentColor" font-weight="600">{}</text>')
    for (role, name), y in middles.items():
        parts.append(node.format(*((190, y, "end") if role == "head" else (510, y, "start")), _clipped(name)))
    frame = Markup('<svg viewBox="0 0 700 {}" role="img" aria-label="The triples as a graph" font-size="16">{}</svg>')
    return frame.format((len(rows) + 0.5) * _ROW_HEIGHT, Markup().join(parts))
