"""One function per format, from a record of that format to rows of one sentence each."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..modeling.records import (
    InputError,
    NameNotFoundError,
    Span,
    check_span,
    clean_relations,
    complete_bag,
    entity_fields,
    find_mentions,
    named,
    sentence_notes,
)


class Row(NamedTuple):
    head_id: str
    head_name: str
    head_type: str | None
    tail_id: str
    tail_name: str
    tail_type: str | None
    relations: list[str] | None
    text: str
    head: Span
    tail: Span
    valid: bool | None
    language: str | None
    source: str | None
    key: int  # rows of one pair with the same key are repeats


def bag_rows(record: Any) -> Iterator[Row]:
    """Our own record. Its sentences stay as given, repeats too, since evidence refers to them by position."""
    bag = complete_bag(record)
    pair = *bag["head"].values(), *bag["tail"].values(), bag["relations"]
    seen: dict[int, int] = {}
    for sentence in bag["sentences"]:
        key = hash((sentence["text"], sentence["head"], sentence["tail"]))
        repeat = seen[key] = seen.get(key, -1) + 1
        yield Row._make((*pair, *sentence.values(), key ^ repeat))


def _joined(tokens: Any) -> str:
    try:
        if isinstance(tokens, list):
            return " ".join(tokens)
    except TypeError:
        pass
    raise InputError(f"the tokens must be a list of strings, not {tokens!r:.60}")


def _character_span(tokens: list[str], span: Any, role: str) -> Span | None:
    if span is None:
        return None
    start, end = check_span(span, len(tokens), role, "token")
    first = sum(map(len, tokens[:start])) + start
    return first, first + len(" ".join(tokens[start:end]))


def opennre_rows(record: dict[str, Any]) -> Iterator[Row]:
    """`text` with character spans or `token` with token spans; `h` and `t` as `{id, name, pos}`."""
    h, t, text = record.get("h"), record.get("t"), record.get("text")
    if not isinstance(h, dict) or not isinstance(t, dict):
        raise InputError('"h" and "t" must be objects with a "name" or a "pos"')
    head, tail, head_span, tail_span = entity_fields(h, "h"), entity_fields(t, "t"), h.get("pos"), t.get("pos")
    if text is None and (tokens := record.get("token", record.get("tokens"))) is not None:
        text = _joined(tokens)
        head_span, tail_span = _character_span(tokens, head_span, "head"), _character_span(tokens, tail_span, "tail")
    head_span, tail_span = find_mentions(text, head[1], tail[1], head_span, tail_span)
    relations = record.get("anno_relation_list")
    if relations is None and (relation := record.get("relation")) is not None:
        relations = relation if isinstance(relation, list) else [relation]
    marked: Any = text, head_span, tail_span
    pair = named(head, marked[0], head_span) + named(tail, marked[0], tail_span)
    yield Row._make((*pair, clean_relations(relations), *marked, *sentence_notes(record), hash(marked)))


class FewRelSentence(NamedTuple):
    relation: str
    tokens: tuple[str, ...]
    ids: dict[str, str]  # by role, as are the next two
    names: dict[str, str]
    mentions: dict[str, list[Span]]  # in tokens

    @classmethod
    def parse(cls, relation: str, record: Any) -> "FewRelSentence":
        """`tokens`, with `h` and `t` as `[name, id, [token indices of each mention]]`."""
        try:
            sentence = cls(relation, tuple(record["tokens"]), {}, {}, {})
            for role in ("head", "tail"):
                sentence.names[role], sentence.ids[role], (first, *others) = record[role[0]]
                sentence.mentions[role] = [(indices[0], indices[-1] + 1) for indices in (first, *others)]
        except (LookupError, TypeError, ValueError):
            raise InputError('a FewRel sentence has "tokens", and "h" and "t" as [name, id, [[indices]]]') from None
        return sentence

    def row(self) -> Row:
        """With the first mention of each entity marked."""
        record = {
            role[0]: {"id": self.ids[role], "name": self.names[role], "pos": self.mentions[role][0]}
            for role in self.ids
        }
        return next(opennre_rows({"token": list(self.tokens), "relation": self.relation, **record}))


def fewrel_rows(relation_and_record: tuple[str, Any]) -> Iterator[Row]:
    yield FewRelSentence.parse(*relation_and_record).row()


_LIN_END = "###END###"
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')


def _unquoted(cell: str) -> str:
    """A cell as it was before a spreadsheet saved it. Quotes that do not enclose it all are text."""
    match = _QUOTED.fullmatch(cell := cell.strip())
    return match[1].replace('""', '"') if match else cell


def lin_rows(line: str) -> Iterator[Row]:
    """Head id, tail id, head name, tail name, relation and sentence, with `_` for the spaces in names."""
    fields = line.split("\t")
    if len(fields) < 6:
        raise InputError(
            "expected JSON, or the Lin format's six tab-separated fields (head id, tail id, head name, tail name, "
            f"relation, sentence), and found {len(fields)}: {line[:60]!r}"
        )
    head_id, tail_id, head_name, tail_name, relation, *rest = map(_unquoted, fields)
    text = " ".join(rest).partition(_LIN_END)[0].rstrip()
    if not (head_name and tail_name):
        raise InputError("the head's name (field 3) or the tail's (field 4) is empty")
    spaced = head_name.replace("_", " "), tail_name.replace("_", " ")
    # Names are looked up while the underscores still hold them together: `London` is not in `Windsor,_London`.
    try:
        head, tail = find_mentions(text, head_name, tail_name)
    except NameNotFoundError:
        head, tail = find_mentions(text.replace("_", " "), *spaced)
    for name in sorted({text[slice(*head)], text[slice(*tail)]}, key=len, reverse=True):
        text = text.replace(name, name.replace("_", " "))
    pair = head_id or spaced[0], spaced[0], None, tail_id or spaced[1], spaced[1], None
    yield Row(*pair, clean_relations([relation]), text, head, tail, None, None, None, hash((text, head, tail)))
