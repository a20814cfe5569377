"""The sample's articles, entities and facts agree with each other."""

import json

import bagre
from bagre import sample
from bagre.data_scripts.entities import load_aliases
from bagre.training import load_documents

STATED = set(bagre.load_triples(sample.ARTICLE_FACTS))
KB = set(bagre.load_triples(sample.ARTICLE_KB))


def test_the_kb_lacks_facts_but_none_that_would_be_trained_as_na():
    known = {entity for head, _, tail in KB for entity in (head, tail)}
    assert len(STATED - KB) > 50
    assert not [(head, tail) for head, _, tail in STATED - KB if {head, tail} <= known]


def test_every_entity_is_named_in_an_article():
    text = " ".join(json.loads(line)["text"] for line in sample.ARTICLES.read_text("utf-8").splitlines())
    assert not [name for _, name, _ in load_aliases(sample.ARTICLE_ENTITIES) if name not in text]


def test_the_articles_are_labelled_with_the_facts_that_they_state_and_no_others(tmp_path):
    bagre.align(sample.ARTICLES, sample.ARTICLE_KB, tmp_path, sample.ARTICLE_ENTITIES)
    labels = {
        (document.entity_ids[head], relation, document.entity_ids[tail])
        for document in load_documents(tmp_path)
        for head, relation, tail in document.facts
    }
    assert labels == STATED & KB
