"""What sets the default method apart."""

import pytest
import torch

import bagre
from bagre.modeling.configuration_bagre import BagREConfig
from bagre.modeling.heads import Latent, Sentences
from bagre.modeling.segments import Segments


def bag(head, tail, *templates):
    sentences = [{"text": template.format(head=head, tail=tail)} for template in templates]
    return {"head": {"name": head}, "tail": {"name": tail}, "sentences": sentences}


def test_the_names_move_the_scores_but_not_the_evidence(make_model):
    model, processor = make_model("latent")
    templates = "{head} was born in {tail}.", "{tail} saw {head} leave."
    first, second = (model(**processor([bag(*names, *templates)])) for names in [("Ann", "Rome"), ("Bo Li", "Oslo")])
    torch.testing.assert_close(first.evidence, second.evidence, atol=1e-6, rtol=0)
    assert (first.scores - second.scores).abs().max() > 0.01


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


def test_relations_that_hold_together_both_score_high():
    torch.manual_seed(0)
    head = Latent(BagREConfig(text_config={"model_type": "bert", "hidden_size": 12}, num_labels=4)).eval()
    gold = torch.tensor([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 1, 1, 0], [0, 0, 0, 1]]).bool()
    vectors, unused = gold.float() @ torch.randn(4, head.size), torch.zeros(len(gold))
    sentences = Sentences(Segments(torch.ones(len(gold), dtype=torch.long)), vectors, unused, unused, unused, vectors)
    torch.testing.assert_close(head.log_odds(logits := torch.randn(3, 4)).sigmoid(), logits.softmax(1))
    optimizer = torch.optim.Adam(head.parameters(), lr=5e-3)
    for _ in range(200):
        optimizer.zero_grad()
        head.loss(sentences, gold).backward()
        optimizer.step()
    torch.testing.assert_close(head.predict(sentences)[0], gold.float(), atol=0.1, rtol=0)
