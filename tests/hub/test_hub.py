"""Cards and exports."""

import json
import re
import shlex

import datasets
import pytest
from conftest import ROOT
from huggingface_hub import ModelCard

import bagre
from bagre import sample
from bagre.commands import train
from bagre.hub.cards import RunRecord, write_model_card
from bagre.training.job import BAG_METHOD, DOCUMENT_METHOD


def block(card, language):
    return re.search(rf"```{language}\n(.*?)```", card, re.DOTALL)[1]


def test_the_card_has_the_run_s_figures_and_nothing_private(trained, train_bags, encoder):
    card, results = ModelCard.load(trained / "README.md"), json.loads((trained / "all_results.json").read_text())
    figures = {(each.dataset_split, each.metric_type): each.metric_value for each in card.data.eval_results}
    assert figures["test", "auc"] == round(results["test_auc"], 4)
    assert "| born_in | 36 |" in card.text and "<svg" in (trained / "precision_recall.svg").read_text()
    for private in (str(trained.parent), encoder(), str(ROOT), train_bags[0]["head"]["name"]):
        assert all(
            private not in (trained / name).read_text()
            for name in ("README.md", "config.json", "tokenizer_config.json")
        )
    assert "fictional" in card.text
    model, _, args = train.parse(shlex.split(block(card.text, "sh").replace("\\\n", ""))[2:])
    assert (model.method, args.num_train_epochs, args.learning_rate, args.dtype) == ("latent", 12, 3e-3, "float32")


def test_an_export_opens_with_plain_load_dataset_and_trains(run, encoder, tmp_path):
    command = ["export", "--train_file", sample.VALIDATION, "--test_file", sample.TEST, "-o", tmp_path / "bags"]
    run(*command)
    assert datasets.load_dataset(str(tmp_path / "bags"))["test"].to_list() == bagre.load_bags(sample.TEST).to_list()
    flags = ["--dataset_name", tmp_path / "bags", "--max_steps", "1", "--output_dir", tmp_path / "out"]
    run("train", "--model_name_or_path", encoder(), *flags)
    assert json.loads((tmp_path / "out" / "all_results.json").read_text())["test_bags"] == 18
    assert str(tmp_path) not in (tmp_path / "out" / "README.md").read_text()


def test_an_export_replaces_its_own_files_and_no_others(run, tmp_path):
    folder = tmp_path / "bags"
    run("export", "--train_file", sample.VALIDATION, "--test_file", sample.TEST, "-o", folder)
    command = ["export", "--train_file", sample.TEST, "-o", folder]
    run(*command)
    assert [path.name for path in (folder / "data").iterdir()] == ["train.parquet"]

    (folder / "private.txt").write_text("It would be uploaded with the rest")
    assert "private.txt exists, and this command did not write it" in run.error(*command)
    (folder / "private.txt").unlink()
    (folder / "README.md").write_text("With my licence")
    assert "README.md was changed after bagre wrote it" in run.error(*command)
    assert (folder / "README.md").read_text() == "With my licence"


def test_an_export_takes_columns_and_labels(run, tmp_path):
    table = "Words,Who,Where,What\nAnn left Rome.,Ann,Rome,left\nAl saw Oslo.,Al,Oslo,zilch\n"
    (tmp_path / "bags.csv").write_text(table)
    columns = ["--column=text=Words", "--column=head=Who", "--column=tail=Where", "--column=relation=What"]
    run("export", "--train_file", tmp_path / "bags.csv", *columns, "--na_label", "zilch", "-o", tmp_path / "bags")
    assert list(datasets.load_dataset(str(tmp_path / "bags"))["train"]["relations"]) == [["left"], []]


def test_a_card_holds_no_figure_that_is_not_a_number_and_repeats_flags(make_model, tmp_path):
    record = RunRecord({"na_label": ["a b", "c"]}, results={"test": {"auc": float("nan"), "micro_f1": 0.5}})
    write_model_card(tmp_path, make_model("att")[0].config, record)
    card = ModelCard.load(tmp_path / "README.md")
    assert [result.metric_type for result in card.data.eval_results] == ["micro_f1"]
    assert "--na_label 'a b' --na_label c" in card.text


@pytest.mark.parametrize(("method", "is_inflated"), [("ce", True), ("att", False)])
def test_leaked_pairs_mark_the_card_of_a_model_with_vectors(make_model, tmp_path, method, is_inflated):
    record = RunRecord({"allow_leaked_pairs": True}, results={"test": {"auc": 0.9}})
    write_model_card(tmp_path, make_model(method)[0].config, record)
    card = ModelCard.load(tmp_path / "README.md")
    assert ("may be inflated" in card.text) == is_inflated == (not card.data.eval_results)


@pytest.mark.parametrize("method", sorted({"att", "ka", "ce", "passage", BAG_METHOD, DOCUMENT_METHOD}))
def test_the_cards_of_real_runs(method):
    card = ModelCard.load(ROOT / "model_cards" / method / "README.md")
    assert card.data.base_model and card.data.eval_results
    assert train.parse(shlex.split(block(card.text, "sh").replace("\\\n", ""))[2:])[0].method == method
