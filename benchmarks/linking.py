"""How many of an annotated corpus's links the linking steps miss, and how many of their links are wrong.

    python benchmarks/linking.py redocred/test.json
    python benchmarks/linking.py cdr/test.txt --listed long
    python benchmarks/linking.py redocred/test.json --anaphors 100

Each document is read as plain text, with a list that holds one name for each of its entities: the longest. The other
mentions can only be reached by linking. With `--listed long`, the list holds every name that is no abbreviation.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import torch

from bagre.annotation.annotator import Annotator
from bagre.annotation.gazetteer import Gazetteer, entity_key
from bagre.annotation.mentions import find_listed_names
from bagre.annotation.tagging import Tagger
from bagre.data_scripts.corpus import Corpus
from bagre.data_scripts.document import AMBIGUOUS, Document, GivenMention
from bagre.data_scripts.schema import Alias

_CONTEXT = 350  # characters that are shown before an anaphor


class Outcome(NamedTuple):
    """What became of one mention or one link."""

    verdict: str
    type: str
    example: str


def words_of(document: Document, mention: GivenMention) -> str:
    """A mention's text."""
    return document.text[mention.start : mention.end]


def is_abbreviation(words: str) -> bool:
    """Whether a mention is one short word with two capitals or more."""
    return " " not in words and len(words) <= 10 and sum(map(str.isupper, words)) > 1


def list_entities(gold: Document, listed: str, typed: bool) -> list[Alias]:
    """The list of entities that a document is read with."""
    mentions = defaultdict(list)
    for mention in gold.given_mentions or ():
        if mention.id:
            mentions[mention.id].append((words_of(gold, mention), mention.type if typed else None))
    aliases: list[Alias] = []
    for entity_id, names in mentions.items():
        names.sort(key=lambda name: -len(name[0]))
        chosen = [name for name in names if not is_abbreviation(name[0])] if listed == "long" else names[:1]
        aliases += [(entity_id, name, entity_type) for name, entity_type in dict.fromkeys(chosen)]
    return aliases


def keys_at(document: Document, start: int, end: int) -> set[int]:
    """The entities of the mentions that overlap a span."""
    starts, ends, keys = document.mentions
    return set(keys[(starts < end) & (ends > start)].tolist()) - {AMBIGUOUS}


def judge_links(gold: Document, gazetteer: Gazetteer, listed: str) -> Iterator[Outcome]:
    """A verdict on each gold mention that the list alone does not find, and on each link that the steps add."""
    plain = Document(gold.id, gold.text)
    find_listed_names([plain], gazetteer)
    (linked,) = Annotator(gazetteer)([Document(gold.id, gold.text)])
    mentions = [mention for mention in gold.given_mentions or () if mention.id]
    for mention in mentions:
        entity = gazetteer.look_up(entity_key(mention.id or ""))
        words = words_of(gold, mention)
        is_counted = entity and (listed != "long" or is_abbreviation(words))
        if entity and is_counted and not keys_at(plain, mention.start, mention.end):
            is_found = entity.key in keys_at(linked, mention.start, mention.end)
            yield Outcome("found" if is_found else "missed", mention.type or "", f"{words} = {entity.name}")

    before = set(zip(*(column.tolist() for column in plain.mentions), strict=True))
    for start, end, key in zip(*(column.tolist() for column in linked.mentions), strict=True):
        entity = gazetteer.look_up(key)
        if entity and (start, end, key) not in before:
            there = {each.id for each in mentions if each.start < end and start < each.end}
            verdict = "right" if entity.id in there else "wrong"
            entity_type = next(mention.type for mention in mentions if mention.id == entity.id)
            example = f"{gold.text[max(start - 30, 0) : start]}[{gold.text[start:end]}]{gold.text[end : end + 20]}"
            yield Outcome(verdict if there else "unmarked", entity_type or "", f"{example} = {entity.name}")


