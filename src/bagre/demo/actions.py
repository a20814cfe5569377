"""What the demo's two buttons do, apart from Gradio."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from markupsafe import Markup

from ..annotation.annotator import split_text
from ..annotation.tagging import DEFAULT_TAGGER, Tagger
from ..data_scripts.corpus import Corpus
from ..data_scripts.document import Document
from ..inference.extraction import Extraction, extract
from ..inference.loading import load_scorer, short_names
from ..inference.scorer import Scorer
from ..modeling import InputError
from ..modeling.names import find_name
from . import views

# Anybody may use a Space, so every input has a bound.
MAX_CHARACTERS = 20_000
MAX_SENTENCES = 50
MAX_NAMES = 500
MAX_FILES = 20
MAX_GIVEN_MENTIONS = 5_000


class Demo:
    """The loaded models, and the two things that a visitor can ask of them.

    Args:
        models: Folders from `bagre train`, or Hub ids.
        ner_model: Finds the mentions in a text that comes without names.
    """

    def __init__(self, models: Sequence[str], ner_model: str = DEFAULT_TAGGER) -> None:
        self.scorers = {name: load_scorer(model) for name, model in zip(short_names(models), models, strict=True)}
        self.default_model = next(iter(self.scorers))
        self.tagger = Tagger(ner_model, self.scorers[self.default_model].device)

    def one_pair(self, head: str | None, tail: str | None, text: str | None) -> Markup:
        """Show each model's best relations between two names in `text`."""
        head = (head or "").strip()
        tail = (tail or "").strip()
        _check_length(len(head) + len(tail))
        lines = _split_lines(text)
        if not (head and tail and lines) or find_name(head, tail, ignore_case=True) == [(0, len(head))]:
            raise InputError("Type two different names, and a text that mentions both.")
        _check_count(len(lines), MAX_SENTENCES, "sentences")
        sentences = [sentence for line in lines for sentence in split_text(line, [head, tail])]
        _check_count(len(sentences), MAX_SENTENCES, "sentences")
        for name in (head, tail):
            if not any(find_name(sentence, name, ignore_case=True) for sentence in sentences):
                raise InputError(f"No sentence mentions “{name}”.")

        sections = []
        for name, scorer in self.scorers.items():
            if scorer.model.method.reads_documents:
                reading = _read_as_document(scorer, head, tail, lines)
            else:
                reading = _read_as_bag(scorer, head, tail, sentences)
            sections.append(views.render_reading(f"{name} ({scorer.config.method})", scorer.config.threshold, reading))
        return views.render_comparison(sections)

    def documents(
        self, model: str | None, text: str | None, files: Sequence[str] | None, names: str | None
    ) -> Extraction:
        """Extract triples from pasted text and uploaded files. Without `names`, the tagger finds the entities."""
        files = files or []
        _check_count(len(files), MAX_FILES, "files")
        corpus = _read_corpus(text, files)
        entities = _split_lines(names)
        _check_count(len(entities), MAX_NAMES, "names")
        scorer = self.scorers[model if model in self.scorers else self.default_model]
        if entities:
            return extract(scorer, corpus, entities=entities)
        return extract(scorer, corpus, ner_model=self.tagger)


def _read_as_bag(scorer: Scorer, head: str, tail: str, sentences: list[str]) -> views.Reading:
    """Score the sentences that mention both names. Each weighs in with its share of the evidence."""
    both = [text for text in sentences if all(find_name(text, name, ignore_case=True) for name in (head, tail))]
    if not both:
        return views.Reading([], f"No sentence mentions both “{head}” and “{tail}”.")
    (bag,) = scorer.processor.prepare([{"head": head, "tail": tail, "sentences": both}])
    (predictions,) = scorer([bag]).predictions(0.0)
    relations = []
    for prediction in predictions:
        evidence = list(zip(prediction["evidence"], bag["sentences"], strict=True))
        relations.append(views.ScoredRelation(prediction["relation"], prediction["score"], evidence))
    left_out = len(sentences) - len(both)
    return views.Reading(relations, f"Sentences left out for lacking a name: {left_out}." if left_out else "")


def _read_as_document(scorer: Scorer, head: str, tail: str, lines: list[str]) -> views.Reading:
    """Score the whole text, so that a fact may span sentences, and a short name or a pronoun counts."""
    entities = [("head", head), ("tail", tail)]
    extraction = extract(scorer, ["\n".join(lines)], entities=entities, threshold=0.0, ignore_case=True)
    relations = []
    for row in extraction.triples or ():
        if row["head_id"] == "head":
            evidence = [(passage["score"], views.as_sentence(passage)) for passage in row["evidence"]]
            relations.append(views.ScoredRelation(row["relation"], row["score"], evidence))
    return views.Reading(relations, "" if relations else f"“{head}” and “{tail}” are not mentioned near each other.")


def _read_corpus(text: str | None, files: Sequence[str]) -> list[Document]:
    corpus = []
    characters = len(text or "")
    given_mentions = 0
    _check_length(characters)
    if text and text.strip():
        corpus.append(Document("the pasted text", text))
    for file in files:
        for document in _read_upload(Path(file)):
            characters += len(document.text) or 1  # so that empty documents are bounded too
            given_mentions += len(document.given_mentions or ())
            _check_length(characters)
            _check_count(given_mentions, MAX_GIVEN_MENTIONS, "given mentions")
            corpus.append(document)
    if not corpus:
        raise InputError("Paste some text, or upload a document.")
    return corpus


def _read_upload(path: Path) -> Iterator[Document]:
    try:
        yield from Corpus(path)
    except InputError as error:  # the visitor knows the file's name, and must not learn the server's folders
        raise InputError(str(error).replace(str(path), path.name)) from None


def _split_lines(text: str | None) -> list[str]:
    text = text or ""
    _check_length(len(text))
    return [line.strip() for line in text.splitlines() if line.strip()]


def _check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"The demo takes up to {limit:,} {things}, and these are {count:,}.")


def _check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise InputError(f"The demo takes up to {MAX_CHARACTERS:,} characters. For more, use `bagre extract`.")
