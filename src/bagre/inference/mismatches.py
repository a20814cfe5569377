"""Whether the new triples are the KB's own facts in another form, which would mean that the KB does not match.

The only witness is the model, and a weak one confuses relations and directions by itself. So a finding stops the run
only if a model's mistakes cannot explain it. Any other is at most a warning.
"""

import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..annotation.spelling import is_code, split_prefix
from ..corpus.store.near_matches import IdMatch, RelationMatch
from ..modeling.errors import InputError
from ..modeling.relations import RelationSet

logger = logging.getLogger(__name__)

ORDER_CURE = "Swap them in the KB, or name its columns with --column"
ID_CURE = "Write the KB in the entities' ids or names, or give --entities a file that has the KB's ids with their names"


class Pattern(NamedTuple):
    """Near matches are no coincidence from this many, and this share of those that there could have been."""

    min_count: int
    min_share: float

    def fits(self, match: IdMatch | RelationMatch) -> bool:
        """Whether the match has both."""
        return match.repeated >= max(self.min_count, self.min_share * match.out_of)


MOST = Pattern(5, 1 / 2)
_EVERY_CASE = Pattern(1, 1)
_MANY = Pattern(3, 1 / 3)
_NEARLY_ALL = Pattern(3, 4 / 5)
_WORTH_A_WARNING = Pattern(1, 1 / 3)
_PATTERNS_OF_A_SECOND_NAME = [Pattern(5, 4 / 5), Pattern(10, 1 / 2)]
_PATTERNS_OF_SIGNS = {
    "style": [_MANY],
    "same words": [_MANY, _EVERY_CASE],
    "words": [_MANY],
    "facts": [MOST, _NEARLY_ALL],
}
_SELDOM = 1 / 5
_HARDLY_EVER = 1 / 20
# Among a hundred relations, some rare one fits any pattern by chance. One with this many facts is not rare.
_FREQUENT = 10
_MAX_CHANCE = 1e-3  # that a model which guesses the direction reverses so many facts


@dataclass
class RelationCheck:
    """Looks for the KB's relations under other names, or in the other direction.

    Args:
        relations: The model's.
        in_kb: Those of them that the KB has.
        known: How many of each relation's triples the KB has.
        new: How many it lacks.
        facts_in_text: How many of the KB's facts are about a pair of the text.
    """

    relations: RelationSet
    in_kb: Collection[str]
    known: Counter[str]
    new: Counter[str]
    facts_in_text: int

    def check(self, matches: Sequence[RelationMatch]) -> None:
        """Refuse at the first match that is beyond doubt, and warn of the first that comes close."""
        exchanged = self._exchanged(matches)
        suspects = []
        for match in matches:
            if match.relation == match.kb_relation:
                is_certain = _NEARLY_ALL.fits(match) and _chance_of_guessing(match) < _MAX_CHANCE
                is_suspect = _NEARLY_ALL.fits(match)
            elif match.kb_relation in self.relations:
                is_certain = match in exchanged
                is_suspect = MOST.fits(match) and self._is_seldom_found_by_name(match)
            else:
                # If the KB has both for one pair, it is another relation, and not another name.
                is_suspect = not match.is_listed_together and _WORTH_A_WARNING.fits(match)
                is_certain = is_suspect and self._is_another_name(match)
            if is_certain and self._stands_out(match):
                raise InputError(_describe_relations(match))
            if is_suspect:
                suspects.append(match)
        if suspects:
            logger.warning("It may be the model's mistake, but %s", _describe_relations(suspects[0]))

    def _stands_out(self, match: RelationMatch) -> bool:
        return self._is_foreign(match) or match.repeated >= min(_FREQUENT, _HARDLY_EVER * self.facts_in_text)

    def _is_foreign(self, match: RelationMatch) -> bool:
        """Whether the KB's relation is a code such as P19, where the model's are all words."""
        return _is_coded(match.kb_relation) and not any(map(_is_coded, self.relations.names))

    def _is_seldom_found_by_name(self, match: RelationMatch) -> bool:
        """Relations that overlap, or are inverses, are also found under their own names."""
        return max(self.known[match.relation], self.known[match.kb_relation]) <= match.repeated / 3

    def _exchanged(self, matches: Sequence[RelationMatch]) -> list[RelationMatch]:
        """The matches that go round in a circle. A model's confusions run one way, to the more frequent relation."""
        chained = [
            match
            for match in matches
            if match.kb_relation != match.relation
            and match.kb_relation in self.relations
            and match.repeated >= max(_MANY.min_count, MOST.min_share * match.out_of)
            and self._is_seldom_found_by_name(match)
        ]
        while True:
            sources, targets = {match.kb_relation for match in chained}, {match.relation for match in chained}
            in_circle = [match for match in chained if match.relation in sources and match.kb_relation in targets]
            if len(in_circle) == len(chained):
                return [match for match in in_circle if MOST.fits(match)]
            chained = in_circle

    def _is_another_name(self, match: RelationMatch) -> bool:
        """Whether a relation that the model lacks is one of its own."""
        if match.relation in self.in_kb:
            # The KB has both names. A model also mistakes a similar relation for its own, such as a date of death for
            # one of birth. But then the same heads have both, or the mistakes are few among its triples.
            is_similar = match.with_both > _HARDLY_EVER * match.repeated
            is_few = match.repeated < _SELDOM * self.new[match.relation]
            return not (is_similar or is_few) and any(each.fits(match) for each in _PATTERNS_OF_A_SECOND_NAME)
        if self._is_foreign(match):
            return _MANY.fits(match) or _EVERY_CASE.fits(match)
        # Under another name, the KB would have as many of this relation's triples as it has of the others'.
        accepted = sum(self.known[name] + self.new[name] for name in self.in_kb)
        known_share = self.known.total() / max(accepted, 1)
        is_few = match.repeated < max(known_share / 2, _SELDOM) * self.new[match.relation]
        return not is_few and (MOST.fits(match) or _NEARLY_ALL.fits(match))


