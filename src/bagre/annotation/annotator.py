"""The list of annotation steps.

A step is a function that takes documents and fills in some of their fields, using what earlier steps have set. It takes
many at once, so that it can treat them as one `DocumentBatch`. To add one, write it and name it in `Annotator.steps`.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from ..data_scripts.document import Document
from ..data_scripts.sentences import language_code
from .abbreviations import link_abbreviations, link_acronyms
from .anaphors import link_anaphors
from .entity_types import kind_of_type
from .gazetteer import Gazetteer
from .mentions import find_listed_names, link_given_mentions
from .other_names import link_other_names
from .sentences import fit_sentences, split_sentences
from .shared_names import settle_shared_names
from .short_names import link_short_names
from .tagged_mentions import describe_tagged_entities, join_spellings, repeat_tagged_names, tag_mentions
from .tagging import Tagger

Step = Callable[[Sequence[Document]], None]

# Each can build on the names that those before it have linked.
_LINKING_STEPS = (settle_shared_names, link_abbreviations, link_other_names, link_short_names)


@dataclass
class Annotator:
    """Fills documents in with their sentences, mentions and entities.

    Args:
        gazetteer: The listed entities.
        language: A tag such as `de` or `de-DE`, whose rules split the sentences.
        tagger: Finds the mentions, in place of a search for the listed names.
        model_types: The types that the model knows. If dates or numbers are among them, those are tagged too.
    """

    gazetteer: Gazetteer
    language: str = "en"
    tagger: Tagger | None = None
    model_types: Collection[str] = ()

    def __post_init__(self) -> None:
        self.language = language_code(self.language)

    @property
    def steps(self) -> list[Step]:
        """The steps, in their order."""
        return [
            partial(split_sentences, language=self.language),
            self._bind(link_given_mentions),
            *(self._tagging_steps(self.tagger) if self.tagger else self._listing_steps()),
            fit_sentences,
        ]

    def __call__(self, documents: Sequence[Document]) -> Sequence[Document]:
        """Run every step on the documents, and return them."""
        for step in self.steps:
            step(documents)
        return documents

    def link_anaphors(self, documents: Sequence[Document]) -> None:
        """Link the pronouns and descriptions of annotated documents. Only a method that reads documents needs them."""
        self._bind(link_anaphors)(documents)

    def _listing_steps(self) -> list[Step]:
        return [partial(find_listed_names, gazetteer=self.gazetteer), *map(self._bind, _LINKING_STEPS)]

    def _tagging_steps(self, tagger: Tagger) -> list[Step]:
        kinds = set(map(kind_of_type, self.model_types))
        linking = (repeat_tagged_names, join_spellings, *_LINKING_STEPS, link_acronyms)
        return [
            self._bind(partial(tag_mentions, tagger=tagger, kinds=kinds)),
            *map(self._bind, linking),
            partial(describe_tagged_entities, gazetteer=self.gazetteer, also_listed=bool(self.model_types)),
        ]

    def _bind(self, step: Callable[..., None]) -> Step:
        return partial(step, gazetteer=self.gazetteer, language=self.language)


def split_text(text: str, names: Iterable[str] = (), language: str = "en") -> list[str]:
    """The sentences of a text, as `align` and `extract` split them. None ends inside one of the `names`.

    >>> split_text("Dr. Lee left Yahoo! Japan. She came back.", ["Yahoo! Japan"])
    ['Dr. Lee left Yahoo! Japan.', 'She came back.']
    """
    gazetteer = Gazetteer([(name, name, None) for name in names], ignore_case=True)
    (document,) = Annotator(gazetteer, language)([Document("", text)])
    return document.sentences
