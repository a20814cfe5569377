"""Training on a folder from `bagre align`: which method is the default, and what stays held out."""

import json
import shutil

import numpy as np
import pytest
import torch
from conftest import read_results, stories
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from transformers import TrainerCallback

import bagre
from bagre import sample
from bagre.data_scripts.columns import pairs
from bagre.training import DocumentTrainer, load_documents, relations_in, types_in
from bagre.training.sources import FileArguments
from bagre.training.windows import TrainingWindows


@pytest.fixture
def train_briefly(encoder, tmp_path):
    """Trains for one step, and returns the model's method and the results."""

    def train_one_step(data_dir, **flags):
        flags = {"model_name_or_path": encoder(), "max_steps": 1, "overwrite_output_dir": True} | flags
        results = bagre.train(data_dir=data_dir, output_dir=tmp_path / "out", **flags)
        return json.loads((tmp_path / "out" / "config.json").read_text())["method"], results

    return train_one_step


def new_model(encoder, documents):
    settings = {"method": "document", "entity_types": types_in(documents)}
    return bagre.BertForBagRE.from_encoder(encoder(), list(relations_in(documents)), **settings)


def test_the_default_reads_documents_and_still_reports_the_test_bags(run, aligned, trained_on_documents):
    results = read_results(trained_on_documents)
    assert json.loads((trained_on_documents / "config.json").read_text())["method"] == "document"
    assert results["eval_f1"] > 0.9 and results["test_pairs_in_train"] == 0
    assert {"eval_auc", "eval_micro_f1", "eval_macro_f1", "eval_threshold", "train_loss"} <= set(results)
    figures = json.loads(run("evaluate", trained_on_documents, aligned / "test.jsonl", "--json", "--dtype", "float32"))
    assert figures["auc"] == pytest.approx(results["test_auc"])


def test_no_test_pair_is_trained_on(aligned, encoder, tmp_path, monkeypatch):
    documents = load_documents(aligned)
    trainer = DocumentTrainer(new_model(encoder, documents), bagre.BagTrainingArguments(tmp_path), documents)
    trained_pairs, label = set(), TrainingWindows._label

    def note_and_label(windows, window_pairs, document):
        trained_pairs.update(map(tuple, np.array(document.entity_ids)[window_pairs.entity_pairs].tolist()))
        return label(windows, window_pairs, document)

    monkeypatch.setattr(TrainingWindows, "_label", note_and_label)
    list(trainer.get_train_dataloader())
    assert trained_pairs.intersection(pairs(bagre.load_bags(aligned / "train.jsonl")))
    assert not trained_pairs.intersection(pairs(bagre.load_bags(aligned / "test.jsonl")))


def test_with_only_bags_the_default_is_latent(train_briefly, aligned, tmp_path):
    for flag in ("train_file", "validation_file", "dataset_name"):
        assert FileArguments(data_dir=str(aligned), **{flag: "bags"}).documents_folder() is None
    folder = shutil.copytree(aligned, tmp_path / "format-1", ignore=shutil.ignore_patterns("documents.jsonl"))
    assert FileArguments(data_dir=str(folder)).documents_folder() is None
    shutil.copy(sample.CORPUS, folder / "documents.jsonl")  # the user's own corpus
    assert train_briefly(folder)[0] == "latent"


def test_a_test_file_and_the_flags_of_bags_keep_the_default(train_briefly, aligned):
    flags = {"max_bag_size": 4, "max_length": 32, "classifier_dropout": 0.2, "metric_for_best_model": "micro_f1"}
    method, results = train_briefly(aligned, test_file=sample.TEST, **flags)
    assert (method, results["test_bags"]) == ("document", 18)
    with pytest.raises(bagre.InputError, match="word for word"):
        train_briefly(aligned, test_file=aligned / "train.jsonl")


def test_a_trained_model_goes_on_with_its_own_method(train_briefly, aligned, trained, trained_on_documents):
    method, results = train_briefly(aligned, model_name_or_path=trained_on_documents, learning_rate=1e-6)
    assert method == "document" and results["eval_f1"] > 0.9
    assert train_briefly(aligned, model_name_or_path=trained)[0] == "latent"


