import json
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from conftest import ROOT, on_two_ranks
from safetensors.torch import load_file
from transformers import TrainerCallback

import bagre
from bagre import sample
from bagre.data_scripts.columns import pairs
from bagre.data_scripts.loading import as_dataset
from bagre.inference.tokenized import tokenized
from bagre.modeling import METHODS
from bagre.training import job
from bagre.training.batches import Draw, StepSampler, TrainingBatches
from bagre.training.cil import WordReplacer
from bagre.training.splits import hold_out


def weights(folder):
    return load_file(folder / "model.safetensors")


def assert_same_run(first, second):
    torch.testing.assert_close(weights(first), weights(second), atol=0, rtol=0)
    assert (first / "config.json").read_text() == (second / "config.json").read_text()


@pytest.fixture
def flags(encoder):
    return ["--model_name_or_path", encoder(), "--learning_rate", "3e-3", "--max_bag_size", "2", "--use_cpu"]


def test_the_sample_run_learns_and_reports(trained):
    results = json.loads((trained / "all_results.json").read_text())
    assert results["test_auc"] > 0.6 and results["test_pairs_in_train"] == 0
    assert results["test_threshold"] == results["eval_threshold"]
    assert results["eval_micro_f1"] == results["eval_max_micro_f1"]
    assert {"test_attention_accuracy", "test_auc_valid", "test_auc_noisy", "test_noise_ratio"} <= results.keys()
    assert str(trained.parent) not in (trained / "config.json").read_text()
    assert not [path for path in trained.iterdir() if path.suffix in (".bin", ".pt", ".pth")]
    state = max(
        (json.loads(path.read_text()) for path in trained.glob("*/trainer_state.json")), key=lambda s: s["epoch"]
    )
    assert results["eval_auc"] == max(log["eval_auc"] for log in state["log_history"] if "eval_auc" in log)


@pytest.mark.slow
def test_a_killed_run_continues_to_the_same_weights(run, flags, tmp_path):
    flags += ["--method", "passage", "--num_train_epochs", "8", "--save_steps", "7"]
    run("train", *flags, "--output_dir", tmp_path / "whole")
    command = [sys.executable, ROOT / "train.py", *flags, "--output_dir", tmp_path / "killed"]
    logs = ["--logging_steps", "1", "--disable_tqdm"]
    with subprocess.Popen([*command, *logs], stderr=subprocess.PIPE, text=True) as process:
        steps = (line for line in process.stderr if "'loss'" in line)
        for _ in range(24):
            next(steps)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "another learning_rate" in run.error("train", *command[2:], "--learning_rate", "1e-3")
    run("train", *command[2:])
    assert "Continuing from" in run.stderr
    assert_same_run(tmp_path / "whole", tmp_path / "killed")


@pytest.mark.parametrize("step", [3, 8, 11])
def test_resuming_within_and_between_epochs_with_accumulation(run, flags, tmp_path, step):
    flags += ["--method", "cil", "--num_train_epochs", "2", "--gradient_accumulation_steps", "2"]
    run("train", *flags, "--save_steps", step, "--save_total_limit", "99", "--output_dir", tmp_path / "a")
    checkpoint = tmp_path / "a" / f"checkpoint-{step}"
    run("train", *flags, "--resume_from_checkpoint", checkpoint, "--output_dir", tmp_path / "b")
    assert_same_run(tmp_path / "a", tmp_path / "b")


ON_EACH_RANK = """
import json, sys, torch
from bagre.commands import train
from bagre.training.job import run_training
for arguments in json.load(open(sys.argv[1])):
    run_training(*train.parse(arguments))
    assert torch.distributed.get_world_size() == 2
"""


@pytest.mark.slow
def test_every_method_on_two_ranks_and_resuming_there(run, flags, entity_vectors, tmp_path):
    entity_vectors.save(tmp_path / "vectors")
    flags += ["--per_device_train_batch_size", "13", "--per_device_eval_batch_size", "7", "--token_budget", "400"]
    runs = []
    for method in METHODS:
        vectors = ["--entity_embeddings", str(tmp_path / "vectors")] if method in ("ka", "ce") else []
        runs.append([*flags, "--method", method, *vectors, "--max_steps", "3", "--output_dir", str(tmp_path / method)])
    longer = [*flags, "--method", "passage", "--num_train_epochs", "2", "--save_steps", "13", "--save_total_limit", "9"]
    runs.append([*longer, "--output_dir", str(tmp_path / "a")])
    runs.append([*longer, "--output_dir", str(tmp_path / "b"), f"--resume_from_checkpoint={tmp_path}/a/checkpoint-13"])
    (tmp_path / "runs.json").write_text(json.dumps(runs))
    (tmp_path / "script.py").write_text(ON_EACH_RANK)
    on_two_ranks(tmp_path / "script.py", tmp_path / "runs.json")

    assert_same_run(tmp_path / "a", tmp_path / "b")
    for method in METHODS:
        results = json.loads((tmp_path / method / "all_results.json").read_text())
        alone = json.loads(run("evaluate", tmp_path / method, sample.TEST, "--json"))
        assert results["test_auc"] == pytest.approx(alone["auc"], abs=0.02) and results["test_bags"] == alone["bags"]


