import csv
import json
import signal
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from conftest import on_two_ranks
from transformers import pipeline

import bagre
from bagre import InputError, load_triples, sample
from bagre.data_scripts.entities import load_aliases
from bagre.data_scripts.outputs import FileOutput
from bagre.inference.scorer import Scorer

ALIASES = load_aliases(sample.ENTITIES)


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def facts(rows):
    return [(row["head_id"], row["relation"], row["tail_id"]) for row in rows]


def without_evidence(row):
    return {field: value for field, value in row.items() if field != "evidence"}


@pytest.fixture(scope="module")
def everything(trained):
    return bagre.extract(trained, sample.CORPUS, entities=sample.ENTITIES, dtype="float32")


def test_triples_are_ranked_typed_and_slice_back(everything):
    rows, texts = everything.triples, {each["id"]: each["text"] for each in rows_of(sample.CORPUS)}
    assert len(set(facts(rows))) == len(rows) == everything.funnel["new_triples"]
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert len(set(facts(rows)) & set(load_triples(sample.KB))) > 150
    assert everything.funnel["pairs_scored"] == everything.funnel["pairs"] / 2  # no relation runs the other way
    for row in rows:
        for role in ("head", "tail"):
            mention = texts[row["document"]][row["sentence_start"] :][row[f"{role}_start"] : row[f"{role}_end"]]
            assert (row[f"{role}_id"], mention, row[f"{role}_type"]) in ALIASES
    assert {row["tail_type"] for row in rows if row["relation"] == "born_in"} == {"town"}


def test_scores_and_evidence_are_the_pipeline_s_on_the_pooled_bag(trained):
    texts = ["Ilse Vexmore once missed a train at Oskomere.", "Ilse Vexmore was born in Oskomere in 1901."]
    found = bagre.extract(trained, texts, entities=["Ilse Vexmore", "Oskomere"], threshold=0.0, dtype="float32")
    bag = {"head": "Ilse Vexmore", "tail": "Oskomere", "sentences": texts}
    expected = pipeline("bag-relation-extraction", str(trained), dtype="float32")(bag, threshold=0.0)
    rows = [row for row in found.triples if row["head"] == "Ilse Vexmore"]
    assert [row["score"] for row in rows] == pytest.approx([each["score"] for each in expected], abs=1e-5)
    assert [row["sentence"] for row in rows] == [texts[each["evidence"][1] > 0.5] for each in expected]


def test_precision_chooses_the_threshold_of_validation(run, trained):
    command = ["extract", trained, sample.CORPUS, "--entities", sample.ENTITIES, "--dtype", "float32"]
    funnel = bagre.extract(trained, ["Ann met Bo."], entities=["Ann", "Bo"], precision=0.9).funnel
    validation = bagre.load_bags(sample.VALIDATION)
    found = pipeline("bag-relation-extraction", str(trained), dtype="float32")(validation, threshold=0.0)
    scored = [
        (each["score"], each["relation"] in gold)
        for gold, bag in zip(validation["relations"], found, strict=True)
        for each in bag
    ]
    hits = [hit for _, hit in sorted(scored, reverse=True)]
    last = max(rank for rank, hit in enumerate(hits, 1) if hit and sum(hits[:rank]) / rank >= 0.9)
    assert funnel["threshold"] == pytest.approx(sorted(scored, reverse=True)[last - 1][0], abs=1e-5)
    assert "above 0 and up to 1" in run.error(*command, "--precision", "90")
    assert "best_rejected_score" in run(*command, "--threshold", "1") and "no score reached" in run.stderr


def test_an_unreachable_precision_names_the_best(trained):
    scorer = bagre.inference.loading.load_scorer(trained)
    scorer.model.config.validation_curve = {"threshold": [0.9, 0.2], "precision": [0.7, 0.5], "recall": [0.1, 0.9]}
    with pytest.raises(InputError, match=r"The best was 0\.700, at a threshold of 0\.9"):
        bagre.extract(scorer, ["Ann met Bo."], entities=["Ann"], precision=0.8)


@pytest.mark.parametrize("ending", ["jsonl", "jsonl.gz", "csv", "tsv", "parquet", "nt"])
def test_each_format_keeps_text_as_text_and_reads_back_as_a_kb(trained, tmp_path, ending):
    entities = [("=1+1", "=SUM(A1)"), ('say "hi"> .\t', 'Bo "B" Lée')]
    corpus = ['=SUM(A1), a\tb\nmet Bo "B" Lée.']
    expected = bagre.extract(trained, corpus, None, entities, threshold=0.0).triples
    bagre.extract(trained, corpus, path := tmp_path / f"out.{ending}", entities, threshold=0.0)
    assert [tuple(map(str.strip, fact)) for fact in load_triples(path)] == [
        tuple(map(str.strip, fact)) for fact in facts(expected)
    ]
    assert [each for each in tmp_path.iterdir() if each.name != ".bagre"] == [path]
    if ending == "parquet":
        assert pq.read_table(path).to_pylist() == expected
    elif ending in ("csv", "tsv"):
        for row in csv.DictReader(path.open(newline="", encoding="utf-8"), delimiter="," if ending == "csv" else "\t"):
            assert not any(cell.startswith("=") for cell in row.values())
            assert row["sentence"][int(row["head_start"]) : int(row["head_end"])] == row["head"].lstrip("'")


