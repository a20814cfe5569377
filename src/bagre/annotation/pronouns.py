"""Linking "she", "his" and "it" in an English text, where there is little doubt about whom or what they mean."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from operator import attrgetter

from . import english
from .discourse import Discourse
from .english import Gender
from .entity_types import Kind
from .linking import Name
from .name_shapes import gender_of_name

# he, his, him, her, she, It and Its. A pattern that starts with its letters is searched for several times as fast.
PRONOUN = re.compile(r"[HhSsI](?<!\w.)(?:(?<=[Hh])(?:e|is|im|er)|(?<=[Ss])he|(?<=I)ts?)(?![\w-])")
_PERSON_NOUNS = "|".join(sorted({*english.GENDERED_NOUNS, *english.ROLES}))
# Someone without a name, as in "her father" or "a young chemist".
_SOMEONE = re.compile(
    rf"(?:\b([Aa]n?|[Tt]he|[Hh]is|[Hh]er|[Tt]heir|[Ii]ts|whose|[Oo]ne)|['’]s) (?:[\w-]++ ){{0,2}}?"
    rf"({_PERSON_NOUNS}|[a-z]{{3,}}(?:ist|ician))\b(?!-)"
)
_DESCRIBES_SUBJECT = english.word_set("is was as became become been being remains remained appointed elected named and")
_SENTENCES_BACK = 3
# What follows the subject of a sentence that only says what or where that is, and so brings in no new thing.
_STATE = re.compile(r"""["” ]*(?:\([^()\0]{0,200}\) ?)?(?:,[^,.\0]{1,80}, )?(?:is|was|lies|has been)\b""")
# "It is said that", "It was in 1900 that" and "It rained" are about nothing.
_EMPTY_IT = re.compile(
    r"It (?:\w+ ){0,3}?(?:seem|appear|happen|rain|snow|follow|turn|took|take|matter|mean)\w*\b"
    r"|It\W+(?:\w+ ){0,2}?(?:not|time|here|there|then|only|also possible)\b"
    r"|It\W+(?:is|was|has|had|s|became|remains|\w+ be)\b(?! an? (?:\w+ ){1,4}(?:in|of)\b)[^.,;\0]{0,40}?"
    r"\b(?:that|whether|if|how|why|who|when|(?<!ed )to)\b"
)
_FULL_IT = re.compile(
    r"Its |It (?:\w+ly |also |now |later )?"
    r"(?:(?:is|was|has been) (?:\w+ly |also |now |later |first )?"
    r"(?:an?|the|one|part|home|\w+ed|built|sold|known|written|held|made|run|led)\b"
    r"|(?!is\b|was\b)\w+(?:s|ed)\b|had\b|became\b|won\b|sold\b|grew\b)"
)


@dataclass(slots=True)
class _Person:
    """A name, a noun or a pronoun that brings a person up.

    Args:
        name: The name that it goes back to, if there is one.
        is_subject: Whether it seems to be the subject of its sentence.
        is_aside: Whether it follows a preposition, and so is seldom what the next pronoun means.
    """

    start: int
    sentence: int
    identity: Hashable
    name: Name | None = None
    is_subject: bool = False
    is_aside: bool = False


def link_pronouns(discourse: Discourse) -> None:
    """Link the pronouns of a document. Reflexive and plural ones, and an "it" inside a sentence, are left alone."""
    pronouns = PRONOUN.finditer(discourse.text, discourse.start, discourse.end)
    personal = []
    for pronoun in pronouns:
        if discourse.is_in_a_name(*pronoun.span()):
            continue
        if pronoun[0].startswith("It"):
            _link_it(discourse, pronoun)
        elif pronoun[0].islower() or not english.previous_word(discourse.text, pronoun.start()):
            personal.append(pronoun)
    if personal:
        _People(discourse).link(personal)


def _link_it(discourse: Discourse, pronoun: re.Match[str]) -> None:
    """Link an "It" that opens a sentence to the thing that opens the one before, if that only describes the thing."""
    text, sentence = discourse.text, discourse.sentence_at(pronoun.start())
    if sentence < 1 or discourse.words_before(pronoun.start()):
        return
    if not _FULL_IT.match(text, pronoun.start()) or _EMPTY_IT.match(text, pronoun.start()):
        return
    names = discourse.names_between(discourse.sentence_starts[sentence - 1], pronoun.start())
    if not names or discourse.words_before(names[0].start).strip('"“ ') not in ("", "The"):
        return
    subject = names[0]
    if subject.kind in (Kind.PERSON, Kind.TIME, Kind.NUMBER):
        return
    if _STATE.match(text, subject.end) or text[subject.start : subject.end] == "It":
        discourse.link(*pronoun.span(), subject)