def test_accumulation_equals_one_larger_batch(make_model, train_bags, tmp_path):
    single = [bag for bag in train_bags if len(bag["relations"]) < 2][:32]
    ends = []
    for size, steps in ((32, 1), (8, 4)):
        model, _ = make_model("att", encoder_dropout=0.0, classifier_dropout=0.0)
        settings = {"optim": "sgd", "learning_rate": 0.1, "max_grad_norm": 0, "warmup_steps": 0, "max_steps": 1}
        settings |= {"per_device_train_batch_size": size, "gradient_accumulation_steps": steps, "save_strategy": "no"}
        bagre.BagTrainer(
            model,
            bagre.BagTrainingArguments(tmp_path, dtype="float32", **settings),
            single,
            train_bags.select(range(100, 130)),
        ).train()
        ends.append(model.state_dict())
    torch.testing.assert_close(*ends)


def test_long_epochs_are_checkpointed_by_the_clock(make_model, train_bags, tmp_path):
    class Saves(TrainerCallback):
        steps = []

        def on_save(self, args, state, control, **kwargs):
            self.steps.append(state.global_step)

    args = bagre.BagTrainingArguments(tmp_path, per_device_train_batch_size=4, max_steps=25, save_minutes=1e-9)
    bagre.BagTrainer(make_model("bre")[0], args, train_bags, callbacks=[Saves()]).train()
    assert Saves.steps == [20, 25]


def test_a_stopped_run_that_replaces_a_model_continues_too(run, flags, tmp_path, monkeypatch):
    flags += ["--max_steps", "4", "--output_dir", tmp_path, "--overwrite_output_dir"]
    for _ in range(2):
        run("train", *flags)
        assert "Continuing" not in run.stderr
    with monkeypatch.context() as patch:
        patch.setattr(job, "_test", lambda *_: sys.exit("stopped after training"))
        patch.setattr(job, "load_splits", lambda _: {"train": bagre.load_bags(sample.TRAIN)})
        assert "stopped" in run.error("train", *flags)
    run("train", *flags, "--train_file", sample.TRAIN)
    assert "Continuing" in run.stderr


def test_bf16_false_means_float32():
    assert bagre.BagTrainingArguments(bf16=False).dtype == "float32"


def test_a_nan_loss_stops_the_run(run, flags, tmp_path):
    assert "the loss became nan" in run.error("train", *flags, "--learning_rate", "1e30", "--output_dir", tmp_path)
    assert not (tmp_path / "config.json").exists()


def test_held_out_pairs_take_their_reverses_along(train_bags):
    reverses = [bag | {"head": bag["tail"], "tail": bag["head"], "relations": []} for bag in train_bags]
    both = as_dataset([*train_bags, *reverses])
    training, validation = hold_out(both, 0.1)
    assert len(training) + len(validation) == len(both) and len(validation) == pytest.approx(0.1 * len(both), abs=3)
    assert not set(map(frozenset, pairs(training))) & set(map(frozenset, pairs(validation)))


def test_ranks_share_every_bag_and_take_equal_steps():
    draws = [list(StepSampler(37, 4, seed=0, rank=rank, processes=2)) for rank in range(2)]
    assert len(draws[0]) == len(draws[1]) == 5 and all(len(bags) for rank in draws for ((bags, _),) in rank)
    assert {bag for rank in draws for ((bags, _),) in rank for bag in bags} == set(range(37))


@pytest.mark.parametrize("method", ["att", "passage"])
def test_large_bags_are_sampled_afresh(make_model, bags, method):
    model, processor = make_model(method)
    collator = partial(processor.collate, relations=model.config.relations, training=True)
    batches = TrainingBatches(tokenized(bags[-1:], processor), processor, collator, max_bag_size=3)
    first, again, other = (batches[Draw(np.array([0]), [seed])] for seed in (0, 0, 1))
    assert len(first["lengths"]) == (1 if method == "passage" else 3)
    assert first["input_ids"].tolist() == again["input_ids"].tolist() != other["input_ids"].tolist()


def test_cil_replaces_common_words_and_spares_mentions():
    replace = WordReplacer(["the of and a"] * 50 + ["rare words here stay the Ann"])
    text = "the rare of words and here Ann the the the stay rare words Rome"
    altered = replace({"text": text, "head": (27, 30), "tail": (59, 63)}, np.random.default_rng(0))
    assert [altered["text"][slice(*altered[role])] for role in ("head", "tail")] == ["Ann", "Rome"]
    changed = [old for old, new in zip(text.split(), altered["text"].split(), strict=True) if old != new]
    assert 2 <= len(changed) <= 4 and set(changed) <= {"the", "of", "and"}


def test_a_type_that_training_saw_in_no_fact_is_filtered_and_an_unseen_one_is_not(make_model, train_bags, tmp_path):
    dated = [{"head": {"name": "Ann", "type": "person"}, "tail": {"name": "1901", "type": "year"}, "relations": []}]
    dated[0]["sentences"] = ["Ann left in 1901."]
    trainer = bagre.BagTrainer(
        make_model("bre")[0], bagre.BagTrainingArguments(tmp_path, max_steps=1), [*train_bags, *dated]
    )
    trainer.train()
    trainer.save_model()
    for kind, pairs_scored in (("year", 0), ("era", 2)):
        entities = [("a", "Bo", "person"), ("b", "1950", kind)]
        assert (bagre.extract(tmp_path, ["Bo left in 1950."], entities=entities).funnel["pairs_scored"] > 0) == bool(
            pairs_scored
        )
