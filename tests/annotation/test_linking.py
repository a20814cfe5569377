"""Short names, abbreviations, shared names, pronouns and descriptions.

A case is written as it should come out: `[words]` is a listed name, `[words=Name]` a linked one, and `[words~Name]` an
anaphor. Anything outside the brackets must stay unlinked.
"""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bagre.annotation.annotator import Annotator
from bagre.annotation.gazetteer import Gazetteer
from bagre.annotation.unlisted import count_unlisted_names
from bagre.data_scripts.document import Document, GivenMention

MARK = re.compile(r"\[([^\]=~]+)(?:[=~]([^\]]+))?\]")
TYPES = {
    "person": [
        "Marie Curie",
        "Pierre Curie",
        "Bob Young",
        "Jack London",
        "Vincent van Gogh",
        "Ilse Vexmore",
        "Kim Ode",
    ],
    "company": ["Acme Holdings Ltd", "Brightwater Systems", "American Airlines", "Kessel Shipping", "Zorbex"],
    "town": ["Warsaw", "Oskomere", "New York"],
    "school": ["Velmouth University"],
    "disease": ["acute renal failure", "renal disease", "raised eye pressure"],
    "organisation": ["WHO"],
}
TYPED = [(name, name, entity_type) for entity_type, names in TYPES.items() for name in names]
UNTYPED = [(name, name, None) for name, _, _ in TYPED]


def annotate(documents, entities=TYPED, language="en", facts=()):
    """The documents as they would be written in a case."""
    gazetteer = Gazetteer(entities, facts=facts)
    annotator = Annotator(gazetteer, language)
    annotator.link_anaphors(annotator(documents))
    written = []
    for document in documents:
        text = document.text
        (starts, ends, keys), is_anaphor = document.linked_mentions()
        assert all(starts[1:] >= ends[:-1])
        for start, end, key, is_an_anaphor in reversed(list(zip(starts, ends, keys.tolist(), is_anaphor, strict=True))):
            entity_id = gazetteer.look_up(key).id
            link = "" if entity_id == text[start:end] else "=~"[int(is_an_anaphor)] + entity_id
            text = f"{text[:start]}[{text[start:end]}{link}]{text[end:]}"
        written.append(text)
    return written


def check(*cases, **options):
    documents = [Document(str(number), MARK.sub(r"\1", case)) for number, case in enumerate(cases)]
    assert annotate(documents, **options) == list(cases)


@pytest.mark.parametrize("entities", [TYPED, UNTYPED], ids=["typed", "untyped"])
@pytest.mark.parametrize(
    "case",
    [
        "[Marie Curie] won. Later [Curie=Marie Curie] taught, and Dr. [Curie=Marie Curie]'s fame grew.",
        "[Marie Curie] won. [M. Curie=Marie Curie] and [Marie S. Curie=Marie Curie] are [Curie=Marie Curie].",
        "[Vincent van Gogh] painted, and [van Gogh=Vincent van Gogh] wrote.",
        "Chemist [Marie Curie] won, and [Curie=Marie Curie] left.",
        "[Acme Holdings Ltd] grew. [Acme Holdings=Acme Holdings Ltd] fell, and [Acme=Acme Holdings Ltd] closed.",
        "[Marie Curie] met [Pierre Curie]. Curie won.",
        "[Marie Curie] won. Curie met Eve Curie.",
        "[Marie Curie] founded the Curie Institute, and found the Curie temperature.",
        "[Pierre Curie] won. Mrs Curie left.",
        "[Bob Young] sang. Young people came. [Young=Bob Young] left.",
        "[Jack London] was born in London.",
        "[New York] is far from York, and [Velmouth University] from Velmouth.",
        "[American Airlines] hired an American.",
        "[Kessel Shipping] is based in Kessel. Kessel grew.",
        "[Maria Salomea Sklodowska=Marie Curie] (1867), better known as [Marie Curie], won.",
        "[Ilse Vexmore] was known as Red Rose.",
    ],
)
def test_short_names(case, entities):
    check(case, entities=entities)


