"""The tagger, the entities that its mentions form, and what its types are to a model."""

import re
from itertools import pairwise

import pytest
import torch
import transformers

import bagre
from bagre.annotation import tagging
from bagre.annotation.annotator import Annotator
from bagre.annotation.entity_types import match_types
from bagre.annotation.gazetteer import Gazetteer
from bagre.annotation.tagging import Tagger
from bagre.data_scripts.document import Document


class ListTagger(Tagger):
    """Tags the words that it is given."""

    def __init__(self, **names):
        super().__init__("list", torch.device("cpu"))
        self.tags = {name: tag for tag, own_names in names.items() for name in own_names}

    def __call__(self, sentences):
        pattern = "|".join(map(re.escape, sorted(self.tags, key=len, reverse=True)))
        for row, sentence in enumerate(sentences):
            if not sentence.startswith("Untagged"):
                yield from ((row, match.span(), self.tags[match[0]]) for match in re.finditer(pattern, sentence))


def entities_of(text, tagger, listed=(), model_types=()):
    """The words of each entity's mentions, by its id and its type."""
    annotator = Annotator(Gazetteer(listed), tagger=tagger, model_types=model_types)
    (document,) = annotator([Document("a", text)])
    mentions = list(zip(*(column.tolist() for column in document.mentions), strict=True))
    assert {key for _, _, key in mentions} == {entity.key for entity in document.entities}
    return {
        (entity.id, entity.type): [text[start:end] for start, end, key in mentions if key == entity.key]
        for entity in document.entities
    }


def test_the_mentions_of_one_thing_form_one_entity():
    tagger = ListTagger(
        PER=["Ann B. Lee", "Ann Lee", "Lee", "Eve Ek", "Ode"],
        ORG=["Velmouth University", "Velmouth", "VELMOUTH UNIVERSITY"],
        LOC=["United States", "U.S.", "US"],
    )
    text = (
        "VELMOUTH UNIVERSITY hires. Ann B. Lee left the United States for Velmouth University. Ann Lee likes the U.S. "
        "and the US, Lee told Velmouth. Untagged, Lee met Eve Ek. Then Eve Ek-Ode left."
    )
    assert entities_of(text, tagger) == {
        ("Velmouth University", "ORG"): ["VELMOUTH UNIVERSITY", "Velmouth University", "Velmouth"],
        ("Ann B. Lee", "PER"): ["Ann B. Lee", "Ann Lee", "Lee", "Lee"],
        ("United States", "LOC"): ["United States", "U.S.", "US"],
        ("Eve Ek-Ode", "PER"): ["Eve Ek-Ode"],
    }


def test_a_listed_name_gives_its_id_and_a_place_is_no_surname():
    tagger = ListTagger(PER=["Ann B. Lee", "Ann Lee", "Bo Kent"], LOC=["Kent"])
    found = entities_of("Ann B. Lee met Bo Kent. Ann Lee left Kent.", tagger, [("P7", "Ann Lee", None)], ["person"])
    assert found == {
        ("P7", "PER"): ["Ann B. Lee", "Ann Lee"],
        ("Bo Kent", "PER"): ["Bo Kent"],
        ("Kent", "LOC"): ["Kent"],
    }


@pytest.mark.parametrize(
    ("model_types", "expected"),
    [
        (["PER"], []),
        (["PER", "date"], ["7 May 1867", "June 3, 1934", "1990s", "2001-02-03"]),
        (["PER", "NUM"], ["1,500", "2.5 million"]),
    ],
)
def test_dates_and_numbers_are_found_for_a_model_that_has_them(model_types, expected):
    text = "Apollo 1999 ran from 7 May 1867 to June 3, 1934, in the 1990s and on 2001-02-03, for 1,500 or 2.5 million."
    found = entities_of(text, ListTagger(MISC=["Apollo 1999"]), model_types=model_types)
    assert [entity_id for entity_id, _ in found] == ["Apollo 1999", *expected]


