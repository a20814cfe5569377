"""The store by itself, as a method other than the bag models would use it."""

import ast
import re
from pathlib import Path

import pyarrow as pa
import pytest

import bagre
from bagre import InputError
from bagre.annotation.annotator import Annotator
from bagre.annotation.gazetteer import Gazetteer, entity_keys
from bagre.corpus.scanning import Scanner
from bagre.corpus.store import documents, filtering, open_store, scores
from bagre.data_scripts.corpus import Corpus
from bagre.data_scripts.knowledge_base import load_knowledge_base
from bagre.inference.filters import set_type_filter
from bagre.inference.known_facts import KnownFacts
from bagre.modeling.relations import RelationSet

RELATIONS = RelationSet(("likes",))
FACTS = [(f"A{number}", "likes", f"B{number}") for number in range(5)]


def new_triples(folder, kb, scored, relations=RELATIONS):
    """What the filters leave of these triples, none of whose entities share a sentence."""
    listed = [(name, name, None) for head, _, tail in [*kb, *scored] for name in (head, tail)]
    gazetteer = Gazetteer(listed)
    scanner = Scanner(Annotator(gazetteer), folder, keeps_documents=True)
    scanner.scan(Corpus([f"{head} came. {tail} left." for head, _, tail in scored]))
    heads, names, tails = zip(*scored, strict=True)
    table = pa.table(
        [entity_keys(heads), names, entity_keys(tails), [0.9] * len(scored), [1] * len(scored)], scores.SCORED
    )
    scores.write_scored_bags(
        folder, 5, table, scores.Evidence(scores.STRETCHES.empty_table(), scores.PASSAGES.empty_table())
    )
    assert scores.count_scored_bags(folder) == 5
    known_facts = KnownFacts(load_knowledge_base(kb), relations)
    with open_store(folder) as store:
        store.load_scan(gazetteer.entities)
        documents.pair_neighbours(store)
        known_facts.load(store, listed)
        set_type_filter(store, relations)
        scores.load_scored_bags(store)
        filtering.judge_triples(store, 0.5)
        known_facts.check_new_triples(store, 0.5)
        return store.rows(f"SELECT head_id, relation, tail_id {filtering.NEW}")


def test_any_scored_rows_pass_through_the_filters(tmp_path):
    assert new_triples(tmp_path, FACTS[1:], FACTS) == FACTS[:1]


def test_a_reversed_kb_is_refused_and_a_symmetric_relation_is_not(tmp_path):
    facts = stated("likes", range(10))
    reverses = [fact[::-1] for fact in facts]
    with pytest.raises(InputError, match="head and tail swapped"):
        new_triples(tmp_path, reverses, facts)
    assert len(new_triples(tmp_path, reverses, facts + reverses)) == len(facts)


def stated(relation, numbers=range(5), tail="B"):
    return [(f"A{number}", relation, f"{tail}{number}") for number in numbers]


@pytest.mark.parametrize(
    ("kb", "scored"),
    [
        (stated("likes"), stated("likes") + stated("knows")),
        (stated("likes"), stated("likes") + [fact[::-1] for fact in stated("knows")]),
        (stated("likes"), stated("knows", range(20))),
        (stated("likes", tail="C") + stated("hates"), stated("likes")),
        (stated("likes", [99]) + stated("hates"), stated("likes", range(40))),
        (stated("likes") + stated("knows", [99]), stated("knows")),
        ([fact[::-1] for fact in stated("likes")], stated("likes")),
        (stated("likes", [99]) + stated("visits", [0]), stated("knows", [0])),
        (stated("likes", [99]) + stated("visits"), stated("knows", range(40))),
        (
            stated("likes", range(9, 99)) + stated("visits", range(3)),
            stated("likes", range(9, 99)) + stated("knows", range(3)),
        ),
    ],
    ids=[
        "overlapping",
        "inverse",
        "confused",
        "one head has both",
        "few among many",
        "always confused",
        "direction guessed",
        "one fact",
        "part of a wider relation",
        "rare among many",
    ],
)
def test_related_relations_are_no_mismatch(tmp_path, kb, scored):
    rows = new_triples(tmp_path, kb, scored, RelationSet(("likes", "knows")))
    assert len(rows) == len(set(scored) - set(kb))


def test_exchanged_relations_are_refused_even_if_a_pair_has_both(tmp_path):
    scored = stated("likes", range(9)) + stated("knows", range(8, 17))
    kb = stated("knows", range(9)) + stated("likes", range(8, 17))
    with pytest.raises(InputError, match="If 'likes' means 'knows'"):
        new_triples(tmp_path, kb, scored, RelationSet(("likes", "knows")))


def test_a_rare_relation_s_odd_types_are_no_swap(tmp_path):
    listed = [(head, head, "person") for head, _, _ in FACTS] + [(tail, tail, "town") for _, _, tail in FACTS]
    gazetteer = Gazetteer(listed)
    Scanner(Annotator(gazetteer), tmp_path).scan(Corpus(["A0 left B0."]))
    relations = RelationSet(("likes", "knows"), type_pairs={"knows": [("town", "person")]})
    with open_store(tmp_path) as store:
        store.load_scan(gazetteer.entities)
        KnownFacts(load_knowledge_base(FACTS + stated("knows", [0])), relations).load(store, listed)
        with pytest.raises(InputError, match="head and tail swapped"):
            KnownFacts(load_knowledge_base(stated("knows")), relations).load(store, listed)


def test_all_the_sql_is_in_the_store():
    sql = re.compile(r"\b(SELECT .* FROM|CREATE (TABLE|VIEW)|INSERT INTO|(SEMI|ANTI) JOIN)\b|^duckdb$", re.DOTALL)
    folders = set()
    for part in ("annotation", "corpus", "inference", "commands", "demo"):
        for path in (Path(bagre.__file__).parent / part).rglob("*.py"):
            nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
            strings = [str(node.value) for node in nodes if isinstance(node, ast.Constant)]
            imports = [node.name for node in nodes if isinstance(node, ast.alias)]
            if any(map(sql.search, strings + imports)):
                folders.add(path.parent.name)
    assert folders == {"store"}
