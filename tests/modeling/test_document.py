"""The method `document` on whole texts: windows, many pairs from one encoding, and the way from files to triples."""

import json
import re

import numpy as np
import pytest
import torch
from conftest import on_two_ranks
from hypothesis import given
from hypothesis import strategies as st
from oracle import mention_pair_vector, pool_mention_pairs
from safetensors.torch import load_file
from transformers import TrainerCallback

import bagre
from bagre import cli
from bagre.backends.flat import FlatBackend
from bagre.corpus.documents import LabelledDocument
from bagre.modeling.document_inputs import collate_windows
from bagre.modeling.tokenization import SentenceTokenizer, load_tokenizer
from bagre.modeling.windows import MAX_MENTIONS, MarkedText, cut_windows, pair_mentions
from bagre.training import DocumentTrainer, load_documents


def marked(text, names, types=None):
    """A text whose sentences end with a full stop, with every occurrence of the names marked."""
    found = [(*match.span(), names.index(match[0])) for match in re.finditer("|".join(names), text)]
    starts = [0, *(match.end() for match in re.finditer(r"\. ", text))]
    rows = np.array(found, np.int64).reshape(-1, 3)
    return MarkedText(text, np.array(starts), rows[:, :2], rows[:, 2], types or [""] * len(names))


def test_every_pair_of_a_window_matches_the_oracle(make_model):
    model, processor = make_model("document")
    tokenizer, types = processor.sentence_tokenizer, ["person", "town", "other"]
    texts = ["Ann Li left Rome. Bo met Ann Li in Rome. It rained. Bo died.", "Rome saw Bo."]
    windows = [pair_mentions(*cut_windows(marked(text, ["Ann Li", "Rome", "Bo"], types), tokenizer)) for text in texts]
    output = model(**collate_windows(windows, tokenizer))
    expected = []
    for text, pairs in zip(texts, windows, strict=True):
        encoding, found = processor.tokenizer(text), list(re.finditer("Ann Li|Rome|Bo", text))
        ids, token_at = encoding.input_ids, encoding.char_to_token
        places = [token_at(each.start()) for each in found], [token_at(each.end() - 1) + 1 for each in found]
        entities = pairs.window.entities.tolist()
        mentions = list(zip(*places, entities, pairs.window.sentences, [types[e] for e in entities], strict=True))
        for pair in pairs.entity_pairs.tolist():
            rows = [
                (h, t) for h, head in enumerate(entities) for t, tail in enumerate(entities) if [head, tail] == pair
            ]
            expected.append(
                pool_mention_pairs(model, [mention_pair_vector(model, ids, mentions, *row) for row in rows])
            )
    assert len(expected) == 8
    torch.testing.assert_close(output.scores, torch.stack([each[0] for each in expected]), atol=1e-5, rtol=0)
    torch.testing.assert_close(output.evidence, torch.cat([each[1] for each in expected]), atol=1e-5, rtol=0)


@pytest.fixture(scope="module")
def narrow(encoder):
    return SentenceTokenizer(load_tokenizer(encoder()), max_length=48)


@given(st.lists(st.sampled_from(["q ", "z ", "the ", "born ", "in . "]), min_size=1, max_size=300))
def test_windows_fit_and_hold_every_two_neighbouring_mentions(narrow, words):
    text = marked("".join(words), ["q", "z"])
    windows = cut_windows(text, narrow)
    for window in windows:
        assert len(collate_windows([pair_mentions(window)], narrow)["input_ids"]) <= 48
        assert narrow.backend.decode(window.ids[window.spans[:, 0]].tolist()).split() == [
            "qz"[e] for e in window.entities
        ]
    assert sum(len(window.ids) for window in windows) <= 4 * len(" ".join(words).split())
    for row in np.flatnonzero((text.spans[1:, 0] == text.spans[:-1, 1] + 1) & (np.diff(text.entities) != 0)):
        assert any({row, row + 1} <= set(window.mentions.tolist()) for window in windows)