@pytest.mark.parametrize(
    "case",
    [
        "[ARF=acute renal failure]: in [acute renal failure] ([ARF=acute renal failure]), ARF2 and SCARF fell.",
        "[ARF=acute renal failure] ([acute renal failure]) is rare. Two [ARFs=acute renal failure] were seen.",
        "The [World Health Organization=WHO] ([WHO]) met.",
        "[WHO] ([World Health Organization=WHO]) met.",
        '[Brightwater Systems] (the "[BWS=Brightwater Systems]") signed.',
        "In chronic [renal disease] (CRD), CRD is common.",
        "With [raised eye pressure] (EP), EP is high.",
        "[Warsaw] (Poland) and [renal disease] (n = 3).",
    ],
)
def test_abbreviations(case):
    check(case)


NAMESAKES = {
    "person": ["George Washington", "Michael Jordan", "Paris Hilton", "Henry Ford", "Ida Brenn", "Carl Edward Olsen"],
    "company": ["Toyota Motor Corporation", "Cambridge Analytica", "Ulm Steel Associates", "Kessel Medical Center"],
    "school": ["Oxford University", "San Remo College"],
    "disease": ["muscular dystrophy"],
    "state": ["Texas"],
}
NAMESAKE_ALIASES = [(name, name, entity_type) for entity_type, names in NAMESAKES.items() for name in names]
with_and_without_types = pytest.mark.parametrize(
    "entities", [NAMESAKE_ALIASES, [(name, name, None) for name, _, _ in NAMESAKE_ALIASES]], ids=["typed", "untyped"]
)


@with_and_without_types
@pytest.mark.parametrize(
    "case",
    [
        "Ann studied at [Oxford University] (Oxford, UK). Ann was born in Oxford. Oxford grew.",
        "[Kessel Medical Center] (Kessel, MA) grew. Kessel grew.",
        "[Kessel Medical Center] (Kessel) grew. Kessel grew.",
        "[Kessel Medical Center] (Kess, Norway) grew. Kess grew.",
        "[San Remo College] (San Remo) grew. San Remo grew.",
        "[Ulm Steel Associates] (USA) sells well across the USA.",
        "[Cambridge Analytica] (CA, USA) grew. CA grew.",
        "[Cambridge Analytica] ([CA=Cambridge Analytica]) left San Diego, CA. Then, [CA=Cambridge Analytica] shut.",
        "[Cambridge Analytica] ([CA=Cambridge Analytica]) wrote to Fresno CA 93650.",
        "[Carl Edward Olsen] (CEO) left. The new CEO is Ann.",
        "The CEO ([Carl Edward Olsen]) left. Ann became CEO.",
        "In [muscular dystrophy] ([MD=muscular dystrophy]), as in [MD=muscular dystrophy], ask Ann Lee, MD.",
        "[Texas] ([TX=Texas]) holds Austin, [TX=Texas].",
        "[Michael Jordan] ([MJ=Michael Jordan]) won, and [MJ=Michael Jordan] left.",
        '[Kessel Medical Center] ("[Kessel=Kessel Medical Center]") signed. [Kessel=Kessel Medical Center] pays.',
    ],
)
def test_a_place_or_a_post_is_no_abbreviation(case, entities):
    check(case, entities=entities)


def test_a_type_keeps_an_abbreviation_from_places_and_posts():
    check(
        "[Oxford University] ([Oxford=town], UK) lies in [Oxford=town].",
        '[Oxford University] ("[Oxford=town]") lies in [Oxford=town].',
        '[Kessel Medical Center] ("[Kessel=Kessel Medical Center]") is in Kessel.',
        "[Cambridge Analytica] ([CA=Cambridge Analytica]) was sued in CA.",
        "[Ida Brenn] ([IB=Ida Brenn]) took the IB.",
        entities=[*NAMESAKE_ALIASES, ("town", "City of Oxford", "town"), ("town", "Oxford", "town")],
    )


