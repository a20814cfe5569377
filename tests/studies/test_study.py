import json

import pytest

from bagre import sample
from bagre.studies import hu, lab


@pytest.fixture
def study(run, encoder, tmp_path):
    command = ["study", "-o", tmp_path / "study", "--model_name_or_path", encoder(), "--max_steps", "1"]
    return lambda *flags, call=run: call(*command, "--save_strategy", "no", *flags)


def test_hu_s_parts_resume_and_refuse_other_settings(study, run, fewrel_files, tmp_path, monkeypatch):
    verbs = ("founded", "joined", "sued", "left")
    facts = [f"A{n}{verb}\tr{step}\tB{(n + step) % 21}\n" for n in range(21) for verb in verbs for step in (0, 1)]
    (tmp_path / "kb.tsv").write_text("".join(facts))
    run("bagrel", *fewrel_files.iterdir(), "--kb", tmp_path / "kb.tsv", "-o", tmp_path / "bagrel")
    monkeypatch.setattr("bagre.kg.embedding._MAX_EPOCHS", 2)
    monkeypatch.setattr(hu, "PERCENTAGES", (50,))
    monkeypatch.setattr(hu, "FIXED_WEIGHTS", (0.9,))
    flags = ["--bagrel", tmp_path / "bagrel", "--only", "table3", "table3-covered", "figure4", "figure5"]
    tables, folder = study(*flags), tmp_path / "study"
    auc = json.loads((folder / "runs" / "ka-nr1-2_dr0-whole-42" / "all_results.json").read_text())["test_auc"]
    assert f"| `ka`, whole graph | (1/2, 0) | {auc:.3f} (.932) |".replace("| 0.", "| .") in tables
    assert "](figure5.svg)" in (folder / "study.md").read_text() and "<svg" in (folder / "figure5.svg").read_text()

    monkeypatch.setattr(lab, "run_training", None)
    assert study(*flags) == tables
    assert "holds runs with other settings" in study(*flags, "--learning_rate", "1", call=run.error)
    assert "sets its own --method" in study(*flags, "--method", "att", call=run.error)
    assert "need --train_file" in study("--only", "padding", call=run.error)


def test_rathore_s_parts(study, tmp_path):
    tables = study("--train_file", sample.VALIDATION, "--test_file", sample.TEST)
    assert all(f"| `{row}` |" in tables for row in ("one", "cil", "passage", "full")) and "(.629)" in tables
    config = json.loads((tmp_path / "study" / "runs" / "passage-none-42" / "config.json").read_text())
    assert config["passage_padding"] == "none"
