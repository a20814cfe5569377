import itertools
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bagre import InputError
from bagre.annotation.annotator import Annotator
from bagre.annotation.gazetteer import Gazetteer, entity_keys
from bagre.corpus import scanning
from bagre.corpus.pairs import pair_draws
from bagre.corpus.store import filtering, open_store, pooling
from bagre.data_scripts.corpus import Corpus
from bagre.data_scripts.entities import load_aliases
from bagre.data_scripts.readers import plain_text
from bagre.data_scripts.sentences import MAX_CHARACTERS, MAX_MENTIONS


@pytest.fixture(scope="session")
def pooled(tmp_path_factory):
    def scan(corpus, entities, max_sentences=200):
        folder, gazetteer = tmp_path_factory.mktemp("it's [a] scan"), Gazetteer(load_aliases(entities))
        scanner = scanning.Scanner(Annotator(gazetteer), folder)
        scanner.scan(Corpus(corpus))
        scan.counts = scanner.count()
        with open_store(folder) as store:
            store.load_scan(gazetteer.entities)
            filtering.set_type_filter(store, {}, [("", "any", "")])
            filtering.choose_pairs_of_allowed_types(store)
            scan.over = pooling.pool_sentences(store, max_sentences)
            bags = [bag for batch in pooling.read_bags(store) for bag in batch.to_pylist()]
        assert len({(bag["head"]["id"], bag["tail"]["id"]) for bag in bags}) == len(bags)
        return {(bag["head"]["id"], bag["tail"]["id"]): bag for bag in bags}

    return scan


def test_aliases_pool_and_the_closest_mentions_are_marked(pooled):
    entities = [("p", "Ann Lee"), ("p", "Lee"), ("c", "Yahoo! Japan"), ("x", "Rome"), ("y", "Rome")]
    first = "Lee, after many years, said Ann Lee left Yahoo! Japan."
    bags = pooled([f"Dr. Who came. {first}", f"  Yahoo! Japan hired Lee in Rome.\n\n{first}"], entities)
    assert set(bags) == {("p", "c"), ("c", "p")} and pooled.counts["ambiguous_mentions"] == 1
    bag = bags["p", "c"]
    assert [(each["text"], each["head"]) for each in bag["sentences"]] == [
        (first, [28, 35]),
        ("Yahoo! Japan hired Lee in Rome.", [19, 22]),
    ]
    assert bag["starts"] == [14, 2] and bag["head"]["name"] == "Ann Lee"


def test_documents_bring_their_own_mentions(pooled):
    mentions = [{"id": "p", "start": 0, "end": 3}, {"id": 7, "start": 9, "end": 13, "type": "town"}]
    corpus = [{"id": "d", "text": "She left Rome and Bo.", "mentions": mentions}, {"text": "Ann met Bo."}]
    bags = pooled(corpus, [("p", "Ann"), ("b", "Bo")])
    assert set(bags) == {("p", "7"), ("7", "p"), ("p", "b"), ("b", "p")}
    assert bags["p", "7"]["tail"] == {"id": "7", "name": "Rome", "type": "town"}
    with pytest.raises(InputError, match=r"item 0: the mention span \[9, 13\] does not fit"):
        pooled([{"text": "short", "mentions": mentions}], ["Ann"])


_pieces = st.sampled_from(["Ann", "Bo Lee", "北京", " ", " ", ". ", "\n\n", "。", "😀", "é", '"', "x" * 700, "\0"])


@settings(max_examples=25)
@given(st.lists(st.lists(_pieces, max_size=40).map("".join), max_size=3))
def test_offsets_slice_back_to_the_documents(pooled, texts):
    corpus = [{"id": str(number), "text": text} for number, text in enumerate([*texts, "Ann met Bo Lee."])]
    for bag in pooled(corpus, ["Ann", "Bo Lee", "北京"]).values():
        for sentence, start in zip(bag["sentences"], bag["starts"], strict=True):
            assert corpus[int(sentence["source"])]["text"][start:].startswith(sentence["text"])
            assert all(sentence["text"][slice(*sentence[role])] == bag[role]["name"] for role in ("head", "tail"))


def test_a_long_file_is_read_in_pieces_and_a_folder_in_order(pooled, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(plain_text, "PIECE", 100)
    monkeypatch.setattr(scanning, "PART_CHARACTERS", 300)
    text = "".join(f"In {year} Ann met\nBo. " for year in range(1900, 1960))
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "a.TXT").write_bytes(f"\ufeff{text}".replace("\n", "\r\n").encode())
    (tmp_path / "b.jsonl").write_text(json.dumps({"Text": "Bo and Ann."}))
    (tmp_path / "c.png").write_bytes(b"\xff")
    bag = pooled(tmp_path, ["Ann", "Bo"])["Ann", "Bo"]
    assert [each["source"] for each in bag["sentences"]] == ["b.jsonl, line 1"] + ["sub/a.TXT"] * 60
    assert bag["starts"][1:] == [match.start() for match in re.finditer("In", text)]
    assert pooled.counts["documents"] == 2 and "c.png" in caplog.text


def test_huge_sentences_and_pairs_are_bounded_and_reported(pooled, caplog, monkeypatch):
    monkeypatch.setattr("bagre.corpus.store.pooling._ROWS_PER_SLICE", 500)
    names = [f"N{number}" for number in range(200)]
    bags = pooled([", ".join(names), "N0 " + "word " * 2000 + "N199 N100"], names)
    assert len(bags) == 200 * (MAX_MENTIONS - 1) + 2 and "Cut 2 sentences" in caplog.text
    assert max(len(each["text"]) for bag in bags.values() for each in bag["sentences"]) <= MAX_CHARACTERS

    sentences = [f"Ann met Bo {number} times." for number in range(30_000)]
    bag = pooled(sentences, ["Ann", "Bo"], max_sentences=25_000)["Ann", "Bo"]
    assert len(bag["sentences"]) == 25_000 and pooled.over == 1 and "over 25,000 sentences" in caplog.text
    kept = [
        {each["text"] for each in pooled(order, ["Ann", "Bo"], 5)["Bo", "Ann"]["sentences"]}
        for order in (sentences[:99], sentences[98::-1])
    ]
    assert kept[0] == kept[1]


def test_draws_are_uniform_and_differ_by_seed():
    low, high = np.array(list(itertools.combinations(entity_keys(map(str, range(200))), 2))).T
    first, second = (pair_draws(low, high, seed) for seed in (1, 2))
    assert np.abs(np.histogram(first, 10, (0, 1))[0] / len(first) - 0.1).max() < 0.01
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03


def test_json_lines_under_any_name_and_indented_paragraphs_in_a_csv(tmp_path):
    (tmp_path / "wiki_00").write_text('{"id": "a", "text": "Ann."}\n')
    (tmp_path / "a.csv").write_text('id,text\n1,"\tAnn.\n\tBo."\n')
    assert [each.text for name in ("wiki_00", "a.csv") for each in Corpus(tmp_path / name)] == ["Ann.", "\tAnn.\n\tBo."]