def check_ids(matches: Sequence[IdMatch]) -> None:
    """Refuse if unmatched ids of the KB stand for entities of new triples, and warn if it comes close."""
    for match in matches:
        if any(pattern.fits(match) for pattern in _PATTERNS_OF_SIGNS[match.sign]):
            raise InputError(_describe_ids(match))
    suspect = next(filter(_WORTH_A_WARNING.fits, matches), None)
    if suspect:
        logger.warning("It may be chance, but %s", _describe_ids(suspect))


def _is_coded(relation: str) -> bool:
    return is_code(split_prefix(relation)[1])


def _chance_of_guessing(match: RelationMatch) -> float:
    """A bound on the chance that fair coins reverse so many facts (Chernoff's), as for a symmetric relation."""
    share = match.repeated / match.out_of
    divergence = sum(part * math.log(2 * part) for part in (share, 1 - share) if part)
    return math.exp(-match.out_of * divergence)


def _describe_relations(match: RelationMatch) -> str:
    opening = (
        f"the KB's facts seem to come out as new: for {match.repeated:,} of {match.out_of:,} facts of its "
        f"{match.kb_relation!r}, there is a new triple such as {tuple(match.example)!r:.200}"
    )
    if match.relation == match.kb_relation:
        return f"{opening} with head and tail swapped. {ORDER_CURE}"
    cure = f"means {match.relation!r}, rename it"
    if match.is_reversed:
        cure = f"is the inverse of {match.relation!r}, rename it and swap its heads and tails"
    return f"{opening} about the same pair. If {match.kb_relation!r} {cure} in the KB. If not, leave its facts out"


def _describe_ids(match: IdMatch) -> str:
    *triple, kb_id = match.example
    return (
        f"the KB's facts seem to come out as new: in {match.repeated:,} of {match.out_of:,} cases, a new triple like "
        f"{tuple(triple)!r:.200} differs only in the {match.role} from a fact. There the KB has {kb_id!r:.100}, which "
        f"is no entity's id or name. {ID_CURE}"
    )
