"""A triple's passages, its counts, and its one score from many windows."""

# ruff: noqa: F811

import csv
import json

import numpy as np
import openpyxl
import pyarrow.parquet as pq
import pyoxigraph
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rule_model import extract, odds, scorer  # noqa: F401

import bagre
from bagre.data_scripts.formulas import has_formula_start, unprotect
from bagre.data_scripts.workbooks import MAX_CELL
from bagre.inference.pooling import WINDOWS_PER_STATEMENT, pool_windows
from bagre.inference.triples import OFFSETS, ROW

RAIN = "It rained. "


def passages(row):
    return [(each["document"], each["sentence"], round(each["score"], 4)) for each in row["evidence"]]


def check_offsets(row, texts):
    assert row.keys() == set(ROW.names)
    assert all(
        row[field] == row["evidence"][0][field] for field in ("sentence", "document", "sentence_start", *OFFSETS)
    )
    for each in row["evidence"]:
        assert texts[int(each["document"][1:])][each["sentence_start"] :].startswith(each["sentence"])
        assert each["sentence"][each["tail_start"] : each["tail_end"]] == row["tail"]


def test_each_relation_has_its_own_shortest_passages_best_first(extract):
    texts = [
        f"  Ann left. Ann was born (0.8) in Rome. {RAIN}Ann fell sick. Death came: died (0.7) in Rome.\n",
        f"{RAIN}Ann was born (0.9) in Rome. {RAIN * 2}Yes, Ann was born (0.6) in Rome.",
        "Ann saw Rome.",
    ]
    born, died = extract(*texts).triples
    assert passages(born) == [
        ("d1", "Ann was born (0.9) in Rome.", 0.9),
        ("d0", "Ann was born (0.8) in Rome.", 0.8),
        ("d1", "Yes, Ann was born (0.6) in Rome.", 0.6),
    ]
    assert passages(died) == [("d0", "Ann fell sick. Death came: died (0.7) in Rome.", 0.7)]
    assert [(row["document_count"], row["sentence_count"]) for row in (born, died)] == [(2, 7), (1, 7)]
    for row in (born, died):
        check_offsets(row, texts)
    limited = extract(*texts, max_sentences=1).triples[0]
    assert limited == born | {"evidence": born["evidence"][:1]}


def test_overlapping_windows_show_and_count_a_passage_once(extract):
    texts = [
        f"Bo saw Oslo. {RAIN * count}Ann was born (0.9) in Rome. {RAIN * 20}Bo saw Oslo." for count in range(1, 20, 4)
    ]
    results = [extract(text) for text in texts]
    assert min(found.funnel["windows"] for found in results) > 1
    for found in results:
        (row,) = found.triples
        assert (len(row["evidence"]), row["sentence_count"], row["document_count"], row["score"]) == (1, 1, 1, 0.9)
    statements = [f"Ann was born (0.9) in Rome, {number}." for number in range(30)]
    (row,) = extract(" ".join(statements)).triples
    assert sorted(each["sentence"] for each in row["evidence"]) == sorted(statements) and row["sentence_count"] == 30


def test_a_passage_that_rests_on_a_pronoun_reaches_back_to_a_near_name(extract, scorer):
    scorer.config.reads_anaphors = True
    near = "The year was cold. Ann wove cloth. She sold it. The best of all: she was born (0.9) in Rome."
    far = "Ann wove cloth. " + "She sold it. " * 4 + "She was born (0.9) in Rome."
    entities = [("P1", "Ann", "person"), ("T1", "Rome", "town")]
    (row,) = extract(near, entities=entities).triples
    assert row["head"] == "Ann" and row["sentence"] == near.removeprefix("The year was cold. ")
    assert row["sentence"][row["head_start"] : row["head_end"]].lower() == "she"
    (row,) = extract(far, entities=entities).triples
    assert (row["head"], row["sentence"]) == ("Ann", "She was born (0.9) in Rome.")


