"""From bag records to a model's inputs."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any, Self

import numpy as np
import torch
from transformers import BatchFeature, PreTrainedModel, PreTrainedTokenizerBase, ProcessorMixin

from .configuration_bagre import BagREConfig
from .document_inputs import collate_windows
from .errors import InputError
from .methods import find_method
from .pair_encoder import long_tensor
from .records import Bag, check_span, complete_bags
from .relations import RelationSet
from .tokenization import SentenceTokenizer, load_tokenizer
from .windows import MarkedText, cut_windows, pair_mentions


class BagProcessor(ProcessorMixin):
    """Call it on a list of bags. `prepare` is the half that is done once, and `collate` the half done per batch.

    Args:
        tokenizer: The encoder's, with the markers added.
        max_length: Tokens in a sequence. A longer sentence is cut to a window around its mentions.
        method: The model's method, whose pair encoder lays the tokens out.
    """

    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, max_length: int = 128, method: str = BagREConfig.method
    ) -> None:
        tokenizer.init_kwargs.pop("dtype", None)  # `pipeline()` passes it to all loaders, and it cannot be saved
        super().__init__(tokenizer)
        self.max_length = max_length
        self.method = method
        self.pair_encoder = find_method(method).pair_encoder
        self.sentence_tokenizer = SentenceTokenizer(tokenizer, max_length)

    @classmethod
    def for_model(cls, model: PreTrainedModel) -> Self:
        """The processor of a model from `from_encoder` or `from_pretrained`."""
        config = model.config
        tokenizer = load_tokenizer(str(config.name_or_path))
        if len(tokenizer) < config.text_config.vocab_size / 2:  # transformers makes one up when its files are missing
            raise InputError(f"{config.name_or_path} lacks its tokenizer.json: save the processor beside the model")
        return cls(tokenizer, config.max_length, config.method)

    @classmethod
    def get_processor_dict(cls, *arguments: Any, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        """Read `processor_config.json`, in any released format."""
        settings, other_options = super().get_processor_dict(*arguments, **options)
        return _from_format_1(settings), other_options

    def __call__(
        self, bags: Bag | Iterable[Bag], label2id: Mapping[str, int] | None = None, return_tensors: str = "pt"
    ) -> BatchFeature:
        """The model's inputs. With `label2id`, they include `labels`, and the model returns a loss."""
        if return_tensors != "pt":
            raise InputError("the processor returns torch tensors only")
        prepared = self.prepare([bags] if isinstance(bags, Mapping) else bags)
        relations = None if label2id is None else RelationSet.from_labels(label2id)
        return self.collate(prepared, relations)

    def prepare(self, bags: Iterable[Bag], first: int = 0) -> list[dict[str, Any]]:
        """Checked copies of the bags, with `input_ids` for any method. Errors count the bags from `first`."""
        complete = complete_bags(bags, first)
        sentences = [sentence for bag in complete for sentence in bag["sentences"]]
        ids = iter(self.sentence_tokenizer(sentences))
        for bag in complete:
            bag["input_ids"] = list(islice(ids, len(bag["sentences"])))
        return complete

    def collate(
        self, bags: Sequence[Bag], relations: RelationSet | None = None, training: bool = False
    ) -> BatchFeature:
        """Tensors for prepared bags. With `relations`, they include `labels`."""
        if not bags:
            raise InputError("there are no bags to process")
        inputs = self.pair_encoder.collate(bags, self.sentence_tokenizer, training)
        inputs["bag_sizes"] = long_tensor(len(bag["input_ids"]) for bag in bags)
        if relations is not None:
            inputs["labels"] = _label_table(bags, relations)
        return BatchFeature(inputs)

    def pair_entities(
        self, text: str, mentions: Sequence[Mapping[str, Any]], sentence_starts: Sequence[int] = (0,)
    ) -> tuple[BatchFeature, list[tuple[str, str]]]:
        """The inputs that score every pair of entities in a document, and the two ids of each row of the scores.

        A mention has an `id`, a `start` and an `end`, and perhaps a `type`. A long text is read in windows, so a pair
        may have several rows.
        """
        if not self.pair_encoder.reads_documents:
            raise InputError(f"the method {self.method} reads bags of sentences: call the processor on those")
        ordered = sorted(mentions, key=itemgetter("start", "end"))
        spans = [check_span((each["start"], each["end"]), len(text), "mention") for each in ordered]
        ids = list(dict.fromkeys(each["id"] for each in ordered))
        numbers = {entity: number for number, entity in enumerate(ids)}
        types = {each["id"]: each["type"] for each in ordered if each.get("type")}
        marked = MarkedText(
            text=text,
            sentence_starts=np.unique([0, *sentence_starts]),
            spans=np.array(spans, np.int64).reshape(-1, 2),
            entities=np.array([numbers[each["id"]] for each in ordered], np.int64),
            types=[types.get(entity, "") for entity in ids],
        )
        windows = [pair_mentions(window) for window in cut_windows(marked, self.sentence_tokenizer)]
        if not windows:
            raise InputError("no two entities are mentioned near each other, so there is no pair to score")
        pairs = [(ids[head], ids[tail]) for each in windows for head, tail in each.entity_pairs.tolist()]
        return BatchFeature(collate_windows(windows, self.sentence_tokenizer)), pairs


def _label_table(bags: Sequence[Bag], relations: RelationSet) -> torch.Tensor:
    labels = np.zeros((len(bags), len(relations.label2id)), dtype=bool)
    for row, bag in zip(labels, bags, strict=True):
        names = bag["relations"]
        if names is None or not all(name in relations for name in names):
            pair = bag["head"]["name"], bag["tail"]["name"]
            raise InputError(f"the relations of {pair}, {names}, are not a list of the model's labels")
        row[relations.gold_labels(names)] = True
    return torch.from_numpy(labels)


def _from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 has two flags in place of the method's name. Without either, the layout is that of `bre`."""
    settings = dict(settings)
    has_passages = settings.pop("passages", False)
    has_names_apart = settings.pop("names_apart", False)
    if has_passages:
        settings["method"] = "passage"
    elif has_names_apart:
        settings["method"] = "latent"
    settings.setdefault("method", "bre")
    return settings
