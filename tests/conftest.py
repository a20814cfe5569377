"""Tiny encoders with random weights, built here, so that most tests need no download."""

import json
import logging
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import datasets
import numpy as np
import pytest
import torch
import transformers
from hypothesis import settings
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

import bagre
from bagre import cli, sample
from bagre.data_scripts.columns import entity_ids, relation_counts, sentence_field

ROOT = Path(__file__).parent.parent
REAL_DATA = Path(os.environ.get("BAGRE_DATA", ROOT.parent / "shared" / "data"))
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
TWO_CPU_RANKS = ["--multi_gpu", "--num_processes", "2", "--main_process_ip", "127.0.0.1", "--main_process_port", "0"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    if item.get_closest_marker("browser") and not CHROMIUM:
        pytest.skip("no chromium on PATH")
    if item.get_closest_marker("real_data") and not REAL_DATA.is_dir():
        pytest.skip("set BAGRE_DATA to the folder of public data sets")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(datasets.config, "HF_DATASETS_CACHE", folder)
        patch.setattr(datasets.config, "DOWNLOADED_DATASETS_PATH", folder / "downloads")
        patch.setenv("HF_DATASETS_CACHE", str(folder))
        patch.setenv("HF_MODULES_CACHE", str(folder / "modules"))
        yield


@pytest.fixture(autouse=True)
def logs_reach_caplog():
    yield
    logger = logging.getLogger("bagre")
    logger.handlers, logger.propagate = [], True


@pytest.fixture(scope="session")
def train_bags(own_cache):
    return bagre.load_bags(sample.TRAIN)


@pytest.fixture(scope="session")
def relations(train_bags):
    return list(relation_counts(train_bags))


@pytest.fixture(scope="session")
def entity_vectors(train_bags):
    """For every tail and three heads in four."""
    ids = sorted({*entity_ids(train_bags, "tail"), *(e for i, e in enumerate(entity_ids(train_bags, "head")) if i % 4)})
    return bagre.EntityVectors(ids, np.random.default_rng(0).normal(size=(len(ids), 6)), np.empty((0, 2), dtype=int))


def _tokenizer(texts, byte_level):
    special = {"cls_token": "[CLS]", "pad_token": "[PAD]", "sep_token": "[SEP]", "unk_token": "[UNK]"}
    special["mask_token"] = "[MASK]"
    if byte_level:
        tokenizer = Tokenizer(models.BPE())
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(vocab_size=700, special_tokens=[*special.values()], initial_alphabet=alphabet)
        tokenizer.train_from_iterator(texts, trainer)
    else:
        split = pre_tokenizers.BertPreTokenizer()
        words = sorted({word for text in texts for word, _ in split.pre_tokenize_str(text.lower())})
        letters = [chr(code) for code in range(33, 127)]
        vocabulary = dict.fromkeys([*special.values(), *letters, *(f"##{letter}" for letter in letters), *words])
        tokenizer = Tokenizer(models.WordPiece({token: index for index, token in enumerate(vocabulary)}))
        tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), split
    tokenizer.post_processor = processors.TemplateProcessing("[CLS] $A [SEP]", None, [("[CLS]", 0), ("[SEP]", 2)])
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special)


_SHAPE = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
ARCHITECTURES = {
    "bert": {"intermediate_size": 48, "max_position_embeddings": 96},
    "roberta": {"intermediate_size": 48, "max_position_embeddings": 98},
    "xlm-roberta": {"intermediate_size": 48, "max_position_embeddings": 98},
    "camembert": {"intermediate_size": 48, "max_position_embeddings": 98},
    "electra": {"intermediate_size": 48, "max_position_embeddings": 96, "embedding_size": 16},
    "distilbert": {"hidden_dim": 48, "max_position_embeddings": 96},
    "modernbert": {"intermediate_size": 48, "max_position_embeddings": 96, "local_attention": 16}
    | {"bos_token_id": 0, "cls_token_id": 0, "eos_token_id": 2, "sep_token_id": 2},
    "deberta-v2": {"intermediate_size": 48, "max_position_embeddings": 96, "relative_attention": True}
    | {"pos_att_type": ["p2c", "c2p"]},
}


@pytest.fixture(scope="session")
def encoder(tmp_path_factory, train_bags):
    """`encoder("roberta")` is the folder of a tiny encoder of that architecture."""

    @cache
    def build(architecture="bert"):
        folder = tmp_path_factory.mktemp(architecture)
        texts = sentence_field(train_bags, "text").to_pylist()
        tokenizer = _tokenizer(texts, byte_level=architecture in ("roberta", "modernbert"))
        shape = _SHAPE | ARCHITECTURES[architecture] | {"vocab_size": len(tokenizer), "pad_token_id": 1}
        torch.manual_seed(0)
        model = transformers.AutoModel.from_config(
            transformers.AutoConfig.for_model(architecture, initializer_range=0.15, **shape)
        )
        for name, parameter in model.named_parameters():  # biases start at zero, which would hide a dropped one
            if name.endswith("bias"):
                torch.nn.init.normal_(parameter, std=0.1)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return str(folder)

    return build


