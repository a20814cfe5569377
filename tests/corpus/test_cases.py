"""Files as people really have them, through `align` and `extract`. Each must give what the clean file gives."""

import csv
import json
from pathlib import Path

import pytest

import bagre
from bagre import InputError, load_triples, sample
from bagre.data_scripts.document import Document
from bagre.inference.loading import load_scorer

CASES = Path(__file__).parent.parent / "cases"
WIKIDATA = "http://www.wikidata.org/entity/"


@pytest.fixture(scope="module")
def extract(trained):
    scorer = load_scorer(trained, "float32")

    def run(corpus=sample.CORPUS, entities=sample.ENTITIES, kb=sample.KB, output=None, **options):
        return bagre.extract(scorer, corpus, output, entities, kb, **options)

    return run


@pytest.fixture(scope="module")
def clean(extract):
    return facts(extract())


def facts(found):
    return {(row["head_id"], row["relation"], row["tail_id"]) for row in found.triples}


def bag_files(folder):
    return [(folder / f"{split}.jsonl").read_text() for split in ("train", "validation", "test")]


def bags_in(folder):
    return [json.loads(line) for text in bag_files(folder) for line in text.splitlines()]


def first_names(typed):
    """The sample's entities without their aliases, as an export with a row per entity has them."""
    with open(sample.ENTITIES, newline="") as file:
        rows = {row["id"]: row for row in reversed(list(csv.DictReader(file, delimiter="\t")))}
    return [(row["id"], row["name"], row["type"] if typed else None) for row in rows.values()]


def test_a_wikidata_query_s_descriptions_are_no_types(extract):
    found = extract(entities=CASES / "wdqs-entities-description-read-as-type.csv", kb=CASES / "wdqs-kb.csv")
    local = {(head.removeprefix(WIKIDATA), name, tail.removeprefix(WIKIDATA)) for head, name, tail in facts(found)}
    assert local == facts(extract(entities=first_names(typed=False)))


def test_neo4j_s_nodes_and_relationships(extract):
    found = extract(entities=CASES / "neo4j-nodes-id-column-ignored.csv", kb=CASES / "neo4j-rels-start-end-type.csv")
    assert facts(found) == facts(extract(entities=first_names(typed=True)))


def test_two_people_of_one_name_stay_two(extract):
    found = extract(CASES / "corpus.txt", CASES / "neo4j-nodes-shared-name.csv", None)
    people = [("P1", "Ilse Vexmore", "person"), ("P2", "Ilse Vexmore", "person"), ("T1", "Oskomere", "town")]
    assert found == extract(CASES / "corpus.txt", people, None)
    assert found.funnel["ambiguous_mentions"] == 1


def test_a_surname_is_no_type(extract):
    with pytest.raises(InputError, match=r"(?s)first_name.*last_name"):
        extract(entities=CASES / "entities-last-name-read-as-type.csv")


def test_relations_in_capitals(extract, clean):
    assert facts(extract(kb=CASES / "kb-relations-in-capitals.tsv")) == clean


def test_a_source_column_is_not_the_head(extract, clean):
    kb = CASES / "kb-source-column-read-as-head.csv"
    try:
        found = extract(kb=kb)
    except InputError as refusal:
        assert "--column" in str(refusal)
        found = extract(kb=kb, column={"head": "entity", "tail": "target"})
    assert facts(found) == clean


def test_triples_with_a_city_stay(extract, clean):
    found = extract(entities=CASES / "entities-city-dropped-unannounced.csv")
    assert facts(found) >= clean
    assert any(row["tail_type"] == "city" for row in found.triples)


@pytest.mark.parametrize(
    ("file", "entities", "mentions"),
    [
        ("entities-alias-list-is-one-name.csv", [("1", "Ilse Vexmore"), ("1", "I. Vexmore"), ("1", "Vexmore")], 3),
        ("entities-plain-name-list-refused.txt", ["Ilse Vexmore", "Oskomere", "Caldomere"], 5),
    ],
)
def test_lists_of_names(extract, file, entities, mentions):
    corpus = ["Ilse Vexmore left Oskomere for Caldomere, said I. Vexmore to Vexmore."]
    found = extract(corpus, CASES / file, None, threshold=0.0)
    assert found == extract(corpus, entities, None, threshold=0.0)
    assert found.funnel["mentions"] == mentions


def test_html_is_read_as_its_text(extract):
    names = ["Zoë Vexmore", "Ilse Vexmore", "Oskomere"]
    found = extract(CASES / "html-read-as-plain-text.html", names, None, threshold=0.0)
    text = {"id": "html-read-as-plain-text.html", "text": "Zoë Vexmore was born in Oskomere."}
    assert found == extract([text], names, None, threshold=0.0)


def test_a_stray_quote_is_read_as_rfc_4180_says_and_noted(extract, caplog):
    found = extract(CASES / "corpus-stray-quote-swallows-rows.csv", ["Piran", "Oskomere"], None)
    assert found.funnel["documents"] == 2
    assert "rows" in caplog.text


