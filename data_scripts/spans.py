"""Noticing a file whose spans are counted in another way throughout."""

from ..modeling.records import is_whole_words, whole_words_in_any_case
from .formats import Row


class SpanAudit:
    """A span may hold an alias or a pronoun. It is suspect if the name is in the text, and the span instead cuts a
    word, stops inside the name, or holds the other entity.
    """

    def __init__(self) -> None:
        self.exact = self.suspect = self.short = 0
        self.example = ""

    def add(self, where: str, row: Row) -> None:
        for name, span, other in ((row.head_name, row.head, row.tail_name), (row.tail_name, row.tail, row.head_name)):
            mention = row.text[slice(*span)]
            if mention.lower() == name.lower():
                # Where the file gives no name, the span is the name, and only the cut word can show.
                longer = span[0], min(span[1] + 1, len(row.text))
                if is_whole_words(row.text, span) or not is_whole_words(row.text, longer):
                    self.exact += 1
                else:
                    self._note(f"{where}: the span {list(span)} holds {mention!r:.60}, a word less one letter", True)
            elif places := whole_words_in_any_case(row.text, name):
                short = any(start == span[0] and span[1] < end for start, end in places)
                ragged = mention != mention.strip() or not is_whole_words(row.text, span)
                if short or ragged or mention.lower() == other.lower():
                    found = f"the span {list(span)} holds {mention!r:.60}, and {name!r} is at {list(places[0])}"
                    self._note(f"{where}: {found}", short)

    def _note(self, example: str, short: bool) -> None:
        self.suspect += 1
        self.short += short
        self.example = self.example or example

    def problem(self) -> str | None:
        if self.suspect < 2 or self.suspect <= self.exact:
            return None
        if 2 * self.short > self.suspect:
            return f"{self.example}. Most spans stop short. Are the ends inclusive? If so, add 1 to each"
        return f"{self.example}. Most spans miss their names. They count from 0, and in characters for a text"