@pytest.fixture(scope="session")
def make_model(encoder, relations, entity_vectors):
    """An untrained model whose head is sharp enough to tell sentences apart, and its processor."""

    def build(method, architecture="bert", source=None, **settings):
        source = source or encoder(architecture)
        torch.manual_seed(1)
        if method == "passage":
            model = bagre.BertForPassageAtt.from_encoder(source, relations, **settings)
        else:
            settings |= {"ka": {"entity_vectors": entity_vectors}, "ce": {"entity_vectors": entity_vectors}}.get(
                method, {}
            )
            settings |= {"num_languages": 3} if method == "mnre" else {}
            settings |= {"entity_types": ["person", "town"]} if method == "document" else {}
            model = bagre.BertForBagRE.from_encoder(source, relations, method=method, **settings)
        model.given_vectors = entity_vectors  # for the oracle
        for parameter in model.head.parameters():
            torch.nn.init.normal_(parameter, std=model.config.text_config.hidden_size**-0.5)
        return model.eval(), bagre.BagProcessor.for_model(model)

    return build


@pytest.fixture(scope="session")
def bags(train_bags):
    """Eleven bags of different sizes and languages, with NA, two labels, and one too large for a passage."""
    chosen = train_bags.select(range(8)).to_list()
    chosen += [bag for bag in train_bags.to_list()[8:] if len(bag["relations"]) == 2][:2]
    large = train_bags[9]
    large["sentences"] = [
        sentence | {"text": sentence["text"] + " It rained." * count}
        for count in range(5)
        for sentence in large["sentences"]
    ] * 2
    chosen.append(large)
    for bag in chosen:
        bag["sentences"] = [each | {"language": "ede"[row % 3]} for row, each in enumerate(bag["sentences"])]
    assert any(not bag["relations"] for bag in chosen)
    return chosen


@pytest.fixture
def run(capsys):
    """Runs a command in this process and returns its stdout. `run.error` returns the message of one that fails."""

    def command(*arguments):
        capsys.readouterr()
        cli.main([str(argument) for argument in arguments])
        output, command.stderr = capsys.readouterr()
        return output

    def error(*arguments):
        with pytest.raises(SystemExit) as stop:
            command(*arguments)
        assert stop.value.code
        return str(stop.value.code)

    command.error = error
    return command


@pytest.fixture(scope="session")
def trained(tmp_path_factory, encoder):
    """The folder of a model that `bagre train` made from the sample."""
    folder = tmp_path_factory.mktemp("trained")
    flags = f"--num_train_epochs 12 --learning_rate 3e-3 --dtype float32 --output_dir {folder}"
    cli.main(["train", "--model_name_or_path", encoder(), *flags.split()])
    return folder


def read_results(folder):
    return json.loads((folder / "all_results.json").read_text())


def stories(count):
    """Texts, their facts and their entities. Every other text states its fact across two sentences."""
    texts, facts, entities = [], [], []
    for number in range(count):
        person, town, other_town = f"P{number:03}", f"Q{number:03}", f"Q{(number + 1) % count:03}"
        relation, verb = ("born_in", "was born") if number % 4 < 2 else ("died_in", "died")
        if number % 2:
            texts.append(f"{person} once missed a train at {other_town}. The weaver {verb} in {town}.")
        else:
            texts.append(f"{person} {verb} in {town}. A lorry broke down outside {other_town}.")
        facts.append((person, relation, town))
        entities += [(person, person, "person"), (town, town, "town")]
    return texts, facts, entities


@pytest.fixture(scope="session")
def aligned(tmp_path_factory):
    """The folder that `align` makes of 80 stories."""
    folder = tmp_path_factory.mktemp("aligned")
    texts, facts, entities = stories(80)
    bagre.align(texts, facts, folder, entities)
    return folder


@pytest.fixture(scope="session")
def trained_on_documents(tmp_path_factory, encoder, aligned):
    """The folder of the model that `bagre train` makes of them."""
    folder = tmp_path_factory.mktemp("trained_on_documents")
    flags = f"--num_train_epochs 4 --learning_rate 3e-3 --dtype float32 --data_dir {aligned} --output_dir {folder}"
    cli.main(["train", "--model_name_or_path", encoder(), *flags.split()])
    return folder


@pytest.fixture(scope="session")
def fewrel_files(tmp_path_factory):
    """A folder with FewRel's two files, in miniature: two relations each, of 21 sentences."""
    folder, verbs = tmp_path_factory.mktemp("fewrel"), iter(["founded", "joined", "sued", "left"])
    for name in ("train_wiki", "val_wiki"):
        relations = {
            verb: [
                {"tokens": [f"A{n}", verb, f"B{n}", "in", str(n)], "h": [f"a{n}", f"A{n}{verb}", [[0]]]}
                | {"t": [f"b{n}", f"B{n}", [[2]]]}
                for n in range(21)
            ]
            for verb in (next(verbs), next(verbs))
        }
        (folder / f"{name}.json").write_text(json.dumps(relations))
    return folder


@pytest.fixture
def page():
    """A tab of headless Chromium that reaches loopback only. `page.blocked` lists what else it asked for."""
    from playwright.sync_api import sync_playwright

    def guard(route):
        if urlsplit(route.request.url).hostname in ("127.0.0.1", None):
            return route.continue_()
        tab.blocked.append(route.request.url)
        return route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])
        tab = browser.new_page(viewport={"width": 1200, "height": 900})
        tab.blocked = []
        tab.route("**/*", guard)
        yield tab
        browser.close()


def python(*arguments, **options):
    result = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
    )
    assert result.returncode == 0, result.stderr[-3000:]
    return result


def on_two_ranks(*arguments):
    environment = os.environ | {"ACCELERATE_USE_CPU": "true", "OMP_NUM_THREADS": "1"}
    return python("-m", "accelerate.commands.launch", *TWO_CPU_RANKS, *arguments, env=environment)
