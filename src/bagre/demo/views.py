"""Predictions and triples as HTML. Every piece of a user's text goes through `Markup.format`, which escapes it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from markupsafe import Markup

from ..markup import MARK_STYLE, clip, mark_mentions

Row = Mapping[str, Any]  # a bag's sentence, an extracted triple, or a passage of its evidence

STYLE = f"""{MARK_STYLE}
.models {{ display: flex; flex-wrap: wrap; gap: 1.5rem }} .models > * {{ flex: 1 1 20rem; min-width: 0 }}
.relation {{ margin: .3rem 0 }} .relation summary {{ cursor: pointer }}
.relation meter {{ width: 6rem; margin: 0 .5rem }}
.relation.rejected summary {{ opacity: .6 }}
.sentence {{ margin: .25rem 0; padding: .3rem .5rem; border-radius: .3rem; overflow-wrap: anywhere }}
.sentence small {{ margin-right: .5rem; font-variant-numeric: tabular-nums }}
.problem {{ border-left: 3px solid #dc2626; padding: .3rem .7rem; white-space: pre-wrap }}
"""
_RELATIONS_SHOWN = 5
_PASSAGES_SHOWN = 5
_GRAPH_TRIPLES = 30
_LABEL_LENGTH = 20
_ROW_HEIGHT = 36
_COLOURS = ("#2563eb", "#ea580c", "#16a34a", "#dc2626", "#9333ea", "#0891b2", "#db2777", "#a16207")

_SHADED_SENTENCE = Markup(
    '<p class="sentence" style="background: rgba(34, 197, 94, {opacity:.2f})"><small>{weight:.2f}</small>{text}</p>'
)
_RELATION = Markup(
    '<details class="relation {verdict}" {open}>'
    '<summary><b>{name}</b><meter value="{score:.3f}"></meter>{score:.3f}</summary>{sentences}</details>'
)
_MODEL = Markup("<section><h3>{title}</h3>{body}</section>")
_THRESHOLD = Markup("<p>A relation is predicted from a score of {threshold:.3f}.{remark}</p>")
_NOTE = Markup("<p><small>{}</small></p>")
_TRIPLE = Markup(
    "<p><b>{head}</b> → {relation} → <b>{tail}</b> ({score:.3f}). Documents that support it: {document_count}.</p>"
)
_PASSAGE = Markup('<p class="sentence">{marked}</p><p><small>From {source}, at character {sentence_start}.</small></p>')
_GRAPH = Markup('<svg viewBox="0 0 700 {}" role="img" aria-label="The triples as a graph" font-size="16">{}</svg>')
_EDGE = Markup(
    '<path d="M196 {head_y} L240 {y} H410 L490 {tail_y} h14 m-6 -4 l6 4 l-6 4" fill="none" stroke="{colour}"/>'
    '<text x="325" y="{y}" dy="-4" text-anchor="middle" style="fill: {colour}">{label}</text>'
)
_NODE = Markup('<text x="{}" y="{}" dy="4" text-anchor="{}" fill="currentColor" font-weight="600">{}</text>')


class ScoredRelation(NamedTuple):
    """One relation between a pair, and the sentences or passages behind it, each with its weight."""

    name: str
    score: float
    evidence: Sequence[tuple[float, Row]]


class Reading(NamedTuple):
    """What one model makes of a pair."""

    relations: Sequence[ScoredRelation]  # best first
    note: str  # what was left out, or why there is no relation


def render_problem(message: object) -> Markup:
    """A message that says why there is no result."""
    return Markup('<p class="problem" role="alert">{}</p>').format(str(message))


def render_reading(title: str, threshold: float, reading: Reading) -> Markup:
    """One model's best relations. Each opens to its evidence, shaded by its weight."""
    if not reading.relations:
        return _MODEL.format(title=title, body=render_problem(reading.note))
    remark = "" if reading.relations[0].score >= threshold else " None reaches that here."
    body = _THRESHOLD.format(threshold=threshold, remark=remark)
    for rank, relation in enumerate(reading.relations[:_RELATIONS_SHOWN]):
        shaded = [
            _SHADED_SENTENCE.format(opacity=weight / 2, weight=weight, text=mark_mentions(sentence))
            for weight, sentence in relation.evidence
        ]
        body += _RELATION.format(
            verdict="accepted" if relation.score >= threshold else "rejected",
            open="open" if rank == 0 else "",
            name=relation.name,
            score=relation.score,
            sentences=Markup().join(shaded),
        )
    if reading.note:
        body += _NOTE.format(reading.note)
    return _MODEL.format(title=title, body=body)


def render_comparison(sections: Sequence[Markup]) -> Markup:
    """The models' sections side by side."""
    return Markup('<div class="models">{}</div>').format(Markup().join(sections))


def as_sentence(passage: Row) -> Row:
    """A passage of a triple's evidence in the form of a bag's sentence."""
    return {
        "text": passage["sentence"],
        "head": (passage["head_start"], passage["head_end"]),
        "tail": (passage["tail_start"], passage["tail_end"]),
    }


def render_evidence(row: Row) -> Markup:
    """An extracted triple, with its best passages and where those are."""
    page = _TRIPLE.format_map(row)
    for passage in row["evidence"][:_PASSAGES_SHOWN]:
        source = passage["document"]
        if passage["page"]:
            source += f", page {passage['page']}"
        page += _PASSAGE.format(marked=mark_mentions(as_sentence(passage)), source=source, **passage)
    return page


def render_graph(rows: Sequence[Row]) -> Markup:
    """The best triples as arrows from the heads on the left to the tails on the right."""
    best = rows[:_GRAPH_TRIPLES]
    heads = list(dict.fromkeys(row["head"] for row in best))
    triples = sorted(best, key=lambda row: heads.index(row["head"]))
    relations = list(dict.fromkeys(row["relation"] for row in triples))

    # Each triple has a line of its own for its label. A head sits at the middle of its lines. The tails keep the order
    # of their middles, but are spread evenly, since two may have the same.
    line_ys = [(line + 0.7) * _ROW_HEIGHT for line in range(len(triples))]
    head_ys = _mean_by_name([row["head"] for row in triples], line_ys)
    tail_middles = _mean_by_name([row["tail"] for row in triples], line_ys)
    tails = sorted(tail_middles, key=tail_middles.__getitem__)
    tail_ys = {tail: (rank + 0.5) * len(triples) / len(tails) * _ROW_HEIGHT + 6 for rank, tail in enumerate(tails)}

    parts = []
    for row, y in zip(triples, line_ys, strict=True):
        colour = _COLOURS[relations.index(row["relation"]) % len(_COLOURS)]
        label = clip(row["relation"].rstrip("/").rpartition("/")[2], _LABEL_LENGTH)  # the end of a path or an IRI
        edge = _EDGE.format(head_y=head_ys[row["head"]], y=y, tail_y=tail_ys[row["tail"]], colour=colour, label=label)
        parts.append(edge)
    parts += [_NODE.format(190, y, "end", clip(head, _LABEL_LENGTH)) for head, y in head_ys.items()]
    parts += [_NODE.format(510, y, "start", clip(tail, _LABEL_LENGTH)) for tail, y in tail_ys.items()]
    return _GRAPH.format((len(triples) + 0.5) * _ROW_HEIGHT, Markup().join(parts))


def _mean_by_name(names: Sequence[str], values: Sequence[float]) -> dict[str, float]:
    groups = defaultdict(list)
    for name, value in zip(names, values, strict=True):
        groups[name].append(value)
    return {name: fmean(group) for name, group in groups.items()}
