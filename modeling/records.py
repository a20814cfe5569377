"""The bag record: checking one, and finding the mentions that it names but does not place."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from numbers import Integral
from typing import Any

NA = "NA"
_NO_RELATION = {"", "na", "n/a", "none", "no_relation"}

Bag = Mapping[str, Any]
Span = tuple[int, int]


class InputError(ValueError):
    """A mistake in what the user gave. The message says where it is and how to mend it."""


class NameNotFoundError(InputError):
    """An entity's name does not occur in a sentence that has no span for it."""


def _is_word_character(character: str) -> bool:
    return character.isalnum() or character == "_"


def _starts(text: str, name: str) -> Iterator[int]:
    start = text.find(name)
    while start >= 0:
        yield start
        start = text.find(name, start + 1)


def _occurrences(text: str, name: str) -> list[Span]:
    """Where `name` stands as whole words or, failing that, anywhere. Letter case is ignored as a last resort."""
    spans = [(start, start + len(name)) for start in _starts(text, name)]
    spans = spans or [match.span() for match in re.finditer(re.escape(name), text, re.IGNORECASE)]
    if not spans:
        raise NameNotFoundError(f"the name {name!r} is not in the sentence {text[:80]!r}: give its span, or mend it")
    if len(spans) == 1:
        return spans
    whole = [
        (start, end)
        for start, end in spans
        if not (_is_word_character(text[start - 1 : start]) or _is_word_character(text[end : end + 1]))
    ]
    return whole or spans


def check_span(span: Any, size: int, role: str, unit: str = "character") -> Span:
    """`span` as a pair of ints that selects something from `size` characters or tokens."""
    try:
        start, end = span
    except (TypeError, ValueError):
        start = end = None
    if type(start) is not int or type(end) is not int:
        if not all(isinstance(offset, Integral) and not isinstance(offset, bool) for offset in (start, end)):
            raise InputError(f"the {role} span must be two whole numbers, [start, end], not {span!r:.60}")
        start, end = int(start), int(end)
    if not 0 <= start < end <= size:
        cause = "are they character offsets?" if unit == "token" and end > size else "the end is exclusive"
        raise InputError(
            f"the {role} span [{start}, {end}] does not fit a sentence of {size} {unit}s: "
            f"spans count {unit}s from 0; {cause}"
        )
    return start, end


def _candidates(text: str, span: Any, name: str | None, role: str) -> list[Span]:
    if span is not None:
        return [check_span(span, len(text), role)]
    if not name:
        raise InputError(f"the {role} has neither a span in this sentence nor a name to look up: give one of them")
    return _occurrences(text, name)


def find_mentions(
    text: Any, head_name: str | None, tail_name: str | None, head: Any = None, tail: Any = None
) -> tuple[Span, Span]:
    """The two mentions: the spans given or else the first occurrences of the names that do not overlap.

    >>> find_mentions("The University of Paris is in Paris.", "Paris", "University of Paris")
    ((30, 35), (4, 23))
    """
    if not isinstance(text, str) or not text:
        raise InputError(f'a sentence needs its "text" as a non-empty string, not {text!r:.60}')
    heads, tails = _candidates(text, head, head_name, "head"), _candidates(text, tail, tail_name, "tail")
    for head_span, tail_span in product(heads, tails):
        if head_span[1] <= tail_span[0] or tail_span[1] <= head_span[0]:
            return head_span, tail_span
    return heads[0], tails[0]  # one mention lies inside the other


def optional_string(value: Any, field: str) -> str | None:
    """Strings stay as they are, and whole numbers, which spreadsheets and databases make of ids, become strings."""
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, Integral) and not isinstance(value, bool):
        return str(value)
    raise InputError(f'"{field}" must be a string, not {value!r:.60}')


def clean_relations(relations: Any) -> list[str] | None:
    """The distinct relation names, without the spellings of "no relation". None means unlabelled."""
    if relations is None:
        return None
    if not isinstance(relations, list | tuple):
        raise InputError(f'"relations" must be a list of names, or [] for no relation, not {relations!r:.60}')
    names = [(optional_string(relation, "relation") or "").strip() for relation in relations]
    return [name for name in dict.fromkeys(names) if name.lower() not in _NO_RELATION]


def _entity(entity: Any, role: str) -> dict[str, Any]:
    if entity is None or isinstance(entity, str):
        entity = {"name": entity}
    if not isinstance(entity, dict | Mapping):
        raise InputError(f'"{role}" must be an object with a "name" or an "id", not {entity!r:.60}')
    return {field: optional_string(entity.get(field), field) for field in ("id", "name", "type")}


def _sentence(sentence: Any, head: dict[str, Any], tail: dict[str, Any]) -> dict[str, Any]:
    if isinstance(sentence, str):
        sentence = {"text": sentence}
    if not isinstance(sentence, dict | Mapping):
        raise InputError(f'a sentence must be an object with a "text", not {sentence!r:.60}')
    text, valid = sentence.get("text"), sentence.get("valid")
    head_span, tail_span = find_mentions(text, head["name"], tail["name"], sentence.get("head"), sentence.get("tail"))
    if valid not in (None, True, False):
        raise InputError(f'"valid" must be true or false, not {valid!r:.60}')
    for entity, (start, end) in ((head, head_span), (tail, tail_span)):
        entity["name"] = entity["name"] or str(text)[start:end]
    return {
        "text": text,
        "head": head_span,
        "tail": tail_span,
        "valid": None if valid is None else bool(valid),
        "language": optional_string(sentence.get("language"), "language"),
        "source": optional_string(sentence.get("source"), "source"),
    }


def complete_bag(bag: Any) -> dict[str, Any]:
    """A checked copy of `bag` with its ids, names and spans filled in."""
    if not isinstance(bag, dict | Mapping):
        raise InputError(f'a bag is a dict with "head", "tail" and "sentences", not {bag!r:.60}')
    sentences = bag.get("sentences")
    if isinstance(sentences, str) or not isinstance(sentences, list | Sequence) or not sentences:
        raise InputError('a bag needs "sentences": a list with at least one sentence')
    head, tail = _entity(bag.get("head"), "head"), _entity(bag.get("tail"), "tail")
    sentences = [_sentence(sentence, head, tail) for sentence in sentences]
    for entity in (head, tail):
        entity["id"] = entity["id"] or entity["name"]
    return {"head": head, "tail": tail, "relations": clean_relations(bag.get("relations")), "sentences": sentences}


def complete_bags(bags: Iterable[Any], first: int = 0) -> list[dict[str, Any]]:
    """`complete_bag` of each, with errors that count the bags from `first`."""
    complete = []
    for index, bag in enumerate(bags, first):
        try:
            complete.append(complete_bag(bag))
        except InputError as error:
            raise InputError(f"bag {index}: {error}") from None
    return complete