def test_nothing_found_says_why(run, trained, tmp_path):
    (corpus := tmp_path / "a.txt").write_text("Nobody is here.")
    assert "mentions" in run("extract", trained, corpus, "--entities", sample.ENTITIES, "-o", tmp_path / "out.csv")
    assert "no entity was found" in run.stderr and (tmp_path / "out.csv").read_text().startswith("head,relation,tail")
    assert "chooses the format" in run.error("extract", trained, corpus, "-o", tmp_path / "out.docx")


KILLED = """
import os, signal, sys, bagre.cli
from bagre.inference import bag_triples
rows, calls = bag_triples.tabulate_candidates, []
def dying(*arguments):
    calls.append(1)
    return rows(*arguments) if len(calls) < 4 else os.kill(os.getpid(), signal.SIGKILL)
bag_triples.tabulate_candidates = dying
bagre.cli.main()
"""


@pytest.mark.slow
def test_a_killed_extraction_continues_without_scoring_again(run, trained, everything, tmp_path, monkeypatch):
    output = tmp_path / "out.jsonl"
    bagre.extract(trained, ["Ann met Bo."], output, ["Ann", "Bo"], threshold=0.0)
    earlier = output.read_text()
    command = ["extract", trained, sample.CORPUS, "--entities", sample.ENTITIES, "--dtype", "float32", "-o", output]
    command += ["--batch_size", "100"]
    assert subprocess.run([sys.executable, "-c", KILLED, *map(str, command)]).returncode == -signal.SIGKILL
    assert output.read_text() == earlier
    scored, score = [], Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda *given: scored.append(score(*given)) or scored[-1])
    monkeypatch.setattr("bagre.corpus.store.pooling.pool_sentences", None)
    run(*command)
    assert sum(len(each.scores) for each in scored) == everything.funnel["pairs_scored"] - 300
    assert set(facts(rows_of(output))) == set(facts(everything.triples))
    assert not list(tmp_path.glob(".bagre/*/work"))

    on_two_ranks("-m", "bagre", *command, "-o", tmp_path / "two.jsonl")
    one, two = (sorted(rows_of(path), key=lambda row: facts([row])) for path in (output, tmp_path / "two.jsonl"))
    assert list(map(without_evidence, two)) == [pytest.approx(without_evidence(row), abs=1e-6) for row in one]


@pytest.mark.slow
def test_several_processes_are_refused_an_output_that_is_being_written(trained, tmp_path):
    command = ["extract", trained, sample.CORPUS, "--entities", sample.ENTITIES, "-o", tmp_path / "out.jsonl"]
    with FileOutput(tmp_path / "out.jsonl"), pytest.raises(AssertionError):
        on_two_ranks("--log_dir", tmp_path / "logs", "--tee", "2", "-m", "bagre", *command)
    assert any("another run is writing" in log.read_text() for log in tmp_path.rglob("stderr.log"))
    assert not (tmp_path / "out.jsonl").exists()


def test_work_left_by_other_inputs_is_not_used(trained, tmp_path, monkeypatch):
    def extracted(text):
        (tmp_path / "a.txt").write_text(text)
        bagre.extract(trained, tmp_path / "a.txt", tmp_path / "out.jsonl", ["Ann", "Bo"], threshold=0.0)

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("bagre.inference.workspace.write_rows", lambda *_: 1 / 0)
        extracted("Ann met Bo.")
    extracted("Ann saw Bo.")
    assert {row["sentence"] for row in rows_of(tmp_path / "out.jsonl")} == {"Ann saw Bo."}


@pytest.mark.slow
def test_a_tagger_finds_mentions_and_links_them_to_the_kb(trained, caplog):
    kb = [("Marie_Curie", "born_in", "Warsaw")]
    text = "😀 Marie Curie was born in Warsaw. [SEP] Later, Pierre Curie left Paris."
    found = bagre.extract(trained, [text], kb=kb, threshold=0.0)
    pairs = {(row["head_id"], row["tail_id"]) for row in found.triples}
    assert pairs == {("Marie_Curie", "Warsaw"), ("Pierre Curie", "Paris")} and kb[0] not in facts(found.triples)
    assert {row["head_type"] for row in found.triples} == {"person"} and "type filter is off" not in caplog.text
    shouting = bagre.extract(trained, [text], kb=[("MARIE CURIE", "BornIn", "warsaw")], threshold=0.0)
    assert shouting.funnel["known_triples"] == 1
    with pytest.raises(InputError, match="ids are not the entities'"):
        bagre.extract(trained, [text], kb=[("Q7186", "born_in", "Q270")])
    with pytest.raises(InputError, match="not a token-classification model"):
        bagre.extract(trained, [text], ner_model=str(trained))