class _People:
    """Reads a document from its start, and keeps track of who has been brought up."""

    def __init__(self, discourse: Discourse) -> None:
        self.discourse = discourse
        self.text = discourse.text
        self.genders: dict[Hashable, Gender] = {}
        self.referred_to: set[Hashable] = set()
        self.surnames: dict[Hashable, str] = {}  # those that stand alone, and are not linked to a full name
        self.bearers: dict[str, dict[Hashable, Name]] = defaultdict(dict)  # the full names with each surname
        # The last to come is first, so that they can be taken off the end.
        self.ahead = sorted([*self._named(), *self._unnamed()], key=attrgetter("start"), reverse=True)
        for bearers in self.bearers.values():  # a tagger's entity stays open after a short name has joined it
            for identity in bearers:
                self.surnames.pop(identity, None)
        self.behind: list[_Person] = []

    def link(self, pronouns: list[re.Match[str]]) -> None:
        for pronoun in pronouns:
            while self.ahead and self.ahead[-1].start <= pronoun.start():
                self._pass(self.ahead.pop())
            word = pronoun[0].lower()
            gender = Gender.FEMALE if word in ("she", "her") else Gender.MALE
            # One that is not linked still brings someone up, who may be what the next one means.
            person = _Person(pronoun.start(), self.discourse.sentence_at(pronoun.start()), gender)
            person.is_subject = word in ("he", "she")
            antecedent = self._find_antecedent(pronoun, person.sentence, gender)
            if antecedent:
                self._settle_surname(antecedent, gender)
                person.identity, person.name = antecedent.identity, antecedent.name
            if person.name and person.name.key is not None:
                self.discourse.batch.link(*pronoun.span(), person.name.key)
            self.genders[person.identity] = gender
            self.referred_to.add(person.identity)
            self._pass(person)

    def _settle_surname(self, person: _Person, gender: Gender) -> None:
        """Where "Curie" could be Marie or Pierre, let the pronoun decide. If it cannot, link it to neither."""
        if person.identity not in self.surnames:
            return
        bearers = self.bearers[self.surnames[person.identity]]
        fitting = [name for name in bearers.values() if self.genders.get(name.identity, gender) == gender]
        if len(fitting) == 1 and fitting[0].identity in self.genders:
            person.identity, person.name = fitting[0].identity, fitting[0]
        elif len(bearers) > 1:
            person.name = None

    def _pass(self, person: _Person) -> None:
        for earlier in self._recent(person.sentence):
            person.is_subject &= not earlier.is_subject
        self.behind.append(person)

    def _recent(self, first_sentence: int) -> list[_Person]:
        """Those who were brought up from this sentence on."""
        first = len(self.behind)
        while first and self.behind[first - 1].sentence >= first_sentence:
            first -= 1
        return self.behind[first:]

    def _find_antecedent(self, pronoun: re.Match[str], sentence: int, gender: Gender) -> _Person | None:
        recent = self._recent(sentence - _SENTENCES_BACK)
        fitting = [person for person in recent if self.genders.get(person.identity, gender) == gender]
        if not fitting:
            return None
        in_sentence = [person for person in fitting if person.sentence == sentence]
        if in_sentence and self._is_object(pronoun):  # in "Bo hired him", it is someone else
            return None
        earlier = [person for person in fitting if person.sentence < sentence]
        if any(person.is_subject for person in in_sentence):
            rivals = in_sentence
            if in_sentence[0].identity not in self.genders:  # in "Kim Ode praised her work", it may be the topic's
                rivals = in_sentence + [person for person in earlier if person.identity in self.referred_to]
            return in_sentence[0] if len({person.identity for person in rivals}) == 1 else None

        # A sentence that brings people up only in passing does not change whom the text is about.
        about = [person.sentence for person in earlier if not person.is_aside]
        candidates = [person for person in earlier if person.sentence >= max(about, default=0)] + in_sentence
        antecedent = self._choose(candidates, gender, sentence)
        if antecedent and not pronoun[0].istitle() and self._may_point_ahead(antecedent, sentence, gender):
            return None
        return antecedent

    def _choose(self, candidates: list[_Person], gender: Gender, sentence: int) -> _Person | None:
        if len({person.identity for person in candidates}) == 1:
            (identity,) = {person.identity for person in candidates}
            is_doubtful = identity not in self.genders and candidates[-1].sentence < sentence - 1
            return None if is_doubtful else candidates[-1]
        subject = next((person for person in candidates if person.is_subject), None)
        if subject is None or self.genders.get(subject.identity) != gender:
            return None
        rivals = [person for person in candidates if person.identity != subject.identity]
        if any(rival.sentence == sentence for rival in rivals):
            return None
        is_topic = subject.identity in self.referred_to and not any(
            rival.identity in self.referred_to for rival in rivals
        )
        return subject if is_topic or all(rival.is_aside for rival in rivals) else None

    def _is_object(self, pronoun: re.Match[str]) -> bool:
        if pronoun[0] != "her":
            return pronoun[0] == "him"
        following = english.next_word(self.text, pronoun.end())
        return not following.isalnum() or following in english.PREPOSITIONS | english.ARTICLES | english.CONJUNCTIONS

    def _may_point_ahead(self, antecedent: _Person, sentence: int, gender: Gender) -> bool:
        """Whether someone else follows as the subject, as in "In her book, Ann Lee"."""
        if not self.ahead or any(person.is_subject for person in self._recent(sentence)):
            return False
        person = self.ahead[-1]
        if person.sentence != sentence or not person.name or person.identity == antecedent.identity:
            return False
        return (
            self.genders.get(person.identity, gender) == gender and self.discourse.words_before(person.start)[-1] == ","
        )

    def _named(self) -> Iterator[_Person]:
        """The people with names. A subject that may be a person's name counts too, but nothing is linked to it."""
        for name in self.discourse.names:
            if not name.words:
                continue
            before = english.previous_word(self.text, name.start)
            is_person = name.kind == Kind.PERSON
            if not is_person and not self._may_be_person(name, before):
                continue
            gender = gender_of_name(self.text, name.start, name.words)
            if gender is None and name.key is None:
                gender = english.GIVEN_NAMES.get(name.words[0])
            if gender:
                self.genders.setdefault(name.identity, gender)
            if len(name.words) > 1:
                self.bearers[name.words[-1]][name.identity] = name
            elif name.is_open or name.key is None:
                self.surnames[name.identity] = name.words[0]
            is_aside = before in english.PREPOSITIONS or self._is_in_a_list(name.start)
            is_owner = english.next_word(self.text, name.end) in ("'", "’")
            sentence = self.discourse.sentence_at(name.start)
            is_subject = not is_aside and not is_owner
            yield _Person(name.start, sentence, name.identity, name if is_person else None, is_subject, is_aside)

    def _is_in_a_list(self, start: int) -> bool:
        """Whether a name goes on a phrase that a preposition opened, as the second in "with Ann Lee and Bo Ek" does."""
        if english.previous_word(self.text, start) != "and":
            return False
        earlier = self.discourse.names_between(start - 40, start)
        if not earlier or self.text[earlier[-1].end : start].strip(", ") != "and":
            return False
        return english.previous_word(self.text, earlier[-1].start) in english.PREPOSITIONS

    def _may_be_person(self, name: Name, before: str) -> bool:
        if name.kind != Kind.UNKNOWN or before in english.ARTICLES:
            return False
        if name.words[0] in english.GIVEN_NAMES:
            return True
        is_subject = english.is_verb(english.next_word(self.text, name.end)) and before not in english.PREPOSITIONS
        return is_subject and name.words[-1] not in english.THING_WORDS

    def _unnamed(self) -> Iterator[_Person]:
        """The people that nouns bring up, apart from nouns that say what a named person is."""
        for match in _SOMEONE.finditer(self.text, self.discourse.start, self.discourse.end):
            before = english.previous_word(self.text, match.start())
            is_possessed = (match[1] or "his").lower() not in ("a", "an", "the", "one")
            if before in _DESCRIBES_SUBJECT and not (before == "and" and is_possessed):
                continue
            is_next_to_name = self.discourse.names_between(match.end(), match.end() + len(" , X"))
            is_apposition = not is_possessed and self.discourse.words_before(match.start()).endswith(",")
            if is_next_to_name or (is_apposition and not english.is_verb(english.next_word(self.text, match.end()))):
                continue
            identity = match.start(2)
            gender = english.GENDERED_NOUNS.get(match[2])
            if gender:
                self.genders[identity] = gender
            is_aside = before in english.PREPOSITIONS
            yield _Person(match.start(2), self.discourse.sentence_at(identity), identity, None, not is_aside, is_aside)
