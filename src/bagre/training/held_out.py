"""Which documents and facts a run on documents keeps for validation."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import xxhash

from ..corpus.documents import LabelledDocument
from ..data_scripts.schema import Triple
from ..evaluation.documents import facts_in
from ..modeling import InputError

_MAX_VALIDATION_DOCUMENTS = 2000
_STEADY_FACTS = 300  # held out, at which F1 varies by about .03 between samples
_MAX_GROWN_SHARE = 0.2
_LEAST_NEW_SHARE = 0.075  # of all the facts

Documents = Sequence[LabelledDocument]


def hold_out_documents(documents: Documents, share: float) -> tuple[Documents, Documents]:
    """Training and validation documents. A hash of the text decides, so that copies stay on one side.

    `share` grows, up to a fifth, where it would hold too few facts for a steady F1. A passage that `align` kept only
    for its facts is no fair sample of the corpus, so it is held out only where there is nothing else.
    """
    draws = np.array([xxhash.xxh3_64_intdigest(document.marked.text.encode()) for document in documents], np.uint64)
    fact_counts = np.array([len(document.facts) for document in documents])
    is_eligible = np.array([not document.is_extra for document in documents])
    if len(np.unique(draws[is_eligible & (fact_counts > 0)])) < 2:
        is_eligible[:] = True
    with_facts = np.unique(draws[is_eligible & (fact_counts > 0)])
    if len(with_facts) < 2:
        raise InputError("too few documents state a fact to hold some out: add text, or choose another --method")
    steady_share = min(_STEADY_FACTS / fact_counts[is_eligible].sum(), _MAX_GROWN_SHARE)
    share = min(max(share, steady_share), _MAX_VALIDATION_DOCUMENTS / is_eligible.sum())
    count = int(np.clip(round(share * len(with_facts)), 1, len(with_facts) - 1))
    is_held = np.isin(draws, draws[is_eligible & (draws < with_facts[count])])
    return list(compress(documents, ~is_held)), list(compress(documents, is_held))


def withhold_repeated_facts(training: Documents, validation: Documents) -> Documents:
    """The training documents, with enough pairs kept out of training for validation to have new facts.

    Where a corpus repeats its facts, nearly every fact of a held-out document is in a training document too. The
    pairs that training states least often cost it least, and are most like new ones.
    """
    held_facts, known = facts_in(validation), learnt_facts(training)
    wanted = min(int(_LEAST_NEW_SHARE * len(held_facts | known)), _STEADY_FACTS // 2)
    missing = wanted - len(held_facts - known)
    if missing <= 0:
        return training
    statements = Counter(fact for document in training for fact in facts_in([document]))
    rarest = sorted(
        held_facts & known, key=lambda fact: (statements[fact], xxhash.xxh3_64_intdigest(repr(fact).encode()))
    )
    return withhold_pairs(training, [(head, tail) for head, _, tail in rarest[:missing]])


def withhold_pairs(documents: Documents, id_pairs: Iterable[tuple[str, str]]) -> list[LabelledDocument]:
    """The documents, with these pairs kept out of training wherever they occur, in both orders."""
    tails_of: dict[str, set[str]] = {}
    for head, tail in id_pairs:
        tails_of.setdefault(head, set()).add(tail)
    marked = []
    for document in documents:
        number_of = {entity_id: number for number, entity_id in enumerate(document.entity_ids)}
        test_pairs = set(document.test_pairs)
        for head, number in number_of.items():
            tails = number_of.keys() & tails_of.get(head, set())
            test_pairs.update((number, number_of[tail]) for tail in tails)
        marked.append(replace(document, test_pairs=sorted(test_pairs)))
    return marked


def learnt_facts(training: Documents) -> set[Triple]:
    """The facts of the training documents, apart from those whose pairs are kept out of training."""
    withheld = {
        frozenset((document.entity_ids[head], document.entity_ids[tail]))
        for document in training
        for head, tail in document.test_pairs
    }
    return {fact for fact in facts_in(training) if frozenset(fact[::2]) not in withheld}