def test_one_no_break_space_changes_nothing(tmp_path):
    text = (CASES / "kb-one-nbsp-drops-entity.csv").read_text()
    (tmp_path / "clean.csv").write_text(text.replace("\u00a0", " "))
    funnel = bagre.align(sample.CORPUS, CASES / "kb-one-nbsp-drops-entity.csv", tmp_path / "odd")
    assert funnel == bagre.align(sample.CORPUS, tmp_path / "clean.csv", tmp_path / "clean")
    assert bag_files(tmp_path / "odd") == bag_files(tmp_path / "clean")


@pytest.mark.parametrize("other", ["Ann\u00a0O'Day", "Ann_O'Day", "Ann O’Day", "Ann  O'Day"])
def test_a_name_written_in_two_ways_is_one_entity(tmp_path, other):
    kb = [(other, "left", "Rome"), ("Ann O'Day", "left", "Oslo")]
    funnel = bagre.align(["Ann O'Day left Rome and Oslo."], kb, tmp_path)
    assert (funnel["ambiguous_mentions"], funnel["positive_bags"]) == (0, 2)


def test_a_kb_s_name_columns_name_its_entities(tmp_path):
    funnel = bagre.align(CASES / "corpus.txt", CASES / "kb-names.csv", tmp_path / "own")
    rows = list(csv.DictReader((CASES / "kb-names.csv").read_text().splitlines()))
    entities = [(row[f"{role}_id"], row[role]) for row in rows for role in ("head", "tail")]
    kb = [(row["head_id"], row["relation"], row["tail_id"]) for row in rows]
    assert funnel == bagre.align(CASES / "corpus.txt", kb, tmp_path / "clean", entities)
    assert bag_files(tmp_path / "own") == bag_files(tmp_path / "clean")
    assert funnel["positive_bags"] == 6


def test_a_fact_inside_a_longer_name_is_counted(tmp_path):
    funnel = bagre.align(CASES / "nested-name.txt", CASES / "nested-name.kb.csv", tmp_path)
    counts = [funnel[stage] for stage in ("facts", "positive_bags", "facts_not_reached", "facts_inside_longer_names")]
    assert counts == [3, 1, 2, 1]


@pytest.mark.parametrize("name", ["unread-docred.json", "unread-pubtator.txt", "unread-doccano.jsonl"])
def test_an_annotated_file_is_its_own_kb(run, tmp_path, name):
    assert "facts_not_reached" in run("align", CASES / name, "--kb", CASES / name, "-o", tmp_path)
    labelled = [(bag["head"]["id"], *bag["relations"], bag["tail"]["id"]) for bag in bags_in(tmp_path)]
    assert [fact for fact in labelled if len(fact) > 2] == load_triples(CASES / name)


def test_column_and_na_label_reach_the_readers(run, trained, tmp_path):
    (corpus := tmp_path / "corpus.csv").write_text("prose\nAnn left Rome. Ann saw Oslo.\n")
    (kb := tmp_path / "kb.csv").write_text("where,what,who\nRome,born_in,Ann\nOslo,Other,Ann\n")
    (entities := tmp_path / "entities.csv").write_text("called,n\nAnn,1\nRome,2\nOslo,3\n")
    flags = [corpus, "--kb", kb, "--entities", entities, "--na_label", "Other"]
    for column in ("text=prose", "head=who", "relation=what", "tail=where", "name=called"):
        flags += ["--column", column]
    run("align", *flags, "-o", tmp_path / "bags")
    labels = {(bag["head"]["id"], bag["tail"]["id"]): bag["relations"] for bag in bags_in(tmp_path / "bags")}
    assert (labels["Ann", "Rome"], labels["Ann", "Oslo"]) == (["born_in"], [])

    output = tmp_path / "out.nt"
    run("extract", trained, *flags, "--threshold", "0", "--iri_prefix", "http://e.org/", "-o", output)
    assert "<http://e.org/Ann> <http://e.org/born_in> <http://e.org/Oslo>" in output.read_text()
    assert "<http://e.org/Ann> <http://e.org/born_in> <http://e.org/Rome>" not in output.read_text()
    with pytest.raises(TypeError, match="ignorecase"):
        bagre.align(corpus, kb, tmp_path, ignorecase=True)


def test_the_evidence_has_its_page(extract, monkeypatch):
    pages = [Document("a.pdf", "Nobody came.", 0, page=1), Document("a.pdf", "Ann left Rome.", 13, page=2)]
    monkeypatch.setattr(
        "bagre.data_scripts.corpus.Corpus.__iter__", lambda _: iter([*pages, Document("b", "Bo, Rome.")])
    )
    found = extract([], ["Ann", "Bo", "Rome"], None, threshold=0.0)
    assert {(row["document"], row["page"]) for row in found.triples} == {("a.pdf", 2), ("b", None)}
    assert found.funnel["documents"] == 2