@with_and_without_types
@pytest.mark.parametrize(
    "case",
    [
        "[George Washington] was a general. Washington is the capital of the United States.",
        "[George Washington] led. Washington imposed tariffs. [Washington=George Washington] died.",
        "[Michael Jordan] played. Jordan signed a treaty. Mr [Jordan=Michael Jordan] left.",
        "[Paris Hilton] sang. Paris hosted the games.",
        "[Henry Ford] left. Ford is headquartered in Dearborn. Ford sold cars.",
        "[Henry Ford] left. Ford, an American carmaker, grew.",
        "[Henry Ford] left. Ford was founded in 1903. [Ford=Henry Ford] married Clara.",
        "[Henry Ford] left. Ann is the chairman of Ford.",
        "[Henry Ford] left. Ann works at Ford.",
        "[Henry Ford] left. [Ford=Henry Ford] was the company's founder.",
        "[Ida Brenn] left. Brenn borders Syria. Brenn grew.",
        "[Ida Brenn] left. Ann lives in Brenn. Brenn grew.",
        "[Ida Brenn] left. Ann visited Brenn, and [Brenn=Ida Brenn] wrote.",
        "[Ida Brenn] left for Brenn, Ohio.",
        "[Ida Brenn] left. [Brenn=Ida Brenn] was a city councillor. [Brenn=Ida Brenn] is a film and stage actor.",
        "[Toyota Motor Corporation] grew. Toyota is a city in Japan.",
        "[Toyota Motor Corporation] grew. [Toyota=Toyota Motor Corporation] is headquartered in Japan.",
        "[Toyota Motor Corporation] grew. [Toyota=Toyota Motor Corporation] is a producer of cars.",
    ],
)
def test_a_short_name_does_not_take_a_namesake_of_another_kind(case, entities):
    check(case, entities=entities)


def test_a_definition_outranks_another_entity_s_alias():
    entities = [("d1", "Alzheimer's disease", None), ("d1", "AD", None), ("d2", "atopic dermatitis", None)]
    check("In [atopic dermatitis=d2] ([AD=d2]), [AD=d2] itches.", "[AD=d1] is slow.", entities=entities)


@pytest.mark.parametrize(
    "case",
    [
        "[Ilse Vexmore] wove. [She~Ilse Vexmore] was born in [Oskomere], and [her~Ilse Vexmore] loom sold well.",
        "[Marie Curie] married [Pierre Curie]. [He~Pierre Curie] died, and [she~Marie Curie] won.",
        "[Marie Curie] met [Pierre Curie]. Curie lost [her~Marie Curie] hat. [She~Marie Curie] left.",
        "[Ilse Vexmore] hired [Kim Ode]. She left.",
        "[Bob Young] hired [Jack London]. He left.",
        "[Bob Young] sang. Tom Okafor wrote. He left.",
        "[Bob Young] sang. [His~Bob Young] father wrote. He left.",
        "[Ilse Vexmore] wove. [She~Ilse Vexmore] left. He stayed.",
        "[Bob Young] hired him.",
        "[Marie Curie] won. [She~Marie Curie] left. [Kim Ode] praised her work.",
        "[Bob Young] sang. In his book, [Jack London] wrote of snow.",
        "[Zorbex] hired a chemist. She left.",
        "[Oskomere] is a town. [It~Oskomere] was founded in 1900. It is said that ghosts walk. It rained.",
        "[Zorbex] opened a mill. It was built in 1900.",
        "[Zorbex] is in [Warsaw]. [The company~Zorbex] left [the city~Warsaw].",
        "[Zorbex] sued [Acme Holdings Ltd]. The company lost.",
        "[Zorbex] bought a small company. The company grew.",
        "[Warsaw] grew. The city council met in the city of Bonn.",
        "[Velmouth University] grew. The company left, and [the university~Velmouth University] stayed.",
    ],
)
def test_anaphors(case):
    check(case)


