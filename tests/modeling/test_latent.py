"""What sets the default method apart."""

import pytest
import torch
from oracle import oracle
from transformers import pipeline

import bagre
from bagre import cli

BORN, DIED = "{head} was born in {tail} in 1901.", "{head} died in {tail} in 1970."
IDLE = "{head} passed through {tail} on the way north."


def bag(head, tail, *templates):
    sentences = [{"text": template.format(head=head, tail=tail)} for template in templates]
    return {"head": {"name": head}, "tail": {"name": tail}, "sentences": sentences}


def test_the_names_move_the_scores_but_not_the_evidence(make_model):
    model, processor = make_model("latent")
    templates = "{head} was born in {tail}.", "{tail} saw {head} leave."
    first, second = (model(**processor([bag(*names, *templates)])) for names in [("Ann", "Rome"), ("Bo Li", "Oslo")])
    torch.testing.assert_close(first.evidence, second.evidence, atol=1e-6, rtol=0)
    assert (first.scores / second.scores).log().abs().max() > 0.1


def test_a_pair_of_names_is_encoded_once(make_model):
    bags = [bag("Ann", "Rome", "{head} left {tail}.", "{tail} saw {head}."), bag("Rome", "Ann", "{head} saw {tail}.")]
    inputs = make_model("latent")[1](bags)
    assert inputs["name_rows"].tolist() == [3, 3, 4] and len(inputs["lengths"]) == 5


def test_mentions_and_sentences_of_any_length_fit(make_model):
    model, processor = make_model("latent", max_length=16)
    inputs = processor([bag("Ann " * 200 + "Li", "Rome " * 99 + "Ost", "{head}" + " left" * 300 + " {tail}.")])
    assert inputs["lengths"].tolist() == [16, 16] and model(**inputs).scores.isfinite().all()


@pytest.mark.parametrize(("method", "other"), [("latent", "bre"), ("bre", "latent")])
def test_another_method_s_inputs_are_refused(make_model, bags, method, other):
    with pytest.raises(bagre.InputError, match="this model's processor"):
        make_model(method)[0](**make_model(other)[1](bags))


def test_the_name_weight_scales_the_names_term(make_model, bags):
    model, processor = make_model("latent")
    model.config.name_weight = 0.5
    torch.testing.assert_close(model(**processor(bags)).scores, oracle(model, processor, bags)[0], atol=1e-5, rtol=0)


@pytest.fixture(scope="module")
def from_sample(tmp_path_factory):
    """A pretrained encoder after a default run on the sample, whose names are drawn at random."""
    folder = tmp_path_factory.mktemp("sample")
    cli.main(["train", "--model_name_or_path", "google/bert_uncased_L-2_H-128_A-2", "--output_dir", str(folder)])
    return folder


def relations_found(model, *templates):
    found = pipeline("bag-relation-extraction", model=str(model))(bag("Ilse Vexmore", "Oskomere", *templates))
    return {each["relation"] for each in found}


def test_names_that_say_nothing_are_not_trusted(from_sample):
    assert bagre.BagREConfig.from_pretrained(from_sample).name_weight < 1
    assert relations_found(from_sample, IDLE) == set() and relations_found(from_sample, DIED) == {"died_in"}


def test_a_fact_outlasts_many_idle_sentences(from_sample):
    assert relations_found(from_sample, BORN, *[IDLE] * 200) == {"born_in"}


def test_two_relations_are_both_found(from_sample):
    assert relations_found(from_sample, DIED, *[BORN] * 20) == {"born_in", "died_in"}
