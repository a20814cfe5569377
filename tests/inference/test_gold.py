"""The figures from files to triples, as `evaluate --gold` and `train` give them."""

# ruff: noqa: F811

import json

import numpy as np
import pytest
from rule_model import ENTITIES, extract, scorer  # noqa: F401

import bagre
from bagre import InputError
from bagre.corpus.documents import load_labelled_documents
from bagre.evaluation.documents import TripleRanking, facts_in, rank_triples
from bagre.evaluation.extraction import evaluate
from bagre.inference.filters import allowed_types_of
from bagre.inference.windows import TypeTable
from bagre.processes import join_processes

NAMES = {"P1": "Ann Lee", "P2": "Bo Li", "P3": "Cy Wu", "P4": "Di Ho", "T1": "Rome", "T2": "Oslo"}
LISTED = [(key, name, "person" if key[0] == "P" else "town") for key, name in NAMES.items()]
TEXTS = [
    "Ann Lee left. The weaver was born (0.9) in Rome.",
    "Bo Li died (0.9) in Oslo. Ann Lee saw Oslo.",
    "Bo Li was born (0.9) in Rome.",
    "Cy Wu slept.",
]
GOLD = [
    ("P1", "born_in", "T1"),
    ("P2", "died_in", "T2"),
    ("P1", "died_in", "T2"),  # scored too low
    ("P1", "visited", "T2"),
    ("P4", "born_in", "T1"),
    ("P3", "born_in", "T1"),
    ("T1", "born_in", "P2"),
]
CAUSES = ("unknown_relation", "unmentioned_entity", "never_together", "other_types")


def causes(figures):
    return [figures[f"not_reached_{cause}"] for cause in CAUSES]


def test_each_fact_out_of_reach_is_counted_under_its_cause(scorer):
    figures = evaluate(scorer, TEXTS, GOLD, entities=LISTED)
    assert causes(figures) == [1, 1, 1, 1] and (figures["gold_facts"], figures["gold_facts_not_reached"]) == (7, 4)
    assert [figures[name] for name in ("precision", "recall", "f1")] == pytest.approx([2 / 3, 2 / 7, 4 / 10])
    assert (figures["windows"], figures["pairs"], figures["pairs_scored"]) == (3, 10, 4)


def test_a_sentence_method_cannot_reach_across_sentences(run, trained, tmp_path):
    for name, rows in (
        ("gold", [("head", "relation", "tail"), *GOLD]),
        ("entities", [("id", "name", "type"), *LISTED]),
    ):
        (tmp_path / f"{name}.csv").write_text("\n".join(map(",".join, rows)))
    (tmp_path / "corpus.csv").write_text("\n".join(["text", *TEXTS]))
    flags = ["--gold", tmp_path / "gold.csv", "--entities", tmp_path / "entities.csv", "-o", tmp_path / "out.jsonl"]
    figures = json.loads(run("evaluate", trained, tmp_path / "corpus.csv", *flags, "--json", "--threshold", "0"))
    assert causes(figures) == [1, 1, 2, 1] and figures["gold_facts_found"] == 2
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == figures["new_triples"]


def test_a_fact_counts_once_however_it_is_written_and_not_if_the_kb_has_it(extract):
    def figures(gold, kb=None):
        return extract(*TEXTS, entities=LISTED, gold=gold, kb=kb).funnel

    extra = [("Ed Oz", "born_in", "T1")]
    by_name = [(NAMES.get(head, head).upper(), relation.title(), NAMES[tail]) for head, relation, tail in GOLD + extra]
    assert figures(by_name) == figures(GOLD + extra + by_name + [("P3", "NA", "T2")]) == figures(GOLD + extra)
    new = figures(GOLD + extra, kb=[by_name[row] for row in (0, 3, 4, 7)])
    assert (new["gold_facts"], causes(new), new["precision"], new["recall"]) == (4, [0, 0, 1, 1], 1 / 2, 1 / 4)


def annotated(number, text, *facts):
    """A document in PubTator's format, whose entities' ids are their names."""
    lines = [f"{number}|t|{text}"]
    for name, _, kind in ENTITIES:
        if name in text:
            lines.append(f"{number}\t{text.index(name)}\t{text.index(name) + len(name)}\t{name}\t{kind}\t{name}")
    return "\n".join(lines + [f"{number}\t{relation}\t{head}\t{tail}" for head, relation, tail in facts]) + "\n\n"


def test_a_name_that_several_entities_share_is_one_gold_fact(extract):
    text = "Ann was born (0.9) in Rome."
    corpus = [
        {"text": text, "mentions": [{"id": f"P{n}", "start": 0, "end": 3}, {"id": f"T{n}", "start": 22, "end": 26}]}
        for n in range(3)
    ]
    figures = extract(*corpus, entities=[("Z1", "Nobody")], gold=[("Ann", "born_in", "Rome")]).funnel
    assert (figures["gold_facts"], figures["new_triples"], figures["f1"]) == (1, 3, 1)


