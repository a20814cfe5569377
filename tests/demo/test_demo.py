import csv
import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.request
from importlib.metadata import packages_distributions, requires

import pytest
from conftest import ROOT
from huggingface_hub import SpaceCard
from playwright.sync_api import expect

from bagre import InputError
from bagre.demo.actions import Demo
from bagre.demo.views import render_evidence

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(trained, trained_on_documents):
    from bagre.demo.app import launch  # Gradio takes seconds to import

    app = launch(
        [str(trained), str(trained_on_documents)], server_name="127.0.0.1", prevent_thread_lock=True, quiet=True
    )
    yield app.local_url
    app.close()


@pytest.mark.slow
@pytest.mark.browser
def test_one_pair(page, address):
    page.goto(address)
    page.get_by_role("button", name="A birthplace").click()
    relations = page.locator("#relations")
    expect(relations.locator("section")).to_have_count(2)
    expect(relations.locator("details[open]").first.locator("mark.head")).to_have_text(["Ilse Vexmore"] * 2)

    page.get_by_label("Sentences").fill("<img src=x onerror=alert(1)> ${1+1} {{x}} Ilse Vexmore left Oskomere.")
    page.get_by_role("button", name="Find relations").click()
    expect(relations).to_contain_text("<img src=x onerror=alert(1)> ${1+1} {{x}}")
    page.get_by_label("Tail entity").fill("Rome")
    page.get_by_role("button", name="Find relations").click()
    expect(relations).to_contain_text("No sentence mentions “Rome”")
    assert not page.blocked


@pytest.mark.slow
@pytest.mark.browser
def test_documents(page, address, tmp_path):
    page.goto(address)
    page.get_by_role("tab", name="Documents").click()
    page.get_by_role("button", name="Extract triples").click()
    expect(page.locator("#message")).to_contain_text("Paste some text")
    page.get_by_role("button", name="A story, with its names").click()
    expect(page.locator("#message")).to_contain_text("Sentences: 6.")
    expect(page.locator("#graph svg")).to_contain_text("Ilse Vexmore")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download as CSV").click()
    rows = list(csv.DictReader(download.value.path().open(newline="")))
    page.locator('#triples [data-row="1"][data-col="0"]').last.click()
    expect(page.locator("#evidence .sentence").first).to_have_text(rows[1]["sentence"])

    (upload := tmp_path / "more.html").write_text("<html><p>Ilse Vexmore was <b>born</b> in Caldiswick.</p></html>")
    page.locator("input[multiple]").set_input_files(upload)
    expect(page.get_by_label("more.html").first).to_be_visible()
    page.get_by_role("button", name="Extract triples").click()
    expect(page.locator("#message")).to_contain_text("Sentences: 7.")
    assert not page.blocked


@pytest.fixture(scope="module")
def demo(trained):
    demo = Demo([str(trained)])
    demo.scorers[trained.name].config.threshold = 0.0
    return demo


def test_input_is_bounded_and_messages_show_no_path(demo, tmp_path):
    (tmp_path / "a.txt").write_bytes(b"caf\xe9")
    for action, message in (
        (lambda: demo.one_pair("A", "B", "A B\n" * 51), "up to 50 sentences"),
        (lambda: demo.one_pair("A", "A", "A B"), "two different names"),
        (lambda: demo.documents(None, "x" * 20_001, None, None), "up to 20,000 characters"),
        (lambda: demo.documents(None, "", [tmp_path / "a.txt"], None), "^a.txt is not UTF-8"),
    ):
        with pytest.raises(InputError, match=message):
            action()


def test_one_pair_splits_sentences_and_matches_names_as_extraction_does(demo):
    page = demo.one_pair(
        "Ann_Lee", "Yahoo! Japan", "Dr. Ann Lee left Yahoo! Japan. It rained. Ann Leeds left Yahoo! Japan."
    )
    assert '<mark class="head">Ann Lee</mark> left <mark class="tail">Yahoo! Japan</mark>.</p>' in page
    assert "It rained" not in page and "lacking a name: 2." in page