@pytest.mark.parametrize(
    ("tag", "model_types", "examples", "name", "fits"),
    [
        ("PER", ["dbo:Person", "town"], {}, "dbo:Person", {"dbo:Person"}),
        ("PERSON", ["people", "scientist", "org"], {}, "people", {"people", "scientist"}),
        ("GPE", ["PER", "LOC", "MISC"], {}, "LOC", {"LOC"}),
        ("LOC", ["Cities", "country", "company"], {}, None, {"Cities", "country"}),
        ("ORG", ["company", "gizmo"], {}, None, {"company", "gizmo"}),
        ("MISC", ["film", "person"], {}, None, {"film"}),
        ("CHEMICAL", ["Chemical", "Disease"], {}, "Chemical", {"Chemical"}),
        ("LABEL_1", ["person", "town"], {}, None, {"person", "town"}),
        ("PER", ["T1", "T2"], {("PER", "T1"): 9, ("LOC", "T2"): 30, ("PER", "T2"): 2}, "T1", {"T1"}),
        ("LOC", ["town", "school"], {("LOC", "school"): 3, ("ORG", "school"): 6}, None, {"town", "school"}),
    ],
)
def test_a_tag_s_model_types(tag, model_types, examples, name, fits):
    assert match_types([tag], model_types, examples) == {tag: (name, fits)}


def test_the_type_filter_works_on_tagged_text(trained):
    tagger = ListTagger(PER=["Ann Lee"], LOC=["Bonn"], ORG=["Zorbex"], MISC=["Dutch"])
    found = bagre.extract(trained, ["Ann Lee of Bonn joined Dutch Zorbex."], ner_model=tagger, threshold=0.0)
    typed = {(row["head_type"], row["relation"], row["tail_type"]) for row in found.triples}
    assert {("person", "born_in", "town"), ("person", "works_for", "ORG")} <= typed
    assert {(head, tail) for head, _, tail in typed} == {("person", "town"), ("person", "ORG"), ("ORG", "town")}
    assert ("person", "born_in", "ORG") not in typed


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("B-LOC I-ORG I-ORG O B-PER B-PER", [(0, 3, "ORG"), (4, 5, "PER"), (5, 6, "PER")]),
        ("I-MISC I-PER I-PER", [(0, 1, "MISC"), (1, 3, "PER")]),
        ("B-PER E-PER S-PER PER PER", [(0, 2, "PER"), (2, 3, "PER"), (3, 5, "PER")]),
    ],
    ids=["BIO", "IO", "BIOES"],
)
def test_labels_become_mentions(labels, expected):
    words = [tagging._Word(0, number, number + 1, number) for number, _ in enumerate(labels.split())]
    assert [(*span, tag) for _, span, tag in tagging._group_words(words, labels.split())] == expected


@pytest.mark.parametrize("architecture", ["bert", "deberta-v2"], ids=["flat", "padded"])
def test_the_tagger_agrees_with_the_stock_pipeline(encoder, architecture, tmp_path):
    torch.manual_seed(0)
    labels = dict(enumerate(["O", "B-PER", "I-PER"]))
    model = transformers.AutoModelForTokenClassification.from_pretrained(encoder(architecture), id2label=labels)
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder(architecture))
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    sentences = ["Ilse Vexmore was born in Zzyzx", " ", "The mill closed after a long illness"]
    stock = transformers.pipeline("token-classification", model, tokenizer=tokenizer, aggregation_strategy="first")
    expected = [
        (row, (each["start"], each["end"]), each["entity_group"])
        for row, sentence in enumerate(sentences)
        for each in stock(sentence)
    ]
    tagger = Tagger(str(tmp_path), torch.device("cpu"), "float32")
    assert expected and list(tagger(sentences)) == expected

    long_sentence = "born in Zzyzx and " * 60  # several windows
    spans = [span for _, span, _ in tagger([long_sentence])]
    assert spans[-1][0] > 0.9 * len(long_sentence)
    assert all(end < start for (_, end), (start, _) in pairwise(spans))
    assert {word for span in spans for word in long_sentence[slice(*span)].split()} <= set(long_sentence.split())