def test_a_pair_that_is_often_mentioned_is_no_triple_by_chance(extract):
    idle = [f"Ann saw Rome in {year}." for year in range(300)]
    assert extract(*idle[:2], "Ann was born (0.9) in Rome.").triples[0]["score"] == 0.9
    found = extract(*idle, "Ann was born (0.8) in Rome.")
    assert found.triples == [] and found.funnel["best_rejected_score"] < 0.3
    (row,) = extract(*idle, "Ann was born (0.9999) in Rome.", batch_size=100).triples
    assert odds(row["score"]) == pytest.approx(odds(0.9999) * (WINDOWS_PER_STATEMENT / 301) ** 0.5)
    assert (row["document_count"], row["sentence_count"], passages(row)[0][2]) == (1, 301, 0.9999)


@given(st.lists(st.floats(0.001, 0.999), min_size=1, max_size=30), st.floats(0, 1))
def test_pooling_follows_its_formula_and_needs_no_window_below_the_threshold(scores, threshold):
    def pool(kept):
        return pool_windows(np.array(kept), np.array([len(kept)]), np.array([len(scores)])).item()

    ranked = enumerate(sorted(scores, reverse=True), 1)
    expected = max(odds(score) * min(WINDOWS_PER_STATEMENT * rank / len(scores), 1) ** 0.5 for rank, score in ranked)
    assert odds(pool(scores)) == pytest.approx(expected)
    if pool(scores) >= threshold:
        assert pool([score for score in scores if score >= threshold]) == pool(scores)


def test_a_sentence_method_lists_the_sentences_that_state_the_fact(trained):
    stating = ["Ilse Vexmore was born in Oskomere in 1901.", "Ilse Vexmore was born in Oskomere."]
    texts = ["Ilse Vexmore once missed a train at Oskomere.", *stating, f"It rained. {stating[1]}"]
    corpus = [{"id": f"d{number}", "text": text} for number, text in enumerate(texts)]
    row = bagre.extract(trained, corpus, entities=["Ilse Vexmore", "Oskomere"], dtype="float32").triples[0]
    assert (row["relation"], row["sentence_count"], row["document_count"]) == ("born_in", 3, 3)
    assert sorted(each["sentence"] for each in row["evidence"]) == sorted(stating)
    assert row["score"] == row["evidence"][0]["score"] >= row["evidence"][1]["score"]
    check_offsets(row, texts)


def read_cells(path):
    if path.suffix == ".xlsx":
        names, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(names, row, strict=True)) for row in rows]
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))


@pytest.mark.parametrize("ending", ["jsonl", "parquet", "csv", "tsv", "xlsx", "ttl"])
def test_each_format_has_the_evidence_and_reads_back(extract, tmp_path, ending):
    odd = '=1+1, -2;"@x" _x0041_ \\-\t+\ufffe ' + "😀" * 400
    texts = [f"{odd} Ann; =3 was born (0.9) in Rome,+{number}." for number in range(40)]
    (expected,) = extract(*texts).triples
    assert len(expected["evidence"]) == expected["document_count"] == 40
    extract(*texts, output=(path := tmp_path / f"out.{ending}"))
    assert bagre.load_triples(path) == [("Ann", "born_in", "Rome")]
    if ending == "jsonl":
        assert json.loads(path.read_text("utf-8")) == expected
    elif ending == "parquet":
        assert pq.read_table(path).to_pylist() == [expected]
    elif ending == "ttl":
        graph = pyoxigraph.Store()
        graph.load(path=path)
        query = "SELECT ?text { [] b:evidence [ b:rank ?rank ; b:sentence ?text ] } ORDER BY ?rank"
        found = [each["text"].value for each in graph.query(f"PREFIX b: <urn:bagre:vocabulary:> {query}")]
        assert found == [each["sentence"] for each in expected["evidence"]]
    else:
        ((cell, count),) = [(row["evidence"], int(row["document_count"])) for row in read_cells(path)]
        shown = json.loads(cell)
        assert shown == expected["evidence"][: len(shown)] and count == 40
        assert MAX_CELL - 1200 < len(cell.encode("utf-16-le")) // 2 <= MAX_CELL
        assert not has_formula_start(cell) and unprotect(cell) == cell


def test_triples_without_the_evidence_columns_still_open(tmp_path):
    header = ",".join(ROW.names[: ROW.names.index("page")])
    (tmp_path / "old.csv").write_text(f"{header}\nAnn,born_in,Rome,0.9,Ann left Rome.,a.txt,0,0,3,9,13,1,P1,T1,,\n")
    assert bagre.load_triples(tmp_path / "old.csv") == [("P1", "born_in", "T1")]