def test_a_list_of_names_costs_pairs_in_proportion_to_its_length(encoder):
    tokenizer = SentenceTokenizer(load_tokenizer(encoder()), max_length=512)
    spans = np.arange(500)[:, None] * 2 + [0, 1]
    windows = cut_windows(MarkedText("q " * 500, np.array([0]), spans, np.arange(500), [""] * 500), tokenizer)
    assert {mention for window in windows for mention in window.mentions.tolist()} == set(range(500))
    assert max(len(window.mentions) for window in windows) == MAX_MENTIONS
    assert sum(len(pair_mentions(window).sizes) for window in windows) <= 170 * 500


def test_anaphors_are_left_out_for_a_model_that_never_saw_one(narrow):
    text = marked("q left. z was born in z. q died.", ["q", "z"])
    text.is_anaphor = np.array([False, True, False, False])
    assert cut_windows(text, narrow)[0].mentions.tolist() == [0, 1, 2, 3]
    assert cut_windows(text, narrow, with_anaphors=False)[0].mentions.tolist() == [0, 2, 3]


def story(number):
    """The birthplace is mostly in the next sentence, and a town that is only visited is in the same one."""
    person, home, other = (f"{letter}{number:03}" for letter in "pqz")
    sentences = [f"{person} passed through {other}.", f"She was born in {home}."]
    mentions = [(person, "person"), (other, "town"), (home, "town")]
    text = " ".join(sentences if number % 2 else [f"The rain fell on {other}.", f"{person} left.", sentences[1]])
    if number % 10 == 5:
        text = f"{person} was born in {home}. The rain fell on {other}."
    spans = [
        {"id": name, "type": kind, "start": text.index(name), "end": text.index(name) + 4} for name, kind in mentions
    ]
    return {"id": f"story {number}", "text": text, "mentions": spans}, (person, "born_in", home)


@pytest.fixture(scope="module")
def folder(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("stories")
    for name, numbers in (("train", range(80)), ("test", range(80, 100))):
        documents, facts = zip(*map(story, numbers), strict=True)
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(each) + "\n" for each in documents))
        (folder / f"{name}.tsv").write_text(
            "head\trelation\ttail\n" + "".join("\t".join(each) + "\n" for each in facts)
        )
    bagre.align(folder / "train.jsonl", folder / "train.tsv", folder / "aligned")
    cli.main(["train", *training_flags(folder, encoder), "--output_dir", str(folder / "model")])
    return folder


def training_flags(folder, encoder):
    flags = ["--method", "document", "--num_train_epochs", "2", "--save_steps", "25", "--save_total_limit", "9"]
    return [*flags, "--data_dir", str(folder / "aligned"), "--model_name_or_path", encoder(), "--dtype", "float32"]


def test_facts_across_sentences_are_learnt_found_and_measured(run, folder):
    assert json.loads((folder / "model" / "all_results.json").read_text())["eval_f1"] > 0.9
    with (folder / "gold.tsv").open("w") as file:
        file.write((folder / "test.tsv").read_text() + "p080\tborn_in\tq099\n")
    command = ["evaluate", folder / "model", folder / "test.jsonl", "--gold", folder / "gold.tsv", "--json"]
    figures = json.loads(run(*command))
    assert (figures["gold_facts"], figures["gold_facts_not_reached"], figures["gold_facts_found"]) == (21, 1, 20)
    assert figures["precision"] == 20 / figures["new_triples"] > 0.9 and figures["recall"] == 20 / 21
    (folder / "known.tsv").write_text("p080\tborn_in\tq080\n")
    assert json.loads(run(*command, "--kb", folder / "known.tsv"))["gold_facts"] == 20
    assert "add --gold" in run.error(*command[:3], "--kb", folder / "known.tsv")


def test_the_evidence_is_the_sentences_between_the_two_mentions(folder):
    document, _ = story(200)
    (row,) = bagre.extract(folder / "model", [document]).triples
    assert (row["sentence"], row["document"]) == ("p200 left. She was born in q200.", "story 200")
    assert document["text"][row["sentence_start"] :][row["tail_start"] : row["tail_end"]] == "q200"