def test_an_untyped_thing_is_known_by_its_introduction():
    check("[Zorbex] is a Polish firm. [The company~Zorbex] grew. She left.", entities=UNTYPED)


@pytest.mark.parametrize("language", ["de", "en"])
def test_the_english_rules_leave_another_language_alone(language):
    case = "[Marie Curie] kam mit dem Zug her, und [Curie=Marie Curie] ist nicht in der Stadt."
    check(case, language=language)
    check(case.replace("[Curie=Marie Curie]", "Curie"), entities=UNTYPED, language=language)


def test_no_link_leaves_its_document_but_the_pages_of_one_share_theirs():
    check("[Marie Curie] had [acute renal failure] ([ARF=acute renal failure]).", "She said Curie had ARF.")
    first = "Marie Curie had acute renal failure (ARF)."
    pages = [Document("a", first), Document("a", "She said Curie had ARF.", len(first)), Document("a", "Curie left.")]
    assert annotate(pages)[1:] == [
        "[She~Marie Curie] said [Curie=Marie Curie] had [ARF=acute renal failure].",
        "Curie left.",
    ]


def test_a_short_name_is_followed_through_a_long_text_but_not_across_a_long_silence():
    rain = "The rain fell. " * 1000
    check(f"[Marie Curie] won. {rain}[Curie=Marie Curie] won. {rain}[Curie=Marie Curie] won. {rain * 2}Curie won.")


def test_given_mentions_stay_as_given():
    given_mentions = [GivenMention(0, 11, "Marie Curie")]
    document = Document("a", "Marie Curie won. She left, and Curie wrote.", given_mentions=given_mentions)
    assert annotate([document]) == ["[Marie Curie] won. She left, and Curie wrote."]


SHARING = [
    *[("tx", "Paris", "town"), ("tx", "Lamar Seat", "town"), ("fr", "Paris", "town")],
    *[("man", "Jordan", "person"), ("land", "Jordan", "country"), ("Texas", "Texas", None), ("Bo", "Bo", None)],
]


@pytest.mark.parametrize(
    "case",
    [
        "[Lamar Seat=tx] grew, and [Paris=tx] won.",
        "Paris won, and Jordan lost.",
        "[Lamar Seat=tx] hosted Paris Hilton.",
        "Mr [Jordan=man] was born in [Jordan=land].",
        "Mr [Jordan=man] sang. Then [Jordan=man] left.",
        "[Paris=fr] honoured [Bo].",
        "[Bo] left [Paris=tx], [Texas].",
        "[Texas] is far from Paris.",
    ],
)
def test_shared_names(case):
    facts = [("Bo", "born_in", "fr"), ("tx", "in", "Texas"), *((f"t{number}", "in", "Texas") for number in range(60))]
    check(case, entities=SHARING, facts=facts)


def test_unlisted_names_are_counted():
    gazetteer = Gazetteer(TYPED)
    text = "Marie Curie left the Bank of Kent in May. When Bo Ek came, Curie met Bo Ek. Rain fell on Kent."
    documents = Annotator(gazetteer)([Document("a", text)])
    assert count_unlisted_names(documents, gazetteer, "en") == {"Bo Ek": 2, "Bank of Kent": 1, "Kent": 1}


_names = ["Marie Curie", "Curie", "M.", "van", "Acme Holdings Ltd", "Acme", "WHO", "AHL", "Paris", "Bo"]
_words = ["The", "the company", "She", "her", "It is a", ", known as ", "İ", "😀"]
_pieces = st.sampled_from([*_names, *_words, *"()&   ,-\0", ". ", "\n\n"])


@given(st.lists(st.lists(_pieces, max_size=25).map("".join), max_size=3))
def test_documents_are_linked_together_as_they_are_alone(texts):
    entities = [*TYPED, *SHARING, ("dots", ".", None)]
    together = annotate([Document(str(number), text) for number, text in enumerate(texts)], entities)
    assert together == [annotate([Document("a", text)], entities)[0] for text in texts]
