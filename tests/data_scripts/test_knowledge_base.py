import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bagre import InputError, load_triples

TRIPLES = [("Ann, Jr.", "born_in", "NA"), ("NA", "near", "007"), ('"Bo" Lee', "born_in", "1e5")]
RECORDS = [dict(zip(("head", "relation", "tail"), triple, strict=True)) for triple in TRIPLES]
TSV = "".join("\t".join(triple) + "\n" for triple in TRIPLES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("kb.tsv", "6\n" + TSV + TSV),
        ("kb.tsv", "Head ID\trelation_id\ttail_id\n" + TSV),
        ("kb.txt", "\ufeffMy facts\r\n\r\nSubject\tPredicate\tObject\r\n" + TSV),
        ("kb.csv", '"Ann, Jr.",born_in,NA\n,,\nNA, near, 007\n"""Bo"" Lee",born_in,1e5\n'),
        ("kb.csv", 'TAIL;source;Head;Relation\nNA;;Ann, Jr.;born_in\n007;x;NA;near\n1e5;;"""Bo"" Lee";born_in\n'),
        ("kb.jsonl", "\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_tables_as_people_save_them(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert load_triples(tmp_path / name) == TRIPLES


def test_parquet(tmp_path):
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "kb.parquet")
    assert load_triples(tmp_path / "kb.parquet") == TRIPLES


def test_the_relation_last_is_recognised_or_asked_about(tmp_path):
    (path := tmp_path / "kb.txt").write_text("a\tb\tr\nb\tc\tr\nc\td\tr\n")
    assert load_triples(path)[0] == ("a", "r", "b")
    path.write_text("a\tx\tr\nb\ty\tr\nc\tz\tr\n")
    with pytest.raises(InputError, match="could be in either"):
        load_triples(path)
    assert load_triples(path, ["head", "tail", "relation"])[0] == ("a", "r", "x")


@pytest.mark.parametrize(
    ("content", "message"),
    [("", "is empty"), (TSV + "a\tb\n", "line 4"), (TSV + "a\t\tc\n", "line 4"), ("a b c\td\ne f g\th\n", "line 1")],
)
def test_mistakes(tmp_path, content, message):
    (tmp_path / "kb.tsv").write_text(content)
    with pytest.raises(InputError, match=message):
        load_triples(tmp_path / "kb.tsv")
