import json

import pytest

import bagre
from bagre import InputError, load_triples, sample

SPLITS = ("train", "validation", "test")


def read(folder):
    splits = {name: [json.loads(line) for line in (folder / f"{name}.jsonl").open()] for name in SPLITS}
    return {name: {(bag["head"]["id"], bag["tail"]["id"]): bag for bag in bags} for name, bags in splits.items()}


def test_labels_splits_and_the_training_kb(run, tmp_path):
    command = ["align", sample.CORPUS, "--kb", sample.KB, "--entities", sample.ENTITIES, "--na_ratio", "1"]
    funnel = run(*command, "-o", tmp_path)
    assert all(name in funnel for name in ("documents", "mentions", "na_bags", "positive_bags", "born_in"))
    splits, kb = read(tmp_path), load_triples(sample.KB)
    known = {entity for triple in kb for entity in triple[::2]}
    for bags in splits.values():
        for (head, tail), bag in bags.items():
            assert bag["relations"] == sorted(r for h, r, t in kb if (h, t) == (head, tail))
            assert {head, tail} <= known
    sides = [{frozenset(pair) for pair in bags} for bags in splits.values()]
    assert len(set.union(*sides)) == sum(map(len, sides))
    assert sum(bool(bag["relations"]) for bags in splits.values() for bag in bags.values()) == len(kb)

    negatives = [pair for pair, bag in splits["train"].items() if not bag["relations"]]
    assert 2 * len(negatives) == len(splits["train"])
    assert sum(
        pair[::-1] in splits["train"] and bool(splits["train"][pair[::-1]]["relations"]) for pair in negatives
    ) == pytest.approx(len(negatives) / 2, abs=1)
    assert all(pair[::-1] in splits[name] for name in SPLITS[1:] for pair in splits[name])
    held = sides[1] | sides[2]
    assert load_triples(tmp_path / "train_kb.tsv") == [triple for triple in kb if frozenset(triple[::2]) not in held]

    run(*command, "-o", tmp_path / "again")
    run(*command, "-o", tmp_path / "other", "--seed", "1")
    assert (tmp_path / "again" / "train.jsonl").read_bytes() == (tmp_path / "train.jsonl").read_bytes()
    assert read(tmp_path / "other")["test"].keys() != splits["test"].keys()
    assert not list(tmp_path.glob(".bagre/align/*/"))


def test_validation_keeps_the_natural_rate(tmp_path):
    corpus = [f"A{a} met B{b}." for a in range(100) for b in range(40)]
    kb = [(f"A{a}", "met", f"B{(a + step) % 40}") for a in range(100) for step in (0, 1)]
    funnel = bagre.align(corpus, kb, tmp_path)
    assert (funnel["pairs"], funnel["positive_bags"], funnel["train"]) == (
        8000,
        200,
        {"positive_bags": 160, "na_bags": 1600},
    )
    for split in SPLITS[1:]:
        assert funnel[split]["positive_bags"] == 20 and funnel[split]["na_bags"] == pytest.approx(780, rel=0.15)


def test_an_rdf_kb_names_its_own_entities(tmp_path):
    (kb := tmp_path / "kb.nt").write_text(
        "<http://e.org/Ann_L%C3%A9e> <http://e.org/born> <http://e.org/Q1> .\n"
        '<http://e.org/Q1> <http://www.w3.org/2000/01/rdf-schema#label> "Rome"@en .\n'
    )
    assert bagre.align(["Ann Lée left Rome."], kb, tmp_path)["relations"] == {"http://e.org/born": 1}
    assert ("http://e.org/Ann_L%C3%A9e", "http://e.org/Q1") in read(tmp_path)["train"]


def test_mistakes_lose_nothing(run, tmp_path):
    with pytest.raises(InputError, match=r"(?s)--ignore_case.*'Ann'.*ann left rome"):
        bagre.align(["ann left rome."], [("Ann", "left", "Rome")], tmp_path)
    with pytest.raises(InputError, match="none of the entities' ids, which are like"):
        bagre.align(["Ann left Rome."], [("Ann", "left", "Rome")], tmp_path, [("Q1", "Bo"), ("Q2", "Oslo")])
    with pytest.raises(InputError, match="corpus is empty"):
        bagre.align([" "], [("Ann", "left", "Rome")], tmp_path)
    (tmp_path / "train.jsonl").write_text('{"text": "ann left rome."}\n')
    assert "did not write it" in run.error("align", sample.CORPUS, "--kb", sample.KB, "-o", tmp_path)
    assert "also an input" in run.error("align", tmp_path / "train.jsonl", "--kb", sample.KB, "-o", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"text": "ann left rome."}\n']


