"""Precision, recall and F1 from plain text, with a tagger and bagre's own linking, against a DocRED file's facts.

    python benchmarks/raw_text.py MODEL redocred/test.json

Each document is extracted alone, since a tagged name is one entity in a whole corpus and DocRED's facts are a
document's own. An extracted entity counts as the gold entity that most of its mentions overlap most. A triple about an
entity that overlaps none is wrong, and so is a second triple for the same fact.
"""

import argparse
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import bagre
from bagre.annotation.annotator import Annotator
from bagre.annotation.gazetteer import Gazetteer
from bagre.annotation.tagging import DEFAULT_TAGGER, Tagger
from bagre.data_scripts.corpus import Corpus
from bagre.data_scripts.document import Document
from bagre.data_scripts.readers.annotations import AnnotatedDocument
from bagre.inference.filters import types_of
from bagre.inference.loading import load_scorer
from bagre.modeling.names import Span


class RememberingTagger(Tagger):
    """Tags a document once, though both the extraction and the matching to gold entities ask for it."""

    last: tuple[list[str], list[tuple[int, Span, str]]] = ([], [])

    def __call__(self, sentences: Sequence[str]) -> Iterator[tuple[int, Span, str]]:
        """The mentions in these sentences."""
        if self.last[0] != list(sentences):
            self.last = (list(sentences), list(super().__call__(sentences)))
        return iter(self.last[1])


def match_to_gold(tagged: Document, gold: Document) -> dict[str, str]:
    """The gold id of each tagged entity that has one. A mention's vote is its overlap's share of the two spans."""
    votes: dict[int, Counter[str]] = defaultdict(Counter)
    for start, end, key in zip(*(column.tolist() for column in tagged.mentions), strict=True):
        for mention in gold.given_mentions or ():
            overlap = min(end, mention.end) - max(start, mention.start)
            if overlap > 0 and mention.id:
                votes[key][mention.id] += round(100 * overlap / (max(end, mention.end) - min(start, mention.start)))
    return {entity.id: votes[entity.key].most_common(1)[0][0] for entity in tagged.entities if votes[entity.key]}


def main() -> None:
    """Read the flags, extract from each document, and print the figures."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("model", help="a folder from `bagre train`")
    add("corpus", help="a DocRED file")
    add("--ner_model", default=DEFAULT_TAGGER)
    add("--documents", type=int, help="read only the first so many")
    add("--threshold", type=float)
    options = parser.parse_args()
    logging.getLogger("bagre").setLevel(logging.ERROR)
    scorer = load_scorer(options.model, "auto", False)
    tagger = RememberingTagger(options.ner_model, scorer.device)
    annotator = Annotator(Gazetteer([]), tagger=tagger, model_types=types_of(scorer.relations))

    counts: Counter[str] = Counter()
    start = time.process_time()
    for gold in islice(Corpus(options.corpus), options.documents):
        if not isinstance(gold, AnnotatedDocument):
            parser.error(f"{options.corpus} has no facts: give a DocRED file")
        rows = bagre.extract(scorer, [gold.text], ner_model=tagger, threshold=options.threshold).triples or []
        (tagged,) = annotator([Document(gold.id, gold.text)])
        gold_ids = match_to_gold(tagged, gold)
        found = {(gold_ids.get(row["head_id"]), row["relation"], gold_ids.get(row["tail_id"])) for row in rows}
        facts = set(gold.facts)
        tagged_ids = set(gold_ids.values())
        counts.update(documents=1, triples=len(rows), facts=len(facts), facts_found=len(found & facts))
        counts["facts_with_both_entities_tagged"] += sum({head, tail} <= tagged_ids for head, _, tail in facts)

    for name, count in counts.items():
        print(f"{name:32}{count:10,}")
    print(f"{'precision':32}{counts['facts_found'] / max(counts['triples'], 1):10.3f}")
    print(f"{'recall':32}{counts['facts_found'] / counts['facts']:10.3f}")
    print(f"{'f1':32}{2 * counts['facts_found'] / (counts['triples'] + counts['facts']):10.3f}")
    print(f"{'cpu_seconds':32}{time.process_time() - start:10.0f}")


if __name__ == "__main__":
    main()