def test_a_document_model_reads_a_pair_across_sentences(trained, trained_on_documents):
    demo = Demo([str(trained_on_documents), str(trained)])
    text = "P901 once missed a train at Q902. The weaver was born in Q901."
    stretch = '<mark class="head">P901</mark> once missed a train at Q902. The weaver was born in <mark class="tail">'
    of_document, of_bags = demo.one_pair("P901", "Q901", text).split("</section>")[:2]
    assert stretch in of_document and "No sentence mentions both" in of_bags

    triples = demo.documents(None, text, None, "P901\nQ901\nQ902").triples
    assert (triples[0]["head"], triples[0]["relation"], triples[0]["tail"]) == ("P901", "born_in", "Q901")
    assert stretch in render_evidence(triples[0]) and "Documents that support it: 1." in render_evidence(triples[0])


def test_a_space_holds_a_document_model(run, trained_on_documents, tmp_path):
    run("demo", trained_on_documents, "--space", tmp_path)
    models = (trained_on_documents, tmp_path / "models" / trained_on_documents.name)
    original, copy = (Demo([str(model)]).one_pair("P1", "Q1", "P1 left. It rained in Q1.") for model in models)
    assert "born_in" in original and copy == original


def test_an_upload_keeps_its_given_mentions(demo, tmp_path):
    mentions = [{"id": "P1", "name": "Ann", "start": 0, "end": 3}, {"id": "T1", "name": "Rome", "start": 16, "end": 20}]
    (tmp_path / "a.jsonl").write_text(json.dumps({"text": "Ann was born in Rome.", "mentions": mentions}))
    triples = demo.documents(None, "", [tmp_path / "a.jsonl"], "Nobody").triples
    assert ("P1", "born_in", "T1") in {(row["head_id"], row["relation"], row["tail_id"]) for row in triples}


def test_an_upload_keeps_its_pages(demo, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tests" / "data_scripts")
    from document_files import write_pdf

    write_pdf(tmp_path / "a.pdf", ["It rained.", "Ann was born in Rome."])
    triples = demo.documents(None, "", [tmp_path / "a.pdf"], "Ann\nRome").triples
    assert "From a.pdf, page 2," in render_evidence(triples[0])


def test_a_space_that_was_edited_is_not_replaced(run, trained, tmp_path):
    command = ["demo", trained, "--space", tmp_path]
    run(*command)
    (tmp_path / "app.py").write_text("mine")
    assert "app.py was changed" in run.error(*command)
    assert (tmp_path / "app.py").read_text() == "mine"


def project_name(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("-", "_")


def test_the_space_requires_what_it_imports(run, trained, tmp_path):
    run("demo", trained, "--space", tmp_path)
    lines = (tmp_path / "requirements.txt").read_text().splitlines()
    required = set(map(project_name, lines))
    assert not required & {"bagre", "pytest", "pykeen", "evaluate"} and not any("extra" in line for line in lines)

    modules = {"pypdf", "striprtf"}  # imported by name, when a file needs them
    unused = ("kg/link_prediction.py", "pr_auc.py", "attention_accuracy.py")
    for path in (tmp_path / "bagre").rglob("*.py"):
        if not path.as_posix().endswith(unused):
            modules.update(
                re.findall(r"^ *(?:import (?=[\w.]+(?: as \w+)?$)|from (?=[\w.]+ import))(\w+)", path.read_text(), re.M)
            )
    brought_along = {project_name(line) for name in required for line in requires(name) or () if ";" not in line}
    distributions = packages_distributions()
    for module in modules - sys.stdlib_module_names - {"bagre"}:
        assert (required | brought_along) & set(map(project_name, distributions[module])), module


@pytest.mark.slow
def test_the_space_runs_on_its_own_copy_of_the_package(run, trained, tmp_path):
    run("demo", trained, "--space", space := tmp_path / "space")
    assert SpaceCard.load(space / "README.md").data.sdk == "gradio"
    assert not list(space.rglob("checkpoint-*")) and str(trained) not in (space / "app.py").read_text()

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = "import bagre.modeling as m, os; assert m.__file__.startswith(os.getcwd()); import app"
    environment = os.environ | {"GRADIO_SERVER_PORT": str(port)}
    with subprocess.Popen([sys.executable, "-c", script], cwd=space, env=environment) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.2)
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"One pair" in direct.open(f"http://127.0.0.1:{port}/config", timeout=60).read()
        finally:
            server.kill()
