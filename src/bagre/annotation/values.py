"""Dates and numbers, which most taggers do not mark, by their patterns."""

import re
from collections.abc import Collection, Iterator
from functools import cache

from ..modeling.names import Span
from .english import MONTHS
from .entity_types import Kind

DATE, NUMBER = "DATE", "NUMBER"
_KIND_OF_TAG = {DATE: Kind.TIME, NUMBER: Kind.NUMBER}

_MONTH = "(?:" + "|".join(sorted(rf"{month.title()}|{month[:3].title()}\.(?= \d)" for month in MONTHS)) + ")"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:1\d{3}|20\d\d)"
_ENGLISH_DATES = (
    rf"{_DAY}\s(?:of\s)?{_MONTH}(?:\s?,?\s\d{{3,4}})?",
    rf"{_MONTH}\s{_DAY}\b(?:\s?,?\s\d{{3,4}})?",
    rf"{_MONTH}(?:\s?,|\sof)?\s{_YEAR}",
    r"\d{1,2}(?:st|nd|rd|th)(?:\s|\s?-\s?)century",
    r"\d{1,4}\s(?:BCE?|AD|CE)",
    rf"{_YEAR}s",
)
_PLAIN_DATES = (rf"{_YEAR}-\d\d-\d\d", rf"\d\d?[./]\d\d?[./]{_YEAR}", _YEAR)
_NUMBER = r"(?:[$€£]\s?)?\d+(?:[.,]\d+)*(?:\s?%|\s(?:million|billion|percent|km|kg|mg|m|miles|metres|meters|feet)\b)?"


@cache
def _pattern(is_english: bool) -> re.Pattern[str]:
    dates = "|".join([*_ENGLISH_DATES, *_PLAIN_DATES] if is_english else _PLAIN_DATES)
    return re.compile(rf"(?<!\w)(?<!\d[.,])(?:(?P<{DATE}>{dates})|(?P<{NUMBER}>{_NUMBER}))(?!\w|[.,]\d)")


def find_values(text: str, kinds: Collection[Kind], language: str) -> Iterator[tuple[Span, str]]:
    """The span and the tag of each date, if `kinds` has `TIME`, and of each other number, if it has `NUMBER`.

    >>> list(find_values("Born 7 May 1867, she had 2 prizes.", [Kind.TIME], "en"))
    [((5, 15), 'DATE')]
    """
    tags = {tag for tag, kind in _KIND_OF_TAG.items() if kind in kinds}
    if not tags:
        return
    for match in _pattern(language == "en").finditer(text):
        tag = DATE if match[DATE] else NUMBER
        if tag in tags:
            yield match.span(), tag
