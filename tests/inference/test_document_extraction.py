"""`extract` with a model that reads documents: its filters, its bounds, stops and several processes."""

# ruff: noqa: F811

import json
import logging

import pytest
from conftest import on_two_ranks, stories
from rule_model import ENTITIES, extract, scorer  # noqa: F401

import bagre
from bagre.annotation.annotator import Annotator
from bagre.inference import document_triples
from bagre.modeling.windows import MAX_MENTIONS

TEXT = "Ann was born (0.9) in Rome. Oslo died (0.8) in Bo."


def facts(found):
    return [(row["head"], row["relation"], row["tail"]) for row in found.triples]


def test_types_the_kb_and_the_threshold_each_remove_their_triples(extract):
    born = ("Ann", "born_in", "Rome")
    typed = extract(TEXT)
    assert facts(typed) == [born]
    assert [typed.funnel[stage] for stage in ("windows", "pairs", "pairs_of_other_types")] == [1, 12, 8]
    assert not any("sentences_with" in stage or "max_sentences" in stage for stage in typed.funnel)
    for entities in ([name for name, _, _ in ENTITIES], [(name, name, "thing") for name, _, _ in ENTITIES]):
        assert {born, ("Oslo", "died_in", "Bo")} < set(facts(extract(TEXT, entities=entities)))
    known = extract(TEXT, kb=[("ann", "Born In", "rome")])
    assert (known.triples, known.funnel["known_triples"]) == ([], 1)
    assert extract(TEXT, threshold=0.95).funnel["best_rejected_score"] == 0.9
    assert facts(extract(TEXT.replace("Ann", "ANN"), ignore_case=True)) == [born]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Nobody came.", "no entity was found"),
        ("Ann came.", "mentioned near each other"),
        (f"Ann came. {'It rained. ' * 99}Rome fell.", "mentioned near each other"),
        ("Ann met Bo.", "the type filter removed every pair"),
        ("Ann saw Rome.", "no score reached"),
    ],
    ids=["no mention", "one entity", "far apart", "types", "low scores"],
)
def test_nothing_found_says_why(extract, caplog, text, reason):
    assert extract(text).triples == [] and reason in caplog.text


@pytest.mark.parametrize("reads_anaphors", [True, False])
def test_pronouns_are_linked_only_for_a_model_that_reads_them(extract, scorer, caplog, reads_anaphors):
    scorer.config.reads_anaphors = reads_anaphors
    caplog.set_level(logging.INFO, "bagre")
    found = extract("Ann left. She wove. She was born (0.9) in Rome.")
    assert facts(found) == [("Ann", "born_in", "Rome")] * reads_anaphors
    assert caplog.text.count("not trained on pronouns") == (not reads_anaphors)


def test_nothing_is_said_of_pronouns_where_none_would_be_linked(extract, scorer, caplog):
    scorer.config.reads_anaphors = False
    caplog.set_level(logging.INFO, "bagre")
    extract({"text": "Ann left.", "mentions": [{"start": 0, "end": 3}]})
    extract("Ann kam.", language="de")
    assert "pronouns" not in caplog.text


def test_a_sentence_model_is_measured_without_linking_pronouns(trained, monkeypatch):
    monkeypatch.delattr(Annotator, "link_anaphors")
    found = bagre.extract(trained, ["Ann saw Rome."], entities=ENTITIES, gold=[("Ann", "born_in", "Rome")])
    assert found.funnel["gold_facts"] == 1


def test_a_list_of_names_costs_pairs_in_proportion_to_its_length(trained_on_documents):
    names = [f"P{number:03}" for number in range(500)]
    funnel = bagre.extract(trained_on_documents, [", ".join(names)], entities=names, threshold=1.0).funnel
    assert 0 < funnel["pairs_scored"] <= 2 * MAX_MENTIONS * len(names)


def test_a_stopped_run_continues_without_scoring_again(trained_on_documents, tmp_path, monkeypatch):
    texts, _, entities = stories(12)
    batches, score_batch = [], document_triples.score_batch

    def score_or_stop(*arguments):
        batches.append(arguments[1][0].id)
        if len(batches) == 3:
            raise KeyboardInterrupt
        return score_batch(*arguments)

    def run(name):
        bagre.extract(trained_on_documents, texts, tmp_path / name, entities, batch_size=3, dtype="float32")
        return (tmp_path / name).read_text()

    expected = run("whole.jsonl")
    monkeypatch.setattr(document_triples, "score_batch", score_or_stop)
    with pytest.raises(KeyboardInterrupt):
        run("stopped.jsonl")
    assert run("stopped.jsonl") == expected != ""
    assert len(batches) == 5 and len(set(batches)) == 4


@pytest.mark.slow
def test_two_processes_give_one_process_s_triples_and_figures(run, trained_on_documents, tmp_path):
    texts, gold, entities = stories(12)
    for name, header, rows in (("gold", "head,relation,tail", gold), ("entities", "id,name,type", entities)):
        (tmp_path / f"{name}.csv").write_text("\n".join([header, *map(",".join, rows)]))
    (tmp_path / "corpus.csv").write_text("\n".join(["text", *texts]))
    command = ["evaluate", trained_on_documents, tmp_path / "corpus.csv", "--gold", tmp_path / "gold.csv", "--json"]
    command += ["--entities", tmp_path / "entities.csv", "--batch_size", "2", "--dtype", "float32", "-o"]
    figures = json.loads(run(*command, tmp_path / "one.jsonl"))
    assert json.loads(on_two_ranks("-m", "bagre", *command, tmp_path / "two.jsonl").stdout.splitlines()[-1]) == figures
    assert (tmp_path / "two.jsonl").read_text() == (tmp_path / "one.jsonl").read_text() != ""
