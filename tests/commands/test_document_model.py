"""A model that was trained on documents works wherever a model of bags does."""

import json
import re
import shlex

import pytest
from conftest import ROOT, on_two_ranks, python, read_results, stories
from huggingface_hub import ModelCard
from transformers import AutoModel, AutoProcessor, pipeline

import bagre
from bagre.commands import train
from bagre.hub.cards import RunRecord, write_model_card

BAG = {
    "head": "P901",
    "tail": "Q901",
    "sentences": ["A lorry broke down outside Q901 as P901 left.", "P901 died in Q901."],
}
WITHOUT_BAGRE = 'import sys; sys.modules["bagre"] = None\n'


@pytest.fixture
def card(trained_on_documents):
    return ModelCard.load(trained_on_documents / "README.md")


def block(card, language):
    return re.search(rf"```{language}\n(.*?)```", card.text, re.DOTALL)[1]


def every_score_of(card):
    return block(card, "python").replace("model.config.threshold", "0")


def test_the_auto_classes_the_pipeline_and_predict_agree(run, trained_on_documents, tmp_path):
    model = AutoModel.from_pretrained(trained_on_documents)
    output = model(**AutoProcessor.from_pretrained(trained_on_documents)([BAG]))
    best = pipeline("bag-relation-extraction", str(trained_on_documents), dtype="float32")(BAG, threshold=0.0)[0]
    assert best["relation"] == "died_in" and best["evidence"][1] > best["evidence"][0]
    assert best["score"] == pytest.approx(output.scores[0, model.config.label2id["died_in"]].item(), abs=1e-5)
    assert output.evidence.shape == (2, model.config.num_labels)

    (tmp_path / "bag.jsonl").write_text(json.dumps(BAG))
    command = ["predict", trained_on_documents, tmp_path / "bag.jsonl", "--threshold", "0", "--dtype", "float32"]
    assert run(*command).startswith(f"P901 --died_in--> Q901  {best['score']:.2f}")


def test_the_card_tells_of_documents_and_repeats_the_run(card, trained_on_documents, aligned):
    results = read_results(trained_on_documents)
    figures = {(each.dataset_split, each.metric_type): each.metric_value for each in card.data.eval_results}
    assert figures["validation", "recall"] == round(results["eval_recall"], 4)
    assert figures["test", "auc"] == round(results["test_auc"], 4)
    assert all(words in card.text for words in ("held-out documents", "Facts per label", "person, town"))
    assert not any(private in card.text for private in (str(aligned), str(ROOT), "P001"))
    model, files, args = train.parse(shlex.split(block(card, "sh").replace("\\\n", ""))[2:])
    assert (model.method, files.data_dir, args.num_train_epochs) == ("document", "ALIGNED_FOLDER", 4)
    assert files.train_file is files.validation_file is files.test_file is None


def test_the_card_of_a_run_on_bags_says_so(make_model, tmp_path):
    record = RunRecord(statistics={"train": {"bags": 3, "relations": {}}}, results={"test": {"auc": 0.5}})
    write_model_card(tmp_path, make_model("document")[0].config, record)
    text = (tmp_path / "README.md").read_text()
    assert "trained on bags" in text and "held-out documents" not in text


def test_the_card_s_snippet_scores_as_extraction_does(card, trained_on_documents, monkeypatch, capsys):
    monkeypatch.chdir(trained_on_documents)
    names = {}
    exec(every_score_of(card).replace(", trust_remote_code=True", ""), names)
    printed = dict(line.rsplit(" ", 1) for line in capsys.readouterr().out.splitlines())
    corpus = [{"text": names["text"], "mentions": [each | {"name": each["id"]} for each in names["mentions"]]}]
    rows = bagre.extract(trained_on_documents, corpus, threshold=0.0, dtype="float32").triples
    extracted = {f"{row['head']} {row['relation']} {row['tail']}": row["score"] for row in rows}
    assert len(printed) == 4
    assert {triple: float(score) for triple, score in printed.items()} == pytest.approx(extracted, abs=1e-5)


@pytest.mark.slow
def test_the_card_s_snippet_runs_without_bagre(card, trained_on_documents):
    result = python("-c", WITHOUT_BAGRE + every_score_of(card), cwd=trained_on_documents)
    assert "Ada Quorrin born_in Vellmark" in result.stdout


def test_diagnose_measures_the_test_bags_beside_another_method(run, trained_on_documents, trained, aligned, tmp_path):
    flags = ["--train_file", aligned / "train.jsonl", "--dtype", "float32", "-o", tmp_path / "report.html"]
    run("diagnose", trained_on_documents, trained, aligned / "test.jsonl", *flags)
    figures = json.loads((tmp_path / "report.json").read_text())["models"][trained_on_documents.name]
    assert figures["metrics"]["auc"] == pytest.approx(read_results(trained_on_documents)["test_auc"])
    assert figures["permutation"]["bags_changed"] and figures["seen"]["pair seen"]["bags"] == 0
    assert f"{trained_on_documents.name} can also find facts across" in (tmp_path / "report.html").read_text()


def test_the_folder_s_bags_export_and_train_a_document_model_further(run, trained_on_documents, aligned, tmp_path):
    files = ["--train_file", aligned / "train.jsonl", "--test_file", aligned / "test.jsonl"]
    run("export", *files, "-o", tmp_path / "bags")
    flags = ["--dataset_name", tmp_path / "bags", "--max_steps", "1", "--output_dir", tmp_path / "out"]
    run("train", "--model_name_or_path", trained_on_documents, *flags)
    assert "has only bags" in run.stderr
    assert read_results(tmp_path / "out")["test_bags"] == read_results(trained_on_documents)["test_bags"]


def test_int8_finds_the_same_triples(trained_on_documents):
    texts, facts, entities = stories(12)
    found = []
    for options in ({"dtype": "float32"}, {"int8": True}):
        rows = bagre.extract(trained_on_documents, texts, entities=entities, threshold=0.0, **options).triples
        found.append({(row["head"], row["relation"], row["tail"]): row["score"] for row in rows})
    assert set(facts) <= set(found[0])
    assert found[1] != found[0] and found[1] == pytest.approx(found[0], abs=0.1)


def test_a_precision_takes_its_threshold_from_the_held_out_documents(trained_on_documents):
    curve = json.loads((trained_on_documents / "config.json").read_text())["validation_curve"]
    texts, facts, entities = stories(12)
    found = bagre.extract(trained_on_documents, texts, entities=entities, precision=0.8, dtype="float32")
    reached = [each for each, precision in zip(curve["threshold"], curve["precision"], strict=True) if precision >= 0.8]
    assert found.funnel["threshold"] == min(reached) > 0
    hits = [(row["head"], row["relation"], row["tail"]) in facts for row in found.triples]
    assert sum(hits) >= 0.8 * len(hits) > 0


@pytest.mark.slow
def test_two_processes_train_at_the_defaults_and_report_the_test_bags(run, aligned, encoder, tmp_path):
    flags = ["--model_name_or_path", encoder(), "--max_steps", "3", "--dtype", "float32", "--output_dir", tmp_path]
    on_two_ranks(ROOT / "train.py", "--data_dir", aligned, *flags)
    figures = json.loads(run("evaluate", tmp_path, aligned / "test.jsonl", "--json", "--dtype", "float32"))
    assert read_results(tmp_path)["test_auc"] == pytest.approx(figures["auc"])
    assert "accelerate launch --num_processes 2" in (tmp_path / "README.md").read_text()