def test_a_relation_can_be_trained_as_na(aligned):
    assert list(relations_in(load_documents(aligned, na_label=["died in"]))) == ["born_in"]


@pytest.mark.parametrize(
    ("count", "join", "method"),
    [
        pytest.param(300, lambda texts: [" ".join(texts)], "document", id="one long document"),
        pytest.param(6, list, "document", id="a handful of documents"),
        pytest.param(40, lambda texts: " ".join(texts).split(". "), "document", id="a sentence a document"),
        pytest.param(6, lambda texts: [" ".join(texts)], "latent", id="one short document"),
    ],
)
def test_a_corpus_of_any_shape_trains_at_the_defaults(train_briefly, tmp_path, count, join, method):
    texts, facts, entities = stories(count)
    bagre.align(join(texts), facts, tmp_path / "aligned", entities)
    found_method, results = train_briefly(tmp_path / "aligned")
    assert found_method == method and results["eval_facts"] > 0


def test_a_folder_without_bags_trains_only_on_its_documents(train_briefly, tmp_path):
    texts, facts, entities = stories(12)
    across_sentences = [text.replace("once missed a train at", "left. A train stopped at") for text in texts[1::2]]
    bagre.align(across_sentences, facts, tmp_path / "aligned", entities)
    method, results = train_briefly(tmp_path / "aligned")
    assert method == "document" and "test_auc" not in results
    with pytest.raises(bagre.InputError, match=r"too few bags.*--method document"):
        train_briefly(tmp_path / "aligned", method="latent")


def test_options_of_bags_are_refused_and_not_ignored(aligned, encoder, tmp_path):
    documents = load_documents(aligned)
    with pytest.raises(bagre.InputError, match="eval_dataset is for training on bags"):
        DocumentTrainer(new_model(encoder, documents), bagre.BagTrainingArguments(tmp_path), documents, documents)


class Killed(BaseException):
    pass


def test_the_same_command_continues_a_killed_run_to_the_same_model(aligned, encoder, tmp_path, monkeypatch):
    flags = {"data_dir": aligned, "model_name_or_path": encoder(), "max_steps": 6, "save_steps": 3, "dtype": "float32"}
    whole = bagre.train(output_dir=tmp_path / "whole", **flags)
    steps, take_step = [], DocumentTrainer.training_step

    def take_step_or_die(trainer, *arguments, **options):
        steps.append(trainer.state.global_step)
        if len(steps) == 5:
            raise Killed
        return take_step(trainer, *arguments, **options)

    monkeypatch.setattr(DocumentTrainer, "training_step", take_step_or_die)
    with pytest.raises(Killed):
        bagre.train(output_dir=tmp_path / "killed", **flags)
    with pytest.raises(bagre.InputError, match="another training set"):
        bagre.train(output_dir=tmp_path / "killed", test_file=aligned / "validation.jsonl", **flags)
    continued = bagre.train(output_dir=tmp_path / "killed", **flags)
    assert steps[5] == 3 and continued["eval_threshold"] == whole["eval_threshold"]
    weights = (load_file(tmp_path / name / "model.safetensors") for name in ("whole", "killed"))
    torch.testing.assert_close(*weights, atol=0, rtol=0)


def test_adapters_hooks_and_callbacks_take_effect(aligned, encoder, tmp_path):
    documents = load_documents(aligned)
    model = new_model(encoder, documents)
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    events = []
    model.encoder.register_forward_hook(lambda *_: events.append("hook"))
    model = get_peft_model(model, LoraConfig(target_modules=["query"], modules_to_save=["head", "pair_encoder"]))

    class Watcher(TrainerCallback):
        def on_train_end(self, *arguments, **options):
            events.append("callback")

    args = bagre.BagTrainingArguments(tmp_path, max_steps=3, warmup_steps=0, dtype="float32")
    trainer = DocumentTrainer(model, args, documents, callbacks=[Watcher()])
    trainer.train()
    trainer.save_model()
    after = load_file(tmp_path / "model.safetensors")
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert {name.partition(".")[0] for name in changed} == {"encoder", "pair_encoder", "head"}
    assert all("query" in name for name in changed if name.startswith("encoder"))
    assert set(events) == {"hook", "callback"}