def test_an_annotated_entity_is_found_under_any_of_its_names(extract, tmp_path):
    tokens = ["Ann", "Lee", "or", "Annie", "of", "Rome"]
    person = [{"sent_id": 0, "pos": span} for span in ([0, 2], [3, 4])]
    document = {"sents": [tokens], "vertexSet": [person, [{"sent_id": 0, "pos": [5, 6]}]]}
    (tmp_path / "gold.json").write_text(json.dumps([document | {"labels": [{"h": 0, "r": "born_in", "t": 1}]}]))
    texts = ["Ann Lee slept.", "Annie was born (0.9) in Rome."]
    assert extract(*texts, entities=["Ann Lee", "Annie", "Rome"], gold=tmp_path / "gold.json").funnel["f1"] == 1


@pytest.mark.parametrize(
    ("gold", "kb", "message"),
    [
        ([("Q1", "born_in", "Q2")], None, "mentions no entity of the gold facts"),
        ([("P1", "P19", "T1")], None, "none of the model's relations"),
        (GOLD[:1], GOLD[:2], "every gold fact is in the KB"),
    ],
)
def test_gold_facts_that_cannot_be_measured_are_refused(scorer, gold, kb, message):
    with pytest.raises(InputError, match=message):
        evaluate(scorer, TEXTS, gold, entities=LISTED, kb=kb)


def test_a_corpus_without_a_mention_says_so(scorer):
    with pytest.raises(InputError, match="no mention of any entity was found"):
        evaluate(scorer, ["Nobody came."], GOLD, entities=LISTED)


def test_a_folder_of_documents_needs_gold_facts_unless_they_are_annotated(run, trained, tmp_path):
    (tmp_path / "a.txt").write_text("Ann was born in Rome.")
    assert "add --gold" in run.error("evaluate", trained, tmp_path)
    (tmp_path / "a.ann").write_text("T1\tperson 0 3\tAnn\nT2\ttown 16 20\tRome\nR1\tborn_in Arg1:T1 Arg2:T2\n")
    assert json.loads(run("evaluate", trained, tmp_path, "--json"))


def test_a_corpus_without_a_pair_scores_zero(scorer):
    figures = evaluate(scorer, ["Ann Lee slept."], GOLD[:1], entities=LISTED)
    assert (figures["f1"], figures["pairs"], causes(figures)) == (0, 0, [0, 1, 0, 0])


def test_an_annotated_document_is_labelled_with_its_own_facts(tmp_path):
    born, died = ("Ann", "born_in", "Rome"), ("Bo", "died_in", "Oslo")
    corpus = tmp_path / "corpus.pubtator"
    texts = [annotated(1, "Ann of Rome.", born), annotated(2, "Ann, Bo, Rome, Oslo.", died), annotated(3, "Ann, Rome.")]
    corpus.write_text("".join(texts))

    def labels(kb):
        bagre.align(corpus, kb, tmp_path / "out")
        return [facts_in([each]) for each in load_labelled_documents(tmp_path / "out" / "documents.jsonl")]

    assert labels(corpus) == [{born}, {died}, {born}]  # the third has no annotation of facts
    knows = ("Ann", "knows", "Bo")
    assert labels([born, knows]) == [{born}, {knows}, {born}]


def test_held_out_documents_get_the_figures_of_an_extraction(scorer, tmp_path):
    texts = [f"Ann saw Rome and Oslo in {year}." for year in range(9)]
    texts += [
        "Ann died (0.6) in Rome.",
        "Ann was born (0.99) in Oslo.",
        "Bo was born (0.7) in Rome and died (0.8) in Oslo.",
    ]
    texts += ["Cy was born (0.9) in Rome."]
    kb = [("Ann", "died_in", "Rome"), ("Ann", "born_in", "Oslo"), ("Bo", "died_in", "Oslo"), ("Rome", "born_in", "Bo")]
    entities = [*ENTITIES, ("Cy", "Cy", "person")]
    bagre.align(texts, kb, tmp_path, entities)
    documents = load_labelled_documents(tmp_path / "documents.jsonl")
    types = TypeTable(scorer.relations, allowed_types_of(scorer.relations))
    held_out = rank_triples(scorer, documents, types, {kb[2]}, join_processes()).metrics(0.5)
    extracted = evaluate(scorer, texts, kb, entities=entities, kb=kb[2:3])
    for figures in (held_out, extracted):
        assert [figures[name] for name in ("precision", "recall", "f1")] == pytest.approx([1 / 3] * 3)
    assert held_out["facts_not_reached"] == extracted["gold_facts_not_reached"] == 1
    assert (held_out["unlabelled_triples"], held_out["labelled_precision"]) == (1, 1 / 2)


def test_the_fitted_threshold_does_better_on_new_documents_than_the_best_one_and_promises_less():
    random = np.random.default_rng(0)

    def draw(count):
        logits = random.normal(-2, 2, (count, 1))
        gold = [[0] * int(is_fact) for is_fact in random.logistic(size=count) < logits[:, 0]]
        return TripleRanking(1 / (1 + np.exp(-logits)), gold, np.ones(count, dtype=bool))

    fresh, samples = draw(20_000), [draw(300) for _ in range(60)]
    smoothed, single = (
        np.mean([[each.f1(fit(sample))[0] for each in (sample, fresh)] for sample in samples], axis=0)
        for fit in (TripleRanking.fit_threshold, TripleRanking.best_threshold)
    )
    assert smoothed[1] > single[1] and abs(smoothed[0] - smoothed[1]) < 2 / 3 * (single[0] - single[1])