def test_a_document_s_names_and_types_outrank_the_kb_s_bare_ids(tmp_path):
    mentions = [{"id": "P7", "name": "Ann Lee", "type": "person", "start": 0, "end": 3}, {"start": 9, "end": 13}]
    bagre.align([{"text": "Ann left Rome.", "mentions": mentions}], [("P7", "left", "Rome")], tmp_path)
    assert read(tmp_path)["train"]["P7", "Rome"]["head"] == {"id": "P7", "name": "Ann Lee", "type": "person"}
    short = [{"start": 0, "end": 2}, {"start": 9, "end": 12}]
    with pytest.raises(InputError, match=r"item 0: .*Are the ends inclusive"):
        bagre.align([{"text": "Ann left Rome.", "mentions": short}], [("Ann", "left", "Rome")], tmp_path)


def read_documents(folder):
    return [json.loads(line) for line in (folder / "documents.jsonl").open()]


def test_bags_get_short_names_and_only_documents_get_pronouns(tmp_path, caplog):
    caplog.set_level("INFO")
    text = "Marie Curie won. She was born in Warsaw. Curie died in Passy. Bo Ek met Bo Ek near Bo Ek."
    kb = [("Marie Curie", "born_in", "Warsaw"), ("Marie Curie", "died_in", "Passy"), ("Marie Curie", "saw", "Oslo")]
    funnel = bagre.align([text], kb, tmp_path)
    assert [funnel[stage] for stage in ("positive_bags", "facts_not_reached", "facts_across_sentences")] == [1, 2, 1]
    bag = read(tmp_path)["train"]["Marie Curie", "Passy"]
    assert (bag["head"]["name"], bag["sentences"][0]["head"]) == ("Marie Curie", [0, 5])
    (document,) = read_documents(tmp_path)
    assert [text[slice(*document["mentions"][row][:2])] for row in document["anaphors"]] == ["She"]
    assert len(document["facts"]) == 2 and "'Bo Ek' (3)" in caplog.text


def test_facts_that_all_span_sentences_are_enough(tmp_path):
    mentions = [{"id": "p1", "start": 0, "end": 3}, {"id": "t1", "start": 10, "end": 14}]
    corpus = [{"text": "Ann left. Rome wept.", "mentions": mentions}]
    funnel = bagre.align(corpus, [("P1", "left", "T1")], tmp_path)
    assert (funnel["positive_bags"], funnel["facts_across_sentences"]) == (0, 1)
    assert [len(document["facts"]) for document in read_documents(tmp_path)] == [1]
    with pytest.raises(InputError, match="no document mentions both"):
        bagre.align(["Ann left.", "Rome wept."], [("Ann", "left", "Rome")], tmp_path)


@pytest.mark.parametrize("as_one_text", [False, True])
def test_a_large_corpus_keeps_its_rare_facts_beside_a_random_sample(tmp_path, monkeypatch, as_one_text):
    for module in ("scanning", "training_documents"):
        monkeypatch.setattr(f"bagre.corpus.{module}.PART_CHARACTERS", 3000)
    monkeypatch.setattr("bagre.corpus.training_documents.MAX_CHARACTERS", 12_000)
    monkeypatch.setattr("bagre.corpus.training_documents._BLOCK_CHARACTERS", 58)
    monkeypatch.setattr("bagre.data_scripts.readers.plain_text.PIECE", 2000)
    corpus = [f"A{number:04} came home. B{number:04} left.\n" for number in range(2000)]
    assert {len(text) for text in corpus} == {29}
    kb = [(f"A{number:04}", "met", f"B{number:04}") for number in range(0, 1900, 2)] + [("A1999", "sued", "B1999")]
    entities = [f"{letter}{number:04}" for letter in "AB" for number in range(2000)]
    if as_one_text:
        (tmp_path / "corpus.txt").write_text("".join(corpus))
        corpus = tmp_path / "corpus.txt"
    bagre.align(corpus, kb, tmp_path / "out", entities)
    documents = read_documents(tmp_path / "out")
    assert sum(len(document["text"]) for document in documents) == pytest.approx(12_000, rel=0.02)
    assert {relation for document in documents for _, relation, _ in document["facts"]} == {"met", "sued"}
    assert all(document["facts"] for document in documents if document.get("extra"))
    sampled = [document for document in documents if not document.get("extra")]
    facts_per_line = sum(len(each["facts"]) for each in sampled) / sum(each["text"].count("came") for each in sampled)
    assert facts_per_line == pytest.approx(0.48, abs=0.12)