def judge_tagged_links(gold: Document, tagged: Document) -> Iterator[Outcome]:
    """The same for pairs of names: those of one gold entity should be one entity, and those of two should not.

    Only names that the tagger marks exactly are counted, so that its own mistakes are not.
    """
    starts, ends, keys = (column.tolist() for column in tagged.mentions)
    key_of_span = dict(zip(zip(starts, ends, strict=True), keys, strict=True))
    found = {}
    for mention in gold.given_mentions or ():
        key = key_of_span.get((mention.start, mention.end))
        if key is not None:
            found[words_of(gold, mention), mention.id, key] = mention.type or ""
    rows = list(found.items())
    for number, ((words, entity_id, key), entity_type) in enumerate(rows):
        for (other_words, other_id, other_key), _ in rows[:number]:
            example = f"{words} = {other_words}"
            if words != other_words and entity_id == other_id:
                yield Outcome("found" if key == other_key else "missed", entity_type, example)
            if words != other_words and key == other_key:
                yield Outcome("right" if entity_id == other_id else "wrong", entity_type, example)


def describe_anaphors(gold: Document, gazetteer: Gazetteer) -> Iterator[str]:
    """Each anaphor in its context, for a reader to judge."""
    annotator = Annotator(gazetteer)
    (document,) = annotator([Document(gold.id, gold.text)])
    annotator.link_anaphors([document])
    mentions, is_anaphor = document.linked_mentions()
    for start, end, key in zip(*(column.tolist() for column in mentions.take(is_anaphor)), strict=True):
        entity = gazetteer.look_up(key)
        before, after = gold.text[max(start - _CONTEXT, 0) : start], gold.text[end : end + 40]
        yield f"{before}[{gold.text[start:end]} = {entity and entity.name}]{after}"


def print_outcomes(outcomes: list[Outcome]) -> None:
    """A row for each type, and one for all."""
    verdicts = ("found", "missed", "right", "wrong", "unmarked")
    print("| Type | Found | Missed | Right links | Wrong links | Links where nothing is marked |")
    print("|---|---|---|---|---|---|")
    for name in [*sorted({outcome.type for outcome in outcomes}), "All"]:
        counts = Counter(outcome.verdict for outcome in outcomes if name in (outcome.type, "All"))
        print(f"| {name} | {' | '.join(str(counts[verdict]) for verdict in verdicts)} |")


def main() -> None:
    """Read the flags, and print the table or the sample."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("corpus", help="an annotated file")
    add("--listed", choices=["longest", "long"], default="longest", help="which names the list holds")
    add("--untyped", action="store_true", help="leave the types out of the list")
    add("--tagger", metavar="MODEL", help="find the mentions with this tagger, without a list")
    add("--documents", type=int, help="read only the first so many")
    add("--show", nargs="+", default=[], metavar="VERDICT", help="print the cases with these verdicts")
    add("--anaphors", type=int, metavar="N", help="print a sample of N pronouns and descriptions")
    add("--seed", type=int, default=0)
    options = parser.parse_args()
    documents = list(islice(Corpus(options.corpus), options.documents))
    gazetteers = (Gazetteer(list_entities(gold, options.listed, not options.untyped)) for gold in documents)

    if options.anaphors:
        cases = [case for pair in zip(documents, gazetteers, strict=True) for case in describe_anaphors(*pair)]
        print(f"{len(cases):,} anaphors were linked")
        for number, case in enumerate(random.Random(options.seed).sample(cases, options.anaphors), 1):
            print(f"{number}. {case}")
        return
    if options.tagger:
        annotator = Annotator(Gazetteer([]), tagger=Tagger(options.tagger, torch.device("cpu")))
        tagged = annotator([Document(gold.id, gold.text) for gold in documents])
        judged = [judge_tagged_links(*pair) for pair in zip(documents, tagged, strict=True)]
    else:
        judged = [judge_links(*pair, options.listed) for pair in zip(documents, gazetteers, strict=True)]
    outcomes = [outcome for own_outcomes in judged for outcome in own_outcomes]
    for outcome in sorted(set(outcomes)):
        if outcome.verdict in options.show:
            print(*outcome, sep="\t")
    print_outcomes(outcomes)


if __name__ == "__main__":
    main()