def test_a_long_text_is_read_in_time_that_grows_with_it(folder, monkeypatch):
    tokens, encode = [], FlatBackend.encode
    monkeypatch.setattr(
        FlatBackend, "encode", lambda self, c: tokens.append(len(c.sequences.input_ids)) or encode(self, c)
    )
    totals = []
    for count in (40, 160):
        stories = [story(number)[0] for number in range(count)]
        entities = [(each["id"], each["id"], each["type"]) for one in stories for each in one["mentions"]]
        tokens.clear()
        found = bagre.extract(
            folder / "model", ["\n".join(one["text"] for one in stories)], entities=entities, threshold=0.0
        )
        facts = [(row["head_id"], row["relation"], row["tail_id"]) for row in found.triples]
        assert len(facts) == len(set(facts)) and set(facts) >= {story(number)[1] for number in range(count)}
        totals.append(sum(tokens))
    assert totals[1] < 4.5 * totals[0]


def test_a_stopped_run_continues_to_the_same_weights(run, folder, encoder, tmp_path):
    checkpoint = folder / "model" / "checkpoint-25"
    run("train", *training_flags(folder, encoder), "--resume_from_checkpoint", checkpoint, "--output_dir", tmp_path)
    weights = (load_file(each / "model.safetensors") for each in (tmp_path, folder / "model"))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_the_saved_model_is_the_average_of_the_steps(folder, encoder, tmp_path):
    class Recorder(TrainerCallback):
        def on_step_end(self, args, state, control, **kwargs):
            steps.append(model.head.classifier.weight.detach().clone())

    steps = []
    model = bagre.BertForBagRE.from_encoder(encoder(), ["born_in"], method="document")
    args = bagre.BagTrainingArguments(tmp_path, max_steps=12, save_strategy="no", dtype="float32")
    DocumentTrainer(model, args, load_documents(folder / "aligned"), callbacks=[Recorder()]).train()
    weights = torch.tensor([(step - 1) * (step - 2) * (step - 3) for step in range(1, 13)])
    expected = (weights[:, None, None] * torch.stack(steps)).sum(0) / weights.sum()
    torch.testing.assert_close(model.head.classifier.weight.detach(), expected, atol=1e-7, rtol=0)
    assert not torch.allclose(expected, steps[-1], atol=1e-5)


def labelled(number, copy, gap=" "):
    text = f"q was born in{gap}z in {number} {copy}."
    return LabelledDocument(
        marked(text, ["q", "z"]), [f"P{number}", f"T{number}"], np.ones(2, bool), [(0, "born_in", 1)]
    )


def make_trainer(documents, encoder, tmp_path):
    model = bagre.BertForBagRE.from_encoder(encoder(), ["born_in"], method="document", max_length=64)
    return DocumentTrainer(model, bagre.BagTrainingArguments(tmp_path, max_steps=1), documents)


def test_a_corpus_that_repeats_its_facts_is_validated_on_facts_that_were_not_trained(encoder, tmp_path):
    trainer = make_trainer([labelled(number, copy) for number in range(200) for copy in range(5)], encoder, tmp_path)
    trained = {tuple(document.entity_ids) for _, document in trainer.train_dataset.windows}
    new = {tuple(document.entity_ids) for document in trainer.eval_dataset} - trained
    assert trainer.evaluate()["eval_facts"] == len(new) == 15 and len(trained) == 185


def test_facts_that_share_no_window_are_refused(encoder, tmp_path):
    with pytest.raises(bagre.InputError, match="within one window of 64 tokens"):
        make_trainer([labelled(number, 0, gap=" the " * 100) for number in range(10)], encoder, tmp_path)


@pytest.mark.slow
def test_two_processes_train_and_extract(run, folder, encoder, tmp_path):
    on_two_ranks("-m", "bagre", "train", *training_flags(folder, encoder), "--output_dir", tmp_path / "model")
    command = ["extract", tmp_path / "model", folder / "test.jsonl", "--dtype", "float32", "-o"]
    on_two_ranks("-m", "bagre", *command, tmp_path / "two.jsonl")
    run(*command, tmp_path / "one.jsonl")
    assert (tmp_path / "two.jsonl").read_text() == (tmp_path / "one.jsonl").read_text() != ""
